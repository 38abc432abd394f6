package google

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func (r call) gkePoolID() string { return GKEPoolID(r.gkeClusterID(), r.vars["pool"]) }

func (c *Cloud) gkeOnPool(handle func(r call, cluster, pool core.Doc) core.Reply) func(call) core.Reply {
	return c.gkeOnCluster(func(r call, cluster core.Doc) core.Reply {
		pool := c.Load(r.gkePoolID())
		if pool == nil {
			return Refusal(http.StatusNotFound, "notFound", fmt.Sprintf("Not found: node pool %q not found.", r.vars["pool"]))
		}
		return handle(r, cluster, pool)
	})
}

// gkeNewPool completes a requested pool, apart from its version.
func (c *Cloud) gkeNewPool(clusterID string, cluster, pool core.Doc) {
	gkeFill(pool, core.Doc{
		"selfLink":  gkeLinkBase + gkeLinkPath(GKEPoolID(clusterID, pool.Str("name"))),
		"locations": cluster.Strings("locations"),
		"config": core.Doc{
			"machineType":            "e2-medium",
			"diskSizeGb":             100,
			"diskType":               "pd-balanced",
			"imageType":              "COS_CONTAINERD",
			"serviceAccount":         "default",
			"metadata":               core.Doc{"disable-legacy-endpoints": "true"},
			"shieldedInstanceConfig": core.Doc{"enableIntegrityMonitoring": true},
			"oauthScopes": []string{
				"https://www.googleapis.com/auth/devstorage.read_only", "https://www.googleapis.com/auth/logging.write",
			},
			"resourceLabels": core.Doc{"goog-gke-node-pool-provisioning-model": "on-demand"},
		},
		"management":        core.Doc{"autoUpgrade": true, "autoRepair": true},
		"upgradeSettings":   core.Doc{"maxSurge": 1, "strategy": "SURGE"},
		"maxPodsConstraint": core.Doc{"maxPodsPerNode": "110"},
		"podIpv4CidrSize":   24,
		"networkConfig":     core.Doc{"subnetwork": cluster.Str("networkConfig.subnetwork")},
	})
	var groups []string
	for _, zone := range pool.Strings("locations") {
		groups = append(groups, fmt.Sprintf("%sprojects/%s/zones/%s/instanceGroupManagers/gke-%s-%s-%08x-grp",
			linkBase, strings.Split(clusterID, "/")[1], zone, cluster.Str("name"), pool.Str("name"), c.Next()))
	}
	pool["instanceGroupUrls"] = groups
}

// gkeAdmitPool completes a requested pool, or refuses it.
func (c *Cloud) gkeAdmitPool(clusterID string, cluster, pool core.Doc) core.Reply {
	if pool.Str("name") == "" {
		return gkeBadRequest("Node_pool.name must be specified.")
	}
	c.gkeNewPool(clusterID, cluster, pool)
	for _, zone := range pool.Strings("locations") {
		if machineType := pool.Str("config.machineType"); c.zoneLacksMachineType(zone, machineType) {
			return gkeBadRequest("Machine type %q does not exist in zone %q.", machineType, zone)
		}
	}
	version, refusal := c.gkeNodeVersion(cluster, cmp.Or(pool.Str("version"), "-"))
	pool["version"] = version
	return refusal
}

func (c *Cloud) gkeAddPool(actor core.Actor, clusterID string, pool core.Doc, status string) {
	pool["status"] = status
	gkeArrive(pool, pool.Str("version"))
	c.Save(actor, GKEPoolID(clusterID, pool.Str("name")), pool)
	c.gkeEdit(actor, clusterID, func(cluster core.Doc) {
		cluster[gkePoolNames] = append(cluster.Strings(gkePoolNames), pool.Str("name"))
	})
}

// gkeArrive puts the pool, its templates and all its nodes at a version.
func gkeArrive(pool core.Doc, version string) {
	for _, field := range []string{"version", GKENodes, gkeFirstVersion, gkeLaterVersion} {
		pool[field] = version
	}
}

func gkeAutopilotRefusal() core.Reply {
	return gkeBadRequest("Autopilot node pools cannot be accessed or modified.")
}

// gkeCreatePool leaves the pool behind when its operation fails, as a stock-out does.
func (c *Cloud) gkeCreatePool(r call, cluster core.Doc) core.Reply {
	pool := r.Body.Obj("nodePool")
	r.vars["pool"] = pool.Str("name")
	if cluster.Bool("autopilot.enabled") {
		return gkeAutopilotRefusal()
	}
	if c.Load(r.gkePoolID()) != nil {
		return Refusal(http.StatusConflict, "alreadyExists", "Already exists: "+gkeLinkPath(r.gkePoolID())+".")
	}
	if refusal := c.gkeAdmitPool(r.gkeClusterID(), cluster, pool); refusal.Refused() {
		return refusal
	}
	return c.gkeStart(r, "CREATE_NODE_POOL", r.vars["pool"], func() {
		c.gkeAddPool(r.Actor, r.gkeClusterID(), pool, "PROVISIONING")
	}, func(succeeded bool) {
		c.gkeEdit(r.Actor, r.gkePoolID(), func(pool core.Doc) { pool["status"] = gkeStatusAfter(succeeded) })
	})
}

