// Package plan decides which zones of a region can hold each node pool.
package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// maxNameLength bounds the name of any Compute Engine resource.
// https://cloud.google.com/compute/docs/naming-resources
const maxNameLength = 63

var (
	namePattern = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	// projectPattern allows a domain before the id, as in example.com:shop.
	projectPattern = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]{0,252}:)?[a-z0-9][-a-z0-9]{0,62}$`)
	// customPattern is [FAMILY-]custom-CPUS-MB[-ext]. E2 has shared cores in place of CPUS.
	customPattern = regexp.MustCompile(
		`^(?:([a-z][a-z0-9]*)-)?custom-(?:[1-9][0-9]*|(micro|small|medium))-[1-9][0-9]*(?:-ext)?$`)
	zonePattern = regexp.MustCompile(`^([a-z]+(?:-[a-z]+)+[0-9]+)-(ai[0-9]+)?[a-z]$`)
)

// Pool is what one node pool needs, as the user wrote it.
type Pool struct {
	MachineType string
	// AcceleratorType is empty for a pool without accelerators.
	AcceleratorType string
	// Zones is empty when any zone of the region will do.
	Zones []string
}

// The parts of a pool, by their names in the configuration.
const (
	machineField     = "machine_type"
	acceleratorField = "accelerator_type"
	zonesField       = "zones"
)

// refusals collects the reasons why one pool cannot be placed.
type refusals struct {
	pool  string
	found finding.List
}

func (r *refusals) addf(field, format string, args ...any) {
	r.found.Addf(finding.Invalid, finding.At("pools").Key(r.pool).Attribute(field),
		fmt.Sprintf("Node pool %q cannot be placed", r.pool), format, args...)
}

// check adds err unless it is nil.
func (r *refusals) check(field string, err error) {
	if err != nil {
		r.addf(field, "%s", finding.Sentence(err))
	}
}

// ParseProject returns a project's id or number, which may be given as projects/ID.
func ParseProject(text string) (string, error) {
	project := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "projects/")
	if !projectPattern.MatchString(project) {
		return "", fmt.Errorf("%.80q is no project: write its id, such as my-project, and not its display name", text)
	}
	return project, nil
}

// ParseRegion returns the name of a region that was given by name or by link.
func ParseRegion(text string) (string, error) {
	region, err := parseName("region", "us-central1", text)
	if zone := zonePattern.FindStringSubmatch(region); zone != nil {
		return "", fmt.Errorf("%q is a zone: give its region, %s, and put the zone in each pool's zones", region, zone[1])
	}
	return region, err
}

// isAIZone reports whether zone is one of the region's AI zones, such as us-central1-ai1a. They lie
// apart from the region's other zones and lack some of its services.
// https://docs.cloud.google.com/compute/docs/regions-zones/ai-zones
func isAIZone(region, zone string) bool {
	parts := zonePattern.FindStringSubmatch(zone)
	return parts != nil && parts[1] == region && parts[2] != ""
}

// need is a type that a zone must offer.
type need struct {
	field string
	// label is how a message names the type.
	label string
	// pattern is an RE2 expression for the listed names that prove a zone has the type.
	pattern string
}

// request is a pool in clean spelling.
type request struct {
	// needs holds the machine type, and then any accelerator type.
	needs []need
	zones []string
}

func parsePool(name string, pool Pool) (request, finding.List) {
	refused := refusals{pool: name}
	machine, err := parseMachineType(pool.MachineType)
	refused.check(machineField, err)
	parsed := request{needs: []need{machine}}
	if strings.TrimSpace(pool.AcceleratorType) != "" {
		accelerator, err := parseName("accelerator type", "nvidia-tesla-t4", pool.AcceleratorType)
		refused.check(acceleratorField, err)
		parsed.needs = append(parsed.needs, need{acceleratorField, "accelerator type " + accelerator, accelerator})
	}
	for _, text := range pool.Zones {
		zone, err := parseName("zone", "us-central1-a", text)
		refused.check(zonesField, err)
		parsed.zones = append(parsed.zones, zone)
	}
	return parsed, refused.found
}

// parseMachineType judges a custom type by its family, because lists hold
// predefined types only. The family's standard shapes stand for it: a zone with
// n1-ultramem-40 and no other n1 type has M1 hardware, and cannot run custom-4-8192.
func parseMachineType(text string) (need, error) {
	name, err := parseName("machine type", "n2-standard-4", text)
	if err != nil || !slices.Contains(strings.Split(name, "-"), "custom") {
		return need{machineField, "machine type " + name, name}, err
	}
	custom := customPattern.FindStringSubmatch(name)
	if custom == nil || custom[2] != "" && custom[1] != "e2" {
		return need{}, fmt.Errorf("%q is not a custom machine type: write FAMILY-custom-CPUS-MB, "+
			"such as n2-custom-4-8192", name)
	}
	family := cmp.Or(custom[1], "n1")
	return need{machineField, fmt.Sprintf("machine type %s (family %s)", name, family), family + "-standard-[0-9]+"}, nil
}

// parseName accepts a name or a link that ends in one. What it returns has no
// character that means anything in a URL, a filter or a regular expression.
func parseName(kind, example, text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if strings.Contains(name, "zones/") || strings.Contains(name, "regions/") {
		name = name[strings.LastIndex(name, "/")+1:]
	}
	switch {
	case name == "":
		return "", fmt.Errorf("no %s is given: write a name such as %s", kind, example)
	case len(name) > maxNameLength:
		return "", fmt.Errorf("the %s has %d characters, and a name has at most %d", kind, len(name), maxNameLength)
	case !namePattern.MatchString(name):
		return "", fmt.Errorf("%q is no %s: write one name of letters, digits and hyphens, such as %s", name, kind, example)
	}
	return name, nil
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
