// Package cloud holds the reads and the apply loop of a network clean-up.
package cloud

import (
	"context"
	"path"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

// Find returns the network's own id, which never gives the project by number.
func Find(ctx context.Context, c *google.Client, network cloudid.Google) (cloudid.Google, error) {
	found, err := readNetwork(ctx, c, network)
	if err != nil {
		return network, err
	}
	return plan.ParseNetwork(found.SelfLink)
}

// Resolve is Find, with no request for an id that is the network's own already.
func Resolve(ctx context.Context, c *google.Client, network cloudid.Google) (cloudid.Google, error) {
	if cloudid.IsProjectNumber(network.Project) {
		return Find(ctx, c, network)
	}
	return network, nil
}

// IsSharedVPCHost reports whether other projects may use this project's networks.
func IsSharedVPCHost(ctx context.Context, c *google.Client, project string) (bool, error) {
	found, err := google.Read(ctx, c, "project "+project, func(s *google.Services) (*compute.Project, error) {
		// The project's metadata holds keys.
		return s.Compute.Projects.Get(project).Fields("kind,xpnProjectStatus").Context(ctx).Do()
	})
	return err == nil && found.XpnProjectStatus == "HOST", err
}

func readNetwork(ctx context.Context, c *google.Client, network cloudid.Google) (*compute.Network, error) {
	found, err := google.Read(ctx, c, "network "+network.Label(), func(s *google.Services) (*compute.Network, error) {
		return s.Compute.Networks.Get(network.Project, network.Name).Context(ctx).Do()
	})
	if google.IsNotFound(err) {
		return nil, finding.ErrGone
	}
	return found, err
}

// inventoryOf holds the blockers that the network's own document shows.
func inventoryOf(n *compute.Network) plan.Inventory {
	existing := plan.Inventory{Link: n.SelfLink, Subnets: n.Subnetworks}
	add := func(kind plan.Kind, scope, name string) {
		existing.Items = append(existing.Items, plan.Item{Kind: kind, Scope: scope, Name: name, Links: []string{n.SelfLink}})
	}
	for _, peering := range n.Peerings {
		add(plan.Peering, "global", peering.Name)
	}
	if n.FirewallPolicy != "" {
		add(plan.FirewallPolicy, "global", path.Base(n.FirewallPolicy))
	}
	for _, link := range n.Subnetworks {
		subnet, err := cloudid.ParseGoogle(link, "subnetworks")
		// An auto mode network takes the subnets that bear its name with it.
		if err == nil && (!n.AutoCreateSubnetworks || subnet.Name != n.Name) {
			add(plan.Subnet, subnet.Scope, subnet.Name)
		}
	}
	return existing
}
