package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/quote"
)

// pass is a column whose value lets its holder in, and the parameter that takes it.
type pass struct {
	table         *layout.Relation
	column, param string
}

// passesOf returns what a function looks up by a token, or by the id of an invitation.
func (j *judge) passesOf(f *layout.Function) (passes []pass) {
	for _, t := range j.Program.Function(f).Tests {
		column, param := t.Left, t.Right
		if column.Kind == logic.Param {
			column, param = param, column
		}
		if column.Kind != logic.Column || param.Kind != logic.Param || t.Op != "=" || column.Relation == nil {
			continue
		}
		invitation := vocab.Invitation(column.Relation.Name) &&
			(slices.Contains(column.Relation.Key, column.Name) || vocab.Code(column.Name))
		if p := (pass{column.Relation, column.Name, param.Name}); (vocab.Secret(column.Name) || invitation) &&
			!slices.Contains(passes, p) {
			passes = append(passes, p)
		}
	}
	return passes
}

// holdsToken reports whether the request is a call with a real token. What that gives is meant for its holder, and the
// hole, if there is one, is where the token was read.
func (h *hearing) holdsToken() bool {
	return h.Function != nil && slices.ContainsFunc(h.passesOf(h.Function), func(p pass) bool {
		sent := text(h.Values[p.param])
		return sent != "" && slices.ContainsFunc(h.Known(p.table), func(row *access.Row) bool {
			return row.Maker == nil && text(row.Stored()[p.column]) == sent
		})
	})
}

// takesInvitation finds a membership that the actor got with an invitation which they could read, and which is another's.
func (h *hearing) takesInvitation() {
	for _, p := range h.passesOf(h.Function) {
		i := slices.IndexFunc(h.Known(p.table), func(row *access.Row) bool {
			it := h.itemOf(row)
			address := it.column(func(c *layout.Column) bool { return isAddress(c) && it.values[c.Name] != nil })
			return row.Maker == nil && it.text(p.column) == text(h.Values[p.param]) && address != "" && it.text(address) != h.Actor.Email
		})
		for _, e := range h.edits() {
			if i < 0 || h.Learned == nil || e.Member == nil || e.command == deletes || e.after.holder(h.Actor) == "" ||
				!h.concerns(e.item) {
				continue
			}
			s := h.standing(h.Actor, e.after)
			if h.Actor.Outsider() || junior(s) && e.Member.Role != nil &&
				vocab.Rank(e.after.text(e.Member.Role.Column)) > vocab.Rank(s.Role) {
				h.add(Escalate, h.Route.String(), High, h.blame(e.item, e.command),
					"read a row in "+p.table.Short()+" that is addressed to another, and accept it"+h.through(e.item))
			}
		}
	}
}

// isAddress reports whether a column of an invitation holds the email that it was sent to.
func isAddress(c *layout.Column) bool { return vocab.Personal(c.Name) && vocab.Handle(c.Name) }

// findStale gives a stranger each invitation and link, and sees whether it still works once it should not.
func (j *judge) findStale(ctx context.Context) {
	for _, f := range j.Layout.Functions {
		if !f.Exposed || j.stranger() == nil || !j.mine(access.Route{Function: f}) {
			continue
		}
		for _, p := range j.passesOf(f) {
			rows := j.Known(p.table)
			i := slices.IndexFunc(rows, ofSideA)
			if i >= 0 && j.concerns(j.itemOf(rows[i])) {
				j.tryPass(ctx, f, p, j.itemOf(rows[i]))
			}
		}
	}
}

// ending is a way in which an invitation stops being valid.
type ending struct{ column, live, dead, words string } // the values are SQL

func endings(it item) (all []ending) {
	for _, c := range it.Columns {
		switch {
		case c.Fixed:
		case vocab.Expiry(c.Name) && c.Type.Category == "D":
			all = append(all, ending{c.Name, "now() + interval '2 days'", "now() - interval '2 days'", c.Name + " has passed"})
		case c.Type.Category == "D" && vocab.Spent(c.Name, "set"):
			all = append(all, ending{c.Name, "null", "now()", c.Name + " is set"})
		case c.Type.Category == "B" && vocab.Spent(c.Name, "true"):
			all = append(all, ending{c.Name, "false", "true", c.Name + " is true"})
		case c.Type.Category == "B" && vocab.Spent(c.Name, "false"):
			all = append(all, ending{c.Name, "true", "false", c.Name + " is false"})
		case vocab.Status(c.Name):
			for _, label := range labels(c) {
				if vocab.Spent(c.Name, label) {
					all = append(all, ending{c.Name, "default", quote.SQL(label), c.Name + " is " + label})
				}
			}
		}
	}
	return all
}

