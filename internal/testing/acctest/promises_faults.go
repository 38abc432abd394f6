//go:build unix

package acctest

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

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
	throttled := tf.Sim.Requests(func(r cloudsim.Request) bool {
		return ourWrite(r) && r.Status == http.StatusTooManyRequests
	})[0]
	for _, r := range tf.Sim.Requests(ourWrite.To(throttled.Path + "$")) {
		if gap := r.Time.Sub(throttled.Time); gap > 0 && gap < time.Second {
			t.Fatalf("%v came %v after a Retry-After of 1 s", r, gap)
		}
	}
}
