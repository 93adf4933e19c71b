package report

import (
	"cmp"
	"fmt"
	"slices"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/record"
)

var findingMeanings = map[audit.Kind]string{
	audit.Unbound:   "The application's role bypasses row level security, or owns tables that do not force it.",
	audit.Unset:     "A policy opens when the setting that says who is acting is missing or empty.",
	audit.Inject:    "A function runs SQL from an argument.",
	audit.Privilege: "Users can set their own role, plan, balance, approval or paid status.",
	audit.Escalate:  "A request lets its author reach rows that they could not.",
	audit.Write:     "Someone can write rows that are not theirs.",
	audit.Read:      "Someone can read rows that are not theirs.",
	audit.Bypass:    "A view, a function or a copy hands out rows that their table withholds.",
	audit.Exposed:   "A secret or personal column comes with a row that others may read.",
	audit.Unowned:   "A client can write a table that nobody owns.",
	audit.Role:      "A member can do what their role should not.",
	audit.Mint:      "A request raises its author's balance for nothing.",
	audit.Stale:     "An invitation or a link outlives its use.",
	audit.Bucket:    "A bucket is public, and its policies or its name say that it is not.",
	audit.Listing:   "A visitor can list the users' files in a public bucket.",
	audit.Attach:    "A user can hang a row of their own on another's private row.",
	audit.Void:      "A policy that is there to refuse someone does not.",
	audit.Recursion: "A policy leads back to itself.",
	audit.SignUp:    "A trigger keeps new users from signing up.",
	audit.Lockout:   "The rightful users cannot do what the schema means them to.",
	audit.Unusable:  "No persona can use a table.",
}

func findingRule(kind audit.Kind) Rule {
	return Rule{string(kind), cmp.Or(findingMeanings[kind], "The search found a hole.")}
}

var unmeasuredRule = Rule{"unmeasured", "Something could not be tried, so nothing is known of it."}

// Alerts returns the findings to look at, and what is unknown: each relation with cells in unmeasured, and each unreached branch.
func (a Access) Alerts(unmeasured []record.Cell) Alerts {
	s := Alerts{Command: "access"}
	open, _, _ := a.split()
	for _, f := range open {
		alert := Alert{
			ID: f.ID, Rule: findingRule(f.Kind), Level: Remark, Severity: f.Severity, Says: f.Sentences[0], Evidence: evidence(f),
			Object: f.Object, File: f.File, Line: f.Line,
		}
		if f.IsFault() {
			alert.Level = Fails
		}
		for _, also := range f.Exposes {
			alert.Evidence = append(alert.Evidence, [2]string{"also", also})
		}
		if f.Fix != "" {
			alert.Evidence = append(alert.Evidence, [2]string{"fix", f.Fix})
		}
		s.List = append(s.List, alert)
	}
	unknown := func(alert Alert) {
		if !slices.ContainsFunc(s.List, func(other Alert) bool { return other.ID == alert.ID }) {
			alert.Rule, alert.Level = unmeasuredRule, Unknown
			s.List = append(s.List, alert)
		}
	}
	for _, skipped := range a.Skipped {
		id := fmt.Sprintf("skipped:%s:%d", skipped.File, skipped.Line)
		unknown(Alert{ID: id, Says: skippedLine(skipped), File: skipped.File, Line: skipped.Line})
	}
	for _, c := range unmeasured {
		says := fmt.Sprintf("whether %s can %s %s could not be tried: %s", c.Persona, c.Action, c.Relation, c.Detail)
		unknown(Alert{ID: "unmeasured:" + c.Relation, Says: says, Object: c.Relation})
	}
	for _, u := range a.Untried {
		unknown(Alert{ID: audit.UntriedID(u.Name), Says: u.String(), Object: u.Name, File: u.File, Line: min(1, len(u.File))})
	}
	for _, b := range a.Unreached() {
		unknown(Alert{ID: "unreached:" + b.Table + ":" + b.Policy, Says: b.String(), Object: b.Table, File: b.File, Line: b.Line})
	}
	return s
}
