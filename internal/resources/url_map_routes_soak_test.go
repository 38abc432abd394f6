package resources_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/soak"
)

func TestSoakURLMapRoutes(t *testing.T) {
	soak.Run(t, soak.Scenario{
		Type: urlMapType, Cloud: cloudsim.Google, Failures: []string{"INTERNAL_ERROR", "CONDITION_NOT_MET", "QUOTA_EXCEEDED"},
		Invalid: protocol.Config{"hosts": urlMapConfig("app.example.com/a*b=green")["hosts"]},
		New: func(rng *rand.Rand, sim *cloudsim.Sim) soak.World {
			urlMapSeed(sim)
			return &urlMapWorld{rng: rng, sim: sim, rivals: map[string]int{}, edits: []map[string]string{{}}}
		},
	})
}

// urlMapSoakHosts gives each host the backend of its requests that none of our routes match.
var urlMapSoakHosts = map[string]string{
	"*.example.com": "wild", "app.example.com": "wild", "a.shop.test": "shop", "b.shop.test": "shop", "new.test": "web",
}

var urlMapSoakPaths = []string{"/1", "/2", "/3"}

type urlMapWorld struct {
	rng *rand.Rand
	sim *cloudsim.Sim
	// edits holds each configuration so far, as backends by host and path.
	edits []map[string]string
	// rivals gives each request that a rival routed the first state of the map to hold it.
	rivals map[string]int
}

func (w *urlMapWorld) Edit() protocol.Config {
	routes := maps.Clone(w.edits[len(w.edits)-1])
	hosts := slices.Sorted(maps.Keys(urlMapSoakHosts))
	for range 1 + w.rng.IntN(6) {
		route := hosts[w.rng.IntN(len(hosts))] + urlMapSoakPaths[w.rng.IntN(len(urlMapSoakPaths))]
		routes[route] = []string{"green", "orange", "blue"}[w.rng.IntN(3)]
	}
	var words []string
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		if w.rng.IntN(4) == 0 {
			delete(routes, route)
		} else {
			words = append(words, route+"="+routes[route]+[]string{"", "", "?"}[w.rng.IntN(3)])
		}
	}
	w.edits = append(w.edits, routes)
	return urlMapConfig(strings.Join(words, " "))
}

// Rival adds a host of its own, or a path to one of ours.
func (w *urlMapWorld) Rival() {
	host, path := "app.example.com", fmt.Sprint("/rival-", len(w.rivals))
	var reply core.Reply
	if w.rng.IntN(2) == 0 && urlMapMatcherOf(w.sim.Google.Get(urlMapID), host) != nil {
		reply = w.sim.Google.EditURLMap(urlMapID, func(doc core.Doc) {
			if matcher := urlMapMatcherOf(doc, host); matcher != nil {
				matcher["pathRules"] = append(matcher.List("pathRules"), core.Doc{"paths": []string{path}, "service": urlMapServices + "rival"})
			} else {
				delete(doc, "fingerprint") // The host has just gone, so have the write refused.
			}
		})
	} else {
		host = path[1:]
		reply = w.sim.Google.EditURLMap(urlMapID, func(doc core.Doc) {
			doc["hostRules"] = append(doc.List("hostRules"), core.Doc{"hosts": []string{host}, "pathMatcher": host})
			doc["pathMatchers"] = append(doc.List("pathMatchers"), core.Doc{"name": host, "defaultService": urlMapServices + "rival"})
		})
	}
	if !reply.Refused() {
		w.rivals[host+path] = len(w.sim.Google.History(urlMapID))
	}
}

// urlMapSoakWant says where every request of the soak goes under one configuration.
func urlMapSoakWant(routes map[string]string) string {
	var words []string
	for host, fallback := range urlMapSoakHosts {
		for _, path := range urlMapSoakPaths {
			backend, ours := routes[host+path]
			if !ours && host == "app.example.com" {
				backend, ours = routes["*.example.com"+path]
			}
			if !ours {
				backend = fallback
			}
			words = append(words, strings.Replace(host, "*", "any", 1)+path+"="+backend)
		}
	}
	return strings.Join(words, " ")
}

func (w *urlMapWorld) Converged() error {
	errs := []error{urlMapKeeps(urlMapSoakWant(w.edits[len(w.edits)-1]))(w.sim)}
	for i, commit := range w.sim.Google.History(urlMapID) {
		if !slices.ContainsFunc(w.edits, func(routes map[string]string) bool { return urlMapServes(commit.Doc, urlMapSoakWant(routes)) == nil }) {
			errs = append(errs, fmt.Errorf("the map once matched no configuration: %s", commit.Doc.JSON()))
		}
		for request, since := range w.rivals {
			if i+1 >= since {
				errs = append(errs, urlMapServes(commit.Doc, request+"=rival"))
			}
		}
	}
	return errors.Join(errs...)
}

func (w *urlMapWorld) Destroyed() error {
	w.edits = append(w.edits, nil)
	for _, matcher := range w.sim.Google.Get(urlMapID).List("pathMatchers") {
		if strings.HasPrefix(matcher.Str("name"), "inorder") && !strings.Contains(matcher.JSON(), "/rival-") {
			return fmt.Errorf("a matcher that nobody uses was left: %s", matcher.JSON())
		}
	}
	return w.Converged()
}
