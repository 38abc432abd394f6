package cloud

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

// How long each upgrade strategy waits unless the pool says otherwise.
// https://cloud.google.com/kubernetes-engine/docs/concepts/node-pool-upgrade-strategies
const (
	blueGreenSoak      = time.Hour
	autoscaledDrain    = 3 * 24 * time.Hour
	shortLivedLifetime = 7 * 24 * time.Hour
)

func poolFrom(reply *container.NodePool) (plan.Pool, error) {
	green := greenVersion(reply)
	displayed, err := plan.Parse(cmp.Or(green, reply.Version))
	return plan.Pool{
		Name: reply.Name, Displayed: displayed, BlueGreen: green != "", Trouble: trouble(reply.Status),
		CgroupV1: reply.Config != nil && reply.Config.EffectiveCgroupMode == "EFFECTIVE_CGROUP_MODE_V1",
		Pause:    pauseOf(cmp.Or(reply.UpgradeSettings, &container.UpgradeSettings{})),
	}, err
}

// greenVersion is the target of a blue-green upgrade whose old instance groups are still there.
func greenVersion(pool *container.NodePool) string {
	info := cmp.Or(pool.UpdateInfo, &container.UpdateInfo{}).BlueGreenInfo
	present := func(link string) bool { return slices.Contains(pool.InstanceGroupUrls, link) }
	if info == nil || info.Phase == "ROLLBACK_STARTED" || !slices.ContainsFunc(info.BlueInstanceGroupUrls, present) {
		return ""
	}
	return info.GreenPoolVersion
}

func trouble(status string) string {
	if slices.Contains([]string{"ERROR", "DEGRADED", "RUNNING_WITH_ERROR"}, status) {
		return status
	}
	return ""
}

func pauseOf(settings *container.UpgradeSettings) time.Duration {
	duration := func(text string, fallback time.Duration) time.Duration {
		if d, err := time.ParseDuration(text); err == nil {
			return d
		}
		return fallback
	}
	blueGreen := cmp.Or(settings.BlueGreenSettings, &container.BlueGreenSettings{})
	switch {
	case settings.Strategy == "SHORT_LIVED":
		return shortLivedLifetime
	case settings.Strategy != "BLUE_GREEN":
		return 0
	case blueGreen.AutoscaledRolloutPolicy != nil:
		return duration(blueGreen.AutoscaledRolloutPolicy.WaitForDrainDuration, autoscaledDrain)
	}
	return duration(blueGreen.NodePoolSoakDuration, blueGreenSoak)
}
