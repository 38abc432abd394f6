package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

// ErrNetworkGone is Google's own not-found for the network, and for nothing on it.
var ErrNetworkGone = errors.New("the network does not exist")

var networkCollections = map[teardown.Kind]string{
	teardown.Firewall: "firewalls", teardown.Route: "routes", teardown.EndpointGroup: "networkEndpointGroups",
	teardown.VM: "instances", teardown.ForwardingRule: "forwardingRules", teardown.NetworkAttachment: "networkAttachments",
	teardown.Address: "addresses", teardown.BackendService: "backendServices", teardown.InstanceGroup: "instanceGroups",
	teardown.Router: "routers", teardown.VPNGateway: "vpnGateways", teardown.ClassicVPNGateway: "targetVpnGateways",
	teardown.PacketMirroring: "packetMirrorings", teardown.ServiceAttachment: "serviceAttachments",
}

// NetworkReport is what holds on to a network.
type NetworkReport struct {
	teardown.Plan
	// Unseen has an error for each list of blockers that could not be read.
	Unseen []error
}

// SurveyNetwork reports what a sweep would find now. It changes nothing.
func SurveyNetwork(ctx context.Context, c *google.Client, network, successor teardown.Network, rules teardown.Rules) (NetworkReport, error) {
	custody, err := custodyOfGoing(ctx, c, network, successor)
	if err != nil {
		return NetworkReport{}, err
	}
	var survey *networkSurvey
	err = await.Read(ctx, "a whole view of network "+network.Label(), func() (err error) {
		survey, err = startNetworkSurvey(ctx, c, network, custody.project, rules)
		return err
	})
	if err != nil {
		return NetworkReport{}, err
	}
	return survey.finish(ctx), nil
}

// FindNetwork returns ErrNetworkGone if the network does not exist.
func FindNetwork(ctx context.Context, c *google.Client, network teardown.Network) error {
	_, err := readNetwork(ctx, c, network)
	return err
}

// IsSharedVPCHost reports whether other projects may use this project's networks.
func IsSharedVPCHost(ctx context.Context, c *google.Client, project string) (bool, error) {
	target := "projects/" + url.PathEscape(project)
	found, err := google.Read(ctx, c, target, google.ComputeJSON[struct{ XpnProjectStatus string }](ctx, http.MethodGet, target, nil, nil))
	return found.XpnProjectStatus == "HOST", err
}

type networkDocument struct {
	ID, Name, SelfLink, FirewallPolicy string
	AutoCreateSubnetworks              bool
	Subnetworks                        []string
	Peerings                           []struct{ Name string }
}

func readNetwork(ctx context.Context, c *google.Client, network teardown.Network) (networkDocument, error) {
	found, err := google.Read(ctx, c, "network "+network.Label(), google.ComputeJSON[networkDocument](ctx, http.MethodGet, network.String(), nil, nil))
	if google.IsNotFound(err) {
		return found, ErrNetworkGone
	}
	return found, err
}

// networkSurvey is one look at a network, which reads each collection at most once.
type networkSurvey struct {
	client   *google.Client
	project  string
	rules    teardown.Rules
	existing teardown.Inventory
	listed   []teardown.Kind
}

// startNetworkSurvey reads what the verdict rests on, and fails unless it has seen all of that.
// Users are read after the matches, so that a rule that came with a new VM is never seen without it.
func startNetworkSurvey(ctx context.Context, c *google.Client, network teardown.Network, project string, rules teardown.Rules) (*networkSurvey, error) {
	found, err := readNetwork(ctx, c, network)
	if err != nil {
		return nil, err
	}
	s := &networkSurvey{client: c, project: project, rules: rules}
	s.existing = teardown.Inventory{Link: found.SelfLink, Subnets: found.Subnetworks, Items: found.blockers()}
	if err := networkFailure(s.list(ctx, rules.Kinds()...)); err != nil || s.plan().Verdict == teardown.Done {
		return s, err
	}
	if s.existing.SharedVPCHost, err = IsSharedVPCHost(ctx, c, s.project); err != nil {
		return nil, fmt.Errorf("asking whether %s is a Shared VPC host: %w", s.project, err)
	}
	return s, networkFailure(s.list(ctx, teardown.VM, teardown.ForwardingRule, teardown.NetworkAttachment, teardown.Address))
}

func (s *networkSurvey) plan() teardown.Plan { return teardown.Decide(s.existing, s.rules) }

// finish reads the other collections. They only add names to the report, so one that cannot be read stops nothing.
func (s *networkSurvey) finish(ctx context.Context) NetworkReport {
	var rest []teardown.Kind
	for kind := range networkCollections {
		if !slices.Contains(s.listed, kind) {
			rest = append(rest, kind)
		}
	}
	slices.Sort(rest)
	unseen := s.list(ctx, rest...)
	return NetworkReport{Plan: s.plan(), Unseen: unseen}
}

