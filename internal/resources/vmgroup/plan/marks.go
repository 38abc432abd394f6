package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// All progress is in tags, so that any apply can go on from where another was killed:
//
//  1. The OS disk gets an OldDiskTag, which is how it is found once its VM is gone.
//  2. The VM is deleted. A missing member is simply one to create.
//  3. The create itself writes the BuildTag, so the member is never replaced twice, and the
//     UnfinishedTag, so its extensions and its health check are never skipped.
//  4. Once the member is healthy, the old disk is deleted and the UnfinishedTag removed.
const (
	tagPrefix = "inorder-"
	// BuildTag holds, on a VM, a digest of each thing that it was built from. On an extension it holds one.
	BuildTag      = tagPrefix + "built-from"
	UnfinishedTag = tagPrefix + "unfinished"
	OldDiskTag    = tagPrefix + "os-disk-of"
)

// The values of the UnfinishedTag. Only a new member is finished without a health check.
const (
	markNew     = "new"
	markBuilt   = "built"
	markChanged = "changed"
)

// tag finds a tag as Azure does, whatever the letter case of its name.
func tag(tags map[string]string, name string) string {
	for key, value := range tags {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func (m Machine) mark() string { return tag(m.Tags, UnfinishedTag) }

// IsNew reports whether the machine is a member's first, and its create is unfinished.
func (m Machine) IsNew() bool { return m.mark() == markNew }

// BeingBuilt reports whether the machine was created and has never been finished.
func (m Machine) BeingBuilt() bool { return m.IsNew() || m.mark() == markBuilt }

// Build returns what the machine is known to be built from, or nothing.
func (m Machine) Build() string {
	if text := tag(m.Tags, BuildTag); parseBuild(text) != nil {
		return text
	}
	return m.LastBuild
}

// OldDisk is an OS disk whose VM is about to be deleted, or has been.
type OldDisk struct {
	ID string
	// Member is the Key of the member that the disk is kept for.
	Member string
	// Keep says that the disk stays until that member is healthy.
	Keep bool
	// Holder is the id of the VM that has the disk now.
	Holder string
}

// Mark returns the OldDiskTag of a disk. It holds the disk's unique id, since a copy gets the tags too.
func (d OldDisk) Mark(uniqueID string) string {
	fate := "delete"
	if d.Keep {
		fate = "keep"
	}
	return d.Member + ";" + fate + ";" + uniqueID
}

// ParseOldDisk reports false for a disk that has no mark of its own.
func ParseOldDisk(tags map[string]string, uniqueID string) (OldDisk, bool) {
	text := tag(tags, OldDiskTag)
	member, rest, _ := strings.Cut(text, ";")
	disk := OldDisk{Member: member, Keep: strings.HasPrefix(rest, "keep;")}
	return disk, uniqueID != "" && member != "" && disk.Mark(uniqueID) == text
}

// oldDisks returns a member's old disks, but for any that someone has attached to look into it.
func (e Existing) oldDisks(name string) (disks []OldDisk) {
	for _, key := range slices.Sorted(maps.Keys(e.Marked)) {
		if disk := e.Marked[key]; disk.Member == Key(name) && disk.Holder == "" {
			disks = append(disks, disk)
		}
	}
	return disks
}

// Reconcile returns a copy of a look whose disks may have been read earlier than its machines. A
// member's machine knows best whether it holds a disk. A disk that is listed for data is no old disk.
func (d Desired) Reconcile(e Existing) Existing {
	e.Machines, e.Marked = maps.Clone(e.Machines), maps.Clone(e.Marked)
	for _, m := range d.All() {
		machine := e.Machines[Key(m.Name)]
		for key, disk := range e.Marked {
			if Key(disk.Holder) == d.MachineID(m.Name).Key() && Key(machine.OSDisk) != key && !machine.Holds(key) {
				disk.Holder = ""
				e.Marked[key] = disk
			}
		}
		for _, id := range m.DataDisks {
			delete(e.Marked, Key(id))
		}
	}
	return e
}

// Lacks reports whether nothing at all is left of the members.
func (e Existing) Lacks(members []Member) bool {
	return !slices.ContainsFunc(members, func(m Member) bool {
		_, exists := e.Machines[Key(m.Name)]
		return exists || len(e.oldDisks(m.Name)) > 0
	})
}

// OldDisksOf returns the ids of the disks that members' earlier machines have left.
func (e Existing) OldDisksOf(members ...Member) (ids []string) {
	for _, m := range members {
		for _, disk := range e.oldDisks(m.Name) {
			ids = append(ids, disk.ID)
		}
	}
	return ids
}

// buildParts are the parts of a BuildTag. Each has a digest of its own, so that a plan can say why.
var buildParts = []string{"image", "custom_data", "user_data", "body", "revision"}

// build returns the BuildTag that a member is to have. What is digested, and how, must never change:
// that would replace every machine.
func (d Desired) build(m Member) string {
	rest := d.Body.clone()
	apart := []string{pathTags, pathSize, pathImage, pathOSDisk + ".deleteOption", pathOSDisk + ".createOption"}
	for _, path := range apart {
		rest.remove(path)
	}
	if len(asBody(rest.get(pathOSDisk))) == 0 {
		rest.remove(pathOSDisk)
	}
	values := []any{d.Body.Image(), m.CustomData, m.UserData, normalised(rest), d.Revision}
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = buildParts[i] + "=" + digest(Key(m.Name), value)
	}
	return strings.Join(parts, ";")
}

// Fingerprint is equal for two declarations of a member that one machine can satisfy.
func (d Desired) Fingerprint(m Member) string {
	return digest(d.build(m), Key(d.Body.Size()), m.Zone, m.Attachments())
}

func (e Extension) digest() string {
	return digest(Key(e.Publisher), Key(e.Type), e.Version, e.AutoUpgrade, e.Settings, e.ProtectedSettings)
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // They came from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:digestBytes])
}

// digestBytes lets five digests and their names fit the 256 characters of a tag.
const digestBytes = 12

// parseBuild returns the digests of a BuildTag in the order of buildParts, or nil for any other text.
func parseBuild(text string) []string {
	parts := strings.Split(text, ";")
	fits := func(part, name string) bool {
		sum, named := strings.CutPrefix(part, name+"=")
		return named && len(sum) == 2*digestBytes
	}
	if !slices.EqualFunc(parts, buildParts, fits) {
		return nil
	}
	return parts
}

// rebuildReasons names what differs between two BuildTags. It is empty if the first is missing.
func rebuildReasons(existing, desired string) (reasons []string) {
	wanted := parseBuild(desired)
	for i, part := range parseBuild(existing) {
		if part != wanted[i] {
			reasons = append(reasons, "new "+buildParts[i])
		}
	}
	return reasons
}
