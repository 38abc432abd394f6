package kit

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// On -replace and taint, Terraform deletes the old instance and then creates the new one, and does
// not say that the two belong together. It does pass the private state of the create plan to the
// Delete, so that plan puts its values there. For shared entries, Delete then does one of three things:
//
//   - The successor declares every entry: it writes nothing, and leaves its state in the ledger.
//     Any Create that declares those entries may go on from that state, as it has nothing to remove.
//   - The successor drops some, and is wholly known: Delete makes the whole change, as an update
//     would, and leaves the resulting state. Removing first would open a gap, and leaving the removal
//     to Create would lose track of the entries if Create never ran.
//   - It may drop some, and is not wholly known: that is refused, at plan where the plan can tell.
//
// Under create_before_destroy, Create runs first and knows nothing of the old instance. It claims
// its entries, and the Delete that follows spares them.

const (
	// successorNote passes the values of a create plan, in Terraform's encoding, to Delete.
	successorNote Note[[]byte] = "planned_successor"
	// updateNote passes the keys of the entries that an update may drop to the create plan that
	// Terraform makes next, if the update turns out to be a replacement.
	updateNote Note[[]string] = "planned_update"
	// deposedNote marks a destroy that was planned again during apply, as only a deposed object's is.
	deposedNote Note[bool] = "planned_deposed"
	// failedCreateNote marks a state that Terraform has tainted.
	failedCreateNote Note[bool] = "create_failed"
)

func forgetPlanNotes(private Private) {
	successorNote.Clear(private)
	updateNote.Clear(private)
	deposedNote.Clear(private)
}

func (l *lifecycle[M]) noteUpdate(private Private, prior, desired *instance[M]) {
	updateNote.Set(private, keysOf(l.dropped(prior, desired)))
}

// dropped returns the entries that a replacement may have to remove from a parent that stays.
func (l *lifecycle[M]) dropped(prior, successor *instance[M]) []Entry {
	if successor.parent != "" && l.leavesParent(prior, successor) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(prior.entries), l.keptOnDelete(prior, successor))
}

func (l *lifecycle[M]) planCreate(
	ctx context.Context, desired *instance[M], private Private, diags *diag.Diagnostics,
) Value {
	call := l.newCall(private)
	planned := l.planValues(call, nil, desired)
	if l.Entries.Noun != "" {
		packed, _ := tfprotov6.NewDynamicValue(planned.raw.Type(), planned.raw) // The value is of its own type.
		successorNote.Set(private, packed.MsgPack)
	}
	dropped, replacing := updateNote.Get(private)
	switch {
	case l.Entries.Shared && replacing:
		// The plan of the update has reviewed the change, and declared it.
		report(diags, onEdit, l.checkReplacement(dropped, desired))
		return planned
	case l.ledger.leftFor(desired) != nil:
		// This is the apply. Create checks the change, and unlike a plan can keep the state if it fails.
		return planned
	}

	if old := l.ledger.predecessor(desired); old != nil {
		l.reviewTainted(ctx, call, old, desired, planned, diags)
		return planned
	}
	change := l.newChange(call, nil, desired)
	change.Planned = planned
	diags.Append(l.review(ctx, call, change, onEdit)...)
	report(diags, onEdit, l.declare(call, desired, nil, loss{cause: update}))
	return planned
}

// reviewTainted reviews a create that replaces old, or may.
func (l *lifecycle[M]) reviewTainted(
	ctx context.Context, call *Call, old *refreshedState[M], desired *instance[M], planned Value, diags *diag.Diagnostics,
) {
	change, when, leaving := l.newChange(call, nil, desired), onEdit, l.leaving(old.instance, desired)
	if l.Entries.Shared {
		change = l.newChange(call, old.instance, desired)
	}
	if old.applied == l.digest(desired.values) {
		when = onUnchanged
	}
	change.Planned = planned
	reviewed, why := l.review(ctx, call, change, when), maybeTainted
	if old.createFailed {
		why = update
		report(diags, onEdit, l.checkReplacement(keysOf(l.dropped(old.instance, desired)), desired))
	} else if reviewed.HasError() && len(leaving) > 0 {
		// If old is being forgotten instead, its other entries stay.
		change.Keeps = keepingAlso(leaving, change.Keeps)
		if forgotten := l.review(ctx, call, change, when); !forgotten.HasError() {
			reviewed = forgotten
		}
	}
	diags.Append(reviewed...)
	report(diags, onEdit, l.declare(call, desired, leaving, loss{cause: why, void: func() bool { return old.planned }}))
}

