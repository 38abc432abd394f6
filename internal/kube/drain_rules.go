package kube

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
)

// drainable returns the pods that "kubectl drain --ignore-daemonsets --delete-emptydir-data" evicts,
// with or without --force.
//
// kubectl's rules are given what has been read already. On their own they would make a request for
// each DaemonSet's pod, which cannot be cancelled and whose failure comes back as text.
func drainable(pods []corev1.Pod, workloads []health.Workload, force bool) map[types.UID]bool {
	helper := drain.Helper{
		Client: alreadyRead{pods: pods, workloads: workloads},
		Force:  force, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
	}
	// The errors name the pods that are left out for want of force.
	chosen, _ := helper.GetPodsForDeletion("")
	uids := map[types.UID]bool{}
	for _, pod := range chosen.Pods() {
		uids[pod.UID] = true
	}
	return uids
}

// alreadyRead answers the two calls that kubectl's rules make.
type alreadyRead struct {
	kubernetes.Interface
	pods      []corev1.Pod
	workloads []health.Workload
}

func (r alreadyRead) CoreV1() coreclient.CoreV1Interface { return readCore{pods: r.pods} }
func (r alreadyRead) AppsV1() appsclient.AppsV1Interface { return readApps{workloads: r.workloads} }

type readCore struct {
	coreclient.CoreV1Interface
	pods []corev1.Pod
}

func (r readCore) Pods(string) coreclient.PodInterface { return readPods{pods: r.pods} }

type readPods struct {
	coreclient.PodInterface
	pods []corev1.Pod
}

func (r readPods) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{Items: r.pods}, nil
}

type readApps struct {
	appsclient.AppsV1Interface
	workloads []health.Workload
}

func (r readApps) DaemonSets(namespace string) appsclient.DaemonSetInterface {
	return readDaemonSets{namespace: namespace, workloads: r.workloads}
}

type readDaemonSets struct {
	appsclient.DaemonSetInterface
	namespace string
	workloads []health.Workload
}

func (r readDaemonSets) Get(_ context.Context, name string, _ metav1.GetOptions) (*appsv1.DaemonSet, error) {
	wanted := r.namespace + "/" + name
	isIt := func(w health.Workload) bool { return w.Kind == "DaemonSet" && w.Name == wanted }
	if !slices.ContainsFunc(r.workloads, isIt) {
		return nil, apierrors.NewNotFound(appsv1.Resource("daemonsets"), name)
	}
	return &appsv1.DaemonSet{}, nil
}
