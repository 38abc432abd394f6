package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// describeProblems gives each finding as "rule.attribute: title", without the NSG that the title names.
func describeProblems(found finding.List) string {
	var lines []string
	for _, problem := range found {
		var rule finding.Key
		attribute, _ := problem.At[len(problem.At)-1].(finding.Attribute)
		if len(problem.At) > 1 {
			rule = problem.At[1].(finding.Key)
		}
		title, _, _ := strings.Cut(problem.Title, ":")
		lines = append(lines, fmt.Sprintf("%s.%s: %s", string(rule), string(attribute), title))
	}
	return strings.Join(lines, "; ")
}

func TestParseChecksEachRule(t *testing.T) {
	for _, test := range []struct {
		edit func(*Draft)
		want string
	}{
		{func(d *Draft) { d.Direction, d.Access, d.Protocol = " inBOUND", "DENY", "any" }, ""},
		{func(d *Draft) {
			d.Source.Prefixes, d.Source.Groups, d.Source.PortRanges = []string{""}, []string{}, []string{" "}
		}, ""},
		{func(d *Draft) {
			d.Source = SideSpec{Prefixes: []string{"Internet", "internet"}, PortRanges: []string{"*"}}
		}, ""},
		{func(d *Draft) { d.Source.Prefix, d.Source.Groups = "", []string{testGroups + "web"} }, ""},
		{func(d *Draft) { d.Description = strings.Repeat("é", 140) }, ""},
		{func(d *Draft) { d.Name = "_" + strings.Repeat("a.-", 26) + "9" }, ""},
		{func(d *Draft) { d.Description = strings.Repeat("x", 141) }, "a.description: Description too long"},
		{func(d *Draft) { d.Name = "a b" }, "a b.: Invalid rule name"},
		{func(d *Draft) { d.Name = "a-" }, "a-.: Invalid rule name"},
		{func(d *Draft) { d.Name = "../a" }, "../a.: Invalid rule name"},
		{func(d *Draft) { d.Name = strings.Repeat("a", 81) }, strings.Repeat("a", 81) + ".: Invalid rule name"},
		{func(d *Draft) { d.Priority = 0 }, "a.priority: Priority out of range"},
		{func(d *Draft) { d.Priority = 99 }, "a.priority: Priority out of range"},
		{func(d *Draft) { d.Priority = 4097 }, "a.priority: Priority out of range"},
		{func(d *Draft) { d.Priority, d.Pinned = 0, false }, "a.priority: Rule has no place"},
		{
			func(d *Draft) { d.Access, d.Protocol = "", "Gre" },
			"a.access: Missing rule attribute; a.protocol: Invalid protocol",
		},
		{
			func(d *Draft) { d.Source = SideSpec{} },
			"a.source_address_prefix: Missing rule attribute; a.source_port_range: Missing rule attribute",
		},
		{func(d *Draft) { d.Destination.PortRange = " , " }, "a.destination_port_range: Missing rule attribute"},
		{func(d *Draft) { d.Destination.PortRange = "66600" }, "a.destination_port_range: Invalid destination_port_range"},
		{
			func(d *Draft) { d.Destination.PortRanges = []string{"80"} },
			"a.destination_port_ranges: Conflicting rule attributes",
		},
		{
			func(d *Draft) { d.Source.Prefixes = []string{"10.0.0.0/8"} },
			"a.source_address_prefixes: Conflicting rule attributes",
		},
		{
			func(d *Draft) { d.Source.Groups = []string{testGroups + "a"} },
			"a.source_application_security_group_ids: Conflicting rule attributes",
		},
		{
			func(d *Draft) { d.Source.Prefix, d.Source.Groups = "", []string{"web"} },
			"a.source_application_security_group_ids: Invalid source_application_security_group_ids",
		},
		{func(d *Draft) { d.Source.Prefix = "10.0.0.1/8" }, "a.source_address_prefix: Invalid source_address_prefix"},
		{func(d *Draft) { d.Source.Prefix = "Sql, Storage" }, "a.source_address_prefix: Service tag among other addresses"},
		{func(d *Draft) { d.Source.Prefix = "Sql, 10.0.0.1" }, "a.source_address_prefix: Service tag among other addresses"},
		{func(d *Draft) { d.Source.Prefix = "::1, 10.0.0.1" }, "a.: IPv4 and IPv6 in one rule"},
		{func(d *Draft) { d.Source.Prefix, d.Destination.Prefix = "::1", "10.0.0.1" }, "a.: IPv4 and IPv6 in one rule"},
		{
			func(d *Draft) {
				d.Direction, d.Source.Prefix, d.Priority, d.Pinned = "", "", 0, false
				d.Unknown = []string{"direction", "source_address_prefixes", "priority"}
			},
			"",
		},
		{
			func(d *Draft) { d.Source.Prefix, d.Unknown = "10.0.0.0/42", []string{"description"} },
			"a.source_address_prefix: Invalid source_address_prefix",
		},
	} {
		draft := draftOf("a=100")
		test.edit(&draft)
		if _, found := (Config{Rules: []Draft{draft}}).Parse(); describeProblems(found) != test.want {
			t.Errorf("%+v\ngot  %s\nwant %s", draft, describeProblems(found), test.want)
		}
	}
}

