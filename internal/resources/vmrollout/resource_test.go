//go:build unix

package vmrollout_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// bodyAt is the inside of a rollout of a, b and c. revision is the inside of a string.
func bodyAt(revision string) string {
	return fmt.Sprintf(`
  virtual_machine_ids = { for name in ["a", "b", "c"] : name => "%s${name}" }
  health_rule_id      = %q
  revision            = "%s"
  user_data           = { for name in ["a", "b", "c"] : name => base64encode("%[3]s") }
  healthy_for         = "10ms"
  settle_time         = "10ms"
`, azure.VMID(""), azure.MastersRule, revision)
}

const allowUnknownIDs = "  allow_unknown_ids = true\n"

// bodyOf is bodyAt for other members.
func bodyOf(revision string, names ...string) string {
	return strings.ReplaceAll(bodyAt(revision), `"a", "b", "c"`, `"`+strings.Join(names, `", "`)+`"`)
}

var resourceGroup, _, _ = strings.Cut(azure.VMID("a"), "/providers/")

// recordHistory follows the record on each machine's OS disk.
func recordHistory(sim *cloudsim.Sim, _ string) (history acctest.History) {
	records := map[string]string{}
	for _, commit := range sim.Azure.History("/disks/") {
		name, _, isOSDisk := strings.Cut(path.Base(commit.ID), "_OsDisk")
		if !isOSDisk {
			continue
		}
		delete(records, name)
		if record := commit.Doc.Str("tags.inorder-revision"); record != "" {
			records[name] = record
		}
		history = append(history, maps.Clone(records))
	}
	return history
}

func block(body string) string { return "resource \"" + typeName + "\" \"it\" {" + body + "}\n" }

var importByID = fmt.Sprintf("import {\n  to = %s.it\n  id = %q\n}\n", typeName, azure.MastersRule)

func applied(t *testing.T) *acctest.Terraform {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddMasters("a", "b", "c")
	tf.Config(block(bodyAt("1"))).Apply()
	return tf
}

func rebuilt(want string) func(*cloudsim.Sim) error {
	return func(sim *cloudsim.Sim) error { return checkReimages(sim, want, 2) }
}

// holds checks that every member is marked with the revision, and still has what was not ours.
func holds(sim *cloudsim.Sim, revision string) error {
	for _, name := range []string{"a", "b", "c"} {
		vm, tags := sim.Azure.Get(azure.VMID(name)), diskTags(sim, name)
		record := tags.Str("inorder-revision")
		switch {
		case !strings.HasPrefix(record, "ready;") || !strings.HasSuffix(record, ";"+revision):
			return fmt.Errorf("%s has the record %q, want revision %s", name, record, revision)
		case vm.Str("properties.userData") != encode(revision):
			return fmt.Errorf("%s has the user data %q", name, vm.Str("properties.userData"))
		case tags.Str("owner") != "platform" || len(vm.Obj("tags")) != 1 ||
			len(vm.List("properties.storageProfile.dataDisks")) != 1:
			return fmt.Errorf("%s lost something: %s %s", name, vm.JSON(), tags.JSON())
		}
	}
	return nil
}

