package live

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"
)

func assumeNSG(t *testing.T, s *suite) {
	a := s.azure(t)
	add := func(rules ...doc) func(doc) {
		return func(nsg doc) { nsg.Set(securityRules, append(nsg.List(securityRules), rules...)) }
	}

	t.Run("priority_swap", func(t *testing.T) {
		nsg := a.newNSG(t, securityRule("one", 100), securityRule("two", 200))
		a.must(t, a.edit(t, nsg, func(body doc) {
			for _, rule := range body.List(securityRules) {
				rule.Set("properties.priority", 300-rule.Int("properties.priority"))
			}
		}))
		equal(t, "the rules by priority", a.ruleOrder(t, nsg), []string{"two", "one"})
	})

	t.Run("nsg_round_trip", func(t *testing.T) {
		nsg := a.newNSG(t, securityRule("one", 100))
		a.must(t, a.edit(t, nsg, func(body doc) { body.Set("properties.flushConnection", true) }))
		before := a.get(t, nsg)
		a.must(t, a.edit(t, nsg, add(securityRule("two", 200))))
		after := a.get(t, nsg)
		equal(t, "the rules", a.ruleOrder(t, nsg), []string{"one", "two"})
		equal(t, "the tags", after.Obj("tags"), before.Obj("tags"))
		equal(t, "flushConnection", after.Bool("properties.flushConnection"), true)
	})

	t.Run("nsg_etag", func(t *testing.T) {
		nsg := a.newNSG(t)
		stale := a.edit(t, nsg, add(securityRule("ours", 100)))
		a.create(t, nsg+"/securityRules/theirs", securityRule("theirs", 200))
		wantRefusal(t, a.try(stale), "HTTP 412")
		equal(t, "the rules", a.ruleOrder(t, nsg), []string{"theirs"})
	})

	t.Run("refused_whole", func(t *testing.T) {
		nsg := a.newNSG(t, securityRule("one", 100))
		wantRefusal(t, a.try(a.edit(t, nsg, add(securityRule("valid", 200), securityRule("clash", 100)))),
			"SecurityRuleConflict")
		equal(t, "the rules", a.ruleOrder(t, nsg), []string{"one"})
	})

	t.Run("service_tag_case", func(t *testing.T) {
		rule := securityRule("one", 100)
		rule.Set("properties.sourceAddressPrefix", "virtualnetwork")
		stored := a.get(t, a.newNSG(t, rule)+"/securityRules/one").Str("properties.sourceAddressPrefix")
		equal(t, "the stored tag, in lower case", strings.ToLower(stored), "virtualnetwork")
	})

	t.Run("description_length", func(t *testing.T) {
		// The longest that the provider lets through: 140 UTF-16 units, in 280 bytes.
		longest, rule := strings.Repeat("é", 138)+"🔒", securityRule("one", 100)
		rule.Set("properties.description", longest)
		equal(t, "the description", a.get(t, a.newNSG(t, rule)+"/securityRules/one").Str("properties.description"), longest)
	})

	// Either answer is safe. A name that came back altered would never converge.
	t.Run("unicode_name", func(t *testing.T) {
		nsg := a.newNSG(t)
		if err := a.try(a.edit(t, nsg, add(securityRule("zugänge", 100)))); err != nil {
			wantRefusal(t, err, "InvalidResourceName")
			t.Log("This cloud refuses letters outside ASCII in a rule's name.")
			return
		}
		equal(t, "the rules", a.ruleOrder(t, nsg), []string{"zugänge"})
	})
}

