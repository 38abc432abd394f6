package provider_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/summary"
	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// These tests run the files of the guide on reviewing and testing. Its check block is tested with nsg_check.

// reviewingExample returns a workspace with a copy of the example, which names its provider itself.
func reviewingExample(t *testing.T) *acctest.Terraform {
	t.Helper()
	tf := acctest.New(t)
	if err := os.CopyFS(tf.Dir, os.DirFS(acctest.RepoPath(t, "examples/reviewing-plans"))); err != nil {
		t.Fatal(err)
	}
	tf.File("versions.tf", "")
	return tf
}

func TestTheGuideListsEveryPhrase(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile(acctest.RepoPath(t, "templates/guides/reviewing-plans.md.tmpl"))
	if err != nil {
		t.Fatal(err)
	}
	var listed []summary.Phrase
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z ]+)` \\|").FindAllSubmatch(guide, -1) {
		listed = append(listed, summary.Phrase(row[1]))
	}
	if !slices.Equal(listed, summary.Phrases) {
		t.Errorf("the guide lists %q, want %q", listed, summary.Phrases)
	}
}

func TestTheGuidesTerraformTestsPass(t *testing.T) {
	t.Parallel()
	tf := reviewingExample(t)
	tf.Exits(0, "test", "-filter=tests/offline.tftest.hcl").Shows("2 passed, 0 failed")
	if requests := tf.Sim.Requests(cloudsim.Ours()); len(requests) > 0 {
		t.Errorf("the offline test asked the cloud: %v", requests)
	}
	nsg := "-var=network_security_group_id=" + tf.Sim.Azure.AddNSG("scratch")
	tf.Exits(0, "test", "-filter=tests/change.tftest.hcl", nsg).Shows("2 passed, 0 failed")
	tf.WantWrites(2)

	opening := strings.Replace(tf.Read("tests/change.tftest.hcl"), `/16"]`, `/16", "11.0.0.0/8"]`, 1)
	tf.File("tests/change.tftest.hcl", opening)
	tf.Exits(1, "test", "-filter=tests/change.tftest.hcl", nsg).Shows("now allowed: ", "1 passed, 1 failed")
}

func needJQ(t *testing.T) string {
	t.Helper()
	jq, err := exec.LookPath("jq")
	switch {
	case err == nil:
	case os.Getenv("CI") != "":
		t.Fatal("jq is not on the PATH, and CI must run the guide's policy")
	default:
		t.Skip("jq is not on the PATH")
	}
	return jq
}

func TestTheGuidesPolicyPassesOnlyRoutinePlans(t *testing.T) {
	t.Parallel()
	jq, tf := needJQ(t), reviewingExample(t)
	tf.File("terraform.tfvars", fmt.Sprintf("network_security_group_id = %q", tf.Sim.Azure.AddNSG("web")))
	// judge wants the policy to pass if no phrase is given, and otherwise to fail with each.
	judge := func(flag string, phrases ...string) {
		t.Helper()
		tf.Exits(0, "plan", "-out=plan", flag)
		plan, err := tf.Command("show", "-json", "plan").Output()
		if err != nil {
			t.Fatal(err)
		}
		policy := exec.CommandContext(t.Context(), jq, "-f", "policy.jq")
		policy.Dir, policy.Stdin = tf.Dir, bytes.NewReader(plan)
		output, err := policy.CombinedOutput()
		result := sandbox.NewResult(policy, string(output), err)
		lacks := func(phrase string) bool { return !result.Says(phrase) }
		if result.Code != min(len(phrases), 1) || slices.ContainsFunc(phrases, lacks) {
			t.Errorf("with %s the policy exited %d, and should have said %q:\n%s", flag, result.Code, phrases, output)
		}
	}
	const ruleSet = "inorder_azure_nsg_rule_set.web: "
	tf.Sim.Google.AddNetwork("old")
	tf.Sim.Google.AddFirewall("old", "k8s-web")
	tf.File("cleanup.tf", `resource "inorder_gcp_network_cleanup" "old" {
  network_id       = "projects/demo/global/networks/old"
  delete_firewalls = ["k8s-*"]
}`)
	judge("-refresh=true", ruleSet+"note: ")
	tf.Apply("plan")
	judge(`-var=admin_ranges=["10.2.0.0/16", "10.1.0.0/16"]`)
	judge(`-var=admin_ranges=["10.0.0.0/8"]`, ruleSet+"now allowed: ")
	judge("-destroy", ruleSet+"is destroyed or replaced", "old: deletes firewall rule k8s-web")
	unknown := strings.Replace(tf.Read("main.tf"), "var.admin_ranges", `["10.0.0.0/8${local.later}"]`, 1)
	tf.Config(unknown + acctest.Later)
	judge("-refresh=true", ruleSet+"last_change is unknown")
}
