package vmrollout

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
	"github.com/inorder/terraform-provider-inorder/internal/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// snapshot is what a refresh saw, by the machine's key. It lets an apply notice changes since the
// plan. A rollout resumes without it.
type snapshot map[string]plan.Known

const snapshotNote kit.Note[snapshot] = "machines"

// model is a configuration or a state. Whatever is unknown is empty.
type model struct {
	values  kit.Value
	members []plan.Member
	rule    cloudid.Azure
	// revision is a plan.Label. In a state it moves only when a rollout completes.
	revision string
	timing   gate.Timing

	owner string
	// known joins member_revisions to the snapshot.
	known snapshot
	// disks are all that a state names.
	disks []string
}

func (rollout) Decode(values kit.Value, private kit.Private) (m model, found finding.List) {
	m = model{
		values: values, members: decodeMembers(values, &found), revision: plan.Label(values.Get("revision").Text()),
		timing: gate.Timing{
			HealthyFor: decodeDuration(values, "healthy_for", &found), Settle: decodeDuration(values, "settle_time", &found),
		},
		owner: values.Get("rollout_id").Text(), known: snapshot{},
		disks: slices.AppendSeq(values.Get("old_os_disk_ids").Texts(), maps.Values(values.Get("os_disk_ids").TextMap())),
	}
	m.rule, _ = cloudid.ParseAzure(values.Get("health_rule_id").Text(), health.RuleType) // The kit checks it.
	if values.Get("revision").IsSet() && m.revision == "" {
		found.Addf(finding.Invalid, finding.At("revision"), "Empty revision", `Give the revision some text, such as "1".`)
	}
	seen, _ := snapshotNote.Get(private)
	for _, member := range m.members {
		known := seen[plan.Key(member.ID)]
		known.Revision = values.Get("member_revisions").Get(member.Name).Text()
		m.known[plan.Key(member.ID)] = known
	}
	return m, found
}

func decodeDuration(values kit.Value, name string, found *finding.List) time.Duration {
	value := values.Get(name)
	d, err := time.ParseDuration(strings.TrimSpace(value.Text()))
	if value.IsSet() && (err != nil || d < 0) {
		found.Addf(finding.Invalid, finding.At(name), "Invalid "+name,
			`%q is not a duration such as "90s" or "5m".`, value.Text())
	}
	return d
}

func decodeMembers(values kit.Value, found *finding.List) (members []plan.Member) {
	ids, userData, at := values.Get("virtual_machine_ids"), values.Get("user_data"), finding.At("virtual_machine_ids")
	if ids.IsSet() && len(ids.Keys()) == 0 {
		found.Addf(finding.Invalid, at, "No members", "A rollout needs at least one virtual machine.")
	}
	data := map[string]string{}
	for _, name := range userData.Keys() {
		if ids.IsSet() && !slices.Contains(ids.Keys(), name) {
			found.Addf(finding.Invalid, finding.At("user_data").Key(name), "User data for no member: "+name,
				"%q is not a key of virtual_machine_ids. Correct the name, or remove it.", name)
		}
		text, err := plan.UserData(userData.Get(name).Text())
		if err != nil && userData.Get(name).IsSet() {
			found.Addf(finding.Invalid, finding.At("user_data").Key(name), "Invalid user data for "+name,
				"%s", finding.Sentence(err))
		}
		data[name] = text
	}
	names := map[string]string{}
	for _, name := range ids.Keys() {
		id, err := cloudid.ParseAzure(ids.Get(name).Text(), plan.VMType)
		switch other, taken := names[id.Key()]; {
		case ids.Get(name).IsUnknown():
		case err != nil:
			found.Addf(finding.Invalid, at.Key(name), "Invalid id for "+name, "%s", finding.Sentence(err))
		case taken:
			found.Addf(finding.Invalid, at.Key(name), "One machine given twice: "+id.Label(),
				"The members %q and %q are the same virtual machine. Remove one.", other, name)
		default:
			names[id.Key()] = name
		}
		members = append(members, plan.Member{Name: name, ID: ids.Get(name).Text(), UserData: data[name]})
	}
	return members
}

