package resources

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

type urlMapModel struct {
	ID             types.String   `tfsdk:"id"`
	URLMapID       types.String   `tfsdk:"url_map_id"`
	DefaultService types.String   `tfsdk:"default_service"`
	Hosts          types.Map      `tfsdk:"hosts"`
	OutdatedHosts  types.List     `tfsdk:"outdated_hosts"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`
}

var urlMapHostType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"default_service": types.StringType,
	"paths":           types.MapType{ElemType: types.StringType},
}}

// urlMapSpec is a configuration, plan or state as routes. The zero value has no map and no routes.
type urlMapSpec struct {
	model urlMapModel
	// id is zero while the map is unknown.
	id     urlmap.ID
	routes urlmap.Routes
	// hostKeys and texts keep the user's spelling of each host and route.
	hostKeys map[string]string
	texts    map[urlmap.Route]urlMapText
	// unknownHosts holds the hosts whose set of routes is not known yet.
	unknownHosts map[string]bool
}

type urlMapText struct {
	path    string
	backend types.String
}

type urlMapSource interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

// loadURLMapSpec reads a configuration or plan, and reports every fault in it.
func loadURLMapSpec(ctx context.Context, from urlMapSource, diags *diag.Diagnostics) urlMapSpec {
	s := loadURLMapModel(ctx, from, diags)
	s.parse(diags)
	return s
}

// loadURLMapState reads a state. It holds what the cloud showed, which need not be valid input.
func loadURLMapState(ctx context.Context, from urlMapSource, diags *diag.Diagnostics) urlMapSpec {
	s := loadURLMapModel(ctx, from, diags)
	s.parse(&diag.Diagnostics{})
	return s
}

func loadURLMapModel(ctx context.Context, from urlMapSource, diags *diag.Diagnostics) urlMapSpec {
	s := urlMapSpec{routes: urlmap.Routes{}, hostKeys: map[string]string{}, texts: map[urlmap.Route]urlMapText{}, unknownHosts: map[string]bool{}}
	diags.Append(from.Get(ctx, &s.model)...)
	// The attribute's own validator reports an id that does not parse.
	s.id, _ = urlmap.ParseID(s.model.URLMapID.ValueString())
	return s
}

func (s urlMapSpec) parse(diags *diag.Diagnostics) {
	if !s.model.DefaultService.IsNull() {
		s.parseRoute(urlmap.Route{}, urlMapText{backend: s.model.DefaultService}, diags)
	}
	hosts := s.model.Hosts.Elements()
	if len(hosts) > urlmap.MaxHosts {
		diags.AddAttributeError(path.Root("hosts"), "Too many hosts",
			fmt.Sprintf("There are %d, and no URL map holds more than %d. Use a wildcard host, or a second map.", len(hosts), urlmap.MaxHosts))
	}
	for _, key := range slices.Sorted(maps.Keys(hosts)) {
		at := path.Root("hosts").AtMapKey(key)
		host, err := urlmap.ParseHost(key)
		if err != nil {
			diags.AddAttributeError(at, "Invalid host", sentence(err.Error()))
			host = key
		}
		if other, repeated := s.hostKeys[host]; repeated {
			diags.AddAttributeError(at, "Repeated host", fmt.Sprintf("%q and %q are the same host. Merge the two.", other, key))
			continue
		}
		s.hostKeys[host] = key
		object, _ := hosts[key].(types.Object)
		s.parseHost(host, object, at, diags)
	}
}

func (s urlMapSpec) parseHost(host string, object types.Object, at path.Path, diags *diag.Diagnostics) {
	attributes := object.Attributes()
	if backend, _ := attributes["default_service"].(types.String); !backend.IsNull() {
		s.parseRoute(urlmap.Route{Host: host}, urlMapText{backend: backend}, diags)
	}
	paths, _ := attributes["paths"].(types.Map)
	backends := paths.Elements()
	switch {
	case object.IsUnknown() || paths.IsUnknown():
		s.unknownHosts[host] = true
	case paths.IsNull():
		// Terraform drops a misspelt key in silence, which would read as "remove every path".
		diags.AddAttributeError(at, "Missing paths", fmt.Sprintf(
			"Host %q has no paths attribute. Check its spelling, write paths = {} for none, or leave the host out.", host))
	case len(backends) > urlmap.MaxPathsPerHost:
		diags.AddAttributeError(at.AtName("paths"), "Too many paths", fmt.Sprintf(
			"Host %q has %d, and a path matcher holds %d. Merge some under a prefix.", host, len(backends), urlmap.MaxPathsPerHost))
	}
	for _, key := range slices.Sorted(maps.Keys(backends)) {
		pattern, err := urlmap.ParsePath(key)
		if err != nil {
			diags.AddAttributeError(at.AtName("paths").AtMapKey(key), "Invalid path", sentence(err.Error()))
			if pattern = key; key == "" {
				continue
			}
		}
		route := urlmap.Route{Host: host, Path: pattern}
		if other, repeated := s.texts[route]; repeated {
			diags.AddAttributeError(s.at(route), "Repeated path", fmt.Sprintf("%q and %q are the same path. Keep one.", other.path, key))
		}
		backend, _ := backends[key].(types.String)
		s.parseRoute(route, urlMapText{path: key, backend: backend}, diags)
	}
}

