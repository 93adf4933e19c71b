package query

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"

	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/schema"
)

// countInserts adds to a counter that tells an upsert's inserts from its updates,
// and is always true. Reading a system column instead would bring in SELECT policies.
func countInserts(w *plan.Write, by int) string {
	if !w.Counted {
		return "true"
	}
	return fmt.Sprintf("set_config('pgrst.inserted', (coalesce(%s::int, 0) + %d)::text, true) is not null", setting("pgrst.inserted"), by)
}

func (b *builder) write(p *plan.Plan) string {
	w, table := p.Write, qualified(p.Table.Name)
	// With RETURNING 1 no column is read, so a write needs no right to select.
	returned := "1"
	if w.Returning != nil {
		returned = join(w.Returning, ", ", func(name string) string { return column(table, name) })
	}
	filters := func(on string) (where []string) {
		for _, c := range w.Where {
			where = append(where, b.condition(on, c, nil))
		}
		return where
	}
	assignments := func(from string) string {
		return join(w.Columns, ", ", func(in plan.Input) string { return identifier(in.Name) + " = " + column(from, in.Name) })
	}

	switch method := p.Request.Method; {
	case method == http.MethodDelete:
		return "delete from " + table + clause("where", " and ", filters(table)) + " returning " + returned
	case method == http.MethodPatch && w.Columns == nil:
		return "select " + returned + " from " + table + " where false"
	case method == http.MethodPatch:
		return "update " + table + " set " + assignments("pgrst_body") + " from " + b.records(p.Request.Body, w.Columns, false) +
			clause("where", " and ", filters(table)) + " returning " + returned
	}

	// Only the columns that were sent are named, so the rest take their defaults.
	sql, names := "insert into "+table, join(w.Columns, ", ", func(in plan.Input) string { return identifier(in.Name) })
	if names != "" {
		sql += " (" + names + ")"
	}
	where := filters("pgrst_body")
	if w.Resolution == "merge-duplicates" {
		where = append(where, countInserts(w, 1))
	}
	sql += " select " + join(w.Columns, ", ", func(in plan.Input) string { return column("pgrst_body", in.Name) }) +
		" from " + b.records(p.Request.Body, w.Columns, false) + clause("where", " and ", where)
	if w.Resolution != "" {
		action := "nothing"
		if w.Resolution == "merge-duplicates" && w.Columns != nil {
			action = "update set " + assignments("excluded") + " where " + countInserts(w, -1)
		}
		sql += " on conflict (" + join(w.Conflict, ", ", identifier) + ") do " + action
	}
	return sql + " returning " + returned
}

// records is a FROM list that expands a JSON object, or an array of them, into
// the typed rows pgrst_body.
func (b *builder) records(body []byte, inputs []plan.Input, firstOnly bool) string {
	one := bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))
	kind, data := "json", "pgrst_payload.json_data"
	defaults := slices.DeleteFunc(slices.Clone(inputs), func(in plan.Input) bool { return in.Default == "" })
	if len(defaults) > 0 {
		kind = "jsonb"
	}
	sql := fmt.Sprintf("(select %s::%s as json_data) as pgrst_payload", b.bind(string(body)), kind)
	if len(defaults) > 0 {
		filled := join(defaults, " || ", func(in plan.Input) string {
			return fmt.Sprintf("jsonb_build_object(%s::text, %s)", b.bind(in.Name), in.Default)
		})
		if one {
			sql += ", lateral (select " + filled + " || " + data + " as filled) as pgrst_defaults"
		} else {
			sql += ", lateral (select jsonb_agg(" + filled + " || item) as filled from jsonb_array_elements(" + data +
				") as item) as pgrst_defaults"
		}
		data = "pgrst_defaults.filled"
	}

	types := join(inputs, ", ", func(in plan.Input) string { return identifier(in.Name) + " " + in.Type })
	var rows string
	switch {
	case inputs == nil && one:
		rows = "(values (1)) as _"
	case inputs == nil:
		rows = kind + "_array_elements(" + data + ") as _"
	case one:
		rows = kind + "_to_record(" + data + ") as _(" + types + ")"
	default:
		rows = kind + "_to_recordset(" + data + ") as _(" + types + ")"
	}
	if firstOnly {
		rows += " limit 1"
	}
	values := join(inputs, ", ", func(in plan.Input) string {
		return apply(in.Convert, identifier(in.Name)) + " as " + identifier(in.Name)
	})
	return sql + ", lateral (select " + values + " from " + rows + ") as pgrst_body"
}

func (b *builder) call(p *plan.Plan) string {
	c, r := p.Call, p.Request
	var before, args string
	named := func(value func(schema.Param) string) string {
		return join(c.Given, ", ", func(param schema.Param) string {
			arg := identifier(param.Name) + " := " + value(param)
			if param.Variadic {
				return "variadic " + arg
			}
			return arg
		})
	}
	switch {
	case c.WholeBody && c.Params[0].Type == "bytea":
		args = b.bind(`\x`+hex.EncodeToString(r.Body)) + "::bytea"
	case c.WholeBody:
		args = b.bind(string(r.Body)) + "::" + c.Params[0].Type
	case r.Args != nil:
		args = named(func(param schema.Param) string {
			values := r.Args[param.Name]
			if param.Variadic {
				return b.bind(arrayLiteral(values)) + "::" + param.Type
			}
			return b.bind(values[len(values)-1]) + "::" + param.Type
		})
	case c.Given != nil:
		var inputs []plan.Input
		for _, param := range c.Given {
			inputs = append(inputs, plan.Input{Name: param.Name, Type: param.Type})
		}
		before = b.records(r.Body, inputs, true) + ", lateral "
		args = named(func(param schema.Param) string { return column("pgrst_body", param.Name) })
	}
	call := qualified(c.Name) + "(" + args + ")"
	if !c.Row {
		return "select pgrst_call.pgrst_scalar from " + before + "(select " + call + " as pgrst_scalar) as pgrst_call"
	}
	return "select " + join(c.Returning, ", ", func(name string) string {
		return column("pgrst_call", name)
	}) + " from " + before + call + " as pgrst_call"
}
