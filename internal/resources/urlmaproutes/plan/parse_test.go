package plan

import (
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
)

var (
	globalMap   = cloudid.Google{Project: "p", Scope: "global", Name: "m"}
	regionalMap = cloudid.Google{Project: "p", Scope: "regions/us-east1", Name: "m"}
)

// checkParser expects each input to give its value or, after "!", an error holding those words.
func checkParser(t *testing.T, parse func(string) (string, error), cases map[string]string) {
	t.Helper()
	for input, want := range cases {
		got, err := parse(input)
		if words, refused := strings.CutPrefix(want, "!"); refused {
			if err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%q gives %q, %v; want an error with %q", input, got, err, words)
			}
		} else if err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", input, got, err, want)
		}
	}
}

func idText(text string) (string, error) {
	id, err := ParseID(text)
	return id.String(), err
}

func backendText(in cloudid.Google) func(string) (string, error) {
	return func(text string) (string, error) {
		backend, err := ParseBackend(text, in)
		return string(backend), err
	}
}

func TestParseID(t *testing.T) {
	checkParser(t, idText, map[string]string{
		"  /projects/P/global/urlmaps/M/  ": "projects/p/global/urlMaps/m",

		"https://www.googleapis.com/compute/beta/projects/p/regions/r-1/urlMaps/m": "projects/p/regions/r-1/urlMaps/m",

		"projects/example.com:p/global/urlMaps/m": "projects/example.com:p/global/urlMaps/m",
		"projects/123/global/urlMaps/m":           "!use the project ID",
		"m":                                       "!not the id of a URL map",
		"global/urlMaps/m":                        "!not the id of a URL map",
		"projects/p/global/backendServices/m":     "!not the id of a URL map",
		"projects/../global/urlMaps/m":            "!not the id of a URL map",
		"projects/p/global/urlMaps/m?alt=media":   "!not the id of a URL map",
	})
}

func TestParseBackend(t *testing.T) {
	checkParser(t, backendText(globalMap), map[string]string{
		"https://www.googleapis.com/compute/v1/projects/q/global/backendBuckets/b": "projects/q/global/backendBuckets/b",

		"compute/v1/projects/p/global/backendServices/s": "projects/p/global/backendServices/s",
		"global/backendServices/s":                       "projects/p/global/backendServices/s",
		"projects/p/regions/us-east1/backendServices/s":  "!is in us-east1 but the URL map is global",
		"projects/123/global/backendServices/s":          "!use the project ID",
		"s":                                              "!not the id of a backend",
		"":                                               "!not the id of a backend",
	})
	checkParser(t, backendText(regionalMap), map[string]string{
		"regions/us-east1/backendServices/s": "projects/p/regions/us-east1/backendServices/s",
		"regions/us-west1/backendServices/s": "!use a backend that is in us-east1",
		"global/backendServices/s":           "!is global but",
	})
}

func TestParseHost(t *testing.T) {
	checkParser(t, ParseHost, map[string]string{
		" App.Example.COM ":      "app.example.com",
		"*":                      "*",
		"*-dev.example.com:8443": "*-dev.example.com:8443",
		"10.0.0.1":               "10.0.0.1",
		"https://example.com":    "!scheme or a path",
		"a.*.com":                "!not a valid wildcard",
		"*example.com":           "!not a valid wildcard",
		"a.com:65536":            "!above 65535",
		"a.com, b.com":           "!not a host name",
		"bücher.example":         "!punycode",
		"":                       "!not a host name",
		strings.Repeat("a", 254): "!longer than 253",
	})
}

func TestParsePath(t *testing.T) {
	checkParser(t, ParsePath, map[string]string{
		"/":        "/",
		"/*":       "/*",
		" /A/b/* ": "/A/b/*",
		"/a%20b":   "/a%20b",
		"a/*":      "!begin with /",
		"":         "!begin with /",
		"/a*":      "!misplaced *",
		"/*/a/*":   "!misplaced *",
		"/a?b=c":   "!? or #",
		"/a#b":     "!? or #",
		"/a b":     "!percent-encoded",
		"/é":       "!percent-encoded",
	})
}

func TestParseKey(t *testing.T) {
	checkParser(t, ParseKey, map[string]string{
		" default_service ": "default_service",
		"App.test#Api":      "app.test#Api",
		"app.test#":         "!not a route's name",
		"App.test":          "app.test",
		" App.test/API/* ":  "app.test/API/*",
		"":                  "!not a host name",
		"/api":              "!the host is missing",
		"Default_Service":   "!not a host name",
		"app.test/a*":       "!misplaced *",
	})
}

// fuzzParser checks that what a parser returns parses to itself and holds none of the given characters.
func fuzzParser(f *testing.F, parse func(string) (string, error), banned, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parse(text)
		if err != nil {
			return
		}
		if second, err := parse(first); err != nil || second != first || strings.ContainsAny(first, banned) {
			t.Errorf("%q gives %q, and that gives %q, %v", text, first, second, err)
		}
	})
}

func FuzzParseID(f *testing.F) { fuzzParser(f, idText, "?#% ", "projects/p/regions/r/urlMaps/m") }

func FuzzParseBackend(f *testing.F) {
	fuzzParser(f, backendText(globalMap), "?#% ", "global/backendBuckets/b")
}

func FuzzParseHost(f *testing.F) { fuzzParser(f, ParseHost, "/ ", "*.Example.com:80") }

func FuzzParseKey(f *testing.F) { fuzzParser(f, ParseKey, "? ", "*.Example.com/a/*") }

func FuzzParsePath(f *testing.F) { fuzzParser(f, ParsePath, "?# ", "/a/*") }

func FuzzParseMarker(f *testing.F) {
	f.Add("Added by inorder for a.test. Copies: [bbbbbbaaaaaa]")
	f.Add("Added by inorder for a.test. Split from m.")
	f.Fuzz(func(t *testing.T, text string) {
		if first := parseMarker(text); first.host != "" && parseMarker(first.String()).String() != first.String() {
			t.Errorf("%q does not survive being written as %q", text, first)
		}
	})
}

func FuzzReadMatch(f *testing.F) {
	f.Add(`{"headerMatches":[{"exactMatch":"1","headerName":"X"}],"prefixMatch":"/a/"}`)
	f.Fuzz(func(t *testing.T, text string) {
		m := readMatch(Extra(text))
		if key, ok := m.key(); ok && (!matchOf(key).covers(m) || !m.covers(matchOf(key))) {
			t.Errorf("%s does not survive as the key %s", text, key)
		}
	})
}
