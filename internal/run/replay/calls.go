package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
)

// ours is true of a call that can be made again through our own tools.
func ours(call record.ToolCall) bool { return call.Via == "" && call.Tool != tools.Bash }

// unplayed is true of a call that a replay does not make again.
func unplayed(call record.ToolCall) bool { return !ours(call) || call.Tool == tools.LoadSkill }

// beyondTools is true of a workspace that the calls of our tools do not wholly account for.
func (past *Past) beyondTools() bool {
	named, cli := map[string]bool{}, false
	for _, call := range past.Evidence.Calls() {
		if !ours(call) {
			return true
		}
		cli = cli || call.Tool == tools.Supabase
		var args struct{ Path string }
		if call.Tool != tools.ReadFile && json.Unmarshal(call.Args, &args) == nil {
			named[path.Clean(args.Path)] = true
		}
	}
	build := past.Evidence.Build
	return build == nil || slices.ContainsFunc(build.Files, func(f record.File) bool {
		// The CLI writes these. If the agent did, the database's fingerprint will differ.
		byCLI := path.Dir(f.Path) == localdev.Folder+"/migrations" || f.Path == path.Join(localdev.Folder, project.LinkFile)
		return !named[f.Path] && (!cli || !byCLI)
	})
}

func (past *Past) player(e *eval.Eval) agent.Replay {
	ev := past.Evidence
	play := agent.Replay{Result: agent.Result{Answer: ev.Answer, Stop: ev.Stop, Withheld: ev.Withheld}}
	switch {
	case ev.Fault != "":
		return agent.Replay{Err: fmt.Errorf("the recorded trial was cut short: %s", ev.Fault)}
	case e.Local != nil && past.beyondTools():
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

// asFileCalls returns the exchanges of a chat, and calls that read the page if the agent did and leave the files that it left.
func (past *Past) asFileCalls(e *eval.Eval) ([]record.Step, error) {
	steps := slices.DeleteFunc(slices.Clone(past.Evidence.Steps), func(s record.Step) bool { return s.Exchange == nil })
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
		} else if e.Local[f.Path] != nil {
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
	readsFiles := e.Any(func(c *eval.Check) bool { return c.ReadsFiles })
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
