package nsgruleset_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

func TestSendsWhatAzureTakes(t *testing.T) {
	t.Parallel()
	cases := []struct {
		given protocol.Config
		field string
		want  any
	}{
		{protocol.Config{"protocol": "any"}, "protocol", "*"},
		{protocol.Config{"direction": "OUTBOUND"}, "direction", "Outbound"},
		{protocol.Config{"access": " deny"}, "access", "Deny"},
		{protocol.Config{"description": ""}, "description", nil},
		{protocol.Config{"description": "Ünï <&> \"q\""}, "description", "Ünï <&> \"q\""},
		{protocol.Config{"destination_port_range": "0-65535"}, "destinationPortRange", "*"},
		{protocol.Config{"destination_port_range": "443, 80"}, "destinationPortRanges", []string{"80", "443"}},
		{
			protocol.Config{"destination_port_range": "", "destination_port_ranges": []any{80, "80-90", nil}},
			"destinationPortRange", "80-90",
		},
		{protocol.Config{"source_port_range": nil, "source_port_ranges": []string{"*"}}, "sourcePortRange", "*"},
		{protocol.Config{"source_address_prefixes": []string{}}, "sourceAddressPrefix", "*"},
		{
			protocol.Config{"source_address_prefix": "", "source_address_prefixes": []string{"internet"}},
			"sourceAddressPrefix", "Internet",
		},
		{protocol.Config{"source_address_prefix": "NewService.WestEurope"}, "sourceAddressPrefix", "NewService.WestEurope"},
		{
			protocol.Config{"source_address_prefix": "10.1.0.0/16, 192.0.2.7/32,10.0.0.0/8, 192.0.2.7"},
			"sourceAddressPrefixes", []string{"10.0.0.0/8", "192.0.2.7"},
		},
		{
			protocol.Config{"source_address_prefix": nil,
				"source_application_security_group_ids": []string{groupID, strings.ToUpper(groupID)}},
			"sourceApplicationSecurityGroups", []core.Doc{{"id": groupID}},
		},
	}
	rules := protocol.Config{}
	for i, test := range cases {
		rule := with(protocolRule(22), "priority", 100+i)
		maps.Copy(rule, test.given)
		rules[fmt.Sprint("r", i)] = rule
	}
	rig := newRig(t)
	rig.apply(with(configOf(""), "rules", rules), 1)
	for i, test := range cases {
		got := azure.FindRule(rig.sim.Azure.Get(nsgID), fmt.Sprint("r", i)).Get("properties." + test.field)
		if (core.Doc{"": got}).JSON() != (core.Doc{"": test.want}).JSON() {
			t.Errorf("%v was sent with %s = %v, want %v", test.given, test.field, got, test.want)
		}
	}
}

func TestRepairsEveryKindOfDrift(t *testing.T) {
	t.Parallel()
	rig, config := newRig(t), configOf("a b=200")
	rig.apply(config, 1)
	for field, value := range (core.Doc{
		"description": "edited", "direction": "Outbound", "access": "Deny", "protocol": "Udp", "priority": 201,
		"sourceAddressPrefix": "789", "destinationAddressPrefix": "0.0.0.0/0", "sourcePortRange": "1-65535",
		"destinationPortRange": "23",
	}) {
		rule := azure.Rule("b", "Inbound", "Allow", 200, "22")
		rule.Set("properties."+field, value)
		rig.sim.Azure.PutRule(nsgID, rule).Must()
		rig.apply(config, 1)
		got := azure.FindRule(rig.sim.Azure.Get(nsgID), "b").Get("properties." + field)
		if fmt.Sprint(got) == fmt.Sprint(value) {
			t.Errorf("%s is still %v", field, got)
		}
	}
	rig.sim.Azure.DeleteRule(nsgID, "a").Must()
	rig.apply(config, 1)
	rig.holds("a=100 b=200")
}

func TestRestoresItsOrder(t *testing.T) {
	t.Parallel()
	rig, config := newRig(t), configOf("a b c")
	rig.apply(config, 1)
	rig.put("a", 105, "22")
	rig.finish(rig.plan(config), 0)
	rig.says("Warning: Rules renumbered in rg/master: a", "a from 100 to 105")
	if rig.plan(config); strings.Contains(rig.Diagnostics.String(), "renumbered") {
		t.Errorf("the warning outlasts an apply:\n%s", rig.Diagnostics)
	}
	rig.put("a", 900, "22")
	if got := rig.plan(config).Planned().Obj("priorities").JSON(); got != `{"a":104,"b":110,"c":120}` {
		t.Errorf("the plan shows %s", got)
	}
	rig.apply(config, 1)
	rig.holds("a=104 b=110 c=120")
}

