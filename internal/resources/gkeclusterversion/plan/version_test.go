package plan

import (
	"cmp"
	"strings"
	"testing"
)

func v(text string) Version {
	if text == "" {
		return Version{}
	}
	parsed, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func TestParse(t *testing.T) {
	for want, typed := range map[string]string{
		"1.33":                   "1.33",
		"1.33.5":                 "v1.33.5",
		"1.33.5-gke.500":         " V1.33.5-GKE.500\n",
		"1.34.0-gke.100+preview": "1.34.0-gke.100+preview",
	} {
		if got, err := Parse(typed); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"Latest": "could not be repeated", "-": "could not be repeated",
		"": "not a GKE version", "1": "not a GKE version", "2.0": "not a GKE version", "1.33.": "not a GKE version",
		"1.33.x": "not a GKE version", "1.33-gke.5": "not a GKE version", "~> 1.33": "not a GKE version",
		"1.033": "not a GKE version",
	} {
		if _, err := Parse(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) fails with %v, want %q", typed, err, want)
		}
	}
}

func TestVersionsAreOrderedAsIntegers(t *testing.T) {
	rising := []string{"", "1.9.7", "1.27", "1.27.8", "1.27.8-gke.900", "1.27.8-gke.1067004", "1.27.11", "1.27.11-gke.5",
		"1.28.0-gke.1+preview", "1.100"}
	for i, a := range rising {
		for j, b := range rising {
			if got := v(a).Compare(v(b)); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gives %d", a, b, got)
			}
			if got := v(a).Meets(v(b)); got != (i >= j) {
				t.Errorf("%q meets %q: %t", a, b, got)
			}
		}
	}
	if v("1.33.50-gke.1").Is(v("1.33.5")) || v("1.33.5-gke.10").Is(v("1.33.5-gke.1")) {
		t.Error("a pattern matches part of a number")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1.33", "v1.33.5", "1.33.5-gke.500", "1.34.0-gke.1+preview", "latest",
		"1.99999999999999999999"} {
		f.Add(seed, "1.33.5-gke.500")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		a, errA := Parse(first)
		b, errB := Parse(second)
		if errA != nil || errB != nil {
			return
		}
		if again, err := Parse(a.String()); err != nil || again.String() != a.String() {
			t.Fatalf("%q reads back as %q, %v", a, again, err)
		}
		if a.Compare(b) != -b.Compare(a) || a.Is(b) && a.Compare(b) < 0 {
			t.Fatalf("%q and %q have no consistent order", a, b)
		}
	})
}
