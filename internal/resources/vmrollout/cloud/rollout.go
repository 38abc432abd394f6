package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
	"github.com/inorder/terraform-provider-inorder/internal/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

type (
	machines = armcompute.VirtualMachinesClient
	reimaged = armcompute.VirtualMachinesClientReimageResponse
	updated  = armcompute.VirtualMachinesClientUpdateResponse
)

// rollout is one apply of a rollout.
type rollout struct {
	*Survey
	desired plan.Desired
	rule    cloudid.Azure
	timing  gate.Timing
	watch   *plan.Watch
	started time.Time

	existing plan.Existing
	next     plan.Plan
}

// Roll looks, plans and writes until the surveyed machines are as desired, and returns its last look.
func (s *Survey) Roll(
	ctx context.Context, desired plan.Desired, rule cloudid.Azure, timing gate.Timing,
) (plan.Existing, error) {
	r := &rollout{
		Survey: s, desired: desired, rule: rule, timing: timing, watch: plan.NewWatch(timing), started: time.Now(),
	}
	lastWrite := r.started
	for {
		what := "the members behind " + rule.Label()
		if r.next.Wait != "" {
			what = r.next.Wait
			tflog.Info(ctx, "Waiting for "+what)
			if err := await.Sleep(ctx, what, max(timing.Pace(), await.Interval(time.Since(lastWrite)))); err != nil {
				return r.existing, err
			}
		}
		err := await.Retry(ctx, what, func() error { return r.round(ctx) })
		// A timeout that falls in a look is still the timeout of the wait.
		if stopped, ok := errors.AsType[*await.StoppedError](err); ok && r.next.Wait != "" {
			err = &await.StoppedError{What: r.next.Wait, Cause: stopped.Cause, Last: stopped.Last}
		}
		if err != nil || r.next.Done() {
			return r.existing, err
		}
		if len(r.next.Steps) > 0 {
			lastWrite = time.Now()
		}
	}
}

// round reads health before the machines, so that a decision rests on the newer view of what is busy.
func (r *rollout) round(ctx context.Context) (err error) {
	began := time.Since(r.started)
	var reading gate.Reading
	if r.next.ReadHealth {
		reading, err = health.Ask(ctx, r.client, r.rule, Probed(r.desired.Members, r.existing))
	}
	existing := r.existing
	if err == nil && !r.next.OnlyHealth {
		existing, err = r.Look(ctx)
	}
	if err != nil {
		r.watch.Blind()
		return err
	}
	r.existing = existing
	r.watch.See(r.desired, r.existing, reading, gate.Span{Began: began, Ended: time.Since(r.started)})
	if r.next, err = plan.Next(r.desired, r.existing, r.watch); err != nil {
		return err
	}
	var reimages []plan.Step
	for _, step := range r.next.Steps {
		if step.Action == plan.Reimage {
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
func (r *rollout) reimage(ctx context.Context, steps []plan.Step) error {
	var outcome error
	fail := func(step plan.Step, err error) {
		if outcome == nil || await.IsTransient(outcome) && !await.IsTransient(err) {
			outcome = fmt.Errorf("reimaging %s: %w", step.Member, err)
		}
	}
	var running []*azure.Operation[reimaged]
	for _, step := range steps {
		tflog.Info(ctx, step.Text)
		id := plan.Member{ID: step.Target}.Resource()
		op, err := azure.Begin(ctx, r.client, id, armcompute.NewVirtualMachinesClient,
			func(vms *machines) (*runtime.Poller[reimaged], error) {
				return vms.BeginReimage(ctx, id.ResourceGroup(), id.Name(), &armcompute.VirtualMachinesClientBeginReimageOptions{
					Parameters: &armcompute.VirtualMachineReimageParameters{},
				})
			})
		if err == nil || await.IsFault(err) {
			r.watch.Delivered(step.Member, plan.InDoubt)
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
			r.watch.Delivered(steps[i].Member, plan.Completed)
		}
	}
	return outcome
}

// write makes any step but a reimage. All of them can be repeated.
func (s *Survey) write(ctx context.Context, step plan.Step, settle time.Duration) (err error) {
	tflog.Info(ctx, step.Text)
	if step.Action == plan.SetUserData {
		err = s.setUserData(ctx, step)
	} else {
		err = s.changeTags(ctx, step, settle)
	}
	if err != nil {
		return fmt.Errorf("could not %s: %w", step.Text, err)
	}
	return nil
}

// follow takes the answer to a step's request, and waits for the operation that it began.
func follow[T any](ctx context.Context, s *Survey, step plan.Step, op *azure.Operation[T], err error) error {
	if err == nil || await.MayHaveLanded(err) {
		s.Written[step.Member] = true
	}
	if err == nil {
		_, err = op.Wait(ctx)
	}
	return err
}

func (s *Survey) setUserData(ctx context.Context, step plan.Step) error {
	id := plan.Member{ID: step.Target}.Resource()
	update := armcompute.VirtualMachineUpdate{Properties: &armcompute.VirtualMachineProperties{UserData: &step.UserData}}
	options := &armcompute.VirtualMachinesClientBeginUpdateOptions{IfMatch: s.etags[id.Key()]}
	op, err := azure.Begin(ctx, s.client, id, armcompute.NewVirtualMachinesClient,
		func(vms *machines) (*runtime.Poller[updated], error) {
			return vms.BeginUpdate(ctx, id.ResourceGroup(), id.Name(), update, options)
		})
	return follow(ctx, s, step, op, err)
}

// changeTags has Azure merge the tags, because a disk has no etag to guard a whole write. Azure can
// answer seconds before the disk changes, so it then waits to read the change back. One that has not
// shown after settle was undone by someone else.
func (s *Survey) changeTags(ctx context.Context, step plan.Step, settle time.Duration) error {
	id, _ := cloudid.ParseAzure(step.Target, diskType) // The survey has read it by this id.
	delete(s.settled, plan.Key(step.Target))
	operation, removing := "Merge", step.Action == plan.RemoveTags
	if removing {
		operation = "Delete"
	}
	op, err := s.client.Begin(ctx, azure.Request{
		Method: http.MethodPatch, ID: id, Action: "providers/Microsoft.Resources/tags/default",
		Body: map[string]any{"operation": operation, "properties": map[string]any{"tags": step.Tags}},
	})
	err = follow(ctx, s, step, op, err)
	deadline, shown := time.Now().Add(settle), false
	if err == nil {
		err = await.Poll(ctx, "the tags of "+id.Label()+" to change", func() (bool, error) {
			disk, err := readDisk(ctx, s.client, id)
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
func (s *Survey) Release(
	ctx context.Context, owner, revision string, leaving []plan.Member, settle time.Duration,
) error {
	if len(leaving) == 0 {
		return nil
	}
	return await.Retry(ctx, "the marks of the members that leave to be removed", func() error {
		existing, err := s.Look(ctx)
		if err != nil {
			return err
		}
		for _, step := range plan.Release(owner, revision, existing, leaving) {
			if err := s.write(ctx, step, settle); err != nil {
				return err
			}
		}
		return nil
	})
}
