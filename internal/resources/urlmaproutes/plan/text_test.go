package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// The tests write an action as "backend" or "backend+extra", with "redirect" for one that has
// no backend, and a map as lines:
//
//	default web
//	a.test,b.test -> shared
//	shared: web /x,/y=api /z/*=img+rewrite

func readAction(text string) Action {
	if text == "redirect" {
		return Action{Backend: NoSingleBackend, Extra: `{"urlRedirect":{"pathRedirect":"/"}}`}
	}
	backend, extra, _ := strings.Cut(text, "+")
	return Action{Backend: Backend(backend), Extra: readExtra(extra)}
}

func readExtra(word string) Extra {
	if word == "" {
		return ""
	}
	return Extra(`{"` + word + `":1}`)
}

func showExtra(e Extra) string { return strings.Trim(string(e), `{}":1`) }

func showAction(a Action) string {
	if a.Backend == NoSingleBackend {
		return "redirect"
	}
	return strings.TrimSuffix(string(a.Backend)+"+"+showExtra(a.Extra), "+")
}

func readMap(text string) Map {
	var m Map
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.Fields(line)
		switch {
		case words[0] == "default":
			m.Default = readAction(words[1])
		case words[1] == "->":
			m.HostRules = append(m.HostRules, HostRule{Hosts: strings.Split(words[0], ","), Matcher: words[2]})
		default:
			matcher := Matcher{Name: strings.TrimSuffix(words[0], ":"), Default: readAction(words[1])}
			for _, word := range words[2:] {
				if paths, action, ok := strings.Cut(word, "="); ok {
					matcher.Rules = append(matcher.Rules, PathRule{Paths: strings.Split(paths, ","), Action: readAction(action)})
				} else {
					matcher.Extra = readExtra(word)
				}
			}
			m.Matchers = append(m.Matchers, matcher)
		}
	}
	return m
}

func showMap(m Map) string {
	lines := []string{"default " + showAction(m.Default)}
	for _, rule := range m.HostRules {
		lines = append(lines, strings.Join(rule.Hosts, ",")+" -> "+rule.Matcher)
	}
	for _, matcher := range m.Matchers {
		line := matcher.Name + ": " + showAction(matcher.Default) + " " + showExtra(matcher.Extra)
		for _, rule := range matcher.Rules {
			line += " " + strings.Join(rule.Paths, ",") + "=" + showAction(rule.Action)
		}
		lines = append(lines, line)
	}
	return tidy(strings.Join(lines, "\n"))
}

// readRoutes reads words such as "a.test/x=api", "a.test=web" for a host's default and "=web" for the map's.
func readRoutes(text string) Routes {
	routes := Routes{}
	for _, word := range strings.Fields(text) {
		route, backend, _ := strings.Cut(word, "=")
		at, _ := RouteOf(route)
		routes[at] = Target{Backend: Backend(strings.Replace(backend, "?", string(Unknown), 1))}
	}
	return routes
}

var problemKinds = map[string]string{
	"Route has another owner": "taken", "Route has changed": "stale",
	"Host cannot take routes": "unroutable", "Too many paths": "too large", "Route would lose settings": "lossy",
}

func readProblem(f finding.Finding) (kind string, route Route) {
	what, where, _ := strings.Cut(f.Title, " in URL map ")
	_, key, _ := strings.Cut(where, ": ")
	route, _ = RouteOf(key)
	return problemKinds[what], route
}

func showPlan(p Plan) string {
	var lines []string
	for _, problem := range p.Problems {
		kind, route := readProblem(problem)
		lines = append(lines, kind+": "+route.Host+route.Path)
	}
	if p.Write {
		lines = append(lines, showMap(p.Map))
	}
	for _, c := range p.Changes {
		moved := Route{Host: c.Host, Path: strings.TrimPrefix(c.requests.pattern(), "/*")}
		lines = append(lines, fmt.Sprintf("moves %s from %s to %s", moved, c.From.Backend, c.To.Backend))
	}
	for _, route := range p.Adopted {
		lines = append(lines, "adopts "+route.String())
	}
	for _, route := range p.Contested {
		lines = append(lines, "contests "+route.String())
	}
	for _, route := range p.Left {
		lines = append(lines, "leaves "+route.String())
	}
	for _, host := range p.Split {
		lines = append(lines, "splits "+host)
	}
	return tidy(strings.Join(lines, "\n"))
}

func tidy(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
