package pgtap

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// designer makes one suite from the rows that were written to a world after epoch.
type designer struct {
	*audit.Fixture
	epoch  string
	tables []*layout.Relation // that rows may have been made in
	rows   map[*layout.Relation][]*row
}

type row struct {
	owner, label string
	marks        []string
	values       map[string]*string // as PostgreSQL prints them; nil is NULL
}

func (r *row) text(column string) string { return *cmp.Or(r.values[column], new("")) }

// copied are the columns whose values the suite has. Auth's password hashes are not among them.
func copied(t *layout.Relation) []*layout.Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *layout.Column) bool {
		return c.Generated || !t.Own && c.Name == "encrypted_password"
	})
}

func identifier(name string) string { return pgx.Identifier{name}.Sanitize() }

func (d *designer) readRows(ctx context.Context) error {
	d.rows = map[*layout.Relation][]*row{}
	for _, t := range d.Layout.Relations {
		platform := slices.Contains([]string{"auth.users", "storage.buckets", "storage.objects"}, t.String())
		if !t.Table() || t.Partition || len(copied(t)) == 0 || !t.Own && !platform {
			continue
		}
		d.tables = append(d.tables, t)
		var texts []string
		for _, c := range copied(t) {
			texts = append(texts, identifier(c.Name)+"::text")
		}
		only := map[string]string{"r": "only"}[t.Kind] // rows of a table that inherits from it are that table's
		sql := fmt.Sprintf("select %s from %s %s where age(xmin) < age(%s::xid) order by age(xmin) desc, ctid",
			strings.Join(texts, ", "), only, t.SQL(), quote.SQL(d.epoch))
		answer := d.DB.Query(ctx, nil, sql)
		if answer.Refusal != nil {
			return fmt.Errorf("reading the rows that were made in %s: %w", t, answer.Refusal)
		}
		counts := map[string]int{}
		for _, values := range answer.Rows {
			r := &row{values: map[string]*string{}}
			for i, c := range copied(t) {
				r.values[c.Name] = values[i]
			}
			d.recognize(t, r)
			counts[r.owner]++
			r.label = fmt.Sprint(r.owner, " ", counts[r.owner])
			d.rows[t] = append(d.rows[t], r)
		}
		slices.SortStableFunc(d.rows[t], func(a, b *row) int { return cmp.Compare(a.owner, b.owner) })
	}
	return d.Err()
}

// recognize finds a row's owner and its marks.
func (d *designer) recognize(t *layout.Relation, r *row) {
	const shortestMark = 8 // a shorter value could be in any reply by chance
	r.owner = "row"
	for _, c := range slices.Backward(t.Columns) {
		if i := slices.IndexFunc(d.Users.Actors, func(a *access.Actor) bool { return a.ID != "" && a.ID == r.text(c.Name) }); i >= 0 {
			r.owner = d.Users.Actors[i].Name
		}
	}
	for _, known := range d.Known(t) {
		differs := func(column string) bool { return value.Text(known.Stored()[column]) != r.text(column) }
		if len(t.Key) > 0 && !slices.ContainsFunc(t.Key, differs) || len(t.Key) == 0 && len(known.Tokens()) > 0 &&
			strings.Contains(value.Text(r.values), known.Tokens()[0]) {
			if r.marks = slices.Clone(known.Tokens()); known.Owner != nil {
				r.owner = known.Owner.Name
			}
		}
	}
	if len(t.Key) == 1 && t.Column(t.Key[0]).Default {
		r.marks = append(r.marks, r.text(t.Key[0]))
	}
	text := strings.ToLower(value.Text(r.values))
	r.marks = slices.DeleteFunc(r.marks, func(mark string) bool {
		return len(mark) < shortestMark || !strings.Contains(text, strings.ToLower(mark))
	})
	r.marks = slices.Compact(slices.Sorted(slices.Values(r.marks)))
}

