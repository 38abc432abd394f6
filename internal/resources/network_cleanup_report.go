package resources

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	networkcloud "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/cloud"
	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

const networkCleanupForget = `To keep the network and drop only this resource, forget it instead: run "terraform state rm ADDRESS", or put this in its place:

  removed {
    from = inorder_gcp_network_cleanup.NAME
    lifecycle { destroy = false }
  }

To rename it, use a moved block. If it is replaced only because its network_id is unknown in the plan, set create_before_destroy on it.`

const (
	networkCleanupOldGlobs  = "The old network is cleaned with the globs that were last applied, not with those in this plan. If it needs others, apply those on their own first."
	networkCleanupUnknownID = "The new network_id is not known yet. If it turns out to be this network, whatever was deleted is put back."
	networkCleanupUnlisted  = "The clean-up does not run without a plan that lists what it deletes. Apply what the provider block depends on first, with -target, and plan again."
)

// addNetworkPreview is for the plan that destroys a clean-up. Users are no error yet, since the
// same apply may destroy them first. notes go last.
func addNetworkPreview(diags *diag.Diagnostics, network teardown.Network, report networkcloud.NetworkReport, notes []string) {
	if report.Verdict == teardown.RefuseShared {
		addNetworkOutcome(diags, network, report)
		return
	}
	title := "Leftovers will be deleted from network " + network.Label()
	parts := []string{
		networkSection("These match now. Whatever matches by the time of the apply is deleted too.", report.Matches),
		networkSection("These use the network. Unless this apply destroys them first, the clean-up fails and deletes nothing.", report.Users),
		networkBlockers(report.Blockers, report.Unseen),
	}
	if len(report.Matches) == 0 {
		title = "No leftover matches yet on network " + network.Label()
		parts = []string{"Whatever matches by the time of the apply is deleted.", networkBlockers(slices.Concat(report.Users, report.Blockers), report.Unseen)}
	}
	diags.AddWarning(title, networkParagraphs(append(parts, notes...)...))
}

func addNetworkRestored(diags *diag.Diagnostics, network teardown.Network, restored []teardown.Item) {
	if len(restored) > 0 {
		diags.AddWarning("Leftovers were put back on network "+network.Label(), networkParagraphs(
			networkSection("Terraform destroyed the old clean-up before this one showed that the network is staying. These were deleted and made again:", restored),
			"Endpoint groups come back empty. A moved block for a rename, or create_before_destroy for an unknown network_id, avoids the gap."))
	}
}

// addNetworkOutcome reports the look with which a sweep ended.
func addNetworkOutcome(diags *diag.Diagnostics, network teardown.Network, report networkcloud.NetworkReport) {
	kept := networkSection("These match, and are left as they are:", report.Matches)
	switch report.Verdict {
	case teardown.RefuseShared:
		diags.AddError("Network "+network.Label()+" is in a Shared VPC host", networkParagraphs(
			"The clean-up cannot see the VMs of other projects, so it deletes nothing here. To delete the network, check that nothing uses it and delete the matches yourself.",
			kept, networkBlockers(slices.Concat(report.Users, report.Blockers), report.Unseen), networkCleanupForget))
	case teardown.RefuseLive:
		diags.AddError("Network "+network.Label()+" is still in use", networkParagraphs(
			networkSection("The clean-up deletes nothing while these use the network:", report.Users),
			"To delete the network, delete them and apply again. Terraform destroys first whatever refers to this resource's network attribute.",
			kept, networkBlockers(report.Blockers, report.Unseen), networkCleanupForget))
	default:
		if blockers := networkBlockers(slices.Concat(report.Users, report.Blockers), report.Unseen); blockers != "" {
			diags.AddWarning("What the clean-up left on network "+network.Label(), blockers)
		}
	}
}

func networkBlockers(blockers []teardown.Item, unseen []error) string {
	text := networkSection("These must go before the network can. Terraform deletes those that it manages; the clean-up deletes none.", blockers)
	if len(unseen) == 0 {
		return text
	}
	lines := []string{"There may be blockers that could not be seen:"}
	for _, err := range unseen {
		lines = append(lines, "  - "+err.Error())
	}
	return networkParagraphs(text, strings.Join(lines, "\n"))
}

func networkSection(heading string, items []teardown.Item) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n" + teardown.List(items)
}

func networkParagraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
