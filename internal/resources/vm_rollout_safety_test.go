package resources_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

const vmAll = "a=2 b=2 c=2"

// vmWritesPerMember are two notes, user data, the reimage, a record, a link, two erasures and a pass.
const vmWritesPerMember = 9

var vmHealth = cloudsim.Ours().To("/health")

// vmRun runs cases at once, past the limit on parallel tests: they spend their time waiting.
func vmRun(t *testing.T, cases map[string]func(vmGroup)) {
	t.Parallel()
	var wg sync.WaitGroup
	for name, test := range cases {
		wg.Go(func() { t.Run(name, func(t *testing.T) { test(newVMGroup(t)) }) })
	}
	wg.Wait()
}

// A kill just before a request leaves the cloud as a kill just after the one before it does, so
// killing after each request covers both. To save time, run n kills one rollout at the nth request
// of each stage: the reads that open the apply, and each member's rebuild from its first write on.
func TestVMRolloutKilledAtEachRequest(t *testing.T) {
	t.Parallel()
	const lanes, shortestRebuild = 8, 40
	var wg sync.WaitGroup
	for lane := range lanes {
		wg.Go(func() {
			for n, kills := lane, 1; kills > 0; n += lanes {
				kills = 0
				t.Run(fmt.Sprint(n), func(t *testing.T) {
					g := newVMGroup(t)
					vmDeleteOldDisks(g.sim, "b")
					at := vmNthOfEachStage(n)
					for {
						err := g.ApplyKilled(t.Context(), g.plan(vmConfig("2")), at, true)
						if err == nil {
							break
						} else if !errors.Is(err, protocol.ErrKilled) {
							t.Fatal(err)
						}
						kills++
					}
					if n < shortestRebuild && kills < 3 {
						t.Errorf("only %d kills", kills)
					}
					g.rebuilt(vmAll, 2)
					g.wrote(3*vmWritesPerMember - 2) // Azure deletes the disk that two of b's are for
					if plan := g.plan(vmConfig("2")); !plan.Empty() || len(plan.Planned().Strings("old_os_disk_ids")) != 2 {
						t.Errorf("want an empty plan, with the old disks of a and c: %s", plan.Planned().JSON())
					}
				})
			}
		})
	}
	wg.Wait()
}

// vmNthOfEachStage starts a stage at the first note of each member.
func vmNthOfEachStage(n int) cloudsim.Match {
	noted, position := map[string]bool{}, -1
	return func(r cloudsim.Request) bool {
		if !cloudsim.Ours(cloudsim.Read, cloudsim.Write, cloudsim.Poll)(r) {
			return false
		}
		position++
		for name := range r.Body.Obj("properties.tags") {
			if strings.HasPrefix(name, "inorder-rebuild-") && !noted[name] {
				noted[name], position = true, 0
			}
		}
		return position == n
	}
}

func TestVMRolloutChangesCourseAfterEachWrite(t *testing.T) {
	cases := map[string]func(vmGroup){}
	// The fourth of a member's nine writes is its reimage.
	for write := range 13 {
		moved := []string{"", "a=2 ", "a=2 b=2 "}[(write+6)/vmWritesPerMember]
		for revision, then := range map[string]string{"1": strings.ReplaceAll(moved, "2", "1"), "3": "a=3 b=3 c=3"} {
			if write == 12 { // b is unproven, so it goes first
				then = strings.Replace(then, "a="+revision+" b="+revision, "b="+revision+" a="+revision, 1)
			}
			cases[fmt.Sprintf("to %s after write %d", revision, write+1)] = func(g vmGroup) {
				g.kill(vmConfig("2"), cloudsim.Ours(cloudsim.Write).Skip(write), true)
				g.apply(vmConfig(revision))
				g.rebuilt(strings.TrimSpace(moved+then), 2)
			}
		}
	}
	vmRun(t, cases)
}

