package cloud

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// DeleteOldDisks deletes each of the disks that a fresh read shows to be an old one, and not in use.
func DeleteOldDisks(ctx context.Context, c *azure.Client, disks []string, settle time.Duration) error {
	for _, text := range disks {
		id, err := cloudid.ParseAzure(text, diskType)
		if err != nil {
			return err
		}
		err = await.Retry(ctx, id.Label()+" to be deleted", func() error {
			disk, err := readDisk(ctx, c, id)
			if err != nil || !disk.IsOld() {
				return err
			}
			tflog.Info(ctx, "delete the old OS disk "+id.Label())
			return c.DeleteDisk(ctx, id, settle)
		})
		if err != nil && !azure.IsNotFound(err) {
			return fmt.Errorf("could not delete the old OS disk %s: %w", id.Label(), err)
		}
	}
	return nil
}

// DeleteShown deletes those old disks of a look that the plan showed, and returns the look without them.
func (s *Survey) DeleteShown(
	ctx context.Context, existing plan.Existing, shown []string, settle time.Duration,
) (plan.Existing, error) {
	goes := func(id string) bool {
		return slices.ContainsFunc(shown, func(other string) bool { return plan.Key(other) == plan.Key(id) })
	}
	old := slices.DeleteFunc(existing.OldDisks(), func(id string) bool { return !goes(id) })
	if err := DeleteOldDisks(ctx, s.client, old, settle); err != nil {
		return existing, err
	}
	existing.Former = slices.DeleteFunc(slices.Clone(existing.Former), func(d plan.Disk) bool { return goes(d.ID) })
	return existing, nil
}
