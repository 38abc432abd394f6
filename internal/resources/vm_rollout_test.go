//go:build unix

package resources_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// vmBody is the inside of a rollout of a, b and c. revision is the inside of a string.
func vmBody(revision string) string {
	return fmt.Sprintf(`
  virtual_machine_ids = { for name in ["a", "b", "c"] : name => "%s${name}" }
  health_rule_id      = %q
  revision            = "%s"
  user_data           = { for name in ["a", "b", "c"] : name => base64encode("%[3]s") }
  healthy_for         = "10ms"
  settle_time         = "10ms"
`, azure.VMID(""), azure.MastersRule, revision)
}

func vmBlock(body string) string { return "resource \"" + vmType + "\" \"it\" {" + body + "}\n" }

var vmImportByID = fmt.Sprintf("import {\n  to = %s.it\n  id = %q\n}\n", vmType, azure.MastersRule)

func vmApplied(t *testing.T) *acctest.Terraform {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddMasters("a", "b", "c")
	tf.Config(vmBlock(vmBody("1"))).Apply()
	return tf
}

func vmRebuilt(want string) func(*cloudsim.Sim) error {
	return func(sim *cloudsim.Sim) error { return vmCheckReimages(sim, want, 2) }
}

// vmHolds checks that every member is marked with the revision, and still has what was not ours.
func vmHolds(sim *cloudsim.Sim, revision string) error {
	for _, name := range []string{"a", "b", "c"} {
		vm, tags := sim.Azure.Get(azure.VMID(name)), vmTags(sim, name)
		record := tags.Str("inorder-revision")
		switch {
		case !strings.HasPrefix(record, "ready;") || !strings.HasSuffix(record, ";"+revision):
			return fmt.Errorf("%s has the record %q, want revision %s", name, record, revision)
		case vm.Str("properties.userData") != vmEncode(revision):
			return fmt.Errorf("%s has the user data %q", name, vm.Str("properties.userData"))
		case tags.Str("owner") != "platform" || len(vm.Obj("tags")) != 1 || len(vm.List("properties.storageProfile.dataDisks")) != 1:
			return fmt.Errorf("%s lost something: %s %s", name, vm.JSON(), tags.JSON())
		}
	}
	return nil
}

func TestVMRolloutPromises(t *testing.T) {
	firstDisk := func(sim *cloudsim.Sim) string { return sim.Azure.History("/disks/a_")[0].ID }
	acctest.Promises(t, acctest.Subject{
		Type: vmType, Cloud: cloudsim.Azure, Label: "rg/masters/zookeeper",
		Seed:   func(sim *cloudsim.Sim) { sim.Azure.AddMasters("a", "b", "c") },
		Before: vmBody("1"), After: vmBody("2"),
		Writes:  3 * vmWritesPerMember,
		Kept:    func(sim *cloudsim.Sim) error { return errors.Join(vmHolds(sim, "1"), vmRebuilt("")(sim)) },
		Changed: func(sim *cloudsim.Sim) error { return errors.Join(vmHolds(sim, "2"), vmRebuilt("a=2 b=2 c=2")(sim)) },
		Unknown: strings.NewReplacer("${name}", "${name}${local.later}", "zookeeper", "zookeeper${local.later}").Replace(vmBody("2${local.later}")),
		Respelled: strings.NewReplacer("/rg/", "/RG/", "${name}", "${upper(name)}", "zookeeper", "ZooKeeper/",
			`= "1"`, `= " 1\n"`, `base64encode("1")`, `"MQ\n"`, `"10ms"`, `"0.01s"`).Replace(vmBody("1")),
		Invalid: fmt.Sprintf(`
  virtual_machine_ids = { a = %[1]q, twin = upper(%[1]q), disk = %[2]q }
  health_rule_id      = %[2]q
  revision            = " "
  user_data           = { a = "#cloud-config", z = "MQ==" }
  max_unavailable     = 0
  healthy_for         = "60"
`, azure.VMID("a"), azure.MastersLB),
		Refusals: []string{
			"One machine given twice", "Invalid id for disk", "Invalid health_rule_id", "Empty revision",
			"It is not base64", "User data for no member: z", "must be at least 1", "Invalid healthy_for",
		},
		Rival: func(sim *cloudsim.Sim) {
			sim.Azure.TagDisk(firstDisk(sim), "Merge", core.Doc{"backup": "daily"}).Must()
		},
		RivalKept: func(sim *cloudsim.Sim) error {
			if tags := sim.Azure.Get(firstDisk(sim)).Obj("tags"); tags.Str("backup") != "daily" {
				return fmt.Errorf("another owner's tag is lost: %s", tags.JSON())
			}
			return nil
		},
		Unsafe: func(sim *cloudsim.Sim) { sim.Azure.RestoreOSDisk(azure.VMID("c")) },
		Drift: func(sim *cloudsim.Sim) {
			sim.Azure.Do(http.MethodPatch, azure.VMID("b"), core.Doc{"properties": core.Doc{"userData": vmEncode("other")}}).Must()
		},
		Vanish: func(sim *cloudsim.Sim) {
			for _, name := range []string{"a", "b", "c"} {
				sim.Azure.Vanish(azure.VMID(name))
			}
		},
	})
}

