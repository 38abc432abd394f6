package soak

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// weather is the faults of one apply.
type weather struct {
	names            []string
	rival, failure   atomic.Bool // set once they strike: a fault that is never reached excuses nothing
	kill             cloudsim.Match
	killAfterServing bool
	undo             []func()
}

// misbehave puts up to three faults at random requests of the next apply.
func (r *run) misbehave() *weather {
	store := map[cloudsim.Cloud]*core.Store{cloudsim.Azure: r.sim.Azure.Store, cloudsim.Google: r.sim.Google.Store}[r.Cloud]
	w := &weather{undo: []func(){store.FailNone}}
	for range r.rng.IntN(4) {
		// Writes are few among the requests, and most faults matter only there.
		skip := r.rng.IntN(1 + r.rng.IntN(24))
		at, where := cloudsim.Ours(cloudsim.Read, cloudsim.Write, cloudsim.Poll).Skip(skip), fmt.Sprint("request ", skip+1)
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
				w.rival.Store(true)
				r.locked(r.world.Rival)
			})
		case 7:
			outcome := r.Failures[r.rng.IntN(len(r.Failures))]
			name, fault = "operation "+outcome, cloudsim.Before(func() {
				w.failure.Store(true)
				store.FailNext("", outcome)
			})
		default:
			name, w.kill, w.killAfterServing = "kill", at, r.rng.IntN(2) == 0
		}
		w.names = append(w.names, name+" at "+where)
		if fault != nil {
			w.undo = append(w.undo, r.sim.Intercept(at, 1, fault))
		}
	}
	return w
}

func (w *weather) clear() {
	for i := len(w.undo) - 1; i >= 0; i-- {
		w.undo[i]()
	}
}

// excuses reports whether the apply had reason to stop. Throttling, 5xx and lost messages give none.
func (w *weather) excuses(err error) bool {
	return errors.Is(err, protocol.ErrKilled) || w.failure.Load() || w.rival.Load() && strings.Contains(strings.ToLower(err.Error()), "plan again")
}
