package check

import (
	"strings"
	"testing"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
)

func TestWhatAReplayTakesForAChange(t *testing.T) {
	call := func(sql, rows string) record.ToolCall {
		return record.ToolCall{Tool: tools.RunSQL, SQL: sql, Outcome: record.OK, Result: `{"columns":["a"],"rows":[` + rows + `]}`}
	}
	query := func(rows string) record.ToolCall { return call("select a from t", rows) }
	wrote := func(tag string) record.ToolCall {
		return record.ToolCall{Tool: tools.ExecuteSQL, Outcome: record.OK, Result: `{"done":["` + tag + `"]}`}
	}
	const mixed = "select * from pg_class, t"
	for name, c := range map[string]struct {
		was, now record.ToolCall
		want     string
	}{
		"another order":    {query(`{"a":1},{"a":2}`), query(`{"a":2},{"a":1}`), ""},
		"a new column":     {query(`{"a":1}`), query(`{"a":1,"b":2}`), ""},
		"another time":     {query(`{"a":"2026-01-01T10:00:00.5"}`), query(`{"a":"2026-01-02T11:00:00"}`), ""},
		"the catalog":      {call("select * from information_schema.tables", `{"a":1}`), call("", ``), ""},
		"a mended mistake": {record.ToolCall{Outcome: record.Invalid}, query(``), ""},
		"not only it":      {call(mixed, `{"a":1}`), call(mixed, ``), "other values"},
		"another value":    {query(`{"a":5}`), query(`{"a":0}`), "other values"},
		"a lost column":    {query(`{"a":5}`), query(`{"b":5}`), "other values"},
		"a wider write":    {wrote("UPDATE 1"), wrote("UPDATE 7"), `now does "UPDATE 7"`},
		"an opening":       {record.ToolCall{Outcome: record.Denied}, query(``), "was denied, and now works"},
		"a closing":        {query(``), record.ToolCall{Outcome: record.Denied}, "is now denied"},
	} {
		if got := changed(c.was, c.now); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
