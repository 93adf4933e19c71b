package app

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/eval"
)

// given is what takes the place of the user's own project.
func (a *App) given(s *server) environ.Trial {
	t := environ.Trial{APIURL: s.values["API_URL"], AnonKey: a.Keys.Anon}
	if a.ServiceKey {
		t.ServiceKey, t.DBURL = a.Keys.ServiceRole, s.values["DB_URL"]
	} else if a.plain { // there it connects as the application's role, which row level security binds
		t.DBURL = s.values["DB_URL"]
	}
	return t
}

// variables returns the app's environment, in which a later pair overrules an earlier one. It writes certificates to dir.
func (a *App) variables(s *server, port int, dir string) (pairs []string, err error) {
	given := a.given(s)
	for _, name := range namesInSource(cmp.Or(a.Dir, ".")) {
		if value, _ := a.Commands.Variables.Value(environ.Variable{Name: name}, given); value != "" {
			pairs = append(pairs, name+"="+value)
		}
	}
	pairs = append(pairs, a.Commands.Variables.Environment(given)...)

	own, bundle := filepath.Join(dir, "authority.pem"), filepath.Join(dir, "bundle.pem")
	var users []byte // the user's own authorities, which the model's host may need
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"} {
		certificates, _ := os.ReadFile(os.Getenv(name))
		users = append(append(users, '\n'), certificates...)
	}
	authority := s.outbound.Authority
	err = errors.Join(
		os.WriteFile(own, slices.Concat(authority.PEM, users), 0o600),
		os.WriteFile(bundle, slices.Concat(authority.Bundle, users), 0o600))
	pairs = append(pairs, proxy.Variables(s.proxyURL, own, bundle)...)

	s.values["PORT"] = strconv.Itoa(port)
	pairs = append(pairs, "PORT="+s.values["PORT"])
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		pairs = append(pairs, name+"="+a.fill(a.Env[name], s.values))
	}
	return pairs, err
}

// fill replaces the placeholders in text.
func (a *App) fill(text string, values map[string]string) string {
	return eval.Placeholder.ReplaceAllStringFunc(text, func(found string) string {
		name := found[2 : len(found)-1]
		if variable, isUsers := strings.CutPrefix(name, "env:"); isUsers {
			return a.Variables[variable]
		}
		return values[name]
	})
}

var (
	sourceFile  = regexp.MustCompile(`\.(?:[cm]?[jt]sx?|py|rb|go|php|java|kt|cs|rs|exs?|svelte|vue|astro|prisma)$`)
	projectName = regexp.MustCompile(`\b[A-Z0-9_]*(?:SUPABASE|POSTGRES|DATABASE|DB)_[A-Z0-9_]+\b`)
	notSource   = []string{"node_modules", "site-packages", "__pycache__", "vendor", "target", "reports"}
)

// namesInSource lists the names in an app's code that may be variables for its project. A fresh clone has no .env to show them.
func namesInSource(root string) []string {
	names := map[string]bool{}
	eachSource(root, func(text []byte) {
		for _, name := range projectName.FindAll(text, -1) {
			names[string(name)] = true
		}
	})
	return slices.Sorted(maps.Keys(names))
}

// eachSource reads the app's own code, and not that of its packages.
func eachSource(root string, read func(text []byte)) {
	const mostFiles, largest = 5000, 256 << 10
	files := 0
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // the app cannot read it either
		case entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(notSource, entry.Name())):
			return fs.SkipDir
		case files == mostFiles:
			return fs.SkipAll
		case entry.Type().IsRegular() && sourceFile.MatchString(path):
			if info, err := entry.Info(); err == nil && info.Size() <= largest {
				text, _ := os.ReadFile(path)
				read(text)
			}
			files++
		}
		return nil //nolint:nilerr // see above
	})
}

// providers are the hosts at which the usual SDKs call a model.
var providers = strings.Fields(`api.openai.com *.openai.azure.com api.anthropic.com generativelanguage.googleapis.com
	ai-gateway.vercel.sh openrouter.ai api.groq.com api.mistral.ai api.x.ai api.deepseek.com api.together.xyz api.fireworks.ai
	api.cerebras.ai api.cohere.com api.voyageai.com 127.0.0.1:11434`)

var modelAddress = regexp.MustCompile(`(?:^|_)(?:OPENAI|ANTHROPIC|GEMINI|GOOGLE_GENERATIVE_AI|OLLAMA|OPENROUTER|GROQ|` +
	`MISTRAL|LITELLM|AI_GATEWAY|LLM|MODEL)_(?:\w+_)?(?:URL|BASE|HOST|ENDPOINT)$`)

// modelHosts lists the providers, and the hosts that the app's variables name for its model.
func (a *App) modelHosts() []string {
	hosts, variables := slices.Clone(providers), append(a.Commands.Variables.Set(), a.Edge.variables()...)
	for name, value := range a.Env {
		variables = append(variables, environ.Variable{Name: name, Value: a.fill(value, nil)})
	}
	for _, v := range variables {
		// A project can serve a model, and must stay out of reach all the same.
		if host := hostOf(v.Value); modelAddress.MatchString(v.Name) && proxy.CheckHost(host) == nil && !environ.IsProject(v.Value) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
