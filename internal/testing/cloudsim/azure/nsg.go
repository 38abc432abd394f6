package azure

import (
	"net/http"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

const (
	nsgType  = "Microsoft.Network/networkSecurityGroups"
	ruleType = nsgType + "/securityRules"
	rulePath = "properties.securityRules"
)

func (c *Cloud) routeSecurityGroups() {
	c.route(http.MethodGet, nsgType, c.get)
	c.route(http.MethodPut, nsgType, c.putNSG)
	c.route(http.MethodDelete, nsgType, c.remove)
	c.route(http.MethodGet, ruleType, c.getRule)
	c.route(http.MethodPut, ruleType, c.putRule)
	c.route(http.MethodDelete, ruleType, c.deleteRule)
}

// putNSG replaces the whole NSG: rules, tags and flushConnection that are left out are gone.
func (c *Cloud) putNSG(r call) core.Reply {
	existing := c.Load(r.id)
	if refusal := c.guardPut(r, existing); refusal != nil {
		return *refusal
	}
	desired := r.Body.Clone()
	desired["name"], desired["id"], desired["type"] = r.name, r.id, nsgType
	desired.Set("properties.resourceGuid", c.guid())
	desired.Set("properties.defaultSecurityRules", defaultRules(r.id))
	if existing != nil {
		for _, readOnly := range []string{"name", "id", "properties.resourceGuid", "properties.defaultSecurityRules"} {
			desired.Set(readOnly, existing.Get(readOnly))
		}
	}
	if refusal := setRules(desired, existing, desired.List(rulePath)); refusal != nil {
		return *refusal
	}
	if existing.Str("properties.provisioningState") == "Succeeded" && content(existing) == content(desired) {
		header := c.startOperation(r, r.id, func(string) {}).header.Clone()
		header.Del("Location")
		return core.Reply{Status: http.StatusOK, Header: header, Body: existing}
	}
	return core.Reply{Status: putStatus(existing), Header: c.accept(r, desired, nil), Body: desired}
}

func (c *Cloud) getRule(r call) core.Reply {
	nsg := c.Load(r.root)
	if nsg == nil {
		return notFound(r.root)
	}
	if rule := FindRule(nsg, r.name); rule != nil {
		return withETag(rule)
	}
	return notFound(r.id)
}

func (c *Cloud) putRule(r call) core.Reply {
	existing := c.Load(r.root)
	if existing == nil {
		return notFound(r.root)
	}
	if refusal := c.guard(r, existing); refusal != nil {
		return *refusal
	}
	rule, desired := r.Body.Clone(), existing.Clone()
	rule["name"] = r.name
	if refusal := setRules(desired, existing, append(rulesBut(desired, r.name), rule)); refusal != nil {
		return *refusal
	}
	return core.Reply{Status: putStatus(FindRule(existing, r.name)), Header: c.accept(r, desired, nil), Body: rule}
}

func (c *Cloud) deleteRule(r call) core.Reply {
	existing := c.Load(r.root)
	if FindRule(existing, r.name) == nil {
		return core.Reply{Status: http.StatusNoContent}
	}
	if refusal := c.guard(r, existing); refusal != nil {
		return *refusal
	}
	desired := existing.Clone()
	if refusal := setRules(desired, existing, rulesBut(desired, r.name)); refusal != nil {
		return *refusal
	}
	return core.Reply{Status: http.StatusAccepted, Header: c.accept(r, desired, nil)}
}

// setRules validates rules as a whole and puts them into nsg as Azure spells them: unused plural
// fields as [], unused singular ones left out.
func setRules(nsg, existing core.Doc, rules []core.Doc) *core.Reply {
	for _, rule := range rules {
		rule["id"], rule["type"], rule["etag"] = nsg.Str("id")+"/securityRules/"+rule.Str("name"), ruleType, ""
		for _, field := range []string{
			"sourcePortRange", "destinationPortRange", "sourceAddressPrefix", "destinationAddressPrefix",
		} {
			if rule.Str("properties."+field) == "" {
				rule.Delete("properties." + field)
			}
			rule.Set("properties."+plural(field), rule.Strings("properties."+plural(field)))
		}
		for _, field := range []string{
			"properties.sourceApplicationSecurityGroups", "properties.destinationApplicationSecurityGroups",
		} {
			if len(rule.List(field)) == 0 {
				rule.Delete(field)
			}
		}
	}
	nsg.Set(rulePath, rules)
	return validateRules(nsg, existing)
}

func plural(field string) string {
	if strings.HasSuffix(field, "Prefix") {
		return field + "es"
	}
	return field + "s"
}

func rulesBut(nsg core.Doc, name string) []core.Doc {
	return slices.DeleteFunc(nsg.List(rulePath), func(rule core.Doc) bool {
		return strings.EqualFold(rule.Str("name"), name)
	})
}

// content is a document without what changes on every write.
func content(doc core.Doc) string {
	doc = doc.Clone()
	doc.Walk(func(part core.Doc) {
		delete(part, "etag")
		delete(part, "provisioningState")
	})
	return doc.JSON()
}

func defaultRules(nsgID string) []core.Doc {
	var rules []core.Doc
	for _, r := range []struct {
		name, direction, access, source, destination string
		priority                                     int
	}{
		{"AllowVnetInBound", "Inbound", "Allow", "VirtualNetwork", "VirtualNetwork", 65000},
		{"AllowAzureLoadBalancerInBound", "Inbound", "Allow", "AzureLoadBalancer", "*", 65001},
		{"DenyAllInBound", "Inbound", "Deny", "*", "*", 65500},
		{"AllowVnetOutBound", "Outbound", "Allow", "VirtualNetwork", "VirtualNetwork", 65000},
		{"AllowInternetOutBound", "Outbound", "Allow", "*", "Internet", 65001},
		{"DenyAllOutBound", "Outbound", "Deny", "*", "*", 65500},
	} {
		rules = append(rules, core.Doc{
			"name": r.name,
			"id":   nsgID + "/defaultSecurityRules/" + r.name,
			"etag": "",
			"type": nsgType + "/defaultSecurityRules",
			"properties": core.Doc{
				"description":                r.access + " by default",
				"protocol":                   "*",
				"access":                     r.access,
				"priority":                   r.priority,
				"direction":                  r.direction,
				"sourcePortRange":            "*",
				"destinationPortRange":       "*",
				"sourceAddressPrefix":        r.source,
				"destinationAddressPrefix":   r.destination,
				"sourcePortRanges":           []string{},
				"destinationPortRanges":      []string{},
				"sourceAddressPrefixes":      []string{},
				"destinationAddressPrefixes": []string{},
			},
		})
	}
	return rules
}
