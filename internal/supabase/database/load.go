package database

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// Loader loads a project into a bootstrapped cluster.
type Loader world.Target

// Load applies p, and returns a sentence for each way in which the result
// differs from Supabase's. A fault of the project is a *world.LoadError.
func (l Loader) Load(ctx context.Context, p *project.Project) ([]string, error) {
	err := l.apply(ctx, p)
	notes := substitutions(l.Server, p)
	if fault, ok := errors.AsType[*world.LoadError](err); ok {
		fault.Notes = slices.Concat(p.Notes, notes)
		if want := p.Config.MajorVersion; want > l.Server.Major {
			fault.Notes = append(fault.Notes,
				fmt.Sprintf("The project is for PostgreSQL %d and this is %d; try --postgres %[1]d.", want, l.Server.Major))
		}
	}
	return notes, err
}

func (l Loader) apply(ctx context.Context, p *project.Project) error {
	if l.Grants == world.ClosedGrants {
		if err := runScript(ctx, l.Admin, "closed.sql"); err != nil {
			return err
		}
	}
	for _, s := range p.Config.Secrets {
		if _, err := l.Owner.Exec(ctx, "select vault.create_secret($1, $2)", s.Value, s.Name); err != nil {
			return blame(err, path.Join(p.Name, p.ConfigFile), 0)
		}
	}
	if _, err := l.Files(ctx, p); err != nil {
		return err
	}
	for _, b := range p.Config.Buckets {
		if _, err := l.Owner.Exec(ctx, upsertBucket, b.Name, b.Public, b.SizeLimit, b.MIMETypes); err != nil {
			return blame(err, path.Join(p.Name, p.ConfigFile), 0)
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
	for files := p.Files(); applied < len(files); {
		n := 1
		switch f := files[applied]; {
		case applied < len(p.Roles):
			err = l.migration(ctx, f)
		case applied >= len(p.Roles)+len(p.Migrations):
			err = l.seed(ctx, f)
		case p.Declarative():
			n, err = len(p.Migrations), l.declarative(ctx, p.Migrations)
		default:
			if err = l.reset(ctx); err == nil {
				err = l.migration(ctx, f)
			}
		}
		if err != nil {
			break
		}
		applied += n
	}
	return applied, err
}

// reset undoes the last file's settings: a dump blanks the search path. As in the CLI, a seed gets no reset.
func (l Loader) reset(ctx context.Context) error {
	_, err := l.Owner.Exec(ctx, "reset all")
	return err
}

// Statements splits SQL and adapts each statement to s, for the role postgres to
// run. Its error is a *world.LoadError in the file shown.
func Statements(s world.Server, shown, sql string) (written, adapted []sqltext.Statement, err error) {
	if written, err = split(shown, sql); err != nil {
		return nil, nil, err
	}
	for _, statement := range written {
		adapted = append(adapted, sqltext.Statement{SQL: adapt(s, statement.SQL), Line: statement.Line})
	}
	return written, adapted, nil
}

const upsertBucket = `insert into storage.buckets (id, name, public, file_size_limit, allowed_mime_types) values ($1, $1, $2, $3, $4)
on conflict (id) do update set public = $2, file_size_limit = $3, allowed_mime_types = $4`

// migration applies a file, and adds it to the history if it has a version.
func (l Loader) migration(ctx context.Context, f sqltext.File) error {
	written, adapted, err := Statements(l.Server, f.Shown, f.Text)
	if err != nil {
		return err
	}
	steps := stepsOf(adapted)
	if f.Version != "" {
		texts := make([]string, len(written))
		for i, s := range written {
			texts[i] = s.SQL
		}
		list, err := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, texts, nil)
		if err != nil {
			return err
		}
		const record = "insert into supabase_migrations.schema_migrations (version, name, statements) values ($1, " +
			"$2, $3) on conflict do nothing"
		steps = append(steps, ownStep(record, []byte(f.Version), []byte(f.Title), list))
	}
	return l.run(ctx, f, batches(f, steps))
}

// seed applies a file between BEGIN and COMMIT, as the CLI does.
func (l Loader) seed(ctx context.Context, f sqltext.File) error {
	_, adapted, err := Statements(l.Server, f.Shown, f.Text)
	if err != nil {
		return err
	}
	const record = "insert into supabase_migrations.seed_files (path, hash) values ($1, $2) on conflict do nothing"
	sum := fmt.Appendf(nil, "%x", sha256.Sum256([]byte(f.Text)))
	own := stepsOf(adapted)
	steps := slices.Concat([]step{ownStep("begin")}, own, []step{ownStep(record, []byte("supabase/"+f.Path), sum), ownStep("commit")})
	if slices.ContainsFunc(own, step.controlsTransaction) {
		return l.run(ctx, f, oneByOne(steps))
	}
	return l.run(ctx, f, [][]step{steps})
}

// lineOf finds the line that the server points at, else the statement's first.
func lineOf(err error, s sqltext.Statement) int {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || pgErr.Position < 1 || s.Line == 0 {
		return s.Line
	}
	runes := []rune(s.SQL)
	return s.Line + strings.Count(string(runes[:min(int(pgErr.Position)-1, len(runes))]), "\n")
}

// blame makes a server's error a *world.LoadError, unless the machine is at fault.
func blame(err error, file string, line int) error {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || strings.HasPrefix(pgErr.Code, "53") || strings.HasPrefix(pgErr.Code, "57P") {
		return fmt.Errorf("loading %s: %w", file, err)
	}
	message := fmt.Sprintf("%s (SQLSTATE %s)", pgErr.Message, pgErr.Code)
	for _, part := range [][2]string{{"detail", pgErr.Detail}, {"hint", pgErr.Hint}, {"in", pgErr.Where}} {
		if part[1] != "" {
			message += "\n  " + part[0] + ": " + part[1]
		}
	}
	return &world.LoadError{File: file, Line: line, Message: message, Cause: pgErr}
}
