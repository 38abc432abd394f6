package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

// gkeWatch is a running operation as it was last seen.
type gkeWatch struct {
	op    gkeOperation
	since time.Time
}

// gkePause is a wait for something other than an operation.
type gkePause struct {
	what  string
	until time.Time
	// since is when a wait of unknown length began.
	since time.Time
}

func (u *gkeUpgrade) pauseUntil(ctx context.Context, until time.Time, what string) {
	tflog.Info(ctx, "Waiting for "+what)
	u.pause.what, u.pause.until = what, until
}

// pauseAWhile waits for something that only a read of the cluster can show.
func (u *gkeUpgrade) pauseAWhile(ctx context.Context, what string) {
	if u.pause.since.IsZero() {
		u.pause.since = time.Now()
	}
	u.pauseUntil(ctx, time.Now().Add(await.Interval(time.Since(u.pause.since))), what)
}

// recallEnds lets a soak between waves outlast the apply that began it.
func (u *gkeUpgrade) recallEnds(operations []gkeOperation) {
	now := time.Now()
	for _, op := range operations {
		if op.OperationType == gkeUpgradeNodes && op.outcome() == gkeversion.Succeeded {
			u.ended[op.pool] = slices.MinFunc([]time.Time{gkeTime(op.EndTime), now}, time.Time.Compare)
		}
	}
}

func (u *gkeUpgrade) soakedAt(pools []string) time.Time {
	var last time.Time
	for _, pool := range pools {
		if u.ended[pool].After(last) {
			last = u.ended[pool]
		}
	}
	return last.Add(u.soak)
}

func (u *gkeUpgrade) watchAll(ctx context.Context, operations []gkeOperation) {
	running := map[string]bool{}
	for _, op := range operations {
		if op.blocks() {
			running[op.Name] = true
			u.watch(ctx, op)
		}
	}
	maps.DeleteFunc(u.watched, func(name string, _ gkeWatch) bool { return !running[name] })
}

func (u *gkeUpgrade) watch(ctx context.Context, op gkeOperation) {
	watch, known := u.watched[op.Name]
	if !known {
		watch.since = time.Now()
	}
	if !known || watch.op.String() != op.String() {
		tflog.Info(ctx, "Running: "+op.String())
	}
	watch.op = op
	u.watched[op.Name] = watch
}

// ours returns the operations that are or were followed, as they were last seen.
func (u *gkeUpgrade) ours() []gkeOperation {
	operations := slices.Clone(u.settled)
	for name := range u.followed {
		operations = append(operations, u.watched[name].op)
	}
	return operations
}

// settle notes the outcome of each followed operation that has ended, and reports whether any has.
func (u *gkeUpgrade) settle(ctx context.Context, operations []gkeOperation) (ended bool) {
	for _, op := range operations {
		write, ours := u.followed[op.Name]
		if !ours || op.outcome() == gkeversion.Running {
			continue
		}
		ended, u.settled = true, append(u.settled, op)
		delete(u.followed, op.Name)
		delete(u.watched, op.Name)
		if op.outcome() == gkeversion.Failed {
			tflog.Info(ctx, "Failed: "+op.String()+": "+op.failure())
			u.result.Failed = append(u.result.Failed, fmt.Sprintf("%s: %s (%s)", write, op.failure(), op.Name))
			continue
		}
		tflog.Info(ctx, "Done: "+op.String())
		u.result.Done, u.ended[write.pool] = append(u.result.Done, write.String()), time.Now()
		switch {
		case write.proves && write.pool == "":
			u.result.Record.ControlPlane = write.to
		case write.proves:
			u.result.Record.Pools[write.pool] = gkeversion.Progress{Reached: write.to}
		}
	}
	return ended
}

// wait returns when a watched operation has ended or the pause is over.
func (u *gkeUpgrade) wait(ctx context.Context) error {
	for {
		delay := gkePollDelay(time.Now(), slices.Collect(maps.Values(u.watched)))
		left := time.Until(u.pause.until)
		paused := !u.pause.until.IsZero() && (left <= delay || len(u.watched) == 0)
		if paused {
			delay = left
		}
		if err := await.Sleep(ctx, u.waitingFor(), delay); err != nil || paused || len(u.watched) == 0 {
			return err
		}
		var ended bool
		err := await.Retry(ctx, "GKE to answer", func() (err error) {
			ended, err = u.poll(ctx)
			return err
		})
		if err != nil || ended {
			return err
		}
	}
}

// gkePollDelay goes by the youngest operation, so that a slow pool does not hold up quick ones.
func gkePollDelay(now time.Time, watched []gkeWatch) time.Duration {
	if len(watched) == 0 {
		return 0
	}
	youngest := slices.MaxFunc(watched, func(a, b gkeWatch) int { return a.since.Compare(b.since) })
	return await.Interval(now.Sub(youngest.since))
}

// poll asks after the watched operations: by name if there is one, and in one list if there are more.
func (u *gkeUpgrade) poll(ctx context.Context) (ended bool, err error) {
	var listed []gkeOperation
	if len(u.watched) > 1 {
		if listed, err = listGKEOperations(ctx, u.client, u.id); err != nil {
			return false, err
		}
	}
	var latest []gkeOperation
	for name, watch := range u.watched {
		if i := slices.IndexFunc(listed, func(op gkeOperation) bool { return op.Name == name }); i >= 0 {
			latest = append(latest, listed[i])
			continue
		}
		op, err := getGKEOperation(ctx, u.client, u.id, name)
		if google.IsNotFound(err) {
			return false, fmt.Errorf("%s can no longer be found, so its outcome is unknown", watch.op)
		} else if err != nil {
			return false, err
		}
		latest = append(latest, gkeOperation{op, watch.op.pool})
	}
	slices.SortFunc(latest, func(a, b gkeOperation) int { return strings.Compare(a.pool, b.pool) })
	for _, op := range latest {
		if op.outcome() == gkeversion.Running {
			u.watch(ctx, op)
		} else {
			ended = true
		}
	}
	u.settle(ctx, latest)
	return ended, nil
}

func (u *gkeUpgrade) waitingFor() string {
	var things []string
	for _, watch := range u.watched {
		things = append(things, watch.op.String())
	}
	slices.Sort(things)
	if u.pause.what != "" {
		things = append(things, u.pause.what)
	}
	return strings.Join(things, "; ")
}

// stopped explains a timeout or an interrupt by what the upgrade as a whole was waiting for.
func (u *gkeUpgrade) stopped(ctx context.Context, err error) error {
	stopped := &await.StoppedError{What: u.waitingFor(), Cause: ctx.Err(), Last: u.refusal}
	if inner, ok := errors.AsType[*await.StoppedError](err); ok && inner.Last != nil {
		stopped.Last = inner.Last
	}
	return stopped
}
