// Package cloud holds the reads and the apply loop of a VM rollout.
package cloud

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

const (
	// VMType is the resource type of a virtual machine, for cloudid.ParseAzure.
	VMType     = "Microsoft.Compute/virtualMachines"
	vmDiskType = "Microsoft.Compute/disks"
)

type vmDocument struct {
	ID         string `json:"id"`
	ETag       string `json:"etag"`
	Properties struct {
		VMID              string `json:"vmId"`
		ProvisioningState string `json:"provisioningState"`
		UserData          string `json:"userData"`
		NetworkProfile    struct {
			NetworkInterfaces []vmReference `json:"networkInterfaces"`
		} `json:"networkProfile"`
		StorageProfile struct {
			OSDisk struct {
				CreateOption     string      `json:"createOption"`
				DeleteOption     string      `json:"deleteOption"`
				ManagedDisk      vmReference `json:"managedDisk"`
				DiffDiskSettings *struct{}   `json:"diffDiskSettings"`
			} `json:"osDisk"`
		} `json:"storageProfile"`
	} `json:"properties"`
}

type vmReference struct {
	ID string `json:"id"`
}

// machine has only the id of its disk.
func (d vmDocument) machine(id cloudid.Azure) vmrollout.Machine {
	p, osDisk := d.Properties, d.Properties.StorageProfile.OSDisk
	m := vmrollout.Machine{
		ID: id.String(), Instance: strings.ToLower(p.VMID),
		Busy: azure.CheckSettled(id, p.ProvisioningState) != nil, Failed: p.ProvisioningState == "Failed",
		DeletesDisk: strings.EqualFold(osDisk.DeleteOption, "Delete"), FromImage: strings.EqualFold(osDisk.CreateOption, "FromImage"),
	}
	m.UserData, _ = vmrollout.UserData(p.UserData) // what does not parse is not what anyone desires
	if osDisk.DiffDiskSettings == nil {
		m.Disk.ID = osDisk.ManagedDisk.ID
	}
	for _, nic := range p.NetworkProfile.NetworkInterfaces {
		m.NICs = append(m.NICs, nic.ID)
	}
	return m
}

// MachineSurvey reads a group of machines, their OS disks and the disks that those replaced.
type MachineSurvey struct {
	client   *azure.Client
	machines []string
	// leads are disks to start from, beside the ones in place: from state, and from earlier looks.
	leads map[string]string
	// settled holds former disks that have no note, which need not be read again unless written.
	settled map[string]vmrollout.Disk
	etags   map[string]string
}

// SurveyMachines prepares to read machines. disks are OS disks that they had earlier.
func SurveyMachines(c *azure.Client, machines, disks []string) *MachineSurvey {
	s := &MachineSurvey{client: c, machines: machines, leads: map[string]string{}, settled: map[string]vmrollout.Disk{}, etags: map[string]string{}}
	for _, id := range disks {
		s.leads[vmrollout.Key(id)] = id
	}
	return s
}

// Look reads the cloud. Machines and disks that Azure does not have are left out.
func (s *MachineSurvey) Look(ctx context.Context) (vmrollout.Existing, error) {
	existing := vmrollout.Existing{Machines: map[string]vmrollout.Machine{}}
	var queue []string
	visited := map[string]bool{}
	for _, id := range s.machines {
		m, err := s.readMachine(ctx, id)
		if azure.IsNotFound(err) {
			continue
		} else if err != nil {
			return vmrollout.Existing{}, err
		}
		existing.Machines[vmrollout.Key(id)] = m
		if key := vmrollout.Key(m.Disk.ID); key != "" {
			visited[key], s.leads[key] = true, m.Disk.ID
			queue = append(queue, m.Disk.Links()...)
		}
	}
	for _, id := range s.leads {
		queue = append(queue, id)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if visited[vmrollout.Key(id)] {
			continue
		}
		visited[vmrollout.Key(id)] = true
		disk, err := s.readFormerDisk(ctx, id)
		if err != nil {
			return vmrollout.Existing{}, err
		}
		if disk.ID != "" {
			existing.Former, queue = append(existing.Former, disk), append(queue, disk.Links()...)
		}
	}
	return existing, nil
}

// readMachine reads the machine again if its disk is missing, since a reimage can delete that
// between the two reads. Only the machine's own not-found is returned as one.
func (s *MachineSurvey) readMachine(ctx context.Context, text string) (vmrollout.Machine, error) {
	id, err := cloudid.ParseAzure(text, VMType)
	if err != nil {
		return vmrollout.Machine{}, err
	}
	for missing := ""; ; {
		var doc vmDocument
		if err := s.client.Get(ctx, azure.Request{ID: id, Query: url.Values{"$expand": {"userData"}}}, &doc); err != nil {
			return vmrollout.Machine{}, err
		}
		m := doc.machine(id)
		if s.etags[id.Key()] = doc.ETag; m.Disk.ID == "" {
			return m, nil
		}
		diskID, err := cloudid.ParseAzure(m.Disk.ID, vmDiskType)
		if err != nil {
			return m, err
		}
		switch m.Disk, err = readVMDisk(ctx, s.client, diskID); {
		case !azure.IsNotFound(err):
			return m, err
		case m.Busy:
			m.Disk.ID = diskID.String()
			return m, nil
		case missing == diskID.Key():
			return m, fmt.Errorf("the OS disk of %s, %s, cannot be found", id.Label(), diskID.Label())
		}
		missing = diskID.Key()
	}
}

// readFormerDisk returns the zero Disk for one that is gone, or a link that someone has garbled.
func (s *MachineSurvey) readFormerDisk(ctx context.Context, id string) (vmrollout.Disk, error) {
	if disk, ok := s.settled[vmrollout.Key(id)]; ok {
		return disk, nil
	}
	var disk vmrollout.Disk
	if parsed, invalid := cloudid.ParseAzure(id, vmDiskType); invalid == nil {
		var err error
		if disk, err = readVMDisk(ctx, s.client, parsed); err != nil && !azure.IsNotFound(err) {
			return disk, err
		}
	}
	if !disk.HasNote() && !disk.Attached {
		s.settled[vmrollout.Key(id)] = disk
	}
	return disk, nil
}

func readVMDisk(ctx context.Context, c *azure.Client, id cloudid.Azure) (vmrollout.Disk, error) {
	reply, err := azure.Read(ctx, c, id, armcompute.NewDisksClient,
		func(disks *armcompute.DisksClient) (armcompute.DisksClientGetResponse, error) {
			return disks.Get(ctx, id.ResourceGroup(), id.Name(), nil)
		})
	if err != nil {
		return vmrollout.Disk{}, err
	}
	uid := strings.ToLower(azure.Value(azure.Value(reply.Properties).UniqueID))
	if uid == "" {
		return vmrollout.Disk{}, fmt.Errorf("the disk %s has no uniqueId, so it cannot be told from another", id.Label())
	}
	disk := vmrollout.Disk{
		ID: id.String(), UID: uid, Attached: azure.Value(reply.ManagedBy) != "", Tags: map[string]string{},
	}
	for name, value := range reply.Tags {
		disk.Tags[strings.ToLower(name)] = azure.Value(value)
	}
	return disk, nil
}
