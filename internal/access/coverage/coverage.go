// Package coverage says which branches of a project's policies held for someone. A search cannot vouch for a branch that
// grants access under a condition that was never met.
package coverage

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

type object = map[string]any

// Tracker follows the branches of some tables through a search.
type Tracker struct {
	// Exact picks the tables in which a branch counts only if all of it held, for an actor and a row of the search. It may be nil.
	Exact func(*layout.Relation) bool

	engine *access.Engine
	tables []*table
}

type table struct {
	*layout.Relation
	branches []*branch
}

type branch struct {
	*logic.Branch
	actions []spec.Action
	actors  []*access.Actor // whom it binds
	status  status
}

type status int

const (
	unreached status = iota
	reached          // it held
	guarded          // one of its terms tells a user from a stranger, so the rest can only narrow that
	shut             // no client can meet it
)

var commands = map[string][]spec.Action{
	"*": spec.Actions, "r": {spec.Read}, "a": {spec.Create}, "w": {spec.Change}, "d": {spec.Delete},
}

// New returns a Tracker of the permissive policies that bind e's actors. wanted picks among the actions on the tables that
// clients can reach, and nil picks all.
func New(e *access.Engine, wanted func(*layout.Relation, spec.Action) bool) *Tracker {
	c := &Tracker{engine: e}
	for _, r := range e.Layout.Relations {
		if !r.RLS || !r.Exposed && r.String() != "storage.objects" {
			continue
		}
		t := &table{Relation: r}
		for _, p := range r.Policies {
			actions := filter(commands[p.Command], func(action spec.Action) bool { return wanted == nil || wanted(r, action) })
			actors := filter(e.Users.Actors, func(a *access.Actor) bool {
				return p.Permissive && p.Binds(a.Role) && slices.ContainsFunc(actions, granted(r.Grants[a.Role]))
			})
			for i := 0; len(actors) > 0 && i < len(e.Program.Branches(r, p)); i++ {
				t.branches = append(t.branches, &branch{Branch: e.Program.Branches(r, p)[i], actions: actions, actors: actors})
			}
		}
		c.tables = append(c.tables, t)
	}
	return c
}

