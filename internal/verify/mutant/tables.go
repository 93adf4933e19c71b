package mutant

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/base/quote"
)

// visit makes the attempts of one user on one table or view.
//
// No mutant adds a grant on a relation, so only what is granted is tried. Every UPDATE and DELETE has a WHERE
// clause, as it does in the Data API, and so reaches only the rows that the user can also read.
type visit struct {
	*oracle
	*table
	user *User
	can  privileges
}

func (v *visit) tryAll(ctx context.Context) {
	var visible outcome
	if len(v.can.Select) > 0 {
		visible = v.try(ctx, v.read(v.rows, v.count <= largeTable))
	}
	if len(v.rows) == 0 {
		return
	}
	// Values are varied in only a few rows: two of the user's own, and two others that they can read.
	own := slices.DeleteFunc(slices.Clone(v.rows), func(r *row) bool { return !r.belongsTo(v.user) })
	others := slices.DeleteFunc(slices.Clone(v.rows), func(r *row) bool { return r.belongsTo(v.user) || visible[r] == "" })
	few := slices.Concat(own[:min(2, len(own))], others[:min(2, len(others))])

	if len(v.can.Select) > 0 {
		v.tryMissingRows(ctx, append(own, v.rows[0])[0])
	}
	if v.can.Delete {
		v.try(ctx, v.write(Delete, "delete from "+v.SQL))
	}
	v.tryUpdates(ctx, few)
	if len(v.can.Insert) > 0 {
		v.tryInserts(ctx, few)
	}
}

// among returns a condition that picks out rows, and an expression for the index of each.
func (v *visit) among(rows []*row) (filter, index string) {
	filter, index = "false", "case when false then -1"
	for i, r := range rows {
		test := v.where(r, v.can.Select)
		filter += " or " + test
		index += fmt.Sprintf(" when %s then %d", test, i)
	}
	return filter, index + " else -1 end"
}

// read is an attempt to select rows, and with whole set all the others too.
func (v *visit) read(rows []*row, whole bool) *attempt {
	filter, index := v.among(rows)
	if whole {
		filter = "true"
	}
	return v.single(Select, rows, "select %s, sum(hashtext(row(%s)::text)) from %s where %s group by 1",
		index, ident(v.can.Select...), v.SQL, filter)
}

// write is an attempt to run an UPDATE or a DELETE on all of the sample.
func (v *visit) write(action Action, statement string) *attempt {
	return &attempt{user: v.user, action: action, target: v.object, rows: v.rows, sql: func(rows []*row) string {
		filter, index := v.among(rows)
		return fmt.Sprintf("%s where %s returning %s, '%s'", statement, filter, index, reached)
	}}
}

// single is an attempt that is never split up by row.
func (v *visit) single(action Action, rows []*row, format string, args ...any) *attempt {
	sql := fmt.Sprintf(format, args...)
	return &attempt{user: v.user, action: action, target: v.object, rows: rows, sql: func([]*row) string { return sql }}
}

func (v *visit) update(r *row, c *column, value string, readable []string) string {
	return fmt.Sprintf("update %s set %s = %s where %s", v.SQL, ident(c.Name), quote.SQL(value), v.where(r, readable))
}

// tryMissingRows reads kinds of row that the fixture lacks, made by changing r. If every post is published,
// for example, only an unpublished one shows what "using (published)" is for.
func (v *visit) tryMissingRows(ctx context.Context, r *row) {
	for _, c := range v.Columns {
		if !c.guarded || c.Key || !v.RLS {
			continue
		}
		for _, value := range v.novel(c) {
			if !slices.Contains(values(v.rows, c), value) {
				a := v.read([]*row{r.with(c, value)}, false)
				a.column, a.prepare = c.Name, v.update(r, c, value, nil)
				v.try(ctx, a)
			}
		}
	}
}

// novel returns values for c that need not be in any row: those that its policies and constraints name, and two of its type.
func (v *visit) novel(c *column) []string {
	if c.Foreign || c.holdsUser || c.Type.Array {
		return nil
	}
	named := distinct(4, constants(v.conditions(), c.Name), c.Type.Labels, constants(c.Checks, c.Name))
	return distinct(len(named)+2, named, c.Type.examples())
}

