package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run/machine"
)

// choose fills in the inputs that say who takes part: the experiments, the judge and what they may spend.
func (p *Plan) choose() (err error) {
	s := p.Spec
	if p.Judge = chooseJudge(p.Machine, s.Judge); s.MaxCostUSD > 0 {
		p.Budget = &model.Budget{CapUSD: s.MaxCostUSD}
	}
	agents := slices.DeleteFunc(slices.Clone(s.Agents), isReplay)
	if len(p.sources) == 0 || len(agents)+len(s.Experiments) > 0 {
		p.Chosen, err = chooseExperiments(p.Machine.Config, agents, s.Experiments)
	}
	return err
}

func chooseJudge(m *machine.Machine, flag string) machine.Setting {
	return m.Choose("judge", flag, "JUDGE_MODEL", m.Config.Judge)
}

// loneJudge is the judge of a command that has no agent whose provider it could follow. It is nil if spec names none.
func loneJudge(m *machine.Machine, spec machine.Setting) (*model.Model, error) {
	models, err := m.Models()
	if err != nil {
		return nil, err
	}
	return models.Judge(spec)
}

// chooseExperiments lists the named experiments of pgtrial.yaml, and then one for each agent.
// With neither it lists all of the file's, or else the reference agent.
func chooseExperiments(config eval.Config, agents, names []string) (chosen []*eval.Experiment, err error) {
	configured, known := config.AllExperiments(), []string{eval.AllSuites}
	all := len(agents)+len(names) == 0 || slices.Contains(names, eval.AllSuites)
	for _, x := range configured {
		if known = append(known, x.Name); all || slices.Contains(names, x.Name) {
			chosen = append(chosen, x)
		}
	}
	for _, name := range names {
		if len(configured) == 0 {
			return nil, usage.Errorf("--experiment: there are no experiments in %s; --agent names an agent alone",
				eval.ConfigFile)
		} else if !slices.Contains(known, name) {
			return nil, usage.Errorf("--experiment: %s", suggest.Unknown("experiment", name, known))
		}
	}
	if len(chosen)+len(agents) == 0 {
		agents = []string{"reference"}
	}
	for _, spec := range agents {
		if slices.ContainsFunc(chosen, func(x *eval.Experiment) bool { return x.Name == spec }) {
			return nil, usage.Errorf("--agent %s is given twice; --repeat runs an agent more than once", spec)
		}
		chosen = append(chosen, &eval.Experiment{Name: spec, Agent: spec})
	}
	return chosen, nil
}

// builder makes experiments ready to run.
type builder struct {
	*machine.Models
	spec   Spec
	queued bool // the agents will run on workers, so their programs need not be here
}

func (p *Plan) makeExperiments(ctx context.Context) error {
	s := &p.Spec
	models, err := p.Machine.Models()
	if err != nil {
		return err
	}
	b := builder{models, *s, s.Queue != ""}
	b.Keyless, b.Budget = s.Dry || b.queued, p.Budget
	for _, source := range p.sources {
		x := s.recordedExperiment(source)
		// For a recording, only the flag can name a judge to pay for.
		if x.Judge, err = b.Judge(machine.Setting{Value: s.Judge, From: "--judge"}); err != nil {
			return err
		}
		p.Experiments = append(p.Experiments, x)
	}
	for _, given := range p.Chosen {
		x, err := b.experiment(ctx, given, p.Judge)
		if err != nil {
			return err
		}
		p.Experiments = append(p.Experiments, x)
	}
	if !s.Given["jobs"] {
		s.Jobs = b.MostJobs(s.Jobs)
	}
	for _, x := range p.Experiments {
		for _, name := range []string{x.Model, cmp.Or(x.Judge, new(model.Model)).Name} {
			if s.MaxCostUSD > 0 && name != "" && b.Prices.Cost(name, record.Usage{}) == nil {
				return usage.Errorf("--max-cost cannot be kept, since %s has no price; give it one under prices in %s",
					name, eval.ConfigFile)
			}
		}
	}
	return nil
}

// defaultJudges keep to the agent's provider, which the user has chosen to pay.
var defaultJudges = map[string]string{program.Anthropic: "claude", program.OpenAI: "openai:gpt-5.5"}

