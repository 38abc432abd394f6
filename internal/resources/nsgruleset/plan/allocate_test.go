package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// rulesOf reads rules written as "name[=priority][:port]". A name that starts with "out" is Outbound.
func rulesOf(text string) []Rule {
	var rules []Rule
	for word := range strings.FieldsSeq(text) {
		rules = append(rules, Observe(draftOf(word).Spec))
	}
	return rules
}

func draftOf(word string) Draft {
	word, port, _ := strings.Cut(word, ":")
	name, number, pinned := strings.Cut(word, "=")
	priority, _ := strconv.Atoi(number)
	spec := Spec{
		Name: name, Priority: priority, Direction: "Inbound", Access: "Allow", Protocol: "Tcp",
		Source:      SideSpec{Prefix: "*", PortRange: "*"},
		Destination: SideSpec{Prefix: "*", PortRange: "22"},
	}
	if port != "" {
		spec.Destination.PortRange = port
	}
	if strings.HasPrefix(name, "out") {
		spec.Direction = "Outbound"
	}
	return Draft{Spec: spec, Pinned: pinned}
}

// configOf reads the rules in order and then, after a "|", those that have only a number.
func configOf(text string) Config {
	var config Config
	ordered, numbered, _ := strings.Cut(text, "|")
	for word := range strings.FieldsSeq(ordered) {
		config.Rules = append(config.Rules, draftOf(word))
		config.Order = append(config.Order, draftOf(word).Name)
	}
	for word := range strings.FieldsSeq(numbered) {
		config.Rules = append(config.Rules, draftOf(word))
	}
	return config
}

func mustParse(t testing.TB, config Config) Set {
	t.Helper()
	set, found := config.Parse()
	if len(found) > 0 {
		t.Fatalf("Parse: %v", found)
	}
	return set
}

