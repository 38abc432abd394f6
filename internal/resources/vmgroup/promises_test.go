package vmgroup_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

const extensionsHCL = `
  extensions = {
    agent = { publisher = "Microsoft.Azure.Extensions", type = "CustomScript", type_handler_version = "2.1" }
  }`

func bodyHCL(image string) string {
	return fmt.Sprintf(`
  body = { properties = {
    hardwareProfile = { vmSize = %q }
    osProfile       = { adminUsername = "ops" }
    storageProfile  = { imageReference = { publisher = "Canonical", offer = "ubuntu", sku = %q, version = "latest" } }
  } }
  sensitive_body = { properties = { osProfile = { adminPassword = %q } } }
  location       = "westeurope"
  health_rule_id = %q
  healthy_for    = "0s"
  settle_time    = "1s"`, small, image, password, azure.MastersRule) + extensionsHCL
}

const password = "Simulated-password-1"

func blockAt(image string) string {
	return bodyHCL(image) + fmt.Sprintf(`
  resource_group_id = %q
  members = { for name in ["a", "b"] : name => {
    network_interface_ids = ["%s${name}-nic"]
    data_disk_ids         = { "0" = "%s${name}-data" }
    custom_data           = base64encode(%q)
  } }`, groupID, azure.NICID(""), azure.DiskID(""), image)
}

func TestPromises(t *testing.T) {
	before := blockAt("v1")
	vanish := func(sim *cloudsim.Sim) {
		deleteVM(sim, "a")
		deleteVM(sim, "b")
	}
	acctest.Promises(t, acctest.Subject{
		Type: typeName, Cloud: cloudsim.Azure, Label: azure.Group, Keys: []string{"a", "b"}, Irreversible: true,
		Seed:   func(sim *cloudsim.Sim) { seed(sim, "a", "b") },
		Before: before, After: blockAt("v2"),
		// For each: tag the OS disk, delete, create, add the extension, delete the old disk, and finish.
		Writes: 12,
		Kept:   func(sim *cloudsim.Sim) error { return errors.Join(serves(sim, "v1", "a", "b"), took(sim, 2)) },
		Changed: func(sim *cloudsim.Sim) error {
			return errors.Join(serves(sim, "v2", "a", "b"), took(sim, 1, "a", "b"))
		},
		Unknown:       blockAt("v2${local.later}"),
		UnknownParent: strings.Replace(before, groupID+`"`, groupID+`${local.later}"`, 1),
		Respelled: strings.NewReplacer(
			"/resourceGroups/rg", "/resourcegroups/RG", "westeurope", "West Europe", small, strings.ToLower(small),
			"Canonical", "canonical", "adminUsername", "adminUserName",
		).Replace(before),
		Invalid: strings.NewReplacer(
			"data_disk_ids ", "data_disks ", "osProfile       =", "networkProfile = {}\nosProfile =", `"0s"`, `"soon"`,
		).Replace(before),
		Refusals: []string{"It needs data_disk_ids", "body sets properties.networkProfile", "Invalid healthy_for"},
		Rival: func(sim *cloudsim.Sim) {
			editVM(sim, "a", func(vm core.Doc) { vm.Set("tags.team", "theirs") })
		},
		RivalKept: func(sim *cloudsim.Sim) error {
			if !sim.Azure.Get(azure.VMID("a")).Has("tags.team") {
				return errors.New("another owner's tag did not reach the new machine")
			}
			return nil
		},
		Unsafe: func(sim *cloudsim.Sim) {
			breakGuest(sim, "a")
			breakGuest(sim, "b")
		},
		Drift:  func(sim *cloudsim.Sim) { deleteVM(sim, "a") },
		Vanish: vanish, Recreate: vanish,
		Recreated: func(sim *cloudsim.Sim) error { return serves(sim, "v1", "a", "b") },
		Conflicts: []func(*cloudsim.Sim){func(sim *cloudsim.Sim) { attachStray(sim, "a") }},
		Audit:     audit,
		Lines: []string{
			"wipe: a is replaced: new image, new custom_data", "wipe: b is replaced: new image, new custom_data",
			"wait: for health after each member, with at most 1 unavailable",
		},
	})
}
