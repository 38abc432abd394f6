package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nsgcloud "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// nsgDesired is a checked configuration.
type nsgDesired struct {
	set     nsgrules.Set
	traffic nsgTraffic
}

func parseNSGDesired(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) nsgDesired {
	set, found := newNSGModel(config.Raw).config().Parse()
	for _, problem := range found {
		diags.AddAttributeError(nsgProblemPath(problem), problem.Title, problem.Detail)
	}
	return nsgDesired{set, parseNSGTraffic(ctx, config, diags)}
}

func parseNSGTraffic(ctx context.Context, source nsgAttributeSource, diags *diag.Diagnostics) nsgTraffic {
	var model nsgTrafficModel
	diags.Append(source.GetAttribute(ctx, path.Root("expect"), &model.Expect)...)
	diags.Append(source.GetAttribute(ctx, path.Root("virtual_network_prefixes"), &model.VirtualNetworkPrefixes)...)
	return model.parse(diags)
}

func (r *nsgRuleSet) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	parseNSGDesired(ctx, req.Config, &resp.Diagnostics)
}

// ModifyPlan takes planned values from the configuration and the refreshed state alone, because
// Terraform plans again during apply and both plans must agree. The one exception is
// provisioning_state: every plan with a change leaves it unknown, so a live read may do so too.
func (r *nsgRuleSet) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	// The plan starts from the configuration. In req.Plan an unknown rule has become a rule with
	// unknown attributes, which Terraform would not let turn out to be null.
	prior, planned, diags := newNSGModel(req.State.Raw), newNSGModel(req.Config.Raw), &resp.Diagnostics
	if req.Plan.Raw.IsNull() {
		r.reviewRemoval(ctx, req.State, diags)
		return
	}
	desired := parseNSGDesired(ctx, req.Config, diags)
	if diags.HasError() {
		return
	}
	intent, edits, noRoom := forecastNSG(prior, planned, desired.set)
	changing := !planned.with(edits).Equal(req.State.Raw)

	id, idKnown := planned.nsgID()
	creating := req.State.Raw.IsNull()
	switch {
	case creating:
		announceSuccessor(ctx, resp.Private, id.Key(), planned.announced(desired.set), diags)
		intent.Seen = r.clouds.nsgLegacies.find(id, desired.set, false).seenOn(id)
	case idKnown && !planned.onSameNSG(prior):
		r.reviewRemoval(ctx, req.State, diags)
	case intent.Priorities == nil:
		warnOfNSGDeletions(prior, desired.set, diags)
	}
	switch {
	case len(noRoom) > 0:
		addNSGProblems(diags, changing, id, noRoom)
	case idKnown:
		ctx, cancel := withTimeout(ctx, nsgTimeouts(ctx, req.Plan, diags).Read, readTimeout, diags)
		defer cancel()
		changing = r.review(ctx, id, intent, desired.traffic, changing, diags)
	case creating:
		reviewNewNSG("", intent, desired.traffic, diags)
	default:
		diags.Append(desired.traffic.planUnknown("", nsgRuleNames(desired.set.Rules))...)
	}
	if changing {
		edits["provisioning_state"] = tftypes.UnknownValue
	}
	resp.Plan.Raw = planned.with(edits)
}

// forecastNSG returns what a plan sets out to do, its computed values, and any lack of room.
func forecastNSG(prior, planned nsgModel, set nsgrules.Set) (intent nsgrules.Intent, edits nsgEdits, noRoom []nsgrules.Problem) {
	intent.Set = set
	edits = nsgEdits{
		"id": tftypes.UnknownValue, "priorities": tftypes.UnknownValue, "other_rules": tftypes.UnknownValue,
		"provisioning_state": nsgSucceeded,
	}
	if !planned.onSameNSG(prior) {
		return intent, edits, nil
	}
	intent.Seen, edits["id"] = prior.snapshot(), prior.text("id")
	if set.Allocatable() {
		var others []nsgrules.Other
		if intent.Priorities, others, noRoom = intent.Seen.Forecast(set); len(noRoom) > 0 {
			intent.Priorities = prior.priorities()
		}
		maps.Copy(edits, planned.outcome(intent.Priorities, others))
	}
	return intent, edits, noRoom
}

// review tries the intent on the NSG as it is now, and reports what it would meet and do. It
// returns whether an apply is needed. That can be so although the state shows no change: an NSG
// that was replaced earlier in this apply has its old id and none of its rules.
func (r *nsgRuleSet) review(
	ctx context.Context, id cloudid.Azure, intent nsgrules.Intent, traffic nsgTraffic, changing bool, diags *diag.Diagnostics,
) bool {
	switch nsg, err := nsgcloud.ReadNSG(ctx, r.clouds.Azure, id); {
	case err == nil:
		changing = changing || intent.Seen.Lost(nsg.Rules)
		reviewNSG(id, nsg.Rules, intent, traffic, changing, diags)
		return changing
	case azure.IsNotFound(err):
		diags.AddAttributeWarning(path.Root(nsgParent.name), id.Label()+" does not exist yet",
			"The apply will fail unless it creates this network security group first.")
		reviewNewNSG(id.Label(), intent, traffic, diags)
	case changing || errors.Is(err, transport.ErrSettingsUnknown):
		addReadError(diags, "Could not read "+id.Label(), err)
		return changing
	default:
		diags.AddWarning("Could not check the rules of "+id.Label(), sentence(err.Error())+" The apply will check them.")
	}
	return true
}

