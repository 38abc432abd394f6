package provider

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// setting is one attribute of a provider block, the variables that stand in for it, and the
// field that receives it. Exactly one of text, flag and list is set.
type setting struct {
	name   string
	env    []string
	about  string
	secret bool
	spaces bool // white space at either end is part of the value

	text *string
	flag *bool
	list *[]string
}

func block(about string, settings []setting) schema.Block {
	attributes := make(map[string]schema.Attribute, len(settings))
	for _, s := range settings {
		description := s.about
		if len(s.env) > 0 {
			description += " Read from `" + strings.Join(s.env, "`, `") + "` if unset."
		}
		switch {
		case s.text != nil:
			attributes[s.name] = schema.StringAttribute{Optional: true, Sensitive: s.secret, MarkdownDescription: description}
		case s.flag != nil:
			attributes[s.name] = schema.BoolAttribute{Optional: true, MarkdownDescription: description}
		default:
			attributes[s.name] = schema.ListAttribute{
				Optional:            true,
				ElementType:         types.StringType,
				MarkdownDescription: description,
			}
		}
	}
	return schema.SingleNestedBlock{MarkdownDescription: about, Attributes: attributes}
}

// resolve fills each setting from the block, or else from its first variable that is set. A value
// that is still unknown must not fall back to the environment, which may name another account.
func resolve(block types.Object, settings []setting) error {
	if block.IsUnknown() {
		return transport.ErrSettingsUnknown
	}
	given := block.Attributes()
	for _, s := range settings {
		value := given[s.name]
		var err error
		if value == nil || value.IsNull() || value.Equal(types.StringValue("")) {
			err = s.fromEnvironment()
		} else {
			err = s.fromBlock(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s setting) trim(value string) string {
	if s.spaces {
		return value
	}
	return strings.TrimSpace(value)
}

func (s setting) fromBlock(value attr.Value) error {
	if value.IsUnknown() {
		return transport.ErrSettingsUnknown
	}
	switch value := value.(type) {
	case types.String:
		*s.text = s.trim(value.ValueString())
	case types.Bool:
		*s.flag = value.ValueBool()
	case types.List:
		for _, element := range value.Elements() {
			var item string
			if err := (setting{text: &item}).fromBlock(element); err != nil {
				return err
			}
			if item != "" {
				*s.list = append(*s.list, item)
			}
		}
	}
	return nil
}

func (s setting) fromEnvironment() error {
	for _, name := range s.env {
		value := s.trim(os.Getenv(name))
		switch {
		case value == "":
			continue
		case s.text != nil:
			*s.text = value
		case s.list != nil:
			*s.list = strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ',' || r == ' ' })
		default:
			flag, err := strconv.ParseBool(value)
			if err != nil {
				return fmt.Errorf("%s is %q: set it to true or false", name, value)
			}
			*s.flag = flag
		}
		return nil
	}
	return nil
}
