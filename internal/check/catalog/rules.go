package catalog

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A rule is the file rules/NAME.sql. Its first line describes it, and its second
// names its subject. Its query can use what rules.sql defines, and returns the
// columns of a finding, with at least one row for each object that it examined.
//
//go:embed rules
var ruleFiles embed.FS

//go:embed rules.sql
var rulesSQL string

// Scope says what a rule looks at.
type Scope struct {
	Exposed []string // the schemas that the Data API serves
	// Only and Except hold names or globs, with or without a schema. A table's
	// name also stands for its policies, constraints and partitions, and a
	// function's for all of its signatures. An empty Only is everything.
	Only, Except []string
}

// Violation is one way in which one object breaks a rule.
type Violation struct {
	Object string
	Says   string // a sentence that names the object and the risk
}

// Result is what a rule found. If it examined nothing, a lack of violations proves nothing.
type Result struct {
	Examined   int
	Subject    string // what was examined, as a plural noun
	Violations []Violation
	Missing    []string // the entries of Only that match nothing that the rule examines
}

type finding struct {
	Object string   `json:"object"`
	Names  []string `json:"names"` // other names by which a Scope can select it
	Says   string   `json:"says"`  // empty if it keeps the rule
	// IfAlways, unless it is null, limits Says to when one of these conditions is always true.
	IfAlways []string `json:"if_always"`
}

// Rules returns the names of the rules, sorted.
func Rules() []string {
	entries, _ := fs.ReadDir(ruleFiles, "rules")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".sql")
	}
	return names
}

func readRule(name string) (description, subject, sql string) {
	text, err := ruleFiles.ReadFile("rules/" + name + ".sql")
	if err != nil {
		return "", "", ""
	}
	lines := strings.SplitN(string(text), "\n", 3)
	return strings.TrimPrefix(lines[0], "-- "), strings.TrimPrefix(lines[1], "-- Examines: "), lines[2]
}

// Describe says in a sentence what a rule asks for.
func Describe(rule string) string {
	description, _, _ := readRule(rule)
	return description
}

// Check applies a rule to the project's own objects.
func Check(ctx context.Context, db Inspector, rule string, s Scope) (Result, error) {
	_, subject, sql := readRule(rule)
	if sql == "" {
		return Result{}, fmt.Errorf("there is no rule %q; the rules are %s", rule, strings.Join(Rules(), ", "))
	}
	for _, pattern := range slices.Concat(s.Only, s.Except) {
		if _, err := path.Match(glob(pattern), ""); err != nil {
			return Result{}, fmt.Errorf("%q is not a name or a glob: %w", pattern, err)
		}
	}
	var findings []finding
	err := db.Inspect(ctx, &findings, strings.Replace(rulesSQL, "@rule@", sql, 1), list(s.Exposed), list(db.PlatformSchemas()))
	// A rule about buckets finds no table in a database without Storage.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || pgErr.Code != "42P01") {
		return Result{}, fmt.Errorf("checking %s: %w", rule, err)
	}

	result := Result{Subject: subject}
	for _, pattern := range s.Only {
		if !slices.ContainsFunc(findings, func(f finding) bool { return f.called(pattern) }) {
			result.Missing = append(result.Missing, pattern)
		}
	}
	examined := map[string]bool{}
	for _, f := range findings {
		if len(s.Only) > 0 && !slices.ContainsFunc(s.Only, f.called) || slices.ContainsFunc(s.Except, f.called) {
			continue
		}
		examined[f.Object] = true
		if f.Says != "" && (f.IfAlways == nil || slices.ContainsFunc(f.IfAlways, alwaysTrue)) {
			result.Violations = append(result.Violations, Violation{f.Object, f.Says})
		}
	}
	result.Examined, result.Violations = len(examined), slices.Compact(result.Violations)
	return result, nil
}

// Tables counts the project's own tables in the exposed schemas.
func Tables(ctx context.Context, db Inspector, exposed []string) (int, error) {
	result, err := Check(ctx, db, "rls-enabled", Scope{Exposed: exposed})
	return result.Examined, err
}

func (f finding) called(pattern string) bool {
	return slices.ContainsFunc(append([]string{f.Object}, f.Names...), func(name string) bool {
		matches, _ := path.Match(glob(pattern), strings.ReplaceAll(name, "/", "\x00"))
		return matches
	})
}

// glob escapes a pattern for path.Match, so that a slash and an array's brackets match themselves.
var glob = strings.NewReplacer("/", "\x00", "[]", `\[\]`).Replace
