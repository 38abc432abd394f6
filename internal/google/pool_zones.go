package google

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	poolzones "github.com/inorder/terraform-provider-inorder/internal/resources/poolzones/plan"
)

// poolZonesTypesPerFilter keeps a filter under 1,300 characters.
const poolZonesTypesPerFilter = 20

// ZoneCatalog returns a region's zones, and where the queried types are offered.
func (c *Client) ZoneCatalog(ctx context.Context, project, region string, query poolzones.Query) (poolzones.Catalog, error) {
	catalog := poolzones.Catalog{Region: region}
	target := "projects/" + url.PathEscape(project) + "/regions/" + url.PathEscape(region)
	found, err := read(ctx, c, target, computeJSON[struct{ Zones []string }](ctx, http.MethodGet, target, nil, nil))
	if err != nil {
		return catalog, err
	}
	for _, link := range found.Zones {
		catalog.Zones = append(catalog.Zones, path.Base(link))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		catalog.MachineTypes, err = c.zoneOffers(ctx, project, "machineTypes", query.MachineTypes, catalog.Zones)
		return err
	})
	group.Go(func() (err error) {
		catalog.AcceleratorTypes, err = c.zoneOffers(ctx, project, "acceleratorTypes", query.AcceleratorTypes, catalog.Zones)
		return err
	})
	err = group.Wait()
	return catalog, err
}

type zoneType struct {
	Name       string
	Deprecated struct{ State string }
}

// zoneOffers fails unless each of the needed zones answers. To take silence for "not offered"
// would drop the zone from node_locations, and so delete its nodes.
func (c *Client) zoneOffers(ctx context.Context, project, collection string, patterns, needed []string) ([]poolzones.Offer, error) {
	var offers []poolzones.Offer
	for some := range slices.Chunk(patterns, poolZonesTypesPerFilter) {
		var listing computeListing[zoneType]
		err := await.Read(ctx, "every zone to list its "+collection, func() (err error) {
			listing, err = listComputeAggregated[zoneType](ctx, c, project, collection, `name eq "`+strings.Join(some, "|")+`"`)
			if err != nil {
				return err
			}
			silent := slices.DeleteFunc(listing.unreachable, func(zone string) bool { return !slices.Contains(needed, zone) })
			if len(silent) > 0 {
				return await.Fault(fmt.Errorf("the zone %s could not be reached", strings.Join(silent, ", ")), 0)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for scope, types := range listing.items {
			for _, t := range types {
				offers = append(offers, poolzones.Offer{Name: t.Name, Zone: path.Base(scope), State: t.Deprecated.State})
			}
		}
	}
	return offers, nil
}
