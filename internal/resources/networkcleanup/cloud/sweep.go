package cloud

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

// deletesAtOnce bounds a pass, whose deletes are all sent straight after the look that
// allowed them. More would have to queue while that look grew stale.
const deletesAtOnce = 50

// Sweep deletes what the rules match, pass after pass, until a fresh look finds no match
// or a reason to refuse. The report is of that last look, and its verdict says which.
func Sweep(ctx context.Context, c *google.Client, network cloudid.Google, rules plan.Rules) (Report, error) {
	s := &survey{client: c, network: network, rules: rules}
	err := await.Retry(ctx, "the leftovers of network "+network.Label()+" to go", func() error { return s.sweep(ctx) })
	if err != nil {
		return Report{}, err
	}
	return s.finish(ctx), nil
}

func (s *survey) sweep(ctx context.Context) error {
	for {
		if err := s.start(ctx); err != nil {
			return err
		}
		pass := s.decide()
		if pass.Verdict == plan.Wait {
			return await.Busy(fmt.Errorf("%s is still stopping", pass.Users[0]), 0)
		}
		if pass.Verdict != plan.Sweep {
			return nil
		}
		if err := s.deleteAll(ctx, pass.Matches[:min(len(pass.Matches), deletesAtOnce)]); err != nil {
			return err
		}
	}
}

// deleteAll tries every item, so that one run names all that cannot be deleted.
func (s *survey) deleteAll(ctx context.Context, items []plan.Item) error {
	return combine(sideBySide(items, func(_ int, item plan.Item) error {
		target := cloudid.Google{Project: s.network.Project, Scope: item.Scope, Name: item.Name}
		op, err := google.Send(s.client, func(services *google.Services) (*compute.Operation, error) {
			return startDelete(ctx, services.Compute, target, item)
		})
		if err == nil {
			err = s.client.WaitCompute(ctx, target, op)
		}
		// What is gone may linger in a list. What holds an endpoint group may be a backend
		// service that this same apply is deleting. These call for a pause and another look.
		if errors.Is(err, errNameTaken) || google.IsNotFound(err) || google.HasReason(err, "resourceInUseByAnotherResource") {
			err = await.Busy(err, 0)
		}
		if err != nil {
			return fmt.Errorf("deleting %s: %w", item, err)
		}
		return nil
	}))
}

var errNameTaken = errors.New("another group has taken its name")

// startDelete must not hit a namesake: during a cut-over, the rule "allow-ssh" may be
// deleted from the old network and made on the new one between our list and our delete. Firewall
// rules and routes can be deleted by number. Endpoint groups cannot, and are read once more.
func startDelete(
	ctx context.Context, s *compute.Service, at cloudid.Google, item plan.Item,
) (*compute.Operation, error) {
	project, place, name, number := at.Project, at.Location(), at.Name, strconv.FormatUint(item.ID, 10)
	switch {
	case item.Kind == plan.Firewall:
		return s.Firewalls.Delete(project, number).Context(ctx).Do()
	case item.Kind == plan.Route:
		return s.Routes.Delete(project, number).Context(ctx).Do()
	case at.Zonal():
		return deleteGroup(item.ID, s.NetworkEndpointGroups.Get(project, place, name).Context(ctx),
			s.NetworkEndpointGroups.Delete(project, place, name).Context(ctx))
	case place != "":
		return deleteGroup(item.ID, s.RegionNetworkEndpointGroups.Get(project, place, name).Context(ctx),
			s.RegionNetworkEndpointGroups.Delete(project, place, name).Context(ctx))
	}
	return deleteGroup(item.ID, s.GlobalNetworkEndpointGroups.Get(project, name).Context(ctx),
		s.GlobalNetworkEndpointGroups.Delete(project, name).Context(ctx))
}

// request is one of the SDK's calls, ready to be sent.
type request[T any] interface {
	Do(...googleapi.CallOption) (*T, error)
}

func deleteGroup(
	id uint64, read request[compute.NetworkEndpointGroup], remove request[compute.Operation],
) (*compute.Operation, error) {
	latest, err := read.Do()
	if err != nil {
		return nil, err
	}
	if latest.Id != id {
		return nil, errNameTaken
	}
	return remove.Do()
}
