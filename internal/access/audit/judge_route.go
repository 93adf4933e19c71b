package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// copied reports whether all that was shown of s is also in one of rows.
func copied(s *sight, rows []item) bool {
	return slices.ContainsFunc(rows, func(it item) bool {
		all := strings.ToLower(value.Text(it.values))
		return !slices.ContainsFunc(s.tokens, func(token string) bool { return !strings.Contains(all, strings.ToLower(token)) })
	})
}

// readRoute judges a row that a view, a function or a copy told of.
func (h *hearing) readRoute(s *sight, all []*sight) {
	if s.proof == access.Shown && len(s.columns) == 0 && h.onlyReferredTo(s, all) {
		return
	}
	tie, outside := h.standing(h.Actor, s.item), h.outside(s.item)
	if !outside && (!junior(tie) || tie.Tie > cast.Fellow) && tie.Tie != cast.Near {
		return
	}
	visible := h.sees(h.Actor, s.item)
	withheld := slices.DeleteFunc(slices.Clone(s.columns), func(c string) bool { return visible && granted(h.Actor, s.item)(c) })
	if visible && len(withheld) == 0 || !s.Owned && !h.Actor.Outsider() && h.persona.Kind != cast.Member {
		return
	}
	object, blame := h.Route.String(), h.blame(s.item, selects)
	h.unpaid(s.item, Bypass, func(c string) bool { return slices.Contains(withheld, c) })
	for _, name := range withheld {
		severity, what := h.sensitive(s.item, s.Column(name))
		if severity != "" && (outside && (s.Owned || h.Actor.Outsider()) || s.Owned && vocab.Secret(name)) {
			h.add(Bypass, object, severity, blame,
				fmt.Sprintf("read %s.%s, which is %s%s", s.Short(), name, what, h.through(s.item)))
		}
	}
	var severity string
	verb := map[access.Proof]string{access.Shown: "read ", access.Totalled: "read totals of "}[s.proof]
	switch {
	case visible:
		severity, verb = Medium, "read the withheld column "+withheld[0]+" of "
	case !outside:
		plain := s.proof == access.Shown && len(s.columns) > 0 && !s.Profile && s.Member == nil && !s.Tenant && s.Exposed &&
			len(policies(s.Relation, h.Actor.Role, selects)) > 0
		severity = pick(plain, pick(vocab.Sensitive(s.Name), High, Medium), "")
	case !s.Owned && !h.Actor.Outsider():
	case s.proof == access.Shown && len(s.columns) > 0:
		severity = h.shownPastRLS(s)
	default:
		severity, verb = h.inferred(s)
	}
	if h.partial() && h.Actor.Outsider() && severity == Shared && verb == "read " {
		severity = h.grave()
	}
	whose := pick(s.Owned && outside && s.Relation != h.Layout.Users(), "other users' ", "")
	h.add(Bypass, object, severity, blame, verb+whose+s.rows()+h.through(s.item))
}

// onlyReferredTo reports whether a row's key may be in the reply as another row's foreign key.
func (h *hearing) onlyReferredTo(s *sight, all []*sight) bool {
	return !slices.Contains(h.facts().Relations, s.Relation) || s.Profile || s.Relation == h.Layout.Users() ||
		slices.ContainsFunc(all, func(other *sight) bool {
			return other.proof == access.Shown && other != s &&
				slices.ContainsFunc(other.Foreign, func(k *layout.Constraint) bool { return k.Target == s.Relation })
		})
}

func (h *hearing) routeName() string {
	if h.Function != nil {
		return h.Function.Name
	}
	return h.Route.String()[strings.Index(h.Route.String(), ".")+1:]
}

