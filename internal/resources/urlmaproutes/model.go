package urlmaproutes

import (
	"cmp"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// model is a configuration, plan or state as routes.
type model struct {
	values kit.Value
	// id is zero while the map is unknown.
	id     cloudid.Google
	routes plan.Routes
	// hostKeys and spellings keep the user's spelling of each host and route.
	hostKeys  map[string]string
	spellings map[plan.Route]spelling
	// at is as in plan.Edit.
	at map[plan.Route]finding.Path
	// unknownHosts holds the hosts whose set of routes is not known yet.
	unknownHosts map[string]bool
}

type spelling struct{ path, backend string }

// decoder fills a model, and collects the faults. A value with a fault goes in as it is, because a
// state holds what the cloud showed, which need not be valid input.
type decoder struct {
	model
	found finding.List
}

func (routes) Decode(values kit.Value, _ kit.Private) (model, finding.List) {
	d := decoder{model: model{
		values: values, routes: plan.Routes{}, hostKeys: map[string]string{}, spellings: map[plan.Route]spelling{},
		at: map[plan.Route]finding.Path{}, unknownHosts: map[string]bool{},
	}}
	d.id, _ = plan.ParseID(values.Get("url_map_id").Text()) // The kit reports an id that does not parse.
	if backend := values.Get("default_service"); !backend.IsNull() {
		d.addRoute(plan.Route{}, "", backend, finding.At("default_service"))
	}
	hosts := values.Get("hosts")
	keys := hosts.Keys()
	if len(keys) > plan.MaxHosts {
		d.found.Addf(finding.Invalid, finding.At("hosts"), "Too many hosts",
			"There are %d, and no URL map holds more than %d. Use a wildcard host, or a second map.", len(keys), plan.MaxHosts)
	}
	for _, key := range keys {
		d.addHost(key, hosts.Get(key), finding.At("hosts").Key(key))
	}
	return d.model, d.found
}

func (d *decoder) addHost(key string, object kit.Value, at finding.Path) {
	host, err := plan.ParseHost(key)
	if err != nil {
		d.found.Addf(finding.Invalid, at, "Invalid host", "%s", finding.Sentence(err))
		host = key
	}
	if other, repeated := d.hostKeys[host]; repeated {
		d.found.Addf(finding.Invalid, at, "Repeated host", "%q and %q are the same host. Merge the two.", other, key)
		return
	}
	d.hostKeys[host], d.at[plan.Route{Host: host}] = key, at
	if backend := object.Get("default_service"); object.IsSet() && !backend.IsNull() {
		d.addRoute(plan.Route{Host: host}, "", backend, at.Attribute("default_service"))
	}
	paths := object.Get("paths")
	keys := paths.Keys()
	switch {
	case paths.IsUnknown():
		d.unknownHosts[host] = true
	case paths.IsNull():
		// Terraform drops a misspelt key in silence, which would read as "remove every path".
		d.found.Addf(finding.Invalid, at, "Missing paths",
			"Host %q has no paths attribute. Check its spelling, write paths = {} for none, or leave the host out.", host)
	case len(keys) > plan.MaxPathsPerHost:
		d.found.Addf(finding.Invalid, at.Attribute("paths"), "Too many paths",
			"Host %q has %d, and a path matcher holds %d. Merge some under a prefix.", host, len(keys), plan.MaxPathsPerHost)
	}
	for _, key := range keys {
		d.addPath(host, key, paths.Get(key), at.Attribute("paths").Key(key))
	}
}

func (d *decoder) addPath(host, key string, backend kit.Value, at finding.Path) {
	path, err := plan.ParsePath(key)
	if err != nil {
		d.found.Addf(finding.Invalid, at, "Invalid path", "%s", finding.Sentence(err))
	}
	route := plan.Route{Host: host, Path: cmp.Or(path, key)}
	if other, repeated := d.spellings[route]; repeated && key != "" {
		d.found.Addf(finding.Invalid, at, "Repeated path", "%q and %q are the same path. Keep one.", other.path, key)
	}
	d.addRoute(route, key, backend, at)
}

func (d *decoder) addRoute(route plan.Route, pathKey string, link kit.Value, at finding.Path) {
	backend, err := plan.ParseBackend(link.Text(), d.id)
	switch {
	case link.IsUnknown():
		backend = plan.Unknown
	case link.IsNull():
		d.found.Addf(finding.Invalid, at, "Invalid backend",
			"The backend of %s is null. Give one, or leave the path out.", route)
	case err != nil:
		d.found.Addf(finding.Invalid, at, "Invalid backend", "%s", finding.Sentence(err))
		backend = plan.Backend(link.Text())
	}
	d.routes[route], d.spellings[route], d.at[route] = backend, spelling{pathKey, link.Text()}, at
}

func (routes) Entries(parent string, m model) (entries []kit.Entry) {
	for _, route := range m.routes.Sorted() {
		entry := entryOf(parent, route)
		switch backend := m.routes[route]; {
		case backend != plan.Unknown:
			entry.Content = string(backend)
		case route.Host != "" && route.Path == "":
			// It may turn out null. So may the map's default, but that removes nothing.
			entry.ID = ""
		}
		entries = append(entries, entry)
	}
	if m.values.Get("hosts").IsUnknown() || len(m.unknownHosts) > 0 {
		entries = append(entries, kit.Entry{Parent: parent})
	}
	return entries
}

func entryOf(parent string, route plan.Route) kit.Entry {
	return kit.Entry{Parent: parent, Key: route.Key(), ID: route.Key()}
}

// mayDeclare reports whether a route could be among those that are not known yet.
func (m model) mayDeclare(route plan.Route) bool {
	return route.Host != "" && (m.values.Get("hosts").IsUnknown() || m.unknownHosts[route.Host])
}

// owning returns a state that holds the given routes, in the model's spelling wherever that means the same.
func (m model) owning(owned plan.Routes, outdated []string) kit.Value {
	state := kit.Fields{"id": kit.Text(m.id.String()), "default_service": kit.Null, "outdated_hosts": kit.Texts(outdated)}
	hosts := kit.Fields{}
	hostFields := func(host string) kit.Fields {
		key := cmp.Or(m.hostKeys[host], host)
		if hosts[key] == nil {
			hosts[key], state["hosts"] = kit.Fields{"paths": kit.Fields{}}, hosts
		}
		return hosts[key].(kit.Fields)
	}
	for host := range m.hostKeys {
		hostFields(host)
	}
	for route, backend := range owned {
		link := kit.Text(backend)
		if backend == m.routes[route] {
			link = kit.Text(m.spellings[route].backend)
		}
		switch {
		case route.Host == "":
			state["default_service"] = link
		case route.Path == "":
			hostFields(route.Host)["default_service"] = link
		default:
			hostFields(route.Host)["paths"].(kit.Fields)[cmp.Or(m.spellings[route].path, route.Path)] = link
		}
	}
	return m.values.With(state)
}
