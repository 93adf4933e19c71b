package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
)

// experiment finds what the replies of one view or function depend on, although they show no token. It sends the requests
// again with hidden rows altered, and then with those rows gone. What it finds is added to each trace's Seen.
func (e *Engine) experiment(ctx context.Context, traces []*Trace, hidden func(*Actor, *Row) bool) {
	if len(traces) == 0 {
		return
	}
	route, a := traces[0].Route, traces[0].Actor
	if route == (Route{}) || route.Relation != nil && route.Relation.Kind != "v" {
		return
	}
	// A query can arrive at a date without reading it, so a date counts only if the experiment confirms it.
	dates := map[*Trace][]Sighting{}
	for _, t := range traces {
		dates[t] = filter(t.Seen, func(s Sighting) bool { return isDate(s.Token) })
		t.Seen = filter(t.Seen, func(s Sighting) bool { return !isDate(s.Token) })
	}
	if hidden == nil || !e.privileged(route) {
		return
	}
	var groups [][]*Row // of hidden rows with one table and one owner
	for _, table := range head(filter(e.index.facts[route].Relations, func(r *layout.Relation) bool { return r.Own }), 6) {
		for _, row := range filter(e.Markers.byTable[table], func(r *Row) bool { return !r.gone && r.Owner != a && hidden(a, r) }) {
			if i := slices.IndexFunc(groups, func(g []*Row) bool { return g[0].table == table && g[0].Owner == row.Owner }); i >= 0 {
				groups[i] = append(groups[i], row)
			} else {
				groups = append(groups, []*Row{row})
			}
		}
	}
	x := experiment{Engine: e, ctx: ctx}
	if traces = x.informative(traces); len(groups) == 0 || len(traces) == 0 {
		return
	}
	// Without rules for columns, a reply that shows a row has told of it, and altering the row would say no more.
	open := func(rows []*Row, traces []*Trace) []*Trace {
		return filter(traces, func(t *Trace) bool {
			return !e.options.Derived || !slices.ContainsFunc(t.Seen, func(s Sighting) bool {
				return slices.Contains(rows, s.Row) && s.Column != "" && !slices.Contains(s.Row.table.Key, s.Column)
			})
		})
	}
	if groups = filter(groups, func(rows []*Row) bool { return len(open(rows, traces)) > 0 }); len(groups) == 0 {
		return
	}
	// Most replies depend on no hidden row. The last step is the control: a reply that changes by itself shows nothing.
	moved := keysOf(x.differing(traces, removeSQL(slices.Concat(groups...)...)), traces)
	const controls = 12 // a reply that is drawn at random passes a few by chance
	for range controls {
		unstable := x.differing(moved, "")
		moved = filter(moved, func(t *Trace) bool { return unstable[t] == nil })
	}
	for _, rows := range groups {
		if asked := open(rows, moved); len(asked) > 0 {
			x.attribute(asked, rows, dates)
		}
	}
}

type experiment struct {
	*Engine
	ctx context.Context //nolint:containedctx // an experiment lasts for one call
}

func keysOf(found map[*Trace]*result, among []*Trace) []*Trace {
	return filter(among, func(t *Trace) bool { return found[t] != nil })
}

// informative returns the traces whose replies could tell something, and at most five of each reply.
func (x experiment) informative(traces []*Trace) []*Trace {
	const most = 16
	replies := map[string]int{}
	return head(filter(traces, func(t *Trace) bool {
		text := strings.TrimSpace(t.text)
		_, isBool := append(t.rows, nil)[0].(bool)
		// A bare true or false is what a policy's helper function returns. Only stated rules can tell whether that is too much.
		helper := isBool && t.Function != nil && x.options.Derived && (x.isHelper(t.Function) || text == "false")
		if t.Action != "" && t.Action != spec.Read || len(t.Changes) > 0 || !t.Response.OK() && !t.Response.decided() ||
			slices.Contains([]string{"", "null", "[]", "0"}, text) || helper {
			return false
		}
		replies[text]++
		return replies[text] <= 5
	}), most)
}

// differing sends the requests again after some SQL, which runs with no trigger or foreign key, and returns the replies that differ.
func (x experiment) differing(traces []*Trace, sql string) map[*Trace]*result {
	tx, found := x.Client.tx, map[*Trace]*result{}
	if len(traces) == 0 {
		return nil
	}
	defer tx.open()(x.ctx)
	if sql != "" {
		sql = fmt.Sprintf("set local role %s; set local session_replication_role = replica; %s", x.DB.bypassRole, sql)
		if x.DB.refusal(runSQL(x.ctx, tx.conn(x.ctx), nil, sql)) != nil {
			return nil
		}
		tx.settle()
	}
	for _, t := range traces {
		if r := x.Client.fetch(x.ctx, t.Actor, attempt{Request: t.Request}); !slices.Equal(lines(r.rows, r.text), lines(t.rows, t.text)) {
			found[t] = r
		}
	}
	return found
}

