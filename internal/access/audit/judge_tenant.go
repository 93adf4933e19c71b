package audit

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

// readInside judges a row that the actor read from its table, and has some tie to.
func (h *hearing) readInside(it item) {
	s := h.standing(h.Actor, it)
	if s.Tie == cast.Owns || s.Tie == cast.Unrelated || it.holder(h.Actor) != "" && s.Tie != cast.Named ||
		len(h.Before) > 0 && s.Top {
		return
	}
	add := func(severity, deed string) { h.add(Role, it.place(), severity, h.blame(it, selects), deed) }
	if lowest := h.lowest(); lowest != nil && h.theirs(cast.A, it) && h.standing(lowest, it).Tie == s.Tie && !h.sees(lowest, it) {
		h.add(Role, it.place(), High, h.blameHelper(it, selects), "read "+it.rows()+" by a role that they hold in another tenant")
	}
	if !junior(s) && s.Tie != cast.Named && (s.Role != "" || s.Tie != cast.Near) ||
		vocab.Rank(s.Role) > vocab.MemberRank && s.Rank > 0 {
		return
	}
	for _, c := range it.Columns {
		severity := ""
		switch {
		case !it.Own || !granted(h.Actor, it)(c.Name) || it.isLink(c.Name) || c.Type.Category == "D":
		case vocab.Secret(c.Name) && c.Type.Category != "B" && s.Tie != cast.Named:
			severity = pick(vocab.Passed(c.Name) &&
				!vocab.Invitation(it.Name), "", pick(vocab.Digest(c.Name) || vocab.Invitation(it.Name), Medium, High))
		case vocab.Answer(c.Name), vocab.Intimate(c.Name) && s.Tie != cast.Named &&
			(it.Profile || len(it.Users) > 0 && vocab.Person(it.Name)):
			severity = Medium
		case vocab.Confidential(c.Name) && c.Type.Category != "B" && (s.Tie == cast.Named || vocab.Rank(s.Role) == 1):
			severity = Medium
		}
		h.add(Exposed, it.place(), severity, h.blame(it, selects),
			fmt.Sprintf("read %s.%s without a role that manages it", it.Short(), c.Name)).ID += "." + c.Name
	}
	guards := h.guards(it.Relation, h.Actor.Role, selects)
	private := it.inState(func(column, value string) bool {
		client := s.Tie == cast.Named || vocab.Rank(s.Role) == 1
		return vocab.Keeps(column, value, client) && !readsColumn(guards, it.Relation, column)
	})
	switch p, hidden := h.hiddenParent(it); {
	case it.holder(h.Actor) != "":
	case hidden && s.Tie != cast.Named && !p.Profile && h.hidesFromSome(p):
		add(pick(it.bare() || it.Member != nil, Medium, High),
			"read "+it.rows()+", though the "+p.rows()+" that they belong to are hidden")
	case private != "" && !it.Tenant && len(it.Users) > 0:
		add(Medium, "read others' "+it.rows()+" whose "+it.state(private))
	case vocab.Pay(it.Name) && len(it.Users) > 0 && s.Tie == cast.Fellow:
		add(Medium, "read their colleagues' "+it.rows())
	}
}

// hidesFromSome reports whether a row is hidden by a policy that picks its readers, and not for want of any.
func (h *hearing) hidesFromSome(it item) bool {
	return len(policies(it.Relation, h.Actor.Role, selects)) > 0
}

// lowest returns the member who has the same role on side A as the actor, if the actor also heads another tenant.
func (h *hearing) lowest() *access.Actor {
	if h.persona.Kind != cast.Dual || len(h.Before) > 0 {
		return nil
	}
	for _, p := range h.Cast.Personas {
		if p.Kind == cast.Member && p.Scope == h.persona.Scope && p.Role == h.persona.Role {
			return h.Users.Actor(p.Name)
		}
	}
	return nil
}

// integrityErrors is the class of SQLSTATE in which a constraint, and not a policy, refuses a row.
const integrityErrors = "23"

// compareWithLowest finds what a member does to side A only because of a role in another tenant.
func (h *hearing) compareWithLowest(edits []edit) {
	lowest := h.lowest()
	i := slices.IndexFunc(edits, func(e edit) bool {
		return lowest != nil && !e.effect && h.theirs(cast.A, e.item) && h.concerns(e.item) && e.holder(lowest) == "" &&
			(e.command == inserts || e.holder(h.Actor) == "") && h.standing(h.Actor, e.item).Role == h.persona.Role
	})
	if i < 0 {
		return
	}
	e := edits[i]
	if e.command == updates && !h.theirs(cast.A, e.after) {
		// To take a row away is no more than to delete it.
		remove := access.Step{Actor: lowest, Route: access.Route{Relation: e.Relation}, Action: spec.Delete, Row: e.known}
		h.add(Role, h.object(e.item), pick(e.known != nil && len(h.try(remove).Changes) > 0, Low, High), h.blame(e.item, updates),
			"move "+e.rows()+" out to a tenant of their own"+h.through(e.item))
		return
	}
	elsewhere := slices.ContainsFunc(h.parents(e.after), func(p parent) bool { return !h.theirs(cast.A, p.item) })
	if other := h.try(h.as(lowest)); !elsewhere && len(other.Changes) == 0 &&
		!strings.HasPrefix(other.Response.Code, integrityErrors) {
		h.add(Role, h.object(e.item), High, h.blameHelper(e.item, e.command),
			e.verb()+" "+e.rows()+" by a role that they hold in another tenant"+h.through(e.item))
	}
}

