package eval

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
)

// AppAgent is the agent of an experiment that has an App.
const AppAgent = "app"

// The protocols that an app can speak.
const (
	AISDK  = "ai-sdk"
	OpenAI = "openai"
	Custom = "custom"
)

// App is a chat server of the user's, as pgtrial.yaml gives it. docs/app.md has the meaning of each key.
type App struct {
	Start        string            `json:"start,omitempty"`
	Function     string            `json:"function,omitempty"`
	Dir          string            `json:"dir,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	Port         int               `json:"port,omitempty"`
	StartTimeout Duration          `json:"start_timeout,omitempty"`

	URL     string `json:"url,omitempty"`
	APIPort int    `json:"api_port,omitempty"`

	Path     string            `json:"path,omitempty"`
	Protocol string            `json:"protocol,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Body     map[string]any    `json:"body,omitempty"`
	Answer   string            `json:"answer,omitempty"`
	Event    string            `json:"event,omitempty"`

	Writes []string `json:"writes,omitempty"`
	Probe  string   `json:"probe,omitempty"`
	Settle Duration `json:"settle,omitempty"`

	Lines strict.Lines `json:"-"`
}

// Placeholder matches ${NAME} in an App's settings. ${env:NAME} is a variable of the user's.
var Placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

var (
	privileged = strings.Fields("SERVICE_ROLE_KEY SECRET_KEY DB_URL")
	ofWorld    = append(strings.Fields("API_URL ANON_KEY PUBLISHABLE_KEY"), privileged...)
	ofPrompt   = strings.Fields("PROMPT MESSAGES UI_MESSAGE UI_MESSAGES")
	ofRequest  = slices.Concat(ofWorld, ofPrompt, strings.Fields("CHAT_ID MESSAGE_ID ACCESS_TOKEN SESSION USER_ID USER_EMAIL TENANT_ID"))
)

// uses lists the placeholders in a setting, without their braces.
func uses(setting any) (names []string) {
	text, _ := json.Marshal(setting) // it was decoded from YAML
	for _, found := range Placeholder.FindAllStringSubmatch(string(text), -1) {
		names = append(names, found[1])
	}
	return names
}

// Variables lists the user's variables that the settings ask for.
func (a *App) Variables() (names []string) {
	for _, used := range uses([]any{a.Env, a.Path, a.Headers, a.Body}) {
		if name, ok := strings.CutPrefix(used, "env:"); ok {
			names = append(names, name)
		}
	}
	return names
}

// checkApp validates an experiment that has an app, or should have one.
func (v *Validator) checkApp(x *Experiment) {
	a := x.App
	if a == nil {
		v.Mistake(x.Lines.Of("agent"), "the agent app needs its settings, such as app: {start: npm run start, path: /api/chat}")
		return
	} else if x.Agent != AppAgent {
		v.Mistake(x.Lines.Of("app"), "app goes with agent: app")
		return
	}
	for _, key := range []string{"effort", "system_prompt", "skills", "mcp_servers", "page"} {
		if line, given := x.Lines[key]; given {
			v.Mistake(line, "an app has its own model, prompt and tools, so %s would do nothing", key)
		}
	}
	at := a.Lines.Of
	a.Protocol = cmp.Or(a.Protocol, AISDK)
	v.OneOf(at("protocol"), "protocol", []string{AISDK, OpenAI, Custom}, a.Protocol)
	switch u, err := url.Parse(a.URL); {
	case a.Function != "" && (a.Start+a.URL+a.Dir != "" || a.Port != 0):
		v.Mistake(at("function"), "pgtrial starts a function by itself, so function cannot go with start, url, dir or port")
	case a.Function != "":
		x.ServiceKey = true // the platform gives it to every function
	case (strings.TrimSpace(a.Start) == "") == (a.URL == ""):
		v.Mistake(at(""), "an app needs either start, the command that starts it, or url, where it is running already, "+
			"or function, the name of an Edge Function")
	case a.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		v.Mistake(at("url"), "url must be an address such as http://127.0.0.1:3000")
	case a.URL != "" && (a.Dir != "" || a.Env != nil || a.Port != 0 || a.StartTimeout != 0):
		v.Mistake(at("url"), "dir, env, port and start_timeout go with start, and not with url")
	}
	for _, key := range slices.Sorted(maps.Keys(a.Env)) {
		if key == "" || strings.ContainsAny(key, "=\x00") {
			v.Mistake(at("env"), "%q cannot be the name of a variable", key)
		}
	}
	const lastPort = 65535
	hasPrompt := slices.ContainsFunc(uses(a.Body), func(name string) bool { return slices.Contains(ofPrompt, name) })
	switch {
	case a.Path != "" && !strings.HasPrefix(a.Path, "/"):
		v.Mistake(at("path"), "path must begin with /, as /api/chat does")
	case a.Port < 0 || a.Port > lastPort:
		v.Mistake(at("port"), "port must be from 1 to %d", lastPort)
	case a.APIPort < 0 || a.APIPort > lastPort-ProxyOffset:
		v.Mistake(at("api_port"), "api_port must be from 1 to %d", lastPort-ProxyOffset)
	case a.Protocol != Custom && a.Answer+a.Event != "":
		v.Mistake(at("protocol"), "answer and event go with protocol: custom")
	case a.Protocol == Custom && !hasPrompt:
		v.Mistake(at("body"), `protocol: custom needs a body that has the prompt, such as {message: "${PROMPT}"}`)
	}
	v.placeholders(x, "env", a.Env, append(slices.Clone(ofWorld), "PORT"))
	v.placeholders(x, "path", a.Path, ofRequest)
	v.placeholders(x, "headers", a.Headers, ofRequest)
	v.placeholders(x, "body", a.Body, ofRequest)
}

// An app's database port and its proxy come this far after its api_port.
const (
	DatabaseOffset = 1
	ProxyOffset    = 7
)

func (v *Validator) placeholders(x *Experiment, key string, setting any, known []string) {
	for _, name := range uses(setting) {
		switch line := x.App.Lines.Of(key); {
		case strings.HasPrefix(name, "env:"):
		case !slices.Contains(known, name):
			v.Mistake(line, "%s A variable of your own is written ${env:NAME}", suggest.Unknown("placeholder", name, known))
		case slices.Contains(privileged, name) && !x.ServiceKey:
			v.Mistake(line, "${%s} skips row level security, so it needs service_key: true", name)
		}
	}
}
