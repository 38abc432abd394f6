package resources

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	gkecloud "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
)

const (
	// A disruption budget can hold each node for an hour, and a route can recreate a pool twice.
	gkeUpgradeTimeout = 24 * time.Hour

	gkeDefaultParallel = 4
	// https://cloud.google.com/kubernetes-engine/quotas
	gkeMaxConcurrentOperations = 100
)

var gkeClusterID = parentID{
	name:  "cluster_id",
	about: "The cluster, as `projects/PROJECT/locations/LOCATION/clusters/NAME`, the same with `zones/`, or its self link.",
	key: func(text string) (string, error) {
		id, err := gkecloud.ParseClusterID(text)
		return id.String(), err
	},
}

const gkeDescription = "Upgrades a GKE cluster in one apply: the control plane a minor at a time, and every node pool by name.\n\n" +
	"A version is a floor. Whatever is at or past it is left alone, and nothing is ever downgraded. " +
	"The plan lists the steps in a warning, and a pool whose upgrade failed shows in the next plan even though GKE displays its new version. " +
	"Destroying this resource changes nothing in the cloud. " +
	"The [GKE upgrades guide](../guides/gke-upgrades.md) covers recovery, and the google provider's attributes to leave unset.\n\n" +
	"It needs the permissions `container.clusters.get`, `container.clusters.list` (for the versions on offer), `container.clusters.update`, " +
	"`container.operations.get` and `container.operations.list`. The role `roles/container.clusterAdmin` has them all."

func (r *gkeClusterVersion) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	limits := timeoutsOptions(gkeUpgradeTimeout)
	limits.DeleteDescription = "Has no effect, since destroying this resource makes no request."
	resp.Schema = schema.Schema{
		MarkdownDescription: gkeDescription,
		Attributes: map[string]schema.Attribute{
			gkeClusterID.name: gkeClusterID.attribute("Naming another cluster leaves the first as it is."),
			"version": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The floor for the control plane and the pools: `\"1.33\"`, `\"1.33.5\"` or `\"1.33.5-gke.500\"`, with or without a leading `v`. " +
					"What is behind goes to the newest match in the cluster's release channel; pools take the control plane's own version when that matches. " +
					"A newer patch in the channel causes no change once the floor is met. `latest` is refused.",
			},
			"pool_versions": schema.MapAttribute{
				ElementType: types.StringType,
				Optional:    true,
				MarkdownDescription: "A lower floor for some pools, by name. It may trail `version` by at most two minors. " +
					"It does not stop GKE's auto-upgrade from taking the pool further.",
			},
			"skip_pools": schema.ListAttribute{
				ElementType:         types.StringType,
				Optional:            true,
				MarkdownDescription: "Pools that are never touched. An upgrade that would leave one more than two minors behind is refused.",
			},
			"waves": schema.ListAttribute{
				ElementType: types.ListType{ElemType: types.StringType},
				Optional:    true,
				MarkdownDescription: "Groups of pools, each of which finishes before the next starts. Pools that are not named follow as the last wave. " +
					"By default one pool goes alone and the rest follow: the first by name, or one whose upgrade is unfinished.",
			},
			"max_parallel": schema.Int64Attribute{
				Optional:   true,
				Validators: []validator.Int64{int64validator.Between(1, gkeMaxConcurrentOperations)},
				MarkdownDescription: "How many pools upgrade at once, from 1 to 100, counting upgrades that others started. Default `4`. " +
					"If GKE states a lower limit, that is kept.",
			},
			"soak": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A pause after each wave but the last, such as `\"10m\"`. It counts towards the timeout. " +
					"Nothing is checked during the pause: it is time in which to interrupt the apply. Default none.",
			},
			"every_minor": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Whether pools follow the control plane through each minor, as Google advises. " +
					"By default they skip minors where the version skew allows, so that nodes are recreated as few times as possible.",
			},
			"control_plane_version": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "The control plane's version.",
			},
			"node_pool_versions": schema.MapAttribute{
				ElementType: types.StringType,
				Computed:    true,
				MarkdownDescription: "By pool, the version that all its nodes are known to have reached. " +
					"For an unfinished pool that is the version from before its upgrade, or null if that was never seen. Empty on Autopilot.",
			},
			"unfinished_pools": schema.ListAttribute{
				ElementType:         types.StringType,
				Computed:            true,
				MarkdownDescription: "The pools whose upgrade is running or has failed, so that some nodes may be older than GKE displays.",
			},
		},
		Blocks: map[string]schema.Block{"timeouts": timeouts.Block(ctx, limits)},
	}
}

func (r *gkeClusterVersion) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = gkeClusterID.identitySchema()
}
