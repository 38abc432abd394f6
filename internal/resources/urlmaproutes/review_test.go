package urlmaproutes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

const movesNotListed = "note: requests that these routes match may move, and those moves are not listed"

func (o owner) wantLine(line string) {
	o.t.Helper()
	if got := o.State().Strings("last_change"); !slices.Contains(got, line) {
		o.t.Errorf("last_change is %q, and lacks %q", got, line)
	}
}

func TestACreateSaysThatRequestsMayMove(t *testing.T) {
	o := newOwner(t, "app.example.com/api/*=blue").another()
	o.apply(configOf("app.example.com/api/v1/*=green"))
	o.serves("app.example.com/api/v1/x=green")
	o.wantLine(movesNotListed)
}

func TestAChangeThatIsNotShiftedSaysSo(t *testing.T) {
	o, _ := onBlue(t, google.Healthy)
	split := route("/1", "")
	split["backends"] = []object{
		{"service": services + "blue", "weight": 0}, {"service": services + "green", "weight": 100},
	}
	config := withRoutes("app.example.com", object{"a": split})
	config["shift"] = canary
	o.must(o.Converge(t.Context(), config))
	o.wantLine("note: requests of app.example.com/1 move at once, since shift applies only to a change " +
		"from one backend service to another, declared without weights")

	// The first moves no request, and the second is shifted.
	for _, backend := range []string{"green", "blue"} {
		config["hosts"] = configOf("app.example.com/1=" + backend)["hosts"]
		o.must(o.Converge(t.Context(), config))
		if lines := strings.Join(o.State().Strings("last_change"), "\n"); strings.Contains(lines, "at once") {
			t.Errorf("the change to %s says %s", backend, lines)
		}
	}
}

func TestTheHealthErrorGivesAWayOutOfAShift(t *testing.T) {
	o, config := onBlue(t, google.Unhealthy)
	config["shift"] = canary
	o.convergeWaitingFor("green", config)
	o.said("set wait_for_healthy = false and remove shift")
	config["wait_for_healthy"] = false
	if o.Converge(t.Context(), config) == nil {
		t.Fatal("the shift succeeded")
	}
	o.said("Backend service green failed at 10%")
	delete(config, "shift")
	o.apply(config)
	o.serves("app.example.com/1=green")
}

func TestRefusesARedirectToItself(t *testing.T) {
	to := func(prefix string) object { return object{"path_prefix": prefix} }
	later := route("", "green")
	later["paths"] = protocol.Later{Value: []string{"/l/x/*"}}
	for name, c := range map[string]struct {
		redirect, beside object
		when             []object
		others           string
		loops            bool
	}{
		"same prefix":       {redirect: to("/l/"), loops: true},
		"longer prefix":     {redirect: to("/l/x/"), loops: true},
		"whole path":        {redirect: object{"path": "/l/x"}, loops: true},
		"own host":          {redirect: object{"host": "new.test"}, loops: true},
		"some are taken":    {redirect: to("/l/x/"), beside: route("/l/x/*", "green", betaHeader), loops: true},
		"wider route":       {redirect: to("/l/x/"), beside: route("/*", "green"), loops: true},
		"header stays":      {redirect: object{"strip_query": true}, when: []object{betaHeader}, loops: true},
		"query goes":        {redirect: object{"strip_query": true}, when: []object{hasQuery}},
		"all are taken":     {redirect: to("/l/x/"), beside: route("/l/x/*", "green")},
		"another owner's":   {redirect: to("/l/x/"), others: "new.test/l/x/*=green"},
		"route known later": {redirect: to("/l/x/"), beside: later},
		"other host":        {redirect: object{"host": "else.test", "path_prefix": "/l/"}},
		"other scheme":      {redirect: object{"https": true, "path_prefix": "/l/"}},
	} {
		t.Run(name, func(t *testing.T) {
			o, r := newOwner(t, c.others).another(), route("/l/*", "", c.when...)
			r["backends"], r["redirect"] = nil, c.redirect
			routes := object{"r": r}
			if c.beside != nil {
				routes["beside"] = c.beside
			}
			err := o.Converge(t.Context(), withRoutes("new.test", routes))
			if c.loops {
				o.refused(err, "Redirect would loop", "new.test#r")
				return
			}
			o.must(err)
		})
	}
}

func TestRefusesARouteThatAnotherAlwaysShadows(t *testing.T) {
	o := newOwner(t, "")
	anyValue := route("/a", "blue", object{"header": "x-beta", "present": true})
	oneValue := route("/a", "green", betaHeader)
	_, err := o.Plan(t.Context(), withRoutes("new.test", object{"a": anyValue, "b": oneValue}))
	o.refused(err, "new.test#b would get no request on /a", "new.test#a")
	o.apply(withRoutes("new.test", object{"a": oneValue, "b": anyValue}))
	for header, want := range map[string]string{"x-beta:secret": "green", "x-beta:other": "blue"} {
		if got := google.ServedBy(o.sim.Google.Get(mapID), "new.test/a", header); got != want {
			t.Errorf("a request with %s goes to %s, want %s", header, got, want)
		}
	}
}

func TestLastChangeShowsARewriteGoing(t *testing.T) {
	o, r := newOwner(t, ""), route("/1", "blue")
	r["rewrite"] = object{"path_prefix": "/"}
	o.apply(withRoutes("new.test", object{"a": r}))
	o.apply(withRoutes("new.test", object{"a": route("/1", "blue")}))
	o.wantLine("change: new.test/1: stays on blue, without urlRewrite")
}
