package google

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// listPageLimit is both the default and the largest maxResults.
const listPageLimit = 500

var listFilterForm = regexp.MustCompile(`^name (=|eq) (?:"([^"]*)"|([^"\s]+))$`)

// listScoped serves the list of one zone or region, or the global one.
func (c *Cloud) listScoped(r call, collection string) core.Reply {
	docs := slices.DeleteFunc(c.listAll(r.vars["project"], collection), func(doc core.Doc) bool {
		return listScope(doc) != r.vars["scope"]
	})
	page, reply := c.listPage(r, docs)
	if reply.Refused() {
		return reply
	}
	reply.Body["kind"] = "compute#" + networkKinds[collection] + "List"
	if len(page) > 0 {
		reply.Body["items"] = page
	}
	return core.OK(c.respellLinks(reply.Body))
}

// listAggregated serves the list of every scope. A scope with nothing on the page has a warning instead.
func (c *Cloud) listAggregated(r call) core.Reply {
	collection := r.vars["collection"]
	if networkKinds[collection] == "" &&
		!slices.Contains([]string{"backendServices", "urlMaps", "machineTypes", "acceleratorTypes"}, collection) {
		return Refusal(http.StatusBadRequest, "notSimulated",
			"The simulator does not model the aggregated list of "+collection+".")
	}
	docs := slices.DeleteFunc(c.listAll(r.vars["project"], collection), func(doc core.Doc) bool {
		return c.networks.unreachable[listScope(doc)]
	})
	page, reply := c.listPage(r, docs)
	if reply.Refused() {
		return reply
	}
	warning := func(code, message string) core.Doc {
		return core.Doc{"warning": core.Doc{"code": code, "message": message}}
	}
	items := core.Doc{}
	for _, zone := range regionZones[Region] {
		items["zones/"+zone] = warning("NO_RESULTS_ON_PAGE",
			fmt.Sprintf("There are no results for scope 'zones/%s' on this page.", zone))
	}
	for _, doc := range page {
		scope := listScope(doc)
		items[scope] = core.Doc{collection: append(items.Obj(scope).List(collection), doc)}
	}
	for _, scope := range slices.Sorted(maps.Keys(c.networks.unreachable)) {
		items[scope] = warning("UNREACHABLE", fmt.Sprintf("The scope '%s' could not be reached.", scope))
		reply.Body["unreachables"] = append(reply.Body.Strings("unreachables"), scope)
	}
	reply.Body["items"] = items
	reply.Body["kind"] = "compute#" + cmp.Or(networkKinds[collection],
		strings.TrimSuffix(collection, "s")) + "AggregatedList"
	return core.OK(c.respellLinks(reply.Body))
}

// listAll returns a project's resources of one collection, in every scope.
func (c *Cloud) listAll(project, collection string) []core.Doc {
	var docs []core.Doc
	switch collection {
	case "machineTypes":
		return typeDocs(project, collection, c.machineCatalog())
	case "acceleratorTypes":
		return typeDocs(project, collection, acceleratorZones)
	case "instances":
		docs = c.gkeNodesOn("")
	}
	for _, id := range c.Under("/" + collection + "/") {
		docs = append(docs, c.Load(id))
	}
	return slices.DeleteFunc(docs, func(doc core.Doc) bool {
		return !strings.HasPrefix(idOf(doc.Str("selfLink")), "projects/"+project+"/")
	})
}

func listScope(doc core.Doc) string {
	parts := strings.Split(idOf(doc.Str("selfLink")), "/")
	return strings.Join(parts[2:len(parts)-2], "/")
}

// listPage filters docs and cuts out the page asked for. The reply holds the token of the next.
func (c *Cloud) listPage(r call, docs []core.Doc) ([]core.Doc, core.Reply) {
	invalid := func(field string) core.Reply {
		return Refusal(http.StatusBadRequest, "invalid",
			fmt.Sprintf("Invalid value for field '%s': '%s'.", field, r.Query.Get(field)))
	}
	if filter := r.Query.Get("filter"); filter != "" {
		form := listFilterForm.FindStringSubmatch(filter)
		if form == nil {
			return nil, Refusal(http.StatusBadRequest, "notSimulated", "The simulator does not model the filter "+filter+".")
		}
		expression := form[2] + form[3]
		if form[1] == "=" {
			expression = regexp.QuoteMeta(expression)
		}
		whole, err := regexp.Compile("^(?:" + expression + ")$")
		if err != nil {
			return nil, invalid("filter")
		}
		docs = slices.DeleteFunc(docs, func(doc core.Doc) bool { return !whole.MatchString(doc.Str("name")) })
	}
	size, err := strconv.Atoi(cmp.Or(r.Query.Get("maxResults"), "0"))
	if err != nil || size < 0 || size > listPageLimit {
		return nil, invalid("maxResults")
	}
	size = min(cmp.Or(size, listPageLimit), cmp.Or(c.networks.pageSize, listPageLimit))

	// A token is the last link of the page before, so that deletes in between skip nothing.
	docs = slices.DeleteFunc(docs, func(doc core.Doc) bool {
		return doc.Str("selfLink") <= linkBase+r.Query.Get("pageToken")
	})
	slices.SortFunc(docs, func(a, b core.Doc) int { return cmp.Compare(a.Str("selfLink"), b.Str("selfLink")) })
	body := core.Doc{"selfLink": linkBase + strings.TrimPrefix(r.Path, ComputePath)}
	if len(docs) > size {
		docs = docs[:size]
		body["nextPageToken"] = idOf(docs[size-1].Str("selfLink"))
	}
	return docs, core.OK(body)
}
