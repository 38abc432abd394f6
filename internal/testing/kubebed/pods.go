package kubebed

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Break decides from now on which pods fail their readiness probe, by their workload's
// "namespace/name" and their node. It returns once Kubernetes shows those that do. Nil mends all.
func (c *Cluster) Break(breaks func(workload string, on Node) bool) {
	if breaks == nil {
		breaks = func(string, Node) bool { return false }
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.breaks = breaks
	eventually(func() bool {
		settled := true
		for _, pod := range must(c.plane.api.CoreV1().Pods("").List(background, c.ours())).Items {
			settled = c.probe(&pod) && settled
		}
		return settled
	})
	c.awaitControllers()
}

// runPods is one round of the scheduler and the kubelets. A write that fails because the copy was
// old is made again in the next round.
func (c *Cluster) runPods() {
	c.mu.Lock()
	defer c.mu.Unlock()
	pods, load := must(c.plane.pods.GetIndexer().ByIndex(clusterLabel, c.tag())), map[string]int{}
	for _, item := range pods {
		load[item.(*corev1.Pod).Spec.NodeName]++
	}
	for _, item := range pods {
		switch pod := item.(*corev1.Pod); {
		case pod.DeletionTimestamp != nil:
			c.remove(pod)
		case pod.Spec.NodeName == "":
			c.schedule(pod, load)
		default:
			c.probe(pod)
		}
	}
}

func (c *Cluster) remove(pod *corev1.Pod) {
	_ = c.plane.api.CoreV1().Pods(pod.Namespace).Delete(background, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

// schedule binds a pod to the emptiest node that takes it. It does not count resources.
func (c *Cluster) schedule(pod *corev1.Pod, load map[string]int) {
	takes := func(node *corev1.Node) bool {
		matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
		_, repelled := scheduling.FindMatchingUntoleratedTaint(node.Spec.Taints, pod.Spec.Tolerations, nil)
		open := !node.Spec.Unschedulable || pod.Labels[kindLabel] == "DaemonSet"
		return matches && !repelled && open && c.machines[node.Name].ready
	}
	best := ""
	for _, item := range must(c.plane.nodes.GetIndexer().ByIndex(clusterLabel, c.tag())) {
		node := item.(*corev1.Node)
		emptier := load[node.Name] < load[best] || load[node.Name] == load[best] && node.Name < best
		if takes(node) && (best == "" || emptier) {
			best = node.Name
		}
	}
	if best == "" {
		return
	}
	api := c.plane.api.CoreV1()
	if live, err := api.Nodes().Get(background, best, metav1.GetOptions{}); err != nil || !takes(live) {
		return
	}
	err := api.Pods(pod.Namespace).Bind(background, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Name: best},
	}, metav1.CreateOptions{})
	if err == nil {
		load[best]++
	}
}

// probe reports a pod's readiness as its kubelet would, and returns whether it was right already.
func (c *Cluster) probe(pod *corev1.Pod) bool {
	item, found, _ := c.plane.nodes.GetIndexer().GetByKey(pod.Spec.NodeName)
	if !found || pod.DeletionTimestamp != nil {
		return true
	}
	node := c.plainNode(item.(*corev1.Node))
	// The copy of a node that has just been made again may be old.
	node.Version = c.machines[pod.Spec.NodeName].version
	ready := !c.breaks(c.workloadOf(pod), node)
	if pod.Status.Phase == corev1.PodRunning && isReady(pod) == ready {
		return true
	}
	pod = pod.DeepCopy()
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: condition(ready), LastTransitionTime: metav1.Now()},
	}
	_, _ = c.plane.api.CoreV1().Pods(pod.Namespace).UpdateStatus(background, pod, metav1.UpdateOptions{})
	return false
}

func (c *Cluster) workloadOf(pod *corev1.Pod) string {
	return c.plain(pod.Namespace) + "/" + pod.Labels[appLabel]
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// awaitControllers waits until no workload claims more pods than are ready, so that what a client
// sees next does not depend on the controllers' speed. The kubelets must be held meanwhile.
func (c *Cluster) awaitControllers() {
	eventually(func() bool {
		ready := c.readyPods()
		return !slices.ContainsFunc(c.statuses(), func(s status) bool { return s.available > ready[s.name] })
	})
}

func (c *Cluster) readyPods() map[string]int {
	ready := map[string]int{}
	for _, pod := range must(c.plane.api.CoreV1().Pods("").List(background, c.ours())).Items {
		if isReady(&pod) {
			ready[c.workloadOf(&pod)]++
		}
	}
	return ready
}

// readyCounts follows every change to a cluster's pods, in order.
type readyCounts struct {
	sync.Mutex
	// Both are by the namespace with its suffix, a slash, and the workload's name.
	ready  map[string]map[types.UID]bool
	lowest map[string]int
}

func (r *readyCounts) OnAdd(item any, _ bool) { r.OnUpdate(nil, item) }
func (r *readyCounts) OnUpdate(_, item any)   { r.note(item.(*corev1.Pod), isReady(item.(*corev1.Pod))) }
func (r *readyCounts) OnDelete(item any)      { r.note(item.(*corev1.Pod), false) }

func (r *readyCounts) note(pod *corev1.Pod, ready bool) {
	r.Lock()
	defer r.Unlock()
	key := pod.Namespace + "/" + pod.Labels[appLabel]
	if r.ready == nil {
		r.ready, r.lowest = map[string]map[types.UID]bool{}, map[string]int{}
	}
	if r.ready[key] == nil {
		r.ready[key] = map[types.UID]bool{}
	}
	r.ready[key][pod.UID] = true
	if !ready {
		delete(r.ready[key], pod.UID)
	}
	r.lowest[key] = min(r.lowest[key], len(r.ready[key]))
}

// LowestReady returns the fewest ready pods that a workload has had since it was deployed, or since
// the last Settle.
func (c *Cluster) LowestReady(workload string) int {
	c.followPools()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lowestReady(workload, false)
}

// lowestReady first lets the counts catch up. The kubelets must be held meanwhile.
func (c *Cluster) lowestReady(workload string, reset bool) (lowest int) {
	namespace, name := c.split(workload)
	key := namespace + "/" + name
	eventually(func() bool {
		live := c.readyPods()[workload]
		c.counts.Lock()
		defer c.counts.Unlock()
		if reset && c.counts.lowest != nil {
			c.counts.lowest[key] = live
		}
		lowest = c.counts.lowest[key]
		return len(c.counts.ready[key]) == live
	})
	return lowest
}
