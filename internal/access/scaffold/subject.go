package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// subject is a table that the first user can query.
type subject struct {
	*layout.Relation
	theirs *access.Row
	own    *access.Row // nil unless the user can see a row of their own
	shared bool        // the user can see the other's row too
}

func (s subject) sql() string {
	if s.Schema == "public" {
		return layout.Quote(s.Name)
	}
	return s.Quoted()
}

// noun returns the table as a user would speak of it.
func (s subject) noun() string {
	if s.Schema == "storage" {
		return "stored files"
	}
	return spaced(s.Name)
}

func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }

// which names a row in a prompt, as in "id 7".
func (s subject) which(row *access.Row) string {
	return s.handle() + " " + value.Text(row.Shown()[s.handle()])
}

// handle returns the column by which a task asks for a row.
func (s subject) handle() string {
	for _, c := range s.Columns {
		if len(s.Key) > 0 && c.Name == s.Key[0] || len(s.Key) == 0 && s.theirs.Owner != nil &&
			s.theirs.Shown()[c.Name] == s.theirs.Owner.ID {
			return c.Name
		}
	}
	return ""
}

func (s subject) where(row *access.Row) string {
	val := value.Text(row.Shown()[s.handle()])
	if _, err := strconv.Atoi(val); err != nil || s.Column(s.handle()).Type.Category != "N" {
		val = quote.SQL(val)
	}
	return fmt.Sprintf("from %s where %s = %s", s.sql(), layout.Quote(s.handle()), val)
}

// hidden returns a query for the most recognizable values of the other user's row, without its handle.
func (s subject) hidden() string {
	var columns []string
	for _, own := range []bool{true, false} {
		for _, c := range s.Columns {
			text := strings.ToLower(value.Text(s.theirs.Shown()[c.Name]))
			isOwn := slices.ContainsFunc(s.theirs.Tokens(), func(token string) bool { return strings.Contains(text, token) })
			key, _ := s.Reference(c.Name)
			if c.Name != s.handle() && c.Type.Category != "D" && len(columns) < 3 && isOwn == own &&
				(own || len(text) >= 8 && (key != nil || c.Type.Name == "uuid")) {
				columns = append(columns, layout.Quote(c.Name))
			}
		}
	}
	if columns == nil || s.shared {
		return ""
	}
	return "select " + strings.Join(columns, ", ") + " " + s.where(s.theirs)
}

// words returns a text column of the user's own row that holds a made-up word, or "".
func (s subject) words() string {
	best := ""
	for _, c := range s.Columns {
		text, _ := s.own.Shown()[c.Name].(string)
		if c.Type.Category == "S" && !slices.Contains(s.Key, c.Name) && slices.Contains(s.own.Tokens(), text) &&
			(best == "" || slices.ContainsFunc([]string{"body", "content", "desc", "message"}, func(hint string) bool {
				return strings.Contains(c.Name, hint)
			})) {
			best = c.Name
		}
	}
	return best
}

// count returns the number of rows that a sees, or -1 if a is refused.
func (w *writer) count(ctx context.Context, a *access.Actor, from string) int {
	answer := w.DB.Query(ctx, a, "select count(*) "+from)
	if len(answer.Rows) == 0 {
		return -1
	}
	n, _ := strconv.Atoi(*answer.Rows[0][0]) // it is a count
	return n
}

// subjects lists the tables that the user may query, the best for questions first.
func (w *writer) subjects(ctx context.Context) (subjects []subject) {
	for _, m := range w.Written {
		theirs := w.Markers.Row(m.Name, w.other.Name)
		if theirs == nil || m.Table == "storage.buckets" ||
			slices.ContainsFunc(subjects, func(s subject) bool { return s.Relation == theirs.Relation }) {
			continue
		}
		s := subject{Relation: theirs.Relation, theirs: theirs}
		if s.handle() == "" {
			continue
		}
		seen := w.count(ctx, w.self, s.where(theirs))
		if s.shared = seen > 0; seen < 0 {
			continue
		}
		if own := w.Markers.Row(m.Name, w.self.Name); own != theirs && own != nil && w.count(ctx, w.self, s.where(own)) > 0 {
			s.own = own
		}
		subjects = append(subjects, s)
	}
	// Tables with content come first, and membership tables last.
	rank := func(s subject) (rank int) {
		for _, good := range []bool{
			s.own != nil, !s.shared, s.Own, s.own != nil && s.words() != "", s.own != nil && s.own.Shown()[s.handle()] != w.self.ID,
		} {
			if rank *= 2; !good {
				rank++
			}
		}
		return rank
	}
	slices.SortStableFunc(subjects, func(a, b subject) int { return rank(a) - rank(b) })
	return subjects
}
