package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
)

// brokenCode matches an error that no choice of email or metadata could avoid: a name that is not found, a missing
// privilege, a wrong type.
var brokenCode = regexp.MustCompile(`SQLSTATE (?:42|3F|0A)`)

var quotedName = regexp.MustCompile(`"([^"]+)"|(?:function|table) ([\w.]+)`)

// findFailedSignUp reports a trigger that kept Auth from making the users.
func (a *auditor) findFailedSignUp() {
	if a.Users.Bypassed == nil {
		return
	}
	obstacle, users := a.Users.Bypassed[0], a.Layout.Users()
	_, cause, _ := strings.Cut(obstacle.Says, "ERROR: ")
	f := Finding{
		ID: findingID(SignUp, users.String()), Kind: SignUp, Severity: Medium, Object: users.String(), Exhibit: obstacle.Exhibit,
		Blame: Blame{Part: InTrigger, Object: users.String()},
	}
	f.Says = "a trigger on auth.users refused a new user, whatever metadata was tried: " + cmp.Or(cause, obstacle.Says)
	if brokenCode.MatchString(cause) {
		f.Severity, f.Says = High, "nobody can sign up, because a trigger on auth.users fails: "+cause
	}
	// Of several functions, the one at fault is likely to name what the error names.
	suspects := slices.DeleteFunc(slices.Clone(a.Layout.Functions), func(f *layout.Function) bool {
		return !slices.ContainsFunc(users.Triggers, func(t layout.Trigger) bool { return t.Function == f.OID && (t.Insert || t.Update) })
	})
	if len(suspects) > 1 {
		suspects = slices.DeleteFunc(suspects, func(f *layout.Function) bool {
			return !slices.ContainsFunc(quotedName.FindAllStringSubmatch(cause, -1), func(m []string) bool {
				name := m[1] + m[2]
				return a.Layout.Reach(&f.Code).Mentions(name[strings.LastIndex(name, ".")+1:])
			})
		})
	}
	if len(suspects) > 0 {
		f.Blame = Blame{Part: InFunction, Object: suspects[0].String()}
	}
	f.Cause = f.Blame.String()
	a.report.Findings = append(a.report.Findings, f)
}
