// Command demo runs real Terraform and the provider against the simulator, and shows each edit,
// its plan, and the writes that the cloud received.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

type scene struct {
	name, title string
	play        func(*stage)
}

var scenes = []scene{
	{"nsg", "An NSG rule inserted among others, in one write", nsgScene},
	{"rename", "A rename refused, then applied with no write", renameScene},
	{"gke", "A GKE version that reaches every node pool", gkeScene},
	{"gate", "A canary that breaks a workload stops the upgrade", gateScene},
	{"pool", "A node pool replaced within a disruption budget", poolScene},
	{"traffic", "A plan that says which traffic changes", trafficScene},
	{"lb", "NAT rules released before they are claimed", lbScene},
	{"vm", "Every master rebuilt, one at a time", vmScene},
	{"group", "A new image for every master, keeping the quorum", groupScene},
	{"cutover", "A blue-green cut-over in one apply", cutoverScene},
	{"canary", "Requests shifted 10, 50, 100 to a healthy backend", canaryScene},
}

func main() {
	log.SetFlags(0)
	providerDir := flag.String("provider", "bin", "the folder that holds terraform-provider-inorder")
	flag.Parse()
	var names []string
	for _, s := range scenes {
		names = append(names, s.name)
	}
	for _, name := range flag.Args() {
		if !slices.Contains(names, name) {
			log.Fatalf("There is no scene %q. The scenes are %v.", name, names)
		}
	}
	tools, err := sandbox.FindTools(context.Background(), *providerDir)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s runs against a simulator on this machine. No cloud is contacted.\n", tools.CLI)
	for _, s := range scenes {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			if err := s.run(tools); err != nil {
				log.Fatalf("The scene %q failed: %v", s.name, err)
			}
		}
	}
	fmt.Print("\n\n==== The end ====\n\nTo play one scene:\n")
	for _, s := range scenes {
		fmt.Printf("    make demo SCENES=%-8s %s\n", s.name, s.title)
	}
	fmt.Println("\nTo make edits of your own, see \"Try it\" in README.md.")
}

func (s scene) run(tools sandbox.Tools) error {
	dir, err := os.MkdirTemp("", "inorder-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sim := cloudsim.Start()
	defer sim.Close()
	workspace, err := sandbox.New(dir, tools, sim)
	if err != nil {
		return err
	}
	fmt.Printf("\n\n==== %s (%s) ====\n", s.title, s.name)
	st := &stage{sim: sim, workspace: workspace}
	s.play(st)
	return st.err
}
