package diff

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/coverage"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
)

// findUnmeasured reports what has changed, and of which the search can say nothing.
func (c *comparison) findUnmeasured() {
	c.findUntriedParts()
	c.findUntriedSettings()
	c.findUntriedData()
	if c.report.Searched == 0 {
		return
	}
	c.findMissingUsers()
	c.findUntriedFunctions()
	for _, r := range c.head.Layout.Relations {
		c.findRowless(r)
	}
	for _, gap := range filter(c.head.Unreached, c.mayWiden) {
		if c.explained(gap) {
			continue
		}
		change := Change{Object: gap.Table, Cause: fmt.Sprintf("the policy %q on %s", gap.Policy, short(gap.Table))}
		c.locate(&change, "policy", gap.Policy, c.head.Layout.Find(gap.Table).Name)
		c.unmeasured(change, gap.Condition, "The policy %q on %s grants access when %s, and no user and row were made that meet that.",
			gap.Policy, short(gap.Table), table.Cut(gap.Condition, 200))
	}
	for _, r := range c.head.Routes {
		if c.scope.affects(c.head, r) && (r.Function == nil || r.Function.Edge == nil) {
			c.findIdle(r, filter(c.head.Traces, func(t *access.Trace) bool { return t.Route == r }))
		}
	}
}

// unmeasured reports a change. fact is the code in question, so that an acceptance lapses when that is edited.
func (c *comparison) unmeasured(change Change, fact, format string, args ...any) {
	change.Kind, change.Says = Unmeasured, fmt.Sprintf(format, args...)
	c.add(change, change.Object, fact)
}

// findUntriedParts covers the policies that no request of the Data API meets, and the roles that no persona has.
func (c *comparison) findUntriedParts() {
	old := func(n *node) bool {
		return n.head != nil && (n.base != nil || n.head.Kind != "r" && n.head.Kind != "p")
	}
	for _, n := range filter(c.scope.nodes, old) { // a new view or function shows old rows
		o := n.head
		for _, p := range n.come {
			change := Change{Object: o.qualified()}
			switch {
			case p.Kind == rolePart && !slices.ContainsFunc(c.head.Users.Actors, func(a *access.Actor) bool { return a.Role == p.Name }):
				c.locate(&change, "grant", p.Name)
				c.unmeasured(change, p.Name+p.Text, "What the role %s may do to %s has changed, and no persona has that role.", p.Name,
					short(o.qualified()))
			case o.Platform && o.Schema != "auth" && (p.Kind == policyPart || p.Kind == rlsPart) &&
				!served(route{Relation: c.head.Layout.Find(o.ID)}):
				c.locate(&change, string(p.Kind), p.Name, o.Name)
				c.unmeasured(change, p.Text, "The policies of %s have changed, and the service that they guard is not tried.", o.ID)
			}
		}
	}
}

func (c *comparison) findUntriedSettings() {
	was, now := c.Base.Config, c.Head.Config
	for _, setting := range c.Resettings {
		c.unmeasured(Change{File: "pgtrial.yaml"}, setting+c.Head.Hash(),
			"HEAD's pgtrial.yaml changes %s, which decides what is compared. Its value was used for both sides.", setting)
	}
	if guessed := c.base.names.guessed; guessed != nil && c.Head.Declarative() {
		change := Change{}
		c.locate(&change)
		c.unmeasured(change, fmt.Sprint(guessed), "A generated migration may drop what was taken for a rename: %s.", some(guessed, 3))
	}
	if len(c.Base.Migrations) == 0 {
		return
	}
	for setting, opened := range map[string]bool{
		"lets visitors sign in anonymously": now.Auth.AnonymousSignIn && !was.Auth.AnonymousSignIn,
		"lets anyone sign up":               now.Auth.Signup && !was.Auth.Signup,
		"no longer has emails confirmed":    !now.Auth.ConfirmEmail && was.Auth.ConfirmEmail,
		"turns the Data API on":             !now.API.Off && was.API.Off,
	} {
		if opened {
			c.unmeasured(Change{File: c.configFile()}, setting, "The config now %s. Who is let in by that is not tried.", setting)
		}
	}
}

