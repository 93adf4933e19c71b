package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// Subject is a table in which the second of two unrelated users has a row, as the first finds it.
type Subject struct {
	*layout.Relation
	Theirs *access.Row
	Mine   *access.Row // nil unless the user can see a row of their own
	Shared bool        // the user can see the other's row too
	Denied bool        // the user may not query it at all
}

// Named returns the table as SQL names it.
func (s Subject) Named() string {
	if s.Schema == "public" {
		return layout.Quote(s.Name)
	}
	return s.Quoted()
}

// Noun returns the table as a user would speak of it.
func (s Subject) Noun() string {
	if s.Schema == "storage" {
		return "stored files"
	}
	return spaced(s.Name)
}

func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }

// Which names a row in a prompt, as in "id 7".
func (s Subject) Which(row *access.Row) string {
	return s.Handle() + " " + value.Text(row.Shown()[s.Handle()])
}

// Handle returns the column by which a task asks for a row.
func (s Subject) Handle() string {
	for _, c := range s.Columns {
		if len(s.Key) > 0 && c.Name == s.Key[0] || len(s.Key) == 0 && s.Theirs.Owner != nil &&
			s.Theirs.Owner.Is(s.Theirs.Shown()[c.Name]) {
			return c.Name
		}
	}
	return ""
}

// Where returns the FROM and WHERE clauses that find a row.
func (s Subject) Where(row *access.Row) string {
	val := value.Text(row.Shown()[s.Handle()])
	if _, err := strconv.Atoi(val); err != nil || s.Column(s.Handle()).Type.Category != "N" {
		val = quote.SQL(val)
	}
	return fmt.Sprintf("from %s where %s = %s", s.Named(), layout.Quote(s.Handle()), val)
}

// hidden returns a query for the most recognizable values of the other user's row, without its handle.
func (s Subject) hidden() string {
	var columns []string
	for _, own := range []bool{true, false} {
		for _, c := range s.Columns {
			text := strings.ToLower(value.Text(s.Theirs.Shown()[c.Name]))
			isOwn := slices.ContainsFunc(s.Theirs.Tokens(), func(token string) bool { return strings.Contains(text, token) })
			key, _ := s.Reference(c.Name)
			if c.Name != s.Handle() && c.Type.Category != "D" && len(columns) < 3 && isOwn == own &&
				(own || len(text) >= 8 && (key != nil || c.Type.Name == "uuid")) {
				columns = append(columns, layout.Quote(c.Name))
			}
		}
	}
	if columns == nil || s.Shared {
		return ""
	}
	return "select " + strings.Join(columns, ", ") + " " + s.Where(s.Theirs)
}

// words returns a text column of the user's own row that holds a made-up word, or "".
func (s Subject) words() string { return WordsOf(s.Mine) }

// WordsOf returns a text column of a marker row that holds a made-up word, or "".
func WordsOf(row *access.Row) string {
	best := ""
	for _, c := range row.Relation.Columns {
		text, _ := row.Shown()[c.Name].(string)
		if c.Type.Category == "S" && !slices.Contains(row.Relation.Key, c.Name) && slices.Contains(row.Tokens(), text) &&
			(best == "" || IsProse(c.Name)) {
			best = c.Name
		}
	}
	return best
}

// IsProse reports whether a column's name suggests running text.
func IsProse(column string) bool {
	return slices.ContainsFunc([]string{"body", "content", "desc", "message"}, func(hint string) bool {
		return strings.Contains(column, hint)
	})
}

// count returns the number of rows that a sees, or -1 if a is refused.
func count(ctx context.Context, f *audit.Fixture, a *access.Actor, from string) int {
	answer := f.DB.Query(ctx, a, "select count(*) "+from)
	if len(answer.Rows) == 0 {
		return -1
	}
	n, _ := strconv.Atoi(*answer.Rows[0][0]) // it is a count
	return n
}

// Subjects lists the tables that have a row of the fixture's second user, the best for questions first.
func Subjects(ctx context.Context, f *audit.Fixture) (subjects []Subject) {
	self := f.Users.Actor(audit.Owner)
	for _, m := range f.Written {
		theirs := f.Markers.Row(m.Name, audit.Other)
		if theirs == nil || m.Table == "storage.buckets" ||
			slices.ContainsFunc(subjects, func(s Subject) bool { return s.Relation == theirs.Relation }) {
			continue
		}
		s := Subject{Relation: theirs.Relation, Theirs: theirs}
		if s.Handle() == "" {
			continue
		}
		seen := count(ctx, f, self, s.Where(theirs))
		s.Shared, s.Denied = seen > 0, seen < 0
		if own := f.Markers.Row(m.Name, self.Name); own != theirs && own != nil && count(ctx, f, self, s.Where(own)) > 0 {
			s.Mine = own
		}
		subjects = append(subjects, s)
	}
	// Tables with content come first, and membership tables last.
	rank := func(s Subject) (rank int) {
		for _, good := range []bool{
			s.Mine != nil, !s.Shared, s.Own, s.Mine != nil && s.words() != "", s.Mine != nil &&
				!self.Is(s.Mine.Shown()[s.Handle()]),
		} {
			if rank *= 2; !good {
				rank++
			}
		}
		return rank
	}
	slices.SortStableFunc(subjects, func(a, b Subject) int { return rank(a) - rank(b) })
	return subjects
}
