package cloud

import (
	"encoding/json"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func TestVersionInARecordedNode(t *testing.T) {
	var list compute.InstanceAggregatedList
	reply := recording.Load(t, "gcp/gke-node-instance-and-templates")[0].ResponseBody
	if err := json.Unmarshal(reply, &list); err != nil {
		t.Fatal(err)
	}
	var got string
	for _, item := range list.Items["zones/europe-west4-a"].Instances[0].Metadata.Items {
		got += versionIn(*item.Value)
	}
	if got != "1.31.4-gke.1256000" {
		t.Errorf("found %q", got)
	}
}

func FuzzVersionIn(f *testing.F) {
	f.Add("KEY: secret\nSERVER_BINARY_TAR_URL: https://host/release/v1.31.4-gke.1256000/server.tar.gz\n")
	f.Fuzz(func(t *testing.T, kubeEnv string) {
		version := versionIn(kubeEnv)
		if strings.Trim(version, "0123456789.-gke") != "" {
			t.Errorf("more than a version came out: %q", version)
		}
		if parsed, err := plan.Parse(version); err == nil && !strings.Contains(kubeEnv, "/v"+parsed.String()+"/") {
			t.Errorf("%s is not in the text", parsed)
		}
	})
}