func TestAllocate(t *testing.T) {
	for _, test := range []struct {
		name, existing, desired string
		bounds                  *Range
		want                    string
	}{
		{name: "a new set counts in tens", desired: "a b c", want: "a=100 b=110 c=120"},
		{name: "directions count apart", desired: "a out1 b out2", want: "a=100 out1=100 b=110 out2=110"},
		{name: "a range", desired: "a b", bounds: &Range{2000, 2999}, want: "a=2000 b=2010"},
		{name: "a tight range", desired: "a b c", bounds: &Range{200, 202}, want: "a=200 b=201 c=202"},
		{name: "others are skipped", existing: "x=100 y=111", desired: "a b c", want: "a=101 b=112 c=122"},
		{name: "insert halves a gap", existing: "a=100 b=110", desired: "a n b", want: "a=100 n=105 b=110"},
		{name: "two inserts share it", existing: "a=100 b=110", desired: "a m n b", want: "a=100 m=103 n=106 b=110"},
		{name: "append", existing: "a=100 b=110", desired: "a b n", want: "a=100 b=110 n=120"},
		{name: "append stays before another's rule", existing: "a=100 x=105", desired: "a n", want: "a=100 n=102"},
		{name: "prepend stays beside its neighbour", existing: "x=500 a=2000", desired: "n a", want: "n=1990 a=2000"},
		{name: "prepend stays after another's rule", existing: "x=1996 a=2000", desired: "n a", want: "n=1998 a=2000"},
		{name: "prepend at the floor moves one", existing: "a=100 b=110", desired: "n a b", want: "n=102 a=106 b=110"},
		{name: "dense rules open up", existing: "a=100 b=101 c=102", desired: "n a b c", want: "n=100 a=110 b=120 c=130"},
		{name: "the shorter side moves", existing: "a=200 b=201 c=202", desired: "a n b c", want: "a=181 n=191 b=201 c=202"},
		{name: "a swap at the floor", existing: "a=100 b=110", desired: "b a", want: "b=110 a=120"},
		{name: "a swap moves one", existing: "a=100 b=110 c=120", desired: "b a c", want: "b=110 a=115 c=120"},
		{name: "a removal moves none", existing: "a=100 c=120", desired: "a c", want: "a=100 c=120"},
		{name: "names match without case", existing: "A=137", desired: "a", want: "a=137"},
		{name: "a pin pushes", existing: "a=100 b=110", desired: "a=300 b", want: "a=300 b=310"},
		{name: "our numbered rule is avoided", desired: "a b | z=110", want: "a=100 b=111 z=110"},
		{name: "our numbered rule displaces", existing: "a=100 b=110", desired: "a b | z=110", want: "a=100 b=105 z=110"},
		{name: "the order demands one crossing", existing: "a=100 x=101 b=200 y=205", desired: "b a", want: "b=200 a=202"},
		{name: "a new range demands one", existing: "a=100 x=500", desired: "a", bounds: &Range{900, 999}, want: "a=900"},
		{name: "a pin demands one", existing: "a=100 x=500", desired: "n=600 a", want: "n=600 a=610"},
		{
			name: "more moves beat a crossing", existing: "a=200 b=201 c=202 d=203 x=204", desired: "a b c n d",
			want: "a=163 b=173 c=183 n=193 d=203",
		},
		{
			name: "no crossing for room", existing: "a=100 b=101 x=102", desired: "a n b",
			want: `The rules a, n, b need 3 of the priorities from 100 to 101, and those open to them number 2. ` +
				`Below is the end of the range; above is rule "x" at 102.`,
		},
		{
			name: "others between pins", existing: "x=201", desired: "a=200 n b=202",
			want: `Below is the priority 200 set on "a"; above is the priority 202 set on "b". In between: "x" at 201.`,
		},
		{
			name: "others fill the range", existing: "x=200 y=201", desired: "a", bounds: &Range{200, 201},
			want: `those open to them number 0. Below is the end of the range; above is the end of the range. ` +
				`In between: "x" at 200, "y" at 201.`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			config := configOf(test.desired)
			config.Range = test.bounds
			priorities, found := Allocate(mustParse(t, config), rulesOf(test.existing))
			if len(found) > 0 {
				if !strings.Contains(found[0].Detail, test.want) {
					t.Errorf("got  %s\nwant %s", found[0].Detail, test.want)
				}
				return
			}
			var got []string
			for _, draft := range config.Rules {
				got = append(got, fmt.Sprintf("%s=%d", draft.Name, priorities[draft.Name]))
			}
			if got := strings.Join(got, " "); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

// randomLane makes ordered rules, some existing and a few pinned, among other owners' rules.
// Existing priorities reach a little outside the range.
func randomLane(random *rand.Rand, maxSeats, width int) (set Set, existing, others []Rule) {
	set.Range = Range{102, 101 + width}
	numbers := random.Perm(width + 4)
	take := func() int {
		priority := 100 + numbers[0]
		numbers = numbers[1:]
		return priority
	}
	for i := range random.IntN(4) {
		others = append(others, Rule{Name: fmt.Sprint("x", i), Direction: Inbound, Priority: take()})
	}
	count := 1 + random.IntN(maxSeats)
	var held []int
	for range count {
		held = append(held, take())
	}
	if random.IntN(2) == 0 {
		slices.Sort(held)
	}
	lastPin := 0
	for i, priority := range held {
		rule := Rule{Name: fmt.Sprint("r", i), Direction: Inbound}
		if random.IntN(4) > 0 {
			existing = append(existing, Rule{Name: rule.Name, Direction: Inbound, Priority: priority})
		}
		pin := set.Range.Min + random.IntN(width)
		if random.IntN(2*maxSeats) == 0 && pin > lastPin && !holdsPriority(others, pin) {
			rule.Priority, lastPin = pin, pin
		}
		set.Rules, set.Order = append(set.Rules, rule), append(set.Order, rule.Name)
	}
	return set, existing, others
}

func holdsPriority(rules []Rule, priority int) bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Priority == priority })
}

func score(priorities map[string]int, existing, others []Rule) (crossings, moves int) {
	for _, rule := range existing {
		if priorities[rule.Name] != rule.Priority {
			moves++
		}
		for _, other := range others {
			if (rule.Priority < other.Priority) != (priorities[rule.Name] < other.Priority) {
				crossings++
			}
		}
	}
	return crossings, moves
}

