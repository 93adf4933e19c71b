package audit

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// The commands, as layout.Policy has them.
const (
	selects = "r"
	inserts = "a"
	updates = "w"
	deletes = "d"
)

var commandOf = map[spec.Action]string{spec.Read: selects, spec.Create: inserts, spec.Change: updates, spec.Delete: deletes}

// policies returns the permissive policies of r that bind a role in a command.
func policies(r *layout.Relation, role, command string) []*layout.Policy {
	return slices.DeleteFunc(slices.Clone(r.Policies), func(p *layout.Policy) bool {
		return !p.Permissive || p.Command != "*" && p.Command != command || !p.Binds(role)
	})
}

// branches returns the ways in which a role may do a command to r. For an insert they are those of the new row.
func (j *judge) branches(r *layout.Relation, role, command string) (all []*logic.Branch) {
	for _, p := range policies(r, role, command) {
		branches := j.Program.Branches(r, p)
		check := command == inserts && slices.ContainsFunc(branches, func(b *logic.Branch) bool { return b.Check })
		for _, b := range branches {
			if b.Check == check {
				all = append(all, b)
			}
		}
	}
	return all
}

// guards returns the facts of all of branches.
func (j *judge) guards(r *layout.Relation, role, command string) *logic.Facts {
	var facts []*logic.Facts
	for _, b := range j.branches(r, role, command) {
		facts = append(facts, &b.Facts)
	}
	return logic.Merge(facts...)
}

// gate returns the widest branch that lets the actor do a command to a row. It is nil if RLS is off, or none does.
func (h *hearing) gate(it item, command string) *logic.Branch {
	if !it.RLS {
		return nil
	}
	branches := h.branches(it.Relation, h.Actor.Role, command)
	width := func(b *logic.Branch) int { return pick(blanket(b), 0, pick(asksWho(&b.Facts), 2, 1)) }
	slices.SortStableFunc(branches, func(a, b *logic.Branch) int { return width(a) - width(b) })
	for _, b := range branches {
		if len(branches) == 1 || h.passes(h.Actor, it, b) {
			return b
		}
	}
	return nil
}

// passes evaluates a branch on a row's values, so that it needs neither the row nor a grant on it.
func (h *hearing) passes(a *access.Actor, it item, b *logic.Branch) bool {
	return h.ask(a, passesSQL(it, b)).Count > 0
}

func passesSQL(it item, b *logic.Branch) string {
	return fmt.Sprintf("select 1 from jsonb_populate_record(null::%s, %s) as %s where (%s)", it.SQL(),
		quote.SQL(value.Text(it.values)), layout.Quote(it.Name), strings.Join(append([]string{"true"}, b.Terms...), ") and ("))
}

// unhidden reports whether a branch lets anyone in unless a row's setting for sharing says private, as sharing <> 'private' does.
func unhidden(b *logic.Branch) bool {
	return !asksWho(&b.Facts) && slices.ContainsFunc(b.Tests, func(t logic.Test) bool {
		return t.Negated && t.Left.Kind == logic.Column && vocab.Audience(t.Left.Name) && vocab.Hides("visibility", t.Right.Text)
	})
}

// misnamed reports whether a branch lets everyone in, under a name that says it is for a few.
func misnamed(b *logic.Branch) bool { return b != nil && blanket(b) && vocab.ForFew(b.Policy.Name) }

// blanket reports whether a branch holds for every row, or every file of a bucket, whoever asks.
func blanket(b *logic.Branch) bool {
	return !slices.ContainsFunc(b.Reads, func(t logic.Term) bool {
		ofEveryone := t.Kind == logic.Claim && len(t.Path) == 1 &&
			slices.Contains([]string{"sub", "role", "aal", "is_anonymous"}, t.Path[0])
		return !ofEveryone && (t.Kind != logic.Column || t.Name != "bucket_id")
	}) && len(b.Relations) == 0
}

// asksWho reports whether code compares the caller with something that is stored.
func asksWho(f *logic.Facts) bool {
	return slices.ContainsFunc(f.Tests, func(t logic.Test) bool {
		return t.Left.Kind == logic.Claim && t.Right.Kind == logic.Column ||
			t.Left.Kind == logic.Column && t.Right.Kind == logic.Claim
	})
}

