package resources

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	lbcloud "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/cloud"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

type lbBindingsModel struct {
	ID                types.String   `tfsdk:"id"`
	LoadBalancerID    types.String   `tfsdk:"load_balancer_id"`
	Bindings          types.Map      `tfsdk:"bindings"`
	MaxParallel       types.Int64    `tfsdk:"max_parallel"`
	ProvisioningState types.String   `tfsdk:"provisioning_state"`
	Timeouts          timeouts.Value `tfsdk:"timeouts"`
}

var lbBindingType = types.ObjectType{AttrTypes: map[string]attr.Type{
	lbBindingNIC:             types.StringType,
	lbBindingIPConfiguration: types.StringType,
	lbBindingPools:           types.ListType{ElemType: types.StringType},
	lbBindingNATRules:        types.ListType{ElemType: types.StringType},
}}

// loadBalancer returns the zero ID while the id is unknown.
func (m lbBindingsModel) loadBalancer(diags *diag.Diagnostics) cloudid.Azure {
	if m.LoadBalancerID.IsUnknown() {
		return cloudid.Azure{}
	}
	id, err := cloudid.ParseAzure(m.LoadBalancerID.ValueString(), cloudid.LBType)
	if err != nil {
		diags.AddAttributeError(path.Root(lbBindingsParent.name), "Invalid "+lbBindingsParent.name, sentence(err.Error()))
	}
	return id
}

func (m lbBindingsModel) parallel() int {
	return cmp.Or(int(m.MaxParallel.ValueInt64()), lbBindingsMaxParallel)
}

// bindings returns the bindings by key, with tidy ids, and reports each value that is missing or
// malformed. What is unknown becomes an empty id.
func (m lbBindingsModel) bindings(diags *diag.Diagnostics) []nicbindings.Binding {
	if m.Bindings.IsUnknown() {
		return []nicbindings.Binding{nicbindings.UnknownBinding("")}
	}
	elements := m.Bindings.Elements()
	var bindings []nicbindings.Binding
	for _, key := range slices.Sorted(maps.Keys(elements)) {
		bindings = append(bindings, lbBindingDecoder{key, diags}.binding(elements[key]))
	}
	return bindings
}

// setBindings stores bindings. One that has not changed keeps its value, and so its spelling.
func (m *lbBindingsModel) setBindings(bindings []nicbindings.Binding, diags *diag.Diagnostics) {
	unchanged, elements := m.Bindings.Elements(), map[string]attr.Value{}
	for _, b := range bindings {
		elements[b.Key] = lbBindingValue(b)
		if old, ok := unchanged[b.Key]; ok && lbBindingValue(lbBindingDecoder{b.Key, diags}.binding(old)).Equal(elements[b.Key]) {
			elements[b.Key] = old
		}
	}
	m.Bindings = types.MapValueMust(lbBindingType, elements)
}

func lbBindingValue(b nicbindings.Binding) types.Object {
	list := func(ids []string) types.List {
		elements := make([]attr.Value, len(ids))
		for i, id := range ids {
			elements[i] = types.StringValue(id)
		}
		return types.ListValueMust(types.StringType, elements)
	}
	name := types.StringNull()
	if b.IPConfiguration != "" {
		name = types.StringValue(b.IPConfiguration)
	}
	return types.ObjectValueMust(lbBindingType.AttrTypes, map[string]attr.Value{
		lbBindingNIC: types.StringValue(b.NIC), lbBindingIPConfiguration: name,
		lbBindingPools: list(b.Pools), lbBindingNATRules: list(b.NATRules),
	})
}

func lbBindingPath(key string) path.Path { return path.Root("bindings").AtMapKey(key) }

func lbProblemPath(p nicbindings.Problem) path.Path {
	binding := lbBindingPath(p.Key)
	switch p.Field {
	case nicbindings.FieldIPConfiguration:
		return binding.AtName(lbBindingIPConfiguration)
	case nicbindings.FieldPools:
		return binding.AtName(lbBindingPools).AtListIndex(p.Index)
	case nicbindings.FieldNATRules:
		return binding.AtName(lbBindingNATRules).AtListIndex(p.Index)
	default:
		return binding.AtName(lbBindingNIC)
	}
}

// lbBindingDecoder reads one element of the bindings map.
type lbBindingDecoder struct {
	key   string
	diags *diag.Diagnostics
}

func (d lbBindingDecoder) refuse(at path.Path, what, detail string) {
	d.diags.AddAttributeError(at, fmt.Sprintf("Binding %q %s", d.key, what), detail)
}

func (d lbBindingDecoder) binding(element attr.Value) nicbindings.Binding {
	b, at := nicbindings.Binding{Key: d.key}, lbBindingPath(d.key)
	if element.IsNull() {
		d.refuse(at, "is null", "Give it a NIC and its lists, or leave the key out.")
	}
	if element.IsNull() || element.IsUnknown() {
		return nicbindings.UnknownBinding(d.key)
	}
	attributes := element.(types.Object).Attributes()
	b.NIC = d.id(at.AtName(lbBindingNIC), lbBindingNIC, attributes[lbBindingNIC], cloudid.NICType)
	b.Pools = d.ids(lbBindingPools, attributes[lbBindingPools], lbcloud.LBPoolType)
	b.NATRules = d.ids(lbBindingNATRules, attributes[lbBindingNATRules], lbcloud.LBNATRuleType)

	name := attributes[lbBindingIPConfiguration].(types.String)
	b.IPConfiguration = strings.TrimSpace(name.ValueString())
	switch {
	case name.IsUnknown():
		b.NIC = "" // where the links go is not known
	case !name.IsNull() && b.IPConfiguration == "":
		d.refuse(at.AtName(lbBindingIPConfiguration), "has an empty "+lbBindingIPConfiguration, "Give a name, or null for the primary IP configuration.")
	}
	return b
}

func (d lbBindingDecoder) ids(name string, value attr.Value, resourceType string) []string {
	at := lbBindingPath(d.key).AtName(name)
	if value.IsNull() {
		d.refuse(at, "lacks "+name, "Write [] for none. The list is required because Terraform drops a misspelt key without a word, which would unbind the NIC.")
	}
	if value.IsUnknown() {
		return []string{""}
	}
	var ids []string
	for i, element := range value.(types.List).Elements() {
		ids = append(ids, d.id(at.AtListIndex(i), fmt.Sprintf("%s[%d]", name, i), element, resourceType))
	}
	return ids
}

func (d lbBindingDecoder) id(at path.Path, name string, value attr.Value, resourceType string) string {
	if value.IsNull() {
		d.refuse(at, "lacks "+name, "It must be an id, and is missing or null.")
	}
	if value.IsNull() || value.IsUnknown() {
		return ""
	}
	id, err := cloudid.ParseAzure(value.(types.String).ValueString(), resourceType)
	if err != nil {
		d.refuse(at, "has an invalid "+name, sentence(err.Error()))
	}
	return id.String()
}
