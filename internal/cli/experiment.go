package cli

import (
	"net/url"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/model"
	"pgtrial/internal/model/anthropic"
	"pgtrial/internal/runner"
	"pgtrial/internal/suggest"
)

var scriptedAgents = map[string]agent.Agent{"reference": agent.Reference{}, "silent": agent.Silent{}}

// models makes the models that specs name, with one provider between them.
type models struct {
	*app
	keyless  bool // for --dry, which calls nothing
	provider model.Provider
}

// experiments turns agent specs into experiments, each with its judge. judge is
// empty unless the user named one.
func (m *models) experiments(specs []string, judge choice) ([]*runner.Experiment, error) {
	var experiments []*runner.Experiment
	for i, spec := range specs {
		if slices.Contains(specs[:i], spec) {
			return nil, mistakef("--agent %s is given twice; --repeat runs an agent more than once", spec)
		}
		x := &runner.Experiment{Name: spec}
		judge := judge
		if x.Agent, x.Scripted = scriptedAgents[spec]; !x.Scripted {
			chosen, err := m.model("agent", choice{spec, "--agent"}, "reference", "silent")
			if err != nil {
				return nil, err
			}
			x.Agent, x.Model = agent.Loop{Model: chosen, MaxTurns: m.config.Limits.Turns}, chosen.Name
			if judge.value == "" {
				judge = choice{"claude", "the default judge"}
			}
		}
		if judge.value != "" && judge.value != noJudge {
			var err error
			if x.Judge, err = m.model("judge", judge, noJudge); err != nil {
				return nil, err
			}
		}
		experiments = append(experiments, x)
	}
	return experiments, nil
}

const noJudge = "none"

// model accepts "claude", "anthropic:MODEL", or a Claude model's id alone.
// others are the role's other valid specs, for the message.
func (m *models) model(role string, spec choice, others ...string) (*model.Model, error) {
	name, prefixed := strings.CutPrefix(spec.value, "anthropic:")
	switch {
	case spec.value == "claude":
		name = anthropic.DefaultModel
	case prefixed && name != "":
	case strings.HasPrefix(name, "claude-") && !strings.HasPrefix(name, "claude-code"):
	default:
		known := append(others, "claude", "anthropic:MODEL")
		return nil, mistakef("%s: %s Known: %s", spec.from, suggest.Unknown(role, spec.value, known), strings.Join(known, ", "))
	}
	prices, err := model.PricesWith(m.config.Prices)
	if err == nil && m.provider == nil {
		m.provider, err = m.anthropic(role, spec)
	}
	return &model.Model{Name: name, Provider: m.provider, Prices: prices}, err
}

func (m *models) anthropic(role string, spec choice) (model.Provider, error) {
	key, base := m.env("ANTHROPIC_API_KEY"), m.env("ANTHROPIC_BASE_URL")
	if key == "" && !m.keyless {
		return nil, mistakef("the %s %s (%s) needs ANTHROPIC_API_KEY, in the environment or in .env", role, spec.value, spec.from)
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, mistakef("ANTHROPIC_API_KEY holds a space or another character that no key has")
	}
	if base != "" {
		u, err := url.Parse(base)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, mistakef("ANTHROPIC_BASE_URL is not a URL such as https://HOST or http://127.0.0.1:PORT")
		}
		password, _ := u.User.Password()
		m.secrets.Add(password)
	}
	limits := m.config.Limits
	return anthropic.New(anthropic.Options{APIKey: key, BaseURL: base, MaxTokens: limits.OutputTokens, Retries: limits.Retries}), nil
}
