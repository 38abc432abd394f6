package plan

import (
	"fmt"
	"path"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

const (
	network = "/subscriptions/s/resourceGroups/RG/providers/Microsoft.Network"
	lbID    = network + "/loadBalancers/LB"
)

func nicID(name string) string { return network + "/networkInterfaces/" + name }

// targetID takes names that start with r for NAT rules, and "?" for unknown.
func targetID(name string) string {
	switch {
	case strings.HasSuffix(name, "?"):
		return ""
	case strings.HasPrefix(strings.ToLower(name), "r"):
		return lbID + "/inboundNatRules/" + name
	}
	return lbID + "/backendAddressPools/" + name
}

// bindings reads "a: web r1; b/second: r2". The text before a colon is the key too.
func bindings(text string) []Binding {
	var all []Binding
	for entry := range strings.SplitSeq(text, ";") {
		key, targets, ok := strings.Cut(strings.TrimSpace(entry), ":")
		if !ok {
			continue
		}
		nic, config, _ := strings.Cut(key, "/")
		b := Binding{Key: key, NIC: nicID(nic), IPConfiguration: config}
		if nic == "?" {
			b.NIC = ""
		}
		for _, name := range strings.Fields(targets) {
			if strings.HasPrefix(strings.ToLower(name), "r") {
				b.NATRules = append(b.NATRules, targetID(name))
			} else {
				b.Pools = append(b.Pools, targetID(name))
			}
		}
		all = append(all, b)
	}
	return all
}

func describe(all []Binding) string {
	var entries []string
	for _, b := range all {
		entry := b.Key + "=" + strings.TrimSuffix(path.Base(b.NIC)+"/"+b.IPConfiguration, "/") + ":"
		for _, id := range b.targets() {
			entry += " " + path.Base(id)
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, "; ")
}

// cloud returns a load balancer and NICs a to e, each with the IP configurations
// main and second, linked as the bindings say. Other NICs show only in the mirror.
//
// Pools web and api and rules r1 to r5 use no port. Pools blue and green and
// rules rdp1 and rdp2 use TCP 3389, rudp UDP 3389 and rall both.
func cloud(linked []Binding) Existing {
	e := Existing{LoadBalancer: LoadBalancer{ID: lbID, Targets: map[string]Target{}}, NICs: map[string]NIC{}}
	protocols := map[string]string{
		"blue": "Tcp", "green": "TCP", "rdp1": "Tcp", "rdp2": "Tcp", "rudp": "Udp", "rall": "All",
	}
	for _, name := range strings.Fields("web api blue green byip r1 r2 r3 r4 r5 rdp1 rdp2 rudp rall range") {
		target := Target{ID: targetID(name), Indirect: name == "byip" || name == "range"}
		if protocol, ok := protocols[name]; ok {
			target.Listeners = []Listener{{Rule: target.ID, Protocol: protocol, Port: 3389}}
		}
		e.LoadBalancer.Targets[Fold(target.ID)] = target
	}
	for _, name := range strings.Fields("a b c d e") {
		e.NICs[Fold(nicID(name))] = NIC{
			ID: nicID(name), IPConfigurations: []IPConfiguration{{Name: "main", Primary: true}, {Name: "second"}},
		}
	}
	for _, b := range linked {
		index, config := 0, "main"
		if b.IPConfiguration == "second" {
			index, config = 1, "second"
		}
		for _, id := range b.targets() {
			target := e.LoadBalancer.Targets[Fold(id)]
			target.Members = append(target.Members, strings.ToUpper(b.NIC+"/ipConfigurations/"+config))
			e.LoadBalancer.Targets[Fold(id)] = target
			if nic, ok := e.NICs[Fold(b.NIC)]; ok {
				nic.IPConfigurations[index].Targets = append(nic.IPConfigurations[index].Targets, strings.ToUpper(id))
			}
		}
	}
	return e
}

func unconfirm(e Existing, names string) {
	for _, name := range strings.Fields(names) {
		nic := e.NICs[Fold(nicID(name))]
		nic.Unconfirmed = true
		e.NICs[Fold(nic.ID)] = nic
	}
}

func stepsText(steps []Step) string {
	var lines []string
	for i, step := range steps {
		line := fmt.Sprintf("%d %s", i, step)
		if len(step.After) > 0 {
			line += fmt.Sprint(" after ", step.After)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func findingsText(found finding.List) string {
	short := strings.NewReplacer(`bindings["`, "", `"]`, "", NICAttribute, "nic", IPConfigurationAttribute, "name",
		PoolsAttribute, "pools", NATRulesAttribute, "rules")
	var lines []string
	for _, f := range found {
		line := short.Replace(f.At.String()) + ": " + f.Title
		if f.Kind == finding.Missing {
			line += " (yet)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func unindent(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\t", "") }
