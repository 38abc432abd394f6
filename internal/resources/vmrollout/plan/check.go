package plan

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxTags is the most that a resource can have.
	// https://learn.microsoft.com/azure/azure-resource-manager/management/tag-resources#limitations
	maxTags = 50
	// ownTags is a record, a note and two links.
	ownTags = 4

	noWitness = "is the only member, and Azure deletes its OS disk in a reimage, so nothing could record that the reimage ran. " +
		"Set the disk's deleteOption to Detach."
)

// Rule is the load balancing rule that tells whether members are healthy.
type Rule struct {
	Exists   bool
	HasProbe bool
	// Gateway is true on a Gateway load balancer.
	Gateway bool
	// NICs are the members of the rule's pools, by Key.
	NICs []string
}

// Problem is a reason not to apply.
type Problem struct {
	// Member is empty for a problem of the health rule.
	Member string
	Text   string
	// Missing is true if something created earlier in the same apply would cure it.
	Missing bool
}

// CheckRule returns what keeps the rule from reporting health.
func CheckRule(rule Rule) []Problem {
	switch {
	case !rule.Exists:
		return []Problem{{Text: "The load balancing rule does not exist.", Missing: true}}
	case rule.Gateway:
		return []Problem{{Text: "Azure reports no health for a Gateway load balancer. Use a rule of a Standard one."}}
	case !rule.HasProbe:
		return []Problem{{Text: "The load balancing rule has no probe, so it reports no health. Give it one.", Missing: true}}
	}
	return nil
}

// CheckMembers returns everything that keeps members from being marked and, if due, rebuilt.
func CheckMembers(desired Desired, existing Existing, rule Rule) []Problem {
	var problems []Problem
	for _, member := range desired.Members {
		if _, ok := existing.Machines[Key(member.ID)]; !ok && member.ID != "" {
			problems = append(problems, Problem{Member: member.Name, Text: fmt.Sprintf("The virtual machine %s does not exist.", member.ID), Missing: true})
		}
	}
	members := statuses(desired, existing, existing.Journal())
	rolling := slices.ContainsFunc(members, func(s status) bool { return s.due || s.Phase == Reimaged || s.Phase == Unproven })
	for _, s := range members {
		refuse := func(missing bool, text string) {
			problems = append(problems, Problem{Member: s.Name, Text: s.Name + " " + text, Missing: missing})
		}
		if s.machine.Disk.ID == "" {
			refuse(false, "has an ephemeral or unmanaged OS disk, which cannot hold the tags that record progress. Use a managed OS disk.")
		}
		if n := otherTags(s.machine.Disk); n > maxTags-ownTags {
			refuse(false, fmt.Sprintf("has %d tags on its OS disk. Azure allows %d and a rollout needs %d: remove some.", n, maxTags, ownTags))
		}
		if s.due && !s.machine.FromImage {
			refuse(false, "was made by attaching a disk, so it has no image to be rebuilt from. Take it out of the rollout.")
		}
		if s.due && s.machine.DeletesDisk && len(desired.Members) == 1 {
			refuse(false, noWitness)
		}
		// Such a member would look down until the timeout and, if due, be wiped first.
		if rolling && rule.Exists && !slices.ContainsFunc(s.machine.NICs, func(nic string) bool { return slices.Contains(rule.NICs, Key(nic)) }) {
			refuse(true, "has no NIC in the backend pool of the health rule, so its health cannot be read. Add its NIC to that pool.")
		}
	}
	return problems
}

func otherTags(d Disk) int {
	n := 0
	for name := range d.Tags {
		if !strings.HasPrefix(name, tagPrefix) {
			n++
		}
	}
	return n
}

// CheckCreate compares the marks that a new rollout finds with its revision. It returns the members
// that hold that revision already, and refuses those that hold another or are being rebuilt: to
// adopt them would pass over a rebuild, and a create never makes one.
func CheckCreate(desired Desired, existing Existing) (identical []string, problems []Problem) {
	journal := existing.Journal()
	for _, member := range desired.Members {
		m := existing.Machines[Key(member.ID)]
		owner := journal.Owner(m)
		p := journal.Progress(owner, Baseline{}, m)
		const advice = "If this resource is being replaced or is tainted, update it in place instead; if it was renamed, add a moved block; if its state was lost, import it."
		switch {
		case owner == "":
		case p.Unfinished:
			problems = append(problems, Problem{Member: member.Name, Text: fmt.Sprintf("%s has an unfinished rebuild. %s", member.Name, advice)})
		case p.Revision != desired.Revision:
			problems = append(problems, Problem{Member: member.Name, Text: fmt.Sprintf(
				"%s is at revision %q, not %q, and creating a rollout never rebuilds. %s Or create it with revision %q, and change that afterwards.",
				member.Name, p.Revision, desired.Revision, advice, p.Revision)})
		default:
			identical = append(identical, member.Name)
		}
	}
	return identical, problems
}
