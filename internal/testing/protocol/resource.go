package protocol

import (
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// Resource is one resource instance and its state.
type Resource struct {
	// Diagnostics are those of the last Plan and of the Apply after it.
	Diagnostics Diagnostics

	sim      *cloudsim.Sim
	typeName string
	schema   *tfprotov6.Schema
	saved    instance
}

type instance struct {
	value    tftypes.Value
	private  []byte
	identity *tfprotov6.ResourceIdentityData
}

// Plan is a saved plan.
type Plan struct {
	config         Config
	prior, planned instance
	replace        bool
}

// Empty reports whether the plan has no change.
func (p *Plan) Empty() bool { return !p.replace && p.prior.value.Equal(p.planned.value) }

// Planned returns the planned attributes.
func (p *Plan) Planned() core.Doc { return decode(p.planned.value) }

// NewResource returns a resource that has no state yet.
func NewResource(sim *cloudsim.Sim, typeName string) *Resource {
	r := &Resource{sim: sim, typeName: typeName, schema: schemas().ResourceSchemas[typeName]}
	r.Forget()
	return r
}

// State returns the attributes in state, or nil.
func (r *Resource) State() core.Doc { return decode(r.saved.value) }

// Forget removes the resource from state.
func (r *Resource) Forget() { r.saved = r.absent() }

func (r *Resource) absent() instance {
	return instance{value: tftypes.NewValue(r.schema.ValueType(), nil)}
}

// Converge plans and applies. A nil config destroys.
func (r *Resource) Converge(ctx context.Context, config Config) error {
	plan, err := r.Plan(ctx, config)
	if err != nil {
		return err
	}
	return r.Apply(ctx, plan)
}

// Import puts the object with that import id into state.
func (r *Resource) Import(ctx context.Context, id string) error {
	server := start(ctx, r.sim)
	resp, err := server.ImportResourceState(ctx, &tfprotov6.ImportResourceStateRequest{TypeName: r.typeName, ID: id})
	must(err)
	if err := r.Diagnostics.add(resp.Diagnostics); err != nil {
		return err
	}
	imported := resp.ImportedResources[0]
	read, err := r.refresh(ctx, server, instance{unpack(imported.State, r.schema.ValueType()), imported.Private, imported.Identity})
	if err == nil {
		r.saved = read
	}
	return err
}

// Plan validates, refreshes and plans. A nil config plans to destroy. State is not changed.
func (r *Resource) Plan(ctx context.Context, config Config) (*Plan, error) {
	return r.newPlan(ctx, config, false)
}

// PlanReplace is Plan with -replace.
func (r *Resource) PlanReplace(ctx context.Context, config Config) (*Plan, error) {
	return r.newPlan(ctx, config, true)
}

// Refresh reads the resource and, unless that fails, saves what it found.
func (r *Resource) Refresh(ctx context.Context) error {
	read, err := r.refresh(ctx, start(ctx, r.sim), r.saved)
	if err == nil {
		r.saved = read
	}
	return err
}

func (r *Resource) newPlan(ctx context.Context, config Config, replace bool) (*Plan, error) {
	r.Diagnostics = nil
	server := start(ctx, r.sim)
	prior, err := r.refresh(ctx, server, r.saved)
	if err != nil {
		return nil, err
	}
	plan := &Plan{config: config, prior: prior, planned: prior}
	if config == nil && prior.value.IsNull() {
		return plan, nil
	}
	plan.planned, plan.replace, err = r.plan(ctx, server, prior, config, false)
	if plan.replace = plan.replace || replace; err == nil && plan.replace {
		successor := r.absent()
		successor.private = plan.planned.private
		plan.planned, _, err = r.plan(ctx, server, successor, config, false)
	}
	return plan, err
}

// Apply carries out a plan, and saves the state that the provider returns, with an error too.
// Cancelling ctx is one Ctrl-C.
func (r *Resource) Apply(ctx context.Context, plan *Plan) error {
	r.saved = plan.prior
	if plan.Empty() {
		return nil
	}
	server := start(context.WithoutCancel(ctx), r.sim)
	if plan.config == nil || plan.replace {
		nothing := r.absent()
		nothing.private = plan.planned.private
		if err := r.change(ctx, server, nothing, nil); err != nil || plan.config == nil {
			return err
		}
	}
	final, _, err := r.plan(ctx, server, r.saved, plan.config, true)
	switch {
	case err != nil:
		return err
	case !fulfils(plain(plan.planned.value), plain(final.value)):
		return inconsistent("the plan changed during apply", plan.planned.value, final.value)
	case final.value.Equal(r.saved.value):
		return nil
	}
	return r.change(ctx, server, final, plan.config)
}

// ErrKilled is the end of an apply that ApplyKilled cut short.
var ErrKilled = errors.New("the provider was killed")

// ApplyKilled is Apply with kill -9 at the first request that matches, before or after the cloud
// has carried it out. Old attributes stay and private state is lost. If no request matches, it is Apply.
func (r *Resource) ApplyKilled(ctx context.Context, plan *Plan, at cloudsim.Match, afterServing bool) error {
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	defer r.sim.Intercept(at, 1, func(_ cloudsim.Request, serve func() core.Reply) core.Reply {
		if afterServing {
			serve()
		}
		kill(ErrKilled)
		return core.Reply{}
	})()
	err := r.Apply(ctx, plan)
	if !errors.Is(context.Cause(ctx), ErrKilled) {
		return err
	}
	r.saved = instance{value: plan.prior.value, identity: plan.prior.identity}
	return ErrKilled
}

func (r *Resource) refresh(ctx context.Context, server tfprotov6.ProviderServer, prior instance) (instance, error) {
	if prior.value.IsNull() {
		return r.absent(), nil
	}
	resp, err := server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{
		TypeName: r.typeName, CurrentState: pack(prior.value), Private: prior.private, CurrentIdentity: prior.identity,
	})
	must(err)
	read := instance{unpack(resp.NewState, r.schema.ValueType()), resp.Private, resp.NewIdentity}
	if read.value.IsNull() {
		read = r.absent()
	}
	return read, r.Diagnostics.add(resp.Diagnostics)
}

