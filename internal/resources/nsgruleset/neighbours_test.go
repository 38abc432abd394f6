package nsgruleset_test

import (
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

type sets = map[string]protocol.Config

func setOf(rules trafficObject) protocol.Config {
	return protocol.Config{"network_security_group_id": nsgID, "rules": rules}
}

// guarded expects that no public SSH gets in.
func guarded(rules trafficObject) protocol.Config {
	return with(setOf(rules), "expect", trafficObject{"e": trafficExpectation(nil)})
}

func TestSetsInOnePlan(t *testing.T) {
	t.Parallel()
	const broken = `Error: Expectation "e" is broken by another rule set in rg/master`
	web := trafficObject{"web": trafficBody(500, "Allow", "*", "443")}
	open := trafficObject{"open": trafficBody(900, "Allow", "*", "22")}
	deny1 := trafficObject{"deny1": trafficBody(200, "Deny", "Internet", "22")}
	deny2 := trafficObject{"deny2": trafficBody(210, "Deny", "Internet", "22")}
	none := trafficObject{}
	late := func(source string) trafficObject {
		return trafficObject{"late": with(trafficBody(900, "Allow", "", "22"), "source_address_prefix",
			protocol.Later{Value: source})}
	}
	both := trafficObject{"open": open["open"], "deny1": deny1["deny1"]}
	for name, test := range map[string]struct {
		// before is applied a set at a time, in the order of the names.
		before, after sets
		says, omits   string
	}{
		"a new set opens": {
			before: sets{"a": guarded(web)}, after: sets{"a": guarded(web), "b": setOf(open)}, says: broken + ": open",
		},
		"both are new": {after: sets{"a": guarded(web), "b": setOf(open)}, says: broken},
		"the Deny's set is deleted": {
			before: sets{"a": setOf(deny1), "b": guarded(open)}, after: sets{"b": guarded(open)}, says: broken + ": deny1",
		},
		"the expectation goes with it": {
			before: sets{"a": setOf(deny1), "b": guarded(open)}, after: sets{"b": setOf(open)}, omits: "Expectation",
		},
		"everything is deleted": {before: sets{"a": setOf(deny1), "b": guarded(open)}, omits: "Expectation"},
		"only two changes together": {
			before: sets{"a": setOf(deny1), "b": setOf(deny2), "c": guarded(open)},
			after:  sets{"a": setOf(none), "b": setOf(none), "c": guarded(open)}, says: broken + ": deny1, deny2",
		},
		"a change that needs another first": {
			before: sets{"a": setOf(deny1), "b": setOf(none), "c": guarded(open)},
			after:  sets{"a": setOf(none), "b": setOf(deny2), "c": guarded(open)}, says: broken + ": deny1",
		},
		"two changes open what neither shows": {
			before: sets{"a": setOf(deny1), "b": setOf(deny2), "c": setOf(open)},
			after:  sets{"a": setOf(none), "b": setOf(none), "c": setOf(open)},
			says:   "Warning: Rule sets open more together in rg/master: deny1, deny2",
		},
		"an unknown value": {
			before: sets{"a": guarded(web)}, after: sets{"a": guarded(web), "b": setOf(late("10.0.0.1"))},
			says: `Error: Expectation "e" cannot bind another rule set`,
		},
		"an unknown value in a set with the same expectation": {
			before: sets{"a": guarded(web)}, after: sets{"a": guarded(web), "b": guarded(late("10.0.0.1"))}, omits: "bind",
		},
		"one free priority": {
			after: sets{"a": setOf(open), "b": setOf(trafficObject{"other": trafficBody(900, "Allow", "*", "80")})},
			says:  "Error: Two rule sets take one priority in rg/master: open, other",
		},
		"a planned number that a new set may take": {
			before: sets{"a": configOf("a")}, after: sets{"a": configOf("a n"), "b": configOf("b c=110")},
			says: "Error: Two rule sets take one priority in rg/master: c, n",
		},
		"two new sets choose in turn": {after: sets{"a": configOf("a"), "b": configOf("b")}, omits: "one priority"},
		"a split": {
			before: sets{"a": guarded(both)},
			after:  sets{"a": with(guarded(open), "release", []string{"deny1"}), "b": setOf(deny1)}, omits: "now ",
		},
		"a split that leaves the Deny": {
			before: sets{"a": guarded(both)},
			after:  sets{"a": with(guarded(deny1), "release", []string{"open"}), "b": setOf(open)}, omits: "now ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(6) {
				sim := acctest.Sim(t)
				sim.Azure.AddNSG("master")
				w, applied := protocol.NewWorkspace(sim, resourceType, seed), sets{}
				for _, name := range []string{"a", "b", "c"}[:len(test.before)] {
					applied[name] = test.before[name]
					if err := w.Converge(t.Context(), protocol.Module{Resources: applied}); err != nil {
						t.Fatal(err)
					}
				}
				plan, err := w.Plan(t.Context(), protocol.Module{Resources: test.after})
				var said []string
				for _, diagnostic := range w.Diagnostics {
					if !strings.HasPrefix(diagnostic, "Warning: Other rules allow more") {
						said = append(said, diagnostic)
					}
				}
				for name := range test.after {
					said = append(said, plan.PlannedFor(name).Strings("last_change")...)
				}
				text := strings.Join(said, "\n")
				if !strings.Contains(text, test.says) || test.omits != "" && strings.Contains(text, test.omits) ||
					(err != nil) != strings.HasPrefix(test.says, "Error") {
					t.Fatalf("in order %d the plan ended with %v, and said:\n%s", seed, err, text)
				}
				if err == nil {
					if err := w.Apply(t.Context(), plan); err != nil {
						t.Fatalf("in order %d: %v", seed, err)
					}
				}
			}
		})
	}
}

// The plan cannot tell that two unknown ids are the same.
func TestExpectationBindsALaterWriteOfTheSameApply(t *testing.T) {
	tf := trafficWorkspace(t)
	config := trafficSet("a", trafficNoPublicSSH, trafficSSH) +
		trafficSet("b", "depends_on = ["+resourceType+".a]", trafficRule("open", 300, "Allow", "Tcp", "*", "22"))
	tf.Config(acctest.Later + strings.ReplaceAll(config, nsgID, nsgID+"${local.later}")).ApplyFails().
		Shows(`Expectation "no_public_ssh" is broken by another rule set in rg/master: open`)
	trafficWantRules(t, tf.Sim, "ssh=200")
}

func TestExceptRulesOnAnApplicationGateway(t *testing.T) {
	t.Parallel()
	rules := trafficObject{
		"https": trafficBody(100, "Allow", "Internet", "443"),
		"infra": with(trafficBody(110, "Allow", "GatewayManager", "65200-65535"), "name", "AllowGatewayManager"),
	}
	config := func(except ...string) protocol.Config {
		return with(setOf(rules), "expect", trafficObject{"e": trafficExpectation(trafficObject{
			"protocol": "*", "destination_port": "0-442, 444-65535", "except_rules": except,
		})})
	}
	rig := newRig(t)
	rig.refuses(config(), "cannot be proved", "members of GatewayManager")
	rig.refuses(config("infra"), "cannot be proved")
	rig.apply(config("allowgatewaymanager"), 1)
	rules["wide"] = trafficBody(120, "Allow", "*", "65000-65535")
	rig.refuses(config("AllowGatewayManager"), `Expectation "e" fails`, "allowed by wide")
}
