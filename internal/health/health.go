// Package health reads whether Azure virtual machines are healthy: from a load balancing rule, from
// a URL of each, or from both. Package gate decides what follows.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

// Member is a machine whose health is read.
type Member struct {
	Name string
	// NICs are ids, in any spelling.
	NICs []string
	// URL is empty if only the rule tells the member's health.
	URL string
}

// ErrNoReading is the cause of the error for a rule's answer that names none of the members. To
// take that for "all are down" would let a rollout take them all.
var ErrNoReading = errors.New("its answer names none of the members")

// Read is Ask with the retries of any read.
func Read(ctx context.Context, c *azure.Client, rule cloudid.Azure, members []Member) (gate.Reading, error) {
	var reading gate.Reading
	err := await.Read(ctx, "the health of the members", func() (err error) {
		reading, err = Ask(ctx, c, rule, members)
		return err
	})
	return reading, err
}

// Ask takes one reading. rule is the zero value if there is none. A member is healthy if the rule
// and its URL, whichever it has, both say so. Only the rule can fail: a silent URL counts against its member.
func Ask(ctx context.Context, c *azure.Client, rule cloudid.Azure, members []Member) (gate.Reading, error) {
	statuses := make([]gate.Status, len(members))
	hasRule := rule.Key() != ""
	if hasRule {
		reasons, err := askRule(ctx, c, rule)
		if err == nil && !slices.ContainsFunc(members, reasons.names) {
			err = await.Fault(ErrNoReading, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the health of %s: %w", rule.Label(), err)
		}
		for i, member := range members {
			statuses[i] = statusOf(reasons.of(member))
		}
	}
	var asking sync.WaitGroup
	for i, member := range members {
		if member.URL != "" && (!hasRule || statuses[i].Reason == gate.Healthy) {
			asking.Go(func() {
				statuses[i] = askURL(ctx, member.URL)
				statuses[i].Current = !hasRule
			})
		}
	}
	asking.Wait()
	if ctx.Err() != nil {
		return nil, await.Down(ctx.Err(), 0) // the URLs were cut short, which says nothing of the members
	}
	reading := gate.Reading{}
	for i, member := range members {
		reading[member.Name] = statuses[i]
	}
	return reading, nil
}
