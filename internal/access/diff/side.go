package diff

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

type (
	route    = access.Route
	rowPairs = map[*access.Row]*access.Row
)

const files = "storage.objects"

// side is BASE or HEAD. Its names, rows, actors and keys lead to the other side's.
type side struct {
	*audit.Fixture
	audit.Examination
	store  *store
	isHead bool
	other  *side

	names    *names
	rows     rowPairs
	actors   map[string]string // by name
	keys     map[string]any    // those that a migration replaced
	lone     map[string]bool   // the keys of rows that the other side lacks, by keyOf
	strays   []stray           // the other side's tokens that no row here is known by
	migrated tables            // HEAD's rows right after the migrations, without the seeded ones that they left alone
	derived  map[place][]*layout.Relation
	// planted is what each actor did with single requests, and how. later is the same for states and sequences.
	planted, later map[*access.Actor]map[deed][]route
}

// stray is a token that a migration took out of its row.
type stray struct {
	token  string
	row    *access.Row
	column string
}

func (s *side) close() {
	if s.Fixture != nil {
		s.Fixture.Close()
	}
	if s.store != nil {
		s.store.close()
	}
}

func (s *side) err() (err error) {
	if s.Fixture != nil {
		err = s.Err()
	}
	if s.store != nil {
		err = cmp.Or(err, s.store.err)
	}
	return err
}

// routes returns all relations and functions, whether or not they are served.
func (s *side) routes() (routes []route) {
	for _, r := range s.Layout.Relations {
		routes = append(routes, route{Relation: r})
	}
	for _, f := range s.Layout.Functions {
		routes = append(routes, route{Function: f})
	}
	return routes
}

// runs returns the facts of a function, or of a relation's query and triggers.
func (s *side) runs(r route) *logic.Facts {
	switch {
	case r.Function != nil:
		return s.Program.Function(r.Function)
	case r.Relation == nil:
		return s.Program.Triggers(s.Layout.Users())
	case r.Relation.Table():
		return s.Program.Triggers(r.Relation)
	}
	return logic.Merge(s.Program.View(r.Relation), s.Program.Triggers(r.Relation))
}

// hidden is Search.Hidden. A total can leak to a fellow member too, so it takes all rows that are not the actor's.
func hidden(a *access.Actor, r *access.Row) bool { return r.Owner != a }

func (s *side) examine(ctx context.Context, scope *scope, progress func(done, total int)) {
	s.Examination = s.Examine(ctx, audit.Focus{
		Routes: func(r route) bool { return scope.searches(s, r) },
		Varied: func(r *layout.Relation) bool { return scope.varied[scope.node(s, route{Relation: r})] },
		// BASE gets the requests of HEAD's new personas from HEAD's search.
		Actors: func(a *access.Actor) bool {
			return s.isHead || a.Name == newcomer || s.Cast.Persona(a).Kind != cast.Given
		},
		Covered: func(r *layout.Relation) bool { return s.isHead && scope.affects(s, route{Relation: r}) },
		Exact:   func(r *layout.Relation) bool { return s.names.objects[r.String()] != "" },
		Hidden:  hidden, States: s.handovers(scope), Progress: progress,
	}, nil)
}

// handovers returns states in which a row of user_a's names a stranger, or a member, in a column that changed code compares with
// the caller. user_a has the top role, so a right that comes from being named would not show in them.
func (s *side) handovers(scope *scope) (states []*access.State) {
	var named []place
	for _, r := range s.routes() {
		n, all := scope.node(s, r), []*logic.Facts{s.runs(r)}
		if !n.changed(policyPart, functionPart, viewPart) {
			continue
		} else if r.Relation != nil {
			for _, p := range r.Relation.Policies {
				all = append(all, s.Program.Policy(r.Relation, p))
			}
		}
		for _, t := range logic.Merge(all...).Tests {
			for _, terms := range [][2]logic.Term{{t.Left, t.Right}, {t.Right, t.Left}} {
				if terms[0].Kind == logic.Column && terms[1].Kind == logic.Claim && slices.Equal(terms[1].Path, []string{"sub"}) {
					named = add(named, place{terms[0].Relation.String(), terms[0].Name})
				}
			}
		}
	}
	member := first(s.Cast.Personas, func(p *cast.Persona) bool { return p.Kind == cast.Member })
	for _, p := range named {
		table := s.Layout.Find(p.table)
		t, r := s.Cast.Table(table), first(s.Known(table), func(r *access.Row) bool {
			return r.Owner != nil && r.Owner.Name == cast.A && s.rows[r] != nil
		})
		if t == nil || t.Profile || t.Member != nil || r == nil || slices.Contains(table.Key, p.column) ||
			table.Column(p.column).Type.Element != nil {
			continue
		}
		for _, a := range s.Users.Actors {
			if a.Name == spec.Stranger || member != nil && a.Name == member.Name {
				states = append(states, &access.State{Row: r, Values: row{p.column: a.ID}})
			}
		}
	}
	return states
}

