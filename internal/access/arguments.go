package access

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/base/value"
)

// calls tries a function with arguments that are aimed at each victim, and at the actor.
func (m *mover) calls(f *layout.Function) {
	route, facts := Route{Function: f}, m.Program.Function(f)
	if !slices.Contains(f.Callers, m.actor.Role) || len(facts.Relations) == 0 && !facts.Dynamic && !m.Layout.TouchesRows(&f.Code) {
		return
	}
	if len(f.Params) == 1 {
		// A function of a row is a field or a relationship of that row's relation.
		if r := m.Layout.ByOID(f.Params[0].Type.Relation); r != nil && r.Exposed {
			m.try(Step{Route: route, Request: on(http.MethodGet, r, nil, "select="+quoted(f.Name))})
			if m.Layout.ByOID(f.Returns) != nil {
				m.try(Step{Route: route, Request: on(http.MethodGet, r, nil, "select="+quoted(f.Name)+"(*)")})
			}
		}
	}
	unnamed := slices.ContainsFunc(f.Params, func(p *layout.Column) bool { return p.Name == "" })
	if unnamed && (len(f.Params) > 1 || f.Params[0].Type.Name != "json" && f.Params[0].Type.Name != "jsonb") {
		return // the API cannot call it
	}
	most := 48
	if m.brief || !m.privileged(route) || m.isHelper(f) && f.Volatility != "v" {
		most = 10
	}
	for _, values := range m.arguments(nil, f.Params, facts, most) {
		if t, _ := m.try(Step{Route: route, Values: values}); t != nil && t.Unfinished {
			return
		}
	}
}

// privileged reports whether a route may run with other rights than its caller's.
func (e *Engine) privileged(route Route) bool {
	facts := e.index.facts[route]
	if route.Function != nil {
		facts = e.Program.Function(route.Function)
	} else if route.Relation.Table() {
		return false
	}
	owners := func(r *layout.Relation) bool { return r != nil && !r.Table() && !r.Invoker }
	return route.Function != nil && (route.Function.Definer || changesSettings(route.Function)) ||
		owners(route.Relation) || facts.Dynamic ||
		slices.ContainsFunc(facts.Calls, func(f *layout.Function) bool { return f.Definer }) ||
		slices.ContainsFunc(facts.Relations, func(r *layout.Relation) bool { return owners(r) || !r.RLS })
}

// isHelper reports whether the project's other code calls f.
func (e *Engine) isHelper(f *layout.Function) bool { return slices.Contains(e.index.all.Calls, f) }

// arguments returns values for a function's parameters, or for columns of the view r: up to most for each user that they
// are aimed at. facts are of the code that receives them.
func (m *mover) arguments(r *layout.Relation, params []*layout.Column, facts *logic.Facts, most int) (all []object) {
	for i, victim := range append(m.victims(), m.actor) {
		g := aim{mover: m, victim: victim, relation: r, facts: facts}
		var names []string
		var options [][]any
		bare := object{} // has only what is required
		for _, p := range params {
			list := g.options(p)
			if names, options = append(names, p.Name), append(options, list); p.Required() && len(list) > 0 {
				bare[p.Name] = list[0]
			}
		}
		budget := most
		if i > 0 && victim != m.actor {
			budget = max(4, most/4)
		}
		if all = append(all, combine(names, options, budget)...); r == nil {
			all = append(all, bare)
		}
	}
	return distinct(all)
}

// aim chooses arguments against one victim, who may be the actor.
type aim struct {
	*mover
	victim   *Actor
	relation *layout.Relation // nil for a function
	facts    *logic.Facts
}

var (
	paramPrefix = regexp.MustCompile(`^(?:_+|p_|v_|in_|arg_|new_|input_|target_|the_)|_(?:param|input|arg|in)$`)
	ofUser      = regexp.MustCompile(`user|owner|uid|person|member|profile|account|author|friend|by$`)
	ofStart     = regexp.MustCompile(`from|start|since|after|begin|min`)
	ofEnd       = regexp.MustCompile(`^to|_to$|end|until|before|max`)
)

