package azure

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// apiVersions pins a version for each namespace or type, in lower case. The SDKs' own are newer
// than the sovereign clouds have. Network's is the one that azurerm uses.
var apiVersions = map[string]string{
	"microsoft.network":                 "2025-01-01",
	"microsoft.compute/virtualmachines": "2024-07-01",
	"microsoft.compute/disks":           "2024-03-02",
	"microsoft.compute/locations":       "2024-07-01",
	"microsoft.compute/images":          "2024-07-01",
	"microsoft.compute/galleries":       "2023-07-03",
	"microsoft.resources/tags":          "2021-04-01",
}

// pinnedVersion sets the API version of raw and SDK requests alike. It leaves a poll URL as Azure
// gave it, which the SDK's own APIVersion option would not.
type pinnedVersion struct{}

func (pinnedVersion) Do(req *policy.Request) (*http.Response, error) {
	raw := req.Raw()
	if acceptance(raw) != nil {
		return req.Next()
	}
	// The last provider in a path serves it: a disk's tags belong to Microsoft.Resources.
	version := ""
	segments := strings.Split(strings.ToLower(raw.URL.EscapedPath()), "/")
	for i := 1; i+2 < len(segments); i += 2 {
		if segments[i] == "providers" {
			version = cmp.Or(apiVersions[segments[i+1]+"/"+segments[i+2]], apiVersions[segments[i+1]])
		}
	}
	// Galleries that others share are found by location, and versioned as galleries are.
	if slices.Contains(segments, "communitygalleries") || slices.Contains(segments, "sharedgalleries") {
		version = apiVersions["microsoft.compute/galleries"]
	}
	if version == "" {
		return nil, transport.Unsent(fmt.Errorf("no API version is pinned for %s", raw.URL.Path))
	}
	query := raw.URL.Query()
	query.Set("api-version", version)
	raw.URL.RawQuery = query.Encode()
	return req.Next()
}
