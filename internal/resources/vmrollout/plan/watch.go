package plan

import (
	"maps"

	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

// Delivery is what one apply knows about a member's reimage request.
type Delivery int

const (
	// Inherited is the state of a note that an earlier apply wrote.
	Inherited Delivery = iota
	// Unsent means that Azure has certainly not accepted the request.
	Unsent
	// InDoubt means that the reply was lost.
	InDoubt
	// Completed means that Azure reported success.
	Completed
)

// Watch is what one apply has seen. Nothing in it is needed to resume: a new Watch only waits longer.
type Watch struct {
	timing  gate.Timing
	members map[string]watched
	reading gate.Reading
	// marks are the rollout's tags that this apply has seen or written and not removed, by the disk's Key.
	marks map[string]map[string]string
}

type watched struct {
	delivery Delivery
	// quiet lasts while a noted member is idle on its old disk.
	quiet gate.Streak
	// failedBefore is true if the machine's state was Failed before its reimage was sent.
	failedBefore bool
	// disk is the only one that this apply may wipe.
	disk  string
	proof gate.Proof
}

// NewWatch starts to watch a rollout.
func NewWatch(timing gate.Timing) *Watch {
	return &Watch{timing: timing, members: map[string]watched{}, marks: map[string]map[string]string{}}
}

// See takes in one look at the cloud. The reading is nil if none was taken since the last call.
func (w *Watch) See(desired Desired, existing Existing, reading gate.Reading, at gate.Span) {
	w.reading = reading
	journal := existing.Journal()
	for _, n := range journal.notes {
		if n.owner == desired.Owner {
			w.remember(n.on.ID, map[string]string{notePrefix + n.instance: n.String()})
		}
	}
	for _, s := range statuses(desired, existing, journal) {
		if r, ok := recordOn(s.machine.Disk); ok && r.owner == desired.Owner {
			w.remember(s.machine.Disk.ID, map[string]string{recordTag: s.machine.Disk.Tags[recordTag]})
		}
		seen := w.members[s.Name]
		seen.quiet = seen.quiet.After(s.Phase == Noted && !s.machine.Busy, at)
		if seen.delivery != InDoubt {
			seen.failedBefore = s.machine.Failed
		}
		if seen.disk == "" && s.Phase != Noted && !s.machine.Busy {
			seen.disk = s.machine.Disk.UID
		}
		switch {
		case s.Phase != Unproven:
			seen.proof = gate.Proof{}
		case reading == nil:
			seen.proof = seen.proof.Interrupted()
		default:
			seen.proof = seen.proof.After(reading[s.Name], at, w.timing)
		}
		w.members[s.Name] = seen
	}
}

func (w *Watch) remember(diskID string, tags map[string]string) {
	if w.marks[Key(diskID)] == nil {
		w.marks[Key(diskID)] = map[string]string{}
	}
	maps.Copy(w.marks[Key(diskID)], tags)
}

// Attempt records a step that is about to be made.
func (w *Watch) Attempt(step Step) {
	switch step.Action {
	case Prepare:
		w.Delivered(step.Member, Unsent)
		fallthrough
	case SetTags:
		w.remember(step.Target, step.Tags)
	case RemoveTags:
		for name := range step.Tags {
			delete(w.marks[Key(step.Target)], name)
		}
	}
}

// Blind records a reading that could not be taken. That is a break in every member's health.
func (w *Watch) Blind() {
	for name, seen := range w.members {
		seen.proof = seen.proof.Interrupted()
		w.members[name] = seen
	}
}

// Delivered records what became of a member's reimage request.
func (w *Watch) Delivered(member string, delivery Delivery) {
	seen := w.members[member]
	seen.delivery, seen.quiet = delivery, gate.Streak{}
	w.members[member] = seen
}
