package google

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// This file is what every Compute resource does alike.

const (
	// ComputePath goes before an id to make a request's path.
	ComputePath = "/compute/v1/"
	// computeScope starts the route of a collection.
	computeScope = ComputePath + "projects/{project}/{scope}/"
	// linkBase is what replies put before an id, whichever host was asked.
	linkBase = "https://www.googleapis.com/compute/v1/"
)

// computeID is the id of name in a collection of the request's project and scope.
func (r call) computeID(collection, name string) string {
	return "projects/" + r.vars["project"] + "/" + r.vars["scope"] + "/" + collection + "/" + name
}

// resolve turns a full or partial link in a request's body into an id.
func (r call) resolve(link string) string {
	if _, id, ok := strings.Cut(link, "projects/"); ok {
		return "projects/" + id
	}
	return "projects/" + r.vars["project"] + "/" + strings.TrimPrefix(link, "/")
}

// idOf turns a stored link into an id.
func idOf(link string) string { return strings.TrimPrefix(link, linkBase) }

// describe adds the read-only fields of a new resource.
func (c *Cloud) describe(doc core.Doc, kind, id string) {
	doc["kind"], doc["selfLink"] = "compute#"+kind, linkBase+id
	doc["id"], doc["creationTimestamp"] = strconv.Itoa(1_000_000+c.Next()), time.Now().Format(time.RFC3339)
	if parts := strings.Split(id, "/"); parts[2] != "global" {
		doc[strings.TrimSuffix(parts[2], "s")] = linkBase + strings.Join(parts[:4], "/")
	}
}

// getCompute serves a GET routed as computeScope + collection + "/{name}".
func (c *Cloud) getCompute(collection string) func(call) core.Reply {
	return func(r call) core.Reply {
		id := r.computeID(collection, r.vars["name"])
		if doc := c.Load(id); doc != nil {
			return core.OK(c.respellLinks(doc))
		}
		return computeNotFound(id)
	}
}

// respellLinks gives the links in doc the beta form, when replies are respelled.
func (c *Cloud) respellLinks(doc core.Doc) core.Doc {
	if !c.Respelled {
		return doc
	}
	const betaBase = "https://www.googleapis.com/compute/beta/"
	respelled, err := core.Parse([]byte(strings.ReplaceAll(doc.JSON(), linkBase, betaBase)))
	if err != nil {
		panic(err)
	}
	return respelled
}

func computeNotFound(id string) core.Reply {
	return Refusal(http.StatusNotFound, "notFound", fmt.Sprintf("The resource '%s' was not found", id))
}

// operationFailure is why a Compute operation ended in error.
type operationFailure struct {
	status        int
	code, message string
}

// repeated returns the first answer to a requestId that has been seen. Call it before validating.
func (c *Cloud) repeated(r call) (core.Reply, bool) {
	op, seen := c.computeOperations[r.Query.Get("requestId")]
	return core.OK(op), seen
}

// startCompute accepts a write to id. apply makes the change when the operation ends, or says why
// it cannot. An outcome given to FailNext is an error code, and then apply does not run.
func (c *Cloud) startCompute(r call, operationType, id string, apply func() *operationFailure) core.Reply {
	name := fmt.Sprintf("operation-%d", c.Next())
	op := core.Doc{
		"name": name, "operationType": operationType, "targetLink": linkBase + id, "status": "RUNNING", "progress": 0,
		"insertTime": time.Now().Format(time.RFC3339), "startTime": time.Now().Format(time.RFC3339),
	}
	c.describe(op, "operation", r.computeID("operations", name))
	delete(op, "creationTimestamp")
	c.computeOperations[name] = op
	if requestID := r.Query.Get("requestId"); requestID != "" {
		op["clientOperationId"], c.computeOperations[requestID] = requestID, op
	}
	c.Schedule(r.Request, id, func(outcome string) {
		failure := &operationFailure{http.StatusServiceUnavailable, outcome, "The operation failed."}
		if outcome == "" {
			failure = apply()
		}
		op["status"], op["progress"], op["endTime"] = "DONE", 100, time.Now().Format(time.RFC3339)
		if failure != nil {
			op["httpErrorStatusCode"], op["httpErrorMessage"] = failure.status, strings.ToUpper(http.StatusText(failure.status))
			op.Set("error.errors", []core.Doc{{"code": failure.code, "message": failure.message}})
		}
	})
	if r.Instant {
		c.FinishDue()
	}
	return core.OK(op)
}

func (c *Cloud) routeComputeOperations() {
	// wait may return at once and not DONE, as the real call may.
	for method, suffix := range map[string]string{http.MethodGet: "", http.MethodPost: "/wait"} {
		c.route(method, computeScope+"operations/{name}"+suffix, func(r call) core.Reply {
			id := r.computeID("operations", r.vars["name"])
			if op := c.computeOperations[r.vars["name"]]; op.Str("selfLink") == linkBase+id {
				return core.OK(op)
			}
			return computeNotFound(id)
		})
	}
}
