package resources

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nsgcloud "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

func (r *nsgRuleSet) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	text, list, listed := strings.Cut(nsgParent.importID(ctx, req, diags), "|")
	id, err := cloudid.ParseAzure(text, nsgcloud.NSGType)
	if err != nil {
		diags.AddError("Invalid import id", sentence(err.Error())+" To import only some rules, add |name,name to it.")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	nsg, err := nsgcloud.ReadNSG(ctx, r.clouds.Azure, id)
	if err != nil {
		addError(diags, "Could not read "+id.Label(), err)
		return
	}

	names := nsgImportable(nsg.Rules)
	if listed {
		if names, err = nsgNamed(nsg.Rules, list); err != nil {
			addError(diags, "Could not import from "+id.Label(), err)
			return
		}
	}
	spelling := id.String()
	if req.ID == "" && strings.EqualFold(nsg.ID, spelling) {
		spelling = nsg.ID // An identity is in lower case, and no configuration is.
	}
	resp.State.Raw = newNSGModel(resp.State.Raw).imported(spelling, names).refreshed(nsg)
	nsgParent.setIdentity(ctx, resp.Identity, spelling, diags)
}

func nsgImportable(rules []nsgrules.Rule) []string {
	var names []string
	for _, rule := range rules {
		if !nsgrules.ServiceOwned(rule.Name) {
			names = append(names, rule.Name)
		}
	}
	return names
}

// nsgNamed returns the names of a comma list as Azure spells them.
func nsgNamed(rules []nsgrules.Rule, list string) ([]string, error) {
	existing := nsgrules.ByKey(rules)
	var names, missing []string
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if rule, exists := existing[nsgrules.Key(name)]; exists {
			names = append(names, rule.Name)
		} else if name != "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the NSG has no rule named %s", nsgrules.ListNames(missing))
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no rule is named in %q: list some, or drop the | to import all", "|"+list)
	}
	return names, nil
}
