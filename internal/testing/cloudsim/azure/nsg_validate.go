package azure

import (
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

var (
	ruleName   = regexp.MustCompile(`^\w([\w.-]{0,78}\w)?$`)
	serviceTag = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	// Azure has stored prefixes such as 789.
	oddPrefix = regexp.MustCompile(`^\d+$`)
	// A network intent policy keeps these rules in place.
	intentRule = regexp.MustCompile(`(?i)^Microsoft\.(Databricks-workspaces|Sql-managedInstances)_UseOnly_`)
)

func validateRules(nsg, existing core.Doc) *core.Reply {
	names, slots := map[string]bool{}, map[string]string{}
	for _, rule := range nsg.List(rulePath) {
		if refusal := validateRule(rule); refusal != nil {
			return refusal
		}
		name := rule.Str("name")
		if names[strings.ToLower(name)] {
			return new(Refusal(http.StatusBadRequest, "InvalidRequestFormat", "Cannot parse the request.",
				core.Doc{
					"code":    "DuplicateResourceName",
					"message": fmt.Sprintf("Resource has two child resources with the same name (%s).", name),
				}))
		}
		slot := fmt.Sprint(strings.ToLower(rule.Str("properties.direction")), rule.Int("properties.priority"))
		if other, taken := slots[slot]; taken {
			return invalid("SecurityRuleConflict",
				"Security rule %s conflicts with rule %s. Rules cannot have the same Priority and Direction.", other, name)
		}
		names[strings.ToLower(name)], slots[slot] = true, name
	}
	for _, rule := range existing.List(rulePath) {
		if name := rule.Str("name"); intentRule.MatchString(name) && !names[strings.ToLower(name)] {
			return invalid("ConflictWithNetworkIntentPolicy",
				"Found conflicts with NetworkIntentPolicy: the security rule %s is required.", name)
		}
	}
	return nil
}

func validateRule(rule core.Doc) *core.Reply {
	p := rule.Obj("properties")
	oneOf := func(field string, values ...string) bool {
		return slices.Contains(values, strings.ToLower(p.Str(field)))
	}
	switch {
	case !ruleName.MatchString(rule.Str("name")):
		return invalid("InvalidResourceName", "Resource name %s is invalid.", rule.Str("name"))
	case p.Int("priority") < 100 || p.Int("priority") > 4096:
		return invalid("SecurityRuleInvalidPriority",
			"Security rule has invalid Priority. Value provided: %d Allowed range 100-4096.", p.Int("priority"))
	case utf8.RuneCountInString(p.Str("description")) > 140:
		return invalid("SecurityRuleDescriptionTooLong", "Security rule description cannot exceed 140 chars.")
	case !oneOf("direction", "inbound", "outbound"), !oneOf("access", "allow", "deny"),
		!oneOf("protocol", "*", "tcp", "udp", "icmp", "esp", "ah"):
		return invalid("InvalidRequestFormat",
			"Security rule %s has an invalid direction, access or protocol.", rule.Str("id"))
	}
	families := map[bool]bool{}
	for _, side := range []string{"source", "destination"} {
		if refusal := validatePorts(rule, side); refusal != nil {
			return refusal
		}
		if refusal := validateAddresses(rule, side, families); refusal != nil {
			return refusal
		}
	}
	if len(families) > 1 {
		return invalid("ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies",
			"Resource %s cannot contain address prefixes from different address families.", rule.Str("id"))
	}
	return nil
}

// entries returns what a rule gives in a singular field and its plural, and how many of the two it uses.
func entries(rule core.Doc, field string) (values []string, forms int) {
	values = rule.Strings("properties." + plural(field))
	if len(values) > 0 {
		forms++
	}
	if single := rule.Str("properties." + field); single != "" {
		values, forms = append(values, single), forms+1
	}
	return values, forms
}

// validatePorts also refuses overlaps and both forms at once, whose real codes are not known.
func validatePorts(rule core.Doc, side string) *core.Reply {
	values, forms := entries(rule, side+"PortRange")
	if forms != 1 {
		return invalid("SecurityRuleParametersMissing",
			"Security rule %s must specify exactly one of %sPortRange and %[2]sPortRanges.", rule.Str("id"), side)
	}
	if rule.Str("properties."+side+"PortRange") == "*" {
		return nil
	}
	var seen [][2]uint64
	for _, value := range values {
		first, last, isRange := strings.Cut(value, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 16)
		high, highErr := strconv.ParseUint(last, 10, 16)
		if lowErr != nil || highErr != nil || low > high ||
			slices.ContainsFunc(seen, func(r [2]uint64) bool { return low <= r[1] && r[0] <= high }) {
			return invalid("SecurityRuleInvalidPortRange", "Security rule has invalid Port range. Value provided: %s. "+
				"Value should be an integer OR integer range with '-' delimiter. Valid range 0-65535.", value)
		}
		seen = append(seen, [2]uint64{low, high})
	}
	return nil
}

func validateAddresses(rule core.Doc, side string, families map[bool]bool) *core.Reply {
	values, forms := entries(rule, side+"AddressPrefix")
	if rule.Has("properties." + side + "ApplicationSecurityGroups") {
		forms++
	}
	if forms != 1 {
		return invalid("SecurityRuleParametersMissing",
			"Security rule %s must specify exactly one of a %s address prefix, "+
				"address prefixes and application security groups.",
			rule.Str("id"), side)
	}
	single := rule.Str("properties." + side + "AddressPrefix")
	var seen []netip.Prefix
	for _, value := range values {
		named := value == "*" || serviceTag.MatchString(value)
		if value == single && (named || oddPrefix.MatchString(value)) {
			continue
		}
		if named {
			return invalid("SecurityRuleParameterContainsUnsupportedValue",
				"Security rule parameter %sAddressPrefixes for rule %s contains an unsupported value: %s.", side, rule.Str("id"),
				value)
		}
		prefix, err := netip.ParsePrefix(value)
		if address, bare := netip.ParseAddr(value); bare == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil || prefix != prefix.Masked() {
			return invalid("SecurityRuleInvalidAddressPrefix",
				"Security rule %s has invalid Address prefix. Value provided: %s", rule.Str("id"), value)
		}
		if slices.ContainsFunc(seen, prefix.Overlaps) {
			return invalid("OverlappingSubnetsNotPermittedInSecurityRule",
				"Security rule %s contains overlapping subnets: %s.", rule.Str("id"), value)
		}
		seen, families[prefix.Addr().Is4()] = append(seen, prefix), true
	}
	return nil
}