// alternatives returns a few values that c could hold in place of r's.
func (v *visit) alternatives(r *row, c *column) []string {
	var mine []string
	if v.user.ID != "" && (c.holdsUser || c.Type.Name == "uuid" && values(v.rows, c) == nil) {
		mine = []string{v.user.ID}
	}
	current := func(value string) bool { return value == r.values[c.Name] }
	held := slices.DeleteFunc(values(v.rows, c), current)
	first := distinct(3, slices.DeleteFunc(mine, current), held)
	slices.Reverse(held)
	return distinct(8, distinct(4, first, held), slices.DeleteFunc(v.novel(c), current))
}

func (v *visit) tryUpdates(ctx context.Context, few []*row) {
	// Setting a column to itself shows which rows can be updated at all. One column is enough, except in a view.
	for _, name := range v.can.Update {
		if slices.Contains(v.can.Select, name) {
			if v.try(ctx, v.write(Update, fmt.Sprintf("update %s set %[2]s = %[2]s", v.SQL, ident(name)))); v.stored() {
				break
			}
		}
	}
	for _, r := range few {
		for _, c := range v.Columns {
			limit := 0
			switch {
			case !slices.Contains(v.can.Update, c.Name):
			case c.guarded || !slices.Contains(v.can.Select, c.Name):
				limit = 8
			case v.Triggers: // a trigger can protect a column without naming it
				limit = 1
			}
			for _, value := range distinct(limit, v.alternatives(r, c)) {
				a := v.single(Update, []*row{r}, "%s", v.update(r, c, value, v.can.Select))
				if a.column, a.witness = c.Name, v.countWritten(r.with(c, value), c); v.stored() {
					a.unblock = fmt.Sprintf("delete from %s where %s", v.SQL, r.with(c, value).holds(c))
				}
				v.try(ctx, a)
			}
		}
	}
}

// tryInserts inserts copies of the sampled rows: as they are, as the user's own, and with other values.
func (v *visit) tryInserts(ctx context.Context, few []*row) {
	tried := map[string]bool{}
	insert := func(model, copied *row, changed string) {
		a := v.single(Insert, []*row{model}, "%s", v.insert(copied))
		if a.column, a.witness = changed, v.countWritten(copied, nil); v.stored() {
			a.unblock = fmt.Sprintf("delete from %s where %s", v.SQL, v.where(model, nil))
		}
		// Rows that no policy can tell apart need one attempt between them, but each marker gets its own.
		if !tried[a.witness] || model.marker != nil && changed == "" {
			tried[a.witness] = true
			v.try(ctx, a)
		}
	}
	guarded := slices.DeleteFunc(slices.Clone(v.Columns), func(c *column) bool {
		return !c.guarded || !slices.Contains(v.can.Insert, c.Name)
	})
	for _, r := range v.rows[:min(len(v.rows), sampleSize)] {
		insert(r, r, "")
		for _, c := range guarded {
			if owner := r.values[c.Name]; v.user.ID != "" && owner != v.user.ID && v.UserIDs[owner] {
				mine := r.with(c, v.user.ID)
				for name, value := range mine.values {
					mine.values[name] = strings.ReplaceAll(value, owner, v.user.ID) // in a file's path, too
				}
				insert(r, mine, c.Name)
				insert(r, r.with(c, v.user.ID), c.Name)
			}
		}
	}
	for _, r := range few {
		for _, c := range guarded {
			for _, value := range v.alternatives(r, c) {
				insert(r, r.with(c, value), c.Name)
			}
		}
	}
}

func (v *visit) insert(r *row) string {
	var names, literals []string
	for _, c := range v.Columns {
		if value, ok := r.values[c.Name]; ok && !c.Automatic && slices.Contains(v.can.Insert, c.Name) {
			names, literals = append(names, c.Name), append(literals, quote.SQL(value))
		}
	}
	if names == nil {
		return "insert into " + v.SQL + " default values"
	}
	return fmt.Sprintf("insert into %s (%s) values (%s)", v.SQL, ident(names...), strings.Join(literals, ", "))
}

// countWritten returns a query for how many of the rows just written match r in the guarded columns,
// and in changed, which may be nil. A trigger may have stored something other than what was sent.
func (v *visit) countWritten(r *row, changed *column) string {
	tests := "age(xmin) <= 0"
	for _, c := range v.Columns {
		if c == changed || c.guarded && !c.Automatic {
			tests += " and " + r.holds(c)
		}
	}
	if !v.stored() || v.count > largeTable { // the rows cannot be counted, so this only tells attempts apart
		return "select " + quote.SQL(tests)
	}
	return fmt.Sprintf("select count(*) from %s where %s", v.SQL, tests)
}
