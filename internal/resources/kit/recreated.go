package kit

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// When an apply re-creates a parent, its id is unknown in the plan and then turns out to be the old
// one. Terraform plans again at that point, finds no difference from state, and skips the update,
// although the new parent has none of our entries. Two things prevent that:
//
//   - A plan with no change, of an instance that this process has not refreshed, reads the cloud.
//     If a refresh would have given a change, the Outcome is planned as unknown, which keeps the
//     update. Terraform allows that because every plan with an unknown argument has done the same.
//   - A serial, which the cloud gives an object for life, tells a new parent from the old one.

const serialNote Note[string] = "serial"

type serials struct{ recorded, seen string }

func (s serials) differ() bool { return s.recorded != "" && s.seen != "" && s.seen != s.recorded }

func (s serials) save(private Private) {
	serialNote.Clear(private)
	if serial := cmp.Or(s.seen, s.recorded); serial != "" {
		serialNote.Set(private, serial)
	}
}

// Recreated takes the serial of the parent as just read, such as an NSG's resourceGuid, and reports
// whether it is another object than the one that the state describes. Read, Review and Apply call it.
func (c *Call) Recreated(serial string) bool {
	c.serial.seen = serial
	return c.serial.differ()
}

// On is Call.Recreated for a change: on a re-created parent it starts afresh.
func (c Change[M]) On(call *Call, serial string) Change[M] {
	if call.Recreated(serial) {
		c.Existing = nil
	}
	return c
}

// outdated reports whether a refresh would give a change to a plan that has none.
func (l *lifecycle[M]) outdated(
	ctx context.Context, prior, desired *instance[M], private Private, diags *diag.Diagnostics,
) bool {
	private.readOnly = true
	call := l.newCall(private)
	call.serial.recorded = prior.serial
	state, err := l.resource.Read(ctx, call, prior.model)
	switch {
	case errors.Is(err, finding.ErrGone):
		return true
	case err != nil:
		reportError(diags, onUnchanged, "Could not read "+prior.label, err)
		return !errors.Is(err, transport.ErrSettingsUnknown)
	}
	fresh := l.decodeState(state, private)
	return call.serial.differ() || !l.planValues(call, fresh, desired).Equal(state)
}

func (s Spec) withUnknownOutcome(planned Value) Value {
	fields := Fields{}
	for _, name := range s.Outcome {
		fields[name] = Unknown
	}
	return planned.With(fields)
}
