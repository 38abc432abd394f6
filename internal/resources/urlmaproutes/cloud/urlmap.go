// Package cloud holds the reads and the apply loop of URL map routes.
package cloud

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// urlMapBackendReads is how many backends are looked up at once.
const urlMapBackendReads = 8

// URLMapGoneError is Google's not-found for a map itself, and not for something that it names.
type URLMapGoneError struct{ error }

// URLMapRejection says why Google would not take an edited map.
type URLMapRejection struct {
	// Missing lists newly named backends that do not exist. If there are any, the map was not validated.
	Missing []urlmap.Backend
	// Faults lists the load errors and the failures of the tests stored in the map.
	Faults []string
	// TestsFail is set when the faults are those of stored tests.
	TestsFail bool
}

func (r *URLMapRejection) Error() string {
	lines := slices.Clone(r.Faults)
	for _, backend := range r.Missing {
		lines = append(lines, fmt.Sprintf("%s does not exist. Create it, or correct the link.", backend))
	}
	return "the edited map is not valid:\n\n  " + strings.Join(lines, "\n  ") + "\n"
}

func urlMapLink(id urlmap.ID) cloudid.Google {
	return cloudid.Google{Project: id.Project, Scope: strings.TrimPrefix(id.Scope(), "projects/"+id.Project+"/"), Collection: "urlMaps", Name: id.Name}
}

// ReadURLMap reads a map.
func ReadURLMap(ctx context.Context, c *google.Client, id urlmap.ID) (*URLMap, error) {
	link := urlMapLink(id)
	document, err := google.Read(ctx, c, "URL map "+link.Label(), google.ComputeJSON[rawjson.Object](ctx, http.MethodGet, link.String(), nil, nil))
	if google.IsNotFound(err) {
		return nil, &URLMapGoneError{err}
	}
	if err != nil {
		return nil, err
	}
	return decodeURLMap(id, document)
}

// EditURLMap makes an edit in one write, which is conditional on the fingerprint of a fresh
// read. It writes nothing if the plan that it returns has problems, or after a URLMapRejection.
func EditURLMap(ctx context.Context, c *google.Client, id urlmap.ID, edit urlmap.Edit) (urlmap.Plan, error) {
	link := urlMapLink(id)
	var (
		plan urlmap.Plan
		// unanswered is the last body that got no operation in reply. Google may be working on it,
		// and ignores a repeat that has the same request id.
		unanswered rawjson.Object
		requestID  string
	)
	err := await.Retry(ctx, "URL map "+link.Label()+" to take the change", func() error {
		existing, err := ReadURLMap(ctx, c, id)
		if err != nil {
			return err
		}
		if plan = urlmap.New(existing.Routing, edit); !plan.Write {
			return nil
		}
		body, err := validURLMapBody(ctx, c, existing, plan.Map)
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(body, unanswered) {
			unanswered, requestID = body, uuid.NewString()
		}
		op, err := google.Send(c, google.ComputeJSON[*compute.Operation](ctx, http.MethodPut, link.String(), url.Values{"requestId": {requestID}}, body))
		if err != nil {
			return err
		}
		unanswered = nil
		return c.WaitCompute(ctx, link, op)
	})
	return plan, err
}

// ValidateURLMap returns a URLMapRejection if Google would not take the desired routing.
func ValidateURLMap(ctx context.Context, c *google.Client, existing *URLMap, desired urlmap.Map) error {
	_, err := validURLMapBody(ctx, c, existing, desired)
	return err
}

func validURLMapBody(ctx context.Context, c *google.Client, existing *URLMap, desired urlmap.Map) (rawjson.Object, error) {
	if err := findURLMapBackends(ctx, c, existing.Routing, desired); err != nil {
		return nil, err
	}
	body, err := existing.with(desired)
	if err != nil {
		return nil, err
	}
	link := urlMapLink(existing.id)
	reply, err := google.Read(ctx, c, "the validation of URL map "+link.Label(), google.ComputeJSON[compute.UrlMapsValidateResponse](
		ctx, http.MethodPost, link.String()+"/validate", nil, map[string]rawjson.Object{"resource": body}))
	switch {
	case err != nil:
		return nil, err
	case reply.Result == nil:
		return nil, fmt.Errorf("the validation of URL map %s gave no result", link.Label())
	case !reply.Result.LoadSucceeded:
		return nil, &URLMapRejection{Faults: append([]string{"Google Cloud cannot load it."}, reply.Result.LoadErrors...)}
	case len(reply.Result.TestFailures) > 0:
		return nil, urlMapTestsFail(reply.Result.TestFailures)
	}
	return body, nil
}

func urlMapTestsFail(failures []*compute.TestFailure) error {
	outcome := func(service, output string, code int64) string {
		if code != 0 {
			output = fmt.Sprintf("a %d redirect %s", code, output)
		}
		return strings.TrimSpace(service + " " + output)
	}
	var faults []string
	for _, f := range failures {
		faults = append(faults, fmt.Sprintf("The map's stored test of %s%s expects %s, but would get %s.", f.Host, f.Path,
			outcome(f.ExpectedService, f.ExpectedOutputUrl, f.ExpectedRedirectResponseCode),
			outcome(f.ActualService, f.ActualOutputUrl, f.ActualRedirectResponseCode)))
	}
	return &URLMapRejection{TestsFail: true, Faults: append(faults, "Keep those requests where they go, or have the tests' owner remove them first. "+
		"If the route moves to another resource, make the one that gives it up depend on the one that takes it.")}
}

// findURLMapBackends looks up the backends that an edit brings in, since a plan must tell one
// that is yet to be created from a map that is wrong.
func findURLMapBackends(ctx context.Context, c *google.Client, existing, desired urlmap.Map) error {
	known := existing.Backends()
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(desired.Backends())), func(b urlmap.Backend) bool { return known[b] })
	missing := make([]urlmap.Backend, len(added))
	var group errgroup.Group
	group.SetLimit(urlMapBackendReads)
	for i, backend := range added {
		group.Go(func() error {
			_, err := google.Read(ctx, c, string(backend), google.ComputeJSON[struct{}](ctx, http.MethodGet, string(backend), nil, nil))
			switch {
			case google.IsNotFound(err):
				missing[i] = backend
			case !google.HasReason(err, "forbidden"): // Using another team's backend does not take the right to read it.
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if missing = slices.DeleteFunc(missing, func(b urlmap.Backend) bool { return b == "" }); len(missing) > 0 {
		return &URLMapRejection{Missing: missing}
	}
	return nil
}
