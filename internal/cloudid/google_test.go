package cloudid

import (
	"net/url"
	"strings"
	"testing"
)

var googleCollections = []string{"urlMaps", "backendServices", "networks", Clusters}

func TestParseGoogle(t *testing.T) {
	for _, id := range []string{
		"projects/example.com:demo/regions/us-central1/urlMaps/web",
		"projects/1234/global/networks/green",
		"projects/demo/locations/us-central1-a/clusters/1st",
	} {
		for _, prefix := range []string{
			"", "/", "compute/v1/", " https://www.googleapis.com/compute/v1/", "http://127.0.0.1:1/a/b/compute/beta/",
			"//compute.googleapis.com/", "https://container.googleapis.com/v1beta1/",
		} {
			for _, text := range []string{id, id + "/\n", strings.ToUpper(id), strings.Replace(id, "locations", "zones", 1)} {
				got, err := ParseGoogle(prefix+text, googleCollections...)
				if err != nil || got.String() != id {
					t.Errorf("%q: %v, %v", prefix+text, got, err)
				}
			}
		}
	}
	for _, text := range []string{
		"", "web", "global/urlMaps/web", "projects/p/global/urlMaps/web?x=1", "projects/p/global/urlMaps/web/../other",
		"projects/p/global/routes/web", "projects/../global/urlMaps/web", "projects/p/locations/l/urlMaps/web",
		"projects/p/global/clusters/c", "projects/p/regions/r/clusters/c", "projects/p/locations/-/clusters/c",
		"projects/p/global/networks/1234", "projects/p/global/networks/" + strings.Repeat("n", 64),
	} {
		got, err := ParseGoogle(text, googleCollections...)
		if err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestAMisspeltProjectIsNotAPartialLink(t *testing.T) {
	const link = "https://www.googleapis.com/compute/v1/"
	got, err := ParsePartialGoogle(link+"global/backendServices/web", "backendServices")
	if err != nil || got != (Google{Scope: "global", Collection: "backendServices", Name: "web"}) {
		t.Errorf("read as %v, %v", got, err)
	}
	got, err = ParsePartialGoogle(link+"projects/my_shop/global/backendServices/web", "backendServices")
	if err == nil {
		t.Errorf("read as %v", got)
	}
}

// An id that parses must reach the server as that id and nothing more.
func FuzzParseGoogle(f *testing.F) {
	f.Add("https://www.googleapis.com/compute/v1/projects/demo/global/networks/green")
	f.Add("//container.googleapis.com/v1/projects/a.b:c/zones/z-a/clusters/c")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseGoogle(text, googleCollections...)
		if err != nil {
			return
		}
		again, err := ParseGoogle(id.String(), googleCollections...)
		address, urlErr := url.Parse("https://host/" + id.String())
		if err != nil || again != id || urlErr != nil || address.JoinPath().Path != "/"+id.String() {
			t.Fatalf("%q became %v, then %v", text, id, address)
		}
	})
}
