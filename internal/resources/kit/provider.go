package kit

import (
	"sync"
	"sync/atomic"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/google"
)

// Provider is what one provider configuration shares among its resources. Terraform starts a new
// one for each plan and each apply.
type Provider struct {
	Azure  *azure.Client
	Google *google.Client
	// Release is the provider's argument: the keys of entries to leave in place, by their parent's id.
	Release map[string][]string

	// applying is set by the first create, update or delete. Nothing else tells an apply from a plan.
	applying atomic.Bool
	// ledgers holds a *ledger for the name of each resource type.
	ledgers sync.Map
}
