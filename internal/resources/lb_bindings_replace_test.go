package resources_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

const (
	lbReplace      = "-replace=" + lbBindingsType + ".it"
	lbReplaceLater = "-replace=terraform_data.later"
)

// lbLaterBlock is lbBlock with every id hanging on local.later.
func lbLaterBlock(name, bindings string) string {
	return strings.ReplaceAll(lbBlock(name, bindings), `"/subscriptions`, `"${local.later}/subscriptions`)
}

func TestLBBindingsWithUnknownIDsUnbindNothing(t *testing.T) {
	const bindings = "vm1: web r1; vm2: r2"
	tf := lbTerraform(t, bindings)
	tf.Config(acctest.Later + lbLaterBlock("it", bindings)).Apply().Omits("must be replaced")
	tf.Apply(lbReplaceLater, lbReplace).Shows("were left for the replacement")
	tf.Exits(0, "taint", lbBindingsType+".it")
	tf.Apply(lbReplaceLater)
	tf.WantWrites(0)

	const changed = "vm2: r1; vm3: web"
	tf.Config(acctest.Later+lbLaterBlock("it", changed)).Apply(lbReplaceLater, lbReplace)
	tf.WantWrites(3)
	lbCheck(tf, changed, "web")

	createFirst := strings.Replace(lbLaterBlock("it", "vm1: web"), "{\n", "{\nlifecycle { create_before_destroy = true }\n", 1)
	tf.Config(acctest.Later+createFirst).Apply(lbReplaceLater, lbReplace).Omits("were left")
	lbCheck(tf, "vm1: web", "web")
	tf.PlanEmpty()
}

func TestLBBindingsReplacedSideBySideKeepTheirOwn(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	lbSeed(tf.Sim)
	// Both maps are unknown, and the last to be deleted is the first to be created.
	hide := strings.NewReplacer("bindings = ", `bindings = local.later != "" ? {} : `)
	other := strings.Replace(lbBlock("other", "vm2: web r2"), "{\n", "{\ndepends_on = ["+lbBindingsType+".it]\n", 1)
	tf.Config(acctest.Later + hide.Replace(lbBlock("it", "vm1: web r1")+other)).Apply()
	tf.Sim.ForgetRequests()
	tf.Apply(lbReplaceLater, lbReplace, "-replace="+lbBindingsType+".other")
	tf.WantWrites(0)
}

func TestLBBindingsReplacedWithAChange(t *testing.T) {
	const moved = "vm1: r2; vm2: web r1"
	tf := lbTerraform(t, "vm1: web r1; vm2: r2")
	tf.Config(lbBlock("it", moved)).Apply(lbReplace).Omits("Adopting")
	lbCheck(tf, moved, "web")

	// The replacement of a Delete that fails must not hold back a later destroy.
	tf.Sim.Intercept(lbOurWrite, 1, cloudsim.Refuse(http.StatusForbidden, "AuthorizationFailed"))
	tf.Config(lbBlock("it", "vm2: web r1")).ApplyFails(lbReplace)
	tf.Destroy()
	lbCheck(tf, "")
}

func TestLBBindingsRestoresWhatWasReplacedUnderItsOldID(t *testing.T) {
	const bindings = "vm1: web r1"
	rig := lbNewRig(t, bindings)
	config := lbConfig(bindings)
	lbBinding(config, "vm1")["inbound_nat_rule_ids"] = []any{protocol.Later{Value: lbTarget("r1")}}
	plan := rig.plan(config)
	rig.sim.Azure.Do(http.MethodDelete, lbTarget("r1"), nil).Must()
	rig.sim.Azure.AddLBNATRule(lbID, "r1", 50001, 22)
	rig.must(rig.Apply(t.Context(), plan))
	rig.is(bindings)
}

// lbOnOther returns bindings of the pool "far" of a second public load balancer.
func lbOnOther(rig lbRig, nics ...string) protocol.Config {
	config, other := lbConfig(strings.Join(nics, ":;")+":"), rig.sim.Azure.AddLB("other", "far")
	config["load_balancer_id"] = other
	for _, nic := range nics {
		lbBinding(config, nic)["backend_address_pool_ids"] = []string{azure.LBPoolID(other, "far")}
	}
	return config
}

func TestLBBindingsMovesToAnotherLoadBalancer(t *testing.T) {
	rig := lbNewRig(t, "vm1: web r1; vm2: web")
	config := lbOnOther(rig, "vm1")
	config["max_parallel"] = 1
	rig.converge(config)
	rig.wrote("vm1 vm2")
	rig.is("vm1: far")
	if id := rig.State().Str("id"); id != azure.LBID("other") {
		t.Errorf("the id is %s", id)
	}
}

func TestLBBindingsAfterAMoveThatFailed(t *testing.T) {
	const before = "vm1: web r1; vm2: web"
	for name, want := range map[string]string{"finish": "vm1: far; vm2: far", "revert": before, "destroy": ""} {
		t.Run(name, func(t *testing.T) {
			rig := lbNewRig(t, before)
			config := lbOnOther(rig, "vm1", "vm2")
			rig.sim.Intercept(lbOurWrite.To("vm2"), 1, cloudsim.Refuse(http.StatusForbidden, "AuthorizationFailed"))
			rig.fails(config, "NIC rg/vm2")
			rig.is("vm1: far; vm2: web")
			rig.converge(map[string]protocol.Config{"finish": config, "revert": lbConfig(before)}[name])
			rig.is(want)
		})
	}
}

func TestLBBindingsBindsANICThatAzurermReplaces(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	tf.Sim.Azure.AddLBNATRule(tf.Sim.Azure.AddLB("lb", "web"), "r1", 50001, 22)
	nic := azure.NICID("vm1")
	tf.Config(sandbox.Azurerm + strings.Replace(lbBlock("it", "vm1: web r1"), strconv.Quote(nic), "azurerm_network_interface.it.id", 1) + fmt.Sprintf(`
		resource "azurerm_network_interface" "it" {
			name                = "vm1"
			resource_group_name = "rg"
			location            = "westeurope"
			ip_configuration {
				name                          = "main"
				subnet_id                     = %q
				private_ip_address_allocation = "Dynamic"
			}
		}`, azure.NICSubnetID())).Apply()
	tf.Apply("-replace=azurerm_network_interface.it")
	if got := fmt.Sprint(azure.NICBindings(tf.Sim.Azure.Get(nic))); got != "[r1 web]" {
		t.Errorf("the new NIC is bound to %s", got)
	}
}
