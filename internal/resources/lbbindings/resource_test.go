package lbbindings_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

func TestPromises(t *testing.T) {
	const (
		others = "vm1: r5; vm2/second: api; vm3: r6;"
		before = "vm1: web r1; vm2: r2"
		after  = "vm1: r2; vm2: web r1 r3"
	)
	vm2 := azure.NICID("vm2") // the first to be written
	acctest.Promises(t, acctest.Subject{
		Type: typeName, Cloud: cloudsim.Azure, Label: "rg/vm2",
		Seed: func(sim *cloudsim.Sim) {
			seed(sim)
			addLoadBalancer(sim, "other", 4389)
			makeInternal(sim, azure.LBID("other"))
			bind(sim, others)
		},
		Before: body(before), After: body(after), Writes: 3,
		Audit: audit,
		Lines: []string{
			"move: NAT rule r2 from vm2 to vm1", "interrupt: NAT rule r2 forwards nowhere while it moves",
			"add: vm2 joins pool web",
			"move: NAT rule r1 from vm1 to vm2", "interrupt: NAT rule r1 forwards nowhere while it moves",
			"add: vm2 gets NAT rule r3", "remove: vm1 leaves pool web",
		},
		Kept: func(sim *cloudsim.Sim) error { return boundAs(sim, others+before) },
		Changed: func(sim *cloudsim.Sim) error {
			want := others + after
			if sim.Azure.Get(vm2).Has("tags.rival") {
				want += "; vm2: theirs"
			}
			return errors.Join(boundAs(sim, want), orderly(sim, time.Time{}, "web"))
		},
		Unknown: strings.NewReplacer(`/r1"`, `/r1${local.later}"`, `/vm1"`, `/vm1${local.later}"`).Replace(body(after)),
		Respelled: strings.NewReplacer(`"/subscriptions`, `" /SUBSCRIPTIONS`, "/rg/", "/RG/", `/r1"`, `/R1/"`,
			`/lb"`, `/LB"`, `"vm1":{`, `"first":{"ip_configuration_name":"MAIN",`).Replace(body(before)),
		Invalid:  body("vm1: r1 r6; vm2: r1"),
		Refusals: []string{"NAT rule r1 is given twice", "NAT rule r6 is held by NIC vm3"},
		Rival: func(sim *cloudsim.Sim) {
			bind(sim, "vm2: theirs")
			sim.Azure.EditNIC(vm2, func(nic core.Doc) { nic.Set("tags.rival", "yes") }).Must()
		},
		RivalKept: func(sim *cloudsim.Sim) error {
			if nic := sim.Azure.Get(vm2); !nic.Has("tags.rival") || !slices.Contains(azure.NICBindings(nic), "theirs") {
				return fmt.Errorf("the rival's change is lost: %s", nic.JSON())
			}
			return nil
		},
		Unsafe: func(sim *cloudsim.Sim) { bind(sim, "vm4: r3") },
		Drift:  func(sim *cloudsim.Sim) { sim.Azure.UnbindNIC(azure.NICID("vm1"), target("web")).Must() },
		Vanish: func(sim *cloudsim.Sim) { sim.Azure.Vanish(lbID) },

		Keys:          []string{"vm1", "vm2"},
		UnknownParent: later(body(before)),
		Recreate: func(sim *cloudsim.Sim) {
			recreate(sim)
			bind(sim, others)
		},
		Conflicts: []func(*cloudsim.Sim){func(sim *cloudsim.Sim) {
			sim.Azure.UnbindNIC(azure.NICID("vm1"), target("r1")).Must()
			bind(sim, "vm3: r1")
		}},
		Entries: &acctest.Entries{
			Parent: lbID, OtherParent: azure.LBID("other"), Keys: [3]string{"vm4", "vm5", "vm6"}, ReleaseAndAdopt: true,
			Body:    func(parent string, keys []string) string { return entriesBody(parent, keys, "") },
			Changed: func(parent string, keys []string) string { return entriesBody(parent, keys, keys[0]) },
			History: func(sim *cloudsim.Sim, parent string) acctest.History {
				return history(sim, parent, func(nic, _, name string) string {
					if name == "api" || name == "r5" || name == "r6" || nic == "vm3" {
						return ""
					}
					return nic
				})
			},
		},
	})
}

