package azure_test

import (
	"net/http"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func TestADeletedVMTakesWhatItsDeleteOptionsSay(t *testing.T) {
	for option, stays := range map[string]bool{"": true, "Detach": true, "Delete": false} {
		c := azure.New("https://simulated")
		nic, disk := c.AddMasterNIC("a"), c.AddDataDisk("data")
		vm := azure.MasterVM(nic)
		vm.List("properties.networkProfile.networkInterfaces")[0].Set("properties.deleteOption", option)
		vm.Set("properties.storageProfile.dataDisks", []core.Doc{
			{"lun": 0, "createOption": "Attach", "deleteOption": option, "managedDisk": core.Doc{"id": disk}},
		})
		c.Do(http.MethodPut, azure.VMID("a"), vm).Must()
		if !c.Do(http.MethodPut, azure.VMID("b"), vm).Refused() {
			t.Error("a second VM took the same NIC and disk")
		}
		c.Do(http.MethodPut, azure.VMID("a")+"/extensions/agent", core.Doc{"location": azure.Location}).Must()
		c.Do(http.MethodDelete, azure.VMID("a"), nil).Must()
		if (c.Get(nic) != nil) != stays || (c.Get(disk) != nil) != stays || c.Get(disk).Has("managedBy") {
			t.Errorf("with the option %q, the NIC is %v and the disk %v", option, c.Get(nic), c.Get(disk))
		}
		if c.Get(azure.VMID("a")+"/extensions/agent") != nil {
			t.Error("the extension outlived its VM")
		}
	}
}
