package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/base/value"
)

// Known returns the rows of a table that the engine can recognize, in the present state: marker rows, rows that the engine or
// a trigger wrote besides, a sample of the seeded rows, and rows that the steps in force have made.
// All but the first are known only once a search has started.
func (e *Engine) Known(table *layout.Relation) []*Row { return e.Markers.present(table) }

func (m *Markers) present(table *layout.Relation) []*Row {
	return filter(m.known[table], func(r *Row) bool { return !r.gone })
}

func (m *Markers) next() int {
	m.count++
	return m.count
}

// newRow returns a Row for one that has no marker.
func (m *Markers) newRow(table *layout.Relation, stored object) *Row {
	row := &Row{Relation: table, table: table, stored: stored, index: m.next(), markers: m}
	row.shown, row.sent = stored, pick(stored, slices.Collect(maps.Keys(stored)))
	return row
}

// recognize sets the Row of each change to a known row.
func (m *Markers) recognize(changes []Change) []Change {
	for i, c := range changes {
		if c.Before != nil {
			id := identity(c.Table, c.Before)
			changes[i].Row = find(m.known[c.Table], func(r *Row) bool { return !r.gone && identity(r.table, r.stored) == id })
		}
	}
	return changes
}

// apply brings the known rows up to date with changes, until the last savepoint is undone. maker may be nil.
func (m *Markers) apply(changes []Change, maker *Actor) {
	const mostMade = 20
	for i, c := range changes {
		switch row := c.Row; {
		case row != nil && c.After == nil:
			set(m.tx, &row.gone, true)
		case row != nil:
			stored, shown := row.stored, row.shown
			row.refresh(c.After)
			m.tx.onUndo(func() { row.stored, row.shown = stored, shown })
		case c.Before == nil && maker != nil && i < mostMade:
			row, was := m.newRow(c.Table, c.After), m.known[c.Table]
			row.Maker, m.known[c.Table] = maker, append(slices.Clip(was), row)
			m.tx.onUndo(func() { m.known[c.Table] = was })
		}
	}
}

// Parents returns the known rows that r refers to, other than users.
func (r *Row) Parents() (parents []*Row) {
	for _, k := range r.links {
		if k.row != nil && r.holds(r.stored, k) {
			parents = append(parents, k.row)
		}
	}
	for _, key := range r.table.Foreign {
		if parent := r.markers.parentBy(key, r.stored); parent != nil && !slices.Contains(parents, parent) {
			parents = append(parents, parent)
		}
	}
	return slices.DeleteFunc(parents, func(parent *Row) bool { return parent.table == r.markers.schema.Users() })
}

// parentBy returns the known row that values refer to by a foreign key, or nil.
func (m *Markers) parentBy(key *layout.Constraint, values object) *Row {
	return find(m.known[key.Target], func(parent *Row) bool {
		for i, column := range key.Columns {
			if values[column] == nil || value.Text(values[column]) != value.Text(parent.stored[key.To[i]]) {
				return false
			}
		}
		return !parent.gone
	})
}

// Under reports whether r is ancestor, or refers to it through other rows.
func (r *Row) Under(ancestor *Row) bool { return r.under(ancestor, 4) }

func (r *Row) under(ancestor *Row, depth int) bool {
	return r == ancestor || depth > 0 && slices.ContainsFunc(r.Parents(), func(p *Row) bool { return p.under(ancestor, depth-1) })
}

// Names reports whether r holds a's id or email.
func (r *Row) Names(a *Actor) bool {
	for _, val := range r.stored {
		if a.Is(val) || a.ID != "" && val == a.Email {
			return true
		}
	}
	return false
}

// selectKnown returns a request for what a may select of a relation. Of a large table it asks only for the known rows.
func (m *Markers) selectKnown(a *Actor, r *layout.Relation) Request {
	var keys []object
	for _, row := range m.present(r) {
		if key := pick(pick(row.stored, r.Key), r.Grants[a.Role].Select); len(key) > 0 && len(key) == len(r.Key) {
			keys = append(keys, key)
		}
	}
	if !m.large[r] || keys == nil {
		return selectFrom(r, a)
	}
	return selectFrom(r, a, matching(keys...))
}

// furnish writes rows to the tables that have no marker, as their rightful users would: one under each marker row that the
// table can refer to, or one in an empty table. Any user that such a row names sends no requests, so it gives no actor a right.
func (m *Markers) furnish(ctx context.Context) {
	for _, r := range m.schema.Relations {
		if !r.Own || !r.Table() || r.Partition || len(m.byTable[r]) > 0 || len(r.Columns) == 0 {
			continue
		}
		// The ids that steps make must be recognizable too.
		if m.advanceSequences(ctx, r); len(m.written[r]) > 0 {
			continue
		}
		var drafts []*draft
		for _, key := range r.Foreign {
			var owners []*Actor
			for _, parent := range m.byTable[key.Target] {
				if !m.schema.HoldsUser(r, key.Columns[0]) && !slices.Contains(owners, parent.Owner) && len(drafts) < 4 {
					d := &draft{relation: r, given: object{}}
					for i, column := range key.Columns {
						d.given[column] = parent.stored[key.To[i]]
					}
					owners, drafts = append(owners, parent.Owner), append(drafts, d)
				}
			}
		}
		if drafts == nil && m.db.Query(ctx, nil, "select from "+r.SQL()+" limit 1").Count == 0 {
			drafts = []*draft{{relation: r, given: object{}}}
		}
		for _, d := range drafts {
			m.addFurnished(ctx, d)
		}
	}
	m.reload(ctx)
}

