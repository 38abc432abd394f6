package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

// networkWritesAtOnce bounds a pass, whose deletes are all sent straight after the look that
// allowed them. More would have to queue while that look grew stale.
const networkWritesAtOnce = 50

// SweepNetwork deletes what the rules match, pass after pass, until a fresh look finds no match
// or a reason to refuse. The report is of that last look, and its verdict says which.
// successor is the network of the clean-up that replaces this one, if the plan named it.
func SweepNetwork(ctx context.Context, c *google.Client, network, successor teardown.Network, rules teardown.Rules) (NetworkReport, error) {
	what := "the leftovers of network " + network.Label() + " to go"
	var custody *networkCustody
	if err := await.Retry(ctx, what, func() (err error) {
		custody, err = custodyOfGoing(ctx, c, network, successor)
		return err
	}); err != nil {
		return NetworkReport{}, err
	}
	custody.turn.Lock()
	defer custody.turn.Unlock()

	var survey *networkSurvey
	err := await.Retry(ctx, what, func() (err error) {
		for err == nil {
			if survey, err = startNetworkSurvey(ctx, c, network, custody.project, rules); err != nil {
				return err
			}
			plan := survey.plan()
			if custody.staying.Load() {
				// A delete whose reply was lost is seen through, or it could land after the restore.
				plan.Matches = slices.DeleteFunc(plan.Matches, func(item teardown.Item) bool { return custody.deleted[item.ID].Name == "" })
				if len(plan.Matches) == 0 {
					return ErrNetworkStays
				}
			}
			switch plan.Verdict {
			case teardown.Sweep:
				err = deleteNetworkItems(ctx, c, custody, plan.Matches[:min(len(plan.Matches), networkWritesAtOnce)])
			case teardown.Wait:
				err = await.Busy(fmt.Errorf("%s is still stopping", plan.Users[0]), 0)
			default:
				return nil
			}
		}
		return err
	})
	if err != nil {
		return NetworkReport{}, err
	}
	return survey.finish(ctx), nil
}

// deleteNetworkItems tries every item, so that one run names all that cannot be deleted.
func deleteNetworkItems(ctx context.Context, c *google.Client, custody *networkCustody, items []teardown.Item) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = deleteNetworkItem(ctx, c, custody.project, item) })
	}
	group.Wait()
	for i, err := range errs {
		if err == nil || await.IsFault(err) || ctx.Err() != nil {
			custody.deleted[items[i].ID] = items[i]
		}
		// What is gone may linger in a list. What holds an endpoint group may be a backend
		// service that this same apply is deleting. Both call for a pause and another look.
		if google.IsNotFound(err) || google.HasReason(err, "resourceInUseByAnotherResource") {
			err = await.Busy(err, 0)
		}
		if err != nil {
			errs[i] = fmt.Errorf("deleting %s: %w", items[i], err)
		}
	}
	return networkFailure(errs)
}

// deleteNetworkItem must not hit a namesake: during a cut-over, the rule "allow-ssh" may be
// deleted from the old network and made on the new one between our list and our delete. Firewall
// rules and routes can be deleted by number. Endpoint groups cannot, and are read once more.
func deleteNetworkItem(ctx context.Context, c *google.Client, project string, item teardown.Item) error {
	named := networkItemLink(project, item)
	target := named
	if item.Kind == teardown.EndpointGroup {
		latest, err := google.Send(c, google.ComputeJSON[networkMember](ctx, http.MethodGet, named.String(), nil, nil))
		if err != nil {
			return err
		}
		if latest.ID != item.ID {
			return await.Busy(errors.New("another group has taken its name"), 0)
		}
	} else {
		target.Name = strconv.FormatUint(item.ID, 10)
	}
	op, err := google.Send(c, google.ComputeJSON[*compute.Operation](ctx, http.MethodDelete, target.String(), nil, nil))
	if err != nil {
		return err
	}
	return c.WaitCompute(ctx, named, op)
}

func networkItemLink(project string, item teardown.Item) cloudid.Google {
	return cloudid.Google{Project: project, Scope: item.Scope, Collection: networkCollections[item.Kind], Name: item.Name}
}
