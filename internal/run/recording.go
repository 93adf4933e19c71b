package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/workspace"
)

// Recording stands in for an experiment's agent, with what one did in an earlier run.
type Recording struct {
	Find func(e *eval.Eval, repeat int) (*Past, error)
	// Rescore scores the stored evidence. Without it, the calls are made again.
	Rescore bool
	// Judge names the one whose stored grades stand. It is empty if there are none to use.
	Judge string
}

// Past is a recorded trial.
type Past struct {
	*record.Trial
	Evidence  *record.Evidence
	Unchanged bool // the eval is just as it was
	SameStart bool // at least its StartHash is
	Replayed  bool // it was itself a replay

	rescoring bool
}

// StartHash identifies the files and the database that an eval begins with: for a task, the
// project that it names and its seed. It is empty where the eval has none of its own.
func StartHash(e *eval.Eval) string {
	switch f := e.Folder; {
	case f != nil && f.Local != nil:
		return workspace.Hash(f.Local)
	case f != nil && f.Start != nil:
		return f.Start.Hash()
	case e.Project != nil || e.Seed != nil:
		return e.Start(new(project.Project)).Hash()
	}
	return ""
}

// recorded runs a trial from its recording. One that cannot be is unmeasured.
func (r *Runner) recorded(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	x := *p.Experiment
	p.Experiment = &x
	past, err := x.Recording.Find(p.Eval, p.Repeat)
	if err == nil {
		err = past.answers(p.Eval)
	}
	if err == nil && x.Recording.Judge != "" {
		x.Judge = check.StoredJudge(x.Recording.Judge, past.Evidence, past.Unchanged)
	}
	again := r.replay
	if x.Recording.Rescore {
		again = r.rescore
	}
	t, ev := again(ctx, p, past, err)
	if err == nil {
		past.doubtCleared(p.Eval, t, !x.Recording.Rescore)
	}
	t.Status, t.Detail = record.Verdict(t.Checks)
	t.Planted = check.PlantedWithin(ctx, p.Eval, ev, t.Checks)
	return t, ev
}

func (past *Past) stored() []byte {
	raw, _ := json.Marshal(past.Evidence) // it was decoded from JSON
	return raw
}

// replay makes the recorded calls again. unfit is why that cannot be done, if it cannot.
func (r *Runner) replay(ctx context.Context, p Planned, past *Past, unfit error) (*record.Trial, *record.Evidence) {
	play := agent.Replay{Err: unfit}
	if unfit == nil {
		play, p.past = past.player(p.Eval), past
	}
	p.Experiment.Agent = play
	t, ev := r.Trial(ctx, p)
	t.Checks = append(t.Checks, check.Replayed((&record.Evidence{Steps: play.Steps}).Calls(), ev.Calls(), ev.Fault))
	return t, ev
}

// answers says why the recording is no answer to e as it is now, if it is not.
func (past *Past) answers(e *eval.Eval) error {
	prompts, user := []string{e.Prompt}, ""
	if e.Folder != nil && e.Folder.PageURL != "" {
		prompts = append(prompts, page.Without(e.Prompt, e.Folder.PageURL))
	}
	if past.User != nil {
		user = *past.User
	}
	switch {
	case check.HasWithheld(past.stored()):
		return errors.New("part of the recording was withheld, since it had hidden values of an attached database")
	case past.Unchanged:
	case past.Mode != "" && past.Mode != e.Mode() || past.Folder != (e.Folder != nil):
		return errors.New("the eval is of another kind than when it was recorded")
	case !slices.Contains(prompts, past.Evidence.Prompt) || !past.followed(e.Followups()) || !strings.EqualFold(user, e.Email()):
		return errors.New("the prompt or its user has changed since the recording")
	}
	return nil
}

// followed reports whether the recorded chat had these later messages, for as long as it went on.
func (past *Past) followed(followups []string) bool {
	var said []string
	for _, step := range past.Evidence.Steps {
		if step.Exchange != nil {
			said = append(said, step.Exchange.Prompt)
		}
	}
	if past.Evidence.Stop != record.Answered {
		followups = followups[:min(len(said), len(followups))]
	}
	return slices.Equal(said, followups)
}

