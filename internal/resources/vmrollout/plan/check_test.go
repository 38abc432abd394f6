package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

func describe(problems finding.List) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, fmt.Sprintf("missing=%v: %s", p.Kind == finding.Missing, p.Detail))
	}
	return strings.Join(lines, "\n")
}

func TestCheckMembers(t *testing.T) {
	tests := []struct {
		name, revision string
		change         func(*world, *guest)
		want           string
	}{
		{"nothing wrong", "2", func(*world, *guest) {}, ""},
		{"no machine", "1", func(w *world, _ *guest) { clear(w.guests) }, "missing=true: Member a does not exist"},
		{"no managed disk", "1", func(_ *world, g *guest) { g.diskID = "" }, "missing=false: Member a has an ephemeral"},
		{"no image", "2", func(_ *world, g *guest) { g.FromImage = false }, "missing=false: Member a was made by attaching"},
		{"no witness", "2", func(_ *world, g *guest) { g.DeletesDisk = true }, "missing=false: Member a is the only member"},
		{"not in the pool", "2", func(_ *world, g *guest) { g.NICs = []string{"other"} },
			"missing=true: Member a has no NIC"},
		{"not in the pool, and not due", "1", func(_ *world, g *guest) { g.NICs = []string{"other"} }, ""},
		{"no room for tags", "1", func(w *world, g *guest) {
			for i := range 47 {
				w.disks[g.diskID].Tags[fmt.Sprint(i)] = "x"
			}
		}, "missing=false: Member a has 47 tags"},
	}
	for _, test := range tests {
		w := newWorld("a")
		desired := w.plan(test.revision)
		test.change(w, w.guests["a"])
		got := describe(CheckMembers(desired, w.look(), gate.Rule{Exists: true, NICs: []string{"nic-a"}}))
		if !strings.HasPrefix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestCheckCreate(t *testing.T) {
	w := newWorld("a", "b", "c")
	_ = w.apply("2", untilFirstReimage+5+1) // a has passed, and b is noted
	w.add("d")
	problems := CheckCreate(w.plan("2"), w.look())
	got := describe(problems)
	if len(problems) != 3 || problems[2].Title != "Adopting the members a" ||
		!strings.Contains(got, "b has an unfinished rebuild") || !strings.Contains(got, `c is at revision "1", not "2"`) {
		t.Errorf("findings:\n%s", got)
	}
}

func TestReleaseKeepsOtherOwnersMarks(t *testing.T) {
	w := newWorld("a", "b")
	_ = w.apply("2", 2)
	ids := []Member{{ID: machineID("a")}, {ID: machineID("gone")}}
	const want = "erase a note from a0\nerase a note from b0\nerase the record from a0"
	if got := (Plan{Steps: Release(testOwner, "0", w.look(), ids)}).String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if steps := Release("other", "0", w.look(), ids); len(steps) > 0 {
		t.Errorf("released %v", steps)
	}
}

func TestUserData(t *testing.T) {
	for text, want := range map[string]string{
		"aGk=":                       "aGk=",
		"a G\r\nk\n":                 "aGk=",
		"#cloud-config":              "not base64",
		"\n":                         "empty",
		strings.Repeat("A", 90_000):  "limit",
		strings.Repeat("A", 900_000): "limit",
	} {
		if got, err := UserData(text); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("UserData(%.20q) = %.20q, %v; want %q", text, got, err, want)
		}
	}
}

func TestLabel(t *testing.T) {
	if Label(" 2\n") != "2" || Label("a\r\nb") != Label("a\nb") || Label("v1") == Label("V1") || Label("é") == Label("è") {
		t.Error("labels must differ exactly when revisions do")
	}
}

func FuzzMarks(f *testing.F) {
	for _, seed := range []string{"2", " a;b ", "ready;1;me;disk;1", "unproven;me;disk;1", strings.Repeat("é", 300)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const uid = "00000000-0000-0000-0000-000000000000"
		r, ok := recordOn(Disk{UID: "disk", Tags: map[string]string{recordTag: text}})
		if ok && !strings.HasSuffix(text, ";"+r.mark.String()) {
			t.Errorf("read %q as %q", text, r)
		}
		label := Label(text)
		want := record{mark: mark{owner: uid, diskUID: uid, revision: label}, unproven: true}
		got, ok := recordOn(Disk{UID: uid, Tags: map[string]string{recordTag: want.String()}})
		if Label(label) != label || len(want.String()) > 256 || label != "" && (!ok || got != want) {
			t.Errorf("revision %q became %q, and was read back as %q", text, want, got)
		}
	})
}

func FuzzUserData(f *testing.F) {
	f.Add("aG\nk")
	f.Fuzz(func(t *testing.T, text string) {
		if once, err := UserData(text); err == nil {
			if twice, _ := UserData(once); twice != once {
				t.Errorf("%q became %q, then %q", text, once, twice)
			}
		}
	})
}
