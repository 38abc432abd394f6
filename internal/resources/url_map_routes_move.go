package resources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	urlmapcloud "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
)

// urlMapSerialKey holds, in private state, the serial of the map that the last refresh saw.
const urlMapSerialKey = "serial"

// onAnotherMap reports whether desired is not known to be on the map that holds the owned routes:
// it names another, or that map has been replaced under its name since the last refresh.
func (r *urlMapRoutes) onAnotherMap(ctx context.Context, private privateState, owned, desired urlMapSpec, diags *diag.Diagnostics) bool {
	serial, refreshed := getPrivate[string](ctx, private, urlMapSerialKey, diags)
	if owned.id != desired.id || !refreshed {
		return owned.id != desired.id
	}
	existing, err := urlmapcloud.ReadURLMap(ctx, r.clouds.Google, desired.id)
	if err != nil && !urlMapIsGone(err) {
		addReadError(diags, "Could not read "+desired.label(), err)
	}
	return err == nil && existing.Serial != serial
}

// move writes the routes to their new map before it takes them out of the old one. If it fails,
// state stays with the old map, and the next apply adopts what was written.
func (r *urlMapRoutes) move(ctx context.Context, private privateState, owned, desired urlMapSpec, diags *diag.Diagnostics) (done bool) {
	if r.write(ctx, urlMapSpec{}, desired, diags); !diags.HasError() && owned.id != desired.id {
		r.remove(ctx, owned, nil, diags)
	}
	if !diags.HasError() {
		diags.Append(private.SetKey(ctx, urlMapSerialKey, nil)...)
	}
	return !diags.HasError()
}
