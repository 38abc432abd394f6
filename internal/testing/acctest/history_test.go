package acctest

import "testing"

func TestHistory(t *testing.T) {
	h := History{{}, {"a": "1", "b": "1", "c": "1"}, {"a": "1", "b": "2"}, {"a": "1", "b": "1", "c": "1"}}
	h = h.Since(h[:2])
	for name, test := range map[string]struct {
		err   error
		fails bool
	}{
		"untouched":           {h.Steady("a"), false},
		"changed for a while": {h.Steady("b"), true},
		"changed but there":   {h.NeverMissing("b"), false},
		"missing for a while": {h.NeverMissing("c"), true},
		"all":                 {h.Holds("c", "b", "a"), false},
		"one left over":       {h.Holds("a", "b"), true},
	} {
		if (test.err != nil) != test.fails {
			t.Errorf("%s: got %v", name, test.err)
		}
	}
}
