package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

// UpgradeResult is what an upgrade saw and did, whether or not it reached its end.
type UpgradeResult struct {
	// Record is the last thing known about the cluster.
	Record gkeversion.Record
	// Refusals are the findings that stopped the upgrade.
	Refusals gkeversion.Findings

	Done, Failed, Running, NotStarted []string
}

// ErrUpgradeStopped says that the result's Failed or Refusals explain why an upgrade ended early.
var ErrUpgradeStopped = errors.New("the upgrade stopped, and started nothing new from then on")

// UpgradeCluster brings the cluster to the desired floors, pausing for soak between waves.
//
// Each turn reads the cluster, routes, starts what the route's first step allows, and waits for
// an operation to end. After a failure nothing starts, and what runs is followed to its end.
func UpgradeCluster(ctx context.Context, c *google.Client, id cloudid.Google, desired gkeversion.Desired, soak time.Duration, earlier gkeversion.Record) (UpgradeResult, error) {
	u := &gkeUpgrade{
		client: c, id: id, desired: desired, soak: soak,
		result:   UpgradeResult{Record: earlier.Clone()},
		followed: map[string]gkeWrite{}, sent: map[string]string{}, ended: map[string]time.Time{}, watched: map[string]gkeWatch{},
		pace: &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 20 * time.Second},
	}
	err := u.run(tflog.SetField(ctx, "cluster", id.Label()))
	if err != nil && ctx.Err() != nil && u.waitingFor() != "" {
		err = u.stopped(ctx, err)
	}
	return u.report(), err
}

type gkeUpgrade struct {
	client  *google.Client
	id      cloudid.Google
	desired gkeversion.Desired
	soak    time.Duration

	existing Cluster
	offer    gkeversion.Offer
	// offerAt is the control plane's version when the offer was read. A step later, it is stale.
	offerAt string
	route   gkeversion.Route
	round   gkeversion.Round
	result  UpgradeResult

	// followed holds the running operations whose failure is ours, by name.
	followed map[string]gkeWrite
	// settled holds the followed operations that have ended.
	settled []gkeOperation
	// watched holds every operation that is in the way, by name.
	watched map[string]gkeWatch
	// sent holds the last version that each target was seen to take.
	sent map[string]string
	// ended holds when each pool's last upgrade succeeded.
	ended map[string]time.Time
	// pause is the wait that is not for an operation, if there is one.
	pause gkePause

	// unanswered is a write that may or may not have been carried out.
	unanswered *gkeWrite
	// refusal is the answer to the last write, if waiting may cure it; retryAt is when to try again.
	refusal error
	retryAt time.Time
	pace    backoff.BackOff
	// doubted is the write that GKE last refused without saying that it is busy.
	doubted string
	// limit is the server's limit on concurrent operations, once it has stated one.
	limit int
}

// gkeWrite sends a version to a pool or, when pool is empty, to the control plane.
type gkeWrite struct {
	pool string
	to   gkeversion.Version
	// proves is set when the operation is known to carry that version, and not just a new taint.
	proves bool
}

func (w gkeWrite) String() string {
	if w.pool == "" {
		return "control plane to " + w.to.String()
	}
	return "pool " + w.pool + " to " + w.to.String()
}

func (u *gkeUpgrade) run(ctx context.Context) error {
	// A cloud that cannot be read at all is reported at once. Later, outages are waited out.
	err := u.observe(ctx)
	for err == nil {
		u.pause = gkePause{since: u.pause.since}
		if !u.stopping() {
			if err := u.start(ctx); err != nil {
				return err
			}
		}
		switch {
		case len(u.followed) > 0:
		case u.stopping():
			return ErrUpgradeStopped
		case len(u.route) == 0:
			return nil
		}
		if err = u.wait(ctx); err == nil {
			err = await.Retry(ctx, "GKE to answer", func() error { return u.observe(ctx) })
		}
	}
	return err
}

func (u *gkeUpgrade) stopping() bool { return len(u.result.Failed) > 0 || len(u.result.Refusals) > 0 }

