package resources_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// These tests write bindings as "vm1: web r1; vm2/second: r2": a NIC, perhaps with an IP
// configuration, then its pools and NAT rules. A name that starts with r is a NAT rule.

const lbBindingsType = "inorder_azure_lb_bindings"

var (
	lbID       = azure.LBID("lb")
	lbOurWrite = cloudsim.Ours(cloudsim.Write)
)

// lbSeed builds the load balancer "lb" with the pools web, api and theirs, NAT rules r1 to r6 with
// a backend port each, and NICs vm1 to vm6 on VMs, each with the IP configurations main and second.
func lbSeed(sim *cloudsim.Sim) {
	sim.Azure.AddLB("lb", "web", "api", "theirs")
	for i := 1; i <= 6; i++ {
		sim.Azure.AddLBNATRule(lbID, fmt.Sprint("r", i), 50000+i, 3388+i)
		sim.Azure.AddMachineNIC(fmt.Sprint("vm", i), "main", "second")
	}
}

func lbTarget(name string) string {
	if strings.HasPrefix(name, "r") {
		return azure.LBNATRuleID(lbID, name)
	}
	return azure.LBPoolID(lbID, name)
}

// lbEntries returns the names of the pools and NAT rules by "nic" or "nic/configuration".
func lbEntries(bindings string) map[string][]string {
	entries := map[string][]string{}
	for entry := range strings.SplitSeq(bindings, ";") {
		if key, names, ok := strings.Cut(strings.TrimSpace(entry), ":"); ok {
			entries[key] = append(entries[key], strings.Fields(names)...)
		}
	}
	return entries
}

func lbConfig(bindings string) protocol.Config {
	all := protocol.Config{}
	for key, names := range lbEntries(bindings) {
		nic, config, named := strings.Cut(key, "/")
		pools, rules := []string{}, []string{}
		for _, name := range names {
			if strings.HasPrefix(name, "r") {
				rules = append(rules, lbTarget(name))
			} else {
				pools = append(pools, lbTarget(name))
			}
		}
		binding := protocol.Config{"network_interface_id": azure.NICID(nic), "backend_address_pool_ids": pools, "inbound_nat_rule_ids": rules}
		if named {
			binding["ip_configuration_name"] = config
		}
		all[key] = binding
	}
	return protocol.Config{"load_balancer_id": lbID, "bindings": all}
}

// lbBinding returns one binding of a configuration, to be changed in place.
func lbBinding(config protocol.Config, key string) protocol.Config {
	return config["bindings"].(protocol.Config)[key].(protocol.Config)
}

// lbBody returns the inside of a resource block. JSON is a valid HCL expression.
func lbBody(bindings string) string {
	text, _ := json.Marshal(lbConfig(bindings)["bindings"])
	return fmt.Sprintf("load_balancer_id = %q\nbindings = %s", lbID, text)
}

func lbBlock(name, bindings string) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", lbBindingsType, name, lbBody(bindings))
}

// lbBind makes bindings as another owner.
func lbBind(sim *cloudsim.Sim, bindings string) {
	for key, names := range lbEntries(bindings) {
		nic, config, _ := strings.Cut(key, "/")
		for _, name := range names {
			sim.Azure.BindNIC(azure.NICID(nic), config, lbTarget(name)).Must()
		}
	}
}

// lbIs checks that the seeded NICs have exactly these bindings and all that they were seeded
// with, and that each write of ours was conditional.
func lbIs(sim *cloudsim.Sim, bindings string) error {
	want := map[string][]string{}
	for key, names := range lbEntries(bindings) {
		nic, config, _ := strings.Cut(key, "/")
		for _, name := range names {
			want[nic] = append(want[nic], strings.TrimPrefix(path.Join(config, name), "main/"))
		}
	}
	for i := 1; i <= 6; i++ {
		name := fmt.Sprint("vm", i)
		nic := sim.Azure.Get(azure.NICID(name))
		if got := azure.NICBindings(nic); !slices.Equal(got, slices.Sorted(slices.Values(want[name]))) {
			return fmt.Errorf("%s is bound to %v, want %v", name, got, want[name])
		}
		if nic.Str("properties.provisioningState") != "Succeeded" || nic.Str("tags.owner") != "compute" || !nic.Bool("properties.enableIPForwarding") ||
			nic.Str("properties.futureSetting") != "kept" || azure.NICConfig(nic, "main").Str("properties.futureSetting") != "kept" {
			return fmt.Errorf("%s is not sound: %s", name, nic.JSON())
		}
	}
	for _, r := range sim.Requests(lbOurWrite) {
		if r.Header.Get("If-Match") == "" {
			return fmt.Errorf("an unconditional write: %v", r)
		}
	}
	return nil
}

