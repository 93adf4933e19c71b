// Package diff says what a change to a project opens, closes, breaks and destroys.
//
// Users and rows are made on BASE, copied to a second world, and migrated there (deploy.go). HEAD's cast adds what its new code
// needs, and BASE gets a copy of that (heirs.go). Each side is then searched where the change can reach (scope.go), and each
// request is sent to the other side too (side.go). What one did and the other did not (deeds.go, compare.go) is the report.
// A third world, with more varied rows, shows what the migrations do to data (data.go).
package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/platform"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

// Options are a comparison's inputs.
type Options struct {
	Base, Head         *project.Project
	BaseName, HeadName string
	// Rows is SQL that adds rows, or nil. It is run on BASE, or if that refuses it, on HEAD after the migrations.
	Rows *sqltext.File
	// Resettings are the keys of pgtrial.yaml that decide what is compared, and that differ between the sides.
	Resettings []string
	// Start starts a writable world of a project. Run closes it.
	Start   func(context.Context, *project.Project) (*world.World, error)
	Timeout time.Duration // for each migration
	// Audit has the findings that are intended, SignUp and Progress. Its other fields are not used.
	Audit audit.Options
	// Accepted maps the id of a change to the reason that it is meant.
	Accepted map[string]string
}

// comparison is one Run.
type comparison struct {
	Options
	base, head *side
	made       tables          // the rows that were made on BASE
	skipped    []world.Skipped // of HEAD
	scope      *scope
	edits      []statement                     // HEAD's statements that BASE lacks
	unchanged  map[*access.Trace]bool          // the requests that did something, and the same on both sides
	repeats    map[*access.Trace]*access.Trace // each request of a search, as the other side answered it
	report     Report
}

