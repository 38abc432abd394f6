package kit

import (
	"context"
	"slices"
	"sync"

	"github.com/inorder/terraform-provider-inorder/internal/await"
)

// ledger is what one process has learnt about the instances of one resource type. Terraform tells
// a provider nothing of an instance's address or of its neighbours, but one process plans them all,
// and another applies them all.
type ledger[M any] struct {
	mu sync.Mutex
	// wanted holds the entries of every configuration that was planned or applied.
	wanted *entrySet
	// losses holds the entries that the plans so far give up.
	losses []loss
	// read holds the states that were refreshed, by the digest of their arguments.
	read map[string]*refreshedState[M]
	// left holds the states of replaced instances whose entries await their Create.
	left []leftState[M]
	// released holds a parent and a key for each entry that a Create has released. The instance
	// that it replaces under create_before_destroy does not have that release in its own state.
	released map[[2]string]bool
	// turns holds a lock for the key of each parent.
	turns map[string]chan struct{}
}

func newLedger[M any]() *ledger[M] {
	return &ledger[M]{
		wanted: newEntrySet(nil), read: map[string]*refreshedState[M]{},
		released: map[[2]string]bool{}, turns: map[string]chan struct{}{},
	}
}

// loss is an entry that a plan removes, or may remove.
type loss struct {
	Entry
	cause cause
	// sure is false if one of the same plan's unknown entries may turn out to be this one.
	sure bool
	// void, if set, reports that the loss was presumed wrongly.
	void func() bool
}

// cause is the kind of plan that gives an entry up.
type cause int

const (
	update cause = iota
	destroy
	// maybeTainted is the create plan that may be replacing a tainted instance. See predecessor.
	maybeTainted
)

// clashes are the entries on which one plan disagrees with those before it.
type clashes struct {
	// lost are given up by one and declared by another. For mayBeLost that is not known yet.
	lost, mayBeLost []loss
	// differing are declared by both, with different content.
	differing []Entry
}

// declare records what a plan wants and gives up. Of two plans that clash, the second finds out.
func (g *ledger[M]) declare(wants []Entry, losses []loss) clashes {
	g.mu.Lock()
	defer g.mu.Unlock()
	var c clashes
	compare := func(losses []loss, wanted *entrySet) {
		for _, l := range losses {
			switch {
			case l.void != nil && l.void():
			case wanted.has(l.Entry) && l.cause != maybeTainted:
				c.lost = append(c.lost, l)
			case wanted.has(l.Entry), l.sure && wanted.mayHave(l.Entry):
				c.mayBeLost = append(c.mayBeLost, l)
			}
		}
	}
	compare(losses, g.wanted)
	compare(g.losses, newEntrySet(wants))
	c.differing = filter(wants, func(e Entry) bool {
		other := g.wanted.known[[2]string{e.Parent, e.ID}]
		return e.Content != "" && other.Content != "" && e.Content != other.Content
	})
	g.wanted.add(wants)
	g.losses = append(g.losses, losses...)
	return c
}

// claim records the entries of a create or an update, so that no removal in this apply takes them.
func (g *ledger[M]) claim(entries []Entry) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wanted.add(entries)
}

func (g *ledger[M]) isWanted(e Entry) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.wanted.has(e)
}

func (g *ledger[M]) release(parent string, keys map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key := range keys {
		g.released[[2]string{parent, key}] = true
	}
}

func (g *ledger[M]) isReleased(parent, key string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.released[[2]string{parent, key}]
}

// lock waits until no other instance is writing to any of the parents. It takes them in order, so
// two moves cannot wait for each other.
func (g *ledger[M]) lock(ctx context.Context, parents []string) (unlock func(), err error) {
	var held []chan struct{}
	unlock = func() {
		for _, turn := range held {
			<-turn
		}
	}
	for _, parent := range slices.Compact(slices.Sorted(slices.Values(parents))) {
		turn := g.turnOf(parent)
		select {
		case turn <- struct{}{}:
			held = append(held, turn)
		case <-ctx.Done():
			unlock()
			return nil, &await.StoppedError{What: "another resource of this apply to finish with " + parent, Cause: ctx.Err()}
		}
	}
	return unlock, nil
}

func (g *ledger[M]) turnOf(parent string) chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turns[parent] == nil {
		g.turns[parent] = make(chan struct{}, 1)
	}
	return g.turns[parent]
}
