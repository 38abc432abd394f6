// Package cloudid reads and writes the ids of cloud resources. It is pure, so planners may use it.
package cloudid

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// The Azure resource types that more than one package names, for ParseAzure.
const (
	LBType  = "Microsoft.Network/loadBalancers"
	NICType = "Microsoft.Network/networkInterfaces"
)

// Azure names an Azure resource. It keeps its writer's letter case: compare ids by Key.
type Azure struct{ text string }

// rootSegments counts subscriptions/S/resourceGroups/G/providers/NAMESPACE/TYPE/NAME.
const rootSegments = 8

// ParseAzure reads the id of a resource of the given type, such as
// "Microsoft.Network/loadBalancers/inboundNatRules".
func ParseAzure(text, resourceType string) (Azure, error) {
	types := strings.Split(resourceType, "/")
	form := []string{"subscriptions", "", "resourceGroups", "", "providers", types[0]}
	for _, name := range types[1:] {
		form = append(form, name, "")
	}
	segments := strings.Split(strings.Trim(strings.TrimSpace(text), "/"), "/")
	if !slices.EqualFunc(form, segments, fits) {
		for i := range form {
			if form[i] == "" {
				form[i] = "..."
			}
		}
		return Azure{}, fmt.Errorf("%q is not an id of the form /%s", text, strings.Join(form, "/"))
	}
	return Azure{"/" + strings.Join(segments, "/")}, nil
}

func fits(keyword, segment string) bool {
	if keyword != "" {
		return strings.EqualFold(keyword, segment)
	}
	// A server resolves dot segments, so they would name another resource.
	return segment != "" && segment != "." && segment != ".." && !strings.ContainsFunc(segment, unicode.IsControl)
}

func (id Azure) String() string { return id.text }

// Key is the same for every spelling of an id.
func (id Azure) Key() string { return strings.ToLower(id.text) }

// Name is the resource's own name.
func (id Azure) Name() string { return id.text[strings.LastIndexByte(id.text, '/')+1:] }

// Label names the resource in a message: "group/name", or "group/parent/name".
func (id Azure) Label() string {
	var names []string
	for i, segment := range id.segments() {
		if i == 3 || i >= rootSegments-1 && i%2 == 1 {
			names = append(names, segment)
		}
	}
	return strings.Join(names, "/")
}

// Root is the top-level resource that holds id, or id itself.
func (id Azure) Root() Azure {
	segments := id.segments()
	return Azure{"/" + strings.Join(segments[:min(rootSegments, len(segments))], "/")}
}

// Parent is the resource that directly holds id. A top-level resource is its own parent.
func (id Azure) Parent() Azure {
	segments := id.segments()
	if len(segments) <= rootSegments {
		return id
	}
	return Azure{"/" + strings.Join(segments[:len(segments)-2], "/")}
}

// Subscription is the subscription's id. It is empty for the zero Azure.
func (id Azure) Subscription() string { return id.segment(1) }

// ResourceGroup is the group's name. It is empty for the zero Azure.
func (id Azure) ResourceGroup() string { return id.segment(3) }

// SpeltAs returns id in the letter case of text if that is the same id, and otherwise as it is.
func (id Azure) SpeltAs(text string) Azure {
	if strings.EqualFold(text, id.text) {
		return Azure{text}
	}
	return id
}

func (id Azure) segment(i int) string {
	segments := id.segments()
	if i >= len(segments) {
		return ""
	}
	return segments[i]
}

func (id Azure) segments() []string { return strings.Split(strings.TrimPrefix(id.text, "/"), "/") }

// Path escapes each segment, so that a name stays a name in a URL.
func (id Azure) Path() string {
	var path strings.Builder
	for _, segment := range id.segments() {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}
