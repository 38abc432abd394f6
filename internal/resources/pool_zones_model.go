package resources

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	poolzones "github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/plan"
)

type poolZonesModel struct {
	Project  types.String   `tfsdk:"project"`
	Region   types.String   `tfsdk:"region"`
	Pools    types.Map      `tfsdk:"pools"`
	Zones    types.Map      `tfsdk:"zones"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// place returns the project and the region in clean spelling, or "" for one that is unknown.
func (m poolZonesModel) place(diags *diag.Diagnostics) (project, region string) {
	parse := func(name string, value types.String, parser func(string) (string, error)) string {
		if value.IsUnknown() {
			return ""
		}
		clean, err := parser(value.ValueString())
		if err != nil {
			diags.AddAttributeError(path.Root(name), "Invalid "+name, sentence(err.Error()))
		}
		return clean
	}
	return parse("project", m.Project, poolzones.ParseProject), parse("region", m.Region, poolzones.ParseRegion)
}

// knownPools leaves out the pools with an unknown part. By the time of a read there are none.
func (m poolZonesModel) knownPools() map[string]poolzones.Pool {
	pools := map[string]poolzones.Pool{}
	for name, element := range m.Pools.Elements() {
		object, _ := element.(types.Object)
		fields := object.Attributes()
		zones, _ := fields["zones"].(types.List)
		machine, _ := fields["machine_type"].(types.String)
		accelerator, _ := fields["accelerator_type"].(types.String)
		if slices.ContainsFunc(append(zones.Elements(), object, zones, machine, accelerator), attr.Value.IsUnknown) {
			continue
		}
		pool := poolzones.Pool{MachineType: machine.ValueString(), AcceleratorType: accelerator.ValueString()}
		for _, element := range zones.Elements() {
			zone, _ := element.(types.String)
			pool.Zones = append(pool.Zones, zone.ValueString())
		}
		pools[name] = pool
	}
	return pools
}

func addPoolZonesProblems(diags *diag.Diagnostics, problems []poolzones.Problem) {
	for _, problem := range problems {
		diags.AddAttributeError(path.Root("pools").AtMapKey(problem.Pool).AtName(string(problem.Field)),
			fmt.Sprintf("Node pool %q cannot be placed", problem.Pool), sentence(problem.Detail))
	}
}
