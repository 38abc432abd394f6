package resources_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

const (
	cleanupRegion = "regions/" + google.Region + "/"
	cleanupZone   = "zones/" + google.Zone + "/"
)

var cleanupGreen, cleanupSubnet = google.NetworkID("green"), google.SubnetID("green")

func cleanupConfig(changes protocol.Config) protocol.Config {
	config := protocol.Config{
		"network_id":             cleanupGreen,
		"delete_firewalls":       []string{"k8s-*", "green-????????????????????????"},
		"delete_routes":          []string{"*"},
		"delete_endpoint_groups": []string{"k8s1-*"},
	}
	maps.Copy(config, changes)
	return config
}

// cleanupRig is an applied clean-up on the cloud of cleanupSeed.
type cleanupRig struct {
	*protocol.Resource
	t   *testing.T
	sim *cloudsim.Sim
}

func newCleanupRig(t *testing.T, changes protocol.Config) cleanupRig {
	t.Helper()
	sim := acctest.Sim(t)
	cleanupSeed(sim)
	rig := cleanupRig{protocol.NewResource(sim, cleanupType), t, sim}
	if err := rig.Converge(t.Context(), cleanupConfig(changes)); err != nil {
		t.Fatal(err)
	}
	sim.ForgetRequests()
	return rig
}

func (r cleanupRig) plan(config protocol.Config) *protocol.Plan {
	r.t.Helper()
	plan, err := r.Plan(r.t.Context(), config)
	if err != nil {
		r.t.Fatal(err)
	}
	return plan
}

// sweeps applies a plan that must remove exactly the named things.
func (r cleanupRig) sweeps(plan *protocol.Plan, names ...string) {
	r.t.Helper()
	if err := errors.Join(r.Apply(r.t.Context(), plan), cleanupRemovedOnly(names...)(r.sim)); err != nil {
		r.t.Fatal(err)
	}
}

// refuses applies a plan that must fail with the phrases, keep the resource in state, and remove exactly the named things.
func (r cleanupRig) refuses(plan *protocol.Plan, phrases []string, names ...string) {
	r.t.Helper()
	r.Diagnostics = nil
	if r.Apply(r.t.Context(), plan) == nil || r.State() == nil {
		r.t.Errorf("the destroy was not refused: %v", r.Diagnostics)
	}
	if err := cleanupRemovedOnly(names...)(r.sim); err != nil {
		r.t.Error(err)
	}
	r.says(phrases...)
}

func (r cleanupRig) says(phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Diagnostics.String(), phrase) {
			r.t.Errorf("the diagnostics lack %q:\n%s", phrase, r.Diagnostics)
		}
	}
}