func TestRefusesWhatTheNSGRulesOut(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.put("x-held", 102, "80")
	rig.put("web", 300, "80")
	rig.refuses(configOf("a=102 WEB=300"),
		`Priority taken by another rule: rg/master a `+
			`[AttributeName("rules").ElementKeyString("a").AttributeName("priority")]`,
		`belongs to "x-held"`, "A different rule has this name", `adopt = ["web"]`)

	rig.apply(configOf("a=100 b=101"), 1)
	rig.refuses(configOf("a n b"), "No room for Inbound rules", `above is rule "x-held" at 102`)
	rig.refuses(configOf("a=100 b=102"), `belongs to "x-held"`)
}

func TestWithoutChangesOnlyWarns(t *testing.T) {
	t.Parallel()
	rig, config := newRig(t), with(configOf("a b"), "priority_range", protocol.Config{"min": 100, "max": 101})
	rig.apply(config, 1)
	rig.put("b", 500, "22")
	rig.put("x-squatter", 101, "80")
	repair := rig.plan(config)
	rig.says("Warning: No room for Inbound rules", `"x-squatter" at 101`)
	rig.stops(repair, "Error: No room for Inbound rules")
	rig.apply(nil, 1)
	rig.holds("x-squatter=101")
}

func TestAdoptsWithoutAWrite(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.put("A", 137, "22")
	rig.put("b", 138, "22")
	rig.put("c", 900, "22")
	rig.finish(rig.plan(configOf("a b")), 0)
	rig.says("Warning: Adopting existing rules in rg/master: A, b")
	if got, want := rig.State().Obj("other_rules").JSON(),
		`{"c":{"direction":"Inbound","priority":900,"summary":"Inbound Allow Tcp from * to * port 22"}}`; got != want {
		t.Errorf("other_rules is %s, want %s", got, want)
	}
	rig.apply(configOf("a b c"), 0)
	rig.apply(configOf("b a c"), 1)
	rig.holds("b=127 A=137 c=900")
}

func TestImportsByName(t *testing.T) {
	t.Parallel()
	rig := newRig(t, oddRule())
	rig.put("a", 137, "22")
	rig.put("b", 138, "22")
	for id, want := range map[string]string{
		nsgID + "|a,typo":          "no rule named typo",
		nsgID + "|":                "leave it out to import all",
		nsgID + "/securityRules/a": "is not an id of the form",
		azure.NSGID("no?such#nsg"): "does not exist",
	} {
		if err := rig.Import(t.Context(), id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("importing %s: got %v, want %q", id, err, want)
		}
	}
	if err := rig.Import(t.Context(), nsgID+"|A, b"); err != nil {
		t.Fatal(err)
	}
	if !rig.plan(with(configOf("a=137 b=138"), "order", nil)).Empty() {
		t.Errorf("the imported state differs from the same rules as configuration: %s", rig.State().JSON())
	}
	rig.apply(nil, 1)
	rig.holds("x-odd=3000")
}

