package resources

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	vmcloud "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/cloud"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// rolloutChange is one call of ModifyPlan.
type rolloutChange struct {
	state, plan rolloutModel
	desired     vmrollout.Desired
	// wiped are the members that the apply may rebuild.
	wiped              []vmrollout.Member
	creating, changing bool
	diags              *diag.Diagnostics
}

func (r *vmRollout) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	c := rolloutChange{creating: req.State.Raw.IsNull(), diags: &resp.Diagnostics}
	if c.diags.Append(req.Plan.Get(ctx, &c.plan)...); !c.creating {
		c.diags.Append(req.State.Get(ctx, &c.state)...)
	}
	if c.diags.HasError() {
		return
	}
	if c.creating {
		machines := c.plan.keys()
		if c.plan.vague() {
			machines = append(machines, rolloutAnyMachine)
		}
		announceSuccessor(ctx, resp.Private, rolloutEntry, machines, c.diags)
	} else {
		c.plan.Owner = c.state.Owner
	}
	c.desired = c.plan.desired(c.state.baseline(), c.state.known(ctx, req.Private, c.diags))
	c.findWiped()
	c.planComputed()
	c.diags.Append(resp.Plan.Set(ctx, c.plan)...)
	c.changing = !resp.Plan.Raw.Equal(req.State.Raw)

	if len(c.wiped) > 0 && rolloutImporting(ctx, req.Private, c.diags) {
		c.refuseImport()
		return
	}
	c.warnOfWipes()
	c.warnOfUserData()
	var existing vmrollout.Existing
	if r.clouds != nil {
		existing = r.checkLive(ctx, c)
	}
	c.warnOfDeletions(existing)
}

// findWiped goes by id, so a renamed member is still itself. While any id is unknown, a member of
// state that no known id matches may be that one.
func (c *rolloutChange) findWiped() {
	vague := c.plan.vague()
	for _, member := range c.state.members() {
		key := vmrollout.Key(member.ID)
		i := slices.IndexFunc(c.desired.Members, func(m vmrollout.Member) bool { return vmrollout.Key(m.ID) == key })
		switch {
		case !c.desired.Known[key].Threatens(c.desired.Revision):
		case i >= 0:
			c.wiped = append(c.wiped, c.desired.Members[i])
		case vague:
			c.wiped = append(c.wiped, member)
		}
	}
}

func (c *rolloutChange) planComputed() {
	c.plan.MemberRevisions, c.plan.Unfinished = c.plan.revisions(), rolloutList(nil)
	c.plan.OSDisks, c.plan.OldOSDisks = c.state.OSDisks, c.state.OldOSDisks
	if c.creating || len(c.wiped) > 0 || !c.plan.Machines.Equal(c.state.Machines) || !c.plan.Unfinished.Equal(c.state.Unfinished) {
		c.plan.OSDisks, c.plan.OldOSDisks = types.MapUnknown(types.StringType), types.ListUnknown(types.StringType)
	}
	c.plan.Generation = c.state.Generation
	if c.plan.OSDisks.IsUnknown() || c.plan.Revision.IsUnknown() || c.plan.label() != c.state.label() {
		c.plan.Generation = types.Int64Unknown()
	}
}

func rolloutLabels(members []vmrollout.Member) string {
	labels := make([]string, len(members))
	for i, member := range members {
		labels[i] = rolloutLabel(member.ID)
	}
	return strings.Join(labels, ", ")
}

// holdings lists the members that may be wiped, each with the revision that it holds.
func (c *rolloutChange) holdings() string {
	var lines strings.Builder
	for _, member := range c.wiped {
		known := c.desired.Known[vmrollout.Key(member.ID)]
		fmt.Fprintf(&lines, "\n  %s, at revision %q", member.Name, known.Revision)
		if known.Assumed {
			lines.WriteString(" by assumption, since its OS disk has no mark")
		}
		if known.Heading != "" {
			fmt.Fprintf(&lines, ", with a reimage to %q that may be under way", known.Heading)
		}
	}
	return lines.String()
}

func (c *rolloutChange) refuseImport() {
	c.diags.AddAttributeError(path.Root("revision"), "An import would rebuild "+rolloutLabels(c.wiped),
		"A run that imports never wipes a disk, and these members may hold another revision than the configuration's:\n"+c.holdings()+
			"\n\nImport with the revision that they hold, and change it afterwards. To finish a rollout that was cut short, use the terraform import command, then plan with a refresh.")
}

func (c *rolloutChange) warnOfWipes() {
	if len(c.wiped) == 0 {
		return
	}
	title, lead := "OS disks will be wiped: ", fmt.Sprintf("Applying revision %q reimages these members:\n", c.desired.Revision)
	if c.plan.Revision.IsUnknown() {
		title, lead = "OS disks may be wiped: ", "The revision is not known until apply. If it differs from theirs, these members are reimaged:\n"
	}
	c.diags.AddAttributeWarning(path.Root("revision"), title+rolloutLabels(c.wiped),
		lead+c.holdings()+"\n\nEach starts again from its image, without anything that was on its OS disk.")
}

