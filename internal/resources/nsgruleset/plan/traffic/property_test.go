package traffic

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const seeds = 300

// uncut returns an Analyzer that leaves nothing out of its lists.
func uncut(w world) Analyzer {
	a := New(shown, prefixes(w.virtualNetwork...))
	a.maxLines, a.items = math.MaxInt, math.MaxInt
	return a
}

func joined(rules []string) string { return strings.Join(rules, "\n") }

// requireSeen fails a property test whose random cases missed a kind of result.
func requireSeen(t *testing.T, seen map[string]int, kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		if seen[kind] < 10 {
			t.Errorf("too few cases of %q: %v", kind, seen)
		}
	}
}

// readLine is a line of a diff as a person would understand it.
type readLine struct {
	matcher
	text, now, was string
	allow, may     bool
	except         []string
}

var linePattern = regexp.MustCompile(`^(now|may now be) (allowed|denied): Inbound (.+?) from (.+?)` +
	`(?: ((?:any )?port.*?))? to (.+?) ((?:any )?port.*?)(?: over (IPv.))?(?:, but not what matches (.+))? \((\w+); ` +
	`was (\w+)\)(.*)$`)

func parseLine(t *testing.T, text string) readLine {
	t.Helper()
	m := linePattern.FindStringSubmatch(text)
	if m == nil {
		t.Fatalf("cannot read %q", text)
	}
	from := parseHosts(m[4])
	line := readLine{text: text, now: m[10], was: m[11], allow: m[2] == "allowed", may: m[1] != "now" || m[12] != ""}
	line.matcher = matcher{
		protocol: func(p string) bool {
			base, rest, _ := strings.Cut(m[3], " except ")
			return (base == "any protocol" || strings.Contains(base, p)) && !strings.Contains(rest, p)
		},
		from: func(h host) bool { return from(h) && (m[8] == "" || (m[8] == "IPv4") == h.addr.Is4()) },
		to:   parseHosts(m[6]), fromPort: parsePorts(m[5]), toPort: parsePorts(m[7]),
	}
	if m[9] != "" {
		line.except = strings.Split(m[9], " or ")
	}
	return line
}

func parsePorts(text string) func(int) bool {
	base, rest, hasRest := strings.Cut(text, " except ")
	in := portIn(strings.Split(strings.TrimPrefix(strings.TrimPrefix(base, "any port"), "port "), ", "))
	return func(port int) bool { return in(port) && (!hasRest || !portIn(strings.Split(rest, ", "))(port)) }
}

// parseHosts reads "A in B or C within LIST except LIST", of which any part may be missing.
func parseHosts(text string) func(host) bool {
	base, rest, _ := strings.Cut(strings.ReplaceAll(text, "group ", "@"), " except ")
	inList := func(list string, h host) bool {
		return strings.Contains(list, "Internet") && isPublic(h.addr) || hostIn(strings.Split(list, ", "))(h)
	}
	return func(h host) bool {
		for part := range strings.SplitSeq(base, " within ") {
			if !slices.ContainsFunc(strings.Split(part, " or "), func(alternative string) bool {
				return !slices.ContainsFunc(strings.Split(alternative, " in "), func(list string) bool { return !inList(list, h) })
			}) {
				return false
			}
		}
		return !inList(rest, h)
	}
}

