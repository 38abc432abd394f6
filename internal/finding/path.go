package finding

import (
	"fmt"
	"slices"
	"strings"
)

// Path leads to a value in a resource's configuration: At("rules").Key("ssh").Attribute("priority").
type Path []Step

// Step is an Attribute, a Key or an Index.
type Step interface{ fmt.Stringer }

// The steps into an object, a map and a list.
type (
	Attribute string
	Key       string
	Index     int
)

func (a Attribute) String() string { return "." + string(a) }
func (k Key) String() string       { return fmt.Sprintf("[%q]", string(k)) }
func (i Index) String() string     { return fmt.Sprintf("[%d]", int(i)) }

// At is the path of one of the resource's own attributes.
func At(attribute string) Path { return Path{Attribute(attribute)} }

// Attribute goes on into an object.
func (p Path) Attribute(name string) Path { return append(slices.Clip(p), Attribute(name)) }

// Key goes on into a map.
func (p Path) Key(key string) Path { return append(slices.Clip(p), Key(key)) }

// Index goes on into a list.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Index(i)) }

// String spells the path as a configuration would: rules["ssh"].priority.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteString(step.String())
	}
	return strings.TrimPrefix(text.String(), ".")
}
