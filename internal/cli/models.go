package cli

import (
	"net/url"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/ollama"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/base/suggest"
)

// models makes the models and agents that specs name. Those of one provider share its limiter.
type models struct {
	*app
	keyless bool    // for --dry, which calls nothing
	maxCost float64 // zero for no cap
	// elsewhere is for --queue, which looks for no program here either.
	elsewhere bool

	budget    *model.Budget
	services  map[vendor]*retry.Service
	providers map[string]model.Provider
	// ollamaRoot is the address of Ollama's own API, if OPENAI_BASE_URL turns out to be Ollama.
	ollamaRoot string
}

const noJudge = "none"

// judge is nil if none is named.
func (m *models) judge(spec choice) (*model.Model, error) {
	if spec.value == "" || spec.value == noJudge {
		return nil, nil
	}
	return m.model("judge", spec, noJudge)
}

func (a *app) chooseJudge(flag string) choice {
	return a.choose("judge", flag, "JUDGE_MODEL", a.config.Judge)
}

// loneJudge is the judge of a command that has no agent whose provider it could follow.
func (a *app) loneJudge(flag string) (*model.Model, error) {
	return (&models{app: a}).judge(a.chooseJudge(flag))
}

// splitModel accepts "claude", PROVIDER:MODEL, or a Claude model's id alone.
func splitModel(spec string) (provider, name string, ok bool) {
	switch provider, name, _ = strings.Cut(spec, ":"); {
	case spec == "claude":
		return program.Anthropic, anthropic.DefaultModel, true
	case strings.HasPrefix(spec, "claude-") && !strings.HasPrefix(spec, "claude-code"):
		return program.Anthropic, spec, true
	}
	_, known := vendors[provider]
	return provider, name, name != "" && known
}

// model takes the role's other valid specs, for the message.
func (m *models) model(role string, spec choice, others ...string) (*model.Model, error) {
	provider, name, ok := splitModel(spec.value)
	if !ok {
		known := append(others, "claude", "anthropic:MODEL", "openai:MODEL", "openai-chat:MODEL", "ollama:MODEL", "gemini:MODEL")
		return nil, mistakef("%s: %s Known: %s", spec.from, suggest.Unknown(role, spec.value, known), strings.Join(known, ", "))
	}
	service, err := m.service(provider, role, spec)
	if err != nil {
		return nil, err
	}
	if m.providers == nil {
		m.providers = map[string]model.Provider{}
	}
	if most := m.config.Limits.OutputTokens; m.providers[provider] == nil {
		switch {
		case provider == program.Anthropic:
			m.providers[provider] = anthropic.New(service, most)
		case provider == providerOllama:
			m.providers[provider] = ollama.New(service, service.BaseURL, most)
		case provider != providerGemini && m.ollamaRoot != "":
			m.providers[provider] = ollama.New(service, m.ollamaRoot, most)
		case provider == program.OpenAI:
			m.providers[provider] = openai.NewResponses(service, most)
		default:
			m.providers[provider] = openai.NewChat(service, most)
		}
	}
	prices, err := model.PricesWith(m.config.Prices)
	return &model.Model{Name: name, Provider: m.providers[provider], Prices: prices, Budget: m.spendingCap()}, err
}

// spendingCap is nil if there is no cap.
func (m *models) spendingCap() *model.Budget {
	if m.budget == nil && m.maxCost > 0 {
		m.budget = &model.Budget{CapUSD: m.maxCost}
	}
	return m.budget
}

// goodURL also keeps the URL's password out of all that is written.
func (a *app) goodURL(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	password, _ := u.User.Password()
	a.secrets.Add(password)
	return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
