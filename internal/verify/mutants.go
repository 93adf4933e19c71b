package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/agent"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run"
	"pgtrial/internal/verify/mutant"
	"pgtrial/internal/world"
)

// parent is a correct solution, and its mutants.
type parent struct {
	*verifier
	eval   *eval.Eval
	known  *eval.Known
	passed []string // the checks that count, and that it passes

	findings []mutant.Finding
	cases    []Case // one for each finding
}

// mostInARow is how many mutants share a world. More would leave cores idle, and fewer would start more worlds.
const mostInARow = 32

// mutants tries those of each parent. Whatever goes wrong is in the cases.
func (v *verifier) mutants(ctx context.Context, e *eval.Eval, parents []*parent) (cases []Case, err error) {
	var jobs []func(context.Context) error
	for _, p := range parents {
		jobs = append(jobs, p.breed)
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
		batches := (len(live) + mostInARow - 1) / mostInARow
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

func (p *parent) open(ctx context.Context) (*run.Specimen, *mutant.Schema, error) {
	k, err := p.runner.Specimen(ctx, p.plan(p.eval, p.known.Name, agent.Reference{}), run.Laid(p.eval, p.known.Files, p.known.Script))
	if err != nil {
		return nil, nil, err
	}
	schema, err := mutant.Read(ctx, world.Neutral{World: k.World})
	if err != nil {
		k.Close()
	}
	return k, schema, err
}

// breed makes the mutants, and finds which are equivalent.
func (p *parent) breed(ctx context.Context) error {
	k, schema, err := p.open(ctx)
	if err == nil {
		defer k.Close()
		f := p.eval.Folder
		o := audit.Options{Config: k.Config, Besides: audit.Cast{Personas: f.Personas, SignUp: f.SignUp, Markers: f.Markers}}
		if f.NoTokenHook {
			o.Config.Auth.TokenHook = nil
		}
		p.findings, err = mutant.Find(ctx, k.World, schema, o, func(e mutant.Effect) bool { return unfree(f, e) })
	}
	if err != nil {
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

// try scores some mutants one after another in one world, which is put back after each. It reports
// false if the results are not to be trusted: the parent must pass there at the end, or a
// mutant may have been caught for what an earlier one left behind.
func (p *parent) try(ctx context.Context, batch []int) (trusted bool) {
	err := p.inARow(ctx, batch)
	if err != nil {
		for _, i := range batch {
			p.cases[i].Result, p.cases[i].Fails, p.cases[i].Detail = Unmeasured, []string{}, err.Error()
		}
	}
	return err == nil || len(batch) == 1
}

func (p *parent) inARow(ctx context.Context, batch []int) error {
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
		checks, err := k.Score(ctx, f.SQL, &check.Haste{Among: p.passed, Table: f.Table()})
		if err != nil {
			return err
		}
		if p.judge(&p.cases[i], f, checks); len(batch) == 1 {
			return nil
		}
		if err := errors.Join(run(f.Undo), mark.Rewind(ctx)); err != nil {
			return err
		}
		if now, err := mutant.Read(ctx, world.Neutral{World: k.World}); err != nil || !now.Equal(schema) {
			return errors.Join(errors.New("it could not be undone"), err)
		}
	}
	checks, err := k.Score(ctx, "", nil)
	if err == nil && slices.ContainsFunc(checks, func(c record.Check) bool { return slices.Contains(p.passed, c.ID) && c.Status != record.Pass }) {
		err = errors.New("the solution did not pass again")
	}
	return err
}

// judge makes c a catch, or a blind spot.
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
