package resources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

var networkCleanupParent = parentID{
	name:  "network_id",
	about: "Id or self link of the VPC network.",
	key: func(text string) (string, error) {
		network, err := teardown.ParseNetwork(text)
		return network.String(), err
	},
}

const networkCleanupDescription = "Deletes the firewall rules, routes and endpoint groups that others left on a VPC network, so that Terraform can delete the network. " +
	"**It acts only when it is destroyed**, with the globs that were last applied, so apply it before the change that drops the network." + `

Build clusters on its ` + "`network`" + ` output and let it depend on the subnets. Terraform then destroys the clusters, this resource, the subnets and the network, in that order.

- The plan that destroys it lists the matches in a warning. Whatever matches by the time of the apply is deleted too, until a pass finds nothing.
- It names every other blocker that it can see in one warning, and deletes none of them.
- **It deletes nothing while a VM or forwarding rule uses the network**, even a stopped VM, nor while Cloud Run holds an address in it, nor in a Shared VPC host project. If something matches, the destroy then fails and says how to forget the resource instead.
- Replacing it on the same network deletes nothing. After a rename without ` + "`moved`" + `, or when the plan does not know the network's id, Terraform may destroy the old clean-up first; the new one then puts back what that deleted, endpoint groups without their endpoints.

Permissions: ` + "`compute.networks.get`, `compute.projects.get`, `compute.instances.list`, `compute.forwardingRules.list`, `compute.addresses.list` and `compute.networkAttachments.list`. " +
	"For each kind that has globs, `list` and `delete` on `compute.firewalls`, `compute.routes` or `compute.networkEndpointGroups`, with `compute.networks.updatePolicy` for the first two and `get` for the last; the same on `compute.regionNetworkEndpointGroups` if a regional group matches. " +
	"Putting something back takes its `get` and `create`, and for an endpoint group `use` on its network and subnet. " +
	"`get` on `compute.globalOperations`, `compute.regionOperations` and `compute.zoneOperations`. " +
	"Naming the other blockers takes their `list` permissions, which `roles/compute.viewer` has; without them, the warning says what it could not see."

func (*networkCleanup) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gcp_network_cleanup"
}

func (*networkCleanup) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	globs := func(about string) schema.ListAttribute {
		return schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: about + " Default: none."}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: networkCleanupDescription,
		Attributes: map[string]schema.Attribute{
			"network_id": networkCleanupParent.replacingAttribute(),
			"delete_firewalls": globs("Globs for the firewall rules to delete, such as `k8s-*`. A glob must match the whole name: " +
				"`*` is any run of characters, `?` is one, and `[a-f]` or `[!a-f]` is one of a class. A rule that Terraform manages is deleted too if it matches."),
			"delete_routes": globs("Globs for the static routes to delete. Routes named `default-route-*`, and those of subnets, peerings and hubs, never match."),
			"delete_endpoint_groups": globs("Globs for the network endpoint groups to delete, in any zone or region. " +
				"A group that a backend service still uses is waited for, until the delete timeout."),
			"network": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "The network's id, as `projects/PROJECT/global/networks/NAME`. Whatever refers to it is destroyed before the clean-up runs.",
			},
		},
		Blocks: map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeoutsOptions(networkCleanupTimeout))},
	}
}

func (*networkCleanup) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = networkCleanupParent.identitySchema()
}

type networkCleanupModel struct {
	NetworkID            types.String   `tfsdk:"network_id"`
	DeleteFirewalls      types.List     `tfsdk:"delete_firewalls"`
	DeleteRoutes         types.List     `tfsdk:"delete_routes"`
	DeleteEndpointGroups types.List     `tfsdk:"delete_endpoint_groups"`
	Network              types.String   `tfsdk:"network"`
	Timeouts             timeouts.Value `tfsdk:"timeouts"`
}

func (m networkCleanupModel) network(diags *diag.Diagnostics) teardown.Network {
	network, err := teardown.ParseNetwork(m.NetworkID.ValueString())
	if err != nil {
		diags.AddAttributeError(path.Root("network_id"), "Invalid network_id", sentence(err.Error()))
	}
	return network
}

// rules reports every bad glob, and leaves out those that are unknown.
func (m networkCleanupModel) rules(diags *diag.Diagnostics) teardown.Rules {
	rules := teardown.Rules{}
	parse := func(kind teardown.Kind, name string, globs types.List) {
		for i, element := range globs.Elements() {
			if element.IsUnknown() {
				continue
			}
			text, _ := element.(types.String)
			glob, err := teardown.ParseGlob(text.ValueString())
			if err != nil {
				diags.AddAttributeError(path.Root(name).AtListIndex(i), "Invalid glob in "+name, sentence(err.Error()))
				continue
			}
			rules[kind] = append(rules[kind], glob)
		}
	}
	parse(teardown.Firewall, "delete_firewalls", m.DeleteFirewalls)
	parse(teardown.Route, "delete_routes", m.DeleteRoutes)
	parse(teardown.EndpointGroup, "delete_endpoint_groups", m.DeleteEndpointGroups)
	return rules
}

func (m networkCleanupModel) sameGlobs(other networkCleanupModel) bool {
	return m.DeleteFirewalls.Equal(other.DeleteFirewalls) && m.DeleteRoutes.Equal(other.DeleteRoutes) &&
		m.DeleteEndpointGroups.Equal(other.DeleteEndpointGroups)
}
