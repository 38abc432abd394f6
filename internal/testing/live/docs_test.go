package live

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestThePageListsEveryCheck(t *testing.T) {
	find := func(pattern string, files ...string) (names []string) {
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
				names = append(names, string(match[1]))
			}
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	const page = "../../../docs/contributing/live-tests.md"
	parts := ""
	for _, p := range assumptions {
		parts += "|" + p.name
	}
	equal(t, "the checks on the page", find("`(?:"+parts[1:]+")/(\\w+)`", page),
		find(`t\.Run\("(\w+)"`, "pool_size_test.go", "azure_assumptions_test.go", "google_assumptions_test.go"))
}