func (c *Cloud) gkeUpdatePool(r call, cluster, pool core.Doc) core.Reply {
	if refusal, stale := gkeStale(r.Body.Str("etag"), gkeShow(pool.Clone())); stale {
		return refusal
	}
	if r.Body.Has("nodeVersion") {
		return c.gkeUpgradePool(r, cluster, pool, r.Body.Str("nodeVersion"))
	}
	for given, stored := range map[string]string{
		"taints.taints": "config.taints",
		"labels.labels": "config.labels",
		"tags.tags":     "config.tags",
		"kubeletConfig": "config.kubeletConfig",
	} {
		if r.Body.Has(given) {
			return c.gkeChangePool(r, "UPGRADE_NODES", func(pool core.Doc) {
				pool.Set(stored, r.Body.Get(given))
				pool[gkeRevision], pool[gkeLaterVersion] = pool.Int(gkeRevision)+1, pool.Str(gkeFirstVersion)
			})
		}
	}
	return Refusal(http.StatusBadRequest, "notSimulated", "The simulator does not model the update "+r.Body.JSON()+".")
}

// gkeUpgradePool displays the version at once and for good. The nodes get it only on success.
func (c *Cloud) gkeUpgradePool(r call, cluster, pool core.Doc, asked string) core.Reply {
	if cluster.Bool("autopilot.enabled") {
		return gkeAutopilotRefusal()
	}
	version, paused := asked, pool.Str("updateInfo.blueGreenInfo.greenPoolVersion")
	if asked != pool.Str("version") && asked != paused {
		var refusal core.Reply
		version, refusal = c.gkeNodeVersion(cluster, asked)
		if refusal.Refused() {
			return refusal
		}
	}
	if pool.Str("config.effectiveCgroupMode") == "EFFECTIVE_CGROUP_MODE_V1" && GKEMinor(version) >= 35 {
		return gkeBadRequest("Node pools using cgroupv1 cannot be upgraded to GKE version %s. "+
			"To unblock, migrate node pool to cgroupv2.", version)
	}
	if paused != "" && version != paused {
		return gkeBadRequest("The blue-green upgrade to %s must be resumed or rolled back first.", paused)
	}
	return c.gkeStart(r, "UPGRADE_NODES", r.vars["pool"], func() {
		c.gkeEdit(r.Actor, r.gkePoolID(), func(pool core.Doc) {
			pool["status"] = "RECONCILING"
			if pool.Str("upgradeSettings.strategy") != "BLUE_GREEN" {
				pool["version"], pool[gkeFirstVersion] = version, version
				return
			}
			// What the version field shows meanwhile is not known. The old one says the least.
			pool.Set("updateInfo.blueGreenInfo", core.Doc{
				"phase": "DRAINING_BLUE_POOL", "greenPoolVersion": version,
				"blueInstanceGroupUrls": pool.Strings("instanceGroupUrls"),
			})
		})
	}, func(succeeded bool) {
		c.gkeEdit(r.Actor, r.gkePoolID(), func(pool core.Doc) {
			pool["status"] = "RUNNING"
			if succeeded {
				gkeArrive(pool, version)
				delete(pool, "updateInfo")
			}
		})
	})
}

// gkeChangePool makes a change that leaves the version of the nodes alone.
func (c *Cloud) gkeChangePool(r call, operationType string, change func(pool core.Doc)) core.Reply {
	return c.gkeStart(r, operationType, r.vars["pool"], func() {}, func(succeeded bool) {
		if succeeded {
			c.gkeEdit(r.Actor, r.gkePoolID(), change)
		}
	})
}

func (c *Cloud) gkeDeletePool(r call, _, _ core.Doc) core.Reply {
	return c.gkeStart(r, "DELETE_NODE_POOL", r.vars["pool"], func() {
		c.gkeEdit(r.Actor, r.gkePoolID(), func(pool core.Doc) { pool["status"] = "STOPPING" })
	}, func(succeeded bool) {
		if !succeeded {
			c.gkeEdit(r.Actor, r.gkePoolID(), func(pool core.Doc) { pool["status"] = "ERROR" })
			return
		}
		c.Remove(r.Actor, r.gkePoolID())
		c.gkeEdit(r.Actor, r.gkeClusterID(), func(cluster core.Doc) {
			cluster[gkePoolNames] = slices.DeleteFunc(cluster.Strings(gkePoolNames), func(name string) bool {
				return name == r.vars["pool"]
			})
		})
	})
}