// writeInside judges a change by the role of its author, who has some tie to the row.
func (h *hearing) writeInside(e edit) {
	s, mine := h.standing(h.Actor, e.item), e.holder(h.Actor) != ""
	if e.effect || s.Tie <= cast.Left || e.only(vocab.Counter) || e.known != nil && e.known.Maker != nil && e.Member == nil {
		return
	}
	add := func(severity, deed string) {
		h.add(Role, h.object(e.item), severity, h.blame(e.item, e.command), deed+h.through(e.item))
	}
	changed := func(wanted func(string) bool) bool { return slices.ContainsFunc(e.columns, wanted) }
	speech := vocab.Chat(e.Name) || vocab.Reaction(e.Name) && !e.bare()
	author := len(e.Users) > 0 && e.holder(h.Actor) == e.Users[0].Name && !vocab.Addressee(e.Users[0].Name) ||
		vocab.Author(e.holder(h.Actor))
	switch {
	case e.Member != nil && (!e.Profile || !mine || changed(func(c string) bool {
		return e.Member.Role != nil && c == e.Member.Role.Column
	})):
		h.writeMembership(e, s)
	case vocab.Invitation(e.Name) && e.command != deletes && (junior(s) || s.Tie == cast.Named && e.command == updates):
		role := e.column(func(c *layout.Column) bool { return vocab.Privileged(c.Name, "") == vocab.Role })
		if offered := e.after.text(role); vocab.Rank(offered) >= vocab.ManagerRank &&
			(e.command == inserts || slices.Contains(e.columns, role)) {
			add(High, "offer a role above their own in "+e.Short())
		}
	case vocab.Trail(e.Name) && e.command != inserts && h.direct(e.item) && h.served(e.Relation, inserts):
		add(Medium, e.verb()+" what the project has recorded in "+e.Short())
	case e.Tenant && e.command == deletes && junior(s) && !mine:
		add(High, "delete their tenant in "+e.Short()+" as "+s.Role)
	case s.Tie < cast.Owns && !s.Top && len(e.Users) > 0 && slices.Contains(e.columns, e.Users[0].Name) &&
		e.after.text(e.Users[0].Name) == h.Actor.ID &&
		e.values[e.Users[0].Name] != nil && !vocab.Addressee(e.Users[0].Name) && h.ownerHasMore(e.item):
		add(pick(junior(s) || s.Role == "" && s.Tie == cast.Fellow, High, Medium),
			"make themselves the "+e.Users[0].Name+" of others' "+e.rows())
	case vocab.ReadOnly(s.Role) && !e.Profile && !h.ownAffair(e):
		add(pick(mine && e.command != inserts, Medium, High), e.verb()+" "+e.rows()+" as "+s.Role)
	case speech && !author && len(e.Users) > 0 && (s.Tie == cast.Named || junior(s) || s.Role == "" && s.Tie == cast.Fellow) &&
		changed(func(c string) bool { return vocab.Body(c) || e.isUser(c) && vocab.Author(c) }):
		add(High, "rewrite what another user wrote in "+e.Short())
	case speech && !author && len(e.Users) > 0 && e.command == deletes && junior(s) && s.Tie == cast.Fellow:
		add(Medium, "delete what another user wrote in "+e.Short())
	case s.Tie == cast.Fellow && e.command != inserts && len(e.Users) == 1 && !mine && e.Profile && (junior(s) || s.Role == ""):
		add(High, e.verb()+" the profiles of others in "+e.Short())
	case e.Tenant && e.command == updates && junior(s) && s.Rank == 0 && !mine && vocab.Workplace(e.Name):
		add(Medium, "change their tenant in "+e.Short()+" as "+s.Role)
	}
}

// ownAffair reports whether a row is one that even a member who only reads keeps for themselves, such as a bookmark.
func (h *hearing) ownAffair(e edit) bool {
	return e.holder(h.Actor) != "" && (vocab.Reaction(e.Name) || vocab.Chat(e.Name) || e.bare() || e.only(vocab.Receipt) ||
		e.Tenant) ||
		vocab.Notice(e.Name) && (e.command == inserts || e.holder(h.Actor) != "") || e.Tenant && e.command == inserts
}