// observe reads the cluster and works out the route.
func (u *gkeUpgrade) observe(ctx context.Context) error {
	existing, err := u.readSettled(ctx)
	if err != nil {
		return err
	}
	record := existing.Record()
	if at := existing.ControlPlane.String(); at != u.offerAt && !record.Meets(u.desired) {
		if u.offer, err = ReadOffer(ctx, u.client, u.id, existing); err != nil {
			return err
		}
		u.offerAt = at
	}
	route, found := gkeversion.Plan(existing.Cluster, u.offer, u.desired)
	found = append(found, route.Reversals(existing.Cluster, u.result.Record)...)

	// Once the upgrade is under way, a named pool may vanish like any other.
	grave := gkeversion.Refusal
	if u.existing.reply == nil {
		grave = gkeversion.Missing
		u.recallEnds(existing.operations)
	}
	if !u.stopping() {
		u.result.Refusals = found.AtLeast(grave)
	}
	u.existing, u.route, u.result.Record = existing, route, record
	u.watchAll(ctx, existing.operations)
	u.join(ctx)
	return nil
}

// readSettled returns a read that began after the end of every operation of ours that it lists as ended.
func (u *gkeUpgrade) readSettled(ctx context.Context) (Cluster, error) {
	for {
		existing, err := readCluster(ctx, u.client, u.id, u.result.Record, u.ours())
		if err != nil {
			return Cluster{}, err
		}
		u.findUnanswered(ctx, existing)
		if !u.settle(ctx, existing.operations) {
			return existing, nil
		}
	}
}

// findUnanswered looks for the operation of a write whose reply was lost. GKE takes no request
// id, so it is the upgrade of that target which the read before the write did not list.
func (u *gkeUpgrade) findUnanswered(ctx context.Context, now Cluster) {
	if u.unanswered == nil {
		return
	}
	write := *u.unanswered
	for _, op := range now.operations {
		isNew := func() bool {
			return !slices.ContainsFunc(u.existing.operations, func(old gkeOperation) bool { return old.Name == op.Name })
		}
		if op.pool == write.pool && (op.OperationType == gkeUpgradeNodes || op.OperationType == gkeUpgradeMaster) && isNew() {
			write.proves = now.displays(write.pool, write.to)
			u.follow(ctx, op, write, "Found the operation of a lost reply: ")
			u.unanswered, u.refusal = nil, nil
			return
		}
	}
}

// join follows the running upgrades that already carry a pool to where the route wants it.
func (u *gkeUpgrade) join(ctx context.Context) {
	if len(u.route) == 0 || len(u.result.Refusals) > 0 {
		return
	}
	for name, watch := range u.watched {
		if _, ours := u.followed[name]; ours || watch.op.OperationType != gkeUpgradeNodes {
			continue
		}
		for _, move := range u.route[0].Pools {
			if move.Resume && move.Pool == watch.op.pool {
				u.follow(ctx, watch.op, gkeWrite{pool: move.Pool, to: move.To}, "Joined a running upgrade: ")
			}
		}
	}
}

func (u *gkeUpgrade) follow(ctx context.Context, op gkeOperation, write gkeWrite, event string) {
	tflog.Info(ctx, event+write.String(), map[string]any{"operation": op.Name})
	u.followed[op.Name], u.sent[write.pool] = write, write.to.String()
	u.watch(ctx, op)
}

// start sends the writes that the route allows now, or sets the pause that stands in their way.
func (u *gkeUpgrade) start(ctx context.Context) error {
	action := u.route.Next(u.existing.Cluster, u.desired.Policy, u.round)
	u.round = action.Round
	var writes []gkeWrite
	if !action.ControlPlane.IsZero() {
		writes = append(writes, gkeWrite{to: action.ControlPlane, proves: true})
	}
	for _, move := range action.Pools {
		writes = append(writes, gkeWrite{pool: move.Pool, to: move.To, proves: true})
	}

	if soaked := u.soakedAt(action.After); len(writes) > 0 && time.Now().Before(soaked) {
		u.pauseUntil(ctx, soaked, fmt.Sprintf("the soak after %s to end at %s", strings.Join(action.After, ", "), soaked.UTC().Format(time.RFC3339)))
		return nil
	}
	if len(u.route) > 0 && !u.route[0].AwaitSoakOf.IsZero() {
		u.pauseAWhile(ctx, u.route[0].Soak())
		return nil
	}
	for _, write := range writes {
		if u.stopping() || u.limit > 0 && len(u.watched) >= u.limit {
			break
		}
		due := !time.Now().Before(u.retryAt)
		if due {
			if err := u.write(ctx, write); err != nil {
				return err
			}
		}
		if !due || u.refusal != nil {
			u.pause.what, u.pause.until = "GKE to accept "+write.String(), u.retryAt
			break
		}
	}
	return nil
}

