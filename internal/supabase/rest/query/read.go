package query

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

// name is what SQL calls n's table.
func name(n *plan.Node) string {
	if n.Alias != "" {
		return identifier(n.Alias)
	}
	return qualified(n.Table)
}

// from returns n's FROM list, and the conditions that tie it to its parent.
func from(n, parent *plan.Node) (tables string, ties []string) {
	tie := func(r *schema.Relationship, source, target string) {
		for i := range r.FromColumns {
			ties = append(ties, column(target, r.ToColumns[i])+" = "+column(source, r.FromColumns[i]))
		}
	}
	switch {
	case parent == nil && n.Alias == "":
		return name(n), nil
	case parent == nil:
		return source + " as " + name(n), nil
	case n.Via.Function != nil:
		row := identifier(cmp.Or(parent.Alias, parent.Table.Name))
		return fmt.Sprintf("%s(%s::%s) as %s", qualified(*n.Via.Function), row, qualified(parent.Table), name(n)), nil
	case n.Via.Into != nil:
		junction := qualified(n.Via.Into.To)
		tie(n.Via.Into, name(parent), junction)
		tie(n.Via.Onward, junction, name(n))
		return name(n) + ", " + junction, ties
	default:
		tie(n.Via, name(parent), name(n))
		return qualified(n.Table) + " as " + name(n), ties
	}
}

// output is a column of a node's result. An aggregate in a spread embed is taken
// over the rows that it is spread into, so until then it is only noted.
type output struct {
	sql, alias               string
	name                     string // in the result, with or without alias
	aggregate, aggregateCast string
}

func (b *builder) outputs(n *plan.Node) (all []output) {
	for _, c := range n.Columns {
		o := output{alias: c.Alias, name: cmp.Or(c.Alias, c.Name), aggregate: c.Aggregate, aggregateCast: c.AggregateCast}
		if o.sql = cast(apply(c.Convert, b.field(name(n), c.Field)), c.Cast); c.Name == "*" && c.Aggregate != "" && n.Spread {
			o.sql = identifier(n.Alias) // the row itself, for count to skip where there is none
		}
		all = append(all, o)
	}
	for _, child := range n.Children {
		joined := identifier(child.JoinAlias)
		switch {
		case child.Empty():
		case child.Spread:
			// Only the names are wanted here, so the values are bound elsewhere.
			for _, o := range new(builder).outputs(child) {
				o.sql, o.alias = column(joined, o.name), ""
				if o.aggregate != "" {
					o.alias = o.name
				}
				all = append(all, o)
			}
		case child.Via.ToOne():
			all = append(all, output{sql: "row_to_json(" + joined + ".*)::jsonb", alias: child.Key, name: child.Key})
		default:
			all = append(all, output{sql: "coalesce(" + joined + "." + joined + ", '[]')", alias: child.Key, name: child.Key})
		}
	}
	return all
}

// read selects n's rows, and its embeds by lateral joins, so that each table's own
// policies apply. extra is selected too.
func (b *builder) read(n, parent *plan.Node, extra ...string) string {
	var selected, groups []string
	grouped := !n.Spread && n.Aggregates()
	for _, o := range b.outputs(n) {
		switch {
		case grouped && o.aggregate != "":
			o.sql = cast(o.aggregate+"("+o.sql+")", o.aggregateCast)
		case grouped && (o.name == "*" || o.alias == ""):
			groups = append(groups, o.sql)
		case grouped:
			groups = append(groups, identifier(o.alias))
		}
		if o.alias != "" {
			o.sql += " as " + identifier(o.alias)
		}
		selected = append(selected, o.sql)
	}
	if len(n.Columns)+len(n.Children) == 0 {
		selected = []string{name(n) + ".*"}
	}

	tables, where := from(n, parent)
	sql := "select " + strings.Join(append(selected, extra...), ", ") + " from " + tables +
		join(n.Children, "", func(child *plan.Node) string { return b.embed(child, n) })
	for _, c := range n.Where {
		where = append(where, b.condition(name(n), c, func(embed *plan.Node) string {
			return identifier(embed.JoinAlias) + " is distinct from null"
		}))
	}
	sql += clause("where", " and ", where) + clause("group by", ", ", groups)

	var orders []string
	for _, o := range n.Order {
		orders = append(orders, b.orderBy(n, o)+direction(o))
	}
	sql += clause("order by", ", ", orders)
	if n.Range.To != request.All.To {
		sql += " limit " + b.bind(strconv.FormatInt(n.Range.To-n.Range.From+1, 10))
	}
	if n.Range.From != 0 {
		sql += " offset " + b.bind(strconv.FormatInt(n.Range.From, 10))
	}
	return sql
}

