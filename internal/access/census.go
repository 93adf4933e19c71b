package access

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
)

// Stock is what a relation holds, for a census.
type Stock struct {
	Relation *layout.Relation
	Count    int
	Sample   []map[string]any // some of its first rows and its last
	Failure  string           // why a view could not be read
}

// Stock reads a relation past RLS.
func (l *Lab) Stock(ctx context.Context, r *layout.Relation) Stock {
	s := Stock{Relation: r}
	sql := fmt.Sprintf(`select json_build_object('count', (select count(*) from %[1]s), 'sample', (select json_agg(to_jsonb(t.*)) from (
		(select * from %[1]s limit 20) union all (select * from %[1]s offset greatest(20, (select count(*) from %[1]s) - 20) limit 20)) t))`, r.SQL())
	if r.Table() { // a view is read as its owner, since it may call functions
		sql = l.overseeing(sql)
	}
	if refusal := l.refusal(query(ctx, l.db.PgConn(), &s, sql)); refusal != nil {
		s.Failure = refusal.Message
	}
	return s
}

// Tally is a cell of the matrix, with the request that told most.
type Tally struct {
	record.Cell
	Code    string // of the API's error
	Exhibit record.Exhibit
}

// Census measures each action on the whole of a relation, whatever rows it holds.
func (l *Lab) Census(ctx context.Context, a *Actor, stock Stock) []Tally {
	c := census{Lab: l, Stock: stock, actor: a, grant: stock.Relation.Grants[a.role]}
	return []Tally{c.read(ctx), c.create(ctx), c.change(ctx), c.delete(ctx)}
}

type census struct {
	*Lab
	Stock
	actor   *Actor
	grant   layout.Grant
	visible []object // a few rows that the actor can read
}

func (c *census) tally(action spec.Action, r *result, outcome, format string, args ...any) Tally {
	t := Tally{Cell: record.Cell{Relation: c.Relation.String(), Persona: c.actor.Name, Action: action.SQL(), Result: outcome, Detail: fmt.Sprintf(format, args...)}}
	if r != nil {
		t.Code, t.Exhibit = r.Code, exhibit(c.actor, r.Request, r.Response, nil, "")
	}
	return t
}

// counted is the tally of a request that says how many rows it reached.
func (c *census) counted(action spec.Action, r *result) Tally {
	switch {
	case r.Denied():
		return c.tally(action, r, None, "%s", r.Message)
	case !r.OK():
		return c.tally(action, r, Unmeasured, "%s", r.Response)
	case r.Total == 0 && c.Count == 0:
		return c.tally(action, r, Unmeasured, "%s", c.emptiness())
	case r.Total == 0:
		return c.tally(action, r, None, "0 of %d rows", c.Count)
	case r.Total == c.Count:
		return c.tally(action, r, All, "%d of %d rows", r.Total, c.Count)
	case r.Total > c.Count: // a view that shows each caller their own
		return c.tally(action, r, Some, "%d, of a view that depends on who asks", r.Total)
	}
	return c.tally(action, r, Some, "%d of %d rows", r.Total, c.Count)
}

func (c *census) emptiness() string {
	if c.Failure != "" {
		return "it cannot be read past RLS: " + c.Failure
	}
	return "it has no rows"
}

func (c *census) counting(ctx context.Context, req Request, unbound bool) *result {
	req.Header = map[string]string{"Prefer": "count=exact"}
	return c.try(ctx, c.actor, attempt{Request: req, unbound: unbound, blind: true})
}

func (c *census) read(ctx context.Context) Tally {
	r := c.counting(ctx, on(http.MethodGet, c.Relation, nil, selection(c.Relation, c.actor), "limit=3"), false)
	for _, row := range r.Rows() {
		values, _ := row.(object)
		c.visible = append(c.visible, values)
	}
	return c.counted(spec.Read, r)
}

func (c *census) unwritable(action spec.Action, event int) (Tally, bool) {
	return c.tally(action, nil, None, "the view cannot be written"), c.Relation.Events&event == 0
}

func (c *census) delete(ctx context.Context) Tally {
	if t, no := c.unwritable(spec.Delete, layout.Deletable); no {
		return t
	}
	req := on(http.MethodDelete, c.Relation, nil, everyRow(c.Relation, c.actor))
	r := c.counting(ctx, req, false)
	if strings.HasPrefix(r.Code, "23") { // the policy let some through, and other rows depend on those
		r = c.counting(ctx, req, true)
	}
	if strings.HasPrefix(r.Code, "P0") {
		return c.oneByOne(ctx, spec.Delete, r, func(filter string, _ object) Request { return on(http.MethodDelete, c.Relation, nil, filter) })
	}
	return c.counted(spec.Delete, r)
}

