package plan

import (
	"maps"
	"strings"
	"time"
)

// Healthy is the only reason that shows a member answering its probe. Up_Admin, Up_Probe_AllDownIsUp
// and Up_Probe_ApproachingUnhealthyThreshold are reported as Up too, for members that do not.
const Healthy = "Up_Probe_Success"

// minLooks keeps one slow request, or a suspended process, from passing for a period of watching.
const minLooks = 3

// Reading is one answer of the health rule: the reasons given for each NIC, by Key.
type Reading map[string][]string

// Reason returns Healthy if every address of the machine is, and otherwise what is wrong.
func (r Reading) Reason(m Machine) string {
	reason := "no reading"
	for _, nic := range m.NICs {
		for _, given := range r[Key(nic)] {
			switch given {
			case Healthy:
				reason = Healthy
			case "":
				return "no reading"
			default:
				return given
			}
		}
	}
	return reason
}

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

// Timing is how long a rollout watches before it believes what it sees.
type Timing struct {
	// HealthyFor is how long a rebuilt member must be healthy without a break.
	HealthyFor time.Duration
	// Settle is how long Azure may go on showing the past: a machine that looks idle although its
	// reimage was accepted, or health from before a reimage.
	Settle time.Duration
}

// Pace is the shortest pause between two looks: 5 s by default, because Compute refills a machine's
// allowance of reads at 12 a minute. Periods under a minute are still looked at twelve times.
// https://learn.microsoft.com/azure/virtual-machines/compute-throttling-limits
func (t Timing) Pace() time.Duration {
	return min(t.HealthyFor, t.Settle, time.Minute) / 12
}

// Span is when a look began and ended, counted from the start of the apply. A reading can take
// minutes, and what it shows may be from any moment in between.
type Span struct {
	Began, Ended time.Duration
}

// Watch is what one apply has seen. Nothing in it is needed to resume: a new Watch only waits longer.
type Watch struct {
	timing  Timing
	members map[string]watched
	reading Reading
	// marks are the rollout's tags that this apply has seen or written and not removed, by the disk's Key.
	marks map[string]map[string]string
}

type watched struct {
	delivery Delivery
	// quiet lasts while a noted member is idle on its old disk.
	quiet streak
	// failedBefore is true if the machine's state was Failed before its reimage was sent.
	failedBefore bool
	// disk is the only one that this apply may wipe.
	disk  string
	proof proof
}

// streak is a run of looks that all showed the same thing, from the end of the first to the start of the last.
type streak struct {
	looks       int
	first, last time.Duration
}

func (s streak) after(holds bool, at Span) streak {
	switch {
	case !holds:
		return streak{}
	case s.looks == 0:
		s.first = at.Ended
	}
	return streak{looks: s.looks + 1, first: s.first, last: max(s.first, at.Began)}
}

func (s streak) lasts(d time.Duration) bool { return s.looks > 0 && s.last-s.first >= d }

func (s streak) settled(t Timing) bool { return s.looks > minLooks && s.lasts(t.Settle) }

// proof follows the health of a member since its reimage.
type proof struct {
	readings streak
	// current is true once readings cannot be from before the reimage.
	current bool
	healthy streak
}

// Readings carry no date. A failed probe shows that they have caught up with the reimage. A member
// that boots between two readings never shows one, and is believed once they have settled.
func (p proof) after(reason string, at Span, t Timing) proof {
	p.readings = p.readings.after(true, at)
	p.current = p.current || strings.HasPrefix(reason, "Down_Probe_") || p.readings.settled(t)
	p.healthy = p.healthy.after(p.current && reason == Healthy, at)
	return p
}

// NewWatch starts to watch a rollout.
func NewWatch(timing Timing) *Watch {
	return &Watch{timing: timing, members: map[string]watched{}, marks: map[string]map[string]string{}}
}

// See takes in one look at the cloud. The reading is nil if none was taken since the last call.
func (w *Watch) See(desired Desired, existing Existing, reading Reading, at Span) {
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
		seen.quiet = seen.quiet.after(s.Phase == Noted && !s.machine.Busy, at)
		if seen.delivery != InDoubt {
			seen.failedBefore = s.machine.Failed
		}
		if seen.disk == "" && s.Phase != Noted && !s.machine.Busy {
			seen.disk = s.machine.Disk.UID
		}
		switch {
		case s.Phase != Unproven:
			seen.proof = proof{}
		case reading == nil:
			seen.proof.healthy = streak{}
		default:
			seen.proof = seen.proof.after(reading.Reason(s.machine), at, w.timing)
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
		seen.proof.healthy = streak{}
		w.members[name] = seen
	}
}

// Delivered records what became of a member's reimage request.
func (w *Watch) Delivered(member string, delivery Delivery) {
	seen := w.members[member]
	seen.delivery, seen.quiet = delivery, streak{}
	w.members[member] = seen
}
