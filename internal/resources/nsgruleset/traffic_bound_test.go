package nsgruleset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan/traffic"
)

// The real bound takes seconds to reach, so this uses the zero Analyzer, which starts past it.
func TestTrafficPastTheBoundIsNeverSilent(t *testing.T) {
	side := plan.SideSpec{Prefix: "*", PortRange: "22"}
	rules := []plan.Rule{plan.Observe(plan.Spec{Name: "ssh", Priority: 200,
		Direction: "Inbound", Access: "Deny", Protocol: "Tcp", Source: side, Destination: side})}
	others := []plan.Rule{rules[0]}
	others[0].Name, others[0].Priority = "theirs", 100
	a := analysis{expectations: []traffic.Expectation{{
		Name: "e", Access: plan.Deny, Direction: plan.Inbound, Protocol: plan.TCP,
		Source: rules[0].Source, Destination: rules[0].Destination, DestinationPorts: rules[0].DestinationPorts,
	}}}

	const (
		changes  = "notice: Traffic changes in rg/master: ssh\n"
		dead     = "notice: Rules not all checked in rg/master: ssh\n"
		unproved = "conflict: Expectation \"e\" cannot be proved in rg/master\n"
	)
	kinds := map[finding.Kind]string{finding.Notice: "notice", finding.Conflict: "conflict"}
	for name, test := range map[string]struct {
		found finding.List
		want  string
	}{
		"a plan":    {a.checks("rg/master", plan.Plan{Ours: rules, Others: others}), dead + unproved},
		"a destroy": {a.diff("rg/master", rules, nil, ""), changes},
		"the write": {a.failures("rg/master", rules, finding.Conflict), unproved},
	} {
		var got strings.Builder
		for _, f := range test.found {
			fmt.Fprintf(&got, "%s: %s\n", kinds[f.Kind], f.Title)
			if !strings.HasPrefix(f.Detail, "The analysis was cut short at its bound of 200 million steps") {
				t.Errorf("%s: %q says %q", name, f.Title, f.Detail)
			}
		}
		if got.String() != test.want {
			t.Errorf("%s gives\n%swant\n%s", name, &got, test.want)
		}
	}
}
