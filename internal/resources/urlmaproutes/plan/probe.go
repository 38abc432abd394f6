package plan

import (
	"slices"
	"strings"
)

// Google may not check the health of a backend service that no load balancer uses. A probe makes the
// map use one: it is a host with a random name under .invalid, whose default is that service.

const probeDescription = "Added by inorder until the health of its backend is known."

const probeDomain = ".invalid"

// IsProbe tells a probe's host from the other outdated hosts.
func IsProbe(host string) bool { return strings.HasSuffix(host, probeDomain) }

// Probes gives the backend of each probe, by host.
func (m Map) Probes() map[string]Backend {
	probes := map[string]Backend{}
	for _, matcher := range m.Matchers {
		if matcher.Description != probeDescription {
			continue
		}
		if i := m.ruleFor(matcher.Name); i >= 0 && len(m.HostRules[i].Hosts) == 1 {
			probes[m.HostRules[i].Hosts[0]] = matcher.Default.Backend
		}
	}
	return probes
}

// WithProbe adds a probe. token is a random DNS label, so that no client can guess the host.
func (m Map) WithProbe(backend Backend, token string) Map {
	host := token + probeDomain
	matcher := Matcher{Name: m.freeName(host), Description: probeDescription, Default: Action{Backend: backend}}
	m.Matchers = append(slices.Clone(m.Matchers), matcher)
	m.HostRules = append(slices.Clone(m.HostRules),
		HostRule{Hosts: []string{host}, Matcher: matcher.Name, Description: addedRule})
	return m
}

// WithoutProbes removes the probes that drop picks, and returns their backends.
func (m Map) WithoutProbes(drop func(host string, backend Backend) bool) (rest Map, dropped []Backend) {
	for host, backend := range m.Probes() {
		if drop(host, backend) {
			m.HostRules, m.Matchers = slices.Clone(m.HostRules), slices.Clone(m.Matchers)
			matcher := m.HostRules[m.ruleOf(host)].Matcher
			m.removeHost(host)
			m.dropIfUnused(matcher)
			dropped = append(dropped, backend)
		}
	}
	slices.Sort(dropped)
	return m, dropped
}
