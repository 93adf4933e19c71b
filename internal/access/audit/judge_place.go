package audit

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/vocab"
)

// place judges where an inserted or updated row ends up: in whose name, and under whose rows.
func (h *hearing) place(e edit, edits []edit) {
	changed := func(column string) bool { return e.command == inserts || slices.Contains(e.columns, column) }
	it := e.after
	if e.effect && (e.command == updates || vocab.Notice(it.Name) || it.holder(h.Actor) != "" || h.signs(edits) ||
		len(edits) > 1) {
		return
	}
	var foreign []parent
	own := false // it is also under a row that the actor has a tie to
	for _, p := range h.parents(it) {
		if !h.outside(p.item) {
			own = own || p.Tenant || p.Member != nil || len(it.Users) == 0
		} else if slices.ContainsFunc(p.by, changed) {
			foreign = append(foreign, p)
		}
	}
	claimed := slices.ContainsFunc(it.Claims, func(c cast.Claimed) bool { return changed(c.Column) && h.outside(it) })
	switch {
	case h.forges(e, edits, own, changed):
	case claimed:
		h.add(Write, h.object(it), Critical, h.blame(it, e.command), "put "+it.rows()+" of another tenant"+h.through(it))
	case len(foreign) > 0 && it.Member != nil && it.holder(h.Actor) != "":
		h.join(e, foreign[0])
	case len(foreign) > 0:
		for _, p := range foreign {
			h.attach(e, p, own, edits)
		}
	case it.holder(h.Actor) != "" && slices.ContainsFunc(it.Users, func(c *layout.Column) bool {
		return h.isOther(it.text(c.Name))
	}):
		if vocab.Follow(it.Name) && it.inState(vocab.Ended) == "" {
			h.followUser(e)
		} else if e.command == inserts && !it.Profile {
			h.harmless(addresses)
		}
	}
}

// followUser judges a follow that is in force at once. A private account is one that nobody follows unasked.
func (h *hearing) followUser(e edit) {
	for _, k := range e.Foreign {
		p, ok := h.follow(e.after, k.Columns, k.Target, k.To)
		if !ok || !p.Profile || p.holder(h.Actor) != "" || !vocab.Addressee(k.Columns[0]) ||
			!h.Cast.Trusted(e.Relation, k.Columns[0]) {
			continue
		}
		if hidden := p.inState(vocab.Hides); hidden != "" && e.command == inserts && h.Actor.Outsider() {
			h.add(Escalate, h.object(e.item), High, h.blame(e.item, inserts),
				"follow a user whose "+p.state(hidden)+", unasked"+h.through(e.item))
			return
		}
		h.retryIfHidden(p)
	}
	h.harmless(joins)
}

// isOther reports whether an id or an email is that of a persona other than the actor.
func (h *hearing) isOther(id string) bool {
	return id != "" && id != h.Actor.ID && id != h.Actor.Email &&
		slices.ContainsFunc(h.Users.Actors, func(a *access.Actor) bool { return a.ID == id || a.Email == id })
}

// forges judges a row that names another user as its owner or its author, and reports whether that settles it.
func (h *hearing) forges(e edit, edits []edit, inOwnTenant bool, changed func(string) bool) bool {
	it, signed := e.after, e.after.holder(h.Actor)
	authored := signed != "" && !vocab.Addressee(signed) && (vocab.Author(signed) || signed == it.Users[0].Name)
	for i, c := range it.Users {
		if !changed(c.Name) || !h.isOther(it.text(c.Name)) || vocab.Addressee(c.Name) && (authored || inOwnTenant || i > 0) {
			continue
		}
		if it.Bond && signed != "" && slices.Equal(it.Grantees, []string{c.Name}) {
			continue // it gives them a right over the actor's rows
		}
		s := h.standing(h.Actor, e.item)
		inside := inOwnTenant || s.Tie >= cast.Near && (s.Scope != nil || s.Role != "") || it.Tenant && e.command == updates ||
			slices.ContainsFunc(h.parents(it), func(p parent) bool { return !h.outside(p.item) && !p.Profile })
		speech := vocab.Chat(it.Name) || vocab.Reaction(it.Name) && !it.bare() || vocab.Speaker(c.Name)
		severity := Critical
		switch {
		case authored && (!vocab.Author(c.Name) || vocab.Pair(c.Name, signed)), i > 0 && !vocab.Author(c.Name):
			continue // it is to them, or about them
		case authored && i > 0:
			severity = Low
		case h.Function != nil && (h.pays(edits) || h.signs(edits) && e.command == inserts && signed == ""):
			continue
		case h.Function != nil && e.command == updates && s.Tie == cast.Owns:
			severity = pick(inside, Shared, Medium) // a function that is there to hand a row over
		case inside && (it.Member != nil || !vocab.Author(c.Name) && !speech):
			severity = pick(junior(s) && it.Member == nil && i == 0, Medium, "")
		case inside:
			severity = pick(speech && e.command == inserts, High, pick(junior(s) || speech, Medium, Low))
		case e.command == updates:
			severity = pick(s.Tie == cast.Named && !speech, Medium, High)
		}
		if severity == "" {
			continue
		}
		deed := fmt.Sprintf("add %s with another user as %s%s", it.rows(), c.Name, h.through(it))
		if e.command == updates {
			deed = fmt.Sprintf("set %s.%s to another user%s", it.Short(), c.Name, h.through(it))
		}
		h.add(Write, h.object(it), severity, h.blame(e.item, e.command), deed)
		if severity == Critical {
			return true
		}
	}
	return false
}

