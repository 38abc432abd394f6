package protocol

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func (w *Workspace) absent() instance {
	return instance{value: tftypes.NewValue(w.schema.ValueType(), nil)}
}

func (w *Workspace) encode(config Config, applying bool) tftypes.Value {
	if config == nil {
		return w.absent().value
	}
	return encode(w.schema.ValueType(), config, applying)
}

func (w *Workspace) unpack(
	value *tfprotov6.DynamicValue, private []byte, identity *tfprotov6.ResourceIdentityData,
) instance {
	return instance{unpack(value, w.schema.ValueType()), private, identity}
}

func (w *Workspace) read(ctx context.Context, server tfprotov6.ProviderServer, prior instance) (instance, error) {
	if prior.value.IsNull() {
		return w.absent(), nil
	}
	resp, err := server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{
		TypeName: w.typeName, CurrentState: pack(prior.value), Private: prior.private, CurrentIdentity: prior.identity,
	})
	must(err)
	read := w.unpack(resp.NewState, resp.Private, resp.NewIdentity)
	if read.value.IsNull() {
		read = w.absent()
	}
	return read, w.Diagnostics.add(resp.Diagnostics)
}

// planOne validates and plans one object, and reports whether the provider wants it replaced.
func (w *Workspace) planOne(
	ctx context.Context, server tfprotov6.ProviderServer, prior instance, config Config, applying bool,
) (instance, bool, error) {
	given := w.encode(config, applying)
	if config != nil {
		valid, err := server.ValidateResourceConfig(ctx, &tfprotov6.ValidateResourceConfigRequest{
			TypeName: w.typeName, Config: pack(given),
			ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
		})
		must(err)
		if err := w.Diagnostics.add(valid.Diagnostics); err != nil {
			return prior, false, err
		}
	}
	resp, err := server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: w.typeName, Config: pack(given), ProposedNewState: pack(w.propose(prior.value, given)),
		PriorState: pack(prior.value), PriorPrivate: prior.private, PriorIdentity: prior.identity,
	})
	must(err)
	planned := w.unpack(resp.PlannedState, resp.PlannedPrivate, resp.PlannedIdentity)
	return planned, len(resp.RequiresReplace) > 0 && !prior.value.IsNull(), w.Diagnostics.add(resp.Diagnostics)
}

// propose fills the computed attributes that the configuration leaves out from the prior state.
func (w *Workspace) propose(prior, given tftypes.Value) tftypes.Value {
	if prior.IsNull() || given.IsNull() {
		return given
	}
	existing, proposed := as[map[string]tftypes.Value](prior), maps.Clone(as[map[string]tftypes.Value](given))
	for _, attribute := range w.schema.Block.Attributes {
		if attribute.Computed && proposed[attribute.Name].IsNull() {
			proposed[attribute.Name] = existing[attribute.Name]
		}
	}
	return tftypes.NewValue(given.Type(), proposed)
}

// applyOne creates, updates or deletes one object, and saves the result.
func (w *Workspace) applyOne(
	ctx context.Context, server tfprotov6.ProviderServer, prior object, planned instance, config Config,
) error {
	resp, err := server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: w.typeName, Config: pack(w.encode(config, true)), PriorState: pack(prior.value),
		PlannedState: pack(planned.value), PlannedPrivate: planned.private, PlannedIdentity: planned.identity,
	})
	must(err)
	result := prior
	result.instance = w.unpack(resp.NewState, resp.Private, resp.NewIdentity)
	err = w.Diagnostics.add(resp.Diagnostics)
	switch {
	case killed(ctx):
		result.instance = instance{value: prior.value, identity: prior.identity}
		err = ErrKilled
	case err != nil && result.value.IsNull():
		return err
	case !result.value.IsFullyKnown():
		return inconsistent("the result holds unknown values", planned.value, result.value)
	case err == nil && !fulfils(plain(planned.value), plain(result.value)):
		return inconsistent("the result is not what was planned", planned.value, result.value)
	case prior.value.IsNull():
		result.tainted = err != nil
	}
	w.objects = w.objects.with(result)
	return err
}