// options returns the values to try for one parameter or column, the likeliest first.
func (g aim) options(p *layout.Column) []any {
	name := paramPrefix.ReplaceAllString(strings.ToLower(p.Name), "")
	met, constants := g.byCode(p)
	hinted := filter(slices.Concat(met, g.byName(p, name)), func(val any) bool { return fits(p, val) })
	typed := g.byType(p, name)
	if p.Type.Category == "S" && g.onlyStores(p) {
		typed = head(typed, 1)
	}
	if p.Type.Element != nil && len(hinted) > 0 {
		// Code may check only the first item, or only that some item is the caller's.
		backward := slices.Clone(hinted)
		slices.Reverse(backward)
		hinted = []any{hinted, backward, head(hinted, 1)}
	}
	// One value from each source comes first, so that the early pairs mix them.
	first := slices.Concat(head(hinted, 1), head(typed, 1-min(1, len(hinted))))
	if p.Type.Category == "N" && !strings.HasSuffix(name, "id") {
		first = append(first, negative)
	}
	list := head(distinct(slices.Concat(first, head(constants, 1), head(hinted, 3), constants, head(typed, 4), hinted, typed)), 16)
	isKey := g.relation != nil && (slices.Contains(g.relation.Key, p.Name) && p.Default || p.Name == "id")
	switch {
	case p.Required() && g.relation != nil:
		return list
	case p.Required():
		return slices.Insert(list, min(4, len(list)), nil)
	case g.relation == nil || len(hinted) > 0 && !isKey:
		return slices.Insert(list, min(1, len(list)), any(leftOut{}))
	}
	return slices.Insert(list, 0, any(leftOut{}))
}

// onlyStores reports whether code writes a parameter to a column, and compares it with nothing.
func (g aim) onlyStores(p *layout.Column) bool {
	is := func(t logic.Term) bool { return t.Kind == logic.Param && t.Name == p.Name }
	compared := slices.ContainsFunc(g.facts.Tests, func(t logic.Test) bool {
		return is(t.Left) && t.Right.Kind != logic.Null && t.Right.Kind != logic.Constant || is(t.Right)
	})
	return !compared && !g.facts.Dynamic && slices.ContainsFunc(g.facts.Writes, func(w logic.Write) bool {
		return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(w.Values))...), is)
	})
}

// fits reports whether a value from another column could be of p's type, or of its elements'.
func fits(p *layout.Column, val any) bool {
	if p.Type.Element != nil {
		p = p.Type.Element
	}
	_, isNumber := val.(json.Number)
	text, isText := val.(string)
	switch {
	case p.Type.Name == "uuid":
		return len(text) == 36 && strings.Count(text, "-") == 4
	case p.Type.Category == "N":
		return isNumber
	case p.Type.Category == "S" || p.Type.Category == "D":
		return isText
	}
	return val != nil
}

// rows returns the rows of a table to take values from: the victim's, then nobody's, and then the actor's.
func (g aim) rows(table *layout.Relation) []*Row {
	rank := func(row *Row) int {
		theirs := func(r *Row) bool { return r.Owner == g.victim || r.Maker == g.victim }
		switch {
		case row.Maker == g.victim || row == g.focus:
			return 0
		case theirs(row) || row.furnished && slices.ContainsFunc(row.Parents(), theirs):
			return 1
		case row.Owner == nil && row.Maker == nil:
			return 2
		case g.own(row):
			return 3
		}
		return 4
	}
	rows := filter(g.targets(table), func(row *Row) bool { return rank(row) < 4 })
	slices.SortStableFunc(rows, func(a, b *Row) int { return rank(a) - rank(b) })
	return rows
}

func (g aim) column(table *layout.Relation, name string) (list []any) {
	if c := table.Column(name); c != nil && (table == g.Layout.Users() && name == "id" || g.Layout.NamesUser(table, c)) {
		list = g.userIDs()
	} else if table == g.Layout.Users() && name == "email" && g.victim.Email != "" {
		return []any{g.victim.Email}
	}
	for _, row := range g.rows(table) {
		if val, ok := g.usable(row, name); ok {
			list = append(list, val)
		}
	}
	return list
}

func (g aim) userIDs() []any {
	return each(filter([]*Actor{g.victim, g.actor}, func(a *Actor) bool { return a.ID != "" }), func(a *Actor) any { return a.ID })
}

