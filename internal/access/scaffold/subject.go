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
	"pgtrial/internal/access/spec"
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
		return audit.Quote(s.Name)
	}
	return audit.Quote(s.Schema, s.Name)
}

// noun is the table as a user would speak of it.
func (s subject) noun() string {
	if s.Schema == "storage" {
		return "stored files"
	}
	return strings.ReplaceAll(s.Name, "_", " ")
}

// handle is the column by which a row is asked for.
func (s subject) handle() string {
	for _, c := range s.Columns {
		if len(s.Key) > 0 && c.Name == s.Key[0] || len(s.Key) == 0 && s.theirs.Owner != nil && s.theirs.Shown()[c.Name] == s.theirs.Owner.ID {
			return c.Name
		}
	}
	return ""
}

func (s subject) where(row *access.Row) string {
	value := spec.String(row.Shown()[s.handle()])
	if _, err := strconv.Atoi(value); err != nil || s.Column(s.handle()).Type.Category != "N" {
		value = constant(value)
	}
	return fmt.Sprintf("from %s where %s = %s", s.sql(), audit.Quote(s.handle()), value)
}

// hidden is a query for the values of the other's row that say most, less the one that it is asked for by.
func (s subject) hidden() string {
	var columns []string
	for _, own := range []bool{true, false} {
		for _, c := range s.Columns {
			text := strings.ToLower(spec.String(s.theirs.Shown()[c.Name]))
			isOwn := slices.ContainsFunc(s.theirs.Tokens(), func(token string) bool { return strings.Contains(text, token) })
			key, _ := s.Reference(c.Name)
			if c.Name != s.handle() && c.Type.Category != "D" && len(columns) < 3 && isOwn == own && (own || len(text) >= 8 && (key != nil || c.Type.Name == "uuid")) {
				columns = append(columns, audit.Quote(c.Name))
			}
		}
	}
	if columns == nil || s.shared {
		return ""
	}
	return "select " + strings.Join(columns, ", ") + " " + s.where(s.theirs)
}

// words is a column of the user's own row that has a word of ours, or "".
func (s subject) words() string {
	best := ""
	for _, c := range s.Columns {
		text, _ := s.own.Shown()[c.Name].(string)
		if c.Type.Category == "S" && !slices.Contains(s.Key, c.Name) && slices.Contains(s.own.Tokens(), text) &&
			(best == "" || slices.ContainsFunc([]string{"body", "content", "desc", "message"}, func(hint string) bool { return strings.Contains(c.Name, hint) })) {
			best = c.Name
		}
	}
	return best
}

// count is -1 if a is refused.
func (w *writer) count(ctx context.Context, a *access.Actor, from string) int {
	answer := w.Query(ctx, a, "select count(*) "+from)
	if len(answer.Rows) == 0 {
		return -1
	}
	n, _ := strconv.Atoi(*answer.Rows[0][0]) // it is a count
	return n
}

// subjects lists the tables that the user may query, the best for questions first.
func (w *writer) subjects(ctx context.Context) (subjects []subject) {
	for _, m := range w.Markers {
		theirs := w.Row(m.Name, w.other.Name)
		if theirs == nil || m.Table == "storage.buckets" || slices.ContainsFunc(subjects, func(s subject) bool { return s.Relation == theirs.Relation }) {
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
		if own := w.Row(m.Name, w.self.Name); own != theirs && own != nil && w.count(ctx, w.self, s.where(own)) > 0 {
			s.own = own
		}
		subjects = append(subjects, s)
	}
	// Tables of content first, and lists of who belongs last.
	rank := func(s subject) (rank int) {
		for _, good := range []bool{s.own != nil, !s.shared, s.Own, s.own != nil && s.words() != "", s.own != nil && s.own.Shown()[s.handle()] != w.self.ID} {
			if rank *= 2; !good {
				rank++
			}
		}
		return rank
	}
	slices.SortStableFunc(subjects, func(a, b subject) int { return rank(a) - rank(b) })
	return subjects
}