// ours is true of a call that can be made again through our own tools.
func ours(call record.ToolCall) bool { return call.Via == "" && call.Tool != tools.Bash }

// beyondTools is true of a workspace that the calls of our tools do not wholly account for.
func (past *Past) beyondTools() bool {
	named := map[string]bool{}
	for _, call := range past.Evidence.Calls() {
		if !ours(call) {
			return true
		}
		var args struct{ Path string }
		if call.Tool != tools.ReadFile && json.Unmarshal(call.Args, &args) == nil {
			named[path.Clean(args.Path)] = true
		}
	}
	build := past.Evidence.Build
	return build == nil || slices.ContainsFunc(build.Files, func(f record.File) bool { return !named[f.Path] })
}

func (past *Past) player(e *eval.Eval) agent.Replay {
	ev := past.Evidence
	play := agent.Replay{Result: agent.Result{Answer: ev.Answer, Stop: ev.Stop, Withheld: ev.Withheld}}
	switch {
	case ev.Fault != "":
		return agent.Replay{Err: fmt.Errorf("the recorded trial was cut short: %s", ev.Fault)}
	case e.Mode() == record.LocalStack && past.beyondTools():
		play.Steps, play.Err = past.asFileCalls(e)
	default:
		play.Steps, play.Err = past.calls()
	}
	return play
}

// calls returns the steps to take again. An agent program's own tools are left out.
func (past *Past) calls() (steps []record.Step, err error) {
	for _, step := range past.Evidence.Steps {
		switch call := step.Call; {
		case step.Exchange != nil, call != nil && !unplayed(*call):
			steps = append(steps, step)
		case call != nil && call.Via != "" && call.Via != record.ViaProgram:
			return nil, fmt.Errorf("the recorded agent called %s (via %s), which cannot be done again", call.Tool, call.Via)
		}
	}
	return steps, nil
}

// asFileCalls returns calls that read the page if the agent did, and leave the files that it left.
func (past *Past) asFileCalls(e *eval.Eval) (steps []record.Step, err error) {
	add := func(tool string, args map[string]string) {
		raw, _ := json.Marshal(args) // strings always encode
		steps = append(steps, record.Step{Call: &record.ToolCall{Tool: tool, Args: raw, Outcome: record.OK}})
	}
	if past.Page != nil && past.Page.Reads > 0 {
		add(tools.FetchPage, map[string]string{"url": past.Page.URL})
	}
	files, err := past.files(e)
	for _, f := range files {
		if !f.Deleted {
			add(tools.WriteFile, map[string]string{"path": f.Path, "content": f.Text})
		} else if e.Folder.Local[f.Path] != nil {
			add(tools.DeleteFile, map[string]string{"path": f.Path})
		}
	}
	return steps, err
}

// files returns the agent's changes. One that was too large to keep is an error if a check could need it.
func (past *Past) files(e *eval.Eval) ([]record.File, error) {
	if past.Evidence.Build == nil {
		return nil, errors.New("the recording has no workspace")
	}
	readsFiles := slices.ContainsFunc(e.Folder.Checks, func(c *eval.Check) bool {
		return slices.Contains([]eval.Kind{eval.KindFile, eval.KindJudge, eval.KindCommand}, c.Kind)
	})
	var kept []record.File
	for _, f := range past.Evidence.Build.Files {
		switch {
		case !fs.ValidPath(f.Path):
			return nil, fmt.Errorf("the recording names a file outside the workspace, %s", f.Path)
		case f.Omitted == "":
			kept = append(kept, f)
		case readsFiles || strings.HasPrefix(f.Path, localdev.Folder+"/"):
			return nil, fmt.Errorf("%s was not kept: %s", f.Path, f.Omitted)
		}
	}
	return kept, nil
}
