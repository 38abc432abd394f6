package resources_test

import (
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func TestURLMapRoutesAdoptsOnlyAnEqualDefault(t *testing.T) {
	o := newURLMapOwner(t, "")
	_, err := o.Plan(t.Context(), urlMapConfig("=green"))
	o.refused(err, "The map's default already goes to "+urlMapServices+"web", "moved block")

	unknown := o.plan(urlMapConfig("=green?"))
	o.said("Warning: Routes may have another owner in URL map demo/ingress: default_service")
	o.refused(o.Apply(t.Context(), unknown), "The map's default already goes to")

	saved := o.plan(urlMapConfig("=web"))
	o.sim.Google.EditURLMap(urlMapID, func(doc core.Doc) { doc["defaultService"] = urlMapServices + "rival" }).Must()
	o.refused(o.Apply(t.Context(), saved), "The map's default already goes to "+urlMapServices+"rival")
}

func TestURLMapRoutesRenamedAfterTheOldNameIsDestroyed(t *testing.T) {
	tf := urlMapTerraform(t)
	routes := func(name, mapDefault, hostDefault string) string {
		return urlMapBlock(name, `default_service = "`+mapDefault+`"
			hosts = { "a.shop.test" = { default_service = "`+hostDefault+`", paths = { "/cart" = "@pay" } } }`)
	}
	tf.Config(routes("old", "@web", "@shop")).Apply()
	tf.Config(routes("old", "@web", "@green") + `resource "terraform_data" "slow" { input = ` + urlMapType + `.old.id }`).Apply()

	// Terraform updates a resource only once what it used to depend on is destroyed.
	tf.Config(routes("new", "@orange${terraform_data.slow.output}", "@green") + `resource "terraform_data" "slow" { input = "" }`).Apply()
	tf.WantWrites(2)
	tf.Check(urlMapNow("else.test/=orange a.shop.test/else=green a.shop.test/cart=pay b.shop.test/else=shop"))
	for _, rule := range urlMapMatcherOf(tf.Sim.Google.Get(urlMapID), "a.shop.test").List("pathRules") {
		if !rule.Has("routeAction.urlRewrite") {
			t.Errorf("%s lost its rewrite", rule.JSON())
		}
	}
}

func TestURLMapRoutesReplacementSparesARouteThatChanged(t *testing.T) {
	tf := urlMapTerraform(t)
	tf.Config(urlMapBlock("it", `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }`)).Apply()
	tf.Sim.ForgetRequests()
	tf.Plan("-replace="+urlMapType+".it", "-out=saved")
	urlMapRivalSets(tf.Sim, "app.example.com", "/a").Must()
	tf.ApplyFails("saved").Shows("already goes to " + urlMapServices + "rival")
	tf.WantWrites(0)
}

func TestURLMapRoutesReplacedWithAnUnknownBackend(t *testing.T) {
	tf := urlMapTerraform(t)
	tf.Config(urlMapBlock("it", `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }`)).Apply()
	tf.Config(acctest.Later + urlMapBlock("it", `hosts = { "app.example.com" = { paths = { "/a" = "@orange${local.later}" } } }`)).
		Apply("-replace=" + urlMapType + ".it")
	tf.WantWrites(1)
	tf.Check(urlMapKeeps("app.example.com/a=orange"))
}

func TestURLMapRoutesMovesARouteThatAStoredTestNeeds(t *testing.T) {
	tf := urlMapTerraform(t)
	const route = `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }`
	tf.Config(urlMapBlock("giver", route) + urlMapBlock("taker", "")).Apply()
	tf.Sim.Google.EditURLMap(urlMapID, func(doc core.Doc) {
		doc["tests"] = []core.Doc{{"host": "app.example.com", "path": "/a", "service": urlMapServices + "green"}}
	}).Must()

	tf.Config(urlMapBlock("giver", "depends_on = ["+urlMapType+".taker]") + urlMapBlock("taker", route)).Apply()
	tf.WantWrites(0)
	tf.Check(urlMapNow("app.example.com/a=green"))
	tf.PlanEmpty()
}

func TestURLMapRoutesSplitMatcherAfterDestroy(t *testing.T) {
	t.Run("goes although the route was removed by hand", func(t *testing.T) {
		o := newURLMapOwner(t, "a.shop.test/new=green")
		o.sim.Google.EditURLMap(urlMapID, func(doc core.Doc) {
			matcher := urlMapMatcherOf(doc, "a.shop.test")
			matcher["pathRules"] = matcher.List("pathRules")[:1]
		}).Must()
		o.destroy()
		o.must(urlMapRestored(o.sim))
	})
	t.Run("stays, with a warning, if rejoining would move requests", func(t *testing.T) {
		o := newURLMapOwner(t, "a.shop.test/new=green")
		urlMapRivalSets(o.sim, "b.shop.test", "/pay").Must()
		o.destroy()
		o.said("Hosts keep their own matcher in URL map demo/ingress: a.shop.test")
		o.serves("a.shop.test/new=shop a.shop.test/pay=pay b.shop.test/pay=rival")
	})
}
