package nodepools_test

import (
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

// pools reads "a b:upgrading c:done". A pool is pending and idle unless marked.
func pools(text string) []nodepools.Pool {
	var all []nodepools.Pool
	for field := range strings.FieldsSeq(text) {
		name, marks, _ := strings.Cut(field, ":")
		pool := nodepools.Pool{Name: name, Pending: !strings.Contains(marks, "done"), Begun: strings.Contains(marks, "begun")}
		if strings.Contains(marks, "upgrading") {
			pool.Activity = nodepools.Upgrading
		}
		if strings.Contains(marks, "busy") {
			pool.Activity = nodepools.Busy
		}
		all = append(all, pool)
	}
	return all
}

func TestNext(t *testing.T) {
	waves := [][]string{{"canary"}, {"web", "api"}}
	tests := []struct {
		name         string
		waves        [][]string
		pools        string
		start, after string
	}{
		{"the first wave goes first", waves, "api canary rest web", "canary", ""},
		{"a running wave holds the next", waves, "api canary:upgrading rest web", "", ""},
		{"a busy pool holds its wave", waves, "api canary:busy rest web", "", ""},
		{"the second wave", waves, "api canary:done rest web", "api web", "canary"},
		{"a wave whose pools are gone is passed over", waves, "api rest", "api", ""},
		{"unnamed pools go last, up to the limit", waves, "api:done x y z", "x y", "api"},
		{"a freed slot is refilled", waves, "x:done y:upgrading z zz", "z", ""},
		{"another party's upgrade takes a slot", waves, "x:done,upgrading y z", "y", ""},
		{"a busy pool takes no slot", waves, "x:busy y z", "y z", ""},
		{"a glob gathers its pools", [][]string{{"nap-*"}}, "a nap-1 nap-2", "nap-1 nap-2", ""},
		{"a name outranks a glob", [][]string{{"nap-*"}, {"nap-2"}}, "a nap-1:done nap-2", "nap-2", "nap-1"},
		{"the lone pool is the smallest that has nodes", nil, "empty large small", "small", ""},
		{"nothing is pending", waves, "x:done", "", ""},
		{"without waves one pool goes alone", nil, "a:done b c d", "b", ""},
		{"the lone pool is one that can start", nil, "a:busy b c", "b", ""},
		{"a failed pool goes alone before the others", nil, "a b c:begun", "c", ""},
		{"a running upgrade counts as the lone pool", nil, "a b:begun c:begun,upgrading", "", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			all := pools(tt.pools)
			sizes := map[string]int{"empty": 0, "large": 9, "small": 2}
			start, after := nodepools.Policy{Waves: tt.waves, MaxParallel: 2, Sizes: sizes}.WithCanary(all).Next(all)
			if got := strings.Join(start, " "); got != tt.start {
				t.Errorf("starts %q, want %q", got, tt.start)
			}
			if got := strings.Join(after, " "); got != tt.after {
				t.Errorf("comes after %q, want %q", got, tt.after)
			}
		})
	}
}
