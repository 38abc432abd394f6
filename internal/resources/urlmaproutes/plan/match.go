package plan

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Condition is something that a request must have, beside its path.
type Condition struct {
	// One of Header and Query names what is looked at. Header is in lower case.
	Header string `json:"header,omitempty"`
	Query  string `json:"query,omitempty"`
	// Equals is empty if any value will do.
	Equals string `json:"equals,omitempty"`
	// Other holds a test that is not understood here, such as a regular expression. It is taken to
	// pass some requests of every kind, and never all.
	Other string `json:"other,omitempty"`
}

// String leaves out the value, which may be a secret.
func (c Condition) String() string {
	subject := "header " + c.Header
	switch {
	case c.Other != "":
		return "another owner's pattern matches"
	case c.Query != "":
		subject = "query parameter " + c.Query
	}
	if c.Equals == "" {
		return subject + " is present"
	}
	return subject + " matches"
}

func (c Condition) sameSubject(other Condition) bool {
	return c.Header == other.Header && c.Query == other.Query && c.Other == other.Other
}

// When is a set of conditions in a form that can be compared. The empty one holds none.
type When string

// WhenOf gives the same result for every order.
func WhenOf(conditions []Condition) When {
	if len(conditions) == 0 {
		return ""
	}
	return When(encode(slices.SortedFunc(slices.Values(conditions), func(a, b Condition) int {
		return cmp.Compare(encode(a), encode(b))
	})))
}

// Conditions is the inverse of WhenOf.
func (w When) Conditions() []Condition { return decode[[]Condition](string(w)) }

// A match is a set of requests: those with a path, or a prefix of it, that meet every condition.
type match struct {
	path       string
	exact      bool
	conditions []Condition
}

// foreignMark starts the table key of a match rule that no route could declare.
const foreignMark = "@"

// matchOf returns the requests that a key of a table stands for.
func matchOf(key string) match {
	if strings.HasPrefix(key, foreignMark) {
		return readMatch(Extra(strings.TrimLeft(key, foreignMark)))
	}
	path, when, _ := strings.Cut(cmp.Or(key, "/*"), "?")
	prefix, isPrefix := strings.CutSuffix(path, "*")
	return match{path: prefix, exact: !isPrefix, conditions: When(when).Conditions()}
}

func (m match) pattern() string {
	if m.exact {
		return m.path
	}
	return m.path + "*"
}

// key returns the match's key in a table, or false if no route could declare it.
func (m match) key() (string, bool) {
	path, err := ParsePath(m.pattern())
	declarable := err == nil && path == m.pattern() && !strings.Contains(m.path, "*")
	for i, c := range m.conditions {
		declarable = declarable && c.Other == "" && !slices.ContainsFunc(m.conditions[:i], c.sameSubject)
	}
	return Route{Path: path, When: WhenOf(m.conditions)}.entry(), declarable
}

func (m match) String() string { return m.pattern() + describeConditions(m.conditions) }

func describeConditions(conditions []Condition) string {
	if len(conditions) == 0 {
		return ""
	}
	return " when " + strings.Join(each(conditions, Condition.String), " and ")
}

// rank is negative if m should be tried before other: an exact path first, then the longest
// prefix, then the most conditions.
func (m match) rank(other match) int {
	if m.exact != other.exact {
		if m.exact {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(len(other.path), len(m.path)), cmp.Compare(len(other.conditions), len(m.conditions)))
}

func (m match) coversPath(other match) bool {
	if m.exact {
		return other.exact && m.path == other.path
	}
	return strings.HasPrefix(other.path, m.path)
}

// covers reports whether every request of other is one of m.
func (m match) covers(other match) bool {
	return m.coversPath(other) && !slices.ContainsFunc(m.conditions, func(c Condition) bool { return !other.implies(c) })
}

func (m match) implies(wanted Condition) bool {
	return slices.ContainsFunc(m.conditions, func(c Condition) bool {
		return c.sameSubject(wanted) && (wanted.Equals == "" || c.Equals == wanted.Equals)
	})
}

// overlaps reports whether some request is in both.
func (m match) overlaps(other match) bool {
	if !m.coversPath(other) && !other.coversPath(m) {
		return false
	}
	for _, a := range m.conditions {
		for _, b := range other.conditions {
			if a.sameSubject(b) && a.Equals != "" && b.Equals != "" && a.Equals != b.Equals {
				return false
			}
		}
	}
	return true
}

// and returns the requests that are in both of two overlapping matches.
func (m match) and(other match) match {
	both := m
	if m.coversPath(other) {
		both = other
	}
	both.conditions = slices.Clone(m.conditions)
	for _, c := range other.conditions {
		if !m.implies(c) {
			both.conditions = append(slices.DeleteFunc(both.conditions, c.sameSubject), c)
		}
	}
	both.conditions = WhenOf(both.conditions).Conditions()
	return both
}

// matchRule is the part of Google's HttpRouteRuleMatch that is understood here.
type matchRule struct {
	FullPath string      `json:"fullPathMatch,omitempty"`
	Headers  []valueTest `json:"headerMatches,omitempty"`
	Prefix   string      `json:"prefixMatch,omitempty"`
	Query    []valueTest `json:"queryParameterMatches,omitempty"`
}

type valueTest struct {
	Equals  string `json:"exactMatch,omitempty"`
	Header  string `json:"headerName,omitempty"`
	Query   string `json:"name,omitempty"`
	Present bool   `json:"presentMatch,omitempty"`
}

func (m match) rule() Extra {
	rule := matchRule{Prefix: m.path}
	if m.exact {
		rule = matchRule{FullPath: m.path}
	}
	for _, c := range m.conditions {
		test := valueTest{Equals: c.Equals, Header: c.Header, Query: c.Query, Present: c.Equals == ""}
		if c.Header != "" {
			rule.Headers = append(rule.Headers, test)
		} else {
			rule.Query = append(rule.Query, test)
		}
	}
	return Extra(encode(rule))
}

// readMatch reads a match rule. Whatever it does not understand becomes one more condition.
func readMatch(text Extra) match {
	rule := decode[matchRule](string(text))
	m := match{path: cmp.Or(rule.FullPath, rule.Prefix, "/"), exact: rule.FullPath != ""}
	understood := cmp.Or(text.pruned(), "{}") == Extra(encode(rule))
	for _, test := range slices.Concat(rule.Headers, rule.Query) {
		understood = understood && (test.Present || test.Equals != "")
		m.conditions = append(m.conditions,
			Condition{Header: strings.ToLower(test.Header), Query: test.Query, Equals: test.Equals})
	}
	if understood {
		return m
	}
	m.conditions = []Condition{{Other: string(text)}}
	patterns := decode[struct {
		Regex      string `json:"regexMatch"`
		Template   string `json:"pathTemplateMatch"`
		IgnoreCase bool   `json:"ignoreCase"`
	}](string(text))
	switch expression, err := regexp.Compile(patterns.Regex); {
	case patterns.IgnoreCase:
		m.path, m.exact = "/", false
	case patterns.Template != "":
		m.path = patterns.Template[:strings.IndexAny(patterns.Template+"*", "{*")]
	case err == nil && patterns.Regex != "":
		literal, _ := expression.LiteralPrefix()
		m.path = cmp.Or(literal, "/")
	}
	return m
}

// encode is for plain data, which always encodes. Structs list their fields in the order of their
// JSON names, so that they give the same text as a map does.
func encode[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// decode gives the zero value for an empty text, and for a member of an unexpected type.
func decode[T any](text string) (value T) {
	if text != "" {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
	}
	return value
}
