package health

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

func TestEveryAddressMustBeHealthy(t *testing.T) {
	m := Member{NICs: []string{"/NIC/one", "/nic/two", "/nic/unbalanced"}}
	for want, answer := range map[string]reasons{
		gate.Healthy: {"/nic/one": {gate.Healthy}, "/nic/two": {gate.Healthy}},
		"NA":         {"/nic/one": {gate.Healthy, "NA"}},
		"":           {"/nic/one": {gate.Healthy}, "/nic/two": {""}},
	} {
		if got := answer.of(m); got != want {
			t.Errorf("reason = %q, want %q", got, want)
		}
	}
}

func TestURLs(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/up", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("/down", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	mux.Handle("/moved", http.RedirectHandler("/up", http.StatusFound))
	mux.HandleFunc("/cut", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(mux)
	defer server.Close()
	for path, want := range map[string]gate.Status{
		"/up":    {Reason: gate.Healthy},
		"/down":  {Reason: "its URL answers 503"},
		"/moved": {Reason: "its URL answers 302", MayServe: true},
		"/cut":   {Reason: "its URL cannot be reached", MayServe: true},
	} {
		want.Current = true
		reading, err := Ask(t.Context(), nil, cloudid.Azure{}, []Member{{Name: "a", URL: server.URL + path}})
		if err != nil || reading["a"] != want {
			t.Errorf("%s: %v, %v, want %v", path, reading, err, want)
		}
	}
}