func assumeNIC(t *testing.T, s *suite) {
	a := s.azure(t)
	b := a.newBalancer(t)

	t.Run("nic_etag", func(t *testing.T) {
		nic := a.newNIC(t, b)
		stale := a.bind(t, nic, boundPools, b.pool())
		a.must(t, a.edit(t, nic, func(body doc) { body.Set("tags.added", "meanwhile") }))
		wantRefusal(t, a.try(stale), "HTTP 412")
		equal(t, "the bindings", a.bindings(t, nic), nil)
	})

	t.Run("nic_round_trip", func(t *testing.T) {
		nic := a.newNIC(t, b)
		before := a.nicSettings(t, nic)
		a.must(t, a.bind(t, nic, boundPools, b.pool()))
		equal(t, "the bindings", a.bindings(t, nic), []string{"members"})
		equal(t, "the rest of the NIC", a.nicSettings(t, nic), before)
	})

	t.Run("nat_rule_release", func(t *testing.T) {
		holder, claimant := a.newNIC(t, b), a.newNIC(t, b)
		a.must(t, a.bind(t, holder, boundNATRules, b.natRule("a")))
		wantRefusal(t, a.try(a.bind(t, claimant, boundNATRules, b.natRule("a"))), "InboundNatRuleInUse")
		a.must(t, a.bind(t, holder, boundNATRules, b.natRule("b")))
		a.must(t, a.bind(t, claimant, boundNATRules, b.natRule("a")))
		rules := append(a.bindings(t, holder), a.bindings(t, claimant)...)
		equal(t, "the holder's and the claimant's rules", rules, []string{"b", "a"})
	})

	t.Run("move_within_nic", func(t *testing.T) {
		b := a.newBalancerIn(t, b.subnet) // one whose rules are free
		nic, rule := a.newNIC(t, b), []doc{{"id": b.natRule("a")}}
		a.must(t, a.edit(t, nic, func(body doc) {
			second := doc{
				"name":       "second",
				"properties": doc{"primary": false, "subnet": doc{"id": b.subnet}, "privateIPAllocationMethod": "Dynamic"},
			}
			second.Set(boundNATRules, rule)
			body.Set(ipConfigs, append(body.List(ipConfigs), second))
		}))
		a.must(t, a.edit(t, nic, func(body doc) {
			for _, config := range body.List(ipConfigs) {
				config.Delete(boundNATRules)
				if config.Str("name") == "main" {
					config.Set(boundNATRules, rule)
				}
			}
		}))
		equal(t, "the rule's holder", path.Base(a.get(t, b.natRule("a")).Str("properties.backendIPConfiguration.id")), "main")
	})

	t.Run("move_between_balancers", func(t *testing.T) {
		nic, other := a.newNIC(t, b), a.newBalancerIn(t, b.subnet)
		a.must(t, a.bind(t, nic, boundPools, b.pool()))
		a.must(t, a.bind(t, nic, boundPools, other.pool()))
		equal(t, "the new pool's members", len(a.get(t, other.pool()).List("properties.backendIPConfigurations")), 1)
	})

	t.Run("port_clash", func(t *testing.T) {
		nic := a.newNIC(t, b)
		a.must(t, a.bind(t, nic, boundPools, b.pool()))
		wantRefusal(t, a.try(a.bind(t, nic, boundNATRules, b.natRule("clashing"))), "SameBackendPort")
	})
}

