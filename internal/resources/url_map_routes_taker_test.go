package resources

import (
	"testing"

	urlmapcloud "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// Through Terraform, which of two resources goes first is a race.
func TestURLMapRoutesGiverTriesAgainOnceATakerHasClaimed(t *testing.T) {
	r := &urlMapRoutes{configured{clouds: &Clouds{}}}
	id, route := urlmap.ID{Project: "p", Name: "m"}, urlmap.Route{Host: "a.test", Path: "/a"}
	edit := urlmap.Edit{Owned: urlmap.Routes{route: "green"}}
	if err := r.withClaims(t.Context(), id, func(taken *claims) error { taken.claim(route.String()); return nil }); err != nil {
		t.Fatal(err)
	}
	for _, testsFail := range []bool{true, false} {
		if got := r.takerArrives(t.Context(), id, edit, &urlmapcloud.URLMapRejection{TestsFail: testsFail}); got != testsFail {
			t.Errorf("with failing tests %t, it tries again: %t", testsFail, got)
		}
	}
}
