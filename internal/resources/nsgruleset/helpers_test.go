package nsgruleset_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// In these tests the names of other owners' rules start with "x-".

const resourceType = "inorder_azure_nsg_rule_set"

var (
	nsgID   = azure.NSGID("master")
	groupID = azure.ID("Microsoft.Network/applicationSecurityGroups/Masters")
)

// oddRule has a prefix that cannot be parsed and a field that no SDK knows.
func oddRule() core.Doc {
	rule := azure.Rule("x-odd", "Inbound", "Allow", 3000, "9")
	rule.Set("properties.sourceAddressPrefix", "789")
	rule.Set("properties.protocol", "TCP")
	rule.Set("properties.fieldOfNextYear", "kept")
	return rule
}

// checkHolds checks the rules that are not other owners', in the order of evaluation.
func checkHolds(sim *cloudsim.Sim, want string) error {
	all := strings.Fields(azure.Priorities(sim.Azure.Get(nsgID)))
	ours := slices.DeleteFunc(all, func(word string) bool { return strings.HasPrefix(word, "x-") })
	if got := strings.Join(ours, " "); got != want {
		return fmt.Errorf("the NSG holds %q, want %q", got, want)
	}
	return nil
}

// keptOthers checks that no write of ours, ever, touched anything but our rules.
func keptOthers(sim *cloudsim.Sim) error {
	var before string
	for _, commit := range sim.Azure.History(nsgID + "$") {
		if commit.Doc == nil {
			continue
		}
		doc := commit.Doc.Clone()
		doc.Walk(func(part core.Doc) {
			delete(part, "etag")
			delete(part, "provisioningState")
		})
		others := core.Doc{}
		for _, rule := range doc.List("properties.securityRules") {
			if strings.HasPrefix(rule.Str("name"), "x-") {
				others[rule.Str("name")] = rule
			}
		}
		doc.Set("properties.securityRules", others)
		doc.Delete("properties.defaultSecurityRules")
		if after := doc.JSON(); commit.Actor == core.Inorder && !strings.EqualFold(after, before) {
			return fmt.Errorf("a write changed what is not ours:\nfrom %s\nto   %s", before, after)
		}
		before = doc.JSON()
	}
	return nil
}

// hclBody is the same rule as azure.Rule, inbound and allowing.
func hclBody(port, extra string) string {
	return fmt.Sprintf(`{
		direction = "Inbound", access = "Allow", protocol = "Tcp"
		source_address_prefix = "*", source_port_range = "*"
		destination_address_prefix = "*", destination_port_range = %q
		%s
	}
	`, port, extra)
}

func hclRule(name, port, extra string) string {
	return name + " = " + hclBody(port, extra)
}

// protocolRule is the same rule again, for the protocol.
func protocolRule(port any) protocol.Config {
	return protocol.Config{
		"direction": "Inbound", "access": "Allow", "protocol": "Tcp",
		"source_address_prefix": "*", "source_port_range": "*",
		"destination_address_prefix": "*", "destination_port_range": port,
	}
}

// configOf reads rules for port 22: "name" has a place in order, and "name=150" only a number.
func configOf(words string) protocol.Config {
	rules, order := protocol.Config{}, []string{}
	for word := range strings.FieldsSeq(words) {
		name, number, numbered := strings.Cut(word, "=")
		rule := protocolRule(22)
		if rules[name] = rule; numbered {
			rule["priority"], _ = strconv.Atoi(number)
		} else {
			order = append(order, name)
		}
	}
	return protocol.Config{"network_security_group_id": nsgID, "rules": rules, "order": order}
}

func with(config protocol.Config, name string, value any) protocol.Config {
	config[name] = value
	return config
}

// rig is one rule set, driven through the protocol.
type rig struct {
	*protocol.Resource
	sim *cloudsim.Sim
	t   *testing.T
}

func newRig(t *testing.T, existing ...core.Doc) rig {
	sim := acctest.Sim(t)
	sim.Azure.AddNSG("master", existing...)
	return rig{protocol.NewResource(sim, resourceType), sim, t}
}

func (r rig) plan(config protocol.Config) *protocol.Plan {
	r.t.Helper()
	r.sim.ForgetRequests()
	plan, err := r.Plan(r.t.Context(), config)
	if err != nil {
		r.t.Fatal(err)
	}
	return plan
}

// apply converges in the given number of writes, and checks that the next plan is empty.
func (r rig) apply(config protocol.Config, writes int) {
	r.t.Helper()
	r.finish(r.plan(config), writes)
	if plan := r.plan(config.Known()); !plan.Empty() {
		r.t.Fatalf("the next plan is not empty:\n%s\n%s", r.State().JSON(), plan.Planned().JSON())
	}
}

func (r rig) finish(plan *protocol.Plan, writes int) {
	r.t.Helper()
	if err := r.Apply(r.t.Context(), plan); err != nil {
		r.t.Fatal(err)
	}
	if got := r.sim.Writes(); len(got) != writes {
		r.t.Fatalf("the cloud took %d writes, want %d: %v", len(got), writes, got)
	}
}

func (r rig) holds(want string) {
	r.t.Helper()
	if got := azure.Priorities(r.sim.Azure.Get(nsgID)); got != want {
		r.t.Fatalf("the NSG holds %q, want %q", got, want)
	}
}

func (r rig) put(name string, priority int, port string) {
	r.sim.Azure.PutRule(nsgID, azure.Rule(name, "Inbound", "Allow", priority, port)).Must()
}

// says checks the diagnostics of the last plan and apply.
func (r rig) says(phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Diagnostics.String(), phrase) {
			r.t.Fatalf("the diagnostics lack %q:\n%s", phrase, r.Diagnostics)
		}
	}
}

func (r rig) refuses(config protocol.Config, phrases ...string) {
	r.t.Helper()
	if _, err := r.Plan(r.t.Context(), config); err == nil {
		r.t.Fatalf("the plan succeeded:\n%s", r.Diagnostics)
	}
	r.says(phrases...)
}

// stops checks that an apply fails without a write.
func (r rig) stops(plan *protocol.Plan, phrases ...string) {
	r.t.Helper()
	if err := r.Apply(r.t.Context(), plan); err == nil || len(r.sim.Writes()) > 0 {
		r.t.Fatalf("the apply ended with %v after the writes %v", err, r.sim.Writes())
	}
	r.says(phrases...)
}