func TestVMRolloutRebuildsTheMasterThatIsDownFirst(t *testing.T) {
	tf := vmApplied(t)
	tf.Sim.Azure.ChangeGuest(azure.VMID("c"), func(g *azure.Guest) { g.Fault = azure.ProbeFailing })
	tf.Config(vmBlock(vmBody("2"))).Apply().Shows("OS disks will be wiped: rg/a, rg/b, rg/c", "Not healthy now: c ("+azure.ProbeFailing+")")
	tf.Check(vmRebuilt("c=2 a=2 b=2"))
	if old := tf.State(vmType + ".it").Strings("old_os_disk_ids"); len(old) != 3 || tf.Sim.Azure.Get(old[0]).Has("managedBy") {
		t.Errorf("old_os_disk_ids = %v", old)
	}
}

func TestVMRolloutStopsAtAMasterThatNeverRecovers(t *testing.T) {
	tf := vmApplied(t)
	tf.Sim.Azure.ChangeGuest(azure.VMID("a"), func(g *azure.Guest) { g.BrokenBy = vmEncode("2") })
	// Ctrl-C comes well after the reimage, so that the timeout below need not cover it.
	tf.Config(vmBlock(vmBody("2"))).ApplyInterrupted(acctest.CtrlC, cloudsim.Ours().To("/health").Skip(12))
	tf.Config(vmBlock(vmBody("2") + "timeouts { update = \"3s\" }\n")).ApplyFails().Shows("imed out waiting for")
	tf.Check(vmRebuilt("a=2"))

	tf.Config(vmBlock(vmBody("1"))).Apply().Shows("OS disks will be wiped: rg/a", `"a" = "2" -> "1"`).Omits("rg/b")
	tf.Check(vmRebuilt("a=2 a=1"))
	tf.PlanEmpty()
}

func TestVMRolloutResumesAfterKillDuringAReimage(t *testing.T) {
	tf := vmApplied(t)
	vmDeleteOldDisks(tf.Sim, "b")
	tf.Config(vmBlock(vmBody("2"))).Plan("-refresh=false").Shows("Azure will delete the old OS disks of rg/b")
	tf.ApplyInterrupted(acctest.Kill, cloudsim.Ours().To("/b/reimage"))
	tf.Sim.Settle()
	tf.Apply().Shows("OS disks will be wiped: rg/c")
	tf.Check(vmRebuilt("a=2 b=2 c=2"))
	tf.PlanEmpty()
}

