package soak

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// probe tries one of the promises that valid edits never meet, on a resource that has converged
// to config. None of them may write, or leave a change to plan.
func (r *run) probe(ctx context.Context, config protocol.Config) error {
	writes := len(r.sim.Writes())
	probes := []func(context.Context, protocol.Config) error{r.refusesInvalid, r.survivesRefusedReads, r.replaces}
	if err := probes[r.rng.IntN(len(probes))](ctx, config); err != nil {
		return err
	}
	if made := r.sim.Writes()[writes:]; len(made) > 0 {
		return fmt.Errorf("that should have written nothing: %v", made)
	}
	return r.settled(ctx, config)
}

// refusesInvalid wants a fault refused at plan or, if it was unknown then, at apply.
func (r *run) refusesInvalid(ctx context.Context, config protocol.Config) error {
	invalid, late := maps.Clone(config), r.rng.IntN(2) == 0
	for name, value := range r.Invalid {
		if invalid[name] = value; late {
			invalid[name] = protocol.Later{Value: value}
		}
	}
	r.story = append(r.story, fmt.Sprint("invalid edit: ", invalid))
	plan, err := r.resource.Plan(ctx, invalid)
	if err == nil && late {
		err = r.resource.Apply(ctx, plan)
	}
	if err == nil || errors.Is(err, protocol.ErrInconsistent) {
		return errors.Join(errors.New("an invalid edit was not refused"), err)
	}
	return nil
}

// survivesRefusedReads wants an error, where a careless refresh would take the object for gone.
func (r *run) survivesRefusedReads(ctx context.Context, config protocol.Config) error {
	status := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusInternalServerError}[r.rng.IntN(3)]
	r.story = append(r.story, fmt.Sprint("reads answer ", status))
	defer r.sim.Intercept(cloudsim.Ours(cloudsim.Read), cloudsim.Always, cloudsim.Refuse(status, "Refused"))()
	if err := r.resource.Refresh(ctx); err == nil || r.resource.State() == nil {
		return fmt.Errorf("a refresh of %v did not fail and keep the state", config)
	}
	return nil
}

func (r *run) replaces(ctx context.Context, config protocol.Config) error {
	if r.RedoesFailures && r.failed {
		return nil
	}
	r.story = append(r.story, "-replace")
	plan, err := r.resource.PlanReplace(ctx, config)
	if err == nil {
		err = r.resource.Apply(ctx, plan)
	}
	return err
}
