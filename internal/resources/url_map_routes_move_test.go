package resources_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

func TestURLMapRoutesStayWhileTheirMapIsUnknown(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	config := urlMapConfig("app.example.com/a=green")
	config["url_map_id"] = protocol.Later{Value: urlMapID}
	o.sim.ForgetRequests()
	o.must(o.Converge(t.Context(), config))
	if writes := o.sim.Writes(); len(writes) > 0 || len(o.Diagnostics) > 0 {
		t.Fatalf("wrote %v and said %s", writes, o.Diagnostics)
	}
}

func TestURLMapRoutesMoveToAnotherMap(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	other := google.URLMapID("other")
	o.sim.Google.AddURLMap(other, core.Doc{"defaultService": urlMapServices + "web"})
	config := urlMapConfig("app.example.com/a=green")
	config["url_map_id"] = other

	o.sim.Intercept(cloudsim.Ours(cloudsim.Write).To(urlMapID), 1, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	if err := o.Converge(t.Context(), config); err == nil || o.State().Str("id") != urlMapID {
		t.Fatalf("a move that left its old routes gave %v and the state %v", err, o.State())
	}
	o.must(urlMapServes(o.sim.Google.Get(other), "app.example.com/a=green"))

	o.must(o.Converge(t.Context(), config))
	o.must(urlMapRestored(o.sim))
	if writes := o.sim.Writes(); len(writes) != 2 || o.State().Str("id") != other || !o.plan(config).Empty() {
		t.Fatalf("after the writes %v, the state is %v", writes, o.State())
	}
}

func TestURLMapRoutesReturnToAMapThatGoogleReplaced(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	tf.Sim.Google.AddBackends(urlMapServices+"web", urlMapServices+"green")
	tf.Config(sandbox.Google + fmt.Sprintf(`
resource "google_compute_url_map" "it" {
  name            = "ingress"
  default_service = "%[1]sweb"
  lifecycle { ignore_changes = [host_rule, path_matcher] }
}
resource "inorder_gcp_url_map_routes" "it" {
  url_map_id = google_compute_url_map.it.id
  hosts      = { "app.example.com" = { paths = { "/a" = "%[1]sgreen" } } }
}`, urlMapServices)).Apply()
	tf.Apply("-replace=google_compute_url_map.it")
	tf.Check(urlMapNow("app.example.com/a=green"))
}
