package resources

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	zonescloud "github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/cloud"
	poolzones "github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/plan"
)

const poolZonesDescription = "Finds the zones of a region that offer each node pool's machine and accelerator type, ready for `node_locations`. " +
	"If any pool has no zone, or asks for one that lacks its type, the plan fails and names every such pool with the zones that would do." + `

- Terraform reads it during the plan only if its arguments are known and it depends on nothing that is about to change. Feed it from variables and locals, not from the cluster.
- It says what a zone offers, not whether there is stock or quota, nor whether the accelerator fits the machine type.
- When Google brings a type to another zone, a pool without ` + "`zones`" + ` gains that zone, and so more nodes, in its next plan.

Permissions: ` + "`compute.regions.get`, `compute.machineTypes.list` and, for pools with accelerators, `compute.acceleratorTypes.list`."

type poolZones struct{ clouds *Clouds }

var (
	_ datasource.DataSourceWithConfigure      = (*poolZones)(nil)
	_ datasource.DataSourceWithValidateConfig = (*poolZones)(nil)
)

// NewPoolZones returns inorder_gke_pool_zones.
func NewPoolZones() datasource.DataSource { return &poolZones{} }

func (*poolZones) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gke_pool_zones"
}

func (d *poolZones) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.clouds = cloudsOf(req.ProviderData)
}

func (*poolZones) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: poolZonesDescription,
		Attributes: map[string]schema.Attribute{
			"project": schema.StringAttribute{Required: true, MarkdownDescription: "Id or number of the cluster's project."},
			"region":  schema.StringAttribute{Required: true, MarkdownDescription: "The cluster's region, or the region of its zone."},
			"pools": schema.MapNestedAttribute{
				Required: true,
				MarkdownDescription: "What each pool needs, by name. Terraform drops any other key, so the map that drives your pools can be passed whole; " +
					"but a misspelt `accelerator_type` or `zones` is dropped too.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"machine_type": schema.StringAttribute{
						Optional:            true,
						MarkdownDescription: "Must be given. A custom type such as `n2-custom-4-8192` is judged by its family alone, which is N1 if it names none.",
					},
					"accelerator_type": schema.StringAttribute{Optional: true, MarkdownDescription: "Such as `nvidia-tesla-t4`. Absent or empty for none."},
					"zones": schema.ListAttribute{
						Optional: true, ElementType: types.StringType,
						MarkdownDescription: "The zones that the pool must have, all of which must offer its types. Absent or empty for every zone that does, except AI zones such as `us-central1-ai1a`.",
					},
				}},
			},
			"zones": schema.MapAttribute{
				Computed: true, ElementType: types.ListType{ElemType: types.StringType},
				MarkdownDescription: "Each pool's zones, sorted and never empty.",
			},
		},
		Blocks: map[string]schema.Block{"timeouts": timeouts.BlockWithOpts(ctx, timeouts.Opts{ReadDescription: timeoutsOptions(0).ReadDescription})},
	}
}

func (*poolZones) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	var config poolZonesModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.place(&resp.Diagnostics)
		addPoolZonesProblems(&resp.Diagnostics, poolzones.Check(config.knownPools()))
	}
}

func (d *poolZones) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var config poolZonesModel
	if diags.Append(req.Config.Get(ctx, &config)...); diags.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, config.Timeouts.Read, readTimeout, diags)
	defer cancel()
	project, region := config.place(diags)
	if diags.HasError() {
		return
	}
	pools := config.knownPools()
	catalog, err := zonescloud.ZoneCatalog(ctx, d.clouds.Google, project, region, poolzones.Lookups(pools))
	if err != nil {
		addError(diags, fmt.Sprintf("Could not read what %s offers to %s", region, project), err)
		return
	}
	zones, problems := poolzones.Place(pools, catalog)
	if addPoolZonesProblems(diags, problems); !diags.HasError() {
		diags.Append(resp.State.SetAttribute(ctx, path.Root("zones"), zones)...)
	}
}
