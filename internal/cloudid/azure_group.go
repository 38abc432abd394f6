package cloudid

import (
	"fmt"
	"slices"
	"strings"
)

// ParseAzureGroup reads the id of a resource group.
func ParseAzureGroup(text string) (Azure, error) {
	segments := strings.Split(strings.Trim(strings.TrimSpace(text), "/"), "/")
	if !slices.EqualFunc([]string{"subscriptions", "", "resourceGroups", ""}, segments, fits) {
		return Azure{}, fmt.Errorf("%q is not an id of the form /subscriptions/ID/resourceGroups/NAME", text)
	}
	return Azure{"/" + strings.Join(segments, "/")}, nil
}

// Below names what lies under id: group.Below("providers", "Microsoft.Compute/disks", name).
func (id Azure) Below(parts ...string) Azure { return Azure{id.text + "/" + strings.Join(parts, "/")} }

// WholeSubscription is the id of the subscription that holds id.
func (id Azure) WholeSubscription() Azure { return Azure{"/subscriptions/" + id.Subscription()} }
