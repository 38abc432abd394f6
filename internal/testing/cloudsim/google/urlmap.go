package google

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// urlMapState is what URL maps keep beside their documents.
type urlMapState struct {
	// latest holds, by id, the name of each map's last operation.
	latest map[string]string
	// health holds the state of each endpoint of a backend service, by the service's id.
	health map[string][]string
}

func (c *Cloud) routeURLMaps() {
	c.urlMaps = urlMapState{latest: map[string]string{}, health: map[string][]string{}}
	const one = computeScope + "urlMaps/{name}"
	c.route(http.MethodPost, computeScope+"urlMaps", c.insertURLMap)
	c.route(http.MethodGet, one, c.getURLMap)
	c.route(http.MethodPut, one, c.updateURLMap)
	c.route(http.MethodPatch, one, c.updateURLMap)
	c.route(http.MethodDelete, one, c.deleteURLMap)
	c.route(http.MethodPost, one+"/validate", c.validateURLMap)
	c.routeBackends("backendService")
	c.routeBackends("backendBucket")
	c.routeBackends("healthCheck")
	c.route(http.MethodPost, computeScope+"backendServices/{name}/getHealth", c.getBackendHealth)
}

func (c *Cloud) getURLMap(r call) core.Reply {
	reply := c.getCompute("urlMaps")(r)
	if c.Respelled {
		reply.Body.Walk(func(doc core.Doc) {
			for _, key := range []string{"hostRules", "hosts", "pathMatchers", "pathRules", "paths", "weightedBackendServices"} {
				list, _ := doc[key].([]any)
				slices.Reverse(list)
			}
		})
	}
	return reply
}

func (c *Cloud) insertURLMap(r call) core.Reply {
	if reply, seen := c.repeated(r); seen {
		return reply
	}
	id := r.computeID("urlMaps", r.Body.Str("name"))
	if reply, refused := c.refuseURLMapOrBackendName(r, id); refused {
		return reply
	}
	c.describe(r.Body, "urlMap", id)
	return c.writeURLMap(r, "insert", id, r.Body)
}

func (c *Cloud) updateURLMap(r call) core.Reply {
	if reply, seen := c.repeated(r); seen {
		return reply
	}
	id := r.computeID("urlMaps", r.vars["name"])
	existing := c.Load(id)
	switch {
	case existing == nil:
		return computeNotFound(id)
	case r.Method == http.MethodPut && r.Body.Str("fingerprint") == "":
		return Refusal(http.StatusBadRequest, "required", "Required field 'resource.fingerprint' not specified")
	case r.Body.Has("fingerprint") && r.Body.Str("fingerprint") != existing.Str("fingerprint"):
		return Refusal(http.StatusPreconditionFailed, "conditionNotMet", "Invalid fingerprint.")
	}
	return c.writeURLMap(r, urlMapUpdateType(r), id, urlMapUpdated(r, existing))
}

func urlMapUpdateType(r call) string {
	if r.Method == http.MethodPatch {
		return "patch"
	}
	return "update"
}

// urlMapUpdated returns what a PUT or PATCH makes of a map or a backend.
func urlMapUpdated(r call, existing core.Doc) core.Doc {
	doc := r.Body
	if r.Method == http.MethodPatch {
		doc = urlMapMergePatch(existing.Clone(), r.Body)
	}
	for _, key := range []string{"kind", "id", "name", "selfLink", "creationTimestamp", "region"} {
		delete(doc, key)
		if existing.Has(key) {
			doc[key] = existing[key]
		}
	}
	return doc
}

func urlMapMergePatch(doc, patch core.Doc) core.Doc {
	for key, value := range patch {
		switch {
		case value == nil:
			delete(doc, key)
		case patch.Obj(key) != nil && doc.Obj(key) != nil:
			urlMapMergePatch(doc.Obj(key), patch.Obj(key))
		default:
			doc[key] = value
		}
	}
	return doc
}

func (c *Cloud) writeURLMap(r call, operationType, id string, doc core.Doc) core.Reply {
	if c.urlMapIsBusy(id) {
		return urlMapNotReady(id)
	}
	urlMapNormalize(r, doc)
	if missing := c.urlMapMissingBackends(doc); len(missing) > 0 {
		return computeNotFound(missing[0])
	}
	if faults := c.urlMapFaults(r, doc); len(faults) > 0 {
		return Refusal(http.StatusBadRequest, "invalid", faults[0])
	}
	if failures := urlMapTestFailures(r, doc); len(failures) > 0 {
		return Refusal(http.StatusBadRequest, "invalid",
			"Invalid value for field 'resource.tests': test failure: "+failures[0].JSON())
	}
	doc["status"] = core.Doc{"quotaUsage": core.Doc{"forwardingRules": 0, "units": "61"}}
	doc["fingerprint"] = c.urlMapFingerprint()
	return c.startURLMapOperation(r, operationType, id, func() *operationFailure {
		if missing := c.urlMapMissingBackends(doc); len(missing) > 0 {
			return &operationFailure{
				http.StatusNotFound, "RESOURCE_NOT_FOUND", fmt.Sprintf("The resource '%s' was not found", missing[0]),
			}
		}
		c.Save(r.Actor, id, doc)
		return nil
	})
}

