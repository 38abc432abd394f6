package plan

import (
	"errors"
	"time"
)

// An upgrade is a dialogue. Upgrade.Next returns a Step, the caller carries it out, and what came of
// it is the Observation for the next call. Another kind of look at the cluster is another such pair.

// Step is a Read, ReadOffer, Check, Write, Wait or End.
type Step interface{ step() }

// Read asks for a Reading.
type Read struct{}

// ReadOffer asks for the Offer.
type ReadOffer struct{}

// Check asks for the health check, and for Healthy once that has passed. If it fails, the upgrade ends.
type Check struct {
	// Wave names the pools that are about to move, and Route all that are still to move.
	Wave, Route []string
}

// Write sends a version to a pool or, when Pool is empty, to the control plane. It asks for an Answer,
// and must be conditional on the last Reading.
type Write struct {
	Pool string
	To   Version
}

// Wait asks for a Poll of the operations after a while. It asks for a Reading instead if there are
// none, or when Until comes first.
type Wait struct {
	// For completes the sentence "timed out waiting for ...".
	For        string
	Operations Operations
	// Since is when the last write was sent, or else the upgrade began. Polls slow down from then on.
	Since time.Time
	// Until is the end of a pause, or zero.
	Until time.Time
	// Ours says that the wait is for the upgrade's own work, whose progress the Events tell.
	Ours bool
}

// End is the last step. Err is nil if every floor is met, and otherwise ErrStopped.
type End struct{ Err error }

// ErrStopped says that the upgrade's Account or Refusals explain why it ended early.
var ErrStopped = errors.New("the upgrade stopped, and started nothing new from then on")

func (Read) step()      {}
func (ReadOffer) step() {}
func (Check) step()     {}
func (Write) step()     {}
func (Wait) step()      {}
func (End) step()       {}

func (w Write) String() string {
	if w.Pool == "" {
		return "control plane to " + w.To.text
	}
	return "pool " + w.Pool + " to " + w.To.text
}

// Observation is a Reading, Offer, Poll, Answer or Healthy.
type Observation interface{ observation() }

// Reading is the cluster and its operations, not yet assessed, as read At a time or after it.
type Reading struct {
	At      time.Time
	Cluster Cluster
}

// Poll is how the operations of a Wait stood At a time.
type Poll struct {
	At         time.Time
	Operations Operations
}

// Healthy says that a Check has passed.
type Healthy struct{}

// Answer is what came of a Write.
type Answer struct {
	At      time.Time
	Write   Write
	Verdict Verdict
	// Operation is that of an Accepted write. The other fields are for the other verdicts.
	Operation Operation
	Err       error
	RetryAt   time.Time
	// Limit is GKE's limit on concurrent operations, if the answer states it.
	Limit int
}

func (Reading) observation() {}
func (Offer) observation()   {}
func (Poll) observation()    {}
func (Healthy) observation() {}
func (Answer) observation()  {}

// Verdict sorts the answers to a write.
type Verdict int

const (
	// Accepted has started an operation.
	Accepted Verdict = iota
	// Busy has changed nothing, and waiting cures it.
	Busy
	// Lost may or may not have been carried out.
	Lost
	// Unexplained is a refusal that the next read may explain, by a pool that has gone or an operation
	// that has begun. A second in a row is final.
	Unexplained
	// Rejected is final.
	Rejected
)
