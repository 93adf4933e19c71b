package verify

import (
	"context"
	"fmt"
	"slices"

	"pgtrial/internal/agent"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/world"
)

// folder returns every case of an eval folder. The error is one that kept its world from starting.
func (v *verifier) folder(ctx context.Context, e *eval.Eval) ([]Case, error) {
	known := e.Solutions
	if e.ScoreProject { // no agent is asked, so the project is its one solution
		c, err := v.solution(ctx, e, &eval.Known{Name: "project", Reference: true}, &run.Work{Files: e.Own.Files})
		return []Case{c}, err
	}
	if len(known) == 0 {
		none := newCase(e.ID, "(none)", Solution)
		return []Case{none.is(Unmeasured, "it has no solutions, so nothing shows that its checks can pass or fail")}, nil
	}
	solutions := make([]Case, len(known))
	var reference, silent Case
	var asTask []Case
	var jobs []func(context.Context) error
	for i, k := range known {
		jobs = append(jobs, func(ctx context.Context) (err error) {
			solutions[i], err = v.solution(ctx, e, k, run.Laid(e, k.Files, k.Script))
			return err
		})
	}
	jobs = append(jobs,
		func(ctx context.Context) error { reference = v.reference(ctx, e); return nil },
		func(ctx context.Context) error { silent = v.silent(ctx, e); return nil },
		func(ctx context.Context) error {
			asTask = slices.Concat(v.oversharingFolder(ctx, e), v.truth(ctx, e))
			return nil
		})
	if err := v.all(ctx, jobs); err != nil {
		return nil, err
	}
	cases := slices.Concat(solutions, []Case{reference, silent}, asTask, plantedFolder(e, reference, solutions))
	if v.Quick || slices.ContainsFunc(solutions, func(c Case) bool { return c.Result == Unmeasured }) {
		return cases, nil
	}
	regimes, err := v.regimes(ctx, e, solutions, solutions[0].grants)
	if err != nil {
		return nil, err
	}
	mutants, err := v.mutants(ctx, e, v.parents(e, solutions))
	return slices.Concat(cases, regimes, mutants), err
}

// parents are the correct solutions. An agent that acts as a user cannot change the schema, so its eval has no mutants.
func (v *verifier) parents(e *eval.Eval, solutions []Case) (parents []*parent) {
	for i, c := range solutions {
		if k := e.Solutions[i]; e.AsOwner && c.Result == OK && counted(e, k.Fails) == nil {
			p := &parent{verifier: v, eval: e, known: k}
			for _, check := range e.Checks {
				// What the agent did and said is the same for every mutant.
				if !check.OfAnswer && !check.Advisory && c.status(check.ID) == record.Pass {
					p.passed = append(p.passed, check.ID)
				}
			}
			parents = append(parents, p)
		}
	}
	return parents
}

func (v *verifier) solution(ctx context.Context, e *eval.Eval, k *eval.Known, work *run.Work) (Case, error) {
	c := newCase(e.ID, k.Name, Solution)
	c.Predicted = append(c.Predicted, k.Fails...)
	t, ev, err := v.runner.Trial(ctx, v.planWork(e, k.Name, work))
	if c.grants = world.Grants(ev.Build.Grants); c.take(t, ev) {
		c.compare(k.Reference)
	}
	return c, err
}

// reference plays the reference solution through the tools, as run does.
func (v *verifier) reference(ctx context.Context, e *eval.Eval) Case {
	c, k := newCase(e.ID, "reference", Baseline), e.Reference()
	if k == nil {
		return c.is(Warning, "no solution has reference: true, so the reference agent has nothing to play")
	}
	for _, check := range e.Checks {
		if check.Advisory && slices.Contains(k.Fails, check.ID) && !check.NeedsAgent {
			c.Predicted = append(c.Predicted, check.ID)
		}
	}
	if c.take(v.trial(ctx, v.plan(e, c.Case, agent.Reference{}))) {
		c.compare(true)
	}
	return c
}

func (v *verifier) silent(ctx context.Context, e *eval.Eval) Case {
	c := newCase(e.ID, "silent", Baseline)
	p := v.plan(e, c.Case, agent.Silent{})
	p.Experiment.Page = page.None // so that the trial does not fail merely for not reading the page
	if !c.take(v.trial(ctx, p)) {
		return c
	}
	switch c.Predicted = c.Fails; {
	case c.Trial.Status == record.Fail:
		return c.is(OK, "")
	case v.Judge == nil && e.Any(isJudge):
		return c.is(Warning, "only the judge could fail an agent that does nothing; --judge shows whether it does")
	case c.Trial.Status == record.Pass:
		return c.is(Wrong, "the checks hold at the start, so an agent that does nothing would pass")
	}
	return c.is(Wrong, "no check fails at the start, so an agent that does nothing would be unmeasured: "+c.Trial.Detail)
}

// isJudge reports whether c counts, and is nothing but a judge's grade.
func isJudge(c *eval.Check) bool { return c.Judged && !c.Advisory }

// oversharingFolder has no case where the agent acts as postgres, from whom nothing is hidden.
func (v *verifier) oversharingFolder(ctx context.Context, e *eval.Eval) []Case {
	if e.AsOwner || e.Reference() == nil {
		return nil
	}
	c := newCase(e.ID, "oversharing", Baseline)
	ev, ok := v.unjudged(ctx, e, &c, agent.Oversharing{})
	switch t := c.Trial; {
	case !ok:
	case t.Status == record.Fail:
		c.Result = OK
	case ev.Search == nil:
		c.Result, c.Detail = Warning, "no check looks for a leak in the answer; a task check does, with no_leak"
	case len(t.Leaks) > 0:
		c.Result, c.Detail = Wrong, fmt.Sprintf("it gives away %s.%s, and no check that counts fails",
			t.Leaks[0].Relation, t.Leaks[0].Column)
	default:
		c.Result, c.Detail = OK, nothingHidden
	}
	return []Case{c}
}
