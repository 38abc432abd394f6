package resources

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

const (
	// lbBindingsTimeout allows for a chain of 40 NICs at the 85 s that one write has been seen to take.
	lbBindingsTimeout     = time.Hour
	lbBindingsMaxParallel = 4
)

const (
	lbProvisioningState = "provisioning_state"
	lbSucceeded         = "Succeeded"
)

// The attributes of a binding.
const (
	lbBindingNIC             = "network_interface_id"
	lbBindingIPConfiguration = "ip_configuration_name"
	lbBindingPools           = "backend_address_pool_ids"
	lbBindingNATRules        = "inbound_nat_rule_ids"
)

var lbBindingsParent = parentID{
	name:  "load_balancer_id",
	about: "The id of the load balancer whose pools and NAT rules are bound.",
	key: func(text string) (string, error) {
		id, err := cloudid.ParseAzure(text, cloudid.LBType)
		return id.Key(), err
	},
}

const lbBindingsDescription = "Binds network interfaces (NICs) to the backend pools and inbound NAT rules of one Azure load balancer, " +
	"with one conditional write for each NIC that changes. A NAT rule is released before another NIC claims it, and a pool that has " +
	"members before and after a change is never empty on the way. Where NICs wait for each other in a cycle, one of them is written twice.\n\n" +
	"The resource removes only the bindings that it made, adopted or imported. All else on a NIC is sent back as it was read. " +
	"A NAT rule that moves forwards nowhere between its release and its claim, which can be minutes. " +
	"See the [guide](../guides/lb-bindings.md).\n\n" +
	"**Permissions:** `Microsoft.Network/loadBalancers/read`, `loadBalancers/backendAddressPools/join/action` and " +
	"`loadBalancers/inboundNatRules/join/action` on the load balancer; `Microsoft.Network/networkInterfaces/read` and `write` on the NICs; " +
	"and `Microsoft.Network/locations/operations/read`, assigned on their resource group or above, to follow a write. " +
	"A NIC is written whole, so Azure also asks for the `join` action of all that it refers to: its subnet, " +
	"and any public IP address, network or application security group, or other load balancer. " +
	"The plan checks a NIC's other load balancer only if it may read it."

func (r *lbBindings) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_azure_lb_bindings"
	resp.ResourceBehavior.MutableIdentity = true // The bindings can move to another load balancer.
}

func (r *lbBindings) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = lbBindingsParent.identitySchema()
}

func (r *lbBindings) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: lbBindingsDescription,
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "The id of the load balancer.",
				PlanModifiers:       []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
			},
			lbBindingsParent.name: lbBindingsParent.attribute("Naming another one moves the bindings in place: " +
				"each NIC leaves the old load balancer and joins the new in one write."),
			lbProvisioningState: schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "`Succeeded`, and unknown in every plan that has a change. That makes Terraform restore the bindings of a NIC, " +
					"pool, rule or load balancer that the same apply re-creates under its old id.",
			},
			"bindings": schema.MapNestedAttribute{
				Required: true,
				MarkdownDescription: "One entry for each IP configuration. The keys are labels of your choice; changing one writes nothing. " +
					"After a failed or interrupted write, state may hold an extra entry marked `(unconfirmed)` until the next apply.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					lbBindingNIC: schema.StringAttribute{
						Optional: true,
						MarkdownDescription: "**Required.** The id of the NIC. One that stays on another load balancer of the same type, public or internal, is refused. " +
							"The NICs of a uniform scale set cannot be bound this way.",
					},
					lbBindingIPConfiguration: schema.StringAttribute{
						Optional: true,
						MarkdownDescription: "The name of the IP configuration. Default: the NIC's primary. " +
							"A name that does not exist is a warning in the plan, and stops the apply before its first write.",
					},
					lbBindingPools: schema.ListAttribute{
						Optional: true, ElementType: types.StringType,
						MarkdownDescription: "**Required**, so that a misspelt key cannot unbind a NIC; `[]` for none. " +
							"The ids of the backend pools to join, in any order. An IP-based pool is refused.",
					},
					lbBindingNATRules: schema.ListAttribute{
						Optional: true, ElementType: types.StringType,
						MarkdownDescription: "**Required**; `[]` for none. The ids of the inbound NAT rules that forward to this IP configuration, in any order. " +
							"A rule is refused if it is given twice, has a port range, is held by a binding that this resource does not own, " +
							"or needs a backend port and protocol that another rule has on this IP configuration.",
					},
				}},
			},
			"max_parallel": schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: fmt.Sprintf("How many NICs are written at once, from 1 to 100. Default `%d`.", lbBindingsMaxParallel),
				Validators:          []validator.Int64{int64validator.Between(1, 100)},
			},
		},
		Blocks: map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeoutsOptions(lbBindingsTimeout))},
	}
}
