package machine

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/joho/godotenv"

	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
)

// A .env file can come with a cloned folder, and can name any server. So a secret from the user's shell is never sent to
// an address that only .env names. This file applies that rule to model providers, MCP servers and DATABASE_URL.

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

func (m *Machine) onlyInDotenv(name string) bool { return os.Getenv(name) == "" && m.Env(name) != "" }

func (m *Machine) onlyInShell(name string) bool {
	return m.Env(name) != "" && m.Env(name) != strings.TrimSpace(m.dotenv[name])
}

func keyWithheld(key, address string) error {
	return usage.Errorf("the %s of your environment is not sent to an address that only .env names. "+
		"If you trust that address, set %s in the environment too, or keep its key in .env", key, address)
}

// CheckServer refuses an MCP server that would get a secret from the shell together with an address that only .env names.
func (m *Machine) CheckServer(server toolserver.Config) error {
	find := func(in toolserver.Config, wanted func(string) bool) string {
		for _, used := range in.Uses() {
			if name, isVariable := strings.CutPrefix(used, "env:"); isVariable && wanted(name) {
				return name
			}
		}
		return ""
	}
	address := find(toolserver.Config{URL: server.URL}, m.onlyInDotenv)
	if address == "" {
		address = find(server, func(name string) bool { return m.onlyInDotenv(name) && strings.Contains(m.Env(name), "://") })
	}
	if key := find(server, m.onlyInShell); address != "" && key != "" {
		return keyWithheld(key, address)
	}
	return nil
}

// checkDatabasePassword refuses a DATABASE_URL that only .env names, if the driver would complete it with a
// password from PGPASSWORD, ~/.pgpass or a service file.
func (m *Machine) checkDatabasePassword() error {
	if !m.flags.Attach || !m.onlyInDotenv("DATABASE_URL") {
		return nil
	}
	text := m.Env("DATABASE_URL")
	config, err := pgconn.ParseConfig(text)
	if err != nil {
		return nil //nolint:nilerr // attaching reports it
	}
	decoded, _ := url.PathUnescape(text)
	for _, written := range []string{text, decoded, strings.NewReplacer(`\\`, `\`, `\`, "").Replace(text), m.dotenv["PGPASSWORD"]} {
		if strings.Contains(written, config.Password) {
			return nil
		}
	}
	shellNamesHost := config.Host == os.Getenv("PGHOST")
	for _, fallback := range config.Fallbacks {
		shellNamesHost = shellNamesHost && fallback.Host == config.Host
	}
	if shellNamesHost {
		return nil
	}
	return usage.Errorf("DATABASE_URL is set only in .env and has no password, and one from your shell (PGPASSWORD, " +
		"~/.pgpass or a service file) is never sent to an address that only .env names. " +
		"Export DATABASE_URL in the shell, or put the password into it")
}
