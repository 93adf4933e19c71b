package database

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// This file lets another platform's role postgres, which is no superuser either, create extensions and event triggers.

// Delegate makes the schema _pgtrial, with the procedures that Delegated's statements call.
func Delegate(ctx context.Context, admin *pgx.Conn) error {
	for _, name := range []string{"sql/07_extensions.sql", "sql/08_event_triggers.sql"} {
		if err := runScript(ctx, admin, name); err != nil {
			return err
		}
	}
	return offerExtensions(ctx, admin)
}

// Delegated rewrites a statement about an extension or an event trigger as a call of those procedures.
func Delegated(s world.Server, sql string) string {
	switch {
	case mayNeedRights.MatchString(sql):
		return eventTriggers(extensions(sql))
	case vectorIndex.MatchString(sql), vectorGrant.MatchString(sql):
		return adapt(s, sql)
	}
	return sql
}

// Substituted says, a sentence each, which extensions that files create are not real.
func Substituted(s world.Server, files []sqltext.File) (notes []string) {
	for _, f := range files {
		for _, match := range createExtension.FindAllStringSubmatch(sqltext.WithoutComments(f.Text), -1) {
			name := unquote(match[2])
			replaced := slices.Contains(withheld, name) || offered(name) && !slices.Contains(s.Extensions, name)
			if replaced && !slices.Contains(notes, Substitution(name)) {
				notes = append(notes, Substitution(name))
			}
		}
	}
	return notes
}
