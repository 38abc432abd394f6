package google

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// ErrUnknownForm marks a value in a reply that is not written as this provider expects.
var ErrUnknownForm = errors.New("its form is not known")

// Error is Google's answer to a refused request or a failed Compute operation.
type Error struct {
	Status  int
	Reasons []string // every code given: "failedPrecondition", "ABORTED", "CLUSTER_ALREADY_HAS_OPERATION"
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%s)",
		e.Message, strings.Join(append(slices.Clone(e.Reasons), fmt.Sprintf("HTTP %d", e.Status)), ", "))
}

// HasReason reports whether err is Google's, with one of reasons. A reply spells a reason as
// resourceNotReady and an operation as RESOURCE_NOT_READY; either spelling matches both.
func HasReason(err error, reasons ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(e.Reasons, func(given string) bool {
		return slices.ContainsFunc(reasons, func(wanted string) bool {
			return strings.EqualFold(strings.ReplaceAll(given, "_", ""), strings.ReplaceAll(wanted, "_", ""))
		})
	})
}

// IsNotFound reports whether Google itself said that something is gone; a proxy's 404 does not
// count. After a write, what is missing may be something that the body refers to.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusNotFound && HasReason(e, "notFound", "resourceNotFound")
}

// IsForbidden reports whether the caller lacks a permission. A 403 for a quota does not count.
func IsForbidden(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusForbidden && !await.IsTransient(err)
}

// classify turns an SDK's error into an Error, marked when waiting may cure it.
func classify(err error) error {
	if err == nil {
		return nil
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return transport.Classify(err)
	}
	e := &Error{Status: reply.Code, Message: cmp.Or(reply.Message, http.StatusText(reply.Code))}
	for _, item := range reply.Errors {
		e.Reasons = append(e.Reasons, item.Reason)
	}
	var body struct {
		Error struct {
			Status  string
			Details []struct{ Reason string }
		}
	}
	if json.Unmarshal([]byte(reply.Body), &body) == nil {
		e.Reasons = append(e.Reasons, body.Error.Status)
		for _, detail := range body.Error.Details {
			e.Reasons = append(e.Reasons, detail.Reason)
		}
	}
	e.Reasons = slices.DeleteFunc(e.Reasons, func(reason string) bool { return reason == "" })
	return e.marked(reply.Header)
}

// marked leaves out GKE's failedPrecondition, which waiting cures only some of the time.
func (e *Error) marked(header http.Header) error {
	if HasReason(e, "rateLimitExceeded", "userRateLimitExceeded", "concurrentOperationsQuotaExceeded",
		"resourceNotReady", "conditionNotMet", "aborted", "clusterAlreadyHasOperation") {
		return await.Busy(e, transport.RetryAfter(header))
	}
	return transport.ClassifyStatus(e, e.Status, header)
}
