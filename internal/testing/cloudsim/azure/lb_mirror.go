package azure

import (
	"path"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// Bindings live on NICs. A load balancer's document mirrors them, and is stored anew whenever
// they change. A binding is taken when its write is accepted, and free once the write that
// removes it has succeeded.

// nicBinding joins an IP configuration to a pool or NAT rule, by their ids.
type nicBinding struct{ config, target string }

// The lists of an IP configuration that hold bindings.
const (
	nicPools    = "properties.loadBalancerBackendAddressPools"
	nicNATRules = "properties.loadBalancerInboundNatRules"
)

// nicBindings returns the bindings that a NIC's document shows.
func nicBindings(nic core.Doc) []nicBinding {
	var bindings []nicBinding
	for _, config := range nic.List(nicConfigs) {
		for _, reference := range slices.Concat(config.List(nicPools), config.List(nicNATRules)) {
			bindings = append(bindings, nicBinding{config.Str("id"), reference.Str("id")})
		}
	}
	return bindings
}

// heldBindings adds those that the NIC has not let go of yet.
func (c *Cloud) heldBindings(nic core.Doc) []nicBinding {
	bindings := nicBindings(nic)
	for _, old := range c.network.leaving[strings.ToLower(nic.Str("id"))] {
		if !slices.Contains(bindings, old) {
			bindings = append(bindings, old)
		}
	}
	return bindings
}

// nicsBoundTo returns the NICs that hold a binding to the load balancer.
func (c *Cloud) nicsBoundTo(lbID string) []core.Doc {
	var nics []core.Doc
	for _, id := range c.Under("/" + nicType + "/") {
		nic := c.Load(id)
		onLB := func(b nicBinding) bool { return strings.EqualFold(lbOf(b.target), lbID) }
		if slices.ContainsFunc(c.heldBindings(nic), onLB) {
			nics = append(nics, nic)
		}
	}
	return nics
}

// mirror stores the load balancer again if its mirrors are out of date.
func (c *Cloud) mirror(lbID string) {
	if lb := c.Load(lbID); lb != nil {
		before := lb.Clone().JSON()
		c.setMirrors(lb)
		if lb.Clone().JSON() != before {
			c.commit(core.Platform, lb.Str("id"), lb, "")
		}
	}
}

// setMirrors fills in the read-only references of a load balancer's children.
func (c *Cloud) setMirrors(lb core.Doc) {
	members := map[string][]string{}
	for _, nic := range c.nicsBoundTo(lb.Str("id")) {
		for _, b := range c.heldBindings(nic) {
			members[strings.ToLower(b.target)] = append(members[strings.ToLower(b.target)], b.config)
		}
	}
	for _, rule := range lb.List("properties." + lbNATRules) {
		rule.Delete("properties.backendIPConfiguration")
		if holders := members[strings.ToLower(rule.Str("id"))]; len(holders) > 0 {
			rule.Set("properties.backendIPConfiguration.id", holders[0])
		}
	}
	for _, pool := range lb.List("properties." + lbPools) {
		configs := members[strings.ToLower(pool.Str("id"))]
		networkSetReferences(pool, "properties.backendIPConfigurations", configs)
		if lb.Str("sku.name") != "Basic" {
			addresses := lbAddresses(pool)
			for _, config := range configs {
				addresses = append(addresses, core.Doc{
					"name":       path.Base(lbOf(config)) + path.Base(config),
					"properties": core.Doc{"networkInterfaceIPConfiguration": core.Doc{"id": config}},
				})
			}
			pool.Set("properties.loadBalancerBackendAddresses", addresses)
		}
	}
	usable := slices.Concat(
		lb.List("properties."+lbFrontends), lb.List("properties."+lbPools), lb.List("properties."+lbProbes),
	)
	for _, used := range usable {
		for _, kind := range []string{lbRules, lbNATRules, lbOutbound} {
			var ids []string
			for _, rule := range lbRulesUsing(lb, kind, used.Str("id")) {
				ids = append(ids, rule.Str("id"))
			}
			networkSetReferences(used, "properties."+kind, ids)
		}
	}
}

// lbAddresses returns the members of a pool that were given by address.
func lbAddresses(pool core.Doc) []core.Doc {
	return slices.DeleteFunc(pool.List("properties.loadBalancerBackendAddresses"), func(address core.Doc) bool {
		return address.Has("properties.networkInterfaceIPConfiguration")
	})
}

// dropBindings takes off NICs the bindings to a load balancer's children that desired lacks.
func (c *Cloud) dropBindings(lbID string, desired core.Doc) {
	dropped := func(reference core.Doc) bool {
		return strings.EqualFold(lbOf(reference.Str("id")), lbID) && LBChild(desired, reference.Str("id")) == nil
	}
	for _, nic := range c.nicsBoundTo(lbID) {
		before := len(nicBindings(nic))
		for _, config := range nic.List(nicConfigs) {
			for _, list := range []string{nicPools, nicNATRules} {
				config.Set(list, slices.DeleteFunc(config.List(list), dropped))
				if len(config.List(list)) == 0 {
					config.Delete(list)
				}
			}
		}
		if len(nicBindings(nic)) != before {
			c.commit(core.Platform, nic.Str("id"), nic, "")
		}
	}
}

// lbsOf returns the lower-case ids of the load balancers that the bindings touch.
func lbsOf(bindings []nicBinding) []string {
	var ids []string
	for _, b := range bindings {
		ids = append(ids, strings.ToLower(lbOf(b.target)))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// touchNeighbours gives a new etag to the other NICs that share a pool with any of the bindings.
func (c *Cloud) touchNeighbours(nicID string, bindings []nicBinding) {
	shared := func(theirs nicBinding) bool {
		return slices.ContainsFunc(bindings, func(ours nicBinding) bool { return ours.target == theirs.target })
	}
	for _, id := range c.Under("/" + nicType + "/") {
		if nic := c.Load(id); !strings.EqualFold(id, nicID) && slices.ContainsFunc(nicBindings(nic), shared) {
			c.commit(core.Platform, id, nic, "")
		}
	}
}
