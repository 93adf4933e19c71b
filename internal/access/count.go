package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// Contents is what a relation holds, as seen past RLS.
type Contents struct {
	Relation *layout.Relation
	Count    int
	Sample   []map[string]any // its first rows and its last
	Failure  string           // why a view could not be read
}

// Contents reads a table past RLS. It reads a view as postgres, because a view may call the project's functions.
func (db *DB) Contents(ctx context.Context, r *layout.Relation) Contents {
	c := Contents{Relation: r}
	sql := fmt.Sprintf(`select json_build_object('count', (select count(*) from %[1]s), 'sample', (
		select json_agg(to_jsonb(t.*)) from ((select * from %[1]s limit 20)
		union all (select * from %[1]s offset greatest(20, (select count(*) from %[1]s) - 20) limit 20)) t))`, r.SQL())
	if r.Table() {
		sql = db.pastRLS(sql)
	}
	if refusal := db.try(ctx, &c, sql); refusal != nil {
		c.Failure = refusal.Message
	}
	return c
}

// Count tries each action on the whole of a relation, whatever rows it holds, and logs the four observations.
func (e *Engine) Count(ctx context.Context, a *Actor, contents Contents) {
	c := &counter{Contents: contents, schema: e.Layout, client: e.Client, actor: a, grant: contents.Relation.Grants[a.Role]}
	for _, step := range []struct {
		action spec.Action
		event  int // that a view must support
		try    func(context.Context) Observation
	}{
		{spec.Read, 0, c.read},
		{spec.Create, layout.Insertable, c.create},
		{spec.Change, layout.Updatable, c.change},
		{spec.Delete, layout.Deletable, c.delete},
	} {
		o := Observation{Outcome: Refused, Basis: NotWritable}
		if c.Relation.Events&step.event == step.event {
			o = step.try(ctx)
		}
		o.Actor, o.Action, o.Relation = a, step.action, c.Relation
		e.Log.add(o)
	}
}

// ReadSample finds whether a can read one of the sampled rows, which need not be markers. ok is false if a cannot.
func (e *Engine) ReadSample(ctx context.Context, a *Actor, contents Contents) (_ Observation, ok bool) {
	relation := contents.Relation
	var keys []object
	for _, row := range contents.Sample {
		if key := pick(pick(row, relation.Key), relation.Grants[a.Role].Select); len(key) > 0 && len(key) == len(relation.Key) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return Observation{}, false
	}
	r := e.Client.try(ctx, a, attempt{Request: selectFrom(relation, a, matching(keys...), "limit=1")})
	if len(r.Rows()) == 0 {
		return Observation{}, false
	}
	found, _ := r.Rows()[0].(object)
	req := selectFrom(relation, a, matching(pick(found, relation.Key)))
	return Observation{Actor: a, Action: spec.Read, Relation: relation, Outcome: Done, Request: req, Response: r.Response}, true
}

// counter does Count for one actor and relation.
type counter struct {
	Contents
	schema  *layout.Layout
	client  *Client
	actor   *Actor
	grant   layout.Grant
	visible []object // a few rows that the actor can read
}

func (r *result) observation(outcome Outcome, basis Basis, reached, total int) Observation {
	return Observation{Outcome: outcome, Basis: basis, Request: r.Request, Response: r.Response, Reached: reached, Total: total}
}

// counted is the observation of a request whose response says how many rows it reached.
func (c *counter) counted(r *result) Observation {
	switch {
	case r.Denied():
		return r.observation(Refused, Denied, 0, c.Count)
	case !r.OK():
		return r.observation(Unknown, Failed, 0, c.Count)
	case r.Total == 0 && c.Count == 0:
		return c.empty(r)
	case r.Total == 0:
		return r.observation(Refused, Counted, 0, c.Count)
	case r.Total > c.Count:
		return r.observation(Done, PerCaller, r.Total, c.Count)
	}
	return r.observation(Done, Counted, r.Total, c.Count)
}

// empty is the observation of a relation that has no rows to try.
func (c *counter) empty(r *result) Observation {
	o := r.observation(Unknown, NoRows, 0, 0)
	if c.Failure != "" {
		o.Basis, o.ReadError = Unreadable, c.Failure
	}
	return o
}

func sampled(r *result, done, tried int) Observation {
	if done == 0 {
		return r.observation(Refused, Denied, 0, tried)
	}
	return r.observation(Done, Sampled, done, tried)
}

