package traffic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDeadRules(t *testing.T) {
	var halves strings.Builder
	for i := range 16 {
		fmt.Fprintf(&halves, "d%d Deny Tcp * * %d\n", i, i)
	}
	tests := []struct{ name, rules, want string }{
		{
			name:  "behind one rule",
			rules: "all Deny * * * * \n ours Allow Tcp @web * 22",
			want:  "ours (priority 101) is never reached: its traffic is first denied by all (priority 100)",
		},
		{
			name: "behind several, none of which covers it",
			rules: `low Deny Tcp 10.0.0.0/9 * 22-23
				apart Deny Udp * * 22
				high Allow Tcp 10.128.0.0/9 * 22
				telnet Deny * * * 23
				ours Allow Tcp 10.0.0.0/8 * 22-23`,
			want: "ours (priority 104) is never reached: its traffic is first denied by low (priority 100), " +
				"telnet (priority 103), or allowed by high (priority 102)",
		},
		{
			name:  "behind its own tag",
			rules: "tag Allow * Storage * * \n ours Deny Tcp storage 10.0.0.4 22",
			want:  "ours (priority 101) is never reached: its traffic is first allowed by tag (priority 100)",
		},
		{
			name:  "a public prefix behind Internet",
			rules: "public Deny * Internet * * \n ours Allow Tcp 203.0.113.0/24 * 22",
			want:  "ours (priority 101) is never reached: its traffic is first denied by public (priority 100)",
		},
		{
			name:  "behind very many",
			rules: halves.String() + "ours Allow Tcp * * 0-15",
			want: "ours (priority 116) is never reached: its traffic is first denied by d0 (priority 100), d1 (priority 101), " +
				"d2 (priority 102), d3 (priority 103), d4 (priority 104), d5 (priority 105), d6 (priority 106), " +
				"d7 (priority 107) and others",
		},
		{name: "merely redundant", rules: "wide Allow Tcp * * 22 \n ours Allow Tcp 10.0.0.0/8 * 22"},
		{
			name:  "the opposite rule takes none of it",
			rules: "a Allow Tcp * * 22 \n b Deny Tcp * * 22-23 \n c Allow Tcp * * 80 \n ours Allow Tcp * * 22,80",
		},
		{name: "one port is left", rules: "most Deny Tcp * * 0-65534 \n ours Allow Tcp * * *"},
		{name: "IPv6 is left", rules: "v4 Deny * 0.0.0.0/0 * * \n ours Allow Tcp * * 22"},
		{
			name: "other protocols are left",
			rules: "t Deny Tcp * * * \n u Deny Udp * * * \n i Deny Icmp * * * \n e Deny Esp * * * \n a Deny Ah * * * \n " +
				"ours Allow * * * *",
		},
		{name: "a tag might not cover it", rules: "vnet Deny * VirtualNetwork * * \n ours Allow Tcp 10.0.0.0/8 * 22"},
		{name: "the other direction", rules: "all Deny * * * * Outbound \n ours Allow Tcp * * 22"},
		{name: "another owner's", rules: "ours Deny * * * * \n theirs Allow Tcp * * 22"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var want []DeadRule
			if test.want != "" {
				want = []DeadRule{{Name: "ours", Reason: test.want}}
			}
			got, cutShort := New(shown, nil).DeadRules(readRules(test.rules), []string{"OURS"})
			if diff := cmp.Diff(want, got); diff != "" || cutShort {
				t.Errorf("cut short: %t\n%s", cutShort, diff)
			}
		})
	}
}
