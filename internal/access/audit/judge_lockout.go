package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/quote"
)

// use is an action on a route. A call has no action.
type use struct {
	route  access.Route
	action spec.Action
}

// experience is how a use went.
type experience struct {
	worked  bool          // for someone
	founded *access.Trace // the stranger's first request that added a row by itself
	refused *access.Trace // the owner's first request to their own rows that did nothing
	broken  *access.Trace // their first one that met an error in the project's code
}

// observe notes what a trace says of whether the rightful users get in.
func (j *judge) observe(t *access.Trace) {
	u := use{t.Route, t.Action}
	if j.uses[u] == nil {
		j.uses[u] = &experience{}
	}
	x := j.uses[u]
	switch {
	case t.Function != nil:
		x.worked = x.worked || t.Response.OK()
		if j.calls[t.Function] == nil && t.Actor.Name == spec.Stranger {
			j.calls[t.Function] = t.Values
		}
	case t.Action == spec.Read:
		x.worked = x.worked || t.Response.OK() && len(t.Seen) > 0
	default:
		x.worked = x.worked || len(t.Changes) > 0
	}
	if t.Actor.Name == spec.Stranger {
		for _, c := range t.Changes {
			if it := j.item(c.Table, c.After, nil); it.Member != nil && it.holder(t.Actor) != "" {
				j.seated[it.Table] = true
			} else if c.Before == nil && c.Table == t.Relation && t.State == nil && len(t.Before) == 0 {
				x.founded = cmp.Or(x.founded, t)
			}
		}
	}
	if t.Actor.Name != cast.A || t.State != nil || len(t.Before) > 0 {
		return
	}
	if x.refused == nil || x.refused.Row != nil && !ofSideA(x.refused.Row) {
		x.refused = t
	}
	if isBug(t) {
		x.broken = cmp.Or(x.broken, t)
	}
}

// isBug reports whether a request failed on something that the project's code needs, and not on what was asked for.
// PostgreSQL names the object that lacks a grant only in its message.
func isBug(t *access.Trace) bool {
	code, message := t.Response.Code, t.Response.Message
	if code != "42501" {
		return slices.Contains([]string{"42702", "42703", "42P01", "42804", "42704"}, code)
	}
	if t.Relation == nil || !t.Relation.Table() {
		return false
	}
	own := strings.HasSuffix(message, " table "+t.Relation.Name) || strings.HasSuffix(message, ` table "`+t.Relation.Name+`"`)
	return !own && (strings.HasPrefix(message, "permission denied for") || strings.Contains(message, "row-level security"))
}

// shutOut finds a visitor who gets an error from a table whose policy gives them rows.
func (h *hearing) shutOut() {
	r := h.Relation
	if h.persona.Kind != cast.Visitor || h.Action != spec.Read || !isBug(h.Trace) || !h.covers(r.String()) || len(h.Before) > 0 {
		return
	}
	if slices.ContainsFunc(h.branches(r, h.Actor.Role, selects), func(b *logic.Branch) bool {
		return !slices.ContainsFunc(b.Reads, func(t logic.Term) bool { return t.Kind == logic.Claim })
	}) {
		found := h.add(Lockout, r.String(), pick(h.partial(), Low, Medium), Blame{Part: InTable, Object: r.String()}, "")
		found.Says = fmt.Sprintf("%s cannot read the rows in %s that a policy gives them: it fails with %s",
			h.Actor, r.Short(), quote.SQL(h.Response.Message))
	}
}

// cannotHide finds an owner who cannot mark their row as deleted: the update policy allows it, and PostgreSQL then refuses
// the new row for not meeting the select policy.
func (h *hearing) cannotHide() {
	if h.Actor.Name != cast.A || h.Action != spec.Change || h.Row == nil || h.Row.Owner != h.Actor || len(h.Values) != 1 ||
		h.State != nil || len(h.Before) > 0 || !h.Response.Denied() || !h.direct(h.itemOf(h.Row)) {
		return
	}
	it := h.itemOf(h.Row)
	for column, v := range h.Values {
		it.values = with(it.values, column, v)
		allows := func(b *logic.Branch) bool { return h.passes(h.Actor, it, b) }
		changes := slices.ContainsFunc(policies(it.Relation, h.Actor.Role, updates), func(p *layout.Policy) bool {
			branches := h.Program.Branches(it.Relation, p)
			check := slices.ContainsFunc(branches, func(b *logic.Branch) bool { return b.Check })
			return slices.ContainsFunc(branches, func(b *logic.Branch) bool { return b.Check == check && allows(b) })
		})
		if vocab.Hides(column, text(v)) && changes && slices.Contains(it.Grants[h.Actor.Role].Update, column) && h.concerns(it) &&
			!slices.ContainsFunc(h.branches(it.Relation, h.Actor.Role, selects), allows) && !h.served(it.Relation, updates) {
			found := h.add(Lockout, it.place(), pick(h.partial(), Low, Medium), Blame{Part: InTable, Object: it.place()}, "")
			found.Says = fmt.Sprintf("%s cannot set %s in their own %s: the select policy refuses the row once it is set",
				h.Actor, column, it.rows())
		}
	}
}

