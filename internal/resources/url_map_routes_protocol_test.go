package resources_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

// newURLMapOwner returns a resource on a seeded cloud, having applied the given routes if any.
func newURLMapOwner(t *testing.T, words string) urlMapOwner {
	t.Parallel()
	o := urlMapOwner{t: t, sim: acctest.Sim(t)}.another()
	if urlMapSeed(o.sim); words != "" {
		o.converge(words)
	}
	o.sim.ForgetRequests()
	return o
}

func TestURLMapRoutesValidateOnceAndWriteOnce(t *testing.T) {
	o := newURLMapOwner(t, "")
	fingerprint := o.sim.Google.Get(urlMapID).Str("fingerprint")
	o.converge("app.example.com/a=green a.shop.test/new=green")
	o.said("app.example.com/a: wild -> green", "a.shop.test/new: shop -> green", "Hosts leave a shared matcher in URL map demo/ingress: a.shop.test")

	requests := o.sim.Requests(cloudsim.Ours(cloudsim.Read, cloudsim.Write))
	at := slices.IndexFunc(requests, cloudsim.Ours(cloudsim.Write))
	write, validation := requests[at], requests[at-1]
	if len(o.sim.Writes()) != 1 || write.Body.Str("fingerprint") != fingerprint || validation.Body.Obj("resource").JSON() != write.Body.JSON() {
		t.Errorf("the requests were %v", requests)
	}
	doc := o.sim.Google.Get(urlMapID)
	copied, original := urlMapMatcherOf(doc, "app.example.com"), urlMapMatcherOf(doc, "*.example.com")
	for _, key := range []string{"futureField", "defaultRouteAction"} {
		if got, want := fmt.Sprint(copied[key]), fmt.Sprint(original[key]); got != want {
			t.Errorf("the new host's %s is %s, want %s", key, got, want)
		}
	}
	o.destroy()
	o.must(urlMapRestored(o.sim))
}

func TestURLMapRoutesRefusesEveryConflictAtPlan(t *testing.T) {
	o := newURLMapOwner(t, "")
	_, err := o.Plan(t.Context(), urlMapConfig(`a.shop.test=green a.shop.test/cart=green *.example.com/old=green?
		*.routed.test/a=green new.routed.test/a=green app.example.com:8080/a=green`))
	o.refused(err,
		`ElementKeyString("a.shop.test").AttributeName("default_service")]: The default of a.shop.test already goes to`,
		`ElementKeyString("/cart")]: a.shop.test/cart already goes to `+urlMapServices+"pay", "moved block",
		"*.example.com/old is a redirect", `*.routed.test is served by matcher "routed", which uses routeRules`,
		"new.routed.test is served through *.routed.test", "overlaps *.example.com but for the port")
}

func TestURLMapRoutesRefusesBadInput(t *testing.T) {
	o := newURLMapOwner(t, "")
	manyPaths, manyHosts := protocol.Config{}, protocol.Config{}
	for i := range 2001 {
		manyPaths[fmt.Sprint("/", i/2)], manyHosts[fmt.Sprint(i, ".test")] = urlMapServices+"web", nil
	}
	_, err := o.Plan(t.Context(), protocol.Config{"url_map_id": urlMapID, "default_service": "regions/r/backendServices/web", "hosts": protocol.Config{
		"A.test": protocol.Config{"paths": protocol.Config{"/null": nil, "": urlMapServices + "web", "/a": urlMapServices + "web", "/a  ": urlMapServices + "web"}},
		"a.test": protocol.Config{"paths": protocol.Config{}},
		"b.test": nil,
		"c.test": protocol.Config{"paths": manyPaths},
	}})
	o.refused(err, "is in r but the URL map is global", "a.test/null is null", `Path "" must begin`, "are the same path", "are the same host",
		`"b.test" has no paths`, "has 1001, and a path matcher holds 1000")
	_, err = o.Plan(t.Context(), protocol.Config{"url_map_id": "ingress", "hosts": manyHosts})
	o.refused(err, "not the id of a URL map", "Too many hosts")
	if requests := o.sim.Requests(cloudsim.Ours()); len(requests) > 0 {
		t.Errorf("bad input caused %v", requests)
	}
}

