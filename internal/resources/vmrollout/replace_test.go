package vmrollout_test

import (
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// unknownIDs makes the ids of some members unknown in the plan.
func unknownIDs(config protocol.Config, names ...string) protocol.Config {
	for _, name := range names {
		config["virtual_machine_ids"].(protocol.Config)[name] = protocol.Later{Value: azure.VMID(name)}
	}
	if len(names) > 1 {
		config["allow_unknown_ids"] = true
	}
	return config
}

func (g group) replace(config protocol.Config) error {
	plan, err := g.PlanReplace(g.t.Context(), config)
	if err != nil {
		return err
	}
	return g.Apply(g.t.Context(), plan)
}

// refusesToReplace wants the state kept, and the same change to work as an update.
func (g group) refusesToReplace(config protocol.Config, phrase string) {
	g.t.Helper()
	if err := g.replace(config); err == nil || g.State() == nil {
		g.t.Fatalf("the replacement ended with %v and the state %v", err, g.State())
	}
	g.said(phrase, "untaint")
	g.wrote(0)
	g.apply(config)
}

func TestReplacementWithUnknownValues(t *testing.T) {
	runCases(t, map[string]func(group){
		"revision": func(g group) {
			g.refusesToReplace(with(configAt("2"), "revision", protocol.Later{Value: "2"}), "not known until apply")
			g.rebuilt(allRebuilt, 2)
		},
		"ids, with a new revision": func(g group) {
			g.refusesToReplace(unknownIDs(configAt("2"), "a", "b", "c"), "Cannot replace the rollout")
			g.rebuilt(allRebuilt, 2)
		},
		"an id, with a member dropped": func(g group) {
			g.refusesToReplace(unknownIDs(configAt("1", "a", "b"), "a"), "Cannot replace the rollout")
			if left := recordOf(g.sim, "c"); left != "" {
				g.t.Errorf("c keeps the record %q", left)
			}
		},
		"an id, and nothing else changes": func(g group) {
			if err := g.replace(unknownIDs(configAt("1"), "a")); err != nil {
				g.t.Fatal(err)
			}
			g.wrote(0)
		},
	})
}

func TestStuckMemberThatIsRecreatedShowsItsNewRevision(t *testing.T) {
	g := newGroup(t)
	g.killAfter("2", 1)
	g.apply(configAt("1"))
	g.unfinished("a")
	plan := g.plan(unknownIDs(configAt("1"), "a"))
	recreate(g.sim, "a")
	if err := g.Apply(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	if held := g.State().Str("member_revisions.a"); held != "1" {
		t.Errorf("state has a at revision %q, and its disk has the record %q", held, recordOf(g.sim, "a"))
	}
	g.unfinished()
}