// Entries has one for each machine, in its resource group, so the health rule plays no part.
func (rollout) Entries(_ string, m model) (entries []kit.Entry) {
	if m.values.Get("virtual_machine_ids").IsUnknown() {
		return []kit.Entry{{}}
	}
	for _, member := range m.members {
		entries = append(entries, entryOf(member))
	}
	return entries
}

func entryOf(member plan.Member) kit.Entry {
	id := member.Resource()
	if id.Key() == "" {
		return kit.Entry{}
	}
	group := "/subscriptions/" + id.Subscription() + "/resourceGroups/" + id.ResourceGroup()
	return kit.Entry{Parent: strings.ToLower(group), Key: id.Name(), ID: plan.Key(id.Name())}
}

// membersUnknown reports whether the id of any member is unknown.
func (m model) membersUnknown() bool { return !m.values.Get("virtual_machine_ids").IsComplete() }

// find returns the member that is the same machine as other, under whichever name.
func (m model) find(other plan.Member) (plan.Member, bool) {
	for _, member := range m.members {
		if plan.Key(member.ID) == plan.Key(other.ID) {
			return member, true
		}
	}
	return plan.Member{}, false
}

// without returns the members whose machines other does not name.
func (m model) without(other model) []plan.Member {
	return slices.DeleteFunc(slices.Clone(m.members), func(member plan.Member) bool {
		_, named := other.find(member)
		return named
	})
}

// notAt returns the members of a state that are known to hold another revision.
func (m model) notAt(revision string) []plan.Member {
	return slices.DeleteFunc(slices.Clone(m.members), func(member plan.Member) bool {
		held := m.known[plan.Key(member.ID)].Revision
		return held == "" || held == revision
	})
}

// observe returns the attributes that the cloud decides, in the spellings that m has, and saves the
// snapshot that goes with them. A member that is gone is left out.
func (m model) observe(call *kit.Call, existing plan.Existing) kit.Fields {
	spellings := map[string]string{}
	for _, id := range m.disks {
		spellings[plan.Key(id)] = id
	}
	ids, revisions, disks, userData := kit.TextMap{}, kit.TextMap{}, kit.TextMap{}, kit.Fields{}
	var unfinished, old kit.Texts
	seen, journal, given := snapshot{}, existing.Journal(), m.values.Get("user_data")
	for _, member := range m.members {
		key := plan.Key(member.ID)
		machine, exists := existing.Machines[key]
		if !exists {
			continue
		}
		progress := journal.Progress(m.owner, machine)
		seen[key] = plan.Refresh(m.known[key], m.revision, machine, progress)
		held := seen[key].Revision
		if held != "" {
			revisions[member.Name] = held
		}
		if progress.Unfinished || held != "" && held != m.revision {
			unfinished = append(unfinished, member.Name)
		}
		switch {
		case member.UserData != "" && member.UserData != machine.UserData:
			userData[member.Name] = kit.Text(machine.UserData)
		case slices.Contains(given.Keys(), member.Name):
			userData[member.Name] = given.Get(member.Name)
		}
		ids[member.Name], disks[member.Name] = member.ID, cmp.Or(spellings[plan.Key(machine.Disk.ID)], machine.Disk.ID)
	}
	for _, id := range existing.OldDisks() {
		old = append(old, cmp.Or(spellings[plan.Key(id)], id))
	}
	snapshotNote.Set(call.Private, seen)
	fields := kit.Fields{
		"virtual_machine_ids": ids, "member_revisions": revisions, "unfinished_members": unfinished,
		"os_disk_ids": disks, "old_os_disk_ids": old, "rollout_id": kit.Text(m.owner),
	}
	if !given.IsNull() {
		fields["user_data"] = userData
	}
	return fields
}
