package kit

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// A move writes to the new parent before it removes from the old one, and either step can fail.
// State names one parent, so what the resource still owns on the other is kept in pending_removals.
// Every plan empties that, which makes the next apply finish the job whichever parent it is given.

// update makes a change, then removes what is left on other parents. It always returns a state.
func (l *lifecycle[M]) update(
	ctx context.Context, prior, desired *instance[M], private Private, diags *diag.Diagnostics,
) (state Value, ok bool) {
	pending, moving := l.pendingRemovals(prior), l.leavesParent(prior, desired)
	state, ok = l.apply(ctx, prior, desired, nil, private, diags)
	switch {
	case !ok && moving:
		return l.withPending(prior.values, append(pending, l.entriesIn(state, private)...)), false
	case !ok && state.IsNull():
		return prior.values, false
	case !ok:
		return l.withPending(state, pending), false
	}
	removals := l.pendingByParent(pending)
	if moving {
		removals = append(removals, l.newRemoval(prior, desired))
	}
	left := l.remove(ctx, removals, l.released(desired), private, diags)
	return l.withPending(state, left), !diags.HasError()
}

// pendingRemovals reads pending_removals. state may be nil.
func (l *lifecycle[M]) pendingRemovals(state *instance[M]) []Entry {
	if state == nil {
		return nil
	}
	var entries []Entry
	pending := state.values.Get(pendingAttribute)
	for _, parent := range pending.Keys() {
		for _, key := range pending.Get(parent).Texts() {
			entries = append(entries, Entry{Parent: parent, Key: key, ID: l.Entries.keyOf(Entry{Key: key})})
		}
	}
	return entries
}

func (l *lifecycle[M]) pendingByParent(pending []Entry) []Removal[M] {
	var removals []Removal[M]
	for _, group := range byParent(pending) {
		parent := group[0].Parent
		removals = append(removals, Removal[M]{Parent: parent, ID: parent, Label: l.labelOf(parent), Entries: group})
	}
	return removals
}

func (s Spec) withPending(state Value, pending []Entry) Value {
	if _, has := s.attributes()[pendingAttribute]; !has {
		return state
	}
	if len(pending) == 0 {
		return state.With(Fields{pendingAttribute: Null})
	}
	parents := Fields{}
	for _, group := range byParent(pending) {
		parents[group[0].Parent] = Texts(keysOf(group))
	}
	return state.With(Fields{pendingAttribute: parents})
}
