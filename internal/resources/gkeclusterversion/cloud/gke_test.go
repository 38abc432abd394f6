package cloud

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func TestParseClusterID(t *testing.T) {
	want := cloudid.Google{
		Project: "example.com:shop", Scope: "locations/us-central1-a", Collection: cloudid.Clusters, Name: "main",
	}
	for _, text := range []string{
		"projects/example.com:shop/locations/us-central1-a/clusters/main",
		" /projects/example.com:shop/zones/US-CENTRAL1-A/clusters/main/\n",
		"https://container.googleapis.com/v1beta1/projects/example.com:shop/zones/us-central1-a/clusters/main",
		"//container.googleapis.com/projects/example.com:shop/locations/us-central1-a/clusters/main",
	} {
		if got, err := ParseClusterID(text); got != want || err != nil {
			t.Errorf("ParseClusterID(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "main", "shop/us-central1/main", "projects/p/locations/-/clusters/c", "projects/../locations/l/clusters/c",
		"projects/p/locations/l/clusters/c/nodePools/web", "projects/p/locations/l/clusters/c:setLegacyAbac", "projects/p/locations/l/clusters/c?x=1",
	} {
		if got, err := ParseClusterID(text); err == nil {
			t.Errorf("ParseClusterID(%q) = %v", text, got)
		}
	}
}

func FuzzParseClusterID(f *testing.F) {
	f.Add("https://container.googleapis.com/v1/projects/p/zones/z-a/clusters/c")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseClusterID(text)
		if err != nil {
			return
		}
		address, err := url.Parse("https://host/" + id.String())
		if again, _ := ParseClusterID(id.String()); again != id || err != nil || path.Clean(address.EscapedPath()) != "/"+id.String() {
			t.Fatalf("%q does not survive as %q", text, id)
		}
	})
}

func TestGKEPollsBackOffByTheYoungestOperation(t *testing.T) {
	now := time.Now()
	hourLong, young := gkeWatch{since: now.Add(-time.Hour)}, gkeWatch{since: now.Add(-time.Second)}
	for _, age := range []time.Duration{3 * time.Minute, time.Hour, 100 * time.Hour} {
		if got := gkePollDelay(now, []gkeWatch{{since: now.Add(-age)}, hourLong}); got < 10*time.Second || got > 15*time.Second {
			t.Errorf("after %v the delay is %v", age, got)
		}
	}
	if got := gkePollDelay(now, []gkeWatch{hourLong, young}); got != 100*time.Millisecond {
		t.Errorf("beside a 1 s operation the delay is %v", got)
	}
}

func TestGKEOperationsAreSortedToTheirPools(t *testing.T) {
	var listed []*container.Operation
	add := func(operationType, target, status, message string) {
		listed = append([]*container.Operation{{
			OperationType: operationType, Status: status, StatusMessage: message,
			TargetLink: "https://container.googleapis.com/v1/projects/123/" + target,
			// 0.1 s, 0.11 s, 0.111 s: times that do not sort as text.
			StartTime: "2026-01-01T00:00:00." + strings.Repeat("1", len(listed)+1) + "Z",
		}}, listed...)
	}
	const cluster = "zones/z-a/clusters/c"
	add(gkeUpgradeNodes, cluster+"/nodePools/of-old-cluster", "DONE", "failed")
	add("CREATE_CLUSTER", cluster, "DONE", "")
	add(gkeUpgradeNodes, cluster+"/nodePools/recreated", "DONE", "failed")
	add("CREATE_NODE_POOL", cluster+"/nodePools/recreated", "PENDING", "")
	add(gkeUpgradeNodes, cluster+"/nodePools/web", "DONE", "")
	add(gkeUpgradeNodes, "locations/z-a/clusters/c/nodePools/web", "DONE", "failed")
	add(gkeUpgradeNodes, cluster+"/nodePools/web", "ABORTING", "")
	add("AUTO_REPAIR_NODES", cluster+"/nodePools/repaired/node/n1", "RUNNING", "")
	add(gkeUpgradeMaster, cluster+"2", "RUNNING", "")
	add(gkeUpgradeMaster, "zones/z-b/clusters/c", "RUNNING", "")

	reply := &container.Cluster{CurrentMasterVersion: "1.33.1-gke.1", CurrentEmulatedVersion: "1.33"}
	for _, name := range []string{"web", "repaired", "recreated", "of-old-cluster"} {
		reply.NodePools = append(reply.NodePools, &container.NodePool{Name: name, Version: "1.33.1-gke.1"})
	}
	existing, err := gkeClusterFrom(reply, gkeOperationsOf(cloudid.Google{
		Project: "p", Scope: "locations/z-a", Collection: cloudid.Clusters, Name: "c",
	}, listed))
	if err != nil || existing.Busy || !existing.Emulated.IsZero() {
		t.Fatalf("got %+v, %v", existing, err)
	}
	for i, want := range []gkeversion.Pool{
		{Name: "of-old-cluster"},
		{Name: "recreated", Activity: nodepools.Busy},
		{Name: "repaired"},
		{Name: "web", Activity: nodepools.Upgrading, Upgrades: []gkeversion.Outcome{gkeversion.Succeeded, gkeversion.Failed, gkeversion.Running}},
	} {
		if got := existing.Pools[i]; got.Name != want.Name || got.Activity != want.Activity || fmt.Sprint(got.Upgrades) != fmt.Sprint(want.Upgrades) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestGKEKnownOperationsCorrectALaggingList(t *testing.T) {
	op := func(name, status string) gkeOperation {
		return gkeOperation{&container.Operation{Name: name, Status: status, StartTime: "2026-01-01T00:00:0" + name + "Z"}, "web"}
	}
	var got []string
	for _, op := range gkeWithKnown([]gkeOperation{op("2", "RUNNING"), op("3", "DONE")}, []gkeOperation{op("1", "DONE"), op("2", "DONE"), op("3", "RUNNING")}) {
		got = append(got, op.Name+" "+op.Status)
	}
	if text := strings.Join(got, ", "); text != "1 DONE, 2 DONE, 3 DONE" {
		t.Errorf("got %s", text)
	}
}

// gkeReplaying returns a client that gets the same recorded answers whichever cluster it asks for.
func gkeReplaying(t *testing.T, cluster recording.Exchange, operations []json.RawMessage) *google.Client {
	offer := recording.Load(t, "gcp/gke-server-config")[0]
	list, err := json.Marshal(map[string]any{"operations": append([]json.RawMessage{}, operations...)})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, found := map[string]recording.Exchange{"serverConfig": offer, "operations": {Status: http.StatusOK, ResponseBody: list}}[path.Base(r.URL.Path)]
		if !found {
			answer = cluster
		}
		w.WriteHeader(answer.Status)
		_, _ = w.Write(answer.ResponseBody)
	}))
	t.Cleanup(server.Close)
	return google.NewClient(server.Client(), func() (google.Settings, error) {
		return google.Settings{AccessToken: "recorded", ContainerEndpoint: server.URL + "/v1/", ComputeEndpoint: server.URL + "/compute/v1/"}, nil
	})
}

