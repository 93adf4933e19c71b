package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/value"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world"
)

// leavesRows matches a statement that neither reads nor changes a row.
var leavesRows = regexp.MustCompile(`(?is)^(?:grant|revoke|comment|set|reset|begin|commit|notify|alter\s+default\s+privileges|` +
	`(?:create|alter|drop)\s+policy|create\s+(?:or\s+replace\s+)?(?:function|view|trigger|schema|index)|` +
	`alter\s+table\s+\S+\s+\w+\s+row\s+level\s+security\s*;?\s*$)`)

// compareData finds what the change destroys, and the rows on which it fails.
func (c *comparison) compareData(ctx context.Context, d *deployed) error {
	c.findUnplaced(d.started)
	var codes []*layout.Code
	for _, s := range statementsOf(d.pending) {
		if !leavesRows.MatchString(s.sql) {
			codes = append(codes, c.base.Layout.Reach(&layout.Code{Source: s.sql}))
		}
	}
	if codes == nil {
		return nil
	}
	var fault *world.LoadError
	for _, rows := range []variety{oddRows, usualRows, madeRows} {
		if d.late {
			rows = noRows
		}
		m, err := c.migrate(ctx, d.plan, layout.Join(codes...), rows)
		if next, inFiles := errors.AsType[*world.LoadError](err); inFiles && rows < madeRows {
			fault = next
			continue
		} else if err != nil {
			return err
		}
		if fault != nil {
			c.blocked(fault, false, rows == usualRows)
		}
		for _, l := range m.losses() {
			c.destroyed(l, m)
		}
		if d.late {
			c.findUnplaced(d.applied)
		} else {
			c.findUnfilled(m)
			c.findIdleWrites(m, statementsOf(d.pending))
		}
		// The search has to know that a column which was copied and dropped is the new one.
		d.names = d.started.then(m.names)
		break
	}
	return nil
}

// variety is the rows that migrations are tried on. Each has all that the next has.
type variety int

const (
	oddRows variety = iota
	usualRows
	madeRows // those of the search
	noRows   // but the project's own
)

// migrate applies the plan's migrations in a world of its own. code is what they run.
func (c *comparison) migrate(ctx context.Context, p plan, code *layout.Code, rows variety) (*migrated, error) {
	m := &migrated{code: code, began: time.Now()}
	d, err := c.deploy(ctx, p, func(s *store) {
		if m.was = s.layout(ctx); m.was == nil || rows == noRows {
			return
		}
		for _, r := range m.was.Relations {
			if rows < madeRows && r.Own && r.Table() && !r.Partition && code.Mentions(r.Name) && s.catalog.byID[r.String()] != nil {
				s.vary(ctx, r, code, rows == oddRows)
			}
		}
		m.before, m.seeded = s.read(ctx, s.catalog.userData(), "true"), s.read(ctx, s.catalog.userData(), "not "+since(s.epoch))
	})
	if err != nil {
		return nil, err
	}
	defer d.close()
	m.after, m.now, m.names = d.read(ctx, d.catalog.userData(), "true"), d.layout(ctx), d.applied
	return m, d.err
}

// findUnplaced reports the tables and columns of BASE that have no counterpart, where no migration says where their data goes.
func (c *comparison) findUnplaced(n *names) {
	for _, o := range c.base.store.catalog.userData() {
		report := func(column, what string) {
			change := Change{Kind: Destroyed, Fails: true, Object: o.ID, Says: "HEAD has no place for the " + what + "."}
			c.locate(&change, "drop", o.Name, column)
			c.add(change, strings.TrimSuffix(o.ID+"."+column, "."), "dropped")
		}
		if n.objects[o.ID] == "" {
			report("", "rows of "+short(o.ID))
			continue
		}
		for _, col := range o.Columns {
			if _, kept := n.columns[o.ID][col.Name]; !kept && !col.Generated {
				report(col.Name, "values of "+short(o.ID)+"."+col.Name)
			}
		}
	}
}

var rewrite = regexp.MustCompile(`(?is)^(update|delete\s+from)\s+(?:only\s+)?((?:"[^"]+"|\w+)(?:\.(?:"[^"]+"|\w+))?)`)

// findIdleWrites reports each update or delete that reached no row here, since it is there for some row. Nor can the loss be
// judged in the platform's tables, whose rows are not varied.
func (c *comparison) findIdleWrites(m *migrated, pending []statement) {
	for _, s := range pending {
		found := rewrite.FindStringSubmatch(s.sql)
		if found == nil {
			continue
		}
		name := strings.ReplaceAll(found[2], `"`, "")
		r := cmp.Or(m.was.Find(name), m.was.Find(strings.ToLower(name)))
		reached := r == nil || r.String() == "storage.buckets"
		switch schema, _, _ := strings.Cut(strings.ToLower(name), "."); {
		case schema == "auth" || r != nil && r.String() == files:
			reached = false
		case reached:
		case strings.EqualFold(found[1], "update"):
			for p := range m.touched {
				named := s.code.Mentions(p.column) || slices.ContainsFunc(pending, func(later statement) bool {
					return later.code.Mentions("rename") && later.code.Mentions(p.column)
				})
				reached = reached || p.table == m.names.objects[r.String()] && named
			}
		default:
			reached = slices.ContainsFunc(m.fates[r.String()], func(f fate) bool { return f.kept == nil })
		}
		if change := (Change{Object: name, Cause: s.String(), File: s.file, Line: s.line}); !reached {
			c.unmeasured(change, wording.OneLine(s.sql), "A migration changes or deletes rows of %s, and what that loses was not seen.",
				short(name))
		}
	}
}