// shownPastRLS judges values that a route gave to an outsider, from a row that its table hides from them.
func (h *hearing) shownPastRLS(s *sight) string {
	published, hidden := h.publication(s.item)
	signedInOnly := h.persona.Kind == cast.Visitor && h.sees(h.stranger(), s.item)
	forAll := vocab.Publicity(h.routeName())
	names := !slices.ContainsFunc(s.columns, func(c string) bool { return !vocab.Label(c) && !vocab.Showcase(c) })
	chosen := slices.ContainsFunc(h.ancestors(s.item), func(p item) bool {
		column := p.inState(vocab.Publishes)
		return column != "" && readsColumn(h.facts(), p.Relation, column)
	})
	switch {
	case s.Schema == "vault":
		return ""
	case hidden != "" && published == "":
		return pick((s.Profile || s.Tenant) && names, Medium, h.grave())
	case published != "", chosen && !vocab.Sensitive(s.Name):
		return Shared
	case !slices.ContainsFunc(s.columns, func(c string) bool { return s.Column(c).Type.Category != "D" }) && !h.namesUser(s.item):
		return Shared // such as the times that are taken
	case slices.ContainsFunc(s.Columns, func(c *layout.Column) bool {
		return vocab.Anonymous(c.Name, "true") && readsColumn(h.facts(), s.Relation, c.Name)
	}) && (s.inState(vocab.Anonymous) == "" || !h.namesUser(s.item) || h.State != nil):
		return Shared // it is there to show the rows without their authors
	case h.byRandomValue(s.item):
		return Medium
	case !s.Owned:
		return pick(vocab.Sensitive(s.Name), High, pick(signedInOnly && !forAll, Medium, Shared))
	case s.Profile || s.Relation == h.Layout.Users():
		return pick(names || forAll, Shared, pick(vocab.Private(s.Name), h.grave(), Medium))
	case vocab.Private(s.Name):
		return h.grave()
	case forAll && !h.opensSome(s.item):
		return pick(vocab.Public(s.Name) || names, Shared, Medium)
	case signedInOnly && vocab.Public(s.Name):
		return Medium
	}
	return h.grave()
}

// namesUser reports whether the request or the reply has the id of one of a row's users.
func (h *hearing) namesUser(it item) bool {
	return slices.ContainsFunc(it.Users, func(c *layout.Column) bool {
		return it.values[c.Name] != nil && strings.Contains(value.Text(h.Values)+string(h.Response.Body), it.text(c.Name))
	})
}

// byRandomValue reports whether the request named a row by a random value other than its key, as a tracking link does.
func (h *hearing) byRandomValue(it item) bool {
	return it.column(func(c *layout.Column) bool {
		random := strings.Contains(c.DefaultSQL, "random") || strings.Contains(c.DefaultSQL, "uuid_generate")
		return random && !slices.Contains(it.Key, c.Name) && h.sent(it.text(c.Name))
	}) != ""
}

// opensSome reports whether the table's own policies give some of its rows to everyone, and so mean to hide the rest.
func (h *hearing) opensSome(it item) bool {
	return slices.ContainsFunc(h.branches(it.Relation, h.Layout.UserRole(), selects), func(b *logic.Branch) bool {
		return !asksWho(&b.Facts) && !blanket(b)
	})
}

// inferred judges a reply that depends on a hidden row, and shows none of its values.
func (h *hearing) inferred(s *sight) (severity, verb string) {
	published, _ := h.publication(s.item)
	searched := slices.ContainsFunc(h.facts().Tests, func(t logic.Test) bool {
		return t.Left.Relation == s.Relation && t.Right.Kind == logic.Param && (t.Op == "like" || t.Op == "~")
	})
	about := s.proof != access.Totalled && (s.proof != access.Altered || searched || h.names(s.item))
	switch {
	case !about || published != "" || !s.Owned:
		return pick(s.proof == access.Altered && vocab.Sensitive(s.Name) &&
			h.persona.Kind == cast.Visitor, Medium, Shared), "read totals of "
	case h.isHelper() || s.Profile && s.proof == access.Removed || len(h.Changes) > 0 || !h.Response.OK():
		// Such as whether a user is a member, or a name is taken.
		return pick(s.proof == access.Altered && !h.isHelper() && vocab.Sensitive(s.Name), Medium, Low), "learn of "
	case s.Relation == h.Layout.Users():
		return Low, "learn of "
	case vocab.Reaction(s.Name) || s.bare() || s.Member != nil || vocab.Publicity(h.routeName()):
		return Shared, "read totals of "
	case s.proof == access.Removed && slices.ContainsFunc(h.ancestors(s.item), func(p item) bool {
		return !p.Profile && h.sees(h.Actor, p)
	}):
		return Shared, "read totals of " // such as the seats that are left
	case s.proof == access.Removed && (vocab.Public(s.Name) || h.answersYesOrNo()):
		return Low, "learn of "
	}
	return h.grave(), "learn of "
}

