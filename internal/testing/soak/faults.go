package soak

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// faults are what goes wrong in one apply.
type faults struct {
	names            []string
	kill             cloudsim.Match
	killAfterServing bool
	undo             []func()

	mu sync.Mutex
	// excused holds a phrase of the error that each fault may cause, from when it strikes.
	// Throttling, 5xx and lost messages may cause none.
	excused        []string
	rival, failure atomic.Bool
}

// injectFaults puts up to three faults at random requests of the next apply.
func (r *run) injectFaults() *faults {
	store := r.sim.Azure.Store
	if r.Cloud == cloudsim.Google {
		store = r.sim.Google.Store
	}
	f := &faults{undo: []func(){store.FailNone}}
	for range r.rng.IntN(4) {
		// Writes are few among the requests, and most faults matter only there.
		skip := r.rng.IntN(1 + r.rng.IntN(24))
		at := cloudsim.Ours(cloudsim.Read, cloudsim.Write, cloudsim.Poll).Skip(skip)
		where := fmt.Sprint("request ", skip+1)
		if r.rng.IntN(2) == 0 {
			at, where = cloudsim.Ours(cloudsim.Write).Skip(skip/3), fmt.Sprint("write ", skip/3+1)
		}
		var name string
		var fault cloudsim.Fault
		switch r.rng.IntN(9) {
		case 0:
			name, fault = "throttling", cloudsim.Throttle(0)
		case 1:
			name, fault = "503", cloudsim.Refuse(http.StatusServiceUnavailable, "ServiceUnavailable")
		case 2:
			name, fault = "500 after serving", func(request cloudsim.Request, serve func() core.Reply) core.Reply {
				serve()
				return cloudsim.Refuse(http.StatusInternalServerError, "InternalServerError")(request, serve)
			}
		case 3:
			name, fault = "dropped request", cloudsim.DropRequest
		case 4:
			name, fault = "dropped reply", cloudsim.DropReply
		case 5, 6:
			name, fault = "rival", cloudsim.Before(func() {
				f.rival.Store(true)
				f.excuse("plan again")
				r.locked(r.world.Rival)
			})
		case 7:
			outcome := r.Failures[r.rng.IntN(len(r.Failures))]
			name, fault = "operation "+outcome, cloudsim.Before(func() {
				f.failure.Store(true)
				f.excuse(cmp.Or(r.FailureSays[outcome], outcome))
				store.FailNext("", outcome)
			})
		default:
			name, f.kill, f.killAfterServing = "kill", at, r.rng.IntN(2) == 0
		}
		f.names = append(f.names, name+" at "+where)
		if fault != nil {
			f.undo = append(f.undo, r.sim.Intercept(at, 1, fault))
		}
	}
	return f
}

func (f *faults) clear() {
	for i := len(f.undo) - 1; i >= 0; i-- {
		f.undo[i]()
	}
}

func (f *faults) excuse(phrase string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.excused = append(f.excused, strings.ToLower(phrase))
}

// explain reports whether each of an apply's errors is one that a fault should cause.
func (f *faults) explain(err error) bool {
	var joined interface{ Unwrap() []error }
	switch {
	case errors.Is(err, protocol.ErrInconsistent):
		return false
	case errors.Is(err, protocol.ErrKilled):
		return true
	case errors.As(err, &joined):
		return !slices.ContainsFunc(joined.Unwrap(), func(one error) bool { return !f.explain(one) })
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(f.excused, func(phrase string) bool { return strings.Contains(text, phrase) })
}
