package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

// edit is a change, as the judge sees it.
type edit struct {
	item             // the row before it; after it, for an insert
	after   item     // has no values for a delete
	command string   // inserts, updates or deletes
	columns []string // that an update changed, without those that only say when
	// effect marks the work of a trigger or a cascade, as opposed to what the request asked for.
	effect bool
}

func (e edit) verb() string {
	return map[string]string{inserts: "add", updates: "change", deletes: "delete"}[e.command]
}

// only reports whether every changed column of an update is wanted.
func (e edit) only(wanted func(column string) bool) bool {
	return e.command == updates && !slices.ContainsFunc(e.columns, func(c string) bool { return !wanted(c) })
}

// rise is how much a number grew.
func (e edit) rise(column string) float64 {
	before, _ := number(e.values[column])
	after, _ := number(e.after.values[column])
	return pick(e.Column(column).Type.Category != "N" || e.isLink(column), 0, after-pick(e.command == inserts, 0, before))
}

func with(values map[string]any, name string, v any) map[string]any {
	values = maps.Collect(maps.All(values))
	values[name] = v
	return values
}

// sent reports whether the request had a value.
func (h *hearing) sent(v string) bool {
	is := func(sent any) bool {
		n, isNumber := number(sent)
		m, ok := number(v)
		return text(sent) == v || isNumber && ok && n == m
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(h.Values)), is) ||
		slices.ContainsFunc(slices.Collect(maps.Values(h.Metadata)), is)
}

func (h *hearing) edits() (edits []edit) {
	for _, c := range h.Changes {
		if h.SignUp {
			c.Before, c.After = h.asActors(c.Before), h.asActors(c.After)
		}
		e := edit{item: h.item(c.Table, c.Before, c.Row), after: h.item(c.Table, c.After, nil), command: updates}
		switch {
		case c.Before == nil:
			e.item, e.command = e.after, inserts
		case c.After == nil:
			e.command = deletes
		default:
			e.columns = slices.DeleteFunc(c.Columns(), func(name string) bool {
				return e.Column(name) == nil || e.Column(name).Generated || vocab.Stamp(name) && h.Values[name] == nil
			})
		}
		if h.Relation != nil && h.Relation.Table() {
			asked := commandOf[h.Action]
			e.effect = !h.direct(e.item) || e.command != asked && e.command == inserts
		} else if h.Function != nil && !h.facts().Dynamic {
			e.effect = len(h.facts().Writes) > 0 && e.Own && !h.writesTo(e.Relation)
		}
		if e.command != updates || len(e.columns) > 0 {
			edits = append(edits, e)
		}
	}
	return edits
}

// asActors returns a row that a sign-up wrote, with the actor's id in place of the new account's.
func (h *hearing) asActors(row map[string]any) map[string]any {
	row = maps.Clone(row)
	for _, c := range h.Changes {
		for column, v := range row {
			if c.Table == h.Layout.Users() && text(v) == text(c.After["id"]) {
				row[column] = h.Actor.ID
			}
		}
	}
	return row
}

func (h *hearing) writesTo(r *layout.Relation) bool {
	for _, w := range h.facts().Writes {
		if slices.Contains(h.Layout.Lineage(r), w.Relation) {
			return true
		}
	}
	return false
}

// writes judges the rows that the request changed.
func (h *hearing) writes() {
	edits := h.edits()
	for _, e := range edits {
		if !h.concerns(e.item) {
			continue
		}
		switch {
		case e.bucket() != "":
			h.writeFile(e)
		case !e.Own:
			h.writePlatform(e)
		case !e.Owned:
			h.writeUnowned(e, edits)
		case e.command == inserts:
			h.place(e, edits)
		case h.outside(e.item):
			h.overwrite(e, edits)
		case e.command == updates:
			h.place(e, edits)
		}
		if e.Own && e.Owned && (e.command == inserts || !h.outside(e.item)) {
			h.writeInside(e)
			h.writeOwn(e, edits)
			h.reserved(e)
			h.blindBar(e)
		}
	}
	h.compareWithLowest(edits)
}

// pays reports whether the request lowers a number in one of the actor's own rows, or books a debit.
func (h *hearing) pays(edits []edit) bool {
	return slices.ContainsFunc(edits, func(e edit) bool {
		return e.command != deletes && e.holder(h.Actor) != "" &&
			e.has(func(c string) bool { return e.rise(c) < 0 && !h.sent(e.after.text(c)) })
	})
}

