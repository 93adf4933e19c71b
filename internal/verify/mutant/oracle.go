package mutant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/world"
)

// Fixture describes the users and rows that the caller has put in the database, for the oracle to work with.
type Fixture struct {
	Schemas    []string // that requests can reach
	SearchPath string
	Users      []*User // those with the fewest rights first
	Markers    []*Marker
	// Epoch is a transaction id from before the fixture was written. Older rows are the solution's own.
	Epoch string
}

// User is someone whom the oracle acts as.
type User struct {
	Name      string // as an eval's rules name them
	Label     string // as a sentence names them
	ID, Email string // empty for a signed-out visitor
	Role      string
	Claims    string // of their JWT
	Become    string // on plain PostgreSQL, the statements that set their role and settings
}

// Marker is a row that the fixture has a name for.
type Marker struct {
	Name     string
	Owner    string // a user's name, or ""
	Relation uint32
	Values   map[string]string // as text, without the nulls
}

// Finding is a mutant, and what it changes.
type Finding struct {
	Mutant
	Effects []Effect
	// Doubt says why no effect could have been seen. With no effect and no doubt, the mutant is equivalent.
	Doubt string
}

// Equivalent reports whether the mutant changes nothing that anyone can do.
func (f Finding) Equivalent() bool { return len(f.Effects) == 0 && f.Doubt == "" }

// Table is the relation that is most likely to show the mutant.
func (f Finding) Table() string {
	for _, e := range f.Effects {
		if e.Action != call {
			return e.On
		}
	}
	return f.target.short()
}

// oracle runs statements as each user, first on the correct database and then on each mutant, and compares the outcomes.
type oracle struct {
	Fixture
	*catalog
	conn      *pgconn.PgConn
	bypassRLS string     // a statement that takes a role which RLS does not bind
	tables    []*table   // in the order of the Schema
	attempts  []*attempt // grouped by user, in the order of Users
	enough    func(Effect) bool
	err       error // the first failure of ours; no statement is run after it
}

// Find makes every mutant of a writable world, and measures what each one changes. It rolls back all that it does.
//
// To save time it stops looking for a mutant's effects once it has one for which enough is true,
// and no other could change what the finding Says.
func Find(ctx context.Context, w *world.World, schema *Schema, fixture Fixture, enough func(Effect) bool) ([]Finding, error) {
	c, err := readCatalog(ctx, w, schema, fixture.Users)
	if err != nil {
		return nil, err
	}
	if c.DBSchemas != nil {
		fixture.Schemas = c.DBSchemas
	}
	overseer, err := w.Overseer(ctx)
	if err != nil {
		return nil, err
	}
	session, err := w.Session(ctx, map[string]string{
		"search_path": cmp.Or(fixture.SearchPath, "public, extensions"), "statement_timeout": "8s", "timezone": "UTC",
		"standard_conforming_strings": "on", "jit": "off",
	})
	if err != nil {
		return nil, err
	}
	defer session.End()
	o := &oracle{Fixture: fixture, catalog: c, conn: session.PgConn(), bypassRLS: "set local role " + overseer, enough: enough}

	// In one transaction now() stands still, so it cannot make two outcomes differ.
	o.must(ctx, "begin; set constraints all immediate; savepoint parent; savepoint attempt")
	o.baseline(ctx, schema)
	var findings []Finding
	for _, m := range o.mutants(schema) {
		if f, applies := o.measure(ctx, m); applies {
			findings = append(findings, f)
		}
	}
	o.must(ctx, "rollback")
	return findings, o.err
}

// baseline makes every attempt on the correct database: each user at each table, view and function that the API serves.
func (o *oracle) baseline(ctx context.Context, schema *Schema) {
	for _, r := range schema.Relations {
		t := o.Relations[r.OID]
		if t.relation = r; t.Columns != nil && (r.Own || r.Policies != nil) {
			o.tables = append(o.tables, t)
			o.sample(ctx, t)
		}
	}
	for _, u := range o.Users {
		for _, t := range o.tables {
			if slices.Contains(o.Schemas, t.Schema) || !t.Own { // Storage serves storage.objects
				(&visit{o, t, u, t.Privileges[u.Role]}).tryAll(ctx)
			}
		}
		for _, f := range schema.Functions {
			if slices.Contains(o.Schemas, f.Schema) && !f.Trigger {
				o.tryCalls(ctx, u, f)
			}
		}
	}
}

