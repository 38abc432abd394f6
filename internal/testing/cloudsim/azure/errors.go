package azure

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// Refusal is an error in Resource Manager's form. Each detail has a code and a message.
func Refusal(status int, code, message string, details ...core.Doc) core.Reply {
	return core.Reply{
		Status: status,
		Body:   core.Doc{"error": core.Doc{"code": code, "message": message, "details": details}}.Clone(),
	}
}

// invalid is a 400, for validation that returns nil when all is well.
func invalid(code, format string, args ...any) *core.Reply {
	return new(Refusal(http.StatusBadRequest, code, fmt.Sprintf(format, args...)))
}

// notFound is the answer for a missing top-level resource or, with its other code, a missing child.
func notFound(id string) core.Reply {
	segments := strings.Split(id, "/")
	if len(segments) > 9 {
		return Refusal(http.StatusNotFound, "NotFound", fmt.Sprintf("Resource %s not found.", id))
	}
	return Refusal(http.StatusNotFound, "ResourceNotFound",
		fmt.Sprintf("The Resource '%s' under resource group '%s' was not found.",
			strings.Join(segments[6:], "/"), segments[4]))
}
