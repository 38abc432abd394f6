// Package soak runs seeded random edits of one resource through the provider protocol while the
// cloud misbehaves, and holds each run to the promises.
package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

const (
	defaultRuns = 12
	editsPerRun = 3
	// Runs spend most of their time waiting, so many go at once.
	runsAtOnce = 24
	runTimeout = 5 * time.Minute
)

// Scenario describes a resource to the soak.
type Scenario struct {
	Type  string
	Cloud cloudsim.Cloud
	// Failures are the outcomes, for FailNext, with which an operation may end.
	Failures []string
	// RedoesFailures says that the resource, when it has no state, takes any failed operation for
	// its own unfinished work. It is then replaced only while none has failed.
	RedoesFailures bool
	// Invalid holds attributes that make any configuration invalid.
	Invalid protocol.Config
	// New seeds a cloud with a random parent object.
	New func(rng *rand.Rand, sim *cloudsim.Sim) World
}

// World is one run's own model of what should be in the cloud. Its methods are never called at once.
type World interface {
	// Edit returns the next configuration, which must be valid.
	Edit() protocol.Config
	// Rival makes another party's change, which must leave the configuration valid. It is called
	// in the middle of our requests, so the cloud may be busy and refuse it.
	Rival()
	// Converged checks that the cloud is as the last Edit asks, that all that others made is
	// there, and that no state in its history was unsafe.
	Converged() error
	// Destroyed checks the same once the resource has been destroyed.
	Destroyed() error
}

// Run soaks a resource. INORDER_SOAK_RUNS sets the number of runs, and INORDER_SOAK_SEED the
// first seed. A seed fixes the edits and the faults, though not how goroutines interleave.
func Run(t *testing.T, scenario Scenario) {
	t.Parallel()
	first, runs := number(t, "INORDER_SOAK_SEED", 1), number(t, "INORDER_SOAK_RUNS", defaultRuns)
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(runsAtOnce)
	for seed := first; seed < first+runs && ctx.Err() == nil; seed++ {
		group.Go(func() error {
			if err := newRun(scenario, seed).play(t.Context()); err != nil {
				return fmt.Errorf("repeat with: make soak SEED=%d RUNS=1 TESTFLAGS='-run %s'\n%w", seed, t.Name(), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d runs of %s from seed %d", runs, scenario.Type, first)
}

func number(t *testing.T, variable string, fallback uint64) uint64 {
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

type run struct {
	Scenario
	sim      *cloudsim.Sim
	resource *protocol.Resource
	rng      *rand.Rand
	story    []string
	killed   bool // in this step
	failed   bool // an operation, in any step

	mu    sync.Mutex // guards world
	world World
}

func newRun(scenario Scenario, seed uint64) *run {
	sim := cloudsim.Start()
	return &run{
		Scenario: scenario, sim: sim, resource: protocol.NewResource(sim, scenario.Type),
		rng: rand.New(rand.NewPCG(seed, 0)), world: scenario.New(rand.New(rand.NewPCG(seed, 1)), sim),
	}
}

func (r *run) play(ctx context.Context) error {
	defer r.sim.Close()
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	for edit := range editsPerRun + 1 {
		var config protocol.Config
		check := r.world.Destroyed
		if edit < editsPerRun {
			r.locked(func() { config, check = r.world.Edit(), r.world.Converged })
		}
		r.story = append(r.story, fmt.Sprintf("edit %d: %v", edit+1, config))
		before := *r.resource
		err := r.step(ctx, config)
		switch {
		case err != nil:
		case config != nil:
			err = r.probe(ctx, config.Known())
		default:
			r.story = append(r.story, "destroy again, from the state before")
			err = before.Converge(ctx, nil)
		}
		if err == nil {
			r.locked(func() { err = check() })
		}
		if err != nil {
			for _, request := range r.sim.Requests(cloudsim.Ours(cloudsim.Write)) {
				r.story = append(r.story, request.String())
			}
			return fmt.Errorf("%w\n%s", err, strings.Join(r.story, "\n"))
		}
	}
	return nil
}

func (r *run) locked(act func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	act()
}

// step applies one edit under faults. If they gave it reason to stop, or let others act after it,
// one calm apply must finish the job.
func (r *run) step(ctx context.Context, config protocol.Config) error {
	existed := r.resource.State() != nil
	plan, err := r.plan(ctx, config)
	if err != nil {
		return err
	}
	weather := r.misbehave()
	if weather.kill != nil {
		err = r.resource.ApplyKilled(ctx, plan, weather.kill, weather.killAfterServing)
	} else {
		err = r.resource.Apply(ctx, plan)
	}
	weather.clear()
	r.killed = errors.Is(err, protocol.ErrKilled)
	r.story = append(r.story, fmt.Sprintf("faults: %v\napply: %v", weather.names, err))
	switch {
	case errors.Is(err, protocol.ErrInconsistent), err != nil && !weather.excuses(err):
		return fmt.Errorf("the apply should have got through its faults: %w", err)
	case err != nil && existed && r.resource.State() == nil:
		return errors.New("a failed apply removed the resource from state")
	}
	if err := r.discreet(); err != nil {
		return err
	}
	if weather.failure.Load() {
		// An operation that is doomed but still running would rightly fail the next apply too.
		r.sim.Settle()
		r.failed = true
	}
	if err != nil || weather.rival.Load() {
		if plan, err = r.plan(ctx, config); err == nil {
			err = r.resource.Apply(ctx, plan)
		}
		if err != nil {
			return fmt.Errorf("the next apply did not finish the job: %w", err)
		}
	}
	r.sim.Settle()
	return r.settled(ctx, config)
}

// plan must succeed and write nothing.
func (r *run) plan(ctx context.Context, config protocol.Config) (*protocol.Plan, error) {
	started := time.Now()
	plan, err := r.resource.Plan(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("a valid plan failed: %w", err)
	}
	for _, write := range r.sim.Writes() {
		// A killed provider's last requests may arrive late.
		if write.Time.After(started) && !r.killed {
			return nil, fmt.Errorf("a plan wrote: %v", write)
		}
	}
	return plan, nil
}

// settled checks that the next plan is empty, however the cloud spells its replies.
func (r *run) settled(ctx context.Context, config protocol.Config) error {
	respell := r.rng.IntN(2) == 0
	r.sim.Azure.Respell(respell)
	r.sim.Google.Respell(respell)
	plan, err := r.plan(ctx, config.Known())
	if err == nil && !plan.Empty() {
		err = fmt.Errorf("the next plan is not empty:\nstate:   %s\nplanned: %s", r.resource.State().JSON(), plan.Planned().JSON())
	}
	return err
}

// discreet checks that no secret has got out and no other cloud was asked.
func (r *run) discreet() error {
	text := r.resource.Diagnostics.String() + r.resource.State().JSON()
	for _, secret := range cloudsim.Secrets() {
		if strings.Contains(text, secret) {
			return fmt.Errorf("the secret %q is in a diagnostic or in state", secret)
		}
	}
	if others := r.sim.Requests(func(request cloudsim.Request) bool { return request.Cloud != r.Cloud }); len(others) > 0 {
		return fmt.Errorf("requests went beyond %s: %v", r.Cloud, others)
	}
	return nil
}