func TestNetworkCleanupDeletesNothingWhileTheNetworkHasAUser(t *testing.T) {
	t.Parallel()
	for user, add := range map[string]func(*google.Cloud){
		"VM stopped (us-central1-a)": func(c *google.Cloud) {
			c.Insert(cleanupZone+"instances", core.Doc{"name": "stopped", "status": "TERMINATED", "networkInterfaces": []core.Doc{{"network": cleanupGreen}}})
		},
		"VM two-legs (us-central1-a)": func(c *google.Cloud) {
			c.Insert(cleanupZone+"instances", core.Doc{
				"name": "two-legs", "networkInterfaces": []core.Doc{{"network": google.NetworkID("green-2")}, {"network": cleanupGreen}},
			})
		},
		"VM on-the-last-page": func(c *google.Cloud) {
			c.AddVM("green", "on-the-last-page")
			c.SetPageSize(1)
		},
		"VM gke-shop-nodes-": func(c *google.Cloud) {
			c.AddGKECluster(google.GKECluster{Name: "shop", Version: google.GKEVersion(33), Pools: map[string]string{"nodes": ""}, Fields: core.Doc{"network": "green"}})
		},
		"VM at 10.0.0.9 from project other, through the attachment door": func(c *google.Cloud) {
			c.Insert(cleanupRegion+"networkAttachments", core.Doc{
				"name": "door", "subnetworks": []string{cleanupSubnet},
				"connectionEndpoints": []core.Doc{{"status": "ACCEPTED", "ipAddress": "10.0.0.9", "projectIdOrNum": "other"}},
			})
		},
		"forwarding rule internal (us-central1)": func(c *google.Cloud) {
			c.Insert(cleanupRegion+"forwardingRules", core.Doc{"name": "internal", "subnetwork": cleanupSubnet})
		},
		"serverless address serverless-ipv4-1 (us-central1)": func(c *google.Cloud) {
			c.Insert(cleanupRegion+"addresses", core.Doc{"name": "serverless-ipv4-1", "purpose": "SERVERLESS", "subnetwork": cleanupSubnet})
		},
		"forwarding rule apis": func(c *google.Cloud) {
			c.Insert("global/forwardingRules", core.Doc{"name": "apis", "network": cleanupGreen})
		},
	} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			rig := newCleanupRig(t, nil)
			add(rig.sim.Google)
			rig.sim.Google.Respell(true)
			plan := rig.plan(nil)
			rig.says("Unless this apply destroys them first", user)
			rig.refuses(plan, []string{"is still in use", user, "firewall rule k8s-fw-web", "firewall rule not-k8s-fw", "terraform state rm"})
		})
	}
}

func TestNetworkCleanupDeletesNothingThatItCannotSeeToBeIdle(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"/instances$", "/forwardingRules$", "/networkAttachments$", "/addresses$", "/projects/demo$"} {
		t.Run("forbidden "+target, func(t *testing.T) {
			t.Parallel()
			rig := newCleanupRig(t, nil)
			plan := rig.plan(nil)
			rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To(target), cloudsim.Always, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
			rig.refuses(plan, []string{"HTTP 403"})
			if _, err := rig.Plan(t.Context(), nil); err == nil {
				t.Error("the destroy plan passed without seeing the network's users")
			}
		})
	}
	t.Run("a list's not-found is not the network's", func(t *testing.T) {
		t.Parallel()
		rig := newCleanupRig(t, nil)
		plan := rig.plan(nil)
		rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/instances$"), cloudsim.Always, cloudsim.Refuse(http.StatusNotFound, "notFound"))
		rig.refuses(plan, []string{"HTTP 404"})
	})
	for name, partial := range map[string]core.Doc{
		"unreachables":      {"unreachables": []string{"zones/" + google.Zone}},
		"a scope's warning": {"items": core.Doc{"zones/" + google.Zone: core.Doc{"warning": core.Doc{"code": "UNREACHABLE"}}}},
		"a page's warning":  {"warning": core.Doc{"code": "PARTIAL_SUCCESS"}},
	} {
		t.Run("a list is partial by "+name, func(t *testing.T) {
			t.Parallel()
			rig := newCleanupRig(t, nil)
			plan := rig.plan(nil)
			rig.sim.Google.AddVM("green", "hidden")
			partial["kind"] = "compute#instanceAggregatedList"
			rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/instances$"), 1, func(cloudsim.Request, func() core.Reply) core.Reply { return core.OK(partial) })
			rig.refuses(plan, []string{"VM hidden"})
		})
	}
	t.Run("a zone does not answer", func(t *testing.T) {
		t.Parallel()
		rig := newCleanupRig(t, protocol.Config{"delete_endpoint_groups": nil})
		plan := rig.plan(nil)
		rig.sim.Google.AddVM("green", "hidden")
		restore := rig.sim.Google.CutOff("zones/" + google.Zone)
		rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/instances$").Skip(2), 1, cloudsim.Before(restore))
		rig.refuses(plan, []string{"is still in use", "VM hidden"})
	})
}

