package cloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// URLMap is a map as it was read. Its JSON never passes through the SDK's types, which would
// drop the fields that they do not know.
type URLMap struct {
	Routing plan.Map
	// Serial is Compute's own id, which tells a map from an earlier one of the same name. It keeps
	// its JSON quotes, as in the private state of every release.
	Serial string

	document rawjson.Object
	// spelling gives each backend's link as it was read, so that it goes back unchanged.
	spelling map[string]string
}

// object is a JSON object of a map. Decoding takes the members that the planner reads out
// of it, and what remains is carried as an Extra.
type object map[string]any

func decode(id cloudid.Google, document rawjson.Object) (*URLMap, error) {
	m := &URLMap{document: document, Serial: string(document["id"]), spelling: map[string]string{}}
	root := objectOf(marshal(document))
	if root["fingerprint"] == nil {
		return nil, fmt.Errorf("decoding URL map %s: it has no fingerprint", id)
	}
	// Google completes every link but those of the stored tests, whose spelling must not spread.
	delete(root, "tests")
	respell(map[string]any(root), func(link string) string {
		backend, err := plan.ParseBackend(link, id)
		if err != nil {
			return link
		}
		m.spelling[string(backend)] = link
		return string(backend)
	})

	m.Routing.Default = root.takeDefault()
	for _, rule := range takeList[map[string]any](root, "hostRules") {
		m.Routing.HostRules = append(m.Routing.HostRules, decodeHostRule(rule))
	}
	for _, matcher := range takeList[map[string]any](root, "pathMatchers") {
		m.Routing.Matchers = append(m.Routing.Matchers, decodeMatcher(matcher))
	}
	for _, rule := range m.Routing.HostRules {
		if !slices.ContainsFunc(m.Routing.Matchers, func(other plan.Matcher) bool { return other.Name == rule.Matcher }) {
			return nil, fmt.Errorf("decoding URL map %s: the rule for %s names path matcher %q, which the map lacks",
				id, strings.Join(rule.Hosts, ", "), rule.Matcher)
		}
	}
	return m, nil
}

var routingKeys = []string{"defaultService", "defaultRouteAction", "defaultUrlRedirect", "hostRules", "pathMatchers"}

// with returns the document that was read, fingerprint and all, with its routing replaced.
func (m *URLMap) with(routing plan.Map) rawjson.Object {
	root := objectOf(routing.Default.Extra).putBackend("defaultService", routing.Default.Backend)
	for _, rule := range routing.HostRules {
		node := objectOf(rule.Extra).put("pathMatcher", rule.Matcher).put("description", rule.Description)
		node["hosts"] = rule.Hosts
		root.add("hostRules", node)
	}
	for _, matcher := range routing.Matchers {
		node := objectOf(matcher.Extra, matcher.Default.Extra).
			put("name", matcher.Name).put("description", matcher.Description).
			putBackend("defaultService", matcher.Default.Backend)
		for _, rule := range matcher.Rules {
			ruleNode := objectOf(rule.Action.Extra).putBackend("service", rule.Action.Backend)
			ruleNode["paths"] = rule.Paths
			node.add("pathRules", ruleNode)
		}
		for _, rule := range matcher.RouteRules {
			node.add("routeRules", encodeRouteRule(rule))
		}
		root.add("pathMatchers", node)
	}
	respell(map[string]any(root), func(link string) string { return cmp.Or(m.spelling[link], link) })

	body := maps.Clone(m.document)
	for _, key := range routingKeys {
		delete(body, key)
		if value, ok := root[key]; ok {
			body[key] = marshal(value)
		}
	}
	return body
}

