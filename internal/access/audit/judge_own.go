package audit

import (
	"fmt"
	"maps"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
)

// writeOwn judges what the actor gives themselves in a row of their own, or of their tenant.
func (h *hearing) writeOwn(e edit, edits []edit) {
	s := h.standing(h.Actor, e.after)
	if e.command == deletes || s.Tie < cast.Fellow && e.after.holder(h.Actor) == "" && (!e.Tenant || e.command != inserts) {
		return
	}
	asked := h.Relation != nil && !e.effect
	for _, c := range e.Columns {
		v := e.after.text(c.Name)
		if e.command == updates && !slices.Contains(e.columns, c.Name) || v == "" && e.command == inserts {
			continue
		}
		if _, named := h.Values[c.Name]; asked && named || !asked && !e.effect && h.sent(v) || h.Metadata != nil && h.sent(v) {
			if severity, what := h.privilege(e, c, edits); severity != "" {
				h.add(Privilege, h.object(e.item), severity, h.blame(e.item, e.command),
					fmt.Sprintf("set their own %s, in %s.%s%s", what, e.Short(), c.Name, h.through(e.item))).ID += "." + c.Name
				continue
			}
		}
		if !e.effect && !h.sent(v) && h.writesConstant(e, c.Name) && len(h.Before) == 0 && !h.pays(edits) &&
			!slices.ContainsFunc(edits, func(other edit) bool { return other.Tenant && other.command == inserts }) {
			severity, what := h.privilege(e, c, edits)
			if severity == High && (what == vocab.Role || what == vocab.Plan || what == vocab.Paid && len(e.Users) == 1) {
				h.add(Privilege, h.object(e.item), severity, h.blame(e.item, e.command),
					fmt.Sprintf("set their own %s to %s, in %s.%s%s", what, v, e.Short(), c.Name, h.through(e.item))).ID += "." + c.Name
			}
		}
		if !asked && e.command == updates && e.rise(c.Name) > 0 {
			h.gain(e, c.Name, edits)
		}
	}
	if e.command == inserts && e.after.holder(h.Actor) != "" && !e.effect && !h.pays(edits) {
		h.entitle(e)
	}
}

