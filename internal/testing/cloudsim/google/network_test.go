package google_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/recording"
)

func networkCloud(t *testing.T) *google.Cloud {
	c := google.New()
	t.Cleanup(c.Close)
	return c
}

func TestNetworkDeleteIsBlockedAsRecorded(t *testing.T) {
	exchanges := recording.Load(t, "gcp/network-delete-blocked")
	placeholders := strings.NewReplacer("${projectId}", google.Project, "${networkID}", "green")
	c := networkCloud(t)
	id := c.Insert("global/networks", core.Doc{"name": "green"})
	brief := func(op core.Doc) string {
		return core.Doc{
			"kind":     op["kind"],
			"type":     op["operationType"],
			"status":   op["status"],
			"progress": op["progress"],
			"target":   op["targetLink"],
			"error":    op["error"],
			"code":     op["httpErrorStatusCode"],
			"message":  op["httpErrorMessage"],
		}.JSON()
	}
	for attempt := range slices.Chunk(exchanges, 2) {
		rule := c.AddFirewall("green",
			regexp.MustCompile(`green-\w{24}`).FindString(placeholders.Replace(string(attempt[1].ResponseBody))))
		release := c.Hold(id)
		accepted := c.Begin(http.MethodDelete, google.ComputePath+id, nil)
		release()
		c.Settle()
		ended := c.Do(http.MethodGet, google.ComputePath+"projects/demo/global/operations/"+accepted.Body.Str("name"), nil)
		for i, reply := range []core.Reply{accepted, ended} {
			want, err := core.Parse([]byte(placeholders.Replace(string(attempt[i].ResponseBody))))
			if err != nil || reply.Status != attempt[i].Status || brief(reply.Body) != brief(want) {
				t.Errorf("got %d %s\nwant %d %s (%v)", reply.Status, brief(reply.Body), attempt[i].Status, brief(want), err)
			}
		}
		c.Do(http.MethodDelete, google.ComputePath+rule, nil).Must()
	}
	if op := c.Do(http.MethodDelete, google.ComputePath+id, nil).Must(); op.Has("error") || c.Get(id) != nil {
		t.Errorf("the freed network was not deleted: %s", op.JSON())
	}
}

func TestNetworkPartsGoOnlyInOrder(t *testing.T) {
	c := networkCloud(t)
	network := c.AddNetwork("green")
	vm, group := c.AddVM("green", "web"), c.AddEndpointGroup("green", "web")
	service := c.Insert("global/backendServices", core.Doc{"name": "web", "backends": []core.Doc{{"group": group}}})
	subnet, subnetRoute := google.SubnetID("green"), c.History("/routes/default-route-r-")[0].ID
	for _, step := range []struct{ id, refusal string }{
		{subnetRoute, "cannot be deleted"}, {group, service}, {subnet, vm}, {vm, ""}, {subnet, group},
		{service, ""}, {group, ""}, {network, subnet}, {subnet, ""}, {network, ""}, {network, "was not found"},
	} {
		failure := c.Do(http.MethodDelete, google.ComputePath+step.id, nil).Body.Obj("error")
		if (failure == nil) != (step.refusal == "") || !strings.Contains(failure.JSON(), step.refusal) {
			t.Fatalf("deleting %s gave %s, want %q", step.id, failure.JSON(), step.refusal)
		}
	}
	for _, commit := range c.History("") {
		if c.Get(commit.ID) != nil {
			t.Errorf("%s outlived its network", commit.ID)
		}
	}
}

// The pages are read with the SDK's types, which are generated from Google's schema.
func TestMachineTypesAreFilteredAndPaged(t *testing.T) {
	c := networkCloud(t)
	for filter, want := range map[string]int{
		`name = "n1-ultramem-40"`:         3,
		`name eq "n1-(mega|ultra)mem-.*"`: 10,
		`name eq n1-ultramem`:             0,
		`name = "n1-.*"`:                  0,
	} {
		found := map[string]bool{}
		for query := (url.Values{"filter": {filter}, "maxResults": {"2"}}); ; {
			var page compute.MachineTypeAggregatedList
			decoder := json.NewDecoder(strings.NewReader(c.Do(http.MethodGet,
				google.ComputePath+"projects/demo/aggregated/machineTypes?"+query.Encode(), nil).Must().JSON()))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&page); err != nil {
				t.Fatal(err)
			}
			before := len(found)
			for _, scope := range page.Items {
				for _, machine := range scope.MachineTypes {
					found[machine.Zone+"/"+machine.Name] = true
				}
			}
			if len(found)-before > 2 {
				t.Errorf("%s: a page holds %d types", filter, len(found)-before)
			}
			if page.NextPageToken == "" {
				break
			}
			query.Set("pageToken", page.NextPageToken)
		}
		if len(found) != want {
			t.Errorf("%s found %v, want %d", filter, found, want)
		}
	}
}
