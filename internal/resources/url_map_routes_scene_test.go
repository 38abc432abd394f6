package resources_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

const (
	urlMapType     = "inorder_gcp_url_map_routes"
	urlMapID       = "projects/demo/global/urlMaps/ingress"
	urlMapServices = "projects/demo/global/backendServices/"
	urlMapBucket   = "projects/demo/global/backendBuckets/images"
)

// urlMapOthers is a map full of other owners' work. In these tests @ stands for the start of a backend's id.
const urlMapOthers = `{
	"description": "shared <by> all", "futureField": {"big": 9007199254740993}, "defaultService": "@web",
	"hostRules": [
		{"hosts": ["*.example.com"], "pathMatcher": "wild", "futureField": 1},
		{"hosts": ["a.shop.test", "b.shop.test"], "pathMatcher": "shop", "description": "theirs"},
		{"hosts": ["*.routed.test"], "pathMatcher": "routed"}],
	"pathMatchers": [
		{"name": "wild", "defaultService": "@wild", "futureField": 9007199254740993,
		 "defaultRouteAction": {"requestMirrorPolicy": {"backendService": "@web"}},
		 "pathRules": [
			{"paths": ["/img/*"], "service": "` + urlMapBucket + `", "futureField": 2},
			{"paths": ["/old"], "urlRedirect": {"pathRedirect": "/new"}}]},
		{"name": "shop", "defaultService": "@shop",
		 "pathRules": [{"paths": ["/cart", "/pay"], "service": "@pay", "routeAction": {"urlRewrite": {"pathPrefixRewrite": "/"}}}]},
		{"name": "routed", "defaultService": "@web", "routeRules": [{"priority": 1, "matchRules": [{"prefixMatch": "/"}], "service": "@shop"}]}],
	"tests": [{"host": "www.example.com", "path": "/tested", "service": "@wild"}]}`

func urlMapExpand(text string) string { return strings.ReplaceAll(text, "@", urlMapServices) }

func urlMapSeed(sim *cloudsim.Sim) {
	for _, name := range strings.Fields("web wild shop pay green orange blue rival") {
		sim.Google.AddBackends(urlMapServices + name)
	}
	sim.Google.AddBackends(urlMapBucket)
	doc, err := core.Parse([]byte(urlMapExpand(urlMapOthers)))
	if err != nil {
		panic(err)
	}
	sim.Google.AddURLMap(urlMapID, doc)
}

// urlMapServes checks words such as "example.com/path=backend" against one state of a map.
func urlMapServes(doc core.Doc, want string) error {
	var errs []error
	for _, word := range strings.Fields(want) {
		request, backend, _ := strings.Cut(word, "=")
		if got := google.ServedBy(doc, request); got != backend {
			errs = append(errs, fmt.Errorf("%s goes to %s, want %s", request, got, backend))
		}
	}
	return errors.Join(errs...)
}

func urlMapNow(want string) func(*cloudsim.Sim) error {
	return func(sim *cloudsim.Sim) error { return urlMapServes(sim.Google.Get(urlMapID), want) }
}

// urlMapKeeps checks the present map against want, and every state that it has had for others' work.
func urlMapKeeps(want string) func(*cloudsim.Sim) error {
	return func(sim *cloudsim.Sim) error {
		history := sim.Google.History(urlMapID)
		errs := []error{urlMapNow(want)(sim)}
		for _, commit := range history {
			errs = append(errs, urlMapServes(commit.Doc, `app.example.com/img/logo=images app.example.com/old=301 app.example.com/else=wild
				www.example.com/api/x=wild a.shop.test/cart=pay a.shop.test/else=shop b.shop.test/new=shop x.routed.test/=shop`))
			for _, part := range urlMapOthersParts(history[0].Doc) {
				if !slices.Contains(urlMapOthersParts(commit.Doc), part) {
					errs = append(errs, fmt.Errorf("%s lost %s", commit.Actor, part))
				}
			}
		}
		return errors.Join(errs...)
	}
}

// urlMapOthersParts returns the pieces of a map as JSON, in a form that ignores the order of lists.
func urlMapOthersParts(doc core.Doc) []string {
	var parts []string
	doc = doc.Clone()
	for _, matcher := range doc.List("pathMatchers") {
		for _, rule := range matcher.List("pathRules") {
			rule["paths"], rule["in"] = slices.Sorted(slices.Values(rule.Strings("paths"))), matcher["name"]
			parts = append(parts, rule.JSON())
		}
		delete(matcher, "pathRules")
		parts = append(parts, matcher.JSON())
	}
	for _, rule := range doc.List("hostRules") {
		delete(rule, "hosts")
		parts = append(parts, rule.JSON())
	}
	for _, key := range []string{"description", "futureField", "tests"} {
		parts = append(parts, core.Doc{key: doc[key]}.JSON())
	}
	return parts
}

