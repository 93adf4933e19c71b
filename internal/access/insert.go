package access

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/base/value"
)

// draft is a row to insert. The values that are not given are chosen, and chosen again each time that the table refuses
// them, so that any columns, checks and triggers can be satisfied.
type draft struct {
	relation *layout.Relation
	owner    *Actor // whose claims are set; nil for none
	unsigned bool   // the claims are not set after all
	given    object
	wanted   []string // columns that should get a value even if they are optional
	depth    int      // how many child rows are waiting for this one

	options map[string][]option // for each column that is not given
	chosen  map[string]int      // an index into options
}

// option is one way to fill a column. The zero value leaves the column out.
type option struct {
	sample int // its place in sample.For, from 1
	value  func() (any, bool)
}

// insertion is a row that was written.
type insertion struct {
	sent    object
	samples map[string]int // the columns that came from sample.For, and their places
	tokens  []string
	shown   object // as its relation returned it
	wrote   map[*layout.Relation][]object
}

// insert writes d as postgres. If it cannot, it returns the error of the try that got furthest, and what that try sent.
func (m *Markers) insert(ctx context.Context, d *draft) (*insertion, *pgconn.PgError) {
	m.offer(ctx, d)
	searches := map[string]func() ([]int, bool){}
	var first *insertion
	var firstErr *pgconn.PgError
	const mostTries = 120
	for range mostTries {
		row := d.fill()
		pgErr := m.commit(ctx, d, row, d.insertSQL(row.sent))
		key := d.conflict(pgErr, row.sent)
		if key != nil && m.users.options.Derived && slices.ContainsFunc(m.byTable[d.relation],
			func(r *Row) bool { return hasAll(r.stored, key) }) {
			return row, pgErr // that row is another marker's
		}
		if key != nil { // a trigger made the row already, as it does a profile
			// Update that row. If that fails, try again and leave the foreign keys that were not given as they are.
			free := maps.Clone(row.sent)
			maps.DeleteFunc(free, func(column string, _ any) bool {
				_, given := d.given[column]
				key, _ := d.relation.Reference(column)
				return key != nil && !given
			})
			for _, values := range distinct([]object{row.sent, free}) {
				if pgErr != nil && m.commit(ctx, d, row, d.updateSQL(values, key)) == nil && row.shown != nil {
					pgErr, row.sent = nil, values
					maps.DeleteFunc(row.samples, func(column string, _ int) bool { return values[column] == nil })
				}
			}
		}
		if pgErr == nil || m.db.err != nil {
			return row, nil
		}
		suspects := d.suspects(pgErr, row.sent)
		signature := pgErr.Code + pgErr.ConstraintName + pgErr.ColumnName + strings.Join(suspects, ",")
		if searches[signature] == nil {
			first, firstErr = row, pgErr // a new kind of error means that the insert got further
			var sizes []int
			for _, name := range suspects {
				sizes = append(sizes, len(d.options[name]))
			}
			next, stop := iter.Pull(sample.Choices(sizes))
			defer stop()
			searches[signature] = next
		}
		for moved := false; !moved; {
			choice, ok := searches[signature]()
			if !ok {
				return first, firstErr
			}
			for i, name := range suspects {
				moved, d.chosen[name] = moved || d.chosen[name] != choice[i], choice[i]
			}
		}
	}
	return first, firstErr
}

// offer lists the options for each column of d.
func (m *Markers) offer(ctx context.Context, d *draft) {
	d.options, d.chosen = map[string][]option{}, map[string]int{}
	parents := map[*layout.Constraint]object{}
	guards := d.relation.Guards("r")
	for _, c := range d.relation.Columns {
		if _, ok := d.given[c.Name]; ok || c.Fixed {
			continue
		}
		var options []option
		usual := option{value: func() (any, bool) { return m.usual(ctx, d.relation, c.Name) }}
		if key, to := d.relation.Reference(c.Name); key != nil {
			options = append(options, option{value: func() (any, bool) {
				if _, known := parents[key]; !known {
					parents[key] = m.parent(ctx, d, key)
				}
				return parents[key][to], parents[key] != nil
			}})
			if m.schema.HoldsUser(d.relation, c.Name) { // another user, for a check that nobody follows themselves
				options = append(options, option{value: func() (any, bool) {
					other := m.parent(ctx, &draft{relation: d.relation, depth: d.depth}, key)
					return other[to], other != nil
				}})
			}
		} else {
			for i := range sample.For(c) {
				options = append(options, option{sample: i + 1})
			}
			options = slices.Insert(options, min(1, len(options)), usual)
		}
		switch {
		case slices.Contains(d.wanted, c.Name):
			if !c.Required() {
				options = append(options, option{})
			}
		case c.Required():
		case d.owner == nil && guards.Mentions(c.Name) && !slices.Contains(d.relation.Key, c.Name):
			// A policy reads this column, such as is_published. A shared row should be like the existing ones.
			options = append([]option{usual, {}}, options...)
		default:
			options = append([]option{{}}, options...)
		}
		d.options[c.Name] = options
	}
}

