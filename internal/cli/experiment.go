package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"pgtrial/internal/agent/program"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/eval"
	"pgtrial/internal/run"
)

// chosen lists the experiments that the flags name: agents, and those of pgtrial.yaml.
// With neither it is all of the file's, or else the reference agent.
func (m *models) chosen(agents, names []string) (chosen []*eval.Experiment, err error) {
	configured, known := m.config.AllExperiments(), []string{eval.AllSuites}
	for _, x := range configured {
		if known = append(known, x.Name); len(agents)+len(names) == 0 || slices.Contains(names, x.Name) || slices.Contains(names, eval.AllSuites) {
			chosen = append(chosen, x)
		}
	}
	for _, name := range names {
		if len(configured) == 0 {
			return nil, mistakef("--experiment: there are no experiments in %s; --agent names an agent alone", eval.ConfigFile)
		} else if !slices.Contains(known, name) {
			return nil, mistakef("--experiment: %s", suggest.Unknown("experiment", name, known))
		}
	}
	if len(chosen)+len(agents) == 0 {
		agents = []string{"reference"}
	}
	for _, spec := range agents {
		if slices.ContainsFunc(chosen, func(x *eval.Experiment) bool { return x.Name == spec }) {
			return nil, mistakef("--agent %s is given twice; --repeat runs an agent more than once", spec)
		}
		chosen = append(chosen, &eval.Experiment{Name: spec, Agent: spec})
	}
	return chosen, nil
}

// experiment makes one ready to run. judge is empty unless the user named one for the run.
func (m *models) experiment(ctx context.Context, given *eval.Experiment, judge choice) (x *run.Experiment, err error) {
	from := func(key string) string {
		if given.Lines == nil {
			return "--agent"
		}
		return fmt.Sprintf("%s:%d", eval.ConfigFile, given.Lines.Of(key))
	}
	// The flag and the variable overrule an experiment's own judge, which overrules the file's.
	if given.Judge != "" && (judge.value == "" || strings.HasPrefix(judge.from, eval.ConfigFile)) {
		judge = choice{given.Judge, from("judge")}
	}
	x = &run.Experiment{
		Name: given.Name, Page: given.Page, Effort: given.Effort, System: given.System, Spec: given.Spec(),
		Hosts: given.Hosts, Servers: given.Servers, OnlyServers: given.OurTools != nil && !*given.OurTools,
	}
	if x.Skills, err = given.ReadSkills(m.config.Limits); err != nil {
		return nil, mistake{err}
	}
	if x.Variables, err = m.serverVariables(given, from("mcp_servers")); err != nil {
		return nil, err
	}
	if len(x.Hosts)+len(x.Servers) > 0 || given.ServiceKey {
		settings, _ := json.Marshal([]any{x.Hosts, x.Servers, x.OnlyServers, given.ServiceKey})
		x.Settings = fmt.Sprintf("%x", sha256.Sum256(settings))
	}
	provider, spec := "", choice{x.Spec, from("agent")}
	name, _, _ := strings.Cut(x.Spec, ":")
	i := slices.IndexFunc(program.Kinds, func(k *program.Kind) bool { return k.Name == name })
	switch x.Agent, x.Scripted = scriptedAgents[x.Spec]; {
	case x.Scripted:
	case given.Own():
		err = m.own(ctx, x, given, spec)
	case i >= 0:
		provider, err = m.program(ctx, x, program.Kinds[i], spec)
	default:
		provider, err = m.loop(x, spec)
	}
	if err != nil {
		return nil, err
	}
	if provider == program.Anthropic && (x.Effort == "none" || x.Effort == "minimal") {
		return nil, mistakef("%s: Claude has no effort %q. It takes low, medium, high, xhigh or max", from("effort"), x.Effort)
	}
	if judge.value == "" {
		judge = choice{defaultJudges[provider], "the default judge"}
	}
	x.Judge, err = m.judge(judge)
	return x, err
}

// defaultJudges keep to the provider that the user has named, and so has chosen to pay.
var defaultJudges = map[string]string{program.Anthropic: "claude", program.OpenAI: "openai:gpt-5.5"}

// serverVariables finds what an experiment's MCP servers need, before anything starts.
func (m *models) serverVariables(given *eval.Experiment, from string) (map[string]string, error) {
	variables := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given.Servers)) {
		server := given.Servers[name]
		if _, err := exec.LookPath(server.Command); server.Command != "" && err != nil && !m.elsewhere {
			return nil, mistakef("%s: the MCP server %s needs the program %s, which was not found", from, name, server.Command)
		}
		if err := m.checkAddress(server); err != nil && !m.keyless {
			return nil, mistakef("%s: the MCP server %s: %w", from, name, err)
		}
		for _, used := range server.Uses() {
			variable, isOwn := strings.CutPrefix(used, "env:")
			switch {
			case isOwn && m.env(variable) == "" && !m.keyless:
				return nil, mistakef("%s: the MCP server %s needs %s, in the environment or in .env", from, name, variable)
			case isOwn:
				variables[variable] = m.env(variable)
				m.secrets.Add(variables[variable])
			case m.attach && used != "USER_EMAIL":
				return nil, mistakef("%s: an attached database is never served, so there is no ${%s} for the MCP server %s", from, used, name)
			}
		}
	}
	return variables, nil
}
