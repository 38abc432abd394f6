package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/await"
)

// inMemory opens no connection.
type inMemory func() error

func (f inMemory) RoundTrip(*http.Request) (*http.Response, error) {
	if err := f(); err != nil {
		return nil, err
	}
	return httptest.NewRecorder().Result(), nil
}

func clientOver(base http.RoundTripper) *http.Client {
	return &http.Client{Transport: &roundTripper{base: func() (http.RoundTripper, error) { return base, nil }}}
}

// outcome makes a write and names the mark on its error.
func outcome(ctx context.Context, client *http.Client, address string) (string, error) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	resp, err := client.Do(req)
	if err == nil {
		return "answered", resp.Body.Close()
	}
	err = Classify(err)
	switch {
	case await.IsFault(err):
		return "fault", err
	case await.IsTransient(err):
		return "down", err
	}
	return "final", err
}

func TestNothingIsSentOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got, err := outcome(ctx, clientOver(inMemory(func() error { return nil })), "http://127.0.0.1/")
	if got != "final" || !errors.Is(err, context.Canceled) {
		t.Fatal(got, err)
	}
}

func TestAnUnknownNameIsAnOutageOnlyIfItHasAnswered(t *testing.T) {
	unknown := &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}
	var failure error
	client := clientOver(inMemory(func() error { return failure }))
	for _, step := range []struct {
		failure error
		want    string
	}{{unknown, "final"}, {&net.DNSError{IsTimeout: true}, "down"}, {nil, "answered"}, {unknown, "down"}} {
		failure = step.failure
		if got, err := outcome(t.Context(), client, "http://127.0.0.1/"); got != step.want {
			t.Errorf("%s, want %s: %v", got, step.want, err)
		}
	}
}

func TestBrokenExchangesAreMarked(t *testing.T) {
	t.Setenv("SSL_CERT_FILE", "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/dropped":
			panic(http.ErrAbortHandler)
		case "/short":
			w.Header().Set("Content-Length", "100")
		}
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":{"errors":[{"reason":"resourceNotR`)
	}))
	defer server.Close()
	for address, want := range map[string]string{
		server.URL + "/dropped?sig=hidden": "fault", server.URL + "/short": "fault", server.URL + "/clean-cut": "fault",
		strings.Replace(server.URL, "http", "https", 1): "final", strings.Replace(server.URL, "http", "htp", 1): "final",
	} {
		if got, err := outcome(t.Context(), NewClient("test"), address); got != want ||
			strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: %s, want %s: %v", address, got, want, err)
		}
	}
}

func TestAProxysRefusalIsFinalAndItsOutageIsNot(t *testing.T) {
	t.Setenv("SSL_CERT_FILE", "")
	for status, want := range map[int]string{403: "final", 407: "final", 503: "down"} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(proxy.Close)
		base, err := newBase()
		if err != nil {
			t.Fatal(err)
		}
		host := proxy.Listener.Addr().String()
		base.(*http.Transport).Proxy = http.ProxyURL(&url.URL{
			Scheme: "http",
			Host:   host,
			User:   url.UserPassword("u", "hidden"),
		})
		got, err := outcome(t.Context(), clientOver(base), "https://"+host)
		if got != want || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%d: %s, want %s: %v", status, got, want, err)
		}
	}
}

// This test only asks which proxy would be chosen. It sends nothing.
func TestLinkLocalAddressesSkipTheProxy(t *testing.T) {
	choose := sparingMetadata(http.ProxyURL(&url.URL{Host: "127.0.0.1:1"}))
	for host, direct := range map[string]bool{"169.254.0.1": true, "192.0.2.1": false, "arm.example": false} {
		if proxy, err := choose(&http.Request{URL: &url.URL{Host: host}}); err != nil || (proxy == nil) != direct {
			t.Errorf("%s: %v, %v", host, proxy, err)
		}
	}
}
