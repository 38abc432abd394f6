package azure

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

// ListMachinesBeside returns the virtual machines in the resource group of id, without their user data.
func (c *Client) ListMachinesBeside(ctx context.Context, id cloudid.Azure) ([]*armcompute.VirtualMachine, error) {
	return Read(ctx, c, id, armcompute.NewVirtualMachinesClient,
		func(vms *armcompute.VirtualMachinesClient) (all []*armcompute.VirtualMachine, _ error) {
			err := eachPage(ctx, vms.NewListPager(id.ResourceGroup(), nil),
				func(page armcompute.VirtualMachinesClientListResponse) { all = append(all, page.Value...) })
			return all, err
		})
}