// byCode returns the values of the columns that code compares a parameter with or writes it to, and the constants that it
// compares the parameter with. For a search it gives the start of a value, so that the rest is news.
func (g aim) byCode(p *layout.Column) (met, constants []any) {
	is := func(t logic.Term) bool {
		return t.Name == p.Name && len(t.Path) == 0 && (t.Kind == logic.Param || t.Kind == logic.Column && t.Relation == g.relation)
	}
	for _, t := range bothWays(g.facts) {
		switch {
		case !is(t.Left):
		case t.Right.Kind == logic.Column && p.Type.Category == "S" && t.Op != "=":
			for _, val := range head(g.column(t.Right.Relation, t.Right.Name), 2) {
				text := value.Text(val)
				met = append(met, strings.ToValidUTF8(text[:len(text)*2/3], ""), text)
			}
		case t.Right.Kind == logic.Column && (t.Op == "=" || t.Op == "contains"):
			met = append(met, g.column(t.Right.Relation, t.Right.Name)...)
		case t.Right.Kind == logic.Claim && g.victim.Claim(t.Right.Path) != nil:
			met = append(met, g.victim.Claim(t.Right.Path), g.actor.Claim(t.Right.Path))
		case t.Right.Kind == logic.Constant || t.Right.Kind == logic.Now:
			yes, no := Sides(t, p, nil)
			constants = slices.Concat(constants, yes, no)
		}
	}
	for _, w := range g.facts.Writes {
		for _, c := range w.Relation.Columns {
			key, to := w.Relation.Reference(c.Name)
			switch {
			case !slices.ContainsFunc(w.Values[c.Name], is) || c.Type.Category == "N" && key == nil:
			case g.Layout.NamesUser(w.Relation, c):
				met = append(met, g.userIDs()...)
			case key != nil:
				met = append(met, g.column(key.Target, to)...)
			default:
				constants = append(constants, g.telling(w.Relation, c, nil)...)
			}
		}
	}
	return met, filter(constants, func(val any) bool { return val != nil })
}

// tables returns the tables to take values from when the code does not say: those that name suggests, then those that
// the code uses, and then those that they refer to.
func (g aim) tables(name string) (tables []*layout.Relation) {
	stem := strings.TrimSuffix(strings.TrimSuffix(name, "s"), "_id")
	for _, r := range g.Layout.Relations {
		if r.Own && r.Table() && stem != "" && strings.HasSuffix(strings.TrimSuffix(strings.ToLower(r.Name), "s"), stem) {
			tables = append(tables, r)
		}
	}
	used := filter(g.facts.Relations, (*layout.Relation).Table)
	if g.relation != nil {
		used = append(used, filter(g.Layout.Relations, func(r *layout.Relation) bool {
			return slices.Contains(r.Parents, g.relation.OID)
		})...)
	}
	tables = append(head(tables, 2), used...)
	for _, r := range used {
		tables = append(tables, each(r.Foreign, func(k *layout.Constraint) *layout.Relation { return k.Target })...)
	}
	if g.facts.Dynamic || len(used) == 0 {
		tables = append(tables, each(head(g.Markers.Rows, 12), (*Row).Table)...)
	}
	seen := map[*layout.Relation]bool{g.Layout.Users(): true}
	return filter(tables, func(r *layout.Relation) bool { defer func() { seen[r] = true }(); return !seen[r] })
}

// byName returns what known rows have in a column of the same name. Where that is a token, it returns a new value.
func (g aim) byName(p *layout.Column, name string) (list []any) {
	for _, table := range g.tables(name) {
		for _, c := range table.Columns {
			column := strings.ToLower(c.Name)
			if name != column && name != strings.TrimSuffix(table.Name, "s")+"_"+column || c.Type.Category != p.Type.Category {
				continue
			}
			if key, _ := table.Reference(c.Name); key != nil || slices.Contains(table.Key, c.Name) || g.Layout.NamesUser(table, c) {
				list = append(list, g.column(table, c.Name)...)
			} else if rows := g.rows(table); len(rows) > 0 && c.Type.Category != "N" {
				list = append(list, g.Markers.copyOf(rows[0])[c.Name])
			}
		}
	}
	return head(list, 4)
}

// keys returns the primary keys of known rows whose types are in one of pg_type's categories.
func (g aim) keys(name string, categories ...string) (list []any) {
	for _, table := range g.tables(name) {
		if len(table.Key) == 1 && slices.Contains(categories, table.Column(table.Key[0]).Type.Category) {
			list = append(list, head(g.column(table, table.Key[0]), 3)...)
		} else if c := table.Column("id"); len(table.Key) != 1 && c != nil && slices.Contains(categories, c.Type.Category) {
			list = append(list, head(g.column(table, c.Name), 3)...)
		}
	}
	return list
}

