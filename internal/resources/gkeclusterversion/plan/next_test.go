package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	v32 = "1.32.9-gke.1"
	v33 = "1.33.11-gke.1"
)

func minute(n int) time.Time { return time.Date(2026, 1, 1, 0, n, 0, 0, time.UTC) }

// upgradeOf is the operation "op-<pool>", which ended at minute 0 unless it is running.
func upgradeOf(pool string, outcome Outcome) Operation {
	op := Operation{Name: "op-" + pool, Type: upgradeNodes, Pool: pool, Outcome: outcome, Ended: minute(0)}
	if pool == "" {
		op.Type = upgradeMaster
	}
	return op
}

// reading takes a cluster like "33 a=32 b=33".
func reading(at int, text string, ops ...Operation) Reading {
	text = strings.NewReplacer("32", v32, "33", v33).Replace(text)
	return Reading{At: minute(at), Cluster: cluster(text).WithOperations(ops)}
}

func polled(at int, ops ...Operation) Poll { return Poll{At: minute(at), Operations: ops} }

func accepted(pool string) Answer {
	return Answer{Write: Write{pool, v(v33)}, Operation: upgradeOf(pool, Running)}
}

func refused(pool string, verdict Verdict, retryAt int) Answer {
	return Answer{Write: Write{pool, v(v33)}, Verdict: verdict, Err: errors.New("no"), RetryAt: minute(retryAt)}
}

func stepText(step Step) string {
	switch step := step.(type) {
	case Write:
		return strings.TrimSuffix(step.String(), " to "+v33)
	case Wait:
		text := "wait"
		for _, op := range step.Operations {
			text += " " + op.Name
		}
		if !step.Until.IsZero() {
			text += fmt.Sprint(" until ", step.Until.Minute())
		}
		return text
	case Check:
		return strings.TrimSpace("check " + strings.Join(step.Wave, " "))
	case End:
		return map[error]string{nil: "done", ErrStopped: "stopped"}[step.Err]
	}
	return map[Step]string{Read{}: "read", ReadOffer{}: "offer"}[step]
}

