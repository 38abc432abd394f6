package azure

import (
	"context"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/await"
)

// ListLoadBalancers returns the sorted ids of those in a resource group, or in all if group is empty.
func (c *Client) ListLoadBalancers(ctx context.Context, subscription, group string) ([]string, error) {
	return list(ctx, c, subscription, armnetwork.NewLoadBalancersClient,
		func(client *armnetwork.LoadBalancersClient) (ids []string, err error) {
			add := func(page armnetwork.LoadBalancerListResult) {
				for _, lb := range page.Value {
					ids = append(ids, Value(Value(lb).ID))
				}
			}
			if group == "" {
				err = eachPage(ctx, client.NewListAllPager(nil),
					func(page armnetwork.LoadBalancersClientListAllResponse) { add(page.LoadBalancerListResult) })
			} else {
				err = eachPage(ctx, client.NewListPager(group, nil),
					func(page armnetwork.LoadBalancersClientListResponse) { add(page.LoadBalancerListResult) })
			}
			return ids, err
		})
}

// ListSecurityGroups returns the sorted ids of the NSGs in a resource group, or in all if group is empty.
func (c *Client) ListSecurityGroups(ctx context.Context, subscription, group string) ([]string, error) {
	return list(ctx, c, subscription, armnetwork.NewSecurityGroupsClient,
		func(client *armnetwork.SecurityGroupsClient) (ids []string, err error) {
			add := func(page armnetwork.SecurityGroupListResult) {
				for _, nsg := range page.Value {
					ids = append(ids, Value(Value(nsg).ID))
				}
			}
			if group == "" {
				err = eachPage(ctx, client.NewListAllPager(nil),
					func(page armnetwork.SecurityGroupsClientListAllResponse) { add(page.SecurityGroupListResult) })
			} else {
				err = eachPage(ctx, client.NewListPager(group, nil),
					func(page armnetwork.SecurityGroupsClientListResponse) { add(page.SecurityGroupListResult) })
			}
			return ids, err
		})
}

// list is Read for a call that collects ids. A passing fault starts it again from the first page.
func list[C any](
	ctx context.Context, c *Client, subscription string, newClient Constructor[C], call func(*C) ([]string, error),
) ([]string, error) {
	var ids []string
	err := await.Read(ctx, "Azure to list what is in subscription "+subscription, func() (err error) {
		ids, _, err = sendSDK(ctx, c, subscription, newClient, call)
		return err
	})
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func eachPage[P any](ctx context.Context, pager *runtime.Pager[P], visit func(P)) error {
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return err
		}
		visit(page)
	}
	return nil
}