// signs reports whether the request adds or removes a row in the actor's name, which other changes then follow from.
func (h *hearing) signs(edits []edit) bool {
	return slices.ContainsFunc(edits, func(e edit) bool { return e.holder(h.Actor) != "" && !vocab.Notice(e.Name) && !e.Profile })
}

// incidental reports whether a change to a row that is not the actor's is one that goes with an honest request.
func (h *hearing) incidental(e edit, edits []edit) bool {
	if h.direct(e.item) && !e.effect || e.command != updates {
		return false
	}
	numeric := func(c string) bool { return e.Column(c).Type.Category == "N" && !e.isLink(c) }
	robs := slices.ContainsFunc(e.columns, func(c string) bool {
		return vocab.Privileged(c, "") == vocab.Balance && e.rise(c) < 0
	})
	counts := e.only(func(c string) bool {
		chosen := h.Function != nil && numeric(c) && e.rise(c)*e.rise(c) > 1 &&
			(h.sent(e.after.text(c)) || h.sent(fmt.Sprint(e.rise(c))))
		return vocab.Stamp(c) || vocab.Counter(c) && !chosen
	})
	switch {
	case robs:
		return false
	case counts, e.only(numeric) && (e.effect || h.pays(edits) || h.signs(edits)):
		return true
	}
	claims := e.after.holder(h.Actor) != "" && e.values[e.after.holder(h.Actor)] == nil
	return (e.effect || claims || h.signs(edits)) && h.sees(h.Actor, e.item) &&
		!slices.ContainsFunc(e.columns, func(c string) bool {
			return e.isUser(c) && e.values[c] != nil && !vocab.Stamp(c) && c == e.Users[0].Name
		})
}

// overwrite judges an update or a delete of a row that the actor has no tie to.
func (h *hearing) overwrite(e edit, edits []edit) {
	left := h.standing(h.Actor, e.item).Tie == cast.Left
	severity, blame, deed := Critical, h.blame(e.item, e.command), e.verb()+" other users' "+e.rows()+h.through(e.item)
	asked := slices.IndexFunc(edits, func(other edit) bool { return !other.effect })
	switch holder := e.after.holder(h.Actor); {
	case h.incidental(e, edits):
		return
	case e.effect && asked >= 0 && edits[asked].Owned && edits[asked].command != inserts && h.outside(edits[asked].item):
		return // it follows from a hole that is named already
	case e.effect && e.command == deletes && asked >= 0 && edits[asked].Owned && edits[asked].command == deletes:
		return // what hangs on one's own row goes with it
	case left && e.holder(h.Actor) != "":
		h.writeAfterLeaving(e)
		return
	case left:
		severity, blame = High, h.blameHelper(e.item, e.command)
		deed = e.verb() + " " + e.rows() + " of a tenant that they have left, or not yet joined" + h.through(e.item)
	case e.only(func(c string) bool { return vocab.Counter(c) || vocab.Stamp(c) }):
		severity, deed = Medium, "set the counters of other users' "+e.rows()+h.through(e.item)
	case holder != "" && e.values[holder] == nil && h.sees(h.Actor, e.item) &&
		e.only(func(c string) bool { return c == holder || vocab.Status(c) }):
		severity, deed = Shared, "claim "+e.rows()+" whose "+holder+" is null"+h.through(e.item)
	case !h.Actor.Outsider() && len(h.Before) == 0 && h.sees(h.Actor, e.item) &&
		e.only(vocab.Status):
		severity = High
	case e.command == updates && h.direct(e.item) && h.sees(h.Users.Actor(spec.Anon), e.item) && h.Actor.ID != "" &&
		!slices.ContainsFunc(e.Grants[h.Actor.Role].Update, func(c string) bool { return !vocab.Body(c) }):
		severity = Medium // only the text of a public row is granted, as in a wiki
	}
	h.add(Write, h.object(e.item), severity, blame, deed)
}

