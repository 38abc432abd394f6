// Package gate decides, for machines that are rebuilt a few at a time, which may be taken next and
// when a rebuilt one has passed. It is pure: package health takes the readings.
package gate

import (
	"slices"
	"time"
)

// Healthy is the only reason that shows a member answering its probe. Up_Admin, Up_Probe_AllDownIsUp
// and Up_Probe_ApproachingUnhealthyThreshold are reported as Up too, for members that do not.
const Healthy = "Up_Probe_Success"

// minLooks keeps one slow request, or a suspended process, from passing for a period of watching.
const minLooks = 3

// Status is what one reading says of one member.
type Status struct {
	// Reason is Healthy, or else what is wrong. It holds no address.
	Reason string
	// Current is true if the status cannot be from before a rebuild that has ended. A load
	// balancer's readings carry no date, so there only a failed probe shows that they have caught up.
	Current bool
	// MayServe is true of a member that does not count as healthy, but was not seen to fail either:
	// its URL is out of reach, say, or an administrator has overridden its probe.
	MayServe bool
}

// Reading is the health of members at one time, by name.
type Reading map[string]Status

// Healthy reports whether the member was healthy.
func (r Reading) Healthy(name string) bool { return r[name].Reason == Healthy }

// AllDown reports whether each of the members was seen to fail.
func (r Reading) AllDown(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return r.Healthy(name) || r[name].MayServe })
}

// Reason returns Healthy, or what is wrong with the member.
func (r Reading) Reason(name string) string {
	if r[name].Reason == "" {
		return "no reading"
	}
	return r[name].Reason
}

// Timing is how long a rollout watches before it believes what it sees.
type Timing struct {
	// HealthyFor is how long a rebuilt member must be healthy without a break.
	HealthyFor time.Duration
	// Settle is how long Azure may go on showing the past: a machine that looks idle although a
	// request for it was accepted, or health from before a rebuild.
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

// Streak is a run of looks that all showed the same thing, from the end of the first to the start
// of the last. The zero value has no look.
type Streak struct {
	looks       int
	first, last time.Duration
}

// After returns the streak after one more look, which ends it unless the thing holds.
func (s Streak) After(holds bool, at Span) Streak {
	switch {
	case !holds:
		return Streak{}
	case s.looks == 0:
		s.first = at.Ended
	}
	return Streak{looks: s.looks + 1, first: s.first, last: max(s.first, at.Began)}
}

func (s Streak) lasts(d time.Duration) bool { return s.looks > 0 && s.last-s.first >= d }

// Settled reports whether the streak is too long to be a view of the past.
func (s Streak) Settled(t Timing) bool { return s.looks > minLooks && s.lasts(t.Settle) }

// Proof follows the health of one member. Start from the zero value once its rebuild has ended.
type Proof struct {
	readings Streak
	// current is true once readings cannot be from before the rebuild.
	current bool
	healthy Streak
}

// After returns the proof after one more reading. A member that boots between two readings of a
// load balancer never shows a current one, and is believed once they have settled.
func (p Proof) After(status Status, at Span, t Timing) Proof {
	p.readings = p.readings.After(true, at)
	p.current = p.current || status.Current || p.readings.Settled(t)
	p.healthy = p.healthy.After(p.current && status.Reason == Healthy, at)
	return p
}

// Interrupted returns the proof after a look without a reading, which is a break in health.
func (p Proof) Interrupted() Proof {
	p.healthy = Streak{}
	return p
}

// Passed reports whether the member has been healthy for long enough.
func (p Proof) Passed(t Timing) bool { return p.healthy.lasts(t.HealthyFor) }
