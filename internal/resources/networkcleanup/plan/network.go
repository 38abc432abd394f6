package plan

import (
	"fmt"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

// maxLinkLength is far above the longest link to a network.
const maxLinkLength = 512

// ParseNetwork reads a network's id or self link, in any letter case and API version.
func ParseNetwork(text string) (cloudid.Google, error) {
	id, err := cloudid.ParseGoogle(text, "networks")
	if err != nil || id.Scope != "global" || len(text) > maxLinkLength {
		return cloudid.Google{}, fmt.Errorf("%.200q is not a network's id: write projects/PROJECT/global/networks/NAME, "+
			"as the id or self_link of a google_compute_network gives it", text)
	}
	return id, nil
}

// relative cuts a link down to the part from "projects/" on, which is the same in every API version.
func relative(link string) string {
	if i := strings.Index(link, "/projects/"); i >= 0 && !strings.HasPrefix(link, "projects/") {
		return link[i+1:]
	}
	return link
}
