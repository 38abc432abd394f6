package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v9"
	"golang.org/x/sync/errgroup"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	"github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

// nicReadsAtOnce bounds the reads of one resource's NICs.
const nicReadsAtOnce = 8

// succeeded is the provisioning state of a NIC whose last write is in force.
const succeeded = "Succeeded"

// nicDocument is a NIC as it was read for a write: the part that the write depends on, and all of it.
type nicDocument struct {
	Etag       string
	Properties struct {
		ProvisioningState string
		IPConfigurations  []struct{ Name string }
	}
	whole rawjson.Object
}

func (doc *nicDocument) UnmarshalJSON(text []byte) error {
	type fields nicDocument
	if err := json.Unmarshal(text, (*fields)(doc)); err != nil {
		return err
	}
	return json.Unmarshal(text, &doc.whole)
}

// ReadNICs reads those of the bindings' NICs that are known and exist.
func ReadNICs(ctx context.Context, c *azure.Client, bindings []plan.Binding) (map[string]plan.NIC, error) {
	ids := map[string]cloudid.Azure{}
	for _, b := range bindings {
		// Only an unknown id does not parse.
		if id, err := cloudid.ParseAzure(b.NIC, cloudid.NICType); err == nil {
			ids[id.Key()] = id
		}
	}
	var mu sync.Mutex
	nics := map[string]plan.NIC{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(nicReadsAtOnce)
	for key, id := range ids {
		group.Go(func() error {
			nic, err := c.ReadNIC(ctx, id)
			if azure.IsNotFound(err) {
				return nil
			}
			if err != nil {
				return fmt.Errorf("reading NIC %s: %w", id.Label(), err)
			}
			mu.Lock()
			defer mu.Unlock()
			nics[key] = view(id, nic)
			return nil
		})
	}
	return nics, group.Wait()
}

func view(id cloudid.Azure, read armnetwork.Interface) plan.NIC {
	properties := azure.Value(read.Properties)
	nic := plan.NIC{ID: id.String(), Unconfirmed: azure.Value(properties.ProvisioningState) != succeeded}
	for _, config := range properties.IPConfigurations {
		settings := azure.Value(azure.Value(config).Properties)
		c := plan.IPConfiguration{Name: azure.Value(azure.Value(config).Name), Primary: azure.Value(settings.Primary)}
		for _, pool := range settings.LoadBalancerBackendAddressPools {
			c.Targets = append(c.Targets, azure.Value(azure.Value(pool).ID))
		}
		for _, natRule := range settings.LoadBalancerInboundNatRules {
			c.Targets = append(c.Targets, azure.Value(azure.Value(natRule).ID))
		}
		nic.IPConfigurations = append(nic.IPConfigurations, c)
	}
	return nic
}

// after returns the NIC with a step made and all else as it was read, and whether that differs.
// lb gives the targets' ids their spelling.
func (doc nicDocument) after(step plan.Step, lb plan.LoadBalancer) (body rawjson.Object, changed bool, err error) {
	configs, err := rawjson.Get[[]rawjson.Object](doc.whole, "properties", "ipConfigurations")
	if err != nil {
		return nil, false, err
	}
	positions := map[string]int{}
	for i, config := range doc.Properties.IPConfigurations {
		positions[plan.Fold(config.Name)] = i
	}
	for n, link := range slices.Concat(step.Remove, step.Add) {
		wanted := n >= len(step.Remove)
		i, found := positions[link.IPConfiguration]
		if !found && wanted {
			return nil, false, staleError{fmt.Errorf("its IP configuration %s is gone", link.IPConfiguration)}
		}
		if !found {
			continue
		}
		var edited bool
		if configs[i], edited, err = setLink(configs[i], link, lb.Targets[link.Target].ID, wanted); err != nil {
			return nil, false, err
		}
		changed = changed || edited
	}
	body, err = rawjson.With(doc.whole, configs, "properties", "ipConfigurations")
	return body, changed, err
}

// setLink puts a link into an IP configuration or takes it out, and reports whether it had to.
func setLink(config rawjson.Object, link plan.Link, targetID string, wanted bool) (rawjson.Object, bool, error) {
	list := "loadBalancerBackendAddressPools"
	if link.IsNATRule() {
		list = "loadBalancerInboundNatRules"
	}
	references, err := rawjson.Get[[]rawjson.Object](config, "properties", list)
	if err != nil {
		return nil, false, err
	}
	isTarget := func(item rawjson.Object) bool {
		id, err := rawjson.Get[string](item, "id")
		return err == nil && plan.Fold(id) == link.Target
	}
	if slices.ContainsFunc(references, isTarget) == wanted {
		return config, false, nil
	}
	references = slices.DeleteFunc(references, isTarget)
	if wanted {
		item, err := rawjson.With(nil, targetID, "id")
		if err != nil {
			return nil, false, err
		}
		references = append(references, item)
	}
	config, err = rawjson.With(config, references, "properties", list)
	return config, true, err
}
