package resources

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

// A binding is made of ids, so the plan of a replacement may not know which links it will want.
// Delete leaves those that it may need, and Create inherits them and removes the rest in the proper
// order. Terraform does not say which Create belongs to which Delete; they are paired by what the
// plan knew. Under create_before_destroy, Delete hears of no successor and the claims do the work.

// lbSuccessor is the configuration of a replacement as it was planned.
type lbSuccessor struct {
	// LoadBalancer is a key, or empty if it was unknown.
	LoadBalancer string
	Bindings     []nicbindings.Binding
}

func (s lbSuccessor) mayBeOn(id cloudid.Azure) bool {
	return s.LoadBalancer == "" || s.LoadBalancer == id.Key()
}

// lbReplacements holds the Deletes on one load balancer whose Creates are still to come.
type lbReplacements struct {
	mu      sync.Mutex
	deletes []nicbindings.Change
}

func (r *lbBindings) replacements(id cloudid.Azure) *lbReplacements {
	found, _ := r.clouds.lbReplacements.LoadOrStore(id.Key(), &lbReplacements{})
	return found.(*lbReplacements)
}

// leave records a Delete that has left links for its successor.
func (l *lbReplacements) leave(change nicbindings.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deletes = append(l.deletes, change)
}

// awaits reports whether a Create of desired has something to inherit.
func (l *lbReplacements) awaits(desired []nicbindings.Binding) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.predecessors(desired)) > 0
}

// inherit returns the bindings of the instance that a Create replaces, if that has gone first.
func (l *lbReplacements) inherit(desired []nicbindings.Binding) []nicbindings.Binding {
	l.mu.Lock()
	defer l.mu.Unlock()
	positions := l.predecessors(desired)
	if len(positions) == 0 {
		return nil
	}
	closest := slices.MaxFunc(positions, func(a, b int) int {
		return cmp.Compare(nicbindings.Likeness(l.deletes[a].Owned, desired), nicbindings.Likeness(l.deletes[b].Owned, desired))
	})
	owned := l.deletes[closest].Owned
	l.deletes = slices.Delete(l.deletes, closest, closest+1)
	return owned
}

func (l *lbReplacements) predecessors(desired []nicbindings.Binding) []int {
	var positions []int
	for i, deleted := range l.deletes {
		if nicbindings.Fulfils(desired, deleted.Successor) {
			positions = append(positions, i)
		}
	}
	return positions
}

func lbWarnUndecided(diags *diag.Diagnostics, id cloudid.Azure, links []string) {
	if len(links) > 0 {
		diags.AddWarning("Bindings of "+id.Label()+" were left for the replacement", fmt.Sprintf(
			"It keeps those that it lists and removes the others:\n\n  %s\n\n"+
				"If it fails, or is on another load balancer, they stay in place. Import the load balancer's bindings to take them up again.",
			strings.Join(links, "\n  ")))
	}
}