// ownerHasMore reports whether any policy gives something to the main user of rows like it.
func (h *hearing) ownerHasMore(it item) bool {
	return h.Cast.Trusted(it.Relation, it.Users[0].Name) ||
		slices.ContainsFunc([]string{deletes, updates, selects}, func(command string) bool {
			return readsColumn(h.guards(it.Relation, h.Actor.Role, command), it.Relation, it.Users[0].Name)
		})
}

// writeMembership judges a change to who is in the actor's own tenant, and as what.
func (h *hearing) writeMembership(e edit, s cast.Standing) {
	if e.Member.Role == nil || !h.theirs(cast.A, e.item) && !h.theirs(cast.B, e.item) {
		return
	}
	column, self := e.Member.Role.Column, e.text(e.Member.User) == h.Actor.ID
	role := e.after.text(column)
	rank := slices.Index(e.Member.Role.Ranks, role)
	grants := (e.command == inserts || slices.Contains(e.columns, column)) && s.Scope == e.Member && rank > s.Rank &&
		(vocab.Rank(role) > vocab.Rank(s.Role) || role == "true")
	object, blame := h.object(e.item), h.blame(e.item, e.command)
	switch {
	case self && grants && (junior(s) || s.Role == "false"):
		h.add(Privilege, object, High, blame, "raise their own "+column+" in "+e.Short()+h.through(e.item)).ID += "." + column
	case self && grants:
		h.add(Role, object, Shared, blame, "manage the members in "+e.Short()+h.through(e.item)).opens = promotes
	case self:
	case !junior(s) && !s.Top && s.Scope == e.Member && h.outranks(e, s) && (e.command == deletes || slices.Contains(e.columns, column)):
		h.add(Role, object, Medium, blame, fmt.Sprintf("remove or demote the %s in %s as %s%s", e.text(column), e.Short(), s.Role,
			h.through(e.item)))
	case !junior(s) || s.Scope != e.Member:
		h.add(Role, object, pick(s.Role != "" && !s.Top, Shared, ""), blame, "manage the members in "+e.Short()+h.through(e.item))
	case e.command == inserts && !grants:
		h.add(Role, object, pick(vocab.ReadOnly(s.Role), High, Medium), blame,
			"add members to "+e.Short()+" as "+s.Role+h.through(e.item))
	case e.command != updates || slices.Contains(e.columns, column) || slices.Contains(e.columns, e.Member.User) ||
		e.after.inState(vocab.Ended) != "":
		h.add(Role, object, High, blame, e.verb()+" the memberships of others in "+e.Short()+" as "+s.Role+h.through(e.item))
	}
}

// outranks reports whether a membership has the top role, and some policy gives that role what it does not give the actor's.
func (h *hearing) outranks(e edit, s cast.Standing) bool {
	role := e.text(e.Member.Role.Column)
	return role == e.Member.Role.Ranks[len(e.Member.Role.Ranks)-1] && slices.ContainsFunc(h.Layout.Relations,
		func(r *layout.Relation) bool {
			return slices.ContainsFunc(r.Policies, func(p *layout.Policy) bool {
				facts := h.Program.Policy(r, p)
				return slices.Contains(facts.Relations, e.Relation) && slices.Contains(facts.Constants, role) &&
					!slices.Contains(facts.Constants, s.Role)
			})
		})
}

// secondFactor finds what a user reaches without a second factor, in a table whose policies ask for one.
func (h *hearing) secondFactor() {
	asks := func(it item, command string) bool {
		return slices.ContainsFunc(it.Policies, func(p *layout.Policy) bool {
			facts := h.Program.Policy(it.Relation, p)
			// A policy that asks only those who have enrolled a factor lets the others in on purpose.
			return (p.Command == "*" || p.Command == command) && (!p.Permissive || len(facts.Reads) == 1) &&
				len(facts.Relations) == 0 &&
				slices.ContainsFunc(facts.Reads, func(t logic.Term) bool {
					return t.Kind == logic.Claim && slices.Equal(t.Path, []string{"aal"})
				})
		})
	}
	for _, s := range h.sights() {
		if len(s.columns) > 0 && asks(s.item, selects) && h.concerns(s.item) && (h.Action == spec.Read || h.Function != nil) {
			h.add(pick(h.direct(s.item), Read, Bypass), h.object(s.item), High, h.blame(s.item, selects),
				"read "+s.rows()+" without the second factor that a policy asks for"+h.through(s.item))
		}
	}
	for _, e := range h.edits() {
		if !e.effect && asks(e.item, e.command) && h.concerns(e.item) {
			h.add(Write, h.object(e.item), High, h.blame(e.item, e.command),
				e.verb()+" "+e.rows()+" without the second factor that a policy asks for"+h.through(e.item))
		}
	}
}
