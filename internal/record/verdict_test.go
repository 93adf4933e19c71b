package record

import (
	"slices"
	"strings"
	"testing"
)

func TestVerdict(t *testing.T) {
	check := func(id string, status Status, detail string) Check {
		return Check{ID: id, Status: status, Detail: detail}
	}
	advisory := func(status Status) Check { return Check{ID: "style", Status: status, Detail: "untidy", Advisory: true} }
	work, guard := check("answer", Pass, "right"), Check{ID: "no_leak", Status: Pass, Guard: true}
	const onlyGuards = "only guards passed"
	for name, c := range map[string]struct {
		checks []Check
		want   Status
		reason string
	}{
		"work was done":                   {[]Check{guard, work, check("judge", Skipped, "off")}, Pass, ""},
		"no check":                        {nil, Unmeasured, onlyGuards},
		"only guards":                     {[]Check{guard, check("answer", Skipped, "")}, Unmeasured, onlyGuards},
		"advice is no work":               {[]Check{guard, advisory(Pass)}, Unmeasured, onlyGuards},
		"advice fails nothing":            {[]Check{advisory(Fail), advisory(Unmeasured), work}, Pass, ""},
		"advice hides no failure":         {[]Check{advisory(Fail), check("tidy", Fail, "untidy")}, Fail, "tidy: untidy"},
		"one unmeasured check is no pass": {[]Check{work, check("judge", Unmeasured, "it is down")}, Unmeasured, "it is down"},
		"a failure outweighs an outage":   {[]Check{check("judge", Unmeasured, "no"), check("rls", Fail, "no")}, Fail, "rls: no"},
		"each failure is named":           {[]Check{check("a", Fail, "x"), work, check("b", Fail, "y")}, Fail, "a: x; b: y"},
		"one cause is given once":         {[]Check{check("a", Unmeasured, "x"), check("b", Unmeasured, "x")}, Unmeasured, "x"},
	} {
		given := slices.Clone(c.checks)
		status, reason := Verdict(c.checks)
		if strings.HasPrefix(reason, onlyGuards) {
			reason = onlyGuards
		}
		if status != c.want || reason != c.reason {
			t.Errorf("%s: %s (%s), want %s (%s)", name, status, reason, c.want, c.reason)
		}
		if !slices.EqualFunc(given, c.checks, func(a, b Check) bool { return a.ID == b.ID }) {
			t.Errorf("%s: the caller's checks became %v", name, c.checks)
		}
	}
}
