package azure

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	simazure "github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

const (
	testGroup   = "/subscriptions/s/resourceGroups/providers/providers/"
	testStatus  = "/subscriptions/s/providers/p/locations/l/operations/o"
	testResults = "/subscriptions/s/providers/p/locations/l/operationResults/o"
)

func mustParse(t *testing.T, text, resourceType string) cloudid.Azure {
	t.Helper()
	id, err := cloudid.ParseAzure(text, resourceType)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// scripted signs in at the simulator and answers calls to Resource Manager as Azure does, except
// that call number replaced, counting from 1, and those after it get a 200 with body.
type scripted struct {
	next     http.RoundTripper
	replaced int
	body     string
	asked    []*url.URL
	signIns  int
}

func (s *scripted) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(req.URL.Path, "/subscriptions/") {
		if strings.HasSuffix(req.URL.Path, "/token") {
			s.signIns++
		}
		return s.next.RoundTrip(req)
	}
	s.asked = append(s.asked, req.URL)
	w, origin := httptest.NewRecorder(), "https://"+req.URL.Host
	body := `{"id":"x","properties":{}}`
	switch last := path.Base(req.URL.Path); {
	case s.replaced > 0 && len(s.asked) >= s.replaced:
		body = s.body
	case last == "health":
		w.Header().Set("Location", origin+testResults+"?api-version=given")
		w.WriteHeader(http.StatusAccepted)
		body = ""
	case req.Method != http.MethodGet:
		w.Header().Set("Azure-AsyncOperation", origin+testStatus+"?api-version=given")
	case req.URL.Path == testStatus:
		body = `{"status":"Succeeded"}`
	case req.URL.Path == testResults:
		body = `{"up":0,"down":0}`
	case last == "disks":
		body = `{"value":[]}`
	}
	_, _ = io.WriteString(w, body)
	resp := w.Result()
	resp.Request = req
	return resp, nil
}

func scriptedClient(rig *clientRig, script *scripted) *Client {
	c := rig.client(Settings{TenantID: simazure.Tenant, ClientID: simazure.ClientID, ClientSecret: simazure.ClientSecret})
	script.next, c.http.Transport = c.http.Transport, script
	return c
}

// testCall is one form of call, with the API version of each request that it makes.
type testCall struct {
	versions string
	read     bool
	do       func(context.Context, *Client) error
}

func testCalls(t *testing.T) map[string]testCall {
	parse := func(resourceType, rest string) cloudid.Azure { return mustParse(t, testGroup+rest, resourceType) }
	nic := parse(cloudid.NICType, cloudid.NICType+"/a")
	rule := parse(cloudid.LBType+"/loadBalancingRules", cloudid.LBType+"/a/loadBalancingRules/b")
	vm := parse("Microsoft.Compute/virtualMachines", "Microsoft.Compute/virtualMachines/a")
	disk := parse("Microsoft.Compute/disks", "Microsoft.Compute/disks/a")
	run := func(r Request) func(context.Context, *Client) error {
		return func(ctx context.Context, c *Client) error { return errorOf(c.Run(ctx, r)) }
	}
	return map[string]testCall{
		"raw read": {"2025-01-01", true, func(ctx context.Context, c *Client) error {
			return c.Get(ctx, Request{ID: nic}, new(rawjson.Object))
		}},
		"SDK read": {"2025-01-01", true, func(ctx context.Context, c *Client) error {
			return errorOf(c.ReadLoadBalancer(ctx, rule))
		}},
		"SDK list": {"2024-03-02", true, func(ctx context.Context, c *Client) error {
			return errorOf(Send(ctx, c, disk, armcompute.NewDisksClient,
				func(client *armcompute.DisksClient) (armcompute.DisksClientListByResourceGroupResponse, error) {
					return client.NewListByResourceGroupPager(disk.ResourceGroup(), nil).NextPage(ctx)
				}))
		}},
		"raw write": {"2025-01-01 given 2025-01-01", false, run(Request{Method: http.MethodPut, ID: nic})},
		"raw tags": {"2021-04-01 given 2021-04-01", false,
			run(Request{Method: http.MethodPatch, ID: disk, Action: "providers/Microsoft.Resources/tags/default"})},
		"SDK write": {"2024-07-01 given 2024-07-01", false, func(ctx context.Context, c *Client) error {
			type reply = armcompute.VirtualMachinesClientUpdateResponse
			return finish[reply](ctx)(Begin(ctx, c, vm, armcompute.NewVirtualMachinesClient,
				func(client *armcompute.VirtualMachinesClient) (*runtime.Poller[reply], error) {
					return client.BeginUpdate(ctx, vm.ResourceGroup(), vm.Name(), armcompute.VirtualMachineUpdate{}, nil)
				}))
		}},
		"SDK action": {"2024-07-01 given", false, func(ctx context.Context, c *Client) error {
			type reply = armcompute.VirtualMachinesClientReimageResponse
			return finish[reply](ctx)(Begin(ctx, c, vm, armcompute.NewVirtualMachinesClient,
				func(client *armcompute.VirtualMachinesClient) (*runtime.Poller[reply], error) {
					return client.BeginReimage(ctx, vm.ResourceGroup(), vm.Name(), nil)
				}))
		}},
		"action with a result": {
			"2025-01-01 given", false, run(Request{Method: http.MethodPost, ID: rule, Action: "health"}),
		},
	}
}

