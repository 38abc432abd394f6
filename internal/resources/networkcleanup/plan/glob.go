package plan

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// maxGlobLength leaves room for a name of 63 characters with a class for each.
const maxGlobLength = 1024

var (
	foreignCharacter = regexp.MustCompile(`[^-a-z0-9*?\[\]^]`)
	classPattern     = regexp.MustCompile(`\[\^?[^\[\]^*?]+\]`)
)

// Glob matches whole names: * is any run of characters, ? is one, and [a-f] is one of a class.
type Glob struct {
	pattern string
}

// ParseGlob refuses what could never match a name, because such a mistake would
// otherwise show only when the network's deletion fails.
func ParseGlob(text string) (Glob, error) {
	if len(text) > maxGlobLength {
		return Glob{}, fmt.Errorf("a pattern has at most %d characters, and this has %d", maxGlobLength, len(text))
	}
	// Names have no capitals, and shells negate a class with "!".
	pattern := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "[!", "[^")
	outsideClasses := classPattern.ReplaceAllString(pattern, "x")
	switch {
	case pattern == "":
		return Glob{}, errors.New("the pattern is empty: remove it, or write a name or a glob such as k8s-*")
	case strings.Contains(pattern, "/"):
		return Glob{}, fmt.Errorf("%q looks like a link: give the name alone, or a glob such as k8s-*", text)
	case strings.ContainsAny(pattern, ",{}|"):
		return Glob{}, fmt.Errorf("%q holds several patterns or a repeat: give each glob as its own list element", text)
	case strings.ContainsAny(pattern, `.$+()\`) || strings.HasPrefix(pattern, "^"):
		return Glob{}, fmt.Errorf("%q looks like a regular expression: write a glob such as k8s-*, "+
			"which is matched against the whole name", text)
	case foreignCharacter.MatchString(pattern):
		return Glob{}, fmt.Errorf("%q can match nothing: names have only letters, digits and hyphens, not %q",
			text, foreignCharacter.FindString(pattern))
	}
	if _, err := path.Match(pattern, ""); err != nil || strings.ContainsAny(outsideClasses, "[]^") {
		return Glob{}, fmt.Errorf("%q has a broken class: write one as [a-f0-9] or [!a-f]", text)
	}
	return Glob{pattern}, nil
}

// Matches reports whether the glob covers the whole name.
func (g Glob) Matches(name string) bool {
	matched, err := path.Match(g.pattern, name)
	return matched && err == nil
}