func (r *Resource) encode(config Config, applying bool) tftypes.Value {
	if config == nil {
		return r.absent().value
	}
	return encode(r.schema.ValueType(), config, applying)
}

func (r *Resource) plan(ctx context.Context, server tfprotov6.ProviderServer, prior instance, config Config, applying bool) (instance, bool, error) {
	given := r.encode(config, applying)
	if config != nil {
		valid, err := server.ValidateResourceConfig(ctx, &tfprotov6.ValidateResourceConfigRequest{TypeName: r.typeName, Config: pack(given)})
		must(err)
		if err := r.Diagnostics.add(valid.Diagnostics); err != nil {
			return prior, false, err
		}
	}
	resp, err := server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: r.typeName, Config: pack(given), ProposedNewState: pack(r.propose(prior.value, given)),
		PriorState: pack(prior.value), PriorPrivate: prior.private, PriorIdentity: prior.identity,
	})
	must(err)
	planned := instance{unpack(resp.PlannedState, r.schema.ValueType()), resp.PlannedPrivate, resp.PlannedIdentity}
	return planned, len(resp.RequiresReplace) > 0 && !prior.value.IsNull(), r.Diagnostics.add(resp.Diagnostics)
}

// propose fills the computed attributes that the configuration leaves out from the prior state.
func (r *Resource) propose(prior, given tftypes.Value) tftypes.Value {
	if prior.IsNull() || given.IsNull() {
		return given
	}
	existing, proposed := as[map[string]tftypes.Value](prior), maps.Clone(as[map[string]tftypes.Value](given))
	for _, attribute := range r.schema.Block.Attributes {
		if attribute.Computed && proposed[attribute.Name].IsNull() {
			proposed[attribute.Name] = existing[attribute.Name]
		}
	}
	return tftypes.NewValue(given.Type(), proposed)
}

func (r *Resource) change(ctx context.Context, server tfprotov6.ProviderServer, planned instance, config Config) error {
	resp, err := server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: r.typeName, Config: pack(r.encode(config, true)), PriorState: pack(r.saved.value),
		PlannedState: pack(planned.value), PlannedPrivate: planned.private, PlannedIdentity: planned.identity,
	})
	must(err)
	result := instance{unpack(resp.NewState, r.schema.ValueType()), resp.Private, resp.NewIdentity}
	err = r.Diagnostics.add(resp.Diagnostics)
	switch {
	case err != nil && result.value.IsNull():
		return err
	case err != nil && r.saved.value.IsNull():
		return inconsistent("a failed create returned state, which taints it", planned.value, result.value)
	case !result.value.IsFullyKnown():
		return inconsistent("the result holds unknown values", planned.value, result.value)
	case err == nil && !fulfils(plain(planned.value), plain(result.value)):
		return inconsistent("the result is not what was planned", planned.value, result.value)
	case result.value.IsNull():
		result = r.absent()
	}
	r.saved = result
	return err
}
