package cloud

import (
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

func ruleSpec(model armnetwork.SecurityRule) plan.Spec {
	p := azure.Value(model.Properties)
	return plan.Spec{
		Name:        azure.Value(model.Name),
		Description: azure.Value(p.Description),
		Priority:    int(azure.Value(p.Priority)),
		Direction:   string(azure.Value(p.Direction)),
		Access:      string(azure.Value(p.Access)),
		Protocol:    string(azure.Value(p.Protocol)),
		Source: plan.SideSpec{
			Prefix:     azure.Value(p.SourceAddressPrefix),
			Prefixes:   values(p.SourceAddressPrefixes),
			Groups:     groupIDs(p.SourceApplicationSecurityGroups),
			PortRange:  azure.Value(p.SourcePortRange),
			PortRanges: values(p.SourcePortRanges),
		},
		Destination: plan.SideSpec{
			Prefix:     azure.Value(p.DestinationAddressPrefix),
			Prefixes:   values(p.DestinationAddressPrefixes),
			Groups:     groupIDs(p.DestinationApplicationSecurityGroups),
			PortRange:  azure.Value(p.DestinationPortRange),
			PortRanges: values(p.DestinationPortRanges),
		},
	}
}

func ruleModel(spec plan.Spec) armnetwork.SecurityRule {
	return armnetwork.SecurityRule{
		Name: &spec.Name,
		Properties: &armnetwork.SecurityRulePropertiesFormat{
			Description:                          optional(spec.Description),
			Priority:                             new(int32(spec.Priority)),
			Direction:                            new(armnetwork.SecurityRuleDirection(spec.Direction)),
			Access:                               new(armnetwork.SecurityRuleAccess(spec.Access)),
			Protocol:                             new(armnetwork.SecurityRuleProtocol(spec.Protocol)),
			SourceAddressPrefix:                  optional(spec.Source.Prefix),
			SourceAddressPrefixes:                to.SliceOfPtrs(spec.Source.Prefixes...),
			SourceApplicationSecurityGroups:      groupModels(spec.Source.Groups),
			SourcePortRange:                      optional(spec.Source.PortRange),
			SourcePortRanges:                     to.SliceOfPtrs(spec.Source.PortRanges...),
			DestinationAddressPrefix:             optional(spec.Destination.Prefix),
			DestinationAddressPrefixes:           to.SliceOfPtrs(spec.Destination.Prefixes...),
			DestinationApplicationSecurityGroups: groupModels(spec.Destination.Groups),
			DestinationPortRange:                 optional(spec.Destination.PortRange),
			DestinationPortRanges:                to.SliceOfPtrs(spec.Destination.PortRanges...),
		},
	}
}

func groupIDs(groups []*armnetwork.ApplicationSecurityGroup) []string {
	var ids []string
	for _, group := range groups {
		ids = append(ids, azure.Value(azure.Value(group).ID))
	}
	return ids
}

func groupModels(ids []string) []*armnetwork.ApplicationSecurityGroup {
	var groups []*armnetwork.ApplicationSecurityGroup
	for _, id := range ids {
		groups = append(groups, &armnetwork.ApplicationSecurityGroup{ID: &id})
	}
	return groups
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func values(pointers []*string) []string {
	var values []string
	for _, pointer := range pointers {
		values = append(values, azure.Value(pointer))
	}
	return values
}
