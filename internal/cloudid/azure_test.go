package cloudid

import (
	"net/url"
	"strings"
	"testing"
)

const natRuleType = "Microsoft.Network/loadBalancers/inboundNatRules"

func TestParseAzure(t *testing.T) {
	const rule = "/subscriptions/s/resourceGroups/rg/providers/Microsoft.Network/loadBalancers/lb/inboundNatRules/rdp"
	for _, text := range []string{rule, " " + rule + "/\n", rule[1:], strings.ToUpper(rule)} {
		id, err := ParseAzure(text, natRuleType)
		parts := []string{id.Label(), id.Root().Label(), id.Parent().Name(), id.Name(), id.Subscription(), id.ResourceGroup()}
		got := strings.ToLower(strings.Join(parts, " "))
		if err != nil || id.Key() != strings.ToLower(rule) || got != "rg/lb/rdp rg/lb lb rdp s rg" {
			t.Errorf("%q: %v, %v", text, id, err)
		}
	}
	for _, text := range []string{
		"", "rdp", rule + "/more", strings.Replace(rule, "/lb/", "/../", 1), strings.Replace(rule, "/lb/", "//", 1),
		strings.Replace(rule, "inboundNatRules", "probes", 1),
	} {
		_, err := ParseAzure(text, natRuleType)
		if err == nil || !strings.Contains(err.Error(), "/loadBalancers/.../inboundNatRules/...") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// An id that parses must reach the server as that id and nothing more.
func FuzzParseAzure(f *testing.F) {
	f.Add("/subscriptions/s/resourceGroups/r g/providers/Microsoft.Network/loadBalancers/a%2Fb/inboundNatRules/x?y=1#z")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseAzure(text, natRuleType)
		if err != nil {
			return
		}
		address, err := url.Parse("https://host" + id.Path())
		if err != nil || address.Path != id.String() || address.RawQuery != "" || address.Fragment != "" {
			t.Fatalf("%q became %v, %v", text, address, err)
		}
	})
}
