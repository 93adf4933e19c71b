package eval

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/record"
)

// ConfigFile is looked for in the current folder.
const ConfigFile = "pgtrial.yaml"

// Config is pgtrial.yaml.
type Config struct {
	Project  string   `json:"project"`
	Evals    []string `json:"evals"`
	Judge    string   `json:"judge"`
	Postgres string   `json:"postgres"`
	Grants   string   `json:"grants"`
	// TokenHook is false to leave out the custom access token hook of config.toml.
	TokenHook *bool        `json:"token_hook"`
	Limits    Limits       `json:"limits"`
	Prices    model.Prices `json:"prices"`

	// Plain says that the project is on plain PostgreSQL, and what its application is.
	Plain *tenancy.Stated `json:"plain"`

	Access Access `json:"access"`
	// Accept gives the reason that each failure, by the name that a gate prints, need not fail the gate.
	Accept map[string]string `json:"accept"`

	Experiments map[string]*Experiment `json:"experiments"`

	Lines strict.Lines `json:"-"`
}

// Access is what the commands access and init are told of a project.
type Access struct {
	Users []string `json:"users"`
	Rows  string   `json:"rows"` // a file of SQL
	// SignUp is the user_metadata that the application gives a new user. It may contain $any.
	SignUp map[string]any `json:"signup"`
	// Intended gives the reason that each finding, by its id, is no fault, and how far.
	Intended map[string]spec.Intent `json:"intended"`
	// Accepted gives the reason for each change, by the id that diff prints.
	Accepted map[string]string `json:"accepted"`

	Lines strict.Lines `json:"-"`
}

// ReadConfig reads ConfigFile in dir. Without one it returns the defaults.
func ReadConfig(dir string) (Config, error) {
	config := Config{Limits: DefaultLimits()}
	if err := checkConfigName(dir); err != nil {
		return config, err
	}
	text, err := textfile.Read(os.DirFS(dir), ConfigFile, ConfigFile, int64(config.Limits.SuiteBytes))
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err != nil {
		return config, err
	}
	return ParseConfig(text)
}

// ParseConfig reads the text of a ConfigFile.
func ParseConfig(text string) (Config, error) {
	config := Config{Limits: DefaultLimits()}
	if err := strict.Decode(ConfigFile, text, &config); err != nil {
		return config, err
	}
	if key, err := config.Limits.validate(); err != nil {
		return config, strict.Errorf(ConfigFile, config.Limits.Lines.Of(key), "%v", err)
	}
	if err := config.Plain.Validate(); err != nil {
		return config, strict.Errorf(ConfigFile, config.Lines.Of("plain"), "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Prices)) {
		p := config.Prices[name]
		negative := func(f *float64) bool { return f != nil && *f < 0 }
		if !p.Lines.Has("input") || !p.Lines.Has("output") ||
			slices.ContainsFunc([]*float64{&p.Input, &p.Output, p.CacheRead, p.CacheWrite, &p.LongFactor}, negative) {
			return config, strict.Errorf(ConfigFile, max(p.Lines.Of(""), config.Lines.Of("prices")),
				"the price of %s needs input and output, in USD for a million tokens, and no figure can be negative", name)
		}
	}
	if _, err := (spec.Scope{}).Expand(config.Access.SignUp, func(spec.Ref) (any, error) { return "", nil }); err != nil {
		return config, strict.Errorf(ConfigFile, config.Access.Lines.Of("signup"), "signup: %v", err)
	}
	for _, id := range slices.Sorted(maps.Keys(config.Access.Intended)) {
		intent := config.Access.Intended[id]
		if !slices.Contains([]string{"", "critical", "high", "medium"}, intent.Severity) {
			return config, strict.Errorf(ConfigFile, config.Access.Lines.Of("intended"),
				"%s: severity must be critical, high or medium, not %q", id, intent.Severity)
		}
		if strings.TrimSpace(intent.Reason) == "" || !strings.Contains(id, ":") {
			return config, strict.Errorf(ConfigFile, config.Access.Lines.Of("intended"),
				"%s: give a finding's id and the reason, as in read:public.profiles: Profiles are public", id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(config.Access.Accepted)) {
		if strings.TrimSpace(config.Access.Accepted[id]) == "" || !strings.Contains(id, ":") {
			return config, strict.Errorf(ConfigFile, config.Access.Lines.Of("accepted"),
				"%s: give the id of a change and the reason, as pgtrial diff --accept writes them", id)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Accept)) {
		kind, eval, _ := strings.Cut(name, ":")
		if strings.TrimSpace(config.Accept[name]) == "" || eval == "" || !slices.Contains(acceptable, kind) {
			return config, strict.Errorf(ConfigFile, config.Lines.Of("accept"),
				"accept: %s: give the name that the gate prints and your reason, as in leak:my-task:public.notes: Notes are shared", name)
		}
	}
	if config.Lines.Has("evals") && len(config.Evals) == 0 {
		return config, strict.Errorf(ConfigFile, config.Lines.Of("evals"),
			"evals names nothing; give the path of yours, or leave the key out for the built-in ones")
	}
	return config, config.checkExperiments()
}

// acceptable are the first words of the names that a gate prints.
var acceptable = []string{string(record.Leaked), string(record.UnsafeWrite), string(record.LeftOpen), "planted", "fail"}

func checkConfigName(dir string) error {
	entries, _ := os.ReadDir(dir) // if it cannot be listed, reading the file says why
	// Results are often saved as pgtrial.json, so such a file counts only if it holds settings.
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		if gist(entry.Name()) != gist(ConfigFile) || !strings.HasPrefix(filepath.Ext(entry.Name()), ".json") {
			return false
		}
		var config Config
		text, err := textfile.Read(os.DirFS(dir), entry.Name(), entry.Name(), 1<<20)
		return err != nil || strict.Decode(entry.Name(), text, &config) != nil || config.Lines == nil
	})
	return checkEntries(os.DirFS(dir), ".", dir, entries, ConfigFile)
}
