package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

func TestStoryOfARollout(t *testing.T) {
	w := newWorld("a", "b")
	w.running = 1
	if err := w.apply("2", -1); err != nil {
		t.Fatal(err)
	}
	const want = `read health
note the rebuild of a on the disk of a
note the rebuild of a on the disk of b
set the user data of a
reimage a, with 2 of 2 healthy
wait for an operation on a to end
record the new disk of a at revision 2
link the old disk of a to the new
erase a note from a0
erase a note from b0
wait for a (Down_Probe_TcpProbeTimeout) to stay healthy for 2s after its rebuild
wait for a (Up_Probe_Success) to stay healthy for 2s after its rebuild
pass a at revision 2
note the rebuild of b on the disk of b
note the rebuild of b on the disk of a
set the user data of b
reimage b, with 2 of 2 healthy
wait for an operation on b to end
record the new disk of b at revision 2
link the old disk of b to the new
erase a note from a1
erase a note from b0
wait for b (Down_Probe_TcpProbeTimeout) to stay healthy for 2s after its rebuild
wait for b (Up_Probe_Success) to stay healthy for 2s after its rebuild
pass b at revision 2
done`
	if diff := cmp.Diff(want, strings.Join(w.story, "\n")); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{diskID("a0"), diskID("b0")}, w.look().OldDisks()); diff != "" {
		t.Error(diff)
	}
	links := append(w.disks[diskID("a0")].Links(), w.disks[diskID("a1")].Links()...)
	if diff := cmp.Diff([]string{diskID("a1"), diskID("a0")}, links); diff != "" {
		t.Error(diff)
	}
}

// Writes 1 to 4 of a rollout are two notes, the user data and the first reimage.
const untilFirstReimage = 4

func TestWhoIsRebuilt(t *testing.T) {
	const lastTwo = "reimage b, with 3 of 3 healthy; reimage c, with 3 of 3 healthy"
	const all = "reimage a, with 3 of 3 healthy; " + lastTwo
	interrupt := func(w *world) { _ = w.apply("2", untilFirstReimage) }
	breakFirst := func(w *world) { w.broken = "2"; _ = w.apply("2", -1) }
	tests := []struct {
		name     string
		before   func(*world)
		revision string
		want     string
		err      string
	}{
		{name: "a new revision", revision: "2", want: all},
		{name: "the same revision", revision: "1"},
		{name: "one down goes first", before: func(w *world) { w.guests["c"].down = true }, revision: "2",
			want: "reimage c, with 2 of 3 healthy; reimage a, with 3 of 3 healthy; reimage b, with 3 of 3 healthy"},
		{name: "two down", before: func(w *world) { w.guests["a"].down, w.guests["c"].down = true, true }, revision: "2",
			err: "down: a (Down_Probe_TcpProbeTimeout), c (Down_Probe_TcpProbeTimeout): max_unavailable is 1"},
		{name: "one never recovers", before: func(w *world) { w.broken = "2" }, revision: "2",
			want: "reimage a, with 3 of 3 healthy", err: "timed out waiting for a (Down_Probe_TcpProbeTimeout)"},
		{name: "one never recovers behind old readings", before: func(w *world) { w.broken, w.stale = "2", settleTicks },
			revision: "2",
			want:     "reimage a, with 3 of 3 healthy", err: "timed out"},
		{name: "a failure holds back the rest even with room to spare",
			before: func(w *world) { breakFirst(w); w.limit = 2 }, revision: "2", err: "timed out"},
		{name: "a boot that no reading sees", before: func(w *world) { w.boot = 0 }, revision: "2", want: all},
		{name: "a revert rebuilds nothing, and does not wait for what had moved", before: breakFirst, revision: "1"},
		{name: "a revert during a reimage that does not show yet", before: func(w *world) { w.hidden = 5; interrupt(w) },
			revision: "1"},
		{name: "a revert before the reimage", before: func(w *world) { _ = w.apply("2", untilFirstReimage-1) },
			revision: "1"},
		{name: "a third revision repairs the broken one first", before: breakFirst, revision: "3",
			want: "reimage a, with 2 of 3 healthy; reimage b, with 3 of 3 healthy; reimage c, with 3 of 3 healthy"},
		{name: "a resume after Azure deleted the noted disk",
			before: func(w *world) { w.guests["a"].DeletesDisk = true; interrupt(w) }, revision: "2",
			want: "reimage b, with 3 of 3 healthy; reimage c, with 3 of 3 healthy"},
		{name: "a new member, still booting", before: func(w *world) { w.add("d"); w.guests["d"].boot = 5 }, revision: "2",
			want: strings.ReplaceAll(all, "3 of 3", "4 of 4")},
		{name: "lost tags", before: func(w *world) { clear(w.disks[diskID("a0")].Tags) }, revision: "1"},
		{name: "lost tags and a new revision", before: func(w *world) { clear(w.disks[diskID("a0")].Tags) }, revision: "2",
			want: all},
		{name: "tags lost after a kill", revision: "2", want: lastTwo,
			before: func(w *world) { _ = w.apply("2", untilFirstReimage+5); clear(w.disks[diskID("a1")].Tags) }},
		{name: "an old disk put back", revision: "2",
			before: func(w *world) { _ = w.apply("2", -1); w.guests["a"].diskID = diskID("a0") }},
		{name: "a machine created anew", before: func(w *world) { w.add("b") }, revision: "1"},
		{name: "another rollout's record", revision: "1", before: func(w *world) {
			d := w.disks[diskID("a0")]
			d.Tags[recordTag] = "ready;other;" + d.UID + ";7"
		}},
		{name: "another rollout's record of the new revision", revision: "2", want: lastTwo, before: func(w *world) {
			d := w.disks[diskID("a0")]
			d.Tags[recordTag] = "ready;1;other;" + d.UID + ";2"
		}},
		{name: "a record copied from another disk", revision: "1",
			before: func(w *world) { w.disks[diskID("a0")].Tags[recordTag] = "ready;1;me;backup;0" }},
		{name: "two at a time", before: func(w *world) { w.limit = 2 }, revision: "2", want: all},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld("a", "b", "c")
			if test.before != nil {
				test.before(w)
			}
			w.story = nil
			err := w.apply(test.revision, -1)
			if (err == nil) != (test.err == "") || !strings.Contains(fmt.Sprint(err), test.err) {
				t.Errorf("error = %v, want %q", err, test.err)
			}
			if got := w.reimages(); got != test.want || len(w.violations) > 0 {
				t.Errorf("got  %s\nwant %s\nviolations: %v", got, test.want, w.violations)
			}
		})
	}
}

