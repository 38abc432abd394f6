package resources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
)

func urlMapBody(text string) string { return urlMapExpand(`url_map_id = "` + urlMapID + "\"\n" + text) }

func urlMapBlock(name, text string) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", urlMapType, name, urlMapBody(text))
}

func TestURLMapRoutesPromises(t *testing.T) {
	acctest.Promises(t, acctest.Subject{
		Type: urlMapType, Cloud: cloudsim.Google, Seed: urlMapSeed, Label: "demo/ingress", Writes: 1,
		Before: urlMapBody(`default_service = "@web"
			hosts = {
				"app.example.com" = { paths = { "/api/*" = "@green", "/beta" = "@green" } }
				"new.test"        = { default_service = "@blue", paths = {} }
			}`),
		Kept: urlMapKeeps("else.test/=web app.example.com/api/x=green app.example.com/beta=green new.test/=blue"),
		After: urlMapBody(`default_service = "@web"
			hosts = {
				"app.example.com" = { paths = { "/api/*" = "@orange" } }
				"a.shop.test"     = { paths = { "/new" = "` + urlMapBucket + `" } }
			}`),
		Changed: urlMapKeeps("else.test/=web app.example.com/api/x=orange app.example.com/beta=wild new.test/=web a.shop.test/new=images"),
		Unknown: urlMapBody(`default_service = "@web${local.later}"
			hosts = {
				"app.example.com" = { paths = { "/api/*${local.later}" = "@orange" } }
				"a.shop.test"     = local.later == "" ? { paths = { "/new" = "` + urlMapBucket + `" } } : null
			}`),
		Respelled: `url_map_id = "https://www.googleapis.com/compute/v1/` + urlMapID + `"
			default_service = "global/backendServices/web"` + urlMapExpand(`
			hosts = {
				"App.Example.com" = { paths = { "/api/*" = "https://compute.googleapis.com/compute/beta/@green", "/beta " = "@Green" } }
				"new.test"        = { default_service = "/@blue", paths = {} }
			}`),
		Invalid: urlMapBody(`hosts = {
				"a.*.com"  = { paths = { "/a*" = "@green", "b" = "@green", "/c" = "green" } }
				"typo.com" = { path = { "/" = "@green" } }
			}`),
		Refusals:  []string{"not a valid wildcard", "misplaced *", "must begin with /", "not the id of a backend", "no paths attribute"},
		Rival:     func(sim *cloudsim.Sim) { urlMapRivalSets(sim, "app.example.com", "/theirs").Must() },
		RivalKept: urlMapNow("app.example.com/theirs=rival"),
		Unsafe:    func(sim *cloudsim.Sim) { urlMapRivalSets(sim, "app.example.com", "/beta").Must() },
		Drift:     func(sim *cloudsim.Sim) { urlMapRivalSets(sim, "app.example.com", "/api/*").Must() },
		Vanish:    func(sim *cloudsim.Sim) { sim.Google.Vanish(urlMapID) },
	})
}

func urlMapTerraform(t *testing.T) *acctest.Terraform {
	t.Parallel()
	tf := acctest.New(t)
	urlMapSeed(tf.Sim)
	return tf
}

func TestURLMapRoutesTeamsShareAHost(t *testing.T) {
	tf := urlMapTerraform(t)
	team := func(name, paths string) string {
		return urlMapBlock(name, `hosts = { "app.example.com" = { paths = {`+paths+`} } }`)
	}
	tf.Config(team("a", `"/a" = "@green", "/moving" = "@blue"`) + team("b", `"/b" = "@orange"`)).Apply()
	tf.Check(urlMapKeeps("app.example.com/a=green app.example.com/b=orange app.example.com/moving=blue"))

	// The taker goes first, so the giver must leave the route alone.
	giver := urlMapBlock("a", `hosts = { "app.example.com" = { paths = { "/a" = "@green" } } }
		depends_on = [`+urlMapType+`.b]`)
	taker := team("b", `"/b" = "@orange", "/moving" = "@blue"`)
	tf.Config(giver + taker).Apply().Shows("Adopting routes in URL map demo/ingress: app.example.com/moving")
	tf.WantWrites(0)

	tf.Config(taker).Apply()
	tf.Check(urlMapKeeps("app.example.com/a=wild app.example.com/b=orange app.example.com/moving=blue"))
	tf.Destroy().Shows("app.example.com/b: orange -> wild")
	tf.Check(urlMapRestored)
}

func TestURLMapRoutesOneMoreAmong200(t *testing.T) {
	tf := urlMapTerraform(t)
	config := func(extra string) string {
		return urlMapBlock("it", `hosts = { "app.example.com" = { paths = merge({ for i in range(200) : "/p${i}/*" => "@green" }, {`+extra+`}) } }`)
	}
	tf.Config(config("")).Apply().Shows("and 150 more")
	plan := tf.Config(config(`"/a/*" = "@orange"`)).Plan("-out=saved").Shows("app.example.com/a/*: wild -> orange").Omits("/p1")
	if lines := plan.PlanLines(); lines > 16 {
		t.Errorf("the plan has %d lines:\n%s", lines, plan.Output)
	}
	t.Logf("%d plan lines", plan.PlanLines())
	tf.Apply("saved")
	tf.WantWrites(1)
	tf.Check(urlMapKeeps("app.example.com/a/x=orange app.example.com/p199/x=green"))
}