// findUntriedData covers what is done to rows later: by a scheduled job, or by the migration of a declarative schema's new type.
func (c *comparison) findUntriedData() {
	for _, s := range c.edits {
		has := func(words ...string) bool { return slices.ContainsFunc(words, s.code.Mentions) }
		if has("cron") && has("schedule", "alter_job") && has("delete", "update", "truncate") {
			change := Change{Cause: s.String(), File: s.file, Line: s.line}
			c.unmeasured(change, wording.OneLine(s.sql), "A scheduled job changes or deletes rows, and was not run.")
		} else if has("publication") && has("table", "tables") && has("add", "create", "set") {
			c.note("%s:%d publishes a table. What its subscribers get was not tried.", s.file, s.line)
		}
	}
	for _, n := range filter(c.scope.nodes, func(n *node) bool { return n.base != nil && n.head != nil && n.head.Kind == "r" }) {
		for _, was := range n.base.Columns {
			now := first(n.head.Columns, func(col column) bool { return col.Name == c.base.names.columns[n.base.ID][was.Name] })
			if change := (Change{Object: n.head.ID}); c.Head.Declarative() && now.Name != "" && now.SQL != was.SQL && now.SQL != "text" {
				c.locate(&change, "table", n.head.Name, now.Name)
				c.unmeasured(change, now.Name+now.SQL, "%s.%s becomes %s, and there is no migration to show what that does to its values.",
					short(n.head.ID), now.Name, now.SQL)
			}
		}
	}
}

// findMissingUsers covers the personas that could not be made, and those that HEAD no longer lets in.
func (c *comparison) findMissingUsers() {
	hookGone := c.head.Config.Auth.TokenHook == nil && c.Head.Config.Auth.TokenHook != nil && c.base.Config.Auth.TokenHook != nil
	refusal := first(c.head.Obstacles, func(o access.Obstacle) bool { return o.Marker == nil })
	if refusal.Says == "" && hookGone {
		refusal.Says = "the token hook does not exist"
	}
	if hookGone || refusal.Cause == access.AuthRefused && c.head.actors[refusal.Persona] != "" {
		change := Change{Kind: Broken, Fails: true, Object: "auth.users", Says: "Signing in worked, and now fails."}
		change.Steps, change.Before, change.After = []string{"POST /auth/v1/token"}, "200", refusal.Says
		c.locate(&change, c.Head.Config.Auth.TokenHook...)
		c.add(change, "sign-in")
		return
	}
	for _, p := range c.head.Cast.Personas {
		if !slices.ContainsFunc(c.head.Routes, func(r route) bool { return c.scope.affects(c.head, r) && c.head.Cast.Tries(p, r) }) {
			continue
		}
		a := c.head.Users.Actor(p.Name)
		unplaced := first(c.head.Obstacles, func(o access.Obstacle) bool {
			return o.Marker != nil && o.Cause == access.RowRefused && slices.Contains(c.head.Cast.Depend(o.Marker), p.Name)
		})
		switch {
		case a == nil || c.head.actor(a) == nil && len(c.Base.Migrations) > 0:
			why := first(slices.Concat(c.head.Obstacles, c.base.Obstacles), func(o access.Obstacle) bool { return o.Marker == nil })
			c.unmeasured(Change{Object: "auth.users", After: why.Says}, "users", "Not every persona could sign in on both sides.")
		case unplaced.Marker != nil && p.Kind != cast.Dual && p.Kind != cast.Former:
			change := Change{Object: c.head.Layout.Find(unplaced.Marker.Table).String(), After: unplaced.Says}
			c.unmeasured(change, p.Name, "Nothing could be tried as %s, since that persona could not be made.", someone(p))
		}
	}
}

// findRowless covers a table that the change bears on, if the two sides have no row of it in common.
func (c *comparison) findRowless(r *layout.Relation) {
	s, n := c.head, c.scope.node(c.head, route{Relation: r})
	if !r.Table() || r.Partition || !r.Own && r.String() != files || slices.ContainsFunc(s.Known(r), func(known *access.Row) bool {
		return s.rows[known] != nil || s.relation(r) == nil
	}) {
		return
	}
	open := served(route{Relation: r}) && (!r.RLS || len(r.Policies) > 0) && n.depth > unaffected
	through := slices.ContainsFunc(s.Routes, func(via route) bool {
		return c.scope.node(s, via).changed() && (via.Function != nil || !via.Relation.Table()) &&
			slices.Contains(s.runs(via).Relations, r)
	})
	if open || through {
		why := first(s.Obstacles, func(o access.Obstacle) bool { return o.Marker != nil && s.Layout.Find(o.Marker.Table) == r })
		change := Change{Object: r.String(), After: why.Says}
		c.blame(&change, route{Relation: r}, "")
		c.unmeasured(change, fmt.Sprint(n.come), "No rows could be made for %s that both sides hold. --rows can supply some.",
			r.Short())
	}
}

