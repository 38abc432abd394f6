package kit

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// JSON returns a value of any type as encoding/json would decode it, with numbers as json.Number.
// Whatever is unknown becomes nil, as null does.
func (v Value) JSON() any {
	if !v.IsSet() {
		return nil
	}
	switch t := v.raw.Type(); {
	case t.Is(tftypes.Object{}), t.Is(tftypes.Map{}):
		members := map[string]any{}
		for _, key := range v.Keys() {
			members[key] = v.Get(key).JSON()
		}
		return members
	case t.Is(tftypes.String):
		return v.Text()
	case t.Is(tftypes.Bool):
		return v.Bool()
	case t.Is(tftypes.Number):
		number := as[big.Float](v)
		return json.Number(number.Text('f', -1))
	}
	items := []any{}
	for _, item := range v.Items() {
		items = append(items, item.JSON())
	}
	return items
}

// FromJSON is the inverse of Value.JSON, for a dynamic attribute. It gives objects and tuples, as
// a literal in a configuration does.
func FromJSON(decoded any) Value {
	switch decoded := decoded.(type) {
	case nil:
		return Value{tftypes.NewValue(tftypes.DynamicPseudoType, nil)}
	case map[string]any:
		object, members := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}}, map[string]tftypes.Value{}
		for _, key := range slices.Sorted(maps.Keys(decoded)) {
			members[key] = FromJSON(decoded[key]).raw
			object.AttributeTypes[key] = members[key].Type()
		}
		return Value{tftypes.NewValue(object, members)}
	case []any:
		tuple, items := tftypes.Tuple{ElementTypes: []tftypes.Type{}}, []tftypes.Value{}
		for _, item := range decoded {
			raw := FromJSON(item).raw
			items, tuple.ElementTypes = append(items, raw), append(tuple.ElementTypes, raw.Type())
		}
		return Value{tftypes.NewValue(tuple, items)}
	case string:
		return Value{tftypes.NewValue(tftypes.String, decoded)}
	case bool:
		return Value{tftypes.NewValue(tftypes.Bool, decoded)}
	case json.Number:
		// This is the precision that Terraform parses with.
		number, _, _ := big.ParseFloat(decoded.String(), 10, 512, big.ToNearestEven)
		return Value{tftypes.NewValue(tftypes.Number, number)}
	}
	return Value{tftypes.NewValue(tftypes.Number, decoded)}
}
