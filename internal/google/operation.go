package google

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

// WaitCompute follows the operation of a write to target. Failure is DONE with an error inside.
// An operation that Google no longer knows, or whose poll something else answers, is a Fault.
func (c *Client) WaitCompute(ctx context.Context, target cloudid.Google, op *compute.Operation) error {
	what := fmt.Sprintf("operation %s on %s", op.Name, target.Label())
	var foreign error
	err := await.Poll(ctx, what, func() (bool, error) {
		if op.Status == "DONE" {
			return true, nil
		}
		latest, err := Send(c, func(s *Services) (*compute.Operation, error) {
			return getOperation(ctx, s.Compute, target, op.Name)
		})
		if transport.IsForeignReply(err) {
			foreign = err
			return true, nil
		}
		if err != nil {
			return false, err
		}
		*op = *latest
		return op.Status == "DONE", nil
	})
	switch {
	case foreign != nil:
		return await.Fault(foreign, 0)
	case IsNotFound(err):
		// Only a read of the resource can say whether it is gone.
		return await.Fault(fmt.Errorf("%s can no longer be found", what), 0)
	case err != nil || op.Error == nil:
		return err
	}
	failure := &Error{Status: int(op.HttpErrorStatusCode)}
	var messages []string
	for _, item := range op.Error.Errors {
		failure.Reasons, messages = append(failure.Reasons, item.Code), append(messages, item.Message)
	}
	failure.Message = strings.Join(messages, "; ")
	return failure.marked(nil)
}

// getOperation does not use the operation's selfLink, which names Google's host and not the endpoint.
func getOperation(ctx context.Context, s *compute.Service, in cloudid.Google, name string) (*compute.Operation, error) {
	switch {
	case in.Zonal():
		return s.ZoneOperations.Get(in.Project, in.Location(), name).Context(ctx).Do()
	case in.Location() != "":
		return s.RegionOperations.Get(in.Project, in.Location(), name).Context(ctx).Do()
	}
	return s.GlobalOperations.Get(in.Project, name).Context(ctx).Do()
}
