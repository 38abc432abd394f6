package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// addedRule is the description of a host rule or a route rule that was added here.
const addedRule = "Added by inorder."

// digestLength gives 36 bits: among 1,000 copies, one foreign entry in 68 million is mistaken for one.
const digestLength = 6

// A marker is the description of a matcher that was added here. Path rules have no name or
// description, so a follower's marker lists a digest of each copy. An entry that someone
// edits no longer fits its digest, and so stops being a copy and is never overwritten.
//
// Markers outlive the version that wrote them: their text and digests must stay readable.
type marker struct {
	host string
	// origin is the matcher that the host was split from, and empty for a follower.
	origin string
	copies []string
}

var markerPattern = regexp.MustCompile(
	`^Added by inorder for (\S+)\. (?:Split from (.+)\.|Copies: \[((?:[-\w]{6})*)\])$`)

func parseMarker(description string) marker {
	parts := markerPattern.FindStringSubmatch(description)
	if parts == nil {
		return marker{}
	}
	m := marker{host: parts[1], origin: parts[2]}
	for rest := parts[3]; rest != ""; rest = rest[digestLength:] {
		m.copies = append(m.copies, rest[:digestLength])
	}
	slices.Sort(m.copies)
	return m
}

func (m marker) String() string {
	if m.origin != "" {
		return fmt.Sprintf("Added by inorder for %s. Split from %s.", m.host, m.origin)
	}
	return fmt.Sprintf("Added by inorder for %s. Copies: [%s]", m.host, strings.Join(m.copies, ""))
}

func (m marker) lists(key string, action Action) bool {
	_, asRead := slices.BinarySearch(m.copies, digest(key, action)) // as 0.1.0 wrote it
	_, pruned := slices.BinarySearch(m.copies, digest(key, action.pruned()))
	return asRead || pruned
}

// pruned gives the same for an action as it is sent and as it is read back.
func (a Action) pruned() Action { return Action{Backend: a.Backend, Extra: a.Extra.pruned()} }

func digest(key string, action Action) string {
	sum := sha256.Sum256([]byte(key + "\x00" + string(action.Backend) + "\x00" + string(action.Extra)))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]
}
