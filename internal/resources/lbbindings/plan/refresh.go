package plan

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Refresh returns the owned bindings as Azure has them now, in their own order
// and spelling.
//
//   - A link that is gone is dropped, and one that others added is not taken up.
//   - An owned NAT rule that has moved to another owned binding is shown there,
//     so that a plan shows it being taken back.
//   - A binding whose primary IP configuration has changed names the former one.
//   - A binding on an unconfirmed NIC is left as it was last confirmed.
func Refresh(existing Existing, owned []Binding) []Binding {
	rules := map[string]string{}
	for _, b := range owned {
		for _, id := range b.NATRules {
			rules[Fold(id)] = id
		}
	}
	refreshed := slices.Clone(owned)
	for i, b := range owned {
		nic := existing.NICs[Fold(b.NIC)]
		if nic.Unconfirmed {
			continue
		}
		place, found := existing.place(b)
		if found && b.IPConfiguration == "" && place.IPConfiguration != Fold(nic.Primary()) {
			b.IPConfiguration = b.FormerPrimary
		}
		refreshed[i] = b.Without(func(id string) bool { return !existing.Has(Link{place, Fold(id)}) })
		for _, id := range existing.targetsAt(place) {
			if rule, ours := rules[id]; ours {
				refreshed[i] = refreshed[i].with(rule)
			}
		}
	}
	return refreshed
}

// Lacks reports whether a link is not shown. After Refresh that is one on an
// unconfirmed NIC: a failed write took it off, or the NIC is new and still being attached.
func (e Existing) Lacks(bindings []Binding) bool {
	return slices.ContainsFunc(e.Links(bindings), func(l Link) bool { return !e.Has(l) })
}

// UnconfirmedNICs returns a notice for each unconfirmed NIC.
func (e Existing) UnconfirmedNICs() (found finding.List) {
	for _, key := range slices.Sorted(maps.Keys(e.NICs)) {
		if nic := e.NICs[key]; nic.Unconfirmed {
			found.Addf(finding.Notice, nil, "The last write to NIC "+nic.Name()+" has failed or is still running",
				"Until a write to it succeeds, its bindings are shown as they were last confirmed. "+
					"Azure refuses changes to a load balancer while one of its NICs has failed.")
		}
	}
	return found
}

// unconfirmedMark is in the key of a binding that holds what a running or failed
// write asked for. Being owned, those links can be taken back; and since no
// configuration has the key, the next plan is not empty.
const unconfirmedMark = " (unconfirmed)"

func (b Binding) unconfirmed() bool { return strings.Contains(b.Key, unconfirmedMark) }

// ConfiguredKey returns the key without that mark.
func (b Binding) ConfiguredKey() string {
	key, _, _ := strings.Cut(b.Key, unconfirmedMark)
	return key
}

// Outcome is what an apply's writes have done to a link.
type Outcome int

// The outcomes. An untouched link has none.
const (
	// Unsure is a write that was sent and not refused, but was not seen to succeed.
	Unsure Outcome = iota + 1
	Added
	Removed
)

// Progress returns what a resource owns after a change that stopped part way: the
// owned links that were not seen to go, and the desired ones that it may have made.
func Progress(existing Existing, owned, desired []Binding, writes map[Link]Outcome) []Binding {
	type slot struct {
		Place
		unconfirmed bool
	}
	bindings, positions, keys := Refresh(existing, owned), map[slot]int{}, set[string]{}
	for i, b := range bindings {
		place, _ := existing.place(b)
		bindings[i] = b.Without(func(id string) bool { return writes[Link{place, Fold(id)}] == Removed })
		positions[slot{place, b.unconfirmed()}], keys[b.Key] = i, true
	}
	for _, b := range desired {
		place, _ := existing.place(b)
		for _, id := range b.targets() {
			outcome := writes[Link{place, Fold(id)}]
			if outcome == 0 {
				continue
			}
			at, added := slot{place, outcome == Unsure}, Binding{Key: b.Key, NIC: b.NIC, IPConfiguration: b.IPConfiguration}
			if at.unconfirmed {
				added.Key += unconfirmedMark
			}
			if _, ok := positions[at]; !ok {
				positions[at], added.Key = len(bindings), unusedKey(keys, added.Key)
				bindings = append(bindings, added)
			}
			bindings[positions[at]] = bindings[positions[at]].with(id)
		}
	}
	return bindings
}

// unusedKey takes a key, adding "_" until it is one of its own.
func unusedKey(keys set[string], key string) string {
	for keys[key] {
		key += "_"
	}
	keys[key] = true
	return key
}

// Bound returns a binding for each link that the load balancer shows and a NIC can be asked for.
func (lb LoadBalancer) Bound() []Binding { return lb.boundTo(slices.Sorted(maps.Keys(lb.Targets))) }

// LeftOut names what the load balancer serves and an import cannot take.
func (lb LoadBalancer) LeftOut() (found finding.List) {
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(lb.Targets)) {
		target := lb.Targets[id]
		switch {
		case target.Indirect && isNATRule(id):
			lines = append(lines, targetLabel(target.ID)+": it has a port range, and serves the members of its pool")
		case target.Indirect:
			lines = append(lines, targetLabel(target.ID)+": it is IP-based")
		default:
			for _, member := range slices.Sorted(slices.Values(target.Members)) {
				if scaleSet := scaleSetName.FindStringSubmatch(member); scaleSet != nil {
					lines = append(lines, targetLabel(target.ID)+": the members from scale set "+scaleSet[1])
				}
			}
		}
	}
	if len(lines) > 0 {
		found.Addf(finding.Notice, nil, "The import of "+path.Base(lb.ID)+" leaves out what is not bound on a NIC",
			"These stay as they are, with their owners:\n\n%s", finding.Lines(slices.Compact(lines)))
	}
	return found
}

var scaleSetName = regexp.MustCompile(`(?i)/virtualMachineScaleSets/([^/]+)`)

// Import returns a binding for each IP configuration that has a link. Its key
// is the NIC's name, followed by "_" and its own name unless it is the primary.
// Keys are identifiers, because OpenTofu generates configuration without quoting them.
func Import(existing Existing) []Binding {
	var bindings []Binding
	keys := set[string]{}
	for _, id := range slices.Sorted(maps.Keys(existing.NICs)) {
		nic := existing.NICs[id]
		for _, c := range nic.IPConfigurations {
			b := Binding{Key: nic.Name(), NIC: nic.ID}
			if c.Name != nic.Primary() {
				b.Key, b.IPConfiguration = b.Key+"_"+c.Name, c.Name
			}
			for _, id := range slices.Sorted(slices.Values(existing.targetsAt(Place{id, Fold(c.Name)}))) {
				if target, ok := existing.LoadBalancer.Targets[id]; ok && !target.Indirect {
					b = b.with(target.ID)
				}
			}
			if len(b.targets()) > 0 {
				b.Key = unusedKey(keys, identifier(b.Key))
				bindings = append(bindings, b)
			}
		}
	}
	return bindings
}

var notInIdentifier = regexp.MustCompile(`[^\w-]`)

func identifier(name string) string {
	if name = notInIdentifier.ReplaceAllString(name, "_"); unicode.IsDigit(rune(name[0])) {
		return "_" + name
	}
	return name
}
