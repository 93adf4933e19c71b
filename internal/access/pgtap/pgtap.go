// Package pgtap writes a pgTAP suite that holds a project to the access that it gives today.
//
// The suite has the users and the rows of an audit as SQL, and asks who reaches which. Each expected answer comes from
// running that same SQL in another copy of the project, which needs no pgTAP.
package pgtap

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

//go:embed helpers.sql
var helpers string

const header = `-- Who can do what today, as "pgtrial access --format pgtap" measured it. Run it with "supabase test db".
-- It makes its own users and rows, and rolls everything back. A test fails when anyone reaches more rows, or fewer.
-- A row's label, such as "user_a 2", names its owner. After a change that you intend, write this file again.
`

// test is a question to the database. One with no SQL is skipped, for the reason in says.
type test struct{ section, sql, says string }

// Suite returns the suite's SQL. start gives a new writable world of the project, rows may be nil, and found is
// the project's audit.
func Suite(
	ctx context.Context, start func() (*world.World, error), o audit.Options, rows *sqltext.File, found *audit.Report,
) (string, error) {
	setup, tests, err := design(ctx, start, o, rows)
	if err != nil {
		return "", err
	}
	for _, s := range found.Skipped {
		for i, t := range tests {
			if slices.Contains(s.Affects, t.section) || t.section == wholeSchema && len(s.Affects) > 0 {
				tests[i].sql = "" // its answer here may not be that of the real database
			}
		}
	}
	answers, err := ask(ctx, start, setup, tests)
	if err != nil {
		return "", fmt.Errorf("the pgTAP suite could not be tried: %w", err)
	}
	var b strings.Builder
	b.WriteString(header)
	for _, s := range found.Skipped {
		fmt.Fprintf(&b, "-- Skipped %s. So is each test that depends on it.\n", comment(s.String()))
	}
	for _, f := range found.Findings {
		if f.IsFault() {
			fmt.Fprintf(&b, "-- It passes with this finding open: %s\n", comment(f.ID))
		}
	}
	fmt.Fprintf(&b, "\nbegin;\ncreate extension if not exists pgtap with schema extensions;\n\n%s\nselect plan(%d);\n",
		setup, len(tests))
	for i, t := range tests {
		if i == 0 || t.section != tests[i-1].section {
			fmt.Fprintf(&b, "\n-- %s\n", comment(t.section))
		}
		// In TAP, "# TODO" in a description would excuse a failure.
		if says := literal(comment(t.says)); t.sql == "" {
			fmt.Fprintf(&b, "select skip(%s, 1);\n", says)
		} else {
			fmt.Fprintf(&b, "select is(%s, %s, %s);\n", t.sql, literal(answers[i]), says)
		}
	}
	b.WriteString("\nselect * from finish();\nrollback;\n")
	return b.String(), nil
}

// spreadSQL moves the project's sequences on, so that a row that a trigger makes has no id of a developer's own rows.
const spreadSQL = `select setval(seqrelid, 1700000000) from pg_sequence
where seqincrement > 0 and 1700000000 between seqmin and seqmax - 1000000 and has_sequence_privilege(seqrelid, 'update')`

// design makes the users and the rows in a world, and returns SQL that makes them again, and the tests.
func design(
	ctx context.Context, start func() (*world.World, error), o audit.Options, rows *sqltext.File,
) (setup string, tests []test, err error) {
	w, err := start()
	if err != nil {
		return "", nil, err
	}
	defer w.Close()
	var epoch string
	if err := (world.Neutral{World: w}).Inspect(ctx, &epoch, "select to_json(pg_current_xact_id()::xid::text)"); err != nil {
		return "", nil, err
	}
	files := []sqltext.File{{Path: "sequences.sql", Text: spreadSQL}}
	if rows != nil {
		files = append(files, *rows)
	}
	if _, err := platform.Migrate(ctx, w, &project.Project{Seeds: files}, time.Hour); err != nil {
		return "", nil, err
	}
	o.Users = []string{}
	fixture, err := audit.Prepare(ctx, w, o)
	if err != nil {
		return "", nil, err
	}
	defer fixture.Close()
	d := &designer{Fixture: fixture, epoch: epoch}
	if err := d.readRows(ctx); err != nil {
		return "", nil, err
	}
	if setup, err = d.setup(ctx); err != nil {
		return "", nil, err
	}
	return setup, d.tests(ctx), fixture.Err()
}

// ask returns the answer to each test, as postgres gets it in a new world.
func ask(ctx context.Context, start func() (*world.World, error), setup string, tests []test) ([]string, error) {
	w, err := start()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	session, err := w.Session(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer session.End()
	if _, err := session.Conn.Exec(ctx, "begin;\n"+setup); err != nil {
		return nil, err
	}
	answers := make([]string, len(tests))
	for i, t := range tests {
		if t.sql != "" {
			if err := session.Conn.QueryRow(ctx, "select "+t.sql, pgx.QueryExecModeExec).Scan(&answers[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", t.says, err)
			}
		}
	}
	return answers, nil
}

// special are the characters that could end a comment or a block, or give a command to TAP's reader or to GitHub's runner.
func special(r rune) bool { return r == '#' || r == '$' || unicode.IsControl(r) }

func comment(text string) string {
	return strings.Map(func(r rune) rune {
		if special(r) {
			return '?'
		}
		return r
	}, text)
}

// literal quotes text on one line.
func literal(text string) string {
	if !strings.ContainsFunc(text, special) {
		return quote.SQL(text)
	}
	var b strings.Builder
	for _, r := range text {
		if special(r) || r == '\\' {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return "E" + quote.SQL(b.String())
}

func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = literal(text)
	}
	return array(quoted)
}

func array(items []string) string {
	if len(items) == 0 {
		return "'{}'::text[]"
	}
	return "array[" + strings.Join(items, ", ") + "]"
}
