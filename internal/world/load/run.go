package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// run sends a file's batches in turn, and stops at the first error that is neither mended nor skipped.
func (l Loader) run(ctx context.Context, f sqltext.File, batches [][]step) error {
	timed, cancel := context.WithTimeout(ctx, l.FileTimeout)
	defer cancel()
	send := l.pipeline
	if l.Psql = l.Psql || IsDump(f.Text); l.Psql || l.Skip != nil || l.MakeRole != nil || l.Mend != nil {
		send = l.stepwise
	}
	for _, steps := range batches {
		switch err := send(timed, f, steps); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && timed.Err() != nil:
			return &world.LoadError{File: f.Shown, Message: fmt.Sprintf("stopped after %s, the limit for one file", l.FileTimeout)}
		case err != nil:
			return err
		}
	}
	if l.inTransaction() {
		return &world.LoadError{File: f.Shown, Message: "the file has a BEGIN with no COMMIT, so its work would be lost"}
	}
	return nil
}

func (l Loader) inTransaction() bool { return l.Owner.PgConn().TxStatus() != 'I' }

// pipeline sends steps all at once, as the Supabase CLI does.
func (l Loader) pipeline(ctx context.Context, f sqltext.File, steps []step) error {
	var batch pgconn.Batch
	for _, s := range steps {
		batch.ExecParams(s.SQL, s.params, nil, nil, nil)
	}
	done, results := 0, l.Owner.PgConn().ExecBatch(ctx, &batch)
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil {
			done++
		}
	}
	switch err := results.Close(); {
	case err == nil:
		return nil
	case done < len(steps):
		return Blame(err, f.Shown, lineOf(err, steps[done].Statement))
	default:
		return Blame(err, f.Shown, 0)
	}
}

// stepwise sends steps one at a time, so that one can fail and be mended or skipped without undoing the others.
func (l Loader) stepwise(ctx context.Context, f sqltext.File, steps []step) error {
	// The transaction is ours to divide unless the file began it.
	ours := len(steps) > 1 && !l.inTransaction()
	if ours && !slices.ContainsFunc(steps, step.controlsTransaction) {
		steps = slices.Concat([]step{ownStep("begin")}, steps, []step{ownStep("commit")})
	}
	for _, s := range steps {
		fault, err := l.attempt(ctx, f, s)
		if err == nil && fault != nil && ours && (l.Psql || l.Skip != nil) && slices.Contains(needsCommit, fault.Cause.Code) {
			if err = l.pipeline(ctx, f, []step{ownStep("commit")}); err == nil {
				fault, err = l.attempt(ctx, f, s)
			}
			if err == nil {
				err = l.pipeline(ctx, f, []step{ownStep("begin")})
			}
		}
		switch {
		case err != nil:
			return err
		case fault == nil:
		// A COMMIT that fails takes with it statements that seemed to succeed.
		case l.Skip != nil && s.Line > 0 && !s.controlsTransaction() && l.Owner.PgConn().TxStatus() != 'E':
			l.skip(f, s, fault)
		default:
			if l.inTransaction() {
				_, _ = l.Owner.Exec(ctx, "rollback") // the fault is the thing to report
			}
			return fault
		}
	}
	return nil
}

// needsCommit are the SQLSTATEs of a statement that would work outside the file's transaction: one that cannot run in
// any, one that commits, and one that uses a new value of an enum.
var needsCommit = []string{"25001", "2D000", "55P04"}

var missingRole = regexp.MustCompile(`(?s)^role "(.*)" does not exist$`)

// attempt sends a step, and again for as long as something is done about its failure. A fault is the server's last refusal.
func (l Loader) attempt(ctx context.Context, f sqltext.File, s step) (fault *world.LoadError, err error) {
	const mostTries = 200 // a statement can name many roles
	var last *world.LoadError
	for range mostTries {
		if err = l.send(ctx, s); err == nil {
			return nil, nil
		}
		err = Blame(err, f.Shown, lineOf(err, s.Statement))
		if fault, _ = errors.AsType[*world.LoadError](err); fault == nil {
			return nil, err
		}
		if s.Line == 0 || s.controlsTransaction() || last != nil && last.Message == fault.Message {
			break
		}
		instead, err := l.mend(ctx, f, s, fault.Cause)
		if instead == nil || err != nil {
			return fault, err
		}
		line := s.Line
		s.Command, s.head, last = *instead, headOf(instead.SQL), fault
		s.Line = line
	}
	return fault, nil
}

func (l Loader) mend(ctx context.Context, f sqltext.File, s step, cause *pgconn.PgError) (*sqltext.Command, error) {
	if role := missingRole.FindStringSubmatch(cause.Message); role != nil && l.MakeRole != nil {
		if err := l.MakeRole(ctx, role[1]); err != nil {
			if _, refused := errors.AsType[*pgconn.PgError](err); refused { // a reserved name, say
				return nil, nil
			}
			return nil, err
		}
		return &s.Command, nil
	}
	if instead := mendDump(s, cause, l.Psql, IsDump(f.Text)); instead != nil {
		return instead, nil
	}
	canGrant := l.Psql && l.Admin != nil
	if canGrant && IsDump(f.Text) && cause.Message == "permission denied for schema public" && strings.HasPrefix(s.head, "create ") {
		return &s.Command, l.grant(ctx, "create on schema public") // which the role had as the owner of the database that was dumped
	}
	if l.Mend != nil {
		if instead, err := l.Mend(ctx, f, s.Command, cause); instead != nil || err != nil {
			return instead, err
		}
	}
	// Only a superuser may store a setting that no library has declared, and a dump has an application's own.
	if setting := customSetting.FindStringSubmatch(cause.Message); setting != nil && canGrant {
		return &s.Command, l.grant(ctx, "set on parameter "+pgx.Identifier(strings.Split(setting[1], ".")).Sanitize())
	}
	return nil, nil
}

// grant gives a privilege to the role that the file is acting as.
func (l Loader) grant(ctx context.Context, privilege string) error {
	var role string
	err := l.Owner.QueryRow(ctx, "select current_user::pg_catalog.text").Scan(&role)
	if err == nil {
		_, err = l.Admin.Exec(ctx, "grant "+privilege+" to "+pgx.Identifier{role}.Sanitize())
	}
	return err
}

var customSetting = regexp.MustCompile(`^permission denied to set parameter "(\w+(?:\.\w+)+|session_replication_role)"$`)

// outsideSavepoint matches what would end a savepoint around it, or is refused within one.
var outsideSavepoint = regexp.MustCompile(`^(?:savepoint|release|rollback|set transaction) `)

// send runs one step. If that fails, the transaction is as it was before.
func (l Loader) send(ctx context.Context, s step) error {
	guarded := l.inTransaction() && !s.controlsTransaction() && !outsideSavepoint.MatchString(s.head)
	if guarded {
		if _, err := l.Owner.Exec(ctx, "savepoint pgtrial_step"); err != nil {
			return err
		}
	}
	var err error
	if conn := l.Owner.PgConn(); s.Copy {
		_, err = conn.CopyFrom(ctx, strings.NewReader(s.Rows), s.SQL)
	} else {
		_, err = conn.ExecParams(ctx, s.SQL, s.params, nil, nil, nil).Close()
	}
	if !guarded {
		return err
	}
	end := "release pgtrial_step"
	if err != nil {
		end = "rollback to pgtrial_step; " + end
	}
	if _, endErr := l.Owner.Exec(ctx, end); endErr != nil {
		return fmt.Errorf("the session was lost: %s", errors.Join(err, endErr).Error())
	}
	return err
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
