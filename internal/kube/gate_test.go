package kube_test

import (
	"context"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/kube"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	simgoogle "github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/kubebed"
)

// Each cluster is well but for the look at its 30th second, on a fake clock.
func TestABreakStartsHealthyForAgain(t *testing.T) {
	for name, trouble := range map[string]struct {
		problems []string
		err      error
	}{
		"a problem":     {problems: []string{"down"}},
		"a failed look": {err: await.Busy(errors.New("no answer"), 0)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, check := time.Now(), health.Check{HealthyFor: time.Minute, Timeout: time.Hour}
				var broke time.Time
				err := new(kube.Client).Await(t.Context(), check, func(context.Context) ([]string, error) {
					if broke.IsZero() && time.Since(start) >= 30*time.Second {
						broke = time.Now()
						return trouble.problems, trouble.err
					}
					return nil, nil
				})
				if err != nil || broke.IsZero() || time.Since(broke) < check.HealthyFor {
					t.Errorf("ended with %v, %s after the break", err, time.Since(broke))
				}
			})
		})
	}
}

func TestAStalledLookDoesNotPassTheCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		looks, check := 0, health.Check{HealthyFor: time.Minute, Timeout: time.Hour}
		err := new(kube.Client).Await(t.Context(), check, func(context.Context) ([]string, error) {
			looks++
			switch looks {
			case 1:
			case 2:
				time.Sleep(2 * time.Minute)
			default:
				return []string{"down"}, nil
			}
			return nil, nil
		})
		if !errors.Is(err, kube.ErrUnhealthy) {
			t.Errorf("ended with %v after %d looks", err, looks)
		}
	})
}

func TestABudgetIsWaitedForOverTheDNSEndpoint(t *testing.T) {
	// Go reads the system's roots once, and would keep this test's authority for all later tests.
	if _, err := x509.SystemCertPool(); err != nil {
		t.Fatal(err)
	}
	authority := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(authority, cloudsim.CertificatePEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", authority)
	sim := cloudsim.Start()
	defer sim.Close()
	id := sim.Google.AddGKECluster(simgoogle.GKECluster{
		Name: "main", Version: simgoogle.GKEVersion(33), Pools: map[string]string{"web": simgoogle.GKEVersion(33)},
	})
	bed := kubebed.New(t, sim, id)
	bed.Deploy(kubebed.Workload{Name: "shop/web", Replicas: 2, MinAvailable: 1})
	client, err := connect(t, sim, id, func(c *container.Cluster) {
		c.ControlPlaneEndpointsConfig = &container.ControlPlaneEndpointsConfig{
			DnsEndpointConfig: &container.DNSEndpointConfig{AllowExternalTraffic: true, Endpoint: c.Endpoint},
		}
		c.Endpoint, c.MasterAuth = "", nil
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, patient := t.Context(), health.Check{Timeout: 3 * time.Minute}
	bed.Break(func(string, kubebed.Node) bool { return true })
	err = await.Poll(ctx, "the budget to be spent", func() (bool, error) {
		view, err := client.Observe(ctx)
		_, now := view.Blockers("web")
		return now != nil, err
	})
	if err != nil {
		t.Fatal(err)
	}

	sim.ForgetRequests()
	looks := cloudsim.Ours().To("/poddisruptionbudgets")
	sim.Intercept(looks.Skip(2), 1, cloudsim.Before(func() { bed.Break(nil) }))
	if err := client.AwaitBudgets(ctx, patient, "web"); err != nil || len(sim.Requests(looks)) < 3 {
		t.Errorf("ended with %v after the looks %v", err, sim.Requests(looks))
	}
}
