package kit

import (
	"cmp"
	"testing"
)

func TestPlansClashInEitherOrder(t *testing.T) {
	type plan = declaration[struct{}]
	ssh, known := Entry{Parent: "web", Key: "SSH", ID: "ssh", OtherID: "22"}, Entry{Parent: "web", ID: "ssh"}
	for name, test := range map[string]struct {
		// One plan gives up ssh, and itself wants own. Another wants other.
		own, other   Entry
		presumed     *refreshedState[struct{}]
		irreversible bool
		want         string
	}{
		"the same entry":      {other: known, want: "lost"},
		"by its other id":     {other: Entry{Parent: "web", ID: "22"}, want: "lost"},
		"another parent":      {other: Entry{Parent: "db", ID: "ssh"}},
		"an unknown parent":   {other: Entry{ID: "ssh"}, want: "may be lost"},
		"unknown entries":     {other: Entry{Parent: "web"}, want: "may be lost"},
		"another unknown key": {other: Entry{Parent: "web", Key: "rdp"}},
		"a loss in doubt":     {own: Entry{ID: "ssh"}, other: known, want: "lost"},
		"both in doubt":       {own: Entry{ID: "ssh"}, other: Entry{ID: "ssh"}},
		"and for good":        {own: Entry{ID: "ssh"}, other: Entry{ID: "ssh"}, irreversible: true, want: "may be lost"},
		"perhaps tainted":     {other: known, presumed: &refreshedState[struct{}]{}, want: "may be lost"},
		"presumed wrongly":    {other: known, presumed: &refreshedState[struct{}]{planned: true}},
	} {
		own, other := []Entry{cmp.Or(test.own, Entry{Parent: "web", ID: "web"})}, []Entry{test.other}
		givesUp := func(g *ledger[struct{}]) (int, clashes) {
			return g.declare(&plan{
				presumed: test.presumed, irreversible: test.irreversible, wants: newEntrySet(own), givesUp: []Entry{ssh},
			}, own)
		}
		wants := func(g *ledger[struct{}]) (int, clashes) { return g.declare(&plan{wants: newEntrySet(other)}, other) }
		for _, order := range [][2]func(*ledger[struct{}]) (int, clashes){{givesUp, wants}, {wants, givesUp}} {
			g := newLedger[struct{}]()
			order[0](g)
			got := ""
			if _, c := order[1](g); len(c.lost) > 0 {
				got = "lost"
			} else if len(c.mayBeLost) > 0 {
				got = "may be lost"
			}
			if got != test.want {
				t.Errorf("%s: %q, want %q", name, got, test.want)
			}
		}
	}
}

func TestACreateGoesOnOnlyFromAStateWhoseEntriesItAllDeclares(t *testing.T) {
	declaring := func(ids ...string) *instance[struct{}] {
		i := &instance[struct{}]{}
		for _, id := range ids {
			i.entries = append(i.entries, Entry{Parent: "web", ID: id})
		}
		return i
	}
	g, small, large := newLedger[struct{}](), declaring("a"), declaring("a", "b")
	g.handOver(small, small)
	g.handOver(large, large)
	if g.handedTo(declaring("a", "c")) != small || g.handedTo(declaring("a", "b", "c")) != large {
		t.Error("a create did not get the largest state that it covers")
	}
	if g.handedTo(declaring("b")) != nil {
		t.Error("a create got a state of which it would have to drop an entry")
	}
}