func (b builder) experiment(ctx context.Context, given *eval.Experiment, judge machine.Setting) (x *Experiment, err error) {
	from := func(key string) string {
		if given.Lines == nil {
			return "--agent"
		}
		return fmt.Sprintf("%s:%d", eval.ConfigFile, given.Lines.Of(key))
	}
	x = &Experiment{
		Name: given.Name, Page: cmp.Or(b.spec.Page, given.Page), Effort: given.Effort, System: given.System, Spec: given.Spec(),
		Hosts: given.Hosts, Servers: given.Servers, OnlyServers: given.OurTools != nil && !*given.OurTools,
	}
	if x.Skills, err = given.ReadSkills(b.Config.Limits); err != nil {
		return nil, usage.Mark(err)
	}
	if x.Variables, err = b.serverVariables(given); err != nil {
		return nil, usage.Errorf("%s: %w", from("mcp_servers"), err)
	}
	if x.Supabase, err = b.supabaseServer(ctx, given); err != nil {
		return nil, usage.Errorf("%s: %w", from("tools"), err)
	}
	if len(x.Hosts)+len(x.Servers) > 0 || given.ServiceKey || given.App != nil || x.Supabase != nil {
		all := []any{x.Hosts, x.Servers, x.OnlyServers, given.ServiceKey}
		if given.App != nil {
			all = append(all, given.App)
		}
		if x.Supabase != nil {
			all = append(all, x.Supabase)
		}
		settings, _ := json.Marshal(all)
		x.Settings = fmt.Sprintf("%x", sha256.Sum256(settings))
	}
	provider, err := b.agent(ctx, x, given, machine.Setting{Value: x.Spec, From: from("agent")})
	if err != nil {
		return nil, err
	}
	if x.Scripted && x.Supabase != nil {
		return nil, usage.Errorf("%s: the agent %s plays a script of the built-in tools, so it cannot have others", from("tools"), x.Spec)
	}
	if provider == program.Anthropic && (x.Effort == "none" || x.Effort == "minimal") {
		return nil, usage.Errorf("%s: Claude has no effort %q. It takes low, medium, high, xhigh or max",
			from("effort"), x.Effort)
	}
	// The flag and the variable overrule an experiment's own judge, which overrules the file's.
	if given.Judge != "" && (judge.Value == "" || judge.InFile) {
		judge = machine.Setting{Value: given.Judge, From: from("judge")}
	} else if judge.Value == "" {
		judge = b.defaultJudge(x, provider)
	}
	x.Judge, err = b.Judge(judge)
	return x, err
}

// defaultJudge is of the provider that the user named for x's agent, or else the very model that they named. provider is empty
// unless pgtrial calls that model.
func (b builder) defaultJudge(x *Experiment, provider string) machine.Setting {
	judge := machine.Setting{Value: defaultJudges[provider], From: "the default judge"}
	switch _, _, known := machine.SplitModel(x.Model); {
	case judge.Value != "", x.Model == "":
	case provider != "":
		judge.Value = provider + ":" + x.Model
	case known: // the user's own agent may have a key that pgtrial lacks
		judge.Value = x.Model
		if _, err := b.Judge(judge); err != nil {
			b.Say("note: %s has no judge, since pgtrial cannot call %s; --judge names one.", x.Name, x.Model)
			judge.Value = ""
		}
	}
	return judge
}

// supabaseServer finds Supabase's MCP server and its sandbox, if the experiment has it.
func (b builder) supabaseServer(ctx context.Context, given *eval.Experiment) (*toolserver.Supabase, error) {
	server, err := given.Supabase()
	switch {
	case server == nil || b.queued:
		return server, err
	case b.spec.Attach:
		return nil, fmt.Errorf("%s acts as postgres, so it is never given an attached database", toolserver.SupabaseName)
	}
	if server.Script, err = b.FindSupabaseServer(server.Version); err != nil {
		return nil, err
	}
	return server, b.NeedSandbox(ctx, toolserver.SupabaseName)
}

// serverVariables finds the programs and variables that an experiment's MCP servers need, before anything starts.
func (b builder) serverVariables(given *eval.Experiment) (map[string]string, error) {
	variables := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given.Servers)) {
		server := given.Servers[name]
		if _, err := exec.LookPath(server.Command); server.Command != "" && err != nil && !b.queued {
			return nil, fmt.Errorf("the MCP server %s needs the program %s, which was not found", name, server.Command)
		}
		if err := b.CheckServer(server); err != nil && !b.Keyless {
			return nil, fmt.Errorf("the MCP server %s: %w", name, err)
		}
		for _, used := range server.Uses() {
			switch variable, isUsers := strings.CutPrefix(used, "env:"); {
			case isUsers && b.Env(variable) == "" && !b.Keyless:
				return nil, fmt.Errorf("the MCP server %s needs %s, in the environment or in .env", name, variable)
			case isUsers:
				variables[variable] = b.Env(variable)
				b.Secrets.Add(variables[variable])
			case b.spec.Attach && used != "USER_EMAIL":
				return nil, fmt.Errorf("an attached database is never served, so there is no ${%s} for the MCP server %s",
					used, name)
			}
		}
	}
	return variables, nil
}
