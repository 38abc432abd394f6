package plan

import (
	"cmp"
	"slices"
	"strings"
)

// shortestBareValue keeps a value such as 1 from being blanked in every number of a message.
const shortestBareValue = 5

// WithoutValues blanks the values of every owner's conditions in a message about the map.
func (m Map) WithoutValues(message string) string {
	values := m.conditionValues()
	// The longest goes first, since one value may begin with another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, "'"+value+"'", "'...'", `"`+value+`"`, `"..."`, encode(value), `"..."`)
		if len(value) >= shortestBareValue {
			pairs = append(pairs, value, "...")
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

func (m Map) conditionValues() (values []string) {
	for _, matcher := range m.Matchers {
		for _, rule := range matcher.RouteRules {
			for _, text := range rule.Matches {
				match := decode[matchRule](string(text))
				for _, test := range slices.Concat(match.Headers, match.Query) {
					values = append(values, test.Equals)
				}
			}
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}
