package health

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

// RuleType is the resource type of a load balancing rule, for cloudid.ParseAzure.
const RuleType = "Microsoft.Network/loadBalancers/loadBalancingRules"

type (
	rules       = armnetwork.LoadBalancerLoadBalancingRulesClient
	healthReply = armnetwork.LoadBalancerLoadBalancingRulesClientHealthResponse
)

// ReadRule returns the zero Rule if the rule or its load balancer does not exist.
func ReadRule(ctx context.Context, c *azure.Client, id cloudid.Azure) (rule gate.Rule, _ error) {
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
		rule = gate.Rule{Exists: true, HasProbe: azure.Value(azure.Value(p.Probe).ID) != "", Gateway: gateway}
		for _, pool := range append(p.BackendAddressPools, p.BackendAddressPool) {
			pools[strings.ToLower(azure.Value(azure.Value(pool).ID))] = true
		}
	}
	for _, pool := range azure.Value(lb.Properties).BackendAddressPools {
		if pool != nil && pools[strings.ToLower(azure.Value(pool.ID))] {
			for _, member := range azure.Value(pool.Properties).BackendIPConfigurations {
				rule.NICs = append(rule.NICs, nicOf(azure.Value(azure.Value(member).ID)))
			}
		}
	}
	return rule, nil
}

func nicOf(ipConfigurationID string) string {
	nic, _, _ := strings.Cut(strings.ToLower(ipConfigurationID), "/ipconfigurations/")
	return nic
}

// reasons is one answer of a rule: those given for each NIC, by its id in lower case.
type reasons map[string][]string

func (r reasons) names(m Member) bool {
	return slices.ContainsFunc(m.NICs, func(nic string) bool { return len(r[strings.ToLower(nic)]) > 0 })
}

// of returns gate.Healthy if every address of the member is, and otherwise what is wrong, if Azure says.
func (r reasons) of(m Member) (reason string) {
	for _, nic := range m.NICs {
		for _, given := range r[strings.ToLower(nic)] {
			if given != gate.Healthy {
				return given
			}
			reason = given
		}
	}
	return reason
}

// statusOf takes an empty reason for a machine that is stopped.
func statusOf(reason string) gate.Status {
	probeFails := strings.HasPrefix(reason, "Down_Probe_")
	certain := probeFails || slices.Contains([]string{gate.Healthy, "Up_Probe_AllDownIsUp", ""}, reason)
	return gate.Status{Reason: reason, Current: probeFails, MayServe: !certain}
}

func askRule(ctx context.Context, c *azure.Client, rule cloudid.Azure) (reasons, error) {
	op, err := azure.Begin(ctx, c, rule, armnetwork.NewLoadBalancerLoadBalancingRulesClient,
		func(client *rules) (*runtime.Poller[healthReply], error) {
			return client.BeginHealth(ctx, rule.ResourceGroup(), rule.Parent().Name(), rule.Name(), nil)
		})
	var health healthReply
	if err == nil {
		health, err = op.Wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	reading := reasons{}
	for _, address := range health.LoadBalancerBackendAddresses {
		nic := nicOf(azure.Value(azure.Value(address).NetworkInterfaceIPConfigurationID))
		reading[nic] = append(reading[nic], azure.Value(azure.Value(address).Reason))
	}
	return reading, nil
}
