package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

const (
	testOwner = "me"
	// settleTicks is the longest that the world may show the past.
	settleTicks = 18
)

var testTiming = gate.Timing{HealthyFor: 2 * time.Second, Settle: settleTicks * time.Second}

func second(n int) gate.Span {
	return gate.Span{Began: time.Duration(n) * time.Second, Ended: time.Duration(n) * time.Second}
}

func diskID(name string) string {
	return "/subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute/disks/" + name
}

func (p Plan) String() string {
	var lines []string
	for _, step := range p.Steps {
		lines = append(lines, step.Text)
	}
	switch {
	case p.Wait != "":
		lines = append(lines, "wait for "+p.Wait)
	case p.Done():
		lines = append(lines, "done")
	case len(lines) == 0:
		lines = append(lines, "read health")
	}
	return strings.Join(lines, "\n")
}

var errKilled = errors.New("killed")

// world is a small cloud, and the state of one rollout in it. Time passes by one tick per look.
type world struct {
	guests    map[string]*guest
	disks     map[string]*Disk
	serial    int
	limit     int
	completed string
	known     map[string]Known

	// After a reimage, readings show the past for stale ticks, and then a failed probe boot times.
	stale, boot int
	// hidden and running are the ticks for which a reimage does not show, and then shows as busy.
	hidden, running int
	// inherit copies the old disk's tags to the new one.
	inherit bool
	// broken is user data with which a machine never becomes healthy.
	broken string
	// lose decides for each reimage whether the request or the reply is lost.
	lose func() (request, reply bool)
	// meddle runs before each look.
	meddle func()

	story      []string
	violations []string
}

type guest struct {
	Machine
	name, diskID    string
	down            bool
	stale, boot     int
	hidden, running int
	// builds is the user data of each reimage, and built that of the disk in place.
	builds []string
	built  string
}

func (g *guest) serves() bool { return !g.down && g.boot == 0 && g.hidden+g.running == 0 }

func machineID(name string) string {
	return "/subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute/virtualMachines/" + name
}

// newWorld returns healthy machines that a rollout has adopted at revision 1.
func newWorld(names ...string) *world {
	w := &world{
		guests: map[string]*guest{}, disks: map[string]*Disk{}, limit: 1, boot: 1,
		lose: func() (bool, bool) { return false, false },
	}
	for _, name := range names {
		w.add(name)
	}
	if err := w.apply("1", -1); err != nil {
		panic(err)
	}
	w.story = nil
	return w
}

func (w *world) add(name string) {
	w.serial++
	g := &guest{name: name, built: "1", Machine: Machine{
		ID: machineID(name), Instance: fmt.Sprint("vm", w.serial), FromImage: true, UserData: "1",
		NICs: []string{"nic-" + name},
	}}
	w.guests[name] = g
	w.newDisk(g)
}

func (w *world) newDisk(g *guest) {
	w.serial++
	d := &Disk{
		ID: diskID(fmt.Sprint(g.name, len(g.builds))), UID: fmt.Sprint("disk", w.serial), Tags: map[string]string{},
	}
	if old := w.disks[g.diskID]; old != nil && w.inherit {
		maps.Copy(d.Tags, old.Tags)
	}
	if g.DeletesDisk {
		delete(w.disks, g.diskID)
	}
	w.disks[d.ID], g.diskID = d, d.ID
}

// strip removes every tag of every disk.
func (w *world) strip() {
	for _, d := range w.disks {
		clear(d.Tags)
	}
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.guests)) }

func (w *world) tick() {
	for _, name := range w.names() {
		switch g := w.guests[name]; {
		case g.stale > 0 && g.running == 0:
			g.stale--
		case g.hidden > 0:
			g.hidden--
		case g.running > 0:
			if g.running--; g.running == 0 {
				w.newDisk(g)
				g.built, g.down, g.stale, g.boot = g.UserData, g.UserData == w.broken, w.stale, w.boot
			}
		}
	}
}

func (w *world) look() Existing {
	existing := Existing{Machines: map[string]Machine{}}
	copies := map[string]Disk{}
	for id, d := range w.disks {
		copies[id] = Disk{ID: d.ID, UID: d.UID, Tags: maps.Clone(d.Tags)}
	}
	for _, g := range w.guests {
		m := g.Machine
		m.Disk, m.Busy = copies[g.diskID], g.hidden == 0 && g.running > 0
		m.Disk.Attached = true
		existing.Machines[Key(m.ID)] = m
		delete(copies, g.diskID)
	}
	existing.Former = slices.Collect(maps.Values(copies))
	return existing
}

