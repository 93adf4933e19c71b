// Package machine is what a command finds on the user's computer: variables, pgtrial.yaml, the project,
// PostgreSQL, the sandbox, and the keys of model providers. It knows nothing of trials.
package machine

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/redact"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/supabase/functions"
)

// Flags are those of every command that starts a database. An empty one leaves the choice to a variable or to pgtrial.yaml.
type Flags struct {
	Project, Grants, Postgres string
	Attach, Fresh, KeepGoing  bool
	Limits                    []string // each NAME=VALUE
	// Sandbox has no variable and no key in a file, so that neither a cloned folder nor a forgotten setting can turn it off.
	Sandbox string
}

// Machine holds one command's settings. Set Secrets and Progress, and then call Configure.
type Machine struct {
	Secrets  *redact.Secrets // removed from all that is printed or stored
	Progress *report.Progress
	Config   eval.Config

	// FindSandbox sets one of these. Both are nil until a command needs to look.
	Sandbox   *environment.Sandbox
	NoSandbox error

	flags   Flags
	dotenv  map[string]string         // kept out of the process's environment, and so from its children
	skipped []record.SkippedStatement // what --keep-going left out of any of the command's worlds
	offline bool                      // PostgreSQL is not to be downloaded
	runtime *functions.Runtime
}

// noting guards skipped and runtime. It is not in the Machine, since a worker copies that for each run.
var noting sync.Mutex

// KeyVariables hold the secrets that pgtrial itself uses.
var KeyVariables = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "PGTRIAL_AGENT_TOKEN"}

// Configure reads .env and pgtrial.yaml in the current folder. A flag overrules the environment, which overrules
// .env, which overrules pgtrial.yaml. It can be called again, with other flags.
func (m *Machine) Configure(flags Flags) (err error) {
	m.flags = flags
	if m.dotenv, err = readDotenv(); err != nil {
		return usage.Mark(err)
	}
	for _, name := range KeyVariables {
		m.Secrets.Add(m.Env(name))
	}
	m.Protect(environ.FilesIn("."))
	if known := []string{"bubblewrap", "none"}; flags.Sandbox != "" && !slices.Contains(known, flags.Sandbox) {
		return usage.Mark(errors.New("--sandbox: " + suggest.Unknown("sandbox", flags.Sandbox, known)))
	}
	if err := m.checkDatabasePassword(); err != nil {
		return err
	}
	if m.Config, err = eval.ReadConfig("."); err == nil {
		err = m.setLimits()
	}
	return usage.Mark(err)
}

func (m *Machine) setLimits() error {
	for _, name := range eval.LimitNames() {
		variable := "PGTRIAL_LIMIT_" + strings.ToUpper(name)
		if value := m.Env(variable); value != "" {
			if err := m.Config.Limits.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	for _, limit := range m.flags.Limits {
		name, value, ok := strings.Cut(limit, "=")
		if !ok {
			return fmt.Errorf("--limit takes NAME=VALUE, such as rows=500, not %q", limit)
		}
		if err := m.Config.Limits.Set(name, value); err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
	}
	return nil
}

// Say prints a line on stderr.
func (m *Machine) Say(format string, args ...any) { m.Progress.Say(format, args...) }

// Note prints each of the notes on a line of its own.
func (m *Machine) Note(notes ...string) {
	for _, note := range notes {
		m.Say("note: %s", note)
	}
}

// Env looks a variable up in the environment, and then in .env. An empty one counts as unset.
func (m *Machine) Env(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv(name), m.dotenv[name]))
}

// Protect reads the shell's variables and those in envFiles, and keeps their secrets out of all that is written.
func (m *Machine) Protect(envFiles []string) environ.User {
	user := environ.User{Shell: environ.Shell(), Files: environ.Read(envFiles)}
	for _, v := range user.Secrets() {
		m.Secrets.AddVariable(v.Name, v.Value)
	}
	return user
}

// AcceptURL reports whether address is an HTTP URL, and keeps its password out of all that is written.
func (m *Machine) AcceptURL(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	password, _ := u.User.Password()
	m.Secrets.Add(password)
	return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// Setting is a value, with the flag, variable or line that gave it, for messages.
type Setting struct {
	Value, From string
	InFile      bool // it comes from pgtrial.yaml
}

// Choose takes the first that is set of the flag --key, the variable, and the key in pgtrial.yaml.
func (m *Machine) Choose(key, flag, variable, inConfig string) Setting {
	switch {
	case flag != "":
		return Setting{Value: flag, From: "--" + key}
	case m.Env(variable) != "":
		return Setting{Value: m.Env(variable), From: variable}
	}
	return Setting{Value: inConfig, From: fmt.Sprintf("%s:%d", eval.ConfigFile, m.Config.Lines.Of(key)), InFile: true}
}