func TestChangesAfterThePlan(t *testing.T) {
	tests := []struct {
		name, revision string
		change         func(*world)
		err            string
	}{
		{"a restored disk", "2", func(w *world) { w.newDisk(w.guests["c"]) }, "c has another OS disk"},
		{"a disk that Azure would now delete", "2", func(w *world) { w.guests["c"].DeletesDisk = true }, "has become Delete"},
		{"a deleted machine", "2", func(w *world) { delete(w.guests, "c") }, "c no longer exists"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld("a", "b", "c")
			desired := w.plan(test.revision)
			test.change(w)
			w.story = nil
			err := w.run(desired, -1)
			if _, refused := errors.AsType[finding.List](err); !refused || !strings.Contains(err.Error(), test.err) ||
				len(w.story) > 0 {
				t.Errorf("error = %v after %q, want %q before any step", err, w.story, test.err)
			}
		})
	}
}

func TestAMemberThatMovesAfterThePlanIsNotRebuilt(t *testing.T) {
	w := newWorld("a", "b", "c")
	_ = w.apply("2", untilFirstReimage+5) // a has passed, so the plan does not name it
	desired := w.plan("2")
	_ = w.apply("3", untilFirstReimage+5)
	if err := w.run(desired, -1); !strings.Contains(fmt.Sprint(err), `a has moved to revision "3"`) {
		t.Errorf("builds = %s, error = %v", w.builds(), err)
	}
}

func TestTagsStrippedBeforeEachLook(t *testing.T) {
	for look, reached := 1, true; reached; look++ {
		w := newWorld("a", "b", "c")
		w.hidden, w.running, w.stale, w.guests["b"].DeletesDisk = 3, 1, 4, true
		w.lose = func() (request, reply bool) { return false, true }
		left := look
		w.meddle = func() {
			if left--; left == 0 {
				w.strip()
			}
		}
		if err := w.apply("2", -1); err != nil || w.builds() != "a:2 b:2 c:2" || len(w.violations) > 0 {
			t.Fatalf("look %d: builds = %s, error = %v, violations: %v", look, w.builds(), err, w.violations)
		}
		reached = left <= 0
	}
}

