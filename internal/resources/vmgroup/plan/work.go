package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Action is the main thing that happens to a member.
type Action int

// The actions. From Change on, they take a member out of service, or may.
const (
	// Keep leaves the machine running. It may still get tags, or have to be finished.
	Keep Action = iota
	Create
	// Change resizes, attaches data disks or changes extensions, in place.
	Change
	Replace
	Remove
)

// Work is what one member needs.
type Work struct {
	Member
	Action  Action
	Reasons []string
	// Partner is the member that leaves and whose NIC or disk this one takes, or the other way round.
	Partner string

	machine        Machine
	exists, leaves bool
	// unfinished says that the machine was created or changed, and proving that it must then pass a health check.
	unfinished, proving bool
	// retag says that the machine's tags are not as desired.
	retag bool
	old   []OldDisk
	// unclaimed are desired extensions that are in place and have no digest, as after an import.
	unclaimed []Extension
}

// Idle reports whether the member needs nothing at all.
func (w Work) Idle() bool {
	return w.Action == Keep && !w.unfinished && !w.retag && len(w.old) == 0 && len(w.unclaimed) == 0
}

func (w Work) disrupts() bool { return w.Action >= Change }

// Compare returns the work of every member: first those that are desired, then those that leave.
func Compare(d Desired, e Existing) []Work {
	var works []Work
	for _, m := range d.Members {
		works = append(works, d.workOf(m, e))
	}
	for _, m := range d.Leaving {
		w := newWork(m, e)
		w.leaves = true
		if w.exists {
			w.Action = Remove
		}
		for i := range d.Members {
			if slices.ContainsFunc(works[i].Attachments(), w.machine.Holds) {
				works[i].Partner, w.Partner = m.Name, works[i].Name
			}
		}
		works = append(works, w)
	}
	return works
}

func newWork(m Member, e Existing) Work {
	w := Work{Member: m, old: e.oldDisks(m.Name)}
	w.machine, w.exists = e.Machines[Key(m.Name)]
	return w
}

func (w Work) keepsDisks() bool {
	return slices.ContainsFunc(w.old, func(d OldDisk) bool { return d.Keep })
}

func (d Desired) workOf(m Member, e Existing) Work {
	w := newWork(m, e)
	if !w.exists || w.machine.deleting() {
		w.Action = Create
		return w
	}
	mark := w.machine.mark()
	w.proving = mark != "" && mark != markNew || w.keepsDisks()
	w.unfinished = mark != "" || w.proving
	w.retag = !maps.Equal(d.tagsOf(m, w.machine.Tags, mark), w.machine.Tags)
	for _, extension := range d.Extensions {
		if installed := w.machine.Extensions[Key(extension.Name)]; installed.isUnclaimed(extension) {
			w.unclaimed = append(w.unclaimed, extension)
		}
	}
	if reasons := d.replaceReasons(m, w.machine); len(reasons) > 0 {
		w.Action, w.Reasons = Replace, reasons
	} else if reasons := d.changeReasons(w); len(reasons) > 0 {
		w.Action, w.Reasons = Change, reasons
	}
	return w
}

func (d Desired) replaceReasons(m Member, vm Machine) []string {
	reasons := slices.Concat(rebuildReasons(vm.Build(), d.build(m)), d.placeReasons(m, vm))
	for name, data := range map[string]string{"custom_data": m.CustomData, "user_data": m.UserData} {
		if i := slices.Index(reasons, "new "+name); i >= 0 && data == "" {
			reasons[i] = name + " is removed"
		}
	}
	if vm.createFailed() {
		reasons = append(reasons, "its create failed")
	}
	return reasons
}

// createFailed is false after a failed extension. That fails its machine too, which runs all the same.
func (m Machine) createFailed() bool {
	byExtension := slices.ContainsFunc(slices.Collect(maps.Values(m.Extensions)), Installed.failed)
	return m.failed() && m.BeingBuilt() && !byExtension
}

