package cloud

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func TestReadsRecordedMachines(t *testing.T) {
	read := func(e recording.Exchange) (vmrollout.Machine, string) {
		var doc vmDocument
		if err := json.Unmarshal(e.ResponseBody, &doc); err != nil {
			t.Fatal(err)
		}
		id, err := cloudid.ParseAzure(doc.ID, VMType)
		if err != nil {
			t.Fatal(err)
		}
		m := doc.machine(id)
		if _, err := cloudid.ParseAzure(m.Disk.ID, vmDiskType); err != nil || m.Busy || !m.FromImage || len(m.NICs) != 1 {
			t.Fatalf("read %+v: %v", m, err)
		}
		return m, doc.ETag
	}
	reimage := recording.Load(t, "azure/vm-reimage-managed-disk")
	before, _ := read(reimage[0])
	after, _ := read(reimage[len(reimage)-1])
	if before.Instance == "" || before.Instance != after.Instance || strings.EqualFold(before.Disk.ID, after.Disk.ID) || !after.DeletesDisk {
		t.Errorf("before %+v, after %+v", before, after)
	}
	if m, etag := read(recording.Load(t, "azure/vm-get-412")[0]); m.DeletesDisk || etag != `"3"` {
		t.Errorf("read %+v with etag %s", m, etag)
	}
}
