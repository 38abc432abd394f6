package urlmaproutes_test

import (
	"fmt"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

func TestStayWhileTheirMapIsUnknown(t *testing.T) {
	o := newOwner(t, "app.example.com/a=green")
	config := configOf("app.example.com/a=green")
	config["url_map_id"] = protocol.Later{Value: mapID}
	o.sim.ForgetRequests()
	o.must(o.Converge(t.Context(), config))
	if writes := o.sim.Writes(); len(writes) > 0 || len(o.Diagnostics) > 0 {
		t.Fatalf("wrote %v and said %s", writes, o.Diagnostics)
	}
}

func TestMoveToAnotherMap(t *testing.T) {
	o := newOwner(t, "app.example.com/a=green")
	const other = otherMapID
	config := configOf("app.example.com/a=green")
	config["url_map_id"] = other

	o.must(o.Converge(t.Context(), config))
	o.said("app.example.com/a: green -> wild", "app.example.com/a: web -> green")
	o.must(serves(o.sim.Google.Get(other), "app.example.com/a=green"))
	o.must(restored(o.sim))
	if writes := o.sim.Writes(); len(writes) != 2 || o.State().Str("id") != other || !o.plan(config).Empty() {
		t.Fatalf("after the writes %v, the state is %v", writes, o.State())
	}
}

func TestARecreatedMapGetsItsDefaultBackButKeepsAnotherOwnersPath(t *testing.T) {
	const routes = "=green *.example.com/a=green"
	o := newOwner(t, "=web")
	o.converge(routes)
	recreate(o.sim)
	o.converge(routes)
	o.serves("else.test/=green www.example.com/a=green")

	config := configOf(routes)
	config["url_map_id"] = protocol.Later{Value: mapID}
	saved := o.plan(config)
	recreate(o.sim)
	rivalSets(o.sim, "*.example.com", "/a").Must()
	o.sim.ForgetRequests()
	o.refused(o.Apply(t.Context(), saved), "*.example.com/a already goes to "+services+"rival")
	o.destroy()
	o.serves("www.example.com/a=rival")
}

func TestAMapRecreatedDuringTheApplyGetsItsDefaultBack(t *testing.T) {
	o := newOwner(t, "=web")
	o.converge("=green")
	config := configOf("=green")
	config["url_map_id"] = protocol.Later{Value: mapID}
	saved := o.plan(config)
	recreate(o.sim)
	o.must(o.Apply(t.Context(), saved))
	o.serves("else.test/=green")
}

func TestReturnToAMapThatGoogleReplaced(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	tf.Sim.Google.AddBackends(services+"web", services+"green")
	tf.Config(sandbox.Google + fmt.Sprintf(`
resource "google_compute_url_map" "it" {
  name            = "ingress"
  default_service = "%[1]sweb"
  lifecycle { ignore_changes = [host_rule, path_matcher] }
}
resource "inorder_gcp_url_map_routes" "it" {
  url_map_id = google_compute_url_map.it.id
  hosts      = { "app.example.com" = { paths = { "/a" = "%[1]sgreen" } } }
}`, services)).Apply()
	tf.Apply("-replace=google_compute_url_map.it")
	tf.Check(servesNow("app.example.com/a=green"))
}
