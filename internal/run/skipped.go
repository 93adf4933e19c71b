package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/affect"
)

// findSkipped tells an eval that scores the user's project which statements --keep-going leaves out of it, since a trial
// applies the project's files as strictly as an agent's.
func (p *Plan) findSkipped(ctx context.Context, e *eval.Eval, own *project.Project) error {
	if !e.ScoreProject || !p.Spec.KeepGoing {
		return nil
	}
	w, err := p.Machine.Open(ctx, machine.Database{Project: own, Grants: p.Database.Grants})
	if err != nil {
		return err
	}
	e.Own.Skipped = w.Skipped()
	return w.Close()
}

// doubtSkipped makes unmeasured each check that may have come out otherwise had no statement of the project been skipped.
func (t *trial) doubtSkipped(ev *record.Evidence, checks []record.Check) []record.Check {
	var skipped []record.SkippedStatement
	if t.subject.World != nil {
		skipped = slices.Clone(t.subject.World.Info.Skipped)
	}
	for _, s := range t.Eval.Own.Skipped {
		skipped = append(skipped, s.Record())
	}
	if skipped == nil {
		return checks
	}
	// What the agent asked of the database bears on every check, and so does a task's truth.
	var asked []string
	for _, step := range ev.Steps {
		if asked = append(asked, string(step.Event)); step.Call != nil {
			asked = append(asked, string(step.Call.Args), step.Call.SQL)
		}
	}
	if task := t.Eval.Task; task != nil {
		asked = slices.Concat(asked, []string{task.TruthSQL, value.Text(task.Truth)}, task.HiddenSQL, task.MustCiteTables)
	}
	for i, c := range checks {
		texts := append(slices.Clip(asked), c.Detail, value.Text(c.Exhibits))
		if j := slices.IndexFunc(t.Eval.Checks, func(given *eval.Check) bool { return given.ID == c.ID }); j >= 0 {
			texts = append(texts, value.Text(t.Eval.Checks[j].Kind))
			// These pass only if all is well with the whole schema, and do not name it.
			if c.Status == record.Pass && slices.Contains([]string{"findings", "catalog"}, t.Eval.Checks[j].Key) {
				for _, s := range skipped {
					texts = append(texts, s.Affects...)
				}
			}
		}
		if why := dependence(skipped, strings.Join(texts, "\n")); why != "" && (c.Status == record.Pass || c.Status == record.Fail) {
			checks[i] = record.Check{ID: c.ID, Status: record.Unmeasured, Detail: why, Advisory: c.Advisory}
		}
	}
	return checks
}

var unescape = strings.NewReplacer(`\n`, " ", `\t`, " ", `\r`, " ", `\"`, `"`)

// dependence says which skipped statement bears on something that text names, or returns "". The text may be JSON.
func dependence(skipped []record.SkippedStatement, text string) string {
	names := affect.NamesIn(unescape.Replace(text))
	for _, s := range skipped {
		if i := slices.IndexFunc(s.Affects, names.Has); i >= 0 {
			return fmt.Sprintf("it depends on %s, and so on the statement that was skipped at %s:%d", s.Affects[i], s.File, s.Line)
		}
	}
	return ""
}
