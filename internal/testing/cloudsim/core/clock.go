package core

import (
	"slices"
	"sync"
	"time"
)

// defaultDuration is long enough for a client to see an operation running.
const defaultDuration = 10 * time.Millisecond

// clock ends operations. Tests script it by a part of the target's id; see Mentions.
type clock struct {
	durations []scripted[time.Duration]
	outcomes  []scripted[string]
	holds     []*string
	running   []*pending
	closed    bool
}

type scripted[T any] struct {
	part  string
	value T
}

type pending struct {
	target string
	due    bool
	finish func()
}

func newClock() clock { return clock{durations: []scripted[time.Duration]{{"", defaultDuration}}} }

// Schedule starts an operation on target and returns how long it will take unless held. finish
// runs under the lock, with the outcome that FailNext scripted or "" for success.
func (s *Store) Schedule(r *Request, target string, finish func(outcome string)) time.Duration {
	c := &s.clock
	var outcome string
	applies := func(o scripted[string]) bool { return Mentions(target, o.part) }
	if i := slices.IndexFunc(c.outcomes, applies); i >= 0 && !r.Instant {
		outcome = c.outcomes[i].value
		c.outcomes = slices.Delete(c.outcomes, i, i+1)
	}
	op := &pending{target: target, due: r.Instant, finish: func() { finish(outcome) }}
	c.running = append(c.running, op)
	if r.Instant {
		op.target = ""
		return 0
	}
	duration := c.durations[slices.IndexFunc(c.durations, func(d scripted[time.Duration]) bool {
		return Mentions(target, d.part)
	})].value
	time.AfterFunc(duration, func() {
		s.Lock()
		defer s.Unlock()
		op.due = true
		s.FinishDue()
	})
	return duration
}

// FinishDue ends the operations that are due and not held. A cloud calls it after each handler.
func (s *Store) FinishDue() {
	c := &s.clock
	for !c.closed {
		i := slices.IndexFunc(c.running, func(op *pending) bool {
			return op.due &&
				(op.target == "" || !slices.ContainsFunc(c.holds, func(part *string) bool { return Mentions(op.target, *part) }))
		})
		if i < 0 {
			return
		}
		op := c.running[i]
		c.running = slices.Delete(c.running, i, i+1)
		op.finish()
	}
}

// SetDuration sets how long later operations take when their target mentions part ("" for all).
func (s *Store) SetDuration(part string, d time.Duration) {
	s.Lock()
	defer s.Unlock()
	s.clock.durations = slices.Insert(s.clock.durations, 0, scripted[time.Duration]{part, d})
}

// FailNext gives the next operation whose target mentions part an outcome other than success.
// Each cloud says which outcomes it knows.
func (s *Store) FailNext(part, outcome string) {
	s.Lock()
	defer s.Unlock()
	s.clock.outcomes = append(s.clock.outcomes, scripted[string]{part, outcome})
}

// FailNone forgets the failures that were scripted and have not happened.
func (s *Store) FailNone() {
	s.Lock()
	defer s.Unlock()
	s.clock.outcomes = nil
}

// Hold keeps operations whose target mentions part running until release is called.
func (s *Store) Hold(part string) (release func()) {
	s.Lock()
	defer s.Unlock()
	s.clock.holds = append(s.clock.holds, &part)
	return sync.OnceFunc(func() {
		s.Lock()
		defer s.Unlock()
		s.clock.holds = slices.DeleteFunc(s.clock.holds, func(hold *string) bool { return hold == &part })
		s.FinishDue()
	})
}

// Running returns the targets of the operations that have not ended.
func (s *Store) Running() []string {
	s.Lock()
	defer s.Unlock()
	var targets []string
	for _, op := range s.clock.running {
		targets = append(targets, op.target)
	}
	return targets
}

// Settle ends every operation that is not held, without waiting for its time.
func (s *Store) Settle() {
	s.Lock()
	defer s.Unlock()
	for _, op := range s.clock.running {
		op.due = true
	}
	s.FinishDue()
}

// Close stops the clock.
func (s *Store) Close() {
	s.Lock()
	defer s.Unlock()
	s.clock.closed = true
}
