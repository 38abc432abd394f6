package azure

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// DiskID returns the id of a managed disk in Group.
func DiskID(name string) string { return ID(diskType + "/" + name) }

// AddDataDisk creates an empty managed disk, unless there is one.
func (c *Cloud) AddDataDisk(name string) (id string) {
	if c.Get(DiskID(name)) == nil {
		c.Do(http.MethodPut, DiskID(name), core.Doc{
			"location": Location, "sku": core.Doc{"name": "Premium_LRS"},
			"properties": core.Doc{"diskSizeGB": 64, "creationData": core.Doc{"createOption": "Empty"}},
		}).Must()
	}
	return DiskID(name)
}

func (c *Cloud) routeDataDisks() { c.route(http.MethodPut, diskType, c.putDisk) }

func (c *Cloud) putDisk(r call) core.Reply {
	disk := r.Body.Clone()
	disk["id"], disk["name"], disk["type"] = r.id, r.name, diskType
	disk.Set("properties.uniqueId", c.guid())
	disk.Set("properties.diskState", "Unattached")
	disk.Set(vmState, "Succeeded")
	networkKeep(disk, c.Load(r.id), "managedBy", "properties.uniqueId", "properties.diskState")
	c.Save(r.Actor, r.id, disk)
	op := c.startOperation(r, r.id, func(string) {})
	op.result = disk
	return core.Reply{Status: http.StatusAccepted, Header: op.header.Clone(), Body: disk}
}

func (c *Cloud) validateDataDisks(vmID string, references []core.Doc) *core.Reply {
	for _, reference := range references {
		id := reference.Str("managedDisk.id")
		disk := c.Load(id)
		switch holder := disk.Str("managedBy"); {
		case id == "":
		case disk == nil:
			return new(Refusal(http.StatusNotFound, "NotFound", fmt.Sprintf("Disk %s is not found.", id)))
		case c.Load(holder) != nil && !strings.EqualFold(holder, vmID):
			return new(Refusal(http.StatusConflict, "OperationNotAllowed",
				fmt.Sprintf("Disk %s is already attached to VM %s.", disk.Str("name"), holder)))
		}
	}
	return nil
}

// attachDataDisks models only disks that exist already. One that the VM makes stays a part of its document.
func (c *Cloud) attachDataDisks(vm core.Doc) {
	for _, reference := range vm.List(vmDataDisks) {
		disk := c.Load(reference.Str("managedDisk.id"))
		if disk == nil {
			continue
		}
		reference["name"], reference["deleteOption"] = disk["name"], cmp.Or(reference.Str("deleteOption"), "Detach")
		disk["managedBy"] = vm.Str("id")
		disk.Set("properties.diskState", "Attached")
		c.Save(core.Platform, disk.Str("id"), disk)
	}
}

func (c *Cloud) releaseDataDisks(vm core.Doc, vmIsDeleted bool) {
	for _, reference := range vm.List(vmDataDisks) {
		switch disk := c.Load(reference.Str("managedDisk.id")); {
		case disk == nil:
		case vmIsDeleted && strings.EqualFold(reference.Str("deleteOption"), "Delete"):
			c.Remove(core.Platform, disk.Str("id"))
		default:
			disk.Delete("managedBy")
			disk.Set("properties.diskState", "Unattached")
			c.Save(core.Platform, disk.Str("id"), disk)
		}
	}
}
