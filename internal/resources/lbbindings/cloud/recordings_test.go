package cloud

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"
	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func decode[T any](t *testing.T, text []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// recordedReads returns the bodies of a recording's successful reads of one type.
func recordedReads(t *testing.T, name, resourceType string) []json.RawMessage {
	var bodies []json.RawMessage
	for _, e := range recording.Load(t, "azure/"+name) {
		if e.Method == http.MethodGet && e.Status == http.StatusOK && strings.Contains(e.URL, resourceType) {
			bodies = append(bodies, e.ResponseBody)
		}
	}
	return bodies
}

func recordedNIC(t *testing.T, body []byte) (nicDocument, plan.NIC) {
	t.Helper()
	id, err := cloudid.ParseAzure(decode[reference](t, body).ID, cloudid.NICType)
	if err != nil {
		t.Fatal(err)
	}
	return decode[nicDocument](t, body), view(id, decode[armnetwork.Interface](t, body))
}

func TestRecordedNICIsBoundAsAzureThenShowsIt(t *testing.T) {
	const name = "nic-bind-unbind-pool-and-nat-rule"
	lbs, nics := recordedReads(t, name, cloudid.LBType), recordedReads(t, name, cloudid.NICType)
	lb := plan.LoadBalancer{ID: decode[reference](t, lbs[1]).ID, Targets: decode[lbDocument](t, lbs[1]).targets()}
	_, bound := recordedNIC(t, nics[1])
	if got := lb.Bound(); len(got) != 2 || got[0].NIC != bound.ID || got[1].NIC != bound.ID {
		t.Fatalf("bound NICs: %v", got)
	}
	ports := map[string]int{}
	for id, target := range lb.Targets {
		ports[path.Base(id)] = target.Listeners[0].Port
	}
	if diff := cmp.Diff(map[string]int{"backend1": 82, "natrule1": 88}, ports); diff != "" {
		t.Error(diff)
	}

	key := plan.Fold(bound.ID)
	imported := plan.Import(plan.Existing{LoadBalancer: lb, NICs: map[string]plan.NIC{key: bound}})
	doc, unbound := recordedNIC(t, nics[0])
	existing := plan.Existing{LoadBalancer: lb, NICs: map[string]plan.NIC{key: unbound}}
	steps, found := plan.Plan(existing, plan.Change{Desired: imported})
	if len(steps) != 1 {
		t.Fatalf("planned %v, %v", steps, found)
	}
	body, _, err := doc.after(steps[0], lb)
	if err != nil {
		t.Fatal(err)
	}
	sent, _ := json.Marshal(body)
	notETag := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == `["etag"]` }, cmp.Ignore())
	if diff := cmp.Diff(decode[any](t, nics[1]), decode[any](t, sent), notETag); diff != "" {
		t.Errorf("(-recorded +sent):\n%s", diff)
	}
}

func TestRecordedNICsGoBackWhole(t *testing.T) {
	for _, name := range []string{"nic-create-get-put", "nic-nat-rule-without-vm", "lb-put-drops-pool-with-members"} {
		text := recordedReads(t, name, cloudid.NICType)[0]
		doc, nic := recordedNIC(t, text)
		body, changed, err := doc.after(plan.Step{}, plan.LoadBalancer{})
		if err != nil || changed || doc.Etag == "" || nic.Unconfirmed || nic.Primary() == "" {
			t.Fatalf("%s: read as %+v; changed %t, %v", name, nic, changed, err)
		}
		sent, _ := json.Marshal(body)
		if diff := cmp.Diff(decode[any](t, text), decode[any](t, sent)); diff != "" {
			t.Errorf("%s (-read +sent):\n%s", name, diff)
		}
	}
}

func TestLBKind(t *testing.T) {
	const private = `"properties":{"frontendIPConfigurations":[{"properties":{"subnet":{"id":"x"}}}]}`
	recorded := string(recordedReads(t, "nic-bind-unbind-pool-and-nat-rule", cloudid.LBType)[1])
	for text, want := range map[string]plan.Kind{
		recorded:            plan.Public,
		`{` + private + `}`: plan.Internal,
		`{"sku":{"name":"Gateway"},` + private + `}`: "",
		`{}`: "",
	} {
		if got := decode[lbDocument](t, []byte(text)).kind(); got != want {
			t.Errorf("%s: kind %q", text, got)
		}
	}
}

func TestPoolIsIPBasedOnlyWithAddresses(t *testing.T) {
	recorded := string(recordedReads(t, "lb-backend-pool-put-get-404", cloudid.LBType)[0])
	member := func(properties string) string {
		return `{"properties":{"loadBalancerBackendAddresses":[{"properties":` + properties + `}]}}`
	}
	pools := map[string]bool{
		recorded: false,
		member(`{"networkInterfaceIPConfiguration":{"id":"x"}}`): false,
		member(`{"ipAddress":"10.0.0.4"}`):                       true,
		`{"properties":{"syncMode":"Automatic"}}`:                true,
	}
	for text, want := range pools {
		if got := decode[backendPool](t, []byte(text)).ipBased(); got != want {
			t.Errorf("%s: IP-based = %t", text, got)
		}
	}
}
