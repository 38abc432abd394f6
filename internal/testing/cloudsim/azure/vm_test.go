package azure_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func vmReplay(t *testing.T, cloud *azure.Cloud, e recording.Exchange) (got core.Reply, want core.Doc) {
	t.Helper()
	address, _ := url.Parse(e.URL)
	body, _ := core.Parse(e.RequestBody)
	request := core.RivalRequest(e.Method, address.RequestURI(), body, true)
	for header, value := range e.RequestHeaders {
		request.Header.Set(header, value)
	}
	got = cloud.Serve(request)
	if got.Status != e.Status {
		t.Fatalf("%s %s: status %d, recorded %d: %s", e.Method, address.Path, got.Status, e.Status, got.Body.JSON())
	}
	want, _ = core.Parse(e.ResponseBody)
	return got, want
}

// vmFrom creates the VM that a recorded GET shows.
func vmFrom(e recording.Exchange) (cloud *azure.Cloud, id string) {
	vm, _ := core.Parse(e.ResponseBody)
	delete(vm, "etag")
	cloud = azure.New("https://127.0.0.1")
	for _, nic := range vm.List("properties.networkProfile.networkInterfaces") {
		cloud.Save(core.Rival, nic.Str("id"), core.Doc{"id": nic.Str("id")})
	}
	cloud.Do(http.MethodPut, vm.Str("id"), vm).Must()
	return cloud, vm.Str("id")
}

func TestReimageAnswersAsRecorded(t *testing.T) {
	exchanges := recording.Load(t, "azure/vm-reimage-managed-disk")
	cloud, id := vmFrom(exchanges[0])
	oldDisk, instance := cloud.OSDisk(id), cloud.Get(id).Str("properties.vmId")

	accepted, _ := vmReplay(t, cloud, exchanges[1])
	for _, header := range []string{"Azure-AsyncOperation", "Location", "Retry-After"} {
		if _, recorded := exchanges[1].ResponseHeaders[header]; recorded != (accepted.Header.Get(header) != "") {
			t.Errorf("%s = %q, but recorded: %v", header, accepted.Header.Get(header), recorded)
		}
	}
	got, want := vmReplay(t, cloud, exchanges[len(exchanges)-1])
	if got.Body.Str("properties.vmId") != instance || cloud.OSDisk(id) == oldDisk || cloud.Get(oldDisk) != nil {
		t.Errorf("want the same vmId, a new disk and the old one deleted: %s", got.Body.JSON())
	}
	for _, path := range []string{
		"etag", "properties.vmId", "properties.storageProfile.osDisk.name", "properties.storageProfile.osDisk.managedDisk.id",
	} {
		got.Body.Delete(path)
		want.Delete(path)
	}
	if diff := cmp.Diff(want.JSON(), got.Body.JSON()); diff != "" {
		t.Error(diff)
	}
}

func TestStaleVMWriteAnswersAsRecorded(t *testing.T) {
	exchanges := recording.Load(t, "azure/vm-get-412")
	cloud, id := vmFrom(exchanges[0])
	got, want := vmReplay(t, cloud, exchanges[1])
	text := strings.Replace(want.JSON(), `\"3\"`, strings.ReplaceAll(cloud.Get(id).Str("etag"), `"`, `\"`), 1)
	if got.Body.JSON() != text {
		t.Errorf("got %s, recorded %s", got.Body.JSON(), text)
	}
}

func TestVMKeepsItsImageAndCustomData(t *testing.T) {
	cloud, id := azure.New("https://127.0.0.1"), azure.VMID("a")
	vm := azure.MasterVM(cloud.AddMasterNIC("a"))
	vm.Set("properties.osProfile.customData", "MQ==")
	vm.Set("properties.userData", "MQ==")
	cloud.Do(http.MethodPut, id, vm).Must()
	for _, path := range []string{"properties.osProfile.customData", "properties.storageProfile.imageReference.sku"} {
		changed := vm.Clone()
		changed.Set(path, "Mg==")
		if code := cloud.Do(http.MethodPut, id, changed).Body.Str("error.code"); code != "PropertyChangeNotAllowed" {
			t.Errorf("changing %s gave %q", path, code)
		}
	}
	if !cloud.Do(http.MethodPost, id+"/reimage", core.Doc{"osProfile": core.Doc{"customData": "Mg=="}}).Refused() {
		t.Error("a reimage changed customData")
	}
	if cloud.Do(http.MethodGet, id, nil).Body.Has("properties.userData") ||
		!cloud.Do(http.MethodGet, id+"?$expand=userData", nil).Body.Has("properties.userData") {
		t.Error("userData must show with $expand, and only then")
	}
}

func TestRuleHealthAfterAReimage(t *testing.T) {
	cloud, id := azure.New("https://127.0.0.1"), azure.VMID("a")
	cloud.AddMasters("a")
	var seen []string
	read := func() {
		location := cloud.Do(http.MethodPost, azure.MastersRule+"/health", nil).Header.Get("Location")
		address := cloud.Do(http.MethodGet, location, nil).Must().List("loadBalancerBackendAddresses")[0]
		seen = append(seen, address.Str("state")+"/"+address.Str("reason"))
	}
	cloud.ChangeGuest(id, func(g *azure.Guest) {
		g.Off, g.AfterReimage = true, []string{azure.ProbeSuccess, azure.ProbeNotYetRun, azure.ProbeForcedUp}
	})
	read()
	release := cloud.Hold(id)
	cloud.Begin(http.MethodPost, id+"/reimage", nil)
	read()
	release()
	cloud.Settle()
	for range 4 {
		read()
	}
	const want = "/ Down/Down_Probe_TcpProbeTimeout Up/Up_Probe_Success Down/NA Up/Up_Admin Up/Up_Probe_Success"
	if got := strings.Join(seen, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