// placeReasons are the reasons for a replacement that the machine shows without a digest.
func (d Desired) placeReasons(m Member, vm Machine) (reasons []string) {
	if Location(d.Location) != Location(vm.Location) {
		reasons = append(reasons, "new location")
	}
	if m.Zone != vm.Zone {
		reasons = append(reasons, "new zone")
	}
	samePrimary := len(m.NICs) > 0 && len(vm.NICs) > 0 && Key(m.NICs[0]) == Key(vm.NICs[0])
	if !samePrimary || !slices.Equal(attachments(m.NICs, nil), attachments(vm.NICs, nil)) {
		reasons = append(reasons, "other network interfaces")
	}
	for lun, id := range m.DataDisks {
		if vm.Holds(id) && Key(vm.DataDisks[lun]) != Key(id) {
			return append(reasons, "a data disk moves to another LUN")
		}
	}
	return reasons
}

// Location is the same for "West Europe" and "westeurope".
func Location(name string) string { return Key(strings.ReplaceAll(name, " ", "")) }

func (d Desired) changeReasons(w Work) (reasons []string) {
	if d.resizes(w.machine) {
		reasons = append(reasons, fmt.Sprintf("restart as %s", d.Body.Size()))
	}
	for _, lun := range slices.Sorted(maps.Keys(w.missingDisks())) {
		reasons = append(reasons, "attach "+NameOf(w.DataDisks[lun]))
	}
	steps := d.extensionSteps(w)
	switch {
	case !w.unfinished:
		for _, step := range steps {
			reasons = append(reasons, strings.TrimSuffix(step.Text, " on "+w.Name))
		}
	case w.machine.failed() && w.machine.mark() == markChanged && len(steps) == 0:
		reasons = append(reasons, "repeat the change that failed")
	}
	return reasons
}

func (d Desired) resizes(vm Machine) bool { return !strings.EqualFold(d.Body.Size(), vm.Size) }

// Lacks returns the NICs and data disks that the member needs and does not hold.
func (w Work) Lacks() []string { return slices.DeleteFunc(w.Attachments(), w.machine.Holds) }

func (w Work) missingDisks() map[int]string {
	disks := maps.Clone(w.DataDisks)
	maps.DeleteFunc(disks, func(_ int, id string) bool { return w.machine.Holds(id) })
	return disks
}

func (i Installed) failed() bool { return strings.EqualFold(i.State, "Failed") }

func (i Installed) isOfType(e Extension) bool {
	return strings.EqualFold(i.Publisher, e.Publisher) && strings.EqualFold(i.Type, e.Type)
}

func (i Installed) isUnclaimed(e Extension) bool { return i.digest() == "" && i.isOfType(e) }

// extensionSteps brings a machine's extensions in line, removals first. Others' extensions stay.
func (d Desired) extensionSteps(w Work) (steps []Step) {
	for _, key := range slices.Sorted(maps.Keys(w.machine.Extensions)) {
		installed := w.machine.Extensions[key]
		// Azure cannot change an extension's type.
		stays := slices.ContainsFunc(d.Extensions, func(e Extension) bool {
			return Key(e.Name) == key && installed.isOfType(e)
		})
		if installed.digest() != "" && !stays {
			steps = append(steps, d.extensionStep(w, DeleteExtension, "remove", installed.Name, nil))
		}
	}
	for _, e := range d.Extensions {
		installed := w.machine.Extensions[Key(e.Name)]
		if !installed.isUnclaimed(e) && (installed.digest() != e.digest() || installed.failed() && w.unfinished) {
			steps = append(steps, d.extensionStep(w, PutExtension, "run", e.Name, d.extensionBody(e)))
		}
	}
	return steps
}

func (d Desired) extensionStep(w Work, kind StepKind, verb, name string, body Body) Step {
	return Step{
		Kind: kind, Member: w.Member, Target: d.MachineID(w.Name).Below("extensions", name).String(), Body: body,
		Text: fmt.Sprintf("%s the extension %s on %s", verb, name, w.Name),
	}
}

// tagsOf returns the tags that a member is to have, given those that it has. Others' tags stay.
func (d Desired) tagsOf(m Member, existing map[string]string, mark string) map[string]string {
	wanted := d.Body.Tags()
	wanted[BuildTag] = d.build(m)
	if mark != "" {
		wanted[UnfinishedTag] = mark
	}
	tags := map[string]string{}
	for name, value := range existing {
		is := func(other string) bool { return strings.EqualFold(name, other) }
		if !is(UnfinishedTag) && !slices.ContainsFunc(d.DroppedTags, is) {
			tags[name] = value
		}
	}
	for name, value := range wanted {
		for present := range existing {
			if strings.EqualFold(present, name) {
				name = present
			}
		}
		tags[name] = value
	}
	return tags
}
