package protocol

import (
	"fmt"
	"math/big"
	"reflect"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// Config is the body of a block. Its values are strings, numbers, booleans, nil, Later, and maps
// and slices of those. What is left out is null.
type Config map[string]any

// Later is a value that is unknown in a plan and Value in its apply.
type Later struct{ Value any }

// Known returns the Config as Terraform sees it once it has been applied, without Later.
func (c Config) Known() Config {
	if c == nil {
		return nil
	}
	return known(c).(Config)
}

func known(value any) any {
	if later, ok := value.(Later); ok {
		value = later.Value
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map:
		members := Config{}
		for key, member := range v.Seq2() {
			members[key.String()] = known(member.Interface())
		}
		return members
	case reflect.Slice:
		elements := []any{}
		for _, element := range v.Seq2() {
			elements = append(elements, known(element.Interface()))
		}
		return elements
	default:
		return value
	}
}

// encode converts a value of a Config. It panics on a name that the schema lacks: the test is wrong.
func encode(t tftypes.Type, value any, applying bool) tftypes.Value {
	if later, ok := value.(Later); ok {
		if !applying {
			return tftypes.NewValue(t, tftypes.UnknownValue)
		}
		value = later.Value
	}
	if value == nil {
		return tftypes.NewValue(t, nil)
	}
	if t.Is(tftypes.DynamicPseudoType) {
		return encodeDynamic(value, applying)
	}
	v := reflect.ValueOf(value)
	members := func(typeOf func(name string) tftypes.Type) map[string]tftypes.Value {
		out := map[string]tftypes.Value{}
		for key, member := range v.Seq2() {
			out[key.String()] = encode(typeOf(key.String()), member.Interface(), applying)
		}
		return out
	}
	elements := func(element tftypes.Type) []tftypes.Value {
		out := []tftypes.Value{}
		for _, member := range v.Seq2() {
			out = append(out, encode(element, member.Interface(), applying))
		}
		return out
	}
	switch t := t.(type) {
	case tftypes.Object:
		attributes := members(func(name string) tftypes.Type {
			if t.AttributeTypes[name] == nil {
				panic(fmt.Sprintf("the schema has no attribute %q", name))
			}
			return t.AttributeTypes[name]
		})
		for name, attributeType := range t.AttributeTypes {
			if _, given := attributes[name]; !given {
				attributes[name] = tftypes.NewValue(attributeType, nil)
			}
		}
		return tftypes.NewValue(t, attributes)
	case tftypes.Map:
		return tftypes.NewValue(t, members(func(string) tftypes.Type { return t.ElementType }))
	case tftypes.List:
		return tftypes.NewValue(t, elements(t.ElementType))
	case tftypes.Set:
		return tftypes.NewValue(t, elements(t.ElementType))
	}
	if t.Is(tftypes.String) {
		value = fmt.Sprint(value)
	}
	return tftypes.NewValue(t, value)
}

// encodeDynamic types a value as Terraform types a literal.
func encodeDynamic(value any, applying bool) tftypes.Value {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map:
		object, members := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}}, map[string]tftypes.Value{}
		for key, member := range v.Seq2() {
			members[key.String()] = encode(tftypes.DynamicPseudoType, member.Interface(), applying)
			object.AttributeTypes[key.String()] = members[key.String()].Type()
		}
		return tftypes.NewValue(object, members)
	case reflect.Slice:
		tuple, items := tftypes.Tuple{ElementTypes: []tftypes.Type{}}, []tftypes.Value{}
		for _, member := range v.Seq2() {
			item := encode(tftypes.DynamicPseudoType, member.Interface(), applying)
			items, tuple.ElementTypes = append(items, item), append(tuple.ElementTypes, item.Type())
		}
		return tftypes.NewValue(tuple, items)
	case reflect.String:
		return tftypes.NewValue(tftypes.String, v.String())
	case reflect.Bool:
		return tftypes.NewValue(tftypes.Bool, value)
	}
	return tftypes.NewValue(tftypes.Number, value)
}

// Unknown stands for an unknown value in a decoded plan.
const Unknown = "(known after apply)"

// decode converts an object for tests to read. A null one gives nil.
func decode(object tftypes.Value) core.Doc { doc, _ := plain(object).(core.Doc); return doc }

func plain(value tftypes.Value) any {
	switch {
	case !value.IsKnown():
		return Unknown
	case value.IsNull():
		return nil
	}
	switch value.Type().(type) {
	case tftypes.Object, tftypes.Map:
		doc := core.Doc{}
		for name, member := range as[map[string]tftypes.Value](value) {
			doc[name] = plain(member)
		}
		return doc
	case tftypes.List, tftypes.Set, tftypes.Tuple:
		list := []any{}
		for _, element := range as[[]tftypes.Value](value) {
			list = append(list, plain(element))
		}
		return list
	}
	switch {
	case value.Type().Is(tftypes.Number):
		number := as[big.Float](value)
		whole, _ := number.Int64()
		return int(whole)
	case value.Type().Is(tftypes.Bool):
		return as[bool](value)
	}
	return as[string](value)
}

func as[T any](value tftypes.Value) T {
	var out T
	must(value.As(&out))
	return out
}

// fulfils reports whether actual keeps everything that was known in planned, as Terraform demands.
func fulfils(planned, actual any) bool {
	switch planned := planned.(type) {
	case core.Doc:
		actual, ok := actual.(core.Doc)
		for name, member := range planned {
			_, present := actual[name]
			ok = ok && present && fulfils(member, actual[name])
		}
		return ok && len(actual) == len(planned)
	case []any:
		actual, ok := actual.([]any)
		ok = ok && len(actual) == len(planned)
		for i := 0; ok && i < len(planned); i++ {
			ok = fulfils(planned[i], actual[i])
		}
		return ok
	}
	return planned == Unknown || planned == actual
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
