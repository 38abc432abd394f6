// Package kubebed gives a simulated GKE cluster a real Kubernetes API: kube-apiserver,
// kube-controller-manager and etcd on loopback. Only the kubelets and the scheduler are simulated.
//
// A process starts one control plane, which all its clusters share. Each cluster's objects carry a
// label, and its namespaces and nodes a suffix. Its endpoint adds and hides both, so that tests run
// side by side and each sees a cluster of its own.
package kubebed

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

const (
	clusterLabel = "kubebed"
	tick         = 15 * time.Millisecond
)

type object interface {
	runtime.Object
	metav1.Object
}

var (
	background = context.Background()
	clusters   atomic.Int64
	bySim      sync.Map
)

// Cluster is the Kubernetes side of a simulated GKE cluster. Methods that set the scene panic if
// Kubernetes refuses.
type Cluster struct {
	plane      *controlPlane
	sim        *cloudsim.Sim
	id, suffix string
	endpoint   *httptest.Server
	stop       func()

	// mu is held while the kubelets and the scheduler act.
	mu       sync.Mutex
	machines map[string]machine
	breaks   func(workload string, on Node) bool
	notReady string
	lost     []string

	counts readyCounts
}

// Need skips a test where the programs are not installed. In CI it fails it.
func Need(t testing.TB) {
	t.Helper()
	switch {
	case Installed():
	case os.Getenv("CI") != "":
		t.Fatal(ErrNotInstalled)
	default:
		t.Skip(ErrNotInstalled)
	}
}

// New is Need and Attach, for as long as the test lasts.
func New(t testing.TB, sim *cloudsim.Sim, clusterID string) *Cluster {
	t.Helper()
	Need(t)
	c, err := Attach(sim, clusterID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Of returns the cluster that was last attached to a simulator.
func Of(sim *cloudsim.Sim) *Cluster {
	c, _ := bySim.Load(sim)
	return c.(*Cluster)
}

// Attach gives a GKE cluster that exists an endpoint, and nodes that follow its pools.
func Attach(sim *cloudsim.Sim, clusterID string) (*Cluster, error) {
	plane, err := shared()
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		plane: plane, sim: sim, id: clusterID, suffix: fmt.Sprintf("-bed%05d", clusters.Add(1)),
		machines: map[string]machine{}, breaks: func(string, Node) bool { return false },
	}
	handler, err := plane.pods.AddEventHandler(cache.FilteringResourceEventHandler{
		Handler: &c.counts,
		FilterFunc: func(item any) bool {
			pod, ok := item.(object)
			return ok && pod.GetLabels()[clusterLabel] == c.tag()
		},
	})
	if err != nil {
		return nil, err
	}
	c.endpoint = sim.ServeKubernetes(c.serve)
	sim.Google.EditGKE(clusterID, func(cluster core.Doc) {
		cluster["endpoint"] = c.endpoint.Listener.Addr().String()
		cluster.Set("masterAuth.clusterCaCertificate", base64.StdEncoding.EncodeToString(cloudsim.CertificatePEM()))
	})
	ctx, cancel := context.WithCancel(background)
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(tick) {
			c.followPools()
			c.runPods()
		}
	})
	c.stop = func() {
		cancel()
		running.Wait()
		_ = plane.pods.RemoveEventHandler(handler) // it fails only for another informer's handler
	}
	bySim.Store(sim, c)
	return c, nil
}

// Close stops the endpoint and the kubelets. The objects stay, idle, until the process ends.
func (c *Cluster) Close() {
	c.endpoint.CloseClientConnections()
	c.endpoint.Close()
	c.stop()
	bySim.CompareAndDelete(c.sim, c)
}

func (c *Cluster) tag() string { return c.suffix[1:] }

func (c *Cluster) ours() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: clusterLabel + "=" + c.tag()}
}

func (c *Cluster) plain(text string) string { return strings.ReplaceAll(text, c.suffix, "") }

var suffixed = regexp.MustCompile(`/(namespaces|nodes)/[^/]+|spec\.nodeName=[^,]+`)

// serve passes a request on. Nodes first catch up, so that none lags behind an operation that is done.
func (c *Cluster) serve(r core.Request) core.Reply {
	c.followPools()
	query, body := maps.Clone(r.Query), r.Body.Clone()
	if r.Method == http.MethodGet {
		query.Set("labelSelector", strings.Trim(query.Get("labelSelector")+","+c.ours().LabelSelector, ","))
		query.Set("fieldSelector", suffixed.ReplaceAllString(query.Get("fieldSelector"), "${0}"+c.suffix))
	}
	if body.Has("metadata.namespace") {
		body.Set("metadata.namespace", body.Str("metadata.namespace")+c.suffix)
	}
	var payload io.Reader
	if len(body) > 0 {
		payload = strings.NewReader(body.JSON())
	}
	target := c.plane.url + suffixed.ReplaceAllString(r.Path, "${0}"+c.suffix) + "?" + query.Encode()
	req := must(http.NewRequestWithContext(background, r.Method, target, payload))
	req.Header.Set("Content-Type", r.Header.Get("Content-Type"))
	resp, err := c.plane.http.Do(req)
	if err != nil {
		return core.Reply{}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	doc, malformed := core.Parse([]byte(c.plain(string(text))))
	if errors.Join(err, malformed) != nil {
		return core.Reply{Status: http.StatusBadGateway}
	}
	return core.Reply{Status: resp.StatusCode, Body: doc, Header: http.Header{"Retry-After": resp.Header["Retry-After"]}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprint("Kubernetes refused the test bed's own request: ", err))
	}
	return value
}