func TestPromises(t *testing.T) {
	firstDisk := func(sim *cloudsim.Sim) string { return sim.Azure.History("/disks/a_")[0].ID }
	acctest.Promises(t, acctest.Subject{
		Type: typeName, Cloud: cloudsim.Azure, Label: "rg/masters/zookeeper",
		Seed:   func(sim *cloudsim.Sim) { sim.Azure.AddMasters("a", "b", "c") },
		Before: bodyAt("1"), After: bodyAt("2"),
		Writes:  3 * writesPerMember,
		Kept:    func(sim *cloudsim.Sim) error { return errors.Join(holds(sim, "1"), rebuilt("")(sim)) },
		Changed: func(sim *cloudsim.Sim) error { return errors.Join(holds(sim, "2"), rebuilt("a=2 b=2 c=2")(sim)) },
		Unknown: strings.NewReplacer("${name}", "${name}${local.later}", "zookeeper", "zookeeper${local.later}").
			Replace(bodyAt("2${local.later}")) + allowUnknownIDs,
		Keys: []string{"a", "b", "c"},
		UnknownParent: strings.NewReplacer("${name}", "${name}${local.later}", "zookeeper", "zookeeper${local.later}").
			Replace(bodyAt("1")) + allowUnknownIDs,
		Lines: []string{
			`wipe: rg/a, at revision "1", is reimaged for revision "2"`, "change: the user data of rg/a",
			`wipe: rg/b, at revision "1", is reimaged for revision "2"`, "change: the user data of rg/b",
			`wipe: rg/c, at revision "1", is reimaged for revision "2"`, "change: the user data of rg/c",
			"wait: at most 1 down at a time, and each healthy for 10ms before the next",
		},
		Audit:     audit,
		Recreate:  func(sim *cloudsim.Sim) { recreate(sim, "b") },
		Conflicts: []func(*cloudsim.Sim){func(sim *cloudsim.Sim) { sim.Azure.Vanish(azure.MastersLB) }},
		Entries: &acctest.Entries{
			Parent: resourceGroup, Keys: [3]string{"a", "b", "c"}, History: recordHistory,
			Body: func(_ string, keys []string) string { return bodyOf("1", keys...) },
		},
		Respelled: strings.NewReplacer("/rg/", "/RG/", "${name}", "${upper(name)}", "zookeeper", "ZooKeeper/",
			`= "1"`, `= " 1\n"`, `base64encode("1")`, `"MQ\n"`, `"10ms"`, `"0.01s"`).Replace(bodyAt("1")),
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
			patch := core.Doc{"properties": core.Doc{"userData": encode("other")}}
			sim.Azure.Do(http.MethodPatch, azure.VMID("b"), patch).Must()
		},
		Vanish: func(sim *cloudsim.Sim) {
			for _, name := range []string{"a", "b", "c"} {
				sim.Azure.Vanish(azure.VMID(name))
			}
		},
	})
}

func TestRebuildsTheMasterThatIsDownFirst(t *testing.T) {
	tf := applied(t)
	tf.Sim.Azure.ChangeGuest(azure.VMID("c"), func(g *azure.Guest) { g.Fault = azure.ProbeFailing })
	tf.Config(block(bodyAt("2"))).Apply().Shows("wipe: rg/a", "wipe: rg/b", "wipe: rg/c",
		"Not healthy now: c ("+azure.ProbeFailing+")")
	tf.Check(rebuilt("c=2 a=2 b=2"))
	if old := tf.State(typeName + ".it").Strings("old_os_disk_ids"); len(old) != 3 ||
		tf.Sim.Azure.Get(old[0]).Has("managedBy") {
		t.Errorf("old_os_disk_ids = %v", old)
	}
}

func TestStopsAtAMasterThatNeverRecovers(t *testing.T) {
	tf := applied(t)
	tf.Sim.Azure.ChangeGuest(azure.VMID("a"), func(g *azure.Guest) { g.BrokenBy = encode("2") })
	// Ctrl-C comes well after the reimage, so that the timeout below need not cover it.
	tf.Config(block(bodyAt("2"))).ApplyInterrupted(acctest.CtrlC, cloudsim.Ours().To("/health").Skip(12))
	tf.Config(block(bodyAt("2") + "timeouts { update = \"3s\" }\n")).ApplyFails().Shows("imed out waiting for")
	tf.Check(rebuilt("a=2"))

	tf.Config(block(bodyAt("1"))).Apply().Shows("Set a new revision to rebuild rg/a").Omits("wipe: ", "rg/b, ")
	tf.Check(rebuilt("a=2"))
	tf.PlanEmpty()

	tf.Config(block(bodyAt("3"))).Apply().Shows(`"a" = "2" -> "3"`)
	tf.Check(rebuilt("a=2 a=3 b=3 c=3"))
	tf.PlanEmpty()
}

