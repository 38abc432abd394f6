package cloud

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// watchInterval is the longest time between two looks at a canary's health.
const watchInterval = 10 * time.Second

// shift gives the canaries each weight in turn, and then writes the whole edit. The weights in the map
// are the only record of its progress.
func (a *applier) shift(ctx context.Context, canaries []plan.Canary) error {
	for _, percent := range a.edit.Shift.Remaining(canaries) {
		if err := a.weigh(ctx, canaries, percent); err != nil {
			return err
		}
		if err := a.watch(ctx, canaries, percent); err != nil {
			return err
		}
	}
	if err := a.commit(ctx, func(plan.Plan) (bool, error) { return false, nil }); err != nil || len(canaries) == 0 {
		return err
	}
	return a.watch(ctx, canaries, 100)
}

func (a *applier) weigh(ctx context.Context, canaries []plan.Canary, percent int) error {
	return a.update(ctx, func(m plan.Map) (plan.Map, error) {
		step := plan.Weigh(m, a.edit, canaries, percent)
		return step.Map, step.Problems.Err()
	})
}

// watch pauses, and puts all requests back if a new backend fails meanwhile.
func (a *applier) watch(ctx context.Context, canaries []plan.Canary, percent int) error {
	tflog.Info(ctx, "Pausing the shift", map[string]any{"percent": percent, "pause": a.edit.Shift.Pause.String()})
	what := fmt.Sprintf("the pause at %d%% to end", percent)
	for end := time.Now().Add(a.edit.Shift.Pause); ; {
		over := !time.Now().Before(end)
		failed, found, err := a.firstUnready(ctx, canaries, over)
		switch {
		case err != nil && (over || !await.IsTransient(err)):
			return fmt.Errorf("the shift stays at %d%%, and the next apply goes on from there: %w", percent, err)
		case failed != "":
			return a.putBack(ctx, canaries, fmt.Sprintf("%s failed at %d%% of the requests: %s", failed, percent, found))
		case over:
			return nil
		}
		if err := await.Sleep(ctx, what, min(time.Until(end), watchInterval)); err != nil {
			return err
		}
	}
}

// firstUnready returns a new backend that has failed. One that has only just been put to use may take
// until the pause is over to have a status.
func (a *applier) firstUnready(ctx context.Context, canaries []plan.Canary, over bool) (plan.Backend, health, error) {
	seen := map[plan.Backend]bool{}
	for _, c := range canaries {
		if seen[c.To] {
			continue
		}
		seen[c.To] = true
		found, err := a.health(ctx, c.To)
		if err != nil {
			return "", found, err
		}
		if !found.ready() && (over || found != unreported) {
			return c.To, found, nil
		}
	}
	return "", healthy, nil
}

func (a *applier) putBack(ctx context.Context, canaries []plan.Canary, why string) error {
	if err := a.weigh(ctx, canaries, 0); err != nil {
		return fmt.Errorf("%s, and its requests could not be put back: %w", why, err)
	}
	for _, c := range canaries {
		delete(a.Sent, c.Route)
	}
	return fmt.Errorf("%s. All shifted requests are back on their old backends", why)
}
