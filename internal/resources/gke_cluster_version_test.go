package resources_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

const (
	gkeType = "inorder_gke_cluster_version"
	gkeID   = "projects/demo/locations/us-central1/clusters/main"
)

// gkeSeed adds the cluster gkeID with everything at one minor.
func gkeSeed(sim *cloudsim.Sim, minor int, pools ...string) {
	spec := google.GKECluster{Name: "main", Version: google.GKEVersion(minor), Pools: map[string]string{}}
	for _, pool := range pools {
		spec.Pools[pool] = ""
	}
	sim.Google.AddGKECluster(spec)
}

// gkeRival is sim.Google.Do or sim.Google.Begin.
type gkeRival func(method, target string, body core.Doc) core.Reply

func (do gkeRival) pool(name string, minor int) core.Reply {
	return do(http.MethodPut, google.GKEPath+google.GKEPoolID(gkeID, name), core.Doc{"nodeVersion": google.GKEVersion(minor)})
}

func (do gkeRival) taint(name string) core.Reply {
	return do(http.MethodPut, google.GKEPath+google.GKEPoolID(gkeID, name), core.Doc{"taints": core.Doc{"taints": []core.Doc{{"key": "rival", "effect": "NO_SCHEDULE"}}}})
}

func (do gkeRival) addPool(name string, minor int) core.Reply {
	return do(http.MethodPost, google.GKEPath+gkeID+"/nodePools", core.Doc{"nodePool": core.Doc{"name": name, "initialNodeCount": 1, "version": google.GKEVersion(minor)}})
}

func (do gkeRival) deletePool(name string) core.Reply {
	return do(http.MethodDelete, google.GKEPath+google.GKEPoolID(gkeID, name), nil)
}

func (do gkeRival) controlPlane(minor int, twoStep bool) core.Reply {
	update := core.Doc{"desiredMasterVersion": google.GKEVersion(minor)}
	if twoStep {
		update.Set("desiredRollbackSafeUpgrade.controlPlaneSoakDuration", "86400s")
	}
	return do(http.MethodPut, google.GKEPath+gkeID, core.Doc{"update": update})
}

// gkeHistory replays every state that gkeID has had. It returns the most pools that were
// upgrading when inorder started one, or the first rule that inorder broke.
func gkeHistory(sim *cloudsim.Sim) (peak int, err error) {
	var controlPlane string
	pools := map[string]core.Doc{}
	for _, commit := range sim.Google.History(gkeID) {
		ours := commit.Actor == core.Inorder
		name, isPool := strings.CutPrefix(commit.ID, gkeID+"/nodePools/")
		switch {
		case commit.Doc == nil:
			delete(pools, name)
		case isPool:
			if ours && google.GKECompare(commit.Doc.Str("version"), pools[name].Str("version")) < 0 {
				return peak, fmt.Errorf("pool %s was downgraded to %s", name, commit.Doc.Str("version"))
			}
			pools[name] = commit.Doc
			upgrading := 0
			for _, pool := range pools {
				if ours && pool.Str("status") == "RECONCILING" {
					upgrading++
				}
			}
			peak = max(peak, upgrading)
		case commit.Doc.Str("currentMasterVersion") != controlPlane:
			next := commit.Doc.Str("currentMasterVersion")
			if ours && google.GKECompare(next, controlPlane) < 0 {
				return peak, fmt.Errorf("the control plane was downgraded to %s", next)
			}
			for name, pool := range pools {
				if nodes := pool.Str(google.GKENodes); ours && google.GKEMinor(nodes) < google.GKEMinor(next)-2 {
					return peak, fmt.Errorf("the control plane went to %s while pool %s had nodes at %s", next, name, nodes)
				}
			}
			controlPlane = next
		}
	}
	return peak, nil
}

// gkeAt checks that the control plane and every node are at a minor, and got there safely.
func gkeAt(minor int) func(*cloudsim.Sim) error {
	return func(sim *cloudsim.Sim) error {
		versions := sim.Google.GKENodeVersions(gkeID)
		versions["the control plane"] = sim.Google.Get(gkeID).Str("currentMasterVersion")
		for name, version := range versions {
			if version != google.GKEVersion(minor) {
				return fmt.Errorf("%s is at %s, want %s", name, version, google.GKEVersion(minor))
			}
		}
		_, err := gkeHistory(sim)
		return err
	}
}

func gkeWantNodes(t testing.TB, sim *cloudsim.Sim, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for pool, version := range sim.Google.GKENodeVersions(gkeID) {
		got[pool] = google.GKEMinor(version)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the minors of the nodes (-want +got):\n%s", diff)
	}
	if _, err := gkeHistory(sim); err != nil {
		t.Fatal(err)
	}
}

