package traffic

import "testing"

func TestOpensBeyondAgreesWithBruteForce(t *testing.T) {
	seen := map[bool]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		existing := g.rules(5)
		desired := g.edit(existing)
		versions := [4][]string{existing, desired, g.edit(existing), g.edit(desired)}
		versions[2+seed%2] = versions[seed%2]

		var chains [4][]plainRule
		for i, rules := range versions {
			chains[i] = plainRules(joined(rules), plainDefaults)
		}
		want := false
		g.visit(matchersOf(chains[:]...), func(_ packet, h hits) {
			var allowed [4]bool
			start := 0
			for i, chain := range chains {
				allowed[i] = chain[h.first(start)].allow
				start += len(chain)
			}
			want = want || !allowed[0] && allowed[1] && (allowed[2] || !allowed[3])
		})
		edit := func(i int) Edit { return Edit{readRules(joined(versions[i])), readRules(joined(versions[i+1]))} }
		if got := uncut(g.world).OpensBeyond(edit(0), edit(2)); (got != "") != want {
			t.Fatalf("seed %d: got %q, want some packets: %t\n%q", seed, got, want, versions)
		}
		seen[want]++
	}
	if min(seen[true], seen[false]) < seeds/20 {
		t.Errorf("the cases are too alike: %v", seen)
	}
}
