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
	switch cause = cmp.Or(cause, obstacle.Says); {
	case brokenCode.MatchString(cause):
		f.Severity, f.Says = High, "nobody can sign up, because a trigger on auth.users fails: "+cause
	case a.Layout.Fired(users).Mentions("raw_user_meta_data") && a.Users.SignUp == nil:
		// The fault may be that of our guesses, so it is not counted. Nor can the trigger be called safe.
		f.Severity, f.Says = Low, "a trigger on auth.users refused a new user with each metadata that was tried: "+cause
		a.report.addRow(users.String(), "nobody could sign up; access.signup in pgtrial.yaml gives the metadata that your application sends")
	default:
		f.Says = "a trigger on auth.users refuses a new user: " + cause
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
