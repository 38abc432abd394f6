package resources

import (
	"cmp"
	"context"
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
	vmcloud "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/cloud"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

type rolloutModel struct {
	Machines       types.Map    `tfsdk:"virtual_machine_ids"`
	Rule           types.String `tfsdk:"health_rule_id"`
	Revision       types.String `tfsdk:"revision"`
	UserData       types.Map    `tfsdk:"user_data"`
	MaxUnavailable types.Int64  `tfsdk:"max_unavailable"`
	HealthyFor     types.String `tfsdk:"healthy_for"`
	SettleTime     types.String `tfsdk:"settle_time"`

	MemberRevisions types.Map    `tfsdk:"member_revisions"`
	Unfinished      types.List   `tfsdk:"unfinished_members"`
	OSDisks         types.Map    `tfsdk:"os_disk_ids"`
	OldOSDisks      types.List   `tfsdk:"old_os_disk_ids"`
	Owner           types.String `tfsdk:"rollout_id"`
	Generation      types.Int64  `tfsdk:"generation"`

	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// rolloutSnapshot is what a refresh saw, by the machine's key. It lets an apply notice changes since
// the plan. A rollout resumes without it.
type rolloutSnapshot map[string]vmrollout.Known

const rolloutSnapshotKey = "machines"

var rolloutMachinesPath = path.Root("virtual_machine_ids")

// rolloutTexts returns the elements of a map of strings. Those that are null or unknown are empty.
func rolloutTexts(m types.Map) map[string]string {
	texts := map[string]string{}
	for name, element := range m.Elements() {
		text, _ := element.(types.String)
		texts[name] = text.ValueString()
	}
	return texts
}

func rolloutMap(texts map[string]string) types.Map {
	elements := map[string]attr.Value{}
	for name, text := range texts {
		elements[name] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, elements)
}

func rolloutList(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}

func rolloutDuration(value types.String) (time.Duration, error) {
	d, err := time.ParseDuration(strings.TrimSpace(value.ValueString()))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%s is not a duration such as \"90s\" or \"5m\"", value)
	}
	return d, nil
}

// validate reports every fault among the values that are known.
func (m rolloutModel) validate(diags *diag.Diagnostics) {
	if !m.Revision.IsUnknown() && !m.Revision.IsNull() && m.label() == "" {
		diags.AddAttributeError(path.Root("revision"), "Empty revision", "Give the revision some text, such as \"1\".")
	}
	for name, value := range map[string]types.String{"healthy_for": m.HealthyFor, "settle_time": m.SettleTime} {
		if _, err := rolloutDuration(value); err != nil && !value.IsNull() && !value.IsUnknown() {
			diags.AddAttributeError(path.Root(name), "Invalid "+name, sentence(err.Error()))
		}
	}
	machines, ids := m.Machines.Elements(), rolloutTexts(m.Machines)
	if len(machines) == 0 && !m.Machines.IsUnknown() && !m.Machines.IsNull() {
		diags.AddAttributeError(rolloutMachinesPath, "No members", "A rollout needs at least one virtual machine.")
	}
	holders := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(machines)) {
		id, err := cloudid.ParseAzure(ids[name], vmcloud.VMType)
		switch other, taken := holders[id.Key()]; {
		case machines[name].IsUnknown():
		case err != nil:
			diags.AddAttributeError(rolloutMachinesPath.AtMapKey(name), "Invalid id for "+name, sentence(err.Error()))
		case taken:
			diags.AddAttributeError(rolloutMachinesPath.AtMapKey(name), "One machine given twice: "+id.Label(),
				fmt.Sprintf("The members %q and %q are the same virtual machine. Remove one.", other, name))
		default:
			holders[id.Key()] = name
		}
	}
	texts := rolloutTexts(m.UserData)
	for name, value := range m.UserData.Elements() {
		at := path.Root("user_data").AtMapKey(name)
		if _, member := machines[name]; !member && !m.Machines.IsUnknown() {
			diags.AddAttributeError(at, "User data for no member: "+name, fmt.Sprintf("%q is not a key of virtual_machine_ids. Correct the name, or remove it.", name))
		}
		if _, err := vmrollout.UserData(texts[name]); err != nil && !value.IsNull() && !value.IsUnknown() {
			diags.AddAttributeError(at, "Invalid user data for "+name, sentence(err.Error()))
		}
	}
}

// label is empty while the revision is unknown.
func (m rolloutModel) label() string { return vmrollout.Label(m.Revision.ValueString()) }

// rule is the zero ID while it is unknown.
func (m rolloutModel) rule() cloudid.Azure {
	id, _ := cloudid.ParseAzure(m.Rule.ValueString(), vmcloud.HealthRuleType)
	return id
}

// timing is for a model that validate has passed.
func (m rolloutModel) timing() vmrollout.Timing {
	healthyFor, _ := rolloutDuration(m.HealthyFor)
	settle, _ := rolloutDuration(m.SettleTime)
	return vmrollout.Timing{HealthyFor: healthyFor, Settle: settle}
}

