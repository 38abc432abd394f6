package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Upgrade is all that one apply knows between two steps.
type Upgrade struct {
	// Record is the last thing known about the cluster.
	Record Record
	// Refusals are the findings that stopped the upgrade.
	Refusals finding.List
	// Events tell the log what the last observation brought.
	Events []string

	desired Desired
	view
	journal
	gate
}

// view is the last Reading, and what follows from it.
type view struct {
	existing Cluster
	readAt   time.Time
	offer    Offer
	// offerFor is the control plane's version when the offer was read. A step later, it is stale.
	offerFor string
	route    Route
	ready    ready
	// routed is set once there has been a route.
	routed bool
}

// NewUpgrade returns an upgrade whose first observation must be a Reading. earlier may be empty.
func NewUpgrade(desired Desired, earlier Record) Upgrade {
	return Upgrade{desired: desired, Record: earlier}
}

// Next takes in what came of the last step and returns the next. It alters neither u nor seen.
//
//   - A write comes from the route's first stage, and from a reading made after the end of every pause
//     and of every operation that the upgrade has seen end.
//   - A write whose reply was lost is sent again only if a reading shows no operation for it.
//   - If the upgrade is gated, the first write of each step comes from a reading made after a health
//     check, and so does the end.
//   - After a failure or a refusal nothing is written, and what runs is followed to its end.
func (u Upgrade) Next(seen Observation) (Upgrade, Step) {
	u.Events, u.attempts, u.Record.Pools = nil, slices.Clone(u.attempts), maps.Clone(u.Record.Pools)
	switch seen := seen.(type) {
	case Reading:
		if step := u.takeReading(seen); step != nil {
			return u, step
		}
		u.findRoute()
	case Offer:
		u.offer, u.offerFor = seen, u.existing.ControlPlane.text
		u.findRoute()
	case Poll:
		u.takePoll(seen)
		if len(seen.Operations.blocking()) < len(seen.Operations) {
			return u, Read{}
		}
	case Answer:
		u.takeAnswer(seen)
	case Healthy:
		u.passed, u.checked = u.gateNow(), true
		u.Events = append(u.Events, "the health check has passed")
		return u, Read{}
	}
	return u, u.decide()
}

// takeReading returns the step that has to come before a route, if there is one.
func (u *Upgrade) takeReading(seen Reading) Step {
	if u.routed && seen.Cluster.Serial != u.existing.Serial {
		u.Refusals = nil
		u.Refusals.Addf(finding.Conflict, nil, "The cluster has been replaced",
			"It was deleted and created again while the upgrade ran.")
		return End{ErrStopped}
	}
	u.findLostWrite(seen.Cluster)
	u.existing = seen.Cluster.WithOperations(u.withOurs(seen.Cluster.Operations))
	u.readAt, u.lastWriteAt = seen.At, cmp.Or(u.lastWriteAt, seen.At)
	if u.settle(seen.At) {
		// The versions may have been read before the operation ended.
		return Read{}
	}
	u.existing = u.existing.Assess(u.Record)
	u.doubtSuccesses()
	if u.offerFor != u.existing.ControlPlane.text && !u.existing.Record().Meets(u.desired) {
		return ReadOffer{}
	}
	return nil
}

func (u *Upgrade) findRoute() {
	route, found := Plan(u.existing, u.offer, u.desired)
	if u.routed {
		// Once the upgrade is under way, a named pool may vanish like any other.
		found = conflicts(found)
	}
	if !u.stopping() {
		u.Refusals = append(found.Blocking(), route.Reversals(u.existing, u.Record)...)
	}
	u.route, u.routed, u.Record = route, true, u.existing.Record()
	u.ready = route.ready(u.existing, u.desired.Policy, u.ready.round)
	if len(route) > 0 && len(u.Refusals) == 0 {
		u.join(route[0].Pools)
	}
}

func (u Upgrade) stopping() bool { return len(u.Refusals) > 0 || u.has(Failed) }

func (u Upgrade) decide() Step {
	wait := u.Waiting()
	hasRoom := u.limit == 0 || len(wait.Operations) < u.limit
	mayWrite := !u.stopping() && len(u.ready.writes) > 0 && wait.Until.IsZero() && hasRoom
	switch {
	case mayWrite && !u.mustCheck():
		return u.ready.writes[0]
	case mayWrite && len(wait.Operations) == 0:
		// Nodes come and go during any upgrade, so the check waits for them all.
		return Check{Wave: u.ready.wave, Route: u.route.Pools()}
	case u.has(Running):
		return wait
	case u.stopping():
		return End{ErrStopped}
	case len(u.route) == 0 && u.mustCheck():
		return Check{}
	case len(u.route) == 0:
		return End{}
	}
	return wait
}

// Waiting returns all that stands in the upgrade's way.
func (u Upgrade) Waiting() Wait {
	wait := Wait{Operations: u.existing.Operations.blocking(), Since: u.lastWriteAt, Ours: u.has(Running)}
	var things []string
	for _, op := range wait.Operations {
		things = append(things, op.String())
	}
	soakEnd := u.soakEnd()
	switch {
	case u.stopping():
	case len(u.route) > 0 && !u.route[0].Emulated.IsZero():
		// Only a reading shows the end of it.
		things, wait.Operations = append(things, u.route[0].awaited()), nil
	case len(u.ready.writes) == 0:
	case u.readAt.Before(soakEnd):
		wait.Until = soakEnd
		things = append(things, fmt.Sprintf("the soak after %s to end at %s",
			cmp.Or(strings.Join(u.ready.after, ", "), "the last upgrade"), soakEnd.UTC().Format(time.RFC3339)))
	case u.readAt.Before(u.LastAnswer.RetryAt):
		things, wait.Until = append(things, "GKE to accept "+u.ready.writes[0].String()), u.LastAnswer.RetryAt
	}
	wait.For = strings.Join(things, "; ")
	return wait
}

// soakEnd goes by the operations of the earlier waves or, before the control plane's next minor, by
// all upgrades. So a soak outlasts the apply that began it.
func (u Upgrade) soakEnd() time.Time {
	var end time.Time
	nextMinor := len(u.route) > 0 && u.route[0].ControlPlane.minor > u.existing.ControlPlane.minor
	for _, op := range u.existing.Operations {
		counts := op.Type == upgradeNodes && (nextMinor || slices.Contains(u.ready.after, op.Pool)) ||
			op.Type == upgradeMaster && nextMinor
		if counts && op.Outcome == Succeeded && u.desired.Soak > 0 && op.Ended.Add(u.desired.Soak).After(end) {
			end = op.Ended.Add(u.desired.Soak)
		}
	}
	return end
}