// send makes an attempt that asks for the number of rows reached.
func (c *counter) send(ctx context.Context, at attempt) *result {
	at.Header, at.unwatched = map[string]string{"Prefer": "count=exact"}, true
	return c.client.try(ctx, c.actor, at)
}

func (c *counter) read(ctx context.Context) Observation {
	r := c.send(ctx, attempt{Request: selectFrom(c.Relation, c.actor, "limit=3")})
	for _, row := range r.Rows() {
		values, _ := row.(object)
		c.visible = append(c.visible, values)
	}
	return c.counted(r)
}

func (c *counter) delete(ctx context.Context) Observation {
	req := on(http.MethodDelete, c.Relation, nil, everyRow(c.Relation, c.actor))
	r := c.send(ctx, attempt{Request: req})
	if inClass(r.Code, "23") { // the policy let some rows through, and other rows depend on those
		r = c.send(ctx, attempt{Request: req, replica: true})
	}
	if r.raised() {
		return c.oneByOne(ctx, r, http.MethodDelete, func(object) any { return nil })
	}
	return c.counted(r)
}

func (c *counter) change(ctx context.Context) Observation {
	rel := c.Relation
	// The best column is one that may have the same value in every row, and that no policy looks at.
	constrained := func(column *layout.Column) (n int) {
		for _, k := range slices.Concat(rel.Constraints, rel.Indexes) {
			switch {
			case !slices.Contains(k.Columns, column.Name):
			case k.Kind == "c":
				n++
			default:
				n += 4
			}
		}
		if rel.Guards().Mentions(column.Name) || column.Type.Name == "uuid" || column.Name == "id" {
			n += 2
		}
		return n
	}
	columns := updatable(rel, c.actor)
	if len(columns) == 0 {
		return Observation{Outcome: Refused, Basis: NoColumn}
	}
	slices.SortStableFunc(columns, func(a, b *layout.Column) int { return constrained(a) - constrained(b) })
	var first *result
	for _, column := range head(columns, 3) {
		value := sample.For(column)[0].JSON
		if len(c.Sample) > 0 {
			value = c.Sample[0][column.Name]
		}
		r := c.send(ctx, attempt{Request: on(http.MethodPatch, rel, object{column.Name: value}, everyRow(rel, c.actor))})
		if r.OK() || r.Denied() && len(c.grant.Update) == 0 || r.Code == PolicyRecursion {
			return c.counted(r)
		}
		first = cmp.Or(first, r)
	}
	return c.oneByOne(ctx, first, http.MethodPatch, func(row object) any { return object{columns[0].Name: row[columns[0].Name]} })
}

// oneByOne tries single rows after a write to all rows has failed, because one row may have caused that.
func (c *counter) oneByOne(ctx context.Context, whole *result, method string, body func(row object) any) Observation {
	key, rows := c.Relation.Key, c.rows(6)
	if len(key) == 0 || len(rows) == 0 {
		return c.counted(whole)
	}
	try := func(row object) (_ *result, passedRLS bool) {
		r := c.send(ctx, attempt{Request: on(method, c.Relation, body(row), matching(pick(row, key)))})
		return r, r.OK() && r.Total > 0 || r.Code == foreignKeyViolation
	}
	last, done := whole, 0
	for _, row := range rows {
		if r, passed := try(row); passed {
			done, last = done+1, r
		} else if !r.OK() && !r.Denied() && !r.raised() {
			return c.counted(r)
		}
	}
	if done > 0 {
		return sampled(last, done, len(rows))
	}

	// A few refusals do not show that every row is refused. The API writes only rows that it can read, so try those.
	readable := c.send(ctx, attempt{Request: selectFrom(c.Relation, c.actor, "limit=100")})
	for _, item := range readable.Rows() {
		if row, _ := item.(object); len(pick(row, key)) == len(key) {
			if r, passed := try(row); passed {
				return r.observation(Done, OneRow, 1, 0)
			}
		}
	}
	if tried := len(readable.Rows()); readable.Total > tried {
		return last.observation(Unknown, TooManyRows, 0, tried)
	}
	return sampled(last, 0, len(rows))
}

