package kit

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestJSONSurvivesADynamicAttribute(t *testing.T) {
	const text = `{"a":[1,2.5,"x",true,null,{}],"b":{"c":null,"d":[]},"size":9007199254740993}`
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatal(err)
	}
	schema := tftypes.Object{AttributeTypes: map[string]tftypes.Type{"body": tftypes.DynamicPseudoType}}
	state := ValueOf(tftypes.NewValue(schema, nil)).With(Fields{"body": FromJSON(decoded)})
	packed, err := tfprotov6.NewDynamicValue(schema, state.raw)
	if err != nil {
		t.Fatal(err)
	}
	raw, err := packed.Unmarshal(schema)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := json.Marshal(ValueOf(raw).Get("body").JSON()); string(got) != text {
		t.Errorf("got  %s\nwant %s", got, text)
	}
	// What comes from Terraform must take an edit, of the dynamic attribute too.
	edited := ValueOf(raw).With(Fields{"body": FromJSON("other")})
	unknown := edited.With(Fields{"body": Unknown}).Get("body").Get("a")
	if !ValueOf(raw).Equal(state) || edited.Equal(state) || !unknown.IsUnknown() {
		t.Errorf("%v, %v and %v", raw, state.raw, edited.raw)
	}
}
