package cloud

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

// ParseClusterID reads a cluster's id or self link, with locations/ or zones/.
func ParseClusterID(text string) (cloudid.Google, error) {
	id, err := cloudid.ParseGoogle(text, cloudid.Clusters)
	if err != nil {
		return id, fmt.Errorf(
			"%.200q is not a cluster's id or self link; write projects/PROJECT/locations/LOCATION/clusters/NAME", text)
	}
	return id, nil
}
