package acctest

import (
	"fmt"
	"maps"
	"slices"
)

// History is every state that a parent has had, oldest first. A state holds the content of each
// entry by its key, as any text that differs when the entry does, its number included.
type History []map[string]string

// Now returns the last state.
func (h History) Now() map[string]string {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1]
}

// Since returns the states from the last one of an earlier History onwards.
func (h History) Since(earlier History) History { return h[max(len(earlier)-1, 0):] }

// NeverMissing checks that every state has the entries.
func (h History) NeverMissing(keys ...string) error {
	for i, state := range h {
		for _, key := range keys {
			if _, present := state[key]; !present {
				return fmt.Errorf("%s was missing in state %d of %v", key, i+1, h)
			}
		}
	}
	return nil
}

// Steady checks that the entries were never missing, changed or renumbered.
func (h History) Steady(keys ...string) error {
	if err := h.NeverMissing(keys...); err != nil {
		return err
	}
	for _, state := range h {
		for _, key := range keys {
			if state[key] != h[0][key] {
				return fmt.Errorf("%s changed from %q to %q", key, h[0][key], state[key])
			}
		}
	}
	return nil
}

// Holds checks that the last state has those entries and no others.
func (h History) Holds(keys ...string) error {
	got, want := slices.Sorted(maps.Keys(h.Now())), slices.Sorted(slices.Values(keys))
	if !slices.Equal(got, want) {
		return fmt.Errorf("the parent holds the entries %q, want %q", got, want)
	}
	return nil
}