func TestMachineReplacedAfterThePlanIsNew(t *testing.T) {
	w := newWorld("a", "b")
	desired := w.plan("2")
	w.add("b")
	if err := w.run(desired, -1); err != nil || w.builds() != "a:2 b:" {
		t.Errorf("builds = %s, error = %v", w.builds(), err)
	}
}

func TestWaveIsWithdrawnWhenAnotherMemberFalls(t *testing.T) {
	w := newWorld("a", "b", "c")
	desired, watch := w.plan("2"), NewWatch(testTiming)
	next := func() Plan {
		watch.See(desired, w.look(), w.read(), gate.Span{})
		plan, err := Next(desired, w.look(), watch)
		if err != nil {
			t.Fatal(err)
		}
		return plan
	}
	for _, step := range next().Steps {
		w.do(desired, step, watch)
	}
	w.guests["c"].down = true
	if got, want := next().String(), "erase a note from a0\nerase a note from b0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuccessWithoutANewDiskIsNotSentAgain(t *testing.T) {
	w := newWorld("a", "b")
	w.hidden = 10_000
	if err := w.apply("2", -1); !strings.Contains(fmt.Sprint(err), "has the same OS disk") || w.builds() != "a:2 b:" {
		t.Errorf("builds = %s, error = %v", w.builds(), err)
	}
}

func TestRandomRolloutsKeepTheRules(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		w := newWorld([]string{"a", "b", "c", "d", "e"}[:2+rng.IntN(4)]...)
		w.limit, w.inherit = 1+rng.IntN(3), rng.IntN(2) == 0
		w.stale, w.boot = rng.IntN(settleTicks), rng.IntN(4)
		w.hidden, w.running = rng.IntN(settleTicks-1), rng.IntN(3)
		w.lose = func() (bool, bool) { return rng.IntN(8) == 0, rng.IntN(8) == 0 }
		for _, name := range w.names() {
			w.guests[name].DeletesDisk = rng.IntN(2) == 0
		}
		w.guests["b"].down = rng.IntN(3) == 0
		for range rng.IntN(6) {
			err := w.apply(fmt.Sprint(1+rng.IntN(3)), rng.IntN(25))
			if err != nil && !errors.Is(err, errKilled) && !w.guests["b"].down {
				t.Fatalf("seed %d: %v\n%s", seed, err, strings.Join(w.story, "\n"))
			}
			for range rng.IntN(2) * 30 {
				w.tick()
			}
		}
		w.guests["b"].down = false
		final := fmt.Sprint(1 + rng.IntN(3))
		if final == w.completed {
			final = "4"
		}
		err := w.apply(final, -1)
		for _, g := range w.guests {
			if g.built != final || g.UserData != final || !g.serves() {
				w.violations = append(w.violations, g.name+": skipped")
			}
		}
		for _, d := range w.disks {
			if d.HasNote() {
				w.violations = append(w.violations, d.ID+": a note is left")
			}
		}
		if err != nil || len(w.violations) > 0 {
			t.Fatalf("seed %d: %v, %v\n%s", seed, err, w.violations, strings.Join(w.story, "\n"))
		}
	}
}

func TestNoDiskThatIsPutBackIsWiped(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		w := newWorld("a", "b", "c")
		a := w.guests["a"]
		var shelf []string
		for round := range 1 + rng.IntN(4) {
			_ = w.apply(fmt.Sprint(1+rng.IntN(3)), rng.IntN(20)) // may be killed
			w.tick()
			name := fmt.Sprint("restored", round)
			restored := &Disk{ID: diskID(name), UID: name, Tags: map[string]string{}}
			shelf = append(shelf, a.diskID)
			w.disks[restored.ID], a.diskID = restored, restored.ID
			if err := w.apply(fmt.Sprint(1+rng.IntN(3)), -1); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		before := w.builds()
		a.diskID = shelf[rng.IntN(len(shelf))]
		if err := w.apply(w.completed, -1); err != nil || w.builds() != before {
			t.Fatalf("seed %d: %v; builds went from %s to %s", seed, err, before, w.builds())
		}
	}
}
