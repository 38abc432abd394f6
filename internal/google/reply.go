package google

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// checkReply fails a successful reply that Google would not send, before anything decodes it.
// A Compute call that selects fields must therefore select kind too.
func checkReply(req *http.Request, resp *http.Response) error {
	_, rest, _ := strings.Cut(req.URL.EscapedPath(), "/projects/")
	// The segments are a project and then, for GKE, pairs such as locations/L and clusters/C.
	segments := strings.Split(rest, "/")
	last := segments[len(segments)-1]
	gke := len(segments) > 1 && segments[1] == "locations"
	validation := !gke && req.Method == http.MethodPost && last == "validate"
	instances := !gke && last == "listManagedInstances"
	write := req.Method != http.MethodGet && !validation && !instances
	return transport.CheckReply("Google Cloud", req, resp, write, func(reply transport.Reply) bool {
		switch {
		case validation:
			return reply.Has("result")
		case instances:
			// This list has no kind, and is {} when empty.
			return reply.Has() && len(reply.Fields) == 0 || reply.HasAny("managedInstances", "nextPageToken")
		case !gke:
			// Even an empty list has a kind.
			return bytes.HasPrefix(reply.Fields["kind"], []byte(`"compute#`))
		case write || len(segments)%2 == 1:
			return reply.Has("name", "status")
		case last == "serverConfig":
			return reply.HasAny("validMasterVersions", "channels")
		}
		// GKE's empty list is {}.
		return reply.Has() && len(reply.Fields) == 0 || reply.HasAny(last, "missingZones")
	})
}
