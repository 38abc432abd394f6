package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/rawjson"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

// nicReadsAtOnce bounds the reads of one resource's NICs.
const nicReadsAtOnce = 8

// nicDocument is a NIC as it was read: the part that bindings depend on, and all of it.
type nicDocument struct {
	Etag       string
	Properties struct {
		ProvisioningState string
		IPConfigurations  []struct {
			Name       string
			Properties struct {
				Primary                         bool
				LoadBalancerBackendAddressPools []lbReference
				LoadBalancerInboundNatRules     []lbReference
			}
		}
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

func readNIC(ctx context.Context, c *azure.Client, id cloudid.Azure) (nicDocument, error) {
	var doc nicDocument
	err := c.Get(ctx, azure.Request{ID: id}, &doc)
	return doc, err
}

// ReadNICs reads those of the bindings' NICs that are known and exist.
func ReadNICs(ctx context.Context, c *azure.Client, bindings ...[]nicbindings.Binding) (map[string]nicbindings.NIC, error) {
	ids := map[string]cloudid.Azure{}
	for _, b := range slices.Concat(bindings...) {
		if b.NIC == "" {
			continue
		}
		id, err := cloudid.ParseAzure(b.NIC, cloudid.NICType)
		if err != nil {
			return nil, err
		}
		ids[nicbindings.Fold(b.NIC)] = id
	}
	var mu sync.Mutex
	nics := map[string]nicbindings.NIC{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(nicReadsAtOnce)
	for key, id := range ids {
		group.Go(func() error {
			doc, err := readNIC(ctx, c, id)
			if azure.IsNotFound(err) {
				return nil
			}
			if err != nil {
				return fmt.Errorf("reading NIC %s: %w", id.Label(), err)
			}
			mu.Lock()
			defer mu.Unlock()
			nics[key] = doc.view(id)
			return nil
		})
	}
	err := group.Wait()
	return nics, err
}

func (doc nicDocument) confirmed() bool { return doc.Properties.ProvisioningState == "Succeeded" }

func (doc nicDocument) view(id cloudid.Azure) nicbindings.NIC {
	nic := nicbindings.NIC{ID: id.String(), Unconfirmed: !doc.confirmed()}
	for _, config := range doc.Properties.IPConfigurations {
		c := nicbindings.IPConfiguration{Name: config.Name, Primary: config.Properties.Primary}
		for _, reference := range slices.Concat(config.Properties.LoadBalancerBackendAddressPools, config.Properties.LoadBalancerInboundNatRules) {
			c.Targets = append(c.Targets, reference.ID)
		}
		nic.IPConfigurations = append(nic.IPConfigurations, c)
	}
	return nic
}

// after returns the NIC with a step made and all else as it was read, and whether that differs.
// lb gives the targets' ids their spelling.
func (doc nicDocument) after(step nicbindings.Step, lb nicbindings.LoadBalancer) (body rawjson.Object, changed bool, err error) {
	configs, err := rawjson.Get[[]rawjson.Object](doc.whole, "properties", "ipConfigurations")
	if err != nil {
		return nil, false, err
	}
	positions := map[string]int{}
	for i, config := range doc.Properties.IPConfigurations {
		positions[nicbindings.Fold(config.Name)] = i
	}
	for n, link := range slices.Concat(step.Remove, step.Add) {
		wanted := n >= len(step.Remove)
		i, found := positions[link.IPConfiguration]
		if !found && wanted {
			return nil, false, lbStaleError{fmt.Errorf("its IP configuration %s is gone", link.IPConfiguration)}
		}
		if !found {
			continue
		}
		var edited bool
		if configs[i], edited, err = nicSetLink(configs[i], link, lb.Targets[link.Target].ID, wanted); err != nil {
			return nil, false, err
		}
		changed = changed || edited
	}
	body, err = rawjson.With(doc.whole, configs, "properties", "ipConfigurations")
	return body, changed, err
}

// nicSetLink puts a link into an IP configuration or takes it out, and reports whether it had to.
func nicSetLink(config rawjson.Object, link nicbindings.Link, targetID string, wanted bool) (rawjson.Object, bool, error) {
	list := "loadBalancerBackendAddressPools"
	if link.IsNATRule() {
		list = "loadBalancerInboundNatRules"
	}
	references, err := rawjson.Get[[]rawjson.Object](config, "properties", list)
	if err != nil {
		return nil, false, err
	}
	isTarget := func(reference rawjson.Object) bool {
		id, err := rawjson.Get[string](reference, "id")
		return err == nil && nicbindings.Fold(id) == link.Target
	}
	if slices.ContainsFunc(references, isTarget) == wanted {
		return config, false, nil
	}
	references = slices.DeleteFunc(references, isTarget)
	if wanted {
		reference, err := rawjson.With(nil, targetID, "id")
		if err != nil {
			return nil, false, err
		}
		references = append(references, reference)
	}
	config, err = rawjson.With(config, references, "properties", list)
	return config, true, err
}
