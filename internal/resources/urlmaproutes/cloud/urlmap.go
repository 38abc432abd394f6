// Package cloud holds the reads and the apply loop of URL map routes.
package cloud

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// Read reads a map.
func Read(ctx context.Context, c *google.Client, id cloudid.Google) (*URLMap, error) {
	get := google.ComputeJSON[rawjson.Object](ctx, http.MethodGet, id.String(), nil, nil)
	document, err := google.Read(ctx, c, "URL map "+id.Label(), get)
	if google.IsNotFound(err) {
		return nil, fmt.Errorf("%w: %w", finding.ErrGone, err)
	}
	if err != nil {
		return nil, err
	}
	return decode(id, document)
}

// Apply makes an edit in one write, which is conditional on the fingerprint of a fresh read.
// editFor is given the serial of the map that was read.
//
// With an error it returns the routes that were sent and not refused, but for those found in place.
func Apply(
	ctx context.Context, c *google.Client, id cloudid.Google, editFor func(serial string) plan.Edit,
) (plan.Routes, error) {
	w := writer{client: c, id: id, sent: plan.Routes{}}
	return w.sent, await.Retry(ctx, "URL map "+id.Label()+" to take the change", func() error {
		existing, err := Read(ctx, c, id)
		if err != nil {
			return err
		}
		w.observe(existing)
		edit := editFor(existing.Serial)
		planned := plan.New(existing.Routing, edit)
		if !planned.Write {
			return planned.Problems.Err()
		}
		// Google validates the update itself, so an outage of the validation need not stop it.
		if err := Validate(ctx, c, existing, edit, planned.Map); err != nil && !await.IsFault(err) {
			return err
		}
		mayLand, err := w.put(ctx, existing.with(planned.Map))
		for route, backend := range edit.Desired {
			if mayLand && !slices.Contains(planned.Adopted, route) {
				w.sent[route] = backend
			}
		}
		return err
	})
}

// writer is what Apply remembers from one try to the next.
type writer struct {
	client *google.Client
	id     cloudid.Google
	// fingerprint is that of the last read.
	fingerprint string
	sent        plan.Routes
	// unanswered is the last body that got no operation in reply. Google may be working on it,
	// and ignores a repeat that has the same request id.
	unanswered rawjson.Object
	requestID  string
}

// observe forgets the routes that can no longer land: once the fingerprint has changed, a write on
// condition of the old one either shows or never will.
func (w *writer) observe(existing *URLMap) {
	if fingerprint := string(existing.document["fingerprint"]); fingerprint != w.fingerprint {
		w.fingerprint = fingerprint
		found := existing.Routing.Find(w.sent)
		maps.DeleteFunc(w.sent, func(route plan.Route, backend plan.Backend) bool { return found[route] != backend })
	}
}

// put writes a map and waits for the operation. mayLand is false if Google has refused either.
func (w *writer) put(ctx context.Context, body rawjson.Object) (mayLand bool, err error) {
	if !reflect.DeepEqual(body, w.unanswered) {
		w.unanswered, w.requestID = body, uuid.NewString()
	}
	query := url.Values{"requestId": {w.requestID}}
	op, err := google.Send(w.client,
		google.ComputeJSON[*compute.Operation](ctx, http.MethodPut, w.id.String(), query, body))
	if err != nil {
		return await.MayHaveLanded(err), err
	}
	w.unanswered = nil
	err = w.client.WaitCompute(ctx, w.id, op)
	return op.Error == nil || await.IsFault(err), err
}
