package traffic

import (
	"fmt"
	"slices"
	"strings"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	"github.com/inorder/terraform-provider-inorder/internal/summary"
)

// Changes says which packets get another verdict. The zero value says that none does.
type Changes struct {
	// Lines holds what is newly allowed and then what is newly denied. A long list ends with
	// a count of the lines left out.
	Lines []string
	// CutShort is set when MaxSteps ran out: the lines are true, but others may be missing.
	CutShort bool
}

// Opened returns the lines for what is, or may be, newly allowed.
func (c Changes) Opened() []string {
	return slices.DeleteFunc(slices.Clone(c.Lines), func(line string) bool {
		return !strings.HasPrefix(line, string(summary.Allowed)) && !strings.HasPrefix(line, string(summary.MayBeAllowed))
	})
}

// change is a line of a diff: packets that went from one rule to another of the opposite verdict.
type change struct {
	direction nsgrules.Direction
	now, was  *rule
	// box holds the packets, and whole is what it was cut from.
	box, whole box
	// in lists alternatives for each field: it is in all the unknowns of one of them.
	in [fieldCount][][]*unknown
	// except names the rules that take packets out of the box.
	except []string
	// doubts names the unknowns through which an earlier rule may keep a verdict as it was.
	doubts []string
	// sure is set if some packets change whatever the unknowns hold.
	sure bool
}

// Diff compares the verdicts of two versions of a group.
//
// Every packet that changes, for any members of the unknowns, is in a line. Every packet of a
// line changes, unless the line says "may". Names and priorities alone make no line.
func (a Analyzer) Diff(existing, desired []nsgrules.Rule) Changes {
	run := a.start(existing, desired)
	var allowed, denied shortlist
	for _, direction := range directions {
		d := differ{analysis: run, direction: direction,
			desired: run.chain(desired, direction), existing: run.chain(existing, direction)}
		for c := range d.changes {
			if c.now.allow {
				allowed.add(c, a.maxLines)
			} else {
				denied.add(c, a.maxLines)
			}
		}
	}
	return Changes{Lines: slices.Concat(allowed.lines(run), denied.lines(run)), CutShort: run.spent()}
}

// shortlist keeps the first changes and counts the rest. What is certain comes first, so that a
// cut list loses the doubtful lines.
type shortlist struct {
	kept       []change
	sure, lost int
}

func (s *shortlist) add(c change, limit int) {
	if c.sure {
		s.kept = slices.Insert(s.kept, min(s.sure, len(s.kept)), c)
		s.sure++
	} else {
		s.kept = append(s.kept, c)
	}
	if len(s.kept) > limit {
		s.kept = s.kept[:limit]
		s.lost++
	}
}

func (s *shortlist) lines(a *analysis) []string {
	var lines []string
	for _, c := range s.kept {
		lines = append(lines, a.describe(c))
	}
	if s.lost > 0 {
		phrase := s.kept[0].now.phrase(s.sure > len(s.kept))
		lines = append(lines, fmt.Sprintf("%s: %d more, not listed", phrase, s.lost))
	}
	return lines
}

// differ compares the two chains of one direction.
type differ struct {
	*analysis
	direction         nsgrules.Direction
	existing, desired []*rule
}

// pair is a desired rule and an existing one of the opposite verdict, with the rules ahead of each.
type pair struct {
	now, was           *rule
	aheadNow, aheadWas []*rule
}

// pairs yields each pair between which packets may pass.
func (d differ) pairs(yield func(pair) bool) {
	passed := map[int]bool{}
	for i, now := range d.desired {
		before := d.near(now, d.existing)
		for j, was := range before {
			// Whatever a rule that still comes earlier used to decide, it cannot reach this one.
			if was.allow == now.allow || passed[was.match] || d.spent() {
				continue
			}
			if !yield(pair{now, was, d.near(now, d.desired[:i]), before[:j]}) {
				return
			}
		}
		passed[now.match] = true
	}
}

func (d differ) changes(yield func(change) bool) {
	for p := range d.pairs {
		for _, c := range d.between(p) {
			if d.spent() || !yield(c) {
				return
			}
		}
	}
}

func (d differ) changeOf(p pair, sc *scope, packets box) change {
	c := change{direction: d.direction, now: p.now, was: p.was, box: packets, whole: sc.box}
	for field, in := range sc.in {
		if len(in) > 0 {
			c.in[field] = [][]*unknown{in}
		}
	}
	return c
}

// between returns the packets that one rule of a pair decides and the other decided.
func (d differ) between(p pair) []change {
	ahead := slices.Concat(p.aheadNow, p.aheadWas)
	// A rule ahead with the same verdict could take the credit, but not undo the change.
	var undoing []*rule
	for i, r := range ahead {
		if (r.allow == p.now.allow) != (i < len(p.aheadNow)) {
			undoing = append(undoing, r)
		}
	}
	var changes []change
	for sc := range d.scopes(p.now, p.was) {
		covers := d.covers(&sc, ahead)
		pieces, cuts := d.outline(sc.box, covers)
		for _, piece := range pieces {
			c := d.changeOf(p, &sc, piece)
			c.except = d.names(cuts, covers, ahead)
			d.weigh(&c, &sc, boxesOf(cuts), undoing)
			changes = append(changes, c)
		}
	}
	return mergeAlternatives(mergeAlternatives(changes, source), destination)
}

