package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Fingerprint is equal for two databases that were made by the same SQL. It has up to three parts, joined by dots:
//
//  1. The objects and row counts that the first release covered. Its stored runs have only this part.
//  2. All objects, and how many rows the project's tables have: their values hold times and random ids.
//  3. If start is not nil, what has changed since. This is how passwords, sequences and rows' values count, without being hashed.
func Fingerprint(ctx context.Context, db Database, start *Snapshot) (string, error) {
	s, tables, err := readCatalog(ctx, db)
	if err == nil {
		err = readRows(ctx, db, slices.DeleteFunc(tables, func(t *table) bool { return !t.Own }), "")
	}
	if err != nil {
		return "", err
	}
	var lines []string
	for id, o := range s.objects {
		lines = append(lines, fmt.Sprintf("%s %q %t", o.line(id), o.details, o.secret != ""))
	}
	parts := []string{hash(s.firstPart()), hash(append(lines, s.rowCounts(func(string) bool { return true })...))}
	if start != nil {
		changes, err := start.Changes(ctx, db)
		if err != nil {
			return "", err
		}
		lines = nil
		for _, c := range changes {
			lines = append(lines, fmt.Sprintf("%s %s %q %q", c.How, c.Kind, c.Name, c.On))
		}
		parts = append(parts, hash(lines))
	}
	return strings.Join(parts, "."), nil
}

// SameFingerprint compares the parts that both fingerprints have.
func SameFingerprint(a, b string) bool {
	return strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b+".", a+".")
}

func hash(lines []string) string {
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

func (o *object) line(id identity) string {
	return fmt.Sprintf("%q %q %q %q", id, o.Owner, slices.Sorted(slices.Values(o.ACL)), o.Definition)
}

func (s *Snapshot) rowCounts(wanted func(schema string) bool) (lines []string) {
	for name, t := range s.tables {
		if schema, _, _ := strings.Cut(name, "."); t.Own && wanted(schema) {
			lines = append(lines, fmt.Sprintf("%q %d", name, t.content.All.Count))
		}
	}
	return lines
}
