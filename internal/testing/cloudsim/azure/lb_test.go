package azure_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func lbDoc(t *testing.T, text json.RawMessage) core.Doc {
	t.Helper()
	doc, err := core.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return doc.Clone()
}

// lbComparable drops what differs between any two runs. For a recording of an old API version
// it also drops the fields that the simulator has from newer ones.
func lbComparable(doc core.Doc, old bool) core.Doc {
	ignored := []string{"etag", "resourceGuid", "message", "internalDomainNameSuffix"}
	if old {
		ignored = append(ignored,
			"type", "kind", "vnetEncryptionSupported", "disableTcpStateTracking", "nicType", "allowPort25Out",
			"defaultOutboundConnectivityEnabled", "auxiliaryMode", "auxiliarySku", "hostedWorkloads", "tapConfigurations")
	}
	doc, _ = core.Parse([]byte(doc.Clone().JSON()))
	doc.Walk(func(part core.Doc) {
		for _, key := range ignored {
			delete(part, key)
		}
		if len(part.List("details")) == 0 {
			delete(part, "details")
		}
	})
	return doc.Clone()
}

// lbSeedRecorded stores what a recording shows to have existed before it began, and the load
// balancers and NICs that those documents refer to.
func lbSeedRecorded(t *testing.T, cloud *azure.Cloud, exchanges []recording.Exchange) {
	seen := map[string]bool{}
	for _, e := range exchanges {
		doc := lbDoc(t, e.ResponseBody)
		id := doc.Str("id")
		if id == "" || seen[id] {
			continue
		}
		seen[id] = true
		if lb, _, isPool := strings.Cut(id, "/backendAddressPools/"); isPool {
			cloud.Do(http.MethodPut, lb, core.Doc{"location": "eastus", "sku": core.Doc{"name": "Standard"}}).Must()
		}
		if e.Status != http.StatusOK {
			continue
		}
		if e.Method == http.MethodPut {
			azure.NICConfig(doc, "").Delete("properties.loadBalancerBackendAddressPools")
			doc.Set("properties.provisioningState", "Succeeded")
		}
		cloud.Save(core.Rival, id, doc)
	}
	for _, e := range exchanges {
		for _, rule := range azure.NICConfig(lbDoc(t, e.ResponseBody), "").List("properties.loadBalancerInboundNatRules") {
			if lb, name, _ := strings.Cut(rule.Str("id"), "/inboundNatRules/"); cloud.Get(lb) == nil {
				cloud.Do(http.MethodPut, lb, core.Doc{
					"location":   "eastus",
					"properties": core.Doc{"inboundNatRules": []core.Doc{{"name": name}}},
				}).Must()
			}
		}
	}
}

func TestNICsAndLoadBalancersAnswerAsRecorded(t *testing.T) {
	for name, old := range map[string]bool{
		"nic-create-get-put": false, "lb-create-412": false, "lb-backend-pool-put-get-404": false,
		"nic-bind-unbind-pool-and-nat-rule": true, "nic-nat-rule-without-vm": true, "lb-put-drops-pool-with-members": true,
	} {
		t.Run(name, func(t *testing.T) {
			cloud, exchanges := azure.New("https://127.0.0.1"), recording.Load(t, "azure/"+name)
			lbSeedRecorded(t, cloud, exchanges)
			type etags struct{ recorded, simulated string }
			last := map[string]etags{}
			for _, e := range exchanges {
				address, _ := url.Parse(e.URL)
				if azure.IsPoll(address.Path) {
					continue
				}
				body, want := lbDoc(t, e.RequestBody), lbDoc(t, e.ResponseBody)
				if e.Method == http.MethodPut && body == nil {
					body = want.Clone() // this source kept no request bodies
				}
				request := core.RivalRequest(e.Method, address.RequestURI(), body, true)
				for header, value := range e.RequestHeaders {
					request.Header.Set(header, value)
				}
				got := cloud.Serve(request)
				if got.Status != e.Status {
					t.Fatalf("%s %s: status %d, recorded %d: %s", e.Method, address.Path, got.Status, e.Status, got.Body.JSON())
				}
				now := etags{want.Str("etag"), got.Body.Str("etag")}
				if was, ok := last[address.Path]; ok && old && (was.recorded == now.recorded) != (was.simulated == now.simulated) {
					t.Errorf("%s %s: etags went from %v to %v", e.Method, address.Path, was, now)
				}
				last[address.Path] = now
				if name == "lb-create-412" && e.Status == http.StatusCreated {
					// Azure finished this one before it answered. The simulator always takes an operation.
					want.Walk(func(part core.Doc) {
						if part.Has("provisioningState") {
							part["provisioningState"] = "Updating"
						}
					})
				}
				if diff := cmp.Diff(lbComparable(want, old), lbComparable(got.Body, old)); diff != "" {
					t.Errorf("%s %s (-recorded +simulated):\n%s", e.Method, address.Path, diff)
				}
				for _, header := range []string{"Azure-AsyncOperation", "Location", "ETag"} {
					if (e.ResponseHeaders[header] == "") != (got.Header.Get(header) == "") {
						t.Errorf("%s %s: %s is %q, recorded %q",
							e.Method, address.Path, header, got.Header.Get(header), e.ResponseHeaders[header])
					}
				}
			}
			if len(last) == 0 {
				t.Fatal("nothing was replayed")
			}
		})
	}
}

