package access

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
	"pgtrial/internal/supabase/rest/request"
)

// This file writes a Request as the statement that an application on plain PostgreSQL would send. What is shown of a
// request is what is run, so that it can be pasted into psql.

// bySQL reports whether the request goes to a database that has no API.
func (r Request) bySQL() bool {
	return r.route.Relation != nil && r.route.Relation.BySQL || r.route.Function != nil && r.route.Function.BySQL
}

// Brief is the method and the route of r, or the verb and the object of its statement.
func (r Request) Brief() string {
	path, _, _ := strings.Cut(r.Path, "?")
	switch {
	case !r.bySQL():
		return r.Method + " " + path
	case r.route.Function != nil:
		return "select " + r.route.short()
	}
	verbs := map[string]string{http.MethodPost: "insert into ", http.MethodPatch: "update ", http.MethodDelete: "delete from "}
	return cmp.Or(verbs[r.Method], "select from ") + r.route.short()
}

// statement returns r as SQL. The LIMIT and OFFSET of a read are apart.
func (r Request) statement() (sql, page string, err error) {
	values, _ := r.Body.(object)
	if f := r.route.Function; f != nil && f.Result == "void" || f != nil && f.Result == "record" && f.Outputs == nil {
		return "select " + callSQL(f, values), "", nil
	} else if f != nil {
		return "select * from " + callSQL(f, values), "", nil
	}
	table := r.route.Relation
	_, query, _ := strings.Cut(r.Path, "?")
	parsed, err := request.Parse(http.MethodGet, &url.URL{Path: "/t", RawQuery: query}, http.Header{}, nil, []string{table.Schema})
	if err != nil {
		return "", "", err
	}
	var conditions []string
	for _, filter := range parsed.Filters {
		conditions = append(conditions, conditionSQL(filter.Value))
	}
	where, name := "", strings.TrimPrefix(table.Quoted(), "public.")
	if conditions != nil {
		where = " where " + strings.Join(conditions, " and ")
	}
	names := slices.Sorted(maps.Keys(values))
	valueOf := func(column string) string { return valueSQL(table.Column(column), values[column]) }
	switch r.Method {
	case http.MethodDelete:
		return "delete from " + name + where, "", nil
	case http.MethodPatch:
		if len(names) == 0 {
			return "select from " + name + " where false", "", nil
		}
		return "update " + name + " set " + assignments(names, valueOf) + where, "", nil
	case http.MethodPost:
		if sql = "insert into " + name + " default values"; len(names) > 0 {
			sql = fmt.Sprintf("insert into %s (%s) values (%s)", name, columnList(names), strings.Join(each(names, valueOf), ", "))
		}
		if parsed.OnConflict != nil && len(names) > 0 {
			sql += " on conflict (" + columnList(parsed.OnConflict) + ") do update set " +
				assignments(names, func(column string) string { return "excluded." + layout.Quote(column) })
		}
		return sql, "", nil
	}
	if span := parsed.Range; span.To != math.MaxInt64 {
		page = fmt.Sprintf(" limit %d", span.To-span.From+1)
	}
	if parsed.Range.From > 0 {
		page += fmt.Sprintf(" offset %d", parsed.Range.From)
	}
	selected := each(parsed.Select, func(item request.Item) string {
		if item.Name == "*" {
			return "*"
		} else if table.Column(item.Name) == nil { // a function of the row
			return layout.Quote(item.Name) + "(" + layout.Quote(table.Name) + ")"
		}
		return layout.Quote(item.Name)
	})
	return "select " + cmp.Or(strings.Join(selected, ", "), "*") + " from " + name + where, page, nil
}

func columnList(names []string) string {
	return strings.Join(each(names, func(name string) string { return layout.Quote(name) }), ", ")
}

func assignments(names []string, valueOf func(string) string) string {
	return strings.Join(each(names, func(name string) string { return layout.Quote(name) + " = " + valueOf(name) }), ", ")
}

func conditionSQL(c request.Condition) (sql string) {
	switch c.Op {
	case "and", "or":
		sql = "(" + strings.Join(each(c.Group, conditionSQL), " "+c.Op+" ") + ")"
	case "is":
		sql = layout.Quote(c.Name) + " is " + c.Value
	case "in":
		sql = layout.Quote(c.Name) + " in (" + strings.Join(each(c.List, textSQL), ", ") + ")"
	default:
		sql = layout.Quote(c.Name) + " " + request.Operators[c.Op].SQL + " " + textSQL(c.Value)
	}
	if c.Not {
		return "not (" + sql + ")"
	}
	return sql
}

// callSQL names each argument, unless a later parameter has no name.
func callSQL(f *layout.Function, values object) string {
	var args []string
	for i, p := range f.Params {
		val, given := values[p.Name]
		arg := valueSQL(p, val) + "::" + p.SQL
		if slices.ContainsFunc(f.Params[i:], func(later *layout.Column) bool { return later.Name[0] == '$' }) {
			args = append(args, arg)
		} else if given {
			args = append(args, layout.Quote(p.Name)+" => "+arg)
		}
	}
	return strings.TrimPrefix(layout.Quote(f.Schema, f.Name), "public.") + "(" + strings.Join(args, ", ") + ")"
}

// valueSQL writes a decoded JSON value as a constant for c, which may be nil.
func valueSQL(c *layout.Column, val any) string {
	_, isObject := val.(object)
	list, isList := val.([]any)
	switch {
	case val == nil:
		return "null"
	case c == nil:
	case c.Type.Name == "json" || c.Type.Name == "jsonb":
		text, _ := json.Marshal(val) // it was decoded from JSON or YAML
		return textSQL(string(text))
	case isList && c.Type.Element != nil && c.Type.Element.Type.Category != "C":
		return textSQL(arrayText(list))
	case isObject && c.Type.Category == "C":
		return fmt.Sprintf("jsonb_populate_record(null::%s, %s)", c.SQL, textSQL(value.Text(val)))
	case isList && c.Type.Element != nil:
		return fmt.Sprintf("(select v from jsonb_to_record(%s) as t (v %s))", textSQL(value.Text(object{"v": val})), c.SQL)
	}
	return textSQL(value.Text(val))
}

func arrayText(list []any) string {
	return "{" + strings.Join(each(list, func(item any) string {
		if inner, nested := item.([]any); nested {
			return arrayText(inner)
		} else if item == nil {
			return "NULL"
		}
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value.Text(item)) + `"`
	}), ",") + "}"
}

// textSQL is literal, in the usual form wherever that means the same.
func textSQL(text string) string {
	if strings.ContainsAny(text, "\\\x00") {
		return literal(text)
	}
	return quote.SQL(text)
}