// assumeVM takes one machine through a rebuild, so its checks run in order.
func assumeVM(t *testing.T, s *suite) {
	a := s.azure(t)
	b := a.newBalancer(t)
	m := a.newMachine(t, b)
	before := a.readMachine(t, m)
	oldDisk := before.Str(osDiskID)
	changeTag := func(t *testing.T, operation, name, want string) {
		a.must(t, request{
			method: http.MethodPatch, target: oldDisk + "/providers/Microsoft.Resources/tags/default",
			body: doc{"operation": operation, "properties": doc{"tags": doc{name: "yes"}}},
		})
		a.eventually(t, func() error {
			if tags := a.get(t, oldDisk).Obj("tags"); tags.Str(name) != want {
				return fmt.Errorf("after a %s of %s, the disk's tags are %s", operation, name, tags.JSON())
			}
			return nil
		})
	}

	t.Run("rule_health", func(t *testing.T) { a.awaitHealthy(t, b.rule(firstPort), m) })

	t.Run("disk_tags", func(t *testing.T) {
		changeTag(t, "Merge", "kept", "yes")
		changeTag(t, "Merge", "dropped", "yes")
		changeTag(t, "Delete", "dropped", "")
		equal(t, "the tag that was not named", a.get(t, oldDisk).Str("tags.kept"), "yes")
	})

	t.Run("user_data_patch", func(t *testing.T) {
		patch := request{
			method: http.MethodPatch, target: m.id, ifMatch: a.readMachine(t, m).Str("etag"),
			body: doc{"properties": doc{"userData": userData(firstPort, secondPort)}},
		}
		a.must(t, patch)
		after := a.readMachine(t, m)
		equal(t, "the user data", after.Str("properties.userData"), userData(firstPort, secondPort))
		equal(t, "the machine's tags", after.Obj("tags"), before.Obj("tags"))
		equal(t, "the disk's tag", a.get(t, oldDisk).Str("tags.kept"), "yes")
		patch.body = doc{"properties": doc{"userData": userData()}}
		wantRefusal(t, a.try(patch), "HTTP 412")
	})

	if !t.Run("reimage", func(t *testing.T) {
		oldUID := a.get(t, oldDisk).Str("properties.uniqueId")
		a.must(t, request{method: http.MethodPost, target: m.id + "/reimage", body: doc{}})
		disk := a.readMachine(t, m).Str(osDiskID)
		if uid := a.get(t, disk).Str("properties.uniqueId"); strings.EqualFold(disk, oldDisk) || uid == "" || uid == oldUID {
			t.Errorf("the OS disk went from %s (%s) to %s (%s), want another id and uniqueId", oldDisk, oldUID, disk, uid)
		}
	}) {
		return
	}

	t.Run("old_disk_stays", func(t *testing.T) {
		disk := a.get(t, oldDisk)
		equal(t, "the old disk's machine", disk.Str("managedBy"), "")
		equal(t, "the old disk's tag", disk.Str("tags.kept"), "yes")
	})

	t.Run("reimage_keeps", func(t *testing.T) {
		equal(t, "what a reimage must keep", lasting(a.readMachine(t, m)), lasting(before))
	})

	t.Run("new_user_data_runs", func(t *testing.T) { a.awaitHealthy(t, b.rule(secondPort), m) })

	t.Run("list_matches_read", func(t *testing.T) {
		shown := func(vm doc) []string {
			return []string{
				vm.Str("properties.provisioningState"), vm.Str("properties.vmId"), strings.ToLower(vm.Str(osDiskID)),
			}
		}
		read := a.readMachine(t, m)
		for _, listed := range a.get(t, path.Dir(m.id)).List("value") {
			if strings.EqualFold(listed.Str("id"), m.id) {
				equal(t, "the listed machine", shown(listed), shown(read))
				equal(t, "the listed etag, if any", cmp.Or(listed.Str("etag"), read.Str("etag")), read.Str("etag"))
				return
			}
		}
		t.Error("the first page of the list lacks the machine")
	})

	t.Run("old_disk_deletes", func(t *testing.T) {
		a.must(t, request{method: http.MethodDelete, target: oldDisk})
		wantRefusal(t, a.try(request{method: http.MethodGet, target: oldDisk}), "HTTP 404")
	})

	t.Run("reimage_with_secrets", func(t *testing.T) {
		secrets := doc{"adminPassword": "a-" + rand.Text(), "customData": userData(firstPort)}
		other := a.newMachine(t, b, func(properties doc) {
			properties.Delete("osProfile.linuxConfiguration")
			maps.Copy(properties.Obj("osProfile"), secrets)
		})
		a.must(t, request{method: http.MethodPost, target: other.id + "/reimage", body: doc{"osProfile": secrets}})
		a.awaitHealthy(t, b.rule(firstPort), other)
	})
}

// lasting returns what identifies a machine, its NICs and its data disks.
func lasting(vm doc) []string {
	parts := []string{vm.Str("properties.vmId")}
	for _, nic := range vm.List("properties.networkProfile.networkInterfaces") {
		parts = append(parts, strings.ToLower(nic.Str("id")))
	}
	for _, disk := range vm.List("properties.storageProfile.dataDisks") {
		parts = append(parts, strings.ToLower(fmt.Sprintln(disk.Int("lun"), disk.Str("name"), disk.Str("managedDisk.id"))))
	}
	return parts
}