// findOrphanedTenants finds a tenant that a new user can start, and can then neither see nor join.
func (j *judge) findOrphanedTenants(ctx context.Context) {
	for _, members := range j.Cast.Tables {
		if members.Member == nil || members.Member.Scope.Target == nil || j.seated[members] || j.partial() ||
			j.served(members.Relation, inserts) || !j.mine(access.Route{Relation: members.Relation}) {
			continue
		}
		tenant := members.Member.Scope.Target.Relation
		x := j.uses[use{access.Route{Relation: tenant}, spec.Create}]
		if x == nil || x.founded == nil || len(policies(tenant, j.Layout.UserRole(), selects)) == 0 {
			continue
		}
		j.After(ctx, x.founded.Step, func(t *access.Trace) {
			j.forget()
			if h := j.hear(ctx, t); len(t.Changes) == 1 && !h.sees(t.Actor, j.item(tenant, t.Changes[0].After, nil)) {
				found := h.add(Lockout, members.String(), Medium, Blame{Part: InTable, Object: members.String()}, "")
				found.Says = fmt.Sprintf("%s can add a row to %s, and can then neither read it nor join it in %s",
					t.Actor, tenant.Short(), members.Short())
				j.keep(found)
			}
		})
		j.forget()
	}
}

// stackTooDeep is the SQLSTATE of a policy that recurses through a function.
const stackTooDeep = "54001"

// recursion finds a policy that leads back to itself.
func (h *hearing) recursion() {
	r := h.Relation
	if h.Response.Code != access.PolicyRecursion && (h.Response.Code != stackTooDeep || r == nil) {
		return
	}
	// The recursive policy may be another table's. PostgreSQL names that table only in its message.
	if _, name, ok := strings.Cut(h.Response.Message, `policy for relation "`); ok {
		named := func(r *layout.Relation) bool { return r.Name == strings.TrimSuffix(name, `"`) && len(r.Policies) > 0 }
		if i := slices.IndexFunc(h.Layout.Relations, named); i >= 0 && (r == nil || !named(r)) {
			r = h.Layout.Relations[i]
		}
	}
	if r == nil || !h.covers(r.String()) {
		return
	}
	found := h.add(Recursion, r.String(), Medium, h.cycle(r), "")
	found.Says = fmt.Sprintf("a policy on %s leads back to itself, so requests that need it fail", r.Short())
}

// cycle names a policy in the cycle that r is in or leads to. It is the same one for each table of the cycle.
func (j *judge) cycle(r *layout.Relation) Blame {
	var reach func(from *layout.Relation, seen map[*layout.Relation]bool) map[*layout.Relation]bool
	reach = func(from *layout.Relation, seen map[*layout.Relation]bool) map[*layout.Relation]bool {
		for _, p := range from.Policies {
			for _, next := range j.Program.Policy(from, p).Relations {
				if !seen[next] {
					seen[next] = true
					reach(next, seen)
				}
			}
		}
		return seen
	}
	reached := reach(r, map[*layout.Relation]bool{})
	for _, table := range j.Layout.Relations {
		for _, p := range table.Policies {
			if reached[table] && slices.ContainsFunc(j.Program.Policy(table, p).Relations, func(next *layout.Relation) bool {
				bound := p.Mentions(next.Name) ||
					slices.ContainsFunc(j.Program.Policy(table, p).Calls, func(f *layout.Function) bool { return !f.Definer })
				return bound && (next == table || reach(next, map[*layout.Relation]bool{})[table])
			}) {
				return Blame{Part: InPolicy, Object: table.String(), Name: p.Name}
			}
		}
	}
	return Blame{Part: InTable, Object: r.String()}
}

