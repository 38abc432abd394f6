package traffic

import (
	"fmt"
	"slices"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// Edit is a group's rules before and after a change.
type Edit struct{ Existing, Desired []nsgrules.Rule }

// OpensBeyond describes some packets that one edit may newly allow although the edit that was
// shown does not, or returns "" if there are none, whatever the unknowns hold.
func (a Analyzer) OpensBeyond(edit, shown Edit) string {
	run := a.start(edit.Existing, edit.Desired, shown.Existing, shown.Desired)
	for _, direction := range directions {
		d := differ{analysis: run, direction: direction,
			desired: run.chain(edit.Desired, direction), existing: run.chain(edit.Existing, direction)}
		before, after := run.chain(shown.Existing, direction), run.chain(shown.Desired, direction)
		for p := range d.pairs {
			if !p.now.allow {
				continue
			}
			// The shown edit does not open a packet that was allowed before it, or is denied after it.
			c, found := d.decidedBy(p, before, true)
			if !found {
				c, found = d.decidedBy(p, after, false)
			}
			if found && !run.spent() {
				return fmt.Sprintf("%s (%s; was %s)", run.traffic(c), p.now.name, p.was.name)
			}
		}
	}
	if run.spent() {
		return "traffic that the analysis could not settle within its bound"
	}
	return ""
}

// decidedBy finds packets of a pair to which a third chain gives a verdict.
func (d differ) decidedBy(p pair, chain []*rule, allow bool) (change, bool) {
	near := d.near(p.now, chain)
	for both := range d.scopes(p.now, p.was) {
		for i, r := range near {
			if r.allow != allow || !d.overlap(&both.box, &r.most) {
				continue
			}
			for _, sc := range d.narrowed(both, r) {
				if found, ok := d.free(sc.box, d.covers(&sc, slices.Concat(p.aheadNow, p.aheadWas, near[:i]))); ok {
					return d.changeOf(p, &sc, found), true
				}
			}
		}
	}
	return change{}, false
}

// narrowed returns scopes that together are the packets of sc that also match r.
func (a *analysis) narrowed(sc scope, r *rule) []scope {
	scopes, least := []scope{sc}, sc.least(r)
	for field := range sc.box {
		terms := []term{{sc.box[field].intersect(least[field]), sc.in[field]}}
		for _, u := range r.unknowns[field] {
			if !sc.shares(r, field) {
				terms = append(terms, term{sc.box[field].intersect(u.open), append(slices.Clip(sc.in[field]), u)})
			}
		}
		var next []scope
		for _, part := range scopes {
			for _, t := range terms {
				part.box[field], part.in[field] = t.values, t.in
				if len(t.values) > 0 {
					next = append(next, part)
				}
			}
		}
		scopes = next
		a.steps -= fieldCount * len(scopes)
	}
	return scopes
}
