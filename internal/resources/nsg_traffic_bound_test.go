package resources

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	nsgtraffic "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan/traffic"
)

// The real bound takes seconds to reach, so this uses the zero Analyzer, which starts past it.
func TestNSGTrafficPastTheBoundIsNeverSilent(t *testing.T) {
	side := nsgrules.SideSpec{Prefix: "*", PortRange: "22"}
	rules := []nsgrules.Rule{nsgrules.Observe(nsgrules.Spec{Name: "ssh", Priority: 200,
		Direction: "Inbound", Access: "Deny", Protocol: "Tcp", Source: side, Destination: side})}
	others := []nsgrules.Rule{rules[0]}
	others[0].Name, others[0].Priority = "theirs", 100
	traffic := nsgTraffic{expectations: []nsgtraffic.Expectation{{Name: "e", Access: nsgrules.Deny, Direction: nsgrules.Inbound,
		Protocol: nsgrules.TCP, Source: rules[0].Source, Destination: rules[0].Destination, DestinationPorts: rules[0].DestinationPorts}}}

	const (
		changes  = "Warning: Traffic changes in rg/master: ssh\n"
		dead     = "Warning: Rules not all checked in rg/master: ssh\n"
		unproved = ": Expectation \"e\" cannot be proved in rg/master\n"
	)
	for name, test := range map[string]struct {
		diags diag.Diagnostics
		want  string
	}{
		"a change":  {traffic.planChange("rg/master", others, rules, others), changes + dead + "Error" + unproved},
		"no change": {traffic.planNoChange("rg/master", rules, others), dead + "Warning" + unproved},
		"a destroy": {traffic.planDestroy("rg/master", rules, nil), changes},
		"the write": {traffic.beforeWrite("rg/master", rules), "Error" + unproved},
	} {
		var got strings.Builder
		for _, d := range test.diags {
			fmt.Fprintf(&got, "%s: %s\n", d.Severity(), d.Summary())
			if !strings.HasPrefix(d.Detail(), "The analysis was cut short at its bound of 200 million steps") {
				t.Errorf("%s: %q says %q", name, d.Summary(), d.Detail())
			}
		}
		if got.String() != test.want {
			t.Errorf("%s gives\n%swant\n%s", name, &got, test.want)
		}
	}
}