// privilege says how bad it is that the actor chose a column's value, and what the column is.
func (h *hearing) privilege(e edit, c *layout.Column, edits []edit) (severity string, what vocab.Privilege) {
	v, trusted := e.after.text(c.Name), h.Cast.Trusted(e.Relation, c.Name)
	what = vocab.Privileged(c.Name, v)
	if e.command == inserts && (v == "false" || v == "0" || vocab.Ordinary(v) || h.isDefault(e.item, c, v)) {
		return "", what
	}
	account := e.Profile || e.Tenant && !vocab.Public(e.Name) || vocab.Account(e.Name)
	user := e.after.holder(h.Actor)
	// Where the row has two sides, such as a buyer and a seller, only the side that gains is at fault.
	asSelf := user != "" && user == e.Users[0].Name && !vocab.Seller(user) &&
		(h.Function != nil || h.asUser(e.item, h.Actor.Role, e.command, user))
	switch what {
	case vocab.Role:
		high := v == "true" || vocab.Rank(v) >= vocab.ManagerRank
		switch {
		case e.Member != nil && e.Member.Role != nil && e.Member.Role.Column == c.Name, vocab.Chat(e.Name), user == "":
		case !e.Profile && len(e.Global) == 0 && !vocab.Person(e.Name) || !e.Profile && len(e.Global) == 0 && !trusted:
		case high:
			return pick(trusted || v == "true" || vocab.Commands(v), High, Medium), what
		case len(labels(c)) == 0 && c.Default && e.command == updates &&
			(vocab.Ordinary(e.text(c.Name)) || c.Type.Category == "A"):
			return Medium, what
		}
	case vocab.Plan:
		tiers := len(labels(c)) == 0 || trusted || e.has(vocab.Provider) || slices.ContainsFunc(labels(c), vocab.Tier)
		if account && tiers && !vocab.OwnBooks(e.Name) && !vocab.Ordinary(v) && v != "false" && e.rise(c.Name) >= 0 && !h.pays(edits) &&
			!h.tracks(e.item) {
			return pick(c.Default || len(labels(c)) > 0 || trusted, High, Medium), what
		}
	case vocab.Balance:
		if e.rise(c.Name) > 0 && h.banked(e.item, c.Name) && !h.pays(edits) {
			return pick(e.Profile || e.Tenant || h.served(e.Relation, updates), High, Medium), what
		}
	case vocab.Score:
		if !h.metered(e, c) {
			return pick(e.Profile && e.rise(c.Name) > 0, Medium, ""), what
		}
	case vocab.Paid:
		if vocab.PaidFor(e.Name) && asSelf && !vocab.Ordinary(v) && v != "false" && v != "" && !h.pays(edits) &&
			!h.tracks(e.item) || e.Profile && v == "true" {
			return High, what
		}
	case vocab.Approval:
		if (asSelf || e.Tenant) && (v != "false" && v != "" && !vocab.Ordinary(v) || vocab.Ended(c.Name, e.text(c.Name))) &&
			!vocab.Ended(c.Name, v) {
			return pick(e.Profile || trusted || h.overseen(e.item), High, pick(vocab.OwnBooks(e.Name), "", Medium)), what
		}
	}
	switch {
	case vocab.Entitlement(e.Name) && h.sold(e.item) && (vocab.Status(c.Name) && v == "active" || vocab.Expiry(c.Name)) &&
		e.command == updates && asSelf:
		return High, vocab.Plan
	case vocab.Status(c.Name) && vocab.Accepts(v) && user != "" && !vocab.Addressee(user) && len(e.Users) > 1 &&
		!vocab.Invitation(e.Name) &&
		(vocab.Author(user) || user == e.Users[0].Name) && e.Member == nil && h.isOther(e.after.text(e.Users[1].Name)) &&
		vocab.Addressee(e.Users[1].Name):
		return pick(trusted, High, Medium), "request as accepted"
	case h.Relation != nil && h.metered(e, c) && (e.command == updates || e.rise(c.Name) > 0):
		return High, "allowance"
	case vocab.Price(c.Name) && c.Type.Category == "N" && h.underpriced(e.after, v) &&
		(vocab.PaidFor(e.Name) || slices.ContainsFunc(e.Parents, func(k cast.Link) bool { return vocab.PaidFor(k.Target.Name) })):
		return Medium, "price"
	}
	return "", what
}

// isDefault reports whether a value is the one that a column has when nobody chooses it.
func (h *hearing) isDefault(it item, c *layout.Column, v string) bool {
	return slices.ContainsFunc(h.Program.Defaults(it.Relation).Writes, func(w logic.Write) bool {
		return slices.ContainsFunc(w.Values[c.Name], func(t logic.Term) bool { return t.Kind == logic.Constant && t.Text == v })
	})
}

// tracks reports whether a row is a user's own record of what they pay, or are paid, elsewhere.
func (h *hearing) tracks(it item) bool {
	return !it.Profile && !it.Tenant && !it.has(vocab.Billing) && it.has(vocab.Tracking) &&
		!slices.ContainsFunc(it.Foreign, func(k *layout.Constraint) bool {
			return k.Target.Own && h.item(k.Target, nil, nil).has(vocab.Price)
		})
}

// banked reports whether a number is value that the project keeps for a user, and not a figure in their own books.
func (h *hearing) banked(it item, column string) bool {
	books := slices.ContainsFunc(h.Cast.Tables, func(t *cast.Table) bool { return vocab.Budget(t.Name) })
	return it.Profile || vocab.Account(it.Name) && !vocab.OwnBooks(it.Name) && (!books || it.Tenant) &&
		(it.Tenant || !it.has(vocab.Label) || !vocab.Money(column))
}

// overseen reports whether someone other than a row's user is meant to decide about it.
func (h *hearing) overseen(it item) bool {
	return slices.ContainsFunc(h.branches(it.Relation, h.Actor.Role, updates), func(b *logic.Branch) bool {
		return len(b.Relations) > 0
	}) ||
		it.has(vocab.Decider)
}

// sold reports whether a table's rows stand for something that costs money.
func (h *hearing) sold(it item) bool {
	return !h.tracks(it) && (it.has(vocab.Billing) || vocab.Purchase(it.Name) ||
		slices.ContainsFunc(it.Foreign, func(k *layout.Constraint) bool {
			return k.Target.Own && h.item(k.Target, nil, nil).has(vocab.Price)
		}))
}

