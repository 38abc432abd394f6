//go:build unix

package acctest

import (
	"net/http"
	"slices"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

var forbidden = cloudsim.Refuse(http.StatusForbidden, "Forbidden")

func (s Subject) releaseAndAdopt(t *testing.T) {
	e := s.Entries
	a, b, c := e.Keys[0], e.Keys[1], e.Keys[2]
	release := "release = " + list(c)
	tf := s.seeded(t).Config(s.block("it", e.body(a, b, c)))
	tf.Apply()
	w := s.watch(tf, e.Parent)

	tf.Config(s.block("it", e.body(a, b, c)) + s.block("other", e.changed(c))).PlanFails().Shows("differently")

	// An entry moves to another resource.
	it, other := s.block("it", e.body(a, b)), s.block("other", e.body(c)+"\n"+release)
	tf.Config(it+s.block("other", e.body(c))).PlanFails().Shows(GivenUp, release)
	tf.Config(s.block("it", e.body(a, b)+"\n"+release) + other).ApplySaved().Shows("stay")
	tf.WantWrites(0)
	tf.PlanEmpty()

	// It outlives that resource.
	tf.Config(it).ApplySaved().Shows("stay in", "1 destroyed")
	tf.WantWrites(0)
	w.steady(a, b, c)

	// A third one wants it otherwise, and then owns it.
	tf.Config(it + s.block("third", e.changed(c))).PlanFails().Shows("adopt")
	tf.Config(it + s.block("third", e.changed(c)+"\nadopt = "+list(c))).ApplySaved()
	w.changed(c).steady(a, b)
	tf.PlanEmpty()
	tf.Config(it).ApplySaved()
	w.steady(a, b).holds(a, b)
}

// otherParent gives keys up on one parent and declares them on another, which is no conflict.
func (s Subject) otherParent(t *testing.T) {
	e, keys := s.Entries, s.Entries.Keys[:2]
	tf := s.seeded(t).Config(s.block("it", e.body(keys...)))
	tf.Apply()
	tf.Config(s.block("other", e.Body(e.OtherParent, keys))).ApplySaved().Omits(GivenUp, "may be removed")
	s.watch(tf, e.Parent).holds()
	s.watch(tf, e.OtherParent).holds(keys...)
}

// failedCreate stops a first apply after a write, and then no longer asks for what was written.
func (s Subject) failedCreate(t *testing.T) {
	e, keys := s.Entries, s.Entries.Keys[:]
	all := s.block("it", e.body(keys...))
	tf := s.seeded(t)
	written := func() string {
		t.Helper()
		tf.Sim.Settle()
		for _, key := range keys {
			if _, present := e.History(tf.Sim, e.Parent).Now()[key]; present {
				return key
			}
		}
		t.Fatal("the first write made no entry")
		return ""
	}

	tf.Config(all).ApplyInterrupted(CtrlC, ourWrite)
	dropped := written()
	rest := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == dropped })
	tf.Config(s.block("it", e.body(rest...))).ApplySaved()
	s.watch(tf, e.Parent).holds(rest...)
	tf.PlanEmpty()
	tf.Destroy()

	// Permission ends with the first write. Its poll fails too, so that a create of one write fails.
	tf.Config(all)
	wrote := false
	remove := tf.Sim.Intercept(func(r cloudsim.Request) bool {
		refuse := wrote && r.Kind != cloudsim.SignIn
		wrote = wrote || ourWrite(r)
		return refuse
	}, cloudsim.Always, forbidden)
	tf.ApplyFails().Shows("403")
	remove()
	written()
	tf.Config("").ApplySaved()
	s.watch(tf, e.Parent).holds()
}

// failedMove lets a move to another parent fail at the removal from the old one, and then tries
// each thing that a user may do next.
func (s Subject) failedMove(t *testing.T) {
	e, keys := s.Entries, s.Entries.Keys[:2]
	here, there := s.block("it", e.body(keys...)), s.block("it", e.Body(e.OtherParent, keys))
	tf := s.seeded(t).Config(here)
	old, next := s.watch(tf, e.Parent), s.watch(tf, e.OtherParent)
	fail := func() {
		t.Helper()
		defer tf.Sim.Intercept(e.Removal, cloudsim.Always, forbidden)()
		tf.Config(there).ApplyFails().Shows("403")
		old.holds(keys...)
	}
	tf.Apply()

	reverted := s.watch(tf, e.Parent)
	fail()
	pending := tf.State(s.address()).Get("pending_removals")
	tf.Config(here).ApplySaved()
	reverted.steady(keys...)
	next.holds()
	if pending == nil {
		t.Fatal("the failed move left no pending_removals in state")
	}
	tf.PlanEmpty()

	fail()
	tf.ApplySaved()
	old.holds()
	next.holds(keys...)
	tf.PlanEmpty()

	tf.Config(here).Apply()
	fail()
	tf.ApplySaved("-destroy")
	old.holds()
	next.holds()
}
