// Package plan decides what the rules of a network security group should be: it brings
// rules to one normal form, checks them, gives them priorities and merges them with the
// rules of other owners.
package plan

import (
	"cmp"
	"fmt"
	"strings"
)

// Direction is Inbound or Outbound. Each direction has its own priorities.
type Direction string

// The directions, as Azure spells them.
const (
	Inbound  Direction = "Inbound"
	Outbound Direction = "Outbound"
)

// Access is a rule's verdict.
type Access string

// The verdicts, as Azure spells them.
const (
	Allow Access = "Allow"
	Deny  Access = "Deny"
)

// Protocol is one of the constants below or, in a rule read from Azure, any other text.
type Protocol string

// The protocols, as Azure spells them.
const (
	AnyProtocol Protocol = "*"
	TCP         Protocol = "Tcp"
	UDP         Protocol = "Udp"
	ICMP        Protocol = "Icmp"
	ESP         Protocol = "Esp"
	AH          Protocol = "Ah"
)

// Rule is a security rule in normal form. Parse and Observe make one from text.
type Rule struct {
	// Name is the rule's name in Azure.
	Name        string
	Description string
	// Priority is 0 in a desired rule that has yet to be given one.
	Priority         int
	Direction        Direction
	Access           Access
	Protocol         Protocol
	Source           Addresses
	Destination      Addresses
	SourcePorts      Ports
	DestinationPorts Ports
}

// Key returns the form in which names are compared: Azure ignores their case.
func Key(name string) string { return strings.ToLower(name) }

// Keys holds the key in rules of each rule that has a name of its own, by the Key of that name.
type Keys map[string]string

// Of returns the key in rules of the rule that has this name in Azure.
func (k Keys) Of(name string) string { return cmp.Or(k[Key(name)], name) }

// SameBody reports whether two rules mean the same, apart from name and priority.
func (r Rule) SameBody(other Rule) bool {
	return r.Description == other.Description && r.SameEffect(other)
}

// SameEffect reports whether two rules give the same packets the same verdict.
func (r Rule) SameEffect(other Rule) bool {
	return r.Direction == other.Direction &&
		r.Access == other.Access &&
		strings.EqualFold(string(r.Protocol), string(other.Protocol)) &&
		r.Source.Equal(other.Source) &&
		r.Destination.Equal(other.Destination) &&
		r.SourcePorts.Equal(other.SourcePorts) &&
		r.DestinationPorts.Equal(other.DestinationPorts)
}

// Equal reports whether writing one rule over the other would change nothing but spelling.
func (r Rule) Equal(other Rule) bool {
	return r.Priority == other.Priority && Key(r.Name) == Key(other.Name) && r.SameBody(other)
}

// String says what the rule does, with its addresses. Text for users comes from a Printer.
func (r Rule) String() string { return Printer{ShowAddresses: true}.Rule(r) }

// ParseDirection reads a direction in any letter case.
func ParseDirection(text string) (Direction, error) {
	return parseWord(text, Inbound, Outbound)
}

// ParseAccess reads a verdict in any letter case.
func ParseAccess(text string) (Access, error) {
	return parseWord(text, Allow, Deny)
}

// ParseProtocol reads a protocol in any letter case. "Any" is "*".
func ParseProtocol(text string) (Protocol, error) {
	if isAny(strings.TrimSpace(text)) {
		return AnyProtocol, nil
	}
	return parseWord(text, TCP, UDP, ICMP, ESP, AH, AnyProtocol)
}

// parseWord returns the trimmed text itself beside an error, for Observe to keep.
func parseWord[T ~string](text string, words ...T) (T, error) {
	text = strings.TrimSpace(text)
	for _, word := range words {
		if strings.EqualFold(text, string(word)) {
			return word, nil
		}
	}
	return T(text), fmt.Errorf("%q is not one of %q", text, words)
}

func isAny(entry string) bool { return entry == "*" || strings.EqualFold(entry, "any") }

// splitEntries flattens comma lists, trims each entry and drops the empty ones.
func splitEntries(texts []string) []string {
	entries := make([]string, 0, len(texts))
	for _, text := range texts {
		for entry := range strings.SplitSeq(text, ",") {
			if entry = strings.TrimSpace(entry); entry != "" {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
