//go:build unix

package acctest

import (
	"cmp"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

func (s Subject) oneApply(t *testing.T) {
	tf := s.applied(t)
	tf.Check(s.Kept)
	if s.After == "" {
		tf.Config("")
	} else {
		tf.Config(Later + s.block("it", s.Unknown))
	}
	tf.Apply()
	tf.WantWrites(s.Writes)
	tf.Check(s.Changed)
	tf.PlanEmpty()
}

func (s Subject) unknownOnCreate(t *testing.T) {
	tf := s.seeded(t).Config(Later + s.block("it", s.Unknown))
	tf.Apply()
	tf.PlanEmpty()
}

func (s Subject) refuseAtPlan(t *testing.T) {
	tf := s.seeded(t).Config(s.block("it", s.Invalid))
	tf.PlanFails().Shows(s.Refusals...)
	tf.WantWrites(0)
}

func (s Subject) othersKept(t *testing.T) {
	tf := s.edited(t)
	tf.Sim.Intercept(ourWrite, 1, cloudsim.Before(func() { s.Rival(tf.Sim) }))
	tf.Apply()
	tf.Check(s.Changed)
	tf.Check(s.RivalKept)
}

func (s Subject) stalePlan(t *testing.T) {
	tf := s.edited(t)
	tf.Plan("-out=saved")
	s.Unsafe(tf.Sim)
	result := tf.ApplyFails("saved")
	result.Output = strings.ToLower(result.Output)
	result.Shows(strings.ToLower(cmp.Or(s.Stop, "plan again")))
	tf.WantWrites(0)
}

func (s Subject) spelling(t *testing.T) {
	tf := s.applied(t)
	tf.Sim.Azure.Respell(true)
	tf.Sim.Google.Respell(true)
	tf.PlanEmpty()
	tf.Config(s.block("it", s.Respelled)).Apply().Omits("must be replaced")
	tf.WantWrites(0)
	tf.PlanEmpty()
	if s.Drift != nil {
		s.Drift(tf.Sim)
		tf.Plan()
	}
}

// recreatedParent makes the parent again between the plan and its apply, which is how a provider
// sees a parent that the same apply replaces.
func (s Subject) recreatedParent(t *testing.T) {
	tf := s.applied(t).Config(Later + s.block("it", s.UnknownParent))
	tf.Plan("-out=saved")
	s.Recreate(tf.Sim)
	tf.Apply("saved")
	if s.Recreated != nil {
		tf.Check(s.Recreated)
	} else {
		tf.Check(s.Kept)
	}
	tf.PlanEmpty()
}

func (s Subject) destroyDespiteConflicts(t *testing.T) {
	for _, conflict := range s.Conflicts {
		tf := s.seeded(t).Config(s.block("it", cmp.Or(s.Contested, s.Before)))
		tf.Apply()
		conflict(tf.Sim)
		tf.Exits(0, "plan").Shows("Warning:")
		tf.Destroy().Shows("1 destroyed")
		if s.Entries != nil {
			s.watch(tf, s.Entries.Parent).holds()
		}
	}
}
