// Package networkcleanup is the resource inorder_gcp_network_cleanup.
package networkcleanup

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
)

// listedNote passes from the plan that lists the matches to the removal. Terraform makes no such plan
// when it replaces a tainted resource.
const listedNote kit.Note[bool] = "listed"

type cleanup struct{}

// New returns inorder_gcp_network_cleanup.
func New() resource.Resource { return kit.New[model](spec, cleanup{}) }

func (cleanup) Read(ctx context.Context, call *kit.Call, existing model) (kit.Value, error) {
	_, err := cloud.Find(ctx, call.Google, existing.network)
	return existing.values, err
}

func (cleanup) Import(_ context.Context, _ *kit.Call, request kit.Import) (kit.Value, error) {
	key, _, err := parseParent(request.ID)
	return request.Blank.With(kit.Fields{"network_id": kit.Text(key), "network": kit.Text(key)}), err
}

func (cleanup) Plan(_ *kit.Call, change kit.Change[model]) kit.Value {
	if change.Parent == "" {
		return change.Planned
	}
	return change.Planned.With(kit.Fields{"network": kit.Text(change.Parent)})
}

// Review says early what would otherwise show only in the middle of a cut-over.
func (cleanup) Review(ctx context.Context, call *kit.Call, change kit.Change[model]) error {
	// A replacement is planned a second time, as a create.
	checked := change.Changing && (change.Prior == nil || change.Existing != nil)
	if change.Parent == "" || !checked && !cloudid.IsProjectNumber(change.Desired.network.Project) {
		return nil
	}
	err := keep(ctx, call, change.Desired.network)
	if err != nil || !checked || len(change.Desired.rules) == 0 {
		return err
	}
	host, err := cloud.IsSharedVPCHost(ctx, call.Google, change.Desired.network.Project)
	if host {
		call.Report(finding.Finding{
			Kind: finding.Notice, At: finding.At("network_id"), Title: "Network " + change.Label + " is in a Shared VPC host",
			Detail: "The clean-up cannot see the VMs of other projects, so it will delete nothing while this one is a host.",
		})
	}
	return err
}

func (cleanup) Apply(ctx context.Context, call *kit.Call, change kit.Change[model]) (kit.Value, error) {
	if err := keep(ctx, call, change.Desired.network); err != nil {
		return kit.Value{}, err
	}
	return change.Planned, nil
}

// keep checks that a network exists, and declares that it stays. It does so under the network's own
// id too, as two clean-ups may spell one project by id and by number.
func keep(ctx context.Context, call *kit.Call, network cloudid.Google) error {
	own, err := cloud.Find(ctx, call.Google, network)
	if err == nil {
		call.Wants(leftovers(own.String()))
	}
	return err
}

func (cleanup) ReviewRemoval(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	network, err := going(ctx, call, removal)
	var report cloud.Report
	if err == nil {
		call.GivesUp(leftovers(network.String()))
		report, err = cloud.Survey(ctx, call.Google, network, removal.Existing.rules)
	}
	switch {
	case errors.Is(err, errStays):
	case err == nil && report.Verdict == plan.RefuseShared:
		refusal := sharedHost(removal.Label, report)
		if nextNetworkUnknown(removal) {
			refusal.Kind = finding.Notice // The network may stay. If not, Remove refuses.
		}
		call.Report(refusal)
	case err == nil:
		listedNote.Set(call.Private, true)
		call.Report(preview(removal, report))
	case errors.Is(err, finding.ErrGone), len(removal.Existing.rules) == 0:
		return err
	default:
		call.Report(unlisted(removal.Label, err))
	}
	return nil
}

func (cleanup) Remove(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	network, err := going(ctx, call, removal)
	if errors.Is(err, errStays) {
		return nil
	}
	if err != nil {
		return err
	}
	listed, _ := listedNote.Get(call.Private)
	run, unplanned := cloud.Sweep, removal.Successor != nil && !listed
	if unplanned || nextNetworkUnknown(removal) {
		run = cloud.Survey
	}
	report, err := run(ctx, call.Google, network, removal.Existing.rules)
	if err != nil {
		return err
	}
	found := outcome(removal, report, unplanned)
	if found.Err() == nil {
		call.Report(found...)
	}
	return found.Err()
}

var errStays = errors.New("the network stays")

// going returns the own id of the network to sweep, or errStays if it stays under another spelling.
// The kit has compared the spellings that the configurations give.
func going(ctx context.Context, call *kit.Call, removal kit.Removal[model]) (cloudid.Google, error) {
	network, err := cloud.Resolve(ctx, call.Google, removal.Existing.network)
	var next cloudid.Google
	if err == nil && removal.Successor != nil && removal.Successor.network.Name == network.Name {
		next, err = cloud.Resolve(ctx, call.Google, removal.Successor.network)
		if errors.Is(err, finding.ErrGone) {
			return network, nil
		}
	}
	if err == nil && (next == network || removal.Keeps(leftovers(network.String()))) {
		err = errStays
	}
	return network, err
}
