package kit

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

func severities(diags diag.Diagnostics) string {
	var words []string
	for _, d := range diags {
		words = append(words, d.Severity().String())
	}
	return strings.Join(words, " ")
}

func TestTheMomentDecidesBetweenErrorAndWarning(t *testing.T) {
	kind := func(k finding.Kind) error { return finding.List{{Kind: k, Title: "title"}} }
	for name, test := range map[string]struct {
		err  error
		want [3]string // on an edit, an unchanged configuration and an apply
	}{
		"invalid":          {kind(finding.Invalid), [3]string{"Error", "Error", "Error"}},
		"conflict":         {kind(finding.Conflict), [3]string{"Error", "Warning", "Error"}},
		"missing":          {kind(finding.Missing), [3]string{"Warning", "Warning", "Error"}},
		"notice":           {kind(finding.Notice), [3]string{"Warning", "Warning", "Warning"}},
		"failure":          {errors.New("HTTP 503"), [3]string{"Error", "Warning", "Error"}},
		"unknown settings": {transport.ErrSettingsUnknown, [3]string{"Warning", "Warning", "Error"}},
		"a failure beside a finding": {
			errors.Join(fmt.Errorf("wrapped: %w", kind(finding.Missing)), errors.New("HTTP 403")),
			[3]string{"Warning Error", "Warning Warning", "Error Error"},
		},
	} {
		for when, want := range test.want {
			var diags diag.Diagnostics
			reportError(&diags, moment(when), "Could not", test.err)
			if got := severities(diags); got != want {
				t.Errorf("%s at moment %d gives %q, want %q", name, when, got, want)
			}
		}
	}
}
