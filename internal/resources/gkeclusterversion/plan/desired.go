package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

// Settings are the resource's arguments as they were typed.
type Settings struct {
	// Version is nil while it is not known.
	Version      *string
	PoolVersions map[string]string
	SkipPools    []string
	Waves        [][]string
	MaxParallel  int
	EveryMinor   bool
}

// Desired is the meaning of the settings.
type Desired struct {
	Version    Version
	Pins       map[string]Version
	Skip       []string
	Policy     nodepools.Policy
	EveryMinor bool
}

// Severity says what a finding stops.
type Severity int

// The severities. Missing concerns something that the same apply may yet create:
// it warns at plan time and refuses before the first write.
const (
	Warning Severity = iota
	Missing
	Refusal
)

// The arguments that findings point to.
const (
	AtVersion      = "version"
	AtPoolVersions = "pool_versions"
	AtSkipPools    = "skip_pools"
	AtWaves        = "waves"
)

// Finding is something to tell the user about one argument.
type Finding struct {
	Severity  Severity
	Attribute string
	Summary   string
	Detail    string
}

// Findings are in the order in which they were found.
type Findings []Finding

// AtLeast returns the findings of that severity or a graver one.
func (f Findings) AtLeast(severity Severity) Findings {
	return slices.DeleteFunc(slices.Clone(f), func(finding Finding) bool { return finding.Severity < severity })
}

func (f *Findings) add(severity Severity, attribute, summary, format string, args ...any) {
	finding := Finding{severity, attribute, summary, fmt.Sprintf(format, args...)}
	if !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

// Desired reads the settings, and refuses those that are malformed or that
// contradict each other.
func (s Settings) Desired() (Desired, Findings) {
	var found Findings
	desired := Desired{
		Pins:       map[string]Version{},
		Policy:     nodepools.Policy{MaxParallel: s.MaxParallel},
		EveryMinor: s.EveryMinor,
	}
	if s.Version != nil {
		desired.Version = parseFloor(*s.Version, AtVersion, "Invalid version", &found)
	}
	for _, name := range s.SkipPools {
		desired.Skip = append(desired.Skip, poolName(name))
	}
	desired.readPins(s.PoolVersions, &found)
	desired.readWaves(s.Waves, &found)
	return desired, found
}

// poolName accepts any letter case, since GKE's names have only one.
func poolName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func parseFloor(text, attribute, summary string, found *Findings) Version {
	floor, err := Parse(text)
	switch {
	case err != nil:
		found.add(Refusal, attribute, summary, "%s.", err)
	case floor.minorOnly() && floor.minor < 10:
		// Every cluster is past 1.3, so the slip would otherwise pass in silence.
		found.add(Refusal, attribute, summary,
			"GKE has no version %s. Terraform reads the number %[1]s0 as %[1]s: put the version in quotes, as \"%[1]s0\".", floor)
		return Version{}
	}
	return floor
}

func (d *Desired) readPins(pins map[string]string, found *Findings) {
	for _, typed := range slices.Sorted(maps.Keys(pins)) {
		name := poolName(typed)
		pin := parseFloor(pins[typed], AtPoolVersions, "Invalid version for pool "+name, found)
		if other, repeated := d.Pins[name]; repeated && other.text != pin.text {
			found.add(Refusal, AtPoolVersions, "Two versions for pool "+name,
				"pool_versions gives %q both %s and %s. Keep one.", name, other, pin)
		}
		if d.skips(name) {
			found.add(Refusal, AtPoolVersions, "Pool "+name+" is both skipped and given a version",
				"A pool in skip_pools is never touched. Remove %q from skip_pools or from pool_versions.", name)
		}
		if !d.Version.IsZero() && !d.Version.Meets(pin) && !pin.Is(d.Version) {
			found.add(Refusal, AtPoolVersions, "Pool "+name+" would lead the control plane",
				"pool_versions asks for %s, but version is %s, and nodes cannot be newer than the control plane. Raise version or lower the pool's.",
				pin, d.Version)
		}
		d.Pins[name] = pin
	}
}

func (d *Desired) readWaves(waves [][]string, found *Findings) {
	waveOf := map[string]int{}
	for i, typed := range waves {
		var wave []string
		for _, name := range typed {
			name = poolName(name)
			if first, repeated := waveOf[name]; repeated {
				if first != i {
					found.add(Refusal, AtWaves, "Pool "+name+" is in two waves",
						"%q is in wave %d and in wave %d. Keep it in one.", name, first+1, i+1)
				}
				continue
			}
			if d.skips(name) {
				found.add(Refusal, AtWaves, "Pool "+name+" is both skipped and in a wave",
					"A pool in skip_pools is never touched. Remove %q from skip_pools or from waves.", name)
			}
			waveOf[name] = i
			wave = append(wave, name)
		}
		if len(wave) > 0 {
			d.Policy.Waves = append(d.Policy.Waves, wave)
		}
	}
}

// UnknownPools reports each pool that the settings name and the record lacks.
func (d Desired) UnknownPools(existing Record) Findings {
	var found Findings
	check := func(attribute string, names []string) {
		for _, name := range names {
			if _, exists := existing.Pools[name]; !exists {
				found.add(Missing, attribute, "No pool named "+name,
					"%s names %q, but the cluster's pools are: %s. Correct the name or, if this apply creates the pool, add the pool to depends_on.",
					attribute, name, listOrNone(slices.Sorted(maps.Keys(existing.Pools))))
			}
		}
	}
	check(AtPoolVersions, slices.Sorted(maps.Keys(d.Pins)))
	check(AtSkipPools, d.Skip)
	check(AtWaves, slices.Concat(d.Policy.Waves...))
	return found
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func (d Desired) skips(pool string) bool { return slices.Contains(d.Skip, pool) }

func (d Desired) pins(pool string) bool { return !d.Pins[pool].IsZero() }

func (d Desired) floor(pool string) Version {
	if d.pins(pool) {
		return d.Pins[pool]
	}
	return d.Version
}

// attribute names the argument that decides the pool's version.
func (d Desired) attribute(pool string) string {
	switch {
	case d.skips(pool):
		return AtSkipPools
	case d.pins(pool):
		return AtPoolVersions
	default:
		return AtVersion
	}
}
