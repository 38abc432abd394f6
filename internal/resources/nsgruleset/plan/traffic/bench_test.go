package traffic

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// shapes make the i-th rule of a large group, with four addresses.
var shapes = []struct {
	name string
	rule func(r *rand.Rand, i int) string
}{
	// Each application has its own port.
	{"apart", func(r *rand.Rand, i int) string {
		return fmt.Sprintf("Tcp %s * %d", randomPrefixes(r, 4, 24, 32), 1000+i)
	}},
	// Nested prefixes, and port ranges that overlap.
	{"tangled", func(r *rand.Rand, _ int) string {
		port := r.IntN(2000)
		return fmt.Sprintf("%s %s %s %d-%d", []string{"Tcp", "Udp", "*"}[r.IntN(3)],
			randomPrefixes(r, 2, 10, 20), randomPrefixes(r, 2, 10, 20), port, port+r.IntN(1000))
	}},
	// Every rule on sources meets every rule on destinations.
	{"crossed", func(r *rand.Rand, i int) string {
		if i%2 == 0 {
			return fmt.Sprintf("Tcp %s * 443", randomPrefixes(r, 4, 24, 32))
		}
		return fmt.Sprintf("Tcp * %s 443", randomPrefixes(r, 4, 24, 32))
	}},
	// Groups may hold any address, so every rule meets every other on its port.
	{"groups", func(r *rand.Rand, _ int) string {
		return fmt.Sprintf("Tcp %s @g%d,@g%d %d", randomPrefixes(r, 4, 12, 24), r.IntN(100), r.IntN(100), r.IntN(10))
	}},
}

func randomPrefixes(r *rand.Rand, count, shortest, longest int) string {
	entries := make([]string, count)
	for i := range entries {
		text := fmt.Sprintf("10.%d.%d.%d/%d", r.IntN(256), r.IntN(256), r.IntN(256), shortest+r.IntN(longest-shortest+1))
		entries[i] = prefixes(text)[0].Masked().String()
	}
	return strings.Join(entries, ",")
}

func largeGroup(size int, rule func(*rand.Rand, int) string) []nsgrules.Rule {
	r := rand.New(rand.NewPCG(1, 0))
	var text strings.Builder
	for i := range size {
		fmt.Fprintf(&text, "r%d %s %s\n", i, []string{"Allow", "Deny"}[r.IntN(2)], rule(r, i))
	}
	return readRules(text.String())
}

var largeExpectations = readExpectations(`ssh Deny Tcp Internet * 22
	closed Deny * * * 3000-3999
	web Allow Tcp 10.0.0.0/8 * 443`)

// analyse does all that a plan does, and reports whether any of it was cut short.
func analyse(a Analyzer, existing, desired []nsgrules.Rule) bool {
	changes := a.Diff(existing, desired)
	_, cutShort := a.DeadRules(desired, namesOf(desired))
	failures := a.Check(desired, largeExpectations)
	return changes.CutShort || cutShort ||
		slices.ContainsFunc(failures, func(f Failure) bool { return f.Outcome == CutShort })
}

// withOneChange returns the rules with one in the middle widened to all ports.
func withOneChange(rules []nsgrules.Rule) []nsgrules.Rule {
	rules = slices.Clone(rules)
	rules[len(rules)/2].DestinationPorts = nsgrules.AnyPort()
	return rules
}

func BenchmarkAnalysis(b *testing.B) {
	for _, shape := range shapes {
		for _, action := range []string{"create", "change"} {
			for _, size := range []int{100, 1000} {
				desired := largeGroup(size, shape.rule)
				var existing []nsgrules.Rule
				if action == "change" {
					existing, desired = desired, withOneChange(desired)
				}
				b.Run(fmt.Sprintf("%s/%s/%d", shape.name, action, size), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if analyse(New(shown, nil), existing, desired) {
							b.Fatal("cut short")
						}
					}
				})
			}
		}
	}
}

// BenchmarkBound shows how long MaxSteps takes, on a change that makes most pairs of rules a line.
func BenchmarkBound(b *testing.B) {
	existing := largeGroup(1000, shapes[2].rule)
	desired := slices.Clone(existing)
	for i := range desired {
		desired[i].Priority = 4096 - i
	}
	b.ReportAllocs()
	for b.Loop() {
		if !New(shown, nil).Diff(existing, desired).CutShort {
			b.Fatal("not cut short")
		}
	}
}

func TestTheLargestGroupsStayFarFromTheBound(t *testing.T) {
	a := New(shown, nil)
	a.maxSteps = MaxSteps / 2
	for _, shape := range shapes {
		rules := largeGroup(1000, shape.rule)
		if analyse(a, nil, rules) || analyse(a, rules, withOneChange(rules)) {
			t.Errorf("%s was cut short", shape.name)
		}
	}
}

// TestRunningOutOfStepsIsNeverSilent stops the analysis at every place that it can stop.
func TestRunningOutOfStepsIsNeverSilent(t *testing.T) {
	for seed := range 12 {
		g := newGenerator(seed)
		text := g.rules(8)
		existing, desired := readRules(joined(text)), readRules(joined(g.edit(text)))
		expectations := readExpectations(joined([]string{g.rule("a"), g.rule("b"), g.rule("c")}))
		a := uncut(g.world)
		wantLines, wantFailures := a.Diff(existing, desired).Lines, a.Check(desired, expectations)
		wantDead, _ := a.DeadRules(desired, namesOf(desired))

		for steps, done := 0, false; !done; steps += 1 + steps/20 {
			a.maxSteps = steps
			changes := a.Diff(existing, desired)
			if !isPartOf(changes.Lines, wantLines) || len(changes.Lines) < len(wantLines) && !changes.CutShort {
				t.Fatalf("seed %d, %d steps: got %v, want %q", seed, steps, changes, wantLines)
			}
			dead, cutShort := a.DeadRules(desired, namesOf(desired))
			if !isPartOf(dead, wantDead) || len(dead) < len(wantDead) && !cutShort {
				t.Fatalf("seed %d, %d steps: got %v, want %v", seed, steps, dead, wantDead)
			}
			failures := a.Check(desired, expectations)
			for _, want := range wantFailures {
				if !slices.ContainsFunc(failures, func(f Failure) bool {
					return f.Name == want.Name && (f.Outcome == CutShort || showFailure(f) == showFailure(want))
				}) {
					t.Fatalf("seed %d, %d steps: %s is missing from %v", seed, steps, want.Name, failures)
				}
			}
			done = !changes.CutShort && !cutShort &&
				!slices.ContainsFunc(failures, func(f Failure) bool { return f.Outcome == CutShort })
			if steps == 0 && done {
				t.Fatalf("seed %d: finished without a step", seed)
			}
		}
	}
}

func isPartOf[T comparable](part, whole []T) bool {
	return !slices.ContainsFunc(part, func(item T) bool { return !slices.Contains(whole, item) })
}
