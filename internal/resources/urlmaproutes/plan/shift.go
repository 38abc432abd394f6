package plan

import (
	"slices"
	"time"
)

// Shift says how a change of backend is made in steps. The zero Shift makes it at once.
type Shift struct {
	// Steps are rising percentages below 100.
	Steps []int
	Pause time.Duration
}

// Canary is a route that goes from one backend service to another in steps.
type Canary struct {
	Route    Route
	From, To Backend
	// Percent is how many of a hundred requests To gets now.
	Percent int
}

// canaryOf reports whether an action sends all its requests to one service, or shares them between
// that and the one which is to get them all.
func canaryOf(route Route, existing Action, desired Target) (Canary, bool) {
	now := existing.target()
	others := slices.DeleteFunc(now.Shares(), func(s Share) bool { return s.Backend == desired.Backend })
	if len(others) != 1 || !others[0].Backend.IsService() || !desired.Backend.IsService() {
		return Canary{}, false
	}
	c := Canary{Route: route, From: others[0].Backend, To: desired.Backend, Percent: int(now.percent(desired.Backend))}
	return c, c.Percent < 100
}

func canaries(before view, edit Edit) (list []Canary) {
	if len(edit.Shift.Steps) == 0 {
		return nil
	}
	for _, route := range edit.Desired.Sorted() {
		existing, held := before.action(route)
		if c, ok := canaryOf(route, existing, edit.Desired[route]); held && ok {
			list = append(list, c)
		}
	}
	return list
}

// unshifted lists the routes that change where their requests go in a way that a shift has no steps for.
func unshifted(before view, edit Edit) (list []Route) {
	if len(edit.Shift.Steps) == 0 {
		return nil
	}
	for _, route := range edit.Desired.Sorted() {
		existing, held := before.action(route)
		was, will := existing.target(), edit.Desired[route]
		moves := slices.ContainsFunc(slices.Concat(was.Shares(), will.Shares()), func(s Share) bool {
			return was.percent(s.Backend) != will.percent(s.Backend)
		})
		if _, shifted := canaryOf(route, existing, will); held && moves && !shifted {
			list = append(list, route)
		}
	}
	return list
}

// Remaining returns the steps that some canary has not passed. The one that it is at comes again,
// since nothing says that its pause was over.
func (s Shift) Remaining(list []Canary) []int {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step int) bool {
		return !slices.ContainsFunc(list, func(c Canary) bool { return c.Percent <= step })
	})
}

// Weigh plans one step, and changes nothing else. No canary goes back, unless percent is zero: that
// returns all requests to the old backends. A route that someone else has changed meanwhile is a
// problem, or is left alone on the way back.
func Weigh(existing Map, edit Edit, list []Canary, percent int) Plan {
	v := viewOf(existing)
	step := Edit{Map: edit.Map, At: edit.At, Owned: Routes{}, Desired: Routes{}, isStep: true}
	var changed Plan
	for _, c := range list {
		action, held := v.action(c.Route)
		now, underWay := canaryOf(c.Route, action, Target{Backend: c.To})
		done := action.target().Backend == c.To
		switch {
		case !held || !done && (!underWay || now.From != c.From):
			edit.refuse(&changed.Problems, "Route has changed", c.Route,
				"%s was changed by someone else while its requests were being shifted.", sentence(c.Route))
			continue
		case percent == 0:
			step.Desired[c.Route] = Target{Backend: c.From}
		case !done && now.Percent < percent:
			step.Desired[c.Route] = Target{}.Sharing(Share{c.From, 100 - percent}, Share{c.To, percent})
		default:
			continue
		}
		step.Owned[c.Route] = Target{Backend: Unknown}
	}
	if percent > 0 && len(changed.Problems) > 0 {
		return changed
	}
	return New(existing, step)
}
