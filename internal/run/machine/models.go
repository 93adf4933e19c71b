package machine

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/ollama"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/usage"
)

// NoJudge is the judge's spec that turns it off.
const NoJudge = "none"

// The providers that the built-in agent can use, and agent programs cannot.
const (
	providerOllama = "ollama"
	providerGemini = "gemini"
)

// vendor is where a provider's requests go.
type vendor struct {
	name         string // for messages
	key, address string // the variables that give them
	usual        string // the address, if none is given
}

const geminiURL = "https://generativelanguage.googleapis.com/v1beta/openai"

var openAI = vendor{"the OpenAI API", "OPENAI_API_KEY", "OPENAI_BASE_URL", openai.BaseURL}

var vendors = map[string]vendor{
	program.Anthropic:  {"the Anthropic API", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", anthropic.BaseURL},
	program.OpenAI:     openAI,
	program.OpenAIChat: openAI,
	providerOllama:     {"Ollama", "OLLAMA_API_KEY", "OLLAMA_HOST", ollama.BaseURL},
	providerGemini:     {"the Gemini API", "GEMINI_API_KEY", "GEMINI_BASE_URL", geminiURL},
}

// Models makes the models of one run from their specs. All that use one vendor share its rate limiter.
type Models struct {
	*Machine
	Keyless bool          // no model will be called from this machine, so no key is needed
	Budget  *model.Budget // nil for no cap
	Prices  model.Prices

	services  map[vendor]*retry.Service
	providers map[string]model.Provider
	// ollamaRoot is the address of Ollama's own API, if OPENAI_BASE_URL turns out to be Ollama.
	ollamaRoot string
}

// Models returns a maker of models, with the prices of pgtrial.yaml laid over the built-in ones.
func (m *Machine) Models() (*Models, error) {
	prices, err := model.PricesWith(m.Config.Prices)
	return &Models{Machine: m, Prices: prices, services: map[vendor]*retry.Service{}, providers: map[string]model.Provider{}}, err
}

// Judge returns nil if spec names none.
func (m *Models) Judge(spec Setting) (*model.Model, error) {
	if spec.Value == "" || spec.Value == NoJudge {
		return nil, nil
	}
	return m.Model("judge", spec, NoJudge)
}

// SplitModel accepts "claude", PROVIDER:MODEL, or a Claude model's id alone.
func SplitModel(spec string) (provider, name string, ok bool) {
	switch provider, name, _ = strings.Cut(spec, ":"); {
	case spec == "claude":
		return program.Anthropic, anthropic.DefaultModel, true
	case strings.HasPrefix(spec, "claude-") && !strings.HasPrefix(spec, "claude-code"):
		return program.Anthropic, spec, true
	}
	_, known := vendors[provider]
	return provider, name, name != "" && known
}

// Model makes the model for a role, "agent" or "judge". others are that role's specs that name no model, for the error.
func (m *Models) Model(role string, spec Setting, others ...string) (*model.Model, error) {
	provider, name, ok := SplitModel(spec.Value)
	if !ok {
		known := append(others, "claude", "anthropic:MODEL", "openai:MODEL", "openai-chat:MODEL", "ollama:MODEL", "gemini:MODEL")
		return nil, usage.Errorf("%s: %s Known: %s", spec.From, suggest.Unknown(role, spec.Value, known), strings.Join(known, ", "))
	}
	service, err := m.Service(provider, role, spec)
	if err != nil {
		return nil, err
	}
	switch most := m.Config.Limits.OutputTokens; {
	case m.providers[provider] != nil:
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
	return &model.Model{Name: name, Provider: m.providers[provider], Prices: m.Prices, Budget: m.Budget}, nil
}

// Service returns the address and key of a provider's API. Agents, judges and agent programs share it.
func (m *Models) Service(provider, role string, spec Setting) (*retry.Service, error) {
	v := vendors[provider]
	if known := m.services[v]; known != nil {
		return known, nil
	}
	s := &retry.Service{Name: v.name, APIKey: m.Env(v.key), Retries: m.Config.Limits.Retries}
	if s.BaseURL = cmp.Or(m.Env(v.address), v.usual); provider == providerOllama {
		s.BaseURL = ollamaURL(s.BaseURL)
	}
	if !m.AcceptURL(s.BaseURL) {
		return nil, usage.Errorf("%s is not a URL such as https://HOST or http://127.0.0.1:PORT", v.address)
	}
	moved := strings.TrimRight(s.BaseURL, "/") != v.usual
	selfHosted := provider == providerOllama || v == openAI && moved
	needsKey := !m.Keyless && !selfHosted
	if m.Secrets.Add(s.APIKey); moved && m.onlyInDotenv(v.address) && m.onlyInShell(v.key) && !m.Keyless {
		if s.APIKey = strings.TrimSpace(m.dotenv[v.key]); s.APIKey == "" && needsKey {
			return nil, keyWithheld(v.key, v.address)
		}
		m.Secrets.Add(s.APIKey)
		m.Say("note: %v.", keyWithheld(v.key, v.address))
	}
	if s.APIKey == "" && needsKey {
		hint := ""
		if provider == program.OpenAIChat {
			hint = "; or OPENAI_BASE_URL, such as http://127.0.0.1:8080/v1, for a server that needs none"
		}
		return nil, usage.Errorf("the %s %s (%s) needs %s, in the environment or in .env%s",
			role, spec.Value, spec.From, v.key, hint)
	}
	if provider == program.Anthropic {
		s.Workspace = m.Env("ANTHROPIC_WORKSPACE_ID")
	}
	for variable, value := range map[string]string{v.key: s.APIKey, "ANTHROPIC_WORKSPACE_ID": s.Workspace} {
		if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, usage.Errorf("%s holds a space or another character that no key has", variable)
		}
	}
	if m.services[v] = s; selfHosted {
		return s, m.fitSelfHosted(s, provider == providerOllama)
	}
	return s, nil
}

// fitSelfHosted allows for a server that may be the user's own, and slow.
func (m *Models) fitSelfHosted(s *retry.Service, isOllama bool) error {
	if !isOllama {
		s.Name = "the API at OPENAI_BASE_URL"
	}
	if !isOllama && !m.Keyless {
		if root, ok := ollama.Root(context.Background(), s); ok {
			m.ollamaRoot, isOllama = root, true
		}
	}
	// Such a server is silent while it loads a model, reads a prompt on a CPU, or answers others first.
	// A retry would only lose the request's place in its queue.
	if u, _ := url.Parse(s.BaseURL); isOllama || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() {
		s.Silence = time.Duration(m.Config.Limits.TrialTimeout)
	}
	if !isOllama {
		return nil
	}
	slots, err := strconv.Atoi(cmp.Or(m.Env("OLLAMA_NUM_PARALLEL"), "1"))
	if err != nil || slots < 0 || slots > 10_000 {
		return usage.Errorf("OLLAMA_NUM_PARALLEL must be the number of requests that Ollama serves at once")
	}
	s.Slots = make(chan struct{}, max(slots, 1))
	return nil
}

// MostJobs lowers a number of trials at once to what every server takes, so that no trial spends its time waiting for others.
func (m *Models) MostJobs(jobs int) int {
	for _, s := range m.services {
		if s.Slots != nil {
			jobs = min(jobs, cap(s.Slots))
		}
	}
	return jobs
}

// ollamaURL reads OLLAMA_HOST as Ollama does, which needs neither a scheme nor a port.
func ollamaURL(host string) string {
	if !strings.Contains(host, "://") {
		hostPort, path, _ := strings.Cut(host, "/")
		name, port, err := net.SplitHostPort(hostPort)
		if err != nil {
			name, port = strings.Trim(hostPort, "[]"), "11434"
		}
		host = "http://" + net.JoinHostPort(cmp.Or(name, "127.0.0.1"), port) + "/" + path
	}
	return strings.TrimSuffix(strings.TrimRight(host, "/"), "/v1")
}
