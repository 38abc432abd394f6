package vmrollout

import (
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

func (m model) oldDisks() []string { return m.values.Get("old_os_disk_ids").Texts() }

// doomedDisks returns the disks that delete_old_os_disks has this apply delete: the old ones in
// state, and those that its rebuilds leave. While a member is stuck at another revision none goes,
// since its old disk is the way back.
func (u update) doomedDisks() []string {
	stuck := !u.desired.Rolls() && len(u.staying(u.state.notAt(u.config.revision))) > 0
	if !u.config.deleteOldDisks || stuck {
		return nil
	}
	disks := u.state.oldDisks()
	for _, member := range u.wiped() {
		prior, _ := u.state.find(member)
		disk := u.state.values.Get("os_disk_ids").Get(prior.Name).Text()
		if disk != "" && !u.state.known[plan.Key(member.ID)].DeletesDisk {
			disks = append(disks, disk)
		}
	}
	return disks
}

// isDestroy tells a destroy from a replacement, and from a removal that leaves members to another rollout.
func isDestroy(removal kit.Removal[model]) bool {
	return removal.Successor == nil && !slices.ContainsFunc(removal.Existing.members, func(m plan.Member) bool {
		return !slices.Contains(removal.Entries, entryOf(m))
	})
}

// describeOldDisks says what a destroy does with the old disks, whose ids are about to leave state.
func describeOldDisks(removal kit.Removal[model]) (found finding.List) {
	state := removal.Existing
	switch old := state.oldDisks(); {
	case len(old) == 0 || !isDestroy(removal):
	case state.deleteOldDisks:
		found.Addf(finding.Notice, nil, "Old OS disks will be deleted with the rollout of "+labels(state.members),
			"delete_old_os_disks is set, so these go:\n\n%s", finding.Lines(old))
	default:
		found.Addf(finding.Notice, nil, "Old OS disks outlive the rollout of "+labels(state.members),
			"Azure bills them, and azurerm will not delete a resource group that holds them:\n\n%s\n\n"+
				"Delete them yourself, or apply delete_old_os_disks = true before the destroy.", finding.Lines(old))
	}
	return found
}

// describeOrphans names the old disks of a rollout that leaves state because all its machines are gone.
func describeOrphans(state model, old []string) (found finding.List) {
	if len(old) > 0 {
		found.Addf(finding.Notice, nil, "Old OS disks outlive the rollout of "+labels(state.members),
			"Its machines are gone, so it leaves state. Azure bills these disks, and azurerm will not delete a resource "+
				"group that holds them:\n\n%s\n\nDelete them yourself.", finding.Lines(old))
	}
	return found
}
