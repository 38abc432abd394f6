package google

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// urlMapOutcome is where a request goes: to one of some backends, by id, or to a redirect with a status.
type urlMapOutcome struct {
	backends []string
	// weights is empty unless the backends are weighted.
	weights  []int
	redirect int
}

var urlMapRedirectCodes = map[string]int{
	"FOUND": http.StatusFound, "SEE_OTHER": http.StatusSeeOther,
	"TEMPORARY_REDIRECT": http.StatusTemporaryRedirect, "PERMANENT_REDIRECT": http.StatusPermanentRedirect,
}

func urlMapOutcomeOf(doc core.Doc, service, redirect, action string) urlMapOutcome {
	if doc.Has(redirect) {
		return urlMapOutcome{
			redirect: cmp.Or(urlMapRedirectCodes[doc.Str(redirect+".redirectResponseCode")], http.StatusMovedPermanently),
		}
	}
	var outcome urlMapOutcome
	if doc.Has(service) {
		outcome.backends = []string{idOf(doc.Str(service))}
	}
	for _, weighted := range doc.List(action + ".weightedBackendServices") {
		outcome.backends = append(outcome.backends, idOf(weighted.Str("backendService")))
		outcome.weights = append(outcome.weights, weighted.Int("weight"))
	}
	return outcome
}

// urlMapServe routes a request through a normalized map.
func urlMapServe(doc core.Doc, host, path string, headers http.Header) urlMapOutcome {
	path, rawQuery, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(rawQuery)
	fallback := doc
	hostRule := urlMapBestRule(doc.List("hostRules"), "hosts", strings.ToLower(host), func(pattern string) bool {
		return pattern[0] == '*' && strings.HasSuffix(strings.ToLower(host), pattern[1:])
	})
	for _, matcher := range doc.List("pathMatchers") {
		if matcher.Str("name") != hostRule.Str("pathMatcher") {
			continue
		}
		rule := urlMapBestRule(matcher.List("pathRules"), "paths", path, func(pattern string) bool {
			prefix, isPrefix := strings.CutSuffix(pattern, "*")
			return isPrefix && strings.HasPrefix(path, prefix)
		})
		if matcher.Has("routeRules") {
			rule = urlMapFirstRouteRule(matcher.List("routeRules"), path, headers, query)
		}
		if rule != nil {
			return urlMapOutcomeOf(rule, "service", "urlRedirect", "routeAction")
		}
		fallback = matcher
	}
	return urlMapOutcomeOf(fallback, "defaultService", "defaultUrlRedirect", "defaultRouteAction")
}

// urlMapBestRule returns the rule that lists text itself, or else the longest pattern that covers it.
func urlMapBestRule(rules []core.Doc, key, text string, covers func(pattern string) bool) core.Doc {
	var best core.Doc
	longest := 0
	for _, rule := range rules {
		for _, pattern := range rule.Strings(key) {
			switch {
			case pattern == text:
				best, longest = rule, math.MaxInt
			case len(pattern) > longest && covers(pattern):
				best, longest = rule, len(pattern)
			}
		}
	}
	return best
}

// urlMapFirstRouteRule knows prefixMatch and fullPathMatch, and exactMatch and presentMatch.
func urlMapFirstRouteRule(rules []core.Doc, path string, headers http.Header, query url.Values) core.Doc {
	slices.SortFunc(rules, func(a, b core.Doc) int { return cmp.Compare(a.Int("priority"), b.Int("priority")) })
	passes := func(test core.Doc, values []string) bool {
		return len(values) > 0 && (test.Bool("presentMatch") || values[0] == test.Str("exactMatch"))
	}
	for _, rule := range rules {
		for _, match := range rule.List("matchRules") {
			fits := match.Str("fullPathMatch") == path ||
				match.Has("prefixMatch") && strings.HasPrefix(path, match.Str("prefixMatch"))
			for _, test := range match.List("headerMatches") {
				fits = fits && passes(test, headers.Values(test.Str("headerName")))
			}
			for _, test := range match.List("queryParameterMatches") {
				fits = fits && passes(test, query[test.Str("name")])
			}
			if fits {
				return rule
			}
		}
	}
	return nil
}
