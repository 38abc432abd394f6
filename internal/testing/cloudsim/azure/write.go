package azure

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// This file is what every Microsoft.Network resource does alike. A write goes: guard, validate,
// accept. Children live inside their parent's document and share its etag.

// BusyAnswer is what happens to a write that arrives while another runs. All three are reported
// from real Azure.
type BusyAnswer int

// The answers.
const (
	BusyRetryable BusyAnswer = iota // 429 RetryableError
	BusyConflict                    // 409 AnotherOperationInProgress
	BusySupersede                   // accepted, and the running operation ends Canceled
)

// WhenBusy sets the BusyAnswer.
func (c *Cloud) WhenBusy(answer BusyAnswer) {
	c.Lock()
	defer c.Unlock()
	c.whenBusy = answer
}

// get serves a top-level resource.
func (c *Cloud) get(r call) core.Reply {
	doc := c.Load(r.id)
	if doc == nil {
		return notFound(r.id)
	}
	return withETag(doc)
}

func withETag(doc core.Doc) core.Reply {
	return core.Reply{Status: http.StatusOK, Header: http.Header{"Etag": {doc.Str("etag")}}, Body: doc}
}

// guard refuses a write whose If-Match is stale, or that meets a running one. Only the header
// counts: an etag in the body is ignored. existing is nil for a new resource.
func (c *Cloud) guard(r call, existing core.Doc) *core.Reply {
	if given := r.Header.Get("If-Match"); given != "" && given != existing.Str("etag") {
		return new(Refusal(http.StatusPreconditionFailed, "PreconditionFailed", "Precondition failed.", core.Doc{
			"code": "PreconditionFailedEtagMismatch",
			"message": fmt.Sprintf(
				"Etag provided in if-match header %s does not match etag %s of resource %s in NRP data store.",
				given, existing.Str("etag"), r.root),
		}))
	}
	if c.writing[strings.ToLower(r.root)] == nil {
		return nil
	}
	switch c.whenBusy {
	case BusyRetryable:
		reply := Refusal(http.StatusTooManyRequests, "RetryableError", "A retryable error occurred.",
			core.Doc{"code": "RetryableErrorDueToAnotherOperation", "message": "Another operation is updating " + r.root + "."})
		reply.Header = http.Header{"Retry-After": {"1"}}
		return &reply
	case BusyConflict:
		return new(Refusal(http.StatusConflict, "AnotherOperationInProgress",
			"Another operation on this or dependent resource is in progress."))
	default:
		return nil
	}
}

// guardPut is guard for the PUT of a top-level resource, which must give its location.
func (c *Cloud) guardPut(r call, existing core.Doc) *core.Reply {
	refusal := c.guard(r, existing)
	if refusal == nil && r.Body.Str("location") == "" {
		return invalid("LocationRequired", "The location property is required for this definition.")
	}
	return refusal
}

// accept stores desired at r.root as Updating, and returns the headers of its operation. A failed
// operation leaves desired in place as Failed; a cancelled one brings back what was there. ended,
// if given, runs once the final state is stored.
func (c *Cloud) accept(r call, desired core.Doc, ended func(outcome string)) http.Header {
	existing := c.Load(r.root)
	c.commit(r.Actor, r.root, desired, "Updating")
	header := c.startWrite(r, func(outcome string) {
		switch {
		case c.Load(r.root) == nil:
		case outcome == "":
			c.commit(r.Actor, r.root, c.Load(r.root), "Succeeded")
		case outcome == Canceled && existing != nil:
			c.commit(core.Platform, r.root, existing, "Succeeded")
		default:
			c.commit(r.Actor, r.root, c.Load(r.root), "Failed")
		}
		if ended != nil {
			ended(outcome)
		}
	})
	if r.Method != http.MethodDelete {
		header.Del("Location")
	}
	return header
}

// remove serves the DELETE of a top-level resource.
func (c *Cloud) remove(r call) core.Reply {
	existing := c.Load(r.id)
	if existing == nil {
		return core.Reply{Status: http.StatusNoContent}
	}
	if refusal := c.guard(r, existing); refusal != nil {
		return *refusal
	}
	c.commit(r.Actor, r.id, existing, "Deleting")
	return core.Reply{Status: http.StatusAccepted, Header: c.startWrite(r, func(outcome string) {
		if outcome == "" {
			c.Remove(r.Actor, r.id)
		} else {
			c.commit(r.Actor, r.id, existing, "Failed")
		}
	})}
}

func (c *Cloud) startWrite(r call, finish func(outcome string)) http.Header {
	key := strings.ToLower(r.root)
	if overtaken := c.writing[key]; overtaken != nil {
		overtaken.end(Canceled)
	}
	op := c.startOperation(r, r.root, func(outcome string) {
		delete(c.writing, key)
		finish(outcome)
	})
	c.writing[key] = op
	return op.header.Clone()
}

// commit gives doc, and each child in it that has an "etag" key, a new etag and the provisioning
// state, and stores it. An empty state keeps the present one, for a change by side effect.
func (c *Cloud) commit(actor core.Actor, id string, doc core.Doc, state string) {
	etag := `W/"` + c.guid() + `"`
	doc["etag"] = etag
	doc.Walk(func(part core.Doc) {
		if _, stamped := part["etag"]; stamped {
			part["etag"] = etag
			if state != "" {
				part.Set("properties.provisioningState", state)
			}
		}
	})
	c.Save(actor, id, doc)
}

// putStatus is 201 for a new resource and 200 for an existing one.
func putStatus(existing core.Doc) int {
	if existing == nil {
		return http.StatusCreated
	}
	return http.StatusOK
}
