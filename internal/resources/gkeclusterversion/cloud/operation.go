package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

// A targetLink holds the project's number and not its id, so only its tail is compared.
var targetForm = regexp.MustCompile(`/(?:zones|locations)/([^/]+)/clusters/([^/]+)(?:/nodePools/([^/]+))?`)

func listOperations(ctx context.Context, c *google.Client, id cloudid.Google) (plan.Operations, error) {
	list := func(s *google.Services) (*container.ListOperationsResponse, error) {
		reply, err := s.Container.Projects.Locations.Operations.List(id.Parent()).Context(ctx).Do()
		if err == nil && slices.Contains(reply.MissingZones, id.Location()) {
			return nil, await.Fault(errors.New("GKE could not list the operations of "+id.Location()+
				", so failed upgrades cannot be seen; try again later"), 0)
		}
		return reply, err
	}
	reply, err := google.Read(ctx, c, "the operations of "+id.Label(), list)
	if err != nil {
		return nil, fmt.Errorf("listing operations: %w", err)
	}
	return operationsOf(id, reply.Operations), nil
}

func operationsOf(id cloudid.Google, listed []*container.Operation) plan.Operations {
	var operations plan.Operations
	for _, op := range slices.DeleteFunc(listed, func(op *container.Operation) bool { return op == nil }) {
		target := targetForm.FindStringSubmatch(op.TargetLink)
		if target != nil && target[1] == id.Location() && target[2] == id.Name {
			operations = append(operations, operationFrom(op, target[3]))
		}
	}
	return operations
}

// poll asks after operations: by name if there is one, and in one list if there are more.
func poll(ctx context.Context, c *google.Client, id cloudid.Google, awaited plan.Operations) (plan.Poll, error) {
	var listed, latest plan.Operations
	var err error
	if len(awaited) > 1 {
		listed, err = listOperations(ctx, c, id)
	}
	if err != nil {
		return plan.Poll{}, err
	}
	for _, op := range awaited {
		if i := listed.Index(op.Name); i >= 0 {
			latest = append(latest, listed[i])
			continue
		}
		reply, err := google.Read(ctx, c, "operation "+op.Name, func(s *google.Services) (*container.Operation, error) {
			return s.Container.Projects.Locations.Operations.Get(id.Parent() + "/operations/" + op.Name).Context(ctx).Do()
		})
		if google.IsNotFound(err) {
			return plan.Poll{}, fmt.Errorf("%s can no longer be found, so its outcome is unknown", op)
		} else if err != nil {
			return plan.Poll{}, err
		}
		latest = append(latest, operationFrom(reply, op.Pool))
	}
	return plan.Poll{At: time.Now(), Operations: latest}, nil
}

func operationFrom(reply *container.Operation, pool string) plan.Operation {
	metrics := map[string]int64{}
	for _, metric := range cmp.Or(reply.Progress, &container.OperationProgress{}).Metrics {
		metrics[metric.Name] = metric.IntValue
	}
	// statusMessage is deprecated, but at times all that GKE fills in.
	status := cmp.Or(reply.Error, &container.Status{})
	op := plan.Operation{
		Name: reply.Name, Type: reply.OperationType, Pool: pool, Failure: cmp.Or(status.Message, reply.StatusMessage),
		Started: parseTime(reply.StartTime), Ended: parseTime(reply.EndTime),
		NodesDone: metrics["NODES_DONE"], NodesTotal: metrics["NODES_TOTAL"],
	}
	switch {
	case reply.Status != "DONE":
		op.Outcome = plan.Running
	case op.Failure != "" || status.Code != 0:
		op.Outcome, op.Failure = plan.Failed, cmp.Or(op.Failure, fmt.Sprint("error code ", status.Code))
	}
	return op
}

// parseTime returns the zero time for a field that is absent.
func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}
