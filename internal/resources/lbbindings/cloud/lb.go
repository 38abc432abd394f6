// Package cloud holds the reads and the apply loop of bindings.
package cloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

// The types of a binding's targets, for cloudid.ParseAzure.
const (
	LBPoolType    = cloudid.LBType + "/backendAddressPools"
	LBNATRuleType = cloudid.LBType + "/inboundNatRules"
)

// lbDocument is the part of a load balancer that bindings depend on. It is never written.
// It is read raw because armnetwork's rules lack allowBackendPortConflict.
type lbDocument struct {
	ID         string
	SKU        struct{ Name string }
	Properties struct {
		FrontendIPConfigurations []lbFrontend
		BackendAddressPools      []lbPool
		LoadBalancingRules       []lbRule
		InboundNatRules          []lbRule
	}
}

type lbFrontend struct {
	Properties struct{ Subnet lbReference }
}

type lbReference struct{ ID string }

type lbPool struct {
	ID         string
	Properties struct {
		BackendIPConfigurations      []lbReference
		LoadBalancerBackendAddresses []lbAddress
		SyncMode                     string
	}
}

// lbAddress is a member of a pool. Those that are NICs are listed here too.
type lbAddress struct {
	Properties struct{ NetworkInterfaceIPConfiguration lbReference }
}

// lbRule is a load-balancing rule or an inbound NAT rule.
type lbRule struct {
	ID         string
	Properties struct {
		Protocol                 string
		BackendPort              int
		EnableFloatingIP         bool
		AllowBackendPortConflict bool
		FrontendPortRangeStart   int
		BackendAddressPool       lbReference
		BackendAddressPools      []lbReference
		BackendIPConfiguration   lbReference
	}
}

// ReadLBTargets reads a load balancer's pools and NAT rules.
func ReadLBTargets(ctx context.Context, c *azure.Client, id cloudid.Azure) (nicbindings.LoadBalancer, error) {
	var doc lbDocument
	if err := c.Get(ctx, azure.Request{ID: id}, &doc); err != nil {
		return nicbindings.LoadBalancer{}, err
	}
	return nicbindings.LoadBalancer{ID: id.String(), Kind: doc.kind(), Targets: doc.targets()}, nil
}

// ReadLBKinds reads the kinds of the other load balancers that could forbid a change. One that the
// caller may not read is left out, and so left to Azure.
func ReadLBKinds(ctx context.Context, c *azure.Client, existing nicbindings.Existing, change nicbindings.Change) (map[string]nicbindings.Kind, error) {
	if existing.LoadBalancer.Kind == "" {
		return nil, nil
	}
	kinds := map[string]nicbindings.Kind{}
	for _, key := range nicbindings.Neighbours(existing, change) {
		id, err := cloudid.ParseAzure(key, cloudid.LBType)
		if err != nil {
			return nil, err
		}
		lb, err := ReadLBTargets(ctx, c, id)
		if err != nil && !azure.IsNotFound(err) && !azure.HasCode(err, "AuthorizationFailed") {
			return nil, fmt.Errorf("reading load balancer %s: %w", id.Label(), err)
		}
		kinds[key] = lb.Kind
	}
	return kinds, nil
}

// kind goes by the frontends, which are all public or all private. Azure does not say how a gateway
// load balancer counts.
func (doc lbDocument) kind() nicbindings.Kind {
	switch frontends := doc.Properties.FrontendIPConfigurations; {
	case len(frontends) == 0 || strings.EqualFold(doc.SKU.Name, "Gateway"):
		return ""
	case frontends[0].Properties.Subnet.ID != "":
		return nicbindings.Internal
	}
	return nicbindings.Public
}

func (doc lbDocument) targets() map[string]nicbindings.Target {
	targets := map[string]nicbindings.Target{}
	rules := slices.Concat(doc.Properties.LoadBalancingRules, doc.Properties.InboundNatRules)
	for _, pool := range doc.Properties.BackendAddressPools {
		target := nicbindings.Target{ID: pool.ID, Indirect: pool.ipBased()}
		for _, member := range pool.Properties.BackendIPConfigurations {
			target.Members = append(target.Members, member.ID)
		}
		for _, rule := range rules {
			if rule.serves(pool.ID) {
				target.Listeners = append(target.Listeners, rule.listeners()...)
			}
		}
		targets[nicbindings.Fold(pool.ID)] = target
	}
	for _, rule := range doc.Properties.InboundNatRules {
		target := nicbindings.Target{
			ID: rule.ID, Listeners: rule.listeners(),
			Indirect: rule.Properties.FrontendPortRangeStart != 0 || rule.Properties.BackendAddressPool.ID != "",
		}
		if holder := rule.Properties.BackendIPConfiguration.ID; holder != "" {
			target.Members = []string{holder}
		}
		targets[nicbindings.Fold(rule.ID)] = target
	}
	return targets
}

func (p lbPool) ipBased() bool {
	byAddress := func(a lbAddress) bool { return a.Properties.NetworkInterfaceIPConfiguration.ID == "" }
	return len(p.Properties.BackendIPConfigurations) == 0 &&
		(p.Properties.SyncMode != "" || slices.ContainsFunc(p.Properties.LoadBalancerBackendAddresses, byAddress))
}

func (r lbRule) serves(poolID string) bool {
	isPool := func(reference lbReference) bool { return strings.EqualFold(reference.ID, poolID) }
	return isPool(r.Properties.BackendAddressPool) || slices.ContainsFunc(r.Properties.BackendAddressPools, isPool)
}

// listeners returns the backend port that the rule needs for itself. With floating IP, traffic
// keeps the frontend's address, so the port can be shared. Port 0 stands for all ports.
func (r lbRule) listeners() []nicbindings.Listener {
	p := r.Properties
	if p.EnableFloatingIP || p.AllowBackendPortConflict || p.BackendPort == 0 {
		return nil
	}
	return []nicbindings.Listener{{Rule: r.ID, Protocol: p.Protocol, Port: p.BackendPort}}
}
