package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxZonesNamed bounds the zones of other regions that one message lists.
const maxZonesNamed = 12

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

// usable reports whether new VMs can have the type. A DEPRECATED type still works.
func (o Offer) usable() bool {
	return o.State != "OBSOLETE" && o.State != "DELETED"
}

// Catalog is the cloud's answer to a Query. Its offers cover every region, so
// that a refusal can say where a type is to be had.
type Catalog struct {
	Region           string
	Zones            []string
	MachineTypes     []Offer
	AcceleratorTypes []Offer
}

// Lookups returns the query whose answer places the pools. It leaves out pools that Check refuses.
func Lookups(pools map[string]Pool) Query {
	var machines, accelerators []string
	for name, pool := range pools {
		parsed, problems := parsePool(name, pool)
		if len(problems) > 0 {
			continue
		}
		machines = append(machines, parsed.machine.pattern)
		if parsed.accelerator != nil {
			accelerators = append(accelerators, parsed.accelerator.pattern)
		}
	}
	return Query{MachineTypes: sortedSet(machines), AcceleratorTypes: sortedSet(accelerators)}
}

// Place returns each pool's zones, or else its problems, in order of pool name.
//
//   - A pool's zones are sorted, never empty, inside the region, and offer all that it needs.
//   - A pool that asks for zones gets exactly those: none is dropped to make it fit.
//   - Any other pool gets every zone that fits, but no AI zone.
func Place(pools map[string]Pool, catalog Catalog) (map[string][]string, []Problem) {
	// An AI zone belongs to its region, whether or not the region lists it.
	known := slices.Clone(catalog.Zones)
	for _, offer := range slices.Concat(catalog.MachineTypes, catalog.AcceleratorTypes) {
		if isAIZone(catalog.Region, offer.Zone) {
			known = append(known, offer.Zone)
		}
	}
	region := placement{
		region:       catalog.Region,
		zones:        sortedSet(known),
		machines:     newIndex(catalog.MachineTypes),
		accelerators: newIndex(catalog.AcceleratorTypes),
	}
	placed := make(map[string][]string, len(pools))
	var problems []Problem
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		parsed, found := parsePool(name, pools[name])
		var zones []string
		if len(found) == 0 {
			zones, found = region.place(name, parsed)
		}
		if len(found) == 0 {
			placed[name] = zones
		}
		problems = append(problems, found...)
	}
	return placed, problems
}

type placement struct {
	region                 string
	zones                  []string
	machines, accelerators index
}

// supply is where one need is met.
type supply struct {
	need
	field           Field
	here, elsewhere []string
}

func (p placement) place(pool string, desired request) ([]string, []Problem) {
	supplies := []supply{p.supply(desired.machine, FieldMachineType, p.machines)}
	if desired.accelerator != nil {
		supplies = append(supplies, p.supply(*desired.accelerator, FieldAcceleratorType, p.accelerators))
	}
	var problems []Problem
	refuse := func(field Field, format string, args ...any) {
		problems = append(problems, Problem{pool, field, fmt.Sprintf(format, args...)})
	}

	asked, foreign := partition(desired.zones, p.zones)
	if len(foreign) > 0 {
		refuse(FieldZones, "%s has no zone %s. Its zones are %s.", p.region, list(foreign), list(p.zones))
	}
	fitting, absent := p.zones, false
	for _, s := range supplies {
		fitting, _ = partition(fitting, s.here)
		if len(s.here) == 0 {
			absent = true
			refuse(s.field, "%s", p.absence(s))
		}
	}
	standard := slices.DeleteFunc(slices.Clone(fitting), func(zone string) bool { return isAIZone(p.region, zone) })
	switch {
	case absent:
	case len(fitting) == 0:
		machine, accelerator := supplies[0], supplies[1]
		refuse(FieldAcceleratorType, "No zone of %s offers both %s, which is in %s, and %s, which is in %s. Change one of them, or the region.",
			p.region, machine.label, list(machine.here), accelerator.label, list(accelerator.here))
	default:
		for _, s := range supplies {
			if _, lacking := partition(asked, s.here); len(lacking) > 0 {
				refuse(FieldZones, "There is no %s in %s. This pool can run in %s: choose among those, or leave zones out.",
					s.label, list(lacking), list(fitting))
			}
		}
	}
	if len(desired.zones) > 0 {
		return asked, problems
	}
	if len(standard) == 0 && len(fitting) > 0 {
		refuse(FieldZones, "In %s this pool can run only in the AI zone %s, which no pool gets without asking. Name it in zones.", p.region, list(fitting))
	}
	return standard, problems
}

func (p placement) supply(wanted need, field Field, offers index) supply {
	here, elsewhere := partition(offers.zonesWith(wanted.pattern), p.zones)
	return supply{wanted, field, here, elsewhere}
}

func (p placement) absence(s supply) string {
	if len(s.elsewhere) == 0 {
		return fmt.Sprintf("No zone of %s, or of any other region, offers %s to this project. Check its spelling.", p.region, s.label)
	}
	// The likeliest way out is a region on the same continent, so those zones come first.
	continent, _, _ := strings.Cut(p.region, "-")
	var near, far []string
	for _, zone := range s.elsewhere {
		if strings.HasPrefix(zone, continent+"-") {
			near = append(near, zone)
		} else {
			far = append(far, zone)
		}
	}
	zones := slices.Concat(near, far)
	where := list(zones)
	if len(zones) > maxZonesNamed {
		where = fmt.Sprintf("%s and %d more", list(zones[:maxZonesNamed]), len(zones)-maxZonesNamed)
	}
	return fmt.Sprintf("No zone of %s offers %s. It is in %s. Choose another type or region.", p.region, s.label, where)
}

// index finds the zones of a type once, however many pools share it.
type index struct {
	byName    map[string][]string
	byPattern map[string][]string
}

func newIndex(offers []Offer) index {
	byName := map[string][]string{}
	for _, offer := range offers {
		if offer.usable() {
			byName[offer.Name] = append(byName[offer.Name], offer.Zone)
		}
	}
	return index{byName, map[string][]string{}}
}

func (i index) zonesWith(pattern string) []string {
	if zones, ok := i.byPattern[pattern]; ok {
		return zones
	}
	whole := regexp.MustCompile("^" + pattern + "$")
	var zones []string
	for name, offered := range i.byName {
		if whole.MatchString(name) {
			zones = append(zones, offered...)
		}
	}
	i.byPattern[pattern] = sortedSet(zones)
	return i.byPattern[pattern]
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
