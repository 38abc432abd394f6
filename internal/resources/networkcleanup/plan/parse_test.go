package plan

import (
	"net/url"
	"strings"
	"testing"
)

func TestParseNetwork(t *testing.T) {
	const id = "projects/shop/global/networks/green"
	for text, want := range map[string]string{
		id:             id,
		"/" + id + "/": id,
		"\tProjects/Shop/global/networks/GREEN\n":         id,
		"https://www.googleapis.com/compute/v1/" + id:     id,
		"https://www.googleapis.com/compute/beta/" + id:   id,
		"//compute.googleapis.com/" + id:                  id,
		"projects/example.com:shop/global/networks/green": "projects/example.com:shop/global/networks/green",
		"projects/1234/global/networks/green":             "projects/1234/global/networks/green",
		"green":                                           "",
		"":                                                "",
		"projects/shop/regions/r/subnetworks/green":       "",
		"projects/../global/networks/green":               "",
		id + "?alt=media":                                 "",
		id + "/../orange":                                 "",
		id + strings.Repeat("n", 59):                      "",
		strings.Repeat(" ", 1000) + id:                    "",
	} {
		got := ""
		if network, err := ParseNetwork(text); err == nil {
			got = network.String()
		}
		if got != want {
			t.Errorf("ParseNetwork(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestGlobMatchesWholeNames(t *testing.T) {
	for _, test := range []struct{ glob, yes, no string }{
		{"green", "green", "green-ssh"},
		{"green-*", "green-67aznbnen6kucbjdw2ouwzbk", "evergreen-ssh"},
		{"*-hc", "k8s-node-hc", "k8s-hc-fw"},
		{"gke-*-mcsd", "gke-shop-1a2b3c4d-mcsd", "gke-mcsd"},
		{"k8s?-*", "k8s1-web", "k8s-web"},
		{"k8s[12]-*", "k8s2-web", "k8s3-web"},
		{"[!k]*", "gke", "k8s"},
		{"[^k]*", "gke", "k8s"},
		{" K8S-* ", "k8s-fw", "gke"},
	} {
		glob, err := ParseGlob(test.glob)
		if err != nil || !glob.Matches(test.yes) || glob.Matches(test.no) {
			t.Errorf("%q should match %q and not %q (error: %v)", test.glob, test.yes, test.no, err)
		}
	}
}

func TestParseGlobNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		" ":                       "is empty",
		"k8s-.*":                  "regular expression",
		"^k8s":                    "regular expression",
		"k8s-*,gke-*":             "its own list element",
		"{k8s,gke}-*":             "its own list element",
		"global/firewalls/k8s":    "looks like a link",
		"k8s_*":                   `not "_"`,
		"k8s-* gke-*":             `not " "`,
		"k8s-[a-":                 "broken class",
		"*x[a-]":                  "broken class",
		"k8s]":                    "broken class",
		"k8s[]":                   "broken class",
		strings.Repeat("*", 2000): "at most 1024",
	} {
		if _, err := ParseGlob(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseGlob(%.20q) = %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzParseNetwork(f *testing.F) {
	f.Add("https://www.googleapis.com/compute/v1/projects/example.com:shop/global/networks/green")
	f.Add("projects/1/global/networks/a")
	f.Fuzz(func(t *testing.T, text string) {
		network, err := ParseNetwork(text)
		if err != nil {
			return
		}
		if again, err := ParseNetwork(network.String()); err != nil || again != network {
			t.Errorf("%q gave %v, which reads back as %v, %v", text, network, again, err)
		}
		for _, part := range []string{network.Project, network.Name} {
			if url.PathEscape(part) != part || strings.HasPrefix(part, ".") {
				t.Errorf("%q gave the path segment %q", text, part)
			}
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("k8s-*", "k8s-fw")
	f.Add("[!a-f]?x", "g1x")
	f.Add("green", "green")
	f.Fuzz(func(t *testing.T, text, name string) {
		glob, err := ParseGlob(text)
		if err != nil {
			return
		}
		if again, err := ParseGlob(glob.pattern); err != nil || again != glob {
			t.Errorf("%q gave %q, which reads back as %q, %v", text, glob.pattern, again.pattern, err)
		}
		head := glob.pattern[:strings.IndexAny(glob.pattern+"*", "*?[")]
		tail := glob.pattern[strings.LastIndexAny(glob.pattern, "*?]")+1:]
		if glob.Matches(name) && (!strings.HasPrefix(name, head) || !strings.HasSuffix(name, tail)) {
			t.Errorf("%q matched %q, so it is not anchored", text, name)
		}
	})
}