func lbCode(reply core.Reply) string {
	if details := reply.Body.List("error.details"); len(details) > 0 {
		return details[0].Str("code")
	}
	return reply.Body.Str("error.code")
}

func TestNICRefusals(t *testing.T) {
	cloud := azure.New("https://127.0.0.1")
	lb, second := cloud.AddLB("lb", "web"), cloud.AddLB("second", "web")
	web, byIP, ranged := azure.LBPoolID(lb, "web"), azure.LBPoolID(lb, "byip"), azure.LBNATRuleID(lb, "range")
	cloud.AddLBRule(lb, "http", "web", 80, 80)
	held := cloud.AddLBNATRule(lb, "held", 1, 22)
	rdp1 := cloud.AddLBNATRule(lb, "rdp1", 2, 3389)
	rdp2 := cloud.AddLBNATRule(lb, "rdp2", 3, 3389)
	alsoHTTP := cloud.AddLBNATRule(lb, "http", 4, 80)
	cloud.Do(http.MethodPut, byIP, core.Doc{
		"properties": core.Doc{"loadBalancerBackendAddresses": []core.Doc{{"properties": core.Doc{"ipAddress": "10.0.0.9"}}}},
	}).Must()
	cloud.Do(http.MethodPut, ranged, core.Doc{
		"properties": core.Doc{"frontendPortRangeStart": 500, "backendPort": 23},
	}).Must()
	cloud.BindNIC(cloud.AddNIC("holder"), "", held).Must()
	for i, c := range []struct {
		code    string
		targets []string
	}{
		{"InboundNatRuleInUse", []string{held}},
		{"DuplicateResourceName", []string{web, strings.ToUpper(web)}},
		{"RulesUseSameBackendPortProtocolAndIPConfig", []string{rdp1, rdp2}},
		{"RulesUseSameBackendPortProtocolAndIPConfig", []string{web, alsoHTTP}},
		{"InvalidResourceReference", []string{azure.LBPoolID(lb, "none")}},
		{"InvalidResourceReference", []string{byIP}},
		{"InvalidResourceReference", []string{ranged}},
		{"NetworkInterfaceUsesMultipleLoadBalancersOfSameType", []string{web, azure.LBPoolID(second, "web")}},
		{"", []string{web, rdp1}},
	} {
		if got := lbCode(cloud.BindNIC(cloud.AddNIC(fmt.Sprint("nic", i)), "", c.targets...)); got != c.code {
			t.Errorf("%v: code %q, want %q", c.targets, got, c.code)
		}
	}
	member := core.Doc{
		"properties": core.Doc{
			"networkInterfaceIPConfiguration": core.Doc{"id": azure.NICID("holder") + "/ipConfigurations/ipconfig1"},
		},
	}
	reply := cloud.Do(http.MethodPut, web, core.Doc{
		"properties": core.Doc{"loadBalancerBackendAddresses": []core.Doc{member}},
	})
	if got := lbCode(reply); got != "ModificationOfNICIpConfigBackendPoolNotSupported" {
		t.Errorf("a NIC added through its pool: code %q", got)
	}
}

func TestNATRuleIsHeldUntilItsReleaseSucceeds(t *testing.T) {
	cloud := azure.New("https://127.0.0.1")
	lb := cloud.AddLB("lb", "web")
	rule, a, b := cloud.AddLBNATRule(lb, "rdp", 1, 3389), cloud.AddMachineNIC("a"), cloud.AddMachineNIC("b")
	unbound := cloud.Get(a)
	cloud.BindNIC(a, "", rule).Must()
	want := func(when string, reply core.Reply, code string) {
		t.Helper()
		if got := lbCode(reply); got != code {
			t.Fatalf("%s: code %q, want %q", when, got, code)
		}
	}

	release := cloud.Hold(a)
	cloud.FailNext(a, "InternalServerError")
	cloud.Begin(http.MethodPut, a, unbound).Must()
	want("during the release", cloud.BindNIC(b, "", rule), "InboundNatRuleInUse")
	cloud.OneNICWriteAtATime(lb)
	want("beside another write", cloud.BindNIC(b, "", azure.LBPoolID(lb, "web")), "RetryableErrorDueToAnotherOperation")
	release()
	cloud.Settle()
	want("after a failed release", cloud.BindNIC(b, "", rule), "InboundNatRuleInUse")
	want("a load balancer with a failed NIC", cloud.Do(http.MethodPut, lb, cloud.Get(lb)),
		"ReferencedResourceNotProvisioned")

	cloud.Do(http.MethodPut, a, unbound).Must()
	want("after the release", cloud.BindNIC(b, "", rule), "")
	want("dropping the rule", cloud.Do(http.MethodDelete, rule, nil), "")
	if got := azure.NICBindings(cloud.Get(b)); len(got) > 0 {
		t.Errorf("the NIC keeps %v", got)
	}
}
