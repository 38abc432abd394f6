package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// vmRollout is one apply of a rollout.
type vmRollout struct {
	*MachineSurvey
	desired vmrollout.Desired
	rule    cloudid.Azure
	timing  vmrollout.Timing
	watch   *vmrollout.Watch
	started time.Time

	existing vmrollout.Existing
	plan     vmrollout.Plan
}

// Roll looks, plans and writes until the surveyed machines are as desired, and returns its last look.
func (s *MachineSurvey) Roll(ctx context.Context, desired vmrollout.Desired, rule cloudid.Azure, timing vmrollout.Timing) (vmrollout.Existing, error) {
	r := &vmRollout{MachineSurvey: s, desired: desired, rule: rule, timing: timing, watch: vmrollout.NewWatch(timing), started: time.Now()}
	lastWrite := r.started
	for {
		what := "the members behind " + rule.Label()
		if r.plan.Wait != "" {
			what = r.plan.Wait
			tflog.Info(ctx, "Waiting for "+what)
			if err := await.Sleep(ctx, what, max(timing.Pace(), await.Interval(time.Since(lastWrite)))); err != nil {
				return r.existing, err
			}
		}
		err := await.Retry(ctx, what, func() error { return r.round(ctx) })
		// A timeout that falls in a look is still the timeout of the wait.
		if stopped, ok := errors.AsType[*await.StoppedError](err); ok && r.plan.Wait != "" {
			err = &await.StoppedError{What: r.plan.Wait, Cause: stopped.Cause, Last: stopped.Last}
		}
		if err != nil || r.plan.Done() {
			return r.existing, err
		}
		if len(r.plan.Steps) > 0 {
			lastWrite = time.Now()
		}
	}
}

// round reads health before the machines, so that a decision rests on the newer view of what is busy.
func (r *vmRollout) round(ctx context.Context) (err error) {
	began := time.Since(r.started)
	var reading vmrollout.Reading
	if r.plan.ReadHealth {
		reading, err = askHealth(ctx, r.client, r.rule)
	}
	existing := r.existing
	if err == nil && !r.plan.OnlyHealth {
		existing, err = r.Look(ctx)
	}
	if err != nil {
		r.watch.Blind()
		return err
	}
	r.existing = existing
	r.watch.See(r.desired, r.existing, reading, vmrollout.Span{Began: began, Ended: time.Since(r.started)})
	if r.plan, err = vmrollout.Next(r.desired, r.existing, r.watch); err != nil {
		return err
	}
	var reimages []vmrollout.Step
	for _, step := range r.plan.Steps {
		if step.Action == vmrollout.Reimage {
			reimages = append(reimages, step)
			continue
		}
		r.watch.Attempt(step)
		if err := r.write(ctx, step, r.timing.Settle); err != nil {
			return err
		}
	}
	return r.reimage(ctx, reimages)
}

// reimage sends each request once, stopping at the first that is not accepted, and waits for all
// that were. A failure outranks an error that the next round could cure.
func (r *vmRollout) reimage(ctx context.Context, steps []vmrollout.Step) error {
	var outcome error
	fail := func(step vmrollout.Step, err error) {
		if outcome == nil || await.IsTransient(outcome) && !await.IsTransient(err) {
			outcome = fmt.Errorf("reimaging %s: %w", step.Member, err)
		}
	}
	var running []*azure.Operation[json.RawMessage]
	for _, step := range steps {
		id, err := cloudid.ParseAzure(step.Target, VMType)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		tflog.Info(ctx, step.Text)
		op, err := r.client.Begin(ctx, azure.Request{Method: http.MethodPost, ID: id, Action: "reimage", Body: struct{}{}})
		if err == nil || await.IsFault(err) {
			r.watch.Delivered(step.Member, vmrollout.InDoubt)
		}
		if err != nil {
			fail(step, err)
			break
		}
		running = append(running, op)
	}
	for i, op := range running {
		if _, err := op.Wait(ctx); err != nil {
			fail(steps[i], err)
		} else {
			r.watch.Delivered(steps[i].Member, vmrollout.Completed)
		}
	}
	return outcome
}

// write makes any step but a reimage. All of them can be repeated.
func (s *MachineSurvey) write(ctx context.Context, step vmrollout.Step, settle time.Duration) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	tflog.Info(ctx, step.Text)
	if step.Action == vmrollout.SetUserData {
		err = s.setUserData(ctx, step)
	} else {
		err = s.changeTags(ctx, step, settle)
	}
	if err != nil {
		return fmt.Errorf("could not %s: %w", step.Text, err)
	}
	return nil
}

func (s *MachineSurvey) setUserData(ctx context.Context, step vmrollout.Step) error {
	id, err := cloudid.ParseAzure(step.Target, VMType)
	if err != nil {
		return err
	}
	_, err = s.client.Run(ctx, azure.Request{
		Method: http.MethodPatch, ID: id, ETag: s.etags[id.Key()],
		Body: map[string]map[string]string{"properties": {"userData": step.UserData}},
	})
	return err
}

// changeTags has Azure merge the tags, because a disk has no etag to guard a whole write. Azure can
// answer seconds before the disk changes, so it then waits to read the change back. One that has not
// shown after settle was undone by someone else.
func (s *MachineSurvey) changeTags(ctx context.Context, step vmrollout.Step, settle time.Duration) error {
	id, err := cloudid.ParseAzure(step.Target, vmDiskType)
	if err != nil {
		return err
	}
	delete(s.settled, vmrollout.Key(step.Target))
	var body struct {
		Operation  string `json:"operation"`
		Properties struct {
			Tags map[string]string `json:"tags"`
		} `json:"properties"`
	}
	removing := step.Action == vmrollout.RemoveTags
	if body.Operation, body.Properties.Tags = "Merge", step.Tags; removing {
		body.Operation = "Delete"
	}
	_, err = s.client.Run(ctx, azure.Request{Method: http.MethodPatch, ID: id, Action: "providers/Microsoft.Resources/tags/default", Body: body})
	deadline, shown := time.Now().Add(settle), false
	if err == nil {
		err = await.Poll(ctx, "the tags of "+id.Label()+" to change", func() (bool, error) {
			disk, err := readVMDisk(ctx, s.client, id)
			shown = true
			for name, value := range step.Tags {
				shown = shown && (disk.Tags[name] == value) != removing
			}
			return shown || time.Now().After(deadline), err
		})
	}
	if err == nil && !shown {
		return await.Busy(fmt.Errorf("the tags of %s did not change", id.Label()), 0)
	}
	if azure.IsNotFound(err) {
		return await.Busy(err, 0) // the next look shows what became of the disk
	}
	return err
}

// Release removes a rollout's marks for those of the surveyed machines that leave it.
func (s *MachineSurvey) Release(ctx context.Context, owner, revision string, leaving []string, rule cloudid.Azure, settle time.Duration) error {
	return await.Retry(ctx, "the marks of the members behind "+rule.Label()+" to be removed", func() error {
		existing, err := s.Look(ctx)
		if err != nil {
			return err
		}
		for _, step := range vmrollout.Release(owner, revision, existing, leaving) {
			if err := s.write(ctx, step, settle); err != nil {
				return err
			}
		}
		return nil
	})
}
