package protocol

import (
	"context"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// only is the name of a Resource's instance.
const only = "it"

// Resource is a Workspace with one instance, so its methods take no name.
type Resource struct{ Workspace }

// NewResource returns a resource that has no state yet.
func NewResource(sim *cloudsim.Sim, typeName string) *Resource {
	return &Resource{*NewWorkspace(sim, typeName, 0)}
}

// State returns the attributes in state, or nil.
func (r *Resource) State() core.Doc { return r.Workspace.State(only) }

// Forget removes the resource from state.
func (r *Resource) Forget() { r.objects = nil }

// Taint marks the resource for replacement.
func (r *Resource) Taint() { r.Workspace.Taint(only) }

// Tainted reports whether the resource is marked for replacement.
func (r *Resource) Tainted() bool { return r.Workspace.Tainted(only) }

// Import puts the object with that import id into state.
func (r *Resource) Import(ctx context.Context, id string) error {
	return r.Workspace.Import(ctx, only, id)
}

// Converge plans and applies. A nil config destroys.
func (r *Resource) Converge(ctx context.Context, config Config) error {
	return r.Workspace.Converge(ctx, Module{Resources: map[string]Config{only: config}})
}

// Plan validates, refreshes and plans. A nil config plans to destroy. State is not changed.
func (r *Resource) Plan(ctx context.Context, config Config) (*Plan, error) {
	return r.Workspace.Plan(ctx, Module{Resources: map[string]Config{only: config}})
}

// PlanReplace is Plan with -replace.
func (r *Resource) PlanReplace(ctx context.Context, config Config) (*Plan, error) {
	return r.Workspace.Plan(ctx, Module{Resources: map[string]Config{only: config}, Replace: []string{only}})
}

// Planned returns the attributes that the plan of a Resource gives it.
func (p *Plan) Planned() core.Doc { return p.PlannedFor(only) }
