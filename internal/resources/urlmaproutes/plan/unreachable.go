package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// ShadowOf returns another of the routes that is tried before the given one and takes all its requests.
func (r Routes) ShadowOf(route Route) (Route, bool) {
	ruleOf := func(of Route) rule { return rule{of.entry(), r[of].Name, matchOf(of.entry())} }
	// A route on another path is either tried later or matches less.
	samePath := Routes{}
	for other, target := range r {
		if other.Host == route.Host && other.Path == route.Path {
			samePath[other] = target
		}
	}
	own := ruleOf(route)
	for _, other := range samePath.Sorted() {
		if earlier := ruleOf(other); earlier.rank(own) < 0 && earlier.match.covers(own.match) {
			return other, true
		}
	}
	return Route{}, false
}

// checkRedirects finds redirects whose requests all come back to them, whoever owns the host's other rules.
func checkRedirects(after view, edit Edit) (found finding.List) {
	rulesOf := map[string][]rule{}
	for _, route := range edit.Desired.Sorted() {
		r := edit.Desired[route].Redirect
		leaves := r.HTTPS || r.Host != "" && !strings.EqualFold(r.Host, route.Host)
		if r.Code == "" || leaves || edit.UnknownHosts[route.Host] {
			continue
		}
		if rulesOf[route.Host] == nil {
			rulesOf[route.Host] = after.sites[route.Host].rules()
		}
		rules, next := rulesOf[route.Host], matchOf(route.entry()).redirected(r)
		first := slices.IndexFunc(rules, func(other rule) bool { return other.match.covers(next) })
		if first >= 0 && rules[first].key == route.entry() {
			edit.refuse(&found, "Redirect would loop", route,
				"%s redirects to %s, which it matches too, so clients would be redirected without end. "+
					"Redirect to another path, or add a closer route that takes those requests.", route, next.pattern())
		}
	}
	return found
}

// redirected returns the requests that clients send next, after a redirect within the host.
func (m match) redirected(r Redirect) match {
	next := match{path: cmp.Or(r.Path, r.PathPrefix, m.path), exact: m.exact || r.Path != ""}
	for _, c := range m.conditions {
		if c.Query == "" || !r.StripQuery {
			next.conditions = append(next.conditions, c)
		}
	}
	return next
}