func TestVMRolloutNeverResendsBlindly(t *testing.T) {
	// hidden holds the reimage of a out of sight until a has been read three more times.
	hidden := func(g vmGroup, fault cloudsim.Fault) {
		g.guest("a", func(guest *azure.Guest) { guest.LooksIdle = true })
		g.sim.Intercept(vmReimage, 1, func(r cloudsim.Request, serve func() core.Reply) core.Reply {
			release := g.sim.Azure.Hold("/virtualMachines/a$")
			g.sim.Intercept(cloudsim.Ours(cloudsim.Read).To("/virtualMachines/a$").Skip(2), 1, cloudsim.Before(release))
			g.sim.Intercept(vmReimage, 1, cloudsim.Before(release)) // a resend must fail the test, not hang it
			return fault(r, serve)
		})
	}
	vmRun(t, map[string]func(vmGroup){
		"a lost reply": func(g vmGroup) {
			hidden(g, cloudsim.DropReply)
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"a lost request": func(g vmGroup) {
			g.sim.Intercept(vmReimage, 1, cloudsim.DropRequest)
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"throttling needs no settling": func(g vmGroup) {
			g.sim.Intercept(vmReimage, 2, cloudsim.Throttle(0))
			g.apply(vmWith(vmConfig("2"), "settle_time", "1h"))
			g.rebuilt(vmAll, 2)
		},
		"a resume waits for settle_time": func(g vmGroup) {
			g.kill(vmConfig("2"), vmReimage, false)
			g.giveUp(vmWith(vmConfig("2"), "settle_time", "1h"), cloudsim.Ours().To("/virtualMachines/a$"), 15, "a reimage of a that may have been sent")
			g.rebuilt("", 2)
		},
		"a resume waits for a running reimage": func(g vmGroup) {
			release := g.sim.Azure.Hold("/virtualMachines/a$")
			config := vmWith(vmConfig("2"), "user_data", nil)
			g.kill(config, vmReimage, true)
			g.giveUp(config, cloudsim.Ours().To("/virtualMachines/a$"), 15, "an operation on a to end")
			release()
			g.apply(config)
			g.rebuilt("a=1 b=1 c=1", 2)
		},
		"a failure with the new disk in place": func(g vmGroup) {
			g.sim.Intercept(vmReimage, 1, cloudsim.Before(func() { g.sim.Azure.FailNext("", azure.ProvisioningTimedOut) }))
			g.fails(vmConfig("2"), "Reimaging a", azure.ProvisioningTimedOut)
			if g.rebuilt("a=2", 2); g.State().Str("revision") != "1" || fmt.Sprint(g.State().Strings("unfinished_members")) != "[a]" {
				g.t.Fatalf("state claims too much: %s", g.State().JSON())
			}
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"a failure behind a lost reply": func(g vmGroup) {
			g.sim.Intercept(vmReimage, 1, func(r cloudsim.Request, serve func() core.Reply) core.Reply {
				g.sim.Azure.FailNext("", "InternalExecutionError")
				return cloudsim.DropReply(r, serve)
			})
			g.fails(vmConfig("2"), "provisioning state is now Failed")
			g.rebuilt("a=2", 2)
		},
		"tags that show late": func(g vmGroup) {
			g.sim.Azure.SlowTags()
			g.apply(vmWith(vmConfig("2"), "settle_time", "1h"))
			g.rebuilt(vmAll, 2)
			g.wrote(3 * vmWritesPerMember)
		},
		"tags stripped before they are read back": func(g vmGroup) {
			vmDeleteOldDisks(g.sim, "a")
			g.sim.Intercept(cloudsim.Ours(cloudsim.Write).Skip(4), 1, cloudsim.After(func() { g.strip("a", "b", "c") }))
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"tags stripped during a later rebuild": func(g vmGroup) {
			g.sim.Intercept(vmReimage.Skip(1), 1, cloudsim.Before(func() { g.strip("a", "b", "c") }))
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"tags stripped after a kill": func(g vmGroup) {
			g.killAfter("2", 1)
			g.strip("a", "b", "c")
			g.apply(vmConfig("2"))
			g.said(`a, at revision "1" by assumption`)
			g.rebuilt(vmAll, 2)
		},
		"two kills of a sole member": func(g vmGroup) {
			g.apply(vmConfig("1", "a"))
			plan := g.plan(vmConfig("2", "a"))
			g.kill(vmConfig("2", "a"), vmReimage, true)
			g.kill(vmConfig("3", "a"), vmReimage, true)
			// A killed Terraform may not have saved its refresh either.
			_ = g.ApplyKilled(g.t.Context(), plan, cloudsim.Ours(), false)
			g.apply(vmConfig("3", "a"))
			if g.rebuilt("a=2 a=3", 2); len(g.State().Strings("old_os_disk_ids")) != 2 {
				g.t.Errorf("state: %s", g.State().JSON())
			}
		},
		"a witness that leaves": func(g vmGroup) {
			vmDeleteOldDisks(g.sim, "a")
			g.kill(vmConfig("2"), vmReimage, true)
			g.apply(vmConfig("2", "a", "c"))
			if g.rebuilt("a=2 c=2", 2); len(vmTags(g.sim, "b")) != 1 {
				g.t.Errorf("b keeps the tags %s", vmTags(g.sim, "b").JSON())
			}
		},
	})
}

func TestVMRolloutHealth(t *testing.T) {
	const up, down = azure.ProbeSuccess, azure.ProbeTimeout
	after := func(g vmGroup, reasons ...string) {
		g.guest("a", func(guest *azure.Guest) { guest.AfterReimage = reasons })
	}
	vmRun(t, map[string]func(vmGroup){
		"stale and misleading readings": func(g vmGroup) {
			after(g, up, up, up, down, azure.ProbeNotYetRun, azure.ProbeForcedUp, azure.ProbeAllDown, azure.ProbeFailing, down)
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"no failed probe within settle_time": func(g vmGroup) {
			after(g)
			g.giveUp(vmWith(vmConfig("2"), "settle_time", "1h"), vmHealth, 15, "a (Up_Probe_Success) to stay healthy")
			g.rebuilt("a=2", 2)
		},
		"not yet for healthy_for": func(g vmGroup) {
			g.giveUp(vmWith(vmConfig("2"), "healthy_for", "1h"), vmHealth, 15, "to stay healthy for 1h")
			g.rebuilt("a=2", 2)
		},
		"one that never recovers, and a repair": func(g vmGroup) {
			g.guest("b", func(guest *azure.Guest) { guest.BrokenBy = vmEncode("2") })
			g.giveUp(vmConfig("2"), vmHealth, 20, "b (Down_Probe_TcpProbeTimeout) to stay healthy", "rg/b was rebuilt and has not passed")
			g.giveUp(vmWith(vmConfig("2"), "max_unavailable", 2), vmHealth, 10, "b (Down_Probe_TcpProbeTimeout) to stay healthy")
			g.apply(vmConfig("3"))
			g.rebuilt("a=2 b=2 b=3 a=3 c=3", 2)
		},
		"two down": func(g vmGroup) {
			g.guest("a", func(guest *azure.Guest) { guest.Fault = azure.ProbeForcedUp })
			g.guest("c", func(guest *azure.Guest) { guest.Off = true })
			g.fails(vmConfig("2"), "the apply rebuilds none", "Too many members are down: a (Up_Admin), c (no reading)")
			g.wrote(0)
		},
		"one falls while another is prepared": func(g vmGroup) {
			g.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.Before(func() { g.guest("c", func(guest *azure.Guest) { guest.Fault = down }) }))
			g.apply(vmConfig("2"))
			g.rebuilt("c=2 a=2 b=2", 2)
		},
		"all at once keeps a witness": func(g vmGroup) {
			vmDeleteOldDisks(g.sim, "a", "b", "c")
			config := vmWith(vmConfig("2"), "max_unavailable", 3)
			g.kill(config, vmReimage.Skip(1), true)
			g.apply(config)
			g.rebuilt(vmAll, 1)
		},
	})
}

func TestVMRolloutRebuildsOnlyForARevision(t *testing.T) {
	vmRun(t, map[string]func(vmGroup){
		"user data alone": func(g vmGroup) {
			g.apply(vmWith(vmConfig("1"), "user_data", protocol.Config{"b": vmEncode("new")}))
			g.said("User data changes without a rebuild: rg/b")
			g.rebuilt("", 0)
			if g.wrote(1); g.sim.Writes()[0].Header.Get("If-Match") == "" {
				g.t.Error("the user data was written without If-Match")
			}
		},
		"a new member, with a new revision and a kill": func(g vmGroup) {
			g.sim.Azure.AddMasters("d")
			g.kill(vmConfig("2", "a", "b", "c", "d"), vmReimage, true)
			g.apply(vmConfig("3", "a", "b", "c", "d"))
			g.rebuilt("a=2 a=3 b=3 c=3", 3)
		},
		"renamed members": func(g vmGroup) {
			g.apply(vmWith(vmConfig("1"), "virtual_machine_ids", protocol.Config{"a": azure.VMID("b"), "b": azure.VMID("c"), "c": azure.VMID("a")}))
			g.wrote(0)
		},
		"stripped tags, a restored disk and a machine made anew": func(g vmGroup) {
			g.strip("a")
			g.sim.Azure.RestoreOSDisk(azure.VMID("b"))
			g.sim.Azure.Do(http.MethodDelete, azure.VMID("c"), nil).Must()
			g.sim.Azure.AddMasters("c")
			g.apply(vmConfig("1"))
			g.rebuilt("", 0)
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"an old disk put back": func(g vmGroup) {
			g.apply(vmConfig("2"))
			g.sim.Azure.SwapOSDisk(azure.VMID("a"), g.State().Strings("old_os_disk_ids")[0])
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
			g.apply(vmConfig("3"))
			g.rebuilt(vmAll+" a=3 b=3 c=3", 2)
		},
		"a rollback by restoring a disk": func(g vmGroup) {
			g.sim.Intercept(vmReimage, 1, cloudsim.Before(func() { g.sim.Azure.FailNext("", azure.ProvisioningTimedOut) }))
			g.fails(vmConfig("2"))
			g.giveUp(vmWith(vmConfig("2"), "healthy_for", "1h"), vmHealth, 3, "to stay healthy")
			g.sim.Azure.RestoreOSDisk(azure.VMID("a"))
			g.apply(vmConfig("1"))
			g.rebuilt("a=2", 2)
		},
		"a machine replaced in the same apply": func(g vmGroup) {
			plan := g.plan(vmConfig("2"))
			g.sim.Azure.Do(http.MethodDelete, azure.VMID("b"), nil).Must()
			g.sim.Azure.AddMasters("b")
			if err := g.Apply(g.t.Context(), plan); err != nil {
				g.t.Fatal(err)
			}
			g.rebuilt("a=2 c=2", 2)
		},
		"a second rollout of the same machines": func(g vmGroup) {
			other := vmGroup{Resource: protocol.NewResource(g.sim, vmType), t: g.t, sim: g.sim}
			other.apply(vmConfig("1"))
			other.apply(vmConfig("2"))
			g.apply(vmWith(vmConfig("1"), "user_data", nil))
			g.rebuilt(vmAll, 2)
		},
		"an unknown revision that turns out the same": func(g vmGroup) {
			g.apply(vmWith(vmConfig("1"), "revision", protocol.Later{Value: "1"}))
			g.said("OS disks may be wiped: rg/a, rg/b, rg/c")
			g.wrote(0)
		},
		"a long revision": func(g vmGroup) {
			g.apply(vmWith(vmConfig("2"), "revision", strings.Repeat("é;", 200)))
			g.rebuilt(vmAll, 2)
		},
		"destroy, then create at another revision": func(g vmGroup) {
			if g.apply(nil); len(vmTags(g.sim, "a")) != 1 {
				g.t.Errorf("a keeps the tags %s", vmTags(g.sim, "a").JSON())
			}
			g.apply(vmConfig("2"))
			g.rebuilt("", 0)
		},
	})
}

func TestVMRolloutLostState(t *testing.T) {
	vmRun(t, map[string]func(vmGroup){
		"create adopts the same revision": func(g vmGroup) {
			g.Forget()
			g.apply(vmConfig("1"))
			g.said("Adopting the members behind rg/masters/zookeeper")
			g.wrote(0)
		},
		"create refuses another, at plan or before writing": func(g vmGroup) {
			g.Forget()
			if _, err := g.Plan(g.t.Context(), vmConfig("2")); !strings.Contains(fmt.Sprint(err), `c is at revision "1", not "2"`) {
				g.t.Errorf("plan: %v", err)
			}
			g.fails(vmWith(vmConfig("2"), "revision", protocol.Later{Value: "2"}), "import it")
			g.wrote(0)
		},
		"import finishes a rollout": func(g vmGroup) {
			g.kill(vmConfig("2"), vmReimage.Skip(1), true)
			g.Forget()
			g.fails(vmConfig("2"), "b has an unfinished rebuild")
			g.reimport()
			g.apply(vmConfig("2"))
			g.rebuilt(vmAll, 2)
		},
		"import takes no member that is behind for one put back": func(g vmGroup) {
			g.guest("c", func(guest *azure.Guest) { guest.Fault = azure.ProbeTimeout })
			g.killAfter("2", 1)
			if g.reimport(); len(g.State().Strings("unfinished_members")) != 0 {
				g.t.Errorf("state: %s", g.State().JSON())
			}
			g.apply(vmConfig("2"))
			g.rebuilt("c=2 a=2 b=2", 2)
		},
		"a state from before an import still reads the marks": func(g vmGroup) {
			g.apply(vmWith(vmConfig("1"), "virtual_machine_ids", protocol.Config{"a": azure.VMID("b"), "b": azure.VMID("c"), "c": azure.VMID("a")}))
			older := *g.Resource
			g.reimport()
			g.apply(vmConfig("2"))
			*g.Resource = older
			g.apply(vmConfig("1"))
			g.rebuilt(vmAll+" a=1 b=1 c=1", 2)
		},
		"import brings back the whole state": func(g vmGroup) {
			defaults := func(doc core.Doc) string {
				delete(doc, "healthy_for")
				delete(doc, "settle_time")
				return doc.JSON()
			}
			g.apply(vmConfig("2"))
			want := defaults(g.State())
			g.sim.Azure.AddMasters("outsider")
			if g.reimport(); defaults(g.State()) != want {
				g.t.Errorf("imported %s\nwant     %s", g.State().JSON(), want)
			}
		},
		"import of machines without marks": func(g vmGroup) {
			g.apply(nil)
			g.reimport()
			g.apply(vmConfig("7"))
			g.rebuilt("", 0)
		},
	})
}

func TestVMRolloutRefusals(t *testing.T) {
	vmRun(t, map[string]func(vmGroup){
		"what may yet be created warns, then stops": func(g vmGroup) {
			config := vmWith(vmConfig("2", "a", "b", "ghost"), "health_rule_id", azure.MastersRule+"2")
			g.plan(config)
			g.said("Warning: No health from rg/masters/zookeeper2", "Warning: Cannot roll rg/ghost")
			g.fails(config, "Error: No health from rg/masters/zookeeper2", "Error: Cannot roll rg/ghost")
			g.wrote(0)
		},
		"a member outside the pool": func(g vmGroup) {
			g.sim.Azure.UnbindNIC(azure.NICID("b-nic"), azure.MastersPool).Must()
			g.fails(vmConfig("2"), "b has no NIC in the backend pool")
			g.wrote(0)
		},
		"a new member outside the pool": func(g vmGroup) {
			g.sim.Azure.AddMasters("d")
			g.sim.Azure.UnbindNIC(azure.NICID("d-nic"), azure.MastersPool).Must()
			g.plan(vmConfig("2", "a", "b", "c", "d"))
			g.said("d has no NIC in the backend pool")
		},
		"an ephemeral disk": func(g vmGroup) {
			vm := azure.MasterVM(g.sim.Azure.AddMasterNIC("d"))
			vm.Set("properties.storageProfile.osDisk.diffDiskSettings.option", "Local")
			g.sim.Azure.Do(http.MethodPut, azure.VMID("d"), vm).Must()
			if _, err := g.Plan(g.t.Context(), vmConfig("1", "a", "d")); !strings.Contains(fmt.Sprint(err), "d has an ephemeral") {
				g.t.Errorf("plan: %v", err)
			}
		},
		"a missing disk is not a missing machine": func(g vmGroup) {
			g.sim.Azure.Vanish(g.sim.Azure.OSDisk(azure.VMID("a")))
			g.fails(vmConfig("1"), "cannot be found")
		},
		"a deleted old disk leaves the list": func(g vmGroup) {
			g.apply(vmConfig("2"))
			g.sim.Azure.Do(http.MethodDelete, g.State().Strings("old_os_disk_ids")[0], nil).Must()
			if g.apply(vmConfig("2")); len(g.State().Strings("old_os_disk_ids")) != 2 {
				g.t.Errorf("state: %s", g.State().JSON())
			}
		},
	})
}
