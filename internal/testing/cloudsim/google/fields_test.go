package google

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func selectFields(fields string) core.Reply {
	body := core.Doc{"a": 1, "b": core.Doc{"x": core.Doc{"c": []core.Doc{{"d": 2, "e": 3}}, "f": 4}}}
	request := core.RivalRequest(http.MethodGet, "/?fields="+url.QueryEscape(fields), nil, true)
	return partial(call{Request: request}, core.OK(body))
}

func TestFieldsSelectPartsOfAReply(t *testing.T) {
	for fields, want := range map[string]string{
		"a":              `{"a":1}`,
		"b/*/c(d),a":     `{"a":1,"b":{"x":{"c":[{"d":2}]}}}`,
		"b/*/c/e,b/*/f":  `{"b":{"x":{"c":[{"e":3}],"f":4}}}`,
		"b(x(c(d,e))),z": `{"b":{"x":{"c":[{"d":2,"e":3}]}}}`,
	} {
		if got := selectFields(fields).Body.JSON(); got != want {
			t.Errorf("%s gives %s, want %s", fields, got, want)
		}
	}
	for _, fields := range []string{"a,", "b(x", "b)", "b/", "b()"} {
		if !selectFields(fields).Refused() {
			t.Errorf("%s was accepted", fields)
		}
	}
}

func FuzzFields(f *testing.F) {
	f.Add("b/*/c(d),a")
	f.Fuzz(func(t *testing.T, fields string) {
		reply := selectFields(fields)
		if !reply.Refused() && len(reply.Body.JSON()) > len(selectFields("").Body.JSON()) {
			t.Errorf("%q made the reply grow", fields)
		}
	})
}
