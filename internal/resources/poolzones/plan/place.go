package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Query says what to look up: RE2 expressions that match whole names, sorted,
// one for each distinct type.
type Query struct {
	MachineTypes     []string
	AcceleratorTypes []string
}

// Offer is one type as one zone lists it.
type Offer struct {
	Name string
	Zone string
	// State is the deprecation state, empty for most types.
	State string
}

// Catalog is the cloud's answer to a Query. Its offers cover every region, so
// that a refusal can say where a type is to be had.
type Catalog struct {
	Region           string
	Zones            []string
	MachineTypes     []Offer
	AcceleratorTypes []Offer
}

// Lookups returns the query whose answer places the pools, and the faults that show without asking
// the cloud, in order of pool name. The query leaves out the pools that have one.
func Lookups(pools map[string]Pool) (Query, finding.List) {
	patterns := map[string][]string{}
	var all finding.List
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		parsed, found := parsePool(name, pools[name])
		all = append(all, found...)
		if len(found) > 0 {
			continue
		}
		for _, n := range parsed.needs {
			patterns[n.field] = append(patterns[n.field], n.pattern)
		}
	}
	return Query{sortedSet(patterns[machineField]), sortedSet(patterns[acceleratorField])}, all
}

// Place returns each pool's zones, or else why it has none, in order of pool name.
//
//   - A pool's zones are sorted, never empty, inside the region, and offer all that it needs.
//   - A pool that asks for zones gets exactly those: none is dropped to make it fit.
//   - Any other pool gets every zone that fits, but no AI zone.
func Place(pools map[string]Pool, catalog Catalog) (map[string][]string, finding.List) {
	// An AI zone belongs to its region, whether or not the region lists it.
	known := slices.Clone(catalog.Zones)
	for _, offer := range slices.Concat(catalog.MachineTypes, catalog.AcceleratorTypes) {
		if isAIZone(catalog.Region, offer.Zone) {
			known = append(known, offer.Zone)
		}
	}
	region := placement{
		region:   catalog.Region,
		zones:    sortedSet(known),
		offers:   map[string][]Offer{machineField: catalog.MachineTypes, acceleratorField: catalog.AcceleratorTypes},
		supplies: map[need]supply{},
	}
	placed := make(map[string][]string, len(pools))
	var all finding.List
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		parsed, found := parsePool(name, pools[name])
		if len(found) == 0 {
			placed[name], found = region.place(name, parsed)
		}
		if len(found) > 0 {
			delete(placed, name)
		}
		all = append(all, found...)
	}
	return placed, all
}

type placement struct {
	region string
	zones  []string
	// offers are by the field that names their type.
	offers map[string][]Offer
	// supplies lets the zones of a type be found once, however many pools share it.
	supplies map[need]supply
}

// supply is where one need is met.
type supply struct{ here, elsewhere []string }

func (p placement) place(pool string, desired request) ([]string, finding.List) {
	refused := refusals{pool: pool}
	asked, foreign := partition(sortedSet(desired.zones), p.zones)
	if len(foreign) > 0 {
		refused.addf(zonesField, "%s has no zone %s. Its zones are %s.", p.region, list(foreign), list(p.zones))
	}
	fitting, absent := p.zones, false
	for _, n := range desired.needs {
		fitting, _ = partition(fitting, p.supply(n).here)
		if len(p.supply(n).here) == 0 {
			absent = true
			refused.addf(n.field, "%s", p.absence(n))
		}
	}
	standard := slices.DeleteFunc(slices.Clone(fitting), func(zone string) bool { return isAIZone(p.region, zone) })
	switch {
	case absent:
	case len(fitting) == 0:
		machine, accelerator := desired.needs[0], desired.needs[1]
		refused.addf(acceleratorField,
			"No zone of %s offers both %s, which is in %s, and %s, which is in %s. Change one of them, or the region.",
			p.region, machine.label, list(p.supply(machine).here), accelerator.label, list(p.supply(accelerator).here))
	case len(desired.zones) > 0:
		for _, n := range desired.needs {
			if _, lacking := partition(asked, p.supply(n).here); len(lacking) > 0 {
				refused.addf(zonesField, "There is no %s in %s. This pool can run in %s: choose among those, or leave zones out.",
					n.label, list(lacking), list(fitting))
			}
		}
		return asked, refused.found
	case len(standard) == 0:
		refused.addf(zonesField,
			"In %s this pool can run only in the AI zone %s, which no pool gets without asking. Name it in zones.",
			p.region, list(fitting))
	}
	return standard, refused.found
}

func (p placement) supply(wanted need) supply {
	if known, ok := p.supplies[wanted]; ok {
		return known
	}
	whole := regexp.MustCompile("^" + wanted.pattern + "$")
	var zones []string
	for _, offer := range p.offers[wanted.field] {
		// New VMs can still have a type that is DEPRECATED.
		if whole.MatchString(offer.Name) && offer.State != "OBSOLETE" && offer.State != "DELETED" {
			zones = append(zones, offer.Zone)
		}
	}
	here, elsewhere := partition(sortedSet(zones), p.zones)
	p.supplies[wanted] = supply{here, elsewhere}
	return p.supplies[wanted]
}

func (p placement) absence(wanted need) string {
	elsewhere := p.supply(wanted).elsewhere
	if len(elsewhere) == 0 {
		return fmt.Sprintf("No zone of %s, or of any other region, offers %s to this project. Check its spelling.",
			p.region, wanted.label)
	}
	// The likeliest way out is a region on the same continent, so those zones come first.
	continent, _, _ := strings.Cut(p.region, "-")
	far, near := partition(elsewhere, slices.DeleteFunc(slices.Clone(elsewhere), func(zone string) bool {
		return strings.HasPrefix(zone, continent+"-")
	}))
	return fmt.Sprintf("No zone of %s offers %s. It is in %s. Choose another type or region.",
		p.region, wanted.label, finding.Names(slices.Concat(near, far)))
}

// partition splits zones, keeping their order, into those that are among others and the rest.
func partition(zones, others []string) (in, out []string) {
	for _, zone := range zones {
		if slices.Contains(others, zone) {
			in = append(in, zone)
		} else {
			out = append(out, zone)
		}
	}
	return in, out
}

func list(zones []string) string {
	return strings.Join(zones, ", ")
}