func TestNetworkCleanupDeletesNothingInASharedVPCHost(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(nil)
	rig.sim.Google.SetSharedVPCHost(true)
	rig.refuses(plan, []string{"Error: Network demo/green is in a Shared VPC host", "firewall rule k8s-fw-web", "terraform state rm"})

	if _, err := rig.Plan(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "Shared VPC host") {
		t.Errorf("a destroy that must fail was not refused at plan: %v", err)
	}
	if !rig.plan(cleanupConfig(nil)).Empty() {
		t.Error("the plan is not empty")
	}
	rig.Forget()
	rig.plan(cleanupConfig(nil))
	rig.says("Warning: Network demo/green is in a Shared VPC host")
}

func TestNetworkCleanupStopsWhenAUserAppearsBetweenPasses(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.After(func() {
		rig.sim.Google.AddVM("green", "newcomer")
		rig.sim.Google.AddFirewall("green", "k8s-for-the-newcomer")
	}))
	rig.refuses(rig.plan(nil), []string{"VM newcomer"}, cleanupLeftovers...)
}

func TestNetworkCleanupSeesTheVMOfAnyRuleThatItSees(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(nil)
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/firewalls$"), 1, cloudsim.Before(func() {
		rig.sim.Google.AddVM("green", "newcomer")
		rig.sim.Google.AddFirewall("green", "k8s-for-the-newcomer")
	}))
	rig.refuses(plan, []string{"VM newcomer"})
}

func TestNetworkCleanupSparesANamesakeOnTheNewNetwork(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(nil)
	cloud := rig.sim.Google
	// The users are read last, so this falls between the lists of matches and the deletes.
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/instances$"), 1, cloudsim.Before(func() {
		for _, id := range []string{"global/firewalls/k8s-fw-web", "global/routes/gke-pods", cleanupZone + "networkEndpointGroups/k8s1-web"} {
			cloud.Do(http.MethodDelete, google.ComputePath+"projects/demo/"+id, nil).Must()
		}
		cloud.AddFirewall("green-2", "k8s-fw-web")
		cloud.AddRoute("green-2", "gke-pods")
		cloud.AddEndpointGroup("green-2", "k8s1-web")
	}))
	rig.sweeps(plan, cleanupEnforced)
}

func TestNetworkCleanupWaitsForAVMThatIsBeingDeleted(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	vm := rig.sim.Google.AddVM("green", "leaving")
	release := rig.sim.Google.Hold(vm)
	rig.sim.Google.Begin(http.MethodDelete, google.ComputePath+vm, nil).Must()
	plan := rig.plan(nil)
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/instances$").Skip(2), 1, cloudsim.Before(func() {
		if writes := rig.sim.Writes(); len(writes) > 0 {
			t.Errorf("writes came while the VM was there: %v", writes)
		}
		release()
	}))
	rig.sweeps(plan, cleanupLeftovers...)
	if rig.sim.Google.Get(vm) != nil {
		t.Error("the sweep did not wait for the VM")
	}
}

func TestNetworkCleanupWaitsForTheBackendServiceOfAnEndpointGroup(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	group := "projects/demo/" + cleanupZone + "networkEndpointGroups/k8s1-web"
	service := rig.sim.Google.Insert("global/backendServices", core.Doc{"name": "web", "backends": []core.Doc{{"group": group}}})
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Write).To(group).Skip(2), 1, cloudsim.Before(func() { rig.sim.Google.Vanish(service) }))
	rig.sweeps(rig.plan(nil), cleanupLeftovers...)
}

func TestNetworkCleanupTimeoutNamesWhatHoldsAnEndpointGroup(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, protocol.Config{"timeouts": protocol.Config{"delete": "5s"}, "delete_firewalls": nil, "delete_routes": nil})
	rig.sim.Google.Insert("global/backendServices", core.Doc{
		"name": "web", "backends": []core.Doc{{"group": "projects/demo/" + cleanupZone + "networkEndpointGroups/k8s1-web"}},
	})
	rig.refuses(rig.plan(nil), []string{"Timed out waiting for", "endpoint group k8s1-web", "backendServices/web"})
}

