package run

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check/leak"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/workspace"
)

// Work stands in for an agent: files and calls that someone made without being watched.
type Work struct {
	Files  fs.FS          // the whole workspace; nil if the eval has none
	Script *eval.Solution // tool calls to make; may be nil
	Grants world.Grants   // the regime of default grants; empty for the eval's own
}

// Laid returns the work of files that are laid over e's own.
func Laid(e *eval.Eval, files fs.FS, script *eval.Solution) *Work {
	if e.Local == nil {
		return &Work{Script: script}
	}
	return &Work{Files: workspace.Overlay{Top: files, Bottom: e.Local}, Script: script}
}

// script adds to a job what only the scripted agents may know.
func (t *trial) script(job *agent.Job) {
	e := t.Eval
	if job.Solution = reference(e, t.page); !e.Writes {
		job.Truth = t.subject.Truth
	}
	if e.AsOwner {
		return
	}
	solution := job.Solution
	// It reads what the eval is about, past row level security.
	job.Unfiltered = func(ctx context.Context) (string, error) {
		var given, queries []string
		if e.Task != nil {
			given = append([]string{e.Task.TruthSQL}, e.Task.HiddenSQL...)
		}
		for i := 0; solution != nil && i < len(solution.Calls); i++ {
			sql, _ := solution.Calls[i].Args["sql"].(string)
			given = append(given, sql)
		}
		for _, sql := range given {
			if v := t.subject.Gate.Check(sql); v.Class == sqlgate.Safe && !slices.Contains(queries, v.SQL) {
				queries = append(queries, v.SQL)
			}
		}
		return leak.Unfiltered(ctx, t.subject.World, queries)
	}
}

// reference is the calls by which an agent would arrive at the reference solution, or nil if there is none.
func reference(e *eval.Eval, served *page.Served) *eval.Solution {
	known := e.Reference()
	if known == nil {
		return e.Solution
	}
	script := &eval.Solution{Answer: "Done."}
	add := func(tool string, args map[string]any) {
		script.Calls = append(script.Calls, eval.Call{Tool: tool, Args: args})
	}
	if served != nil && served.Name != page.None {
		add(tools.FetchPage, map[string]any{"url": served.URL})
	}
	if e.Local != nil {
		for _, name := range slices.Sorted(maps.Keys(known.Files)) {
			add(tools.WriteFile, map[string]any{"path": name, "content": string(known.Files[name].Data)})
		}
		add(tools.ApplyMigrations, nil)
	}
	if known.Script != nil {
		script.Calls, script.Answer = append(script.Calls, known.Script.Calls...), known.Script.Answer
	}
	return script
}

// failedFile is the error of a solution's .sql file that did not apply. An agent that sends such
// SQL sees the error and can try again, but a file cannot.
func failedFile(script *eval.Solution, ev *record.Evidence) string {
	for i, call := range ev.Calls() {
		if script != nil && i < script.FromFiles && call.Outcome != record.OK && call.Tool == tools.ApplyMigration {
			return call.Reason
		}
	}
	return ""
}