// gkeWantWrites compares inorder's accepted writes with a text such as "main:33 web:33".
func gkeWantWrites(t testing.TB, sim *cloudsim.Sim, want string) {
	t.Helper()
	var writes []string
	for _, write := range sim.Writes() {
		version := write.Body.Str("nodeVersion") + write.Body.Str("update.desiredMasterVersion")
		writes = append(writes, fmt.Sprintf("%s:%d", write.Path[strings.LastIndex(write.Path, "/")+1:], google.GKEMinor(version)))
	}
	if got := strings.Join(writes, " "); got != want {
		t.Fatalf("the writes were %q, want %q", got, want)
	}
}

func gkeBody(arguments string) string { return fmt.Sprintf("cluster_id = %q\n%s", gkeID, arguments) }

func gkeHCL(arguments string) string {
	return fmt.Sprintf("resource %q \"main\" {\n%s\n}\n", gkeType, gkeBody(arguments))
}

func TestGKEClusterVersionPromises(t *testing.T) {
	acctest.Promises(t, acctest.Subject{
		Type: gkeType, Cloud: cloudsim.Google, Label: "demo/us-central1/main",
		Seed:   func(sim *cloudsim.Sim) { gkeSeed(sim, 32, "api", "web") },
		Before: gkeBody("version = \"1.32\"\nwaves = [[\"web\"]]"), Kept: gkeAt(32),
		After: gkeBody("version = \"1.33\"\nwaves = [[\"web\"]]"), Changed: gkeAt(33), Writes: 3,
		Unknown: gkeBody("version = \"1.33${local.later}\"\nwaves = [[\"web${local.later}\"]]"),
		Respelled: `cluster_id = "https://container.googleapis.com/v1beta1/projects/demo/zones/us-central1/clusters/main"
			version = " v1.32.5"
			waves = [["Web"], []]`,
		Invalid:  gkeBody("version = \"1.40\"\nskip_pools = [\"api\"]\npool_versions = { web = \"1.32\" }"),
		Refusals: []string{"Version 1.40 is not offered", "Pool api would fall too far behind", "Pool web would fall too far behind"},
		Rival:    func(sim *cloudsim.Sim) { gkeRival(sim.Google.Do).taint("web").Must() },
		RivalKept: func(sim *cloudsim.Sim) error {
			if !sim.Google.Get(google.GKEPoolID(gkeID, "web")).Has("config.taints") {
				return errors.New("the rival's taint is gone")
			}
			return nil
		},
		Unsafe: func(sim *cloudsim.Sim) { gkeRival(sim.Google.Do).pool("api", 31).Must() },
		Drift:  func(sim *cloudsim.Sim) { gkeRival(sim.Google.Do).pool("api", 31).Must() },
		Vanish: func(sim *cloudsim.Sim) { sim.Google.Do(http.MethodDelete, google.GKEPath+gkeID, nil).Must() },
	})
}

func TestGKEThreeMinorsInOneApply(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	gkeSeed(tf.Sim, 30, "a", "b", "c", "d", "e")
	tf.Config(gkeHCL(`version = "1.33"`)).Plan("-out=saved").Shows("Upgrade steps for demo/us-central1/main", `
		1. control plane to 1.31.5-gke.500
		2. control plane to 1.32.5-gke.500
		3. pool a to 1.32.5-gke.500
		4. pools b, c, d, e to 1.32.5-gke.500
		5. control plane to 1.33.5-gke.500
		6. pool a to 1.33.5-gke.500
		7. pools b, c, d, e to 1.33.5-gke.500`)
	tf.Env = append(tf.Env, "TF_LOG_PROVIDER=INFO", "TF_LOG_PATH=provider.log")
	tf.Apply("saved")
	gkeWantWrites(t, tf.Sim, "main:31 main:32 a:32 b:32 c:32 d:32 e:32 main:33 a:33 b:33 c:33 d:33 e:33")
	tf.Check(gkeAt(33))
	for _, line := range []string{"Upgrading control plane to 1.31.5-gke.500", "Upgrading pool e to 1.33.5-gke.500", "3 of 3 nodes done"} {
		if !strings.Contains(tf.Read("provider.log"), line) {
			t.Errorf("the INFO log lacks %q", line)
		}
	}
	if state := tf.State(gkeType + ".main"); state.Str("control_plane_version") != google.GKEVersion(33) || state.Str("node_pool_versions.e") != google.GKEVersion(33) {
		t.Errorf("state is %s", state.JSON())
	}

	// GKE moves on, and somebody adds a pool that is behind.
	rival := gkeRival(tf.Sim.Google.Do)
	rival.controlPlane(34, false).Must()
	rival.pool("a", 34).Must()
	tf.Sim.ForgetRequests()
	tf.PlanEmpty()
	rival.addPool("late", 32).Must()
	tf.Apply().Shows("1. pool late to 1.33.5-gke.500")
	tf.Destroy()
	gkeWantWrites(t, tf.Sim, "late:33")
	gkeWantNodes(t, tf.Sim, map[string]int{"a": 34, "b": 33, "c": 33, "d": 33, "e": 33, "late": 33})
}