func (m *Markers) addFurnished(ctx context.Context, d *draft) {
	if written, refusal := m.insert(ctx, d); refusal == nil && written.shown != nil {
		row := m.newRow(d.relation, written.shown)
		row.insertion, row.furnished = *written, true
		row.learnDefaults()
		m.known[row.table] = append(m.known[row.table], row)
	}
}

// plantSecrets puts a secret in Vault under each name that the project's code asks for, and under one more.
func (m *Markers) plantSecrets(ctx context.Context, code *logic.Facts) {
	vault := m.schema.Find("vault.secrets")
	if vault == nil || !slices.ContainsFunc(code.Relations, func(r *layout.Relation) bool { return r.Schema == "vault" }) {
		return
	}
	names := []string{sample.Word()}
	for _, t := range code.Tests {
		if t.Left.Kind == logic.Column && t.Left.Relation.Schema == "vault" && t.Right.Kind == logic.Constant {
			names = append(names, t.Right.Text)
		}
	}
	for _, name := range names {
		// A name that is taken has a secret already.
		_ = m.db.try(ctx, nil, fmt.Sprintf("select vault.create_secret(%s, %s)", literal(sample.Word()), literal(name)))
	}
}

// survey learns the rows that have no marker. It takes all that were written since the engine opened, the seeded rows that
// marker rows refer to, and a sample of the others.
func (m *Markers) survey(ctx context.Context, constants []string) {
	const sampled, most = 12, 60
	m.large = map[*layout.Relation]bool{}
	for _, table := range m.schema.Relations {
		if !table.Table() || table.Partition || len(table.Columns) == 0 {
			continue
		}
		wanted := []string{"false"}
		for _, key := range table.Children {
			for _, child := range m.byTable[key.Table] {
				values := object{}
				for i, column := range key.Columns {
					values[key.To[i]] = child.stored[column]
				}
				wanted = append(wanted, where(values, true))
			}
		}
		var found []struct {
			Row  object
			Made bool
		}
		m.db.must(ctx, &found, m.db.pastRLS(fmt.Sprintf(`select json_agg(r order by made desc, place) from (
			select to_jsonb(t.*) as row, age(xmin) < age(%[1]s::xid) as made, %[2]s as wanted, row_number() over () as place, count(*) over () as total
			from %[3]s%[4]s t) r where made or wanted or place <= %[5]d or place > total - %[5]d or total <= %[6]d`,
			literal(m.epoch), strings.Join(distinct(wanted),
				" or "), map[string]string{"r": "only "}[table.Kind], table.SQL(), sampled, most)))
		seeded := 0
		for _, f := range head(found, 4*most) {
			id := identity(table, f.Row)
			if !slices.ContainsFunc(m.known[table], func(r *Row) bool { return identity(table, r.stored) == id }) {
				row := m.newRow(table, f.Row)
				row.Seeded, row.Owner = !f.Made, find(m.users.Actors, row.Names)
				row.tokens = distinctive(row, constants)
				m.known[table] = append(m.known[table], row)
			}
			if !f.Made {
				seeded++
			}
		}
		m.large[table] = seeded >= sampled &&
			m.db.Query(ctx, nil, fmt.Sprintf("select from %s offset %d limit 1", table.SQL(), 5*most)).Count > 0
	}
}

// secretColumns are what the platform's own tables hide.
var secretColumns = map[string][]string{"auth.users": {"email", "encrypted_password", "phone"}, "vault.secrets": {"secret"}}

// distinctive returns the values by which a row without a marker can be recognized: its texts and ids that are not constants.
// What a trigger wrote to the project's tables has none, since it is a copy of other rows' values.
func distinctive(row *Row, constants []string) (tokens []string) {
	for _, c := range row.table.Columns {
		text, _ := row.stored[c.Name].(string)
		key, _ := row.table.Reference(c.Name)
		secrets, platforms := secretColumns[row.table.String()]
		switch text = strings.ToLower(text); {
		case len(text) < shortestToken || key != nil || c.Type.Category != "S" && c.Type.Name != "uuid":
		case platforms && !slices.Contains(secrets, c.Name), !platforms && !row.Seeded, row.table.String() == "storage.buckets":
		case slices.ContainsFunc(constants, func(k string) bool { return strings.Contains(strings.ToLower(k), text) }):
		case strings.Contains(strings.ToLower(strings.Join(c.Checks, " ")), text):
		default:
			tokens = append(tokens, text)
		}
	}
	return tokens
}
