package azure_test

import (
	"net/http"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func groupVNetBody(subnetPrefix string) core.Doc {
	return core.Doc{"location": azure.Location, "properties": core.Doc{
		"addressSpace": core.Doc{"addressPrefixes": []string{"10.0.0.0/16"}},
		"subnets":      []core.Doc{{"name": "main", "properties": core.Doc{"addressPrefix": subnetPrefix}}},
	}}
}

func TestGroupDeleteTakesItsOwnResourcesOnly(t *testing.T) {
	const groups = "/subscriptions/" + azure.Subscription + "/resourceGroups/"
	const vnet = "/providers/Microsoft.Network/virtualNetworks/net"
	c := azure.New("https://127.0.0.1")
	defer c.Close()
	for _, name := range []string{"a", "ab"} {
		c.Do(http.MethodPut, groups+name, core.Doc{"location": azure.Location}).Must()
		c.Do(http.MethodPut, groups+name+vnet, groupVNetBody("10.0.0.0/24")).Must()
	}

	c.Do(http.MethodDelete, groups+"A", nil).Must()

	if code := c.Do(http.MethodGet, groups+"a", nil).Body.Str("error.code"); code != "ResourceGroupNotFound" {
		t.Errorf("reading the deleted group gave %q", code)
	}
	if c.Get(groups+"a"+vnet) != nil || c.Get(groups+"ab"+vnet) == nil {
		t.Error("want the network of group a gone, and that of group ab kept")
	}
}

func TestVirtualNetworkRefusesASubnetOutsideIt(t *testing.T) {
	c := azure.New("https://127.0.0.1")
	defer c.Close()
	for _, prefix := range []string{"10.1.0.0/24", "10.0.0.0/8", ""} {
		reply := c.Do(http.MethodPut, azure.ID("Microsoft.Network/virtualNetworks/net"), groupVNetBody(prefix))
		if code := reply.Body.Str("error.code"); code != "NetcfgSubnetRangeOutsideVnet" {
			t.Errorf("the subnet %q gave %d %q", prefix, reply.Status, code)
		}
	}
}
