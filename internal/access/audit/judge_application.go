package audit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/record"
)

// judgeApplication adds what can be wrong only on plain PostgreSQL, and weighs the other holes for an application that
// stands between its users and the database.
func (j *judge) judgeApplication(ctx context.Context) {
	if j.Layout.Application == nil {
		return
	}
	j.findUnset(ctx)
	j.findTruncate(ctx)
	for _, h := range j.holes() {
		if fails(h.Severity) && j.leftToApplication(h) {
			h.Severity = Low
		}
	}
	j.findUnbound(ctx)
}

// leftToApplication reports whether a hole is about something that the database was never meant to decide. No client
// sends its SQL, so the application may well guard it.
func (j *judge) leftToApplication(h *hole) bool {
	app, table := j.Layout.Application, j.Layout.Find(h.Object)
	switch t := j.Cast.Table(table); {
	case !app.KnowsUsers() && !app.TenantsOnly(), j.partial():
		return false
	case t != nil && !t.Owned && !table.RLS && !table.Unbound:
		return true // such as plans, or a queue of jobs
	case app.TenantsOnly() && slices.Contains([]Kind{Privilege, Role, Mint, Stale, Unowned}, h.Kind):
		return true // what a member may do within their tenant
	}
	return false
}

// findTruncate finds the first table that one user can empty of everyone's rows. GRANT ALL allows that, and no policy applies.
func (j *judge) findTruncate(ctx context.Context) {
	a := j.Users.Actor(cast.B)
	for _, r := range j.relations {
		if t := j.Cast.Table(r); a == nil || t == nil || !t.Owned || !r.RLS || j.partial() {
			continue
		}
		sql := "truncate " + r.Quoted()
		if answer := j.Ask(ctx, a, sql); answer.Refusal == nil {
			says := fmt.Sprintf("%s can empty %s of everyone's rows, since no policy applies to TRUNCATE", a, r.Short())
			j.keep(&hole{deed: "truncate", Finding: Finding{
				ID: findingID(Write, r.String()), Kind: Write, Severity: Low, Object: r.String(), Blame: Blame{Part: InTable, Object: r.String()},
				Exhibit: record.Exhibit{Says: says, Persona: a.Name, Request: sql, Response: "TRUNCATE TABLE"},
			}})
			return
		}
	}
}

// findUnbound gives one cause to all that follows from a role that policies do not bind.
func (j *judge) findUnbound(ctx context.Context) {
	role := j.Layout.UserRole()
	holes := slices.DeleteFunc(j.holes(), func(h *hole) bool {
		table := cmp.Or(j.Layout.Find(h.Blame.Object), j.Layout.Find(h.Object))
		return table == nil || !table.Unbound || h.trace == nil || h.trace.Actor.Role != role || !fails(h.Severity)
	})
	if len(holes) == 0 {
		return
	}
	blame := Blame{Part: InRole, Object: role, Name: "owns tables that do not force row level security"}
	if j.Ask(ctx, nil, "select from pg_roles where rolbypassrls and rolname = "+quote.SQL(role)).Count > 0 {
		blame.Name = "bypasses row level security"
	}
	shown := holes[max(0, slices.IndexFunc(holes, func(h *hole) bool { return h.Kind == Read }))] // the plainest to see
	found := &hole{deed: "pass the policies", trace: shown.trace, Finding: Finding{
		ID: findingID(Unbound, role), Kind: Unbound, Severity: Critical, Object: role, Blame: blame,
	}}
	found.Says = fmt.Sprintf("policies do not apply to the application, since its role %s %s", role, blame.Name)
	for _, h := range holes {
		h.Blame = blame
	}
	j.keep(found)
}

// findUnset finds the rows that a request reaches by not saying who it is for, and that another user's request does not.
func (j *judge) findUnset(ctx context.Context) {
	other := j.Users.Actor(cast.B)
	if other == nil || j.Users.Actor(spec.Anon) == nil {
		return
	}
	steps := j.stepsAtSideA()
	states, first := make([][]string, len(steps)), make([]*access.Trace, len(steps))
	for _, state := range []string{"missing", "empty"} {
		j.Unidentified(ctx, state == "empty", func(nobody *access.Actor) {
			for i, step := range steps {
				step.Actor = nobody
				if t := j.Try(ctx, step); reaches(t) {
					states[i], first[i] = append(states[i], state), cmp.Or(first[i], t)
				}
			}
		})
	}
	for i, control := range steps {
		if control.Actor = other; first[i] != nil && !reaches(j.Try(ctx, control)) {
			j.keep(j.unsetHole(first[i], strings.Join(states[i], " or ")))
		}
	}
}