func TestGKEEverySetting(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	gkeSeed(tf.Sim, 31, "api", "canary", "legacy", "training", "web")
	tf.Config(gkeHCL(`
		version       = "v1.33.5"
		pool_versions = { legacy = 1.32 }
		skip_pools    = ["training"]
		waves         = [["canary"], ["web", "api"]]
		max_parallel  = 1
		soak          = "10ms"
		every_minor   = true`)).Apply()
	gkeWantWrites(t, tf.Sim, "main:32 canary:32 api:32 web:32 legacy:32 main:33 canary:33 api:33 web:33")
	gkeWantNodes(t, tf.Sim, map[string]int{"api": 33, "canary": 33, "legacy": 32, "training": 31, "web": 33})
	if peak, _ := gkeHistory(tf.Sim); peak != 1 {
		t.Errorf("%d pools upgraded at once", peak)
	}
	tf.PlanEmpty()
}

func TestGKEFailedPoolShowsInTheNextPlan(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		hasState bool
		outcome  string
	}{"after an update": {true, google.GKEQuietFailure}, "after a create": {false, google.GKEStockout}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tf := acctest.New(t)
			gkeSeed(tf.Sim, 32, "a", "b")
			if test.hasState {
				tf.Config(gkeHCL(`version = "1.32"`)).Apply()
			}
			tf.Sim.Google.FailNext("/b$", test.outcome)
			tf.Config(gkeHCL(`version = "1.33"`)).ApplyFails().Shows(
				"Failed: - pool b to 1.33.5-gke.500: ["+test.outcome+"]", "Done: - control plane to 1.33.5-gke.500 - pool a to 1.33.5-gke.500")
			state := tf.State(gkeType + ".main")
			if test.hasState != (state != nil) || test.hasState && state.Str("node_pool_versions.b") != google.GKEVersion(32) {
				t.Fatalf("state is %s", state.JSON())
			}

			tf.Sim.ForgetRequests()
			tf.Apply().Shows("1. pool b (unfinished) to 1.33.5-gke.500")
			gkeWantWrites(t, tf.Sim, "b:33")
			tf.Check(gkeAt(33))
			tf.PlanEmpty()
		})
	}
}

func TestGKEKilledApplyIsJoined(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	gkeSeed(tf.Sim, 32, "a", "b")
	tf.Config(gkeHCL(`version = "1.32"`)).Apply()
	release := tf.Sim.Google.Hold("/b$")
	tf.Config(gkeHCL(`version = "1.33"`)).ApplyInterrupted(acctest.Kill, cloudsim.Ours(cloudsim.Write).To("/b$"))

	tf.Sim.Intercept(cloudsim.Ours(cloudsim.Poll), 1, cloudsim.After(release))
	tf.Apply().Shows("1. pool b (unfinished) to 1.33.5-gke.500")
	gkeWantWrites(t, tf.Sim, "main:33 a:33 b:33")
	tf.Check(gkeAt(33))
	tf.PlanEmpty()
}

func TestGKERefusalsAtPlan(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Config(`
resource "inorder_gke_cluster_version" "a" {
  cluster_id    = "main"
  version       = "latest"
  pool_versions = { old = 1.30, both = "1.32" }
  skip_pools    = ["both"]
  waves         = [["web"], ["web"]]
  max_parallel  = 0
  soak          = 10
}`).PlanFails().Shows("is not a cluster's id", "plans could not be repeated", `put the version in quotes, as "1.30"`,
		"Pool both is both skipped and given a version", "Pool web is in two waves", "between 1 and 100", "is not a length of time")

	var config strings.Builder
	for name, arguments := range map[string]string{
		"gap": `version = "1.33"`, "exact": `version = "1.30.7-gke.7"`, "slow": "version = \"1.28\"\nsoak = \"2h\"\ntimeouts { create = \"1h\" }",
	} {
		id := tf.Sim.Google.AddGKECluster(google.GKECluster{Name: name, Version: google.GKEVersion(28)})
		fmt.Fprintf(&config, "resource %q %q {\ncluster_id = %q\n%s\n}\n", gkeType, name, id, arguments)
	}
	tf.Sim.Google.WithdrawGKEVersions("1.32.", false)
	tf.Config(config.String()).ApplyFails().Shows("No way through 1.32 in demo/us-central1/gap",
		"Version 1.30.7-gke.7 is not listed in demo/us-central1/exact", "The soak outlasts the timeout in demo/us-central1/slow")
	tf.WantWrites(0)
}

