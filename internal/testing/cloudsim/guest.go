package cloudsim

import (
	"net/http"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

const guestPath = "/guests/"

// HealthURL is where the Azure VM of that name, which need not exist yet, tells its own health.
func (s *Sim) HealthURL(name string) string { return s.plain.URL + guestPath + name }

// serveGuest answers a request to a health URL. That is no call to a cloud, so it is not logged. One
// that carries a credential is refused, so that every test which uses these URLs would show the leak.
func (s *Sim) serveGuest(w http.ResponseWriter, raw *http.Request) bool {
	name, forGuest := strings.CutPrefix(raw.URL.Path, guestPath)
	switch {
	case !forGuest:
	case raw.Header.Get("Authorization") != "":
		write(w, core.Reply{Status: http.StatusBadRequest})
	default:
		write(w, core.Reply{Status: s.Azure.GuestStatus(azure.VMID(name))})
	}
	return forGuest
}
