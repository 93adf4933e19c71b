package cli

import (
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// checkDatabasePassword refuses a DATABASE_URL that only .env names if the driver would complete it with a
// password from PGPASSWORD, ~/.pgpass or a service file. A .env can come with a clone, and name any server.
func (s *settings) checkDatabasePassword() error {
	text := s.env("DATABASE_URL")
	if !s.attach || text == "" || os.Getenv("DATABASE_URL") != "" {
		return nil
	}
	config, err := pgconn.ParseConfig(text)
	if err != nil {
		return nil //nolint:nilerr // attaching reports it
	}
	decoded, _ := url.PathUnescape(text)
	for _, written := range []string{text, decoded, strings.NewReplacer(`\\`, `\`, `\`, "").Replace(text), s.dotenv["PGPASSWORD"]} {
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
	return errors.New("DATABASE_URL is set only in .env and has no password, and one from your shell (PGPASSWORD, ~/.pgpass or a service file) " +
		"is never sent to an address that only .env names. Export DATABASE_URL in the shell, or put the password into it")
}