func reviewNSG(
	id cloudid.Azure, existing []nsgrules.Rule, intent nsgrules.Intent, traffic nsgTraffic, changing bool, diags *diag.Diagnostics,
) {
	merged, found := nsgrules.Merge(existing, intent)
	addNSGProblems(diags, changing, id, found)
	if len(found) > 0 {
		return
	}
	if len(merged.Adopted) > 0 {
		diags.AddWarning(nsgTitle("Adopting existing rules in", id.Label(), merged.Adopted),
			"The NSG already has these rules as they are configured. This rule set takes them over and will remove "+
				"them when it is destroyed, so make sure that nothing else goes on managing them.")
	}
	warnOfNSGLimits(id.Label(), merged.Rules(), diags)
	switch {
	case !intent.Set.Known():
		diags.Append(traffic.planUnknown(id.Label(), nsgRuleNames(intent.Set.Rules))...)
	case changing:
		diags.Append(traffic.planChange(id.Label(), existing, merged.Ours, merged.Others)...)
	default:
		diags.Append(traffic.planNoChange(id.Label(), merged.Ours, merged.Others)...)
	}
}

// reviewNewNSG is review for an NSG that cannot be read yet. label is empty while its id is unknown.
func reviewNewNSG(label string, intent nsgrules.Intent, traffic nsgTraffic, diags *diag.Diagnostics) {
	warnOfNSGLimits(cmp.Or(label, nsgUnnamed), intent.Set.Rules, diags)
	if !intent.Set.Known() {
		diags.Append(traffic.planUnknown(label, nsgRuleNames(intent.Set.Rules))...)
		return
	}
	merged, _ := nsgrules.Merge(nil, intent) // Parse has made sure that the set fits an empty NSG.
	diags.Append(traffic.planNewNSG(label, merged.Ours)...)
}

func warnOfNSGLimits(label string, rules []nsgrules.Rule, diags *diag.Diagnostics) {
	if over := nsgrules.OverLimits(rules); len(over) > 0 {
		diags.AddWarning("Above Azure's documented limits in "+label,
			"The NSG would have "+strings.Join(over, "; ")+". Azure may refuse the write.")
	}
}

// reviewRemoval shows what taking a state's rules out would do. Nothing here may block a destroy.
func (r *nsgRuleSet) reviewRemoval(ctx context.Context, state tfsdk.State, diags *diag.Diagnostics) {
	ctx, cancel := withTimeout(ctx, nsgTimeouts(ctx, state, diags).Read, readTimeout, diags)
	defer cancel()
	prior := newNSGModel(state.Raw)
	id, _ := prior.nsgID()
	switch nsg, err := nsgcloud.ReadNSG(ctx, r.clouds.Azure, id); {
	case azure.IsNotFound(err):
	case err != nil:
		diags.AddWarning("Could not check the rules of "+id.Label(), sentence(err.Error()))
	default:
		removal := nsgrules.Removal(nsg.Rules, prior.snapshot().Ours, nil)
		diags.Append(parseNSGTraffic(ctx, state, diags).planDestroy(id.Label(), nsg.Rules, removal.Others)...)
	}
}

// warnOfNSGDeletions stands in for other_rules in a plan that has to leave it unknown.
func warnOfNSGDeletions(prior nsgModel, set nsgrules.Set, diags *diag.Diagnostics) {
	if names := prior.snapshot().Doomed(set); len(names) > 0 {
		id, _ := prior.nsgID()
		diags.AddAttributeWarning(path.Root("unmanaged_rules"),
			nsgTitle("Other owners' rules may be deleted from", id.Label(), names),
			"Some values are not known yet, so other_rules cannot show what stays. This apply may delete "+
				strings.Join(names, ", ")+", and no other rule of another owner.")
	}
}

func addNSGProblems(diags *diag.Diagnostics, changing bool, id cloudid.Azure, found []nsgrules.Problem) {
	for _, problem := range found {
		title := strings.TrimSpace(fmt.Sprintf("%s: %s %s", problem.Title, id.Label(), problem.Rule))
		addFinding(diags, changing, nsgProblemPath(problem), title, problem.Detail)
	}
}

func nsgProblemPath(problem nsgrules.Problem) path.Path {
	if problem.Rule == "" && problem.Attribute != "" {
		return path.Root(problem.Attribute)
	}
	at := path.Root("rules").AtMapKey(problem.Rule)
	if problem.Attribute != "" {
		at = at.AtName(problem.Attribute)
	}
	return at
}
