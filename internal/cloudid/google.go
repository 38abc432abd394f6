package cloudid

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Clusters is GKE's collection. Every other is Compute Engine's.
const Clusters = "clusters"

// Google names a Compute Engine resource or a GKE cluster. Parsed ids are equal when they name the
// same one, unless one gives its project by number.
type Google struct {
	Project    string
	Scope      string // "global", "regions/R" or "zones/Z"; for a cluster, "locations/L"
	Collection string // such as "urlMaps"
	Name       string
}

const (
	googleHost = `(?:https?:)?//[^/]+`
	// A project may carry a domain (example.com:shop) or be a number.
	googleProject = `(?:` + googleHost + `(?:/\w+)*)?/?(?:compute/\w+/)?projects/([a-z0-9][-a-z0-9.:]*)/`
	// Any path may come before a project, but not here, where it could swallow a misspelt one.
	googleNoProject = `(?:` + googleHost + `)?/?(?:compute/\w+/)?`
)

var (
	// The characters allowed after the host need no escaping in a URL.
	googleForm = regexp.MustCompile(`^(?:` + googleProject + `|` + googleNoProject + `)` +
		`(global|(?:regions|zones|locations)/[a-z][-a-z0-9]*)/([a-z]+)/([a-z0-9][-a-z0-9]*)/?$`)
	computeName = regexp.MustCompile(`^[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?$`)
)

// ParseGoogle reads the id or self link of a resource in one of collections, on any host and API
// version. Google's names are lower case, so letter case carries no meaning.
func ParseGoogle(text string, collections ...string) (Google, error) {
	id, err := ParsePartialGoogle(text, collections...)
	if err != nil || id.Project == "" {
		return Google{}, googleFormError(text, collections)
	}
	return id, nil
}

// ParsePartialGoogle is ParseGoogle for a link that may leave out its project, as
// "global/backendServices/web" does. Project is then empty.
func ParsePartialGoogle(text string, collections ...string) (Google, error) {
	parts := googleForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Google{}, googleFormError(text, collections)
	}
	i := slices.IndexFunc(collections, func(collection string) bool { return strings.EqualFold(collection, parts[3]) })
	if i < 0 {
		return Google{}, googleFormError(text, collections)
	}
	id := Google{Project: parts[1], Scope: parts[2], Collection: collections[i], Name: parts[4]}
	kind, _, _ := strings.Cut(id.Scope, "/")
	switch {
	case id.Collection == Clusters && (kind == "locations" || kind == "zones"):
		id.Scope = "locations/" + id.Location()
	case id.Collection == Clusters || kind == "locations" || !computeName.MatchString(id.Name):
		return Google{}, googleFormError(text, collections)
	}
	return id, nil
}

func googleFormError(text string, collections []string) error {
	form := "global/" + strings.Join(collections, "|") + "/NAME (or regions/REGION in place of global)"
	if slices.Contains(collections, Clusters) {
		form = "locations/LOCATION/clusters/NAME"
	}
	return fmt.Errorf("%.200q is not an id or self link of the form projects/PROJECT/%s", text, form)
}

// String is the id, from "projects/" on. It needs no escaping in a URL.
func (id Google) String() string {
	return id.Parent() + "/" + id.Collection + "/" + url.PathEscape(id.Name)
}

// Parent is the path that holds the collection, such as "projects/shop/locations/us-east1".
func (id Google) Parent() string { return "projects/" + url.PathEscape(id.Project) + "/" + id.Scope }

// Location is the name of the region or zone. It is empty for a global resource.
func (id Google) Location() string {
	_, location, _ := strings.Cut(id.Scope, "/")
	return location
}

// Zonal reports whether a Compute Engine resource is in one zone.
func (id Google) Zonal() bool { return strings.HasPrefix(id.Scope, "zones/") }

// Label names the resource in a message: "project/name", or for a cluster "project/location/name".
func (id Google) Label() string {
	if id.Collection == Clusters {
		return id.Project + "/" + id.Location() + "/" + id.Name
	}
	return id.Project + "/" + id.Name
}

// IsProjectNumber reports whether a project is given by number and not by id.
func IsProjectNumber(project string) bool {
	return project != "" && strings.Trim(project, "0123456789") == ""
}