func TestNext(t *testing.T) {
	type turn struct {
		seen Observation
		want string
	}
	oneWave := Settings{Waves: [][]string{{"a", "b"}}}
	overLimit := refused("b", Busy, 1)
	overLimit.Limit = 1
	oldKubelet := reading(2, "33 a=33")
	oldKubelet.Cluster.Pools[0].Oldest, oldKubelet.Cluster.Pools[0].FromKubelets = v(v32), true
	replaced := reading(1, "32 a=32")
	replaced.Cluster.Serial = "another"

	tests := []struct {
		name     string
		settings Settings
		turns    []turn
	}{
		{"nothing to do needs no offer", Settings{}, []turn{{reading(0, "33 a=33"), "done"}}},
		{"the control plane, then the pool", Settings{}, []turn{
			{reading(0, "32 a=32"), "offer"},
			{testOffer, "control plane"},
			{accepted(""), "wait op-"},
			{polled(1, upgradeOf("", Running)), "wait op-"},
			{polled(2, upgradeOf("", Succeeded)), "read"},
			{reading(2, "33 a=32"), "offer"},
			{testOffer, "pool a"},
			{accepted("a"), "wait op-a"},
			{polled(3, upgradeOf("a", Succeeded)), "read"},
			{reading(3, "33 a=33"), "done"},
		}},
		{"a failure starts nothing, and what runs is followed", oneWave, []turn{
			{reading(0, "33 a=32 b=32 c=32"), "offer"},
			{testOffer, "pool a"},
			{accepted("a"), "pool b"},
			{accepted("b"), "wait op-a op-b"},
			{polled(1, upgradeOf("a", Failed), upgradeOf("b", Running)), "read"},
			{reading(1, "33 a=33 b=33 c=32", upgradeOf("a", Running)), "wait op-b"},
			{polled(2, upgradeOf("b", Succeeded)), "read"},
			{reading(2, "33 a=33 b=33 c=32"), "stopped"},
		}},
		{"a soak ends with a fresh reading", Settings{Soak: "10m"}, []turn{
			{reading(4, "33 a=33 b=32", upgradeOf("a", Succeeded)), "offer"},
			{testOffer, "wait until 10"},
			{reading(9, "33 a=33 b=32", upgradeOf("a", Succeeded)), "wait until 10"},
			{reading(10, "33 a=33 b=32", upgradeOf("a", Succeeded)), "pool b"},
		}},
		{"a soak comes before the control plane's next minor", Settings{Soak: "10m"}, []turn{
			{reading(4, "32 a=32", upgradeOf("a", Succeeded)), "offer"},
			{testOffer, "wait until 10"},
			{reading(10, "32 a=32", upgradeOf("a", Succeeded)), "control plane"},
		}},
		{"a check comes before each step, and at the end", Settings{Gated: true, Waves: oneWave.Waves}, []turn{
			{reading(0, "32 a=32 b=32"), "offer"},
			{testOffer, "check"},
			{Healthy{}, "read"},
			{reading(1, "32 a=32 b=32"), "control plane"},
			{accepted(""), "wait op-"},
			{polled(2, upgradeOf("", Succeeded)), "read"},
			{reading(2, "33 a=32 b=32"), "offer"},
			{testOffer, "check a b"},
			{Healthy{}, "read"},
			{reading(3, "33 a=32 b=32"), "pool a"},
			{accepted("a"), "pool b"},
			{accepted("b"), "wait op-a op-b"},
			{polled(4, upgradeOf("a", Succeeded), upgradeOf("b", Succeeded)), "read"},
			{reading(4, "33 a=33 b=33"), "check"},
			{Healthy{}, "read"},
			{reading(5, "33 a=33 b=33"), "done"},
		}},
		{"an old kubelet counts against a success only after the check", Settings{Gated: true}, []turn{
			{reading(0, "33 a=32"), "offer"},
			{testOffer, "check a"},
			{Healthy{}, "read"},
			{reading(1, "33 a=32"), "pool a"},
			{accepted("a"), "wait op-a"},
			{polled(2, upgradeOf("a", Succeeded)), "read"},
			{oldKubelet, "check a"},
			{Healthy{}, "read"},
			{oldKubelet, "stopped"},
		}},
		{"a lost reply is looked for", Settings{}, []turn{
			{reading(0, "33 a=32"), "offer"},
			{testOffer, "pool a"},
			{refused("a", Lost, 1), "wait until 1"},
			{reading(1, "33 a=32"), "pool a"},
			{refused("a", Lost, 2), "wait until 2"},
			{reading(2, "33 a=33", upgradeOf("a", Failed)), "read"},
			{reading(2, "33 a=33", upgradeOf("a", Failed)), "stopped"},
		}},
		{"an unexplained refusal is tried once more", Settings{}, []turn{
			{reading(0, "33 a=32"), "offer"},
			{testOffer, "pool a"},
			{refused("a", Unexplained, 1), "wait until 1"},
			{reading(1, "33 a=32"), "pool a"},
			{refused("a", Unexplained, 2), "stopped"},
		}},
		{"a rejection is final", Settings{}, []turn{
			{reading(0, "33 a=32"), "offer"},
			{testOffer, "pool a"},
			{refused("a", Rejected, 1), "stopped"},
		}},
		{"GKE's limit is kept", oneWave, []turn{
			{reading(0, "33 a=32 b=32"), "offer"},
			{testOffer, "pool a"},
			{accepted("a"), "pool b"},
			{overLimit, "wait op-a until 1"},
			{reading(1, "33 a=33 b=32", upgradeOf("a", Running)), "wait op-a"},
			{polled(2, upgradeOf("a", Succeeded)), "read"},
			{reading(2, "33 a=33 b=32"), "pool b"},
		}},
		{"a running upgrade is joined, and its failure is ours", Settings{}, []turn{
			{reading(0, "33 a=32 b=33", upgradeOf("b", Running)), "offer"},
			{testOffer, "wait op-b"},
			{polled(1, upgradeOf("b", Failed)), "read"},
			{reading(1, "33 a=32 b=33", upgradeOf("b", Failed)), "stopped"},
		}},
		{"a two-step upgrade is watched by reading", Settings{}, []turn{
			{reading(0, "33 emulating=32 a=32"), "offer"},
			{testOffer, "wait"},
			{reading(1, "33 a=32"), "pool a"},
		}},
		{"a missing pool stops the first write", oneWave, []turn{
			{reading(0, "33 a=32"), "offer"},
			{testOffer, "stopped"},
		}},
		{"a cluster that is replaced meanwhile is left alone", Settings{}, []turn{
			{reading(0, "32 a=32", upgradeOf("a", Running)), "offer"},
			{testOffer, "wait op-a"},
			{replaced, "stopped"},
		}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tt.settings.Version, tt.settings.MaxParallel = new("1.33"), 4
			desired, _ := tt.settings.Desired()
			upgrade := NewUpgrade(desired, Record{})
			for i, turn := range tt.turns {
				before := fmt.Sprint(upgrade, turn.seen)
				next, step := upgrade.Next(turn.seen)
				if got := stepText(step); got != turn.want {
					t.Fatalf("turn %d: got %q, want %q", i+1, got, turn.want)
				}
				if fmt.Sprint(upgrade, turn.seen) != before {
					t.Fatalf("turn %d altered its input", i+1)
				}
				upgrade = next
			}
		})
	}
}