// urlMapRestored checks that the map holds what it was seeded with, and no more.
func urlMapRestored(sim *cloudsim.Sim) error {
	got, want := urlMapOthersParts(sim.Google.Get(urlMapID)), urlMapOthersParts(sim.Google.History(urlMapID)[0].Doc)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		return fmt.Errorf("the map holds\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return urlMapNow("a.shop.test/cart=pay b.shop.test/cart=pay")(sim)
}

// urlMapRivalSets sends a path to the backend "rival" in whichever matcher has the host, as a person would.
func urlMapRivalSets(sim *cloudsim.Sim, host, path string) core.Reply {
	return sim.Google.EditURLMap(urlMapID, func(doc core.Doc) {
		matcher := urlMapMatcherOf(doc, host)
		rules := []core.Doc{{"paths": []string{path}, "service": urlMapServices + "rival"}}
		for _, rule := range matcher.List("pathRules") {
			if paths := slices.DeleteFunc(rule.Strings("paths"), func(p string) bool { return p == path }); len(paths) > 0 {
				rule["paths"] = paths
				rules = append(rules, rule)
			}
		}
		matcher["pathRules"] = rules
	})
}

func urlMapMatcherOf(doc core.Doc, host string) core.Doc {
	for _, rule := range doc.List("hostRules") {
		for _, matcher := range doc.List("pathMatchers") {
			if slices.Contains(rule.Strings("hosts"), host) && matcher.Str("name") == rule.Str("pathMatcher") {
				return matcher
			}
		}
	}
	return nil
}

// urlMapConfig reads words such as "example.com/path=backend", "example.com=backend" for a host's
// default and "=backend" for the map's. A backend that ends in ? is unknown until apply.
func urlMapConfig(words string) protocol.Config {
	hosts := map[string]protocol.Config{}
	config := protocol.Config{"url_map_id": urlMapID, "hosts": hosts}
	for _, word := range strings.Fields(words) {
		route, name, _ := strings.Cut(word, "=")
		host, _, _ := strings.Cut(route, "/")
		holder, key := config, "default_service"
		if host != "" {
			if hosts[host] == nil {
				hosts[host] = protocol.Config{"paths": protocol.Config{}}
			}
			holder = hosts[host]
		}
		if route != host {
			holder, key = holder["paths"].(protocol.Config), route[len(host):]
		}
		holder[key] = urlMapServices + name
		if name, later := strings.CutSuffix(name, "?"); later {
			holder[key] = protocol.Later{Value: urlMapServices + name}
		}
	}
	return config
}

// urlMapOwner is one resource, driven through the protocol, that fails the test on a surprise.
type urlMapOwner struct {
	*protocol.Resource
	t   *testing.T
	sim *cloudsim.Sim
}

func (o urlMapOwner) another() urlMapOwner {
	return urlMapOwner{protocol.NewResource(o.sim, urlMapType), o.t, o.sim}
}

func (o urlMapOwner) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o urlMapOwner) plan(config protocol.Config) *protocol.Plan {
	o.t.Helper()
	plan, err := o.Plan(o.t.Context(), config)
	o.must(err)
	return plan
}

// converge applies the routes, and checks that the next plan is empty.
func (o urlMapOwner) converge(words string) {
	o.t.Helper()
	o.must(o.Converge(o.t.Context(), urlMapConfig(words)))
	said := o.Diagnostics
	if !o.plan(urlMapConfig(words).Known()).Empty() {
		o.t.Fatalf("the plan after %q is not empty", words)
	}
	o.Diagnostics = said
}

func (o urlMapOwner) destroy() { o.t.Helper(); o.must(o.Converge(o.t.Context(), nil)) }

func (o urlMapOwner) serves(want string) { o.t.Helper(); o.must(urlMapNow(want)(o.sim)) }

func (o urlMapOwner) said(phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.Diagnostics.String(), phrase) {
			o.t.Errorf("the diagnostics lack %q:\n%s", phrase, o.Diagnostics)
		}
	}
}

// refused checks that a step failed, saying every phrase, and that no write was so much as sent.
func (o urlMapOwner) refused(err error, phrases ...string) {
	o.t.Helper()
	if writes := o.sim.Requests(cloudsim.Ours(cloudsim.Write)); err == nil || len(writes) > 0 {
		o.t.Fatalf("the error is %v, after the writes %v", err, writes)
	}
	o.said(phrases...)
}