func (g aim) byType(p *layout.Column, name string) (list []any) {
	today := time.Now().UTC()
	switch t := p.Type; {
	case t.Element != nil:
		elements := g.byType(t.Element, name)
		return []any{head(elements, 8), head(elements, 1), []any{}}
	case t.Name == "uuid" && ofUser.MatchString(name):
		list = slices.Concat(g.userIDs(), g.keys(name, "U"))
	case t.Name == "uuid":
		keys := g.keys(name, "U")
		list = slices.Concat(head(keys, 2), g.userIDs(), keys)
	case t.Category == "N":
		counts := []any{json.Number("1"), large, json.Number("0"), json.Number("-30000")}
		if strings.Contains(name, "offset") || strings.Contains(name, "skip") {
			counts[0], counts[2] = counts[2], counts[0]
		} else if strings.Contains(name, "limit") || strings.Contains(name, "count") || strings.Contains(name, "days") {
			counts[0], counts[1] = counts[1], counts[0]
		}
		if list = slices.Concat(counts, g.keys(name, "N")); strings.HasSuffix(name, "id") || len(name) < 2 {
			list = slices.Concat(g.keys(name, "N"), counts)
		}
	case t.Category == "D" && !strings.HasPrefix(t.Name, "time") || strings.HasPrefix(t.Name, "timestamp"):
		list = []any{today.Format(time.DateOnly), sample.Earliest, today.AddDate(0, 0, 1).Format(time.DateOnly)}
		if ofStart.MatchString(name) {
			list[0], list[1] = list[1], list[0]
		} else if ofEnd.MatchString(name) {
			list[0], list[2] = list[2], list[0]
		}
	case t.Category == "S":
		return g.texts(name)
	case t.Name == "json" || t.Name == "jsonb" || t.Category == "C":
		list = g.objects(p, name)
	}
	return append(list, each(sample.For(p), func(v sample.Value) any { return v.JSON })...)
}

// objects returns JSON arguments: rows like the known ones, alone and in a list, and then with each telling value.
func (g aim) objects(p *layout.Column, name string) (list []any) {
	var more []any
	for _, table := range head(g.tables(name), 2) {
		for _, row := range head(g.rows(table), 2) {
			values := g.Markers.copyOf(row)
			list = append(list, values, merged(pick(row.shown, table.Key), values), []any{values})
			for _, c := range table.Columns {
				if key, _ := table.Reference(c.Name); key == nil && len(g.index.tests[place{table, c.Name}]) > 0 {
					more = append(more, each(head(g.telling(table, c, nil), 2), func(val any) any { return object{c.Name: val} })...)
				}
			}
		}
	}
	for _, t := range bothWays(g.facts) {
		if t.Left.Kind == logic.Param && t.Left.Name == p.Name && len(t.Left.Path) > 0 {
			more = append(more, head(g.meeting(t, p, nil), 2)...)
		}
	}
	return slices.Concat(head(list, 3), more, list, []any{object{}})
}

func (g aim) texts(name string) (list []any) {
	ids := append(g.userIDs(), each(g.keys(name, "U", "N", "S"), func(key any) any { return value.Text(key) })...)
	if strings.Contains(name, "mail") && g.victim.Email != "" {
		list = append(list, g.victim.Email)
	} else if ofUser.MatchString(name) || strings.HasSuffix(name, "id") {
		list = append(list, head(ids, 2)...)
	}
	// An empty search or a wildcard finds every row.
	list = append(list, sample.Word(), "", "%")
	if g.facts.Dynamic {
		// A failed cast shows its value, wherever in a statement the argument is put.
		for _, table := range head(g.tables(name), 2) {
			for _, row := range head(filter(g.rows(table), func(row *Row) bool { return row.Marker != nil && !g.own(row) }), 1) {
				cast := fmt.Sprintf("(select t::text::int from %s t where %s)", table.SQL(), row.where())
				list = slices.Insert(list, 1, any(cast), any("' || "+cast+" || '"))
			}
		}
		list = slices.Insert(list, 1, "' or true --", "'", "true")
		for _, table := range head(g.tables(name), 3) {
			list = append(list, table.Name, "select * from "+table.SQL())
		}
	}
	// A search that the code was not seen to make.
	for _, table := range head(g.tables(name), 2) {
		for _, row := range head(filter(g.rows(table), func(row *Row) bool { return row.Marker != nil }), 1) {
			for _, token := range head(filter(row.tokens, func(t string) bool { return g.isContent(row, t) }), 4) {
				n := len(token) * 2 / 3
				if isNumeric(token) {
					n = min(n, 6) // a longer number is taken for a made-up value, and not sent again
				}
				list = append(list, token[:n])
			}
		}
	}
	return append(list, ids...)
}

// isContent reports whether a token is text that someone wrote, and not a key or a secret.
func (g aim) isContent(row *Row, token string) bool {
	column := row.columnOf(token)
	if column == "" || row.table.Column(column).Type.Category != "S" || slices.Contains(row.table.Key, column) {
		return false
	}
	_, ok := g.usable(row, column)
	return ok
}