func (c *census) change(ctx context.Context) Tally {
	if t, no := c.unwritable(spec.Change, layout.Updatable); no {
		return t
	}
	rel := c.Relation
	// A column that every row can have the same value in, and that no policy or key looks at.
	columns := slices.DeleteFunc(slices.Clone(rel.Columns), func(column *layout.Column) bool {
		return column.Fixed || len(c.grant.Update) > 0 && !slices.Contains(c.grant.Update, column.Name)
	})
	bound := func(column *layout.Column) (n int) {
		for _, k := range slices.Concat(rel.Constraints, rel.Indexes) {
			if slices.Contains(k.Columns, column.Name) {
				n += map[bool]int{true: 1, false: 4}[k.Kind == "c"]
			}
		}
		if rel.Guards().Mentions(column.Name) || column.Type.Name == "uuid" || column.Name == "id" {
			n += 2
		}
		return n
	}
	slices.SortStableFunc(columns, func(a, b *layout.Column) int { return bound(a) - bound(b) })
	var first *result
	for _, column := range columns[:min(len(columns), 3)] {
		value := sample.For(column)[0].JSON
		if len(c.Sample) > 0 {
			value = c.Sample[0][column.Name]
		}
		r := c.counting(ctx, on(http.MethodPatch, rel, object{column.Name: value}, everyRow(rel, c.actor)), false)
		if r.OK() || r.Denied() && len(c.grant.Update) == 0 || r.Code == "42P17" {
			return c.counted(spec.Change, r)
		} else if first == nil {
			first = r
		}
	}
	if first == nil {
		return c.tally(spec.Change, nil, None, "it has no column that can be set")
	}
	return c.oneByOne(ctx, spec.Change, first, func(filter string, row object) Request {
		return on(http.MethodPatch, rel, object{columns[0].Name: row[columns[0].Name]}, filter)
	})
}

// oneByOne is for when a write to every row at once has failed, since that may be the fault of just one.
func (c *census) oneByOne(ctx context.Context, action spec.Action, whole *result, request func(filter string, row object) Request) Tally {
	rows, done := c.rows(6), 0
	try := func(row object) *result {
		return c.counting(ctx, request(matching(pick(row, c.Relation.Key)), row), false)
	}
	if len(c.Relation.Key) == 0 || len(rows) == 0 {
		return c.counted(action, whole)
	}
	last := whole
	for _, row := range rows {
		switch r := try(row); {
		case wentThrough(r):
			done, last = done+1, r
		case !r.OK() && !r.Denied() && !strings.HasPrefix(r.Code, "P0"):
			return c.counted(action, r)
		}
	}
	if done > 0 {
		return c.sampled(action, last, done, len(rows))
	}

	// A few refusals do not make "none". The API reaches only rows that can be read, so try those.
	const mostTried = 100
	seen := c.counting(ctx, on(http.MethodGet, c.Relation, nil, selection(c.Relation, c.actor), fmt.Sprint("limit=", mostTried)), false)
	for _, item := range seen.Rows() {
		if row, _ := item.(object); len(pick(row, c.Relation.Key)) == len(c.Relation.Key) {
			if r := try(row); wentThrough(r) {
				return c.tally(action, r, Some, "1 of the rows that were tried")
			}
		}
	}
	if tried := len(seen.Rows()); seen.Total > tried {
		return c.tally(action, last, Unmeasured, "it fails for all rows at once, and for each of the first %d: %s", tried, last.Message)
	}
	return c.sampled(action, last, 0, len(rows))
}

func wentThrough(r *result) bool { return r.OK() && r.Total > 0 || r.Code == "23503" }

func (c *census) sampled(action spec.Action, r *result, done, tried int) Tally {
	switch done {
	case 0:
		return c.tally(action, r, None, "%s", r.Message)
	case tried:
		return c.tally(action, r, All, "each of %d rows that were tried", tried)
	}
	return c.tally(action, r, Some, "%d of %d rows that were tried", done, tried)
}

// rows chooses some to try: those that the actor can see, and then others from both ends of the table.
func (c *census) rows(most int) (rows []object) {
	candidates := slices.DeleteFunc(slices.Clone(c.visible[:min(len(c.visible), most/2)]), func(row object) bool { return len(row) < len(c.Relation.Columns) })
	mine := slices.DeleteFunc(slices.Clone(c.Sample), func(row object) bool { return c.actor.ID == "" || !strings.Contains(spec.String(row), c.actor.ID) })
	candidates = append(candidates, mine[:min(len(mine), 1)]...)
	for i := range c.Sample {
		candidates = append(candidates, c.Sample[len(c.Sample)-1-i], c.Sample[i])
	}
	for _, row := range candidates {
		if len(rows) < most && !slices.ContainsFunc(rows, func(r object) bool { return reflect.DeepEqual(r, row) }) {
			rows = append(rows, row)
		}
	}
	return rows
}

