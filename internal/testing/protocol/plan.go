package protocol

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// Plan is a saved plan.
type Plan struct {
	provider Config
	changes  []*change
}

// change is the plan for one object. Its config is nil if the object is to be destroyed.
type change struct {
	config               Config
	prior                object
	planned              instance
	replace, createFirst bool
}

func (c *change) empty() bool { return !c.replace && c.prior.value.Equal(c.planned.value) }

// Empty reports whether the plan creates, updates and destroys nothing.
func (p *Plan) Empty() bool {
	return !slices.ContainsFunc(p.changes, func(c *change) bool { return !c.empty() })
}

// PlannedFor returns the planned attributes of an instance, or nil.
func (p *Plan) PlannedFor(name string) core.Doc {
	for _, c := range p.changes {
		if c.prior.address == (address{name: name}) {
			return decode(c.planned.value)
		}
	}
	return nil
}

// Changes calls visit for each object that the plan creates, updates, replaces or destroys.
func (p *Plan) Changes(visit func(before, after core.Doc, replaces bool)) {
	for _, c := range p.changes {
		if !c.empty() {
			visit(decode(c.prior.value), decode(c.planned.value), c.replace)
		}
	}
}

// Replaces reports whether the plan replaces an instance.
func (p *Plan) Replaces(name string) bool {
	return slices.ContainsFunc(p.changes, func(c *change) bool { return c.prior.name == name && c.replace })
}

// Plan validates, refreshes and plans, in one provider. State is not changed.
func (w *Workspace) Plan(ctx context.Context, module Module) (*Plan, error) {
	w.Diagnostics = nil
	state := w.objects
	for _, o := range w.objects {
		to, moved := module.Moved[o.name]
		switch {
		case moved:
			state = state.move(o.address, address{to, o.deposed})
		case slices.Contains(module.Removed, o.name):
			state = state.without(o.address)
		}
	}
	if !module.Destroy {
		return w.planAll(ctx, state, module)
	}
	if !module.SkipRefresh {
		ordinary, err := w.planAll(ctx, state, module)
		if err != nil {
			return nil, err
		}
		state = ordinary.priorState()
	}
	return w.planAll(ctx, state, Module{Provider: module.Provider, SkipRefresh: true})
}

// priorState is the state as the plan refreshed it.
func (p *Plan) priorState() objects {
	var state objects
	for _, c := range p.changes {
		state = state.with(c.prior)
	}
	return state
}

func (w *Workspace) planAll(ctx context.Context, state objects, module Module) (*Plan, error) {
	priors := slices.Clone(state)
	for _, name := range slices.Sorted(maps.Keys(module.Resources)) {
		_, exists := state.find(address{name: name})
		if !exists {
			priors = append(priors, object{address: address{name: name}, instance: w.absent()})
		}
	}
	server, plan := start(ctx, w.sim, module.Provider), &Plan{provider: module.Provider}
	var chains []chain
	for _, prior := range priors {
		c := &change{prior: prior, planned: w.absent(), createFirst: slices.Contains(module.CreateBeforeDestroy, prior.name)}
		if prior.deposed == 0 {
			c.config = module.Resources[prior.name]
		}
		plan.changes = append(plan.changes, c)
		refresh := func() (err error) {
			if !module.SkipRefresh {
				c.prior.instance, err = w.read(ctx, server, prior.instance)
			}
			return err
		}
		decide := func() error { return w.planChange(ctx, server, c, slices.Contains(module.Replace, prior.name)) }
		chains = append(chains, chain{refresh, decide})
	}
	return plan, w.interleave(ctx, chains)
}

func (w *Workspace) planChange(ctx context.Context, server tfprotov6.ProviderServer, c *change, forced bool) error {
	exists := !c.prior.value.IsNull()
	if !exists && c.config == nil {
		return nil
	}
	prior := c.prior.instance
	// The provider is not shown a tainted object: it sees a plain create.
	tainted := exists && c.prior.tainted && c.config != nil
	if tainted {
		prior = w.absent()
	}
	planned, required, err := w.planOne(ctx, server, prior, c.config, false)
	c.planned = planned
	c.replace = exists && c.config != nil && (tainted || required || forced)
	if err != nil || !c.replace || tainted {
		return err
	}
	prior = w.absent()
	prior.private = planned.private
	c.planned, _, err = w.planOne(ctx, server, prior, c.config, false)
	return err
}