// warnOfDeletions asks the live read too: a plan without a refresh may have no snapshot.
func (c *rolloutChange) warnOfDeletions(existing vmrollout.Existing) {
	deleted := slices.DeleteFunc(slices.Clone(c.wiped), func(m vmrollout.Member) bool {
		key := vmrollout.Key(m.ID)
		return !c.desired.Known[key].DeletesDisk && !existing.Machines[key].DeletesDisk
	})
	if len(deleted) > 0 {
		c.diags.AddAttributeWarning(path.Root("revision"), "Azure will delete the old OS disks of "+rolloutLabels(deleted),
			"Their deleteOption is Delete, so nothing on them can be recovered after the rebuild. To keep them, set it to Detach first.")
	}
}

func (c *rolloutChange) warnOfUserData() {
	before := map[string]string{}
	for _, member := range c.state.members() {
		before[vmrollout.Key(member.ID)] = member.UserData
	}
	changed := slices.DeleteFunc(slices.Clone(c.desired.Members), func(m vmrollout.Member) bool {
		prior, inState := before[vmrollout.Key(m.ID)]
		return !inState || m.UserData == "" || m.UserData == prior || slices.Contains(c.wiped, m)
	})
	if len(changed) > 0 {
		c.diags.AddAttributeWarning(path.Root("user_data"), "User data changes without a rebuild: "+rolloutLabels(changed),
			"It is written to the machines, and their first boot will use it at the next rebuild. To rebuild them now, change revision too.")
	}
}

// rolloutPlace returns the attribute and the title for a problem.
func rolloutPlace(plan rolloutModel, problem vmrollout.Problem) (path.Path, string) {
	if problem.Member == "" {
		return path.Root(rolloutRule.name), "No health from " + plan.rule().Label()
	}
	return rolloutMachinesPath.AtMapKey(problem.Member), "Cannot roll " + rolloutLabel(rolloutTexts(plan.Machines)[problem.Member])
}

// checkLive reads the cloud for diagnostics alone, and returns the members if it read them.
func (r *vmRollout) checkLive(ctx context.Context, c rolloutChange) (existing vmrollout.Existing) {
	ctx, cancel := withTimeout(ctx, c.plan.Timeouts.Read, readTimeout, c.diags)
	defer cancel()
	var rule vmrollout.Rule
	var problems []vmrollout.Problem
	var err error
	if !c.plan.Rule.IsUnknown() {
		rule, err = vmcloud.ReadHealthRule(ctx, r.clouds.Azure, c.plan.rule())
		problems = vmrollout.CheckRule(rule)
	}
	// With no change, the refresh has just read the members.
	if err == nil && c.changing {
		existing, err = r.survey(c.state, c.plan).Look(ctx)
		problems = append(problems, vmrollout.CheckMembers(c.desired, existing, rule)...)
	}
	if err != nil {
		addReadError(c.diags, "Could not check the rollout behind "+c.plan.rule().Label(), err)
		return existing
	}
	if c.creating && !c.plan.Revision.IsUnknown() {
		identical, differing := vmrollout.CheckCreate(c.desired, existing)
		if problems = append(problems, differing...); len(identical) > 0 {
			c.diags.AddWarning("Adopting the members behind "+c.plan.rule().Label(),
				fmt.Sprintf("These members are marked with revision %q already, and are not rebuilt: %s.", c.desired.Revision, strings.Join(identical, ", ")))
		}
	}
	for _, problem := range problems {
		at, title := rolloutPlace(c.plan, problem)
		if problem.Missing && c.changing {
			problem.Text += " Unless this apply sees to that first, it stops before its first write."
		}
		// An unknown revision may turn out to be the same one.
		addFinding(c.diags, c.changing && !problem.Missing && !c.plan.Revision.IsUnknown(), at, title, problem.Text)
	}
	if len(c.wiped) > 0 && len(problems) == 0 && rule.Exists {
		r.warnOfHealth(ctx, c, existing)
	}
	return existing
}

// warnOfHealth only warns: health changes by the minute, and this very apply may restore it.
func (r *vmRollout) warnOfHealth(ctx context.Context, c rolloutChange, existing vmrollout.Existing) {
	reading, err := vmcloud.ReadHealth(ctx, r.clouds.Azure, c.plan.rule())
	if err != nil {
		c.diags.AddWarning("Could not read the health of "+c.plan.rule().Label(), sentence(err.Error())+" The apply rebuilds nothing without it.")
		return
	}
	var down []string
	for _, member := range c.desired.Members {
		machine, exists := existing.Machines[vmrollout.Key(member.ID)]
		if reason := reading.Reason(machine); exists && reason != vmrollout.Healthy {
			down = append(down, fmt.Sprintf("%s (%s)", member.Name, reason))
		}
	}
	if len(down) == 0 {
		return
	}
	outlook := "Those that are to be rebuilt go first."
	if len(down) > c.desired.MaxUnavailable && !c.plan.MaxUnavailable.IsUnknown() {
		outlook = fmt.Sprintf("That is more than max_unavailable, %d: unless they recover, the apply rebuilds none.", c.desired.MaxUnavailable)
	}
	c.diags.AddWarning("Members are down behind "+c.plan.rule().Label(), "Not healthy now: "+strings.Join(down, ", ")+". "+outlook)
}
