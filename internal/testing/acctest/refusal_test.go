package acctest

import (
	"fmt"
	"testing"
)

func TestProviderRelease(t *testing.T) {
	release, err := ProviderRelease(`Add release = ["x"], or:
    release = { "/one" = ["a", "h/*"], "/two" = ["b"] }
  provider "inorder" { release = { "/three" = ["c"] } }`)
	if got, want := fmt.Sprint(release), "map[/one:[a h/*] /three:[c] /two:[b]]"; err != nil || got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
	if _, err := ProviderRelease(`Add release = ["x"].`); err == nil {
		t.Error("a resource's release line was taken for the provider's")
	}
}