func TestVMRolloutImportBlockNeverRebuilds(t *testing.T) {
	first := vmApplied(t)
	tf := acctest.On(t, first.Sim)
	block := vmImportByID
	tf.Config(block + vmBlock(vmBody("2"))).PlanFails().Shows("An import would rebuild rg/a, rg/b, rg/c")
	if acctest.HasIdentity(t) {
		block = fmt.Sprintf("import {\n  to = %s.it\n  identity = { health_rule_id = %q }\n}\n", vmType, strings.ToLower(azure.MastersRule))
	}
	tf.Config(block + vmBlock(vmBody("1"))).Apply().Shows("1 imported").Omits("~ health_rule_id")
	tf.WantWrites(0)
	tf.Config(block + vmBlock(vmBody("2"))).Plan().Shows("OS disks will be wiped")
}

func TestVMRolloutImportBlockWithAnUnknownRevision(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddMasters("a", "b", "c")
	tf.Config(vmImportByID + acctest.Later + vmBlock(vmBody("7${local.later}"))).Apply()
	tf.Check(vmRebuilt(""))
	tf.PlanEmpty()
}

func TestVMRolloutHandOvers(t *testing.T) {
	tf := vmApplied(t)
	tf.Config(vmBlock(vmBody("2"))).PlanFails("-replace=" + vmType + ".it").Shows("creating a rollout never rebuilds")

	later := "resource \"terraform_data\" \"later\" { input = \"\" }\n"
	tf.Config(later + vmBlock(strings.Replace(vmBody("1"), "${name}", "${name}${terraform_data.later.output}", 1))).Apply("-replace=" + vmType + ".it")
	tf.WantWrites(0)

	tf.Sim.Azure.AddMasters("d")
	two := func(ours, theirs string) string {
		const all = `["a", "b", "c"]`
		return vmBlock(strings.ReplaceAll(vmBody("1"), all, ours)) +
			strings.NewReplacer(all, theirs, `"it"`, `"other"`).Replace(vmBlock(vmBody("7")))
	}
	tf.Config(two(`["a", "b", "c"]`, `["d"]`)).Apply()
	tf.Config(two(`["a", "b"]`, `["c", "d"]`)).Apply()
	tf.Check(vmRebuilt(""))
	if record := vmTags(tf.Sim, "c").Str("inorder-revision"); !strings.HasSuffix(record, ";7") {
		t.Errorf("the member that moved has the record %q", record)
	}
	tf.PlanEmpty()
}

func TestVMRolloutBesideAzurerm(t *testing.T) {
	acctest.NeedPeers(t)
	t.Parallel()
	tf := acctest.New(t)
	config := func(revision string) string {
		return sandbox.Azurerm + fmt.Sprintf(`
resource "azurerm_linux_virtual_machine" "master" {
  for_each                        = { a = %q, b = %q, c = %q }
  name                            = each.key
  resource_group_name             = %q
  location                        = %q
  size                            = "Standard_D2s_v5"
  admin_username                  = "operator"
  admin_password                  = "Simulated-1"
  disable_password_authentication = false
  network_interface_ids           = [each.value]
  user_data                       = base64encode("1")
  os_disk {
    name                 = "${each.key}-os"
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
  }
  source_image_reference {
    publisher = "Canonical"
    offer     = "ubuntu-24_04-lts"
    sku       = "server"
    version   = "latest"
  }
  lifecycle { ignore_changes = [user_data, os_disk[0].name] }
}
`, tf.Sim.Azure.AddMasterNIC("a"), tf.Sim.Azure.AddMasterNIC("b"), tf.Sim.Azure.AddMasterNIC("c"), azure.Group, azure.Location) +
			vmBlock(strings.Replace(vmBody(revision), `name in ["a", "b", "c"] : name => "`+azure.VMID("${name}")+`"`,
				"name, vm in azurerm_linux_virtual_machine.master : name => vm.id", 1))
	}
	tf.Config(config("1")).Apply().Shows("4 added")
	tf.Config(config("2")).Apply().Shows("0 added, 1 changed, 0 destroyed")
	tf.Check(vmRebuilt("a=2 b=2 c=2"))
	tf.PlanEmpty()
}
