package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

const (
	gkeUpgradeMaster = "UPGRADE_MASTER"
	gkeUpgradeNodes  = "UPGRADE_NODES"
)

// gkeOperation is an operation on one pool or, when pool is empty, on the whole cluster.
type gkeOperation struct {
	*container.Operation
	pool string
}

// A targetLink holds the project's number and not its id, so only its tail is compared.
var gkeTargetForm = regexp.MustCompile(`/(?:zones|locations)/([^/]+)/clusters/([^/]+)(?:/nodePools/([^/]+))?`)

// listGKEOperations returns the cluster's operations, oldest first.
func listGKEOperations(ctx context.Context, c *google.Client, id cloudid.Google) ([]gkeOperation, error) {
	reply, err := google.Read(ctx, c, "the operations of "+id.Label(), func(s *google.Services) (*container.ListOperationsResponse, error) {
		reply, err := s.Container.Projects.Locations.Operations.List(id.Parent()).Context(ctx).Do()
		if err == nil && slices.Contains(reply.MissingZones, id.Location()) {
			return nil, await.Fault(fmt.Errorf("GKE could not list the operations of %s, so failed upgrades cannot be seen; try again later", id.Location()), 0)
		}
		return reply, err
	})
	switch {
	case google.IsNotFound(err):
		// Only a read of the cluster may say that it is gone.
		return nil, errors.New("listing operations: " + err.Error())
	case err != nil:
		return nil, err
	}
	return gkeOperationsOf(id, reply.Operations), nil
}

func gkeOperationsOf(id cloudid.Google, listed []*container.Operation) []gkeOperation {
	var operations []gkeOperation
	for _, op := range listed {
		if target := gkeTargetForm.FindStringSubmatch(op.TargetLink); target != nil && target[1] == id.Location() && target[2] == id.Name {
			operations = append(operations, gkeOperation{op, target[3]})
		}
	}
	slices.SortStableFunc(operations, gkeByStart)
	for i, op := range slices.Backward(operations) {
		if op.OperationType == "CREATE_CLUSTER" {
			// What came before belongs to an earlier cluster of the same name.
			return operations[i:]
		}
	}
	return operations
}

func gkeByStart(a, b gkeOperation) int { return gkeTime(a.StartTime).Compare(gkeTime(b.StartTime)) }

// gkeWithKnown adds the known operations that the list lacks, or still shows running after their end.
func gkeWithKnown(listed, known []gkeOperation) []gkeOperation {
	for _, op := range known {
		switch i := slices.IndexFunc(listed, func(other gkeOperation) bool { return other.Name == op.Name }); {
		case i < 0:
			listed = append(listed, op)
		case op.outcome() != gkeversion.Running:
			listed[i] = op
		}
	}
	slices.SortStableFunc(listed, gkeByStart)
	return listed
}

func getGKEOperation(ctx context.Context, c *google.Client, id cloudid.Google, name string) (*container.Operation, error) {
	return google.Read(ctx, c, "operation "+name, func(s *google.Services) (*container.Operation, error) {
		return s.Container.Projects.Locations.Operations.Get(id.Parent() + "/operations/" + name).Context(ctx).Do()
	})
}

// gkeTime returns the zero time for a field that is absent.
func gkeTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}

func (op gkeOperation) outcome() gkeversion.Outcome {
	switch {
	case op.Status != "DONE":
		return gkeversion.Running
	case op.failure() != "":
		return gkeversion.Failed
	default:
		return gkeversion.Succeeded
	}
}

// failure also reads statusMessage, which is deprecated but at times all that GKE fills in.
func (op gkeOperation) failure() string {
	status := cmp.Or(op.Error, &container.Status{})
	message := cmp.Or(status.Message, op.StatusMessage)
	if message == "" && status.Code != 0 {
		return fmt.Sprintf("error code %d", status.Code)
	}
	return message
}

// blocks reports whether an upgrade of the same target has to wait. Node repairs and
// management changes may overlap other operations.
func (op gkeOperation) blocks() bool {
	return op.outcome() == gkeversion.Running && op.OperationType != "AUTO_REPAIR_NODES" && op.OperationType != "SET_NODE_POOL_MANAGEMENT"
}

// String reads like "UPGRADE_NODES of pool web (operation-1, 2 of 5 nodes done)".
func (op gkeOperation) String() string {
	subject := "the cluster"
	if op.pool != "" {
		subject = "pool " + op.pool
	}
	metrics := map[string]int64{}
	for _, metric := range cmp.Or(op.Progress, &container.OperationProgress{}).Metrics {
		metrics[metric.Name] = metric.IntValue
	}
	progress := ""
	if total := metrics["NODES_TOTAL"]; total > 0 {
		progress = fmt.Sprintf(", %d of %d nodes done", metrics["NODES_DONE"], total)
	}
	return fmt.Sprintf("%s of %s (%s%s)", op.OperationType, subject, op.Name, progress)
}

// GKE gives a busy cluster the same code as refusals that no waiting cures, and states its limit
// on concurrent operations only in words.
var (
	gkeBusyText  = regexp.MustCompile(`(?i)incompatible operation|operation \S+ is currently \w+ing|is currently being|wait and try again`)
	gkeLimitText = regexp.MustCompile(`concurrent operations quota (\d{1,4})`)
)

func gkeIsBusy(err error) bool {
	return google.HasReason(err, "failedPrecondition") && gkeBusyText.MatchString(err.Error())
}

// gkeLimit returns the limit on concurrent operations that err states, or 0.
func gkeLimit(err error) int {
	match := gkeLimitText.FindStringSubmatch(err.Error())
	if match == nil {
		return 0
	}
	limit, _ := strconv.Atoi(match[1])
	return limit
}