// rows chooses rows to try: some that the actor can read, one that names the actor, and others from both ends of the table.
func (c *counter) rows(most int) []object {
	rows := filter(head(c.visible, most/2), func(row object) bool { return len(row) >= len(c.Relation.Columns) })
	mine := filter(c.Sample, func(row object) bool { return c.actor.ID != "" && strings.Contains(value.Text(row), c.actor.ID) })
	rows = append(rows, head(mine, 1)...)
	for i := range c.Sample {
		if rows = distinct(append(rows, c.Sample[len(c.Sample)-1-i], c.Sample[i])); len(rows) >= most {
			break
		}
	}
	return head(distinct(rows), most)
}

// create inserts copies of stored rows, as they are and then with the actor as their user.
// PostgreSQL checks policies before unique keys, so a copy that fails as a duplicate has passed RLS.
func (c *counter) create(ctx context.Context) Observation {
	most := 4
	if c.Relation.Schema == "storage" { // each bucket has its own policies
		most = 20
	}
	rows := c.rows(most)
	if len(c.grant.Insert) == 0 || len(rows) == 0 {
		r := c.client.try(ctx, c.actor, attempt{Request: on(http.MethodPost, c.Relation, object{})})
		if len(c.grant.Insert) == 0 && r.Denied() {
			return c.counted(r)
		}
		return c.empty(&result{})
	}
	var last, failed *result
	asIs, own := 0, 0
	for _, row := range rows {
		values, userColumns := c.copyOf(row)
		r, stored := c.post(ctx, values)
		passed := r.OK() && stored != nil || r.Code == uniqueViolation || r.Code == exclusionViolation
		if mine := c.asOwn(values, row, userColumns); !passed && c.actor.ID != "" && (len(userColumns) > 0 || !reflect.DeepEqual(mine, values)) {
			again, stored := c.post(ctx, mine)
			if again.OK() && stored != nil || again.Code == uniqueViolation {
				own, last = own+1, again
			}
		}
		refused := r.OK() || r.Denied() || r.raised() || inClass(r.Code, foreignKeyViolation, checkOptionViolation) ||
			c.actor.ID == "" && r.Code == notNullViolation
		switch {
		case passed && stored != nil && !hasAll(stored, pick(row, userColumns)): // a trigger made it the actor's own
			own, last = own+1, r
		case passed:
			asIs, last = asIs+1, r
		case !refused:
			failed = r
		case last == nil:
			last = r
		}
	}
	switch {
	case asIs == 0 && own > 0:
		return last.observation(Done, OwnRowsOnly, own, len(rows))
	case asIs == 0 && failed != nil:
		return c.counted(failed)
	}
	return sampled(last, asIs, len(rows))
}

// copyOf returns what a client would send to insert a row like this one, and the columns that name its user.
func (c *counter) copyOf(row object) (values object, userColumns []string) {
	values = object{}
	for _, column := range writable(c.Relation, c.grant.Insert) {
		key, _ := c.Relation.Reference(column.Name)
		user := c.schema.NamesUser(c.Relation, column)
		if user && (row[column.Name] != nil || c.Relation.Guards("a").Mentions(column.Name)) {
			userColumns = append(userColumns, column.Name)
		}
		generated := slices.Contains(c.Relation.Key, column.Name) && column.Default || !c.Relation.Table() && column.Name == "id"
		if row[column.Name] != nil && (user || key != nil || !generated) {
			values[column.Name] = row[column.Name]
		}
	}
	return values, userColumns
}

// asOwn returns values with the actor in place of row's users, inside text such as a file's path too.
func (c *counter) asOwn(values, row object, userColumns []string) object {
	own := maps.Clone(values)
	for _, column := range userColumns {
		for name, val := range values {
			if text, ok := val.(string); ok && row[column] != nil {
				own[name] = strings.ReplaceAll(text, value.Text(row[column]), c.actor.ID)
			}
		}
	}
	for _, column := range userColumns {
		own[column] = c.actor.ID
	}
	maps.Copy(own, pick(c.actor.tenantValues(c.Relation), slices.Collect(maps.Keys(values))))
	return own
}

// post inserts values, and returns the stored row, or nil. For a view that wrote to some table, it returns values.
func (c *counter) post(ctx context.Context, values object) (r *result, stored object) {
	r = c.client.try(ctx, c.actor, attempt{Request: on(http.MethodPost, c.Relation, values)})
	if rows := r.created(c.Relation); len(rows) > 0 {
		return r, rows[len(rows)-1]
	} else if !c.Relation.Table() && len(r.changes) > 0 {
		return r, values
	}
	return r, nil
}
