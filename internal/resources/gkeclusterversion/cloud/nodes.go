package cloud

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

const templatesAtOnce = 8

// Reader reads a cluster together with what its nodes run.
type Reader struct {
	Client *google.Client
	// Check is nil unless there is a health check. With one, the kubelets are asked.
	Check *health.Check
	// Templates holds the version in each instance template in use, or "" if it shows none. A
	// template never changes, so it is read once.
	Templates map[string]string
	// Last is the latest read that succeeded.
	Last Cluster
}

// Read falls back from the kubelets to the instance templates, and from those to the operations alone.
func (r *Reader) Read(ctx context.Context, id cloudid.Google) (Cluster, error) {
	cluster, err := ReadCluster(ctx, r.Client, id)
	if err != nil {
		return cluster, err
	}
	// A zonal control plane does not answer during its own upgrade.
	asked := r.Check != nil && !cluster.Busy && r.askKubelets(ctx, &cluster)
	if !asked && !cluster.Autopilot {
		err = r.askGroups(ctx, &cluster)
	}
	if google.IsForbidden(err) || errors.Is(err, google.ErrUnknownForm) {
		cluster.Unread.Addf(finding.Notice, nil, "The nodes' versions cannot be read",
			"%s Only GKE's operations are left to go by, and they can miss an upgrade that stopped part-way.",
			finding.Sentence(err))
		err = nil
	}
	if err == nil {
		r.Last = cluster
	}
	return cluster, err
}

// askGroups records whatever it could read, also when it fails.
func (r *Reader) askGroups(ctx context.Context, cluster *Cluster) error {
	var links []string
	for _, pool := range cluster.reply.NodePools {
		links = append(links, pool.InstanceGroupUrls...)
	}
	groups, err := google.ReadInstanceGroups(ctx, r.Client, links)
	if err != nil {
		return needing("compute.instanceGroupManagers.list", err)
	}
	templates := make([][]string, len(cluster.Pools))
	for i, pool := range cluster.Pools {
		for _, link := range cluster.pool(pool.Name).InstanceGroupUrls {
			group := groups[link]
			cluster.Pools[i].Size += int(group.TargetSize)
			if err == nil && group.TargetSize > 0 {
				var inUse []string
				inUse, err = r.templatesOf(ctx, group)
				templates[i] = append(templates[i], inUse...)
			}
		}
	}
	if err == nil || google.IsForbidden(err) {
		err = errors.Join(err, r.learn(ctx, slices.Concat(templates...)))
	}
	var unknown []string
	for i := range cluster.Pools {
		for _, template := range templates[i] {
			text, read := r.Templates[template]
			if version, err := plan.Parse(text); err == nil {
				cluster.Pools[i] = cluster.Pools[i].Saw(version)
			} else if read {
				unknown = append(unknown, cluster.Pools[i].Name)
			}
		}
	}
	if err == nil && unknown != nil {
		err = fmt.Errorf("an instance template of %s names no version: %w",
			finding.Names(slices.Compact(unknown)), google.ErrUnknownForm)
	}
	return err
}

func needing(permission string, err error) error {
	if google.IsForbidden(err) {
		return fmt.Errorf("the permission %s is missing: %w", permission, err)
	}
	return err
}

// templatesOf returns the ids of the group's template and, unless all have that, of its instances'.
func (r *Reader) templatesOf(ctx context.Context, group google.InstanceGroup) ([]string, error) {
	ids := []string{templateID(group.Template)}
	for token, more := "", !group.Reached; more; more = token != "" {
		page, err := google.Read(ctx, r.Client, "the instances of "+group.Name,
			func(s *google.Services) (*compute.InstanceGroupManagersListManagedInstancesResponse, error) {
				list := s.Compute.InstanceGroupManagers.ListManagedInstances(group.Project, group.Zone, group.Name)
				if token != "" {
					list = list.PageToken(token)
				}
				return list.Fields("nextPageToken", "managedInstances(name,version)").Context(ctx).Do()
			})
		if google.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return ids, needing("compute.instanceGroupManagers.list", err)
		}
		for _, instance := range page.ManagedInstances {
			// An instance that is being deleted has no template.
			if instance.Version != nil && instance.Version.InstanceTemplate != "" {
				ids = append(ids, templateID(instance.Version.InstanceTemplate))
			}
		}
		token = page.NextPageToken
	}
	return ids, nil
}

// templateID is "" for a link of an unknown form.
func templateID(link string) string {
	id, err := cloudid.ParseGoogle(link, "instanceTemplates")
	if err != nil {
		return ""
	}
	return id.String()
}

// learn reads the templates that are new, and forgets those that are no longer in use.
func (r *Reader) learn(ctx context.Context, inUse []string) error {
	slices.Sort(inUse)
	inUse = slices.Compact(inUse)
	versions := make([]*string, len(inUse))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(templatesAtOnce)
	for i, id := range inUse {
		if version, known := r.Templates[id]; known || id == "" {
			versions[i] = &version
			continue
		}
		reads.Go(func() error {
			version, err := r.readTemplate(ctx, id)
			if err == nil {
				versions[i] = &version
			}
			if google.IsNotFound(err) {
				return nil // An upgrade has just replaced it.
			}
			return needing("compute.instanceTemplates.get", err)
		})
	}
	err := reads.Wait()
	r.Templates = map[string]string{}
	for i, version := range versions {
		if version != nil {
			r.Templates[inUse[i]] = *version
		}
	}
	return err
}

// readTemplate lets only the version out: kube-env also holds the keys that a node joins with.
func (r *Reader) readTemplate(ctx context.Context, link string) (string, error) {
	id, _ := cloudid.ParseGoogle(link, "instanceTemplates")
	const fields = "kind,properties/metadata"
	template, err := google.Read(ctx, r.Client, "instance template "+id.Name,
		func(s *google.Services) (*compute.InstanceTemplate, error) {
			if id.Location() == "" {
				return s.Compute.InstanceTemplates.Get(id.Project, id.Name).Fields(fields).Context(ctx).Do()
			}
			return s.Compute.RegionInstanceTemplates.Get(id.Project, id.Location(), id.Name).Fields(fields).Context(ctx).Do()
		})
	if err != nil || template.Properties == nil || template.Properties.Metadata == nil {
		return "", err
	}
	for _, item := range template.Properties.Metadata.Items {
		if item != nil && item.Key == "kube-env" && item.Value != nil {
			return versionIn(*item.Value), nil
		}
	}
	return "", nil
}

var serverBinary = regexp.MustCompile(`(?m)^SERVER_BINARY_TAR_URL: *\S*?/release/v(1\.\d+\.\d+-gke\.\d+)/`)

// versionIn finds the kubelet's version in the address that a node downloads it from.
func versionIn(kubeEnv string) string {
	if match := serverBinary.FindStringSubmatch(kubeEnv); match != nil {
		return match[1]
	}
	return ""
}
