package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/eval"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// Remember runs the SQL of each expectation kept, on a world that is as the eval starts it.
// In an eval with a rubric it runs the plain sql checks too, since one that holds already cannot stand in for a judge.
func (s *Site) Remember(ctx context.Context, w *world.World, f *eval.Folder) (err error) {
	s.Kept = map[string]access.Answer{}
	graded := slices.ContainsFunc(f.Checks, (*eval.Check).IsRubric)
	scope, lookup := new(access.Lab).Lookup(nil)
	for _, c := range f.Checks {
		sql := c.SQL.Expect.Kept
		if sql == "" && graded && c.SQL.Early && c.TestsWork() && c.SQL.Expect.MaxRead == 0 {
			sql, _ = scope.SQL(c.SQL.Query, lookup) // it was checked when it was read
		}
		if sql != "" && err == nil {
			s.Kept[c.ID], err = access.Peek(ctx, w, sql)
		}
	}
	return err
}

// kept compares the rows of a check's query with those that the starting database gave, in any order.
func (s *scoring) kept(ctx context.Context, c *eval.Check) verdict {
	before := s.Kept[c.ID]
	place := fmt.Sprintf("%s:%d: on the starting database, kept", s.eval.Folder.ChecksPath, c.SQL.Expect.Lines.Of("kept"))
	switch {
	case before.Refusal != nil:
		return unmeasured("%s fails: %s", place, before.Refusal.Message)
	case len(before.Rows) == 0:
		return unmeasured("%s gives no rows, so there is nothing to keep", place)
	case len(before.Rows) < before.Count:
		return unmeasured("%s gives more than the %d rows that can be compared", place, len(before.Rows))
	}
	now := s.lab.Query(ctx, nil, c.SQL.Query)
	got := answered(now, eval.Postgres, c.SQL.Query)
	if got.failure != "" {
		return failure(got, "as postgres: it failed: %s", got.failure)
	}

	lost, gained := lacking(before.Rows, now.Rows), lacking(now.Rows, before.Rows)
	var differences []string
	if lost != nil {
		differences = append(differences, fmt.Sprintf("it lacks %d of the %s at the start, such as %s", len(lost), count(before.Count, "row", "rows"), table.Cut(lost[0], 200)))
	}
	if gained != nil {
		differences = append(differences, fmt.Sprintf("it has %s that the start had not, such as %s", count(len(gained), "row", "rows"), table.Cut(gained[0], 200)))
	}
	if differences == nil && now.Count != before.Count { // more than were kept in memory
		differences = append(differences, fmt.Sprintf("it has %d rows, and the start had %d", now.Count, before.Count))
	}
	if differences != nil {
		return failure(got, "%s", strings.Join(differences, "; "))
	}
	return pass("%s, as at the start", count(now.Count, "row", "rows")).asGuard(c.SQL.Query == c.SQL.Expect.Kept)
}

// lacking lists, in order, the rows of have that other does not match one for one.
func lacking(have, other [][]*string) (rows []string) {
	spare := map[string]int{}
	for _, row := range other {
		spare[spec.String(row)]++
	}
	for _, row := range have {
		text := spec.String(row)
		if spare[text]--; spare[text] < 0 {
			rows = append(rows, text)
		}
	}
	slices.Sort(rows)
	return rows
}
