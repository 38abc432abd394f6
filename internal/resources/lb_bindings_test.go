package resources_test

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

func TestLBBindingsPromises(t *testing.T) {
	const (
		others = "vm1: r5; vm2/second: api; vm3: r6;"
		before = "vm1: web r1; vm2: r2"
		after  = "vm1: r2; vm2: web r1 r3"
	)
	vm2 := azure.NICID("vm2") // the first to be written
	acctest.Promises(t, acctest.Subject{
		Type: lbBindingsType, Cloud: cloudsim.Azure, Label: "rg/vm2",
		Seed:   func(sim *cloudsim.Sim) { lbSeed(sim); lbBind(sim, others) },
		Before: lbBody(before), After: lbBody(after), Writes: 3,
		Kept: func(sim *cloudsim.Sim) error { return lbIs(sim, others+before) },
		Changed: func(sim *cloudsim.Sim) error {
			want := others + after
			if sim.Azure.Get(vm2).Has("tags.rival") {
				want += "; vm2: theirs"
			}
			return errors.Join(lbIs(sim, want), lbOrderly(sim, time.Time{}, "web"))
		},
		Unknown: strings.NewReplacer(`/r1"`, `/r1${local.later}"`, `/vm1"`, `/vm1${local.later}"`).Replace(lbBody(after)),
		Respelled: strings.NewReplacer(`"/subscriptions`, `" /SUBSCRIPTIONS`, "/rg/", "/RG/", `/r1"`, `/R1/"`, `/lb"`, `/LB"`, `"vm1":{`,
			`"first":{"ip_configuration_name":"MAIN",`).Replace(lbBody(before)),
		Invalid:  lbBody("vm1: r1 r6; vm2: r1"),
		Refusals: []string{"NAT rule r1 is given twice", "NAT rule r6 is held by NIC vm3"},
		Rival: func(sim *cloudsim.Sim) {
			lbBind(sim, "vm2: theirs")
			sim.Azure.EditNIC(vm2, func(nic core.Doc) { nic.Set("tags.rival", "yes") }).Must()
		},
		RivalKept: func(sim *cloudsim.Sim) error {
			if nic := sim.Azure.Get(vm2); !nic.Has("tags.rival") || !slices.Contains(azure.NICBindings(nic), "theirs") {
				return fmt.Errorf("the rival's change is lost: %s", nic.JSON())
			}
			return nil
		},
		Unsafe: func(sim *cloudsim.Sim) { lbBind(sim, "vm4: r3") },
		Drift:  func(sim *cloudsim.Sim) { sim.Azure.UnbindNIC(azure.NICID("vm1"), lbTarget("web")).Must() },
		Vanish: func(sim *cloudsim.Sim) { sim.Azure.Vanish(lbID) },
	})
}

func lbTerraform(t *testing.T, bindings string) *acctest.Terraform {
	t.Helper()
	t.Parallel()
	tf := acctest.New(t)
	lbSeed(tf.Sim)
	tf.Config(lbBlock("it", bindings)).Apply()
	return tf
}

func lbCheck(tf *acctest.Terraform, bindings string, pools ...string) {
	tf.Check(func(sim *cloudsim.Sim) error {
		return errors.Join(lbIs(sim, bindings), lbOrderly(sim, time.Time{}, pools...))
	})
}

func TestLBBindingsSwapWithOneSlowNIC(t *testing.T) {
	states := []string{"vm1: web r1; vm2: web r2", "vm1: web r2; vm2: web r1"}
	tf := lbTerraform(t, states[0])
	for i, slow := range []string{"vm1", "vm2"} {
		swapped := states[1-i]
		tf.Config(lbBlock("it", swapped))
		lbHoldUntilPolled(tf.Sim, slow, 8)
		tf.Apply()
		if got := lbWritten(tf.Sim); got != "vm1 vm2 vm1" {
			t.Errorf("with %s slow, wrote %s", slow, got)
		}
		lbCheck(tf, swapped, "web")
	}
	tf.PlanEmpty()
}

