//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// mostApplies is how often a failing apply is repeated before the benchmark gives up.
const mostApplies = 30

// benchCase is one change, made in several ways. Ratios are to the first entrant.
type benchCase struct {
	name, title string
	// planOnly measures the plan and never applies it.
	planOnly bool
	// operations is how long the cloud's operations take during the change, if not the default.
	operations time.Duration
	entrants   []entrant
	// watch, if set, starts just before the change. Its outcome is added to the name of the row.
	watch func(*cloudsim.Sim) (outcome func() string, err error)
	// reached checks that the change has been made in the cloud.
	reached func(*cloudsim.Sim) error
}

type entrant struct {
	name string
	seed func(*cloudsim.Sim)
	// before is applied, unmeasured, unless it is empty.
	before, after string
}

type cost struct {
	outcome                                     string
	applies, writes, requests, polls, planLines int
	wall, cpu                                   time.Duration
	peakBytes                                   float64
}

func (c benchCase) measure(e entrant, tools sandbox.Tools, parent string) (cost, error) {
	var spent cost
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return spent, err
	}
	sim := cloudsim.Start()
	defer sim.Close()
	w, err := sandbox.New(dir, tools, sim)
	if err != nil {
		return spent, err
	}
	w.Env = append(w.Env, meterLog+"="+filepath.Join(dir, "before.peaks"))
	if e.seed != nil {
		e.seed(sim)
	}
	if e.before != "" {
		if err := converge(w, e.before, new(cost)); err != nil {
			return spent, fmt.Errorf("setting up: %w", err)
		}
	}
	outcome := func() string { return "" }
	if c.watch != nil {
		outcome, err = c.watch(sim)
		if err != nil {
			return spent, err
		}
	}
	if c.operations != 0 {
		sim.Azure.SetDuration("", c.operations)
		sim.Google.SetDuration("", c.operations)
	}
	sim.ForgetRequests()
	peaks := filepath.Join(dir, "after.peaks")
	w.Env = append(w.Env, meterLog+"="+peaks)

	if c.planOnly {
		err = plan(w, e.after, &spent)
	} else if err = converge(w, e.after, &spent); err == nil {
		err = c.reached(sim)
	}
	if err != nil {
		return spent, err
	}
	spent.outcome = outcome()
	for _, r := range sim.Requests(func(cloudsim.Request) bool { return true }) {
		switch r.Kind {
		case cloudsim.Poll:
			spent.polls++
		case cloudsim.Read, cloudsim.Write:
			spent.requests++
		}
		if r.Kind == cloudsim.Write && r.Accepted {
			spent.writes++
		}
	}
	spent.peakBytes, err = highestPeak(peaks)
	return spent, err
}

func plan(w *sandbox.Workspace, config string, spent *cost) error {
	if err := w.WriteFile("main.tf", config); err != nil {
		return err
	}
	if result := spent.run(w, "plan", "-detailed-exitcode"); result.Code != 2 {
		return fmt.Errorf("the plan shows no change:\n%s", result.Output)
	}
	return nil
}

// converge applies until an apply succeeds, as an operator would.
func converge(w *sandbox.Workspace, config string, spent *cost) error {
	if err := w.WriteFile("main.tf", config); err != nil {
		return err
	}
	for {
		spent.applies++
		result := spent.run(w, "apply", "-auto-approve")
		if result.Code == 0 {
			return nil
		}
		if spent.applies == mostApplies || result.PlanLines() == 0 {
			return fmt.Errorf("apply %d failed:\n%s", spent.applies, result.Output)
		}
	}
}

// run adds a command's cost. Plan lines are those of the first command.
func (c *cost) run(w *sandbox.Workspace, subcommand string, args ...string) sandbox.Result {
	start := time.Now()
	result := w.Run(subcommand, args...)
	c.wall += time.Since(start)
	if result.Process != nil {
		c.cpu += result.Process.UserTime() + result.Process.SystemTime()
	}
	if c.planLines == 0 {
		c.planLines = result.PlanLines()
	}
	return result
}

const tableHead = "| | Applies | Writes | Requests | Polls | Plan lines | Wall s | CPU s | Provider MB |\n" +
	"|---|--:|--:|--:|--:|--:|--:|--:|--:|"

func (c cost) figures() []float64 {
	return []float64{
		float64(c.applies), float64(c.writes), float64(c.requests), float64(c.polls), float64(c.planLines),
		c.wall.Seconds(), c.cpu.Seconds(), c.peakBytes / 1e6,
	}
}

func (c cost) row(name string, first cost) string {
	if c.outcome != "" {
		name += ": " + c.outcome
	}
	cells, base := []string{name}, first.figures()
	for i, figure := range c.figures() {
		cell := fmt.Sprintf([]string{"%.0f", "%.0f", "%.0f", "%.0f", "%.0f", "%.2f", "%.2f", "%.0f"}[i], figure)
		if base[i] != 0 {
			cell += fmt.Sprintf(" (%.1f)", figure/base[i])
		}
		cells = append(cells, cell)
	}
	return "| " + strings.Join(cells, " | ") + " |"
}
