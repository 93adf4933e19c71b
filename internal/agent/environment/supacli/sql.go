package supacli

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
	"pgtrial/internal/world/workspace"
)

func init() {
	register("db query", command{
		run: (*call).query, database: true, operands: true, flags: func(f *pflag.FlagSet) { f.Bool("read-only", false, "") },
	})
	register("test db", command{run: (*call).test, database: true, operands: true})
}

func (k *call) query(ctx context.Context, operands []string) (err error) {
	sql := strings.Join(operands, " ")
	if k.file != "" {
		sql, err = k.read(k.file)
	} else if sql == "" {
		sql = k.stdin()
	}
	if err != nil {
		return err
	}
	if k.given("read-only") {
		sql = "set transaction read only; " + sql
	}
	on, err := k.target(false)
	if err != nil {
		return err
	}
	result, err := on.World().Execute(ctx, sql, k.Timeout, table.Limits{Rows: 1000, Bytes: 1 << 20})
	if err != nil {
		return err
	}
	switch rows := result.Table; {
	case rows == nil:
		k.say("%s", strings.Join(result.Tags, "\n"))
		return nil
	case k.output == "json":
		err = k.sayJSON(rows.Objects())
	case k.output == "csv":
		k.send("out", asCSV(rows))
	default:
		k.say("%s", rows.Markdown())
	}
	if result.Table.Truncated {
		k.warn("The result is cut short.")
	}
	return err
}

func asCSV(t *table.Table) string {
	var text strings.Builder
	records := [][]string{t.Columns}
	for _, row := range t.Rows {
		record := make([]string, len(row))
		for i, value := range row {
			record[i] = table.Text(value)
		}
		records = append(records, record)
	}
	_ = csv.NewWriter(&text).WriteAll(records) // a Builder takes everything
	return text.String()
}

// test runs pgTAP files as pg_prove would.
func (k *call) test(ctx context.Context, paths []string) error {
	on, err := k.target(false)
	if err != nil {
		return err
	}
	w := on.World()
	var installed bool
	if err := w.Inspect(ctx, &installed,
		"select to_json(exists (select from pg_available_extensions where name = 'pgtap'))"); err != nil {
		return ours(err)
	}
	if !installed {
		k.Recorder.Gap("supabase test db (this PostgreSQL has no pgTAP)")
		return errors.New("pgTAP is not installed here")
	}
	files, err := k.testFiles(paths)
	if err != nil {
		return err
	}
	failed := 0
	for _, file := range files {
		if trouble := k.prove(ctx, w, file); trouble != "" {
			failed++
			k.say("%s .. FAILED\n%s", file, trouble)
		} else {
			k.say("%s .. ok", file)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d files failed\nResult: FAIL", failed, len(files))
	}
	k.say("All tests successful.\nResult: PASS")
	return nil
}

func (k *call) testFiles(paths []string) (files []string, err error) {
	if len(paths) == 0 {
		paths = []string{localdev.Folder + "/tests"}
	}
	for _, given := range paths {
		top, err := workspace.Clean(strings.TrimPrefix(given, "/workspace/"))
		if err == nil {
			err = workspace.Walk(k.Workspace.FS(), top, func(name string, _ fs.FileInfo, err error) error {
				if ext := path.Ext(name); ext == ".sql" || ext == ".pg" {
					files = append(files, name)
				}
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	if files == nil {
		return nil, fmt.Errorf("there is no .sql file in %s", strings.Join(paths, " or "))
	}
	return files, nil
}

var (
	tapPlan = regexp.MustCompile(`(?m)^1\.\.(\d+)`)
	tapTest = regexp.MustCompile(`(?m)^(not )?ok \d+.*`)
)

// prove returns what is wrong with a file's run, or "".
func (k *call) prove(ctx context.Context, w *world.World, file string) string {
	text, err := textfile.Read(k.Workspace.FS(), file, file, 10<<20)
	tap := ""
	if err == nil {
		tap, err = k.tap(ctx, w, text)
	}
	tests, plan := tapTest.FindAllString(tap, -1), tapPlan.FindStringSubmatch(tap)
	switch {
	case err != nil:
		return tap + err.Error()
	case slices.ContainsFunc(tests, func(line string) bool {
		return strings.HasPrefix(line, "not ") && !strings.Contains(line, "# TODO")
	}):
		return tap
	case plan == nil || plan[1] != strconv.Itoa(len(tests)):
		return fmt.Sprintf("%sIt ran %d tests, and has no plan for that many.", tap, len(tests))
	}
	return ""
}

// tap returns all the values that sql's statements give, one to a line. As under
// the real CLI, pgTAP is there only for the test, unless the project has it.
func (k *call) tap(ctx context.Context, w *world.World, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, k.Timeout)
	defer cancel()
	statements, err := w.Statements(sql)
	if err != nil {
		return "", err
	}
	var had bool
	if err := w.Inspect(ctx, &had, "select to_json(exists (select from pg_extension where extname = 'pgtap'))"); err != nil {
		return "", err
	}
	if !had {
		if _, err := w.Execute(ctx, "create extension pgtap with schema extensions", k.Timeout,
			table.Limits{Rows: 1, Bytes: 100}); err != nil {
			return "", err
		}
		//nolint:errcheck // the test may have come to depend on the extension
		defer w.Execute(context.WithoutCancel(ctx), "drop extension pgtap", k.Timeout, table.Limits{Rows: 1, Bytes: 100})
	}
	session, err := w.Session(ctx, nil)
	if err != nil {
		return "", err
	}
	defer session.End()
	tap := &process.Output{Head: 1 << 20}
	for _, statement := range statements {
		rows := session.PgConn().ExecParams(ctx, statement.SQL, nil, nil, nil, nil)
		for rows.NextRow() {
			fmt.Fprintf(tap, "%s\n", bytes.Join(rows.Values(), []byte("|")))
		}
		if _, err := rows.Close(); err != nil {
			return tap.String(), fmt.Errorf("line %d: %w", statement.Line, err)
		}
	}
	return tap.String(), nil
}
