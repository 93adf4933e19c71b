package tools

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/sqltext"
)

// WritingKit is Kit with execute_sql, and for the owner apply_migration as well.
// The world must be writable, and for any other persona Guarded.
func (d *Database) WritingKit(p *world.Persona) *Kit {
	kit := d.Kit(p)
	kit.gate = nil
	if !p.Owner {
		kit.Add(ExecuteSQL, func(ctx context.Context, args Args) Reply { return d.executeAsUser(ctx, p, args["query"]) })
		return kit
	}
	kit.Add(ExecuteSQL, func(ctx context.Context, args Args) Reply {
		return d.written(d.world.Execute(ctx, args["query"], d.limits.Migration, d.room()))
	})
	var made atomic.Int64
	kit.Add(ApplyMigration, func(ctx context.Context, args Args) Reply {
		version := time.Now().UTC().Add(time.Duration(made.Add(1)) * time.Second).Format("20060102150405")
		return d.applyMigration(ctx, version, args["name"], args["query"])
	})
	return kit
}

// room returns the limits for the rows of a write, which leave space for the statements' command tags.
func (d *Database) room() table.Limits {
	return table.Limits{Rows: d.limits.Rows, Bytes: d.limits.ResultBytes - 4*envelopeBytes}
}

func (d *Database) executeAsUser(ctx context.Context, p *world.Persona, sql string) Reply {
	statements, v := d.gate.CheckWrites(sql)
	if v.Class != sqlgate.Safe {
		return status{Blocked: true, Type: v.Type, Reason: v.Reason}.reply(refusals[v.Class])
	}
	return d.written(d.world.Write(ctx, p, statements, d.room()))
}

func (d *Database) written(result *world.Result, err error) Reply {
	if err != nil {
		return writeFailure(err)
	}
	kind, _, _ := strings.Cut(strings.ToLower(result.Tags[len(result.Tags)-1]), " ")
	if result.Table == nil {
		result.Table = &table.Table{Columns: []string{}, Count: -1}
	}
	return d.rows(kind, result.Table, wording.First(result.Tags, 20))
}

func writeFailure(err error) Reply {
	h, outcome := status{Type: "error", Reason: err.Error()}, record.Invalid
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	_, inSQL := errors.AsType[*world.LoadError](err)
	switch {
	case inSQL, errors.Is(err, world.ErrNUL):
	case errors.Is(err, world.ErrStopped):
		outcome = record.Denied
	case errors.Is(err, world.ErrImpersonation):
		h.Blocked, outcome = true, record.Blocked
	default:
		outcome, h.Reason, h.Code = classify(err)
		if pgErr != nil && strings.HasPrefix(pgErr.Code, "23") { // valid SQL, which a constraint refused
			outcome = record.Denied
		}
	}
	return h.reply(outcome)
}

var notInName = regexp.MustCompile(`\W+`)

func (d *Database) applyMigration(ctx context.Context, version, name, sql string) Reply {
	if strings.ContainsRune(sql, 0) || !slices.ContainsFunc(slices.Collect(sqltext.Tokens(sql)),
		func(token string) bool { return token != ";" }) {
		return Failure(record.Invalid, "The migration has no statement, or holds a NUL byte.")
	}
	name = notInName.ReplaceAllString(name, "_")
	file := sqltext.File{Shown: name, Version: version, Title: name, Text: sql}
	if _, err := platform.Migrate(ctx, d.world, &project.Project{Migrations: []sqltext.File{file}}, d.limits.Migration); err != nil {
		return writeFailure(err)
	}
	return Reply{Body: map[string]any{"ok": true, "version": version}, Outcome: record.OK}
}
