package google_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func gkeCloud(t *testing.T, spec google.GKECluster) (cloud *google.Cloud, path string) {
	cloud = google.New()
	t.Cleanup(cloud.Close)
	return cloud, google.GKEPath + cloud.AddGKECluster(spec)
}

func gkeWantRefusal(t *testing.T, reply core.Reply, status int, phrase string) {
	t.Helper()
	if reply.Status != status ||
		!strings.Contains(reply.Body.Str("error.status")+" "+reply.Body.Str("error.message"), phrase) {
		t.Errorf("got %d %s, want %d %q", reply.Status, reply.Body.JSON(), status, phrase)
	}
}

func TestGKERefusesWhatTheCloudDoes(t *testing.T) {
	cloud, cluster := gkeCloud(t, google.GKECluster{
		Name:    "main",
		Version: google.GKEVersion(32),
		Pools:   map[string]string{"a": "", "b": ""},
	})
	for phrase, update := range map[string]core.Doc{
		"Node_pool_id must be specified":             {"desiredNodeVersion": "1.32"},
		"more than a minor version at a time":        {"desiredMasterVersion": "1.34"},
		"not newer than the current version":         {"desiredMasterVersion": "1.31"},
		`one of "REGULAR" channel supported version`: {"desiredMasterVersion": "1.33.11"},
		"must not have a greater minor version":      {"desiredNodeVersion": "1.33", "desiredNodePoolId": "a"},
		"within two minor versions":                  {"desiredNodeVersion": "1.29", "desiredNodePoolId": "a"},
	} {
		gkeWantRefusal(t, cloud.Do(http.MethodPut, cluster, core.Doc{"update": update}), http.StatusBadRequest, phrase)
	}
	gkeWantRefusal(t,
		cloud.Do(http.MethodPut, cluster, core.Doc{"update": core.Doc{"desiredMasterVersion": "1.33", "etag": "old"}}),
		http.StatusConflict, "ABORTED")
	gkeWantRefusal(t, cloud.Do(http.MethodPut, cluster+"/nodePools/a", core.Doc{"nodeVersion": "-", "etag": "old"}),
		http.StatusConflict, "ABORTED")

	defer cloud.Hold("")()
	cloud.LimitGKEOperations(1)
	cloud.Begin(http.MethodPut, cluster+"/nodePools/a", core.Doc{"nodeVersion": "-"}).Must()
	const busy = "FAILED_PRECONDITION Cluster is running incompatible operation operation-"
	gkeWantRefusal(t, cloud.Do(http.MethodPut, cluster+"/nodePools/a", core.Doc{"nodeVersion": "-"}),
		http.StatusBadRequest, busy)
	gkeWantRefusal(t, cloud.Do(http.MethodPut, cluster, core.Doc{"update": core.Doc{"desiredMasterVersion": "1.33"}}),
		http.StatusBadRequest, busy)
	gkeWantRefusal(t, cloud.Do(http.MethodPut, cluster+"/nodePools/b", core.Doc{"nodeVersion": "-"}),
		http.StatusTooManyRequests, "concurrent operations quota 1")
}

func TestGKEPoolDisplaysAVersionThatItsNodesLack(t *testing.T) {
	cloud, cluster := gkeCloud(t, google.GKECluster{
		Name:    "main",
		Version: google.GKEVersion(33),
		Pools:   map[string]string{"a": google.GKEVersion(32)},
	})
	want := func(nodes int) {
		t.Helper()
		pool := cloud.Do(http.MethodGet, cluster+"/nodePools/a", nil).Must()
		got := cloud.GKENodeVersions(strings.TrimPrefix(cluster, google.GKEPath))["a"]
		if pool.Str("version") != google.GKEVersion(33) || pool.Has(google.GKENodes) || got != google.GKEVersion(nodes) {
			t.Fatalf("the nodes are at %s, and the pool shows %s", got, pool.JSON())
		}
	}
	cloud.FailNext("", google.GKEQuietFailure)
	name := cloud.Begin(http.MethodPut, cluster+"/nodePools/a", core.Doc{"nodeVersion": "-"}).Must().Str("name")
	want(32)
	cloud.Settle()
	want(32)
	op := cloud.Do(http.MethodGet, "/v1/projects/demo/locations/us-central1/operations/"+name, nil).Must()
	if op.Str("status") != "DONE" || op.Has("error") || !op.Has("statusMessage") {
		t.Errorf("the operation is %s", op.JSON())
	}
	cloud.Do(http.MethodPut, cluster+"/nodePools/a", core.Doc{"nodeVersion": "-"}).Must()
	want(33)
}

