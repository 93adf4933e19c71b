package machine

import (
	"context"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/pull"
)

// Pull reads the database at DATABASE_URL into the files of a project. apiSchemas is as in pull.Options.
func (m *Machine) Pull(ctx context.Context, apiSchemas []string) (*pull.Project, error) {
	if m.Env("DATABASE_URL") == "" {
		return nil, usage.Errorf("pull needs DATABASE_URL, in the environment or in .env")
	}
	m.flags.Attach = true // so the rule for a password of the shell's applies
	if err := m.checkDatabasePassword(); err != nil {
		return nil, err
	}
	cache, err := m.Cache()
	if err != nil {
		return nil, err
	}
	return pull.Read(ctx, pull.Options{
		URL: m.Env("DATABASE_URL"), PgDump: m.finder(cache).FindPgDump, APISchemas: apiSchemas, Secret: m.Secrets.Add,
	})
}
