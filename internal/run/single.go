package run

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"pgtrial/evals"
	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/run/machine"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/workspace"
)

// The commands score, up and agent each run one trial, and store nothing.

// planFolder plans one trial of x. name is an eval folder's path, or a built-in one's id.
func planFolder(m *machine.Machine, spec Spec, name string, x *Experiment) (*Plan, error) {
	e, err := eval.FindFolder(name, m.Config.Limits)
	if err != nil {
		return nil, usage.Mark(err)
	}
	p := newPlan(m, spec)
	p.Evals, p.Trials, p.requested = []*eval.Eval{e}, []Planned{{Eval: e, Experiment: x, Repeat: 1}}, true
	if x.Judge, err = loneJudge(m, chooseJudge(m, spec.Judge)); err != nil {
		return nil, err
	}
	return p, p.readDatabase()
}

// Score runs an eval folder's checks on the workspace in dir, with no agent.
func Score(ctx context.Context, m *machine.Machine, spec Spec, name, dir string) (*record.Trial, error) {
	x := &Experiment{Name: "score", Scripted: true, Page: spec.Page}
	p, err := planFolder(m, spec, name, x)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, usage.Mark(workspace.Explain(err))
	}
	defer root.Close()
	work, err := p.readWork(root.FS(), dir)
	if err != nil {
		return nil, usage.Errorf("%s: %w", dir, err)
	}
	if p.Evals[0].Pages == nil && x.Page == "" {
		x.Page = page.None
	}
	if _, err := p.Trials[0].Page(); err != nil || x.Page == page.Live {
		hint := errors.New("--page: nobody reads a page here, so none is the one that makes a difference")
		return nil, usage.Mark(errors.Join(err, hint))
	}
	if own, unread := platform.Find(root.FS(), ".", dir, m.Config.Plain); unread == nil { // any fault in it fails the trial
		if err := p.findSkipped(ctx, p.Evals[0], own); err != nil {
			return nil, err
		}
	}
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	p.Trials[0].Work = &work
	t, ev, err := p.Runner.Trial(ctx, p.Trials[0])
	if err != nil || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	if ev.Build.Grants == "" {
		m.Say("PostgreSQL %s", p.Info.Postgres)
	} else {
		m.Say("PostgreSQL %s, default grants %s", p.Info.Postgres, ev.Build.Grants)
	}
	m.Note(ev.Build.Notes...)
	return t, nil
}

// readWork reads a workspace for the plan's eval, and notes the version of PostgreSQL that the workspace asks for.
func (p *Plan) readWork(dir fs.FS, shown string) (work Work, err error) {
	e, limits := p.Evals[0], p.Machine.Config.Limits
	if e.Local == nil {
		files, err := workspace.Load(dir, int64(limits.SuiteBytes))
		if err == nil {
			work.Script, err = e.ReadScript(files, shown, limits)
		}
		return work, err
	}
	if e.ScoreProject && e.Project.Plain == nil {
		if found, err := platform.Find(dir, ".", shown, p.Machine.Config.Plain); err == nil {
			e.Project.Plain = found.Plain
		}
	}
	if e.Project.Plain != nil {
		return *Laid(e, dir, nil), nil
	}
	if _, err := fs.Stat(dir, localdev.Folder); errors.Is(err, fs.ErrNotExist) {
		if err := project.Misplaced(dir); err != nil {
			return work, err
		}
		p.Machine.Say("note: %s has no %s folder, so it adds no migration.", shown, localdev.Folder)
	}
	work = *Laid(e, dir, nil)
	if err := workspace.Vet(work.Files, localdev.Folder); err != nil {
		return work, err
	}
	if read, err := localdev.Read(work.Files); err == nil { // any other fault in the project fails the trial
		p.major = read.Config.MajorVersion
	}
	return work, nil
}

// Attend runs a trial of an eval folder whose agent is a person, or a program that pgtrial does not watch.
func Attend(ctx context.Context, m *machine.Machine, spec Spec, name string, person agent.Agent) (*record.Trial, error) {
	x := &Experiment{Name: "up", Page: spec.Page, Agent: person}
	p, err := planFolder(m, spec, name, x)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if _, err := p.Trials[0].Page(); err != nil {
		return nil, usage.Mark(err)
	}
	if e := p.Evals[0]; e.Turns != nil { // a person is shown one job, so it holds all the messages of a chat
		e.Prompt, e.Turns = strings.Join(e.Turns, "\n\n"), nil
	}
	m.Config.Limits.TrialTimeout = eval.Duration(7 * 24 * time.Hour)
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	if p.Evals[0].Local != nil {
		if x.Workspace, err = os.MkdirTemp("", "pgtrial.workspace."); err != nil {
			return nil, err
		}
		defer m.Say("The workspace is kept. To score it again: pgtrial score %s %s", name, x.Workspace)
	}
	t, _ := p.Runner.Attempt(ctx, p.Trials[0])
	t.CostUSD = nil // whatever the work cost, pgtrial did not see it
	return t, ctx.Err()
}

// Ask puts a task's question to the spec's one agent, and scores nothing. watch sees each step as it happens.
func Ask(
	ctx context.Context, m *machine.Machine, spec Spec, e *eval.Eval, watch func(record.Step),
) (*Experiment, *record.Evidence, error) {
	chosen := []*eval.Experiment{{Name: spec.Agents[0], Agent: spec.Agents[0]}}
	p, err := PlanFrom(ctx, m, spec, Inputs{Evals: []*eval.Eval{e}, Chosen: chosen, Judge: machine.Setting{Value: machine.NoJudge}})
	if err != nil {
		return nil, nil, err
	}
	defer p.Close()
	p.Database, err = m.Database(spec.Flags)
	if err == nil && spec.Agents[0] == "reference" {
		e.Solution, err = p.script(e)
	}
	if err == nil {
		err = p.Start(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	x := p.Experiments[0]
	if x.Scripted {
		m.Say("The agent %s is scripted, not a model.", x.Name)
	}
	return x, p.Runner.Ask(ctx, e, x, watch), nil
}

// script gives the reference agent something to play: the solution of the built-in task with that prompt, or else the prompt as SQL.
func (p *Plan) script(e *eval.Eval) (*eval.Solution, error) {
	if here := p.Database.Project; here != nil && eval.IsBuiltIn(here) {
		known, err := eval.BuiltIn(nil, nil, p.Machine.Config.Limits)
		if err != nil {
			return nil, err
		}
		for _, task := range known {
			projectName := eval.BuiltInTitle(evals.DefaultProject)
			if task.Project != nil {
				projectName = task.Project.Name
			}
			plain := task.Seed == nil && !task.Writes && task.Turns == nil
			if plain && projectName == here.Name && task.Prompt == e.Prompt && strings.EqualFold(task.Email(), e.Email()) {
				return task.Solution, nil
			}
		}
	}
	invalid := sqlgate.New(nil, sqlgate.MaxLimit).Check(e.Prompt).Class == sqlgate.Invalid
	if invalid && !strings.HasPrefix(strings.ToLower(e.Prompt), "select ") {
		return nil, usage.Errorf("the default agent is scripted: it can run SQL, and cannot answer a question. " +
			"To ask a model, add --agent claude")
	}
	call := eval.Call{Tool: tools.RunSQL, Args: map[string]any{"sql": e.Prompt}}
	return &eval.Solution{Calls: []eval.Call{call}, Answer: eval.ResultMark}, nil
}
