package traffic

import (
	"fmt"
	"strconv"
	"strings"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

var shown = nsgrules.Printer{ShowAddresses: true}

const groupPath = "/subscriptions/s/resourceGroups/rg/providers/Microsoft.Network/applicationSecurityGroups/"

// readRules reads one rule a line, with priorities from 100 in the order written:
//
//	name access protocol source[#ports] destination ports [Outbound] [priority]
//
// An address written @web is the application security group web.
func readRules(text string) []nsgrules.Rule {
	var rules []nsgrules.Rule
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.Fields(line)
		from, fromPorts, hasPorts := strings.Cut(words[3], "#")
		if !hasPorts {
			fromPorts = "*"
		}
		spec := nsgrules.Spec{
			Name: words[0], Priority: 100 + len(rules), Direction: "Inbound", Access: words[1], Protocol: words[2],
			Source: readSide(from, fromPorts), Destination: readSide(words[4], words[5]),
		}
		for _, word := range words[6:] {
			if n, err := strconv.Atoi(word); err == nil {
				spec.Priority = n
			} else {
				spec.Direction = word
			}
		}
		rules = append(rules, nsgrules.Observe(spec))
	}
	return rules
}

func readSide(addresses, ports string) nsgrules.SideSpec {
	side := nsgrules.SideSpec{PortRange: ports}
	for entry := range strings.SplitSeq(addresses, ",") {
		switch name, isGroup := strings.CutPrefix(entry, "@"); {
		case isGroup && strings.HasPrefix(name, "/"):
			side.Groups = append(side.Groups, name)
		case isGroup:
			side.Groups = append(side.Groups, groupPath+name)
		default:
			side.Prefixes = append(side.Prefixes, entry)
		}
	}
	return side
}

func readExpectations(text string) []Expectation {
	var expectations []Expectation
	for _, r := range readRules(text) {
		expectations = append(expectations, Expectation{Name: r.Name, Access: r.Access, Direction: r.Direction,
			Protocol: r.Protocol, Source: r.Source, Destination: r.Destination, DestinationPorts: r.DestinationPorts})
	}
	return expectations
}

func namesOf(rules []nsgrules.Rule) []string {
	var names []string
	for _, r := range rules {
		names = append(names, r.Name)
	}
	return names
}

func showFailure(f Failure) string {
	text := []string{Broken: "broken", Unproved: "unproved", Empty: "empty", CutShort: "cut short"}[f.Outcome]
	if len(f.DependsOn) > 0 {
		text += fmt.Sprint(" ", f.DependsOn)
	}
	return strings.TrimSuffix(text+": "+f.Example, ": ")
}

func trimLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}
