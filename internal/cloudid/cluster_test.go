package cloudid

import (
	"net/url"
	"path"
	"testing"
)

func TestParseClusterID(t *testing.T) {
	want := Google{
		Project: "example.com:shop", Scope: "locations/us-central1-a", Collection: Clusters, Name: "main",
	}
	for _, text := range []string{
		"projects/example.com:shop/locations/us-central1-a/clusters/main",
		" /projects/example.com:shop/zones/US-CENTRAL1-A/clusters/main/\n",
		"https://container.googleapis.com/v1beta1/projects/example.com:shop/zones/us-central1-a/clusters/main",
		"//container.googleapis.com/projects/example.com:shop/locations/us-central1-a/clusters/main",
	} {
		if got, err := ParseGoogle(text, Clusters); got != want || err != nil {
			t.Errorf("ParseGoogle(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "main", "shop/us-central1/main", "projects/p/locations/-/clusters/c", "projects/../locations/l/clusters/c",
		"projects/p/locations/l/clusters/c/nodePools/web", "projects/p/locations/l/clusters/c:setLegacyAbac",
		"projects/p/locations/l/clusters/c?x=1",
	} {
		if got, err := ParseGoogle(text, Clusters); err == nil {
			t.Errorf("ParseGoogle(%q) = %v", text, got)
		}
	}
}

func FuzzParseClusterID(f *testing.F) {
	f.Add("https://container.googleapis.com/v1/projects/p/zones/z-a/clusters/c")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseGoogle(text, Clusters)
		if err != nil {
			return
		}
		address, err := url.Parse("https://host/" + id.String())
		if again, _ := ParseGoogle(id.String(), Clusters); again != id || err != nil ||
			path.Clean(address.EscapedPath()) != "/"+id.String() {
			t.Fatalf("%q does not survive as %q", text, id)
		}
	})
}
