package kubebed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/cert"
)

// patience bounds every wait for the real programs. It is long because CI machines are loaded.
const patience = 3 * time.Minute

// ErrNotInstalled says that the programs are not on the PATH.
var ErrNotInstalled = errors.New("etcd, kube-apiserver and kube-controller-manager are not all on the PATH; " +
	"in bash, `. .ci/tools` installs them")

// Installed reports whether the programs are on the PATH.
func Installed() bool {
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		if _, err := exec.LookPath(program); err != nil {
			return false
		}
	}
	return true
}

type controlPlane struct {
	dir, url    string
	http        *http.Client
	api         kubernetes.Interface
	pods, nodes cache.SharedIndexInformer
	// lifelines are the programs' standard inputs, kept from the garbage collector.
	lifelines []io.Closer
}

// shared is the process's one control plane, which starts on first use and ends with the process.
var shared = sync.OnceValues(func() (*controlPlane, error) {
	if !Installed() {
		return nil, ErrNotInstalled
	}
	dir, err := os.MkdirTemp("", "inorder-kubernetes")
	if err != nil {
		return nil, err
	}
	p := &controlPlane{dir: dir}
	return p, p.start()
})

// supervisor runs a program until its own standard input closes, which happens however we end.
const supervisor = `trap '' INT TERM HUP; "$@" & read _; kill -9 $!; wait; rm -rf "$0"`

func (p *controlPlane) run(program string, args ...string) error {
	log, err := os.Create(filepath.Join(p.dir, program+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command("sh", append([]string{"-c", supervisor, p.dir, program}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "GOGC=200"}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	p.lifelines = append(p.lifelines, lifeline)
	return cmd.Start()
}

func freePorts(n int) (ports []int, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "it",
  "clusters": [{"name": "it", "cluster": {"server": %q, "certificate-authority": "cert.pem"}}],
  "users": [{"name": "it", "user": {"token": %q}}],
  "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}]}`

func (p *controlPlane) start() error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	token := rand.Text()
	etcd, peer := fmt.Sprint("http://127.0.0.1:", ports[0]), fmt.Sprint("http://127.0.0.1:", ports[1])
	p.url = fmt.Sprint("https://127.0.0.1:", ports[2])
	for name, content := range map[string][]byte{
		"cert.pem": certificate, "key.pem": key, "kubeconfig": fmt.Appendf(nil, kubeconfig, p.url, token),
		"tokens.csv": []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(p.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	config := &rest.Config{
		Host: p.url, BearerToken: token, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
	}
	p.http, err = rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	p.api = kubernetes.NewForConfigOrDie(config)
	err = errors.Join(
		p.run("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd,
			"--advertise-client-urls="+etcd, "--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer,
			"--initial-cluster=default="+peer),
		p.run("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
			fmt.Sprint("--secure-port=", ports[2]), "--endpoint-reconciler-type=none", "--tls-cert-file=cert.pem",
			"--tls-private-key-file=key.pem", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
			"--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem",
			"--service-account-issuer="+p.url, "--service-cluster-ip-range=10.0.0.0/24",
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"),
	)
	if err != nil {
		return err
	}
	ready := eventually(func() bool {
		return p.api.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error() == nil
	})
	if !ready {
		log, _ := os.ReadFile(filepath.Join(p.dir, "kube-apiserver.log"))
		return fmt.Errorf("kube-apiserver did not become ready:\n%s", log[max(len(log)-2000, 0):])
	}
	p.pods, p.nodes = p.watch("pods", &corev1.Pod{}), p.watch("nodes", &corev1.Node{})
	return p.run("kube-controller-manager", "--kubeconfig=kubeconfig", "--leader-elect=false",
		"--controllers=disruption,deployment,replicaset,statefulset,daemonset", "--bind-address=127.0.0.1",
		"--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")
}

// watch keeps a copy of a collection, indexed by cluster.
func (p *controlPlane) watch(collection string, example object) cache.SharedIndexInformer {
	source := cache.NewListWatchFromClient(p.api.CoreV1().RESTClient(), collection, "", fields.Everything())
	informer := cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{
		clusterLabel: func(item any) ([]string, error) { return []string{item.(object).GetLabels()[clusterLabel]}, nil },
	})
	go informer.Run(nil)
	return informer
}

func eventually(done func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(min(tick+time.Since(start)/20, time.Second)) {
		if done() {
			return true
		}
	}
	return false
}
