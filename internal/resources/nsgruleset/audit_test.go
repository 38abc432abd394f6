package nsgruleset_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/summary"
	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// audit judges the lines by the NSG's history, with an evaluation of traffic that is its own.
func audit(sim *cloudsim.Sim) acctest.Audit {
	start := len(sim.Azure.History(nsgID + "$"))
	return func(plans []acctest.Planned, undisturbed bool) error {
		history, said := sim.Azure.History(nsgID + "$")[start-1:], saidOfRules(plans)
		for i, commit := range history[1:] {
			for name, did := range editsBetween(history[i].Doc, commit.Doc) {
				// A write that fails may be taken back, so only the names can be held to.
				if commit.Actor == core.Inorder && said[name] == "" {
					return fmt.Errorf("no line has %s: %s", did, name)
				}
			}
		}
		if !undisturbed {
			return nil
		}
		before, after := history[0].Doc, history[len(history)-1].Doc
		did := editsBetween(before, after)
		for name, phrase := range said {
			takenOver := phrase == summary.Add && did[name] != summary.Remove && bodiesOf(after)[name] != ""
			if did[name] != phrase && !takenOver && bodiesOf(before)[name]+bodiesOf(after)[name] != "" {
				return fmt.Errorf("the plan said %s: %s, and the cloud did %q", phrase, name, did[name])
			}
		}
		if len(plans) != 1 || plans[0].Before == nil || plans[0].After == nil || len(plans[0].Saying(summary.Note)) > 0 {
			return nil
		}
		return auditTraffic(plans[0], before, after)
	}
}

// saidOfRules returns what the plans do to each rule. A destroy removes those in its state, and a
// replacement those of them that it does not declare again.
func saidOfRules(plans []acctest.Planned) map[string]summary.Phrase {
	said := map[string]summary.Phrase{}
	for _, p := range plans {
		for name := range p.Before.Obj("rules") {
			dropped := p.After == nil || p.Replaces && p.After.Obj("rules")[name] == nil
			if dropped && !slices.Contains(p.Before.Strings("release"), name) {
				said[name] = cmp.Or(said[name], summary.Remove)
			}
		}
		for _, phrase := range []summary.Phrase{summary.Add, summary.Change, summary.Remove} {
			for _, line := range p.Saying(phrase) {
				said[strings.Fields(line)[0]] = phrase
			}
		}
	}
	return said
}

func bodiesOf(nsg core.Doc) map[string]string {
	bodies := map[string]string{}
	for _, rule := range nsg.List("properties.securityRules") {
		body := rule.Obj("properties").Clone()
		delete(body, "provisioningState")
		words := strings.FieldsFunc(strings.ToLower(body.JSON()), func(r rune) bool { return strings.ContainsRune(",[]", r) })
		slices.Sort(words) // Azure's lists come in any order.
		bodies[rule.Str("name")] = strings.Join(words, " ")
	}
	return bodies
}

func editsBetween(before, after core.Doc) map[string]summary.Phrase {
	edits, was, is := map[string]summary.Phrase{}, bodiesOf(before), bodiesOf(after)
	for name := range was {
		if is[name] == "" {
			edits[name] = summary.Remove
		}
	}
	for name, body := range is {
		if was[name] == "" {
			edits[name] = summary.Add
		} else if was[name] != body {
			edits[name] = summary.Change
		}
	}
	return edits
}

var inboundLine = regexp.MustCompile(`^(now \w+): Inbound .* (\(\S+; was \S+\))`)

// auditTraffic sends a packet from the Internet to each port that a rule names.
func auditTraffic(p acctest.Planned, before, after core.Doc) error {
	said, did := map[string]bool{}, map[string]bool{}
	for _, line := range p.Lines {
		if strings.Contains(line, "unreadable text") {
			// The plan cannot know what oddRule matches. Here it matches nothing, so what may happen does.
			line = strings.Replace(line, "may now be", "now", 1)
		}
		if match := inboundLine.FindStringSubmatch(line); match != nil {
			said[match[1]+" "+match[2]] = true
		}
	}
	for _, rule := range slices.Concat(before.List("properties.securityRules"), after.List("properties.securityRules")) {
		for _, port := range portsOf(rule) {
			was, wasVerdict := decide(before, port)
			now, verdict := decide(after, port)
			if verdict != wasVerdict {
				did[fmt.Sprintf("now %s (%s; was %s)", verdict, now, was)] = true
			}
		}
	}
	if !maps.Equal(said, did) {
		return fmt.Errorf("the lines say %v of inbound traffic, and the cloud did %v", said, did)
	}
	return nil
}

func portsOf(rule core.Doc) []string {
	return append(rule.Strings("properties.destinationPortRanges"), rule.Str("properties.destinationPortRange"))
}

func decide(nsg core.Doc, port string) (name, verdict string) {
	name, verdict, first := "DenyAllInBound", "denied", 65500
	for _, rule := range nsg.List("properties.securityRules") {
		p := rule.Obj("properties")
		if p.Str("direction") == "Inbound" && p.Str("sourceAddressPrefix") == "*" && p.Int("priority") < first &&
			port != "" && slices.Contains(portsOf(rule), port) {
			name, first = rule.Str("name"), p.Int("priority")
			verdict = map[string]string{"Allow": "allowed", "Deny": "denied"}[p.Str("access")]
		}
	}
	return name, verdict
}
