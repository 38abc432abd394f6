package google

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

// testCall is one form of call, with the least that Google answers to it.
type testCall struct {
	answer string
	// doubt says that any other answer leaves the outcome of a write unknown.
	doubt bool
	do    func(*Client) error
}

func once[T any](call func(*Services) (T, error)) func(*Client) error {
	return func(c *Client) error {
		_, err := Send(c, call)
		return err
	}
}

func testCalls(ctx context.Context) map[string]testCall {
	const location = "projects/p/locations/l"
	const done = `{"kind":"compute#operation","status":"DONE"}`
	urlMap := cloudid.Google{Project: "p", Scope: "global", Collection: "urlMaps", Name: "validate"}
	raw := func(method, path string) func(*Client) error {
		return once(ComputeJSON[*compute.Operation](ctx, method, path, nil, nil))
	}
	return map[string]testCall{
		"Compute raw read":   {`{"kind":"compute#urlMap"}`, false, raw(http.MethodGet, urlMap.String())},
		"Compute raw write":  {done, true, raw(http.MethodPut, urlMap.String())},
		"Compute validation": {`{"result":{}}`, false, raw(http.MethodPost, urlMap.String()+"/validate")},
		"Compute read": {`{"kind":"compute#network"}`, false, once(func(s *Services) (*compute.Network, error) {
			return s.Compute.Networks.Get("p", "n").Context(ctx).Do()
		})},
		"Compute write": {done, true, once(func(s *Services) (*compute.Operation, error) {
			return s.Compute.Firewalls.Delete("p", "f").Context(ctx).Do()
		})},
		"Compute poll": {done, true, func(c *Client) error {
			return c.WaitCompute(ctx, urlMap, &compute.Operation{Name: "o"})
		}},
		"Compute list": {`{"kind":"compute#firewallList"}`, false, func(c *Client) error {
			_, err := ListGlobal[compute.Firewall](ctx, c, "firewalls", "*", func(s *Services) *compute.FirewallsListCall {
				return s.Compute.Firewalls.List("p")
			})
			return err
		}},
		"GKE read": {`{"name":"c","status":"RUNNING"}`, false, once(func(s *Services) (*container.Cluster, error) {
			return s.Container.Projects.Locations.Clusters.Get(location + "/clusters/operations").Context(ctx).Do()
		})},
		"GKE write": {`{"name":"o","status":"RUNNING"}`, true, once(func(s *Services) (*container.Operation, error) {
			update := &container.UpdateClusterRequest{}
			return s.Container.Projects.Locations.Clusters.Update(location+"/clusters/c", update).Context(ctx).Do()
		})},
		"GKE poll": {`{"name":"o","status":"DONE"}`, false, once(func(s *Services) (*container.Operation, error) {
			return s.Container.Projects.Locations.Operations.Get(location + "/operations/o").Context(ctx).Do()
		})},
		"GKE list": {`{}`, false, once(func(s *Services) (*container.ListOperationsResponse, error) {
			return s.Container.Projects.Locations.Operations.List(location).Context(ctx).Do()
		})},
		"GKE versions": {`{"validMasterVersions":[]}`, false, once(func(s *Services) (*container.ServerConfig, error) {
			return s.Container.Projects.Locations.GetServerConfig(location).Context(ctx).Do()
		})},
	}
}

func TestA200ThatIsNotGooglesIsAnError(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for name, call := range testCalls(ctx) {
		for _, body := range []string{call.answer, `{"message":"blocked"}`, `null`, `{}`, `[]`, `<html>blocked</html>`, ``} {
			answer := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
			err := call.do(clientOn(answer, Settings{AccessToken: "given"}))
			if body == call.answer {
				if err != nil {
					t.Errorf("%s, %#q: %v", name, body, err)
				}
				continue
			}
			named := strings.Contains(fmt.Sprint(err), "something other than Google Cloud answered")
			if !named || await.IsFault(err) != (call.doubt || body == "") {
				t.Errorf("%s, %#q: fault %t, %v", name, body, await.IsFault(err), err)
			}
		}
	}
}

func TestRawCallsAskForTheSDKsComputeVersion(t *testing.T) {
	for name, call := range testCalls(t.Context()) {
		version := ""
		err := call.do(clientOn(func(w http.ResponseWriter, r *http.Request) {
			version = r.Header.Get("X-Goog-Api-Version")
			fmt.Fprint(w, call.answer)
		}, Settings{AccessToken: "given"}))
		if err != nil || strings.HasPrefix(name, "Compute") && version != computeVersion {
			t.Errorf("%s: version %q, %v", name, version, err)
		}
	}
}

func TestAListReadsEveryPageAndSaysWhatIsMissing(t *testing.T) {
	pages := map[string]string{
		"":  `"nextPageToken":"2","unreachables":["zones/a"]`,
		"2": `"nextPageToken":"3","items":{"zones/b":{"warning":{"code":"UNREACHABLE"}}}`,
		"3": `"items":{"zones/c":{"instances":[{"name":"vm"}]}}`,
	}
	c := clientOn(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"kind":"compute#instanceAggregatedList",%s}`, pages[r.URL.Query().Get("pageToken")])
	}, Settings{AccessToken: "given"})
	list := func(s *Services) *compute.InstancesAggregatedListCall { return s.Compute.Instances.AggregatedList("p") }
	listing, err := ListAggregated[struct{ Name string }](t.Context(), c, "instances", "name", list)
	if got := fmt.Sprint(listing.Items["zones/c"], listing.Unreachable); err != nil || got != "[{vm}] [a b]" {
		t.Errorf("listed %s, %v", got, err)
	}
	pages["3"] = `"warning":{"code":"PARTIAL_SUCCESS"}`
	_, err = ListAggregated[compute.Instance](t.Context(), c, "instances", "name", list)
	if !await.IsFault(err) {
		t.Errorf("a partial list gave %v", err)
	}
}
