package vmrollout

import (
	"path"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
	"github.com/inorder/terraform-provider-inorder/internal/summary"
)

func (rollout) Describe(call *kit.Call, change kit.Change[model]) (lines summary.Lines) {
	u := newUpdate(call, change)
	for _, member := range u.config.members {
		lines = append(lines, u.describeMember(member)...)
	}
	if len(u.wiped()) > 0 {
		lines.Addf(summary.Wait, "at most %d down at a time, and each healthy for %s before the next",
			u.desired.MaxUnavailable, finding.Duration(u.config.timing.HealthyFor))
	}
	for _, member := range u.leaving(change) {
		lines.Addf(summary.Remove, "%s leaves the rollout, and only its marks are removed", member.Resource().Label())
	}
	for _, disk := range u.doomedDisks() {
		lines.Addf(summary.Remove, "the old OS disk %s is deleted, once every member has passed", path.Base(disk))
	}
	return lines
}

func (u update) describeMember(member plan.Member) (lines summary.Lines) {
	label, revision, known := member.Resource().Label(), u.config.revision, u.state.known[plan.Key(member.ID)]
	prior, inState := u.state.find(member)
	unfinished := slices.Contains(u.state.values.Get("unfinished_members").Texts(), prior.Name)
	switch {
	case known.Revision == "":
		lines.Addf(summary.Add, "%s joins at revision %q, without a rebuild", label, revision)
	case u.desired.Threatens(member):
		lines.Addf(summary.Wipe, "%s, %s, is reimaged for revision %q", label, holding(known), revision)
		if known.DeletesDisk {
			lines.Addf(summary.Note, "Azure deletes the old OS disk of %s, whose deleteOption is Delete", label)
		}
	case unfinished && known.Revision == revision:
		lines.Addf(summary.Wait, "%s has an unfinished rebuild, which is settled without another reimage", label)
	case unfinished:
		lines.Addf(summary.Note, "%s stays at revision %q until a new revision is set", label, known.Revision)
	case known.Assumed:
		lines.Addf(summary.Change, "the mark on the OS disk of %s is written again", label)
	}
	switch {
	case member.UserData == "" || member.UserData == prior.UserData:
	case !inState || prior.UserData == "":
		lines.Addf(summary.Change, "the user data of %s, if it differs", label)
	default:
		lines.Addf(summary.Change, "the user data of %s", label)
	}
	return lines
}
