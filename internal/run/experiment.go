package run

import (
	"cmp"
	"context"
	"slices"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/app"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/check"
	"pgtrial/internal/eval"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
	"pgtrial/internal/run/replay"
)

// Experiment is an agent with its settings.
type Experiment struct {
	Name     string
	Model    string // empty for a scripted agent
	Scripted bool
	Agent    agent.Agent
	App      *app.App     // set if that is the agent
	Judge    *model.Model // nil when the judge is off
	Skills   []skill.Skill
	Page     string // the version of an eval's page to serve; empty for its first
	// Effort and System are already in Agent, and are here for the record.
	Effort, System string

	Hosts       []string // those that its sandbox may reach
	Servers     map[string]toolserver.Config
	Supabase    *toolserver.Supabase // nil unless Supabase's MCP server takes the place of our database tools
	OnlyServers bool                 // their tools take the place of all of ours
	Variables   map[string]string    // what the servers' ${env:NAME} stand for
	Workspace   string               // an empty folder to work in, which is kept; by default a temporary one

	// For the record: the agent's spec, its program's version, and a hash of the settings that have no other place there.
	Spec, Version, Settings string
	// Recording, if it is set, takes Agent's place.
	Recording *replay.Recording

	probe *eval.Eval // the one in whose world, and as whose user, App gets its harmless prompts
}

// skills holds those of the experiment's skills that the eval allows.
func (p Planned) skills() *skill.Skills {
	return &skill.Skills{All: slices.DeleteFunc(slices.Clone(p.Experiment.Skills), func(s skill.Skill) bool {
		return p.Eval.Skills != nil && !slices.Contains(*p.Eval.Skills, s.Name)
	})}
}

// recorded runs a trial from its recording. If that cannot be done, the trial is unmeasured.
func (r *Runner) recorded(ctx context.Context, p Planned) (*record.Trial, *record.Evidence) {
	p.Experiment = new(*p.Experiment)
	x, e := p.Experiment, p.Eval
	stand := x.Recording.StandIn(e, p.Repeat)
	x.Agent, x.Judge, p.past = stand.Agent, cmp.Or(stand.Judge, x.Judge), stand.Past
	if stand.Files != nil {
		p.Work = &Work{Files: stand.Files}
	}
	t, ev, _ := r.Trial(ctx, p) // the error is in the evidence too
	stand.Conclude(e, t, ev)
	t.Planted = check.PlantedWithin(ctx, e, ev, t.Checks)
	return t, ev
}
