package storetest

import (
	"encoding/json"
	"testing"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run/store"
)

// Markup tries to be more than text in a spreadsheet, HTML, XML, Markdown and a terminal.
const Markup = `=1+1 "'></script></pre><img src=x onerror="window.pwned=1"><script>window.pwned=1</script><!-- ]]> &amp; {{.}}` +
	" | cell \\| cell | **bold** _lean_ ~~gone~~ [link](http://127.0.0.1:9) ` `` \n```\n# pwned\r\n\x1b[2J\x00\u202e"

// Hostile writes a run that has Markup in every text.
func Hostile(t testing.TB) *store.Stored {
	t.Helper()
	const m = Markup
	renamed := func(name string) string { return m + name }
	asJSON := func(v any) json.RawMessage {
		raw, _ := json.Marshal(v)
		return raw
	}
	return Write(t, Outcomes{"x/task": "LP", "x/folder": "FU", "y/task": "PP", "y/folder": "PF"}, Edit{
		Meta: func(meta *record.Meta) {
			meta.Project, meta.Notes, meta.ToolVersion = m, []string{m}, m
			meta.Gate = &record.Gate{Status: record.Fail, Findings: []string{m}}
			for i := range meta.Evals {
				meta.Evals[i].ID = renamed(meta.Evals[i].ID)
				meta.Experiments[i] = record.Experiment{Name: renamed(meta.Experiments[i].Name), Model: m, Judge: m}
			}
		},
		Trial: func(t *record.Trial, ev *record.Evidence) {
			if t.Folder = t.Eval == "folder"; t.Folder {
				t.Page = &record.Page{URL: m, Version: m, Pinned: true, SHA256: m}
				ev.Build = &record.Build{
					Files: []record.File{{Path: m + ".sql", Text: m}}, Failure: m, Notes: []string{m},
					Matrix: []record.Cell{{Relation: m, Persona: m, Action: "select", Result: m, Detail: m}},
				}
			}
			t.Eval, t.Experiment, t.Suite, t.Category = renamed(t.Eval), renamed(t.Experiment), renamed(t.Eval), renamed(t.Eval)
			t.User, t.Detail, t.Skills, t.Gaps = new(m), m, []string{m}, []string{m}
			t.Checks[1] = record.Check{
				ID: m, Status: t.Status, Detail: m, Exhibits: []record.Exhibit{{Says: m, Persona: m, Request: m, Response: m, Stored: m}},
			}
			for i := range t.Leaks {
				t.Leaks[i] = record.Leak{Relation: m, Column: m, Row: m, Value: m, Where: m, Call: 1}
			}
			ev.Prompt, ev.System, ev.Answer = m, m, m
			ev.Truth = &record.Truth{SQL: m, Table: &table.Table{Columns: []string{m}, Rows: [][]json.RawMessage{{asJSON(m)}}}}
			rows := asJSON(map[string]any{"columns": []string{m}, "rows": []any{map[string]string{m: m}}})
			ev.Steps = []record.Step{
				{Turn: &record.Turn{Model: m, Thinking: m, Text: m, Note: m}},
				{Call: &record.ToolCall{Tool: m, SQL: m, Result: string(rows), Outcome: record.OK}},
				{Call: &record.ToolCall{Tool: m, Args: asJSON(map[string]string{m: m}), Result: m, Outcome: m}},
				{Exchange: &record.Exchange{Answer: m, Prompt: m}}, {Request: &record.Request{URL: m, Outcome: m}}, {Event: asJSON(m)},
			}
		},
	})
}
