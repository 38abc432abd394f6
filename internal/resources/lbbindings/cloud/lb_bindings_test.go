package cloud

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func lbDecode[T any](t *testing.T, text []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// lbRecordedReads returns the bodies of a recording's successful reads of one type.
func lbRecordedReads(t *testing.T, name, resourceType string) []json.RawMessage {
	var bodies []json.RawMessage
	for _, e := range recording.Load(t, "azure/"+name) {
		if e.Method == http.MethodGet && e.Status == http.StatusOK && strings.Contains(e.URL, resourceType) {
			bodies = append(bodies, e.ResponseBody)
		}
	}
	return bodies
}

func lbRecordedNIC(t *testing.T, body []byte) (nicDocument, nicbindings.NIC) {
	t.Helper()
	id, err := cloudid.ParseAzure(lbDecode[lbReference](t, body).ID, cloudid.NICType)
	if err != nil {
		t.Fatal(err)
	}
	doc := lbDecode[nicDocument](t, body)
	return doc, doc.view(id)
}

func TestRecordedNICIsBoundAsAzureThenShowsIt(t *testing.T) {
	const name = "nic-bind-unbind-pool-and-nat-rule"
	lbs, nics := lbRecordedReads(t, name, cloudid.LBType), lbRecordedReads(t, name, cloudid.NICType)
	lb := nicbindings.LoadBalancer{ID: lbDecode[lbReference](t, lbs[1]).ID, Targets: lbDecode[lbDocument](t, lbs[1]).targets()}
	_, bound := lbRecordedNIC(t, nics[1])
	if got := lb.BoundNICs(); !slices.Equal(got, []string{bound.ID}) {
		t.Fatalf("bound NICs: %v", got)
	}
	ports := map[string]int{}
	for id, target := range lb.Targets {
		ports[path.Base(id)] = target.Listeners[0].Port
	}
	if diff := cmp.Diff(map[string]int{"backend1": 82, "natrule1": 88}, ports); diff != "" {
		t.Error(diff)
	}

	key := nicbindings.Fold(bound.ID)
	imported := nicbindings.Import(nicbindings.Existing{LoadBalancer: lb, NICs: map[string]nicbindings.NIC{key: bound}})
	doc, unbound := lbRecordedNIC(t, nics[0])
	steps, problems := nicbindings.Plan(nicbindings.Existing{LoadBalancer: lb, NICs: map[string]nicbindings.NIC{key: unbound}}, nicbindings.Change{Desired: imported})
	if len(steps) != 1 {
		t.Fatalf("planned %v, %v", steps, problems)
	}
	body, _, err := doc.after(steps[0], lb)
	if err != nil {
		t.Fatal(err)
	}
	sent, _ := json.Marshal(body)
	notETag := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == `["etag"]` }, cmp.Ignore())
	if diff := cmp.Diff(lbDecode[any](t, nics[1]), lbDecode[any](t, sent), notETag); diff != "" {
		t.Errorf("(-recorded +sent):\n%s", diff)
	}
}

func TestRecordedNICsGoBackWhole(t *testing.T) {
	for _, name := range []string{"nic-create-get-put", "nic-nat-rule-without-vm", "lb-put-drops-pool-with-members"} {
		text := lbRecordedReads(t, name, cloudid.NICType)[0]
		doc, nic := lbRecordedNIC(t, text)
		body, changed, err := doc.after(nicbindings.Step{}, nicbindings.LoadBalancer{})
		if err != nil || changed || doc.Etag == "" || nic.Unconfirmed || nic.Primary() == "" {
			t.Fatalf("%s: read as %+v; changed %t, %v", name, nic, changed, err)
		}
		sent, _ := json.Marshal(body)
		if diff := cmp.Diff(lbDecode[any](t, text), lbDecode[any](t, sent)); diff != "" {
			t.Errorf("%s (-read +sent):\n%s", name, diff)
		}
	}
}

func TestLBKind(t *testing.T) {
	const private = `"properties":{"frontendIPConfigurations":[{"properties":{"subnet":{"id":"x"}}}]}`
	for text, want := range map[string]nicbindings.Kind{
		string(lbRecordedReads(t, "nic-bind-unbind-pool-and-nat-rule", cloudid.LBType)[1]): nicbindings.Public,
		`{` + private + `}`:                          nicbindings.Internal,
		`{"sku":{"name":"Gateway"},` + private + `}`: "",
		`{}`: "",
	} {
		if got := lbDecode[lbDocument](t, []byte(text)).kind(); got != want {
			t.Errorf("%s: kind %q", text, got)
		}
	}
}

func TestPoolIsIPBasedOnlyWithAddresses(t *testing.T) {
	pools := map[string]bool{
		string(lbRecordedReads(t, "lb-backend-pool-put-get-404", cloudid.LBType)[0]):                                      false,
		`{"properties":{"loadBalancerBackendAddresses":[{"properties":{"networkInterfaceIPConfiguration":{"id":"x"}}}]}}`: false,
		`{"properties":{"loadBalancerBackendAddresses":[{"properties":{"ipAddress":"10.0.0.4"}}]}}`:                       true,
		`{"properties":{"syncMode":"Automatic"}}`:                                                                         true,
	}
	for text, want := range pools {
		if got := lbDecode[lbPool](t, []byte(text)).ipBased(); got != want {
			t.Errorf("%s: IP-based = %t", text, got)
		}
	}
}
