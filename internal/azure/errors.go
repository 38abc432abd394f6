package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// Error is Azure's answer to a refused request or a failed operation.
type Error struct {
	Status  int     `json:"-"` // zero for a failed operation
	Code    string  `json:"code"`
	Message string  `json:"message"`
	Details []Error `json:"details"`
}

func (e *Error) Error() string {
	messages, codes := []string{e.Message}, []string{}
	if e.Code != "" {
		codes = append(codes, e.Code)
	}
	for _, detail := range e.Details {
		messages, codes = append(messages, detail.Message), append(codes, detail.Code)
	}
	if e.Status != 0 {
		codes = append(codes, fmt.Sprintf("HTTP %d", e.Status))
	}
	return fmt.Sprintf("%s (%s)", strings.Join(messages, " "), strings.Join(codes, ", "))
}

// HasCode reports whether err is Azure's, with one of codes as its own or a detail's.
func HasCode(err error, codes ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (slices.Contains(codes, e.Code) ||
		slices.ContainsFunc(e.Details, func(detail Error) bool { return slices.Contains(codes, detail.Code) }))
}

// IsNotFound reports whether Azure itself said that the resource is gone. A proxy's 404 does not
// count, nor does SubscriptionNotFound, which a sign-in to the wrong tenant also draws.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusNotFound && HasCode(e, "ResourceNotFound", "ResourceGroupNotFound", "NotFound")
}

var busyCodes = []string{
	"AnotherOperationInProgress", "RetryableError", "RetryableErrorDueToAnotherOperation",
	"ReferencedResourceNotProvisioned", "PreconditionFailed",
}

// classify turns an SDK's error into an Error, marked when waiting may cure it.
func classify(err error) error {
	failed, answered := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !answered:
		return transport.Classify(err)
	case failed.StatusCode < http.StatusMultipleChoices:
		// The SDK did not expect this kind of success, so the request may have been carried out.
		return await.Fault(fmt.Errorf("the reply has the unexpected status HTTP %d", failed.StatusCode), 0)
	}
	return replyError(failed.RawResponse)
}

func replyError(resp *http.Response) error {
	err, _ := decodeError(resp)
	err.Status, err.Message = resp.StatusCode, cmp.Or(err.Message, http.StatusText(resp.StatusCode))
	if HasCode(err, busyCodes...) {
		return await.Busy(err, transport.RetryAfter(resp.Header))
	}
	return transport.ClassifyStatus(err, resp.StatusCode, resp.Header)
}

func operationError(resp *http.Response) error {
	err, status := decodeError(resp)
	err.Code, err.Message = cmp.Or(err.Code, status), cmp.Or(err.Message, "The operation did not succeed.")
	if strings.EqualFold(status, "Canceled") || HasCode(err, busyCodes...) {
		return await.Fault(err, 0)
	}
	return err
}

func decodeError(resp *http.Response) (failure *Error, operationStatus string) {
	var reply struct {
		Status string `json:"status"`
		Error  Error  `json:"error"`
	}
	// A gateway's error page is not JSON; its status is then all that there is to say.
	if body, err := runtime.Payload(resp); err != nil || json.Unmarshal(body, &reply) != nil {
		return &Error{}, ""
	}
	return &reply.Error, reply.Status
}