// lbOrderly checks that no NAT rule was claimed too early, and that from the given moment on none
// of the pools went from having a member to having none. A NIC counts as a member from the end of
// the write that adds it to the start of the one that removes it.
func lbOrderly(sim *cloudsim.Sim, since time.Time, pools ...string) error {
	for _, r := range sim.Requests(lbOurWrite) {
		if r.Code == "InboundNatRuleInUse" {
			return fmt.Errorf("a rule was claimed before it was released: %v", r)
		}
	}
	for _, pool := range pools {
		members := map[string]bool{}
		for _, commit := range sim.Azure.History("/networkInterfaces/") {
			nic, had := strings.ToLower(commit.ID), len(members)
			switch {
			case !slices.ContainsFunc(azure.NICBindings(commit.Doc), func(name string) bool { return path.Base(name) == pool }):
				delete(members, nic)
			case commit.Doc.Str("properties.provisioningState") == "Succeeded":
				members[nic] = true
			}
			if had > 0 && len(members) == 0 && commit.Time.After(since) {
				return fmt.Errorf("%s left pool %s empty", path.Base(nic), pool)
			}
		}
	}
	return nil
}

// lbMostAtOnce returns the most NICs that were being written at one time.
func lbMostAtOnce(sim *cloudsim.Sim) int {
	updating, most := map[string]bool{}, 0
	for _, commit := range sim.Azure.History("/networkInterfaces/") {
		updating[commit.ID] = commit.Doc.Str("properties.provisioningState") == "Updating"
		maps.DeleteFunc(updating, func(_ string, is bool) bool { return !is })
		most = max(most, len(updating))
	}
	return most
}

// lbWritten lists the NICs of our accepted writes, in order.
func lbWritten(sim *cloudsim.Sim) string {
	var names []string
	for _, w := range sim.Writes() {
		names = append(names, path.Base(w.Path))
	}
	return strings.Join(names, " ")
}

// lbRig is one resource on a seeded cloud, driven through the provider protocol.
type lbRig struct {
	*protocol.Resource
	t   *testing.T
	sim *cloudsim.Sim
}

// lbNewRig applies the bindings, unless they are empty.
func lbNewRig(t *testing.T, bindings string) lbRig {
	t.Helper()
	t.Parallel()
	sim := acctest.Sim(t)
	lbSeed(sim)
	rig := lbRig{protocol.NewResource(sim, lbBindingsType), t, sim}
	if bindings != "" {
		rig.converge(lbConfig(bindings))
	}
	sim.ForgetRequests()
	return rig
}

func (r lbRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r lbRig) plan(config protocol.Config) *protocol.Plan {
	r.t.Helper()
	plan, err := r.Plan(r.t.Context(), config)
	r.must(err)
	return plan
}

// converge applies, and checks that the next plan is empty.
func (r lbRig) converge(config protocol.Config) {
	r.t.Helper()
	r.must(r.Converge(r.t.Context(), config))
	if next := r.plan(config.Known()); !next.Empty() {
		r.t.Fatalf("the next plan is not empty:\nstate:   %s\nplanned: %s", r.State().JSON(), next.Planned().JSON())
	}
}

// fails applies, and must fail saying every phrase.
func (r lbRig) fails(config protocol.Config, phrases ...string) {
	r.t.Helper()
	if r.Converge(r.t.Context(), config) == nil {
		r.t.Fatal("the apply succeeded")
	}
	r.says(phrases...)
}

func (r lbRig) says(phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Diagnostics.String(), phrase) {
			r.t.Errorf("the diagnostics lack %q:\n%s", phrase, r.Diagnostics)
		}
	}
}

func (r lbRig) is(bindings string) { r.t.Helper(); r.must(lbIs(r.sim, bindings)) }

func (r lbRig) wrote(nics string) {
	r.t.Helper()
	if got := lbWritten(r.sim); got != nics {
		r.t.Fatalf("wrote %q, want %q", got, nics)
	}
}

// lbHoldUntilPolled keeps the operations on part running until we have polled n times, which
// gives any write that does not wait for them the time to go out.
func lbHoldUntilPolled(sim *cloudsim.Sim, part string, n int) {
	sim.Intercept(cloudsim.Ours(cloudsim.Poll).Skip(n), 1, cloudsim.Before(sim.Azure.Hold(part)))
}

func lbSetPrimary(nic core.Doc, name string) {
	for _, config := range nic.List("properties.ipConfigurations") {
		config.Set("properties.primary", config.Str("name") == name)
	}
}
