package resources

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	nsgtraffic "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan/traffic"
)

// nsgTrafficModel holds the attributes of nsgTrafficAttributes.
type nsgTrafficModel struct {
	Expect                 types.Map
	VirtualNetworkPrefixes types.List
}

// nsgTrafficAttributes returns the rule set's attributes that steer the analysis of traffic.
func nsgTrafficAttributes() map[string]schema.Attribute {
	// Required would refuse an expectation that is wholly unknown, so parse enforces it.
	field := func(about string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: "Required. " + about}
	}
	const side = "an address, a CIDR prefix, a service tag, the ID of an application security group, a comma list of these, or `*`."
	return map[string]schema.Attribute{
		"expect": schema.MapNestedAttribute{
			Optional: true,
			MarkdownDescription: "What the whole NSG must do, by name. Every packet that an entry describes, from any source " +
				"port, must get its verdict from this set's rules, other owners' and Azure's defaults together. Otherwise a " +
				"plan with changes fails and shows one such packet, and a plan without changes warns. The check runs again " +
				"just before the write. Service tags and application security groups may hold anything, so an entry that " +
				"depends on their members fails too. Two things are assumed: `VirtualNetwork` holds no public address, and " +
				"`AzureLoadBalancer` holds only Azure's probe address. **A `0.0.0.0/0` route on the subnet widens " +
				"`VirtualNetwork` to every IPv4 address** and breaks the first: set `virtual_network_prefixes` then.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"access":      field("The verdict: `Allow` or `Deny`."),
				"direction":   field("`Inbound` or `Outbound`."),
				"protocol":    field("`Tcp`, `Udp`, `Icmp`, `Esp`, `Ah`, or `*` for all protocols."),
				"source":      field("Where the packets come from: " + side),
				"destination": field("Where the packets go: " + side + " Inbound, an NSG sees a machine's private address, not its public one."),
				"destination_port": field("A port, a range such as `8000-8080`, a comma list of these, or `*`. " +
					"`Icmp`, `Esp` and `Ah` have no ports: they need `*`, and protocol `*` includes them only then."),
			}},
		},
		"virtual_network_prefixes": schema.ListAttribute{
			Optional:    true,
			ElementType: types.StringType,
			MarkdownDescription: "Everything that the `VirtualNetwork` tag holds where this NSG applies: the network's address " +
				"space, peered and on-premises networks, and the prefixes of user-defined routes. Azure's probe " +
				"address is added. It replaces the assumption " +
				"that the tag holds no public address, and lets plans say for certain what rules that use the tag do. Only " +
				"the analysis reads it; nothing is sent to Azure.",
		},
	}
}

// parse reads the attributes and reports every fault in them. Values that are still unknown are
// no fault. Call it in ValidateConfig, and again wherever the result is needed.
func (m nsgTrafficModel) parse(diags *diag.Diagnostics) nsgTraffic {
	virtualNetwork, known := m.parseVirtualNetwork(diags)
	traffic := nsgTraffic{analyzer: nsgtraffic.New(virtualNetwork), networkUnknown: !known}
	if m.Expect.IsUnknown() {
		traffic.pending = []string{"expect"}
	}
	entries := m.Expect.Elements()
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry, _ := entries[name].(types.Object)
		if entry.IsNull() {
			continue
		}
		if expectation, ok := parseNSGExpectation(name, entry, diags); ok {
			traffic.expectations = append(traffic.expectations, expectation)
		} else {
			traffic.pending = append(traffic.pending, name)
		}
	}
	return traffic
}

func (m nsgTrafficModel) parseVirtualNetwork(diags *diag.Diagnostics) (prefixes []netip.Prefix, known bool) {
	known = !m.VirtualNetworkPrefixes.IsUnknown()
	for i, element := range m.VirtualNetworkPrefixes.Elements() {
		text, _ := element.(types.String)
		known = known && !text.IsUnknown()
		addresses, err := nsgrules.ParseAddresses(text.ValueString())
		if err == nil && (addresses.Any || len(addresses.Tags) > 0) {
			err = fmt.Errorf("%q is not an IP address or a CIDR prefix; for every IPv4 address, write 0.0.0.0/0", text.ValueString())
		}
		if err != nil {
			diags.AddAttributeError(path.Root("virtual_network_prefixes").AtListIndex(i),
				"Invalid virtual_network_prefixes", sentence(err.Error()))
		}
		prefixes = append(prefixes, addresses.Prefixes...)
	}
	return prefixes, known
}

// parseNSGExpectation returns false for an expectation that is faulty or not wholly known.
func parseNSGExpectation(name string, entry types.Object, diags *diag.Diagnostics) (nsgtraffic.Expectation, bool) {
	e, ok := nsgtraffic.Expectation{Name: name}, true
	if entry.IsUnknown() {
		return e, false
	}
	title := fmt.Sprintf("Invalid expectation %q", name)
	values := entry.Attributes()
	var missing []string
	read := func(field string, parse func(text string) error) {
		value, _ := values[field].(types.String)
		if value.IsUnknown() {
			ok = false
		} else if strings.TrimSpace(strings.ReplaceAll(value.ValueString(), ",", "")) == "" {
			missing = append(missing, field)
		} else if err := parse(value.ValueString()); err != nil {
			ok = false
			diags.AddAttributeError(nsgExpectationPath(name).AtName(field), title, sentence("in "+field+", "+err.Error()))
		}
	}
	read("access", func(text string) (err error) { e.Access, err = nsgrules.ParseAccess(text); return err })
	read("direction", func(text string) (err error) { e.Direction, err = nsgrules.ParseDirection(text); return err })
	read("protocol", func(text string) (err error) { e.Protocol, err = nsgrules.ParseProtocol(text); return err })
	read("source", func(text string) (err error) { e.Source, err = nsgtraffic.ParseSide(text); return err })
	read("destination", func(text string) (err error) { e.Destination, err = nsgtraffic.ParseSide(text); return err })
	read("destination_port", func(text string) (err error) { e.DestinationPorts, err = nsgrules.ParsePorts(text); return err })
	// Azure's treatment of such a port is not documented, so a proof for one would prove nothing.
	portless := slices.Contains([]nsgrules.Protocol{nsgrules.ICMP, nsgrules.ESP, nsgrules.AH}, e.Protocol)
	if portless && len(e.DestinationPorts.Ranges) > 0 && !e.DestinationPorts.IsAny() {
		ok = false
		diags.AddAttributeError(nsgExpectationPath(name).AtName("destination_port"), title,
			fmt.Sprintf(`%s has no ports, but destination_port is %s. Write "*".`, e.Protocol, e.DestinationPorts))
	}
	if len(missing) > 0 {
		diags.AddAttributeError(nsgExpectationPath(name), title, fmt.Sprintf(
			"It has no %s. An expectation needs all of access, direction, protocol, source, destination and "+
				"destination_port. Check the spelling: Terraform drops a key that it does not know.", strings.Join(missing, " and no ")))
	}
	return e, ok && len(missing) == 0
}

func nsgExpectationPath(name string) path.Path { return path.Root("expect").AtMapKey(name) }
