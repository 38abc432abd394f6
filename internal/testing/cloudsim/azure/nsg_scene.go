package azure

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// NSGID returns the id of an NSG in Group.
func NSGID(name string) string { return ID(nsgType + "/" + name) }

// Rule returns a TCP rule for one port, from and to any address. Change it with Set.
func Rule(name, direction, access string, priority int, port string) core.Doc {
	return core.Doc{"name": name, "properties": core.Doc{
		"direction": direction, "access": access, "priority": priority, "protocol": "Tcp",
		"sourceAddressPrefix": "*", "sourcePortRange": "*", "destinationAddressPrefix": "*", "destinationPortRange": port,
	}}
}

// AddNSG creates an NSG that has a tag and flushConnection, so that losing them shows.
func (c *Cloud) AddNSG(name string, rules ...core.Doc) (id string) {
	c.Do(http.MethodPut, NSGID(name), core.Doc{
		"location": Location, "tags": core.Doc{"owner": "network"},
		"properties": core.Doc{"flushConnection": true, "securityRules": rules},
	}).Must()
	return NSGID(name)
}

// PutRule writes one rule as another owner would.
func (c *Cloud) PutRule(nsgID string, rule core.Doc) core.Reply {
	return c.Do(http.MethodPut, nsgID+"/securityRules/"+rule.Str("name"), rule)
}

// DeleteRule deletes one rule as another owner would.
func (c *Cloud) DeleteRule(nsgID, name string) core.Reply {
	return c.Do(http.MethodDelete, nsgID+"/securityRules/"+name, nil)
}

// FindRule returns the rule of that name in an NSG's document, or nil.
func FindRule(nsg core.Doc, name string) core.Doc {
	for _, rule := range nsg.List(rulePath) {
		if strings.EqualFold(rule.Str("name"), name) {
			return rule
		}
	}
	return nil
}

// Priorities lists an NSG's rules in evaluation order, inbound first: "ssh=100 web=110".
func Priorities(nsg core.Doc) string {
	rules := nsg.List(rulePath)
	slices.SortFunc(rules, func(a, b core.Doc) int {
		return cmp.Or(
			cmp.Compare(strings.ToLower(a.Str("properties.direction")), strings.ToLower(b.Str("properties.direction"))),
			cmp.Compare(a.Int("properties.priority"), b.Int("properties.priority")))
	})
	var words []string
	for _, rule := range rules {
		words = append(words, fmt.Sprintf("%s=%d", rule.Str("name"), rule.Int("properties.priority")))
	}
	return strings.Join(words, " ")
}
