package plan

import (
	"fmt"
	"regexp"
	"strings"
)

// maxLinkLength is far above the longest link to a network.
const maxLinkLength = 512

// networkPattern takes an id or any link that ends in one. A project may carry
// a domain (example.com:shop) or be a number.
var networkPattern = regexp.MustCompile(`^(?:(?:https?:)?//[^/?#\s]+(?:/[a-z0-9_]+)*)?/?` +
	`projects/((?:[a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*)/global/networks/([a-z](?:[-a-z0-9]{0,61}[a-z0-9])?)/?$`)

// Network names a VPC network.
type Network struct {
	Project string
	Name    string
}

// ParseNetwork reads a network's id or self link, in any letter case and API version.
func ParseNetwork(text string) (Network, error) {
	if len(text) > maxLinkLength {
		return Network{}, fmt.Errorf("a network's id has at most %d characters, and this has %d", maxLinkLength, len(text))
	}
	parts := networkPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Network{}, fmt.Errorf("%q is not a network's id: write projects/PROJECT/global/networks/NAME, as the id or self_link of a google_compute_network gives it", text)
	}
	return Network{Project: parts[1], Name: parts[2]}, nil
}

// String returns the id in the form that the google provider uses.
func (n Network) String() string {
	return "projects/" + n.Project + "/global/networks/" + n.Name
}

// Label names the network in a message.
func (n Network) Label() string { return n.Project + "/" + n.Name }

// MayBe reports whether only the cloud can tell two networks apart: they have one name, and one
// gives its project by number and the other by id.
func (n Network) MayBe(other Network) bool {
	numbered := func(project string) bool { return strings.Trim(project, "0123456789") == "" }
	return n.Name == other.Name && numbered(n.Project) != numbered(other.Project)
}

// relative cuts a link down to the part from "projects/" on, which is the same in every API version.
func relative(link string) string {
	if i := strings.Index(link, "/projects/"); i >= 0 && !strings.HasPrefix(link, "projects/") {
		return link[i+1:]
	}
	return link
}
