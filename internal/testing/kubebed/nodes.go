package kubebed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

// PoolLabel names a node's pool.
const PoolLabel = "cloud.google.com/gke-nodepool"

// Node is a node as tests see it. It is named POOL-ZONE-INDEX, with the zone's letter: "web-a-0".
type Node struct {
	Name, Pool, Version string
	Cordoned            bool
	Labels, Annotations map[string]string
}

// machine is what a node was made from. When that changes, the node is made again.
type machine struct {
	version string
	ready   bool
}

func (c *Cluster) plainNode(node *corev1.Node) Node {
	return Node{
		Name: c.plain(node.Name), Pool: node.Labels[PoolLabel], Cordoned: node.Spec.Unschedulable,
		Version: strings.TrimPrefix(node.Status.NodeInfo.KubeletVersion, "v"),
		Labels:  node.Labels, Annotations: node.Annotations,
	}
}

// Nodes returns the nodes of a pool, or all of them for "".
func (c *Cluster) Nodes(pool string) (nodes []Node) {
	c.followPools()
	for _, node := range must(c.plane.api.CoreV1().Nodes().List(background, c.ours())).Items {
		if pool == "" || node.Labels[PoolLabel] == pool {
			nodes = append(nodes, c.plainNode(&node))
		}
	}
	return nodes
}

// PatchNode applies a JSON merge patch, as another party would.
func (c *Cluster) PatchNode(name, patch string) {
	c.followPools()
	must(c.plane.api.CoreV1().Nodes().Patch(background, name+c.suffix, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{}))
}

// KeepNotReady makes the nodes of one pool fail, and those of the others work. "" mends all.
func (c *Cluster) KeepNotReady(pool string) {
	c.mu.Lock()
	c.notReady = pool
	c.mu.Unlock()
	c.followPools()
}

// Lost returns the pods, DaemonSets' aside, that were still on a node when GKE deleted or recreated it.
func (c *Cluster) Lost() []string {
	c.followPools()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.lost)
}

// followPools makes the nodes that the pools call for. A node that is deleted or upgraded takes its
// pods with it, whatever their budgets say, as GKE's do in the end.
func (c *Cluster) followPools() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted, nodes := map[string]machine{}, map[string]func() *corev1.Node{}
	for _, pool := range c.sim.Google.GKEPools(c.id) {
		for _, zone := range pool.Strings("locations") {
			for i := range pool.Int("initialNodeCount") {
				name := fmt.Sprintf("%s-%s-%d%s", pool.Str("name"), zone[len(zone)-1:], i, c.suffix)
				wanted[name] = machine{version: pool.Str(google.GKENodes), ready: pool.Str("name") != c.notReady}
				nodes[name] = func() *corev1.Node { return c.newNode(name, zone, pool, wanted[name]) }
			}
		}
	}
	if maps.Equal(wanted, c.machines) {
		return
	}
	api := c.plane.api.CoreV1()
	for name, existing := range c.machines {
		if wanted[name] != existing {
			must(0, api.Nodes().Delete(background, name, metav1.DeleteOptions{}))
		}
	}
	dropped := false
	for _, pod := range must(api.Pods("").List(background, c.ours())).Items {
		if wanted[pod.Spec.NodeName] == c.machines[pod.Spec.NodeName] {
			continue
		}
		if pod.Labels[kindLabel] != "DaemonSet" {
			c.lost = append(c.lost, c.plain(pod.Namespace)+"/"+pod.Name)
		}
		dropped = true
		c.remove(&pod)
	}
	for name, desired := range wanted {
		if c.machines[name] != desired {
			must(api.Nodes().Create(background, nodes[name](), metav1.CreateOptions{}))
		}
	}
	c.machines = wanted
	if dropped {
		c.awaitControllers()
	}
}

var taintEffects = map[string]corev1.TaintEffect{
	"NO_SCHEDULE": corev1.TaintEffectNoSchedule, "NO_EXECUTE": corev1.TaintEffectNoExecute,
	"PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule,
}

// newNode has as many CPUs as its machine type's name ends in, or else two, and 4 GiB for each.
func (c *Cluster) newNode(name, zone string, pool core.Doc, m machine) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		clusterLabel: c.tag(), PoolLabel: pool.Str("name"), corev1.LabelTopologyZone: zone,
	}}}
	for key, value := range pool.Obj("config.labels") {
		node.Labels[key] = fmt.Sprint(value)
	}
	for _, taint := range pool.List("config.taints") {
		node.Spec.Taints = append(node.Spec.Taints,
			corev1.Taint{Key: taint.Str("key"), Value: taint.Str("value"), Effect: taintEffects[taint.Str("effect")]})
	}
	machineType := pool.Str("config.machineType")
	cpus, err := resource.ParseQuantity(machineType[strings.LastIndex(machineType, "-")+1:])
	if err != nil {
		cpus = resource.MustParse("2")
	}
	node.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU: cpus, corev1.ResourceMemory: *resource.NewQuantity(cpus.Value()<<32, resource.BinarySI),
	}
	node.Status.NodeInfo.KubeletVersion = "v" + m.version
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: condition(m.ready)}}
	return node
}

func condition(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
