package google

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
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
	Fields(...googleapi.Field) Call
	PageToken(string) Call
	Do(...googleapi.CallOption) (Page, error)
}

// AggregatedListCall is a ListCall over all scopes, such as *compute.InstancesAggregatedListCall.
type AggregatedListCall[Call any, Page json.Marshaler] interface {
	ListCall[Call, Page]
	IncludeAllScopes(bool) Call
}

// pageFields are what every list must select beside its items. checkReply wants the kind.
const pageFields = "kind,nextPageToken,warning"

// ListGlobal reads every page of a global collection. fields selects what to read of each item, as
// in "name,deprecated(state)". T is the SDK's type for an item, or any type with those fields.
func ListGlobal[T any, Call ListCall[Call, Page], Page json.Marshaler](
	ctx context.Context, c *Client, collection, fields string, list func(*Services) Call,
) (Listing[T], error) {
	listing := Listing[T]{Items: map[string][]T{}}
	mask := pageFields + ",items(" + fields + ")"
	err := eachPage(ctx, c, collection, mask, list, func(page computePage[[]T]) error {
		listing.Items["global"] = append(listing.Items["global"], page.Items...)
		if page.Warning.partial() {
			return page.Warning.incomplete(collection)
		}
		return nil
	})
	return listing, err
}

// ListAggregated is ListGlobal for a collection in all scopes. collection is spelt as in the
// API: "machineTypes".
func ListAggregated[T any, Call AggregatedListCall[Call, Page], Page json.Marshaler](
	ctx context.Context, c *Client, collection, fields string, list func(*Services) Call,
) (Listing[T], error) {
	mask := pageFields + ",items/*/warning,items/*/" + collection + "(" + fields + ")"
	// Some lists, such as that of network attachments, lack this field. Google would refuse the mask.
	if _, has := reflect.TypeFor[Page]().Elem().FieldByName("Unreachables"); has {
		mask += ",unreachables"
	}
	everywhere := func(s *Services) Call { return list(s).IncludeAllScopes(true) }
	listing, unreachable := Listing[T]{Items: map[string][]T{}}, map[string]bool{}
	type scopes = map[string]map[string]json.RawMessage
	err := eachPage(ctx, c, collection, mask, everywhere, func(page computePage[scopes]) error {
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
// Pages pass through JSON, which has one shape where the SDK has types for each collection.
func eachPage[Items any, Call ListCall[Call, Page], Page json.Marshaler](
	ctx context.Context, c *Client, collection, mask string, list func(*Services) Call,
	visit func(computePage[Items]) error,
) error {
	for token := ""; ; {
		reply, err := Read(ctx, c, "the list of "+collection, func(s *Services) (Page, error) {
			call := list(s).Fields(googleapi.Field(mask)).Context(ctx)
			if token != "" {
				call = call.PageToken(token)
			}
			return call.Do()
		})
		if err != nil {
			return err
		}
		var page computePage[Items]
		text, err := reply.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(text, &page)
		}
		if err != nil {
			return fmt.Errorf("decoding a list: %w", err)
		}
		if err := visit(page); err != nil || page.NextPageToken == "" {
			return err
		}
		token = page.NextPageToken
	}
}
