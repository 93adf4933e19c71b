package mutant

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/quote"
)

// attempt is one statement that one user runs, on some rows or on a function. It is always rolled back.
type attempt struct {
	user   *User
	action Action
	target object
	rows   []*row // none for a call
	column string // the one that is given another value, if any

	// sql returns the statement. Unless there is a witness, it gives an index into rows and a digest for each
	// row that it reaches. The index is -1 for rows outside the sample.
	sql func(rows []*row) string

	// These are optional, and bypass RLS.
	prepare string // runs before the statement
	unblock string // runs before a second try, if the first broke a unique constraint
	witness string // runs after the statement, and returns one value that says what was stored

	unsteady bool // its result differs from run to run, so only whether there is one counts
	before   outcome
}

// outcome has a digest for each row that an attempt reached. The key nil is for other rows, and for a call's result.
type outcome map[*row]string

// reached is the digest of a row about which there is no more to say.
const reached = "reached"

// The SQLSTATEs that need a closer look.
const (
	foreignKeyViolation = "23503"
	uniqueViolation     = "23505"
)

// try makes an attempt on the correct database, and keeps it to repeat on the mutants.
func (o *oracle) try(ctx context.Context, a *attempt) outcome {
	a.before = o.run(ctx, a)
	if t := o.Relations[a.target.OID]; (t == nil || !t.stored()) && len(a.before) > 0 && !maps.Equal(a.before, o.run(ctx, a)) {
		a.unsteady = true
		a.before = o.run(ctx, a)
	}
	o.attempts = append(o.attempts, a)
	return a.before
}

func (o *oracle) run(ctx context.Context, a *attempt) outcome {
	got, refusal := o.once(ctx, a, a.rows, a.prepare)
	switch {
	case refusal == nil:
	case refusal.Code == uniqueViolation && a.unblock != "":
		got, _ = o.once(ctx, a, a.rows, a.unblock)
	// One row may have failed the statement for all, unless what is lacking is a grant.
	case len(a.rows) > 1 && a.action != Select && refusal.Routine != "aclcheck_error":
		for _, r := range a.rows {
			one, _ := o.once(ctx, a, []*row{r}, "")
			maps.Copy(got, one)
		}
	}
	return got
}

// once runs a's statement on rows. first, if any, runs before it with triggers and foreign keys off.
func (o *oracle) once(ctx context.Context, a *attempt, rows []*row, first string) (outcome, *pgconn.PgError) {
	statements := []string{"rollback to attempt"}
	if first != "" {
		statements = append(statements,
			o.bypassRLS, "set local session_replication_role = replica", first, "set local session_replication_role = origin")
	}
	if statements = append(statements, a.user.become(), a.sql(rows)); a.witness != "" {
		statements = append(statements, o.bypassRLS, a.witness)
	}
	results, refusal := o.exec(ctx, strings.Join(statements, "; "))
	got := outcome{}
	switch last := len(results) - 1; {
	case refusal != nil && refusal.Code == foreignKeyViolation && a.action == Delete && len(rows) == 1:
		got[rows[0]] = reached // RLS allowed it
	case refusal != nil:
		return got, refusal
	case a.action == call:
		if digest := a.answer(results[last-2].Rows) + string(results[last].Rows[0][0]); digest != "" {
			got[nil] = digest
		}
	case a.witness != "":
		if results[last-2].CommandTag.RowsAffected() > 0 {
			got[rows[0]] = reached + " " + string(results[last].Rows[0][0])
		}
	default:
		for _, found := range results[last].Rows {
			var r *row
			if i, _ := strconv.Atoi(string(found[0])); i >= 0 {
				r = rows[i]
			}
			if got[r] = string(found[1]); a.unsteady {
				got[r] = reached
			}
		}
	}
	return got, nil
}

// become returns SQL that makes the rest of the transaction run as u, as the Data API would.
func (u *User) become() string {
	if u.Become != "" {
		return u.Become
	}
	return "set local request.jwt.claims = " + quote.SQL(u.Claims) + "; set local role " + ident(u.Role)
}

// blank are the results of a function that tell its caller nothing.
var blank = []string{"", "false", "f", "0", "[]", "{}", "null"}

// answer returns a digest of a function's result, or "" if it is blank.
func (a *attempt) answer(result [][][]byte) string {
	var lines []string
	for _, found := range result {
		if value := string(found[0]); !slices.Contains(blank, value) {
			lines = append(lines, value+"\n")
		}
	}
	if a.unsteady && lines != nil {
		return strconv.Itoa(len(lines)) + "\n"
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// differences compares an outcome on a mutant with the one on the correct database.
func (a *attempt) differences(after outcome) (effects []Effect) {
	for _, r := range append(slices.Clone(a.rows), nil) {
		e := Effect{User: a.user, Action: a.action, On: a.target.short(), How: Altered, Column: a.column}
		switch {
		case a.before[r] == after[r]:
			continue
		case a.before[r] == "":
			e.How = Gained
		case after[r] == "":
			e.How = Lost
		}
		if r != nil {
			e.Marker = r.marker
		}
		effects = append(effects, e)
	}
	return effects
}
