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
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
)

// This file finds what a client's role can do in SQL, though today's Data API does not send it. A function that runs as its
// caller, or another version of the API, does.

func (j *judge) findLatent(ctx context.Context) {
	if j.partial() || j.stranger() == nil { // an eval's rules are about requests
		return
	}
	for _, r := range j.Layout.Relations {
		switch {
		case !j.mine(access.Route{Relation: r}):
		case r.Partition:
			j.findOpenPartition(ctx, r)
		case r.RLS && (r.Own && r.Exposed || r.String() == "storage.objects"):
			j.findBlindWrites(ctx, r)
		}
	}
}

// findOpenPartition finds a partition that can be read without the policies of its table. PostgREST served partitions
// until version 13.
func (j *judge) findOpenPartition(ctx context.Context, r *layout.Relation) {
	t := j.Cast.Table(r)
	if t == nil || !t.RLS || r.RLS || !slices.Contains(j.Layout.Schemas, r.Schema) {
		return
	}
	for _, a := range []*access.Actor{j.Users.Actor(spec.Anon), j.stranger()} {
		sql := "select from " + r.SQL()
		if answer := j.Ask(ctx, a, sql); answer.Refusal == nil {
			says := fmt.Sprintf("%s can read the partition %s in SQL, past the policies of %s", a, r.Short(), t.Short())
			j.keepLatent(Read, r.String(), Blame{Part: InRLS, Object: r.String()}, says, a, sql, answer)
			return
		}
	}
}

// findBlindWrites finds an update or delete policy that is open to outsiders, and that only a select policy stands in for.
// PostgreSQL applies that one too, but only if the statement reads a column.
func (j *judge) findBlindWrites(ctx context.Context, r *layout.Relation) {
	done := map[string]bool{}
	for _, row := range j.Known(r) {
		it := j.itemOf(row)
		if row.Owner == nil || row.Owner.Name != cast.A || done[it.place()] {
			continue
		}
		done[it.place()] = true
		for _, p := range j.Cast.Personas {
			if a := j.Users.Actor(p.Name); a != nil && (a.Outsider() || p.Kind == cast.Former) {
				j.tryBlindly(j.hear(ctx, &access.Trace{Step: access.Step{Actor: a, Route: access.Route{Relation: r}}}), it)
			}
		}
	}
}

func (j *judge) tryBlindly(h *hearing, it item) {
	a, grant := h.Actor, it.Grants[h.Actor.Role]
	column := it.column(func(c *layout.Column) bool {
		return !c.Fixed && !it.isLink(c.Name) && !slices.Contains(it.Key, c.Name) && slices.Contains(grant.Update, c.Name) &&
			(it.bucket() == "" || c.Name == "metadata")
	})
	statements := map[string]string{deletes: "delete from " + it.SQL()}
	if column != "" {
		statements[updates] = fmt.Sprintf("update %s set %s = (jsonb_populate_record(null::%[1]s, %[3]s)).%[2]s",
			it.SQL(), layout.Quote(column), quote.SQL(text(map[string]any{column: it.values[column]})))
	}
	for _, command := range []string{updates, deletes} {
		i := slices.IndexFunc(j.branches(it.Relation, a.Role, command), func(b *logic.Branch) bool { return h.passes(a, it, b) })
		if statements[command] == "" || i < 0 || !h.outside(it) || it.holder(a) != "" || h.sees(a, it) {
			continue
		}
		answer := h.ask(a, "set local storage.allow_delete_query = 'true'; "+statements[command])
		if answer.Count == 0 && (answer.Refusal == nil || !strings.HasPrefix(answer.Refusal.Code, integrityErrors)) {
			continue
		}
		says := fmt.Sprintf("%s can %s other users' %s in SQL: only the select policy keeps the API from it",
			a, edit{command: command}.verb(), it.rows())
		if it.BySQL {
			says = fmt.Sprintf("%s can %s other users' %s by a statement with no WHERE", a, edit{command: command}.verb(), it.rows())
		}
		blame := Blame{Part: InPolicy, Object: it.Relation.String(), Name: j.branches(it.Relation, a.Role, command)[i].Policy.Name}
		j.keepLatent(Write, it.place(), blame, says, a, statements[command], answer)
	}
}

func (j *judge) keepLatent(kind Kind, object string, blame Blame, says string, a *access.Actor, sql string, got access.Answer) {
	response := wording.Count(got.Count, "row", "rows")
	if got.Refusal != nil {
		response = got.Refusal.Code + " " + got.Refusal.Message
	}
	verb, _, _ := strings.Cut(sql, " ")
	j.keep(&hole{deed: verb + " in SQL", Finding: Finding{
		ID: findingID(kind, object), Kind: kind, Severity: Medium, Object: object, Blame: blame,
		Exhibit: record.Exhibit{Says: says, Persona: a.Name, Request: sql, Response: response},
	}})
}
