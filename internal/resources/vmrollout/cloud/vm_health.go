package cloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// HealthRuleType is the resource type of a load balancing rule, for cloudid.ParseAzure.
const HealthRuleType = "Microsoft.Network/loadBalancers/loadBalancingRules"

// ReadHealthRule returns the zero Rule if the rule or its load balancer does not exist.
func ReadHealthRule(ctx context.Context, c *azure.Client, id cloudid.Azure) (vmrollout.Rule, error) {
	var rule vmrollout.Rule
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
		rule = vmrollout.Rule{Exists: true, HasProbe: azure.Value(azure.Value(p.Probe).ID) != "", Gateway: gateway}
		for _, pool := range append(p.BackendAddressPools, p.BackendAddressPool) {
			pools[vmrollout.Key(azure.Value(azure.Value(pool).ID))] = true
		}
	}
	for _, pool := range azure.Value(lb.Properties).BackendAddressPools {
		if pool != nil && pools[vmrollout.Key(azure.Value(pool.ID))] {
			for _, member := range azure.Value(pool.Properties).BackendIPConfigurations {
				rule.NICs = append(rule.NICs, healthNIC(azure.Value(azure.Value(member).ID)))
			}
		}
	}
	return rule, nil
}

func healthNIC(ipConfigurationID string) string {
	nic, _, _ := strings.Cut(vmrollout.Key(ipConfigurationID), "/ipconfigurations/")
	return nic
}

// MachinesBehind returns the ids of the machines that have a NIC in the rule's pools.
func MachinesBehind(ctx context.Context, c *azure.Client, rule vmrollout.Rule) ([]string, error) {
	var machines []string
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
		if vm != "" && !slices.ContainsFunc(machines, func(other string) bool { return strings.EqualFold(other, vm) }) {
			machines = append(machines, vm)
		}
	}
	return machines, nil
}

// ReadHealth takes one reading of a rule.
func ReadHealth(ctx context.Context, c *azure.Client, rule cloudid.Azure) (reading vmrollout.Reading, err error) {
	err = await.Read(ctx, "the health of "+rule.Label(), func() error {
		reading, err = askHealth(ctx, c, rule)
		return err
	})
	return reading, err
}

func askHealth(ctx context.Context, c *azure.Client, rule cloudid.Azure) (vmrollout.Reading, error) {
	type rules = armnetwork.LoadBalancerLoadBalancingRulesClient
	type reply = armnetwork.LoadBalancerLoadBalancingRulesClientHealthResponse
	op, err := azure.Begin(ctx, c, rule, armnetwork.NewLoadBalancerLoadBalancingRulesClient,
		func(client *rules) (*runtime.Poller[reply], error) {
			return client.BeginHealth(ctx, rule.ResourceGroup(), rule.Parent().Name(), rule.Name(), nil)
		})
	var health reply
	if err == nil {
		health, err = op.Wait(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the health of %s: %w", rule.Label(), err)
	}
	reading := vmrollout.Reading{}
	for _, address := range health.LoadBalancerBackendAddresses {
		if address == nil || address.NetworkInterfaceIPConfigurationID == nil {
			continue
		}
		nic, reason := healthNIC(*address.NetworkInterfaceIPConfigurationID), ""
		if address.Reason != nil {
			reason = *address.Reason
		}
		reading[nic] = append(reading[nic], reason)
	}
	return reading, nil
}
