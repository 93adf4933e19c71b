package audit

import (
	"fmt"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
)

// This file finds values that the project's code relies on and that users can write, whatever the columns are called.

// view is one actor's read of a relation.
type view struct {
	actor    *access.Actor
	relation *layout.Relation
}

// remember notes the rows that a trace read with no earlier step.
func (j *judge) remember(t *access.Trace) {
	if t.Action != spec.Read || len(t.Before) > 0 {
		return
	}
	v := view{t.Actor, t.Relation}
	if j.read[v] == nil {
		j.read[v] = map[*access.Row]bool{}
	}
	for _, s := range t.Seen {
		j.read[v][s.Row] = true
	}
}

// opened finds a row that the actor can read only since they gave a column of theirs the value that a policy asks for.
// It is for the rows that no other rule guards: those of nobody, and those of the actor's own tenant.
func (h *hearing) opened(it item) {
	before, tried := h.read[view{h.Actor, h.Relation}]
	s := h.standing(h.Actor, it)
	if len(h.Before) == 0 || !tried || it.known == nil || it.known.Maker != nil || before[it.known] ||
		it.Owned && (h.outside(it) || !junior(s)) {
		return
	}
	gate := h.gate(it, selects)
	for _, step := range h.Before {
		if gate == nil || step.Relation == nil || step.Relation == it.Relation || h.startsTenant(step) {
			continue
		}
		for _, t := range gate.Tests {
			column := t.Left.Name
			wrote := slices.ContainsFunc(step.Changes, func(c access.Change) bool {
				return c.Table == step.Relation && text(c.Before[column]) != text(c.After[column])
			})
			if _, sent := step.Values[column]; !wrote || !sent || t.Left.Relation != step.Relation ||
				t.Right.Kind == logic.Column || t.Right.Kind == logic.Claim || slices.ContainsFunc(t.Left.Path, vocab.Consent) ||
				vocab.Consent(column) || h.item(step.Relation, nil, nil).Member != nil {
				continue
			}
			object := step.Relation.String()
			found := h.add(Privilege, object, High, Blame{Part: InColumn, Object: object, Name: column},
				fmt.Sprintf("set %s.%s, and then read %s", step.Relation.Short(), column, it.rows()))
			found.ID, found.whole = found.ID+"."+column, true
			return
		}
	}
}

// metered reports whether a function that runs as its owner keeps count in a number of a user's, and looks at it before it
// acts: a quota or a balance, as one column or as the sum of a ledger's rows.
func (j *judge) metered(e edit, c *layout.Column) bool {
	if c.Type.Category != "N" || e.isLink(c.Name) || e.command == updates && !e.Profile && !e.Tenant {
		return false
	}
	command := pick(e.Profile || e.Tenant, "update", "insert")
	return slices.ContainsFunc(j.Layout.Functions, func(f *layout.Function) bool {
		facts := j.Program.Function(f)
		keeps := slices.ContainsFunc(facts.Writes, func(w logic.Write) bool {
			return w.Relation == e.Relation && w.Command == command && len(w.Values[c.Name]) > 0
		})
		// A sum is not seen through, so for a ledger it is enough that the column is read.
		asks := command == "insert" && readsColumn(facts, e.Relation, c.Name) && f.Mentions("raise") && f.Mentions("sum") ||
			slices.ContainsFunc(facts.Tests, func(t logic.Test) bool {
				is := func(t logic.Term) bool { return t.Kind == logic.Column && t.Relation == e.Relation && t.Name == c.Name }
				return command == "update" && t.Op != "=" && (is(t.Left) || is(t.Right))
			})
		return f.Definer && keeps && asks
	})
}

// reserved finds a column that a row's author may not fill in when they add it, and can afterwards.
func (h *hearing) reserved(e edit) {
	author := e.holder(h.Actor)
	if e.command != updates || !h.direct(e.item) || e.effect || author == "" || !h.asUser(e.item, h.Actor.Role, updates, author) {
		return
	}
	adds := h.branches(e.Relation, h.Actor.Role, inserts)
	for _, column := range e.columns {
		c := e.Column(column)
		_, sent := h.Values[column]
		if !sent || len(adds) == 0 || c.Type.Category == "D" || vocab.Receipt(column) || vocab.Publishes(column, e.after.text(column)) ||
			vocab.Done(column) {
			continue
		}
		blank := func(t logic.Test) bool {
			return t.Left.Relation == e.Relation && t.Left.Name == column && t.Op == "=" && t.Right.Kind != logic.Column &&
				t.Right.Kind != logic.Claim && (t.Right.Kind == logic.Null && !t.Negated || c.Type.Category == "B" || t.Right.Text == "0")
		}
		if !slices.ContainsFunc(adds, func(b *logic.Branch) bool {
			return !slices.ContainsFunc(b.Tests, blank) || h.passes(h.Actor, e.after, b) || !h.passes(h.Actor, e.item, b)
		}) {
			h.add(Privilege, h.object(e.item), Medium, h.blame(e.item, updates),
				fmt.Sprintf("set %s.%s in a row of their own, though they may not when they add it", e.Short(), column)).ID += "." + column
		}
	}
}

// writesConstant reports whether the request is a call that writes a constant of its code to a column.
func (h *hearing) writesConstant(e edit, column string) bool {
	return h.Function != nil && e.command == updates && slices.ContainsFunc(h.facts().Writes, func(w logic.Write) bool {
		return w.Relation == e.Relation && slices.ContainsFunc(w.Values[column], func(t logic.Term) bool {
			return t.Kind == logic.Constant && t.Text == e.after.text(column)
		})
	})
}

// promotesSelf finds someone who is only listed in a table, and gives themselves a flag or a role there that code asks for.
func (h *hearing) promotesSelf() {
	for _, e := range h.edits() {
		for _, r := range e.Global {
			raised := slices.Contains(e.columns, r.Column) && !e.effect && e.holder(h.Actor) != "" &&
				slices.Index(r.Ranks, e.after.text(r.Column)) > slices.Index(r.Ranks, e.text(r.Column))
			if raised && h.persona.Role == "" && h.Cast.Trusted(e.Relation, r.Column) && !vocab.Consent(r.Column) && h.concerns(e.item) {
				h.add(Privilege, h.object(e.item), High, h.blame(e.item, e.command),
					"raise their own "+r.Column+" in "+e.Short()+h.through(e.item)).ID += "." + r.Column
			}
		}
	}
}
