package kit

import (
	"fmt"
	"testing"
)

func TestPlansClashInEitherOrder(t *testing.T) {
	ssh := Entry{Parent: "web", Key: "SSH", ID: "ssh", OtherID: "22"}
	for name, test := range map[string]struct {
		loss loss
		want Entry
		says string
	}{
		"the same entry":      {loss{Entry: ssh, sure: true}, Entry{Parent: "web", ID: "ssh"}, "1 lost, 0 may be"},
		"by its other id":     {loss{Entry: ssh, sure: true}, Entry{Parent: "web", ID: "22"}, "1 lost, 0 may be"},
		"another parent":      {loss{Entry: ssh, sure: true}, Entry{Parent: "db", ID: "ssh"}, "0 lost, 0 may be"},
		"an unknown parent":   {loss{Entry: ssh, sure: true}, Entry{ID: "ssh"}, "0 lost, 1 may be"},
		"unknown entries":     {loss{Entry: ssh, sure: true}, Entry{Parent: "web"}, "0 lost, 1 may be"},
		"another unknown key": {loss{Entry: ssh, sure: true}, Entry{Parent: "web", Key: "rdp"}, "0 lost, 0 may be"},
		"a loss in doubt":     {loss{Entry: ssh}, Entry{Parent: "web", ID: "ssh"}, "1 lost, 0 may be"},
		"both in doubt":       {loss{Entry: ssh}, Entry{ID: "ssh"}, "0 lost, 0 may be"},
		"perhaps tainted":     {loss{Entry: ssh, cause: maybeTainted}, Entry{Parent: "web", ID: "ssh"}, "0 lost, 1 may be"},
		"withdrawn": {
			loss{Entry: ssh, void: func() bool { return true }}, Entry{Parent: "web", ID: "ssh"}, "0 lost, 0 may be",
		},
	} {
		lossFirst, wantFirst := newLedger[struct{}](), newLedger[struct{}]()
		lossFirst.declare(nil, []loss{test.loss})
		wantFirst.declare([]Entry{test.want}, nil)
		for _, c := range []clashes{lossFirst.declare([]Entry{test.want}, nil), wantFirst.declare(nil, []loss{test.loss})} {
			if got := fmt.Sprintf("%d lost, %d may be", len(c.lost), len(c.mayBeLost)); got != test.says {
				t.Errorf("%s: %s, want %s", name, got, test.says)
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
	g.leave(small, small)
	g.leave(large, large)
	if g.leftFor(declaring("a", "c")) != small || g.leftFor(declaring("a", "b", "c")) != large {
		t.Error("a create did not get the largest state that it covers")
	}
	if g.leftFor(declaring("b")) != nil {
		t.Error("a create got a state of which it would have to drop an entry")
	}
}
