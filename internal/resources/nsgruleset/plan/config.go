package plan

import (
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Range holds the priorities Min to Max, both included.
type Range struct{ Min, Max int }

// FullRange holds every priority that a rule can have.
var FullRange = Range{MinPriority, MaxPriority}

func (r Range) holds(priority int) bool { return r.Min <= priority && priority <= r.Max }

// Config is a rule set as a configuration gives it, before any check.
type Config struct {
	Rules []Draft
	// Omitted holds the keys of the rules that are null. They do not exist, but Order may list them.
	Omitted []string
	Order   []string
	// Range is nil when none is given or it is not known yet.
	Range        *Range
	Unmanaged    string
	KeepPrefixes []string
	Printer      Printer
	// Unknown names the set's attributes that are not, or not wholly, known yet.
	// It holds "rules" only when not even the names are.
	Unknown []string
}

// Set is a checked rule set.
type Set struct {
	// Rules are sorted by name. A priority of 0 is for Allocate to fill.
	Rules []Rule
	// Order holds names of Rules, spelt as there.
	Order []string
	Range Range
	// DeleteUnmanaged is also true while unmanaged_rules is not known.
	DeleteUnmanaged bool
	KeepPrefixes    []string
	Keys            Keys
	Printer         Printer

	// vague holds the attributes that are not known yet, by the Key of each rule that has any. For those
	// in unnamed, one is the name, for which the key in rules stands in.
	vague   map[string][]string
	unnamed map[string]bool
	// scopeUnknown: it is not known which rules the set owns or deletes.
	// layoutUnknown: something else that allocation depends on is not known.
	scopeUnknown, layoutUnknown bool
}

// Allocatable reports whether everything that decides the priorities is known.
func (s Set) Allocatable() bool { return !s.scopeUnknown && !s.layoutUnknown }

// Known reports whether every value of the set is known.
func (s Set) Known() bool { return s.Allocatable() && len(s.vague) == 0 }

// Parse checks all that can be checked without reading the NSG, and reports every problem.
// A value that is not known yet is never a problem.
func (c Config) Parse() (Set, finding.List) {
	var found finding.List
	set := Set{
		Range:           c.parseRange(&found),
		DeleteUnmanaged: c.parseUnmanaged(&found) || c.unknown("unmanaged_rules"),
		Keys:            Keys{},
		Printer:         c.Printer,
		vague:           map[string][]string{},
		unnamed:         map[string]bool{},
		layoutUnknown:   c.unknown("order") || c.unknown("priority_range"),
	}
	set.scopeUnknown = c.unknown("rules") || c.unknown("unmanaged_rules") ||
		set.DeleteUnmanaged && c.unknown("keep_name_prefixes")
	for _, prefix := range c.KeepPrefixes {
		if prefix = strings.TrimSpace(prefix); prefix == "" {
			refuse(&found, "", "keep_name_prefixes", "Empty name prefix",
				`An empty prefix matches every rule. Remove it, or set unmanaged_rules = "keep".`)
		}
		set.KeepPrefixes = append(set.KeepPrefixes, prefix)
	}

	drafts := slices.SortedFunc(slices.Values(c.Rules), func(a, b Draft) int { return strings.Compare(a.Name, b.Name) })
	byKey := make(map[string]Rule, len(drafts))
	checkDistinctNames(drafts, &found)
	for _, draft := range drafts {
		draft.printer = c.Printer
		rule := draft.parse(&found)
		if draft.key() != rule.Name {
			set.Keys[Key(rule.Name)] = draft.Key
		}
		if draft.unknown("name") {
			set.unnamed[Key(rule.Name)] = true
			set.scopeUnknown = set.scopeUnknown || set.DeleteUnmanaged
		}
		if draft.Pinned && !set.Range.holds(rule.Priority) {
			refuse(&found, rule.Name, "priority", "Priority out of range", "Rule %q has priority %d. Choose one from %d to %d.",
				rule.Name, rule.Priority, set.Range.Min, set.Range.Max)
			rule.Priority = 0
		}
		if len(draft.Unknown) > 0 {
			set.vague[Key(rule.Name)] = draft.Unknown
			set.layoutUnknown = set.layoutUnknown || draft.unknown("name", "direction", "priority")
		}
		byKey[Key(rule.Name)] = rule
		set.Rules = append(set.Rules, rule)
	}
	checkDistinctPriorities(set.Rules, &found)
	set.Order = c.parseOrder(&found)
	checkPinsFollowOrder(set.Order, byKey, &found)
	if !c.unknown("order") {
		checkPlaced(drafts, set.Order, &found)
	}
	if len(found) == 0 && set.Allocatable() {
		// A set that does not fit an empty NSG fits none.
		_, found = Allocate(set, nil)
	}
	return set, set.Keys.locate(found)
}

func (c Config) unknown(attribute string) bool { return slices.Contains(c.Unknown, attribute) }

func (c Config) parseRange(found *finding.List) Range {
	switch r := c.Range; {
	case r == nil:
	case FullRange.holds(r.Min) && FullRange.holds(r.Max) && r.Min <= r.Max:
		return *r
	default:
		refuse(found, "", "priority_range", "Invalid priority_range",
			"Give both min and max, from %d to %d, with min no greater than max.", MinPriority, MaxPriority)
	}
	return FullRange
}

func (c Config) parseUnmanaged(found *finding.List) (deletes bool) {
	mode, err := parseWord(c.Unmanaged, "keep", "delete")
	if err != nil && mode != "" {
		refuse(found, "", "unmanaged_rules", "Invalid unmanaged_rules", "%s.", err)
	}
	return mode == "delete"
}

func (c Config) parseOrder(found *finding.List) []string {
	var order []string
	byKey := make(map[string]Draft, len(c.Rules))
	for _, draft := range c.Rules {
		byKey[Key(draft.key())] = draft
	}
	listed, omitted := map[string]bool{}, keysOf(c.Omitted)
	for _, name := range splitEntries(c.Order) {
		rule, exists := byKey[Key(name)]
		switch {
		case listed[Key(name)]:
			refuse(found, "", "order", "Repeated name in order", "order lists %q more than once. Keep one place for it.", name)
		case exists:
			order = append(order, rule.Name)
		case !omitted[Key(name)] && !c.unknown("rules"):
			refuse(found, "", "order", "Unknown name in order",
				"order lists %q, and rules has no such key. Correct the name or remove it.", name)
		}
		listed[Key(name)] = true
	}
	return order
}

func checkDistinctNames(drafts []Draft, found *finding.List) {
	keys, names := map[string]string{}, map[string]string{}
	for _, draft := range drafts {
		if twin, taken := keys[Key(draft.key())]; taken {
			refuse(found, draft.Name, "", "Duplicate rule name",
				"%q and %q differ only in case, which Azure and order ignore. Rename one.", twin, draft.key())
		} else if twin, taken := names[Key(draft.Name)]; taken && !draft.unknown("name") {
			refuse(found, draft.Name, "name", "Duplicate rule name",
				"Rules %q and %q are both named %q in Azure, which ignores case. Rename one.", twin, draft.key(), draft.Name)
		}
		keys[Key(draft.key())] = draft.key()
		if !draft.unknown("name") {
			names[Key(draft.Name)] = draft.key()
		}
	}
}

// slot is what no two rules of an NSG can share.
type slot struct {
	direction Direction
	priority  int
}

func (r Rule) slot() slot { return slot{r.Direction, r.Priority} }

func (r Rule) hasSlot() bool { return r.Direction != "" && r.Priority != 0 }

func checkDistinctPriorities(rules []Rule, found *finding.List) {
	holders := map[slot]string{}
	for _, rule := range rules {
		if holder, taken := holders[rule.slot()]; taken && rule.hasSlot() {
			refuse(found, rule.Name, "priority", "Duplicate priority",
				"Rules %q and %q are both %s with priority %d. Change one, or drop the numbers and list both in order.",
				holder, rule.Name, rule.Direction, rule.Priority)
		}
		holders[rule.slot()] = rule.Name
	}
}

func checkPinsFollowOrder(order []string, byKey map[string]Rule, found *finding.List) {
	last := map[Direction]Rule{}
	for _, name := range order {
		rule := byKey[Key(name)]
		if !rule.hasSlot() {
			continue
		}
		if before := last[rule.Direction]; before.Priority > rule.Priority {
			refuse(found, name, "priority", "Priority disagrees with order",
				"order puts %q after %q, but its priority %d is lower than %d. Change the order, or change or remove a priority.",
				name, before.Name, rule.Priority, before.Priority)
		}
		last[rule.Direction] = rule
	}
}

func checkPlaced(drafts []Draft, order []string, found *finding.List) {
	ordered := keysOf(order)
	for _, draft := range drafts {
		if !draft.Pinned && !draft.unknown("priority") && !ordered[Key(draft.Name)] {
			refuse(found, draft.Name, "priority", "Rule has no place",
				"Rule %q has no priority and is not in order. Give it one or the other.", draft.Name)
		}
	}
}

func keysOf(names []string) map[string]bool {
	keys := make(map[string]bool, len(names))
	for _, name := range names {
		keys[Key(name)] = true
	}
	return keys
}

// ByKey indexes rules by the Key of their names.
func ByKey(rules []Rule) map[string]Rule {
	byKey := make(map[string]Rule, len(rules))
	for _, rule := range rules {
		byKey[Key(rule.Name)] = rule
	}
	return byKey
}
