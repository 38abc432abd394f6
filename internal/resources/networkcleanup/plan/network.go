package plan

import (
	"fmt"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

// maxLinkLength is far above the longest link to a network.
const maxLinkLength = 512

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
	id, err := cloudid.ParseGoogle(text, "networks")
	if err != nil || id.Scope != "global" {
		return Network{}, fmt.Errorf("%q is not a network's id: write projects/PROJECT/global/networks/NAME, as the id or self_link of a google_compute_network gives it", text)
	}
	return Network{Project: id.Project, Name: id.Name}, nil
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
	return n.Name == other.Name && cloudid.IsProjectNumber(n.Project) != cloudid.IsProjectNumber(other.Project)
}

// relative cuts a link down to the part from "projects/" on, which is the same in every API version.
func relative(link string) string {
	if i := strings.Index(link, "/projects/"); i >= 0 && !strings.HasPrefix(link, "projects/") {
		return link[i+1:]
	}
	return link
}
