package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/joho/godotenv"
	"github.com/spf13/pflag"

	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/redact"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/eval"
)

// settings come from a flag, else the environment, else .env, else pgtrial.yaml.
type settings struct {
	config eval.Config
	shells shells
	dotenv map[string]string // kept out of the process's environment, and so from its children

	// The flags that every command has.
	project, postgres, grants string
	confinement               string
	attach, fresh             bool
	limits                    []string
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.project, "project", "", "a supabase/ folder or its parent `DIR`, or builtin:wattlebird (default: the one in pgtrial.yaml, else builtin:acme)")
	flags.BoolVar(&s.attach, "attach", false, "use the database at DATABASE_URL, read-only, in place of a project")
	flags.StringVar(&s.grants, "grants", "", "default grants for the project's tables: `open|closed` (default: as config.toml says, else open)")
	flags.StringVar(&s.postgres, "postgres", "", "PostgreSQL's folder, or a major version to find or download: `DIR|N`")
	flags.BoolVar(&s.fresh, "fresh", false, "load the project again even if it is cached")
	flags.StringVar(&s.confinement, "sandbox", "", "the `KIND` of sandbox for a shell or a command of yours: bubblewrap, or none to run it unconfined (default bubblewrap)")
	flags.StringSliceVar(&s.limits, "limit", nil, "set a limit, as `NAME=VALUE`: "+strings.Join(eval.LimitNames(), ", "))
}

// addWritingFlags is addFlags for a command that writes to its database. It takes --attach only to say why it cannot.
func (s *settings) addWritingFlags(flags *pflag.FlagSet) {
	s.addFlags(flags)
	flags.Lookup("attach").Hidden = true
}

// env looks a variable up. An empty one counts as unset.
func (s *settings) env(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv(name), s.dotenv[name]))
}

var secretVariables = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "PGTRIAL_AGENT_TOKEN"}

func (s *settings) readSettings(secrets *redact.Secrets) (err error) {
	if s.dotenv, err = readDotenv(); err != nil {
		return err
	}
	for _, name := range secretVariables {
		secrets.Add(s.env(name))
	}
	protect(secrets, environ.User{Shell: environ.Shell(), Files: environ.Read(environ.FilesIn("."))})
	if err := cmp.Or(s.checkConfinement(), s.checkDatabasePassword()); err != nil {
		return err
	}
	if s.config, err = eval.ReadConfig("."); err != nil {
		return err
	}
	for _, name := range eval.LimitNames() {
		variable := "PGTRIAL_LIMIT_" + strings.ToUpper(name)
		if value := s.env(variable); value != "" {
			if err := s.config.Limits.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	for _, limit := range s.limits {
		name, value, ok := strings.Cut(limit, "=")
		if !ok {
			return fmt.Errorf("--limit takes NAME=VALUE, such as rows=500, not %q", limit)
		}
		if err := s.config.Limits.Set(name, value); err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
	}
	return nil
}

// protect keeps the user's secrets out of all that is written.
func protect(secrets *redact.Secrets, user environ.User) {
	for _, v := range user.Secrets() {
		secrets.AddVariable(v.Name, v.Value)
	}
}

// choice is a setting's value, and where it was given, for messages.
type choice struct{ value, from string }

func (s *settings) choose(key, flag, variable, inConfig string) choice {
	switch {
	case flag != "":
		return choice{flag, "--" + key}
	case s.env(variable) != "":
		return choice{s.env(variable), variable}
	default:
		return choice{inConfig, fmt.Sprintf("%s:%d", eval.ConfigFile, s.config.Lines.Of(key))}
	}
}

func (s *settings) cache() (string, error) {
	if dir := s.env("PGTRIAL_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "pgtrial"), nil
	}
	// With no home, as under env -i. Others can write to the temporary folder, so
	// a cache that is found there is used only if it is ours alone.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("pgtrial.cache.%d", os.Geteuid()))
	_ = os.Mkdir(dir, 0o755)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || info.Mode()&0o022 != 0 || !ownedByUs(info) {
		return "", errors.New("there is no folder for the cache; set HOME or PGTRIAL_CACHE")
	}
	return dir, nil
}

func ownedByUs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

func readDotenv() (map[string]string, error) {
	// Python's virtual environments are often folders of this name.
	if info, err := os.Stat(".env"); err != nil || info.IsDir() {
		return map[string]string{}, nil //nolint:nilerr // having no .env is no error
	}
	text, err := textfile.Read(os.DirFS("."), ".env", ".env", 1<<20)
	if err != nil {
		return nil, err
	}
	values, err := godotenv.Unmarshal(text)
	if err == nil {
		return values, nil
	}
	// The library's message quotes the rest of the file, keys and all. The place
	// is after the longest run of whole lines that it accepts.
	lines := strings.SplitAfter(text, "\n")
	good := len(lines) - 1
	for ; good > 0; good-- {
		if _, err := godotenv.Unmarshal(strings.Join(lines[:good], "")); err == nil {
			break
		}
	}
	return nil, fmt.Errorf(".env:%d: the line is not NAME=VALUE, or its quote is never closed", good+1)
}
