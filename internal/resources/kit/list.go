package kit

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Lister is a Resource that terraform query can find.
type Lister[M any] interface {
	Resource[M]
	// List returns the ids of the parents in a subscription or project, on every page. within is a
	// resource group or a location, or empty for all. Both are as the user typed them, but trimmed.
	List(ctx context.Context, call *Call, scope, within string) ([]string, error)
}

// Filter names the two arguments of a list block.
type Filter struct{ scope, scopeAbout, within, withinAbout string }

// The filters of each cloud.
var (
	AzureFilter = Filter{
		"subscription_id", "The subscription to search.", "resource_group_name", "Searches only this resource group.",
	}
	GoogleFilter = Filter{
		"project", "The project to search.", "location", "Searches only this region or zone, or `global`.",
	}
)

type listing[M any] struct {
	*lifecycle[M]
	lister Lister[M]
	filter Filter
}

// NewList returns a list resource for the provider's list.
func NewList[M any](spec Spec, lister Lister[M], filter Filter) list.ListResource {
	return &listing[M]{&lifecycle[M]{Spec: spec, resource: lister}, lister, filter}
}

func (l *listing[M]) ListResourceConfigSchema(
	_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse,
) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Finds what `inorder_" + l.Name + "` can import, for `terraform query`. " +
			"See [Importing an estate](../guides/importing.md).",
		Attributes: map[string]schema.Attribute{
			l.filter.scope:  schema.StringAttribute{Required: true, MarkdownDescription: l.filter.scopeAbout},
			l.filter.within: schema.StringAttribute{Optional: true, MarkdownDescription: l.filter.withinAbout},
		},
	}
}

func (l *listing[M]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	config := ValueOf(req.Config.Raw)
	scope := strings.TrimSpace(config.Get(l.filter.scope).Text())
	within := strings.TrimSpace(config.Get(l.filter.within).Text())
	stream.Results = func(push func(list.ListResult) bool) {
		bounded, cancel := context.WithTimeout(ctx, ReadTimeout)
		defer cancel()
		ids, err := l.lister.List(bounded, l.newCall(Private{}), scope, within)
		if err != nil {
			var failed list.ListResult
			Report(&failed.Diagnostics, "Could not search "+scope, err)
			push(failed)
			return
		}
		var count int64
		// What is said of a parent with no result goes with the next result, or last.
		var unsaid diag.Diagnostics
		for i, id := range ids {
			result, found := l.result(ctx, req, id)
			unsaid = append(unsaid, result.Diagnostics...)
			if !found {
				continue
			}
			result.Diagnostics, unsaid = unsaid, nil
			count++
			if count == req.Limit && i < len(ids)-1 {
				// Terraform stops here without a word.
				result.Diagnostics.AddWarning("The search of "+scope+" has reached its limit",
					"There may be more results. Raise limit in the list block.")
			}
			if !push(result) || count == req.Limit {
				return
			}
		}
		if len(unsaid) > 0 {
			push(list.ListResult{Diagnostics: unsaid})
		}
	}
}

// result imports and refreshes one parent, as Terraform does not for a query. It reports false for
// one that has gone, or has nothing to import.
func (l *listing[M]) result(ctx context.Context, req list.ListRequest, id string) (list.ListResult, bool) {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	result, call := req.NewListResult(ctx), l.newCall(Private{})
	key, label, err := l.Parent.Parse(id)
	var state Value
	if err == nil {
		// The generated configuration imports by identity, and must spell the id as that import will.
		blank := ValueOf(result.Resource.Raw).With(Fields{l.Parent.Attribute: Text(key)})
		state, err = l.resource.Import(ctx, call, Import{ID: key, Label: label, ByIdentity: true, Blank: blank})
	}
	if err == nil {
		state, err = l.resource.Read(ctx, call, l.decodeState(state, Private{}).model)
	}
	report(&result.Diagnostics, onEdit, call.found)
	if errors.Is(err, finding.ErrGone) || err == nil && l.Entries.Noun != "" && len(l.entriesIn(state, Private{})) == 0 {
		return result, false
	}
	Report(&result.Diagnostics, "Could not read "+id, err)
	if err == nil {
		result.DisplayName, result.Resource.Raw = label, state.raw
		l.setIdentity(ctx, result.Identity, state)
	}
	return result, true
}
