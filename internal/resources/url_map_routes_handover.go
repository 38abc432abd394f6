package resources

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	urlmapcloud "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// Routes need two things beyond the guards of handover.go:
//
//   - A giver that goes first cedes its routes. The taker may then overwrite what the giver had to
//     leave, such as a default, and puts back a route's rewrites along with the route.
//   - A stored test may forbid even a brief removal. So a taker claims its routes as soon as it is
//     planned, and a giver that a test stops waits a moment for such a claim.

// urlMapTakerWait is ample for a resource that Terraform starts beside the giver.
const urlMapTakerWait = 2 * time.Second

// urlMapEdit leaves alone the released routes that another resource of this apply has taken.
func urlMapEdit(owned, desired urlMapSpec, taken *claims) urlmap.Edit {
	edit := urlmap.Edit{Owned: maps.Clone(owned.routes), Desired: desired.routes, Ceded: urlMapCeded(taken)}
	maps.DeleteFunc(edit.Owned, func(route urlmap.Route, _ urlmap.Backend) bool {
		_, kept := desired.routes[route]
		return !kept && taken.has(route.String())
	})
	if len(desired.routes) > 0 {
		edit.Refresh = owned.outdated()
	}
	return edit
}

// urlMapCede records a ceded route as a claim of five fields, so that it shares the claims' lock.
func urlMapCede(taken *claims, route urlmap.Route, action urlmap.Action) {
	taken.claim(strings.Join([]string{"ceded", route.Host, route.Path, string(action.Backend), string(action.Extra)}, "\x00"))
}

func urlMapCeded(taken *claims) map[urlmap.Route]urlmap.Action {
	ceded := map[urlmap.Route]urlmap.Action{}
	for entry := range taken.entries {
		if f := strings.Split(entry, "\x00"); len(f) == 5 {
			ceded[urlmap.Route{Host: f[1], Path: f[2]}] = urlmap.Action{Backend: urlmap.Backend(f[3]), Extra: urlmap.Extra(f[4])}
		}
	}
	return ceded
}

// withClaims calls use while no other resource of this process writes to the map.
func (r *urlMapRoutes) withClaims(ctx context.Context, id urlmap.ID, use func(taken *claims) error) error {
	taken, err := r.clouds.handovers.lock(ctx, id.String())
	if err != nil {
		return err
	}
	defer taken.unlock()
	return use(taken)
}

// takerArrives reports whether an edit that a stored test stopped is worth another try, because
// another resource has since claimed a route that it releases.
func (r *urlMapRoutes) takerArrives(ctx context.Context, id urlmap.ID, edit urlmap.Edit, stopped error) bool {
	var released []string
	for route := range edit.Owned {
		if _, kept := edit.Desired[route]; !kept {
			released = append(released, route.String())
		}
	}
	if rejection, ok := errors.AsType[*urlmapcloud.URLMapRejection](stopped); !ok || !rejection.TestsFail || len(released) == 0 {
		return false
	}
	deadline, claimed := time.Now().Add(urlMapTakerWait), false
	err := await.Poll(ctx, "another resource to take the routes", func() (bool, error) {
		late := time.Now().After(deadline)
		err := r.withClaims(ctx, id, func(taken *claims) error {
			claimed = slices.ContainsFunc(released, taken.has)
			return nil
		})
		return claimed || late, err
	})
	return err == nil && claimed
}
