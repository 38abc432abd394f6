package gkepoolmigration

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkepoolmigration/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/healthcheck"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
)

type model struct {
	values kit.Value
	// pool is zero while it is unknown.
	pool           poolID
	unfinished     []string
	maxParallel    int
	evictUnmanaged bool
	check          *health.Check
}

func (migration) Decode(values kit.Value, _ kit.Private) (model, finding.List) {
	check, found := healthcheck.Decode(values)
	// The kit reports a faulty id.
	pool, _ := parsePool(values.Get(poolAttribute).Text())
	parallel := values.Get("max_parallel")
	if parallel.IsSet() && parallel.Int() < 1 {
		found.Addf(finding.Invalid, finding.At("max_parallel"), "Invalid max_parallel",
			"It is %d, and must be at least 1.", parallel.Int())
	}
	return model{
		values: values, pool: pool, unfinished: values.Get(unfinishedAttribute).Texts(), check: check,
		maxParallel: cmp.Or(parallel.Int(), 1), evictUnmanaged: values.Get("evict_unmanaged_pods").Bool(),
	}, found
}

func (m model) withUnfinished(pools []string) kit.Value {
	return m.values.With(kit.Fields{unfinishedAttribute: kit.Texts(pools)})
}

// moveOf returns the move that a change calls for, if any. Its target is empty while that is unknown.
func moveOf(change kit.Change[model]) (move plan.Move, needed bool) {
	existing, desired := change.Existing, change.Desired
	if existing == nil || changesCluster(change) {
		return move, false
	}
	move = plan.Move{
		Origin: existing.pool.name, Target: desired.pool.name, MaxParallel: desired.maxParallel, Check: desired.check,
		Leaving: plan.Leaving(existing.pool.name, existing.unfinished, desired.pool.name),
		// An unknown value refuses nothing yet.
		EvictUnmanaged: desired.evictUnmanaged || desired.values.Get("evict_unmanaged_pods").IsUnknown(),
	}
	return move, len(move.Leaving) > 0
}

// changesCluster takes a project's number to mean the project that the other id names.
func changesCluster(change kit.Change[model]) bool {
	if change.Existing == nil || change.Parent == "" {
		return false
	}
	existing, desired := change.Existing.pool.cluster, change.Desired.pool.cluster
	if cloudid.IsProjectNumber(existing.Project) != cloudid.IsProjectNumber(desired.Project) {
		existing.Project = desired.Project
	}
	return existing != desired
}

type poolID struct {
	cluster cloudid.Google
	name    string
}

func (id poolID) String() string { return id.cluster.String() + "/nodePools/" + id.name }

var poolForm = regexp.MustCompile(`^(.*[^/])/nodepools/([a-z](?:[-a-z0-9]*[a-z0-9])?)/?$`)

func parsePool(text string) (poolID, error) {
	if parts := poolForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		if cluster, err := cloudid.ParseGoogle(parts[1], cloudid.Clusters); err == nil {
			return poolID{cluster, parts[2]}, nil
		}
	}
	return poolID{}, fmt.Errorf("%.200q is not an id or self link of the form "+
		"projects/PROJECT/locations/LOCATION/clusters/CLUSTER/nodePools/NAME", text)
}

func parsePoolID(text string) (key, label string, err error) {
	id, err := parsePool(text)
	if err != nil {
		return "", "", err
	}
	return id.String(), id.cluster.Label() + "/" + id.name, nil
}
