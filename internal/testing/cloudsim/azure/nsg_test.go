package azure_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func nsgDoc(t *testing.T, text []byte) core.Doc {
	t.Helper()
	doc, err := core.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return doc.Clone()
}

// nsgComparable drops what differs between any two runs, and wording that is Azure's own.
func nsgComparable(doc core.Doc) core.Doc {
	for _, rule := range doc.List("properties.defaultSecurityRules") {
		rule.Delete("properties.description")
	}
	doc, _ = core.Parse([]byte(doc.JSON()))
	doc.Walk(func(part core.Doc) {
		// Old API versions give no type for a rule; a NIC that attached is not replayed.
		for _, key := range []string{"etag", "resourceGuid", "message", "type", "networkInterfaces"} {
			delete(part, key)
		}
		for _, key := range []string{"details", "sourceApplicationSecurityGroups", "destinationApplicationSecurityGroups"} {
			if len(part.List(key)) == 0 {
				delete(part, key)
			}
		}
	})
	return doc.Clone()
}

func TestNSGAnswersAsRecorded(t *testing.T) {
	for _, name := range []string{"nsg-create-noop-put-412-404", "nsg-put-replaces-rules", "nsg-rule-put-update-delete"} {
		t.Run(name, func(t *testing.T) {
			cloud, replayed := azure.New("https://127.0.0.1"), 0
			for _, e := range recording.Load(t, "azure/"+name) {
				address, _ := url.Parse(e.URL)
				nsg, rule, isRule := strings.Cut(address.Path, "/securityRules")
				if !strings.Contains(nsg, "/networkSecurityGroups/") || isRule && rule == "" {
					continue
				}
				body, want := nsgDoc(t, e.RequestBody), nsgDoc(t, e.ResponseBody)
				if isRule && cloud.Get(nsg) == nil {
					cloud.Do(http.MethodPut, nsg, core.Doc{"location": "westus"}).Must()
				}
				if isRule && e.Method == http.MethodPut {
					body = want.Clone() // this source kept no request bodies
				}
				request := core.RivalRequest(e.Method, address.RequestURI(), body, true)
				for header, value := range e.RequestHeaders {
					request.Header.Set(header, value)
				}
				got := cloud.Serve(request)
				replayed++
				if got.Status != e.Status {
					t.Fatalf("%s %s: status %d, recorded %d: %s", e.Method, address.Path, got.Status, e.Status, got.Body.JSON())
				}
				if diff := cmp.Diff(nsgComparable(want), nsgComparable(got.Body)); diff != "" {
					t.Errorf("%s %s (-recorded +simulated):\n%s", e.Method, address.Path, diff)
				}
				for _, header := range []string{"Azure-AsyncOperation", "Location", "ETag"} {
					if (e.ResponseHeaders[header] == "") != (got.Header.Get(header) == "") {
						t.Errorf("%s %s: %s is %q, recorded %q",
							e.Method, address.Path, header, got.Header.Get(header), e.ResponseHeaders[header])
					}
				}
			}
			if replayed < 5 {
				t.Fatalf("only %d exchanges were replayed", replayed)
			}
		})
	}
}

func TestNSGRefusesAsRecorded(t *testing.T) {
	// The source kept no request bodies; each fault is the one that the recorded message quotes.
	faults := map[string]core.Doc{
		"destinationPortOutOfRangeName":       {"destinationPortRange": "66600"},
		"sourcePortOutOfRangeName":            {"sourcePortRange": "66600"},
		"invalidDestinationAddressPrefixName": {"destinationAddressPrefix": "10.0.0.0/42"},
		"invalidSourceAddressPrefixName":      {"sourceAddressPrefix": "10.0.0.0/42"},
		"rulePriorityOverRangeName":           {"priority": 4097},
		"rulePriorityUnderRangeName":          {"priority": 99},
		"tooLongDescriptionName":              {"description": strings.Repeat("x", 141)},
	}
	for _, e := range recording.Load(t, "azure/nsg-rule-errors-400") {
		address, _ := url.Parse(e.URL)
		nsg, name, _ := strings.Cut(address.Path, "/securityRules/")
		cloud, rule := azure.New("https://127.0.0.1"), azure.Rule(name, "Inbound", "Allow", 100, "22")
		cloud.Do(http.MethodPut, nsg, core.Doc{"location": "westus"}).Must()
		for field, value := range faults[name] {
			rule.Set("properties."+field, value)
		}
		if got, want := cloud.PutRule(nsg, rule), nsgDoc(t, e.ResponseBody); got.Status != e.Status ||
			got.Body.JSON() != want.JSON() {
			t.Errorf("%s: %d %s, recorded %d %s", name, got.Status, got.Body.JSON(), e.Status, want.JSON())
		}
	}
}

func TestNSGRefusals(t *testing.T) {
	list := func(prefixes ...string) core.Doc {
		return core.Doc{"sourceAddressPrefix": "", "sourceAddressPrefixes": prefixes}
	}
	for _, c := range []struct {
		code   string
		fields core.Doc
	}{
		{"SecurityRuleConflict", core.Doc{"priority": 100}},
		{"", core.Doc{"priority": 100, "direction": "Outbound"}},
		{"SecurityRuleInvalidPortRange", core.Doc{"destinationPortRange": "80,443"}},
		{"SecurityRuleInvalidAddressPrefix", core.Doc{"sourceAddressPrefix": "10.0.0.1/24"}},
		{"OverlappingSubnetsNotPermittedInSecurityRule", list("10.0.0.0/8", "10.1.0.0/16")},
		{"SecurityRuleParameterContainsUnsupportedValue", list("Internet")},
		{"SecurityRuleParameterContainsUnsupportedValue", list("*")},
		{"ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies", list("10.0.0.0/8", "fd00::/8")},
		{"SecurityRuleParametersMissing", list()},
	} {
		cloud, rule := azure.New("https://127.0.0.1"), azure.Rule("new", "Inbound", "Allow", 200, "22")
		id := cloud.AddNSG("nsg", azure.Rule("old", "Inbound", "Allow", 100, "22"))
		for field, value := range c.fields {
			rule.Set("properties."+field, value)
		}
		if got := cloud.PutRule(id, rule).Body.Str("error.code"); got != c.code {
			t.Errorf("%v: code %q, want %q", c.fields, got, c.code)
		}
	}
}

func TestWriteDuringAnother(t *testing.T) {
	for answer, status := range map[azure.BusyAnswer]int{
		azure.BusyRetryable: 429,
		azure.BusyConflict:  409,
		azure.BusySupersede: 201,
	} {
		cloud := azure.New("https://127.0.0.1")
		id := cloud.AddNSG("nsg")
		cloud.WhenBusy(answer)
		release := cloud.Hold(id)
		first := cloud.Begin(http.MethodPut, id+"/securityRules/a", azure.Rule("a", "Inbound", "Allow", 100, "22"))
		if second := cloud.PutRule(id, azure.Rule("b", "Inbound", "Allow", 110, "22")); second.Status != status {
			t.Errorf("answer %d: status %d, want %d", answer, second.Status, status)
		}
		release()
		cloud.Settle()
		want := map[bool]string{true: "Canceled", false: "Succeeded"}[answer == azure.BusySupersede]
		if got := cloud.Do(http.MethodGet, first.Header.Get("Azure-AsyncOperation"), nil).Body.Str("status"); got != want {
			t.Errorf("answer %d: the first operation is %s, want %s", answer, got, want)
		}
	}
}
