//go:build unix

// Command bench makes the same changes with inorder and with the stock providers, on the
// simulator, and prints what each cost as Markdown tables.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

func main() {
	log.SetFlags(0)
	if os.Getenv(meterLog) != "" {
		os.Exit(meter())
	}
	providerDir := flag.String("provider", "bin", "the folder that holds terraform-provider-inorder")
	flag.Parse()
	if err := run(*providerDir, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(providerDir string, names []string) error {
	cases := []benchCase{planCase(100), planCase(1000), insertCase(), createCase(), poolsCase(), nicsCase()}
	cases = append(cases, replaceCase(), mastersCase())
	for _, name := range names {
		if !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			return fmt.Errorf("there is no case %q; the cases are plan, insert, create, replace, pools, nics and masters", name)
		}
	}
	tools, err := sandbox.FindTools(context.Background(), providerDir)
	if err != nil {
		return err
	}
	if !tools.HasPeers() {
		return fmt.Errorf("set INORDER_PEERS to a mirror that holds azurerm and google; in bash, `. .ci/tools` does")
	}
	dir, err := os.MkdirTemp("", "inorder-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if tools, err = metered(tools, dir); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores. In brackets: times the first row.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, c := range cases {
		if len(names) > 0 && !slices.Contains(names, c.name) {
			continue
		}
		fmt.Printf("\n### %s\n\n%s\n", c.title, tableHead)
		var first cost
		for i, entrant := range c.entrants {
			spent, err := c.measure(entrant, tools, dir)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", c.title, entrant.name, err)
			}
			fmt.Println(spent.row(entrant.name, first))
			if i == 0 {
				first = spent
			}
		}
	}
	return nil
}