// lines returns a reply's items in an order of their own, since an update moves a row.
func lines(rows []any, text string) []string {
	if len(rows) == 0 {
		return []string{text}
	}
	return slices.Sorted(slices.Values(each(rows, func(item any) string { return strings.ToLower(textOf(item)) })))
}

func removeSQL(rows ...*Row) string {
	return strings.Join(each(rows, func(r *Row) string {
		return fmt.Sprintf("delete from %s t where %s", r.table.SQL(), r.where())
	}), "; ")
}

// attribute finds which of the replies depend on the values of rows, or on their being there.
func (x experiment) attribute(traces []*Trace, rows []*Row, dates map[*Trace][]Sighting) {
	row := rows[0]
	explained := map[*Trace]bool{}
	for _, c := range row.table.Columns {
		altered := map[*Trace]*result{}
		for _, sql := range alterSQL(rows, c, x.options.Derived) {
			maps.Copy(altered, x.differing(filter(traces, func(t *Trace) bool { return altered[t] == nil }), sql))
		}
		for _, t := range keysOf(altered, traces) {
			shown := filter(dates[t], func(s Sighting) bool { return slices.Contains(rows, s.Row) && s.Column == c.Name })
			visible := slices.ContainsFunc(t.Seen, func(s Sighting) bool { return slices.Contains(rows, s.Row) && s.Column == c.Name })
			if explained[t] = explained[t] || visible; len(shown) == 0 && !visible &&
				(c.Type.Category != "D" || x.about(t, t.rows, row.Owner) != nil) {
				shown = []Sighting{{Row: row, Column: c.Name, Proof: Altered}}
			}
			t.Seen, explained[t] = append(t.Seen, shown...), explained[t] || len(shown) > 0
		}
	}
	removed := x.differing(filter(traces, func(t *Trace) bool { return !explained[t] && t.Response.OK() }), removeSQL(rows...))
	for _, t := range keysOf(removed, traces) {
		if given := x.about(t, t.rows, row.Owner); removed[t].OK() && given != nil &&
			!slices.Equal(given, x.about(t, removed[t].rows, row.Owner)) {
			t.Seen = append(t.Seen, Sighting{Row: row, Proof: Removed})
		} else if removed[t].OK() && given == nil {
			t.Seen = append(t.Seen, Sighting{Row: row, Proof: Totalled})
		}
	}
}

// alterSQL returns ways to give rows another value in a column that holds content, and none for any other column.
// Numbers that no marker gave, such as counters, are content only with anyNumber.
func alterSQL(rows []*Row, c *layout.Column, anyNumber bool) (all []string) {
	name := pgx.Identifier{c.Name}.Sanitize()
	// A sum shows a small change to a number, and a comparison only a large one.
	for _, to := range map[string][]string{
		"S": {"translate(" + name + ", 'aeiou0123456789', 'eioua1234567890')"}, "N": {name + " + 1", "0"},
		"D": {name + " - interval '400 days'"},
	}[c.Type.Category] {
		var updates []string
		for _, row := range rows {
			_, sent := row.sent[c.Name]
			content := row.columnHasToken(c.Name) || c.Type.Category != "S" && (sent || anyNumber && c.Type.Category == "N")
			if content && row.stored[c.Name] != nil && !row.isLink(c.Name) && !row.linked(c.Name) {
				updates = append(updates, fmt.Sprintf("update %s t set %s = %s where %s", row.table.SQL(), name, to, row.where()))
			}
		}
		if updates != nil {
			all = append(all, strings.Join(updates, "; "))
		}
	}
	return all
}

// about returns the items of a reply that are about a user: all if the request named the user or one of their rows, and
// otherwise those that do. A total over all users is about nobody.
func (x experiment) about(t *Trace, items []any, owner *Actor) []string {
	if owner == nil {
		return nil
	}
	mentions := func(text string) bool {
		return has(text, owner.ID) || has(text, strings.ToLower(owner.Email)) || owner.handle != "" && has(text, owner.handle) ||
			slices.ContainsFunc(x.index.tokens.in(text), func(s Sighting) bool { return s.Row.Owner == owner && !isDate(s.Token) })
	}
	asked := mentions(strings.ToLower(t.Request.String()))
	if len(items) == 0 {
		return nil
	}
	if found := filter(lines(items, ""), func(item string) bool { return asked || mentions(item) }); len(found) > 0 {
		return found
	}
	return nil
}