func (w *world) read() gate.Reading {
	reading := gate.Reading{}
	for _, g := range w.guests {
		reason := gate.Healthy
		if g.stale == 0 && (g.boot > 0 || g.down) {
			g.boot, reason = max(0, g.boot-1), "Down_Probe_TcpProbeTimeout"
		}
		reading[g.name] = gate.Status{Reason: reason, Current: reason != gate.Healthy}
	}
	return reading
}

// plan refreshes state without saving it, as a Terraform that is killed would.
func (w *world) plan(revision string) Desired {
	desired := Desired{
		Owner: testOwner, Revision: revision, MaxUnavailable: w.limit, Completed: w.completed, Known: map[string]Known{},
	}
	existing := w.look()
	for _, name := range w.names() {
		key := Key(machineID(name))
		desired.Members = append(desired.Members, Member{Name: name, ID: machineID(name), UserData: revision})
		if prior, ok := w.known[key]; ok {
			m := existing.Machines[key]
			desired.Known[key] = Refresh(prior, w.completed, m, existing.Journal().Progress(testOwner, m))
		}
	}
	return desired
}

// apply plans and applies a revision, and is killed after the given number of writes if that is not negative.
func (w *world) apply(revision string, writes int) error {
	return w.run(w.plan(revision), writes)
}

func (w *world) run(desired Desired, writes int) error {
	watch := NewWatch(testTiming)
	var plan Plan
	for tick := range 1000 {
		if w.tick(); w.meddle != nil {
			w.meddle()
		}
		var reading gate.Reading
		if plan.ReadHealth {
			reading = w.read()
		}
		existing := w.look()
		watch.See(desired, existing, reading, second(tick))
		var err error
		if plan, err = Next(desired, existing, watch); err != nil {
			return err
		}
		for line := range strings.SplitSeq(plan.String(), "\n") {
			if len(w.story) == 0 || w.story[len(w.story)-1] != line {
				w.story = append(w.story, line)
			}
		}
		if plan.Done() {
			w.completed, w.known = desired.Revision, map[string]Known{}
			for key, m := range existing.Machines {
				w.known[key] = Refresh(Known{}, "", m, existing.Journal().Progress(testOwner, m))
			}
			return nil
		}
		for _, step := range plan.Steps {
			if writes--; writes == -1 {
				return errKilled
			}
			w.do(desired, step, watch)
		}
	}
	return errors.New("timed out waiting for " + plan.Wait)
}

func (w *world) do(desired Desired, step Step, watch *Watch) {
	watch.Attempt(step)
	switch step.Action {
	case SetTags, Prepare:
		maps.Copy(w.disks[step.Target].Tags, step.Tags)
	case RemoveTags:
		maps.DeleteFunc(w.disks[step.Target].Tags, func(name, value string) bool { return step.Tags[name] == value })
	case SetUserData:
		w.guests[step.Member].UserData = step.UserData
	case Reimage:
		request, reply := w.lose()
		watch.Delivered(step.Member, Completed)
		if request || reply {
			watch.Delivered(step.Member, InDoubt)
		}
		if !request {
			w.reimage(desired, w.guests[step.Member])
		}
	}
}

// reimage checks the rules against the truth, which the planner never sees.
func (w *world) reimage(desired Desired, g *guest) {
	violate := func(broken bool, rule string) {
		if broken {
			w.violations = append(w.violations, g.name+": "+rule)
		}
	}
	violate(g.hidden+g.running > 0, "reimaged during a reimage")
	violate(g.built == desired.Revision && len(g.builds) > 0, "wiped twice for one revision")
	violate(g.UserData != desired.Revision, "reimaged with other user data")
	violate(!desired.Threatens(Member{ID: g.ID}), "wiped without a warning")
	violate(desired.Revision == w.completed, "wiped for the revision that had completed")
	g.builds, g.hidden, g.running = append(g.builds, g.UserData), w.hidden, w.running+1
	out := 0
	for _, other := range w.guests {
		if !other.serves() {
			out++
		}
	}
	violate(out > w.limit, "too many members are out")
}

func (w *world) builds() string {
	var all []string
	for _, name := range w.names() {
		all = append(all, name+":"+strings.Join(w.guests[name].builds, ","))
	}
	return strings.Join(all, " ")
}

// reimages returns the story's reimages, in order.
func (w *world) reimages() string {
	other := func(line string) bool { return !strings.HasPrefix(line, "reimage") }
	return strings.Join(slices.DeleteFunc(slices.Clone(w.story), other), "; ")
}
