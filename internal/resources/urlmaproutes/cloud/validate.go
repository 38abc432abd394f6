package cloud

import (
	"context"
	"fmt"
	"maps"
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

// Validate returns a finding.List if Google would not take the routing that an edit gives. If the
// validation refuses the map as it stands too, it proves nothing, and doubt says so.
func Validate(
	ctx context.Context, c *google.Client, existing *URLMap, edit plan.Edit, planned plan.Plan,
) (doubt string, err error) {
	if err := findBackends(ctx, c, existing.Routing, edit); err != nil {
		return "", err
	}
	result, err := validate(ctx, c, edit.Map, existing, planned.Map)
	var detail string
	switch {
	case err != nil:
		return "", err
	case !result.LoadSucceeded:
		reasons := planned.Map.WithoutValues(finding.Lines(result.LoadErrors))
		if unedited, err := validate(ctx, c, edit.Map, existing, existing.Routing); err == nil && !unedited.LoadSucceeded {
			return finding.Paragraphs("The validation cannot load the map, even without this edit.", reasons), nil
		}
		detail = finding.Paragraphs("It cannot load the edited map.", reasons)
	case len(result.TestFailures) > 0:
		detail = finding.Paragraphs(describeTests(result.TestFailures),
			"Keep those requests where they go, or have the tests' owner remove them first. "+
				"To stop managing a route and leave it in the map, list it in release.")
	default:
		return "", nil
	}
	return "", finding.List{
		{
			Kind: finding.Conflict, Title: "Google Cloud would refuse the change to URL map " + edit.Map.Label(), Detail: detail,
		},
	}
}

type validation struct {
	Resource rawjson.Object `json:"resource"`
	Schemes  []string       `json:"loadBalancingSchemes,omitempty"`
}

func validate(
	ctx context.Context, c *google.Client, id cloudid.Google, existing *URLMap, routing plan.Map,
) (*compute.UrlMapValidationResult, error) {
	body, what := validation{Resource: existing.with(routing)}, "the validation of URL map "+id.Label()
	// Backend services imply the scheme. Without any Google assumes classic, which allows less.
	if id.Location() == "" && len(services(routing)) == 0 {
		body.Schemes = []string{"EXTERNAL_MANAGED"}
	}
	reply, err := google.Read(ctx, c, what,
		google.ComputeJSON[compute.UrlMapsValidateResponse](ctx, http.MethodPost, id.String()+"/validate", nil, body))
	if err == nil && reply.Result == nil {
		err = fmt.Errorf("%s gave no result", what)
	}
	return reply.Result, withoutValues(err, routing)
}

// blankedError is an error of Google's that may quote the map which it was sent.
type blankedError struct {
	cause error
	sent  plan.Map
}

func (e blankedError) Error() string { return e.sent.WithoutValues(e.cause.Error()) }
func (e blankedError) Unwrap() error { return e.cause }

func withoutValues(err error, sent plan.Map) error {
	if err == nil {
		return nil
	}
	return blankedError{err, sent}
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
	seen, at := existing.Backends(), map[plan.Backend]finding.Path{}
	for _, route := range edit.Desired.Sorted() {
		for _, share := range edit.Desired[route].Shares() {
			if !seen[share.Backend] {
				seen[share.Backend], at[share.Backend] = true, edit.At[route]
			}
		}
	}
	missing := make([]finding.List, len(at))
	var group errgroup.Group
	group.SetLimit(backendReads)
	for i, backend := range slices.Sorted(maps.Keys(at)) {
		group.Go(func() error {
			_, err := readBackend(ctx, c, backend)
			switch {
			case google.IsNotFound(err):
				missing[i].Addf(finding.Missing, at[backend], fmt.Sprintf("Backend %s does not exist yet", backend),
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