func TestNetworkCleanupNamesEveryBlockerAtOnce(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, protocol.Config{"delete_firewalls": nil, "delete_routes": []string{}, "delete_endpoint_groups": nil})
	cloud := rig.sim.Google
	for collection, link := range map[string]core.Doc{
		cleanupRegion + "addresses":          {"subnetwork": cleanupSubnet},
		cleanupRegion + "backendServices":    {"network": cleanupGreen},
		cleanupRegion + "forwardingRules":    {"network": cleanupGreen},
		cleanupRegion + "networkAttachments": {"subnetworks": []string{cleanupSubnet}, "connectionEndpoints": []core.Doc{{"status": "CLOSED"}}},
		cleanupRegion + "packetMirrorings":   {"network": core.Doc{"url": cleanupGreen}},
		cleanupRegion + "routers":            {"network": cleanupGreen},
		cleanupRegion + "serviceAttachments": {"natSubnets": []string{cleanupSubnet}},
		cleanupRegion + "targetVpnGateways":  {"network": cleanupGreen},
		cleanupRegion + "vpnGateways":        {"network": cleanupGreen},
		cleanupZone + "instanceGroups":       {"network": cleanupGreen},
		"global/addresses":                   {"network": cleanupGreen, "purpose": "VPC_PEERING"},
	} {
		link["name"] = "x"
		cloud.Insert(collection, link)
	}
	cloud.AddVM("green", "x")
	cloud.AmendNetwork("green", core.Doc{"peerings": []core.Doc{{"name": "x"}}, "firewallPolicy": "projects/demo/global/firewallPolicies/x"})
	cloud.SetPageSize(2)

	plan := rig.plan(nil)
	const all = `none.
  - forwarding rule x (us-central1)
  - VM x (us-central1-a)
  - address x
  - address x (us-central1)
  - backend service x (us-central1)
  - classic VPN gateway x (us-central1)
  - Cloud Router x (us-central1)
  - endpoint group k8s1-web (us-central1-a)
  - firewall policy x
  - firewall rule ` + cleanupEnforced + `
  - firewall rule k8s-fw-web
  - firewall rule not-k8s-fw
  - instance group x (us-central1-a)
  - network attachment x (us-central1)
  - packet mirroring policy x (us-central1)
  - peering x
  - route gke-pods
  - service attachment x (us-central1)
  - subnet green-nodes (us-central1)
  - VPN gateway x (us-central1)`
	rig.says("No leftover matches yet on network demo/green", all)
	rig.Diagnostics = nil
	rig.sweeps(plan)
	rig.says("Warning: What the clean-up left on network demo/green", all)
}

func TestNetworkCleanupSaysWhichBlockersItCouldNotSee(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/routers$"), cloudsim.Always, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	rig.sweeps(rig.plan(nil), cleanupLeftovers...)
	rig.says("could not be seen:\n  - listing routers: Forbidden")
}

func TestNetworkCleanupFreesTheNetworkAndSparesSystemRoutes(t *testing.T) {
	t.Parallel()
	everything := []string{"*"}
	rig := newCleanupRig(t, protocol.Config{
		"network_id":       "projects/" + google.ProjectNumber + "/global/networks/green",
		"delete_firewalls": everything, "delete_endpoint_groups": everything,
	})
	cloud := rig.sim.Google
	cloud.Insert("global/routes", core.Doc{"name": "peering-route-1", "network": cleanupGreen, "nextHopPeering": "hub"})
	cloud.Insert(cleanupRegion+"networkEndpointGroups", core.Doc{"name": "regional", "subnetwork": cleanupSubnet})
	names := append([]string{"regional", "not-k8s-fw"}, cleanupLeftovers...)
	for i := range 120 {
		names = append(names, fmt.Sprint("pods-", i))
		cloud.AddRoute("green", names[len(names)-1])
	}
	cloud.SetPageSize(25)
	if cleanupDeleteNetwork(rig.sim, "green") == nil {
		t.Fatal("the network could be deleted without the clean-up")
	}

	rig.sweeps(rig.plan(nil), names...)
	if writes := rig.sim.Requests(cloudsim.Ours(cloudsim.Write)); len(writes) != len(names) {
		t.Errorf("%d writes for %d leftovers", len(writes), len(names))
	}
	if err := cleanupDeleteNetwork(rig.sim, "green"); err != nil {
		t.Error(err)
	}
}

