package lbbindings

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"

	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
)

// NewList returns the list resource, which finds the load balancers that have a NIC bound.
func NewList() list.ListResource { return kit.NewList[model](spec(), lbBindings{}, kit.AzureFilter) }

func (lbBindings) List(ctx context.Context, call *kit.Call, subscription, group string) ([]string, error) {
	return call.Azure.ListLoadBalancers(ctx, subscription, group)
}