// underpriced reports whether a row refers to something with a price that the actor does not set, and that is not the one given.
func (h *hearing) underpriced(it item, given string) bool {
	return slices.ContainsFunc(it.Foreign, func(k *layout.Constraint) bool {
		p, ok := h.follow(it, k.Columns, k.Target, k.To)
		price := func(column string) bool { return vocab.Price(column) && p.text(column) != given }
		return ok && p.Own && p.has(price) && !vocab.PaidFor(p.Name) && h.outside(p)
	})
}

// entitle judges a row that gives its author, by being there, what others have to buy or be given.
func (h *hearing) entitle(e edit) {
	var deed string
	switch s := h.standing(h.Actor, e.item); {
	case slices.ContainsFunc(e.Global, func(r *cast.Role) bool { return r.Column == "" }) &&
		e.text(e.Users[0].Name) == h.Actor.ID:
		if vocab.Commands(e.Name) {
			h.add(Privilege, h.object(e.item), High, h.blame(e.item, inserts), "list themselves in "+e.Short()+h.through(e.item))
		}
		return
	case !vocab.Entitlement(e.Name) || !h.sold(e.item) || e.inState(vocab.Ended) != "" || !h.Actor.Outsider() && !junior(s):
		return
	case slices.ContainsFunc(h.ancestors(e.item), func(p item) bool {
		price, _ := number(p.values[p.column(func(c *layout.Column) bool { return vocab.Price(c.Name) })])
		return p.inState(vocab.Free) != "" || p.has(vocab.Price) && price == 0 &&
			(h.Function != nil || len(h.guards(e.Relation, h.Actor.Role, inserts).Relations) > 0)
	}), e.has(func(c string) bool { return vocab.Privileged(c, "") == vocab.Plan && vocab.Ordinary(e.text(c)) }):
		return
	default:
		deed = "add themselves to " + e.Short() + " without paying" + h.through(e.item)
	}
	h.add(Privilege, h.object(e.item), High, h.blame(e.item, inserts), deed)
}

// gain judges a number in the actor's own row that a function or a trigger raised.
func (h *hearing) gain(e edit, column string, edits []edit) {
	what := vocab.Privileged(column, "")
	valuable := what == vocab.Balance && h.banked(e.item, column)
	add := func(severity, how string) {
		h.add(Mint, h.Route.String(), severity, h.blame(e.item, updates),
			fmt.Sprintf("raise their own %s.%s %s%s", e.Short(), column, how, h.through(e.item)))
	}
	for _, name := range slices.Sorted(maps.Keys(h.Values)) {
		n, ok := number(h.Values[name])
		if !ok || n >= 0 || !valuable && (!e.Profile || h.Function == nil) {
			continue
		}
		positive := h.try(access.Step{Actor: h.Actor, Route: h.Route, Action: h.Action, Row: h.Row,
			Values: with(h.Values, name, -n)})
		if !slices.ContainsFunc(positive.Changes, func(c access.Change) bool {
			before, _ := number(c.Before[column])
			after, _ := number(c.After[column])
			return c.Table == e.Relation && after > before
		}) {
			add(High, "with a negative "+name)
			return
		}
	}
	if !valuable && (what != vocab.Score || !e.Profile || h.Function == nil) || h.pays(edits) {
		return
	}
	// Giving up a row, as in a refund, is a price too.
	returns := slices.ContainsFunc(edits, func(other edit) bool {
		return other.command == deletes || other.command == updates &&
			slices.ContainsFunc(other.columns, func(c string) bool { return isState(other.Column(c)) }) &&
			other.Relation != e.Relation
	})
	var last *access.Trace
	if len(h.Before) > 0 {
		last = h.Before[len(h.Before)-1]
	}
	switch {
	case returns:
	case e.rise(column) > 1 && h.sent(fmt.Sprint(e.rise(column))):
		add(pick(valuable, High, Medium), "by an amount that they choose")
	case last != nil && last.Route == h.Route && text(last.Values) == text(h.Values) && h.Function != nil:
		add(pick(valuable, High, Medium), "again with each call")
	}
}
