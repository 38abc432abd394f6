// Package resources holds each resource's schema and lifecycle.
package resources

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
)

// readTimeout is the default for a refresh, and for the live reads of a plan.
const readTimeout = 5 * time.Minute

// Clouds is what one provider configuration shares among its resources.
type Clouds struct {
	Azure  *azure.Client
	Google *google.Client

	handovers handovers
}

// configured gives a resource its clouds. They are nil during validation.
type configured struct{ clouds *Clouds }

func (c *configured) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	c.clouds = cloudsOf(req.ProviderData)
}

// cloudsByProvider serves the resources that are not on the kit yet.
var cloudsByProvider sync.Map

func cloudsOf(data any) *Clouds {
	provider, ok := data.(*kit.Provider)
	if !ok {
		return nil
	}
	clouds, _ := cloudsByProvider.LoadOrStore(provider, &Clouds{Azure: provider.Azure, Google: provider.Google})
	return clouds.(*Clouds)
}

// withTimeout bounds ctx by one of the methods of a timeouts.Value, such as its Update.
func withTimeout(
	ctx context.Context, configured func(context.Context, time.Duration) (time.Duration, diag.Diagnostics),
	fallback time.Duration, diags *diag.Diagnostics,
) (context.Context, context.CancelFunc) {
	limit, problems := configured(ctx, fallback)
	diags.Append(problems...)
	return context.WithTimeout(ctx, limit)
}

// timeoutsOptions describes a timeouts block whose create, update and delete default to write.
func timeoutsOptions(write time.Duration) timeouts.Opts {
	about := func(d time.Duration) string {
		return "A duration such as `90s` or `2h`. Default `" + shortDuration(d) + "`."
	}
	return timeouts.Opts{
		Create: true, Read: true, Update: true, Delete: true,
		CreateDescription: about(write), ReadDescription: about(readTimeout),
		UpdateDescription: about(write), DeleteDescription: about(write),
	}
}

// shortDuration prints 30m and 2h, not 30m0s and 2h0m0s.
func shortDuration(d time.Duration) string {
	text := d.String()
	switch {
	case d > 0 && d%time.Hour == 0:
		return text[:len(text)-len("0m0s")]
	case d > 0 && d%time.Minute == 0:
		return text[:len(text)-len("0s")]
	}
	return text
}

// afterwards is for the last look at the cloud once ctx may have ended, so that state holds what
// was observed. Never write with it.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
