package kube_test

import (
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/kube"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	simgoogle "github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/kubebed"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

func connect(t *testing.T, sim *cloudsim.Sim, id string, edit func(*container.Cluster)) (*kube.Client, error) {
	t.Helper()
	cloud := google.NewClient(transport.NewClient("test"), func() (google.Settings, error) {
		return google.Settings{
			AccessToken: simgoogle.Token, ContainerEndpoint: sim.GoogleURL() + "/v1/", ComputeEndpoint: sim.GoogleURL(),
		}, nil
	})
	cluster, err := google.Read(t.Context(), cloud, id, func(s *google.Services) (*container.Cluster, error) {
		return s.Container.Projects.Locations.Clusters.Get(id).Do()
	})
	if err != nil {
		t.Fatal(err)
	}
	edit(cluster)
	return kube.Connect(cloud, cluster)
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestAgainstARealControlPlane(t *testing.T) {
	sim := cloudsim.Start()
	defer sim.Close()
	id := sim.Google.AddGKECluster(simgoogle.GKECluster{
		Name: "main", Version: simgoogle.GKEVersion(33), Pools: map[string]string{"web": simgoogle.GKEVersion(32)},
	})
	bed := kubebed.New(t, sim, id)
	bed.Deploy(
		kubebed.Workload{Name: "shop/web", Replicas: 3, MinAvailable: 2},
		kubebed.Workload{Name: "shop/db", Kind: "StatefulSet", Replicas: 1, MinAvailable: 1},
		kubebed.Workload{Name: "system/logs", Kind: "DaemonSet"},
	)
	client, err := connect(t, sim, id, func(*container.Cluster) {})
	if err != nil {
		t.Fatal(err)
	}
	ctx, patient := t.Context(), health.Check{Timeout: 3 * time.Minute}

	// The real server is asked for small pages.
	remove := sim.Intercept(cloudsim.Ours().Kubernetes(), cloudsim.Always,
		func(r cloudsim.Request, serve func() core.Reply) core.Reply {
			r.Query.Set("limit", "2")
			return serve()
		})
	view, err := client.Observe(ctx)
	remove()
	if err != nil || len(view.Pods) != 7 || len(view.PodsToEvict(view.Nodes...)) != 4 {
		t.Fatalf("observed %+v, %v", view.Cluster, err)
	}
	if got := view.KubeletVersions(); !reflect.DeepEqual(got, map[string][]string{"web": {simgoogle.GKEVersion(32)}}) {
		t.Errorf("the kubelets run %v", got)
	}
	wantError(t, client.AwaitBudgets(ctx, patient, "web"), "budget shop/db requires 1 of 1 pods")

	bed.Break(func(workload string, on kubebed.Node) bool {
		return workload == "shop/web" && on.Version == simgoogle.GKEVersion(33)
	})
	sim.Google.Do("PUT", simgoogle.GKEPath+simgoogle.GKEPoolID(id, "web"), core.Doc{"nodeVersion": "-"}).Must()
	cluster, err := client.Health(ctx)
	if err != nil || !strings.Contains(strings.Join(patient.Problems(cluster), ";"), "shop/web has 0 of 3 pods") {
		t.Errorf("after the upgrade: %v, %v", patient.Problems(cluster), err)
	}
	err = client.AwaitHealthy(ctx, health.Check{Timeout: 200 * time.Millisecond})
	if !errors.Is(err, kube.ErrUnhealthy) {
		t.Errorf("the check of a broken cluster ended with %v", err)
	}
	if err := client.AwaitHealthy(ctx, health.Check{Timeout: patient.Timeout, Ignore: []string{"*/web"}}); err != nil {
		t.Error(err)
	}
	if lowest := bed.LowestReady("shop/web"); lowest != 0 {
		t.Errorf("the lowest ready count is %d", lowest)
	}

	sim.Intercept(cloudsim.Ours().Kubernetes(), 1, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	wantError(t, client.AwaitHealthy(ctx, patient), "HTTP 403")
	sim.Intercept(cloudsim.Ours().Kubernetes(), 1, func(cloudsim.Request, func() core.Reply) core.Reply {
		return core.OK(core.Doc{"message": "blocked"})
	})
	wantError(t, client.AwaitHealthy(ctx, patient), "something other than Kubernetes answered")

	// An open DNS endpoint comes first, and is not vouched for by the cluster's own authority.
	sim.ForgetRequests()
	client, err = connect(t, sim, id, func(c *container.Cluster) {
		c.ControlPlaneEndpointsConfig = &container.ControlPlaneEndpointsConfig{
			DnsEndpointConfig: &container.DNSEndpointConfig{AllowExternalTraffic: true, Endpoint: c.Endpoint},
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, client.AwaitHealthy(ctx, patient), "certificate")
	if sent := sim.Requests(cloudsim.Ours().Kubernetes()); len(sent) > 0 {
		t.Errorf("the token went to an untrusted host: %v", sent)
	}
	_, err = connect(t, sim, id, func(c *container.Cluster) { c.MasterAuth = nil })
	wantError(t, err, "allow_external_traffic")
}
