package google

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// backendKind is backendService, backendBucket or healthCheck, which differ in little that matters here.
type backendKind struct {
	*Cloud
	kind string
}

func (c *Cloud) routeBackends(kind string) {
	b, all := backendKind{c, kind}, computeScope+kind+"s"
	c.route(http.MethodPost, all, b.insert)
	c.route(http.MethodGet, all+"/{name}", b.get)
	c.route(http.MethodPut, all+"/{name}", b.update)
	c.route(http.MethodPatch, all+"/{name}", b.update)
	c.route(http.MethodDelete, all+"/{name}", b.delete)
}

func (b backendKind) get(r call) core.Reply {
	reply := b.getCompute(b.kind + "s")(r)
	if reply.Refused() {
		return reply
	}
	var users []core.Doc
	for _, user := range b.backendUsers(r.computeID(b.kind+"s", r.vars["name"])) {
		users = append(users, core.Doc{"reference": linkBase + user})
	}
	if users != nil {
		reply.Body["usedBy"] = users
	}
	return reply
}

func (b backendKind) insert(r call) core.Reply {
	if reply, seen := b.repeated(r); seen {
		return reply
	}
	id := r.computeID(b.kind+"s", r.Body.Str("name"))
	if reply, refused := b.refuseURLMapOrBackendName(r, id); refused {
		return reply
	}
	b.describe(r.Body, b.kind, id)
	return b.write(r, "insert", id, r.Body)
}

func (b backendKind) update(r call) core.Reply {
	if reply, seen := b.repeated(r); seen {
		return reply
	}
	id := r.computeID(b.kind+"s", r.vars["name"])
	existing := b.Load(id)
	switch {
	case existing == nil:
		return computeNotFound(id)
	case r.Body.Has("fingerprint") && r.Body.Str("fingerprint") != existing.Str("fingerprint"):
		return Refusal(http.StatusPreconditionFailed, "conditionNotMet", "Invalid fingerprint.")
	}
	return b.write(r, urlMapUpdateType(r), id, urlMapUpdated(r, existing))
}

func (b backendKind) write(r call, operationType, id string, doc core.Doc) core.Reply {
	delete(doc, "usedBy")
	for _, backend := range doc.List("backends") {
		group := r.resolve(backend.Str("group"))
		// Instance groups are not modelled.
		if strings.Contains(group, "/networkEndpointGroups/") && b.Load(group) == nil {
			return computeNotFound(group)
		}
		backend["group"] = linkBase + group
	}
	if b.kind == "backendService" {
		doc["fingerprint"] = b.urlMapFingerprint()
		for key, value := range (core.Doc{
			"affinityCookieTtlSec": 0,
			"connectionDraining":   core.Doc{"drainingTimeoutSec": 0},
			"description":          "",
			"enableCDN":            false,
			"loadBalancingScheme":  "EXTERNAL",
			"port":                 80,
			"portName":             "http",
			"protocol":             "HTTP",
			"sessionAffinity":      "NONE",
			"timeoutSec":           30,
		}) {
			if !doc.Has(key) {
				doc[key] = value
			}
		}
	}
	return b.startCompute(r, operationType, id, func() *operationFailure {
		b.Save(r.Actor, id, doc)
		return nil
	})
}

func (b backendKind) delete(r call) core.Reply {
	if reply, seen := b.repeated(r); seen {
		return reply
	}
	id := r.computeID(b.kind+"s", r.vars["name"])
	if b.Load(id) == nil {
		return computeNotFound(id)
	}
	if message := b.inUse(id); message != "" {
		return Refusal(http.StatusBadRequest, "resourceInUseByAnotherResource", message)
	}
	return b.startCompute(r, "delete", id, func() *operationFailure {
		if message := b.inUse(id); message != "" {
			return &operationFailure{http.StatusBadRequest, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", message}
		}
		b.Remove(r.Actor, id)
		return nil
	})
}

// inUse names one user of a backend, as Google does however many there are.
func (b backendKind) inUse(id string) string {
	users := b.backendUsers(id)
	if len(users) == 0 {
		return ""
	}
	noun := "backend_" + strings.ToLower(strings.TrimPrefix(b.kind, "backend"))
	return fmt.Sprintf("The %s resource '%s' is already being used by '%s'", noun, id, users[0])
}

// backendUsers returns the ids of the maps that name a backend.
func (c *Cloud) backendUsers(id string) []string {
	return slices.DeleteFunc(c.Under("/urlMaps/"), func(user string) bool {
		return !slices.Contains(urlMapBackends(c.Load(user)), id)
	})
}

func (c *Cloud) refuseURLMapOrBackendName(r call, id string) (core.Reply, bool) {
	if name := r.Body.Str("name"); !urlMapName.MatchString(name) {
		return Refusal(http.StatusBadRequest, "invalid",
			fmt.Sprintf("Invalid value for field 'resource.name': '%s'.", name)), true
	}
	return Refusal(http.StatusConflict, "alreadyExists",
		fmt.Sprintf("The resource '%s' already exists", id)), c.Load(id) != nil
}
