package pull

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/world/sqltext"
)

// entry is one object of a dump, or its privileges or its comment. The settings at the top have no kind.
type entry struct {
	kind, schema, name, owner string
	sql                       []string
}

// dump runs pg_dump, which works in a read-only transaction.
func dump(ctx context.Context, program string, s source, c *catalog) ([]entry, error) {
	args := strings.Fields(`--schema-only --encoding=UTF8 --no-password --lock-wait-timeout=30000
		--no-subscriptions --no-security-labels --no-tablespaces --exclude-schema=_pgtrial`)
	for _, schema := range platformSchemas {
		if c.Supabase && !slices.Contains(sharedSchemas, schema) {
			args = append(args, "--exclude-schema="+schema)
		}
	}
	for _, table := range c.Unread {
		args = append(args, "--exclude-table="+table.quoted())
	}
	var out bytes.Buffer
	messages := &process.Output{Head: 2000}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = s.environment(), &out, messages
	exit, err := process.Run(ctx, cmd)
	switch {
	case err != nil:
		return nil, fmt.Errorf("running %s: %w", program, err)
	case exit != 0:
		return nil, dumpError(s, exit, messages.String())
	case !bytes.Contains(out.Bytes(), []byte("\n-- PostgreSQL database dump complete\n")):
		return nil, fmt.Errorf("the output of %s was cut short", program)
	}
	return parseDump(out.String()), nil
}

var dumpFailure = regexp.MustCompile(`(?m)^pg_dump: error: (?:query failed: )?(?:ERROR: +)?(.*)`)

func dumpError(s source, exit int, messages string) error {
	cause := strings.TrimSpace(messages)
	if m := dumpFailure.FindStringSubmatch(messages); m != nil {
		cause = m[1]
	}
	switch {
	case strings.HasPrefix(cause, "permission denied"):
		return usage.Errorf("pg_dump: %s. It reads no row, but it must be allowed to select from each table. "+
			"Log in as the tables' owner, or run: grant pg_read_all_data to %s", cause, pgx.Identifier{s.User}.Sanitize())
	case strings.Contains(cause, "timeout") && strings.Contains(messages, "LOCK TABLE"):
		return fmt.Errorf("pg_dump waited 30 seconds for a table of %s that another session has locked; try again later", s)
	}
	return fmt.Errorf("pg_dump could not read %s, and exited with %d: %s", s, exit, cause)
}

var entryHeader = regexp.MustCompile(`(?m)^-- Name: (.*); Type: ([A-Z ]+); Schema: (.*); Owner: (.*)$`)

// parseDump groups the statements of a script by the comments that pg_dump puts between them.
func parseDump(script string) []entry {
	entries := []entry{{}}
	lines := strings.Split(script, "\n")
	next := 0 // the first line after the last statement
	for _, c := range sqltext.Script(script) {
		between := strings.Join(lines[min(next, c.Line-1):c.Line-1], "\n")
		next = c.Line + strings.Count(c.SQL, "\n")
		if all := entryHeader.FindAllStringSubmatch(between, -1); all != nil {
			m := all[len(all)-1]
			entries = append(entries, entry{name: m[1], kind: m[2], schema: m[3], owner: m[4]})
		}
		// \restrict has a new key each time, and would make two pulls of one schema differ.
		if c.Meta == "" && !strings.HasPrefix(c.SQL, "SET default_table_access_method") {
			last := &entries[len(entries)-1]
			last.sql = append(last.sql, c.SQL)
		}
	}
	return entries
}

const identifier = `(?:"(?:[^"]|"")+"|[^\s".(]+)`

var subjectName = regexp.MustCompile(`^((?:[A-Z]+ )+)(` + identifier + `)`)

// subject returns the kind and the name of the object that e defines, or that it gives the privileges or the comment of.
func (e entry) subject() (kind, name string) {
	if m := subjectName.FindStringSubmatch(e.name); m != nil && (e.kind == "ACL" || e.kind == "COMMENT") {
		return strings.TrimSpace(m[1]), unquote(m[2])
	}
	if slices.Contains([]string{"FUNCTION", "PROCEDURE", "AGGREGATE"}, e.kind) {
		name, _, _ = strings.Cut(e.name, "(")
		return e.kind, name
	}
	return e.kind, e.name
}

func unquote(name string) string {
	if name[0] != '"' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}

func statements(entries []entry) (all []string) {
	for _, e := range entries {
		all = append(all, e.sql...)
	}
	return all
}

func owns(entries []entry, role string, kinds ...string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.owner == role && (kinds == nil || slices.Contains(kinds, e.kind)) })
}

var (
	foreignTable = regexp.MustCompile(`^(CREATE|ALTER|COMMENT ON) FOREIGN TABLE `)
	foreignPart  = regexp.MustCompile(`(?s)\nSERVER .*`)
	columnOption = regexp.MustCompile(`(?s)^ALTER FOREIGN TABLE .* ALTER COLUMN .* OPTIONS \(`)
)

// withoutOutside takes out all that reaches another server, and so may hold a password. A foreign table becomes an
// ordinary one, so that its views and grants still load.
func (w *writer) withoutOutside(entries []entry) (kept []entry) {
	var foreign []string
	for _, e := range entries {
		switch kind, name := e.subject(); kind {
		case "USER MAPPING", "SERVER", "FOREIGN SERVER", "FOREIGN DATA WRAPPER":
			continue
		case "EXTENSION": // only its owner may comment on one
			if e.kind != kind {
				continue
			}
		case "EVENT TRIGGER":
			if slices.Contains(w.EventTriggers, name) || strings.HasPrefix(name, "_pgtrial_") {
				continue
			}
		case "FOREIGN TABLE":
			if e.kind == kind {
				foreign = append(foreign, e.schema+"."+name)
				e.sql[0] = foreignPart.ReplaceAllString(e.sql[0], "")
			}
		}
		e.sql = slices.DeleteFunc(e.sql, columnOption.MatchString)
		for i, sql := range e.sql {
			e.sql[i] = foreignTable.ReplaceAllString(sql, "$1 TABLE ")
		}
		kept = append(kept, e)
	}
	w.noteOf("These foreign tables became ordinary tables, and their servers and user mappings were left out", foreign)
	return kept
}

// refreshSQL fills the materialized views, which cannot be read as pg_dump makes them.
func (w *writer) refreshSQL(entries []entry) (sql []string) {
	for _, e := range entries {
		if view := (object{e.schema, e.name}); e.kind == "MATERIALIZED VIEW" && !slices.Contains(w.Unpopulated, view) {
			sql = append(sql, "refresh materialized view "+view.quoted())
		}
	}
	return sql
}
