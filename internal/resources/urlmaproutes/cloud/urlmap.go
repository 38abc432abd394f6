// Package cloud holds the reads and the apply loop of URL map routes.
package cloud

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
)

// Read reads a map.
func Read(ctx context.Context, c *google.Client, id cloudid.Google) (*URLMap, error) {
	get := google.ComputeJSON[rawjson.Object](ctx, http.MethodGet, id.String(), nil, nil)
	document, err := google.Read(ctx, c, "URL map "+id.Label(), get)
	if google.IsNotFound(err) {
		return nil, fmt.Errorf("%w: %w", finding.ErrGone, err)
	}
	if err != nil {
		return nil, err
	}
	return decode(id, document)
}

// List returns the ids of a project's maps, and the regions that did not answer. location is a
// region, "global", or empty for all.
func List(ctx context.Context, c *google.Client, project, location string) (ids, unreachable []string, err error) {
	listing, err := google.ListAggregated[compute.UrlMap](ctx, c, "urlMaps", "name",
		func(s *google.Services) *compute.UrlMapsAggregatedListCall {
			return s.Compute.UrlMaps.AggregatedList(project)
		})
	for _, scope := range slices.Sorted(maps.Keys(listing.Items)) {
		if location != "" && scope != location && scope != "regions/"+location {
			continue
		}
		for _, item := range listing.Items[scope] {
			ids = append(ids, cloudid.Google{Project: project, Scope: scope, Collection: "urlMaps", Name: item.Name}.String())
		}
	}
	elsewhere := func(region string) bool { return location != "" && region != location }
	return ids, slices.DeleteFunc(listing.Unreachable, elsewhere), err
}