func (l *lifecycle[M]) checkReplacement(dropped []string, successor *instance[M]) (found finding.List) {
	if l.Entries.Shared && len(dropped) > 0 && !l.complete(successor.values) {
		found.Addf(finding.Invalid, nil, "Cannot replace this resource without a gap: "+finding.Names(dropped),
			"Terraform deletes the old instance before all values of the new one are known, so these %s could be "+
				"missing for a while, or be left without an owner. Nothing has been written.\n\n"+
				"An update makes the same change safely. Apply without -replace or replace_triggered_by or, if the "+
				"resource is tainted, first run terraform untaint on it.", l.Entries.Noun)
	}
	return found
}

// successor returns, in Delete, the replacement as it was planned, or nil.
func (l *lifecycle[M]) successor(prior *instance[M], private Private) *instance[M] {
	packed, replaced := successorNote.Get(private)
	if !replaced {
		return nil
	}
	values, _ := tfprotov6.DynamicValue{MsgPack: packed}.Unmarshal(prior.values.raw.Type()) // This version packed it.
	return l.decodeState(ValueOf(values), Private{})
}

// handOver is the Delete of shared entries whose parent may stay. It returns the state to keep if it fails.
func (l *lifecycle[M]) handOver(
	ctx context.Context, prior, successor *instance[M], private Private, diags *diag.Diagnostics,
) Value {
	dropped := l.dropped(prior, successor)
	if report(diags, onEdit, l.checkReplacement(keysOf(dropped), successor)); diags.HasError() {
		return prior.values
	}
	state := prior.values
	if len(dropped) > 0 {
		state, _ = l.update(ctx, prior, successor, private, diags)
	} else {
		pending := l.pendingByParent(l.pendingRemovals(prior))
		state = l.withPending(state, l.remove(ctx, pending, l.keptOnDelete(prior, successor), private, diags))
	}
	if !diags.HasError() {
		l.ledger.leave(l.decodeState(state, private), successor)
	}
	return state
}

// leftState is the last state of a replaced instance, with those of its entries that its successor declares.
type leftState[M any] struct {
	state  *instance[M]
	passed []Entry
}

func (g *ledger[M]) leave(state, successor *instance[M]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	passed := filter(state.entries, newEntrySet(successor.entries).has)
	g.left = append(g.left, leftState[M]{state, passed})
	g.wanted.add(passed)
}

// leftFor returns the state that a create goes on from, or nil: of those whose entries it all
// declares, the one that has most.
func (g *ledger[M]) leftFor(desired *instance[M]) *instance[M] {
	g.mu.Lock()
	defer g.mu.Unlock()
	var best leftState[M]
	wanted := newEntrySet(desired.entries)
	for _, left := range g.left {
		if len(left.passed) > len(best.passed) && len(filter(left.passed, wanted.has)) == len(left.passed) {
			best = left
		}
	}
	return best.state
}

// refreshedState is a state that this process has read.
type refreshedState[M any] struct {
	*instance[M]
	applied      string
	createFailed bool
	// planned is set, under the ledger's lock, once the state has had a plan of its own.
	planned bool
}

func (g *ledger[M]) refreshed(digest string, state *instance[M], private Private) {
	read := &refreshedState[M]{instance: state}
	read.applied, _ = appliedNote.Get(private)
	read.createFailed, _ = failedCreateNote.Get(private)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.read[digest] = read
}

// planned records the plan of an update or a destroy, and reports whether its state was refreshed.
func (g *ledger[M]) planned(digest string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	read := g.read[digest]
	if read != nil {
		read.planned = true
	}
	return read != nil
}

// predecessor returns the state that a create plan may be replacing, or nil.
//
// Terraform refreshes a tainted instance and then plans a create with no trace of it. So a state
// that shares an entry with the create, and has had no plan of its own, is taken to be tainted. It
// may instead be a moment from its plan, or be forgotten by a removed block, which OpenTofu
// refreshes too. This only shapes what the plan says: the apply goes by what Delete has really left.
func (g *ledger[M]) predecessor(desired *instance[M]) *refreshedState[M] {
	g.mu.Lock()
	defer g.mu.Unlock()
	var best *refreshedState[M]
	wanted, most := newEntrySet(desired.entries), 0
	for _, read := range g.read {
		if read.planned {
			continue
		}
		shared := filter(read.entries, func(e Entry) bool { return wanted.has(e) || read.createFailed && wanted.mayHave(e) })
		if len(shared) > most {
			best, most = read, len(shared)
		}
	}
	return best
}