// outline returns b less the covers: as up to two boxes if it can, and otherwise as one box and
// the cuts that it still has.
func (d differ) outline(b box, covers []*box) ([]box, []cut) {
	var cuts []cut
	for trimmed := true; trimmed; covers = boxesOf(cuts) {
		var open, left, paired bool
		cuts, open = d.cuts(&b, covers)
		trimmed, left = d.trim(&b, cuts)
		b, paired = d.paired(b)
		if !open || !left || !paired || d.spent() {
			return nil, nil
		}
	}
	if _, ok := d.free(b, covers); !ok {
		return nil, nil
	}
	// An unchanged rule is ahead in both versions, and cuts twice alike.
	if len(cuts) == 0 || cuts[0].mask.count() > 2 || slices.ContainsFunc(cuts, func(c cut) bool {
		return d.uncovered(c.box, cuts[0].box) != 0
	}) {
		return []box{b}, cuts
	}
	var pieces []box
	for field, values := range cuts[0].box {
		if cuts[0].mask.has(field) {
			outside := b
			outside[field], b[field] = b[field].minus(values), b[field].intersect(values)
			if piece, ok := d.paired(outside); ok {
				pieces = append(pieces, piece)
			}
		}
	}
	return pieces, nil
}

// names returns the names of the rules behind some cuts, which are in the order of the covers.
func (d differ) names(cuts []cut, covers []*box, rules []*rule) []string {
	var names []string
	seen := map[int]bool{}
	for i, r := range rules {
		if len(cuts) == 0 || cuts[0].box != covers[i] {
			continue
		}
		cuts = cuts[1:]
		if seen[r.match] {
			continue
		}
		seen[r.match] = true
		// Names past the limit are only counted.
		if len(names) < d.items && slices.ContainsFunc(d.desired, func(other *rule) bool {
			return other.match != r.match && strings.EqualFold(other.name, r.name)
		}) {
			names = append(names, "the former "+r.name)
		} else {
			names = append(names, r.name)
		}
	}
	return names
}

// weigh finds out how far a change depends on unknowns.
func (d differ) weigh(c *change, sc *scope, covers []*box, undoing []*rule) {
	worst := slices.Clone(covers)
	for _, r := range undoing {
		if !d.overlap(&c.box, &r.most) {
			continue
		}
		doubts := sc.doubts(r, &c.box)
		if len(doubts) == 0 {
			continue
		}
		worst = append(worst, &r.most)
		shared := c.box
		for field := range shared {
			shared[field] = shared[field].intersect(r.most[field])
		}
		if merged := distinct(append(doubts, c.doubts...)); len(merged) > len(c.doubts) {
			d.steps -= len(merged) * sortSteps
			if _, ok := d.free(shared, covers); ok {
				c.doubts = merged
			}
		}
	}
	_, c.sure = d.free(c.box, worst)
	c.sure = c.sure && len(d.partial(c)) == 0
}

// partial names the unknowns of which a change takes only a part, a part that may be empty.
// Leaving out the probe addresses, as most groups do, does not count.
func (a *analysis) partial(c *change) []string {
	var names []string
	for field, alternatives := range c.in {
		for _, in := range alternatives {
			whole := in[0].whole
			if field == source || field == destination {
				whole = whole.intersect(a.reach(&c.box)).minus(a.probes)
			}
			if len(in) > 1 || !c.box[field].contains(whole) {
				for _, u := range in {
					names = append(names, u.name)
				}
			}
		}
	}
	return names
}

// mergeAlternatives makes one line of those that differ only in the unknowns of a field, as
// the lines for a rule that lists several groups do.
func mergeAlternatives(changes []change, field int) []change {
	if len(changes) < 2 {
		return changes
	}
	var merged []change
	places := map[string]int{}
	for _, c := range changes {
		var others [fieldCount][]string
		for f, alternatives := range c.in {
			if f != field {
				others[f] = nameAlternatives(alternatives)
			}
		}
		key := fingerprint(&c.box, &[fieldCount][]*unknown{}) + fmt.Sprintf("%q %q %q %t", others, c.except, c.doubts, c.sure)
		i, seen := places[key]
		switch {
		case len(c.in[field]) == 0:
			merged = append(merged, c)
		case seen:
			merged[i].in[field] = slices.Concat(merged[i].in[field], c.in[field])
		default:
			places[key] = len(merged)
			merged = append(merged, c)
		}
	}
	return merged
}

// phrase starts a line about packets that the rule newly decides.
func (r *rule) phrase(sure bool) summary.Phrase {
	switch {
	case r.allow && sure:
		return summary.Allowed
	case r.allow:
		return summary.MayBeAllowed
	case sure:
		return summary.Denied
	}
	return summary.MayBeDenied
}

func (a *analysis) describe(c change) string {
	traffic := a.traffic(c)
	if len(c.except) > 0 {
		traffic += ", but not what matches " + a.list(c.except, " or ")
	}
	rules := fmt.Sprintf("(%s; was %s)", c.now.name, c.was.name)
	doubts := a.list(distinct(append(a.partial(&c), c.doubts...)), ", ")
	if !c.sure {
		return fmt.Sprintf("%s: %s %s, depending on %s", c.now.phrase(false), traffic, rules, doubts)
	}
	if doubts != "" {
		doubts = "; part may be unchanged, depending on " + doubts
	}
	return fmt.Sprintf("%s: %s %s%s", c.now.phrase(true), traffic, rules, doubts)
}
