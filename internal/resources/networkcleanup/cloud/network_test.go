package cloud

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

// The SDK's types are generated from Google's schema, so this holds our field names to it.
func TestNetworkMembersAreReadByTheirSchemaNames(t *testing.T) {
	const network, subnet = "projects/p/global/networks/n", "projects/p/regions/r/subnetworks/s"
	glob, err := teardown.ParseGlob("*")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		kind teardown.Kind
		doc  json.Marshaler
		// want counts matches, users and blockers.
		want string
	}{
		{teardown.Route, compute.Route{Network: network, RouteType: "STATIC", Id: 1 << 63}, "1 0 0"},
		{teardown.Route, compute.Route{Network: network, RouteType: "BGP"}, "0 0 0"},
		{teardown.Route, compute.Route{Network: network, NextHopNetwork: network}, "0 0 0"},
		{teardown.Route, compute.Route{Network: network, NextHopPeering: "peer"}, "0 0 0"},
		{teardown.Route, compute.Route{Network: network, NextHopHub: "hub"}, "0 0 0"},
		{teardown.VM, compute.Instance{NetworkInterfaces: []*compute.NetworkInterface{{}, {Network: network}}}, "0 1 0"},
		{teardown.VM, compute.Instance{NetworkInterfaces: []*compute.NetworkInterface{{Subnetwork: subnet}}}, "0 1 0"},
		{teardown.ForwardingRule, compute.ForwardingRule{Subnetwork: subnet}, "0 1 0"},
		{teardown.ForwardingRule, compute.ForwardingRule{LoadBalancingScheme: "EXTERNAL"}, "0 0 0"},
		{teardown.Address, compute.Address{Subnetwork: subnet, Purpose: "SERVERLESS"}, "0 1 0"},
		{teardown.Address, compute.Address{Subnetwork: subnet, Purpose: "GCE_ENDPOINT"}, "0 0 1"},
		{teardown.PacketMirroring, compute.PacketMirroring{Network: &compute.PacketMirroringNetworkInfo{Url: network}}, "0 0 1"},
		{teardown.ServiceAttachment, compute.ServiceAttachment{NatSubnets: []string{subnet}}, "0 0 1"},
		{teardown.NetworkAttachment, compute.NetworkAttachment{
			Subnetworks: []string{subnet}, ConnectionEndpoints: []*compute.NetworkAttachmentConnectedEndpoint{{Status: "ACCEPTED"}, {Status: "REJECTED"}},
		}, "0 1 1"},
	} {
		text, err := test.doc.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		items, err := networkItems(test.kind, "global", text)
		if err != nil {
			t.Fatal(err)
		}
		existing := teardown.Inventory{Link: network, Subnets: []string{subnet}, Items: items}
		plan := teardown.Decide(existing, teardown.Rules{teardown.Route: {glob}})
		if got := fmt.Sprint(len(plan.Matches), len(plan.Users), len(plan.Blockers)); got != test.want {
			t.Errorf("%s gives %s, want %s", text, got, test.want)
		}
	}
}

func TestNetworkFailureWaitsOnlyIfEveryPartMay(t *testing.T) {
	busy := func(after time.Duration) error { return await.Busy(errors.New("busy"), after) }
	if err := networkFailure([]error{nil, nil}); err != nil {
		t.Error(err)
	}
	if err := networkFailure([]error{busy(0), nil, busy(time.Minute), busy(time.Second)}); await.RetryAfter(err) != time.Minute {
		t.Errorf("the pause is %v, want the longest", await.RetryAfter(err))
	}
	if err := networkFailure([]error{busy(0), errors.New("a"), errors.New("b")}); await.IsTransient(err) || err.Error() != "a\nb" {
		t.Errorf("got %q, want the two lasting errors", err)
	}
}

func TestNetworkGlobOfTheGuideCoversRecordedEnforcerRules(t *testing.T) {
	var list compute.OperationAggregatedList
	if err := json.Unmarshal(recording.Load(t, "gcp/firewall-enforcer-operations")[0].ResponseBody, &list); err != nil {
		t.Fatal(err)
	}
	matched := 0
	for _, network := range []string{"cross-region-vpc", "default"} {
		glob, err := teardown.ParseGlob(network + "-" + strings.Repeat("?", 24) + "*")
		if err != nil {
			t.Fatal(err)
		}
		for _, op := range list.Items["global"].Operations {
			if glob.Matches(path.Base(op.TargetLink)) {
				matched++
			}
		}
	}
	if matched != 4 {
		t.Errorf("%d of 4 rules match", matched)
	}
}

func TestNetworkRecordedBlockedDeleteIsReadAsInUse(t *testing.T) {
	var op compute.Operation
	text := strings.ReplaceAll(string(recording.Load(t, "gcp/network-delete-blocked")[1].ResponseBody), "${networkID}", "1")
	if err := json.Unmarshal([]byte(text), &op); err != nil {
		t.Fatal(err)
	}
	if err := new(google.Client).WaitCompute(t.Context(), cloudid.Google{}, &op); !google.HasReason(err, "resourceInUseByAnotherResource") {
		t.Errorf("got %v", err)
	}
}
