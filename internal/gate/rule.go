package gate

import (
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Rule is the load balancing rule that tells whether members are healthy.
type Rule struct {
	Exists   bool
	HasProbe bool
	// Gateway is true on a Gateway load balancer.
	Gateway bool
	// NICs are the members of the rule's pools, by id in lower case.
	NICs []string
}

// Covers reports whether one of a machine's NICs is in the rule's pools.
func (r Rule) Covers(nics []string) bool {
	return slices.ContainsFunc(nics, func(nic string) bool { return slices.Contains(r.NICs, strings.ToLower(nic)) })
}

// CheckRule returns what keeps the rule from reporting health. label names it.
func CheckRule(rule Rule, label string) (found finding.List) {
	at, title := finding.At("health_rule_id"), "No health from "+label
	switch {
	case !rule.Exists:
		found.Addf(finding.Missing, at, title, "The load balancing rule does not exist.")
	case rule.Gateway:
		found.Addf(finding.Conflict, at, title,
			"Azure reports no health for a Gateway load balancer. Use a rule of a Standard one.")
	case !rule.HasProbe:
		found.Addf(finding.Missing, at, title, "The load balancing rule has no probe, so it reports no health. Give it one.")
	}
	return found
}