func TestURLMapRoutesChecksAgainOnceValuesAreKnown(t *testing.T) {
	for words, phrase := range map[string]string{
		"a.shop.test/cart=green?":       "already goes to",
		"www.example.com/tested=green?": "stored test of www.example.com/tested",
		"app.example.com/a=missing?":    "missing does not exist. Create it",
	} {
		t.Run(phrase, func(t *testing.T) {
			o := newURLMapOwner(t, "")
			o.refused(o.Apply(t.Context(), o.plan(urlMapConfig(words))), phrase)
			if o.State() != nil {
				t.Error("a refused create left state")
			}
		})
	}
}

func TestURLMapRoutesStoredTests(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	o.sim.Google.EditURLMap(urlMapID, func(doc core.Doc) {
		doc["tests"] = []core.Doc{{"host": "app.example.com", "path": "/a", "service": urlMapServices + "green"}}
	}).Must()
	_, err := o.Plan(t.Context(), urlMapConfig("app.example.com/a=orange"))
	o.refused(err, "stored test of app.example.com/a expects", "green, but would get")

	plan := o.plan(nil)
	o.said("Warning: Google Cloud would refuse")
	o.refused(o.Apply(t.Context(), plan), "Error: Could not remove routes")
}

func TestURLMapRoutesReportsLoadErrors(t *testing.T) {
	o := newURLMapOwner(t, "")
	o.sim.Google.Do(http.MethodPatch, "/compute/v1/"+urlMapServices+"web", core.Doc{"loadBalancingScheme": "EXTERNAL"}).Must()
	_, err := o.Plan(t.Context(), urlMapConfig("app.example.com/"+strings.Repeat("a", 64<<10)+"=green"))
	o.refused(err, "larger than 65536 bytes")
}

func TestURLMapRoutesWarnsOfWhatMayYetBeCreated(t *testing.T) {
	o := newURLMapOwner(t, "")
	plan := o.plan(urlMapConfig("app.example.com/a=later"))
	o.said("Warning: Backend " + urlMapServices + "later does not exist yet")
	o.sim.Google.AddBackends(urlMapServices + "later")
	o.must(o.Apply(t.Context(), plan))
	o.serves("app.example.com/a=later")

	o.sim.ForgetRequests()
	o = o.another()
	plan = o.plan(protocol.Config{"url_map_id": urlMapID + "-2", "default_service": urlMapServices + "web"})
	o.said("Warning: URL map demo/ingress-2 does not exist yet")
	o.refused(o.Apply(t.Context(), plan), "was not found")
}

