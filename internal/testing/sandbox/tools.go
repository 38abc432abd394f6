// Package sandbox runs Terraform against the simulator in a clean environment, for the tests,
// the demo and the benchmark.
package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/fs"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// terraformVersion is fetched when the machine has no Terraform.
const terraformVersion = "1.15.5"

// Tools are the programs that a Workspace runs.
type Tools struct {
	// CLI is terraform or tofu.
	CLI string
	// Providers maps a source address to the folder that holds its executable.
	Providers map[string]string
}

// FindTools takes the CLI from INORDER_TERRAFORM or the PATH, or else fetches Terraform. It takes
// inorder from providerDir, and the peers from the filesystem mirror at INORDER_PEERS, if any.
func FindTools(ctx context.Context, providerDir string) (Tools, error) {
	providerDir, err := filepath.Abs(providerDir)
	if err != nil {
		return Tools{}, err
	}
	tools := Tools{Providers: map[string]string{"inorder/inorder": providerDir}}
	if mirror := os.Getenv("INORDER_PEERS"); mirror != "" {
		for _, peer := range []string{"hashicorp/azurerm", "hashicorp/google"} {
			dirs, err := filepath.Glob(filepath.Join(mirror, "*", peer, "*", runtime.GOOS+"_"+runtime.GOARCH))
			if err != nil || len(dirs) == 0 {
				return Tools{}, fmt.Errorf("the mirror at INORDER_PEERS (%s) does not hold %s", mirror, peer)
			}
			if tools.Providers[peer], err = filepath.Abs(dirs[len(dirs)-1]); err != nil {
				return Tools{}, err
			}
		}
	}
	tools.CLI, err = findCLI(ctx)
	return tools, err
}

// HasPeers reports whether azurerm and google were found.
func (t Tools) HasPeers() bool { return len(t.Providers) > 1 }

func findCLI(ctx context.Context) (string, error) {
	if name := os.Getenv("INORDER_TERRAFORM"); name != "" {
		cli, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("INORDER_TERRAFORM: %w", err)
		}
		// Commands run in their workspace's folder.
		return filepath.Abs(cli)
	}
	// The search runs "terraform version", which would ask HashiCorp for news.
	if err := os.Setenv("CHECKPOINT_DISABLE", "1"); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "inorder", "terraform-"+terraformVersion)
	installed := fs.Version{
		Product: product.Terraform, ExtraPaths: []string{cache},
		Constraints: version.MustConstraints(version.NewConstraint(">= 1.11")),
	}
	if cli, err := installed.Find(ctx); err == nil {
		return cli, nil
	}
	fmt.Fprintf(os.Stderr, "Found no Terraform 1.11 or later. Fetching %s into %s.\n", terraformVersion, cache)
	cli, err := fetchInto(cache, func(dir string) (string, error) {
		// The default timeout, 30 s, is too short for a slow link.
		release := releases.ExactVersion{
			Product: product.Terraform, Version: version.Must(version.NewVersion(terraformVersion)),
			InstallDir: dir, Timeout: 15 * time.Minute,
		}
		return release.Install(ctx)
	})
	if err != nil {
		return "", fmt.Errorf("could not fetch Terraform; install it, or set INORDER_TERRAFORM to tofu or to a path: %w", err)
	}
	return cli, nil
}

// fetchInto moves a download into cache once it is whole. The tests of several packages fetch at
// once, and one may be running the file while another is still writing.
func fetchInto(cache string, download func(dir string) (file string, err error)) (string, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(cache, "download")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	file, err := download(dir)
	if err != nil {
		return "", err
	}
	cached := filepath.Join(cache, filepath.Base(file))
	return cached, os.Rename(file, cached)
}
