package cloud

import (
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

func nsgRuleSpec(model armnetwork.SecurityRule) nsgrules.Spec {
	p := nsgValue(model.Properties)
	return nsgrules.Spec{
		Name:        nsgValue(model.Name),
		Description: nsgValue(p.Description),
		Priority:    int(nsgValue(p.Priority)),
		Direction:   string(nsgValue(p.Direction)),
		Access:      string(nsgValue(p.Access)),
		Protocol:    string(nsgValue(p.Protocol)),
		Source: nsgrules.SideSpec{
			Prefix:     nsgValue(p.SourceAddressPrefix),
			Prefixes:   nsgValues(p.SourceAddressPrefixes),
			Groups:     nsgGroupIDs(p.SourceApplicationSecurityGroups),
			PortRange:  nsgValue(p.SourcePortRange),
			PortRanges: nsgValues(p.SourcePortRanges),
		},
		Destination: nsgrules.SideSpec{
			Prefix:     nsgValue(p.DestinationAddressPrefix),
			Prefixes:   nsgValues(p.DestinationAddressPrefixes),
			Groups:     nsgGroupIDs(p.DestinationApplicationSecurityGroups),
			PortRange:  nsgValue(p.DestinationPortRange),
			PortRanges: nsgValues(p.DestinationPortRanges),
		},
	}
}

func nsgRuleModel(spec nsgrules.Spec) armnetwork.SecurityRule {
	return armnetwork.SecurityRule{
		Name: &spec.Name,
		Properties: &armnetwork.SecurityRulePropertiesFormat{
			Description:                          nsgOptional(spec.Description),
			Priority:                             new(int32(spec.Priority)),
			Direction:                            new(armnetwork.SecurityRuleDirection(spec.Direction)),
			Access:                               new(armnetwork.SecurityRuleAccess(spec.Access)),
			Protocol:                             new(armnetwork.SecurityRuleProtocol(spec.Protocol)),
			SourceAddressPrefix:                  nsgOptional(spec.Source.Prefix),
			SourceAddressPrefixes:                to.SliceOfPtrs(spec.Source.Prefixes...),
			SourceApplicationSecurityGroups:      nsgGroupModels(spec.Source.Groups),
			SourcePortRange:                      nsgOptional(spec.Source.PortRange),
			SourcePortRanges:                     to.SliceOfPtrs(spec.Source.PortRanges...),
			DestinationAddressPrefix:             nsgOptional(spec.Destination.Prefix),
			DestinationAddressPrefixes:           to.SliceOfPtrs(spec.Destination.Prefixes...),
			DestinationApplicationSecurityGroups: nsgGroupModels(spec.Destination.Groups),
			DestinationPortRange:                 nsgOptional(spec.Destination.PortRange),
			DestinationPortRanges:                to.SliceOfPtrs(spec.Destination.PortRanges...),
		},
	}
}

func nsgGroupIDs(groups []*armnetwork.ApplicationSecurityGroup) []string {
	var ids []string
	for _, group := range groups {
		ids = append(ids, nsgValue(nsgValue(group).ID))
	}
	return ids
}

func nsgGroupModels(ids []string) []*armnetwork.ApplicationSecurityGroup {
	var groups []*armnetwork.ApplicationSecurityGroup
	for _, id := range ids {
		groups = append(groups, &armnetwork.ApplicationSecurityGroup{ID: &id})
	}
	return groups
}

func nsgOptional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func nsgValue[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func nsgValues(pointers []*string) []string {
	var values []string
	for _, pointer := range pointers {
		values = append(values, nsgValue(pointer))
	}
	return values
}
