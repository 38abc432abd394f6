package nsgruleset

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"

	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
)

// NewList returns the list resource, which finds a rule set for each NSG that has rules to import.
func NewList() list.ListResource { return kit.NewList(spec(), ruleSet{}, kit.AzureFilter) }

func (ruleSet) List(ctx context.Context, call *kit.Call, subscription, group string) ([]string, error) {
	return call.Azure.ListSecurityGroups(ctx, subscription, group)
}
