package acctest

import (
	"fmt"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

// Subject describes a resource to the tests of the ten promises, which all turn on one change:
// from Before to After. Bodies are the inside of a resource block, without timeouts or lifecycle.
// Checks look at the cloud, never at Terraform's state.
type Subject struct {
	Type  string
	Cloud cloudsim.Cloud
	// Seed builds the parent object, with entries and fields that belong to others.
	Seed func(*cloudsim.Sim)

	Before string
	// After is empty for a resource that acts when it is destroyed.
	After string
	// Writes is how many writes the change takes.
	Writes int
	// Kept checks what Before made, and that everything of others' from Seed is there.
	Kept func(*cloudsim.Sim) error
	// Changed checks the same for After, and that the history shows nothing unsafe.
	Changed func(*cloudsim.Sim) error

	// Unknown means After (or Before, if After is empty), with values that hang on local.later:
	// an empty string that is unknown until apply.
	Unknown string
	// Respelled means Before, in other spellings.
	Respelled string
	// Invalid has several faults, and Refusals a phrase for each.
	Invalid  string
	Refusals []string

	// Rival makes another owner's change just before our first write, and RivalKept finds it.
	Rival     func(*cloudsim.Sim)
	RivalKept func(*cloudsim.Sim) error
	// Unsafe changes the cloud so that a saved plan of the change must stop, saying Stop or else
	// "plan again".
	Unsafe func(*cloudsim.Sim)
	Stop   string
	// Drift undoes part of Before behind Terraform's back. It is nil if there is nothing to undo.
	Drift func(*cloudsim.Sim)
	// Vanish removes the parent object.
	Vanish func(*cloudsim.Sim)
	// Label is how messages name the parent object, or the part of it that is written first.
	Label string

	// Lines is the last_change of the change. Audit looks at the cloud before an apply.
	Lines []string
	Audit func(*cloudsim.Sim) Audit

	// Keys are the entries that Before declares, as a refusal names them. It is nil for a resource
	// that gives nothing up when it is destroyed, whose rename therefore needs no refusal.
	Keys []string
	// Irreversible says that a rename which only may give them up is refused too.
	Irreversible bool
	// MovesInUpdate says that only an update can go to another parent, so -replace must know the parent.
	MovesInUpdate bool
	// UnknownParent means Before, with the parent's id hanging on local.later. It is required.
	UnknownParent string
	// Recreate deletes the parent and makes it again under its id, without what Before made.
	// It is nil if Before makes nothing. Recreated checks that all is back; if nil, Kept does.
	Recreate  func(*cloudsim.Sim)
	Recreated func(*cloudsim.Sim) error
	// Conflicts each make a live check of the applied Before fail: another owner takes a pinned
	// priority, or a validation call answers 503. The plan must warn, and destroy must work.
	Conflicts []func(*cloudsim.Sim)
	// Contested, if set, stands in for Before in those tests.
	Contested string
	// Entries is nil unless a configuration can add and drop entries one by one.
	Entries *Entries
}

// Entries lets the tests write configurations of their own, and follow each entry in the cloud.
type Entries struct {
	// Parent is the id of Before's parent, as the provider's release argument takes it.
	// OtherParent is a second one that Seed builds, or empty if the resource cannot move.
	Parent, OtherParent string
	// Keys are three entries. Any of them must be valid together, in one resource or in several,
	// and adding or dropping one must not change the others.
	Keys [3]string
	// Body declares the entries with those keys on the parent with that id.
	Body func(parent string, keys []string) string
	// Changed is Body with other content for the first of the keys. It is nil if entries have none.
	Changed func(parent string, keys []string) string
	// History returns the entries on a parent, other owners' left out, in every state so far.
	History func(sim *cloudsim.Sim, parent string) History
	// Removal picks the writes that take entries off Parent in a move to OtherParent. It is nil
	// if there is no such move, or if the writes that add the entries also remove them.
	Removal cloudsim.Match
	// ReleaseAndAdopt says that the resource has those two arguments. It needs Changed.
	ReleaseAndAdopt bool
}

// actsOnDestroy reports whether destroying the resource is its work, rather than undoing it.
func (s Subject) actsOnDestroy() bool { return s.After == "" }

func (s Subject) address() string { return s.Type + ".it" }

func (s Subject) block(name, body string) string {
	if body == "" {
		return ""
	}
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", s.Type, name, body)
}

// seeded returns a workspace on a seeded cloud.
func (s Subject) seeded(t *testing.T) *Terraform {
	t.Helper()
	tf := New(t)
	s.Seed(tf.Sim)
	return tf
}

// applied returns a workspace in which Before has been applied.
func (s Subject) applied(t *testing.T) *Terraform {
	t.Helper()
	tf := s.seeded(t)
	tf.Config(s.block("it", s.Before)).Apply()
	tf.Sim.ForgetRequests()
	return tf
}

// edited returns a workspace in which the change is still to be applied.
func (s Subject) edited(t *testing.T) *Terraform {
	t.Helper()
	return s.applied(t).Config(s.block("it", s.After))
}

// Check fails the test if the cloud is not as want says.
func (tf *Terraform) Check(want func(*cloudsim.Sim) error) {
	tf.t.Helper()
	if err := want(tf.Sim); err != nil {
		tf.t.Fatal(err)
	}
}
