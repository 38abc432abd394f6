package vmrollout_test

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// audit puts what the cloud has done since it was called into the words of last_change, and compares.
func audit(sim *cloudsim.Sim) acctest.Audit {
	since := len(sim.Azure.Reimages())
	machines, disks := len(sim.Azure.History("/virtualMachines/")), len(sim.Azure.History("/disks/"))
	before := recordHolders(sim)
	return func(plans []acctest.Planned, undisturbed bool) error {
		var did, said []string
		for _, r := range sim.Azure.Reimages()[since:] {
			did = append(did, "wipe: rg/"+r.VM)
		}
		userData := map[string]string{}
		for i, commit := range sim.Azure.History("/virtualMachines/") {
			name, data := path.Base(commit.ID), commit.Doc.Str("properties.userData")
			if i >= machines && commit.Actor == core.Inorder && data != userData[name] {
				did = append(did, "change: the user data of rg/"+name)
			}
			userData[name] = data
		}
		for _, commit := range sim.Azure.History("/disks/")[disks:] {
			if commit.Doc == nil && commit.Actor == core.Inorder {
				did = append(did, "remove: the old OS disk "+path.Base(commit.ID))
			}
		}
		after := recordHolders(sim)
		for name := range userData {
			if undisturbed && before[name] != after[name] {
				did = append(did, map[bool]string{true: "add: rg/", false: "remove: rg/"}[after[name]]+name)
			}
		}
		for _, p := range plans {
			said = append(said, p.Lines...)
			if p.After == nil || p.Replaces {
				for _, id := range p.Before.Obj("virtual_machine_ids") {
					said = append(said, "remove: rg/"+path.Base(fmt.Sprint(id)))
				}
			}
		}
		return compareWithLines(did, said, undisturbed)
	}
}

func compareWithLines(did, said []string, undisturbed bool) error {
	tells := func(line, deed string) bool {
		return line == deed || strings.HasPrefix(line, deed+",") || strings.HasPrefix(line, deed+" ")
	}
	for _, deed := range did {
		if !slices.ContainsFunc(said, func(line string) bool { return tells(line, deed) }) {
			return fmt.Errorf("no line says %q", deed)
		}
	}
	for _, line := range said {
		certain := strings.HasPrefix(line, "wipe: ") || strings.HasPrefix(line, "remove: the old") ||
			strings.HasPrefix(line, "change: the user data") && !strings.HasSuffix(line, "if it differs")
		if undisturbed && certain && !slices.ContainsFunc(did, func(deed string) bool { return tells(line, deed) }) {
			return fmt.Errorf("the cloud did not do %q", line)
		}
	}
	return nil
}

// recordHolders says of each machine whether its OS disk has a record.
func recordHolders(sim *cloudsim.Sim) map[string]bool {
	holders := map[string]bool{}
	for _, commit := range sim.Azure.History("/virtualMachines/") {
		name := path.Base(commit.ID)
		if _, seen := holders[name]; !seen {
			holders[name] = recordOf(sim, name) != ""
		}
	}
	return holders
}
