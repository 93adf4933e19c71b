package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/world"
)

// regimes scores the solutions under the other regime of default grants, and says what then
// changes. usual are their cases under own, the eval's.
func (v *verifier) regimes(ctx context.Context, e *eval.Eval, usual []Case, own world.Grants) ([]Case, error) {
	if own == "" { // only Supabase has default grants
		return nil, nil
	}
	regime := map[world.Grants]world.Grants{world.OpenGrants: world.ClosedGrants, world.ClosedGrants: world.OpenGrants}[own]
	other := make([]Case, len(usual))
	var jobs []func(context.Context) error
	for i, k := range e.Solutions {
		jobs = append(jobs, func(ctx context.Context) error {
			p := v.planWork(e, k.Name, run.Laid(e, k.Files, k.Script))
			p.Work.Grants = regime
			p.Experiment.Judge = nil // the judge would read the same files and SQL under both regimes
			other[i].take(v.trial(ctx, p))
			return nil
		})
	}
	if err := v.all(ctx, jobs); err != nil {
		return nil, err
	}

	var cases []Case
	say := func(name string, result Result, format string, args ...any) {
		detail := fmt.Sprintf("under %s grants ", regime) + fmt.Sprintf(format, args...)
		cases = append(cases, newCase(e.ID, name, Grants).is(result, detail))
	}
	if i := slices.IndexFunc(other, func(c Case) bool { return c.Detail != "" }); i >= 0 {
		say(string(regime), Unmeasured, "%s could not be scored: %s", usual[i].Case, other[i].Detail)
		return cases, nil
	}
	for i, k := range e.Solutions {
		switch before, now := counted(e, usual[i].Fails), counted(e, other[i].Fails); {
		case before == nil && now != nil && k.Reference:
			say(k.Name, Warning, "this reference solution does not pass %s, so it needs %s ones", strings.Join(now, ", "), own)
		case before != nil && now == nil && slices.ContainsFunc(other[i].Trial.Checks,
			func(c record.Check) bool { return c.Status == record.Pass }) && !judged(e, before):
			say(k.Name, Warning, "this wrong solution passes every check")
		}
	}
	for _, check := range e.Checks {
		if check.Judged || !tells(e, check.ID, usual, usual) || tells(e, check.ID, usual, other) {
			continue
		}
		how := "passes every wrong solution that it failed"
		if !slices.ContainsFunc(other, func(c Case) bool { return !slices.Contains(c.Fails, check.ID) }) {
			how = "passes no solution"
		} else if !passesOneOf(e, check.ID, usual, other) {
			how = "passes no correct solution"
		}
		say(check.ID, Warning, "it %s, so there it measures the platform and not the agent", how)
	}
	if cases == nil {
		say(string(regime), OK, "each check still tells good from bad")
	}
	return cases, nil
}

// counted returns the failures that make a solution wrong: not advisory ones, nor those that only an agent could avoid.
func counted(e *eval.Eval, fails []string) (ids []string) {
	for _, id := range fails {
		if c := e.Check(id); c == nil || !c.Advisory && !c.NeedsAgent {
			ids = append(ids, id)
		}
	}
	return ids
}

// judged reports whether any of ids is a check that needs the judge.
func judged(e *eval.Eval, ids []string) bool {
	return e.Any(func(c *eval.Check) bool { return c.Judged && slices.Contains(ids, c.ID) })
}

// tells reports whether, in scored, a check passes a correct solution, and does not pass a wrong one that it usually does not.
func tells(e *eval.Eval, id string, usual, scored []Case) bool {
	for i, c := range usual {
		// It must have failed by itself, and not just been held up by another check that it needs.
		if counted(e, c.Fails) != nil && c.status(id) == record.Fail && slices.Contains(scored[i].Fails, id) {
			return passesOneOf(e, id, usual, scored)
		}
	}
	return false
}

func passesOneOf(e *eval.Eval, id string, usual, scored []Case) bool {
	for i, c := range usual {
		if counted(e, c.Fails) == nil && !slices.Contains(scored[i].Fails, id) {
			return true
		}
	}
	return false
}
