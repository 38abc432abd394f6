// Package cloud holds the reads and the apply loop of a network clean-up.
package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

// A clean-up that is destroyed takes its network to be going, unless another one takes the network
// over in the same apply. Terraform may run the two in either order:
//
//   - Taker first: KeepNetwork marks the network as staying, and no sweep begins.
//   - Giver first, with a plan that names the taker's network: no sweep begins.
//   - Giver first otherwise (a rename, or an id that the plan did not know): this looks exactly like
//     a cut-over, whose network is deleted before any taker runs, so the sweep cannot wait to find
//     out. It keeps what it deletes, and KeepNetwork puts that back.

// ErrNetworkStays ends a sweep, or says that there will be none.
var ErrNetworkStays = errors.New("another clean-up in this apply takes the network over, so the network is staying")

// networks holds a *networkCustody for each custodyKey that a clean-up has met.
var networks sync.Map

type custodyKey struct {
	client  *google.Client
	network string
}

// networkCustody is what this process has done to one network.
type networkCustody struct {
	project string
	staying atomic.Bool
	// turn is held for a whole sweep or a whole restore, and guards deleted.
	turn sync.Mutex
	// deleted holds, by id, each item whose delete was or may have been carried out.
	deleted map[uint64]teardown.Item
}

// custodyOf goes by the network's number: a network made again under the same name is another one,
// and a project may be spelt by id or by number.
func custodyOf(ctx context.Context, c *google.Client, network teardown.Network) (*networkCustody, error) {
	found, err := readNetwork(ctx, c, network)
	if err != nil {
		return nil, err
	}
	link, err := cloudid.ParseGoogle(found.SelfLink, "networks")
	if err != nil {
		return nil, fmt.Errorf("reading the network's self link: %w", err)
	}
	custody, _ := networks.LoadOrStore(custodyKey{c, link.String() + "#" + found.ID}, &networkCustody{project: link.Project, deleted: map[uint64]teardown.Item{}})
	return custody.(*networkCustody), nil
}

// custodyOfGoing returns ErrNetworkStays if the network is known to be staying. successor is the
// network of the clean-up that replaces this one, if the plan named it.
func custodyOfGoing(ctx context.Context, c *google.Client, network, successor teardown.Network) (*networkCustody, error) {
	if successor == network {
		return nil, ErrNetworkStays
	}
	custody, err := custodyOf(ctx, c, network)
	if err != nil {
		return nil, err
	}
	var next *networkCustody
	if network.MayBe(successor) {
		if next, err = custodyOf(ctx, c, successor); err != nil && !errors.Is(err, ErrNetworkGone) {
			return nil, err
		}
	}
	if next == custody || custody.staying.Load() {
		return nil, ErrNetworkStays
	}
	return custody, nil
}

// KeepNetwork stops this process from sweeping the network, and puts back what it has swept
// already. It returns what it put back; its error holds the definition of anything it could not.
func KeepNetwork(ctx context.Context, c *google.Client, network teardown.Network) ([]teardown.Item, error) {
	var custody *networkCustody
	if err := await.Retry(ctx, "an answer about network "+network.Label(), func() (err error) {
		custody, err = custodyOf(ctx, c, network)
		return err
	}); err != nil {
		return nil, err
	}
	custody.staying.Store(true)
	custody.turn.Lock()
	defer custody.turn.Unlock()

	items := teardown.Sorted(custody.deleted)
	clear(custody.deleted)
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(networkWritesAtOnce)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = restoreNetworkItem(ctx, c, custody.project, item)
			return nil
		})
	}
	err := group.Wait()
	var restored []teardown.Item
	for i, item := range items {
		if errs[i] == nil {
			restored = append(restored, item)
		} else {
			err = errors.Join(err, fmt.Errorf("the clean-up that this one replaces deleted %s, and putting it back failed. Make it again from this definition:\n  %s\n%w",
				item, item.Definition, errs[i]))
		}
	}
	return restored, err
}

// restoreNetworkItem leaves alone whatever has the item's name by now.
func restoreNetworkItem(ctx context.Context, c *google.Client, project string, item teardown.Item) error {
	link := networkItemLink(project, item)
	return await.Retry(ctx, item.String()+" to be put back", func() error {
		if _, err := google.Send(c, google.ComputeJSON[struct{}](ctx, http.MethodGet, link.String(), nil, nil)); !google.IsNotFound(err) {
			return err
		}
		op, err := google.Send(c, google.ComputeJSON[*compute.Operation](ctx, http.MethodPost, path.Dir(link.String()), nil, json.RawMessage(item.Definition)))
		if err == nil {
			err = c.WaitCompute(ctx, link, op)
		}
		// An insert whose reply was lost may hold the name before a read shows it.
		if google.HasReason(err, "alreadyExists", "resourceAlreadyExists") {
			return await.Busy(err, 0)
		}
		return err
	})
}

// networkDefinition is a listed item without the fields that only the cloud writes.
func networkDefinition(listed json.RawMessage) (string, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(listed, &fields); err != nil {
		return "", err
	}
	for _, name := range []string{"id", "kind", "selfLink", "creationTimestamp", "zone", "region", "size", "warnings", "routeType", "routeStatus"} {
		delete(fields, name)
	}
	text, err := json.Marshal(fields)
	return string(text), err
}
