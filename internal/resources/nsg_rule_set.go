package resources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nsgcloud "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

const (
	nsgWriteTimeout = 30 * time.Minute
	nsgSucceeded    = "Succeeded"
)

var nsgParent = parentID{
	name:  "network_security_group_id",
	about: "The id of the network security group.",
	key: func(text string) (string, error) {
		id, err := cloudid.ParseAzure(text, nsgcloud.NSGType)
		return id.Key(), err
	},
}

// errNSGRefused ends a write whose reasons are already in the diagnostics.
var errNSGRefused = errors.New("refused before the write")

type nsgRuleSet struct{ configured }

var _ interface {
	resource.ResourceWithConfigure
	resource.ResourceWithIdentity
	resource.ResourceWithImportState
	resource.ResourceWithModifyPlan
	resource.ResourceWithValidateConfig
} = (*nsgRuleSet)(nil)

// NewNSGRuleSet returns inorder_azure_nsg_rule_set.
func NewNSGRuleSet() resource.Resource { return &nsgRuleSet{} }

func (r *nsgRuleSet) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_azure_nsg_rule_set"
	resp.ResourceBehavior.MutableIdentity = true // A set can move to another NSG.
}

func (r *nsgRuleSet) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = nsgParent.identitySchema()
}

func (r *nsgRuleSet) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, diags := newNSGModel(req.State.Raw), &resp.Diagnostics
	id, _ := state.nsgID()
	nsgParent.setIdentity(ctx, resp.Identity, id.String(), diags)
	ctx, cancel := withTimeout(ctx, nsgTimeouts(ctx, req.State, diags).Read, readTimeout, diags)
	defer cancel()
	seen := state.snapshot()
	news := func(nsg *nsgcloud.NSG) bool {
		return state.text("provisioning_state") != nsgSucceeded || seen.Drifted(nsg.Rules)
	}
	switch nsg, err := nsgcloud.ObserveNSG(ctx, r.clouds.Azure, id, news); {
	case azure.IsNotFound(err):
		resp.State.RemoveResource(ctx)
	case err != nil:
		addReadError(diags, "Could not read "+id.Label(), err)
	default:
		resp.State.Raw = state.refreshed(nsg)
		warnOfNSGRenumbering(id, state, newNSGModel(resp.State.Raw), diags)
	}
}

// warnOfNSGRenumbering shows the drift that no diff can: a rule without a priority in the
// configuration keeps any number that fits the order.
func warnOfNSGRenumbering(id cloudid.Azure, before, after nsgModel, diags *diag.Diagnostics) {
	var names, moves []string
	rules, was, is := after.object("rules"), before.priorities(), after.priorities()
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if was[name] != is[name] && !rules.object(name).has("priority") {
			names, moves = append(names, name), append(moves, fmt.Sprintf("%s from %d to %d", name, was[name], is[name]))
		}
	}
	if len(names) > 0 {
		diags.AddWarning(nsgTitle("Rules renumbered in", id.Label(), names),
			"Moved since the last complete apply: "+nsgrules.ListNames(moves)+". A rule keeps its new number while that fits "+
				"order and priority_range, even if it has passed a rule outside order. To put it back, give it a priority.")
	}
}

func (r *nsgRuleSet) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	ctx, cancel := withTimeout(ctx, nsgTimeouts(ctx, req.Plan, diags).Create, nsgWriteTimeout, diags)
	defer cancel()
	id, _ := newNSGModel(req.Plan.Raw).nsgID()
	desired := parseNSGDesired(ctx, tfsdk.Config(req.Plan), diags)
	legacy := r.clouds.nsgLegacies.find(id, desired.set, true)
	seen := legacy.seenOn(id)
	state, _ := r.write(ctx, newNSGModel(req.Plan.Raw), desired, seen, diags)
	if legacy != nil && seen == nil {
		r.remove(ctx, legacy.from, legacy.rules, diags)
	}
	// State after an error would be tainted. Without any, the next apply adopts what was written.
	if !diags.HasError() {
		resp.State.Raw = state
		nsgParent.setIdentity(ctx, resp.Identity, id.String(), diags)
	}
}

func (r *nsgRuleSet) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	prior, planned, diags := newNSGModel(req.State.Raw), newNSGModel(req.Plan.Raw), &resp.Diagnostics
	ctx, cancel := withTimeout(ctx, nsgTimeouts(ctx, req.Plan, diags).Update, nsgWriteTimeout, diags)
	defer cancel()
	id, _ := prior.nsgID()
	desired := parseNSGDesired(ctx, tfsdk.Config(req.Plan), diags)
	var state tftypes.Value
	var sent []nsgrules.Rule
	if planned.onSameNSG(prior) {
		state, sent = r.write(ctx, planned, desired, prior.snapshot(), diags)
	} else {
		state, _ = r.write(ctx, planned, desired, nil, diags)
		r.remove(ctx, id, prior.snapshot().Ours, diags)
	}
	if diags.HasError() {
		resp.State.Raw = r.afterFailure(ctx, prior, planned, sent)
		return
	}
	resp.State.Raw = state
	nsgParent.setIdentity(ctx, resp.Identity, planned.text(nsgParent.name), diags)
}