// Run compares two versions of a project. A version that does not load is a *world.LoadError.
func Run(ctx context.Context, o Options) (*Report, error) {
	c := &comparison{Options: o, base: &side{}, head: &side{isHead: true}, edits: editsOf(o.Base, o.Head)}
	c.report = Report{Base: o.BaseName, Head: o.HeadName, Changes: []Change{}, Applied: []string{}, Notes: []string{}}
	c.base.other, c.head.other = c.head, c.base
	defer c.base.close()
	defer c.head.close()
	if o.Base.Hash() == o.Head.Hash() && o.sameFunctions() {
		c.note("The project is the same on both sides, so nothing was tried.")
		return &c.report, nil
	}
	for _, stage := range []func(context.Context) error{c.prepareBase, c.findSkipped, c.prepareHead, c.search} {
		err := stage(ctx)
		if failure := cmp.Or(c.base.err(), c.head.err()); err == nil && failure != nil {
			err = fmt.Errorf("the database could not be tried: %w", failure)
		}
		if err != nil {
			return nil, err
		}
	}
	stale := filter(slices.Sorted(maps.Keys(o.Accepted)), func(id string) bool {
		return !slices.ContainsFunc(c.report.Changes, func(c Change) bool { return c.ID == id })
	})
	if len(stale) > 0 {
		c.note("No change here is %s, under access.accepted. Remove a line once it is merged, or it also covers the same change later.",
			some(stale, 2))
	}
	rank := func(c Change) int {
		if c.Fails {
			return 0
		} else if c.Unknown() {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(c.report.Changes, func(a, b Change) int {
		return cmp.Or(rank(a)-rank(b), slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind))
	})
	return &c.report, nil
}

func (c *comparison) auditOptions(p *project.Project) audit.Options {
	return audit.Options{Config: p.Config, Functions: c.functionsOf(p), Users: []string{}, Intended: c.Audit.Intended, SignUp: c.Audit.SignUp}
}

// prepareBase makes the users and rows.
func (c *comparison) prepareBase(ctx context.Context) error {
	w, err := c.Start(ctx, c.Base)
	if _, inFiles := errors.AsType[*world.LoadError](err); inFiles {
		return fmt.Errorf("BASE (%s) does not load: %w\nName a BASE that does, or run pgtrial access on HEAD alone", c.BaseName, err)
	} else if err != nil {
		return err
	}
	s := c.base
	if s.store, err = openStore(ctx, w, c.Base.Config.API); err != nil {
		return err
	}
	if c.addRows(ctx, s.store) == nil {
		c.Rows = nil
	}
	if s.Fixture, err = audit.Prepare(ctx, w, c.auditOptions(c.Base)); err != nil {
		return err
	}
	s.Users.Refresh(ctx) // as they will sign in to HEAD
	c.made = s.store.read(ctx, s.store.catalog.tables(), since(s.store.epoch))
	s.store.digest(ctx)
	return nil
}

// prepareHead migrates them, and gives both sides the users and rows that HEAD's new code needs.
func (c *comparison) prepareHead(ctx context.Context) error {
	d, err := c.deployAny(ctx)
	if err != nil {
		return err
	}
	c.head.store = d.store
	d.digest(ctx)
	if err := c.compareData(ctx, d); err != nil {
		return err
	}
	c.base.names, c.head.names = d.names, d.names.reversed()
	c.notePlan(d)
	c.addFunctions()
	c.scope = newScope(c.base, c.head, c.Base.Config, c.Head.Config)
	return c.inherit(ctx, d)
}

// addRows runs the user's SQL as a seed.
func (c *comparison) addRows(ctx context.Context, s *store) error {
	if c.Rows == nil {
		return nil
	}
	_, err := platform.Migrate(ctx, s.World, &project.Project{Seeds: []file{*c.Rows}}, c.Timeout)
	return err
}

func (c *comparison) notePlan(d *deployed) {
	for _, f := range d.pending {
		c.report.Applied = append(c.report.Applied, f.Shown)
	}
	var edited, removed []string
	for _, f := range c.Base.Migrations {
		now := first(c.Head.Migrations, func(g file) bool { return g.Path == f.Path })
		if now.Path == "" {
			removed = append(removed, f.Path)
		} else if now.Text != f.Text {
			edited = append(edited, f.Path)
		}
	}
	switch {
	case c.Head.Declarative() && c.Base.Declarative():
		c.note("Declarative schemas were compared. What a migration that is generated from them does to rows was not tried.")
	case removed != nil:
		c.note("HEAD lacks %s. If BASE has moved on since you branched, merge it, or compare with the merge base.", some(removed, 3))
	case edited != nil:
		c.note("HEAD edits %s, and was loaded as edited. A database that has run the old text will not run the new.", some(edited, 3))
	}
	if d.names.guessed != nil {
		c.note("These were taken for renames, by their places and types: %s. A migration that drops them loses their data.",
			some(d.names.guessed, 5))
	}
	if d.start != c.Head && !sameFiles(c.Base.Seeds, c.Head.Seeds) {
		c.note("The seeds differ. A deploy does not run them, so both sides have BASE's.")
	}
	if was := c.base.store.catalog.Defaults; len(add(slices.Clone(was), d.catalog.Defaults...)) > len(was) {
		c.note("The default privileges of clients are wider. That opens nothing until a table or a function is made.")
	}
}

// search tries both sides, and compares them.
func (c *comparison) search(ctx context.Context) error {
	c.scope.widen()
	c.addLatecomers(ctx)
	var mu sync.Mutex
	var done, total [2]int
	progress := func(i int) func(int, int) {
		return func(d, t int) {
			mu.Lock()
			defer mu.Unlock()
			if done[i], total[i] = d, t; c.Audit.Progress != nil {
				c.Audit.Progress(done[0]+done[1], 2*(total[0]+total[1])) // as much again is repeated
			}
		}
	}
	both := func(do func(int, *side)) {
		var wg sync.WaitGroup
		for i, s := range []*side{c.base, c.head} {
			wg.Go(func() { do(i, s) })
		}
		wg.Wait()
	}
	both(func(i int, s *side) { s.examine(ctx, c.scope, progress(i)) })
	c.report.Routes = c.head.AllRoutes
	c.report.Searched = len(filter(c.head.Routes, func(r route) bool { return c.scope.affects(c.head, r) }))

	c.pairKnownRows()
	batches := [2][]*batch{c.head.batches(c.scope), c.base.batches(c.scope)}
	both(func(i int, s *side) { s.repeat(ctx, batches[i]) })
	c.compareAccess(ctx, slices.Concat(batches[0], batches[1]))
	c.compareBuckets(ctx)
	c.compareFindings()
	c.findUnmeasured()
	c.doubtSkipped()
	return nil
}

func (c *comparison) note(format string, args ...any) {
	c.report.Notes = append(c.report.Notes, fmt.Sprintf(format, args...))
}

func (c *comparison) has(kind Kind) bool {
	return slices.ContainsFunc(c.report.Changes, func(c Change) bool { return c.Kind == kind })
}

// add reports a change. facts are all that an acceptance of it covers, in words that are the same in each run.
func (c *comparison) add(change Change, subject string, facts ...string) {
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(facts))), "\n")))
	change.ID = fmt.Sprintf("%s:%s:%x", change.Kind, cmp.Or(subject, "project"), sum[:4])
	if reason := cmp.Or(change.Accepted, c.Accepted[change.ID]); reason != "" {
		change.Accepted, change.Fails = reason, false
	}
	if !slices.ContainsFunc(c.report.Changes, func(other Change) bool { return other.ID == change.ID }) {
		c.report.Changes = append(c.report.Changes, change)
	}
}