// list adds the items of kinds to the inventory, and returns an error for each kind that it did not see whole.
func (s *networkSurvey) list(ctx context.Context, kinds ...teardown.Kind) []error {
	items, errs := make([][]teardown.Item, len(kinds)), make([]error, len(kinds))
	var group sync.WaitGroup
	for i, kind := range kinds {
		group.Go(func() {
			if items[i], errs[i] = listNetworkItems(ctx, s.client, s.project, kind); errs[i] != nil {
				errs[i] = fmt.Errorf("listing %s: %w", networkCollections[kind], errs[i])
			}
		})
	}
	group.Wait()
	s.listed = append(s.listed, kinds...)
	s.existing.Items = append(s.existing.Items, slices.Concat(items...)...)
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

func listNetworkItems(ctx context.Context, c *google.Client, project string, kind teardown.Kind) (items []teardown.Item, err error) {
	var listing google.Listing[json.RawMessage]
	if kind == teardown.Firewall || kind == teardown.Route {
		listing, err = google.ListGlobalJSON(ctx, c, project, networkCollections[kind])
	} else {
		listing, err = google.ListAggregatedJSON(ctx, c, project, networkCollections[kind])
	}
	for scope, members := range listing.Items {
		for _, listed := range members {
			found, err := networkItems(kind, scope, listed)
			if err != nil {
				return nil, err
			}
			items = append(items, found...)
		}
	}
	if err == nil && len(listing.Unreachable) > 0 {
		err = await.Fault(fmt.Errorf("%s could not be reached", strings.Join(listing.Unreachable, ", ")), 0)
	}
	return items, err
}

// networkFailure makes one error of those of calls made side by side. It is one that waiting may
// cure only if they all are, and then asks for the longest of their pauses.
func networkFailure(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if lasting := slices.DeleteFunc(slices.Clone(errs), await.IsTransient); len(lasting) > 0 {
		return errors.Join(lasting...)
	}
	slices.SortStableFunc(errs, func(a, b error) int { return cmp.Compare(await.RetryAfter(b), await.RetryAfter(a)) })
	return errors.Join(errs...)
}

// blockers are those that the network's own document shows.
func (n networkDocument) blockers() []teardown.Item {
	var items []teardown.Item
	add := func(kind teardown.Kind, scope, name string) {
		items = append(items, teardown.Item{Kind: kind, Scope: scope, Name: name, Links: []string{n.SelfLink}})
	}
	for _, peering := range n.Peerings {
		add(teardown.Peering, "global", peering.Name)
	}
	if n.FirewallPolicy != "" {
		add(teardown.FirewallPolicy, "global", path.Base(n.FirewallPolicy))
	}
	for _, link := range n.Subnetworks {
		// An auto mode network takes the subnets that bear its name with it.
		if subnet, err := cloudid.ParseGoogle(link, "subnetworks"); err == nil && (!n.AutoCreateSubnetworks || subnet.Name != n.Name) {
			add(teardown.Subnet, subnet.Scope, subnet.Name)
		}
	}
	return items
}

// networkMember has the fields, of any Compute resource, that tie it to a network.
type networkMember struct {
	Name                    string
	ID                      uint64 `json:"id,string"`
	Network                 networkReference
	Subnetwork              string
	Subnetworks, NatSubnets []string

	// Of a VM.
	Status            string
	NetworkInterfaces []struct{ Network, Subnetwork string }
	// Of a route.
	RouteType, NextHopNetwork, NextHopPeering, NextHopHub string
	// Of an address.
	Purpose string
	// Of a network attachment.
	ConnectionEndpoints []struct{ Status, IPAddress, ProjectIDOrNum string }
}

// networkReference is a link, which a packet mirroring policy wraps in an object.
type networkReference struct{ URL string }

func (r *networkReference) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &r.URL) == nil {
		return nil
	}
	return json.Unmarshal(text, (*struct{ URL string })(r))
}

func networkItems(kind teardown.Kind, scope string, listed json.RawMessage) (items []teardown.Item, err error) {
	var m networkMember
	if err := json.Unmarshal(listed, &m); err != nil {
		return nil, err
	}
	// Cloud Run has no VM in the network. It holds addresses of this purpose for as long as it uses a subnet.
	if kind == teardown.Address && m.Purpose == "SERVERLESS" {
		kind = teardown.ServerlessAddress
	}
	links := slices.Concat([]string{m.Network.URL, m.Subnetwork}, m.Subnetworks, m.NatSubnets)
	for _, nic := range m.NetworkInterfaces {
		links = append(links, nic.Network, nic.Subnetwork)
	}
	items = []teardown.Item{{
		Kind: kind, Scope: scope, Name: m.Name, ID: m.ID, Links: links,
		Derived:  m.NextHopNetwork+m.NextHopPeering+m.NextHopHub != "" || m.RouteType != "" && m.RouteType != "STATIC",
		Stopping: slices.Contains([]string{"PENDING_STOP", "STOPPING", "DEPROVISIONING"}, m.Status),
	}}
	if kind.Deletable() {
		items[0].Definition, err = networkDefinition(listed)
	}
	// An attachment's connections are the only sign of the VMs that other projects have put in the network.
	for _, endpoint := range m.ConnectionEndpoints {
		if endpoint.Status == "ACCEPTED" {
			name := fmt.Sprintf("at %s from project %s, through the attachment %s", endpoint.IPAddress, endpoint.ProjectIDOrNum, m.Name)
			items = append(items, teardown.Item{Kind: teardown.VM, Scope: scope, Name: name, Links: links})
		}
	}
	return items, err
}