// fill returns the values for the options that are chosen.
func (d *draft) fill() *insertion {
	row := &insertion{sent: maps.Clone(d.given), samples: map[string]int{}}
	for _, c := range d.relation.Columns {
		if len(d.options[c.Name]) == 0 {
			continue
		}
		switch o := d.options[c.Name][d.chosen[c.Name]]; {
		case o.sample > 0:
			v := sample.For(c)[o.sample-1]
			if row.sent[c.Name], row.samples[c.Name] = v.JSON, o.sample-1; v.Token != "" {
				row.tokens = append(row.tokens, v.Token)
			}
		case o.value != nil:
			if value, ok := o.value(); ok {
				row.sent[c.Name] = value
			}
		}
	}
	return row
}

// record returns SQL for values as one row named v, and the list of its columns.
func (d *draft) record(values object) (from, columns string) {
	var names, typed []string
	for _, c := range d.relation.Columns {
		if _, ok := values[c.Name]; ok {
			name := pgx.Identifier{c.Name}.Sanitize()
			names, typed = append(names, name), append(typed, name+" "+c.SQL)
		}
	}
	from = fmt.Sprintf("pg_catalog.jsonb_to_record(%s) as v (%s)", literal(value.Text(values)), strings.Join(typed, ", "))
	return from, strings.Join(names, ", ")
}

const returning = " returning pg_catalog.to_jsonb(t.*)"

func (d *draft) insertSQL(values object) string {
	if len(values) == 0 {
		return "insert into " + d.relation.SQL() + " as t default values" + returning
	}
	from, columns := d.record(values)
	return fmt.Sprintf("insert into %s as t (%s) overriding system value select * from %s%s", d.relation.SQL(), columns, from, returning)
}

func (d *draft) updateSQL(values, key object) string {
	free := maps.Clone(values) // an identity column can be inserted, and not updated
	if maps.DeleteFunc(free, func(name string, _ any) bool { c := d.relation.Column(name); return c != nil && c.Fixed }); len(free) > 0 {
		values = free
	}
	from, columns := d.record(values)
	return fmt.Sprintf("update %s t set (%s) = (select * from %s) where %s%s",
		d.relation.SQL(), columns, from, where(key, true), returning)
}

// commit runs a statement as postgres with the owner's claims, and records in row all that it and its triggers wrote.
// While a savepoint is open, that lasts until the savepoint is undone.
func (m *Markers) commit(ctx context.Context, d *draft, row *insertion, sql string) *pgconn.PgError {
	row.shown, row.wrote = nil, map[*layout.Relation][]object{}
	signer := d.owner
	if d.unsigned {
		signer = nil
	} else if signer == nil && m.schema.Application == nil {
		signer = &Actor{} // a row with no owner is written by a request too
	}
	changes, refusal := m.tx.write(ctx, signer, &row.shown, sql)
	for _, c := range changes {
		if c.After != nil {
			row.wrote[c.Table] = append(row.wrote[c.Table], c.After)
		}
	}
	if m.tx.nested() {
		m.apply(m.recognize(changes), nil)
		return refusal
	}
	for table, rows := range row.wrote {
		m.written[table] = append(m.written[table], rows...)
	}
	return refusal
}

// broken returns the constraint or index of d's relation that an error names, or nil.
func (d *draft) broken(pgErr *pgconn.PgError) *layout.Constraint {
	all := slices.Concat(d.relation.Constraints, d.relation.Indexes)
	return find(all, func(k *layout.Constraint) bool { return k.Name == pgErr.ConstraintName })
}

// conflict returns the key of an existing row that sent collides with, if no other choice of values could avoid it.
func (d *draft) conflict(pgErr *pgconn.PgError, sent object) object {
	if pgErr == nil || pgErr.Code != uniqueViolation || d.broken(pgErr) == nil {
		return nil
	}
	columns := d.broken(pgErr).Columns
	for _, name := range columns {
		_, given := d.given[name]
		if key, _ := d.relation.Reference(name); sent[name] == nil || !given && (key == nil || d.owner == nil) {
			return nil
		}
	}
	return pick(sent, columns)
}