func (s urlMapSpec) parseRoute(route urlmap.Route, text urlMapText, diags *diag.Diagnostics) {
	s.texts[route] = text
	backend, err := urlmap.ParseBackend(text.backend.ValueString(), s.id)
	switch {
	case text.backend.IsUnknown():
		backend = urlmap.Unknown
	case text.backend.IsNull():
		diags.AddAttributeError(s.at(route), "Invalid backend", fmt.Sprintf("The backend of %s is null. Give one, or leave the path out.", route))
	case err != nil:
		diags.AddAttributeError(s.at(route), "Invalid backend", sentence(err.Error()))
		backend = urlmap.Backend(text.backend.ValueString())
	}
	s.routes[route] = backend
}

// at returns the attribute of a route, or the nearest one above it that is set.
func (s urlMapSpec) at(route urlmap.Route) path.Path {
	key, hasHost := s.hostKeys[route.Host]
	text, hasRoute := s.texts[route]
	host := path.Root("hosts").AtMapKey(key)
	switch {
	case route == urlmap.Route{}:
		return path.Root("default_service")
	case !hasHost:
		return path.Root("hosts")
	case !hasRoute:
		return host
	case route.Path == "":
		return host.AtName("default_service")
	}
	return host.AtName("paths").AtMapKey(text.path)
}

func (s urlMapSpec) label() string { return "URL map " + s.id.Project + "/" + s.id.Name }

// keys names the routes for a hand-over.
func (s urlMapSpec) keys() []string {
	var keys []string
	for _, route := range s.routes.Sorted() {
		keys = append(keys, route.String())
	}
	return keys
}

func (s urlMapSpec) outdated() []string {
	var hosts []string
	for _, element := range s.model.OutdatedHosts.Elements() {
		host, _ := element.(types.String)
		hosts = append(hosts, host.ValueString())
	}
	return hosts
}

func (s urlMapSpec) known() bool {
	return !s.model.Hosts.IsUnknown() && len(s.unknownHosts) == 0 && !slices.Contains(slices.Collect(maps.Values(s.routes)), urlmap.Unknown)
}

// differsFrom reports whether going from owned to s may be more than a change of spelling.
func (s urlMapSpec) differsFrom(owned urlMapSpec) bool {
	return s.id != owned.id || !s.known() || !maps.Equal(s.routes, owned.routes) || len(owned.outdated()) > 0
}

// assuming returns s with the owned routes standing in for sets of routes that are not known
// yet, so that a plan does not announce their removal.
func (s urlMapSpec) assuming(owned urlMapSpec) urlMapSpec {
	s.routes = maps.Clone(s.routes)
	for route, backend := range owned.routes {
		if _, given := s.routes[route]; !given && route.Host != "" && (s.model.Hosts.IsUnknown() || s.unknownHosts[route.Host]) {
			s.routes[route] = backend
		}
	}
	return s
}

// applied returns the state once a plan has been carried out.
func (s urlMapSpec) applied() urlMapModel {
	s.model.ID = types.StringValue(s.id.String())
	return s.model
}

// observed returns the state that a map shows for the routes of s, in the user's spelling
// wherever that means the same.
func (s urlMapSpec) observed(existing urlmap.Map) urlMapModel {
	found := existing.Find(s.routes)
	value := func(route urlmap.Route) types.String {
		backend, ok := found[route]
		switch {
		case !ok:
			return types.StringNull()
		case backend == s.routes[route]:
			return s.texts[route].backend
		}
		return types.StringValue(string(backend))
	}

	paths := map[string]map[string]attr.Value{}
	for host := range s.hostKeys {
		paths[host] = map[string]attr.Value{}
	}
	for route := range found {
		if route.Path != "" {
			paths[route.Host][s.texts[route].path] = value(route)
		}
	}
	hosts := map[string]attr.Value{}
	for host, key := range s.hostKeys {
		hosts[key] = types.ObjectValueMust(urlMapHostType.AttrTypes, map[string]attr.Value{
			"default_service": value(urlmap.Route{Host: host}),
			"paths":           types.MapValueMust(types.StringType, paths[host]),
		})
	}

	model := s.applied()
	model.DefaultService, model.OutdatedHosts = value(urlmap.Route{}), urlMapStrings(existing.Outdated(found))
	if len(hosts) > 0 {
		model.Hosts = types.MapValueMust(urlMapHostType, hosts)
	}
	return model
}

func urlMapStrings(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}
