package resources_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/soak"
)

func TestSoakNSGRuleSet(t *testing.T) {
	soak.Run(t, soak.Scenario{
		Type: ruleSetType, Cloud: cloudsim.Azure, Failures: []string{azure.Canceled, "InternalServerError"},
		Invalid: protocol.Config{"order": []string{"no-such-rule"}},
		New: func(rng *rand.Rand, sim *cloudsim.Sim) soak.World {
			sim.Azure.AddNSG("master", ruleSetOddRule())
			return &ruleSetWorld{rng: rng, sim: sim, asked: []string{""}}
		},
	})
}

type ruleSetWorld struct {
	rng   *rand.Rand
	sim   *cloudsim.Sim
	rules []ruleSetWish // in the order of evaluation
	named int
	// asked holds each edit as ruleSetDescribe gives it. No write may leave anything in between.
	asked []string
}

type ruleSetWish struct {
	name, direction string
	port            int
}

// Numbers start here, and rivals keep clear of them: a number that a rival holds would make an edit invalid.
const ruleSetFirstNumber = 1000

func (w *ruleSetWorld) Edit() protocol.Config {
	for range 1 + w.rng.IntN(6) {
		w.change()
	}
	numbered := w.rng.IntN(3) == 0
	rules, order := protocol.Config{}, []string{}
	for i, wish := range w.rules {
		rule := ruleSetRule(w.perhapsLater([]any{wish.port, fmt.Sprintf("%d, %[1]d-%[1]d", wish.port)}[w.rng.IntN(2)]))
		rule["direction"] = w.perhapsLater([]string{wish.direction, strings.ToLower(wish.direction)}[w.rng.IntN(2)])
		if numbered {
			rule["priority"] = ruleSetFirstNumber + i
		} else {
			order = append(order, wish.name)
		}
		rules[wish.name] = w.perhapsLater(rule)
	}
	w.asked = append(w.asked, ruleSetDescribe(w.rules))
	return protocol.Config{
		"network_security_group_id": w.perhapsLater(ruleSetNSG), "rules": rules, "order": w.perhapsLater(order),
		"priority_range": protocol.Config{"min": 500, "max": 2999},
	}
}

func (w *ruleSetWorld) change() {
	direction := []string{"Inbound", "Inbound", "Outbound"}[w.rng.IntN(3)]
	kind, i := w.rng.IntN(9), w.rng.IntN(len(w.rules)+1)
	switch {
	case kind < 4 || i == len(w.rules):
		w.named++
		w.rules = slices.Insert(w.rules, i, ruleSetWish{fmt.Sprint("r", w.named), direction, 1 + w.rng.IntN(99)})
	case kind == 4:
		w.rules = slices.Delete(w.rules, i, i+1)
	case kind == 5:
		w.rules[i].port++
	case kind == 6:
		w.rules[i].direction = direction
	case kind == 7:
		w.rules[i], w.rules[0] = w.rules[0], w.rules[i]
	default:
		slices.Reverse(w.rules)
	}
}

func (w *ruleSetWorld) perhapsLater(value any) any {
	if w.rng.IntN(15) == 0 {
		return protocol.Later{Value: value}
	}
	return value
}

// Rival mostly aims at the numbers that allocation likes. The cloud refuses one that is taken.
func (w *ruleSetWorld) Rival() {
	w.named++
	priority := []int{510 + 10*w.rng.IntN(8), 950, 1030, 3500 + w.named}[w.rng.IntN(4)]
	w.sim.Azure.PutRule(ruleSetNSG, azure.Rule(fmt.Sprint("x-", w.named), "Inbound", "Deny", priority, "9999"))
}

func (w *ruleSetWorld) Converged() error { return w.check(w.asked[len(w.asked)-1]) }

func (w *ruleSetWorld) Destroyed() error { return w.check("") }

func (w *ruleSetWorld) check(want string) error {
	nsg := w.sim.Azure.Get(ruleSetNSG)
	if got := ruleSetDescribe(ruleSetWishes(nsg)); got != want {
		return fmt.Errorf("the NSG holds %q, want %q", got, want)
	}
	if nsg.Str("properties.provisioningState") == "Failed" {
		return errors.New("the NSG was left Failed")
	}
	for _, commit := range w.sim.Azure.History(ruleSetNSG + "$") {
		if got := ruleSetDescribe(ruleSetWishes(commit.Doc)); !slices.Contains(w.asked, got) {
			return fmt.Errorf("the NSG once held %q, which no edit asked for", got)
		}
	}
	return ruleSetKeptOthers(w.sim)
}

func ruleSetWishes(nsg core.Doc) []ruleSetWish {
	rules := nsg.List("properties.securityRules")
	slices.SortFunc(rules, func(a, b core.Doc) int { return a.Int("properties.priority") - b.Int("properties.priority") })
	var wishes []ruleSetWish
	for _, rule := range rules {
		if name := rule.Str("name"); !strings.HasPrefix(name, "x-") {
			wishes = append(wishes, ruleSetWish{name, rule.Str("properties.direction"), rule.Int("properties.destinationPortRange")})
		}
	}
	return wishes
}

// ruleSetDescribe lists each direction's rules in order.
func ruleSetDescribe(wishes []ruleSetWish) string {
	var text strings.Builder
	for _, wish := range slices.SortedStableFunc(slices.Values(wishes), func(a, b ruleSetWish) int {
		return strings.Compare(a.direction, b.direction)
	}) {
		fmt.Fprint(&text, wish)
	}
	return text.String()
}
