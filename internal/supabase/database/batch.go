package database

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// step is a statement to send. One that the loader adds to a file has no line.
type step struct {
	sqltext.Statement
	params [][]byte
	// head is its first tokens in lower case, with a space after each and no comments.
	head string
}

func ownStep(sql string, params ...[]byte) step {
	return step{Statement: sqltext.Statement{SQL: sql}, params: params}
}

func stepsOf(statements []sqltext.Statement) []step {
	const headTokens = 16
	steps := make([]step, len(statements))
	for i, s := range statements {
		var head []string
		for token := range sqltext.Tokens(s.SQL) {
			if head = append(head, strings.ToLower(token[:min(len(token), 80)])); len(head) == headTokens {
				break
			}
		}
		steps[i] = step{Statement: s, head: strings.Join(head, " ") + " "}
	}
	return steps
}

var (
	transactionControl = regexp.MustCompile(`^(?:begin|start transaction|commit|end|abort|prepare transaction|rollback) `)
	toSavepoint        = regexp.MustCompile(`^rollback (?:work |transaction )?to `)
	// The statements that the CLI knows cannot run in a transaction. Any other fails there, and so here.
	outsideTransaction = regexp.MustCompile(
		`^(?:(?:create (?:unique )?index|drop index|reindex .*) concurrently|vacuum|cluster|alter system) `)
)

func (s step) controlsTransaction() bool {
	return transactionControl.MatchString(s.head) && !toSavepoint.MatchString(s.head)
}

// noTransaction, as a file's first line, has the CLI send each statement alone. Its diff engine writes it.
const noTransaction = "-- pg-delta: transaction=false"

// batches groups a migration's steps as the Supabase CLI does. A batch is one transaction,
// unless it is within the file's own BEGIN and COMMIT.
func batches(f sqltext.File, steps []step) [][]step {
	firstLine, _, _ := strings.Cut(f.Text, "\n")
	switch {
	case f.Path == "":
		// The tool apply_migration stands for Supabase's API, which does not divide what it is sent.
		return [][]step{steps}
	case firstLine == noTransaction || slices.ContainsFunc(steps, step.controlsTransaction):
		return oneByOne(steps)
	}
	var all [][]step
	for len(steps) > 0 {
		n := slices.IndexFunc(steps, func(s step) bool { return outsideTransaction.MatchString(s.head) })
		if n < 0 {
			n = len(steps)
		}
		n = max(n, 1)
		all, steps = append(all, steps[:n]), steps[n:]
	}
	return all
}

func oneByOne(steps []step) [][]step { return slices.Collect(slices.Chunk(steps, 1)) }

// Atomic reports whether a file that fails is sure to leave nothing of its work behind.
func Atomic(f sqltext.File) bool {
	statements, _ := split(f.Shown, f.Text) // if it cannot be split, none of it runs
	// A file that is one DO block or one CALL can commit from within.
	commits := func(s sqltext.Statement) bool {
		return slices.Contains(slices.Collect(sqltext.Tokens(strings.ToLower(s.SQL))), "commit")
	}
	return !f.Declared && len(batches(f, append(stepsOf(statements), ownStep("")))) == 1 && !slices.ContainsFunc(statements, commits)
}

// run sends a file's batches in turn, and stops at the first error.
func (l Loader) run(ctx context.Context, f sqltext.File, batches [][]step) error {
	timed, cancel := context.WithTimeout(ctx, l.FileTimeout)
	defer cancel()
	for _, steps := range batches {
		done, err := l.send(timed, steps)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && timed.Err() != nil:
			return &world.LoadError{File: f.Shown, Message: fmt.Sprintf("stopped after %s, the limit for one file", l.FileTimeout)}
		case err != nil && done < len(steps):
			return blame(err, f.Shown, lineOf(err, steps[done].Statement))
		case err != nil:
			return blame(err, f.Shown, 0)
		}
	}
	if l.Owner.PgConn().TxStatus() != 'I' {
		return &world.LoadError{File: f.Shown, Message: "the file has a BEGIN with no COMMIT, so its work would be lost"}
	}
	return nil
}

// send pipelines steps, and returns how many of them succeeded.
func (l Loader) send(ctx context.Context, steps []step) (done int, err error) {
	var batch pgconn.Batch
	for _, s := range steps {
		batch.ExecParams(s.SQL, s.params, nil, nil, nil)
	}
	results := l.Owner.PgConn().ExecBatch(ctx, &batch)
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil {
			done++
		}
	}
	return done, results.Close()
}

var (
	psqlCommand = regexp.MustCompile(`^\\(?:[\pL_]+|\S?)`)
	// pg_dump writes these two lines around every dump. They guard psql, and mean nothing to a server.
	restrictLine = regexp.MustCompile(`^\\(?:un)?restrict[ \t]+[0-9A-Za-z]+[ \t\r]*(?:\n|$)`)
	inlineCopy   = regexp.MustCompile(`(?is)^copy\s.*\sfrom\s+stdin\b`)
)

// split is sqltext.Split for SQL that may have been written for psql. It leaves out the lines
// \restrict and \unrestrict. Anything else that only psql can run is a *world.LoadError in the file shown.
func split(shown, sql string) ([]sqltext.Statement, error) {
	var (
		kept    strings.Builder
		from    int // where the text that is not yet in kept starts
		refusal error
	)
	for at, token := range sqltext.PlacedTokens(sql) {
		if token != `\` {
			continue
		}
		kept.WriteString(sql[from:at])
		if line := restrictLine.FindString(sql[at:]); line != "" {
			from = at + len(strings.TrimSuffix(line, "\n"))
			continue
		}
		from = len(sql)
		refusal = &world.LoadError{File: shown, Line: textfile.Line(sql, at), Message: fmt.Sprintf(
			"%s is a command of psql and is not SQL, so the Supabase CLI cannot run it either", psqlCommand.FindString(sql[at:]))}
		break
	}
	if from > 0 {
		sql = kept.String() + sql[from:]
	}
	statements := sqltext.Split(sql)
	// The rows after a COPY have backslashes of their own, so the COPY is the thing to name.
	for _, s := range statements {
		if inlineCopy.MatchString(s.SQL) {
			return nil, &world.LoadError{File: shown, Line: s.Line,
				Message: "COPY FROM stdin needs psql, so the Supabase CLI cannot run it " +
					"either; write the rows as INSERT statements, as pg_dump --inserts does"}
		}
	}
	return statements, refusal
}
