package database

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/sqltext"
)

// Loader loads a project into a bootstrapped cluster.
type Loader world.Target

// Load applies p, and returns a sentence for each way in which the result
// differs from Supabase's. A fault of the project is a *world.LoadError.
func (l Loader) Load(ctx context.Context, p *project.Project) ([]string, error) {
	r := &restated{admin: l.Admin}
	err := l.apply(ctx, p, r)
	notes := append(substitutions(l.Server, p), r.notes()...)
	if fault, ok := errors.AsType[*world.LoadError](err); ok {
		fault.Notes = slices.Concat(p.Notes, notes)
		if want := p.Config.MajorVersion; want > l.Server.Major {
			fault.Notes = append(fault.Notes,
				fmt.Sprintf("The project is for PostgreSQL %d and this is %d; try --postgres %[1]d.", want, l.Server.Major))
		}
	}
	return notes, err
}

func (l Loader) apply(ctx context.Context, p *project.Project, r *restated) error {
	if l.Grants == world.ClosedGrants {
		if err := runScript(ctx, l.Admin, "closed.sql"); err != nil {
			return err
		}
	}
	for _, s := range p.Config.Secrets {
		if _, err := l.Owner.Exec(ctx, "select vault.create_secret($1, $2)", s.Value, s.Name); err != nil {
			return load.Blame(err, path.Join(p.Name, p.ConfigFile), 0)
		}
	}
	if _, err := l.files(ctx, p, r); err != nil {
		return err
	}
	for _, b := range p.Config.Buckets {
		if err := loadBucket(ctx, l.Owner, b); err != nil {
			return load.Blame(err, path.Join(p.Name, p.ConfigFile), 0)
		}
	}
	// Statistics only improve plans, so a table that cannot be analysed is no fault.
	_, _ = l.Owner.Exec(ctx, "reset all; "+AnalyzeSQL)
	return nil
}

// AnalyzeSQL gathers the statistics that autovacuum would.
var AnalyzeSQL = embedded("analyze.sql")

// Files applies p's SQL and nothing else of it, and returns how many of p.Files()
// it got through. It does not use Admin or Grants.
func (l Loader) Files(ctx context.Context, p *project.Project) (applied int, err error) {
	return l.files(ctx, p, new(restated))
}

func (l Loader) files(ctx context.Context, p *project.Project, r *restated) (applied int, err error) {
	for files := p.Files(); applied < len(files); {
		n, shared := 1, r.equip(l.shared(), files[applied])
		switch f := files[applied]; {
		case applied < len(p.Roles):
			err = migration(ctx, shared, f)
		case applied >= len(p.Roles)+len(p.Migrations):
			err = seed(ctx, shared, f) // with no reset, as in the CLI
		case p.Declarative():
			n, err = len(p.Migrations), r.equip(shared, p.Migrations...).Declared(ctx, p.Migrations)
		default:
			if err = shared.Reset(ctx); err == nil {
				err = migration(ctx, shared, f)
			}
		}
		if err != nil {
			break
		}
		applied += n
	}
	return applied, err
}

// Statements splits SQL and adapts each statement to s, for the role postgres to
// run. Its error is a *world.LoadError in the file shown.
func Statements(s world.Server, shown, sql string) (written, adapted []sqltext.Statement, err error) {
	return Loader{Server: s}.shared().Statements(shown, sql)
}

// shared returns the loader that runs the files.
func (l Loader) shared() load.Loader {
	return load.Loader{Target: world.Target(l), Adapt: func(sql string) string { return adapt(l.Server, sql) }}
}

// migration applies a file, and adds it to the history if it has a version.
func migration(ctx context.Context, l load.Loader, f sqltext.File) error {
	if f.Version == "" {
		return l.File(ctx, f, load.Transaction)
	}
	texts := []string{}
	for _, c := range sqltext.Script(f.Text) {
		if c.Meta == "" {
			texts = append(texts, c.SQL)
		}
	}
	list, err := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, texts, nil)
	if err != nil {
		return err
	}
	const record = "insert into supabase_migrations.schema_migrations (version, name, statements) values ($1, " +
		"$2, $3) on conflict do nothing"
	return l.File(ctx, f, load.Transaction, load.Query{SQL: record, Params: [][]byte{[]byte(f.Version), []byte(f.Title), list}})
}

// seed applies a file between BEGIN and COMMIT, as the CLI does.
func seed(ctx context.Context, l load.Loader, f sqltext.File) error {
	const record = "insert into supabase_migrations.seed_files (path, hash) values ($1, $2) on conflict do nothing"
	sum := fmt.Appendf(nil, "%x", sha256.Sum256([]byte(f.Text)))
	return l.File(ctx, f, load.Block, load.Query{SQL: record, Params: [][]byte{[]byte("supabase/" + f.Path), sum}})
}
