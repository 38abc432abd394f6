package azure

import (
	"path"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func (c *Cloud) validateNIC(nic core.Doc) *core.Reply {
	if NICConfig(nic, "") == nil {
		return invalid("AtLeastOnePrimaryIpConfigurationRequired",
			"Network interface %s has no primary IP configuration.", nic.Str("id"))
	}
	names, claimed := map[string]bool{}, map[string]string{}
	for _, config := range nic.List(nicConfigs) {
		name := strings.ToLower(config.Str("name"))
		if names[name] {
			return networkDuplicate(name)
		}
		names[name] = true
		if refusal := c.validateBindings(config); refusal != nil {
			return refusal
		}
		for _, reference := range config.List(nicNATRules) {
			rule := reference.Str("id")
			holder := LBChild(c.Load(lbOf(rule)), rule).Str("properties.backendIPConfiguration.id")
			if holder == "" || strings.EqualFold(lbOf(holder), nic.Str("id")) {
				holder = claimed[rule]
			}
			if holder != "" {
				return invalid("InboundNatRuleInUse",
					"Inbound NAT rule %s is in use by network interface ip configuration %s and cannot be used by %s.",
					rule, strings.ToUpper(holder), config.Str("id"))
			}
			claimed[rule] = config.Str("id")
		}
	}

	byType := map[bool]string{}
	for _, lbID := range lbsOf(nicBindings(nic)) {
		public := slices.ContainsFunc(c.Load(lbID).List("properties."+lbFrontends), func(f core.Doc) bool {
			return f.Has("properties.publicIPAddress")
		})
		if other, taken := byType[public]; taken {
			return invalid("NetworkInterfaceUsesMultipleLoadBalancersOfSameType",
				"Network interface %s references more than one load balancer of the same type: %s, %s.", nic.Str("id"), other, lbID)
		}
		byType[public] = lbID
	}
	return nil
}

// validateBindings checks the pools and NAT rules of one IP configuration.
func (c *Cloud) validateBindings(config core.Doc) *core.Reply {
	var rules []core.Doc
	for _, kind := range []struct{ list, segment string }{{nicPools, lbPools}, {nicNATRules, lbNATRules}} {
		references := config.List(kind.list)
		for i, reference := range references {
			id := reference.Str("id")
			lb := c.Load(lbOf(id))
			target := LBChild(lb, id)
			switch {
			case networkRefers(references[:i], id):
				return networkDuplicate(path.Base(id))
			case target == nil || path.Base(path.Dir(id)) != kind.segment:
				return networkDangling(id, config.Str("id"))
			case len(lbAddresses(target)) > 0 || target.Has("properties.frontendPortRangeStart"):
				// Azure documents these two refusals, but not their codes.
				return invalid("InvalidResourceReference", "%s cannot be referenced by a network interface.", id)
			case kind.segment == lbNATRules:
				rules = append(rules, target)
			default:
				rules = slices.Concat(rules, lbRulesUsing(lb, lbRules, id), lbRulesUsing(lb, lbNATRules, id))
			}
		}
	}
	rules = slices.DeleteFunc(rules, func(rule core.Doc) bool { return rule.Bool("properties.enableFloatingIP") })
	for i, rule := range rules {
		for _, other := range rules[:i] {
			protocols := []string{
				strings.ToLower(rule.Str("properties.protocol")), strings.ToLower(other.Str("properties.protocol")),
			}
			if rule.Str("id") != other.Str("id") && rule.Int("properties.backendPort") == other.Int("properties.backendPort") &&
				(protocols[0] == protocols[1] || slices.Contains(protocols, "all")) {
				return invalid("RulesUseSameBackendPortProtocolAndIPConfig",
					"Rules %s and %s with floating IP disabled use the same protocol and backend port %d, "+
						"and must not be used with the same backend IP configuration.",
					other.Str("id"), rule.Str("id"), rule.Int("properties.backendPort"))
			}
		}
	}
	return nil
}
