// Package load runs a project's SQL files, for any world.Platform. It divides a file into statements and transactions,
// names the file and line of an error, and takes what pg_dump writes. It runs no program and reads no file.
package load

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// Loader runs files through Target.Owner. Every field but Target is optional, and so is Target.Admin.
type Loader struct {
	world.Target
	// Psql says that any file may have been written for psql. Otherwise only one for which IsDump holds may.
	Psql bool
	// Adapt rewrites a statement before it is sent.
	Adapt func(sql string) string
	// MakeRole is called when a statement fails for want of a role. The statement is then tried again.
	MakeRole func(ctx context.Context, name string) error
	// Mend is asked about any other statement that the server refuses. It returns what to try in its place, which may
	// be the same, or Nothing. With nil, the refusal stands.
	Mend func(ctx context.Context, f sqltext.File, s sqltext.Command, cause *pgconn.PgError) (instead *sqltext.Command, err error)
}

const nothing = "do $$ begin end $$"

// Nothing is what Mend returns to have a statement left out.
var Nothing = &sqltext.Command{Statement: sqltext.Statement{SQL: nothing}}

// Mode says how a file is divided into transactions. A dump is always sent as with Autocommit.
type Mode int

// The modes. In each, a file that has its own BEGIN or COMMIT is sent a statement at a time.
const (
	// Transaction is one for the file. A statement that cannot run in one, such as VACUUM, commits what came before it.
	Transaction Mode = iota
	// Block puts the file between BEGIN and COMMIT, whatever it holds.
	Block
	// Autocommit is one for each statement, as in psql.
	Autocommit
)

// Query is a statement of the platform's own, such as one that adds a file to a history. Its parameters are text.
type Query struct {
	SQL    string
	Params [][]byte
}

// File applies f and then the queries, which share its last transaction. A fault in f is a *world.LoadError.
func (l Loader) File(ctx context.Context, f sqltext.File, mode Mode, after ...Query) error {
	steps, err := l.steps(f)
	if err != nil {
		return err
	}
	for _, q := range after {
		steps = append(steps, ownStep(q.SQL, q.Params...))
	}
	return l.run(ctx, f, batches(f, mode, steps))
}

const resetSQL = "reset role; reset all"

// Reset undoes the settings that the last file made, such as an empty search path.
func (l Loader) Reset(ctx context.Context) error {
	_, err := l.Owner.Exec(ctx, resetSQL)
	return err
}

// Statements splits SQL that will be sent by other means than File, and adapts each statement. It uses no connection.
// Whatever needs psql is a *world.LoadError in the file shown.
func (l Loader) Statements(shown, sql string) (written, adapted []sqltext.Statement, err error) {
	for _, s := range l.prepare(sql, false) {
		if s.refusal != "" {
			return nil, nil, s.refused(shown)
		}
		written, adapted = append(written, s.written), append(adapted, s.Statement)
	}
	return written, adapted, nil
}

// steps prepares a file. Unless statements may be skipped, one that cannot be sent stops the file before any of it runs.
func (l Loader) steps(f sqltext.File) ([]step, error) {
	steps := l.prepare(f.Text, l.Psql || IsDump(f.Text))
	for _, s := range steps {
		if s.refusal != "" && l.Skip == nil {
			return nil, s.refused(f.Shown)
		} else if s.refusal != "" {
			l.skip(f, s, s.refused(f.Shown))
		}
	}
	steps = slices.DeleteFunc(steps, func(s step) bool { return s.refusal != "" })
	if IsDump(f.Text) {
		// A dump expects a session of its own, and empties the search path.
		for sql := range strings.SplitSeq(resetSQL, "; ") {
			steps = append(steps, ownStep(sql))
		}
	}
	return steps, nil
}

func (l Loader) skip(f sqltext.File, s step, fault *world.LoadError) {
	skipped := world.Skipped{Shown: f.Shown, Line: fault.Line, Error: summary(fault)}
	skipped.Path, skipped.Start, skipped.SQL = f.Path, s.written.Line, s.written.SQL
	if fault.Cause != nil {
		skipped.Code = fault.Cause.Code
	}
	l.Skip(skipped)
}

// summary is an error's message without its details, in one line.
func summary(fault *world.LoadError) string {
	message := fault.Message
	if fault.Cause != nil {
		message = fault.Cause.Message
	}
	message, _, _ = strings.Cut(message, "\n")
	return message
}

// Blame makes a server's error a *world.LoadError, unless the machine is at fault.
func Blame(err error, file string, line int) error {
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

//go:embed load.go batch.go run.go psql.go dump.go declared.go
var source embed.FS

// Hash identifies what a Loader does, for world.Description's BootstrapHash.
func Hash() string {
	h := sha256.New()
	entries, _ := source.ReadDir(".") // it is embedded
	for _, entry := range entries {
		text, _ := source.ReadFile(entry.Name())
		h.Write(text)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
