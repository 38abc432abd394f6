package azure

import (
	"fmt"
	"net/http"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// serveGroup serves a resource group itself. Resources are not checked for having one, so that a
// scene need not create it.
func (c *Cloud) serveGroup(r *core.Request, subscription, name string) core.Reply {
	id := "/subscriptions/" + subscription + "/resourceGroups/" + name
	existing := c.Load(id)
	switch {
	case r.Method == http.MethodPut:
		return c.putGroup(r, id, name, existing)
	case r.Method != http.MethodGet && r.Method != http.MethodDelete:
		return unrouted(r)
	case existing == nil:
		return Refusal(http.StatusNotFound, "ResourceGroupNotFound",
			fmt.Sprintf("Resource group '%s' could not be found.", name))
	case r.Method == http.MethodDelete:
		return c.deleteGroup(r, existing)
	}
	return core.OK(existing)
}

func (c *Cloud) putGroup(r *core.Request, id, name string, existing core.Doc) core.Reply {
	if r.Body.Str("location") == "" {
		return *invalid("LocationRequired", "The location property is required for this definition.")
	}
	group := r.Body.Clone()
	group["id"], group["name"], group["type"] = id, name, "Microsoft.Resources/resourceGroups"
	group.Set("properties.provisioningState", "Succeeded")
	c.Save(r.Actor, id, group)
	return core.Reply{Status: putStatus(existing), Body: group}
}

// deleteGroup takes everything in the group with it. A failed operation removes nothing.
func (c *Cloud) deleteGroup(r *core.Request, group core.Doc) core.Reply {
	id := group.Str("id")
	deleting := group.Clone()
	deleting.Set("properties.provisioningState", "Deleting")
	c.Save(r.Actor, id, deleting)
	// An operation's URL is made from the provider in the root.
	op := c.startOperation(call{Request: r, root: id + "/providers/Microsoft.Resources"}, id, func(outcome string) {
		if outcome != "" {
			c.Save(core.Platform, id, group)
			return
		}
		for _, member := range c.Under(id + "/") {
			c.Remove(r.Actor, member)
		}
		c.Remove(r.Actor, id)
	})
	header := op.header.Clone()
	header.Del("Azure-AsyncOperation")
	return core.Reply{Status: http.StatusAccepted, Header: header}
}
