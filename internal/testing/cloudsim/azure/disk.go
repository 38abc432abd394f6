package azure

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

const (
	diskType = "Microsoft.Compute/disks"
	// diskTagsOperation is the name of every operation on a disk's tags.
	diskTagsOperation = "disk-tags"

	// https://learn.microsoft.com/azure/azure-resource-manager/management/tag-resources#limitations
	diskMaxTags     = 50
	diskMaxTagValue = 256
)

func (c *Cloud) routeDisks() {
	c.route(http.MethodGet, diskType, c.getDisk)
	c.route(http.MethodDelete, diskType, c.deleteDisk)
	// {disk}/providers/Microsoft.Resources/tags/default
	c.route(http.MethodPatch, diskType+"/providers/tags", c.patchDiskTags)
}

// getDisk sends no etag: disks have none.
func (c *Cloud) getDisk(r call) core.Reply {
	if disk := c.Load(r.id); disk != nil {
		return core.OK(disk)
	}
	return notFound(r.id)
}

func (c *Cloud) deleteDisk(r call) core.Reply {
	disk := c.Load(r.id)
	switch {
	case disk == nil:
		return core.Reply{Status: http.StatusNoContent}
	case disk.Has("managedBy"):
		return Refusal(http.StatusConflict, "OperationNotAllowed",
			fmt.Sprintf("Disk %s is attached to VM %s.", r.name, disk.Str("managedBy")))
	}
	op := c.startOperation(r, r.id, func(string) { c.Remove(r.Actor, r.id) })
	return core.Reply{Status: http.StatusAccepted, Header: op.header.Clone()}
}

// giveOSDisk makes a new OS disk for vm, with the VM's tags. An ephemeral one is no resource.
func (c *Cloud) giveOSDisk(actor core.Actor, vm core.Doc, name string) {
	osDisk, unique := vm.Obj(vmOSDisk), c.guid()
	name = cmp.Or(name, vm.Str("name")+"_OsDisk_1_"+strings.ReplaceAll(unique, "-", ""))
	id := strings.Join(strings.Split(vm.Str("id"), "/")[:6], "/") + "/" + diskType + "/" + name
	osDisk["name"], osDisk["diskSizeGB"] = name, cmp.Or(osDisk.Int("diskSizeGB"), 30)
	osDisk.Set("managedDisk.id", id)
	if osDisk.Has("diffDiskSettings") {
		return
	}
	c.Save(actor, id, core.Doc{
		"id":        id,
		"name":      name,
		"type":      diskType,
		"location":  vm["location"],
		"managedBy": vm.Str("id"),
		"tags":      vm.Obj("tags"),
		"sku":       core.Doc{"name": osDisk.Str("managedDisk.storageAccountType")},
		"properties": core.Doc{
			"uniqueId": unique, "diskState": "Attached", "diskSizeGB": osDisk["diskSizeGB"], "provisioningState": "Succeeded",
			"creationData": core.Doc{"createOption": "FromImage"},
		},
	})
}

// takeOSDisk deletes or detaches vm's OS disk, as its deleteOption says.
func (c *Cloud) takeOSDisk(actor core.Actor, vm core.Doc) {
	id := vm.Str(vmOSDisk + ".managedDisk.id")
	switch disk := c.Load(id); {
	case disk == nil:
	case vm.Str(vmOSDisk+".deleteOption") == "Delete":
		c.Remove(core.Platform, id)
	default:
		disk.Delete("managedBy")
		disk.Set("properties.diskState", "Unattached")
		c.Save(actor, id, disk)
	}
}

func (c *Cloud) patchDiskTags(r call) core.Reply {
	disk := c.Load(r.root)
	if disk == nil {
		return notFound(r.root)
	}
	if _, refusal := diskTagsAfter(disk, r.Body); refusal != nil {
		return *refusal
	}
	write := func(string) {
		if disk := c.Load(r.root); disk != nil {
			disk["tags"], _ = diskTagsAfter(disk, r.Body)
			c.Save(r.Actor, disk.Str("id"), disk)
		}
	}
	// Azure/azure-cli#29566: the reply can come seconds before a disk's tags change.
	if c.machines.slowTags {
		c.Schedule(r.Request, r.id, write)
	} else {
		write("")
	}
	// Azure/azure-rest-api-specs#20267: a disk answers 202. The right to follow that is not known, so none has it.
	poll := fmt.Sprintf("%s/subscriptions/%s/providers/Microsoft.Compute/locations/%s/operationResults/%s?api-version=%s",
		c.origin, Subscription, Location, diskTagsOperation, r.Query.Get("api-version"))
	return core.Reply{Status: http.StatusAccepted, Header: http.Header{"Location": {poll}}}
}

// diskTagsAfter applies a request of the tags API. Names are compared without case.
func diskTagsAfter(disk, request core.Doc) (core.Doc, *core.Reply) {
	tags, given := core.Doc{}, request.Obj("properties.tags")
	operation := request.Str("operation")
	if operation != "Replace" {
		maps.Copy(tags, disk.Obj("tags"))
	}
	for name, value := range given {
		if text, _ := value.(string); len(text) > diskMaxTagValue {
			return disk.Obj("tags"), invalid("InvalidTagValueLength", "The value of tag %s is too long.", name)
		}
		maps.DeleteFunc(tags, func(existing string, held any) bool {
			return strings.EqualFold(existing, name) && (operation != "Delete" || value == "" || value == held)
		})
		if operation != "Delete" {
			tags[name] = value
		}
	}
	if len(tags) > diskMaxTags {
		return disk.Obj("tags"), invalid("TooManyTags", "A resource can have at most %d tags.", diskMaxTags)
	}
	return tags, nil
}
