package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// Operation is a request that Azure has accepted, raw or through an SDK.
type Operation[T any] struct {
	id       cloudid.Azure
	poller   *runtime.Poller[T]
	accepted *http.Response
}

// Run sends a raw request once and follows its operation to the end. See Wait for its result.
func (c *Client) Run(ctx context.Context, r Request) (json.RawMessage, error) {
	op, err := c.Begin(ctx, r)
	if err != nil {
		return nil, err
	}
	return op.Wait(ctx)
}

// Begin sends a raw request once. After a Busy error nothing has changed; after a Fault, it may have.
func (c *Client) Begin(ctx context.Context, r Request) (*Operation[json.RawMessage], error) {
	resp, s, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	poller, err := runtime.NewPoller[json.RawMessage](resp, s.pipeline, nil)
	if err != nil {
		return nil, await.Fault(fmt.Errorf("following the operation on %s: %w", r.ID.Label(), err), 0)
	}
	return &Operation[json.RawMessage]{id: r.ID, poller: poller, accepted: resp}, nil
}

// Wait returns the resource as read after a PUT or PATCH, or the result of a POST. An operation
// that was overtaken, that Azure no longer knows, or whose poll something else answers, is a Fault.
func (op *Operation[T]) Wait(ctx context.Context) (T, error) {
	var result T
	what := "Azure's operation on " + op.id.Label()
	if !op.poller.Done() {
		if err := await.Sleep(ctx, what, transport.RetryAfter(op.accepted.Header)); err != nil {
			return result, err
		}
	}
	ctx = context.WithValue(ctx, acceptedKey{}, op.accepted)
	var outcome error
	start := time.Now()
	err := await.Poll(ctx, what, func() (bool, error) {
		resp, err := op.poller.Poll(ctx)
		if err == nil && !op.poller.Done() {
			// Compute sends no Retry-After, and throttles polls well before Resource Manager does.
			pause := cmp.Or(transport.RetryAfter(resp.Header), min(time.Since(start)/2, 10*time.Second))
			return false, await.Busy(errors.New("still in progress"), pause)
		}
		if err == nil {
			result, err = op.poller.Result(ctx)
		}
		failed, answered := errors.AsType[*azcore.ResponseError](err)
		switch {
		case err == nil:
		case transport.IsForeignReply(err):
			outcome = await.Fault(err, 0)
		case !answered:
			return false, transport.Classify(err)
		case failed.StatusCode < http.StatusMultipleChoices:
			outcome = operationError(failed.RawResponse)
		case failed.StatusCode == http.StatusNotFound:
			// Only a read of the resource can say whether it is gone.
			outcome = await.Fault(fmt.Errorf("%s can no longer be found", what), 0)
		default:
			err = replyError(failed.RawResponse)
			if !op.poller.Done() || !await.IsTransient(err) || pollsAgain(failed.StatusCode) {
				return false, err
			}
			// The operation ended as busy. The poller would now repeat that without asking.
			outcome = await.Fault(err, await.RetryAfter(err))
		}
		return true, nil
	})
	if err != nil {
		return result, err
	}
	return result, outcome
}

// pollsAgain reports whether the SDK's poller takes a status as no answer at all.
func pollsAgain(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError
}

// CheckSettled is Busy while an operation runs on a resource: a write now could cancel it.
func CheckSettled(id cloudid.Azure, provisioningState string) error {
	switch provisioningState {
	case "", "Succeeded", "Failed", "Canceled":
		return nil
	}
	return await.Busy(fmt.Errorf("%s is %s under another operation", id.Label(), provisioningState), 0)
}
