package plan

import (
	"fmt"
	"strings"
)

// Action is the kind of request that a step makes.
type Action int

const (
	// SetTags merges Tags into the tags of the disk Target.
	SetTags Action = iota
	// Prepare is SetTags for a note, whose reimage has not been sent.
	Prepare
	// RemoveTags removes Tags from the disk Target.
	RemoveTags
	// SetUserData gives the machine Target the step's UserData.
	SetUserData
	// Reimage wipes the OS disk of the machine Target.
	Reimage
)

// Step is one write.
type Step struct {
	Action   Action
	Member   string
	Target   string
	Tags     map[string]string
	UserData string
	// CustomData goes with a reimage.
	CustomData string
	// Text says what the step does, and for a reimage why it is safe now.
	Text string
}

// Plan is what to do before looking again. The zero value means that the rollout is complete.
type Plan struct {
	// Steps run in order. Reimages come in a plan of their own, and may run at the same time.
	Steps []Step
	// Wait names what the rollout is waiting for, when the next look should come after a pause.
	Wait string
	// ReadHealth asks for a reading before the next look.
	ReadHealth bool
	// OnlyHealth says that the next look needs nothing but that reading.
	OnlyHealth bool
	// ReadAll says that someone else is changing the marks, so that no earlier read can be trusted.
	ReadAll bool
}

// Done reports whether nothing is left to do.
func (p Plan) Done() bool {
	return len(p.Steps) == 0 && p.Wait == "" && !p.ReadHealth
}

func recordStep(desired Desired, s status, revision string, unproven bool, verb string) Step {
	r := record{mark: mark{owner: desired.Owner, diskUID: s.machine.Disk.UID, revision: revision}, unproven: unproven}
	return Step{
		Action: SetTags, Member: s.Name, Target: s.machine.Disk.ID,
		Tags: map[string]string{recordTag: r.String()},
		Text: fmt.Sprintf("%s %s at revision %s", verb, s.Name, revision),
	}
}

func userDataStep(s status) []Step {
	if s.UserData == "" || s.UserData == s.machine.UserData {
		return nil
	}
	return []Step{{
		Action: SetUserData, Member: s.Name, Target: s.machine.ID, UserData: s.UserData,
		Text: "set the user data of " + s.Name,
	}}
}

// noteStep writes a member's note on the disk of holder, unless it is there.
func noteStep(desired Desired, s, holder status) []Step {
	name := notePrefix + s.machine.Instance
	value := mark{owner: desired.Owner, diskUID: s.machine.Disk.UID, revision: desired.Revision}.String()
	if holder.machine.Disk.Tags[name] == value {
		return nil
	}
	return []Step{{
		Action: Prepare, Member: s.Name, Target: holder.machine.Disk.ID,
		Tags: map[string]string{name: value},
		Text: fmt.Sprintf("note the rebuild of %s on the disk of %s", s.Name, holder.Name),
	}}
}

// oldDisk returns the disk that a reimage took off the machine, while it holds the note.
func (j Journal) oldDisk(owner string, m Machine) (Disk, bool) {
	for _, n := range j.notes {
		if n.owner == owner && n.instance == m.Instance && n.onOwnDisk() && n.diskUID != m.Disk.UID {
			return n.on, true
		}
	}
	return Disk{}, false
}

// eraseSteps removes every copy of the owner's notes for which erase returns true.
func (j Journal) eraseSteps(owner string, erase func(note) bool) (steps []Step) {
	for _, n := range j.notes {
		if n.owner == owner && erase(n) {
			steps = append(steps, Step{
				Action: RemoveTags, Target: n.on.ID,
				Tags: map[string]string{notePrefix + n.instance: n.String()},
				Text: "erase a note from " + baseName(n.on.ID),
			})
		}
	}
	return steps
}

func baseName(id string) string {
	return id[strings.LastIndex(id, "/")+1:]
}

// Release removes a rollout's marks for machines that leave it: those that it wrote, and records of
// its revision that it adopted. A machine that another rollout has moved on is left as it is.
func Release(owner, revision string, existing Existing, leaving []Member) (steps []Step) {
	journal := existing.Journal()
	for _, member := range leaving {
		m := existing.Machines[Key(member.ID)] // no mark names one that is gone
		steps = append(steps, journal.eraseSteps(owner, func(n note) bool { return n.instance == m.Instance })...)
		if r, ok := recordOn(m.Disk); ok && (r.owner == owner || r.revision == revision && !r.unproven) {
			steps = append(steps, Step{
				Action: RemoveTags, Target: m.Disk.ID,
				Tags: map[string]string{recordTag: m.Disk.Tags[recordTag]},
				Text: "erase the record from " + baseName(m.Disk.ID),
			})
		}
	}
	return steps
}
