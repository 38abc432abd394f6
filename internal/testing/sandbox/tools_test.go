package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAnUnfinishedDownloadLeavesTheCachedFileWhole(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	download := func(content string, outcome error) func(string) (string, error) {
		return func(dir string) (string, error) {
			file := filepath.Join(dir, "terraform")
			return file, errors.Join(os.WriteFile(file, []byte(content), 0o700), outcome)
		}
	}
	cli, err := fetchInto(cache, download("whole", nil))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := fetchInto(cache, download("wh", errors.New("cut off"))); err == nil {
		t.Error("a failed download was not reported")
	}
	if content, err := os.ReadFile(cli); string(content) != "whole" {
		t.Errorf("the cached file holds %q: %v", content, err)
	}
	if entries, err := os.ReadDir(cache); len(entries) != 1 {
		t.Errorf("the cache holds %v: %v", entries, err)
	}
}
