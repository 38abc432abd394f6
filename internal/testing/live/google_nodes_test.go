package live

import (
	"net/http"
	"regexp"
	"testing"
)

var serverBinary = regexp.MustCompile(`(?m)^SERVER_BINARY_TAR_URL: *\S*?/release/v([^/]+)/`)

// wantNodesAt checks the version in the template of each of a pool's groups and instances. It
// prints nothing else of a template, which holds keys.
func (g *googleClient) wantNodesAt(t testing.TB, pool, want string) {
	t.Helper()
	for _, link := range g.get(t, pool).Strings("instanceGroupUrls") {
		group := g.get(t, idOf(link))
		equal(t, "whether the group has reached its target", group.Bool("status.versionTarget.isReached"), true)
		listed, err := g.exchange(g.ctx, request{method: http.MethodPost, target: idOf(link) + "/listManagedInstances"})
		if err != nil || len(listed.List("managedInstances")) == 0 {
			t.Fatalf("the group lists no instance: %v", err)
		}
		templates := []string{group.Str("instanceTemplate")}
		for _, instance := range listed.List("managedInstances") {
			templates = append(templates, instance.Str("version.instanceTemplate"))
		}
		for _, template := range templates {
			var got string
			for _, item := range g.get(t, idOf(template)).List("properties.metadata.items") {
				if match := serverBinary.FindStringSubmatch(item.Str("value")); match != nil && item.Str("key") == "kube-env" {
					got = match[1]
				}
			}
			equal(t, "the version in "+idOf(template), got, want)
		}
	}
}