func TestURLMapRoutesUsesABackendThatItMayNotRead(t *testing.T) {
	o := newURLMapOwner(t, "")
	o.sim.Intercept(cloudsim.Ours().To("/backendServices/"), cloudsim.Always, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	o.converge("app.example.com/a=green")
	o.serves("app.example.com/a=green")
}

func TestURLMapRoutesPlansWithoutTheRightToValidate(t *testing.T) {
	o := newURLMapOwner(t, "")
	o.sim.Intercept(func(r cloudsim.Request) bool { return strings.HasSuffix(r.Path, "/validate") }, cloudsim.Always, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	plan := o.plan(urlMapConfig("app.example.com/a=green"))
	o.said("Warning: Could not validate")
	o.refused(o.Apply(t.Context(), plan), "Error: Could not update")
}

func TestURLMapRoutesUnknownSetsAnnounceNoRemoval(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	hosts := urlMapConfig("app.example.com/a=green")["hosts"].(map[string]protocol.Config)
	for _, unknown := range []any{protocol.Later{Value: hosts}, protocol.Config{"app.example.com": protocol.Later{Value: hosts["app.example.com"]}}} {
		o.must(o.Converge(t.Context(), protocol.Config{"url_map_id": urlMapID, "hosts": unknown}))
		if len(o.Diagnostics) > 0 || len(o.sim.Writes()) > 0 {
			t.Errorf("writes %v, and it said:\n%s", o.sim.Writes(), o.Diagnostics)
		}
	}
}

func TestURLMapRoutesFollowsWhatItCopied(t *testing.T) {
	const routes = "app.example.com/a=green new.test/a=green"
	o := newURLMapOwner(t, routes)
	other := o.another()
	other.converge("=web")
	other.converge("=blue *.example.com/b=blue")
	o.serves("app.example.com/b=blue new.test/else=blue")

	saved := o.plan(urlMapConfig(routes + " app.example.com/c=green"))
	urlMapRivalSets(o.sim, "*.example.com", "/img/*").Must()
	o.must(o.Apply(t.Context(), saved))
	o.serves("app.example.com/img/x=images") // that plan did not show the move

	o.converge(routes + " app.example.com/c=green")
	o.said("app.example.com/img/*: backendBuckets/images -> rival")
	o.serves("app.example.com/img/x=rival app.example.com/a=green")
}

func TestURLMapRoutesRepairsDrift(t *testing.T) {
	const routes = "=green app.example.com=green app.example.com/a=green"
	for name, drift := range map[string]func(core.Doc){
		"default changed": func(doc core.Doc) { doc["defaultService"] = urlMapServices + "rival" },
		"path removed":    func(doc core.Doc) { delete(urlMapMatcherOf(doc, "app.example.com"), "pathRules") },
		"host removed": func(doc core.Doc) {
			doc["hostRules"], doc["pathMatchers"] = doc.List("hostRules")[:3], doc.List("pathMatchers")[:3]
		},
		"made a redirect": func(doc core.Doc) {
			urlMapMatcherOf(doc, "app.example.com").List("pathRules")[0]["urlRedirect"] = core.Doc{"pathRedirect": "/"}
			delete(urlMapMatcherOf(doc, "app.example.com").List("pathRules")[0], "service")
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newURLMapOwner(t, "=web")
			o.converge(routes)
			o.sim.ForgetRequests()
			o.sim.Google.EditURLMap(urlMapID, drift).Must()
			o.converge(routes)
			o.serves("else.test/=green app.example.com/a=green app.example.com/else=green app.example.com/img/x=images")
			if len(o.sim.Writes()) != 1 {
				t.Errorf("the repair took the writes %v", o.sim.Writes())
			}
			o.destroy()
			o.said("Defaults stay in URL map demo/ingress: default_service")
			o.must(urlMapRestored(o.sim))
		})
	}
}

func TestURLMapRoutesKeepsARouteActionWhenTheBackendChanges(t *testing.T) {
	o := newURLMapOwner(t, "a.shop.test/cart=pay")
	o.said("Adopting routes")
	o.converge("a.shop.test/cart=green")
	o.serves("a.shop.test/cart=green a.shop.test/pay=pay b.shop.test/cart=pay")
	for _, rule := range urlMapMatcherOf(o.sim.Google.Get(urlMapID), "a.shop.test").List("pathRules") {
		if !rule.Has("routeAction.urlRewrite") {
			t.Errorf("%s lost its rewrite", rule.JSON())
		}
	}
}

func TestURLMapRoutesDestroySparesARouteThatChanged(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	plan := o.plan(nil)
	urlMapRivalSets(o.sim, "app.example.com", "/a").Must()
	o.refused(o.Apply(t.Context(), plan), "plan again")
}

func TestURLMapRoutesMovesToAnotherMap(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	o.sim.Google.AddURLMap(urlMapID[:len(urlMapID)-1], core.Doc{"defaultService": urlMapServices + "web"})
	config := urlMapConfig("app.example.com/a=green")
	config["url_map_id"] = urlMapID[:len(urlMapID)-1]
	o.must(o.Converge(t.Context(), config))
	o.said("app.example.com/a: green -> wild", "app.example.com/a: web -> green")
	o.must(urlMapRestored(o.sim))
	o.must(urlMapServes(o.sim.Google.Get(urlMapID[:len(urlMapID)-1]), "app.example.com/a=green"))
}

func TestURLMapRoutesRepeatsALostWriteUnderItsRequestID(t *testing.T) {
	o := newURLMapOwner(t, "")
	release := o.sim.Google.Hold(urlMapID)
	o.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.DropReply)
	o.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.After(release))
	o.converge("app.example.com/a=green")
	writes := o.sim.Requests(cloudsim.Ours(cloudsim.Write))
	if len(writes) != 2 || writes[1].Status != http.StatusOK || len(o.sim.Google.History(urlMapID)) != 2 {
		t.Errorf("the writes were %v", writes)
	}
}

