package traffic

import (
	"cmp"
	"slices"
	"sort"
)

// span is the numbers from lo up to, but without, hi.
type span struct{ lo, hi uint32 }

// spans is a set of numbers: sorted spans that neither overlap nor touch. It is never changed
// once made, so sets share memory freely.
type spans []span

func point(n uint32) spans { return spans{{n, n + 1}} }

func union(sets ...spans) spans {
	all := sortedByStart(slices.Concat(sets...))
	joined := all[:0]
	for _, s := range all {
		if last := len(joined) - 1; last >= 0 && s.lo <= joined[last].hi {
			joined[last].hi = max(joined[last].hi, s.hi)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// sortedByStart sorts in place, and may drop a span that starts where a longer one does. Joining
// thousands of close addresses is most of an analysis, so those are placed, not compared.
func sortedByStart(all spans) spans {
	var top uint32
	for _, s := range all {
		top = max(top, s.lo)
	}
	if int(top) >= 16*len(all) {
		slices.SortFunc(all, func(x, y span) int { return cmp.Compare(x.lo, y.lo) })
		return all
	}
	ends := make([]uint32, top+1)
	for _, s := range all {
		ends[s.lo] = max(ends[s.lo], s.hi)
	}
	all = all[:0]
	for lo, hi := range ends {
		if hi > 0 {
			all = append(all, span{uint32(lo), hi})
		}
	}
	return all
}

// from returns the spans that reach n or lie above it.
func (s spans) from(n uint32) spans {
	if len(s) == 0 || s[0].hi > n {
		return s
	}
	return s[sort.Search(len(s), func(i int) bool { return s[i].hi > n }):]
}

func (s spans) overlaps(other spans) bool {
	if len(s) > len(other) {
		s, other = other, s
	}
	for _, x := range s {
		other = other.from(x.lo)
		if len(other) == 0 {
			return false
		}
		if other[0].lo < x.hi {
			return true
		}
	}
	return false
}

func (s spans) contains(other spans) bool {
	for len(other) > 0 {
		s = s.from(other[0].lo)
		if len(s) == 0 || s[0].lo > other[0].lo {
			return false
		}
		other = other.from(s[0].hi)
		if len(other) > 0 && other[0].lo < s[0].hi {
			return false
		}
	}
	return true
}

func (s spans) intersect(other spans) spans {
	if other.contains(s) {
		return s
	}
	var both spans
	for _, x := range s {
		other = other.from(x.lo)
		for _, y := range other {
			if y.lo >= x.hi {
				break
			}
			both = append(both, span{max(x.lo, y.lo), min(x.hi, y.hi)})
		}
	}
	return both
}

func (s spans) minus(other spans) spans {
	rest := make(spans, 0, len(s))
	for _, x := range s {
		other = other.from(x.lo)
		for _, y := range other {
			if y.lo >= x.hi {
				break
			}
			if y.lo > x.lo {
				rest = append(rest, span{x.lo, y.lo})
			}
			x.lo = y.hi
		}
		if x.lo < x.hi {
			rest = append(rest, x)
		}
	}
	return rest
}

// halves cuts a set of at least two numbers into two sets, neither of them empty.
func (s spans) halves() (low, high spans) {
	if len(s) > 1 {
		return s[:len(s)/2], s[len(s)/2:]
	}
	middle := (s[0].lo + s[0].hi) / 2
	return spans{{s[0].lo, middle}}, spans{{middle, s[0].hi}}
}
