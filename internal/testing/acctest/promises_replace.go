//go:build unix

package acctest

import "testing"

const (
	createFirst = "\nlifecycle { create_before_destroy = true }"
	replaced    = "1 added, 0 changed, 1 destroyed"
	// laterAgain makes local.later unknown although it has been applied.
	laterAgain = "-replace=terraform_data.later"
	// failingLater is Later with a source that fails in the apply.
	failingLater = `
resource "terraform_data" "later" {
  input = ""
  lifecycle {
    postcondition {
      condition     = self.output != ""
      error_message = "The source failed."
    }
  }
}
locals { later = terraform_data.later.output }
`
)

func (s Subject) replaceFlag() string { return "-replace=" + s.address() }

func (s Subject) taint(tf *Terraform) {
	tf.t.Helper()
	tf.Exits(0, "taint", s.address())
}

func (s Subject) replace(t *testing.T) {
	tf := s.applied(t)
	for _, lifecycle := range []string{"", createFirst} {
		tf.Config(s.block("it", s.Before+lifecycle)).ApplySaved(s.replaceFlag()).Shows(replaced)
		s.untouched(tf)
		s.taint(tf)
		tf.ApplySaved().Shows(replaced)
		s.untouched(tf)
	}
	tf.PlanEmpty()
}

func (s Subject) replaceWithEdit(t *testing.T) {
	e := s.Entries
	a, b, c := e.Keys[0], e.Keys[1], e.Keys[2]
	tf := s.seeded(t).Config(s.block("it", e.body(a, b)))
	tf.Apply()
	replace := func(body string, args ...string) watch {
		t.Helper()
		w := s.watch(tf, e.Parent)
		tf.Config(s.block("it", body)).ApplySaved(args...).Shows(replaced)
		tf.PlanEmpty()
		return w
	}

	if e.Changed != nil {
		replace(e.changed(a, b, c), s.replaceFlag()).changed(a).steady(b).holds(a, b, c)
		s.taint(tf)
		replace(e.body(a, b)).changed(a).steady(b).holds(a, b)
	}
	replace(e.body(a, c), s.replaceFlag()).steady(a).holds(a, c)
	replace(e.body(a, b)+createFirst, s.replaceFlag()).steady(a).holds(a, b)
	s.taint(tf)
	replace(e.body(a, c)+createFirst).steady(a).holds(a, c)

	if e.ReleaseAndAdopt {
		// Terraform hides the old instance from this create, so the entry looks like another owner's.
		adopting := createFirst + "\nadopt = " + list(a)
		replace(e.changed(a, c)+adopting, s.replaceFlag()).changed(a).steady(c).holds(a, c)
		w := s.watch(tf, e.Parent)
		tf.Config(s.block("it", e.body(a, c)+createFirst)).ApplyFails(s.replaceFlag()).Shows("adopt")
		tf.WantWrites(0)
		// That leaves the old instance deposed. After a revert, the plan says what to add for it.
		reverted := s.block("it", e.changed(a, c)+createFirst)
		tf.Config(tf.Config(reverted).PlanFails().advisedProvider() + reverted).ApplySaved()
		w.steady(a, c)
		tf.Config(s.block("it", e.body(a, c)+createFirst)).ApplySaved()
		w.changed(a).steady(c).holds(a, c)
	}
}

// unknownParent renames and replaces a resource that cannot tell whether its parent stays.
func (s Subject) unknownParent(t *testing.T) {
	if s.UnknownParent == "" {
		t.Fatal("the Subject needs UnknownParent")
	}
	tf := s.applied(t).Config(Later + s.block("renamed", s.UnknownParent))
	switch {
	case s.actsOnDestroy(), s.Irreversible:
		tf.PlanFails().Shows("moved")
	case s.Keys != nil:
		tf.Plan().Shows("may be removed")
	}

	tf.Config(Later + s.block("it", s.UnknownParent))
	if s.Entries != nil && s.Entries.ReleaseAndAdopt {
		tf.PlanFails(s.replaceFlag()).Shows("without -replace")
		s.taint(tf)
		tf.ApplyFails().Shows("untaint")
		s.untouched(tf)
		tf.Exits(0, "untaint", s.address())
		tf.ApplySaved(laterAgain)
		s.untouched(tf)
		tf.PlanEmpty()
		return
	}
	if s.MovesInUpdate {
		tf.PlanFails(s.replaceFlag()).Shows("without -replace")
		tf.ApplySaved()
		s.untouched(tf)
		return
	}
	body := s.UnknownParent
	if s.actsOnDestroy() {
		// Destroyed first, it cannot tell whether to act. It stops, and names the way out.
		tf.ApplyFails(s.replaceFlag()).Shows("create_before_destroy")
		s.untouched(tf)
		s.taint(tf)
		tf.ApplyFails(laterAgain).Shows("create_before_destroy")
		s.untouched(tf)
		body += createFirst
		tf.Config(Later + s.block("it", body))
	}
	tf.ApplySaved(laterAgain, s.replaceFlag())
	s.untouched(tf)
	s.taint(tf)
	tf.ApplySaved(laterAgain)
	s.untouched(tf)
	for _, args := range [][]string{{laterAgain}, {laterAgain, s.replaceFlag()}} {
		tf.Config(failingLater + s.block("it", body)).ApplyFails(args...).Shows("The source failed.")
		s.untouched(tf)
	}
}
