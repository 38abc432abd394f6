//go:build unix

package acctest

import (
	"net/http"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

func (s Subject) gone(t *testing.T) {
	tf := s.applied(t)
	for status, code := range map[int]string{
		http.StatusUnauthorized: "ExpiredAuthenticationToken", http.StatusForbidden: "AuthorizationFailed",
		http.StatusBadGateway: "BadGateway",
	} {
		remove := tf.Sim.Intercept(cloudsim.Ours(cloudsim.Read), cloudsim.Always, cloudsim.Refuse(status, code))
		tf.ApplyFails("-refresh-only").Shows(code)
		remove()
		if tf.State(s.address()) == nil {
			t.Fatalf("a %d removed the resource from state", status)
		}
	}
	before := tf.Read(stateFile)
	s.Vanish(tf.Sim)
	tf.Apply("-refresh-only")
	if tf.State(s.address()) != nil {
		t.Fatal("the resource is still in state although its object is gone")
	}
	tf.File(stateFile, before)
	tf.Apply("-destroy", "-refresh=false").Shows("1 destroyed")
}

// notTheObject answers every read with a 200 that is not what was asked for.
func (s Subject) notTheObject(t *testing.T) {
	tf := s.edited(t)
	fails := func(args ...string) {
		t.Helper()
		defer tf.Sim.Intercept(cloudsim.Ours(cloudsim.Read), cloudsim.Always, blocked)()
		tf.ApplyFails(args...).Omits("panic", "Plugin did not respond")
		tf.WantWrites(0)
		if tf.State(s.address()) == nil {
			t.Fatalf("apply %v removed the resource from state", args)
		}
	}
	check := func() {
		t.Helper()
		fails("-refresh-only")
		// A resource without entries has nothing to read when it is destroyed.
		if s.Keys != nil {
			fails("-destroy", "-refresh=false")
		}
		tf.Plan("-out=saved")
		fails("saved")
	}
	check()
	tf.turnBlockedToNull()
	check()
	tf.Check(s.Kept)
}