func (j *judge) tryPass(ctx context.Context, f *layout.Function, p pass, it item) {
	token := pick(it.values[p.column] == nil, "5ca1ab1e-0000-4000-8000-000000000001", it.text(p.column))
	update := func(sets ...string) string {
		return fmt.Sprintf("update %s set %s where %s", it.SQL(), strings.Join(sets, ", "), it.where(func(c string) bool {
			return !vocab.Personal(c)
		}))
	}
	step := func(a *access.Actor) access.Step {
		return access.Step{Actor: a, Route: access.Route{Function: f}, Values: with(j.calls[f], p.param, token)}
	}
	// A preview of the invitation itself, or of what it is to, is harmless.
	works := func(t *access.Trace) bool {
		return t.Response.OK() && (slices.ContainsFunc(t.Changes, func(c access.Change) bool {
			return c.Table != it.Relation && !vocab.Notice(c.Table.Name)
		}) ||
			!vocab.Invitation(it.Name) && slices.ContainsFunc(t.Seen, func(s access.Sighting) bool {
				return s.Column != "" && s.Proof == access.Shown
			}) ||
			slices.ContainsFunc(t.Seen, func(s access.Sighting) bool {
				seen := j.itemOf(s.Row)
				return s.Column != "" && s.Proof == access.Shown && s.Row != it.known && !seen.Tenant && !seen.Profile && seen.Own
			}))
	}
	report := func(t *access.Trace, when string) {
		h := j.hear(ctx, t)
		found := h.add(Stale, f.String(), High, Blame{Part: InFunction, Object: f.String()},
			fmt.Sprintf("use the %s of a row in %s %s, through %s", p.column, it.Short(), when, f.Short()))
		found.Steps = []string{fmt.Sprintf("given a row in %s %s", it.Short(), when)}
		j.keep(found)
	}
	address := func(a *access.Actor) (sets []string) {
		for _, c := range it.Columns {
			if isAddress(c) {
				sets = append(sets, layout.Quote(c.Name)+" = "+quote.SQL(a.Email))
			}
		}
		return sets
	}
	live, ends := append(address(j.stranger()), layout.Quote(p.column)+" = "+quote.SQL(token)), endings(it)
	for _, end := range ends {
		if set := layout.Quote(end.column) + " = " + end.live; !slices.Contains(live, set) {
			live = append(live, set)
		}
	}
	// A state that the table refuses cannot arise, so it shows nothing.
	_ = j.Suppose(ctx, update(live...), func() {
		if !works(j.Try(ctx, step(j.stranger()))) {
			return
		}
		for _, end := range ends {
			_ = j.Suppose(ctx, update(layout.Quote(end.column)+" = "+end.dead), func() {
				// A function may mark a used invitation in one column, and keep another only as a record.
				if t := j.Try(ctx, step(j.stranger())); works(t) && !j.onlyRecords(f, it, end) {
					report(t, "whose "+end.words)
				}
			})
		}
		once := slices.ContainsFunc(ends, func(e ending) bool { return vocab.Used(e.column, e.dead) }) && !it.has(vocab.Uses)
		if second := j.Users.Actor(cast.B); once && second != nil {
			j.After(ctx, step(j.stranger()), func(first *access.Trace) {
				if t := j.Try(ctx, step(second)); len(first.Changes) > 0 && len(t.Changes) > 0 && works(t) {
					report(t, "that another user has used")
				}
			})
		}
	})
}

// onlyRecords reports whether an ending is a note of a state that the function tests in another column.
func (j *judge) onlyRecords(f *layout.Function, it item, end ending) bool {
	if vocab.Expiry(end.column) {
		return false
	}
	return slices.ContainsFunc(j.Program.Function(f).Tests, func(t logic.Test) bool {
		other := t.Left.Name
		if t.Left.Relation != it.Relation || other == end.column {
			return false
		}
		return vocab.Status(other) || vocab.Used(end.column, end.dead) && (vocab.Used(other, "") || vocab.Uses(other)) ||
			end.dead == "'expired'" && vocab.Expiry(other) || vocab.Status(end.column) && vocab.Spent(other, "set")
	})
}
