// Package poolzones is the data source inorder_gke_pool_zones.
package poolzones

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"

	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/plan"
)

// poolZones has no provider during validation.
type poolZones struct{ provider *kit.Provider }

var _ interface {
	datasource.DataSourceWithConfigure
	datasource.DataSourceWithValidateConfig
} = (*poolZones)(nil)

// New returns inorder_gke_pool_zones.
func New() datasource.DataSource { return &poolZones{} }

func (*poolZones) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gke_pool_zones"
}

func (d *poolZones) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.provider, _ = req.ProviderData.(*kit.Provider)
}

func (*poolZones) ValidateConfig(
	_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse,
) {
	_, found := decode(kit.ValueOf(req.Config.Raw))
	kit.Report(&resp.Diagnostics, "Invalid configuration", found.Err())
}

func (d *poolZones) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := kit.ValueOf(req.Config.Raw)
	ctx, cancel := context.WithTimeout(ctx, config.Timeout("read", kit.ReadTimeout))
	defer cancel()
	m, found := decode(config)
	zones, err := kit.Fields{}, found.Err()
	if err == nil {
		zones, err = d.place(ctx, m)
	}
	kit.Report(&resp.Diagnostics, "Could not read what "+m.region+" offers to "+m.project, err)
	resp.State.Raw = config.With(kit.Fields{"zones": zones}).Raw()
}

func (d *poolZones) place(ctx context.Context, m model) (kit.Fields, error) {
	catalog, err := cloud.Catalog(ctx, d.provider.Google, m.project, m.region, m.query)
	if err != nil {
		return nil, err
	}
	placed, found := plan.Place(m.pools, catalog)
	fields := kit.Fields{}
	for name, zones := range placed {
		fields[name] = kit.Texts(zones)
	}
	return fields, found.Err()
}