func TestURLMapRoutesRenewsTheRequestIDAfterAFailedOperation(t *testing.T) {
	o := newURLMapOwner(t, "")
	o.sim.Google.FailNext(urlMapID, "RESOURCE_NOT_READY")
	config := urlMapConfig("app.example.com/a=green")
	config["timeouts"] = protocol.Config{"create": "40s"}
	o.must(o.Converge(t.Context(), config))
	o.serves("app.example.com/a=green")
}

func TestURLMapRoutesWaitsForAnotherWrite(t *testing.T) {
	o := newURLMapOwner(t, "")
	release := o.sim.Google.Hold(urlMapID)
	theirs := o.sim.Google.Get(urlMapID)
	theirs["defaultService"] = urlMapServices + "rival"
	o.sim.Google.Begin(http.MethodPut, "/compute/v1/"+urlMapID, theirs).Must()
	o.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.After(release))
	o.converge("new.test/a=green")
	o.serves("new.test/a=green new.test/else=rival else.test/=rival")
}

func TestURLMapRoutesStateAfterAnInterruptIsWhatTheCloudShows(t *testing.T) {
	for name, landed := range map[string]bool{"landed": true, "not landed": false} {
		t.Run(name, func(t *testing.T) {
			o := newURLMapOwner(t, "app.example.com/a=green")
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			o.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, func(_ cloudsim.Request, serve func() core.Reply) core.Reply {
				if landed {
					serve()
					o.sim.Settle()
				}
				interrupt()
				return core.Reply{}
			})
			err := o.Converge(ctx, urlMapConfig("app.example.com/b=green"))
			if state := o.State().JSON(); err == nil || strings.Contains(state, `"/b"`) != landed {
				t.Errorf("the error is %v, and the state %s", err, state)
			}
			o.destroy()
			o.must(urlMapRestored(o.sim))
		})
	}
}

func TestURLMapRoutesAnother404IsNotTheMapGone(t *testing.T) {
	o := newURLMapOwner(t, "app.example.com/a=green")
	o.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.Refuse(http.StatusNotFound, "notFound"))
	if err := o.Converge(t.Context(), nil); err == nil || o.State() == nil {
		t.Errorf("the error is %v, and the state %v", err, o.State())
	}
}

func TestURLMapRoutesImportRefusals(t *testing.T) {
	o := newURLMapOwner(t, "")
	for id, phrase := range map[string]string{
		"ingress":                   "not the id of a URL map",
		urlMapID + ",":              `Host "" is not`,
		urlMapID + "-2":             "was not found",
		urlMapID + ",none.test":     "Nothing to import from URL map demo/ingress: none.test",
		urlMapID + ",*.routed.test": "Nothing to import from URL map demo/ingress: *.routed.test",
	} {
		o.refused(o.Import(t.Context(), id), phrase)
	}
}