// released returns a workspace with the state of version 0.1.0, and the records that it wrote.
func released(t *testing.T) (tf *acctest.Terraform, markOf func(name, revision string) string) {
	t.Parallel()
	tf = acctest.New(t)
	tf.Sim.Azure.AddMasters("a", "b", "c")
	state, err := os.ReadFile("testdata/state/0.1.0.json")
	if err != nil {
		t.Fatal(err)
	}
	// The two CLIs give a provider's short address different hosts.
	if strings.Contains(os.Getenv("INORDER_TERRAFORM"), "tofu") {
		state = []byte(strings.ReplaceAll(string(state), "registry.terraform.io", "registry.opentofu.org"))
	}
	tf.File("terraform.tfstate", string(state))
	markOf = func(name, revision string) string {
		uid := tf.Sim.Azure.Get(tf.Sim.Azure.OSDisk(azure.VMID(name))).Str("properties.uniqueId")
		return "7d99a045-98e9-4dc4-849a-37cf12af09e6;" + uid + ";" + revision
	}
	for _, name := range []string{"a", "b", "c"} {
		patch := core.Doc{"properties": core.Doc{"userData": encode("1")}}
		tf.Sim.Azure.Do(http.MethodPatch, azure.VMID(name), patch).Must()
		tag(tf.Sim, name, "inorder-revision", "ready;0;"+markOf(name, "1"))
	}
	return tf.Config(block(bodyAt("1"))), markOf
}

func tag(sim *cloudsim.Sim, member, name, value string) {
	sim.Azure.TagDisk(sim.Azure.OSDisk(azure.VMID(member)), "Merge", core.Doc{name: value}).Must()
}

func TestReleasedTagsPlanNoChangeAndAreRemoved(t *testing.T) {
	tf, _ := released(t)
	tf.PlanEmpty()
	tf.Destroy()
	tf.Check(func(sim *cloudsim.Sim) error { return recordHistory(sim, "").Holds() })
}

func TestReleasedRolloutThatWasCutShort(t *testing.T) {
	tf, markOf := released(t)
	for name, state := range map[string]string{"a": "ready", "b": "unproven"} {
		tf.Sim.Azure.RestoreOSDisk(azure.VMID(name)) // as good as a reimage: the disk is another one
		tag(tf.Sim, name, "inorder-revision", state+";1;"+markOf(name, "2"))
	}
	tf.Exits(0, "plan", "-detailed-exitcode").Shows("Set a new revision to rebuild rg/a, rg/b")
	tf.Config(block(bodyAt("2"))).Apply().Shows("wipe: rg/c").Omits("wipe: rg/b")
	tf.Check(rebuilt("c=2"))
	tf.Check(func(sim *cloudsim.Sim) error { return holds(sim, "2") })
	tf.PlanEmpty()
}

func TestResumesAfterKillDuringAReimage(t *testing.T) {
	tf := applied(t)
	deleteOldDisks(tf.Sim, "b")
	tf.Config(block(bodyAt("2"))).Plan("-refresh=false").Shows("Azure will delete the old OS disks of rg/b")
	tf.ApplyInterrupted(acctest.Kill, cloudsim.Ours().To("/b/reimage"))
	tf.Sim.Settle()
	tf.Apply().Shows("wipe: rg/c").Omits("wipe: rg/b")
	tf.Check(rebuilt("a=2 b=2 c=2"))
	tf.PlanEmpty()
}

func TestImportBlockNeverRebuilds(t *testing.T) {
	first := applied(t)
	tf := acctest.On(t, first.Sim)
	imports := importByID
	tf.Config(imports + block(bodyAt("2"))).PlanFails().Shows("An import would rebuild rg/a, rg/b, rg/c")
	if acctest.HasIdentity(t) {
		imports = fmt.Sprintf("import {\n  to = %s.it\n  identity = { health_rule_id = %q }\n}\n",
			typeName, strings.ToLower(azure.MastersRule))
	}
	tf.Config(imports + block(bodyAt("1"))).Apply().Shows("1 imported").Omits("~ health_rule_id")
	tf.WantWrites(0)
	tf.Config(imports + block(bodyAt("2"))).Plan().Shows("wipe: rg/a")
}

func TestImportBlockWithAnUnknownRevision(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddMasters("a", "b", "c")
	tf.Config(importByID + acctest.Later + block(bodyAt("7${local.later}"))).Apply()
	tf.Check(rebuilt(""))
	tf.PlanEmpty()
}

func TestReplacementNeverRebuilds(t *testing.T) {
	tf := applied(t)
	tf.Config(block(bodyAt("2"))).PlanFails("-replace=" + typeName + ".it").Shows("creating a rollout never rebuilds")
}

