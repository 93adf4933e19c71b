package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/ollama"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/toolserver"
)

// The providers that only our own loop can use.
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

var openAI = vendor{"the OpenAI API", "OPENAI_API_KEY", "OPENAI_BASE_URL", openai.BaseURL}

var vendors = map[string]vendor{
	program.Anthropic:  {"the Anthropic API", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", anthropic.BaseURL},
	program.OpenAI:     openAI,
	program.OpenAIChat: openAI,
	providerOllama:     {"Ollama", "OLLAMA_API_KEY", "OLLAMA_HOST", ollama.BaseURL},
	providerGemini:     {"the Gemini API", "GEMINI_API_KEY", "GEMINI_BASE_URL", "https://generativelanguage.googleapis.com/v1beta/openai"},
}

// service is shared by all who use one vendor: agents, judges and agent programs.
func (m *models) service(provider, role string, spec choice) (*retry.Service, error) {
	v := vendors[provider]
	if m.services == nil {
		m.services = map[vendor]*retry.Service{}
	} else if known := m.services[v]; known != nil {
		return known, nil
	}
	s := &retry.Service{Name: v.name, BaseURL: cmp.Or(m.env(v.address), v.usual), APIKey: m.env(v.key), Retries: m.config.Limits.Retries}
	if provider == providerOllama {
		s.BaseURL = ollamaURL(s.BaseURL)
	}
	if !m.goodURL(s.BaseURL) {
		return nil, mistakef("%s is not a URL such as https://HOST or http://127.0.0.1:PORT", v.address)
	}
	elsewhere := strings.TrimRight(s.BaseURL, "/") != v.usual
	needsNoKey := m.keyless || provider == providerOllama || v == openAI && elsewhere
	if m.secrets.Add(s.APIKey); elsewhere && m.onlyInDotenv(v.address) && m.onlyInShell(v.key) && !m.keyless {
		if s.APIKey = strings.TrimSpace(m.dotenv[v.key]); s.APIKey == "" && !needsNoKey {
			return nil, mistake{keptFromDotenv(v.key, v.address)}
		}
		m.secrets.Add(s.APIKey)
		m.progress.Say("note: %v.", keptFromDotenv(v.key, v.address))
	}
	if s.APIKey == "" && !needsNoKey {
		hint := map[string]string{program.OpenAIChat: "; or OPENAI_BASE_URL, such as http://127.0.0.1:8080/v1, for a server that needs none"}[provider]
		return nil, mistakef("the %s %s (%s) needs %s, in the environment or in .env%s", role, spec.value, spec.from, v.key, hint)
	}
	if provider == program.Anthropic {
		s.Workspace = m.env("ANTHROPIC_WORKSPACE_ID")
	}
	for variable, value := range map[string]string{v.key: s.APIKey, "ANTHROPIC_WORKSPACE_ID": s.Workspace} {
		if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, mistakef("%s holds a space or another character that no key has", variable)
		}
	}
	if m.services[v] = s; provider == providerOllama || v == openAI && elsewhere {
		return s, m.fitLocalServer(s, provider == providerOllama)
	}
	return s, nil
}

// fitLocalServer allows for a server that may be the user's own, and slow.
func (m *models) fitLocalServer(s *retry.Service, isOllama bool) error {
	if !isOllama {
		s.Name = "the API at OPENAI_BASE_URL"
	}
	if !isOllama && !m.keyless {
		if root, ok := ollama.Root(context.Background(), s); ok {
			m.ollamaRoot, isOllama = root, true
		}
	}
	// It says nothing while it loads a model, reads a prompt on a CPU, or answers others first. Asking again only loses the place in its queue.
	if u, _ := url.Parse(s.BaseURL); isOllama || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() {
		s.Silence = time.Duration(m.config.Limits.TrialTimeout)
	}
	if !isOllama {
		return nil
	}
	slots, err := strconv.Atoi(cmp.Or(m.env("OLLAMA_NUM_PARALLEL"), "1"))
	if err != nil || slots < 0 || slots > 10_000 {
		return mistakef("OLLAMA_NUM_PARALLEL must be the number of requests that Ollama serves at once")
	}
	s.Slots = make(chan struct{}, max(slots, 1))
	return nil
}

// fewestSlots lowers a number of trials at once to what every server takes, so that no trial's time goes on waiting for others.
func (m *models) fewestSlots(jobs int) int {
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

// A .env comes with a folder, which may be someone else's. So an address that only it names never gets a key from the shell.
func (s *settings) onlyInDotenv(name string) bool { return os.Getenv(name) == "" && s.env(name) != "" }

func (s *settings) onlyInShell(name string) bool {
	return s.env(name) != "" && s.env(name) != strings.TrimSpace(s.dotenv[name])
}

func keptFromDotenv(key, address string) error {
	return fmt.Errorf("the %s of your environment is not sent to an address that only .env names. "+
		"If you trust that address, set %s in the environment too, or keep its key in .env", key, address)
}

// checkAddress applies the same rule to an MCP server whose URL is made from a variable, or that is handed one.
func (s *settings) checkAddress(server toolserver.Config) error {
	find := func(in toolserver.Config, wanted func(string) bool) string {
		uses := in.Uses()
		i := slices.IndexFunc(uses, func(used string) bool { return strings.HasPrefix(used, "env:") && wanted(used[len("env:"):]) })
		if i < 0 {
			return ""
		}
		return uses[i][len("env:"):]
	}
	isAddress := func(name string) bool { return s.onlyInDotenv(name) && strings.Contains(s.env(name), "://") }
	address := cmp.Or(find(toolserver.Config{URL: server.URL}, s.onlyInDotenv), find(server, isAddress))
	if key := find(server, s.onlyInShell); address != "" && key != "" {
		return keptFromDotenv(key, address)
	}
	return nil
}
