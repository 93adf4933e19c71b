package plain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/database"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/sqltext"
)

// loader applies files to one database, and then works out what the application is.
type loader struct {
	world.Target
	name   string // of the project
	stated tenancy.Stated
	admin  func(ctx context.Context, sql string) error // see super
	mended map[string]bool

	databaseOwners []string // whom the files name so; the statements themselves are left out
}

// Load implements world.Platform.
func (p Platform) Load(ctx context.Context, t world.Target) ([]string, error) {
	l := &loader{Target: t, name: p.Project.Name, stated: *p.Project.Plain, admin: func(ctx context.Context, sql string) error {
		_, err := t.Admin.Exec(ctx, sql)
		return err
	}}
	notes := database.Substituted(t.Server, p.Project.Files())
	_, err := l.apply(ctx, p.Project.Files())
	if err == nil {
		var says []string
		says, err = l.settle(ctx)
		notes = append(says, notes...)
	}
	if fault, ok := errors.AsType[*world.LoadError](err); ok {
		fault.Notes = slices.Concat(p.Project.Notes, notes, fault.Notes)
	} else if err == nil {
		_, _ = t.Owner.Exec(ctx, database.AnalyzeSQL) // statistics only improve plans
	}
	return notes, err
}

// Migrate applies p's files to a running, writable world of this platform, and returns how many succeeded. It then
// works out again what the application is. A fault in a file is a *world.LoadError.
func (p Platform) Migrate(ctx context.Context, w *world.World, more *project.Project, timeout time.Duration) (applied int, err error) {
	s, err := w.Session(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer s.End()
	l := &loader{
		Target: world.Target{Owner: s.Conn, Server: w.Server(), FileTimeout: timeout},
		name:   p.Project.Name, stated: *p.Project.Plain, admin: w.ExecAsSuperuser,
	}
	if applied, err = l.apply(ctx, more.Files()); err == nil {
		_, err = l.settle(ctx)
	}
	return applied, err
}

func (l *loader) apply(ctx context.Context, files []sqltext.File) (applied int, err error) {
	run := load.Loader{Target: l.Target, Psql: true, Adapt: adapter(l.Server), MakeRole: l.makeRole, Mend: l.mend}
	l.mended = map[string]bool{}
	for _, f := range files {
		for _, m := range ownsDatabase.FindAllStringSubmatch(sqltext.WithoutComments(f.Text), -1) {
			l.databaseOwners = append(l.databaseOwners, cmp.Or(m[1], strings.ToLower(m[2])))
		}
	}
	for _, name := range expectedRoles(files) {
		if err := l.makeRole(ctx, name); err != nil {
			return 0, err
		}
	}
	for i, f := range files {
		if f.Declared { // those come together, and are applied with the last of them
			if i+1 < len(files) && files[i+1].Declared {
				continue
			}
			first := slices.IndexFunc(files, func(f sqltext.File) bool { return f.Declared })
			if err := cmp.Or(run.Declared(ctx, files[first:i+1]), run.Reset(ctx)); err != nil {
				return first, err
			}
			continue
		}
		mode := load.Transaction
		if f.Autocommit {
			mode = load.Autocommit
		}
		if err := run.File(ctx, f, mode); err != nil {
			return i, err
		}
		if err := run.Reset(ctx); err != nil {
			return i, err
		}
	}
	return len(files), nil
}

// makeRole goes through the superuser, because a file may have taken another role than the owner's.
func (l *loader) makeRole(ctx context.Context, name string) error {
	if tenancy.Reserved(name) {
		return nil // the statement fails again
	}
	return l.super(ctx, "call _pgtrial.assume_role("+quote.SQL(name)+")")
}

// super runs SQL of ours as the superuser, and has the owner's session see what that did.
func (l *loader) super(ctx context.Context, sql string) error {
	if err := l.admin(ctx, sql); err != nil || l.Owner.PgConn().TxStatus() != 'T' {
		return err
	}
	// Within a transaction, a session learns of changes to the catalog only when it takes a new lock.
	_, err := l.Owner.Exec(ctx, "savepoint pgtrial_news; select from pg_catalog.pg_seclabel limit 0; "+
		"rollback to pgtrial_news; release pgtrial_news")
	return err
}

var (
	askedRole    = regexp.MustCompile(`(?i)\b(?:rolname|usename)\s*=\s*'([^']+)'|\bto_regrole\s*\(\s*'([^'"]+)'`)
	ownsDatabase = regexp.MustCompile(`(?i)\b(?:create|alter)\s+database\s[^;]*?\bowner\s*(?:to\s|=)?\s*(?:"([^"]+)"|(\w+))`)
	createsRole  = regexp.MustCompile(`(?i)\bcreate\s+(?:role|user|group)\b`)
)

// expectedRoles returns the roles that SQL grants to only if they exist. Without them it would load, and grant nothing.
func expectedRoles(files []sqltext.File) (names []string) {
	var created []string
	for _, f := range files {
		sql := sqltext.WithoutComments(f.Text)
		for _, m := range roleStatement.FindAllStringSubmatch(sql, -1) {
			if createsRole.MatchString(m[0]) {
				created = append(created, strings.Trim(m[1], `"`))
			}
		}
		if createsRole.MatchString(sql) || !strings.Contains(strings.ToLower(sql), "grant") {
			continue
		}
		for _, m := range askedRole.FindAllStringSubmatch(sql, -1) {
			names = append(names, m[1]+m[2])
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(created, name) })
}

var (
	deniedSetting   = regexp.MustCompile(`^permission denied to set parameter "([^"]+)"`)
	missingDatabase = regexp.MustCompile(`^database "(.+)" does not exist`)
	leakproof       = regexp.MustCompile(`(?i)\s(?:not\s+)?leakproof\b`)
	// These change nothing that a request can see.
	forOperators = regexp.MustCompile(`(?i)^(?:alter\s+system|(?:create|alter|drop)\s+(?:publication|subscription))\b`)
)

// mend deals with a statement that a superuser could have run.
func (l *loader) mend(ctx context.Context, f sqltext.File, s sqltext.Command, cause *pgconn.PgError) (*sqltext.Command, error) {
	const insufficientPrivilege = "42501"
	attempt := fmt.Sprint(f.Path, s.Line, cause.Message)
	if forOperators.MatchString(s.SQL) {
		return load.Nothing, nil
	} else if missing := missingDatabase.FindStringSubmatch(cause.Message); missing != nil && !l.mended[attempt] {
		// The loader renames the database in a statement of its own, and not within a DO block.
		l.mended[attempt] = true
		s.SQL = regexp.MustCompile(`(?i)(\bdatabase\s+)"?`+regexp.QuoteMeta(missing[1])+`("|\b)`).ReplaceAllString(s.SQL, "${1}postgres")
		return &s, nil
	} else if cause.Code != insufficientPrivilege || l.mended[attempt] {
		return nil, nil
	}
	l.mended[attempt] = true
	switch denied := deniedSetting.FindStringSubmatch(cause.Message); {
	case denied != nil && tenancy.IsCustom(denied[1]):
		return &s, l.super(ctx, "grant set on parameter "+pgx.Identifier(strings.Split(denied[1], ".")).Sanitize()+" to public")
	case strings.Contains(cause.Message, "leakproof"):
		s.SQL = leakproof.ReplaceAllString(s.SQL, " ")
		return &s, nil
	}
	return &s, l.adoptRoles(ctx) // one may have been made by SQL that the adapter could not read
}

func (l *loader) adoptRoles(ctx context.Context) error {
	return l.super(ctx, `do $$ declare r name; begin
		for r in select rolname from pg_roles where not pg_has_role('postgres', oid, 'usage') loop call _pgtrial.adopt_role(r); end loop;
	end $$`)
}