func TestLBBindingsRotationAmongFive(t *testing.T) {
	const rotated = "vm1: web r2; vm2: web r3; vm3: web r4; vm4: web r5; vm5: web r1"
	tf := lbTerraform(t, "vm1: web r1; vm2: web r2; vm3: web r3; vm4: web r4; vm5: web r5")
	tf.Config(lbBlock("it", rotated)).Apply()
	tf.WantWrites(6)
	lbCheck(tf, rotated, "web")
	tf.PlanEmpty()
	tf.Destroy()
	lbCheck(tf, "")
}

func TestLBBindingsMoveBetweenResources(t *testing.T) {
	tf := lbTerraform(t, "vm1: web r1; vm2: web r2")
	// depends_on forces each of the two orders: the taker first, then the giver first.
	after := func(block, other string) string {
		return strings.Replace(block, "{\n", "{\ndepends_on = ["+lbBindingsType+"."+other+"]\n", 1)
	}
	tf.Config(after(lbBlock("it", "vm1: web r1"), "other")+lbBlock("other", "vm2: web r2")).Apply().Shows("Adopting bindings of rg/lb", "vm2: r2")
	tf.WantWrites(0)
	tf.Config(lbBlock("it", "vm1: web") + after(lbBlock("other", "vm1: r1; vm2: web r2"), "it")).Apply()
	lbCheck(tf, "vm1: web r1; vm2: web r2", "web")
	tf.PlanEmpty()
}

func TestLBBindingsDestroyAfterARuleWasTaken(t *testing.T) {
	tf := lbTerraform(t, "vm1: web r1")
	tf.Sim.Azure.UnbindNIC(azure.NICID("vm1"), lbTarget("r1")).Must()
	lbBind(tf.Sim, "vm2: r1")
	tf.Config(lbBlock("it", "vm1: web r1")).ApplyFails().Shows("Warning: NAT rule r1 is held by NIC vm2", "Error: NAT rule r1 is held by NIC vm2")
	tf.WantWrites(0)
	tf.Destroy()
	lbCheck(tf, "vm2: r1")
}

func TestLBBindingsImport(t *testing.T) {
	t.Parallel()
	const bindings = "vm1: api web r1 r2; vm1/second: r3; vm2: web"
	sim := acctest.Sim(t)
	lbSeed(sim)
	lbBind(sim, bindings)
	forms := []string{fmt.Sprintf("id = %q", lbID)}
	if acctest.HasIdentity(t) {
		forms = append(forms, fmt.Sprintf("identity = { load_balancer_id = %q }", strings.ToLower(lbID)))
	}
	block := strings.Replace(lbBlock("it", bindings), "vm1/second", "vm1_second", 1)
	for _, form := range forms {
		tf := acctest.On(t, sim).Config(block + fmt.Sprintf("import {\nto = %s.it\n%s\n}\n", lbBindingsType, form))
		tf.Apply().Shows("1 imported, 0 added, 0 changed")
		tf.WantWrites(0)
	}

	tf := acctest.On(t, sim).Config(fmt.Sprintf("import {\nprovider = inorder\nto = %s.it\nid = %q\n}\n", lbBindingsType, lbID))
	tf.Plan("-generate-config-out=generated.tf")
	tf.Config(fmt.Sprintf("import {\nto = %s.it\nid = %q\n}\n", lbBindingsType, lbID)).Apply().Shows("1 imported, 0 added, 0 changed")
	tf.Destroy()
	lbCheck(tf, "")
}

// lbBesideAzurerm has azurerm make the load balancer and three NICs, the first few of which we bind.
func lbBesideAzurerm(tag string, ours int) string {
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
	lbAssociationsOfVM3 = `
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
	lbAssociationsRemoved = `
		removed {
			from = azurerm_network_interface_backend_address_pool_association.it
			lifecycle { destroy = false }
		}
		removed {
			from = azurerm_network_interface_nat_rule_association.it
			lifecycle { destroy = false }
		}`
)

func TestLBBindingsBesideAzurerm(t *testing.T) {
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
	tf.Config(lbBesideAzurerm("one", 2) + lbAssociationsOfVM3).Apply()
	bound(2)

	// azurerm rewrites every NIC for its tags, and hands over vm3 as the guide says.
	tf.Config(lbBesideAzurerm("two", 3)+lbAssociationsRemoved).Apply().Shows("Adopting bindings of rg/lb", "vm3: r5")
	bound(0)
}
