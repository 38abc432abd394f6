package cloud

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// MachinesBehind returns the machines that have a NIC in the rule's pools, sorted by id and without names.
func MachinesBehind(ctx context.Context, c *azure.Client, ruleID cloudid.Azure) (members []plan.Member, _ error) {
	rule, err := health.ReadRule(ctx, c, ruleID)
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

// Probed returns the members that exist, as their health is read.
func Probed(members []plan.Member, existing plan.Existing) (probed []health.Member) {
	for _, m := range members {
		if existing.Has(m) {
			nics := existing.Machines[plan.Key(m.ID)].NICs
			probed = append(probed, health.Member{Name: m.Name, NICs: nics, URL: m.HealthURL})
		}
	}
	return probed
}