// bruteForce tries every assignment that rises by at least gap, and returns the best score.
func bruteForce(set Set, existing, others []Rule, gap int) (crossings, moves int, possible bool) {
	priorities := map[string]int{}
	var try func(i, from int)
	try = func(i, from int) {
		if i == len(set.Rules) {
			c, m := score(priorities, existing, others)
			if !possible || c < crossings || c == crossings && m < moves {
				crossings, moves, possible = c, m, true
			}
			return
		}
		for p := from; p <= set.Range.Max; p++ {
			if pin := set.Rules[i].Priority; (pin == 0 || pin == p) && !holdsPriority(others, p) {
				priorities[set.Rules[i].Name] = p
				try(i+1, p+gap)
			}
		}
	}
	try(0, set.Range.Min)
	return crossings, moves, possible
}

func TestAllocateIsAsGoodAsBruteForce(t *testing.T) {
	refused := 0
	const runs = 3000
	for seed := range uint64(runs) {
		random := rand.New(rand.NewPCG(seed, 1))
		set, existing, others := randomLane(random, 5, 5+random.IntN(6))
		demanded, _, _ := bruteForce(set, existing, others, 0)
		wantCrossings, wantMoves, possible := bruteForce(set, existing, others, 1)

		priorities, found := Allocate(set, slices.Concat(existing, others))
		if fits := possible && wantCrossings == demanded; fits != (len(found) == 0) {
			t.Fatalf("seed %d: fits = %t, but got %v, %v", seed, fits, priorities, found)
		}
		if len(found) > 0 {
			refused++
			checkExplanation(t, seed, found[0].Detail)
			continue
		}
		checkAllocation(t, seed, set, others, priorities)
		if crossings, moves := score(priorities, existing, others); crossings != demanded || moves != wantMoves {
			t.Fatalf("seed %d: %d crossings and %d moves, want %d and %d", seed, crossings, moves, demanded, wantMoves)
		}
	}
	if refused < runs/50 || refused > runs/2 {
		t.Errorf("%d of %d cases had no room: the generator is lopsided", refused, runs)
	}
}

func checkExplanation(t *testing.T, seed uint64, detail string) {
	t.Helper()
	_, figures, _ := strings.Cut(detail, " need ")
	var needed, from, to, open int
	_, err := fmt.Sscanf(figures, "%d of the priorities from %d to %d, and those open to them number %d.", &needed, &from,
		&to, &open)
	if err != nil || needed <= open || strings.Contains(detail, `""`) {
		t.Fatalf("seed %d: this explains nothing: %s", seed, detail)
	}
}

func checkAllocation(t *testing.T, seed uint64, set Set, others []Rule, priorities map[string]int) {
	t.Helper()
	previous := 0
	for _, rule := range set.Rules {
		p := priorities[rule.Name]
		if p <= previous || !set.Range.holds(p) || holdsPriority(others, p) || rule.Priority != 0 && rule.Priority != p {
			t.Fatalf("seed %d: %s cannot have %d in %v", seed, rule.Name, p, priorities)
		}
		previous = p
	}
}

func TestAllocateIsOrderedUniqueAndStable(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		set, existing, others := randomLane(random, 60, 70+random.IntN(900))
		all := slices.Concat(existing, others)
		priorities, found := Allocate(set, all)
		if len(found) > 0 {
			checkExplanation(t, seed, found[0].Detail)
			continue
		}
		checkAllocation(t, seed, set, others, priorities)

		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		if shuffled, _ := Allocate(set, all); !maps.Equal(shuffled, priorities) {
			t.Fatalf("seed %d: the order of Azure's reply changed the result", seed)
		}
		applied := slices.Clone(others)
		for name, priority := range priorities {
			applied = append(applied, Rule{Name: name, Direction: Inbound, Priority: priority})
		}
		if again, _ := Allocate(set, applied); !maps.Equal(again, priorities) {
			t.Fatalf("seed %d: a second run gave %v after %v", seed, again, priorities)
		}
	}
}

func BenchmarkAllocate(b *testing.B) {
	for _, count := range []int{100, 1000} {
		var dense strings.Builder
		desired := []string{"first"}
		for i := range count {
			fmt.Fprintf(&dense, "r%d=%d ", i, MinPriority+i)
			desired = append(desired, fmt.Sprint("r", i))
		}
		set, existing := mustParse(b, configOf(strings.Join(desired, " "))), rulesOf(dense.String())
		b.Run(fmt.Sprint(count, " dense rules"), func(b *testing.B) {
			for b.Loop() {
				if _, found := Allocate(set, existing); len(found) > 0 {
					b.Fatal(found)
				}
			}
		})
	}
}
