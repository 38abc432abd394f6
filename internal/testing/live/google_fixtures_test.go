package live

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-version"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
)

// insert creates a Compute resource, which is deleted when the test ends.
func (g *googleClient) insert(t testing.TB, collection, name string, body any) string {
	t.Helper()
	id := g.id(collection + "/" + name)
	g.own(t, id, nil)
	g.must(t, request{method: http.MethodPost, target: g.id(collection), body: body})
	return id
}

// newNetwork makes a network without subnets.
func (g *googleClient) newNetwork(t testing.TB) string {
	t.Helper()
	id := g.id("global/networks/" + g.name("network"))
	// GKE, and the policies of some organizations, add rules that would keep the network in place.
	g.own(t, id, func(ctx context.Context) error {
		rules, err := g.onNetwork(ctx, id, "firewalls")
		for _, rule := range rules {
			_, failed := g.run(ctx, request{method: http.MethodDelete, target: idOf(rule.Str("selfLink"))})
			err = errors.Join(err, failed)
		}
		return err
	})
	g.must(t, request{method: http.MethodPost, target: path.Dir(id), body: &compute.Network{
		Name: path.Base(id), AutoCreateSubnetworks: false, ForceSendFields: []string{"AutoCreateSubnetworks"},
	}})
	return id
}

type subnet struct{ id, network string }

// newSubnet makes a subnet from which private nodes reach Google's own APIs and images.
func (g *googleClient) newSubnet(t testing.TB, network string) subnet {
	t.Helper()
	name := g.name("subnet")
	return subnet{g.insert(t, "regions/"+g.region+"/subnetworks", name, &compute.Subnetwork{
		Name: name, Network: network, IpCidrRange: "10.0.0.0/24", PrivateIpGoogleAccess: true,
	}), network}
}

func firewallBody(name, network string) *compute.Firewall {
	return &compute.Firewall{
		Name:         name,
		Network:      network,
		SourceRanges: []string{"192.0.2.0/24"},
		Denied:       []*compute.FirewallDenied{{IPProtocol: "tcp"}},
	}
}

func (g *googleClient) newFirewall(t testing.TB, network, label string) string {
	t.Helper()
	name := g.name(label)
	return g.insert(t, "global/firewalls", name, firewallBody(name, network))
}

func (g *googleClient) newRoute(t testing.TB, network, label string) string {
	t.Helper()
	name := g.name(label)
	return g.insert(t, "global/routes", name, &compute.Route{
		Name:           name,
		Network:        network,
		DestRange:      "192.0.2.0/24",
		Priority:       1000,
		NextHopGateway: g.id("global/gateways/default-internet-gateway"),
	})
}

func (g *googleClient) newEndpointGroup(t testing.TB, in subnet, label string) string {
	t.Helper()
	name := g.name(label)
	return g.insert(t, "zones/"+g.zone+"/networkEndpointGroups", name, &compute.NetworkEndpointGroup{
		Name: name, Network: in.network, Subnetwork: in.id, NetworkEndpointType: "GCE_VM_IP_PORT", DefaultPort: 80,
	})
}

// newInstance makes a VM with no public address and no service account.
func (g *googleClient) newInstance(t testing.TB, in subnet, machineType string) string {
	t.Helper()
	name := g.name("vm")
	return g.insert(t, "zones/"+g.zone+"/instances", name, &compute.Instance{
		Name: name, MachineType: "zones/" + g.zone + "/machineTypes/" + machineType,
		NetworkInterfaces: []*compute.NetworkInterface{{Network: in.network, Subnetwork: in.id}},
		ShieldedInstanceConfig: &compute.ShieldedInstanceConfig{
			EnableSecureBoot:          true,
			EnableVtpm:                true,
			EnableIntegrityMonitoring: true,
		},
		Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
			SourceImage: "projects/cos-cloud/global/images/family/cos-stable",
		}}},
	})
}

