//go:build unix

package acctest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// releasedState plans with each state file that a release wrote for Before. Set
// INORDER_NEW_FIXTURE to a version to add one; never change those that exist.
func (s Subject) releasedState(t *testing.T) {
	tf := s.applied(t)
	dir := filepath.Join("testdata", "state")
	if version := os.Getenv("INORDER_NEW_FIXTURE"); version != "" {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, version+".json"), []byte(tf.Read(stateFile)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s holds no state file: run this test once with INORDER_NEW_FIXTURE set to the version", dir)
	}
	for _, file := range files {
		state, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		// The two CLIs give a provider's short address different hosts.
		host := func(state string) string {
			_, rest, _ := strings.Cut(state, `provider[\"`)
			host, _, _ := strings.Cut(rest, "/")
			return host
		}
		tf.File(stateFile, strings.ReplaceAll(string(state), host(string(state)), host(tf.Read(stateFile))))
		tf.PlanEmpty()
	}
}