func readsColumn(f *logic.Facts, r *layout.Relation, column string) bool {
	return slices.ContainsFunc(f.Reads, func(t logic.Term) bool {
		return t.Kind == logic.Column && t.Relation == r && t.Name == column
	})
}

// asUser reports whether a policy lets the user in a column do a command for being that, and not for a role elsewhere.
func (j *judge) asUser(it item, role, command, column string) bool {
	return !it.RLS || slices.ContainsFunc(j.branches(it.Relation, role, command), func(b *logic.Branch) bool {
		return blanket(b) || slices.ContainsFunc(b.Tests, func(t logic.Test) bool {
			is := func(t logic.Term) bool {
				return t.Kind == logic.Column && t.Relation == it.Relation && t.Name == column
			}
			return is(t.Left) && t.Right.Kind == logic.Claim || is(t.Right) && t.Left.Kind == logic.Claim
		})
	})
}

// direct reports whether the request was sent to the row's own table.
func (h *hearing) direct(it item) bool {
	return h.Relation != nil && slices.Contains(h.Layout.Lineage(it.Relation), h.Relation)
}

// object names what let the request at a row: its table or bucket, or else the route.
func (h *hearing) object(it item) string {
	return pick(h.direct(it) || h.Route == access.Route{}, it.place(), h.Route.String())
}

// through ends a sentence about a row with the route, if that is not the row's table.
func (h *hearing) through(it item) string {
	switch {
	case h.direct(it):
		return ""
	case h.Route == access.Route{}:
		return ", through user_metadata"
	}
	return ", through " + strings.TrimPrefix(h.Route.String(), "public.")
}

// blame names what let the request do a command to a row.
func (h *hearing) blame(it item, command string) Blame {
	switch route := h.Relation; {
	case h.Function != nil:
		return Blame{Part: InFunction, Object: h.Function.String()}
	case route == nil:
		if h.SignUp || len(h.Changes) > 1 {
			return h.blameTrigger(h.Layout.Users(), it)
		}
		return Blame{Part: InTable, Object: it.Relation.String()}
	case !route.Table():
		return Blame{Part: InView, Object: route.String()}
	case !route.RLS:
		return Blame{Part: InRLS, Object: route.String()}
	case !h.direct(it) && h.Action == spec.Read:
		return Blame{Part: InTable, Object: route.String()}
	case !h.direct(it):
		return h.blameTrigger(route, it)
	}
	b := h.gate(it, command)
	if b == nil {
		return Blame{Part: InTable, Object: it.Relation.String()}
	}
	return Blame{Part: InPolicy, Object: it.Relation.String(), Name: b.Policy.Name}
}

// blameTrigger names the function that a trigger of r runs on rows like it, or else all that follows from writing r.
func (h *hearing) blameTrigger(r *layout.Relation, it item) Blame {
	for _, t := range r.Triggers {
		i := slices.IndexFunc(h.Layout.Functions, func(f *layout.Function) bool { return f.OID == t.Function })
		if i >= 0 && slices.Contains(h.Program.Trigger(r, &t).Relations, it.Relation) {
			return Blame{Part: InFunction, Object: h.Layout.Functions[i].String()}
		}
	}
	return Blame{Part: InTrigger, Object: r.String()}
}

// blameHelper is blame for a hole that only a wrong test of membership explains. Where the policy leaves that test to a
// function, every table that calls it has the same hole.
func (h *hearing) blameHelper(it item, command string) Blame {
	if h.direct(it) {
		if b := h.gate(it, command); b != nil && len(b.Calls) > 0 && len(h.Program.Function(b.Calls[0]).Relations) > 0 {
			return Blame{Part: InFunction, Object: b.Calls[0].String()}
		}
	}
	return h.blame(it, command)
}

// factsOf returns the facts of a route's own code.
func (f *Fixture) factsOf(route access.Route) *logic.Facts {
	switch {
	case route.Function != nil:
		return f.Program.Function(route.Function)
	case route.Relation != nil:
		return f.Program.View(route.Relation)
	}
	return &logic.Facts{}
}

func (h *hearing) facts() *logic.Facts { return h.factsOf(h.Route) }
