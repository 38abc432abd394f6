package azure

import (
	"net/http"
	"slices"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	simazure "github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

func TestListFollowsEveryPagePastAFault(t *testing.T) {
	t.Parallel()
	rig := newClientRig(t)
	nsgs := []string{rig.Azure.AddNSG("a"), rig.Azure.AddNSG("b"), rig.nsg.ID.String()}
	lbs := []string{rig.Azure.AddLB("a"), rig.Azure.AddLB("b"), rig.Azure.AddLB("c")}
	client := rig.client(Settings{
		TenantID: simazure.Tenant, ClientID: simazure.ClientID, ClientSecret: simazure.ClientSecret,
	})
	rig.Intercept(cloudsim.Ours(cloudsim.Read).Skip(1), 1, cloudsim.Refuse(http.StatusServiceUnavailable, "Busy"))
	for _, group := range []string{"", "RG"} {
		got, err := client.ListSecurityGroups(t.Context(), simazure.Subscription, group)
		if err != nil || !slices.Equal(got, nsgs) {
			t.Errorf("the NSGs of %q are %v, %v", group, got, err)
		}
		got, err = client.ListLoadBalancers(t.Context(), simazure.Subscription, group)
		if err != nil || !slices.Equal(got, lbs) {
			t.Errorf("the load balancers of %q are %v, %v", group, got, err)
		}
	}
	if _, err := client.ListLoadBalancers(t.Context(), simazure.Subscription, "typo"); !IsNotFound(err) {
		t.Errorf("a missing group gave %v", err)
	}
}
