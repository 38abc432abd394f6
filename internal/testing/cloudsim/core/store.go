package core

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// Store holds one cloud's documents by id, whatever its letter case, and every state that each
// has had.
//
// Handlers and the ends of operations run under the Store's lock, and use Load, Save, Remove,
// Under, Next and Schedule. Tests use the other methods, which take the lock.
type Store struct {
	sync.Mutex
	// Respelled makes replies use other, equivalent spellings: letter case, order, link forms.
	Respelled bool

	docs    map[string]Commit
	history []Commit
	counter int
	clock   clock
}

// Commit is one state of one document. Do not change its Doc.
type Commit struct {
	Time  time.Time
	Actor Actor
	ID    string
	Doc   Doc // nil once removed
}

// NewStore returns an empty Store.
func NewStore() *Store { return &Store{docs: map[string]Commit{}, clock: newClock()} }

// Load returns a copy of a document, or nil.
func (s *Store) Load(id string) Doc { return s.docs[strings.ToLower(id)].Doc.Clone() }

// Save commits a copy of doc.
func (s *Store) Save(actor Actor, id string, doc Doc) {
	commit := Commit{Time: time.Now(), Actor: actor, ID: id, Doc: doc.Clone()}
	s.docs[strings.ToLower(id)] = commit
	s.history = append(s.history, commit)
}

// Remove commits the end of a document.
func (s *Store) Remove(actor Actor, id string) {
	s.Save(actor, id, nil)
	delete(s.docs, strings.ToLower(id))
}

// Under returns, sorted, the ids that contain part, such as "/networkInterfaces/".
func (s *Store) Under(part string) []string {
	var ids []string
	for _, commit := range s.docs {
		if Mentions(commit.ID, part) {
			ids = append(ids, commit.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// Next returns a number that it has not returned before, for etags and names.
func (s *Store) Next() int {
	s.counter++
	return s.counter
}

// Get is Load for tests.
func (s *Store) Get(id string) Doc {
	s.Lock()
	defer s.Unlock()
	return s.Load(id)
}

// History returns, oldest first, the commits whose id contains part.
func (s *Store) History(part string) []Commit {
	s.Lock()
	defer s.Unlock()
	return slices.DeleteFunc(slices.Clone(s.history), func(c Commit) bool { return !Mentions(c.ID, part) })
}

// Respell sets Respelled.
func (s *Store) Respell(on bool) {
	s.Lock()
	defer s.Unlock()
	s.Respelled = on
}

// Mentions reports whether id contains part, in any letter case. A part that ends in "$" must end
// the id: "/nic1$" does not match nic10.
func Mentions(id, part string) bool {
	return strings.Contains(strings.ToLower(id)+"$", strings.ToLower(part))
}
