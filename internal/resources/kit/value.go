package kit

import (
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Value is a configuration, plan or state as Terraform sent it, or a part of one. The framework's
// own Get converts by reflection and tracks a path for every value, which at 1,000 rules costs more
// than the rest of the plan.
//
// Whatever is null, unknown or absent reads as empty. The zero Value is null.
type Value struct{ raw tftypes.Value }

// ValueOf wraps one of Terraform's values.
func ValueOf(raw tftypes.Value) Value { return Value{raw} }

// Raw is the inverse of ValueOf.
func (v Value) Raw() tftypes.Value { return v.raw }

// IsNull reports whether the value is known to be null.
func (v Value) IsNull() bool { return v.raw.Type() == nil || v.raw.IsNull() }

// IsUnknown reports whether the value as a whole is unknown.
func (v Value) IsUnknown() bool { return !v.raw.IsKnown() }

// IsSet reports whether the value is neither null nor unknown.
func (v Value) IsSet() bool { return !v.IsNull() && !v.IsUnknown() }

// IsComplete reports whether no part of the value is unknown.
func (v Value) IsComplete() bool { return v.IsNull() || v.raw.IsFullyKnown() }

// Equal reports whether two values are the same in every part.
func (v Value) Equal(other Value) bool { return v.raw.Equal(other.raw) }

// as drops the error of As: the schema fixes each type.
func as[T string | bool | big.Float | []tftypes.Value | map[string]tftypes.Value](v Value) (native T) {
	if v.IsSet() {
		_ = v.raw.As(&native)
	}
	return native
}

// Text reads a string.
func (v Value) Text() string { return as[string](v) }

// Bool reads a boolean.
func (v Value) Bool() bool { return as[bool](v) }

// Int reads a whole number.
func (v Value) Int() int {
	number := as[big.Float](v)
	whole, _ := number.Int64()
	return int(whole)
}

// Get returns an attribute of an object or an element of a map. In an unknown one it is unknown.
func (v Value) Get(name string) Value {
	if v.IsUnknown() {
		return Value{tftypes.NewValue(memberType(v.raw.Type(), name), tftypes.UnknownValue)}
	}
	return Value{as[map[string]tftypes.Value](v)[name]}
}

// Keys returns, sorted, the keys of a map or the attributes of an object.
func (v Value) Keys() []string { return slices.Sorted(maps.Keys(as[map[string]tftypes.Value](v))) }

// Items returns the elements of a list or a tuple.
func (v Value) Items() []Value {
	var items []Value
	for _, raw := range as[[]tftypes.Value](v) {
		items = append(items, Value{raw})
	}
	return items
}

// Texts returns those elements of a list of strings that are set.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range filter(v.Items(), Value.IsSet) {
		texts = append(texts, item.Text())
	}
	return texts
}

// TextMap reads a map of strings.
func (v Value) TextMap() map[string]string {
	texts := map[string]string{}
	for key, raw := range as[map[string]tftypes.Value](v) {
		texts[key] = Value{raw}.Text()
	}
	return texts
}

// With returns an object with some attributes replaced. A null one starts with all of them null.
func (v Value) With(fields Fields) Value {
	merged := Fields{}
	for name, raw := range as[map[string]tftypes.Value](v) {
		merged[name] = Value{raw}
	}
	maps.Copy(merged, fields)
	return Value{merged.build(v.raw.Type())}
}

// Field is a new value, whose type the schema gives. A Value is one too.
type Field interface {
	build(tftypes.Type) tftypes.Value
}

// The forms of a Field.
type (
	// Fields is a map, or an object whose other attributes are null.
	Fields  map[string]Field
	List    []Field
	Text    string
	Texts   []string
	TextMap map[string]string
	Int     int
	Bool    bool

	placeholder struct{ unknown bool }
)

// Null and Unknown fit any type.
var (
	Null    Field = placeholder{}
	Unknown Field = placeholder{unknown: true}
)

// TextOrNull is null for an empty text.
func TextOrNull(text string) Field {
	if text == "" {
		return Null
	}
	return Text(text)
}

// TextsOrNull is null for an empty list.
func TextsOrNull(texts []string) Field {
	if len(texts) == 0 {
		return Null
	}
	return Texts(texts)
}

func (text Text) build(t tftypes.Type) tftypes.Value { return tftypes.NewValue(t, string(text)) }
func (n Int) build(t tftypes.Type) tftypes.Value     { return tftypes.NewValue(t, int(n)) }
func (b Bool) build(t tftypes.Type) tftypes.Value    { return tftypes.NewValue(t, bool(b)) }

func (v Value) build(t tftypes.Type) tftypes.Value {
	if v.IsNull() {
		return Null.build(t)
	}
	return v.raw
}

func (p placeholder) build(t tftypes.Type) tftypes.Value {
	if p.unknown {
		return tftypes.NewValue(t, tftypes.UnknownValue)
	}
	return tftypes.NewValue(t, nil)
}

func (f Fields) build(t tftypes.Type) tftypes.Value {
	members := make(map[string]tftypes.Value, len(f))
	for name, field := range f {
		members[name] = field.build(memberType(t, name))
	}
	object, _ := t.(tftypes.Object)
	for name, attributeType := range object.AttributeTypes {
		if f[name] == nil {
			members[name] = Null.build(attributeType)
		}
	}
	return tftypes.NewValue(t, members)
}

func (l List) build(t tftypes.Type) tftypes.Value {
	items := make([]tftypes.Value, len(l))
	for i, field := range l {
		items[i] = field.build(t.(tftypes.List).ElementType)
	}
	return tftypes.NewValue(t, items)
}

func (texts Texts) build(t tftypes.Type) tftypes.Value {
	list := make(List, len(texts))
	for i, text := range texts {
		list[i] = Text(text)
	}
	return list.build(t)
}

func (texts TextMap) build(t tftypes.Type) tftypes.Value {
	fields := make(Fields, len(texts))
	for key, text := range texts {
		fields[key] = Text(text)
	}
	return fields.build(t)
}

func memberType(t tftypes.Type, name string) tftypes.Type {
	switch t := t.(type) {
	case tftypes.Map:
		return t.ElementType
	case tftypes.Object:
		if member, has := t.AttributeTypes[name]; has {
			return member
		}
	}
	return tftypes.DynamicPseudoType
}