func (m rolloutModel) members() []vmrollout.Member {
	ids, userData := rolloutTexts(m.Machines), rolloutTexts(m.UserData)
	var members []vmrollout.Member
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		data, _ := vmrollout.UserData(userData[name])
		members = append(members, vmrollout.Member{Name: name, ID: ids[name], UserData: data})
	}
	return members
}

// keys returns the sorted keys of the machines whose ids are known.
func (m rolloutModel) keys() []string {
	var keys []string
	for _, id := range rolloutTexts(m.Machines) {
		if id != "" {
			keys = append(keys, vmrollout.Key(id))
		}
	}
	slices.Sort(keys)
	return keys
}

// vague reports whether the id of any member is unknown.
func (m rolloutModel) vague() bool {
	return m.Machines.IsUnknown() || len(m.keys()) < len(m.Machines.Elements())
}

// leaving returns the keys of the machines in m that next does not name.
func (m rolloutModel) leaving(next rolloutModel) []string {
	staying := next.keys()
	return slices.DeleteFunc(m.keys(), func(key string) bool { return slices.Contains(staying, key) })
}

func (m rolloutModel) machineIDs() []string {
	var ids []string
	for _, member := range m.members() {
		if member.ID != "" {
			ids = append(ids, member.ID)
		}
	}
	return ids
}

// diskIDs returns every disk that state names.
func (m rolloutModel) diskIDs() []string {
	ids := slices.Collect(maps.Values(rolloutTexts(m.OSDisks)))
	for _, element := range m.OldOSDisks.Elements() {
		id, _ := element.(types.String)
		ids = append(ids, id.ValueString())
	}
	return ids
}

// known joins the revisions in state to the snapshot, if private state still has one.
func (m rolloutModel) known(ctx context.Context, private privateState, diags *diag.Diagnostics) rolloutSnapshot {
	snapshot, _ := getPrivate[rolloutSnapshot](ctx, private, rolloutSnapshotKey, diags)
	known, revisions := rolloutSnapshot{}, rolloutTexts(m.MemberRevisions)
	for _, member := range m.members() {
		k := snapshot[vmrollout.Key(member.ID)]
		k.Revision = revisions[member.Name]
		known[vmrollout.Key(member.ID)] = k
	}
	return known
}

// baseline is for state, whose revision moves only when a rollout completes.
func (m rolloutModel) baseline() vmrollout.Baseline {
	return vmrollout.Baseline{Revision: m.label(), Generation: m.Generation.ValueInt64()}
}

func (m rolloutModel) desired(last vmrollout.Baseline, known rolloutSnapshot) vmrollout.Desired {
	return vmrollout.Desired{
		Owner: m.Owner.ValueString(), Revision: m.label(), MaxUnavailable: int(m.MaxUnavailable.ValueInt64()),
		Members: m.members(), Last: last, Known: known,
	}
}

// revisions returns member_revisions as it is once a rollout is complete.
func (m rolloutModel) revisions() types.Map {
	if m.Machines.IsUnknown() || m.Revision.IsUnknown() {
		return types.MapUnknown(types.StringType)
	}
	revisions := map[string]string{}
	for name := range m.Machines.Elements() {
		revisions[name] = m.label()
	}
	return rolloutMap(revisions)
}

// observed returns the model as the cloud shows it, in the spellings that it already has, and the
// snapshot to go with it. A member that is gone is left out.
func (m rolloutModel) observed(existing vmrollout.Existing, prior rolloutSnapshot) (rolloutModel, rolloutSnapshot) {
	spellings := map[string]string{}
	spell := func(id string) string { return cmp.Or(spellings[vmrollout.Key(id)], id) }
	for _, id := range m.diskIDs() {
		spellings[vmrollout.Key(id)] = id
	}
	ids, userData, journal := m.Machines.Elements(), m.UserData.Elements(), existing.Journal()
	revisions, disks, snapshot := map[string]string{}, map[string]string{}, rolloutSnapshot{}
	var unfinished []string
	for _, member := range m.members() {
		key := vmrollout.Key(member.ID)
		machine, exists := existing.Machines[key]
		if !exists {
			delete(ids, member.Name)
			delete(userData, member.Name)
			continue
		}
		progress := journal.Progress(m.Owner.ValueString(), m.baseline(), machine)
		snapshot[key] = vmrollout.Refresh(prior[key], m.label(), machine, progress)
		if revision := snapshot[key].Revision; revision != "" {
			revisions[member.Name] = revision
		}
		if progress.Unfinished {
			unfinished = append(unfinished, member.Name)
		}
		if member.UserData != "" && member.UserData != machine.UserData {
			userData[member.Name] = types.StringValue(machine.UserData)
		}
		disks[member.Name] = spell(machine.Disk.ID)
	}
	old := existing.OldDisks()
	for i, id := range old {
		old[i] = spell(id)
	}
	if m.Machines = types.MapValueMust(types.StringType, ids); !m.UserData.IsNull() {
		m.UserData = types.MapValueMust(types.StringType, userData)
	}
	m.MemberRevisions, m.Unfinished, m.OSDisks, m.OldOSDisks = rolloutMap(revisions), rolloutList(unfinished), rolloutMap(disks), rolloutList(old)
	return m, snapshot
}
