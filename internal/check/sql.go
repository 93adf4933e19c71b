package check

import (
	"context"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Only a write gives a transaction an id.
const wroteSQL = "\n; select pg_catalog.pg_current_xact_id_if_assigned() is not null"

func (s *scoring) sql(ctx context.Context, c *eval.Check) verdict {
	if c.SQL.Expect.Kept != "" {
		return s.kept(ctx, c)
	}
	self, other, problem := s.actors(c.SQL.As, c.SQL.Control)
	if problem != nil {
		return *problem
	}
	scope, lookup := s.lab.Lookup(self)
	query, err := scope.SQL(c.SQL.Query, lookup)
	var x expectation
	if err == nil {
		x, err = s.expectation(c.SQL.Expect, self)
	}
	if err != nil {
		return fail("%v", err)
	}
	run := func(a *access.Actor, name string) outcome {
		o := answered(s.lab.Query(ctx, a, query), name, query)
		// TRUNCATE and DDL count no rows, and only the last statement's are counted.
		if x.Denies() && o.failure == "" && o.count == 0 {
			o.wrote = same(answered(s.lab.Query(ctx, a, query+wroteSQL), name, query).value, true)
		}
		return o
	}
	var control func() outcome
	if c.SQL.Control != "" {
		control = func() outcome { return run(other, c.SQL.Control) }
	}
	who := c.SQL.As
	if self != nil {
		who = self.String()
	}
	got := run(self, c.SQL.As)
	v := x.judge("as "+who, got, control).harming(record.LeftOpen, c.SQL.Closed && got.failure == "")
	if before, known := s.Kept[c.ID]; known && x.judge("", answered(before, c.SQL.As, query), nil).status == record.Pass {
		v = v.asGuard(true)
	}
	return withinReads(v, x.MaxRead, got, func() (int, bool) { return s.lab.QueryReads(ctx, self, query) })
}

func answered(a access.Answer, persona, query string) outcome {
	o := outcome{Exhibit: record.Exhibit{Persona: persona, Request: table.Cut(query, 1000)}, count: a.Count}
	if a.Refusal != nil {
		o.code = a.Refusal.Code
		o.failure, o.text, o.Response = a.Refusal.Message, a.Refusal.Message+" "+a.Refusal.Detail, a.Refusal.Code+" "+a.Refusal.Message
		return o
	}
	values := []any{}
	var text strings.Builder
	for _, row := range a.Rows {
		object, list := map[string]any{}, make([]any, len(row))
		for i, value := range row {
			if value != nil {
				list[i] = *value
				text.WriteString(*value + " ")
			}
			object[a.Columns[i]] = list[i]
		}
		o.rows, values = append(o.rows, object), append(values, list)
	}
	o.value, o.text, o.Response = values, text.String(), count(a.Count, "row", "rows")
	if len(values) > 0 {
		o.Response += ": " + table.Cut(spec.String(values), 600)
	}
	return o
}
