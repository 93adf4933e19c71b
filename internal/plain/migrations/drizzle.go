package migrations

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"pgtrial/internal/base/textfile"
)

const drizzleJournal = "meta/_journal.json"

// drizzle reads the files that the journal lists, in its order. From version 1 there is no journal, and the layout is Prisma's.
func (r *reader) drizzle(dir string) error {
	read := r.prisma
	if r.exists(path.Join(dir, drizzleJournal)) {
		read = r.journal
	}
	if err := read(dir); err != nil {
		return err
	}
	for i, f := range r.source.Files {
		// A breakpoint ends a statement, with or without a semicolon. Drizzle cuts there before it reads comments,
		// so a comment that ends in one is left as it is.
		parts := strings.Split(f.Text, "--> statement-breakpoint")
		for j, part := range parts[:len(parts)-1] {
			if !strings.HasSuffix(strings.TrimSpace(part), ";") {
				parts[j] += ";"
			}
		}
		r.source.Files[i].Text = strings.Join(parts, "")
	}
	return nil
}

func (r *reader) journal(dir string) error {
	name := path.Join(dir, drizzleJournal)
	text, err := r.text(name)
	if err != nil {
		return err
	}
	var journal struct {
		Entries []struct{ Tag string }
	}
	if err := decodeJSON(r.shown(name), text, &journal); err != nil {
		return err
	}
	for _, entry := range journal.Entries {
		f, err := r.file(path.Join(dir, entry.Tag+".sql"))
		if err != nil {
			return fmt.Errorf("%s lists %q: %w", r.shown(name), entry.Tag, err)
		}
		f.Transaction = true
		r.add(named(f, entry.Tag))
	}
	files, _, err := r.list(dir)
	r.skipSQL(files, "Drizzle applies only what "+drizzleJournal+" lists")
	return err
}

func decodeJSON(shown, text string, into any) error {
	err := json.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", shown, textfile.Line(text, int(syntax.Offset)), err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %q cannot be a JSON %s", shown, textfile.Line(text, int(wrong.Offset)), wrong.Field, wrong.Value)
	} else if err != nil {
		return fmt.Errorf("%s: %w", shown, err)
	}
	return nil
}