// stepsAtSideA returns each action on one of A's rows, in each table whose policies ask who is acting.
func (j *judge) stepsAtSideA() (steps []access.Step) {
	for _, r := range j.relations {
		rows := j.Known(r)
		i := slices.IndexFunc(rows, func(row *access.Row) bool { return row.Marker != nil && row.Owner != nil && row.Owner.Name == cast.A })
		if i < 0 || !r.RLS || !slices.ContainsFunc(r.Policies, func(p *layout.Policy) bool { return readsClaim(j.Program.Policy(r, p)) }) {
			continue
		}
		add := func(action spec.Action, values map[string]any) {
			steps = append(steps, access.Step{Route: access.Route{Relation: r}, Action: action, Row: rows[i], Values: values})
		}
		grant, stored := r.Grants[j.Layout.UserRole()], rows[i].Stored()
		add(spec.Read, nil)
		add(spec.Delete, nil)
		for _, name := range slices.Backward(grant.Update) {
			if !r.Column(name).Fixed {
				add(spec.Change, map[string]any{name: stored[name]})
				break
			}
		}
		copied := map[string]any{}
		for _, name := range grant.Insert {
			if !r.Column(name).Fixed && stored[name] != nil {
				copied[name] = stored[name]
			}
		}
		add(spec.Create, copied)
	}
	return steps
}

func readsClaim(facts *logic.Facts) bool {
	return slices.ContainsFunc(facts.Reads, func(t logic.Term) bool { return t.Kind == logic.Claim })
}

// reaches reports whether the policies let a step at its row. A key is checked only after they have.
func reaches(t *access.Trace) bool {
	if t.Action == spec.Read {
		return slices.ContainsFunc(t.Seen, func(s access.Sighting) bool { return s.Row == t.Row && s.Proof == access.Shown })
	}
	const unique, foreign = "23505", "23503"
	return t.Response.Code == pick(t.Action == spec.Create, unique, foreign) ||
		slices.ContainsFunc(t.Changes, func(c access.Change) bool { return c.Table == t.Relation })
}

// allowsNothing matches code that has a case for a setting without a value.
var allowsNothing = regexp.MustCompile(`(?i)\bis null\b|\bcoalesce\b|= ''|\bcase\b|\bdistinct from\b|\bexception\b`)

func (j *judge) unsetHole(t *access.Trace, state string) *hole {
	r := t.Relation
	blame := Blame{Part: InTable, Object: r.String()}
	suspects := slices.DeleteFunc(policies(r, t.Actor.Role, commandOf[t.Action]), func(p *layout.Policy) bool {
		return !readsClaim(j.Program.Policy(r, p))
	})
	if len(suspects) > 0 {
		i := slices.IndexFunc(suspects, func(p *layout.Policy) bool { return allowsNothing.MatchString(j.Layout.Reach(&p.Code).Source) })
		blame.Part, blame.Name = InPolicy, suspects[max(i, 0)].Name
	}
	var names []string
	for _, s := range j.Layout.Application.Settings {
		if slices.ContainsFunc(j.guards(r, t.Actor.Role, commandOf[t.Action]).Reads, func(term logic.Term) bool {
			return term.Kind == logic.Claim && slices.Equal(term.Path, []string{s.Claim})
		}) && !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	h := &hole{deed: string(t.Action), trace: t, Finding: Finding{
		ID: findingID(Unset, r.String()), Kind: Unset, Severity: Critical, Object: r.String(), Blame: blame,
	}}
	if !t.Response.OK() { // it got past the policies, and a plainer request shows that better
		h.Severity = High
	}
	h.Says = fmt.Sprintf("a request in which %s is %s can %s other users' rows in %s", cmp.Or(strings.Join(names, " or "), "the user"),
		state, t.Action, r.Short())
	return h
}

// addUntried counts as not reached each policy that is only for another role that a plain application may run as.
func (a *auditor) addUntried(o Options) {
	app := a.Layout.Application
	if app == nil || app.Untried == nil {
		return
	}
	places := locate.New(o.Files)
	for _, r := range a.relations {
		for _, p := range r.Policies {
			if !r.RLS || !p.Permissive || slices.ContainsFunc(a.Layout.ClientRoles(), p.Binds) || !slices.ContainsFunc(app.Untried, p.Binds) {
				continue
			}
			at := places.Policy(r.String(), p.Name)
			a.report.Coverage.Branches++
			a.report.Coverage.Unreached = append(a.report.Coverage.Unreached, coverage.Gap{
				Table: r.String(), Policy: p.Name, File: at.File, Line: at.Line, Branch: &logic.Branch{Policy: p},
				Condition: "the role is " + strings.Join(p.Roles, " or ") + ", which plain.role must name",
				Actions: slices.DeleteFunc(slices.Clone(spec.Actions), func(action spec.Action) bool {
					return p.Command != "*" && p.Command != commandOf[action]
				}),
			})
		}
	}
}
