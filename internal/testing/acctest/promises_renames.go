//go:build unix

package acctest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// The tests in this file keep Before declared throughout, so any write at all would be a gap.

// untouched checks that the last step made no write, and left what Before made.
func (s Subject) untouched(tf *Terraform) {
	tf.t.Helper()
	tf.WantWrites(0)
	tf.Check(s.Kept)
}

// refused checks that the plan fails because Before's entries are given up and still declared.
func (s Subject) refused(tf *Terraform, args ...string) Result {
	tf.t.Helper()
	result := tf.PlanFails(args...).Shows(GivenUp).Shows(s.Keys...)
	if s.Entries != nil && !core.Mentions(result.Output, s.Entries.Parent) {
		tf.t.Fatalf("the refusal does not name %s:\n%s", s.Entries.Parent, result.Output)
	}
	return result
}

func (s Subject) moved(from, to string) string {
	return fmt.Sprintf("moved {\n  from = %s.%s\n  to = %[1]s.%[3]s\n}\n", s.Type, from, to)
}

func (s Subject) removed(name string) string {
	return fmt.Sprintf("removed {\n  from = %s.%s\n  lifecycle { destroy = false }\n}\n", s.Type, name)
}

func (s Subject) rename(t *testing.T) {
	tf := s.applied(t).Config(s.block("second", s.Before))
	s.refused(tf, "-parallelism=1").Shows("moved {", "removed {")
	tf.Config(s.block("second", s.Before) + s.moved("it", "second")).ApplySaved()
	s.untouched(tf)

	tf.Config(s.block("third", s.Before) + s.removed("second")).ApplySaved()
	s.untouched(tf)
	tf.PlanEmpty()

	// One of two resources that declare the entries is deleted, and the other is unchanged.
	tf.Config(s.block("third", s.Before) + s.block("fourth", s.Before)).ApplySaved()
	s.untouched(tf)
	s.refused(tf.Config(s.block("third", s.Before))).Shows("removed {")
	tf.Config(s.block("third", s.Before) + s.removed("fourth")).ApplySaved()
	s.untouched(tf)

	s.refused(tf.Config(s.block("fifth", s.Before)), "-destroy").Shows("terraform destroy -refresh=false")
	tf.ApplySaved("-destroy", "-refresh=false").Shows("1 destroyed")
	switch {
	case s.actsOnDestroy():
		tf.Check(s.Changed)
	case s.Entries != nil:
		s.watch(tf, s.Entries.Parent).holds()
	}
}

func (s Subject) renameWithoutEntries(t *testing.T) {
	tf := s.applied(t).Config(s.block("renamed", s.Before))
	tf.ApplySaved()
	s.untouched(tf)
	tf.PlanEmpty()
}

// noBlockOfItsOwn gives entries up where only the provider's release can spare them.
func (s Subject) noBlockOfItsOwn(t *testing.T) {
	each := func(keys ...string) string {
		return s.block("it", "for_each = toset("+list(keys...)+")\n"+s.Before)
	}
	tf := s.seeded(t).Config(each("a", "b"))
	tf.Apply()
	spared := func(config string) {
		t.Helper()
		provider := s.refused(tf.Config(config)).advisedProvider()
		tf.Config(provider+config).ApplySaved().Shows("The provider's release", "1 destroyed")
		s.untouched(tf)
	}
	spared(each("a"))
	spared(each("c"))
	tf.leaveDeposed()
	spared(each("c"))
	tf.Config(each("c")).PlanEmpty()
}

// leaveDeposed copies the only instance in state to a deposed object, as create_before_destroy
// leaves one when it is interrupted between its two steps.
func (tf *Terraform) leaveDeposed() {
	tf.t.Helper()
	state, err := core.Parse([]byte(tf.Read(stateFile)))
	if err != nil {
		tf.t.Fatal(err)
	}
	resource := state.List("resources")[0]
	current := resource.List("instances")[0]
	deposed := current.Clone()
	deposed["deposed"] = "00000001"
	resource["instances"] = []core.Doc{current, deposed}
	state["resources"] = []core.Doc{resource}
	tf.File(stateFile, state.JSON())
}

// list writes a list of strings in Terraform's language.
func list(keys ...string) string { return `["` + strings.Join(keys, `", "`) + `"]` }
