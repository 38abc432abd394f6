package cloud

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func TestReadsRecordedMachines(t *testing.T) {
	read := func(e recording.Exchange) (plan.Machine, string) {
		var doc armcompute.VirtualMachine
		if err := json.Unmarshal(e.ResponseBody, &doc); err != nil {
			t.Fatal(err)
		}
		id, err := cloudid.ParseAzure(*doc.ID, plan.VMType)
		if err != nil {
			t.Fatal(err)
		}
		m := machineOf(id, doc)
		if _, err := cloudid.ParseAzure(m.Disk.ID, diskType); err != nil || m.Busy || !m.FromImage || len(m.NICs) != 1 {
			t.Fatalf("read %+v: %v", m, err)
		}
		return m, azure.Value(doc.Etag)
	}
	reimage := recording.Load(t, "azure/vm-reimage-managed-disk")
	before, _ := read(reimage[0])
	after, _ := read(reimage[len(reimage)-1])
	if before.Instance == "" || before.Instance != after.Instance ||
		strings.EqualFold(before.Disk.ID, after.Disk.ID) || !after.DeletesDisk {
		t.Errorf("before %+v, after %+v", before, after)
	}
	if m, etag := read(recording.Load(t, "azure/vm-get-412")[0]); m.DeletesDisk || etag != `"3"` {
		t.Errorf("read %+v with etag %s", m, etag)
	}
}