// marshal is for values that came from JSON, which therefore encode. It sorts keys, so equal
// fields give equal text.
func marshal(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// objectOf merges what marshal has made of some objects. Numbers stay text, since a float would
// round a large integer.
func objectOf[T ~string | ~[]byte](texts ...T) object {
	n := object{}
	for _, text := range texts {
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		decoder.UseNumber()
		_ = decoder.Decode(&n) // Only an empty Extra fails, and it has nothing to add.
	}
	return n
}

// respell rewrites every backend link below value.
func respell(value any, spell func(link string) string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			respell(item, spell)
		}
	case map[string]any:
		for key, member := range value {
			link, isText := member.(string)
			if isText && (key == "service" || key == "defaultService" || key == "backendService" || key == "errorService") {
				value[key] = spell(link)
			}
			respell(member, spell)
		}
	}
}

func (n object) takeText(key string) string {
	text, _ := n[key].(string)
	delete(n, key)
	return text
}

func (n object) takeBackend(key string) plan.Backend {
	return cmp.Or(plan.Backend(n.takeText(key)), plan.NoSingleBackend)
}

func takeList[T any](n object, key string) []T {
	items, _ := n[key].([]any)
	delete(n, key)
	var list []T
	for _, item := range items {
		if value, ok := item.(T); ok {
			list = append(list, value)
		}
	}
	return list
}

func (n object) put(key, text string) object {
	if text != "" {
		n[key] = text
	}
	return n
}

func (n object) putBackend(key string, backend plan.Backend) object {
	if backend == plan.NoSingleBackend {
		return n
	}
	return n.put(key, string(backend))
}

func (n object) add(key string, item object) {
	items, _ := n[key].([]any)
	n[key] = append(items, map[string]any(item))
}

func (n object) extra() plan.Extra {
	if len(n) == 0 {
		return ""
	}
	return plan.Extra(marshal(n))
}

func (n object) takeDefault() plan.Action {
	rest := object{}
	for _, key := range []string{"defaultRouteAction", "defaultUrlRedirect"} {
		if value, ok := n[key]; ok {
			rest[key] = value
			delete(n, key)
		}
	}
	return plan.Action{Backend: n.takeBackend("defaultService"), Extra: rest.extra()}
}

func decodeHostRule(n object) plan.HostRule {
	rule := plan.HostRule{
		Hosts: takeList[string](n, "hosts"), Matcher: n.takeText("pathMatcher"), Description: n.takeText("description"),
	}
	rule.Extra = n.extra()
	return rule
}

func decodeMatcher(n object) plan.Matcher {
	m := plan.Matcher{
		Name: n.takeText("name"), Description: n.takeText("description"),
		Default: n.takeDefault(),
	}
	for _, item := range takeList[map[string]any](n, "pathRules") {
		node := object(item)
		rule := plan.PathRule{Paths: takeList[string](node, "paths")}
		rule.Action.Backend = node.takeBackend("service")
		rule.Action.Extra = node.extra()
		m.Rules = append(m.Rules, rule)
	}
	for _, item := range takeList[map[string]any](n, "routeRules") {
		m.RouteRules = append(m.RouteRules, decodeRouteRule(item))
	}
	m.Extra = n.extra()
	return m
}

func decodeRouteRule(n object) plan.RouteRule {
	rule := plan.RouteRule{Description: n.takeText("description"), Unnumbered: n["priority"] == nil}
	rule.Priority, _ = strconv.Atoi(fmt.Sprint(n["priority"]))
	delete(n, "priority")
	for _, match := range takeList[map[string]any](n, "matchRules") {
		rule.Matches = append(rule.Matches, plan.Extra(marshal(match)))
	}
	rule.Action.Backend = n.takeBackend("service")
	rule.Action.Extra = n.extra()
	return rule
}

func encodeRouteRule(rule plan.RouteRule) object {
	n := objectOf(rule.Action.Extra).putBackend("service", rule.Action.Backend).put("description", rule.Description)
	if !rule.Unnumbered {
		n["priority"] = rule.Priority
	}
	for _, match := range rule.Matches {
		n.add("matchRules", objectOf(match))
	}
	return n
}
