package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
)

// ErrUnhealthy is wrapped by the error of a check whose own timeout has passed.
var ErrUnhealthy = errors.New("the health check failed")

// AwaitHealthy returns once the nodes are Ready and the workloads available, and have been so for
// check.HealthyFor. Its error names what was not.
func (c *Client) AwaitHealthy(ctx context.Context, check health.Check) error {
	return c.Await(ctx, check, func(ctx context.Context) ([]string, error) {
		cluster, err := c.Health(ctx)
		return check.Problems(cluster), err
	})
}

// AwaitBudgets returns once every budget over the pools' pods allows an eviction, within check.Timeout.
func (c *Client) AwaitBudgets(ctx context.Context, check health.Check, pools ...string) error {
	check.HealthyFor = 0
	return c.Await(ctx, check, func(ctx context.Context) ([]string, error) {
		view, err := c.Observe(ctx)
		never, now := view.Blockers(pools...)
		if err == nil && never != nil {
			err = fmt.Errorf("no eviction can ever be allowed: %s", finding.Names(never))
		}
		return now, err
	})
}

// Await returns once look has found no problem for check.HealthyFor. A look that fails is a break.
func (c *Client) Await(
	ctx context.Context, check health.Check, look func(context.Context) (problems []string, err error),
) error {
	limited, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	var since time.Time
	last := errors.New("the cluster did not answer in time")
	err := await.Poll(limited, "cluster "+c.name+" to be healthy", func() (bool, error) {
		// A look may be throttled for long, and vouches only for the moment when it began.
		began := time.Now()
		problems, err := look(limited)
		if err == nil && len(problems) > 0 {
			err = await.Busy(errors.New(finding.Names(problems)), 0)
		}
		switch {
		case err != nil && limited.Err() == nil:
			since, last = time.Time{}, err
		case err == nil && since.IsZero():
			since = time.Now()
		}
		return err == nil && max(began.Sub(since), 0) >= check.HealthyFor, err
	})
	if err == nil || ctx.Err() != nil || limited.Err() == nil {
		return err
	}
	return fmt.Errorf("%w: cluster %s did not become and stay healthy within %s. Last problem: %s",
		ErrUnhealthy, c.name, finding.Duration(check.Timeout), last.Error())
}
