package google

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"

	"google.golang.org/api/googleapi"

	"github.com/inorder/terraform-provider-inorder/internal/await"
)

// Listing is a whole Compute collection of a project.
type Listing[T any] struct {
	// Items are by scope: "global", "regions/R" or "zones/Z".
	Items map[string][]T
	// Unreachable names the zones and regions that did not answer. Their items are missing.
	Unreachable []string
}

// ListCall is one of the SDK's list calls, such as *compute.FirewallsListCall.
type ListCall[Call any, Page json.Marshaler] interface {
	Context(context.Context) Call
	PageToken(string) Call
	Do(...googleapi.CallOption) (Page, error)
}

// AggregatedListCall is a ListCall over all scopes, such as *compute.InstancesAggregatedListCall.
type AggregatedListCall[Call any, Page json.Marshaler] interface {
	ListCall[Call, Page]
	IncludeAllScopes(bool) Call
}

// ListGlobal reads every page of a global collection. T is the SDK's type for an item, or any
// type with some of its fields.
func ListGlobal[T any, Call ListCall[Call, Page], Page json.Marshaler](
	ctx context.Context, c *Client, collection string, list func(*Services) Call,
) (Listing[T], error) {
	return listGlobal[T](collection, sdkPages(ctx, c, collection, list))
}

// ListAggregated is ListGlobal for a collection in all scopes. collection is spelt as in the
// API: "machineTypes".
func ListAggregated[T any, Call AggregatedListCall[Call, Page], Page json.Marshaler](
	ctx context.Context, c *Client, collection string, list func(*Services) Call,
) (Listing[T], error) {
	everywhere := func(s *Services) Call { return list(s).IncludeAllScopes(true) }
	return listAggregated[T](collection, sdkPages(ctx, c, collection, everywhere))
}

// ListGlobalJSON is ListGlobal without the SDK's types.
func ListGlobalJSON(ctx context.Context, c *Client, project, collection string) (Listing[json.RawMessage], error) {
	return listGlobal[json.RawMessage](collection, rawPages(ctx, c, project, "global/"+collection, url.Values{}))
}

// ListAggregatedJSON is ListAggregated without the SDK's types.
func ListAggregatedJSON(ctx context.Context, c *Client, project, collection string) (Listing[json.RawMessage], error) {
	query := url.Values{"includeAllScopes": {"true"}}
	return listAggregated[json.RawMessage](collection, rawPages(ctx, c, project, "aggregated/"+collection, query))
}

// pageReader returns a page as JSON, which has one shape for all collections. The SDK has types of
// its own for the pages, scopes and warnings of each.
type pageReader func(token string) (json.RawMessage, error)

func sdkPages[Call ListCall[Call, Page], Page json.Marshaler](
	ctx context.Context, c *Client, collection string, list func(*Services) Call,
) pageReader {
	return func(token string) (json.RawMessage, error) {
		page, err := Read(ctx, c, "the list of "+collection, func(s *Services) (Page, error) {
			call := list(s).Context(ctx)
			if token != "" {
				call = call.PageToken(token)
			}
			return call.Do()
		})
		if err != nil {
			return nil, err
		}
		return page.MarshalJSON()
	}
}

func rawPages(ctx context.Context, c *Client, project, collection string, query url.Values) pageReader {
	target := "projects/" + url.PathEscape(project) + "/" + collection
	return func(token string) (json.RawMessage, error) {
		if token != "" {
			query.Set("pageToken", token)
		}
		return Read(ctx, c, target, ComputeJSON[json.RawMessage](ctx, http.MethodGet, target, query, nil))
	}
}

func listGlobal[T any](collection string, pages pageReader) (Listing[T], error) {
	listing := Listing[T]{Items: map[string][]T{}}
	err := eachPage(pages, func(page computePage[[]T]) error {
		listing.Items["global"] = append(listing.Items["global"], page.Items...)
		if page.Warning.partial() {
			return page.Warning.incomplete(collection)
		}
		return nil
	})
	return listing, err
}

func listAggregated[T any](collection string, pages pageReader) (Listing[T], error) {
	listing, unreachable := Listing[T]{Items: map[string][]T{}}, map[string]bool{}
	err := eachPage(pages, func(page computePage[map[string]map[string]json.RawMessage]) error {
		silent := page.Unreachables
		for scope, fields := range page.Items {
			var (
				items   []T
				warning computeWarning
			)
			for field, into := range map[string]any{collection: &items, "warning": &warning} {
				if text, ok := fields[field]; ok {
					if err := json.Unmarshal(text, into); err != nil {
						return fmt.Errorf("reading the %s of %s: %w", collection, scope, err)
					}
				}
			}
			listing.Items[scope] = append(listing.Items[scope], items...)
			if warning.partial() {
				silent = append(silent, scope)
			}
		}
		for _, scope := range silent {
			unreachable[path.Base(scope)] = true
		}
		if page.Warning.partial() && len(silent) == 0 {
			return page.Warning.incomplete(collection)
		}
		return nil
	})
	listing.Unreachable = slices.Sorted(maps.Keys(unreachable))
	return listing, err
}

type computePage[Items any] struct {
	Items         Items
	Unreachables  []string
	Warning       computeWarning
	NextPageToken string
}

type computeWarning struct{ Code, Message string }

// partial reports whether the warning says that items are missing.
func (w computeWarning) partial() bool { return w.Code == "UNREACHABLE" || w.Code == "PARTIAL_SUCCESS" }

func (w computeWarning) incomplete(collection string) error {
	return await.Fault(fmt.Errorf("the list of %s is incomplete: %s", collection, w.Message), 0)
}

// eachPage goes on until there is no token: a page may be empty and still not the last.
func eachPage[Items any](pages pageReader, visit func(computePage[Items]) error) error {
	for token := ""; ; {
		text, err := pages(token)
		if err != nil {
			return err
		}
		var page computePage[Items]
		if err := json.Unmarshal(text, &page); err != nil {
			return fmt.Errorf("decoding a list: %w", err)
		}
		if err := visit(page); err != nil || page.NextPageToken == "" {
			return err
		}
		token = page.NextPageToken
	}
}
