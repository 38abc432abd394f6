package google

import (
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// The states of an endpoint.
const (
	Healthy   = "HEALTHY"
	Unhealthy = "UNHEALTHY"
)

// getBackendHealth takes the harsh side of what is unknown: a service that no map uses is not probed.
func (c *Cloud) getBackendHealth(r call) core.Reply {
	id := r.computeID("backendServices", r.vars["name"])
	service, group := c.Load(id), r.resolve(r.Body.Str("group"))
	if service == nil {
		return computeNotFound(id)
	}
	if !slices.ContainsFunc(service.List("backends"), func(b core.Doc) bool { return idOf(b.Str("group")) == group }) {
		return Refusal(http.StatusBadRequest, "invalid", fmt.Sprintf("'%s' is not a backend of '%s'", group, id))
	}
	reply := core.Doc{"kind": "compute#backendServiceGroupHealth"}
	if service.Has("healthChecks") && len(c.backendUsers(id)) > 0 {
		for _, state := range c.urlMaps.health[id] {
			reply["healthStatus"] = append(reply.List("healthStatus"), core.Doc{"healthState": state, "port": 80})
		}
	}
	return core.OK(reply)
}

// SetEndpoints gives a backend service a health check if it has none, and endpoints in the given
// states. With any, it also gets a group if it has none, as from a controller.
func (c *Cloud) SetEndpoints(id string, states ...string) {
	c.Lock()
	defer c.Unlock()
	c.urlMaps.health[id] = states
	service := c.Load(id)
	before := service.JSON()
	if !service.Has("healthChecks") {
		service["healthChecks"] = []string{linkBase + path.Dir(path.Dir(id)) + "/healthChecks/http"}
	}
	if len(states) > 0 && len(service.List("backends")) == 0 {
		group := "projects/" + Project + "/zones/" + Region + "-a/instanceGroups/" + path.Base(id)
		service["backends"] = []core.Doc{{"group": linkBase + group}}
	}
	if service.JSON() != before {
		c.Save(core.Rival, id, service)
	}
}
