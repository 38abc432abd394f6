package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// HealthRuleType is the resource type of a load balancing rule, for ParseID.
const HealthRuleType = "Microsoft.Network/loadBalancers/loadBalancingRules"

type healthBalancer struct {
	SKU struct {
		Name string `json:"name"`
	} `json:"sku"`
	Properties struct {
		Rules []struct {
			Name       string `json:"name"`
			Properties struct {
				Probe vmReference   `json:"probe"`
				Pool  vmReference   `json:"backendAddressPool"`
				Pools []vmReference `json:"backendAddressPools"`
			} `json:"properties"`
		} `json:"loadBalancingRules"`
		Pools []struct {
			ID         string `json:"id"`
			Properties struct {
				Members []vmReference `json:"backendIPConfigurations"`
			} `json:"properties"`
		} `json:"backendAddressPools"`
	} `json:"properties"`
}

// ReadHealthRule returns the zero Rule if the rule or its load balancer does not exist.
func (c *Client) ReadHealthRule(ctx context.Context, id ID) (vmrollout.Rule, error) {
	var lb healthBalancer
	var rule vmrollout.Rule
	if err := c.get(ctx, request{id: id.Root(), apiVersion: networkAPI}, &lb); err != nil && !IsNotFound(err) {
		return rule, err
	}
	var pools []vmReference
	for _, r := range lb.Properties.Rules {
		if strings.EqualFold(r.Name, id.Name()) {
			rule = vmrollout.Rule{Exists: true, HasProbe: r.Properties.Probe.ID != "", Gateway: strings.EqualFold(lb.SKU.Name, "Gateway")}
			pools = slices.Concat(r.Properties.Pools, []vmReference{r.Properties.Pool})
		}
	}
	for _, pool := range lb.Properties.Pools {
		if slices.ContainsFunc(pools, func(used vmReference) bool { return strings.EqualFold(used.ID, pool.ID) }) {
			for _, member := range pool.Properties.Members {
				rule.NICs = append(rule.NICs, healthNIC(member.ID))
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
func (c *Client) MachinesBehind(ctx context.Context, rule vmrollout.Rule) ([]string, error) {
	var machines []string
	for _, text := range rule.NICs {
		id, notStandalone := ParseID(text, "Microsoft.Network/networkInterfaces")
		if notStandalone != nil {
			continue // a NIC of a scale set
		}
		var nic struct {
			Properties struct {
				VirtualMachine vmReference `json:"virtualMachine"`
			} `json:"properties"`
		}
		if err := c.get(ctx, request{id: id, apiVersion: networkAPI}, &nic); err != nil {
			return nil, err
		}
		vm := nic.Properties.VirtualMachine.ID
		if vm != "" && !slices.ContainsFunc(machines, func(other string) bool { return strings.EqualFold(other, vm) }) {
			machines = append(machines, vm)
		}
	}
	return machines, nil
}

// ReadHealth takes one reading of a rule.
func (c *Client) ReadHealth(ctx context.Context, rule ID) (reading vmrollout.Reading, err error) {
	err = await.Read(ctx, "the health of "+rule.Label(), func() error {
		reading, err = c.askHealth(ctx, rule)
		return err
	})
	return reading, err
}

func (c *Client) askHealth(ctx context.Context, rule ID) (vmrollout.Reading, error) {
	body, err := c.run(ctx, request{method: http.MethodPost, id: rule, action: "health", apiVersion: networkAPI})
	if err != nil {
		return nil, fmt.Errorf("reading the health of %s: %w", rule.Label(), err)
	}
	reading := vmrollout.Reading{}
	if len(body) == 0 {
		return reading, nil
	}
	var health armnetwork.LoadBalancerHealthPerRule
	if err := json.Unmarshal(body, &health); err != nil {
		return nil, fmt.Errorf("decoding the health of %s: %w", rule.Label(), err)
	}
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
