package load

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// step is a statement to send. One that the loader adds to a file has no line.
type step struct {
	sqltext.Command
	written sqltext.Statement
	params  [][]byte
	head    string // see headOf
	refusal string // why it cannot be sent
}

func ownStep(sql string, params ...[]byte) step {
	return step{Command: sqltext.Command{Statement: sqltext.Statement{SQL: sql}}, params: params, head: headOf(sql)}
}

// headOf returns a statement's first tokens in lower case, with a space after each and no comments.
func headOf(sql string) string {
	const headTokens = 16
	var head []string
	for token := range sqltext.Tokens(sql) {
		if head = append(head, strings.ToLower(token[:min(len(token), 80)])); len(head) == headTokens {
			break
		}
	}
	return strings.Join(head, " ") + " "
}

func (s step) refused(shown string) *world.LoadError {
	line := s.Line
	if s.Meta != "" {
		line += strings.Count(s.SQL, "\n")
	}
	return &world.LoadError{File: shown, Line: line, Message: s.refusal}
}

var (
	transactionControl = regexp.MustCompile(`^(?:begin|start transaction|commit|end|abort|prepare transaction|rollback) `)
	toSavepoint        = regexp.MustCompile(`^rollback (?:work |transaction )?to `)
	// The statements that the Supabase CLI knows cannot run in a transaction. Any other fails there, and so here.
	outsideTransaction = regexp.MustCompile(
		`^(?:(?:create (?:unique )?index|drop index|reindex .*) concurrently|vacuum|cluster|alter system) `)
)

func (s step) controlsTransaction() bool {
	return transactionControl.MatchString(s.head) && !toSavepoint.MatchString(s.head)
}

// noTransaction, as a file's first line, has the Supabase CLI send each statement alone. Its diff engine writes it.
const noTransaction = "-- pg-delta: transaction=false"

// batches groups a file's steps. A batch is one transaction, unless it is within a BEGIN and a COMMIT.
func batches(f sqltext.File, mode Mode, steps []step) [][]step {
	firstLine, _, _ := strings.Cut(f.Text, "\n")
	controlled := slices.ContainsFunc(steps, step.controlsTransaction)
	switch {
	case mode == Autocommit, f.Path != "" && IsDump(f.Text):
		return oneByOne(steps)
	case mode == Block:
		if steps = slices.Concat([]step{ownStep("begin")}, steps, []step{ownStep("commit")}); controlled {
			return oneByOne(steps)
		}
		return [][]step{steps}
	case f.Path == "":
		// SQL that was never a file stands for a call of Supabase's API, which does not divide what it is sent.
		return [][]step{steps}
	case firstLine == noTransaction || controlled:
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

// Atomic reports whether a file that fails as a Transaction is sure to leave nothing of its work behind.
func Atomic(f sqltext.File) bool {
	steps, _ := Loader{}.steps(f) // if that fails, none of it runs
	// A file that is one DO block or one CALL can commit from within.
	commits := func(s step) bool {
		return slices.Contains(slices.Collect(sqltext.Tokens(strings.ToLower(s.SQL))), "commit")
	}
	return !f.Declared && len(batches(f, Transaction, append(steps, ownStep("")))) == 1 && !slices.ContainsFunc(steps, commits)
}
