package azure

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

const vnetType = "Microsoft.Network/virtualNetworks"

// routeVirtualNetworks routes no DELETE: a network goes with its resource group.
func (c *Cloud) routeVirtualNetworks() {
	c.route(http.MethodGet, vnetType, c.get)
	c.route(http.MethodPut, vnetType, c.putVNet)
}

func (c *Cloud) putVNet(r call) core.Reply {
	existing := c.Load(r.id)
	if refusal := c.guardPut(r, existing); refusal != nil {
		return *refusal
	}
	desired := r.Body.Clone()
	desired["name"], desired["id"], desired["type"] = r.name, r.id, vnetType
	networkKeep(desired, existing, "name", "id")
	for _, subnet := range desired.List("properties.subnets") {
		if !vnetHolds(desired, subnet.Str("properties.addressPrefix")) {
			return *invalid("NetcfgSubnetRangeOutsideVnet",
				"Subnet '%s' is not valid because its IP address range is outside the IP address range of virtual network '%s'.",
				subnet.Str("name"), r.name)
		}
		subnet["id"] = desired.Str("id") + "/subnets/" + subnet.Str("name")
		subnet["type"] = vnetType + "/subnets"
		subnet["etag"] = ""
	}
	return core.Reply{Status: putStatus(existing), Header: c.accept(r, desired, nil), Body: desired}
}

func vnetHolds(vnet core.Doc, prefix string) bool {
	inner, err := netip.ParsePrefix(prefix)
	return err == nil &&
		slices.ContainsFunc(vnet.Strings("properties.addressSpace.addressPrefixes"), func(space string) bool {
			outer, err := netip.ParsePrefix(space)
			return err == nil && outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
		})
}