func TestWithUnknownValues(t *testing.T) {
	t.Parallel()
	later := func(config protocol.Config, name string) { config[name] = protocol.Later{Value: config[name]} }
	rules := func(config protocol.Config) protocol.Config { return config["rules"].(protocol.Config) }
	rule := func(config protocol.Config, name string) protocol.Config {
		return rules(config)[name].(protocol.Config)
	}
	for name, test := range map[string]struct {
		hide         func(protocol.Config)
		showsNumbers bool
	}{
		"the id": {hide: func(c protocol.Config) { later(c, "network_security_group_id") }},
		"rules":  {hide: func(c protocol.Config) { later(c, "rules") }},
		"order":  {hide: func(c protocol.Config) { later(c, "order") }},
		"a name": {hide: func(c protocol.Config) { c["order"] = []any{"a", protocol.Later{Value: "n"}, "b"} }},
		"the range": {hide: func(c protocol.Config) {
			c["priority_range"] = protocol.Config{"min": 100, "max": protocol.Later{Value: 999}}
		}},
		"the mode":    {hide: func(c protocol.Config) { later(c, "unmanaged_rules") }},
		"a rule":      {hide: func(c protocol.Config) { later(rules(c), "n") }},
		"a null rule": {hide: func(c protocol.Config) { later(rules(c), "absent") }},
		"a direction": {hide: func(c protocol.Config) { later(rule(c, "n"), "direction") }},
		"a priority":  {hide: func(c protocol.Config) { later(rule(c, "z"), "priority") }},
		"a port":      {hide: func(c protocol.Config) { later(rule(c, "a"), "destination_port_range") }, showsNumbers: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, config := newRig(t), configOf("a n b z=900")
			rig.apply(configOf("a b"), 1)
			test.hide(config)
			if shown := rig.plan(config).Planned().Get("priorities") != protocol.Unknown; shown != test.showsNumbers {
				t.Errorf("the plan shows the numbers: %t", shown)
			}
			rig.says("Traffic not yet known")
			rig.apply(config, 1)
			rig.holds("a=100 n=105 b=110 z=900")
		})
	}
}

func TestChecksLateValuesBeforeWriting(t *testing.T) {
	t.Parallel()
	rig := newRig(t, oddRule())
	late := func(name string, value any) protocol.Config {
		rule := with(protocolRule(22), name, protocol.Later{Value: value})
		return with(configOf("a"), "rules", protocol.Config{"a": rule})
	}
	rig.stops(rig.plan(late("source_address_prefix", "10.0.0.1/8")), "host bits set")
	rig.stops(rig.plan(late("source_address_prefix", "")), "needs source_address_prefix")
	rig.stops(rig.plan(late("priority", 3000)), `belongs to "x-odd"`)
}

func TestNamesWhatAnUnknownPlanMayDelete(t *testing.T) {
	t.Parallel()
	rig := newRig(t, oddRule())
	rig.apply(configOf("a"), 1)
	plan := rig.plan(with(configOf("a"), "unmanaged_rules", protocol.Later{Value: "delete"}))
	rig.says("Other owners' rules may be deleted from rg/master: x-odd")
	rig.put("x-late", 900, "80")
	rig.finish(plan, 1)
	rig.holds("a=100 x-late=900")
}

func TestWaitsForItsNSGUntilTheWrite(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.sim.Azure.Vanish(nsgID)
	plan := rig.plan(configOf("a"))
	rig.says("Warning: rg/master does not exist yet")
	rig.stops(plan, "Could not apply the change to rg/master", "does not exist")
	rig.sim.Azure.AddNSG("master")
	rig.finish(plan, 1)
}

func TestWarnsAboveAzureLimits(t *testing.T) {
	t.Parallel()
	var addresses []string
	for i := range 4001 {
		addresses = append(addresses, fmt.Sprintf("10.0.%d.%d", i/128, i%128*2))
	}
	rig, rule := newRig(t), with(protocolRule(22), "source_address_prefix", strings.Join(addresses, ","))
	rig.plan(with(configOf("a"), "rules", protocol.Config{"a": rule}))
	rig.says("Warning: Above Azure's documented limits in rg/master", "4001 source addresses (limit 4000)")
}

// BenchmarkNSGRuleSetPlan validates, refreshes and plans one changed port, as the provider and its
// framework see it.
func BenchmarkNSGRuleSetPlan(b *testing.B) {
	b.Setenv("TF_LOG_SDK_FRAMEWORK", "off")
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count, " rules"), func(b *testing.B) {
			sim, rules := acctest.Sim(b), protocol.Config{}
			var existing []core.Doc
			var order []string
			for i := range count {
				name := fmt.Sprint("r", i)
				existing = append(existing, azure.Rule(name, "Inbound", "Allow", 100+i, fmt.Sprint(1000+i)))
				rules[name], order = protocolRule(1000+i), append(order, name)
			}
			sim.Azure.AddNSG("master", existing...)
			resource := protocol.NewResource(sim, resourceType)
			config := protocol.Config{"network_security_group_id": nsgID, "rules": rules, "order": order}
			if err := resource.Converge(b.Context(), config); err != nil {
				b.Fatal(err)
			}
			rules["r50"] = protocolRule(9000)
			for b.Loop() {
				if _, err := resource.Plan(b.Context(), config); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
