package nsgruleset

import (
	"context"
	"fmt"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// Import takes the named rules or, if none is named, all but those of Azure's services. Each gets
// a priority, for the refresh to fill in.
func (ruleSet) Import(ctx context.Context, call *kit.Call, request kit.Import) (kit.Value, error) {
	id := parseID(request.ID)
	nsg, err := cloud.Read(ctx, call.Azure, id)
	if err != nil {
		return kit.Value{}, err
	}
	rules, pinned, existing := kit.Fields{}, kit.Fields{"priority": kit.Int(0)}, plan.ByKey(nsg.Rules)
	for _, rule := range nsg.Rules {
		if request.Names == nil && !plan.ServiceOwned(rule.Name) {
			rules[rule.Name] = pinned
		}
	}
	var missing []string
	for _, name := range request.Names {
		if rule, exists := existing[plan.Key(name)]; exists {
			rules[rule.Name] = pinned
		} else {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return kit.Value{}, fmt.Errorf("the NSG has no rule named %s", finding.Names(missing))
	}
	spelling := kit.Text(id.String())
	if request.ByIdentity && strings.EqualFold(nsg.ID, id.String()) {
		spelling = kit.Text(nsg.ID)
	}
	return refreshed(request.Blank.With(kit.Fields{"id": spelling, parentAttribute: spelling, "rules": rules}), nsg), nil
}