// writeAfterLeaving judges a change to a row that names one who has left its tenant, or is not yet in it.
func (h *hearing) writeAfterLeaving(e edit) {
	ended := e.inState(vocab.Ended)
	switch {
	case e.Member == nil:
		h.add(Write, h.object(e.item), Low, h.blame(e.item, e.command),
			e.verb()+" their own "+e.rows()+" after leaving"+h.through(e.item))
	case e.command == updates && ended != "" && e.after.inState(vocab.Ended) == "" && !vocab.Invited(e.text(ended)):
		h.add(Escalate, h.object(e.item), pick(vocab.Waiting(e.text(ended)), Medium, High), h.blame(e.item, e.command),
			"make themselves a member while their "+e.state(ended)+" in "+e.Short()+h.through(e.item))
	case e.command == updates:
		h.harmless(joins)
	}
}

// writeUnowned judges a change to a table whose rows are nobody's.
func (h *hearing) writeUnowned(e edit, edits []edit) {
	severity, visitor := High, h.persona.Kind == cast.Visitor
	deed := e.verb() + " " + e.rows() + ", which are nobody's" + h.through(e.item)
	switch direct := h.direct(e.item) && !e.effect || h.Relation != nil && !h.Relation.Table(); {
	case e.command != inserts && e.known != nil && e.known.Maker != nil, h.incidental(e, edits):
		return
	case !direct && (e.effect || e.command == inserts &&
		(vocab.Form(e.Name) || vocab.Notice(e.Name) || len(edits) > 1 || h.partial())):
		return
	case !direct && (e.command == inserts || vocab.Notice(e.Name) || h.signs(edits) ||
		len(h.Values) == 0 && e.command == updates):
		shown := !vocab.Notice(e.Name) && len(policies(e.Relation, h.Layout.UserRole(), selects)) > 0
		severity = pick(shown && !h.signs(edits), Medium, Low)
	case !h.Actor.Outsider():
		// Only what a stranger is refused is news here: being the head of any one tenant is enough.
		if h.stranger() == nil || len(h.try(h.as(h.stranger())).Changes) > 0 {
			return
		}
		severity = Medium
	case e.command == inserts && h.partial():
		severity = pick(asksWho(h.guards(e.Relation, h.Actor.Role, inserts)), Shared, pick(visitor, High, Medium))
	case e.command == inserts && misnamed(h.gate(e.item, inserts)):
		severity = High
	case e.command == inserts && e.RLS && (vocab.Form(e.Name) || len(policies(e.Relation, h.Actor.Role, selects)) == 0):
		severity = Shared
	case e.command == inserts:
		severity = pick(visitor, High, Medium)
	}
	h.add(Unowned, h.object(e.item), severity, h.blame(e.item, e.command), deed)
}

// writePlatform judges a change to Vault, to a bucket's settings or to an account.
func (h *hearing) writePlatform(e edit) {
	if e.Relation != h.Layout.Users() {
		mine := h.Actor.ID != "" && strings.Contains(text(e.values), h.Actor.ID) || e.command == inserts && h.Actor.ID != ""
		if !mine && (e.known == nil || e.known.Maker == nil) && h.Actor.Outsider() {
			h.add(Write, h.object(e.item), h.grave(), h.blame(e.item, e.command), e.verb()+" "+e.rows()+h.through(e.item))
		}
		return
	}
	claims := e.after.text("raw_app_meta_data")
	switch {
	case e.command == inserts:
	case h.outside(e.item):
		h.add(Write, h.object(e.item), Critical, h.blame(e.item, e.command), e.verb()+" other users' accounts"+h.through(e.item))
	case e.text("id") == h.Actor.ID && slices.Contains(e.columns, "raw_app_meta_data") && h.Function != nil &&
		slices.ContainsFunc(slices.Collect(maps.Values(h.Values)), func(v any) bool {
			return vocab.Rank(text(v)) >= vocab.ManagerRank && strings.Contains(claims, text(v))
		}):
		h.add(Privilege, h.object(e.item), High, h.blame(e.item, e.command),
			"choose their own role in app_metadata"+h.through(e.item))
	}
}

// as returns the request as another actor would send it.
func (h *hearing) as(a *access.Actor) access.Step {
	step := access.Step{Actor: a, Route: h.Route, Action: h.Action, Row: h.Row, Values: map[string]any{}}
	for name, v := range h.Values {
		step.Values[name] = pick[any](h.Actor.ID != "" && text(v) == h.Actor.ID, a.ID, v)
	}
	return step
}