// write sends one version, conditional on the read that it was planned from. It fails only when
// the context has ended; every other outcome is noted for the next turn.
func (u *gkeUpgrade) write(ctx context.Context, write gkeWrite) error {
	if err := ctx.Err(); err != nil {
		return &await.StoppedError{What: "GKE to accept " + write.String(), Cause: err}
	}
	op, err := google.Send(u.client, func(s *google.Services) (*container.Operation, error) {
		clusters := s.Container.Projects.Locations.Clusters
		if write.pool == "" {
			update := &container.ClusterUpdate{DesiredMasterVersion: write.to.String(), Etag: u.existing.reply.Etag}
			return clusters.Update(u.id.String(), &container.UpdateClusterRequest{Update: update}).Context(ctx).Do()
		}
		update := &container.UpdateNodePoolRequest{NodeVersion: write.to.String(), Etag: u.existing.poolEtag(write.pool)}
		return clusters.NodePools.Update(u.id.String()+"/nodePools/"+write.pool, update).Context(ctx).Do()
	})
	if write.pool != "" && (err == nil || await.IsFault(err)) {
		// State must say so even if no read follows, since GKE forgets the operation in time.
		u.result.Record.Pools[write.pool] = gkeversion.Progress{Reached: u.result.Record.Pools[write.pool].Reached, Unfinished: true}
	}
	// The next read may explain these by a pool that has gone or an operation that has begun.
	doubtful := (google.IsNotFound(err) || google.HasReason(err, "failedPrecondition")) && u.doubted != write.String()
	u.unanswered, u.refusal, u.doubted = nil, nil, ""
	busy := await.IsTransient(err) || gkeIsBusy(err)
	switch {
	case err == nil:
		u.pace.Reset()
		u.follow(ctx, gkeOperation{op, write.pool}, write, "Upgrading ")
	case busy || doubtful:
		tflog.Info(ctx, "GKE has not taken "+write.String()+" yet: "+err.Error())
		u.refusal, u.retryAt = err, time.Now().Add(await.RetryAfter(err)+u.pace.NextBackOff())
		if !busy {
			u.doubted = write.String()
		}
		if await.IsFault(err) {
			u.unanswered = &write
		}
		if limit := gkeLimit(err); limit > 0 {
			u.limit = limit
		}
	default:
		u.sent[write.pool] = write.to.String()
		u.result.Failed = append(u.result.Failed, fmt.Sprintf("%s: %v", write, err))
	}
	return nil
}

// report completes the result with what is running and what is left of the route.
func (u *gkeUpgrade) report() UpgradeResult {
	result := u.result
	for name, write := range u.followed {
		result.Running = append(result.Running, fmt.Sprintf("%s (%s)", write, name))
	}
	if write := u.unanswered; write != nil {
		result.Running = append(result.Running, write.String()+" (no reply came, so it may not have started)")
		u.sent[write.pool] = write.to.String()
	}
	slices.Sort(result.Running)

	var left gkeversion.Route
	for _, step := range u.route {
		step.Pools = slices.DeleteFunc(slices.Clone(step.Pools), func(move gkeversion.Move) bool { return u.sent[move.Pool] == move.To.String() })
		if step.ControlPlane.IsZero() || u.sent[""] != step.ControlPlane.String() {
			left = append(left, step)
		}
	}
	// A pool that is listed as failed or running needs no second mention as unfinished.
	existing := u.existing.Cluster
	existing.Pools = slices.Clone(existing.Pools)
	for i, pool := range existing.Pools {
		if u.sent[pool.Name] != "" {
			existing.Pools[i] = gkeversion.Pool{Name: pool.Name}
		}
	}
	result.NotStarted = left.Describe(existing, u.desired.Policy)
	return result
}
