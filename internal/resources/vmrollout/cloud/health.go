package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// HealthRuleType is the resource type of a load balancing rule, for cloudid.ParseAzure.
const HealthRuleType = "Microsoft.Network/loadBalancers/loadBalancingRules"

type (
	rules       = armnetwork.LoadBalancerLoadBalancingRulesClient
	healthReply = armnetwork.LoadBalancerLoadBalancingRulesClientHealthResponse
)

// ReadHealthRule returns the zero Rule if the rule or its load balancer does not exist.
func ReadHealthRule(ctx context.Context, c *azure.Client, id cloudid.Azure) (rule plan.Rule, _ error) {
	lb, err := c.ReadLoadBalancer(ctx, id)
	if err != nil && !azure.IsNotFound(err) {
		return rule, err
	}
	gateway := strings.EqualFold(string(azure.Value(azure.Value(lb.SKU).Name)), "Gateway")
	pools := map[string]bool{}
	for _, r := range azure.Value(lb.Properties).LoadBalancingRules {
		if !strings.EqualFold(azure.Value(azure.Value(r).Name), id.Name()) {
			continue
		}
		p := azure.Value(r.Properties)
		rule = plan.Rule{Exists: true, HasProbe: azure.Value(azure.Value(p.Probe).ID) != "", Gateway: gateway}
		for _, pool := range append(p.BackendAddressPools, p.BackendAddressPool) {
			pools[plan.Key(azure.Value(azure.Value(pool).ID))] = true
		}
	}
	for _, pool := range azure.Value(lb.Properties).BackendAddressPools {
		if pool != nil && pools[plan.Key(azure.Value(pool.ID))] {
			for _, member := range azure.Value(pool.Properties).BackendIPConfigurations {
				rule.NICs = append(rule.NICs, healthNIC(azure.Value(azure.Value(member).ID)))
			}
		}
	}
	return rule, nil
}

func healthNIC(ipConfigurationID string) string {
	nic, _, _ := strings.Cut(plan.Key(ipConfigurationID), "/ipconfigurations/")
	return nic
}

// MachinesBehind returns the machines that have a NIC in the rule's pools, sorted by id and without names.
func MachinesBehind(ctx context.Context, c *azure.Client, ruleID cloudid.Azure) (members []plan.Member, _ error) {
	rule, err := ReadHealthRule(ctx, c, ruleID)
	if err != nil {
		return nil, err
	}
	for _, text := range rule.NICs {
		id, notStandalone := cloudid.ParseAzure(text, cloudid.NICType)
		if notStandalone != nil {
			continue // a NIC of a scale set
		}
		nic, err := c.ReadNIC(ctx, id)
		if err != nil {
			return nil, err
		}
		vm := azure.Value(azure.Value(azure.Value(nic.Properties).VirtualMachine).ID)
		if vm != "" {
			members = append(members, plan.Member{ID: vm})
		}
	}
	if len(members) == 0 {
		return nil, errors.New("the load balancing rule does not exist, or its backend pool holds no virtual machine")
	}
	slices.SortFunc(members, func(a, b plan.Member) int { return strings.Compare(plan.Key(a.ID), plan.Key(b.ID)) })
	return slices.CompactFunc(members, func(a, b plan.Member) bool { return plan.Key(a.ID) == plan.Key(b.ID) }), nil
}

// ReadHealth takes one reading of a rule.
func ReadHealth(ctx context.Context, c *azure.Client, rule cloudid.Azure) (reading plan.Reading, err error) {
	err = await.Read(ctx, "the health of "+rule.Label(), func() error {
		reading, err = askHealth(ctx, c, rule)
		return err
	})
	return reading, err
}

func askHealth(ctx context.Context, c *azure.Client, rule cloudid.Azure) (plan.Reading, error) {
	op, err := azure.Begin(ctx, c, rule, armnetwork.NewLoadBalancerLoadBalancingRulesClient,
		func(client *rules) (*runtime.Poller[healthReply], error) {
			return client.BeginHealth(ctx, rule.ResourceGroup(), rule.Parent().Name(), rule.Name(), nil)
		})
	var health healthReply
	if err == nil {
		health, err = op.Wait(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the health of %s: %w", rule.Label(), err)
	}
	reading := plan.Reading{}
	for _, address := range health.LoadBalancerBackendAddresses {
		nic := healthNIC(azure.Value(azure.Value(address).NetworkInterfaceIPConfigurationID))
		reading[nic] = append(reading[nic], azure.Value(azure.Value(address).Reason))
	}
	return reading, nil
}