// learnKeys fills in keys, lone and strays, once rows is complete.
func (s *side) learnKeys() {
	s.keys, s.lone = map[string]any{}, map[string]bool{}
	for _, table := range s.Layout.Relations {
		for _, r := range s.Known(table) {
			twin := s.rows[r]
			if len(table.Key) == 1 && twin == nil && s.relation(table) != nil {
				s.lone[keyOf(table, r.Stored()[table.Key[0]])] = true
			} else if len(table.Key) == 1 && twin != nil && len(twin.Table().Key) == 1 {
				was, now := r.Stored()[table.Key[0]], twin.Stored()[twin.Table().Key[0]]
				if len(value.Text(was)) >= shortestWord && value.Text(was) != value.Text(now) {
					s.keys[value.Text(was)] = now
				}
			}
			for _, token := range r.Tokens() {
				column := first(table.Columns, func(c *layout.Column) bool { return holds(r.Stored()[c.Name], token) })
				if s.isHead || !table.Own || column == nil || slices.Contains(table.Key, column.Name) || moment.MatchString(token) ||
					len(token) < 7 || r.Seeded && len(token) < 12 { // a person may have chosen that word for many rows
					continue
				}
				if to := s.column(table, column.Name); twin == nil || to == nil || !holds(twin.Stored()[to.Name], token) ||
					!slices.Contains(twin.Tokens(), token) {
					s.other.strays = append(s.other.strays, stray{token, r, column.Name})
				}
			}
		}
	}
}

func keyOf(table *layout.Relation, key any) string { return table.String() + " " + value.Text(key) }

func holds(val any, token string) bool {
	return strings.Contains(strings.ToLower(value.Text(val)), token)
}

// The methods that follow return the other side's version of something, or nil if it has none.

func (s *side) actor(a *access.Actor) *access.Actor { return s.other.Users.Actor(s.actors[a.Name]) }

func (s *side) relation(r *layout.Relation) *layout.Relation {
	if id := s.names.objects[r.String()]; id != "" {
		return s.other.Layout.Find(id)
	}
	return nil
}

func (s *side) column(r *layout.Relation, name string) *layout.Column {
	if to := s.relation(r); to != nil {
		return to.Column(s.names.columns[r.String()][name])
	}
	return nil
}

func (s *side) route(r route) (_ route, ok bool) {
	switch {
	case r.Function != nil:
		f := first(s.other.Layout.Functions, func(f *layout.Function) bool {
			return f.Signature == s.names.objects[r.Function.Signature]
		})
		return route{Function: f}, f != nil
	case r.Relation != nil:
		to := s.relation(r.Relation)
		return route{Relation: to}, to != nil && len(to.Columns) > 0
	}
	return r, true
}

func (s *side) values(r *layout.Relation, values row) row {
	renamed := s.names.values(r.String(), s.relation(r), values)
	for name, val := range renamed {
		if key, replaced := s.keys[value.Text(val)]; replaced {
			renamed[name] = key
		}
	}
	return renamed
}

func (s *side) arguments(from, to *layout.Function, values row) row {
	renamed := row{}
	for name, val := range values {
		if now, kept := s.names.columns[from.Signature][name]; kept {
			renamed[now] = s.names.value(first(to.Params, func(p *layout.Column) bool { return p.Name == now }), val)
			if key, replaced := s.keys[value.Text(val)]; replaced {
				renamed[now] = key
			}
		}
	}
	return renamed
}

func (s *side) step(from access.Step) (_ access.Step, ok bool) {
	to := from
	to.Actor, to.Row, to.Request, to.Learned = s.actor(from.Actor), s.rows[from.Row], access.Request{}, nil
	if to.Route, ok = s.route(from.Route); !ok || to.Actor == nil {
		return to, false
	}
	switch r := from.Relation; {
	case from.Function != nil && (from.Request.Method == http.MethodGet || from.Function.Edge != nil): // a computed field, or TypeScript
		to.Request = from.Request
	case from.Function != nil:
		to.Values = s.arguments(from.Function, to.Function, from.Values)
		// A call that lacks an argument says nothing of who may make it.
		return to, !slices.ContainsFunc(to.Function.Params, func(p *layout.Column) bool {
			_, given := to.Values[p.Name]
			return p.Required() && !given
		})
	case r == nil:
	case from.Action == spec.Create:
		to.Values = s.values(r, from.Values)
		s.complete(from, to)
	case from.Action == spec.Read:
		to.Row = nil
	default:
		if to.Values = s.values(r, from.Values); len(to.Values) == 0 && from.Action == spec.Change {
			return to, false
		}
		if from.Row != nil && (to.Row == nil || from.Row.Table() != r) { // the engine cannot find the row by itself
			to.Row, to.Request = nil, s.request(from, to)
		}
	}
	return to, true
}

