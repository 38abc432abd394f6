package cloud

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func TestRecordedURLMapsGoBackUnchanged(t *testing.T) {
	placeholders := strings.NewReplacer(
		"${projectId}", "p", "${urlMapID}", "m", "${backendServiceID}", "service", "${backendBucketID}", "bucket")
	for name, wantRoutes := range map[string]int{
		"urlmap-get-v1": 1, "urlmap-global-timed": 1, "urlmap-global-lifecycle": 2, "urlmap-regional-update": 2,
	} {
		maps := 0
		for _, exchange := range recording.Load(t, "gcp/"+name) {
			var document rawjson.Object
			if err := json.Unmarshal([]byte(placeholders.Replace(string(exchange.ResponseBody))), &document); err != nil {
				t.Fatal(err)
			}
			link, _ := rawjson.Get[string](document, "selfLink")
			id, err := plan.ParseID(link)
			if err != nil {
				continue // an operation or an error
			}
			maps++
			m, err := decode(id, document)
			if err != nil {
				t.Fatal(err)
			}
			routes, _ := m.Routing.Importable()
			for route, target := range routes {
				if target.Name != "" {
					delete(routes, route) // Only plain routes are counted.
				}
			}
			if len(routes) != wantRoutes || !strings.HasPrefix(string(routes[plan.Route{}].Backend),
				id.Parent()+"/backendServices/") {
				t.Errorf("%s has the routes %v", name, routes)
			}
			body := m.with(m.Routing)
			for key := range document {
				want, _ := rawjson.Get[any](document, key)
				got, _ := rawjson.Get[any](body, key)
				if diff := cmp.Diff(want, got); diff != "" || len(body) != len(document) {
					t.Errorf("%s: %s (-read +written):\n%s", name, key, diff)
				}
			}
		}
		if maps == 0 {
			t.Errorf("%s holds no map", name)
		}
	}
}

func TestAReplyThatIsNoURLMapIsAnError(t *testing.T) {
	if _, err := decode(cloudid.Google{}, rawjson.Object{}); err == nil {
		t.Error("an empty object was read as a map without routes")
	}
}

func TestAStoredTestDoesNotRespellTheRoutes(t *testing.T) {
	const link = `"https://www.googleapis.com/compute/v1/projects/p/global/backendServices/s"`
	document := rawjson.Object{
		"fingerprint": []byte(`"f"`), "defaultService": []byte(link),
		"tests": []byte(`[{"service": "global/backendServices/s"}]`),
	}
	for range 100 { // The members are visited in a random order.
		m, err := decode(cloudid.Google{Project: "p", Scope: "global", Name: "m"}, document)
		if err != nil {
			t.Fatal(err)
		}
		if body := m.with(m.Routing); string(body["defaultService"]) != link {
			t.Fatalf("the default goes back as %s", body["defaultService"])
		}
	}
}

func TestAHostRuleWithoutItsMatcherIsAnError(t *testing.T) {
	document := rawjson.Object{"fingerprint": []byte(`"f"`), "hostRules": []byte(`[{"hosts": ["a"], "pathMatcher": "m"}]`)}
	if _, err := decode(cloudid.Google{}, document); err == nil || !strings.Contains(err.Error(), `matcher "m"`) {
		t.Errorf("the error is %v", err)
	}
}
