// Package pgdump reads a project's SQL file, which may be an archive that pg_dump --format=custom wrote. It needs no
// pg_restore, which reads only the archives of its own version and older.
package pgdump

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/textfile"
)

const magic = "PGDMP"

// IsArchive reports whether a file that starts with these bytes is an archive.
func IsArchive(start []byte) bool { return bytes.HasPrefix(start, []byte(magic)) }

// Read is textfile.Read, except that an archive comes back as the script that it stands for. The limit is on that script.
func Read(fsys fs.FS, name, shown string, limit int64) (string, error) {
	raw := archiveBytes(fsys, name, limit)
	if raw == nil {
		return textfile.Read(fsys, name, shown, limit)
	}
	entries, err := readArchive(raw, limit)
	if err != nil {
		return "", fmt.Errorf("%s: this archive of pg_dump cannot be read: %w; pg_restore --file=dump.sql writes it as SQL", shown, err)
	}
	return textfile.Decode(shown, script(entries))
}

// archiveBytes returns nil unless the file is an archive that can be read whole.
func archiveBytes(fsys fs.FS, name string, limit int64) []byte {
	f, err := fsys.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	start := make([]byte, len(magic))
	if _, err := io.ReadFull(f, start); err != nil || !IsArchive(start) {
		return nil
	}
	raw, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), f), limit+1))
	if err != nil || int64(len(raw)) > limit {
		return nil
	}
	return raw
}

// script writes the entries in the order of pg_restore: privileges come after the objects, and then what depends on privileges.
func script(entries []*entry) []byte {
	var passes [3]bytes.Buffer
	passes[0].WriteString("--\n-- PostgreSQL database dump\n--\n\nSET check_function_bodies = false;\nSET row_security = off;\n")
	for _, e := range entries {
		to := &passes[0]
		switch e.kind {
		case "DATABASE", "BLOB", "BLOBS", "BLOB METADATA":
			continue
		case "ACL", "DEFAULT ACL":
			to = &passes[1]
		case "EVENT TRIGGER", "MATERIALIZED VIEW DATA":
			to = &passes[2]
		}
		if strings.HasPrefix(e.tag, "LARGE OBJECT") {
			continue
		} else if strings.HasPrefix(e.tag, "EVENT TRIGGER ") { // a comment on one
			to = &passes[2]
		}
		fmt.Fprintf(to, "\n%s%s", e.definition, e.ownership())
		if e.rows != nil {
			fmt.Fprintf(to, "%s%s", e.copy, e.rows)
		}
	}
	return bytes.Join([][]byte{passes[0].Bytes(), passes[1].Bytes(), passes[2].Bytes()}, nil)
}

// owned are the kinds of entry that have an owner of their own, and can be given another by a role that is no superuser.
var owned = map[string]bool{
	"AGGREGATE": true, "COLLATION": true, "DOMAIN": true, "FOREIGN TABLE": true, "FUNCTION": true, "MATERIALIZED VIEW": true,
	"OPERATOR": true, "PROCEDURE": true, "SCHEMA": true, "SEQUENCE": true, "TABLE": true, "TYPE": true, "VIEW": true,
}

// ownership returns the statement that gives the entry's object to its owner, which an archive does not hold.
func (e *entry) ownership() string {
	if !owned[e.kind] || e.owner == "" {
		return ""
	}
	object := e.kind + " " + pgx.Identifier{e.schema, e.tag}.Sanitize()
	switch e.kind {
	case "SCHEMA":
		object = "SCHEMA " + pgx.Identifier{e.tag}.Sanitize()
	case "AGGREGATE", "FUNCTION", "OPERATOR", "PROCEDURE":
		// Only the statement that drops it has its arguments, quoted.
		object = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(e.drop), "DROP "), ";")
	}
	return fmt.Sprintf("ALTER %s OWNER TO %s;\n", object, pgx.Identifier{e.owner}.Sanitize())
}
