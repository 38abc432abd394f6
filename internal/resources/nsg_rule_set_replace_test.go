package resources_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

const (
	ruleSetReplace      = "-replace=" + ruleSetType + ".it"
	ruleSetReplaceLater = "-replace=terraform_data.later"
)

// ruleSetLaterOn is a set whose NSG is unknown whenever terraform_data.later is replaced.
func ruleSetLaterOn(id, label, words, extra string) string {
	return strings.Replace(ruleSetBlock(label, words, extra), ruleSetNSG, id+"${local.later}", 1)
}

func TestNSGRuleSetIsReplacedWithoutAGapWhileValuesAreUnknown(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master", ruleSetOddRule())
	tf.Config(acctest.Later + ruleSetBlock("it", "a b c", "")).Apply()
	rule := func(name string) string { return ruleSetHCLRule(name, "22", "") }
	with := func(order, rules string) string {
		return `resource "` + ruleSetType + `" "it" {
			network_security_group_id = "` + ruleSetNSG + `"
			order = ` + order + "\nrules = {\n" + rules + "}\n}"
	}
	for _, step := range []struct {
		config string
		writes int
		want   string
	}{
		{ruleSetLaterOn(ruleSetNSG, "it", "a b c", ""), 0, "a=100 b=110 c=120"},
		// Unknown names, which turn out to be fewer.
		{with(`["a", "b"]`, rule("a")+rule(`"b${local.later}"`)), 1, "a=100 b=110"},
		// An unknown rule, which turns out to be null.
		{with(`["a", "b"]`, rule("a")+`b = local.later == "" ? null : `+ruleSetHCLBody("22", "")), 1, "a=100"},
		// An unknown port, which turns out to be an edit.
		{with(`["a"]`, ruleSetHCLRule("a", "23${local.later}", "")), 1, "a=100"},
	} {
		tf.Config(acctest.Later+step.config).Apply(ruleSetReplace, ruleSetReplaceLater)
		tf.WantWrites(step.writes)
		ruleSetWant(t, tf.Sim, step.want)
	}
	tf.PlanEmpty()
}

func TestNSGRuleSetReplacedOntoAnUnknownNSGLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	spare, twin := tf.Sim.Azure.AddNSG("spare"), tf.Sim.Azure.AddNSG("twin")
	move := func(to, extra string) *acctest.Terraform {
		// The twin has the same names and stays where it is: neither set may take the other's rules for its own.
		return tf.Config(acctest.Later + ruleSetLaterOn(to, "it", "a b", extra) + ruleSetLaterOn(twin, "twin", "a b", ""))
	}
	holds := func(master, other string) {
		t.Helper()
		ruleSetWant(t, tf.Sim, master)
		for id, want := range map[string]string{spare: other, twin: "a=100 b=110"} {
			if got := azure.Priorities(tf.Sim.Azure.Get(id)); got != want {
				t.Fatalf("%s holds %q, want %q", id, got, want)
			}
		}
	}
	move(ruleSetNSG, "").Apply()
	move(spare, "").Apply(ruleSetReplace, ruleSetReplaceLater, "-replace="+ruleSetType+".twin")
	holds("", "a=100 b=110")
	move(ruleSetNSG, "lifecycle { create_before_destroy = true }").Apply(ruleSetReplace, ruleSetReplaceLater)
	holds("a=100 b=110", "")
}

func TestNSGRuleSetSaysWhatAFailedReplacementLeaves(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	spare := tf.Sim.Azure.AddNSG("spare")
	tf.Config(acctest.Later + ruleSetBlock("it", "a b", "")).Apply()
	tf.Sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.Refuse(http.StatusForbidden, "AuthorizationFailed"))
	tf.Config(acctest.Later+ruleSetLaterOn(spare, "it", "a b", "")).ApplyFails(ruleSetReplace, ruleSetReplaceLater).
		Shows("Rules left for the replacement in rg/master: a, b")
	ruleSetWant(t, tf.Sim, "a=100 b=110")
}

func TestNSGRuleSetThatDeletesOthersCanBeRenamed(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	const strict = `unmanaged_rules = "delete"`
	tf.Config(ruleSetBlock("it", "a b", strict)).Apply()
	tf.Config(ruleSetBlock("renamed", "a b", strict)).Apply()
	ruleSetWant(t, tf.Sim, "a=100 b=110")
	tf.Config(ruleSetBlock("again", "a", strict)).PlanFails().Shows("would delete b,", "moved block")
}
