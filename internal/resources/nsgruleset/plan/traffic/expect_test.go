package traffic

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	const (
		noPublicSSH = "e Deny Tcp Internet * 22"
		privateSSH  = "vnet Allow Tcp VirtualNetwork * 22 \n private Allow Tcp " +
			"10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10 * 22 \n v6 Allow Tcp fd00::/8 * 22"
	)
	tests := []struct {
		name, rules, expect, want string
		virtualNetwork            []string
	}{
		{name: "the defaults keep the Internet out", expect: "e Deny * Internet * *"},
		{name: "and let everything out to it", expect: "e Allow * * Internet * Outbound"},
		{name: "and let probes in", expect: "e Allow Tcp AzureLoadBalancer * 80"},
		{name: "SSH from private sources only", rules: privateSSH, expect: noPublicSSH},
		{name: "a public prefix is not private", rules: privateSSH, expect: "e Deny Tcp 203.0.113.0/24 * 22"},
		{
			name:   "a public prefix is in Internet",
			rules:  "web Allow Tcp Internet * 443",
			expect: "e Allow Tcp 203.0.113.0/24 * 443",
		},
		{name: "a group's own rule", rules: "sql Allow Tcp @web,@api @db 1433", expect: "e Allow Tcp @WEB @db 1433"},
		{
			name:   "a deny ahead of a tag",
			rules:  "no Deny Tcp Internet * 22 \n tag Allow * AzureCloud * *",
			expect: noPublicSSH,
		},
		{name: "either way allowed", rules: "tag Allow * Storage * * \n all Allow * * * 22", expect: "e Allow Tcp * * 22"},
		{
			name: "open to all", rules: "ssh Allow Tcp * * 20-25", expect: noPublicSSH,
			want: "broken: Inbound Tcp from 203.0.113.1 port 49152 to 10.0.0.4 port 22 is allowed by ssh (priority 100)",
		},
		{
			name: "one address and one source port", rules: "odd Allow * 198.51.100.7#53 * *", expect: noPublicSSH,
			want: "broken: Inbound Tcp from 198.51.100.7 port 53 to 10.0.0.4 port 22 is allowed by odd (priority 100)",
		},
		{
			name: "only IPv6 gets through", rules: "v4 Deny * 0.0.0.0/0 * * \n ssh Allow Tcp * * 22", expect: noPublicSSH,
			want: "broken: Inbound Tcp from 2001:db8::1 port 49152 to fd00::4 port 22 is allowed by ssh (priority 101)",
		},
		{
			name:   "a sure packet is preferred",
			rules:  "tag Allow Tcp Storage * 22 \n one Allow Tcp 192.0.2.7 * 22",
			expect: noPublicSSH,
			want: "broken: Inbound Tcp from 192.0.2.7 port 49152 to 10.0.0.4 port 22 is allowed by one (priority 101), " +
				"if not already by tag (priority 100)",
		},
		{
			name: "a tag may hold public addresses", rules: "tag Allow Tcp AzureCloud * 22", expect: noPublicSSH,
			want: "unproved [AzureCloud]: Inbound Tcp from 203.0.113.1 (if in AzureCloud) " +
				"port 49152 to 10.0.0.4 port 22 may be allowed by tag (priority 100)",
		},
		{
			name:   "a group may not hold the address",
			rules:  "sql Allow Tcp 192.0.2.0/24 @db 1433",
			expect: "e Allow Tcp 192.0.2.0/24 10.0.1.4 1433",
			want: "unproved [group db]: Inbound Tcp from 192.0.2.1 port 49152 to 10.0.1.4 port 1433 may be denied by " +
				"DenyAllInBound (priority 65500)",
		},
		{
			name: "a whole tag is refused", rules: "rest Deny * * * *", expect: "e Allow Tcp VirtualNetwork * 8080",
			want: "broken: Inbound Tcp from VirtualNetwork port 49152 to 10.0.0.4 port 8080 is denied by rest (priority 100)",
		},
		{
			name:   "part of a tag may be refused",
			rules:  "lab Deny * 10.9.0.0/16 * *",
			expect: "e Allow Tcp VirtualNetwork VirtualNetwork 80",
			want: "unproved [VirtualNetwork]: Inbound Tcp from 10.9.0.1 (if in VirtualNetwork) " +
				"port 49152 to 10.0.0.4 (if in VirtualNetwork) port 80 may be denied by lab (priority 100)",
		},
		{
			name: "a private prefix may be outside the network", expect: "e Allow Tcp 10.0.1.0/24 10.0.2.0/24 80",
			want: "unproved [VirtualNetwork]: Inbound Tcp from 10.0.1.1 port 49152 to 10.0.2.1 port 80 may be denied by " +
				"DenyAllInBound (priority 65500)",
		},
		{
			name:           "unless the network is given",
			virtualNetwork: []string{"10.0.0.0/16"},
			expect:         "e Allow Tcp 10.0.1.0/24 10.0.2.0/24 80",
		},
		{
			name:           "a default route widens the network",
			virtualNetwork: []string{"0.0.0.0/0"},
			rules:          privateSSH,
			expect:         noPublicSSH,
			want:           "broken: Inbound Tcp from Internet port 49152 to 10.0.0.4 port 22 is allowed by vnet (priority 100)",
		},
		{
			name: "the network holds the probe address, listed or not", virtualNetwork: []string{"10.0.0.0/16"},
			rules: "isolate Deny * VirtualNetwork * *", expect: "e Allow Tcp AzureLoadBalancer * 80",
			want: "broken: Inbound Tcp from 168.63.129.16 port 49152 to 10.0.0.4 port 80 is denied by isolate (priority 100)",
		},
		{
			name:   "a ping reaches no port",
			rules:  "ping Allow Icmp * * * \n vpn Allow Esp * * *",
			expect: "e Deny * Internet * 22",
		},
		{
			name: "but it is traffic", rules: "ping Allow Icmp * * *", expect: "e Deny * Internet * *",
			want: "broken: Inbound Icmp from 203.0.113.1 port 49152 to 10.0.0.4 port 1 is allowed by ping (priority 100)",
		},
		{
			name:   "other protocols may have ports",
			rules:  "t Deny Tcp * * 22 \n u Deny Udp * * 22 \n all Allow * * * *",
			expect: "e Deny * Internet * 22",
			want: "broken: Inbound other protocols from 203.0.113.1 port 49152 to 10.0.0.4 port 22 is allowed by all " +
				"(priority 102)",
		},
		{name: "no packet goes from IPv4 to IPv6", expect: "e Deny Tcp 192.0.2.0/24 fd00::/8 22", want: "empty"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			analyzer := New(shown, prefixes(test.virtualNetwork...))
			for _, f := range analyzer.Check(readRules(test.rules), readExpectations(test.expect)) {
				got = append(got, showFailure(f))
			}
			if got := strings.Join(got, "\n"); got != test.want {
				t.Errorf("\n got: %s\nwant: %s", got, test.want)
			}
		})
	}
}

func FuzzParseSide(f *testing.F) {
	for _, seed := range []string{"*", "Internet, 10.0.0.0/8", " " + groupPath + "web,::1", "/", "10.0.0.1/8", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		side, err := ParseSide(text)
		if err != nil {
			return
		}
		again, err := ParseSide(strings.Join(append(side.Entries(), side.Groups...), ","))
		if err != nil || !again.Equal(side) {
			t.Errorf("%q reads as %v, and that as %v, %v", text, side, again, err)
		}
		// Whatever the side holds, a rule that allows everything leaves only emptiness to report.
		expectation := readExpectations("e Allow Tcp * * 22")
		expectation[0].Source = side
		for _, failure := range New(shown, nil).Check(readRules("all Allow * * * *"), expectation) {
			if failure.Outcome != Empty {
				t.Errorf("%q: %s", text, showFailure(failure))
			}
		}
	})
}
