package audit

import (
	"strings"
	"testing"

	"pgtrial/internal/access/spec"
)

func TestExcess(t *testing.T) {
	use := func(who, can string) []spec.Use { return []spec.Use{{Who: []string{who}, Can: can, Rules: "r1"}} }
	for name, c := range map[string]struct {
		intent spec.Intent
		found  []spec.Use
		want   string
	}{
		"no limits":                {spec.Intent{}, use("anon", "delete t"), ""},
		"an empty list":            {spec.Intent{Only: []spec.Use{}}, use("anon", "delete t"), "anon can now delete t"},
		"a worse severity":         {spec.Intent{Severity: Medium}, nil, "it was medium, and is now high"},
		"another command":          {spec.Intent{Only: use("anon", "update t")}, use("anon", "delete t"), "anon can now delete t"},
		"a stranger is any member": {spec.Intent{Only: use("stranger", "update t")}, use("org_viewer", "update t"), ""},
		"a member stands for no other": {
			spec.Intent{Only: use("org_editor", "update t")}, use("org_viewer", "update t"), "org_viewer can now update t",
		},
	} {
		if got := strings.Join(excess(c.intent, High, c.found), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestANewWayToAnAcceptedHoleIsAFault(t *testing.T) {
	direct := Finding{ID: "read:public.docs", Kind: Read, Severity: High, Intended: "Meant."}
	escalation := Finding{ID: "escalate:public.seats", Kind: Escalate, Severity: High, effect: direct.ID}
	if found := group([]Finding{direct, escalation}, false); len(found) != 2 || !found[0].IsFault() {
		t.Errorf("found %+v", found)
	}
}
