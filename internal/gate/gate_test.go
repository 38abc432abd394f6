package gate

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var testTiming = Timing{HealthyFor: 2 * time.Second, Settle: time.Minute}

func second(n int) Span {
	return Span{Began: time.Duration(n) * time.Second, Ended: time.Duration(n) * time.Second}
}

func TestProof(t *testing.T) {
	const down = "Down_Probe_HttpStatusCodeError"
	tests := []struct {
		name    string
		reasons []string
		want    bool
	}{
		{"long enough", []string{down, Healthy, Healthy, Healthy}, true},
		{"too short", []string{down, Healthy, Healthy}, false},
		{"perhaps from before the reimage", []string{Healthy, Healthy, Healthy, Healthy}, false},
		{"an empty answer dates nothing", []string{"no reading", Healthy, Healthy, Healthy}, false},
		{"with a break", []string{down, Healthy, Healthy, "Up_Probe_ApproachingUnhealthyThreshold", Healthy, Healthy}, false},
		{"forced up", []string{down, "Up_Admin", "Up_Admin", "Up_Admin"}, false},
		{"up because all are down", []string{down, "Up_Probe_AllDownIsUp", "Up_Probe_AllDownIsUp", "Up_Probe_AllDownIsUp"},
			false},
	}
	for _, test := range tests {
		var p Proof
		for i, reason := range test.reasons {
			p = p.After(Status{Reason: reason, Current: reason == down}, second(i), testTiming)
		}
		if got := p.Passed(testTiming); got != test.want {
			t.Errorf("%s: proven = %v", test.name, got)
		}
	}
}

func TestASlowReadingIsNoPeriodOfHealth(t *testing.T) {
	healthy := Streak{}.After(true, second(0)).After(true, Span{Began: time.Second, Ended: time.Hour})
	if !healthy.lasts(time.Second) || healthy.lasts(2*time.Second) {
		t.Errorf("streak = %+v, want one second", healthy)
	}
}

func TestPaceKeepsWithinComputesAllowance(t *testing.T) {
	if pace := (Timing{HealthyFor: time.Minute, Settle: 3 * time.Minute}).Pace(); pace != 5*time.Second {
		t.Errorf("pace = %s", pace)
	}
}

func TestNextWave(t *testing.T) {
	// A member is its name and any of: + due, ! not healthy, ? unproven, * new.
	tests := []struct {
		members string
		limit   Limit
		want    string
	}{
		{"a+ b+ c+", Limit{MaxUnavailable: 2}, "take [a b], too many []"},
		{"a+ b+ c+!", Limit{MaxUnavailable: 2}, "take [c], too many []"},
		{"a! b+ c+", Limit{MaxUnavailable: 2}, "take [b], too many []"},
		{"a? b+ c+", Limit{MaxUnavailable: 1}, "take [], too many []"},
		{"a!* b!* c+", Limit{MaxUnavailable: 1}, "take [], too many []"},
		{"a+! b+! c+", Limit{MaxUnavailable: 1, AllIfNoneHealthy: true}, "take [], too many [a b]"},
		{"a+! b+! c+!", Limit{MaxUnavailable: 1}, "take [], too many [a b c]"},
		{"a+! b+! c!", Limit{MaxUnavailable: 1, AllIfNoneHealthy: true}, "take [a b], too many []"},
	}
	for _, test := range tests {
		var members []Member
		for text := range strings.FieldsSeq(test.members) {
			has := func(sign string) bool { return strings.Contains(text, sign) }
			members = append(members,
				Member{Name: text[:1], Due: has("+"), Healthy: !has("!"), Unproven: has("?"), New: has("*")})
		}
		wave := NextWave(members, test.limit)
		if got := fmt.Sprintf("take %v, too many %v", wave.Take, wave.TooMany); got != test.want {
			t.Errorf("%s with %+v: %s, want %s", test.members, test.limit, got, test.want)
		}
	}
}

func TestCheckRule(t *testing.T) {
	for want, rule := range map[string]Rule{
		"does not exist": {}, "has no probe": {Exists: true}, "Gateway": {Exists: true, HasProbe: true, Gateway: true},
	} {
		if got := CheckRule(rule, "rg/lb/rule"); len(got) != 1 || !strings.Contains(got[0].Detail, want) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}