// findUnfilled reports the dropped tables and columns that held nothing to follow.
func (c *comparison) findUnfilled(m *migrated) {
	for _, r := range filter(m.was.Relations, func(r *layout.Relation) bool { return r.Own && r.Table() && !r.Partition }) {
		id := r.String()
		for _, col := range r.Columns {
			_, kept := m.names.columns[id][col.Name]
			if kept || col.Generated || slices.ContainsFunc(m.before[id], func(r row) bool { return r[col.Name] != nil }) {
				continue
			}
			change, name := Change{Object: id}, r.Short()+"."+col.Name
			if m.names.objects[id] == "" && len(m.before[id]) == 0 {
				name = r.Short()
			} else if m.names.objects[id] == "" && c.has(Destroyed) {
				continue
			}
			change.Cause = c.locate(&change, "drop", r.Name, col.Name).String()
			c.unmeasured(change, name, "%s is dropped, and no value could be made for it to see whether that is kept.", name)
		}
	}
}

func (c *comparison) destroyed(l loss, m *migrated) {
	change, r := Change{Kind: Destroyed, Fails: true, Object: l.table}, m.was.Find(l.table)
	name, all := strings.TrimSuffix(l.table+"."+l.column, "."), len(l.rows) == len(m.before[l.table])
	verb, how := "drop", "dropped"
	switch {
	case l.dropped && l.column == "":
		change.Says = fmt.Sprintf("The table %s is dropped, and its rows are kept nowhere else.", short(name))
	case l.dropped:
		change.Says = fmt.Sprintf("The values of %s are dropped, and are not all kept elsewhere.", short(name))
	case l.column == "":
		verb, how = "delete", fmt.Sprint("deleted ", all)
		change.Says = fmt.Sprintf("%s rows of %s are deleted.", map[bool]string{true: "All", false: "Some"}[all], short(name))
	default:
		verb, how = "update", fmt.Sprint("changed ", all)
		change.Says = fmt.Sprintf("Values of %s are overwritten or cut, and cannot be had back.", short(name))
		change.After = table.Cut(value.Text(l.after), 200)
	}
	change.Before = table.Cut(value.Text(l.before), 200)
	// To edit some rows of a list that the project keeps for itself, such as its plans or its permissions, is an ordinary migration.
	if t := c.base.Cast.Table(c.base.Layout.Find(l.table)); !l.dropped && t != nil && !t.Owned && len(m.seeded[l.table]) > 0 {
		change.Fails = all
	}
	at := c.locate(&change, verb, r.Name, l.column)
	if change.Cause = at.String(); l.dropped {
		at = statement{}
	}
	c.add(change, name, how, wording.OneLine(at.sql))
}

// blocked reports a migration that fails on rows. seeded says that the project's own are enough, and odd that it takes odd ones.
func (c *comparison) blocked(fault *world.LoadError, seeded, odd bool) {
	change := Change{Kind: Blocked, Fails: true, File: fault.File, Line: fault.Line, After: wording.OneLine(fault.Message)}
	code, at := "", c.statementAt(fault.File, fault.Line)
	if e := fault.Cause; e != nil {
		code, change.After = e.Code, table.Cut(strings.TrimSpace(e.Code+" "+e.Message+". "+e.Detail), 400)
		if e.TableName != "" {
			change.Object = e.SchemaName + "." + e.TableName
		}
	}
	// Made-up values say little about a new check, unless BASE lists the values that it allows.
	r := c.base.Layout.Find(change.Object)
	listed := r != nil && slices.ContainsFunc(r.Columns, func(col *layout.Column) bool {
		return access.Labels(col) != nil && at.code.Mentions(col.Name)
	})
	unsure := !seeded && (code == checkViolation && !listed || odd && !strings.HasPrefix(code, "22"))
	rows := "rows"
	if change.Object != "" {
		rows += " of " + short(change.Object)
	}
	switch change.Cause = at.String(); {
	case seeded:
		change.Says = fmt.Sprintf("A migration fails on %s that BASE's seeds make.", rows)
	case unsure:
		change.Fails = false
		change.Says = fmt.Sprintf("A migration would fail on some %s that BASE allows. Check that you have none.", rows)
	default:
		change.Says = fmt.Sprintf("A migration fails on %s that BASE allows.", rows)
	}
	c.add(change, change.Object, code, wording.OneLine(at.sql))
}