// entriesBody binds each NIC on its primary IP configuration, unless it is the changed one.
func entriesBody(parent string, keys []string, changed string) string {
	targets := map[string]string{"vm4": "web r1", "vm5": "web r2", "vm6": "r3"}
	var entries []string
	for _, key := range keys {
		place := key
		if key == changed {
			place += "/second"
		}
		entries = append(entries, place+": "+targets[key])
	}
	return strings.NewReplacer(lbID, parent, `/second":`, `":`).Replace(body(strings.Join(entries, ";")))
}

func applied(t *testing.T, bindings string) *acctest.Terraform {
	t.Helper()
	t.Parallel()
	tf := acctest.New(t)
	seed(tf.Sim)
	tf.Config(block("it", bindings)).Apply()
	return tf
}

func check(tf *acctest.Terraform, bindings string, pools ...string) {
	tf.Check(func(sim *cloudsim.Sim) error {
		return errors.Join(boundAs(sim, bindings), orderly(sim, time.Time{}, pools...))
	})
}

func TestSwapWithOneSlowNIC(t *testing.T) {
	states := []string{"vm1: web r1; vm2: web r2", "vm1: web r2; vm2: web r1"}
	tf := applied(t, states[0])
	for i, slow := range []string{"vm1", "vm2"} {
		swapped := states[1-i]
		tf.Config(block("it", swapped))
		holdUntilPolled(tf.Sim, slow, 8)
		tf.Apply()
		if got := written(tf.Sim); got != "vm1 vm2 vm1" {
			t.Errorf("with %s slow, wrote %s", slow, got)
		}
		check(tf, swapped, "web")
	}
	tf.PlanEmpty()
}

func TestRotationAmongFive(t *testing.T) {
	const rotated = "vm1: web r2; vm2: web r3; vm3: web r4; vm4: web r5; vm5: web r1"
	tf := applied(t, "vm1: web r1; vm2: web r2; vm3: web r3; vm4: web r4; vm5: web r5")
	tf.Config(block("it", rotated)).Apply()
	tf.WantWrites(6)
	check(tf, rotated, "web")
	tf.PlanEmpty()
	tf.Destroy()
	check(tf, "")
}

func TestImport(t *testing.T) {
	t.Parallel()
	const bindings = "vm1: api web r1 r2; vm1/second: r3; vm2: web"
	sim := acctest.Sim(t)
	seed(sim)
	bind(sim, bindings)
	forms := []string{fmt.Sprintf("id = %q", lbID)}
	if acctest.HasIdentity(t) {
		forms = append(forms, fmt.Sprintf("identity = { load_balancer_id = %q }", strings.ToLower(lbID)))
	}
	declared := strings.Replace(block("it", bindings), "vm1/second", "vm1_second", 1)
	for _, form := range forms {
		tf := acctest.On(t, sim).Config(declared + fmt.Sprintf("import {\nto = %s.it\n%s\n}\n", typeName, form))
		tf.Apply().Shows("1 imported, 0 added, 0 changed")
		tf.WantWrites(0)
	}

	tf := acctest.On(t, sim).Config(fmt.Sprintf("import {\nprovider = inorder\nto = %s.it\nid = %q\n}\n", typeName, lbID))
	tf.Plan("-generate-config-out=generated.tf")
	tf.Config(fmt.Sprintf("import {\nto = %s.it\nid = %q\n}\n", typeName, lbID))
	tf.Apply().Shows("1 imported, 0 added, 0 changed")
	tf.Destroy()
	check(tf, "")
}