// afterFailure returns the prior state with those new rules of a write that the NSG now lists.
// The next refresh finds every other effect of the write, but would take these for another
// owner's, and they would stay open for good if the edit were taken back.
func (r *nsgRuleSet) afterFailure(ctx context.Context, prior, planned nsgModel, sent []nsgrules.Rule) tftypes.Value {
	owned := nsgrules.ByKey(prior.snapshot().Ours)
	added := slices.DeleteFunc(sent, func(rule nsgrules.Rule) bool { return owned[nsgrules.Key(rule.Name)].Name != "" })
	if len(added) == 0 {
		return prior.value
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	id, _ := prior.nsgID()
	nsg, err := nsgcloud.ReadNSG(ctx, r.clouds.Azure, id)
	if err != nil {
		return prior.value
	}
	existing := nsgrules.ByKey(nsg.Rules)
	added = slices.DeleteFunc(added, func(rule nsgrules.Rule) bool { return !existing[nsgrules.Key(rule.Name)].Equal(rule) })
	return prior.owning(added, planned, nsg.State)
}

func (r *nsgRuleSet) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	prior, diags := newNSGModel(req.State.Raw), &resp.Diagnostics
	id, _ := prior.nsgID()
	ctx, cancel := withTimeout(ctx, nsgTimeouts(ctx, req.State, diags).Delete, nsgWriteTimeout, diags)
	defer cancel()
	if !r.clouds.nsgLegacies.leave(ctx, prior, req.Private, diags) {
		r.remove(ctx, id, prior.snapshot().Ours, diags)
	}
}

// write brings the planned rules into their NSG. It returns the new state and, also after an
// error, the rules that it sent. seen is nil when the set is new to that NSG.
func (r *nsgRuleSet) write(
	ctx context.Context, planned nsgModel, desired nsgDesired, seen *nsgrules.Snapshot, diags *diag.Diagnostics,
) (state tftypes.Value, sent []nsgrules.Rule) {
	if diags.HasError() {
		return planned.value, nil
	}
	id, _ := planned.nsgID()
	intent := nsgrules.Intent{Set: desired.set, Seen: seen, Priorities: planned.priorities()}
	var merged nsgrules.Plan
	err := r.takeTurn(ctx, id, func(claimed *claims) error {
		claimed.claim(nsgKeys(desired.set)...)
		intent.Spare = func(name string) bool { return claimed.has(nsgrules.Key(name)) }
		return nsgcloud.UpdateNSG(ctx, r.clouds.Azure, id, func(nsg *nsgcloud.NSG) (nsgrules.Plan, error) {
			var found []nsgrules.Problem
			merged, found = nsgrules.Merge(nsg.Rules, intent)
			addNSGProblems(diags, true, id, found)
			if len(found) == 0 {
				diags.Append(desired.traffic.beforeWrite(id.Label(), merged.Rules())...)
			}
			if diags.HasError() {
				return merged, errNSGRefused
			}
			sent = append(sent, merged.Write...)
			return merged, nil
		})
	})
	if err != nil && !errors.Is(err, errNSGRefused) {
		addError(diags, "Could not write the rules of "+id.Label(), err)
	}
	edits := nsgEdits{}
	if intent.Priorities == nil {
		edits = planned.merged(merged)
		edits["id"] = planned.text(nsgParent.name)
	}
	edits["provisioning_state"] = nsgSucceeded
	return planned.with(edits), sent
}

// remove takes the owned rules out of an NSG, apart from those that another set takes over.
// It does nothing after an error.
func (r *nsgRuleSet) remove(ctx context.Context, id cloudid.Azure, owned []nsgrules.Rule, diags *diag.Diagnostics) {
	if diags.HasError() {
		return
	}
	err := r.takeTurn(ctx, id, func(claimed *claims) error {
		spare := func(name string) bool { return claimed.has(nsgrules.Key(name)) }
		return nsgcloud.UpdateNSG(ctx, r.clouds.Azure, id, func(nsg *nsgcloud.NSG) (nsgrules.Plan, error) {
			return nsgrules.Removal(nsg.Rules, owned, spare), nil
		})
	})
	if err != nil && !azure.IsNotFound(err) {
		addError(diags, "Could not remove the rules from "+id.Label(), err)
	}
}

// takeTurn calls write while no other rule set of this apply writes to the NSG.
func (r *nsgRuleSet) takeTurn(ctx context.Context, id cloudid.Azure, write func(*claims) error) error {
	claimed, err := r.clouds.handovers.lock(ctx, id.Key())
	if err != nil {
		return err
	}
	defer claimed.unlock()
	return write(claimed)
}

// nsgKeys are sorted.
func nsgKeys(set nsgrules.Set) []string {
	keys := make([]string, len(set.Rules))
	for i, rule := range set.Rules {
		keys[i] = nsgrules.Key(rule.Name)
	}
	slices.Sort(keys)
	return keys
}

type nsgAttributeSource interface {
	GetAttribute(ctx context.Context, path path.Path, target any) diag.Diagnostics
}

func nsgTimeouts(ctx context.Context, source nsgAttributeSource, diags *diag.Diagnostics) timeouts.Value {
	var value timeouts.Value
	diags.Append(source.GetAttribute(ctx, path.Root("timeouts"), &value)...)
	return value
}
