// Package plan plans the upgrade of a GKE cluster.
//
// A floor is a configured version: whatever is at or past it is left alone. The
// route is the list of stages that brings the control plane and every node pool
// to its floor. The skew is how many minors a pool trails the control plane by.
//
// The route is worked out afresh from each read of the cluster and only its
// first stage is ever acted on, so an upgrade needs no record of its progress.
package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// Version is a GKE version, whole (1.33.5-gke.500) or partial (1.33, 1.33.5).
// The zero Version stands for none, and is older than any other.
type Version struct {
	text  string
	minor int
	// number holds the gke build as a fourth segment. As a pre-release it would
	// put 1.33.5-gke.500 below the floor 1.33.5.
	number *version.Version
}

var versionSyntax = regexp.MustCompile(
	`^v?(1\.(?:0|[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,3})(?:-gke\.(?:0|[1-9]\d{0,8}))?)?)(\+preview)?$`)

// Parse reads a version as GKE reports it or as a person types it.
func Parse(text string) (Version, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	if clean == "latest" || clean == "-" {
		return Version{}, fmt.Errorf("%q means a different version from one day to the next, so plans could not be "+
			"repeated; name a version such as \"1.33\"", text)
	}
	match := versionSyntax.FindStringSubmatch(clean)
	if match == nil {
		return Version{}, fmt.Errorf("%.60q is not a GKE version; write it like \"1.33\", \"1.33.5\" or \"1.33.5-gke.500\"",
			text)
	}
	number := version.Must(version.NewVersion(strings.Replace(match[1], "-gke", "", 1)))
	return Version{text: match[1] + match[2], minor: number.Segments()[1], number: number}, nil
}

// String returns the version as GKE writes it.
func (v Version) String() string { return v.text }

// IsZero reports whether v stands for no version.
func (v Version) IsZero() bool { return v.text == "" }

// Minor returns the version's first two parts, such as "1.33".
func (v Version) Minor() string { return minorName(v.minor) }

// Compare orders versions part by part, as integers. A missing part counts as 0.
func (v Version) Compare(other Version) int {
	switch {
	case v.IsZero() || other.IsZero() || v.text == other.text:
		return cmp.Compare(v.text, other.text)
	case v.minor != other.minor:
		return cmp.Compare(v.minor, other.minor)
	default:
		return v.number.Compare(other.number)
	}
}

// Meets reports whether v is at or past the floor.
func (v Version) Meets(floor Version) bool { return v.Is(floor) || v.Compare(floor) >= 0 }

// Is reports whether v has every part that the pattern gives: 1.33.5-gke.500 is
// a 1.33 and a 1.33.5, but not a 1.3.
func (v Version) Is(pattern Version) bool {
	rest, found := strings.CutPrefix(v.text, pattern.text)
	return found && !pattern.IsZero() && (rest == "" || strings.ContainsAny(rest[:1], ".-+"))
}

func (v Version) minorOnly() bool { return strings.Count(v.text, ".") == 1 }

func (v Version) preview() bool { return strings.HasSuffix(v.text, "+preview") }

func minorName(minor int) string { return fmt.Sprintf("1.%d", minor) }

func minorVersion(minor int) Version {
	name := minorName(minor)
	return Version{text: name, minor: minor, number: version.Must(version.NewVersion(name))}
}

func newer(a, b Version) Version {
	if a.Meets(b) {
		return a
	}
	return b
}

func older(a, b Version) Version {
	if b.Meets(a) {
		return a
	}
	return b
}

// Offer holds the versions that GKE lists for a cluster.
type Offer struct {
	// ControlPlane is the list of the cluster's release channel, if it has one.
	ControlPlane []Version
	Nodes        []Version
}

// highest returns the newest listed version that passes the test, or none. A
// preview is never chosen on the user's behalf.
func highest(listed []Version, test func(Version) bool) Version {
	var best Version
	for _, v := range listed {
		if !v.preview() && test(v) {
			best = newer(best, v)
		}
	}
	return best
}

// describe names the newest listed version of each minor, oldest first.
func describe(listed []Version) string {
	var names []string
	for _, v := range slices.SortedFunc(slices.Values(listed), Version.Compare) {
		if highest(listed, func(w Version) bool { return w.minor == v.minor }).text == v.text {
			names = append(names, v.text)
		}
	}
	return listOrNone(names)
}