func granted(g layout.Grant) func(spec.Action) bool {
	return func(action spec.Action) bool {
		return map[spec.Action]bool{
			spec.Read: len(g.Select) > 0, spec.Create: len(g.Insert) > 0, spec.Change: len(g.Update) > 0, spec.Delete: g.Delete,
		}[action]
	}
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func (c *Tracker) exact(r *layout.Relation) bool { return c.Exact != nil && c.Exact(r) }

func (t *table) open() []*branch {
	return filter(t.branches, func(b *branch) bool { return b.status == unreached })
}

// Look tries the branches that are not yet reached, on the known rows as they are. It suits Search.Enter: state is the one in
// force, or nil.
func (c *Tracker) Look(ctx context.Context, state *access.State) {
	for _, t := range c.tables {
		branches := filter(t.open(), func(b *branch) bool {
			return state == nil || state.Row == nil || state.Row.Table() == t.Relation || slices.Contains(b.Relations, state.Row.Table())
		})
		if len(branches) == 0 {
			continue
		}
		s := scene{tracker: c, table: t.Relation, rows: c.rows(t.Relation, state)}
		for _, a := range c.engine.Users.Actors {
			s.try(ctx, a, "", branches)
		}
	}
}

// rows returns a few of a table's known rows. The stranger's own are left out, because they stand for one who has none.
func (c *Tracker) rows(r *layout.Relation, state *access.State) (rows []object) {
	const most = 24
	for _, row := range c.engine.Known(r) {
		if (row.Owner == nil || row.Owner.Name != spec.Stranger) && (len(rows) < most || state != nil && state.Row == row) {
			rows = append(rows, row.Stored())
		}
	}
	return rows
}

// scene is some rows, which need not be stored, in one state of the database.
type scene struct {
	tracker  *Tracker
	table    *layout.Relation
	rows     []object
	stranger map[string][]bool // the truth of terms for the stranger
}

// try settles the branches that hold for a, or that have a term which holds for a and not for the stranger.
func (s *scene) try(ctx context.Context, a *access.Actor, prelude string, branches []*branch) {
	branches = filter(branches, func(b *branch) bool { return b.status == unreached && slices.Contains(b.actors, a) })
	var terms []string
	for _, b := range branches {
		terms = append(terms, b.Terms...)
	}
	slices.Sort(terms)
	truth := s.evaluate(ctx, a, prelude, slices.Compact(terms), s.rows)
	for _, b := range branches {
		for i := range s.rows {
			if !slices.ContainsFunc(b.Terms, func(term string) bool { return !truth[term][i] }) {
				b.status = reached
			}
		}
		if b.status == unreached && a.ID != "" && !s.tracker.exact(s.table) && slices.ContainsFunc(b.Terms, func(term string) bool {
			return slices.Contains(truth[term], true) && s.refusesStranger(ctx, term)
		}) {
			b.status = guarded
		}
	}
}

func (s *scene) refusesStranger(ctx context.Context, term string) bool {
	stranger := s.tracker.engine.Users.Actor(spec.Stranger)
	if stranger == nil || !slices.ContainsFunc(s.tracker.engine.Program.Condition(s.table, term).Reads, ofCaller) {
		return false
	}
	if s.stranger == nil {
		s.stranger = map[string][]bool{}
	}
	if s.stranger[term] == nil {
		s.stranger[term] = s.evaluate(ctx, stranger, "", []string{term}, s.rows)[term]
	}
	return !slices.Contains(s.stranger[term], true)
}

func ofCaller(t logic.Term) bool { return t.Kind == logic.Claim }

// evaluate returns the truth of each term on each row, for a. A term that fails is false. prelude is SQL that runs first.
func (s *scene) evaluate(ctx context.Context, a *access.Actor, prelude string, terms []string, rows []object) map[string][]bool {
	truth := map[string][]bool{}
	if len(terms) == 0 || len(rows) == 0 {
		return truth
	}
	answer := s.tracker.engine.Ask(ctx, a, fmt.Sprintf("%sselect (%s) is true from jsonb_populate_recordset(null::%s, %s) as %s",
		prelude, strings.Join(terms, ") is true, ("), s.table.SQL(), quote.SQL(value.Text(rows)), layout.Quote(s.table.Name)))
	for i, term := range terms {
		switch {
		case answer.Refusal == nil && len(answer.Rows) == len(rows):
			for _, row := range answer.Rows {
				truth[term] = append(truth[term], *row[i] == "t")
			}
		case len(terms) > 1:
			truth[term] = s.evaluate(ctx, a, prelude, []string{term}, rows)[term]
		case len(rows) > 1 && answer.Refusal != nil && ofOneRow(answer.Refusal.Code):
			for j := range rows {
				truth[term] = append(truth[term], s.evaluate(ctx, a, prelude, terms, rows[j:j+1])[term][0])
			}
		default:
			truth[term] = make([]bool, len(rows))
		}
	}
	return truth
}

// ofOneRow reports whether an error can be due to a row's values, as that of a cast or a RAISE can.
func ofOneRow(code string) bool {
	return strings.HasPrefix(code, "22") || strings.HasPrefix(code, "P0")
}

// Gap is a branch that never held.
type Gap struct {
	Table     string        `json:"table"`
	Policy    string        `json:"policy"`
	Actions   []spec.Action `json:"actions"`
	Condition string        `json:"condition"`
	File      string        `json:"file,omitempty"`
	Line      int           `json:"line,omitempty"`

	Branch *logic.Branch `json:"-"`

	buckets []string // that the branch names
}

// Concerns reports whether the branch could allow an action on a row like this one.
func (g Gap) Concerns(row *access.Row, action spec.Action) bool {
	return g.Table == row.Table().String() && slices.Contains(g.Actions, action) &&
		(g.buckets == nil || slices.Contains(g.buckets, row.Bucket()))
}

// String is a sentence, without its full stop.
func (g Gap) String() string {
	place := locate.Place{File: g.File, Line: g.Line}.String()
	if place != "" {
		place = " (" + place + ")"
	}
	return fmt.Sprintf("the policy %q on %s%s grants access when %s, and no row or user could be made that meets that",
		g.Policy, strings.TrimPrefix(g.Table, "public."), place, g.Condition)
}

// Summary is how far the branches were covered.
type Summary struct {
	Branches  int   `json:"branches"` // that a client might meet
	Unreached []Gap `json:"unreached,omitempty"`
}

// Finish makes rows, claims and headers to fit each branch that is still unreached, and sums up. Call it after the search.
// places may be nil.
func (c *Tracker) Finish(ctx context.Context, places *locate.Index) (sum Summary) {
	c.Look(ctx, nil)
	alike := map[string]status{} // of branches that read nothing of their table, as is_admin() may be on every table
	for _, t := range c.tables {
		for _, b := range t.open() {
			key := fmt.Sprint(b.Terms, b.actors, c.exact(t.Relation))
			if slices.ContainsFunc(b.Reads, func(read logic.Term) bool { return read.Relation == t.Relation }) {
				key += t.String()
			}
			if known, ok := alike[key]; ok {
				b.status = known
			} else if slices.ContainsFunc(b.Terms, func(term string) bool { return c.barsClients(ctx, t, b, term) }) {
				b.status = shut
			} else if !c.exact(t.Relation) {
				c.satisfy(ctx, t, b)
			}
			alike[key] = b.status
		}
		sum.Branches += len(filter(t.branches, func(b *branch) bool { return b.status != shut }))
		for _, b := range t.open() {
			gap := t.gap(b, places)
			if !slices.ContainsFunc(sum.Unreached, func(g Gap) bool { return g.String() == gap.String() }) {
				sum.Unreached = append(sum.Unreached, gap)
			}
		}
	}
	return sum
}

func (t *table) gap(b *branch, places *locate.Index) Gap {
	place := places.Policy(t.String(), b.Policy.Name)
	g := Gap{Table: t.String(), Policy: b.Policy.Name, Actions: b.actions, File: place.File, Line: place.Line, Branch: b.Branch}
	g.Condition = strings.Join(strings.Fields(strings.Join(b.Terms, " AND ")), " ")
	for _, term := range b.Terms {
		if m := namesBucket.FindStringSubmatch(term); m != nil && g.Table == "storage.objects" {
			g.buckets = append(g.buckets, m[1])
		}
	}
	return g
}

var namesBucket = regexp.MustCompile(`^\(bucket_id = '([^']*)'::text\)$`)

// barsClients reports whether a term is false for every actor, and depends on nothing that a client or a row can change.
func (c *Tracker) barsClients(ctx context.Context, t *table, b *branch, term string) bool {
	facts := c.engine.Program.Condition(t.Relation, term)
	ofServer := func(t logic.Term) bool {
		return t.Kind == logic.Role || t.Kind == logic.Setting || t.Kind == logic.Claim && slices.Equal(t.Path, []string{"role"})
	}
	asksServer := len(facts.Reads) > 0 || slices.ContainsFunc(facts.Tests, func(t logic.Test) bool { return ofServer(t.Left) })
	if term != "false" && (!asksServer || len(filter(facts.Reads, ofServer)) < len(facts.Reads) || facts.Dynamic) {
		return false
	}
	s := scene{tracker: c, table: t.Relation}
	return !slices.ContainsFunc(b.actors, func(a *access.Actor) bool {
		return s.evaluate(ctx, a, "", []string{term}, []object{c.template(t.Relation, a)})[term][0]
	})
}
