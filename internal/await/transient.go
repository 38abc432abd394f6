package await

import (
	"context"
	"errors"
	"time"
)

// transientError marks an error that waiting may cure.
type transientError struct {
	error
	after time.Duration
	fault bool // the request may have been carried out
	busy  bool // the server is working, and said so
}

func (e *transientError) Unwrap() error { return e.error }

// Busy marks a refusal that changed nothing: throttling, a stale etag, another operation.
// after is the server's Retry-After, or zero.
func Busy(err error, after time.Duration) error {
	return &transientError{error: err, after: after, busy: true}
}

// Down marks a request that was never sent, because the network or the sign-in service is down.
func Down(err error, after time.Duration) error {
	return &transientError{error: err, after: after}
}

// Fault marks a failure whose outcome is unknown: a 5xx, a lost reply, an overtaken operation.
func Fault(err error, after time.Duration) error {
	return &transientError{error: err, after: after, fault: true}
}

// IsTransient reports whether err is Busy, Down or a Fault.
func IsTransient(err error) bool {
	_, ok := errors.AsType[*transientError](err)
	return ok
}

// IsFault reports whether the request that gave err may have been carried out all the same.
func IsFault(err error) bool {
	e, ok := errors.AsType[*transientError](err)
	return ok && e.fault
}

// MayHaveLanded reports whether the write that gave err may have been carried out: it is a Fault,
// or its context ended while it was under way.
func MayHaveLanded(err error) bool {
	return IsFault(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// RetryAfter is how long the server that gave err asked to be left alone.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*transientError](err); ok {
		return e.after
	}
	return 0
}