func TestGKEWarningsAtPlan(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	window := func(start, end string) core.Doc {
		return core.Doc{"startTime": start + "T00:00:00Z", "endTime": end + "T00:00:00Z"}
	}
	tf.Sim.Google.AddGKECluster(google.GKECluster{
		Name: "main", Version: google.GKEVersion(32), Pools: map[string]string{"web": ""},
		Fields: core.Doc{"maintenancePolicy": core.Doc{"window": core.Doc{"maintenanceExclusions": core.Doc{
			"freeze": window("2020-01-01", "2999-01-01"), "bygone": window("2020-01-01", "2020-02-01"), "ahead": window("2998-01-01", "2999-01-01"),
		}}}},
	})
	tf.Sim.Google.WithdrawGKEVersions("1.33.5-", true)
	tf.Config(gkeHCL("version = \"1.33.5-gke.500\"\nwaves = [[\"new\"]]")).Plan("-out=saved").
		Shows("Warning: No pool named new", "Warning: Version 1.33.5-gke.500 is not listed", "Warning: A maintenance exclusion is active", "freeze (NO_UPGRADES").
		Omits("bygone", "ahead (")
	tf.ApplyFails("saved").Shows("Error: No pool named new", "the cluster's pools are: web")
	tf.WantWrites(0)

	tf.Plan("-out=saved")
	gkeRival(tf.Sim.Google.Do).addPool("new", 32).Must()
	tf.Apply("saved")
	gkeWantWrites(t, tf.Sim, "main:33 new:33 web:33")
	tf.Check(gkeAt(33))
}

func TestGKEAutopilotMovesOnlyTheControlPlane(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Google.AddGKECluster(google.GKECluster{
		Name: "main", Version: google.GKEVersion(31), Pools: map[string]string{"pool-1": ""}, Fields: core.Doc{"autopilot": core.Doc{"enabled": true}},
	})
	tf.Config(gkeHCL("version = \"1.33\"\ntimeouts { create = \"1m\" }")).Apply()
	gkeWantWrites(t, tf.Sim, "main:32 main:33")
	tf.PlanEmpty()
}

func TestGKETwoStepSoakIsWaitedFor(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	gkeSeed(tf.Sim, 32, "web")
	gkeRival(tf.Sim.Google.Do).controlPlane(33, true).Must()
	const soak = "the soak of a two-step upgrade to end (the control plane still emulates 1.32)"
	tf.Config(gkeHCL("version = \"1.34\"\ntimeouts { create = \"3s\" }")).ApplyFails().Shows("1. wait for "+soak, "Timed out waiting for "+soak)
	if writes := tf.Sim.Requests(cloudsim.Ours(cloudsim.Write)); len(writes) > 0 {
		t.Fatalf("writes were sent during the soak: %v", writes)
	}

	tf.Config(gkeHCL(`version = "1.34"`))
	tf.Sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/main$").Skip(4), 1, cloudsim.After(func() {
		tf.Sim.Google.Do(http.MethodPost, google.GKEPath+gkeID+":completeControlPlaneUpgrade", nil).Must()
	}))
	tf.Apply()
	gkeWantWrites(t, tf.Sim, "main:34 web:34")
}

func TestGKEImport(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{
		"by id":       `id = "https://container.googleapis.com/v1/projects/demo/zones/us-central1/clusters/main"`,
		"by identity": fmt.Sprintf("identity = { cluster_id = %q }", gkeID),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "by identity" && !acctest.HasIdentity(t) {
				t.Skip("this CLI cannot import by identity")
			}
			tf := acctest.New(t)
			gkeSeed(tf.Sim, 33, "api", "web")
			gkeRival(tf.Sim.Google.Do).pool("api", 32).Must()
			tf.Config(fmt.Sprintf("import {\nto = %s.main\n%s\n}", gkeType, source))
			tf.Plan("-generate-config-out=generated.tf")
			tf.Apply().Shows("1 imported, 0 added, 0 changed")
			if state := tf.State(gkeType + ".main"); state.Str("version") != "1.32" || state.Str("cluster_id") != gkeID {
				t.Errorf("state is %s", state.JSON())
			}
			tf.WantWrites(0)
		})
	}
}