// complete adds to a new row what only the other side requires. If HEAD only adds such a column, a request of BASE's
// is left as it is: the clients that send it will fail.
func (s *side) complete(from, to access.Step) {
	if !s.isHead && len(to.Values) == len(from.Values) {
		return
	}
	for _, c := range to.Relation.Columns {
		if !c.Required() || s.other.column(to.Relation, c.Name) != nil {
			continue
		}
		to.Values[c.Name] = sample.For(c)[0].JSON
		key, _ := to.Relation.Reference(c.Name)
		if to.Row != nil && (key != nil || c.Checks != nil || s.other.Layout.NamesUser(to.Relation, c)) {
			to.Values[c.Name] = to.Row.Stored()[c.Name]
		}
		if s.other.Layout.NamesUser(to.Relation, c) && to.Actor.ID != "" {
			to.Values[c.Name] = to.Actor.ID
		}
	}
}

var filtered = regexp.MustCompile(`(^|[&(,=])([^&(),=.]+)(=eq\.|\.eq\.|\.is\.|\.not\.|$)`)

// request returns a request to a relation with the other side's names.
func (s *side) request(from, to access.Step) access.Request {
	r := from.Request
	_, query, _ := strings.Cut(r.Path, "?")
	query = filtered.ReplaceAllStringFunc(query, func(term string) string {
		m := filtered.FindStringSubmatch(term)
		return m[1] + cmp.Or(s.names.columns[from.Relation.String()][m[2]], m[2]) + m[3]
	})
	r.Path, r.Schema = strings.TrimSuffix("/rest/v1/"+url.PathEscape(to.Relation.Name)+"?"+query, "?"), to.Relation.Schema
	if r.Body != nil {
		r.Body = to.Values
	}
	return r
}

// state returns nil and false for a state that the other side has no row or no request for.
func (s *side) state(from *access.State) (_ *access.State, ok bool) {
	if from == nil {
		return nil, true
	}
	to := *from
	if to.Row = s.rows[from.Row]; from.Use != nil {
		use, ok := s.step(*from.Use)
		if !ok || to.Row == nil {
			return nil, false
		}
		to.Use = &use
	}
	if to.Row == nil {
		return nil, false
	}
	to.Gone = nil
	for _, r := range from.Gone {
		if to.Gone = append(to.Gone, s.rows[r]); s.rows[r] == nil {
			return nil, false
		}
	}
	if from.Values != nil {
		if to.Values = s.values(from.Row.Table(), from.Values); len(to.Values) == 0 {
			return nil, true // the column makes no difference there
		}
	}
	return &to, true
}

// setting is a state and the steps that were made in it.
type setting struct {
	state  *access.State
	before []*access.Trace
}

// batch is one actor's requests to one route in one setting, and what came of them on the other side.
type batch struct {
	origin  *side
	traces  []*access.Trace
	setting // the other side's
	steps   []access.Step
	places  []int // of each trace's step among steps, or -1
	repeats []*access.Trace
	whole   bool // the other side could be brought to the same setting
}

// batches returns the requests of s's search that the change can affect, as the other side is to get them.
func (s *side) batches(scope *scope) (batches []*batch) {
	var b *batch
	for _, t := range s.Traces {
		if !scope.bears(s, t) || s.actor(t.Actor) == nil {
			continue
		}
		if b == nil || !together(b.traces[0], t) {
			b = &batch{origin: s}
			b.setting, b.whole = s.setting(t)
			batches = append(batches, b)
		}
		b.traces, b.places = append(b.traces, t), append(b.places, -1)
		if step, ok := s.step(t.Step); ok {
			b.places[len(b.places)-1], b.steps = len(b.steps), append(b.steps, step)
		}
	}
	return batches
}

func together(t, u *access.Trace) bool {
	return t.Actor == u.Actor && t.Route == u.Route && t.State == u.State && slices.Equal(t.Before, u.Before)
}

func (s *side) setting(t *access.Trace) (to setting, whole bool) {
	to.state, whole = s.state(t.State)
	for _, earlier := range t.Before {
		step, ok := s.step(earlier.Step)
		if whole = whole && ok; !ok {
			continue
		}
		repeat := &access.Trace{Step: step}
		for _, c := range earlier.Changes {
			if table := s.relation(c.Table); table != nil {
				repeat.Changes = append(repeat.Changes, access.Change{Table: table, After: s.values(c.Table, c.After)})
			}
		}
		to.before = append(to.before, repeat)
	}
	return to, whole
}

// repeat sends the other side's requests.
func (s *side) repeat(ctx context.Context, batches []*batch) {
	for _, b := range batches {
		var whole bool
		b.repeats, whole = s.Repeat(ctx, b.state, b.before, b.steps, hidden)
		b.whole = b.whole && whole
	}
}