// besideAzurerm has azurerm make the load balancer and three NICs, the first few of which we bind.
func besideAzurerm(tag string, ours int) string {
	return sandbox.Azurerm + fmt.Sprintf(`
		resource "azurerm_lb" "it" {
			name                = "lb"
			resource_group_name = "rg"
			location            = "westeurope"
			frontend_ip_configuration {
				name      = "front"
				subnet_id = %[1]q
			}
		}
		resource "azurerm_lb_backend_address_pool" "it" {
			name            = "web"
			loadbalancer_id = azurerm_lb.it.id
		}
		resource "azurerm_lb_probe" "it" {
			name            = "http"
			loadbalancer_id = azurerm_lb.it.id
			port            = 80
		}
		resource "azurerm_lb_rule" "it" {
			name                           = "http"
			loadbalancer_id                = azurerm_lb.it.id
			frontend_ip_configuration_name = "front"
			protocol                       = "Tcp"
			frontend_port                  = 80
			backend_port                   = 80
			backend_address_pool_ids       = [azurerm_lb_backend_address_pool.it.id]
			probe_id                       = azurerm_lb_probe.it.id
		}
		resource "azurerm_lb_nat_rule" "it" {
			count                          = 5
			name                           = "r${count.index + 1}"
			resource_group_name            = "rg"
			loadbalancer_id                = azurerm_lb.it.id
			frontend_ip_configuration_name = "front"
			protocol                       = "Tcp"
			frontend_port                  = 50000 + count.index
			backend_port                   = count.index %% 2 == 0 ? 3389 : 5985
		}
		resource "azurerm_network_interface" "it" {
			count               = 3
			name                = "vm${count.index + 1}"
			resource_group_name = "rg"
			location            = "westeurope"
			tags                = { stage = %[2]q }
			ip_configuration {
				name                          = "IPConfig1"
				subnet_id                     = %[1]q
				private_ip_address_allocation = "Dynamic"
			}
		}
		resource "inorder_azure_lb_bindings" "it" {
			load_balancer_id = azurerm_lb.it.id
			bindings = { for i in range(%[3]d) : "vm${i + 1}" => {
				network_interface_id     = azurerm_network_interface.it[i].id
				ip_configuration_name    = "IPConfig1"
				backend_address_pool_ids = [azurerm_lb_backend_address_pool.it.id]
				inbound_nat_rule_ids     = chunklist(azurerm_lb_nat_rule.it[*].id, 2)[i]
			} }
		}`, azure.NICSubnetID(), tag, ours)
}

const (
	associationsOfVM3 = `
		resource "azurerm_network_interface_backend_address_pool_association" "it" {
			network_interface_id    = azurerm_network_interface.it[2].id
			ip_configuration_name   = "IPConfig1"
			backend_address_pool_id = azurerm_lb_backend_address_pool.it.id
		}
		resource "azurerm_network_interface_nat_rule_association" "it" {
			network_interface_id  = azurerm_network_interface.it[2].id
			ip_configuration_name = "IPConfig1"
			nat_rule_id           = azurerm_lb_nat_rule.it[4].id
		}`
	associationsRemoved = `
		removed {
			from = azurerm_network_interface_backend_address_pool_association.it
			lifecycle { destroy = false }
		}
		removed {
			from = azurerm_network_interface_nat_rule_association.it
			lifecycle { destroy = false }
		}`
)

func TestBesideAzurerm(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	bound := func(writes int) {
		t.Helper()
		tf.WantWrites(writes)
		for nic, want := range map[string]string{"vm1": "[r1 r2 web]", "vm2": "[r3 r4 web]", "vm3": "[r5 web]"} {
			if got := fmt.Sprint(azure.NICBindings(tf.Sim.Azure.Get(azure.NICID(nic)))); got != want {
				t.Errorf("%s is bound to %s, want %s", nic, got, want)
			}
		}
		tf.PlanEmpty()
	}
	tf.Config(besideAzurerm("one", 2) + associationsOfVM3).Apply()
	bound(2)

	// azurerm rewrites every NIC for its tags, and hands over vm3 as the guide says.
	tf.Config(besideAzurerm("two", 3)+associationsRemoved).Apply().Shows("Adopting bindings", "vm3/ipconfig1: r5")
	bound(0)
}
