package cloud

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// URLMap is a map as it was read. Its JSON never passes through the SDK's types, which would
// drop the fields that they do not know.
type URLMap struct {
	Routing urlmap.Map
	// Serial is Compute's own id, which tells a map from an earlier one of the same name.
	Serial string

	id       urlmap.ID
	document rawjson.Object
	// spelling gives each backend's link as it was read, so that it goes back unchanged.
	spelling map[string]string
}

// urlMapNode is a JSON object of a map. Decoding takes the members that the planner reads out
// of it, and what remains is carried as an Extra.
type urlMapNode map[string]any

func decodeURLMap(id urlmap.ID, document rawjson.Object) (*URLMap, error) {
	m := &URLMap{id: id, document: document, Serial: string(document["id"]), spelling: map[string]string{}}
	var root urlMapNode
	text, err := json.Marshal(document)
	if err == nil {
		err = urlMapUnmarshal(text, &root)
	}
	if err == nil && root["fingerprint"] == nil {
		err = errors.New("it has no fingerprint")
	}
	if err != nil {
		return nil, fmt.Errorf("decoding URL map %s: %w", id, err)
	}
	// Google completes every link but those of the stored tests, whose spelling must not spread.
	delete(root, "tests")
	urlMapRespell(map[string]any(root), func(link string) string {
		backend, err := urlmap.ParseBackend(link, id)
		if err != nil {
			return link
		}
		m.spelling[string(backend)] = link
		return string(backend)
	})

	var codec urlMapCodec
	m.Routing.Default = codec.takeDefault(root)
	for _, rule := range root.takeNodes("hostRules") {
		m.Routing.HostRules = append(m.Routing.HostRules, codec.hostRule(rule))
	}
	for _, matcher := range root.takeNodes("pathMatchers") {
		m.Routing.Matchers = append(m.Routing.Matchers, codec.matcher(matcher))
	}
	return m, codec.err
}

// with returns the document that was read, fingerprint and all, with its routing replaced.
func (m *URLMap) with(routing urlmap.Map) (rawjson.Object, error) {
	var codec urlMapCodec
	root := codec.node(routing.Default.Extra).putBackend("defaultService", routing.Default.Backend)
	for _, rule := range routing.HostRules {
		node := codec.node(rule.Extra).put("pathMatcher", rule.Matcher).put("description", rule.Description)
		node["hosts"] = rule.Hosts
		root.add("hostRules", node)
	}
	for _, matcher := range routing.Matchers {
		node := codec.node(matcher.Extra, matcher.Default.Extra).put("name", matcher.Name).put("description", matcher.Description).
			putBackend("defaultService", matcher.Default.Backend)
		for _, rule := range matcher.Rules {
			ruleNode := codec.node(rule.Action.Extra).putBackend("service", rule.Action.Backend)
			ruleNode["paths"] = rule.Paths
			node.add("pathRules", ruleNode)
		}
		root.add("pathMatchers", node)
	}
	urlMapRespell(map[string]any(root), func(link string) string { return cmp.Or(m.spelling[link], link) })

	body := maps.Clone(m.document)
	for _, key := range []string{"defaultService", "defaultRouteAction", "defaultUrlRedirect", "hostRules", "pathMatchers"} {
		delete(body, key)
		if value, ok := root[key]; ok {
			body[key] = codec.marshal(value)
		}
	}
	return body, codec.err
}

// urlMapUnmarshal keeps numbers as text, since a float would round a large integer.
func urlMapUnmarshal(text []byte, into *urlMapNode) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// urlMapRespell rewrites every backend link below value.
func urlMapRespell(value any, spell func(link string) string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			urlMapRespell(item, spell)
		}
	case map[string]any:
		for key, member := range value {
			link, isText := member.(string)
			if isText && (key == "service" || key == "defaultService" || key == "backendService" || key == "errorService") {
				value[key] = spell(link)
			}
			urlMapRespell(member, spell)
		}
	}
}

func (n urlMapNode) takeText(key string) string {
	text, _ := n[key].(string)
	delete(n, key)
	return text
}

func (n urlMapNode) takeBackend(key string) urlmap.Backend {
	return cmp.Or(urlmap.Backend(n.takeText(key)), urlmap.NoSingleBackend)
}

func (n urlMapNode) takeTexts(key string) []string { return urlMapTakeList[string](n, key) }

func (n urlMapNode) takeNodes(key string) []map[string]any {
	return urlMapTakeList[map[string]any](n, key)
}

func urlMapTakeList[T any](n urlMapNode, key string) []T {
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

func (n urlMapNode) put(key, text string) urlMapNode {
	if text != "" {
		n[key] = text
	}
	return n
}

func (n urlMapNode) putBackend(key string, backend urlmap.Backend) urlMapNode {
	if backend == urlmap.NoSingleBackend {
		return n
	}
	return n.put(key, string(backend))
}

func (n urlMapNode) add(key string, item urlMapNode) {
	items, _ := n[key].([]any)
	n[key] = append(items, map[string]any(item))
}

// urlMapCodec converts between nodes and the planner's types, and collects the errors.
type urlMapCodec struct{ err error }

func (c *urlMapCodec) marshal(value any) json.RawMessage {
	text, err := json.Marshal(value)
	c.err = errors.Join(c.err, err)
	return text
}

// extra relies on json.Marshal sorting keys, which makes equal fields equal text.
func (c *urlMapCodec) extra(n urlMapNode) urlmap.Extra {
	if len(n) == 0 {
		return ""
	}
	return urlmap.Extra(c.marshal(n))
}

func (c *urlMapCodec) node(extras ...urlmap.Extra) urlMapNode {
	n := urlMapNode{}
	for _, extra := range extras {
		if extra != "" {
			c.err = errors.Join(c.err, urlMapUnmarshal([]byte(extra), &n))
		}
	}
	return n
}

func (c *urlMapCodec) takeDefault(n urlMapNode) urlmap.Action {
	rest := urlMapNode{}
	for _, key := range []string{"defaultRouteAction", "defaultUrlRedirect"} {
		if value, ok := n[key]; ok {
			rest[key] = value
			delete(n, key)
		}
	}
	return urlmap.Action{Backend: n.takeBackend("defaultService"), Extra: c.extra(rest)}
}

func (c *urlMapCodec) hostRule(n urlMapNode) urlmap.HostRule {
	rule := urlmap.HostRule{Hosts: n.takeTexts("hosts"), Matcher: n.takeText("pathMatcher"), Description: n.takeText("description")}
	rule.Extra = c.extra(n)
	return rule
}

func (c *urlMapCodec) matcher(n urlMapNode) urlmap.Matcher {
	routeRules, _ := n["routeRules"].([]any)
	m := urlmap.Matcher{Name: n.takeText("name"), Description: n.takeText("description"), Default: c.takeDefault(n), RouteRules: len(routeRules) > 0}
	for _, item := range n.takeNodes("pathRules") {
		node := urlMapNode(item)
		rule := urlmap.PathRule{Paths: node.takeTexts("paths"), Action: urlmap.Action{Backend: node.takeBackend("service")}}
		rule.Action.Extra = c.extra(node)
		m.Rules = append(m.Rules, rule)
	}
	m.Extra = c.extra(n)
	return m
}
