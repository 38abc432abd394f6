// Package recording reads real request and response pairs for tests. They belong to other
// projects, so they are kept outside this one.
package recording

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Exchange is one recorded request and its response.
type Exchange struct {
	Method          string            `json:"method"`
	URL             string            `json:"url"`
	RequestHeaders  map[string]string `json:"request_headers"`
	RequestBody     json.RawMessage   `json:"request_body"`
	Status          int               `json:"status"`
	ResponseHeaders map[string]string `json:"response_headers"`
	ResponseBody    json.RawMessage   `json:"response_body"`
}

// Load returns the exchanges of a recording such as "azure/nsg-put-replaces-rules". It looks in
// INORDER_RECORDINGS, or else in shared/recordings beside the checkout, and skips the test where
// there are no recordings.
func Load(t testing.TB, name string) []Exchange {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	dir := cmp.Or(os.Getenv("INORDER_RECORDINGS"), filepath.Join(source, "../../../../../shared/recordings"))
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no recordings: %v", err)
	}
	text, err := os.ReadFile(filepath.Join(dir, name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct{ Exchanges []Exchange }
	if err := json.Unmarshal(text, &file); err != nil || len(file.Exchanges) == 0 {
		t.Fatalf("%s holds no exchanges: %v", name, err)
	}
	return file.Exchanges
}