func TestParseChecksTheSet(t *testing.T) {
	for _, test := range []struct {
		rules string
		edit  func(*Config)
		want  string
	}{
		{rules: "| a=100 out=100"},
		{rules: "a=200 out=100 b"},
		{rules: "a b", edit: func(c *Config) { c.Order = []string{" B", "", "A"} }},
		{rules: "a", edit: func(c *Config) { c.Order, c.Omitted = []string{"a", "b"}, []string{"b"} }},
		{rules: "a b", edit: func(c *Config) { c.Order, c.Unknown = nil, []string{"order"} }},
		{rules: "a", edit: func(c *Config) { c.Rules, c.Unknown = nil, []string{"rules"} }},
		{rules: "a", edit: func(c *Config) { c.Unmanaged = "DELETE" }},
		{rules: "| a=100 b=100", want: "b.priority: Duplicate priority"},
		{rules: "| a=100 A=110", want: "a.: Duplicate rule name"},
		{rules: "a=200 n b=100", want: "b.priority: Priority disagrees with order"},
		{rules: "a=200 n b=201", want: ".order: No room for Inbound rules"},
		{rules: "a b c", edit: func(c *Config) { c.Range = &Range{100, 101} }, want: ".order: No room for Inbound rules"},
		{rules: "| a=100", edit: func(c *Config) { c.Range = &Range{200, 300} }, want: "a.priority: Priority out of range"},
		{rules: "a", edit: func(c *Config) { c.Range = &Range{Min: 200} }, want: ".priority_range: Invalid priority_range"},
		{rules: "a", edit: func(c *Config) { c.Range = &Range{300, 200} }, want: ".priority_range: Invalid priority_range"},
		{rules: "a", edit: func(c *Config) { c.Unmanaged = "purge" }, want: ".unmanaged_rules: Invalid unmanaged_rules"},
		{rules: "a", edit: func(c *Config) { c.KeepPrefixes = []string{""} }, want: ".keep_name_prefixes: Empty name prefix"},
		{
			rules: "a b", edit: func(c *Config) { c.Order = []string{"a", "A", "typo"} },
			want: ".order: Repeated name in order; .order: Unknown name in order; b.priority: Rule has no place",
		},
	} {
		config := configOf(test.rules)
		if test.edit != nil {
			test.edit(&config)
		}
		if _, found := config.Parse(); describeProblems(found) != test.want {
			t.Errorf("%s\ngot  %s\nwant %s", test.rules, describeProblems(found), test.want)
		}
	}
}

func TestOnlyWhatDecidesPrioritiesMakesThemUnknown(t *testing.T) {
	for attribute, want := range map[string]bool{"direction": false, "priority": false, "source_address_prefix": true} {
		config := configOf("a b")
		config.Rules[0].Unknown = []string{attribute}
		if set := mustParse(t, config); set.Allocatable() != want || set.Known() {
			t.Errorf("unknown %s: allocatable %t, known %t", attribute, set.Allocatable(), set.Known())
		}
	}
	for _, attribute := range []string{"rules", "order", "priority_range", "unmanaged_rules", "keep_name_prefixes"} {
		config := configOf("a b")
		config.Unmanaged, config.Unknown = "delete", []string{attribute}
		if mustParse(t, config).Allocatable() {
			t.Errorf("allocatable although %s is unknown", attribute)
		}
	}
}

func TestOverLimits(t *testing.T) {
	addresses, _ := ParseAddresses("10.0.0.1, 10.0.0.3, 10.0.0.5, 10.0.0.7")
	rules := slices.Repeat([]Rule{{Source: addresses, Destination: addresses}}, 1000)
	if over := OverLimits(rules); len(over) > 0 {
		t.Errorf("at the limits: %v", over)
	}
	var groups Addresses
	for i := range 101 {
		groups.Groups = append(groups.Groups, fmt.Sprint(testGroups, i))
	}
	got := strings.Join(OverLimits(append(rules, Rule{Name: "wide", Source: addresses, Destination: groups})), "; ")
	want := "101 application security groups on one side of rule wide (limit 10); 1001 rules (limit 1000); " +
		"4004 source addresses (limit 4000); 101 application security groups (limit 100)"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