// explained reports whether the report already says why a branch never held, or shows that it holds after an earlier request.
func (c *comparison) explained(gap coverage.Gap) bool {
	chosen := slices.ContainsFunc(gap.Branch.Reads, func(t logic.Term) bool {
		return t.Kind == logic.Header || t.Kind == logic.Claim && slices.Contains(t.Path, "user_metadata")
	})
	empty := len(c.head.Known(c.head.Layout.Find(gap.Table))) == 0
	return slices.ContainsFunc(c.report.Changes, func(change Change) bool {
		return change.Kind == Broken && change.Fails || change.Object == gap.Table &&
			(change.Kind == Gained && chosen && len(change.Steps) > 1 || change.Unknown() && empty)
	})
}

var identifier = regexp.MustCompile(`[\pL_][\pL\d_]*`)

// mayWiden reports whether a branch that never held could allow more than BASE did.
func (c *comparison) mayWiden(gap coverage.Gap) bool {
	r, b := c.head.Layout.Find(gap.Table), gap.Branch
	n, was := c.scope.node(c.head, route{Relation: r}), c.head.relation(r)
	restricted := slices.ContainsFunc(n.gone, func(p part) bool {
		return p.Kind == policyPart && strings.HasPrefix(p.Text, p.Command+" f")
	})
	if was == nil || n.changed(grantsPart) || restricted || slices.ContainsFunc(b.Calls, func(f *layout.Function) bool {
		return c.scope.node(c.head, route{Function: f}).changed(functionPart)
	}) {
		return was == nil || was.RLS
	}
	renames := map[string]string{}
	for id, now := range c.base.names.objects {
		renames[c.base.store.catalog.byID[id].Name] = c.head.store.catalog.byID[now].Name
	}
	for _, renamed := range append([]map[string]string{c.base.names.labels}, slices.Collect(maps.Values(c.base.names.columns))...) {
		for name, now := range renamed {
			if name != now {
				renames[name] = now
			}
		}
	}
	isAsked := func(term string) bool {
		renamed := identifier.ReplaceAllStringFunc(term, func(name string) string { return cmp.Or(renames[name], name) })
		return slices.Contains(b.Terms, term) || slices.Contains(b.Terms, renamed)
	}
	// It is no wider than a branch of BASE whose every term it has.
	return was.RLS && !slices.ContainsFunc(was.Policies, func(p *layout.Policy) bool {
		return p.Permissive && (p.Command == "*" || p.Command == b.Policy.Command) &&
			!slices.ContainsFunc(b.Policy.Roles, func(role string) bool { return !p.Binds(role) }) &&
			slices.ContainsFunc(c.base.Program.Branches(was, p), func(old *logic.Branch) bool {
				return (old.Check == b.Check || b.Check && p.Check == "") &&
					!slices.ContainsFunc(old.Terms, func(term string) bool { return term != "true" && !isAsked(term) })
			})
	})
}

// findIdle covers requests that did not finish, and new code that runs past RLS and was not seen to do anything for anyone.
func (c *comparison) findIdle(r route, traces []*access.Trace) {
	n, facts, change := c.scope.node(c.head, r), c.head.runs(r), Change{Object: r.String()}
	c.blame(&change, r, "")
	if t := first(traces, func(t *access.Trace) bool { return t.Unfinished }); t != nil {
		change.Persona, change.Steps, change.After = t.Actor.Name, t.Steps(), t.Response.String()
		c.unmeasured(change, "unfinished"+fmt.Sprint(n.come), "A request to %s did not finish.", short(r.String()))
		return
	}
	privileged := r.Function != nil && r.Function.Definer || r.Relation != nil && r.Relation.Kind == "v" && !r.Relation.Invoker
	old := slices.ContainsFunc(facts.Relations, func(t *layout.Relation) bool { return c.head.relation(t) != nil })
	traces = filter(traces, func(t *access.Trace) bool { return t.Response.Code != noPrivilege })
	if !privileged || !old && !facts.Dynamic || !n.changed(functionPart, viewPart, grantsPart) || len(traces) == 0 ||
		slices.ContainsFunc(traces, func(t *access.Trace) bool {
			answered := len(t.Items()) > 0 || r.Function != nil && r.Function.Result == "void"
			return t.Response.OK() && (len(t.Changes) > 0 || answered && (len(facts.Writes) == 0 || r.Relation != nil))
		}) {
		return
	}
	t := traces[max(0, slices.IndexFunc(traces, func(t *access.Trace) bool { return t.Actor.Name == cast.A }))]
	change.Persona, change.Steps, change.After = t.Actor.Name, t.Steps(), t.Response.String()
	code := first(n.head.Parts, func(p part) bool { return p.Kind == functionPart || p.Kind == viewPart })
	c.unmeasured(change, wording.OneLine(code.Text),
		"%s runs past row level security, and no request was found for which it does anything.",
		short(r.String()))
}
