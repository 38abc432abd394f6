package acctest

import "fmt"

// watch judges what has happened to a parent's entries since the watch was made.
type watch struct {
	tf     *Terraform
	since  func() History
	parent string
}

func (s Subject) watch(tf *Terraform, parent string) watch {
	before := s.Entries.History(tf.Sim, parent)
	return watch{tf, func() History { return s.Entries.History(tf.Sim, parent).Since(before) }, parent}
}

func (w watch) want(err error) watch {
	w.tf.t.Helper()
	if err != nil {
		w.tf.t.Fatalf("%s: %v", w.parent, err)
	}
	return w
}

func (w watch) steady(keys ...string) watch {
	w.tf.t.Helper()
	return w.want(w.since().Steady(keys...))
}

func (w watch) holds(keys ...string) {
	w.tf.t.Helper()
	w.want(w.since().Holds(keys...))
}

// changed checks that an entry has other content now, and was never missing.
func (w watch) changed(key string) watch {
	w.tf.t.Helper()
	history := w.since()
	if history[0][key] == history.Now()[key] {
		return w.want(fmt.Errorf("%s is still %q", key, history[0][key]))
	}
	return w.want(history.NeverMissing(key))
}

func (e *Entries) body(keys ...string) string    { return e.Body(e.Parent, keys) }
func (e *Entries) changed(keys ...string) string { return e.Changed(e.Parent, keys) }
