package eval

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/eval/skill"
)

// Experiment is an agent with its settings, as pgtrial.yaml gives it.
type Experiment struct {
	Name   string   `json:"-"`
	Agent  string   `json:"agent"`
	Model  string   `json:"model"`
	Effort string   `json:"effort"`
	System string   `json:"system_prompt"` // in place of our own instructions
	Skills []string `json:"skills"`        // SKILL.md folders, or folders of them
	Page   string   `json:"page"`
	Judge  string   `json:"judge"`

	Hosts      []string                     `json:"hosts"`       // those that the sandbox may reach
	ServiceKey bool                         `json:"service_key"` // for the user's own agent
	Servers    map[string]toolserver.Config `json:"mcp_servers"`
	OurTools   *bool                        `json:"builtin_tools"` // false leaves only the servers'
	Tools      string                       `json:"tools"`         // supabase-mcp, with any @VERSION
	ReadOnly   bool                         `json:"read_only"`     // for that server
	Features   []string                     `json:"features"`      // likewise
	App        *App                         `json:"app"`

	Lines strict.Lines `json:"-"`
}

// NoSkills ends the name of the twin that each experiment with skills has.
const NoSkills = "-no-skills"

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Spec is the agent and its model, as --agent takes them.
func (x *Experiment) Spec() string {
	switch {
	case x.Own():
		return x.Agent
	case x.Agent == "" || x.Model == "":
		return x.Agent + x.Model
	case x.Agent == "claude":
		return "anthropic:" + x.Model
	}
	return x.Agent + ":" + x.Model
}

// Own reports whether the agent is one that the user wrote: a command, a URL or an app.
func (x *Experiment) Own() bool {
	return x.Agent == AppAgent || slices.ContainsFunc([]string{"exec:", "http://", "https://"}, func(prefix string) bool {
		return strings.HasPrefix(x.Agent, prefix)
	})
}

// Supabase says how the experiment runs Supabase's MCP server. It is nil if it does not.
func (x *Experiment) Supabase() (*toolserver.Supabase, error) {
	switch {
	case x.Tools == "" && (x.ReadOnly || x.Features != nil):
		return nil, errors.New("read_only and features need tools: " + toolserver.SupabaseName)
	case x.Tools == "":
		return nil, nil
	case x.Agent == AppAgent:
		return nil, errors.New("an app brings its own tools, so it cannot have tools")
	}
	return toolserver.NewSupabase(x.Tools, x.ReadOnly, x.Features)
}

// AllExperiments lists them in the file's order, each followed by its twin if it has one.
func (c Config) AllExperiments() (all []*Experiment) {
	for _, x := range slices.SortedFunc(maps.Values(c.Experiments), func(a, b *Experiment) int {
		return cmp.Or(a.Lines.Of("")-b.Lines.Of(""), strings.Compare(a.Name, b.Name))
	}) {
		if all = append(all, x); len(x.Skills) > 0 {
			twin := *x
			twin.Name, twin.Skills = x.Name+NoSkills, nil
			all = append(all, &twin)
		}
	}
	return all
}

func (c Config) checkExperiments() error {
	v := Validator{file: ConfigFile}
	for _, name := range slices.Sorted(maps.Keys(c.Experiments)) {
		x := c.Experiments[name]
		if x == nil || x.Spec() == "" {
			v.Mistake(c.Lines.Of("experiments"), "the experiment %q needs an agent", name)
			continue
		}
		x.Name = name
		original := c.Experiments[strings.TrimSuffix(name, NoSkills)]
		switch {
		case !goodID(name) || name == AllSuites:
			v.Mistake(x.Lines.Of(""), "an experiment cannot be named %q", name)
		case original != x && original != nil && len(original.Skills) > 0:
			v.Mistake(x.Lines.Of(""), "%s is already the name of the twin that an experiment with skills has", name)
		case x.Model != "" && strings.Contains(x.Agent, ":") && !x.Own():
			v.Mistake(x.Lines.Of("model"), "the agent %s already names a model", x.Agent)
		case x.Effort != "" && !slices.Contains(efforts, x.Effort):
			v.Mistake(x.Lines.Of("effort"), "%s", suggest.Unknown("effort", x.Effort, efforts))
		case x.ServiceKey && !x.Own():
			v.Mistake(x.Lines.Of("service_key"),
				"service_key is for an agent of your own; an MCP server asks for it with ${SERVICE_ROLE_KEY}")
		case x.OurTools != nil && !*x.OurTools && len(x.Servers) == 0 && x.Tools == "":
			v.Mistake(x.Lines.Of("builtin_tools"), "without the built-in tools and without mcp_servers, the agent would have no tool")
		}
		if _, err := x.Supabase(); err != nil {
			v.Mistake(x.Lines.Of("tools"), "%v", err)
		}
		if x.App != nil || x.Agent == AppAgent {
			v.checkApp(x)
		}
		v.Hosts(x.Lines.Of("hosts"), x.Hosts)
		for _, name := range slices.Sorted(maps.Keys(x.Servers)) {
			if err := x.Servers[name].Check(); err != nil {
				v.Mistake(cmp.Or(x.Servers[name].Lines.Of(""), x.Lines.Of("mcp_servers")), "the MCP server %s: %v", name, err)
			}
		}
	}
	return v.result()
}

// ReadSkills reads the experiment's skills.
func (x *Experiment) ReadSkills(limits Limits) (skills []skill.Skill, err error) {
	for _, dir := range x.Skills {
		found, err := skill.Find(dir, int64(limits.SuiteBytes))
		if _, placed := errors.AsType[*strict.Error](err); placed {
			return nil, err
		} else if err != nil {
			return nil, strict.Errorf(ConfigFile, x.Lines.Of("skills"), "%v", err)
		}
		for _, s := range found {
			if slices.ContainsFunc(skills, func(other skill.Skill) bool { return other.Name == s.Name }) {
				return nil, strict.Errorf(ConfigFile, x.Lines.Of("skills"), "two skills are named %s", s.Name)
			}
			skills = append(skills, s)
		}
	}
	return skills, nil
}