var gkeRecordedID = cloudid.Google{
	Project: "example-project", Scope: "locations/us-central1-a", Collection: cloudid.Clusters, Name: "cluster-sample-3eufqu3ymc4dr",
}

func TestGKERecordedClustersAreRead(t *testing.T) {
	for name, want := range map[string]string{"gcp/gke-cluster-get": "1.33.2-gke.1240000", "gcp/gke-cluster-get-1.35": "1.35.5-gke.1241004"} {
		existing, err := ReadCluster(t.Context(), gkeReplaying(t, recording.Load(t, name)[0], nil), gkeRecordedID, gkeversion.Record{})
		if err != nil {
			t.Fatal(err)
		}
		record := existing.Record()
		if record.ControlPlane.String() != want || record.Pools["default-pool"].Reached.String() != want || len(record.Pools) != 2 ||
			existing.Autopilot || existing.poolEtag("default-pool") == "" || len(existing.Exclusions(time.Now())) > 0 {
			t.Errorf("%s reads as %+v", name, existing.Cluster)
		}
	}
	_, err := ReadCluster(t.Context(), gkeReplaying(t, recording.Load(t, "gcp/gke-not-found")[0], nil), gkeRecordedID, gkeversion.Record{})
	if !google.IsNotFound(err) {
		t.Errorf("the recorded not-found reads as %v", err)
	}
}

func TestGKERecordedOperationsAreRead(t *testing.T) {
	// The exchanges 6 and 7 are a change of taints, as accepted and as ended.
	exchanges := recording.Load(t, "gcp/gke-nodepool-lifecycle-timed")
	for i, unfinished := range map[int]bool{6: true, 7: false} {
		client := gkeReplaying(t, recording.Load(t, "gcp/gke-cluster-get")[0], []json.RawMessage{exchanges[1].ResponseBody, exchanges[i].ResponseBody})
		existing, err := ReadCluster(t.Context(), client, gkeRecordedID, gkeversion.Record{})
		if err != nil || existing.Pools[0].Unfinished || existing.Pools[1].Unfinished != unfinished || len(existing.Pools[1].Upgrades) != 1 {
			t.Errorf("with exchange %d the pools read as %+v, %v", i, existing.Pools, err)
		}
	}
	var op container.Operation
	if err := json.Unmarshal(recording.Load(t, "gcp/gke-nodepool-rolling-update")[4].ResponseBody, &op); err != nil {
		t.Fatal(err)
	}
	if got := (gkeOperation{&op, "web"}); got.outcome() != gkeversion.Succeeded || !strings.HasSuffix(got.String(), "1 of 1 nodes done)") {
		t.Errorf("the recorded progress reads as %s", got)
	}
}

func TestGKERouteThroughTheRecordedVersions(t *testing.T) {
	cluster := recording.Exchange{Status: http.StatusOK, ResponseBody: []byte(`{"name":"c","status":"RUNNING","currentMasterVersion": "1.26.8-gke.200",
		"releaseChannel": {"channel": "REGULAR"}, "nodePools": [{"name": "old", "version": "1.24.9-gke.3200"}]}`)}
	client := gkeReplaying(t, cluster, nil)
	existing, err := ReadCluster(t.Context(), client, gkeRecordedID, gkeversion.Record{})
	if err != nil {
		t.Fatal(err)
	}
	offer, err := ReadOffer(t.Context(), client, gkeRecordedID, existing)
	if err != nil || len(offer.Nodes) != 629 {
		t.Fatalf("%d node versions were read, %v", len(offer.Nodes), err)
	}
	desired, _ := gkeversion.Settings{Version: new("1.28")}.Desired()
	route, _ := gkeversion.Plan(existing.Cluster, offer, desired)
	const want = "pool old to 1.26.8-gke.200; control plane to 1.27.11-gke.1062000; control plane to 1.28.7-gke.1026000; pool old to 1.28.7-gke.1026000"
	if got := strings.Join(route.Describe(existing.Cluster, desired.Policy), "; "); got != want {
		t.Errorf("the route is %q", got)
	}
}
