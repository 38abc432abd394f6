package urlmaproutes_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/soak"
)

func TestSoak(t *testing.T) {
	soak.Run(t, soak.Scenario{
		Type: resourceType, Cloud: cloudsim.Google,
		Failures: []string{"INTERNAL_ERROR", "CONDITION_NOT_MET", "QUOTA_EXCEEDED"},
		Invalid:  protocol.Config{"hosts": configOf("app.example.com/a*b=green")["hosts"]},
		New: func(rng *rand.Rand, sim *cloudsim.Sim) soak.World {
			seed(sim)
			return &world{rng: rng, sim: sim, rivals: map[string]int{}, edits: []map[string]string{{}}}
		},
	})
}

// soakHosts gives each host the backend of its requests that none of our routes match.
var soakHosts = map[string]string{
	"*.example.com": "wild", "app.example.com": "wild", "a.shop.test": "shop", "b.shop.test": "shop", "new.test": "web",
}

var soakPaths = []string{"/1", "/2", "/3"}

// soakBackends gives the wildcard host backends of its own, which tells its routes from their copies.
func soakBackends(key string) []string {
	if strings.HasPrefix(key, "*") {
		return []string{"blue", "teal"}
	}
	return []string{"green", "orange"}
}

func soakKeys() []string {
	var keys []string
	for _, host := range slices.Sorted(maps.Keys(soakHosts)) {
		for _, path := range soakPaths {
			keys = append(keys, host+path)
		}
	}
	return keys
}

type world struct {
	rng *rand.Rand
	sim *cloudsim.Sim
	// edits holds what both instances have declared so far, as backends by key.
	edits []map[string]string
	// moved holds the keys of the second instance.
	moved []string
	// rivals gives each request that a rival routed the first state of the map to hold it.
	rivals map[string]int
}

var (
	_ soak.SplitWorld     = (*world)(nil)
	_ soak.RecreatedWorld = (*world)(nil)
	_ soak.AuditedWorld   = (*world)(nil)
)

func (w *world) Audit() acctest.Audit { return audit(w.sim) }

func (w *world) Declared() map[string]string { return w.edits[len(w.edits)-1] }

func (w *world) History() acctest.History { return historyOf(w.sim, mapID, soakKeys(), soakBackends) }

func (w *world) Edit() protocol.Config {
	routes := maps.Clone(w.Declared())
	keys := slices.DeleteFunc(soakKeys(), func(key string) bool { return slices.Contains(w.moved, key) })
	for range 1 + w.rng.IntN(6) {
		key := keys[w.rng.IntN(len(keys))]
		routes[key] = soakBackends(key)[w.rng.IntN(2)]
	}
	for _, key := range keys {
		if w.rng.IntN(4) == 0 {
			delete(routes, key)
		}
	}
	// A replacement under create_before_destroy adds in one write, and removes in the next.
	halfway := map[string]string{}
	maps.Copy(halfway, w.Declared())
	maps.Copy(halfway, routes)
	w.edits = append(w.edits, halfway, routes)
	return w.config(false)
}

func (w *world) config(second bool) protocol.Config {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(w.Declared())) {
		if slices.Contains(w.moved, key) == second {
			words = append(words, key+"="+w.Declared()[key]+[]string{"", "", "?"}[w.rng.IntN(3)])
		}
	}
	return configOf(strings.Join(words, " "))
}

func (w *world) Split() (first, second protocol.Config, moved []string) {
	for _, key := range slices.Sorted(maps.Keys(w.Declared())) {
		if !slices.Contains(w.moved, key) && len(moved) < 3 && w.rng.IntN(2) == 0 {
			moved = append(moved, key)
		}
	}
	w.moved = append(w.moved, moved...)
	return w.config(false), w.config(true), moved
}

func (w *world) UnknownParent(config protocol.Config) protocol.Config {
	config["url_map_id"] = protocol.Later{Value: mapID}
	return config
}

func (w *world) Recreate() {
	recreate(w.sim)
	clear(w.rivals)
	w.allowEachAlone()
}

// allowEachAlone accepts the states in which only one of the instances has its routes in the map.
func (w *world) allowEachAlone() {
	both := w.Declared()
	for _, routes := range w.edits {
		for _, second := range []bool{false, true} {
			alone := maps.Clone(routes)
			maps.DeleteFunc(alone, func(key, _ string) bool { return slices.Contains(w.moved, key) != second })
			w.edits = append(w.edits, alone)
		}
	}
	w.edits = append(w.edits, both)
}

// Rival adds a host of its own, or a path to one of ours.
func (w *world) Rival() {
	host, path := "app.example.com", fmt.Sprint("/rival-", len(states(w.sim, mapID)))
	var reply core.Reply
	if w.rng.IntN(2) == 0 && matcherOf(w.sim.Google.Get(mapID), host) != nil {
		reply = w.sim.Google.EditURLMap(mapID, func(doc core.Doc) {
			if matcher := matcherOf(doc, host); matcher != nil {
				rule := core.Doc{"paths": []string{path}, "service": services + "rival"}
				matcher["pathRules"] = append(matcher.List("pathRules"), rule)
			} else {
				delete(doc, "fingerprint") // The host has just gone, so have the write refused.
			}
		})
	} else {
		host = path[1:]
		reply = w.sim.Google.EditURLMap(mapID, func(doc core.Doc) {
			doc["hostRules"] = append(doc.List("hostRules"), core.Doc{"hosts": []string{host}, "pathMatcher": host})
			doc["pathMatchers"] = append(doc.List("pathMatchers"), core.Doc{"name": host, "defaultService": services + "rival"})
		})
	}
	if !reply.Refused() {
		w.rivals[host+path] = len(states(w.sim, mapID))
	}
}

// soakWant says where every request of the soak goes under one configuration.
func soakWant(routes map[string]string) string {
	var words []string
	for host, fallback := range soakHosts {
		for _, path := range soakPaths {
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

func (w *world) Converged() error {
	errs := []error{keeps(soakWant(w.Declared()))(w.sim)}
	for i, commit := range states(w.sim, mapID) {
		matches := func(routes map[string]string) bool { return serves(commit.Doc, soakWant(routes)) == nil }
		if !slices.ContainsFunc(w.edits, matches) {
			errs = append(errs, fmt.Errorf("the map once matched no configuration: %s", commit.Doc.JSON()))
		}
		for request, since := range w.rivals {
			if i+1 >= since {
				errs = append(errs, serves(commit.Doc, request+"=rival"))
			}
		}
	}
	return errors.Join(errs...)
}

func (w *world) Destroyed() error {
	w.allowEachAlone()
	w.edits = append(w.edits, nil)
	for _, matcher := range w.sim.Google.Get(mapID).List("pathMatchers") {
		if strings.HasPrefix(matcher.Str("name"), "inorder") && !strings.Contains(matcher.JSON(), "/rival-") {
			return fmt.Errorf("a matcher that nobody uses was left: %s", matcher.JSON())
		}
	}
	return w.Converged()
}