func TestNetworkCleanupSaysNothingOfAnAutoModeNetworksOwnSubnets(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	rig.Forget()
	id := rig.sim.Google.Insert("global/networks", core.Doc{"name": "auto", "autoCreateSubnetworks": true})
	rig.sweeps(rig.plan(protocol.Config{"network_id": id}))
	plan := rig.plan(nil)
	rig.Diagnostics = nil
	if rig.sweeps(plan); len(rig.Diagnostics) > 0 {
		t.Error(rig.Diagnostics)
	}
}

func TestNetworkCleanupMovedToAnotherNetworkSweepsTheOldWithTheOldGlobs(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]any{"known": google.NetworkID("green-2"), "unknown": protocol.Later{Value: google.NetworkID("green-2")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := newCleanupRig(t, nil)
			plan := rig.plan(cleanupConfig(protocol.Config{"network_id": id, "delete_firewalls": []string{"*"}}))
			rig.says("Leftovers will be deleted from network demo/green:", "with the globs that were last applied")
			rig.sweeps(plan, cleanupLeftovers...)
			if got := rig.State().Str("network"); got != google.NetworkID("green-2") {
				t.Errorf("network = %q", got)
			}
		})
	}
}

func TestNetworkCleanupEditsActOnlyAtDestroy(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(protocol.Config{"network_id": "//compute.googleapis.com/" + cleanupGreen, "delete_firewalls": []string{"not-*"}})
	// An unknown or respelled output would rebuild every cluster on it.
	if got := plan.Planned().Str("network"); got != cleanupGreen {
		t.Errorf("the planned network is %q", got)
	}
	rig.sweeps(plan)
	rig.sweeps(rig.plan(nil), "not-k8s-fw")
}

func TestNetworkCleanupOfAMissingNetworkWarnsAtPlanAndFailsAtApply(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	rig.Forget()
	plan := rig.plan(protocol.Config{"network_id": google.NetworkID("typo")})
	rig.says("Warning: Network demo/typo does not exist yet")
	if err := rig.Apply(t.Context(), plan); err == nil || rig.State() != nil {
		t.Errorf("error = %v, state = %v", err, rig.State())
	}
	for _, id := range []string{google.NetworkID("typo"), "green"} {
		if _ = rig.Import(t.Context(), id); rig.State() != nil {
			t.Errorf("%s was imported", id)
		}
	}
}

func TestNetworkCleanupResumesAfterAKillAtEachRequest(t *testing.T) {
	t.Parallel()
	// Only for a write does it matter whether the cloud saw the request.
	for served, requests := range map[bool]cloudsim.Match{true: cloudsim.Ours(), false: cloudsim.Ours(cloudsim.Write)} {
		for n, killed := 0, true; killed; n++ {
			rig := newCleanupRig(t, nil)
			plan := rig.plan(nil)
			err := rig.ApplyKilled(t.Context(), plan, requests.Skip(n), served)
			if killed = errors.Is(err, protocol.ErrKilled); err != nil && !killed {
				t.Fatal(err)
			}
			rig.sweeps(plan, cleanupLeftovers...)
			if writes := rig.sim.Writes(); len(writes) != len(cleanupLeftovers) {
				t.Fatalf("killed at request %d (served: %t), the cloud took %v", n+1, served, writes)
			}
		}
	}
}
