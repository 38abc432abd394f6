package cloud

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// backendReads is how many backends are looked up at once.
const backendReads = 8

// Validate returns a finding.List if Google would not take the routing that an edit gives.
func Validate(ctx context.Context, c *google.Client, existing *URLMap, edit plan.Edit, desired plan.Map) error {
	if err := findBackends(ctx, c, existing.Routing, edit); err != nil {
		return err
	}
	body := map[string]rawjson.Object{"resource": existing.with(desired)}
	label := "URL map " + edit.Map.Label()
	reply, err := google.Read(ctx, c, "the validation of "+label, google.ComputeJSON[compute.UrlMapsValidateResponse](
		ctx, http.MethodPost, edit.Map.String()+"/validate", nil, body))
	var detail string
	switch {
	case err != nil:
		return err
	case reply.Result == nil:
		return fmt.Errorf("the validation of %s gave no result", label)
	case !reply.Result.LoadSucceeded:
		detail = finding.Paragraphs("It cannot load the edited map.", finding.Lines(reply.Result.LoadErrors))
	case len(reply.Result.TestFailures) > 0:
		detail = finding.Paragraphs(describeTests(reply.Result.TestFailures),
			"Keep those requests where they go, or have the tests' owner remove them first. "+
				"To stop managing a route and leave it in the map, list it in release.")
	default:
		return nil
	}
	return finding.List{
		{Kind: finding.Conflict, Title: "Google Cloud would refuse the change to " + label, Detail: detail},
	}
}

func describeTests(failures []*compute.TestFailure) string {
	outcome := func(service, output string, code int64) string {
		if code != 0 {
			output = fmt.Sprintf("a %d redirect %s", code, output)
		}
		return strings.TrimSpace(service + " " + output)
	}
	var lines []string
	for _, f := range failures {
		lines = append(lines, fmt.Sprintf("The map's stored test of %s%s expects %s, but would get %s.", f.Host, f.Path,
			outcome(f.ExpectedService, f.ExpectedOutputUrl, f.ExpectedRedirectResponseCode),
			outcome(f.ActualService, f.ActualOutputUrl, f.ActualRedirectResponseCode)))
	}
	return finding.Lines(lines)
}

// findBackends looks up the backends that an edit brings in, since a plan must tell one that is
// yet to be created from a map that is wrong.
func findBackends(ctx context.Context, c *google.Client, existing plan.Map, edit plan.Edit) error {
	seen, routes := existing.Backends(), edit.Desired.Sorted()
	missing := make([]finding.List, len(routes))
	var group errgroup.Group
	group.SetLimit(backendReads)
	for i, route := range routes {
		backend := edit.Desired[route]
		if seen[backend] {
			continue
		}
		seen[backend] = true
		group.Go(func() error {
			_, err := google.Read(ctx, c, string(backend), getBackend(ctx, backend))
			switch {
			case google.IsNotFound(err):
				missing[i].Addf(finding.Missing, edit.At[route], fmt.Sprintf("Backend %s does not exist yet", backend),
					"Create it, or correct the link. If this apply creates it, refer to its id.")
			case !google.HasReason(err, "forbidden"): // Using another team's backend does not take the right to read it.
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return slices.Concat(missing...).Err()
}

// getBackend is a read of which only the error counts.
func getBackend(ctx context.Context, backend plan.Backend) func(*google.Services) (struct{}, error) {
	return func(s *google.Services) (none struct{}, err error) {
		id, err := cloudid.ParseGoogle(string(backend), "backendServices", "backendBuckets")
		switch bucket, region := id.Collection == "backendBuckets", id.Location(); {
		case err != nil:
		case bucket && region == "":
			_, err = s.Compute.BackendBuckets.Get(id.Project, id.Name).Context(ctx).Do()
		case bucket:
			_, err = s.Compute.RegionBackendBuckets.Get(id.Project, region, id.Name).Context(ctx).Do()
		case region == "":
			_, err = s.Compute.BackendServices.Get(id.Project, id.Name).Context(ctx).Do()
		default:
			_, err = s.Compute.RegionBackendServices.Get(id.Project, region, id.Name).Context(ctx).Do()
		}
		return none, err
	}
}
