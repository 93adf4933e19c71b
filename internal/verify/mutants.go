package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run"
	"pgtrial/internal/verify/mutant"
)

// parent is a correct solution, and its mutants.
type parent struct {
	*verifier
	eval   *eval.Eval
	known  *eval.Known
	passed []string // the ids of the checks that it passes, without the advisory ones

	findings []mutant.Finding
	cases    []Case // one for each finding
}

// batchSize is how many mutants share a world. More would leave cores idle, and fewer would start more worlds.
const batchSize = 32

// mutants scores the mutants of each parent. A mutant that cannot be scored is an unmeasured case, and no error.
func (v *verifier) mutants(ctx context.Context, e *eval.Eval, parents []*parent) (cases []Case, err error) {
	var jobs []func(context.Context) error
	for _, p := range parents {
		jobs = append(jobs, p.mutate)
	}
	if err := v.all(ctx, jobs); err != nil {
		return nil, err
	}
	jobs = nil
	for _, p := range parents {
		var live []int
		for i, f := range p.findings {
			if !f.Equivalent() {
				live = append(live, i)
			}
		}
		batches := (len(live) + batchSize - 1) / batchSize
		for n := range batches {
			batch := live[n*len(live)/batches : (n+1)*len(live)/batches]
			jobs = append(jobs, func(ctx context.Context) error {
				if !p.try(ctx, batch) {
					for _, i := range batch {
						p.try(ctx, []int{i})
					}
				}
				return nil
			})
		}
	}
	if err := v.all(ctx, jobs); err != nil {
		return nil, err
	}
	for _, p := range parents {
		cases = append(cases, p.cases...)
	}
	return append(cases, excuse(e, parents, cases)...), nil
}

func (p *parent) open(ctx context.Context) (*run.Unscored, *mutant.Schema, error) {
	k, err := p.runner.Prepare(ctx, p.planWork(p.eval, p.known.Name, run.Laid(p.eval, p.known.Files, p.known.Script)))
	if err != nil {
		return nil, nil, err
	}
	schema, err := mutant.Read(ctx, k.World)
	if err != nil {
		k.Close()
	}
	return k, schema, err
}

func (p *parent) find(ctx context.Context) ([]mutant.Finding, error) {
	k, schema, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	defer k.Close()
	fixture, err := writeFixture(ctx, k.World, k.Config, p.eval)
	if err != nil {
		return nil, err
	}
	return mutant.Find(ctx, k.World, schema, fixture, func(e mutant.Effect) bool { return inexcusable(p.eval, e) })
}

// mutate makes the mutants and a case for each, and finds which are equivalent.
func (p *parent) mutate(ctx context.Context) error {
	var err error
	if p.findings, err = p.find(ctx); err != nil {
		p.findings, p.cases = nil, []Case{newCase(p.eval.ID, p.known.Name+"/*", Mutant)}
		p.cases[0].Detail = "no mutants could be made: " + err.Error()
	}
	for _, f := range p.findings {
		c := newCase(p.eval.ID, p.known.Name+"/"+f.Name, Mutant)
		if c.Diff = f.Diff; f.Equivalent() {
			c.Result = Equivalent
		}
		p.cases = append(p.cases, c)
	}
	return ctx.Err()
}

// try scores a batch of mutants in one world, which is restored after each. It reports false if the results cannot be
// trusted: unless the parent passes there at the end, a mutant may have failed for what an earlier one left behind.
func (p *parent) try(ctx context.Context, batch []int) (trusted bool) {
	err := p.scoreInOneWorld(ctx, batch)
	if err != nil {
		for _, i := range batch {
			p.cases[i].Result, p.cases[i].Fails, p.cases[i].Detail = Unmeasured, []string{}, err.Error()
		}
	}
	return err == nil || len(batch) == 1
}

func (p *parent) scoreInOneWorld(ctx context.Context, batch []int) error {
	k, schema, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer k.Close()
	mark, err := k.World.Mark(ctx)
	if err != nil {
		return err
	}
	defer mark.End()
	session, err := k.World.Session(ctx, nil)
	if err != nil {
		return err
	}
	defer session.End()
	run := func(sql string) error {
		timed, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		_, err := session.PgConn().Exec(timed, sql).ReadAll()
		return err
	}

	for _, i := range batch {
		f := p.findings[i]
		if err := run(f.SQL); err != nil {
			return fmt.Errorf("it could not be applied: %w", err)
		}
		checks, err := k.Score(ctx, f.SQL, &check.FailFast{Among: p.passed, Table: f.Table()})
		if err != nil {
			return err
		}
		if p.judge(&p.cases[i], f, checks); len(batch) == 1 {
			return nil
		}
		if err := errors.Join(run(f.Undo), mark.Rewind(ctx)); err != nil {
			return err
		}
		if now, err := mutant.Read(ctx, k.World); err != nil || !now.Equal(schema) {
			return errors.Join(errors.New("it could not be undone"), err)
		}
	}
	checks, err := k.Score(ctx, "", nil)
	if err == nil && slices.ContainsFunc(checks, func(c record.Check) bool {
		return slices.Contains(p.passed, c.ID) && c.Status != record.Pass
	}) {
		err = errors.New("the solution did not pass again")
	}
	return err
}

// judge sets c's result: ok if a check caught the mutant, and else a blind spot.
func (p *parent) judge(c *Case, f mutant.Finding, checks []record.Check) {
	having := func(status record.Status) int {
		return slices.IndexFunc(checks, func(c record.Check) bool { return c.Status == status && slices.Contains(p.passed, c.ID) })
	}
	switch failed, unknown := having(record.Fail), having(record.Unmeasured); {
	case failed >= 0:
		c.Result, c.Fails, c.Detail = OK, []string{checks[failed].ID}, table.Cut(checks[failed].ID+": "+checks[failed].Detail, 300)
	case f.Doubt != "":
		c.Result, c.Detail = Unmeasured, "no check fails, and whether that matters is not known: "+f.Doubt
	case unknown >= 0:
		c.Result, c.Detail = Wrong, fmt.Sprintf("%s and no check fails; %s is unmeasured", f.Says(), checks[unknown].ID)
	default:
		c.Result, c.Detail = Wrong, f.Says()+" and no check notices"
	}
}
