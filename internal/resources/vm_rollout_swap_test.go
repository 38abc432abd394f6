package resources_test

import (
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

// An operator swaps a's OS disk out, record and all, and later puts it back.
func TestVMRolloutDiskPutBack(t *testing.T) {
	a := azure.VMID("a")
	swapOut := func(g vmGroup) (putBack func()) {
		disk := g.sim.Azure.OSDisk(a)
		g.sim.Azure.RestoreOSDisk(a)
		return func() { g.sim.Azure.SwapOSDisk(a, disk) }
	}
	keeps := func(g vmGroup, revision, reimages string) {
		g.t.Helper()
		if g.apply(vmConfig(revision)); strings.Contains(g.Diagnostics.String(), "wiped") {
			g.t.Errorf("the plan threatens a disk:\n%s", g.Diagnostics)
		}
		g.rebuilt(reimages, 2)
		if record := vmTags(g.sim, "a").Str("inorder-revision"); !strings.HasSuffix(record, ";"+revision) {
			g.t.Errorf("a has the record %s", record)
		}
	}
	vmRun(t, map[string]func(vmGroup){
		"after a revision, it waits for the next": func(g vmGroup) {
			putBack := swapOut(g)
			g.apply(vmConfig("2"))
			putBack()
			keeps(g, "2", vmAll)
			g.apply(vmConfig("3"))
			g.rebuilt(vmAll+" a=3 b=3 c=3", 2)
		},
		"with kills on both sides": func(g vmGroup) {
			putBack := swapOut(g)
			g.killAfter("2", 3)
			g.apply(vmConfig("2"))
			putBack()
			g.kill(vmConfig("2"), cloudsim.Ours(cloudsim.Write), false)
			keeps(g, "2", vmAll)
		},
		"between plan and apply": func(g vmGroup) {
			putBack := swapOut(g)
			g.apply(vmConfig("2"))
			plan := g.plan(vmWith(vmConfig("2"), "max_unavailable", 2))
			putBack()
			if err := g.Apply(g.t.Context(), plan); err != nil {
				g.t.Fatal(err)
			}
			keeps(g, "2", vmAll)
		},
		"after the member left and came back": func(g vmGroup) {
			putBack := swapOut(g)
			g.apply(vmConfig("2", "b", "c"))
			g.apply(vmConfig("2"))
			putBack()
			keeps(g, "2", "b=2 c=2")
		},
		"after a revision was used again": func(g vmGroup) {
			g.apply(vmConfig("2"))
			putBack := swapOut(g)
			g.apply(vmConfig("1"))
			putBack()
			keeps(g, "1", vmAll+" a=1 b=1 c=1")
		},
		"after an import": func(g vmGroup) {
			putBack := swapOut(g)
			g.apply(vmConfig("2"))
			g.reimport()
			putBack()
			keeps(g, "2", vmAll)
		},
		"after an older state has caught up": func(g vmGroup) {
			older := *g.Resource
			g.apply(vmConfig("2"))
			g.apply(vmConfig("3"))
			*g.Resource = older
			g.apply(vmConfig("3"))
			putBack := swapOut(g)
			g.apply(vmConfig("4"))
			putBack()
			keeps(g, "4", vmAll+" a=3 b=3 c=3 a=4 b=4 c=4")
		},
		"in place of a member that had passed, it is not skipped": func(g vmGroup) {
			putBack := swapOut(g)
			g.apply(vmConfig("2"))
			g.killAfter("3", 1)
			plan := g.plan(vmConfig("3"))
			putBack()
			_ = g.Apply(g.t.Context(), plan)
			g.said("plan again")
			g.apply(vmConfig("3"))
			g.rebuilt(vmAll+" a=3 a=3 b=3 c=3", 2)
		},
		"from a rollout that was abandoned": func(g vmGroup) {
			g.killAfter("2", 1)
			putBack := swapOut(g)
			g.apply(vmConfig("3"))
			g.reimport()
			putBack()
			keeps(g, "3", "a=2 a=3 b=3 c=3")
		},
		"while a reimage is in doubt, it is not the result": func(g vmGroup) {
			putBack := swapOut(g)
			g.apply(vmConfig("2"))
			g.kill(vmConfig("3"), vmReimage, false)
			putBack()
			g.apply(vmConfig("3"))
			g.rebuilt(vmAll+" a=3 b=3 c=3", 2)
		},
		"within a stopped rollout, it is rolled back": func(g vmGroup) {
			g.killAfter("2", 1)
			putBack := swapOut(g)
			if err := g.Refresh(g.t.Context()); err != nil {
				g.t.Fatal(err)
			}
			putBack()
			g.apply(vmConfig("1"))
			g.rebuilt("a=2 a=1", 2)
		},
	})
}
