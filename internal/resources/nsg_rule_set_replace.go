package resources

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// On -replace and taint, Terraform deletes the old instance before it knows all values of the new
// one. So Delete cannot tell which rules are about to come back, and removes none that might. It
// leaves them as a legacy in this process, and Create goes on from there as an update would.

// nsgAnyRule stands for the names of a successor while they are unknown. No rule has this name.
const nsgAnyRule = "*"

// nsgLegacy is what a replaced set has left in its NSG.
type nsgLegacy struct {
	from  cloudid.Azure
	rules []nsgrules.Rule
	// heir is the successor as it was planned. Its Parent is empty if that was unknown.
	heir successor
}

// nsgLegacies holds the legacies of one apply that await their Create. Its zero value is ready.
type nsgLegacies struct {
	mu      sync.Mutex
	waiting []*nsgLegacy
}

// announced returns the keys of the rules for announceSuccessor.
func (m nsgModel) announced(set nsgrules.Set) []string {
	rules := m.object("rules")
	known := rules.value.IsKnown()
	for _, rule := range rules.attributes {
		known = known && rule.IsKnown() // An unknown rule may turn out to be null.
	}
	if !known {
		return []string{nsgAnyRule}
	}
	return nsgKeys(set)
}

// leave reports whether prior is being replaced on what may be the same NSG, and its rules are to stay.
func (l *nsgLegacies) leave(ctx context.Context, prior nsgModel, private privateState, diags *diag.Diagnostics) bool {
	id, _ := prior.nsgID()
	heir, replaced := takeSuccessor(ctx, private, diags)
	if !replaced || heir.Parent != "" && heir.Parent != id.Key() {
		return false
	}
	legacy := &nsgLegacy{id, prior.snapshot().Ours, heir}
	// Should Create never succeed, the next apply adopts the rules that it still lists, and no others.
	var uncertain []string
	for _, rule := range legacy.rules {
		if _, listed := slices.BinarySearch(heir.Entries, nsgrules.Key(rule.Name)); !listed || heir.Parent == "" {
			uncertain = append(uncertain, rule.Name)
		}
	}
	if slices.Sort(uncertain); len(uncertain) > 0 {
		diags.AddWarning(nsgTitle("Rules left for the replacement in", id.Label(), uncertain),
			"They stay in effect until the new rule set is created, which removes those that it does not want here. "+
				"If this apply stops before that, nothing owns those: import or delete them.")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, legacy)
	return true
}

// find returns the legacy of a set that is being created, or nil. With take, it is found only once.
//
// Terraform does not tell Create which instance it replaces, so this takes the best fit: on the
// same NSG, then with the most names in common. A wrong guess costs a gap and never a rule,
// because removals spare what another Create has claimed.
func (l *nsgLegacies) find(id cloudid.Azure, set nsgrules.Set, take bool) *nsgLegacy {
	l.mu.Lock()
	defer l.mu.Unlock()
	var best *nsgLegacy
	keys, bestFit := nsgKeys(set), -1
	for _, legacy := range l.waiting {
		if fit := legacy.fit(id, keys); fit > bestFit {
			best, bestFit = legacy, fit
		}
	}
	if take {
		l.waiting = slices.DeleteFunc(l.waiting, func(legacy *nsgLegacy) bool { return legacy == best })
	}
	return best
}

// fit is negative for a set that cannot be the heir.
func (l *nsgLegacy) fit(id cloudid.Azure, keys []string) int {
	if l.heir.Parent != "" && l.heir.Parent != id.Key() ||
		!slices.Equal(l.heir.Entries, keys) && !slices.Contains(l.heir.Entries, nsgAnyRule) {
		return -1
	}
	fit := 0
	for _, rule := range l.rules {
		if _, common := slices.BinarySearch(keys, nsgrules.Key(rule.Name)); common {
			fit++
		}
	}
	if l.from.Key() == id.Key() {
		fit += 1 + len(keys)
	}
	return fit
}

// seenOn returns the legacy as the snapshot of an update, or nil if there is none on that NSG.
func (l *nsgLegacy) seenOn(id cloudid.Azure) *nsgrules.Snapshot {
	if l == nil || l.from.Key() != id.Key() {
		return nil
	}
	return &nsgrules.Snapshot{Ours: l.rules}
}