func (b *builder) orderBy(n *plan.Node, o plan.Order) string {
	if o.Embed != nil {
		return b.field(identifier(o.Embed.JoinAlias), o.Field)
	}
	return b.field(name(n), o.Field)
}

func direction(o plan.Order) string {
	return map[string]string{"asc": " asc", "desc": " desc"}[o.Direction] +
		map[string]string{"first": " nulls first", "last": " nulls last"}[o.Nulls]
}

func (b *builder) embed(n, parent *plan.Node) string {
	kind, joined := "left", identifier(n.JoinAlias)
	if n.Inner {
		kind = "inner"
	}
	if n.Via.ToOne() {
		return fmt.Sprintf(" %s join lateral (%s) as %s on true", kind, b.read(n, parent), joined)
	}

	gathered := []string{fmt.Sprintf("json_agg(%s)::jsonb as %[1]s", joined)}
	var keys, orders []string
	if n.Spread {
		// Each column becomes an array, and all must be in the one order.
		for i, o := range n.Order {
			key := fmt.Sprintf("pgrst_order_%d", i)
			keys, orders = append(keys, b.orderBy(n, o)+" as "+key), append(orders, joined+"."+key+direction(o))
		}
		for _, o := range new(builder).outputs(n) {
			gathered = append(gathered, fmt.Sprintf("coalesce(json_agg(%s%s), '[]')::jsonb as %s",
				column(joined, o.name), clause("order by", ", ", orders), identifier(o.name)))
		}
	}
	on := "true"
	if n.Inner {
		on = joined + " is not null"
	}
	return fmt.Sprintf(" %s join lateral (select %s from (%s) as %s) as %[4]s on %s",
		kind, strings.Join(gathered, ", "), b.read(n, parent, keys...), joined, on)
}

// count selects a row for each of n's, with no range and no output.
func (b *builder) count(n, parent *plan.Node) string {
	tables, where := from(n, parent)
	exists := func(embed *plan.Node) string { return "exists (" + b.count(embed, n) + ")" }
	for _, c := range n.Where {
		where = append(where, b.condition(name(n), c, exists))
	}
	for _, child := range n.Children {
		if child.Inner {
			where = append(where, exists(child))
		}
	}
	return "select 1 from " + tables + clause("where", " and ", where)
}

func (b *builder) field(table string, f plan.Field) string {
	sql := column(table, f.Name)
	if f.ToJSON {
		sql = "to_jsonb(" + sql + ")"
	}
	for _, step := range f.Path {
		if sql += "->"; step.AsText {
			sql += ">"
		}
		if sql += b.bind(step.Key); step.Index {
			sql += "::int"
		}
	}
	return sql
}

var isValues = map[string]string{"null": "null", "not_null": "not null", "true": "true", "false": "false", "unknown": "unknown"}

// condition writes c for the table of that name. found tests whether an embed has rows.
func (b *builder) condition(table string, c plan.Condition, found func(*plan.Node) string) (sql string) {
	f := c.Filter
	switch {
	case c.Group != nil:
		separator := " and "
		if f.Op == "or" {
			separator = " or "
		}
		sql = join(c.Group, separator, func(member plan.Condition) string { return b.condition(table, member, found) })
	case c.Embed != nil:
		sql, f.Not = found(c.Embed), !f.Not
	case f.Op == "is":
		sql = b.field(table, c.Field) + " is " + isValues[f.Value]
	case f.Op == "in" && c.Field.Convert != "":
		sql = fmt.Sprintf("%s = any (select %s(unnest(%s::text[])))",
			b.field(table, c.Field), c.Field.Convert, b.bind(arrayLiteral(f.List)))
	case f.Op == "in":
		sql = fmt.Sprintf("%s = any (%s)", b.field(table, c.Field), b.bind(arrayLiteral(f.List)))
	default:
		sql = b.comparison(b.field(table, c.Field), c)
	}
	if f.Not {
		return "not (" + sql + ")"
	}
	return "(" + sql + ")"
}

func (b *builder) comparison(field string, c plan.Condition) string {
	f, op := c.Filter, request.Operators[c.Filter.Op]
	language := func() string {
		if f.Language == "" {
			return ""
		}
		return b.bind(f.Language) + ", "
	}
	var value string
	switch {
	case op.Search != "":
		if c.ToVector {
			field = "to_tsvector(" + language() + field + ")"
		}
		value = op.Search + "(" + language() + b.bind(f.Value) + ")"
	case f.Op == "like" || f.Op == "ilike":
		value = b.bind(strings.ReplaceAll(f.Value, "*", "%"))
	default:
		value = apply(c.Field.Convert, b.bind(f.Value))
	}
	return field + " " + op.SQL + " " + apply(map[string]string{"any": "any", "all": "all"}[f.Quantifier], value)
}
