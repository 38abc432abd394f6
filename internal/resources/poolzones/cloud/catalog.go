// Package cloud reads which zones offer what node pools need.
package cloud

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/plan"
)

// typesPerFilter keeps a filter under 1,300 characters.
const typesPerFilter = 20

// Catalog returns a region's zones, and where the queried types are offered.
func Catalog(ctx context.Context, c *google.Client, project, region string, query plan.Query) (plan.Catalog, error) {
	catalog := plan.Catalog{Region: region}
	id := "projects/" + project + "/regions/" + region
	found, err := google.Read(ctx, c, id, func(s *google.Services) (*compute.Region, error) {
		return s.Compute.Regions.Get(project, region).Context(ctx).Do()
	})
	if err != nil {
		return catalog, err
	}
	for _, link := range found.Zones {
		catalog.Zones = append(catalog.Zones, path.Base(link))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		catalog.MachineTypes, err = offersOf(ctx, c, project, "machineTypes", query.MachineTypes, catalog.Zones)
		return err
	})
	group.Go(func() (err error) {
		catalog.AcceleratorTypes, err = offersOf(ctx, c, project, "acceleratorTypes", query.AcceleratorTypes, catalog.Zones)
		return err
	})
	err = group.Wait()
	return catalog, err
}

const typeFields = "name,deprecated(state)"

type zoneType struct {
	Name       string
	Deprecated struct{ State string }
}

func listTypes(
	ctx context.Context, c *google.Client, project, collection, filter string,
) (google.Listing[zoneType], error) {
	if collection == "machineTypes" {
		return google.ListAggregated[zoneType](ctx, c, collection, typeFields,
			func(s *google.Services) *compute.MachineTypesAggregatedListCall {
				return s.Compute.MachineTypes.AggregatedList(project).Filter(filter)
			})
	}
	return google.ListAggregated[zoneType](ctx, c, collection, typeFields,
		func(s *google.Services) *compute.AcceleratorTypesAggregatedListCall {
			return s.Compute.AcceleratorTypes.AggregatedList(project).Filter(filter)
		})
}

// offersOf fails unless each of the needed zones answers. To take silence for "not offered"
// would drop the zone from node_locations, and so delete its nodes.
func offersOf(
	ctx context.Context, c *google.Client, project, collection string, patterns, needed []string,
) ([]plan.Offer, error) {
	var offers []plan.Offer
	for some := range slices.Chunk(patterns, typesPerFilter) {
		var listing google.Listing[zoneType]
		err := await.Read(ctx, "every zone to list its "+collection, func() (err error) {
			listing, err = listTypes(ctx, c, project, collection, `name eq "`+strings.Join(some, "|")+`"`)
			if err != nil {
				return err
			}
			silent := slices.DeleteFunc(listing.Unreachable, func(zone string) bool { return !slices.Contains(needed, zone) })
			if len(silent) > 0 {
				return await.Fault(fmt.Errorf("the zone %s could not be reached", strings.Join(silent, ", ")), 0)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for scope, types := range listing.Items {
			for _, t := range types {
				offers = append(offers, plan.Offer{Name: t.Name, Zone: path.Base(scope), State: t.Deprecated.State})
			}
		}
	}
	return offers, nil
}
