//go:build unix

package acctest

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

// Later defines local.later, an empty string that is unknown until apply.
const Later = `
resource "terraform_data" "later" { input = "" }
locals { later = terraform_data.later.output }
`

// Promises holds a resource to the promises in docs/guides/promises.md, as far as they are alike
// for every resource.
func Promises(t *testing.T, s Subject) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"01_one_apply":            s.oneApply,
		"01_unknown_on_create":    s.unknownOnCreate,
		"02_refuse_at_plan":       s.refuseAtPlan,
		"03_others_kept":          s.othersKept,
		"04_stale_plan":           s.stalePlan,
		"05_killed":               func(t *testing.T) { s.resumes(t, Kill) },
		"05_ctrl_c":               func(t *testing.T) { s.resumes(t, CtrlC) },
		"05_lost_reply":           s.lostReply,
		"06_wait_out_others":      s.waitsOut,
		"07_spelling":             s.spelling,
		"08_hand_overs":           s.handOvers,
		"09_gone_means_gone":      s.gone,
		"10_secrets":              s.secrets,
		"released_state_is_valid": s.releasedState,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

var ourWrite = cloudsim.Ours(cloudsim.Write)

func (s Subject) oneApply(t *testing.T) {
	tf := s.applied(t)
	tf.Check(s.Kept)
	if s.After == "" {
		tf.Config("")
	} else {
		tf.Config(Later + s.block("it", s.Unknown))
	}
	tf.Apply()
	tf.WantWrites(s.Writes)
	tf.Check(s.Changed)
	tf.PlanEmpty()
}

func (s Subject) unknownOnCreate(t *testing.T) {
	tf := s.seeded(t).Config(Later + s.block("it", s.Unknown))
	tf.Apply()
	tf.PlanEmpty()
}

func (s Subject) refuseAtPlan(t *testing.T) {
	tf := s.seeded(t).Config(s.block("it", s.Invalid))
	tf.PlanFails().Shows(s.Refusals...)
	tf.WantWrites(0)
}

func (s Subject) othersKept(t *testing.T) {
	tf := s.edited(t)
	tf.Sim.Intercept(ourWrite, 1, cloudsim.Before(func() { s.Rival(tf.Sim) }))
	tf.Apply()
	tf.Check(s.Changed)
	tf.Check(s.RivalKept)
}

func (s Subject) stalePlan(t *testing.T) {
	tf := s.edited(t)
	tf.Plan("-out=saved")
	s.Unsafe(tf.Sim)
	result := tf.ApplyFails("saved")
	result.Output = strings.ToLower(result.Output)
	result.Shows(strings.ToLower(cmp.Or(s.Stop, "plan again")))
	tf.WantWrites(0)
}

func (s Subject) resumes(t *testing.T, signal syscall.Signal) {
	tf := s.edited(t)
	if result := tf.ApplyInterrupted(signal, ourWrite); result.Code == 0 {
		t.Fatalf("the interrupted apply succeeded:\n%s", result.Output)
	}
	tf.Apply()
	tf.Check(s.Changed)
	tf.WantWrites(s.Writes)
	tf.PlanEmpty()
}

func (s Subject) lostReply(t *testing.T) {
	tf := s.edited(t)
	tf.Sim.Intercept(ourWrite, 1, cloudsim.DropReply)
	tf.Apply()
	tf.Check(s.Changed)
	tf.WantWrites(s.Writes)
}

func (s Subject) waitsOut(t *testing.T) {
	const brief = "timeouts {\n  update = \"3s\"\n  delete = \"3s\"\n}"
	tf := s.applied(t)

	tf.Config(s.block("it", s.After))
	remove := tf.Sim.Intercept(ourWrite, cloudsim.Always, cloudsim.Refuse(http.StatusForbidden, "Forbidden"))
	tf.ApplyFails().Shows("HTTP 403")
	seen := map[string]bool{}
	for _, r := range tf.Sim.Requests(ourWrite) {
		if seen[r.Path] {
			t.Fatalf("a write that was refused for good was sent again: %v", r)
		}
		seen[r.Path] = true
	}
	remove()

	if s.After == "" {
		tf.Config(s.block("it", s.Before+"\n"+brief)).Apply()
		tf.Config("")
	} else {
		tf.Config(s.block("it", s.After+"\n"+brief))
	}
	remove = tf.Sim.Intercept(ourWrite, cloudsim.Always, cloudsim.Throttle(0))
	result := tf.ApplyFails()
	result.Output = strings.ToLower(result.Output)
	result.Shows("timed out waiting for", strings.ToLower(s.Label))
	remove()

	if s.After == "" {
		tf.Config(s.block("it", s.Before)).Apply()
	}
	tf.Config(s.block("it", s.After))
	tf.Sim.Intercept(ourWrite, 1, cloudsim.Throttle(1))
	tf.Apply()
	tf.Check(s.Changed)
	throttled := tf.Sim.Requests(func(r cloudsim.Request) bool { return ourWrite(r) && r.Status == http.StatusTooManyRequests })[0]
	for _, r := range tf.Sim.Requests(ourWrite.To(throttled.Path + "$")) {
		if gap := r.Time.Sub(throttled.Time); gap > 0 && gap < time.Second {
			t.Fatalf("%v came %v after a Retry-After of 1 s", r, gap)
		}
	}
}

