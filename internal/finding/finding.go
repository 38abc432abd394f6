// Package finding is how planners and reads say what is wrong or worth knowing. A finding states
// what kind of thing was found. Whether that is an error or a warning depends on the moment, which
// only the kit knows.
package finding

import (
	"errors"
	"fmt"
	"slices"
)

// ErrGone is the cloud's own word that a resource's parent does not exist. Never use it for
// something that the parent refers to, nor for a proxy's 404.
var ErrGone = errors.New("it does not exist")

// Kind says what a finding means for a change.
type Kind int

const (
	// Invalid is a request that cannot be met as it is written. It is refused whenever it is seen.
	Invalid Kind = iota
	// Conflict is something in the cloud that forbids the change. It refuses an edit and stops an
	// apply, but not the plan of an unchanged configuration or of a destroy.
	Conflict
	// Missing is something that the same apply may still create or put right. It stops the apply
	// if it is still so before the first write.
	Missing
	// Notice stops nothing.
	Notice
)

// Finding is one thing to tell the user.
type Finding struct {
	Kind Kind
	// At is the attribute concerned, or empty for the whole resource.
	At Path
	// Title names its object, because Terraform folds equal titles into one.
	Title string
	// Detail says, in whole sentences, what was found and what to do. The kit adds what happens
	// next, such as that the apply stopped.
	Detail string
}

// List is some findings. As an error, it ends an apply loop with its findings intact.
type List []Finding

// Addf adds a finding whose detail is formatted.
func (l *List) Addf(kind Kind, at Path, title, format string, args ...any) {
	*l = append(*l, Finding{Kind: kind, At: at, Title: title, Detail: fmt.Sprintf(format, args...)})
}

// Blocking returns the findings that forbid a write: all but the notices.
func (l List) Blocking() List {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return f.Kind == Notice })
}

// Err returns the blocking findings as an error, or nil if there are none.
func (l List) Err() error {
	if blocking := l.Blocking(); len(blocking) > 0 {
		return blocking
	}
	return nil
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, f := range l {
		lines[i] = f.Title + ": " + f.Detail
	}
	return Paragraphs(lines...)
}
