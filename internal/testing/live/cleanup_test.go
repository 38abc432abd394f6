package live

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// rehearsal is a test that may fail without failing the one around it.
type rehearsal struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (r *rehearsal) Cleanup(f func())  { r.cleanups = append(r.cleanups, f) }
func (r *rehearsal) Fatal(args ...any) { r.Fatalf("%s", fmt.Sprint(args...)) }

func (r *rehearsal) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *rehearsal) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

// rehearse runs test and its clean-up on a simulator, and returns its failures.
func rehearse(t *testing.T, test func(testing.TB, *suite)) (sim *cloudsim.Sim, failures string) {
	if isLive() {
		t.Skip("This needs the simulator's faults.")
	}
	s, r := newSuite(t), &rehearsal{TB: t}
	var running sync.WaitGroup
	running.Go(func() { test(r, s) })
	running.Wait()
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	return s.sim, strings.Join(r.failures, "\n")
}

func TestCleanupFollowsAnInterrupt(t *testing.T) {
	sim, failures := rehearse(t, func(t testing.TB, s *suite) {
		var interrupt context.CancelFunc
		s.ctx, interrupt = context.WithCancel(s.ctx)
		a, g := s.azure(t), s.google(t)
		a.newMachine(t, a.newBalancer(t))
		g.newCluster(t, "main")
		interrupt()
		a.newNSG(t)
	})
	equal(t, "the test was cancelled", strings.Contains(failures, context.Canceled.Error()), true)
	equal(t, "what is left", leftovers(sim), nil)
}

func TestCleanupWaitsForAnInterruptedCreate(t *testing.T) {
	var release func()
	sim, _ := rehearse(t, func(t testing.TB, s *suite) {
		var interrupt context.CancelFunc
		s.ctx, interrupt = context.WithCancel(s.ctx)
		release = s.sim.Google.Hold("")
		s.sim.Intercept(cloudsim.By(core.Peer, cloudsim.Write), 1, cloudsim.After(interrupt))
		s.sim.Intercept(cloudsim.By(core.Peer, cloudsim.Poll), 1, cloudsim.Before(release))
		s.google(t).newBackend(t, "late")
	})
	release()
	sim.Settle()
	equal(t, "the backend was made", len(sim.Google.History("/backendServices/")) > 0, true)
	equal(t, "what is left", leftovers(sim), nil)
}

func TestCleanupFindsACreateWhoseReplyWasLost(t *testing.T) {
	sim, failures := rehearse(t, func(t testing.TB, s *suite) {
		s.sim.Intercept(cloudsim.By(core.Peer, cloudsim.Write), 1, cloudsim.DropReply)
		defer s.sim.Settle()
		s.google(t).newNetwork(t)
	})
	equal(t, "the test failed", failures != "", true)
	equal(t, "the network was made", len(sim.Google.History("/networks/")) > 0, true)
	equal(t, "what is left", leftovers(sim), nil)
}

func TestCleanupSparesWhatTheRunDidNotMake(t *testing.T) {
	var before []string
	sim, failures := rehearse(t, func(t testing.TB, s *suite) {
		g := s.google(t)
		taken := s.prefix + "-2-network"
		s.sim.Google.AddNetwork(taken)
		s.sim.Google.AddFirewall(taken, "theirs")
		before = leftovers(s.sim)
		g.newNetwork(t)
		s.sim.Google.AddFirewall(s.prefix+"-1-network", "gke-leftover")
		g.newNetwork(t)
	})
	equal(t, "the name was refused", strings.Contains(failures, "exists already"), true)
	equal(t, "what is left", leftovers(sim), before)
}

func TestCleanupNamesWhatItCannotDelete(t *testing.T) {
	var stuck string
	sim, failures := rehearse(t, func(t testing.TB, s *suite) {
		g := s.google(t)
		g.newBackend(t, "first")
		stuck = g.newBackend(t, "second")
		s.sim.Intercept(cloudsim.By(core.Peer, cloudsim.Write).To(stuck), cloudsim.Always,
			cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	})
	equal(t, "the backend is named", strings.Contains(failures, "LEFT BEHIND, delete it yourself: "+stuck), true)
	equal(t, "what is left", leftovers(sim), []string{stuck})
}