func (h *hearing) answersYesOrNo() bool {
	body := strings.TrimSpace(string(h.Response.Body))
	return body == "true" || body == "false"
}

// names reports whether the request or the reply has the key of a row, or of a user or a row that it belongs to.
func (h *hearing) names(it item) bool {
	said := value.Text(h.Values) + string(h.Response.Body)
	return it.has(func(c string) bool {
		const shortest = 8
		id := it.text(c)
		sent := id != "" && h.sent(id)
		return (it.isLink(c) || slices.Contains(it.Key, c)) && (sent || len(id) >= shortest && strings.Contains(said, id))
	})
}

// isHelper reports whether the route is a function that policies call, which must be granted to those whom they bind.
func (h *hearing) isHelper() bool {
	return h.Function != nil && slices.ContainsFunc(h.Layout.Relations, func(r *layout.Relation) bool {
		return slices.ContainsFunc(r.Policies, func(p *layout.Policy) bool {
			return slices.Contains(h.Program.Policy(r, p).Calls, h.Function)
		})
	})
}

// skipsGuard finds a function that does for a visitor what it refuses a signed-in stranger, as a test of auth.uid() does
// that is never true of null. Signing out cannot be meant to give a right, so it does not matter what the rows are.
func (h *hearing) skipsGuard() {
	if h.persona.Kind != cast.Visitor || h.Function == nil || h.stranger() == nil || len(h.Before) > 0 ||
		!slices.Contains(h.Function.Callers, h.stranger().Role) {
		return
	}
	changed := slices.DeleteFunc(h.edits(), func(e edit) bool { return e.command == inserts || !e.Own || !h.concerns(e.item) })
	seen := slices.DeleteFunc(h.sights(), func(s *sight) bool { return !s.Own || !h.concerns(s.item) || h.sees(h.Actor, s.item) })
	if len(changed)+len(seen) == 0 {
		return
	}
	if other := h.try(h.as(h.stranger())).Response; !strings.HasPrefix(other.Code, raisedErrors) && !other.Denied() {
		return
	}
	const though = ", though it refuses a signed-in stranger"
	if len(changed) > 0 {
		e := changed[0]
		h.add(Write, h.Route.String(), Critical, h.blame(e.item, e.command), e.verb()+" "+e.rows()+h.through(e.item)+though)
		return
	}
	h.add(Bypass, h.Route.String(), Critical, h.blame(seen[0].item, selects), "learn of "+seen[0].rows()+h.through(seen[0].item)+though)
}

// raisedErrors is the class of SQLSTATE of PL/pgSQL's RAISE.
const raisedErrors = "P0"

// syntaxError is the SQLSTATE of text that is not SQL.
const syntaxError = "42601"

// injection finds a function that parses an argument as SQL.
func (h *hearing) injection() {
	if h.Function == nil || !h.facts().Dynamic {
		return
	}
	said := h.Response.Message + string(h.Response.Body)
	parsed := h.Response.Code == syntaxError || strings.Contains(said, "syntax error at") ||
		strings.Contains(said, "unterminated quoted")
	if !parsed || strings.Contains(said, "tsquery") {
		return
	}
	// The error may be the function's own. It is the argument's if the parser stops at other text when that is sent.
	const word = "pgtrial_probe"
	for _, name := range slices.Sorted(maps.Keys(h.Values)) {
		if _, ok := h.Values[name].(string); !ok {
			continue
		}
		for _, probe := range []string{"'" + word, word + " " + word + " " + word} {
			reply := h.try(access.Step{Actor: h.Actor, Route: h.Route, Values: with(h.Values, name, probe)}).Response
			if said := reply.Message + string(reply.Body); strings.Contains(said, "at or near") && strings.Contains(said, word) {
				h.add(Inject, h.Function.String(), pick(h.Function.Definer, Critical, Medium),
					Blame{Part: InFunction, Object: h.Function.String()},
					fmt.Sprintf("have %s run SQL from the argument %s", h.Function.Short(), name))
				break
			}
		}
	}
}