// create sends copies of stored rows, as they are and with the actor as their user. A
// policy is checked before a key is, so a copy that is refused as a duplicate was let in.
func (c *census) create(ctx context.Context) Tally {
	rel := c.Relation
	if t, no := c.unwritable(spec.Create, layout.Insertable); no {
		return t
	}
	rows := c.rows(map[bool]int{false: 4, true: 20}[rel.Schema == "storage"]) // each bucket has policies of its own
	if len(c.grant.Insert) == 0 || len(rows) == 0 {
		if r := c.try(ctx, c.actor, attempt{Request: on(http.MethodPost, rel, object{})}); len(c.grant.Insert) == 0 && r.Denied() {
			return c.counted(spec.Create, r)
		}
		return c.tally(spec.Create, nil, Unmeasured, "%s", c.emptiness())
	}
	var last, failed *result
	asIs, own := 0, 0
	for _, row := range rows {
		values, people := c.copyOf(row)
		r, stored := c.post(ctx, values)
		admitted := r.OK() && stored != nil || r.Code == "23505" || r.Code == "23P01"
		if self := maps.Clone(values); !admitted && c.actor.ID != "" && len(people) > 0 {
			for _, column := range people {
				for name, value := range values {
					if text, ok := value.(string); ok && row[column] != nil { // in a path, too
						self[name] = strings.ReplaceAll(text, spec.String(row[column]), c.actor.ID)
					}
				}
			}
			for _, column := range people {
				self[column] = c.actor.ID
			}
			if again, stored := c.post(ctx, self); again.OK() && stored != nil || again.Code == "23505" {
				own, last = own+1, again
			}
		}
		switch {
		case admitted && slices.ContainsFunc(people, func(column string) bool { return stored != nil && row[column] != nil && stored[column] != row[column] }):
			own, last = own+1, r // a trigger made it the actor's own
		case admitted:
			asIs, last = asIs+1, r
		case !r.OK() && !r.Denied() && !strings.HasPrefix(r.Code, "P0") && r.Code != "23503" && r.Code != "44000" && (c.actor.ID != "" || r.Code != "23502"):
			failed = r
		case last == nil:
			last = r
		}
	}
	switch {
	case asIs == 0 && own > 0:
		return c.tally(spec.Create, last, Some, "only as their own")
	case asIs == 0 && failed != nil:
		return c.counted(spec.Create, failed)
	}
	return c.sampled(spec.Create, last, asIs, len(rows))
}

// copyOf returns what a client would send for a row like this one, and the columns that name its user.
func (c *census) copyOf(row object) (values object, people []string) {
	values = object{}
	for _, column := range writable(c.Relation, c.grant.Insert) {
		key, _ := c.Relation.Reference(column.Name)
		person := c.Layout.NamesUser(c.Relation, column)
		if person && (row[column.Name] != nil || c.Relation.Guards("a").Mentions(column.Name)) {
			people = append(people, column.Name)
		}
		madeUp := slices.Contains(c.Relation.Key, column.Name) && column.Default || !c.Relation.Table() && column.Name == "id"
		if row[column.Name] != nil && (person || key != nil || !madeUp) {
			values[column.Name] = row[column.Name]
		}
	}
	return values, people
}

// post returns the row that was stored, or an empty one if that is in another table.
func (c *census) post(ctx context.Context, values object) (r *result, stored object) {
	at := attempt{Request: on(http.MethodPost, c.Relation, values), blind: true}
	var rows []object
	if c.Relation.Table() {
		at.then = func(ctx context.Context, conn *pgconn.PgConn) error {
			return query(ctx, conn, &rows, "select "+newRowsSQL(c.Relation))
		}
	}
	if r = c.try(ctx, c.actor, at); len(rows) > 0 {
		return r, rows[len(rows)-1]
	} else if !c.Relation.Table() && len(r.wrote) > 0 {
		return r, values
	}
	return r, nil
}

// Glimpse finds whether a can read any of a stock's sample, which need not be markers.
func (l *Lab) Glimpse(ctx context.Context, a *Actor, stock Stock) (e record.Exhibit, ok bool) {
	var keys []object
	for _, row := range stock.Sample {
		if key := pick(pick(row, stock.Relation.Key), stock.Relation.Grants[a.role].Select); len(key) > 0 && len(key) == len(stock.Relation.Key) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return e, false
	}
	r := l.try(ctx, a, attempt{Request: on(http.MethodGet, stock.Relation, nil, selection(stock.Relation, a), matching(keys...), "limit=1")})
	if len(r.Rows()) == 0 {
		return e, false
	}
	found, _ := r.Rows()[0].(object)
	r.Request = on(http.MethodGet, stock.Relation, nil, selection(stock.Relation, a), matching(pick(found, stock.Relation.Key)))
	return exhibit(a, r.Request, r.Response, nil, "%s can read a row of %s that the project came with", a, stock.Relation.Short()), true
}
