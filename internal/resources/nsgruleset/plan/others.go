package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// serviceNames matches the Key of the rules that Kubernetes, delegated services such as
// Databricks and SQL Managed Instance, just-in-time access and Azure Policy write.
var serviceNames = regexp.MustCompile(`^(k8s-azure-lb|microsoft\.[^_]+_useonly_|` +
	`microsoftdefenderforcloud-jitrule|securitycenter-jitrule|nrms-rule-)`)

// ServiceOwned reports whether a rule's name marks it as written by an Azure service.
func ServiceOwned(name string) bool { return serviceNames.MatchString(Key(name)) }

// Other is what a plan shows of a rule that the set does not own.
type Other struct {
	Name      string
	Direction Direction
	Priority  int
	// Summary is the rule's String.
	Summary string
}

// AsOther returns what a plan shows of the rule.
func (r Rule) AsOther() Other { return Other{r.Name, r.Direction, r.Priority, r.String()} }

func (o Other) shows(rule Rule) bool {
	return o.Priority == rule.Priority && strings.EqualFold(o.Summary, rule.String())
}

// deletes reports whether the set deletes another owner's rule of this name.
func (s Set) deletes(name string) bool {
	return s.DeleteUnmanaged && !ServiceOwned(name) &&
		!slices.ContainsFunc(s.KeepPrefixes, func(prefix string) bool { return strings.HasPrefix(Key(name), Key(prefix)) })
}

// Snapshot is the NSG as the last refresh saw it, which is all that a plan shows.
type Snapshot struct {
	Ours   []Rule
	Others []Other
}

// Drifted reports whether any of our rules is missing from existing or differs there.
func (s Snapshot) Drifted(existing []Rule) bool {
	byKey := ByKey(existing)
	return slices.ContainsFunc(s.Ours, func(rule Rule) bool { return !byKey[Key(rule.Name)].Equal(rule) })
}

// Forecast returns the priorities and the other owners' rules that an update of an allocatable
// set will leave. It depends on the snapshot alone, so planning twice gives the same numbers.
// keeps is as in Intent.
func (s Snapshot) Forecast(set Set, keeps func(name string) bool) (map[string]int, []Other, finding.List) {
	desired, doomed := ByKey(set.Rules), keysOf(s.Doomed(set))
	seen := slices.Clone(s.Others)
	var staying []Rule
	for _, rule := range s.Ours {
		if _, wanted := desired[Key(rule.Name)]; wanted {
			staying = append(staying, rule)
		} else if keeps(rule.Name) {
			seen = append(seen, rule.AsOther())
		}
	}
	var others []Other
	for _, other := range seen {
		_, wanted := desired[Key(other.Name)]
		if !wanted && doomed[Key(other.Name)] && !keeps(other.Name) {
			continue
		}
		staying = append(staying, Rule{Name: other.Name, Direction: other.Direction, Priority: other.Priority})
		if !wanted {
			others = append(others, other)
		}
	}
	priorities, found := Allocate(set, staying)
	return priorities, others, found
}

// Doomed names the other owners' rules that the set deletes or, while its scope is unknown, may delete.
func (s Snapshot) Doomed(set Set) []string {
	desired := ByKey(set.Rules)
	var names []string
	for _, other := range s.Others {
		if _, adopted := desired[Key(other.Name)]; !adopted && set.deletes(other.Name) {
			names = append(names, other.Name)
		}
	}
	return names
}
