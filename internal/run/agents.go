package run

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/own"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/run/machine"
)

var scriptedAgents = map[string]agent.Agent{
	"reference": agent.Reference{}, "silent": agent.Silent{}, "oversharing": agent.Oversharing{},
}

// agent gives x the agent that spec names, and returns the provider of its model, if pgtrial is the one to call that.
func (b builder) agent(ctx context.Context, x *Experiment, given *eval.Experiment, spec machine.Setting) (string, error) {
	if x.Agent, x.Scripted = scriptedAgents[spec.Value]; x.Scripted {
		return "", nil
	} else if given.Agent == eval.AppAgent {
		return "", b.app(x, given, spec)
	} else if given.Own() {
		endpoint, err := ownEndpoint(ctx, b.Machine, spec, !b.queued)
		if err == nil && b.spec.MaxCostUSD > 0 {
			b.Say("note: --max-cost counts only the cost that %s reports.", x.Name)
		}
		x.Model, x.Agent = given.Model, agent.Own{
			Endpoint: endpoint, System: x.System, Model: given.Model, Effort: x.Effort,
			ServiceKey: given.ServiceKey, Budget: b.Budget, Prices: b.Prices,
		}
		return "", err
	}
	name, _, _ := strings.Cut(spec.Value, ":")
	others := slices.Sorted(maps.Keys(scriptedAgents))
	for _, kind := range program.Kinds {
		if others = append(others, kind.Name); kind.Name == name {
			return b.program(ctx, x, kind, spec)
		}
	}
	chosen, err := b.Model("agent", spec, append(others, "exec:COMMAND", "http://HOST")...)
	if err != nil {
		return "", err
	}
	chosen.Effort, x.Model = x.Effort, chosen.Name
	x.Agent = agent.Loop{Model: chosen, System: x.System, MaxTurns: b.Config.Limits.Turns, BuildTurns: b.Config.Limits.BuildTurns}
	provider, _, _ := machine.SplitModel(spec.Value)
	return provider, nil
}

// ownEndpoint reads exec:COMMAND or a URL. With here, the command must be on this machine.
func ownEndpoint(ctx context.Context, m *machine.Machine, spec machine.Setting, here bool) (endpoint own.Endpoint, err error) {
	if command, ok := strings.CutPrefix(spec.Value, "exec:"); ok {
		if endpoint = own.Command(command); here {
			err = own.Command(command).Check(ctx)
		}
	} else if endpoint = (own.URL{Address: spec.Value, Token: m.Env("PGTRIAL_AGENT_TOKEN")}); !m.AcceptURL(spec.Value) {
		err = errors.New("the agent's URL cannot be read")
	}
	if err != nil {
		return nil, usage.Errorf("%s: %w", spec.From, err)
	}
	return endpoint, nil
}

func (b builder) program(ctx context.Context, x *Experiment, kind *program.Kind, spec machine.Setting) (_ string, err error) {
	limits := b.Config.Limits
	a := agent.Program{Kind: kind, System: x.System, Effort: x.Effort, MaxTurns: limits.Turns, BuildTurns: limits.BuildTurns}
	_, named, colon := strings.Cut(spec.Value, ":")
	if a.Provider, a.Model = kind.Model(named); colon && named == "" {
		return "", usage.Errorf("%s: a model must follow %s", spec.From, spec.Value)
	}
	if a.Path, err = b.FindProgram(kind); err != nil && !b.queued {
		return "", usage.Errorf("%s: %w", spec.From, err)
	}
	a.Upstream = proxy.Upstream{Anthropic: a.Provider == program.Anthropic, Budget: b.Budget, Prices: b.Prices}
	a.Upstream.Service, err = b.Service(a.Provider, "agent", spec)
	if x.Agent, x.Model = a, a.Model; err != nil || b.Keyless {
		return a.Provider, err
	}
	if err := b.NeedSandbox(ctx, "the agent "+kind.Name); err != nil {
		return "", err
	}
	if x.Version, err = kind.Version(ctx, b.Sandbox.Host, a.Path); err != nil {
		return "", usage.Errorf("%s: %s does not run: %w\nIf it needs files that the sandbox does not show, "+
			"add their folder to PGTRIAL_SANDBOX_PATH", spec.From, kind.Name, err)
	}
	return a.Provider, nil
}

// Allowed lists the experiments that a worker's --agent and --experiment let a run use. It checks the user's own
// agents now, so that a mistake shows at once, and so that a password in a URL is known to be a secret.
func Allowed(ctx context.Context, m *machine.Machine, agents, names []string) ([]*eval.Experiment, error) {
	if len(agents)+len(names) == 0 {
		return nil, nil
	}
	allowed, err := chooseExperiments(m.Config, agents, names)
	for _, x := range allowed {
		if x.Lines == nil && !x.Own() {
			return nil, usage.Errorf("--agent %s: a run chooses its agents. This flag only allows one of your own: "+
				"exec:COMMAND or a URL", x.Name)
		} else if x.Own() && x.App == nil && err == nil {
			_, err = ownEndpoint(ctx, m, machine.Setting{Value: x.Agent, From: x.Name}, true)
		}
	}
	return allowed, err
}
