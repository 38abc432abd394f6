package gkeclusterversion

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
)

// Review lists the steps of an upgrade, or refuses it. With nothing to change it makes no request.
func (clusterVersion) Review(ctx context.Context, call *kit.Call, change kit.Change[model]) error {
	desired, title := change.Desired.Desired, "Upgrade steps for "+change.Label
	switch {
	case change.Parent == "":
		return nil
	case !change.Changing:
		call.Report(labelled(desired.UnknownPools(change.Existing.record), change.Label)...)
		return nil
	case desired.Version.IsZero():
		call.Report(finding.Finding{Kind: finding.Notice, Title: title, Detail: "The version is not known until apply. " +
			"The steps are worked out and checked then, before the first write."})
		return nil
	case change.Complete:
		call.Report(checkSoak(change)...)
	}

	cluster, earlier, err := read(ctx, call, change)
	if err != nil {
		return err
	}
	existing := cluster.Assess(earlier)
	var offer plan.Offer
	if !existing.Record().Meets(desired) {
		offer, err = cloud.ReadOffer(ctx, call.Google, cluster)
	}
	if err != nil {
		return err
	}
	route, found := plan.Plan(existing, offer, desired)
	found = labelled(found, change.Label)
	if len(route) > 0 {
		found.Addf(finding.Notice, nil, title, "%s", describeSteps(route, existing, change))
	}
	if active := cluster.Exclusions(time.Now()); len(route) > 0 && len(active) > 0 {
		found.Addf(finding.Notice, nil, "A maintenance exclusion is active in "+change.Label,
			"In force now: %s. GKE does not apply exclusions to manual upgrades, so this one will go ahead.",
			strings.Join(active, "; "))
	}
	call.Report(found...)
	return nil
}

func checkSoak(change kit.Change[model]) (found finding.List) {
	if soak := change.Desired.Soak; soak > 0 && soak >= change.Timeout {
		found.Addf(finding.Conflict, finding.At("soak"), "The soak outlasts the timeout in "+change.Label,
			"soak is %s, but the whole upgrade is allowed %s. Shorten soak, or allow more time in the timeouts block.",
			finding.Duration(soak), finding.Duration(change.Timeout))
	}
	return found
}

func describeSteps(route plan.Route, existing plan.Cluster, change kit.Change[model]) string {
	policy := change.Desired.Policy
	text := fmt.Sprintf("The control plane is at %s. In order, with at most %d pools at once:\n",
		existing.ControlPlane, policy.MaxParallel)
	for i, line := range route.Describe(existing, policy) {
		text += fmt.Sprintf("\n  %d. %s", i+1, line)
	}
	text += "\n\nUpgrading a pool recreates its nodes. A new minor on the control plane cannot be undone."
	if !change.Complete {
		text += " Some arguments are not known until apply, and may change these steps."
	}
	return text
}