func urlMapImport(how string) string { return "import {\nto = " + urlMapType + ".it\n" + how + "\n}\n" }

func TestURLMapRoutesImportAWholeMap(t *testing.T) {
	tf := urlMapTerraform(t).Config(urlMapImport(`id = "` + urlMapID + `"`))
	if result := tf.Run("plan", "-generate-config-out=generated.tf"); result.Says("OpenTofu") && result.Says("Invalid expression") {
		t.Skip("this CLI leaves the keys of a nested map unquoted")
	}
	tf.Apply().Shows("1 imported, 0 added, 0 changed")
	state := tf.State(urlMapType + ".it")
	if hosts := state.Obj("hosts"); len(hosts) != 3 || state.Str("default_service") != urlMapServices+"web" || strings.Contains(hosts.JSON(), "/old") {
		t.Errorf("imported %s", state.JSON())
	}
	tf.WantWrites(0)
}

func TestURLMapRoutesImportSomeHosts(t *testing.T) {
	tf := urlMapTerraform(t)
	shop := urlMapBlock("it", `hosts = { "a.shop.test" = { default_service = "@shop", paths = { "/cart" = "@pay", "/pay" = "@pay" } } }`)

	tf.Config(shop + urlMapImport(`id = "`+urlMapID+`, A.shop.test"`)).Apply().Shows("1 imported, 0 added, 0 changed")
	tf.PlanEmpty()
	tf.WantWrites(0)

	if !acctest.HasIdentity(t) {
		t.Skip("this CLI cannot import by identity")
	}
	byIdentity := acctest.On(t, tf.Sim).Config(shop + urlMapImport(`identity = { url_map_id = "`+urlMapID+`", hosts = ["a.shop.test"] }`))
	byIdentity.Apply().Shows("1 imported, 0 added, 0 changed")
	byIdentity.PlanEmpty()
}

// urlMapBesideGoogle is the pattern of the guide, for one colour of backends.
func urlMapBesideGoogle(colour string, createFirst bool) string {
	return fmt.Sprintf(`
		provider "google" { poll_interval = "250ms" }
		resource "google_compute_backend_service" "it" {
			for_each = toset(["%[1]s-asia", "%[1]s-us"])
			name     = each.key
			lifecycle { create_before_destroy = %[2]t }
		}
		resource "google_compute_url_map" "ingress" {
			name            = "ingress"
			description     = "%[1]s"
			default_service = google_compute_backend_service.it["%[1]s-asia"].id
			lifecycle { ignore_changes = [default_service, host_rule, path_matcher] }
		}
		resource "inorder_gcp_url_map_routes" "ingress" {
			url_map_id      = google_compute_url_map.ingress.id
			default_service = google_compute_backend_service.it["%[1]s-asia"].id
			hosts = { "app.example.com" = { paths = { "/us/*" = google_compute_backend_service.it["%[1]s-us"].id } } }
		}`, colour, createFirst)
}

func TestURLMapRoutesDropABackendInOneApply(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	tf.Config(urlMapBesideGoogle("green", false)).Apply()
	tf.Config(urlMapBesideGoogle("orange", false)).ApplyFails().Shows("resourceInUseByAnotherResource")

	tf.Config(urlMapBesideGoogle("green", true)).Apply()
	served := len(tf.Sim.Google.History(urlMapID))
	// The description changes too, so the google provider writes the map in the same apply.
	tf.Config(urlMapBesideGoogle("orange", true)).Apply().Shows("app.example.com/us/*: green-us -> (known after apply)")
	tf.WantWrites(1)
	const green, orange = "app.example.com/us/x=green-us app.example.com/=green-asia", "app.example.com/us/x=orange-us app.example.com/=orange-asia"
	for _, commit := range tf.Sim.Google.History(urlMapID)[served:] {
		if urlMapServes(commit.Doc, green) != nil && urlMapServes(commit.Doc, orange) != nil {
			t.Errorf("%s left the map half moved: %s", commit.Actor, commit.Doc.JSON())
		}
	}
	tf.Check(urlMapNow(orange))
	for _, name := range []string{"green-asia", "green-us"} {
		if tf.Sim.Google.Get(urlMapServices+name) != nil {
			t.Errorf("%s was not deleted", name)
		}
	}
	tf.PlanEmpty()
	tf.Destroy()
}

func TestURLMapRoutesRegionalBesideGoogle(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	tf.Config(strings.ReplaceAll(urlMapBesideGoogle("green", true), "google_compute_", "google_compute_region_")).Apply()
	doc := tf.Sim.Google.Get("projects/demo/regions/us-central1/urlMaps/ingress")
	if err := urlMapServes(doc, "app.example.com/us/x=green-us app.example.com/=green-asia"); err != nil {
		t.Error(err)
	}
	tf.PlanEmpty()
}
