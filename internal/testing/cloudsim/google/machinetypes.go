package google

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// The names here are real. Which zone has which type is made up.
var (
	regionZones = map[string][]string{
		Region:         {"us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"},
		"us-east1":     {"us-east1-b", "us-east1-c", "us-east1-d"},
		"europe-west1": {"europe-west1-b", "europe-west1-c", "europe-west1-d"},
		"asia-east1":   {"asia-east1-a", "asia-east1-b", "asia-east1-c"},
	}
	rareMachineZones = map[string][]string{
		"n1-megamem-96":   {"us-east1-b", "europe-west1-d"},
		"n1-ultramem-40":  {"us-central1-a", "us-central1-b", "us-east1-b"},
		"n1-ultramem-80":  {"us-central1-a", "us-central1-b", "us-east1-b"},
		"n1-ultramem-160": {"us-central1-a", "us-east1-b"},
		"g2-standard-4":   {"us-central1-a", "us-central1-c"},
	}
	acceleratorZones = map[string][]string{
		"nvidia-tesla-t4": {"us-central1-a", "us-central1-b", "us-central1-f", "us-east1-c", "asia-east1-a"},
		"nvidia-l4":       {"us-central1-a", "us-central1-c"},
	}
)

var machineCustomForm = regexp.MustCompile(`^(\w+-)?custom-\w+-\d+(-ext)?$`)

// machineCatalog returns the zones of each predefined machine type.
func (c *Cloud) machineCatalog() map[string][]string {
	everywhere := slices.Concat(slices.Collect(maps.Values(regionZones))...)
	catalog := map[string][]string{
		"e2-micro":      everywhere,
		"e2-small":      everywhere,
		"e2-medium":     everywhere,
		"n1-standard-1": everywhere,
	}
	for _, family := range []string{"e2", "n1", "n2", "n2d"} {
		for _, shape := range []string{"standard", "highmem"} {
			for cpus := 2; cpus <= 16; cpus *= 2 {
				catalog[family+"-"+shape+"-"+strconv.Itoa(cpus)] = everywhere
			}
		}
	}
	maps.Copy(catalog, rareMachineZones)
	maps.Copy(catalog, c.networks.machineZones)
	return catalog
}

// zoneLacksMachineType is false for a zone that the simulator knows nothing of.
func (c *Cloud) zoneLacksMachineType(zone, machineType string) bool {
	catalog := c.machineCatalog()
	if custom := machineCustomForm.FindStringSubmatch(machineType); custom != nil {
		family := strings.TrimSuffix(custom[1], "-")
		if family == "" {
			family = "n1"
		}
		machineType = family + "-standard-4"
	}
	return slices.Contains(catalog["e2-medium"], zone) && !slices.Contains(catalog[machineType], zone)
}

func typeDocs(project, collection string, catalog map[string][]string) []core.Doc {
	var docs []core.Doc
	for name, zones := range catalog {
		for _, zone := range zones {
			zoneLink := linkBase + "projects/" + project + "/zones/" + zone
			doc := core.Doc{
				"kind":     "compute#" + strings.TrimSuffix(collection, "s"),
				"name":     name,
				"zone":     zoneLink,
				"selfLink": zoneLink + "/" + collection + "/" + name,
			}
			// A machine type gives its zone by name, an accelerator type by link.
			if collection == "machineTypes" {
				doc["zone"] = zone
			}
			docs = append(docs, doc)
		}
	}
	return docs
}

func (c *Cloud) getRegion(r call) core.Reply {
	project := "projects/" + r.vars["project"]
	id := project + "/regions/" + r.vars["region"]
	var zones []string
	for _, zone := range regionZones[r.vars["region"]] {
		zones = append(zones, linkBase+project+"/zones/"+zone)
	}
	if zones == nil {
		return computeNotFound(id)
	}
	return core.OK(c.respellLinks(core.Doc{
		"kind":     "compute#region",
		"name":     r.vars["region"],
		"selfLink": linkBase + id,
		"status":   "UP",
		"zones":    zones,
	}))
}

// OfferMachineType sets the zones that have a machine type.
func (c *Cloud) OfferMachineType(name string, zones ...string) {
	c.Lock()
	defer c.Unlock()
	c.networks.machineZones[name] = zones
}
