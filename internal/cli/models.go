package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"strings"

	"pgtrial/internal/agent/program"
	"pgtrial/internal/model"
	"pgtrial/internal/model/anthropic"
	"pgtrial/internal/model/openai"
	"pgtrial/internal/model/retry"
	"pgtrial/internal/suggest"
)

// models makes the models and agents that specs name. Those of one provider share its limiter.
type models struct {
	*app
	keyless bool    // for --dry, which calls nothing
	maxCost float64 // zero for no cap
	// elsewhere is for --queue, which looks for no program here either.
	elsewhere bool

	purse     *model.Purse
	services  map[string]*retry.Service // by the prefix of their variables
	providers map[string]model.Provider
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
	return provider, name, name != "" && (provider == program.Anthropic || provider == program.OpenAI || provider == program.OpenAIChat)
}

// model takes the role's other valid specs, for the message.
func (m *models) model(role string, spec choice, others ...string) (*model.Model, error) {
	provider, name, ok := splitModel(spec.value)
	if !ok {
		known := append(others, "claude", "anthropic:MODEL", "openai:MODEL", "openai-chat:MODEL")
		return nil, mistakef("%s: %s Known: %s", spec.from, suggest.Unknown(role, spec.value, known), strings.Join(known, ", "))
	}
	service, err := m.service(provider, role, spec)
	if err != nil {
		return nil, err
	}
	if most := m.config.Limits.OutputTokens; m.providers[provider] == nil {
		switch provider {
		case program.Anthropic:
			m.providers[provider] = anthropic.New(service, most)
		case program.OpenAI:
			m.providers[provider] = openai.NewResponses(service, most)
		default:
			m.providers[provider] = openai.NewChat(service, most)
		}
	}
	prices, err := model.PricesWith(m.config.Prices)
	return &model.Model{Name: name, Provider: m.providers[provider], Prices: prices, Purse: m.budget()}, err
}

// budget is nil if there is no cap.
func (m *models) budget() *model.Purse {
	if m.purse == nil && m.maxCost > 0 {
		m.purse = &model.Purse{CapUSD: m.maxCost}
	}
	return m.purse
}

func (m *models) service(provider, role string, spec choice) (*retry.Service, error) {
	prefix, name, usual := "OPENAI", "the OpenAI API", openai.BaseURL
	if provider == program.Anthropic {
		prefix, name, usual = "ANTHROPIC", "the Anthropic API", anthropic.BaseURL
	}
	if m.services == nil {
		m.services, m.providers = map[string]*retry.Service{}, map[string]model.Provider{}
	} else if known := m.services[prefix]; known != nil {
		return known, nil
	}
	key, base := m.env(prefix+"_API_KEY"), m.env(prefix+"_BASE_URL")
	local := provider != program.Anthropic && base != "" // such a server may want no key
	if m.onlyInDotenv(prefix+"_BASE_URL") && strings.TrimRight(base, "/") != usual && m.onlyInShell(prefix+"_API_KEY") && !m.keyless {
		why := keptFromDotenv(prefix+"_API_KEY", prefix+"_BASE_URL")
		if key = strings.TrimSpace(m.dotenv[prefix+"_API_KEY"]); key == "" && !local {
			return nil, mistakef("%s", why)
		}
		m.secrets.Add(key)
		m.progress.Say("note: %s.", why)
	}
	if key == "" && !m.keyless && !local {
		hint := map[string]string{program.OpenAIChat: "; or OPENAI_BASE_URL, such as http://127.0.0.1:11434/v1, for a server that needs none"}[provider]
		return nil, mistakef("the %s %s (%s) needs %s_API_KEY, in the environment or in .env%s", role, spec.value, spec.from, prefix, hint)
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, mistakef("%s_API_KEY holds a space or another character that no key has", prefix)
	}
	if base != "" && !m.goodURL(base) {
		return nil, mistakef("%s_BASE_URL is not a URL such as https://HOST or http://127.0.0.1:PORT", prefix)
	}
	if local {
		name = "the API at OPENAI_BASE_URL"
	}
	m.services[prefix] = &retry.Service{Name: name, BaseURL: cmp.Or(base, usual), APIKey: key, Retries: m.config.Limits.Retries}
	return m.services[prefix], nil
}

// A .env comes with a folder, which may be someone else's. So an address that only it names never gets a key from the shell.
func (s *settings) onlyInDotenv(name string) bool { return os.Getenv(name) == "" && s.env(name) != "" }

func (s *settings) onlyInShell(name string) bool {
	return s.env(name) != "" && s.env(name) != strings.TrimSpace(s.dotenv[name])
}

func keptFromDotenv(key, address string) string {
	return fmt.Sprintf("the %s of your environment is not sent to an address that only .env names. "+
		"If you trust that address, set %s in the environment too, or put the key for it in .env", key, address)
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
