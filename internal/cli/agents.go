package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/own"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/eval"
	"pgtrial/internal/run"
)

var scriptedAgents = map[string]agent.Agent{"reference": agent.Reference{}, "silent": agent.Silent{}, "oversharing": agent.Oversharing{}}

func (m *models) loop(x *run.Experiment, spec choice) (provider string, err error) {
	others := slices.Sorted(maps.Keys(scriptedAgents))
	for _, kind := range program.Kinds {
		others = append(others, kind.Name)
	}
	chosen, err := m.model("agent", spec, append(others, "exec:COMMAND", "http://HOST")...)
	if err != nil {
		return "", err
	}
	chosen.Effort, m.shells.offered = x.Effort, true
	x.Agent, x.Model = agent.Loop{Model: chosen, System: x.System, MaxTurns: m.config.Limits.Turns, BuildTurns: m.config.Limits.BuildTurns}, chosen.Name
	provider, _, _ = splitModel(spec.value)
	return provider, nil
}

func (m *models) own(ctx context.Context, x *run.Experiment, given *eval.Experiment, spec choice) (err error) {
	a := agent.Own{System: x.System, Model: given.Model, Effort: x.Effort, ServiceKey: given.ServiceKey, Budget: m.spendingCap()}
	if command, ok := strings.CutPrefix(spec.value, "exec:"); ok {
		if a.Endpoint = own.Command(command); !m.elsewhere {
			err = own.Command(command).Check(ctx)
		}
	} else if a.Endpoint = (own.URL{Address: spec.value, Token: m.env("PGTRIAL_AGENT_TOKEN")}); !m.goodURL(spec.value) {
		err = errors.New("the agent's URL cannot be read")
	}
	if err != nil {
		return mistakef("%s: %w", spec.from, err)
	}
	if m.maxCost > 0 {
		m.progress.Say("note: --max-cost counts only the cost that %s reports.", x.Name)
	}
	a.Prices, err = model.PricesWith(m.config.Prices)
	x.Agent, x.Model = a, given.Model
	return err
}

func (m *models) program(ctx context.Context, x *run.Experiment, kind *program.Kind, spec choice) (provider string, err error) {
	a := agent.Program{Kind: kind, System: x.System, Effort: x.Effort, MaxTurns: m.config.Limits.Turns, BuildTurns: m.config.Limits.BuildTurns}
	_, named, colon := strings.Cut(spec.value, ":")
	if a.Provider, a.Model = kind.Model(named); colon && named == "" {
		return "", mistakef("%s: a model must follow %s", spec.from, spec.value)
	}
	if a.Path, err = m.findProgram(kind); err != nil && !m.elsewhere {
		return "", mistakef("%s: %w", spec.from, err)
	}
	a.Upstream = proxy.Upstream{Anthropic: a.Provider == program.Anthropic, Budget: m.spendingCap()}
	if a.Upstream.Service, err = m.service(a.Provider, "agent", spec); err != nil {
		return "", err
	}
	if a.Upstream.Prices, err = model.PricesWith(m.config.Prices); err != nil {
		return "", err
	}
	if x.Agent, x.Model = a, a.Model; m.keyless {
		return a.Provider, nil
	}
	found, err := m.needSandbox(ctx, "the agent "+kind.Name)
	if err != nil {
		return "", err
	}
	if x.Version, err = kind.Version(ctx, found.Host, a.Path); err != nil {
		return "", mistakef("%s: %s does not run: %w\nIf it needs files that the sandbox does not show, add their folder to PGTRIAL_SANDBOX_PATH", spec.from, kind.Name, err)
	}
	return a.Provider, nil
}

// findProgram runs nothing.
func (a *app) findProgram(kind *program.Kind) (string, error) {
	name := cmp.Or(a.env(kind.Variable()), kind.Command)
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the program %s was not found. Install it with: npm install -g %s, or name it in %s", name, kind.Package, kind.Variable())
	}
	if _, err := exec.LookPath(kind.Needs); kind.Needs != "" && err != nil {
		return "", fmt.Errorf("%s needs the program %s, which was not found. Install the package ripgrep", kind.Name, kind.Needs)
	}
	return filepath.Abs(path)
}