// suspects returns the columns that may have caused an error, of those whose values can be chosen.
func (d *draft) suspects(pgErr *pgconn.PgError, sent object) (columns []string) {
	named := d.relation.Named(&layout.Code{Source: pgErr.Message + " " + pgErr.Hint})
	switch broken := d.broken(pgErr); {
	case inClass(pgErr.Code, "42", "0A", "55", "57"): // no value causes these
	case broken != nil:
		columns = slices.Clone(broken.Columns)
	case pgErr.Code == notNullViolation && d.relation.Column(pgErr.ColumnName) != nil:
		columns = []string{pgErr.ColumnName}
	default:
		domain := pgErr.DataTypeName
		for _, c := range d.relation.Columns {
			_, present := sent[c.Name]
			if domain != "" && c.Domain == domain || domain == "" && (present || slices.Contains(named, c.Name)) {
				columns = append(columns, c.Name)
			}
		}
	}
	return slices.DeleteFunc(columns, func(name string) bool { return len(d.options[name]) == 0 })
}

// usual returns the most common value of a column.
func (m *Markers) usual(ctx context.Context, r *layout.Relation, column string) (val any, ok bool) {
	if r.Table() {
		m.db.must(ctx, &val, m.db.pastRLS(fmt.Sprintf(`select v from (select to_jsonb(%s) as v from %s limit 1000) t
			where v is not null group by v order by count(*) desc, v desc limit 1`, pgx.Identifier{column}.Sanitize(), r.SQL())))
	}
	// A marker row's token would look like a leak if it were copied to another row.
	text := value.Text(val)
	return val, val != nil && !slices.ContainsFunc(m.Rows, func(row *Row) bool { return row.occursIn(text) })
}

// parent finds or inserts a row for a foreign key of d to refer to. If d has an owner, the row is the owner's.
func (m *Markers) parent(ctx context.Context, d *draft, key *layout.Constraint) object {
	target, owner := key.Target, d.owner
	if target == m.schema.Users() {
		if owner = m.users.orAuthor(ctx, owner); owner == nil {
			return nil
		}
		return object{"id": owner.ID, "email": owner.Email}
	}
	if m.schema.IsUserID(target, key.To[0]) && len(key.To) == 1 && d.relation != target {
		if owner = m.users.orAuthor(ctx, owner); owner == nil {
			return nil
		}
		return object{key.To[0]: owner.ID}
	}
	wanted := object{}
	for i, column := range key.Columns {
		if value, ok := d.given[column]; ok {
			wanted[key.To[i]] = value
		}
	}
	condition := where(wanted, true)
	if len(wanted) == 0 {
		for _, row := range m.byTable[target] {
			if row.Owner == owner {
				return row.stored
			}
		}
		if target.String() == "storage.objects" && !target.Own {
			return m.parentFile(ctx, target, owner)
		}
		// In a table whose rows belong to users, the parent must be the owner's.
		if c := find(target.Columns, func(c *layout.Column) bool { return m.schema.HoldsUser(target, c.Name) }); c != nil {
			if owner = m.users.orAuthor(ctx, owner); owner == nil {
				return nil
			}
			condition = where(object{c.Name: owner.ID}, true)
		}
	}
	var found object
	m.db.must(ctx, &found, m.db.pastRLS(fmt.Sprintf("select to_jsonb(t.*) from %s t where %s limit 1", target.SQL(), condition)))
	const deepest = 5
	if found != nil || d.depth == deepest || m.db.err != nil {
		return found
	}
	row, refusal := m.insert(ctx, &draft{relation: target, owner: owner, given: wanted, wanted: key.To, depth: d.depth + 1})
	if refusal != nil {
		return nil
	}
	return row.shown
}

// parentFile stores a file as Storage would, since a trigger on files may count on their names and owners.
func (m *Markers) parentFile(ctx context.Context, files *layout.Relation, owner *Actor) object {
	if owner = m.users.orAuthor(ctx, owner); owner == nil {
		return nil
	}
	given := object{"name": owner.ID + "/" + sample.Word() + ".png", "owner_id": owner.ID}
	if !m.users.OnlyClaims() {
		given["owner"] = owner.ID
	}
	row, _ := m.insert(ctx, &draft{relation: files, owner: owner, given: given, wanted: []string{"bucket_id"}})
	return row.shown
}
