package logs

import (
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// DatabaseError logs an error that PostgreSQL sent to a connection of role.
func (s *Store) DatabaseError(role string, err *pgconn.PgError) {
	if s == nil || err.Code == "STALE" { // that is how our Data API learns that the schema has changed
		return
	}
	attributes := map[string]string{
		"parsed.error_severity": err.Severity, "parsed.sql_state_code": err.Code,
		"parsed.user_name": role, "parsed.database_name": "postgres",
	}
	for key, text := range map[string]string{"parsed.detail": err.Detail, "parsed.hint": err.Hint, "parsed.context": err.Where} {
		if text != "" {
			attributes[key] = cut(text)
		}
	}
	s.Add(Entry{Source: Postgres, Severity: strings.ToLower(err.Severity), Message: err.Message, Attributes: attributes})
}
