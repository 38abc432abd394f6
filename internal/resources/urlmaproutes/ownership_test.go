package urlmaproutes_test

import (
	"net/http"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func TestAdoptsOnlyAnEqualDefault(t *testing.T) {
	o := newOwner(t, "")
	_, err := o.Plan(t.Context(), configOf("=green"))
	o.refused(err, "The map's default already goes to "+services+"web", "moved block")

	unknown := o.plan(configOf("=green?"))
	o.said("Warning: Routes may have another owner in URL map demo/ingress: default_service")
	o.refused(o.Apply(t.Context(), unknown), "The map's default already goes to")

	saved := o.plan(configOf("=web"))
	o.sim.Google.EditURLMap(mapID, func(doc core.Doc) { doc["defaultService"] = services + "rival" }).Must()
	o.refused(o.Apply(t.Context(), saved), "The map's default already goes to "+services+"rival")
}

func TestAdoptOverwritesAndKeepsRewrites(t *testing.T) {
	o := newOwner(t, "")
	config := configOf("=orange a.shop.test=green a.shop.test/cart=green?")
	config["adopt"] = []string{"default_service", "A.shop.test", "a.shop.test/cart"}
	o.must(o.Converge(t.Context(), config))
	o.said("Overwriting routes in URL map demo/ingress: default_service, a.shop.test, a.shop.test/cart",
		"hosts without a rule: web -> orange", "a.shop.test/cart: pay -> (known after apply)")
	o.serves("else.test/=orange a.shop.test/else=green a.shop.test/cart=green b.shop.test/cart=pay")
	for _, rule := range matcherOf(o.sim.Google.Get(mapID), "a.shop.test").List("pathRules") {
		if !rule.Has("routeAction.urlRewrite") {
			t.Errorf("%s lost its rewrite", rule.JSON())
		}
	}
}

func TestAFailedWriteOwnsOnlyWhatMayHaveLanded(t *testing.T) {
	forbidden := cloudsim.Refuse(http.StatusForbidden, "forbidden")
	for name, tt := range map[string]struct {
		fail func(*cloudsim.Sim)
		// left is where the path that had to be overwritten goes after a destroy.
		left string
	}{
		"refused": {func(sim *cloudsim.Sim) { sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, forbidden) }, "pay"},
		"failed operation": {func(sim *cloudsim.Sim) {
			release := sim.Google.Hold(mapID)
			sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.After(func() {
				sim.Google.Vanish(services + "green")
				release()
			}))
		}, "pay"},
		"refused poll": {func(sim *cloudsim.Sim) {
			sim.Intercept(cloudsim.Ours().To("/operations/"), 1, forbidden)
		}, "shop"},
		"lost, and overtaken": {func(sim *cloudsim.Sim) {
			sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, func(cloudsim.Request, func() core.Reply) core.Reply {
				rivalSets(sim, "*.example.com", "/theirs").Must()
				return core.Reply{}
			})
			sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, forbidden)
		}, "pay"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOwner(t, "")
			config := configOf("a.shop.test/cart=green a.shop.test/pay=pay")
			config["adopt"] = []string{"a.shop.test/cart"}
			tt.fail(o.sim)
			if err := o.Converge(t.Context(), config); err == nil {
				t.Fatal("the apply succeeded")
			}
			o.sim.Settle()
			o.destroy()
			o.serves("a.shop.test/pay=pay a.shop.test/cart=" + tt.left)
		})
	}
}

func TestReplacementSparesARouteThatChanged(t *testing.T) {
	tf := newTerraform(t)
	tf.Config(block("it", `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }`)).Apply()
	tf.Sim.ForgetRequests()
	tf.Plan("-replace="+resourceType+".it", "-out=saved")
	rivalSets(tf.Sim, "app.example.com", "/a").Must()
	tf.ApplyFails("saved").Shows("now goes to " + services + "rival")
	tf.WantWrites(0)
}

func TestReplacedWithAnUnknownBackend(t *testing.T) {
	tf := newTerraform(t)
	tf.Config(block("it", `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }`)).Apply()
	const hosts = `hosts = { "app.example.com" = { paths = { "/a" = "@orange${local.later}" } } }`
	tf.Config(acctest.Later + block("it", hosts)).Apply("-replace=" + resourceType + ".it")
	tf.WantWrites(1)
	tf.Check(keeps("app.example.com/a=orange"))
}

func TestMovesARouteThatAStoredTestNeeds(t *testing.T) {
	tf := newTerraform(t)
	const route = `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }`
	tf.Config(block("first", route) + block("second", "")).Apply()
	tf.Sim.Google.EditURLMap(mapID, func(doc core.Doc) {
		doc["tests"] = []core.Doc{{"host": "app.example.com", "path": "/a", "service": services + "green"}}
	}).Must()

	tf.Config(block("first", `release = ["app.example.com/a"]`) + block("second", route)).Apply()
	tf.WantWrites(0)
	tf.Check(servesNow("app.example.com/a=green"))
	tf.PlanEmpty()
}

func TestSplitMatcherAfterDestroy(t *testing.T) {
	t.Run("goes although the route was removed by hand", func(t *testing.T) {
		o := newOwner(t, "a.shop.test/new=green")
		o.sim.Google.EditURLMap(mapID, func(doc core.Doc) {
			matcher := matcherOf(doc, "a.shop.test")
			matcher["pathRules"] = matcher.List("pathRules")[:1]
		}).Must()
		o.destroy()
		o.must(restored(o.sim))
	})
	t.Run("stays, with a warning, if rejoining would move requests", func(t *testing.T) {
		o := newOwner(t, "a.shop.test/new=green")
		rivalSets(o.sim, "b.shop.test", "/pay").Must()
		o.destroy()
		o.said("Hosts keep their own matcher in URL map demo/ingress: a.shop.test")
		o.serves("a.shop.test/new=shop a.shop.test/pay=pay b.shop.test/pay=rival")
	})
}
