package traffic

import (
	"iter"
	"slices"
)

// scope is the packets of a box whose fields belong to the given unknowns. Each field of the
// box lies within what is open in its unknowns.
type scope struct {
	box box
	in  [fieldCount][]*unknown
}

// term is one way for a field to match: a value among these that is in all these unknowns.
type term struct {
	values spans
	in     []*unknown
}

// scopes yields scopes that together are the packets that match both rules.
func (a *analysis) scopes(x, y *rule) iter.Seq[scope] {
	return func(yield func(scope) bool) {
		var terms [fieldCount][]term
		count := 1
		for field := range terms {
			terms[field] = commonTerms(x, y, field)
			a.steps -= len(terms[field]) * (len(x.most[field]) + len(y.most[field]))
			count = min(count*len(terms[field]), MaxSteps)
		}
		for n := 0; n < count && !a.spent(); n++ {
			a.steps -= fieldCount
			var sc scope
			digits := n
			for field, choices := range terms {
				t := choices[digits%len(choices)]
				sc.box[field], sc.in[field], digits = t.values, t.in, digits/len(choices)
			}
			var ok bool
			sc.box, ok = a.paired(sc.box)
			if ok && !yield(sc) {
				return
			}
		}
	}
}

func commonTerms(x, y *rule, field int) []term {
	var terms []term
	add := func(values spans, in ...*unknown) {
		if len(values) > 0 {
			terms = append(terms, term{values, in})
		}
	}
	onlyY := slices.DeleteFunc(slices.Clone(y.unknowns[field]), func(u *unknown) bool {
		return slices.Contains(x.unknowns[field], u)
	})
	add(x.sure[field].intersect(y.sure[field]))
	for _, v := range onlyY {
		add(x.sure[field].intersect(v.open), v)
	}
	for _, u := range x.unknowns[field] {
		if slices.Contains(y.unknowns[field], u) {
			add(u.open, u)
			continue
		}
		add(u.open.intersect(y.sure[field]), u)
		for _, v := range onlyY {
			add(u.open.intersect(v.open), u, v)
		}
	}
	return terms
}

// shares reports whether a scope's field is in one of the unknowns that the rule lists for it.
func (sc *scope) shares(r *rule, field int) bool {
	return slices.ContainsFunc(sc.in[field], func(u *unknown) bool { return slices.Contains(r.unknowns[field], u) })
}

// least returns the box that a rule is sure to match among the packets of the scope.
func (sc *scope) least(r *rule) *box {
	least := &r.sure
	for field := range sc.in {
		if sc.shares(r, field) {
			wider := *least
			wider[field] = r.most[field]
			least = &wider
		}
	}
	return least
}

// covers returns the least box of each rule, in the same order.
func (a *analysis) covers(sc *scope, rules []*rule) []*box {
	a.steps -= fieldCount * len(rules)
	covers := make([]*box, len(rules))
	for i, r := range rules {
		covers[i] = sc.least(r)
	}
	return covers
}

// doubts returns the names of the unknowns that settle whether a rule matches a packet of b.
func (sc *scope) doubts(r *rule, b *box) []string {
	var names []string
	for field, unknowns := range r.unknowns {
		if len(unknowns) == 0 || sc.shares(r, field) {
			continue
		}
		doubtful := b[field].minus(r.sure[field])
		for _, u := range unknowns {
			if u.open.overlaps(doubtful) {
				names = append(names, u.name)
			}
		}
	}
	return names
}

func distinct(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