func (s Subject) spelling(t *testing.T) {
	tf := s.applied(t)
	tf.Sim.Azure.Respell(true)
	tf.Sim.Google.Respell(true)
	tf.PlanEmpty()
	tf.Config(s.block("it", s.Respelled)).Apply().Omits("must be replaced")
	tf.WantWrites(0)
	tf.PlanEmpty()
	if s.Drift != nil {
		s.Drift(tf.Sim)
		tf.Plan()
	}
}

func (s Subject) handOvers(t *testing.T) {
	tf := s.applied(t)
	tf.Apply("-replace=" + s.address()).Shows("1 added, 0 changed, 1 destroyed")
	tf.WantWrites(0)
	tf.Config(s.block("it", s.Before+"\nlifecycle { create_before_destroy = true }")).Apply("-replace=" + s.address())
	tf.WantWrites(0)
	tf.Check(s.Kept)
	// A rename may remove entries before it adds them again, but must end with all of them.
	tf.Config(s.block("renamed", s.Before)).Apply()
	tf.Check(s.Kept)
	tf.PlanEmpty()
}

func (s Subject) gone(t *testing.T) {
	tf := s.applied(t)
	for status, code := range map[int]string{
		http.StatusUnauthorized: "ExpiredAuthenticationToken", http.StatusForbidden: "AuthorizationFailed", http.StatusBadGateway: "BadGateway",
	} {
		remove := tf.Sim.Intercept(cloudsim.Ours(cloudsim.Read), cloudsim.Always, cloudsim.Refuse(status, code))
		tf.ApplyFails("-refresh-only").Shows(code)
		if remove(); tf.State(s.address()) == nil {
			t.Fatalf("a %d removed the resource from state", status)
		}
	}
	before := tf.Read("terraform.tfstate")
	s.Vanish(tf.Sim)
	tf.Apply("-refresh-only")
	if tf.State(s.address()) != nil {
		t.Fatal("the resource is still in state although its object is gone")
	}
	tf.File("terraform.tfstate", before)
	tf.Apply("-destroy", "-refresh=false").Shows("1 destroyed")
}

func (s Subject) secrets(t *testing.T) {
	tf := s.edited(t)
	tf.Env = append(tf.Env, "TF_LOG_PROVIDER=TRACE", "TF_LOG_PATH=provider.log")
	// Settings of the other cloud that would fail if they were so much as read.
	tf.Env = append(tf.Env, map[cloudsim.Cloud][]string{
		cloudsim.Azure:  {"GOOGLE_OAUTH_ACCESS_TOKEN=", "USER_PROJECT_OVERRIDE=perhaps"},
		cloudsim.Google: {"ARM_CLIENT_SECRET_FILE_PATH=no-such-file", "ARM_USE_MSI=perhaps"},
	}[s.Cloud]...)
	output := tf.Apply().Output
	log := tf.Read("provider.log")
	if !strings.Contains(log, "HTTP request") {
		t.Fatal("the log shows no HTTP request")
	}
	for _, secret := range cloudsim.Secrets() {
		for place, text := range map[string]string{"log": log, "output": output, "state": tf.Read("terraform.tfstate")} {
			if strings.Contains(text, secret) {
				t.Errorf("the %s holds the secret %q", place, secret)
			}
		}
	}
	if others := tf.Sim.Requests(func(r cloudsim.Request) bool { return r.Cloud != s.Cloud }); len(others) > 0 {
		t.Errorf("requests went beyond %s: %v", s.Cloud, others)
	}
}

// releasedState plans with each state file that a release wrote for Before. Set
// INORDER_NEW_FIXTURE to a version to add one; never change those that exist.
func (s Subject) releasedState(t *testing.T) {
	tf := s.applied(t)
	dir := filepath.Join("testdata", "state", s.Type)
	if version := os.Getenv("INORDER_NEW_FIXTURE"); version != "" {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, version+".json"), []byte(tf.Read("terraform.tfstate")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s holds no state file: run this test once with INORDER_NEW_FIXTURE set to the version", dir)
	}
	for _, file := range files {
		state, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		// The two CLIs give a provider's short address different hosts.
		host := func(state string) string {
			_, rest, _ := strings.Cut(state, `provider[\"`)
			host, _, _ := strings.Cut(rest, "/")
			return host
		}
		tf.File("terraform.tfstate", strings.ReplaceAll(string(state), host(string(state)), host(tf.Read("terraform.tfstate"))))
		tf.PlanEmpty()
	}
}