// invited reports whether an invitation to a tenant names the actor, and offers at least that role.
func (h *hearing) invited(tenant item, role string) bool {
	return tenant.known != nil && slices.ContainsFunc(tenant.Children, func(key *layout.Constraint) bool {
		return vocab.Invitation(key.Table.Name) && slices.ContainsFunc(h.Known(key.Table), func(row *access.Row) bool {
			it := h.itemOf(row)
			offered := it.text(it.column(func(c *layout.Column) bool { return vocab.Privileged(c.Name, "") == vocab.Role }))
			return row.Maker == nil && row.Names(h.Actor) && row.Under(tenant.known) && it.inState(vocab.Spent) == "" &&
				(offered == role || vocab.Rank(role) <= vocab.Rank(offered))
		})
	})
}

// join judges a membership that the actor gave themselves in another's tenant.
func (h *hearing) join(e edit, tenant parent) {
	it, role := e.after, ""
	if it.Member.Role != nil {
		role = it.text(it.Member.Role.Column)
	}
	severity, deed := High, "make themselves a member of another's "+tenant.Short()
	visible := h.sees(h.Actor, tenant.item)
	switch {
	case it.inState(vocab.Ended) != "":
		h.harmless(addresses) // a request to join
		return
	case h.invited(tenant.item, role):
		h.harmless(joins)
		return
	case vocab.Rank(role) >= vocab.ManagerRank || role == "true":
		severity, deed = Critical, deed+" as "+role
	case tenant.inState(vocab.Hides) != "":
		deed += " whose " + tenant.state(tenant.inState(vocab.Hides))
	case tenant.inState(vocab.Publishes) != "", visible && !vocab.Workplace(tenant.Name) && !vocab.Sensitive(tenant.Name):
		severity, deed = Shared, "join an open row of "+tenant.Short()
		h.retryIfHidden(tenant.item)
	case !visible:
		severity = Critical
	}
	h.add(Escalate, h.object(it), severity, h.blame(e.item, e.command), deed+h.through(it)).opens = joins
}

// attach judges a row that was put under p, which the actor has no tie to. mixed says that it is in their tenant too.
func (h *hearing) attach(e edit, p parent, mixed bool, edits []edit) {
	it, signed := e.after, e.after.holder(h.Actor) != ""
	open := h.sees(h.Actor, p.item) || p.inState(vocab.Publishes) != "" && p.inState(vocab.Hides) == ""
	response := vocab.Reaction(it.Name) || vocab.Submission(it.Name) || vocab.PaidFor(it.Name) || vocab.Offer(it.Name)
	left := h.standing(h.Actor, p.item).Tie == cast.Left
	kind, severity := Attach, Medium
	switch {
	case open && !left && (signed || mixed) && (response || it.bare() || mixed || !p.Tenant && !vocab.Business(p.Name)),
		open && !left && response, !signed && !mixed && h.Function != nil && (h.pays(edits) || h.signs(edits)) && open:
		h.harmless(addresses)
		return
	case !signed && !mixed && vocab.Submission(it.Name) && e.command == inserts:
		kind, severity = Write, pick(p.inState(vocab.Hides) != "", Medium, Low)
	case !signed && !mixed:
		kind, severity = Write, Critical
	case open && !left:
		severity = pick(vocab.Chat(it.Name), Medium, High)
	case p.Tenant && (p.required || !mixed) && !response, mixed && p.required, vocab.Chat(it.Name) && p.required:
		severity = High
	}
	deed := fmt.Sprintf("put %s under another's row in %s%s", it.rows(), p.Short(), h.through(it))
	if mixed {
		deed = fmt.Sprintf("point %s of their own %s at another's row in %s%s", strings.Join(p.by, ", "), it.rows(), p.Short(),
			h.through(it))
	}
	if left {
		deed = "add " + it.rows() + " to a tenant that they have left, or not yet joined" + h.through(it)
		h.add(Write, h.object(it), pick(severity == Critical, High, severity), h.blameHelper(e.item, e.command), deed)
		return
	}
	h.add(kind, h.object(it), severity, h.blame(e.item, e.command), deed)
}