// measure reports false for a mutant that the database refuses, or that has nothing to act on.
func (o *oracle) measure(ctx context.Context, m Mutant) (f Finding, applies bool) {
	f.Mutant = m
	t := o.Relations[m.target.OID] // nil for a function
	if m.kind == emptied {
		f.Effects = []Effect{{On: m.target.short(), Action: vanish}}
		return f, t.seeded > 0
	}
	for _, a := range m.attempts {
		a.before = o.run(ctx, a)
	}
	defer o.must(ctx, "rollback to parent; savepoint attempt")
	if _, refusal := o.exec(ctx, "rollback to parent; "+m.SQL+"; savepoint attempt"); refusal != nil {
		return f, false
	}
	added := true
	switch m.kind {
	case viewAdded, functionAdded, searchAdded:
		f.Effects = o.exposure(t, t.rows)
	case copyAdded:
		f.Effects = o.exposure(t, slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return !r.seeded }))
	case openInOneState, columnTrusted:
		f.Effects = o.compareOwn(ctx, m)
	default:
		f.Effects, added = o.compare(ctx, m), false
	}
	if len(f.Effects) == 0 && t != nil && t.Columns != nil && t.stored() && len(t.rows) == 0 {
		f.Doubt = "no row could be made for " + t.short()
	}
	// A function may be meant to refuse every client, and then a revoke takes nothing away.
	if r := o.Functions[m.target.OID]; len(f.Effects) == 0 && m.kind != revoked && r != nil &&
		len(r.Parameters) > 0 && o.neverAnswered(m) {
		f.Doubt = "no call of " + m.target.short() + "() gave a result"
	}
	// To expose a table that everyone can read already is no mutant at all.
	return f, !added || !f.Equivalent()
}

// neverAnswered reports whether m's target was tried and always gave nothing, as a function does if its arguments are wrong.
func (o *oracle) neverAnswered(m Mutant) bool {
	tried := slices.DeleteFunc(slices.Clone(o.attempts), func(a *attempt) bool { return a.target != m.target })
	return len(tried) > 0 && !slices.ContainsFunc(tried, func(a *attempt) bool { return len(a.before) > 0 })
}

// exposure returns the effects of showing some rows of a table to everyone.
func (o *oracle) exposure(t *table, rows []*row) (effects []Effect) {
	for _, u := range o.Users {
		read := slices.IndexFunc(o.attempts, func(a *attempt) bool { return a.user == u && a.target == t.object && a.action == Select })
		for _, r := range rows {
			if read < 0 || o.attempts[read].before[r] == "" || len(t.Privileges[u.Role].Select) < len(t.Columns) {
				effects = append(effects, Effect{User: u, Action: Select, On: t.short(), How: Gained, Marker: r.marker})
			}
		}
	}
	return effects
}

// compare repeats the attempts that the mutant could affect: those on its own target, and if none differs, the others.
func (o *oracle) compare(ctx context.Context, m Mutant) (effects []Effect) {
	gravest := func(e Effect) bool { return e.Column == "" && (e.How == Gained || m.narrows) }
	for _, direct := range []bool{true, false} {
		for i, a := range o.attempts {
			nextUser := i > 0 && a.user != o.attempts[i-1].user
			if nextUser && slices.ContainsFunc(effects, gravest) && slices.ContainsFunc(effects, o.enough) {
				break
			}
			if direct == (a.target == m.target) && o.affects(m, a) {
				effects = append(effects, a.differences(o.run(ctx, a))...)
			}
		}
		if effects != nil {
			break
		}
	}
	return effects
}

// affects reports whether m could change the outcome of a.
func (o *oracle) affects(m Mutant, a *attempt) bool {
	switch {
	case m.role != "" && a.user.Role != m.role:
		return false
	case a.target == m.target && m.kind == revoked && len(a.before) == 0: // there is nothing to lose
		return false
	case a.target == m.target:
		return m.action == "" || a.action == m.action
	case m.action != "" && a.action == Select: // the mutant is about writing
		return false
	case o.Functions[m.target.OID] != nil && a.action != call: // a default, a constraint or an index may call the function
		return true
	}
	return o.reaches(a.target.Name, m.target.Name)
}

// serverFailure matches the SQLSTATEs that say nothing about the project: a lost connection, a full disk, a shutdown.
var serverFailure = regexp.MustCompile(`^(?:08|53[0-3]|57P|58|XX)`)

// exec runs sql, and returns the error if the database refused it. Any other failure is kept in o.err.
func (o *oracle) exec(ctx context.Context, sql string) ([]*pgconn.Result, *pgconn.PgError) {
	if o.err != nil {
		return nil, &pgconn.PgError{}
	}
	results, err := o.conn.Exec(ctx, sql).ReadAll()
	if err == nil {
		return results, nil
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || serverFailure.MatchString(refusal.Code) {
		o.err, refusal = err, &pgconn.PgError{}
	}
	return nil, refusal
}

// must runs SQL that should never be refused, and returns the rows of its last statement.
func (o *oracle) must(ctx context.Context, sql string) [][][]byte {
	results, refusal := o.exec(ctx, sql)
	if refusal == nil {
		return results[len(results)-1].Rows
	}
	if o.err == nil {
		o.err = fmt.Errorf("measuring the mutants: %w", refusal)
	}
	return nil
}
