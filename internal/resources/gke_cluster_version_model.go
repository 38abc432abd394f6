package resources

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	gkecloud "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

type gkeModel struct {
	ClusterID    types.String   `tfsdk:"cluster_id"`
	Version      types.String   `tfsdk:"version"`
	PoolVersions types.Map      `tfsdk:"pool_versions"`
	SkipPools    types.List     `tfsdk:"skip_pools"`
	Waves        types.List     `tfsdk:"waves"`
	MaxParallel  types.Int64    `tfsdk:"max_parallel"`
	Soak         types.String   `tfsdk:"soak"`
	EveryMinor   types.Bool     `tfsdk:"every_minor"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`

	ControlPlaneVersion types.String `tfsdk:"control_plane_version"`
	NodePoolVersions    types.Map    `tfsdk:"node_pool_versions"`
	UnfinishedPools     types.List   `tfsdk:"unfinished_pools"`
}

func (m gkeModel) cluster(diags *diag.Diagnostics) cloudid.Google {
	id, err := gkecloud.ParseClusterID(m.ClusterID.ValueString())
	if err != nil {
		diags.AddAttributeError(path.Root(gkeClusterID.name), "Invalid "+gkeClusterID.name, sentence(err.Error()))
	}
	return id
}

// desired reads the arguments, leaving out whatever is null or not known yet.
func (m gkeModel) desired(diags *diag.Diagnostics) gkeversion.Desired {
	settings := gkeversion.Settings{
		PoolVersions: map[string]string{},
		SkipPools:    gkeNames(m.SkipPools),
		MaxParallel:  cmp.Or(int(m.MaxParallel.ValueInt64()), gkeDefaultParallel),
		EveryMinor:   m.EveryMinor.ValueBool(),
	}
	if text, known := gkeText(m.Version); known {
		settings.Version = &text
	}
	for pool, value := range m.PoolVersions.Elements() {
		if text, known := gkeText(value); known {
			settings.PoolVersions[pool] = text
		}
	}
	for _, value := range m.Waves.Elements() {
		wave, _ := value.(types.List)
		settings.Waves = append(settings.Waves, gkeNames(wave))
	}
	desired, found := settings.Desired()
	for _, finding := range found {
		diags.AddAttributeError(path.Root(finding.Attribute), finding.Summary, finding.Detail)
	}
	return desired
}

func (m gkeModel) soak(diags *diag.Diagnostics) time.Duration {
	text := strings.ToLower(strings.ReplaceAll(m.Soak.ValueString(), " ", ""))
	soak, err := time.ParseDuration(cmp.Or(text, "0"))
	if err != nil || soak < 0 {
		diags.AddAttributeError(path.Root("soak"), "Invalid soak",
			fmt.Sprintf("%.60q is not a length of time. Write a number and a unit, such as \"90s\", \"10m\" or \"1h30m\".", m.Soak.ValueString()))
	}
	return soak
}

func gkeText(value attr.Value) (text string, known bool) {
	s, _ := value.(types.String)
	return s.ValueString(), !s.IsNull() && !s.IsUnknown()
}

func gkeNames(list types.List) []string {
	var names []string
	for _, value := range list.Elements() {
		if name, known := gkeText(value); known {
			names = append(names, name)
		}
	}
	return names
}

// recordOf returns what state knows about a cluster. A version that is null is not known.
func (m gkeModel) recordOf(clusterID types.String) gkeversion.Record {
	record := gkeversion.Record{Pools: map[string]gkeversion.Progress{}}
	if !gkeClusterID.same(m.ClusterID, clusterID) {
		return record
	}
	record.ControlPlane, _ = gkeversion.Parse(m.ControlPlaneVersion.ValueString())
	unfinished := gkeNames(m.UnfinishedPools)
	for pool, value := range m.NodePoolVersions.Elements() {
		text, _ := gkeText(value)
		reached, _ := gkeversion.Parse(text)
		record.Pools[pool] = gkeversion.Progress{Reached: reached, Unfinished: slices.Contains(unfinished, pool)}
	}
	return record
}

func (m *gkeModel) setRecord(record gkeversion.Record) {
	versions, unfinished := map[string]attr.Value{}, []attr.Value{}
	for _, pool := range slices.Sorted(maps.Keys(record.Pools)) {
		progress := record.Pools[pool]
		versions[pool] = gkeVersionValue(progress.Reached)
		if progress.Unfinished {
			unfinished = append(unfinished, types.StringValue(pool))
		}
	}
	m.ControlPlaneVersion = gkeVersionValue(record.ControlPlane)
	m.NodePoolVersions = types.MapValueMust(types.StringType, versions)
	m.UnfinishedPools = types.ListValueMust(types.StringType, unfinished)
}

// setRecordUnknown plans an upgrade. The map is unknown as a whole, because pools may appear,
// vanish or be upgraded by GKE while the apply runs.
func (m *gkeModel) setRecordUnknown() {
	m.ControlPlaneVersion = types.StringUnknown()
	m.NodePoolVersions = types.MapUnknown(types.StringType)
	m.UnfinishedPools = types.ListUnknown(types.StringType)
}

func gkeVersionValue(v gkeversion.Version) types.String {
	if v.IsZero() {
		return types.StringNull()
	}
	return types.StringValue(v.String())
}