// setup returns the SQL that comes before the tests.
func (d *designer) setup(ctx context.Context) (string, error) {
	var b strings.Builder
	b.WriteString(helpers + "\n")
	for _, a := range d.Users.Actors {
		claims := map[string]any{"role": a.Role}
		if a.Claims != "" {
			decoder := json.NewDecoder(strings.NewReader(a.Claims))
			decoder.UseNumber()
			if err := decoder.Decode(&claims); err != nil {
				return "", fmt.Errorf("the token of %s: %w", a.Name, err)
			}
		}
		fmt.Fprintf(&b, "-- %s\ninsert into pgtrial_personas values (%s, %s, %s);\n",
			comment(a.Name+": "+d.Cast.Persona(a).Is), literal(a.Name), literal(a.Role), literal(value.Text(claims)))
	}
	b.WriteString("\n-- What the project's triggers made is among these rows, so those are off meanwhile.\n" +
		"set local session_replication_role = replica;\ndo $made$ begin\n")
	now := time.Now()
	for _, t := range d.tables {
		for _, r := range d.rows[t] {
			var names, items []string
			for _, c := range copied(t) {
				if r.values[c.Name] != nil || c.Default && t.Own {
					names, items = append(names, c.Name), append(items, d.expression(ctx, t, c, r, now))
				}
			}
			if len(names) == 0 {
				names, items = []string{copied(t)[0].Name}, []string{"null"}
			}
			fmt.Fprintf(&b, "perform pg_temp.make(%s, %s, %s,\n  %s,\n  %s);\n",
				literal(t.Quoted()), literal(r.label), literals(r.marks), literals(names), array(items))
		}
	}
	b.WriteString("end $made$;\nset local session_replication_role = origin;\nset local storage.allow_delete_query = 'true';\n")
	return b.String(), d.Err()
}

// expression returns SQL for the text of a value, such that it means the same on another day and in another copy of the project.
func (d *designer) expression(ctx context.Context, t *layout.Relation, c *layout.Column, r *row, now time.Time) string {
	if r.values[c.Name] == nil {
		return "null"
	}
	text := r.text(c.Name)
	// An invitation that had a week left still has. A partition's bounds do not move, so its rows stay where they are.
	const near = 400 * 24 * time.Hour
	for _, format := range []string{"2006-01-02 15:04:05.999999Z07", "2006-01-02 15:04:05.999999", time.DateOnly} {
		at, err := time.Parse(format, text)
		if err != nil || c.Type.Category != "D" || t.Kind == "p" || at.Sub(now).Abs() > near {
			continue
		} else if format == time.DateOnly {
			return fmt.Sprintf("(current_date + %d)::text", int(at.Sub(now.UTC().Truncate(24*time.Hour)).Hours()/24))
		}
		return fmt.Sprintf("(now() + '%.6f s')::text", at.Sub(now.Truncate(time.Microsecond)).Seconds())
	}
	if lookup := d.lookup(ctx, t, c, text); lookup != "" {
		return lookup
	}
	return literal(text)
}

// lookup returns a query for a reference to a row that the project came with, whose id may differ each time that it is
// loaded. It finds the row by the first other column of text that tells it apart, and is "" if there is none.
func (d *designer) lookup(ctx context.Context, t *layout.Relation, c *layout.Column, text string) string {
	key, to := t.Reference(c.Name)
	if key == nil || c.Type.Name != "uuid" ||
		slices.ContainsFunc(d.rows[key.Target], func(r *row) bool { return r.text(to) == text }) {
		return ""
	}
	for _, name := range key.Target.Columns {
		if name.Type.Category != "S" && name.Type.Category != "E" {
			continue
		}
		const alike = "select %[1]s::text from %[2]s where %[1]s = (select %[1]s from %[2]s where %[3]s = %[4]s)"
		found := d.DB.Texts(ctx, fmt.Sprintf(alike, identifier(name.Name), key.Target.SQL(), identifier(to), quote.SQL(text)))
		if len(found) == 1 {
			return fmt.Sprintf("(select %s::text from %s where %s = %s limit 1)",
				layout.Quote(to), key.Target.Quoted(), layout.Quote(name.Name), literal(found[0]))
		}
	}
	return ""
}
