package diff

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// plan is a way to get HEAD's schema with BASE's rows: load a project, copy the rows to it, and apply more migrations.
type plan struct {
	start   *project.Project
	pending []sqltext.File
	late    bool // the rows are copied after the migrations, since those fail on them
	bare    bool // start has no seeds, so BASE's seeded rows are copied too
}

// plans returns the ways to try, the most like a deploy first.
func (c *comparison) plans() []plan {
	base, head := c.Base, c.Head
	in := func(files []sqltext.File) func(sqltext.File) bool {
		return func(f sqltext.File) bool {
			return slices.ContainsFunc(files, func(other sqltext.File) bool { return other.Path == f.Path })
		}
	}
	old := filter(head.Migrations, in(base.Migrations))
	pending := filter(head.Migrations, func(f sqltext.File) bool { return !in(old)(f) })
	fresh := plan{start: head}
	if len(old) == 0 || len(old) < len(base.Migrations) || base.Declarative() || head.Declarative() {
		return []plan{fresh}
	}
	start := base
	if !sameFiles(old, base.Migrations) || !sameFiles(head.Roles, base.Roles) ||
		head.Config.ClosedGrants != base.Config.ClosedGrants {
		if len(pending) == 0 {
			return []plan{fresh}
		}
		start = new(*base)
		start.Name, start.Roles, start.Migrations, start.Config.ClosedGrants = head.Name, head.Roles, old, head.Config.ClosedGrants
	}
	bare := new(*start)
	bare.Seeds = nil
	return []plan{
		{start: start, pending: pending}, {start: start, pending: pending, late: true},
		{start: bare, pending: pending, late: true, bare: true}, fresh,
	}
}

func sameFiles(a, b []sqltext.File) bool {
	return slices.EqualFunc(a, b, func(f, g sqltext.File) bool { return f.Path == g.Path && f.Text == g.Text })
}

// deployed is HEAD's schema with BASE's rows.
type deployed struct {
	*store
	plan
	names   *names // from BASE
	started *names // from BASE to the plan's start
	applied *names // from there to HEAD
}

// deployAny follows the first plan that works. A migration that fails in one and works in the next is reported.
func (c *comparison) deployAny(ctx context.Context) (*deployed, error) {
	var fault *world.LoadError
	var err error
	seeded := false
	for _, p := range c.plans() {
		var d *deployed
		if d, err = c.deploy(ctx, p, nil); err == nil {
			if fault != nil && p.late {
				c.blocked(fault, seeded, false)
			}
			return d, nil
		}
		next, inFiles := errors.AsType[*world.LoadError](err)
		if !inFiles {
			return nil, err
		}
		if seeded = p.late; !p.bare {
			fault = next
		}
	}
	return nil, fmt.Errorf("HEAD (%s) does not load: %w", c.HeadName, err)
}

// deploy follows a plan. between may be nil, and is called after the rows are copied and before the migrations.
func (c *comparison) deploy(ctx context.Context, p plan, between func(*store)) (_ *deployed, err error) {
	var w *world.World
	if again, _ := c.base.store.Options(); p.start == c.Base {
		w, err = world.Start(ctx, again)
	} else {
		w, err = c.Start(ctx, p.start)
	}
	if err != nil {
		return nil, err
	}
	s, err := openStore(ctx, w, c.Head.Config.API)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	d := &deployed{store: s, plan: p, started: match(c.base.store.catalog, s.catalog, false)}
	d.applied = match(s.catalog, s.catalog, true)
	if p.start != c.Base && !p.bare {
		c.alignSeeds(ctx, s, d.started)
	}
	if !p.late {
		c.copyRows(ctx, s, p, d.started)
	}
	if between != nil {
		between(s)
	}
	if start := s.catalog; s.err == nil && len(p.pending) > 0 {
		if _, err := platform.Migrate(ctx, w, &project.Project{Migrations: world.Without(p.pending, c.skipped)}, c.Timeout); err != nil {
			return nil, err
		}
		if s.reread(ctx) == nil {
			d.applied = match(start, s.catalog, true)
		}
	}
	if d.names = d.started.then(d.applied); p.late {
		c.copyRows(ctx, s, p, d.names)
	}
	for _, b := range c.Head.Config.Buckets {
		if !slices.ContainsFunc(p.start.Config.Buckets, func(old project.Bucket) bool { return reflect.DeepEqual(old, b) }) {
			s.must(ctx, nil, fmt.Sprintf(`insert into storage.buckets (id, name, public) values (%s, %[1]s, %t)
				on conflict (id) do update set public = excluded.public`, quote.SQL(b.Name), b.Public))
		}
	}
	return d, s.err
}

// copyRows gives s the rows that were made on BASE.
func (c *comparison) copyRows(ctx context.Context, s *store, p plan, n *names) {
	if p.bare {
		s.receive(ctx, c.seeds(ctx), n, false, nil)
	}
	// The two sides must have the same rows, so BASE takes the values that had to be changed.
	for _, r := range s.receive(ctx, c.made, n, true, nil) {
		if base := c.base.store; base.catalog.byID[r.table].Key != nil {
			o := base.catalog.byID[r.table]
			base.asOwner(ctx, nil, base.unchecked(updateSQL(o, r.values, having(r.row, o.Key))))
		}
	}
	s.followSequences(ctx, c.base.store)
}

// seeds returns the rows that BASE came with.
func (c *comparison) seeds(ctx context.Context) tables {
	s := c.base.store
	return s.read(ctx, s.catalog.userData(), "not "+since(s.epoch))
}

// alignSeeds gives the rows that another load came with the random ids that they have in BASE, which made rows may refer to.
func (c *comparison) alignSeeds(ctx context.Context, s *store, n *names) {
	ids, theirs := map[string]any{}, s.read(ctx, s.catalog.userData(), "true")
	for id, rows := range c.seeds(ctx) {
		o := s.catalog.byID[n.objects[id]]
		if o == nil || len(o.Key) != 1 {
			continue
		}
		for i := range rows {
			rows[i] = n.values(id, nil, rows[i])
		}
		for i, j := range pairRows(rows, theirs[o.ID], o.Key) {
			was, now := value.Text(rows[i][o.Key[0]]), value.Text(theirs[o.ID][j][o.Key[0]])
			if was != now && uuidText.MatchString(was) && uuidText.MatchString(now) {
				ids[now] = was
			}
		}
	}
	const replaceIDs = `update %s t set %s = (i.ids ->> t.%[2]s::text)::uuid
		from (select current_setting('pgtrial.ids')::jsonb as ids) i where i.ids ? t.%[2]s::text`
	var sql []string
	for _, o := range s.catalog.tables() {
		for _, col := range o.Columns {
			if col.SQL == "uuid" && !col.Generated && len(ids) > 0 && (len(theirs[o.ID]) > 0 || o.Schema == "auth") {
				sql = append(sql, fmt.Sprintf(replaceIDs, o.sql(), pgx.Identifier{col.Name}.Sanitize()))
			}
		}
	}
	if sql != nil {
		s.asOwner(ctx, nil, s.unchecked("set local pgtrial.ids = "+quote.SQL(value.Text(ids))+"; "+strings.Join(sql, "; ")))
		s.epoch = s.now(ctx) // they are still what the project came with
	}
}