// zonesOffering returns, sorted, the zones of the region that list a machine type.
func (g *googleClient) zonesOffering(t testing.TB, machineType string) (zones []string) {
	t.Helper()
	for _, item := range g.aggregated(t, "machineTypes", `name = "`+machineType+`"`) {
		if zone := path.Base(item.Str("zone")); strings.HasPrefix(zone, g.region+"-") {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	return zones
}

// newBackend makes a backend service with nothing behind it, which needs no health check.
func (g *googleClient) newBackend(t testing.TB, label string) string {
	t.Helper()
	name := g.name(label)
	return g.insert(t, "global/backendServices", name, &compute.BackendService{
		Name:                name,
		Protocol:            "HTTP",
		LoadBalancingScheme: "EXTERNAL_MANAGED",
	})
}

// newURLMap makes a map that no proxy serves. hosts gives each host's backend.
func (g *googleClient) newURLMap(t testing.TB, fallback string, hosts map[string]string) string {
	t.Helper()
	body := &compute.UrlMap{Name: g.name("map"), DefaultService: fallback}
	for host, backend := range hosts {
		matcher := g.name("matcher")
		body.HostRules = append(body.HostRules, &compute.HostRule{Hosts: []string{host}, PathMatcher: matcher})
		body.PathMatchers = append(body.PathMatchers, &compute.PathMatcher{Name: matcher, DefaultService: backend})
	}
	return g.insert(t, "global/urlMaps", body.Name, body)
}

// misrouted has the cloud evaluate a map as it is, and returns the tests that fail.
func (g *googleClient) misrouted(t testing.TB, urlMap string, tests ...*compute.UrlMapTest) []doc {
	t.Helper()
	body := g.get(t, urlMap)
	body["tests"] = tests
	result := g.must(t, request{
		method: http.MethodPost,
		target: urlMap + "/validate",
		body:   doc{"resource": body},
	}).Obj("result")
	if failures := result.List("testFailures"); !result.Bool("loadSucceeded") ||
		!result.Bool("testPassed") && failures == nil {
		t.Fatalf("validating %s: %s", urlMap, result.JSON())
	}
	return result.List("testFailures")
}

func routeTest(host, path, backend string) *compute.UrlMapTest {
	return &compute.UrlMapTest{Host: host, Path: path, Service: backend}
}

const channel = "REGULAR"

// minorOf returns the "1.33" of 1.33.5-gke.500.
func minorOf(gkeVersion string) string { return strings.Join(strings.Split(gkeVersion, ".")[:2], ".") }

// versionStep returns the newest versions of the channel's two newest minors.
func (g *googleClient) versionStep(t testing.TB, location string) (from, to string) {
	t.Helper()
	for _, offer := range g.get(t, g.id("locations/"+location+"/serverConfig")).List("channels") {
		if offer.Str("channel") != channel {
			continue
		}
		versions := offer.Strings("validVersions")
		slices.SortFunc(versions, func(a, b string) int {
			return version.Must(version.NewVersion(b)).Compare(version.Must(version.NewVersion(a)))
		})
		versions = slices.CompactFunc(versions, func(a, b string) bool { return minorOf(a) == minorOf(b) })
		if len(versions) >= 2 {
			return versions[1], versions[0]
		}
	}
	t.Fatalf("the %s channel in %s does not offer two minors", channel, location)
	return "", ""
}

// cluster is one minor behind next.
type cluster struct{ id, network, version, next string }

func (c cluster) pool(name string) string { return c.id + "/nodePools/" + name }

// newCluster makes a zonal cluster with one node in each pool or, with no pools, an Autopilot
// cluster. Neither the control plane nor a node has a public address.
func (g *googleClient) newCluster(t testing.TB, pools ...string) cluster {
	t.Helper()
	in, now := g.newSubnet(t, g.newNetwork(t)), time.Now().UTC()
	location, body := g.zone, &container.Cluster{
		Name: g.name("gke"), Network: path.Base(in.network), Subnetwork: path.Base(in.id),
		ReleaseChannel:     &container.ReleaseChannel{Channel: channel},
		IpAllocationPolicy: &container.IPAllocationPolicy{UseIpAliases: true},
		NetworkConfig:      &container.NetworkConfig{DefaultEnablePrivateNodes: true},
		ControlPlaneEndpointsConfig: &container.ControlPlaneEndpointsConfig{IpEndpointsConfig: &container.IPEndpointsConfig{
			Enabled: true, EnablePublicEndpoint: false, ForceSendFields: []string{"EnablePublicEndpoint"},
			AuthorizedNetworksConfig: &container.MasterAuthorizedNetworksConfig{Enabled: true},
		}},
		// GKE must not upgrade the cluster by itself while a test watches the versions.
		MaintenancePolicy: &container.MaintenancePolicy{Window: &container.MaintenanceWindow{
			MaintenanceExclusions: map[string]container.TimeWindow{
				"test": {StartTime: now.Format(time.RFC3339), EndTime: now.Add(24 * time.Hour).Format(time.RFC3339)},
			},
		}},
	}
	for _, name := range pools {
		body.NodePools = append(body.NodePools, &container.NodePool{
			Name: name, InitialNodeCount: 1, Management: &container.NodeManagement{AutoUpgrade: true, AutoRepair: true},
			Config: &container.NodeConfig{
				MachineType: "e2-medium", DiskSizeGb: 30, OauthScopes: []string{
					"https://www.googleapis.com/auth/devstorage.read_only", "https://www.googleapis.com/auth/logging.write",
					"https://www.googleapis.com/auth/monitoring",
				},
			},
		})
	}
	if len(pools) == 0 {
		location, body.Autopilot = g.region, &container.Autopilot{Enabled: true}
	}
	c := cluster{id: g.id("locations/" + location + "/clusters/" + body.Name), network: in.network}
	c.version, c.next = g.versionStep(t, location)
	body.InitialClusterVersion = c.version
	g.own(t, c.id, nil)
	g.must(t, request{
		method: http.MethodPost,
		target: path.Dir(c.id),
		body:   &container.CreateClusterRequest{Cluster: body},
	})
	return c
}

// versions returns each pool's version by name, and the control plane's under "".
func (g *googleClient) versions(t testing.TB, c cluster) map[string]string {
	t.Helper()
	found := g.get(t, c.id)
	versions := map[string]string{"": found.Str("currentMasterVersion")}
	for _, pool := range found.List("nodePools") {
		versions[pool.Str("name")] = pool.Str("version")
	}
	return versions
}

// nodes returns the name and numeric id of each of the cluster's VMs.
func (g *googleClient) nodes(t testing.TB, c cluster) (nodes []string) {
	t.Helper()
	for _, vm := range g.aggregated(t, "instances", "") {
		inNetwork := func(nic doc) bool { return idOf(nic.Str("network")) == c.network }
		if slices.ContainsFunc(vm.List("networkInterfaces"), inNetwork) {
			nodes = append(nodes, vm.Str("name")+" "+vm.Str("id"))
		}
	}
	slices.Sort(nodes)
	return nodes
}

// countOperations counts the listed operations of one type on a cluster or a pool.
func (g *googleClient) countOperations(t testing.TB, id, operationType string) (count int) {
	t.Helper()
	location, tail, _ := strings.Cut(id, "/clusters/")
	for _, op := range g.get(t, location+"/operations").List("operations") {
		if op.Str("operationType") == operationType && strings.HasSuffix(op.Str("targetLink"), "/clusters/"+tail) {
			count++
		}
	}
	return count
}