// TestDiffAgreesWithBruteForce reads the printed lines back, so it covers their wording too.
func TestDiffAgreesWithBruteForce(t *testing.T) {
	seen := map[string]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		existing := g.rules(6)
		desired := g.edit(existing)
		changes := uncut(g.world).Diff(readRules(joined(existing)), readRules(joined(desired)))
		fail := func(format string, args ...any) {
			t.Fatalf("seed %d: %s\nexisting:\n%s\ndesired:\n%s\ndiff:\n%s", seed,
				fmt.Sprintf(format, args...), joined(existing), joined(desired), joined(changes.Lines))
		}

		before, after := plainRules(joined(existing), plainDefaults), plainRules(joined(desired), plainDefaults)
		places := map[string]int{}
		for i, r := range before {
			places[r.name], places["the former "+r.name] = i, i
		}
		for i, r := range after {
			places[r.name] = len(before) + i
		}
		matchers := matchersOf(before, after)
		var lines []readLine
		for _, text := range changes.Lines {
			line := parseLine(t, text)
			if line.may && g.certain() {
				fail("there is nothing to doubt in %q", text)
			}
			lines, matchers = append(lines, line), append(matchers, line.matcher)
			seen[fmt.Sprint("may ", line.may)]++
			seen[fmt.Sprint("except ", len(line.except) > 0)]++
		}
		seen[fmt.Sprint("empty ", len(lines) == 0)]++

		witnessed := make([]bool, len(lines))
		g.visit(matchers, func(p packet, h hits) {
			was, now := before[h.first(0)], after[h.first(len(before))]
			listed := 0
			for i := range lines {
				line := &lines[i]
				if !h.has(len(before)+len(after)+i) ||
					slices.ContainsFunc(line.except, func(name string) bool { return h.has(places[name]) }) {
					continue
				}
				flips := now.allow == line.allow && was.allow != line.allow
				if flips && now.name == line.now && was.name == line.was {
					witnessed[i] = true
					listed++
				} else if g.certain() || !line.may && !flips && !inDoubtfulInternet(g.world, p) {
					fail("%v goes from %s to %s, but is in %q", p, was.name, now.name, line.text)
				}
			}
			if was.allow != now.allow && listed == 0 || g.certain() && listed > 1 {
				fail("%v goes from %s to %s, and is in %d lines", p, was.name, now.name, listed)
			}
		})
		if i := slices.Index(witnessed, false); i >= 0 {
			fail("no packet changes as %q says", lines[i].text)
		}
	}
	requireSeen(t, seen, "may true", "may false", "except true", "empty true")
}

// inDoubtfulInternet reports whether a packet has a public address of the virtual network that is
// outside Internet. A line's "Internet" is the tag or all public addresses, and only these differ.
func inDoubtfulInternet(w world, p packet) bool {
	return slices.ContainsFunc([]host{p.from, p.to}, func(h host) bool {
		return isPublic(h.addr) && inPrefixes(h.addr, w.virtualNetwork...) && !slices.Contains(h.in, "Internet")
	})
}

func TestDeadRulesAgreeWithBruteForce(t *testing.T) {
	seen := map[string]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		text := joined(g.rules(14))
		dead, _ := uncut(g.world).DeadRules(readRules(text), namesOf(readRules(text)))
		rules := plainRules(text, plainDefaults)
		named := make([]hits, len(rules))
		for _, d := range dead {
			i := slices.IndexFunc(rules, func(r plainRule) bool { return r.name == d.Name })
			for j, r := range rules[:i] {
				if strings.Contains(d.Reason, " "+r.name+" (") {
					named[i][0] |= 1 << j
				}
			}
		}

		// deciders[i] has the rules that decide a packet that rule i matches. opposed[i] is set if
		// one of the opposite verdict does so for addresses that are in no set of unknown members.
		deciders, opposed := make([]hits, len(rules)), make([]bool, len(rules))
		g.visit(matchersOf(rules), func(p packet, h hits) {
			first := h.first(0)
			for i := range rules {
				if !h.has(i) {
					continue
				}
				deciders[i][0] |= 1 << first
				if !opposed[i] && rules[first].allow != rules[i].allow {
					opposed[i] = !p.from.guessed && !p.to.guessed
				}
				if named[i] != (hits{}) && h.and(named[i]) == (hits{}) {
					t.Fatalf("seed %d: the rules named for %s do not cover %v\n%s\n%v", seed, rules[i].name, p, text, dead)
				}
			}
		})
		for i, r := range rules[:len(rules)-3] {
			reported, isDead := named[i] != hits{}, !deciders[i].has(i)
			namesOpposite := false
			for j, other := range rules {
				namesOpposite = namesOpposite || named[i].has(j) && other.allow != r.allow
			}
			if reported && (!isDead || !namesOpposite || named[i].and(deciders[i]) != named[i]) ||
				!reported && isDead && opposed[i] {
				t.Fatalf("seed %d: %s is dead: %t, reported: %t\n%s\n%v", seed, r.name, isDead, reported, text, dead)
			}
			seen[fmt.Sprint("dead ", isDead, " reported ", reported)]++
		}
	}
	requireSeen(t, seen, "dead true reported true", "dead true reported false", "dead false reported false")
}