func (c *Cloud) startURLMapOperation(r call, operationType, id string, apply func() *operationFailure) core.Reply {
	reply := c.startCompute(r, operationType, id, apply)
	c.urlMaps.latest[id] = reply.Body.Str("name")
	return reply
}

func (c *Cloud) urlMapIsBusy(id string) bool {
	return c.computeOperations[c.urlMaps.latest[id]].Str("status") == "RUNNING"
}

func (c *Cloud) deleteURLMap(r call) core.Reply {
	if reply, seen := c.repeated(r); seen {
		return reply
	}
	id := r.computeID("urlMaps", r.vars["name"])
	switch {
	case c.Load(id) == nil:
		return computeNotFound(id)
	case c.urlMapIsBusy(id):
		return urlMapNotReady(id)
	}
	return c.startURLMapOperation(r, "delete", id, func() *operationFailure {
		c.Remove(r.Actor, id)
		return nil
	})
}

// validateURLMap takes the strict side of what is unknown: the map and its backends must exist.
func (c *Cloud) validateURLMap(r call) core.Reply {
	id := r.computeID("urlMaps", r.vars["name"])
	doc := r.Body.Obj("resource")
	switch {
	case c.Load(id) == nil:
		return computeNotFound(id)
	case doc == nil:
		return Refusal(http.StatusBadRequest, "required", "Required field 'resource' not specified")
	}
	urlMapNormalize(r, doc)
	faults := append(c.urlMapFaults(r, doc), c.urlMapSchemeFaults(r, doc)...)
	for _, missing := range c.urlMapMissingBackends(doc) {
		faults = append(faults, fmt.Sprintf("The resource '%s' was not found", missing))
	}
	if len(faults) > 0 {
		return core.OK(core.Doc{"result": core.Doc{"loadSucceeded": false, "loadErrors": faults}})
	}
	result := core.Doc{"loadSucceeded": true, "testPassed": true}
	if failures := urlMapTestFailures(r, doc); len(failures) > 0 {
		result["testPassed"], result["testFailures"] = false, failures
	}
	return core.OK(core.Doc{"result": result})
}

func urlMapNotReady(id string) core.Reply {
	return Refusal(http.StatusBadRequest, "resourceNotReady", fmt.Sprintf("The resource '%s' is not ready", id))
}

func (c *Cloud) urlMapFingerprint() string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%08d", c.Next()))
}

// urlMapLinks visits each field that names a backend, but for those of the stored tests.
func urlMapLinks(doc core.Doc, visit func(holder core.Doc, key string)) {
	tests := doc["tests"]
	delete(doc, "tests")
	doc.Walk(func(holder core.Doc) {
		for _, key := range []string{"defaultService", "service", "backendService", "errorService"} {
			if holder.Str(key) != "" {
				visit(holder, key)
			}
		}
	})
	if tests != nil {
		doc["tests"] = tests
	}
}

// urlMapNormalize completes links, and drops nulls and empty lists.
func urlMapNormalize(r call, doc core.Doc) {
	doc.Walk(func(holder core.Doc) {
		maps.DeleteFunc(holder, func(_ string, value any) bool {
			list, isList := value.([]any)
			return value == nil || isList && len(list) == 0
		})
	})
	// Replies are taken to spell out what a request may leave to its default.
	doc.Walk(func(holder core.Doc) {
		if redirect := holder.Obj("urlRedirect"); redirect != nil && !redirect.Has("stripQuery") {
			redirect["stripQuery"] = false
		}
	})
	urlMapLinks(doc, func(holder core.Doc, key string) { holder[key] = linkBase + r.resolve(holder.Str(key)) })
}

// urlMapBackends returns, sorted, the ids of the backends that a normalized map names.
func urlMapBackends(doc core.Doc) []string {
	var ids []string
	urlMapLinks(doc, func(holder core.Doc, key string) { ids = append(ids, idOf(holder.Str(key))) })
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (c *Cloud) urlMapMissingBackends(doc core.Doc) []string {
	return slices.DeleteFunc(urlMapBackends(doc), func(id string) bool {
		return strings.Contains(id, "/backend") && c.Load(id) != nil
	})
}
