package plan

import (
	"testing"
)

func TestRefresh(t *testing.T) {
	for _, tc := range []struct{ name, existing, owned, unconfirmed, want string }{
		{name: "order and spelling stay", existing: "a: web r1 r2", owned: "A/MAIN: WEB R2 r1",
			want: "A/MAIN=A/MAIN: WEB R2 r1"},
		{name: "a lost link shows", existing: "a: r1", owned: "a: web r1 r2", want: "a=a: r1"},
		{name: "links of others do not", existing: "a: web api r1", owned: "a: web", want: "a=a: web"},
		{name: "a lost NIC or IP configuration has no links", owned: "gone: web; a/third: r1",
			want: "gone=gone:; a/third=a/third:"},
		{name: "our rule is followed", existing: "b: r1 r2", owned: "a: r1; b: r2", want: "a=a:; b=b: r2 r1"},
		{name: "an unconfirmed NIC proves nothing", existing: "a:", owned: "a: r1", unconfirmed: "a", want: "a=a: r1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			existing, owned := cloud(bindings(tc.existing)), bindings(tc.owned)
			unconfirm(existing, tc.unconfirmed)
			if got := describe(Refresh(existing, owned)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if describe(owned) != describe(bindings(tc.owned)) {
				t.Error("the input was altered")
			}
		})
	}
}

func TestBindingFollowsANewPrimary(t *testing.T) {
	existing, owned := cloud(bindings("a/second: web")), bindings("a: web")
	owned[0].FormerPrimary = "second"
	if got := describe(Refresh(existing, owned)); got != "a=a/second: web" {
		t.Errorf("refreshed to %q", got)
	}
	steps, _ := Plan(existing, Change{Owned: owned, Desired: bindings("a: web")})
	if got := stepsText(steps); got != "0 a: -second/web +main/web" {
		t.Errorf("planned %q", got)
	}
}

func TestProgress(t *testing.T) {
	owned, desired := bindings("a: web r1; c:"), bindings("b: web api r1; c: r2 r4; d: r3; e: r5")
	desired[0].Key = "a"
	existing := cloud(bindings("a: web api r1; b: api"))
	writes := map[Link]Outcome{}
	for text, outcome := range map[string]Outcome{"a: r1": Removed, "b: web r1; c: r2": Added, "a: web; d: r3": Unsure} {
		for _, link := range existing.Links(bindings(text)) {
			writes[link] = outcome
		}
	}
	const want = "a=a: web; c=c: r2; a_=b: web r1; d (unconfirmed)=d: r3"
	if got := describe(Progress(existing, owned, desired, writes)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFailedWriteCanBeFinishedOrTakenBack(t *testing.T) {
	existing := cloud(bindings("a: web r1"))
	unconfirm(existing, "a")
	writes := map[Link]Outcome{existing.Links(bindings("a: r1"))[0]: Unsure}
	owned := Progress(existing, bindings("a: web"), bindings("a: web r1"), writes)
	for desired, want := range map[string]string{"a: web r1": "0 a: +r1", "a: web": "0 a: -r1"} {
		if steps, _ := Plan(existing, Change{Owned: owned, Desired: bindings(desired)}); stepsText(steps) != want {
			t.Errorf("to %q: got %q, want %q", desired, stepsText(steps), want)
		}
	}
}

func TestImport(t *testing.T) {
	existing := cloud(bindings("a: r1 web; a/second: r2; b: api range"))
	if got, want := describe(Import(existing)), "a=a: web r1; a_second=a/second: r2; b=b: api"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := identifier("1-web.nic"); got != "_1-web_nic" {
		t.Errorf("got the key %q", got)
	}
}

func TestBoundLeavesOutScaleSets(t *testing.T) {
	lb := LoadBalancer{Targets: map[string]Target{"web": {Members: []string{
		nicID("a") + "/ipConfigurations/second",
		"/subscriptions/s/resourceGroups/RG/providers/Microsoft.Compute/virtualMachineScaleSets/set/" +
			"virtualMachines/0/networkInterfaces/n/ipConfigurations/main",
	}}}}
	if got := describe(lb.Bound()); got != "=a/second: web" {
		t.Errorf("got %v", got)
	}
}
