package plan

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestPlan(t *testing.T) {
	for _, tc := range []struct {
		name string
		// existing defaults to owned.
		existing, owned, desired, unconfirmed, want string
	}{
		{name: "a pool and two rules take one write a NIC", desired: "a: web r1 r2; b: web r3 r4", want: `
			0 a: +web +r1 +r2
			1 b: +web +r3 +r4`},
		{name: "two IP configurations share a write", desired: "a: r1; a/second: r2", want: "0 a: +main/r1 +second/r2"},
		{name: "a pool listed twice is bound once", desired: "a: web WEB", want: "0 a: +web"},
		{name: "spelling is no change", owned: "a: web r1 r2", desired: "A/MAIN: WEB R2 R1"},
		{name: "an identical link is adopted", existing: "a: web", desired: "a: web r1", want: "0 a: +r1"},
		{name: "links of others stay", existing: "a: web api r1 r2", owned: "a: web r1", want: "0 a: -web -r1"},
		{name: "what is gone needs no write", existing: ";", owned: "a: web; gone: r1; b/third: r2"},
		{name: "a rule is released before it is claimed", owned: "b: r1", desired: "a: r1", want: `
			0 b: -r1
			1 a: +r1 after [0]`},
		{name: "a rule moves within a NIC in one write", owned: "a: web r1", desired: "a/second: web r1",
			want: "0 a: -main/web -main/r1 +second/web +second/r1"},
		{name: "a chain needs no extra write", owned: "a: r1; b: r2; c: r3", desired: "a: r2; b: r3; c: r4", want: `
			0 c: -r3 +r4
			1 b: -r2 +r3 after [0]
			2 a: -r1 +r2 after [1]`},
		{name: "a swap takes three writes", owned: "a: web rdp1; b: web rdp2", desired: "a: web rdp2; b: web rdp1", want: `
			0 a: -rdp1
			1 b: -rdp2 +rdp1 after [0]
			2 a: +rdp2 after [0 1]`},
		{name: "a swap of two rules each takes three too", owned: "a: r1 r2; b: r3 r4", desired: "a: r3 r4; b: r1 r2", want: `
			0 a: -r1 -r2
			1 b: -r3 -r4 +r1 +r2 after [0]
			2 a: +r3 +r4 after [0 1]`},
		{name: "a NIC that only waits for a cycle is written once",
			owned: "a: r5; b: r1 r3; c: r2; d:", desired: "a: r3; b: r2; c: r1; d: r5", want: `
			0 b: -r1 -r3
			1 a: -r5 +r3 after [0]
			2 c: -r2 +r1 after [0]
			3 b: +r2 after [0 2]
			4 d: +r5 after [1]`},
		{name: "two cycles through one NIC are broken at it",
			owned: "a: r1; b: r2 r3; c: r4", desired: "a: r2; b: r1 r4; c: r3", want: `
			0 b: -r2 -r3
			1 a: -r1 +r2 after [0]
			2 c: -r4 +r3 after [0]
			3 b: +r1 +r4 after [0 1 2]`},
		{name: "a pool is joined before it is left", owned: "a: web; b: web", desired: "c: web; d: web", want: `
			0 c: +web
			1 a: -web after [0]
			2 b: -web after [0]
			3 d: +web`},
		{name: "a pool that ends empty is left at once", owned: "a: web; b: web", want: `
			0 a: -web
			1 b: -web`},
		{name: "a pool and a rule move to a new NIC", owned: "a: web r1", desired: "b: web r1", want: `
			0 a: -r1
			1 b: +web +r1 after [0]
			2 a: -web after [0 1]`},
		{name: "another's member keeps the pool filled",
			existing: "a: web r1; other: web", owned: "a: web r1", desired: "b: web r1", want: `
			0 a: -web -r1
			1 b: +web +r1 after [0]`},
		{name: "the member that nobody waits for leaves last", owned: "a: web; b: web r1", desired: "c: web r1", want: `
			0 b: -web -r1
			1 c: +web +r1 after [0]
			2 a: -web after [1]`},
		{name: "of two awaited members the right one leaves first",
			owned: "a: web r1; c: web r2", desired: "b: r1; d: web r2", want: `
			0 c: -web -r2
			1 d: +web +r2 after [0]
			2 a: -web -r1 after [1]
			3 b: +r1 after [2]`},
		{name: "last members trade pools", owned: "a: web; b: api", desired: "a: api; b: web", want: `
			0 a: +api
			1 b: -api +web after [0]
			2 a: -web after [0 1]`},
		{name: "pools with one port are traded beside a third member",
			owned: "a: blue; b: green; c: green", desired: "a: green; b: blue", want: `
			0 b: -green +blue
			1 a: -blue +green after [0]
			2 c: -green after [1]`},
		{name: "a failed write is made again before what follows it",
			existing: "a: r2", owned: "a: r1", desired: "a: r2; b: r1", unconfirmed: "a", want: `
			0 a: -r1 +r2
			1 b: +r1 after [0]`},
		{name: "a failed join does not keep a pool filled",
			existing: "a: web; b: web", owned: "a: web", desired: "b: web", unconfirmed: "b", want: `
			0 b: +web
			1 a: -web after [0]`},
		{name: "a failed NIC without a change is left alone", owned: "a: web", desired: "a: web", unconfirmed: "a"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			existing := cloud(bindings(cmp.Or(tc.existing, tc.owned)))
			unconfirm(existing, tc.unconfirmed)
			change := Change{Owned: bindings(tc.owned), Desired: bindings(tc.desired)}
			steps, found := Plan(existing, change)
			if got := stepsText(steps) + findingsText(found); got != unindent(tc.want) {
				t.Errorf("got:\n%s\nwant:\n%s", got, unindent(tc.want))
			}
			if err := Verify(existing, change, steps); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct{ name, existing, owned, desired, want string }{
		{name: "a rule in two bindings", desired: "a: r1; b: r2 R1", want: "b.rules[1]: NAT rule R1 is given twice"},
		{name: "half a swap", existing: "a: r1; b: r2", owned: "a: r1; b: r2", desired: "a: r2; b: r2",
			want: "b.rules[0]: NAT rule r2 is given twice"},
		{name: "a rule twice in a list", desired: "a: r1 r1", want: "a.rules[1]: NAT rule r1 is given twice"},
		{name: "a NIC twice", desired: "a: r1; A: r2", want: "A.nic: NIC A is given twice"},
		{name: "the primary by default and by name", desired: "a: r1; a/main: r2", want: "a/main.nic: NIC a is given twice"},
		{name: "a rule on another's NIC", existing: "other: r1", desired: "a: r1",
			want: "a.rules[0]: NAT rule r1 is held by NIC other"},
		{name: "another's rule on our NIC", existing: "b: r1", owned: "b:", desired: "a: r1; b:",
			want: "a.rules[0]: NAT rule r1 is held by NIC b"},
		{name: "two rules with one port", desired: "a: rdp1 rdp2",
			want: `a.rules[1]: NAT rule rdp2 needs backend port 3389, which is taken in binding "a"`},
		{name: "a port that another's rule has", existing: "a: rdp1", desired: "a: rall",
			want: `a.rules[0]: NAT rule rall needs backend port 3389, which is taken in binding "a"`},
		{name: "a port that a pool's rule has", desired: "a: blue rdp1",
			want: `a.rules[0]: NAT rule rdp1 needs backend port 3389, which is taken in binding "a"`},
		{name: "one port with two protocols or addresses is fine", desired: "a: rdp1 rudp; a/second: rdp2"},
		{name: "ports that Azure has accepted are fine", existing: "a: rdp1 rdp2", desired: "a: rdp1 rdp2"},
		{name: "all problems at once", desired: "a: byip new range rnew; b/third:; gone: web", want: `
			a.pools[0]: Pool byip is IP-based
			a.pools[1]: Pool new does not exist (yet)
			a.rules[0]: NAT rule range has a port range
			a.rules[1]: NAT rule rnew does not exist (yet)
			b/third.name: NIC b has no IP configuration "third" (yet)
			gone.nic: NIC gone does not exist (yet)`},
		{name: "an unknown NIC may be the holder", existing: "other: r1", desired: "?: ? r1 r?; ?/x: r?"},
		{name: "an unknown NIC has one port 3389", desired: "?: rdp1 rdp2",
			want: `?.rules[1]: NAT rule rdp2 needs backend port 3389, which is taken in binding "?"`},
		{name: "last members cannot trade pools with one port",
			existing: "a: blue; b: green", owned: "a: blue; b: green", desired: "a: green; b: blue",
			want: "a.nic: NICs a, b cannot trade pools without emptying one"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			change := Change{Owned: bindings(tc.owned), Desired: bindings(tc.desired)}
			_, found := Plan(cloud(bindings(tc.existing)), change)
			if got := findingsText(found); got != unindent(tc.want) {
				t.Errorf("got:\n%s\nwant:\n%s", got, unindent(tc.want))
			}
		})
	}
}

func TestCheckRefusesAnotherLoadBalancer(t *testing.T) {
	existing, change := cloud(nil), Change{Desired: bindings("a: web r1")}
	existing.LoadBalancer = LoadBalancer{ID: strings.TrimSuffix(lbID, "B"), Targets: map[string]Target{}}
	want := "a.pools[0]: Pool web belongs to another load balancer\n" +
		"a.rules[0]: NAT rule r1 belongs to another load balancer"
	if got := findingsText(Check(existing, change)); got != want {
		t.Errorf("got:\n%s", got)
	}
	existing.LoadBalancer = LoadBalancer{}
	if got := findingsText(Check(existing, change)); got != "" {
		t.Errorf("with an unknown load balancer, got:\n%s", got)
	}
}

func TestAdoptReleasesARuleBeforeClaimingIt(t *testing.T) {
	existing := cloud(bindings("a: web r1; b: web r2 r3"))
	change := Change{Desired: bindings("a: web r1 r2"), Adopts: func(key string) bool { return key == "a" }}
	if steps, _ := Plan(existing, change); stepsText(steps) != "0 b: -r2\n1 a: +r2 after [0]" {
		t.Errorf("got %s", stepsText(steps))
	}
	want := "bindings: Adopting bindings: a/main: web, a/main: r1\nadopt: Taking NAT rules from b/main: r2"
	if got := findingsText(Review(existing, change, true)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestStepIsUnsafeWithoutItsKeepers(t *testing.T) {
	change := Change{Owned: bindings("a: web r1"), Desired: bindings("b: web r1")}
	steps, _ := Plan(cloud(bindings("a: web r1; other: web")), change)
	for linked, want := range map[string]bool{"a: web r1; other: web": true, "a: web r1": false} {
		if got := steps[0].Safe(cloud(bindings(linked)).LoadBalancer); got != want {
			t.Errorf("with %q, safe = %t", linked, got)
		}
	}
}

func TestVerifyRejectsBrokenPlans(t *testing.T) {
	owned := bindings("a: web r1")
	existing, change := cloud(owned), Change{Owned: owned, Desired: bindings("b: web r1")}
	for want, spoil := range map[string]func([]Step){
		"claimed before it is released": func(s []Step) { s[1].After = nil; s[2].After = []int{0, 1} },
		"left empty":                    func(s []Step) { s[2].After = []int{0} },
		"overlap":                       func(s []Step) { s[2].After = nil },
		"later one":                     func(s []Step) { s[0].After = []int{1} },
		"not asked for":                 func(s []Step) { s[0].Remove = existing.Links(bindings("a: api")) },
	} {
		steps, _ := Plan(existing, change)
		spoil(steps)
		if err := Verify(existing, change, steps); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// ring returns n NICs that each pass their rule to the next.
func ring(n int) (Existing, Change) {
	existing := Existing{LoadBalancer: LoadBalancer{ID: lbID, Targets: map[string]Target{}}, NICs: map[string]NIC{}}
	var change Change
	for i := range n {
		nic, rule := nicID(fmt.Sprint("n", i)), targetID(fmt.Sprint("r", i))
		existing.LoadBalancer.Targets[Fold(rule)] = Target{ID: rule}
		existing.NICs[Fold(nic)] = NIC{ID: nic, IPConfigurations: []IPConfiguration{{Name: "main", Targets: []string{rule}}}}
		change.Owned = append(change.Owned, Binding{Key: nic, NIC: nic, NATRules: []string{rule}})
		next := targetID(fmt.Sprint("r", (i+1)%n))
		change.Desired = append(change.Desired, Binding{Key: nic, NIC: nic, NATRules: []string{next}})
	}
	return existing, change
}

func TestCycleTakesOneExtraWrite(t *testing.T) {
	for n := 2; n <= 30; n++ {
		if steps, _ := Plan(ring(n)); len(steps) != n+1 {
			t.Errorf("%d NICs took %d writes", n, len(steps))
		}
	}
}

func BenchmarkPlanRotation(b *testing.B) {
	existing, change := ring(300)
	for b.Loop() {
		_, _ = Plan(existing, change)
	}
}
