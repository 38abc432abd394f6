//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

// The system reports one peak for Terraform and its providers together. To get a provider's own,
// Terraform is given this program in its place, which runs the real one and logs its peak.

const (
	meterLog   = "INORDER_BENCH_PEAKS"
	realSuffix = ".real"
)

// metered returns tools whose providers run under the meter.
func metered(tools sandbox.Tools, dir string) (sandbox.Tools, error) {
	self, err := os.Executable()
	if err != nil {
		return tools, err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return tools, err
	}
	providers := map[string]string{}
	for source, realDir := range tools.Providers {
		name := "terraform-provider-" + filepath.Base(source)
		found, _ := filepath.Glob(filepath.Join(realDir, name+"*"))
		if len(found) == 0 {
			return tools, fmt.Errorf("%s holds no %s", realDir, name)
		}
		providers[source] = filepath.Join(dir, name)
		if err := os.Mkdir(providers[source], 0o700); err != nil {
			return tools, err
		}
		if err := os.WriteFile(filepath.Join(providers[source], name), program, 0o700); err != nil {
			return tools, err
		}
		if err := os.Symlink(found[0], providers[source]+realSuffix); err != nil {
			return tools, err
		}
	}
	return sandbox.Tools{CLI: tools.CLI, Providers: providers}, nil
}

func meter() int {
	cmd := exec.Command(filepath.Dir(os.Args[0]) + realSuffix)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Fatal(err)
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	file, err := os.OpenFile(os.Getenv(meterLog), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	fmt.Fprintln(file, peak)
	return cmd.ProcessState.ExitCode()
}

// highestPeak returns, in bytes, the highest peak in a meter's log.
func highestPeak(path string) (float64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var highest float64
	for _, line := range strings.Fields(string(text)) {
		peak, err := strconv.ParseFloat(line, 64)
		if err != nil {
			return 0, err
		}
		highest = max(highest, peak)
	}
	return highest, nil
}
