package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

// ErrLBGone is Azure's word that the load balancer itself does not exist.
var ErrLBGone = errors.New("the load balancer does not exist")

// BindingsRefusedError is a change that the planner will not make on what Azure shows now.
type BindingsRefusedError struct{ Problems []nicbindings.Problem }

func (e *BindingsRefusedError) Error() string { return e.Problems[0].Title }

// lbStaleError is a step that no longer fits the cloud. The change is then planned again.
type lbStaleError struct{ error }

// ReadBindings reads a load balancer and the NICs that the bindings name.
func ReadBindings(ctx context.Context, c *azure.Client, id cloudid.Azure, bindings ...[]nicbindings.Binding) (nicbindings.Existing, error) {
	lb, err := ReadLBTargets(ctx, c, id)
	if azure.IsNotFound(err) {
		return nicbindings.Existing{}, ErrLBGone
	}
	if err != nil {
		return nicbindings.Existing{}, err
	}
	nics, err := ReadNICs(ctx, c, bindings...)
	return nicbindings.Existing{LoadBalancer: lb, NICs: nics}, err
}

// ApplyBindings makes a change, with at most parallel writes running. It succeeds only once a
// read shows nothing left to do, since another tool's unconditional write can undo ours. It
// returns the last complete read, with an error too.
func ApplyBindings(ctx context.Context, c *azure.Client, id cloudid.Azure, change nicbindings.Change, parallel int) (nicbindings.Existing, error) {
	var existing nicbindings.Existing
	plan := func() ([]nicbindings.Step, error) {
		read, err := ReadBindings(ctx, c, id, change.Owned, change.Desired)
		if err != nil {
			return nil, err
		}
		if read.Kinds, err = ReadLBKinds(ctx, c, read, change); err != nil {
			return nil, err
		}
		existing = read
		steps, problems := nicbindings.Plan(existing, change)
		if len(problems) > 0 {
			return nil, &BindingsRefusedError{problems}
		}
		return steps, nicbindings.Verify(existing, change, steps)
	}
	err := await.Retry(ctx, "the bindings of "+id.Label(), func() error {
		steps, err := plan()
		if err != nil || len(steps) == 0 {
			return err
		}
		err = lbRunSteps(steps, parallel, func(step nicbindings.Step) error { return writeNIC(ctx, c, id, existing.LoadBalancer, step) })
		if err != nil {
			return err
		}
		if steps, err = plan(); err != nil || len(steps) == 0 {
			return err
		}
		return await.Busy(fmt.Errorf("after the writes, this was still to be done: %s", steps[0]), 0)
	})
	return existing, err
}

// lbRunSteps runs each step after those that it follows, and returns when none is running. After
// a failure it begins nothing new but carries on with what has begun, so that a NAT rule that was
// released for another NIC gets there. Stale steps alone make the error Busy.
func lbRunSteps(steps []nicbindings.Step, parallel int, write func(nicbindings.Step) error) error {
	type result struct {
		position int
		err      error
	}
	results := make(chan result)
	started, succeeded := make([]bool, len(steps)), make([]bool, len(steps))
	var failures []error
	var stale error
	for running := 0; ; running-- {
		// Steps that carry on go first: a released NAT rule forwards nowhere while it waits.
		for _, carryingOn := range []bool{true, false} {
			for i, step := range steps {
				waiting := slices.ContainsFunc(step.After, func(earlier int) bool { return !succeeded[earlier] })
				allowed := len(step.After) > 0 || !carryingOn && len(failures) == 0 && stale == nil
				if running < parallel && !started[i] && !waiting && allowed {
					started[i] = true
					running++
					go func() { results <- result{i, write(step)} }()
				}
			}
		}
		if running == 0 {
			break
		}
		r := <-results
		succeeded[r.position] = r.err == nil
		if _, isStale := errors.AsType[lbStaleError](r.err); isStale {
			stale = await.Busy(r.err, 0)
		} else if r.err != nil {
			failures = append(failures, r.err)
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	return stale
}

// writeNIC makes one step with one conditional write, unless the NIC already shows it.
func writeNIC(ctx context.Context, c *azure.Client, lbID cloudid.Azure, lb nicbindings.LoadBalancer, step nicbindings.Step) error {
	id, err := cloudid.ParseAzure(step.NIC, cloudid.NICType)
	if err != nil {
		return err
	}
	err = await.Retry(ctx, "Azure to take the write", func() error {
		doc, err := readNIC(ctx, c, id)
		if azure.IsNotFound(err) {
			return lbStaleError{err}
		}
		if err != nil {
			return err
		}
		if err := azure.CheckSettled(id, doc.Properties.ProvisioningState); err != nil {
			return err
		}
		body, changed, err := doc.after(step, lb)
		if err != nil || !changed && doc.confirmed() {
			return err
		}
		if doc.Etag == "" {
			return errors.New("it came without an etag, so a write could overwrite another's change")
		}
		if err := checkKeepers(ctx, c, lbID, step); err != nil {
			return err
		}
		tflog.Info(ctx, "Writing NIC "+step.String())
		_, err = c.Run(ctx, azure.Request{Method: http.MethodPut, ID: id, ETag: doc.Etag, Body: body})
		switch {
		case azure.HasCode(err, "InboundNatRuleInUse"):
			return lbStaleError{err}
		case azure.HasCode(err, "OperationNotAllowed") && len(step.Add) == 0:
			// This is the answer while the NIC's VM is being deleted, as in most destroys.
			return await.Fault(err, 0)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("writing NIC %s: %w", id.Label(), err)
	}
	return nil
}

// checkKeepers looks, just before a NIC leaves a pool, for the members that are to keep it filled.
func checkKeepers(ctx context.Context, c *azure.Client, lbID cloudid.Azure, step nicbindings.Step) error {
	if len(step.Keepers) == 0 {
		return nil
	}
	lb, err := ReadLBTargets(ctx, c, lbID)
	if azure.IsNotFound(err) || err == nil && !step.Safe(lb) {
		return lbStaleError{errors.New("a pool that it is to leave has lost its other members")}
	}
	return err
}