// findLockouts finds what the schema means users to do, and nobody could.
func (j *judge) findLockouts() {
	for u, x := range j.uses {
		t, why, severity := x.broken, "", Medium
		switch {
		case x.worked || x.refused == nil || x.refused.Response.Code == access.PolicyRecursion ||
			x.refused.Response.Code == stackTooDeep:
			continue
		case t != nil && u.route.Relation != nil && u.route.Relation.Table() &&
			len(policies(u.route.Relation, t.Actor.Role, commandOf[u.action])) == 0: // it would be refused anyway
		case t != nil:
			why = "it fails with " + quote.SQL(t.Response.Message)
		case u.route.Relation != nil && j.Cast.Table(u.route.Relation) != nil:
			t = x.refused
			why, severity = j.whyShut(j.item(u.route.Relation, nil, nil), u.action)
		}
		object := u.route.String()
		if why == "" || !j.covers(object) {
			continue
		}
		deed, blame := "call "+strings.TrimPrefix(object, "public."), Blame{Part: InFunction, Object: object}
		if r := u.route.Relation; r != nil {
			deed, blame.Part = fmt.Sprintf("%s their own rows in %s", u.action, r.Short()), pick(r.Table(), InTable, InView)
		}
		// An eval's own checks say what must work.
		h := &hole{deed: deed, trace: t, Finding: Finding{
			ID: findingID(Lockout, object), Kind: Lockout, Severity: pick(j.partial(), Low,
				severity), Object: object, Blame: blame,
		}}
		h.Says = fmt.Sprintf("%s cannot %s: %s", t.Actor, deed, why)
		j.keep(h)
	}
}

// whyShut says why an action that nobody could do seems meant for a table's users. It is "" if it does not seem so.
func (j *judge) whyShut(it item, action spec.Action) (why, severity string) {
	role := j.Layout.UserRole()
	command := commandOf[action]
	grant, mine := it.Grants[role], policies(it.Relation, role, command)
	hasGrant := map[string]bool{selects: len(grant.Select) > 0, inserts: len(grant.Insert) > 0, updates: len(grant.Update) > 0,
		deletes: grant.Delete}[command]
	meant := slices.ContainsFunc(j.branches(it.Relation, role, command), func(b *logic.Branch) bool {
		return asksWho(&b.Facts) && (b.Policy.Command == command || len(grant.Select) == 0)
	})
	served := j.served(it.Relation, command)
	inserted := j.uses[use{access.Route{Relation: it.Relation}, spec.Create}]
	byServer := vocab.Notice(it.Name) || vocab.Ledger(it.Name)
	switch {
	case !it.RLS || !it.Owned || !it.Exposed:
	case meant && !hasGrant:
		return "a policy allows it, and the role has no grant for it", pick(served ||
			len(grant.Select) > 0 && command == updates, Low, Medium)
	case meant && command != selects && command != inserts && len(policies(it.Relation, role, selects)) == 0:
		return "a policy allows it, and none lets them select the row", Medium
	case len(mine) == 0 && slices.ContainsFunc(it.Policies, func(p *layout.Policy) bool {
		return !p.Permissive && (p.Command == command || p.Command == "*" && command == selects) &&
			asksWho(j.Program.Policy(it.Relation, p))
	}):
		return "its only policy for that is restrictive, which allows nothing by itself", Medium
	case command == selects && meant && len(j.Known(it.Relation)) > 0:
		return "no policy lets them", pick(inserted != nil && inserted.worked, Medium, Low)
	case len(mine) > 0 || served || byServer || !hasGrant:
	case command == selects && inserted != nil && inserted.worked && !vocab.Submission(it.Name) && !vocab.Reaction(it.Name):
		return "they can add them, and no policy lets them read them back", Medium
	case command == inserts && j.authored(it) && j.seeds[it.Relation].Count == 0:
		return "no policy, function or trigger adds any", Medium
	}
	return "", ""
}

// authored reports whether a table's rows are ones that users make, and that a server would not make for them.
func (j *judge) authored(it item) bool {
	if len(it.Users) == 0 || it.Profile || it.Tenant || it.Member != nil || len(it.Global) > 0 || vocab.PaidFor(it.Name) {
		return false
	}
	user := it.Users[0]
	if len(it.Policies) == 0 {
		return user.FromUID || vocab.Written(it.Name)
	}
	return user.FromUID || vocab.Author(user.Name) && !vocab.Account(it.Name) || vocab.Written(it.Name)
}

// served reports whether a function, a trigger or a view does a command to r for its users.
func (j *judge) served(r *layout.Relation, command string) bool {
	does := func(f *logic.Facts) bool {
		name := map[string]string{inserts: "insert", updates: "update", deletes: "delete"}[command]
		return command == selects && slices.Contains(f.Relations, r) ||
			slices.ContainsFunc(f.Writes, func(w logic.Write) bool { return w.Relation == r && w.Command == name })
	}
	return slices.ContainsFunc(j.Layout.Functions, func(f *layout.Function) bool { return does(j.Program.Function(f)) }) ||
		slices.ContainsFunc(j.Layout.Relations, func(v *layout.Relation) bool {
			return v.Exposed && !v.Table() && slices.Contains(j.Program.View(v).Relations, r)
		})
}
