package transport_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

func TestLogShowsTheRequestAndNoSecret(t *testing.T) {
	var agent string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			t.Error("the redirect was followed")
		}
		agent = r.UserAgent()
		w.Header().Set("Location", "/elsewhere?sig=secret")
		w.WriteHeader(http.StatusTemporaryRedirect)
		_, _ = io.WriteString(w, "secret")
	}))
	defer server.Close()
	var logged bytes.Buffer
	req, _ := http.NewRequestWithContext(tflogtest.RootLogger(t.Context(), &logged), http.MethodPost,
		server.URL+"/token?api-version=1&sig=secret", strings.NewReader("client_secret=secret"))
	req.Header.Set("Authorization", "Bearer secret")
	req.Header.Set("X-Identity-Header", "secret")
	resp, err := transport.NewClient("1.2.3").Do(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if !strings.HasPrefix(agent, "terraform-provider-inorder/1.2.3") {
		t.Errorf("the user agent is %q", agent)
	}
	if text := logged.String(); strings.Contains(text, "secret") || !strings.Contains(text, "/token?api-version=1") ||
		!strings.Contains(text, "307") {
		t.Errorf("the log is %s", text)
	}
}

func TestSSLCertFileIsTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	// This request makes Go load the system's roots for good, so that only the provider's own
	// reading of the variable can make the next one succeed, as on macOS.
	t.Setenv("SSL_CERT_FILE", "")
	_, err := transport.NewClient("test").Get(server.URL)
	if err == nil || await.IsTransient(transport.Classify(err)) {
		t.Fatalf("an untrusted server should fail for good: %v", err)
	}

	file := filepath.Join(t.TempDir(), "root.pem")
	err = os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", file)
	resp, err := transport.NewClient("test").Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
}

func TestCheckHost(t *testing.T) {
	endpoint, _ := url.Parse("https://arm.example/")
	for target, allowed := range map[string]bool{
		"https://ARM.example:443/x": true, "http://arm.example/x": false, "https://arm.example:8443/x": false,
		"https://arm.example.other.example/x": false, "https://arm.example@other.example/x": false,
	} {
		parsed, _ := url.Parse(target)
		if err := transport.CheckHost(parsed, endpoint); (err == nil) != allowed {
			t.Errorf("%s: %v", target, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "7": 7 * time.Second, "-1": 0, "soon": 0, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour,
	} {
		if got := transport.RetryAfter(http.Header{"Retry-After": {value}}); got > want || got < want*9/10 {
			t.Errorf("%q: %v, want %v", value, got, want)
		}
	}
}