var examplePattern = regexp.MustCompile(
	`^Inbound (.+?) from (\S+)(?: \(if in .+?\))? port (\d+) to (group \w+|\S+)(?: ` +
		`\(if in .+?\))? port (\d+) (?:is|may be) \w+ by (.+)$`)

func TestCheckAgreesWithBruteForce(t *testing.T) {
	seen := map[string]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		text := joined(g.rules(6))
		var expected []string
		for i := range 8 {
			expected = append(expected, g.rule(fmt.Sprint("e", i)))
		}
		failures := uncut(g.world).Check(readRules(text), readExpectations(joined(expected)))

		rules, expectations := plainRules(text, plainDefaults), plainRules(expected...)
		described, violated := make([]bool, len(expected)), make([]bool, len(expected))
		g.visit(matchersOf(rules, expectations), func(p packet, h hits) {
			for i, e := range expectations {
				// No rule names port 9, so an expectation that takes it is one for any port.
				if h.has(len(rules)+i) && (p.protocol != "Icmp" || e.toPort(9)) {
					described[i] = true
					violated[i] = violated[i] || rules[h.first(0)].allow != expectations[i].allow
				}
			}
		})
		for i, e := range expectations {
			j := slices.IndexFunc(failures, func(f Failure) bool { return f.Name == e.name })
			if failed := j >= 0; failed != (violated[i] || !described[i]) ||
				failed && (failures[j].Outcome == Empty) == described[i] {
				t.Fatalf("seed %d: %s is violated: %t, but got %v\n%s", seed, expected[i], violated[i], failures, text)
			}
			if !violated[i] {
				seen["holds"]++
				continue
			}
			seen[strings.Fields(showFailure(failures[j]))[0]]++
			if problem := faultOfExample(g.world, rules, e, failures[j]); problem != "" {
				t.Fatalf("seed %d: %s: %s: %s\n%s", seed, expected[i], showFailure(failures[j]), problem, text)
			}
		}
	}
	requireSeen(t, seen, "holds", "broken:", "unproved")
}

// faultOfExample sends a failure's packet through the rules, with every membership that it could have.
func faultOfExample(w world, rules []plainRule, e plainRule, f Failure) string {
	m := examplePattern.FindStringSubmatch(strings.Replace(f.Example, "from group ", "from @", 1))
	if m == nil {
		return "cannot read the example"
	}
	hosts := func(word string) []host {
		if addr, err := netip.ParseAddr(word); err == nil {
			return w.hostsAt(addr)
		}
		return slices.DeleteFunc(slices.Clone(w.hosts), func(h host) bool {
			return !h.addr.Is4() || isProbe(h.addr) || !slices.Contains(h.in, strings.Replace(word, "group ", "@", 1))
		})
	}
	fromPort, _ := strconv.Atoi(m[3])
	toPort, _ := strconv.Atoi(m[5])
	confirmed := false
	for _, from := range hosts(m[2]) {
		for _, to := range hosts(m[4]) {
			p := packet{m[1], from, to, fromPort, toPort}
			if !e.takes(p) {
				continue
			}
			decider := rules[slices.IndexFunc(rules, func(r plainRule) bool { return r.takes(p) })]
			if decider.allow != e.allow && strings.Contains(" "+m[6], " "+decider.name+" (") {
				confirmed = true
			} else if f.Outcome == Broken {
				return fmt.Sprintf("%v is decided by %s", p, decider.name)
			}
		}
	}
	switch {
	case !confirmed:
		return "no such packet breaks it"
	case f.Outcome == Unproved && (w.certain() || len(f.DependsOn) == 0):
		return "it depends on nothing"
	}
	return ""
}
