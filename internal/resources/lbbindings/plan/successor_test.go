package plan

import (
	"fmt"
	"testing"
)

func TestDeleteLeavesWhatItsSuccessorMayNeed(t *testing.T) {
	for _, tc := range []struct{ successor, removed, undecided string }{
		{"a: web r1", "", "[]"},
		{"a:", "0 a: -web -r1", "[]"},
		{"b: web r1", "0 a: -r1", "[a: web]"},
		{"a/second: r1", "0 a: -web -r1", "[]"},
		{"?: r1", "0 a: -web", "[a: r1]"},
		{"a: ? r?", "", "[a: web a: r1]"},
		{"b: api r?", "0 a: -web -r1", "[]"},
	} {
		owned := bindings("a: web r1")
		existing, change := cloud(owned), Change{Owned: owned, Successor: bindings(tc.successor)}
		steps, _ := Plan(existing, change)
		if removed, undecided := stepsText(steps), fmt.Sprint(Undecided(existing, change)); removed != tc.removed || undecided != tc.undecided {
			t.Errorf("before %q: removed %q, left %s undecided", tc.successor, removed, undecided)
		}
	}
}

func TestFulfils(t *testing.T) {
	desired := bindings("a: web r1")
	for planned, want := range map[string]bool{"a: web r1": true, "a: ? r?": true, "a: api r?": false, "b: ? r?": false, "a: ?; b: ?": false, "": false} {
		if got := Fulfils(desired, bindings(planned)); got != want {
			t.Errorf("planned as %q: %t", planned, got)
		}
	}
	for key, want := range map[string]bool{"": true, "a": true, "b": false} {
		if got := Fulfils(desired, []Binding{UnknownBinding(key)}); got != want {
			t.Errorf("planned as an unknown %q: %t", key, got)
		}
	}
}
