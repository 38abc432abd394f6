package google

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// The rules and limits are Google's published ones. The texts of the faults are made up.
const (
	urlMapMaxEntries      = 1000
	urlMapMaxBytes        = 1 << 20
	urlMapMaxClassicBytes = 64 << 10
)

var (
	urlMapName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	urlMapHost = regexp.MustCompile(`(?i)^(\*|(\*[-.])?[-a-z0-9.]+(:\d+)?)$`)
	urlMapPath = regexp.MustCompile(`^(/[^*?#]*|(/[^*?#]*)?/\*)$`)
)

// urlMapCheck collects the reasons why a map cannot be loaded.
type urlMapCheck struct{ faults []string }

func (k *urlMapCheck) require(ok bool, format string, args ...any) {
	if !ok {
		k.faults = append(k.faults, "Invalid value for field 'resource': "+fmt.Sprintf(format, args...))
	}
}

func (c *Cloud) urlMapFaults(r call, doc core.Doc) []string {
	var k urlMapCheck
	k.oneAction(doc, "defaultService", "defaultUrlRedirect", "defaultRouteAction", "the map")

	matchers := map[string]bool{}
	for _, matcher := range doc.List("pathMatchers") {
		name := matcher.Str("name")
		k.require(urlMapName.MatchString(name) && !matchers[name], "invalid or duplicate path matcher name '%s'", name)
		matchers[name] = true
		k.matcher(matcher)
	}
	hosts := map[string]bool{}
	for _, rule := range doc.List("hostRules") {
		k.require(matchers[rule.Str("pathMatcher")], "no path matcher is named '%s'", rule.Str("pathMatcher"))
		k.require(rule.Has("hosts") && len(rule.Strings("hosts")) <= urlMapMaxEntries,
			"a host rule has no hosts, or too many")
		for _, host := range rule.Strings("hosts") {
			k.require(urlMapHost.MatchString(host) && !hosts[strings.ToLower(host)], "invalid or duplicate host '%s'", host)
			hosts[strings.ToLower(host)] = true
		}
	}
	k.require(max(len(matchers), len(doc.List("hostRules"))) <= urlMapMaxEntries, "too many host rules or path matchers")

	limit := urlMapMaxBytes
	for _, id := range urlMapBackends(doc) {
		k.require(strings.Contains(id, "/"+r.vars["scope"]+"/"), "'%s' is not in the scope of the map", id)
		if c.Load(id).Str("loadBalancingScheme") == "EXTERNAL" {
			limit = urlMapMaxClassicBytes
		}
	}
	if limit == urlMapMaxClassicBytes {
		k.classic(doc)
	}
	k.require(len(doc.JSON()) <= limit, "the map is larger than %d bytes", limit)
	return k.faults
}

func (k *urlMapCheck) matcher(matcher core.Doc) {
	name := "path matcher '" + matcher.Str("name") + "'"
	k.oneAction(matcher, "defaultService", "defaultUrlRedirect", "defaultRouteAction", name)
	k.require(!matcher.Has("pathRules") || !matcher.Has("routeRules"), "%s has both pathRules and routeRules", name)
	paths := map[string]bool{}
	for _, rule := range matcher.List("pathRules") {
		k.oneAction(rule, "service", "urlRedirect", "routeAction", "a rule of "+name)
		k.require(rule.Has("paths"), "a rule of %s has no paths", name)
		for _, path := range rule.Strings("paths") {
			k.require(urlMapPath.MatchString(path) && !paths[path], "invalid or duplicate path '%s' in %s", path, name)
			paths[path] = true
		}
	}
	k.require(len(paths) <= urlMapMaxEntries, "%s has too many paths", name)
	priorities := map[int]bool{}
	for _, rule := range matcher.List("routeRules") {
		k.oneAction(rule, "service", "urlRedirect", "routeAction", "a rule of "+name)
		priority := rule.Int("priority")
		k.require(priority >= 0 && priority <= math.MaxInt32 && !priorities[priority],
			"invalid or duplicate priority %d in %s", priority, name)
		priorities[priority] = true
	}
	k.require(len(priorities) <= urlMapMaxEntries, "%s has too many route rules", name)
}

// classic refuses what a classic load balancer lacks.
func (k *urlMapCheck) classic(doc core.Doc) {
	doc.Walk(func(holder core.Doc) {
		for _, key := range []string{"weightedBackendServices", "headerAction", "defaultCustomErrorResponsePolicy"} {
			k.require(!holder.Has(key), "%s is not supported for scheme EXTERNAL", key)
		}
	})
}

// urlMapSchemeFaults is what only the validation finds: it takes a global map without backend services
// for classic, unless it is given a scheme.
func (c *Cloud) urlMapSchemeFaults(r call, doc core.Doc) []string {
	var k urlMapCheck
	schemes, hasServices := r.Body.Strings("loadBalancingSchemes"), false
	for _, id := range urlMapBackends(doc) {
		if strings.Contains(id, "/backendServices/") {
			hasServices = true
			k.require(len(schemes) == 0 || slices.Contains(schemes, c.Load(id).Str("loadBalancingScheme")),
				"the scheme conflicts with that of '%s'", id)
		}
	}
	if !hasServices && r.vars["scope"] == "global" && !slices.Contains(schemes, "EXTERNAL_MANAGED") {
		k.classic(doc)
	}
	return k.faults
}

func (k *urlMapCheck) oneAction(doc core.Doc, service, redirect, action, where string) {
	given := slices.DeleteFunc([]string{service, redirect, action + ".weightedBackendServices"},
		func(key string) bool { return !doc.Has(key) })
	k.require(len(given) == 1, "%s needs exactly one of %s, %s and weighted backend services", where, service, redirect)
	k.require(!doc.Has(redirect) || !doc.Has(action), "%s has both %s and %s", where, redirect, action)
	weighted := doc.List(action + ".weightedBackendServices")
	k.require(len(weighted) <= 10, "%s has too many weighted backend services", where)
	for _, item := range weighted {
		k.require(item.Int("weight") >= 0 && item.Int("weight") <= 1000 &&
			strings.Contains(item.Str("backendService"), "/backendServices/"), "%s has an invalid weighted backend", where)
	}
}

// urlMapTestFailures runs the stored tests. It judges the backend and the redirect code, not expectedOutputUrl.
func urlMapTestFailures(r call, doc core.Doc) []core.Doc {
	var failures []core.Doc
	for _, test := range doc.List("tests") {
		got := urlMapServe(doc, test.Str("host"), test.Str("path"), nil)
		failure := core.Doc{"host": test.Str("host"), "path": test.Str("path")}
		switch code := test.Int("expectedRedirectResponseCode"); {
		case test.Has("service") && !slices.Contains(got.backends, r.resolve(test.Str("service"))):
			failure["expectedService"] = linkBase + r.resolve(test.Str("service"))
		case code != 0 && code != got.redirect:
			failure["expectedRedirectResponseCode"] = code
		default:
			continue
		}
		if len(got.backends) > 0 {
			failure["actualService"] = linkBase + got.backends[0]
		} else {
			failure["actualRedirectResponseCode"] = got.redirect
		}
		failures = append(failures, failure)
	}
	return failures
}