func TestGKEAnswersRecordedRequestsAlike(t *testing.T) {
	names := strings.NewReplacer(
		"${projectId}", google.Project,
		"example-project", google.Project,
		"${uniqueId}", "x",
		"3eufqu3ymc4dr", "x",
		"${projectNumber}", google.ProjectNumber,
		"/123456789/", "/"+google.ProjectNumber+"/",
		"/v1beta1/", "/v1/",
		"/compute/beta/", "/compute/v1/",
	)
	operation := regexp.MustCompile(`\$\{operationID\}|operation-\d+-[-0-9a-f]+`)
	group := regexp.MustCompile(`gke-[-\w]+-grp`)
	for name, version := range map[string]string{
		"gke-nodepool-lifecycle-timed": "1.33.2-gke.1240000",
		"gke-nodepool-rolling-update":  "1.35.5-gke.1241004",
		"gke-not-found":                "1.35.5-gke.1241004",
	} {
		t.Run(name, func(t *testing.T) {
			cloud := google.New()
			defer cloud.Close()
			var lastOperation, lastGroup string
			adapt := func(text string) string {
				return group.ReplaceAllString(operation.ReplaceAllString(names.Replace(text), lastOperation), lastGroup)
			}
			for i, exchange := range recording.Load(t, "gcp/"+name) {
				// The first not-found was recorded before the cluster existed.
				if exchange.Status == http.StatusOK && i == 0 || exchange.Status == http.StatusNotFound && i == 1 {
					cloud.AddGKECluster(google.GKECluster{Name: "cluster-sample-x", Location: "us-central1-a", Version: version})
				}
				address, err := url.Parse(adapt(exchange.URL))
				if err != nil {
					t.Fatal(err)
				}
				body, _ := core.Parse([]byte(adapt(string(exchange.RequestBody))))
				got := cloud.Do(exchange.Method, address.Path, body)
				if got.Body.Has("operationType") {
					lastOperation = got.Body.Str("name")
				}
				if groups := got.Body.Strings("instanceGroupUrls"); len(groups) > 0 {
					lastGroup = group.FindString(groups[0])
				}
				// PENDING and RUNNING are both seen in first replies.
				want, _ := core.Parse([]byte(strings.ReplaceAll(adapt(string(exchange.ResponseBody)), "PENDING", "RUNNING")))
				if got.Status != exchange.Status {
					t.Fatalf("%s %s: got %d %s", exchange.Method, address.Path, got.Status, got.Body.JSON())
				}
				for _, field := range []string{
					"name", "error", "operationType", "status.isStable", "zone", "selfLink", "targetLink", "progress", "version",
					"locations", "targetSize",
					"instanceGroupUrls", "management", "upgradeSettings", "autoscaling.maxNodeCount", "config.machineType",
					"config.taints",
					"config.kubeletConfig.podPidsLimit", "config.resourceLabels", "networkConfig.subnetwork",
				} {
					if a, b := (core.Doc{field: got.Body.Get(field)}).JSON(), (core.Doc{field: want.Get(field)}).JSON(); a != b {
						t.Errorf("%s %s: got %s, recorded %s", exchange.Method, address.Path, a, b)
					}
				}
				if got.Body.Str("status") != want.Str("status") {
					t.Errorf("%s %s: the status is %q, recorded %q",
						exchange.Method, address.Path, got.Body.Str("status"), want.Str("status"))
				}
			}
		})
	}
}
