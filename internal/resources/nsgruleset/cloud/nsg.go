// Package cloud holds the reads and the apply loop of a rule set.
package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// NSGType is the resource type of a network security group.
const NSGType = "Microsoft.Network/networkSecurityGroups"

// NSG is one reading of a network security group.
type NSG struct {
	// ID is spelt as Azure spells it.
	ID string
	// State is the provisioning state.
	State string
	// Rules and Specs hold the same rules, in normal form and as Azure spells them.
	// Azure's default rules are not among them.
	Rules []nsgrules.Rule
	Specs []nsgrules.Spec

	etag     string
	raw      rawjson.Object
	rawRules []json.RawMessage
}

// Failed reports whether the last operation on the NSG failed. Azure may then list rules that
// it has not put into effect.
func (n *NSG) Failed() bool { return n.State == "Failed" }

// ReadNSG reads a network security group.
func ReadNSG(ctx context.Context, c *azure.Client, id cloudid.Azure) (*NSG, error) {
	var body json.RawMessage
	if err := c.Get(ctx, azure.Request{ID: id}, &body); err != nil {
		return nil, err
	}
	return decodeNSG(body)
}

// ObserveNSG is ReadNSG for a refresh. While an operation runs, Azure lists the rules that it is
// working towards and may never reach, so a reading that is news waits for the operation to end.
func ObserveNSG(ctx context.Context, c *azure.Client, id cloudid.Azure, news func(*NSG) bool) (*NSG, error) {
	var nsg *NSG
	var readErr error
	err := await.Retry(ctx, "the operation on "+id.Label()+" to end", func() error {
		if nsg, readErr = ReadNSG(ctx, c, id); readErr == nil && news(nsg) {
			return azure.CheckSettled(id, nsg.State)
		}
		return nil // ReadNSG has done its own retries.
	})
	return nsg, cmp.Or(err, readErr)
}

// nsgUndoneLimit is how often a write that succeeded may be found undone before UpdateNSG gives up.
const nsgUndoneLimit = 3

// UpdateNSG reads the NSG, asks decide for a plan and carries it out in one PUT that is
// conditional on that read. After a conflict or a lost reply it starts again from the read.
// It succeeds only once it has seen the last plan in effect.
//
// A plan without changes makes no write, unless the NSG has Failed.
func UpdateNSG(ctx context.Context, c *azure.Client, id cloudid.Azure, decide func(*NSG) (nsgrules.Plan, error)) error {
	undone := 0
	return await.Retry(ctx, "the rules of "+id.Label()+" to be written", func() error {
		nsg, err := ReadNSG(ctx, c, id)
		if err != nil {
			return err
		}
		if err := azure.CheckSettled(id, nsg.State); err != nil {
			return err
		}
		plan, err := decide(nsg)
		if err != nil || !plan.Changes() && !nsg.Failed() {
			return err
		}
		if nsg, err = writeNSG(ctx, c, id, nsg, plan); err != nil || nsg.shows(plan) {
			return err
		}
		// A writer that sends no If-Match, as azurerm does for a tag, can put the old rules back.
		err = fmt.Errorf("the write to %s succeeded, but another writer has undone it", id.Label())
		if undone++; undone < nsgUndoneLimit {
			return await.Fault(err, 0)
		}
		return err
	})
}

func writeNSG(ctx context.Context, c *azure.Client, id cloudid.Azure, nsg *NSG, plan nsgrules.Plan) (*NSG, error) {
	if nsg.etag == "" {
		return nil, fmt.Errorf("the reply for %s has no etag, so a write could lose others' rules", id.Label())
	}
	body, err := nsg.with(plan)
	if err != nil {
		return nil, err
	}
	result, err := c.Run(ctx, azure.Request{Method: http.MethodPut, ID: id, ETag: nsg.etag, Body: body})
	if err != nil {
		return nil, err
	}
	return decodeNSG(result)
}

// with returns the NSG's JSON with the plan's changes and everything else as it was read.
func (n *NSG) with(plan nsgrules.Plan) (rawjson.Object, error) {
	replaced := map[string]bool{}
	for _, name := range plan.Remove {
		replaced[nsgrules.Key(name)] = true
	}
	existing := nsgrules.ByKey(n.Rules)
	rules := []json.RawMessage{}
	for _, rule := range plan.Write {
		key := nsgrules.Key(rule.Name)
		if current, exists := existing[key]; exists {
			rule.Name = current.Name
		}
		encoded, err := json.Marshal(nsgRuleModel(rule.Spec()))
		if err != nil {
			return nil, fmt.Errorf("encoding rule %q: %w", rule.Name, err)
		}
		rules, replaced[key] = append(rules, encoded), true
	}
	for i, rule := range n.Rules {
		if !replaced[nsgrules.Key(rule.Name)] {
			rules = append(rules, n.rawRules[i])
		}
	}
	return rawjson.With(n.raw, rules, "properties", "securityRules")
}

func (n *NSG) shows(plan nsgrules.Plan) bool {
	existing := nsgrules.ByKey(n.Rules)
	missing := func(rule nsgrules.Rule) bool { return !existing[nsgrules.Key(rule.Name)].Equal(rule) }
	left := func(name string) bool { return existing[nsgrules.Key(name)].Name != "" }
	return !slices.ContainsFunc(plan.Write, missing) && !slices.ContainsFunc(plan.Remove, left)
}

// decodeNSG reads Azure's JSON for a network security group.
func decodeNSG(body []byte) (*NSG, error) {
	var reply struct {
		ID         string `json:"id"`
		Etag       string `json:"etag"`
		Properties *struct {
			ProvisioningState string            `json:"provisioningState"`
			SecurityRules     []json.RawMessage `json:"securityRules"`
		} `json:"properties"`
	}
	nsg := &NSG{}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("decoding the network security group: %w", err)
	}
	// Taking some other reply for an NSG without rules would report them all as deleted.
	if err := json.Unmarshal(body, &nsg.raw); err != nil || reply.Properties == nil {
		return nil, fmt.Errorf("the reply is not a network security group: %.80q", body)
	}
	nsg.ID, nsg.etag = reply.ID, reply.Etag
	nsg.State, nsg.rawRules = reply.Properties.ProvisioningState, reply.Properties.SecurityRules
	for _, raw := range nsg.rawRules {
		var model armnetwork.SecurityRule
		if err := model.UnmarshalJSON(raw); err != nil {
			return nil, fmt.Errorf("decoding a security rule: %w", err)
		}
		spec := nsgRuleSpec(model)
		nsg.Specs, nsg.Rules = append(nsg.Specs, spec), append(nsg.Rules, nsgrules.Observe(spec))
	}
	return nsg, nil
}
