package azure

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// Reasons that rule health gives. Of those that begin with Up, only ProbeSuccess is the truth.
const (
	ProbeSuccess   = "Up_Probe_Success"
	ProbeTimeout   = "Down_Probe_TcpProbeTimeout"
	ProbeFailing   = "Up_Probe_ApproachingUnhealthyThreshold"
	ProbeAllDown   = "Up_Probe_AllDownIsUp"
	ProbeForcedUp  = "Up_Admin"
	ProbeNotYetRun = "NA"
)

// Guest is what runs inside a VM, as a probe sees it.
type Guest struct {
	// Off gives readings with empty values.
	Off bool
	// Fault is the reason given while the guest does not serve. A reimage cures it.
	Fault string
	// AfterReimage is one reason for each reading that follows a reimage, before the guest serves
	// again. ProbeSuccess among them is a stale reading.
	AfterReimage []string
	// BrokenBy is user data with which a reimaged guest never serves.
	BrokenBy string
	// URLStatus, if set, is what its health URL answers while it serves. A probe does not see it.
	URLStatus int
	// LooksIdle keeps a running reimage out of the VM's provisioning state.
	LooksIdle bool
}

// ChangeGuest edits a VM's guest.
func (c *Cloud) ChangeGuest(vmID string, edit func(*Guest)) {
	c.Lock()
	defer c.Unlock()
	edit(&c.machine(vmID).Guest)
}

// reading returns the reason that the next health reading gives.
func (m *machine) reading() string {
	switch {
	case m.reimaging > 0:
		return ProbeTimeout
	case m.Off:
		return ""
	case len(m.coming) > 0:
		reason := m.coming[0]
		m.coming = m.coming[1:]
		return reason
	case m.Fault != "":
		return m.Fault
	}
	return ProbeSuccess
}

// GuestStatus is the HTTP status of a VM's own health URL, or 0 if nothing listens there. Unlike a
// load balancer, it never shows the past.
func (c *Cloud) GuestStatus(vmID string) int {
	c.Lock()
	defer c.Unlock()
	c.FinishDue()
	m := c.machine(vmID)
	if c.Load(vmID) == nil || m.Off || m.reimaging > 0 {
		return 0
	}
	if booting := len(m.coming) > 0; m.reading() != ProbeSuccess || booting {
		return http.StatusServiceUnavailable
	}
	return cmp.Or(m.URLStatus, http.StatusOK)
}

// ruleHealth answers 202, with the reading at the Location URL.
func (c *Cloud) ruleHealth(r call) core.Reply {
	rules := c.Load(r.root).List("properties.loadBalancingRules")
	i := slices.IndexFunc(rules, func(rule core.Doc) bool { return strings.EqualFold(rule.Str("name"), r.name) })
	if i < 0 {
		return notFound(r.id)
	}
	if !rules[i].Has("properties.probe") {
		return *invalid("BadRequest", "Health status is not supported for the rule %s, which has no probe.", r.name)
	}
	pools := append(rules[i].List("properties.backendAddressPools"), rules[i].Obj("properties.backendAddressPool"))
	addresses, up := []core.Doc{}, 0
	for _, nicID := range c.Under("/networkInterfaces/") {
		nic := c.Load(nicID)
		for _, config := range nic.List("properties.ipConfigurations") {
			if !healthSharesPool(config.List("properties.loadBalancerBackendAddressPools"), pools) {
				continue
			}
			reason := ProbeTimeout
			if vmID := nic.Str("properties.virtualMachine.id"); c.Load(vmID) != nil {
				reason = c.machine(vmID).reading()
			}
			state, _, _ := strings.Cut(strings.Replace(reason, ProbeNotYetRun, "Down", 1), "_")
			if state == "Up" {
				up++
			}
			addresses = append(addresses, core.Doc{
				"ipAddress": config.Str("properties.privateIPAddress"), "networkInterfaceIPConfigurationId": config.Str("id"),
				"state": state, "reason": reason,
			})
		}
	}
	// A reading changes nothing, so scripts for operations pass it by.
	instant := *r.Request
	instant.Instant, r.Request = true, &instant
	op := c.startOperation(r, r.id, func(string) {})
	op.result = core.Doc{"up": up, "down": len(addresses) - up, "loadBalancerBackendAddresses": addresses}
	return core.Reply{Status: http.StatusAccepted, Header: http.Header{"Location": op.header["Location"]}}
}

func healthSharesPool(a, b []core.Doc) bool {
	return slices.ContainsFunc(a, func(pool core.Doc) bool {
		return slices.ContainsFunc(b, func(other core.Doc) bool { return strings.EqualFold(pool.Str("id"), other.Str("id")) })
	})
}
