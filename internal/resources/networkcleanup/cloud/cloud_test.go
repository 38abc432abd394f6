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
	"github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

// The SDK's types are generated from Google's schema, so this holds our field names to it.
func TestMembersAreReadByTheirSchemaNames(t *testing.T) {
	const network, subnet = "projects/p/global/networks/n", "projects/p/regions/r/subnetworks/s"
	glob, err := plan.ParseGlob("*")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		kind plan.Kind
		doc  json.Marshaler
		// want counts matches, users and blockers.
		want string
	}{
		{plan.Route, compute.Route{Network: network, RouteType: "STATIC", Id: 1 << 63}, "1 0 0"},
		{plan.Route, compute.Route{Network: network, RouteType: "BGP"}, "0 0 0"},
		{plan.Route, compute.Route{Network: network, NextHopNetwork: network}, "0 0 0"},
		{plan.Route, compute.Route{Network: network, NextHopPeering: "peer"}, "0 0 0"},
		{plan.Route, compute.Route{Network: network, NextHopHub: "hub"}, "0 0 0"},
		{plan.VM, compute.Instance{NetworkInterfaces: []*compute.NetworkInterface{{}, {Network: network}}}, "0 1 0"},
		{plan.VM, compute.Instance{NetworkInterfaces: []*compute.NetworkInterface{{Subnetwork: subnet}}}, "0 1 0"},
		{plan.ForwardingRule, compute.ForwardingRule{Subnetwork: subnet}, "0 1 0"},
		{plan.ForwardingRule, compute.ForwardingRule{LoadBalancingScheme: "EXTERNAL"}, "0 0 0"},
		{plan.Address, compute.Address{Subnetwork: subnet, Purpose: "SERVERLESS"}, "0 1 0"},
		{plan.Address, compute.Address{Subnetwork: subnet, Purpose: "GCE_ENDPOINT"}, "0 0 1"},
		{plan.PacketMirroring, compute.PacketMirroring{Network: &compute.PacketMirroringNetworkInfo{Url: network}}, "0 0 1"},
		{plan.ServiceAttachment, compute.ServiceAttachment{NatSubnets: []string{subnet}}, "0 0 1"},
		{plan.NetworkAttachment, compute.NetworkAttachment{
			Subnetworks: []string{subnet}, ConnectionEndpoints: []*compute.NetworkAttachmentConnectedEndpoint{
				{Status: "ACCEPTED"}, {Status: "REJECTED"},
			},
		}, "0 1 1"},
	} {
		text, err := test.doc.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		var m member
		if err := json.Unmarshal(text, &m); err != nil {
			t.Fatal(err)
		}
		existing := plan.Inventory{Link: network, Subnets: []string{subnet}, Items: m.items(test.kind, "global")}
		decided := plan.Decide(existing, plan.Rules{plan.Route: {glob}})
		if got := fmt.Sprint(len(decided.Matches), len(decided.Users), len(decided.Blockers)); got != test.want {
			t.Errorf("%s gives %s, want %s", text, got, test.want)
		}
	}
}

func TestFailureWaitsOnlyIfEveryPartMay(t *testing.T) {
	busy := func(after time.Duration) error { return await.Busy(errors.New("busy"), after) }
	if err := combine(nil); err != nil {
		t.Error(err)
	}
	if err := combine([]error{busy(0), busy(time.Minute), busy(time.Second)}); await.RetryAfter(err) != time.Minute {
		t.Errorf("the pause is %v, want the longest", await.RetryAfter(err))
	}
	err := combine([]error{busy(0), errors.New("a"), errors.New("b")})
	if await.IsTransient(err) || err.Error() != "a\nb" {
		t.Errorf("got %q, want the two lasting errors", err)
	}
}

func TestGlobOfTheGuideCoversRecordedEnforcerRules(t *testing.T) {
	var list compute.OperationAggregatedList
	if err := json.Unmarshal(recording.Load(t, "gcp/firewall-enforcer-operations")[0].ResponseBody, &list); err != nil {
		t.Fatal(err)
	}
	matched := 0
	for _, network := range []string{"cross-region-vpc", "default"} {
		glob, err := plan.ParseGlob(network + "-" + strings.Repeat("?", 24) + "*")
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

func TestRecordedBlockedDeleteIsReadAsInUse(t *testing.T) {
	var op compute.Operation
	text := strings.ReplaceAll(string(recording.Load(t, "gcp/network-delete-blocked")[1].ResponseBody), "${networkID}",
		"1")
	if err := json.Unmarshal([]byte(text), &op); err != nil {
		t.Fatal(err)
	}
	err := new(google.Client).WaitCompute(t.Context(), cloudid.Google{}, &op)
	if !google.HasReason(err, "resourceInUseByAnotherResource") {
		t.Errorf("got %v", err)
	}
}
