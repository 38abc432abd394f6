package acctest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// GivenUp is in the title of the error for an entry that one resource gives up and another declares.
const GivenUp = "another resource declares"

var releaseLine = regexp.MustCompile(`release = (\{ ".*"\] \})`)

// ProviderRelease returns the provider's release argument as the refusals in a text advise it:
// entry keys by parent id.
func ProviderRelease(text string) (map[string][]string, error) {
	release := map[string][]string{}
	for _, line := range releaseLine.FindAllStringSubmatch(text, -1) {
		var advised map[string][]string
		if err := json.Unmarshal([]byte(strings.ReplaceAll(line[1], `" = [`, `": [`)), &advised); err != nil {
			return nil, fmt.Errorf("reading %s: %w", line[0], err)
		}
		for parent, keys := range advised {
			release[parent] = append(release[parent], keys...)
		}
	}
	if len(release) == 0 {
		return nil, fmt.Errorf("no release line for the provider is in:\n%s", text)
	}
	return release, nil
}

// advisedProvider returns the provider block that a refusal advises.
func (r Result) advisedProvider() string {
	r.t.Helper()
	release, err := ProviderRelease(r.Output)
	if err != nil {
		r.t.Fatal(err)
	}
	// JSON is an expression of Terraform's language too.
	value, err := json.Marshal(release)
	if err != nil {
		r.t.Fatal(err)
	}
	return fmt.Sprintf("provider \"inorder\" {\n  release = %s\n}\n", value)
}