func errorOf[T any](_ T, err error) error { return err }

func finish[T any](ctx context.Context) func(*Operation[T], error) error {
	return func(op *Operation[T], err error) error {
		if err != nil {
			return err
		}
		return errorOf(op.Wait(ctx))
	}
}

func TestCallsUseThePinnedVersionsAndOneToken(t *testing.T) {
	script := &scripted{}
	c := scriptedClient(newClientRig(t), script)
	for name, call := range testCalls(t) {
		script.asked = nil
		err := call.do(t.Context(), c)
		var versions []string
		for _, address := range script.asked {
			versions = append(versions, address.Query().Get("api-version"))
		}
		if got := strings.Join(versions, " "); err != nil || got != call.versions {
			t.Errorf("%s: versions %s, %v", name, got, err)
		}
	}
	if script.signIns != 1 {
		t.Errorf("signed in %d times", script.signIns)
	}
}

func TestA200ThatIsNotAzuresIsAnError(t *testing.T) {
	for name, call := range testCalls(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			script := &scripted{}
			c := scriptedClient(newClientRig(t), script)
			for i := range strings.Fields(call.versions) {
				for _, body := range []string{`{"message":"blocked"}`, `null`, `{}`, `[]`, `<html>blocked</html>`, ``} {
					script.asked, script.replaced, script.body = nil, i+1, body
					err := call.do(ctx, c)
					// A write is left in doubt and is not sent again. Only an empty read is worth repeating.
					fault := !call.read || body == ""
					if !strings.Contains(fmt.Sprint(err), "something other than Azure answered") ||
						await.IsFault(err) != fault || !call.read && len(script.asked) != i+1 {
						t.Errorf("%#q to request %d of %d: fault %t, %v", body, i+1, len(script.asked), await.IsFault(err), err)
					}
				}
			}
		})
	}
}

func TestAnSDKCallIsSentOnceAndItsErrorIsMarked(t *testing.T) {
	rig := newClientRig(t)
	c := rig.client(Settings{TenantID: simazure.Tenant, ClientID: simazure.ClientID, ClientSecret: simazure.ClientSecret})
	rig.Intercept(anyWrite, cloudsim.Always, cloudsim.Refuse(http.StatusServiceUnavailable, "ServiceUnavailable"))
	err := testCalls(t)["SDK action"].do(t.Context(), c)
	if sent := rig.Requests(anyWrite); len(sent) != 1 || !await.IsFault(err) || !HasCode(err, "ServiceUnavailable") {
		t.Fatal(err, sent)
	}
}
