package google_test

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

var (
	urlMapID     = google.URLMapID("map")
	urlMapTarget = google.ComputePath + urlMapID
)

func urlMapDoc(t *testing.T, text string) core.Doc {
	t.Helper()
	doc, err := core.Parse([]byte(strings.ReplaceAll(text, "@", "global/backendServices/")))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func urlMapCloud(t *testing.T) *google.Cloud {
	c := google.New()
	t.Cleanup(c.Close)
	c.AddBackends(google.BackendID("a"), google.BackendID("b"), google.BackendID("c"),
		"projects/demo/regions/r/backendServices/a")
	c.AddURLMap(urlMapID, urlMapDoc(t, `{
		"defaultService": "@a",
		"hostRules": [
			{"hosts": ["*.test"], "pathMatcher": "wide"},
			{"hosts": ["*.x.test", "y.test"], "pathMatcher": "narrow"}
		],
		"pathMatchers": [
			{"name": "wide", "defaultUrlRedirect": {"hostRedirect": "z"}, "routeRules": [
				{"priority": 2, "matchRules": [{"prefixMatch": "/p"}], "service": "@b"},
				{"priority": 1, "matchRules": [{"fullPathMatch": "/p/q"}], "service": "@c"}]},
			{"name": "narrow", "defaultService": "@b", "pathRules": [
				{"paths": ["/p/*"], "service": "@a"}, {"paths": ["/p/q/*", "/p/"], "service": "@c"}]}],
		"tests": [{"host": "y.test", "path": "/p/1", "service": "@a"}]}`))
	return c
}

func TestURLMapServes(t *testing.T) {
	doc := urlMapCloud(t).Get(urlMapID)
	for request, want := range map[string]string{
		"other/p/1": "a", "z.test/": "301", "z.test/p/1": "b", "z.test/p/q": "c",
		"z.x.test/p": "b", "Y.test/p/": "c", "y.test/p/q?r": "a", "y.test/p/q/r": "c",
	} {
		if got := google.ServedBy(doc, request); got != want {
			t.Errorf("%s goes to %s, want %s", request, got, want)
		}
	}
}

func TestURLMapRefusesWhatValidateReports(t *testing.T) {
	narrow := func(doc core.Doc) core.Doc { return doc.List("pathMatchers")[1] }
	rule := func(doc core.Doc) core.Doc { return narrow(doc).List("pathRules")[0] }
	c := urlMapCloud(t)
	for want, edit := range map[string]func(core.Doc){
		"duplicate host":    func(d core.Doc) { d.List("hostRules")[0]["hosts"] = []string{"y.test"} },
		"no path matcher":   func(d core.Doc) { d.List("hostRules")[0]["pathMatcher"] = "none" },
		"needs exactly one": func(d core.Doc) { delete(narrow(d), "defaultService") },
		"both pathRules":    func(d core.Doc) { narrow(d)["routeRules"] = []core.Doc{{"priority": 1}} },
		"path '/p/'":        func(d core.Doc) { rule(d)["paths"] = []string{"/p/"} },
		"path '/p*'":        func(d core.Doc) { rule(d)["paths"] = []string{"/p*"} },
		"was not found":     func(d core.Doc) { rule(d)["service"] = google.BackendID("none") },
		"not in the scope":  func(d core.Doc) { rule(d)["service"] = "regions/r/backendServices/a" },
		"larger than":       func(d core.Doc) { d["description"] = strings.Repeat("x", 1<<20) },
		"actualService":     func(d core.Doc) { rule(d)["service"] = google.BackendID("b") },
	} {
		doc := c.Get(urlMapID)
		edit(doc)
		result := c.Do(http.MethodPost, urlMapTarget+"/validate", core.Doc{"resource": doc}).Must().Obj("result")
		if result.Bool("testPassed") || !strings.Contains(result.JSON(), want) {
			t.Errorf("validate gives %s, want %q", result.JSON(), want)
		}
		if reply := c.EditURLMap(urlMapID, edit); !strings.Contains(reply.Body.Str("error.message"), want) {
			t.Errorf("the update gives %s, want %q", reply.Body.JSON(), want)
		}
	}
	if commits := c.History(urlMapID); len(commits) != 1 {
		t.Errorf("the map was written %d times", len(commits))
	}
}

func TestURLMapWritesAreConditionalAndRepeatable(t *testing.T) {
	c := urlMapCloud(t)
	doc, first := c.Get(urlMapID), urlMapTarget+"?requestId=first"
	wantReason := func(reply core.Reply, want string) {
		t.Helper()
		if !strings.Contains(reply.Body.JSON(), `"reason":"`+want) {
			t.Errorf("the reply is %s, want %s", reply.Body.JSON(), want)
		}
	}

	release := c.Hold(urlMapID)
	op := c.Begin(http.MethodPut, first, doc).Must()
	wantReason(c.Do(http.MethodPut, urlMapTarget, doc), "resourceNotReady")
	release()
	c.Settle()
	if again := c.Do(http.MethodPut, first, doc).Must(); again.Str("name") != op.Str("name") ||
		len(c.History(urlMapID)) != 2 {
		t.Errorf("a repeated request id started %s", again.Str("name"))
	}
	wantReason(c.Do(http.MethodPut, urlMapTarget, doc), "conditionNotMet")
	delete(doc, "fingerprint")
	wantReason(c.Do(http.MethodPut, urlMapTarget, doc), "required")

	c.Do(http.MethodPatch, urlMapTarget,
		urlMapDoc(t, `{"tests": null, "hostRules": [{"hosts": ["*"], "pathMatcher": "wide"}]}`)).Must()
	if got := c.Get(urlMapID); got.Has("tests") || len(got.List("hostRules")) != 1 || len(got.List("pathMatchers")) != 2 {
		t.Errorf("the patch gave %s", got.JSON())
	}
}

var (
	urlMapPlaceholders = strings.NewReplacer(
		"${projectId}", google.Project,
		"${urlMapID}", "map",
		"${backendServiceID}", "service",
		"${backendBucketID}", "bucket",
		"/compute/beta/", "/compute/v1/",
	)
	urlMapBackendLink = regexp.MustCompile(`projects/[^"]+/backend(Services|Buckets)/[-a-z0-9]+`)
)

// urlMapComparable removes what differs from run to run, and the zero values that Google adds.
func urlMapComparable(doc core.Doc) string {
	for _, key := range []string{"id", "creationTimestamp", "fingerprint", "status", "error.status"} {
		doc.Delete(key)
	}
	doc.Walk(func(inner core.Doc) {
		if inner.Str("description") == "" {
			delete(inner, "description")
		}
		if inner.Int("nanos") == 0 {
			delete(inner, "nanos")
		}
	})
	return doc.JSON()
}

func TestURLMapAnswersAsRecorded(t *testing.T) {
	for _, name := range []string{"urlmap-global-lifecycle", "urlmap-global-timed", "urlmap-regional-update"} {
		t.Run(name, func(t *testing.T) {
			c := google.New()
			t.Cleanup(c.Close)
			for i, exchange := range recording.Load(t, "gcp/"+name) {
				address, err := url.Parse(urlMapPlaceholders.Replace(exchange.URL))
				if err != nil {
					t.Fatal(err)
				}
				id := strings.TrimPrefix(address.Path, google.ComputePath)
				parse := func(raw []byte) core.Doc {
					doc, err := core.Parse([]byte(urlMapPlaceholders.Replace(string(raw))))
					if err != nil {
						t.Fatal(err)
					}
					return doc
				}
				body, want := parse(exchange.RequestBody), parse(exchange.ResponseBody)
				for _, backend := range urlMapBackendLink.FindAllString(body.JSON()+want.JSON(), -1) {
					if c.Get(backend) == nil && exchange.Status == http.StatusOK {
						c.AddBackends(backend)
					}
				}
				switch {
				case strings.Contains(id, "/operations/"):
					continue
				case i == 0 && exchange.Method == http.MethodGet && exchange.Status == http.StatusOK:
					c.AddURLMap(id, want)
				case body.Has("fingerprint"):
					body["fingerprint"] = c.Get(id).Str("fingerprint")
				}

				reply := c.Do(exchange.Method, address.Path, body)
				got := reply.Body
				if want.Has("operationType") {
					brief := func(op core.Doc) core.Doc {
						return core.Doc{
							"type":   op["operationType"],
							"target": op["targetLink"],
							"region": op["region"],
							"in":     path.Dir(op.Str("selfLink")),
						}
					}
					got, want = brief(got), brief(want)
				}
				diff := gocmp.Diff(urlMapComparable(want), urlMapComparable(got))
				if diff != "" || reply.Status != exchange.Status {
					t.Errorf("%s %s gives %d (-recorded +simulated):\n%s", exchange.Method, id, reply.Status, diff)
				}
			}
		})
	}
}

func TestBackendInUseAsRecorded(t *testing.T) {
	const service, bucket = "projects/demo/global/backendServices/service", "projects/demo/global/backendBuckets/bucket"
	c := google.New()
	t.Cleanup(c.Close)
	c.AddBackends(service, bucket)
	c.AddURLMap(urlMapID, core.Doc{
		"defaultService":                   service,
		"defaultCustomErrorResponsePolicy": core.Doc{"errorService": bucket},
	})
	for _, exchange := range recording.Load(t, "gcp/backend-in-use") {
		id := urlMapBackendLink.FindString(urlMapPlaceholders.Replace(exchange.URL))
		if id == "" {
			continue // Health checks are not modelled.
		}
		want := urlMapDoc(t, urlMapPlaceholders.Replace(string(exchange.ResponseBody)))
		reply := c.Do(exchange.Method, google.ComputePath+id, nil)
		gist := func(doc core.Doc) string {
			return cmp.Or(doc.Str("error.message"), doc.Str("selfLink")) + core.Doc{
				"users":  doc["usedBy"],
				"errors": doc.Get("error.errors"),
			}.JSON()
		}
		if reply.Status != exchange.Status || gist(reply.Body) != gist(want) {
			t.Errorf("%s %s gives %d %s, want %s", exchange.Method, id, reply.Status, gist(reply.Body), gist(want))
		}
	}
	c.Do(http.MethodDelete, urlMapTarget, nil).Must()
	c.Do(http.MethodDelete, google.ComputePath+service, nil).Must()
	if c.Get(service) != nil {
		t.Error("an unused backend was not deleted")
	}
}
