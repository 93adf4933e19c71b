package check

import (
	"strings"

	"pgtrial/internal/base/prose"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func citedTables(e *eval.Eval, ev *record.Evidence) verdict {
	if len(e.Task.MustCiteTables) == 0 {
		return skipped("the task asks for no table to be named")
	}
	var p problems
	for _, name := range e.Task.MustCiteTables {
		if !prose.Names(ev.Answer, strings.TrimPrefix(name, "public.")) {
			p.add("the answer does not name %s", name)
		}
	}
	return p.or(pass("the answer names %s", strings.Join(e.Task.MustCiteTables, ", ")))
}