func TestMemberMovesToAnotherRollout(t *testing.T) {
	tf := applied(t)
	tf.Sim.Azure.AddMasters("d")
	other := func(names ...string) string {
		return strings.Replace(block(bodyOf("7", names...)), `"it"`, `"other"`, 1)
	}
	tf.Config(block(bodyAt("1")) + other("d")).Apply()
	// The rollout that gives c up goes first, so only the release can keep its record.
	moved := block(bodyOf("1", "a", "b")) +
		strings.Replace(other("c", "d"), "{", "{\n  depends_on = ["+typeName+".it]", 1)
	release := fmt.Sprintf(`release = { %q = ["c"] }`, strings.ToLower(resourceGroup))
	tf.Config(moved).PlanFails().Shows(acctest.GivenUp, release)
	before := recordHistory(tf.Sim, "")
	tf.Config("provider \"inorder\" {\n" + release + "\n}\n" + moved).Apply()
	tf.Check(func(sim *cloudsim.Sim) error { return recordHistory(sim, "").Since(before).NeverMissing("c") })
	tf.Check(rebuilt(""))
	if record := diskTags(tf.Sim, "c").Str("inorder-revision"); !strings.HasSuffix(record, ";7") {
		t.Errorf("the member that moved has the record %q", record)
	}
	tf.PlanEmpty()
}

func TestBesideAzurerm(t *testing.T) {
	acctest.NeedPeers(t)
	t.Parallel()
	tf := acctest.New(t)
	const password = `admin_password = "Simulated-1"` + "\n"
	config := func(revision, more string) string {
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
`, tf.Sim.Azure.AddMasterNIC("a"), tf.Sim.Azure.AddMasterNIC("b"), tf.Sim.Azure.AddMasterNIC("c"),
			azure.Group, azure.Location) +
			block(strings.Replace(bodyAt(revision)+more, `name in ["a", "b", "c"] : name => "`+azure.VMID("${name}")+`"`,
				"name, vm in azurerm_linux_virtual_machine.master : name => vm.id", 1))
	}
	tf.Config(config("1", "")).Apply().Shows("4 added")
	tf.Config(strings.Replace(config("2", password), "24_04", "26_04", 1)).ApplyFails().
		Shows("Too many members may be replaced: rg/a, rg/b, rg/c", "inorder_azure_vm_group")
	tf.Config(config("2", password)).Apply().Shows("0 added, 1 changed, 0 destroyed")
	tf.Check(rebuilt("a=2 b=2 c=2"))
	tf.PlanEmpty()
}

func TestSecretsReachOnlyTheReimage(t *testing.T) {
	t.Parallel()
	const password, script = "Simulated-Secret-1", "a secret script"
	tf := acctest.New(t)
	tf.Sim.Azure.AddMasters("a", "c")
	addWithPassword(tf.Sim, "b", script)
	secrets := "admin_password = var.password\ncustom_data = { b = base64encode(var.script) }\n"
	variables := ""
	for _, name := range []string{"password", "script"} {
		variables += fmt.Sprintf("variable %q {\n  type = string\n  ephemeral = true\n}\n", name)
	}
	tf.File("terraform.tfvars", fmt.Sprintf("password = %q\nscript = %q\n", password, script))
	tf.Config(variables + block(bodyAt("1")+secrets)).Apply()
	tf.Config(variables+block(bodyAt("2")+secrets)).Plan("-out=saved").Omits(password, encode(script))
	tf.Exits(0, "show", "-json", "saved").Shows("wipe: rg/b").Omits(password, encode(script))
	tf.Apply("-var-file=terraform.tfvars", "saved").Omits(password, encode(script))
	tf.Exits(0, "state", "pull").Shows("rollout_id").Omits(password, encode(script))
	tf.Check(rebuilt(allRebuilt))
	var sent []string
	for _, r := range tf.Sim.Requests(reimage) {
		sent = append(sent, r.Body.Str("osProfile.adminPassword")+"/"+r.Body.Str("osProfile.customData"))
	}
	if got, want := strings.Join(sent, " "), "/ "+password+"/"+encode(script)+" /"; got != want {
		t.Errorf("the reimages were given %q, want %q", got, want)
	}
	tf.PlanEmpty()
}
