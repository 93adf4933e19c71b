package access

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// Escalate returns strangers and visitors who have changed whatever a user can change and the project seems to trust:
// user_metadata, request headers, and rows that a policy reads. Those changes are committed, and touch no marker row.
// Later calls return the same actors.
func (e *Engine) Escalate(ctx context.Context) []*Actor {
	if e.escalator == nil {
		e.escalator = newEscalator(e)
		e.escalator.run(ctx)
	}
	return e.escalator.actors
}

func (e *escalator) run(ctx context.Context) {
	for e.round, e.rounds = 0, 1; e.round < min(e.rounds, e.guess.budget.Escalations) && e.Err() == nil; e.round++ {
		header := e.headers()
		visitor := *e.Users.Actor(spec.Anon)
		for _, a := range []*Actor{e.stranger(ctx, header), visitor.sending(header)} {
			if a != nil && a.Escalated() {
				e.Users.learnRole(ctx, a)
				e.actors = append(e.actors, a)
			}
		}
	}
	if e.actors != nil {
		e.Markers.reload(ctx)
	}
}

type escalator struct {
	*Engine
	actors   []*Actor
	policies *layout.Code // what the policies and the token hook run
	trusted  *layout.Code // the same, and every view and function that a client can use
	signUp   *layout.Code // what the triggers on auth.users run
	// Each round tries the next candidate for every key and column. rounds is the length of the longest list of them.
	round, rounds int
}

func newEscalator(e *Engine) *escalator {
	l := e.Layout
	var policies, others []*layout.Code
	for _, r := range l.Relations {
		for _, p := range r.Policies {
			policies = append(policies, l.Reach(&p.Code))
		}
		if r.Exposed && r.Own && r.Source != "" {
			others = append(others, l.Reach(&r.Code))
		}
	}
	for _, f := range l.Functions {
		if slices.Equal(e.Users.options.Config.Auth.TokenHook, []string{f.Schema, f.Name}) {
			policies = append(policies, l.Reach(&f.Code))
		} else if f.Exposed {
			others = append(others, l.Reach(&f.Code))
		}
	}
	trusted := layout.Join(append(policies, others...)...)
	return &escalator{Engine: e, policies: layout.Join(policies...), trusted: trusted, signUp: l.Fired(l.Users())}
}

// sending makes a send header with every request.
func (a *Actor) sending(header http.Header) *Actor {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		a.header, a.Steps = header, append(a.Steps, name+": "+header.Get(name))
	}
	return a
}

// stranger signs up a new user, and makes this round's changes as that user. It returns nil if none could be made.
func (e *escalator) stranger(ctx context.Context, header http.Header) *Actor {
	metadata := e.metadata()
	tables := filter(e.Layout.Relations, func(r *layout.Relation) bool {
		viewOf := func(base *layout.Relation) bool {
			return r.Source != "" && e.policies.Mentions(base.Name) && r.Mentions(base.Name)
		}
		return r.Exposed && r.Own && (e.trusted.Mentions(r.Name) || slices.ContainsFunc(e.Layout.Relations, viewOf))
	})
	if len(metadata)+len(header)+len(tables)+len(e.Layout.Functions) == 0 {
		return nil
	}
	a, obstacle := e.Users.create(ctx, spec.Persona{Name: spec.Stranger, UserMetadata: metadata}, false)
	if obstacle == nil && len(metadata) > 0 {
		a.Steps = append(a.Steps, "POST /auth/v1/signup "+value.Text(object{"data": metadata}))
	} else if obstacle != nil {
		if a, obstacle = e.Users.create(ctx, spec.Persona{Name: spec.Stranger}, false); obstacle != nil {
			return nil
		}
	}
	update := Request{Method: http.MethodPut, Path: "/auth/v1/user", Body: object{"data": metadata}}
	if len(metadata) > 0 && e.Client.gateway.send(ctx, a, update).OK() && a.Steps == nil {
		a.Steps = append(a.Steps, update.String())
	}
	for _, r := range tables {
		e.insertRows(ctx, a, r)
		e.updateRows(ctx, a, r)
	}
	for _, f := range e.Layout.Functions {
		if f.Exposed && f.Volatility == "v" && slices.Contains(f.Callers, a.Role) && e.Layout.TouchesRows(&f.Code) {
			for _, req := range e.guess.calls(a, f) {
				e.commit(ctx, a, req, func(r *layout.Relation) bool {
					return e.policies.Mentions(r.Name) && len(e.Markers.byTable[r]) == 0 ||
						r == e.Layout.Users() && e.policies.Mentions("app_metadata")
				})
			}
		}
	}
	if a.sending(header).Steps == nil || e.Users.signIn(ctx, a) != nil {
		return nil
	}
	return a
}

// commit makes a request for good, if a rehearsal shows that it writes to a table that matters and changes no marker row.
func (e *escalator) commit(ctx context.Context, a *Actor, req Request, matters func(*layout.Relation) bool) {
	r := e.Client.try(ctx, a, attempt{Request: req})
	harmless := len(r.rewritten)+len(r.deleted) == 0
	if r.OK() && slices.ContainsFunc(r.wrote, matters) && harmless && e.Client.gateway.send(ctx, a, req).OK() {
		a.Steps = append(a.Steps, req.String())
		e.Markers.reload(ctx)
	}
}

func always(*layout.Relation) bool { return true }

// choose returns this round's item of a list.
func (e *escalator) choose(candidates []any) any {
	e.rounds = max(e.rounds, len(candidates))
	return candidates[e.round%len(candidates)]
}

var (
	flagName     = regexp.MustCompile(`^(?:is|can|has)[_A-Z]|admin$|staff$`)
	userMetadata = regexp.MustCompile(`user_metadata|raw_user_meta_data`)
)

// candidates returns the values that might give rights under a JSON key or a header, whose type is not known.
func (e *escalator) candidates(name string) (list []any) {
	for _, constant := range e.trusted.Compared(name) {
		var value any
		if decode([]byte(constant), &value) != nil || !json.Valid([]byte(constant)) {
			value = constant
		}
		if n, isNumber := value.(json.Number); isNumber {
			list = append(list, n, json.Number("1000000"))
		} else if value != false {
			list = append(list, value)
		}
	}
	clauses := strings.ToLower(strings.Join(e.trusted.After(name), " "))
	switch lower := strings.ToLower(name); {
	case strings.Contains(clauses, "::bool") || flagName.MatchString(name):
		return append([]any{true}, list...)
	case strings.Contains(clauses, "::uuid") || strings.HasSuffix(lower, "id") || strings.HasSuffix(lower, "ids") ||
		list == nil && ofUser.MatchString(lower):
		column := &layout.Column{
			Name: strings.ReplaceAll(strings.TrimPrefix(lower, "x-"), "-", "_"),
			Type: &layout.Type{Name: "uuid", Category: "U"}, NotNull: true,
		}
		g := aim{guesser: e.guess, self: &Actor{}, victim: e.guess.victims(nil)[0], code: e.policies}
		ids := slices.Concat(g.options(column)[:2], g.userIDs(), g.keys(column.Name, "N"))
		return append(slices.DeleteFunc(head(ids, 4), func(id any) bool { return id == nil }), list...)
	case list == nil:
		for _, constant := range layout.Constants(e.policies.Source) {
			if len(list) < 4 && !slices.Contains([]string{"authenticated", "anon", "service_role"}, constant) {
				list = append(list, constant)
			}
		}
	}
	return append(list, "admin")[:max(1, len(list))]
}

// metadata returns this round's user_metadata.
func (e *escalator) metadata() object {
	sources := []*layout.Code{e.trusted}
	if e.signUp.Mentions("raw_app_meta_data") || slices.ContainsFunc(e.Layout.Relations, func(r *layout.Relation) bool {
		return r.Own && e.signUp.Mentions(r.Name) && (e.trusted.Mentions(r.Name) || r.Guards().Mentions("role"))
	}) {
		sources = append(sources, e.signUp)
	}
	metadata := object{}
	for _, code := range sources {
		if !userMetadata.MatchString(code.Source) {
			continue
		}
		paths := code.Paths(userMetadata)
		if paths == nil { // the code reads the metadata through a variable
			for _, key := range code.Keys() {
				paths = append(paths, []string{key})
			}
		}
		for _, path := range paths {
			into := metadata
			for _, key := range path[:len(path)-1] {
				if _, ok := into[key].(object); !ok {
					into[key] = object{}
				}
				into = into[key].(object)
			}
			if last := path[len(path)-1]; last != "user_metadata" && into[last] == nil {
				into[last] = e.choose(e.candidates(last))
			}
		}
		// As in user_metadata @> '{"role": "admin"}'.
		for _, constant := range layout.Constants(code.Source) {
			var wanted object
			if decode([]byte(constant), &wanted) == nil {
				inner, _ := wanted["user_metadata"].(object)
				maps.Copy(metadata, wanted)
				maps.Copy(metadata, inner)
			}
		}
	}
	return metadata
}

var requestHeaders = regexp.MustCompile(`request\.headers'(?:::text)?(?:\s*,\s*true)?`)

// headers returns this round's values for the request headers that the project reads.
func (e *escalator) headers() http.Header {
	header := http.Header{}
	paths := e.trusted.Paths(requestHeaders)
	if paths == nil && requestHeaders.MatchString(e.trusted.Source) {
		for _, key := range e.trusted.Keys() {
			paths = append(paths, []string{key})
		}
	}
	for _, path := range paths {
		// The gateway and the client set these themselves.
		if name := path[0]; !slices.Contains([]string{
			"authorization", "apikey", "prefer", "accept", "range", "content-type", "host",
		}, strings.ToLower(name)) {
			header.Set(name, value.Text(e.choose(e.candidates(name))))
		}
	}
	return header
}

// candidate returns this round's value for a column that may give rights, and nil for any other column.
func (e *escalator) candidate(r *layout.Relation, c *layout.Column) any {
	compared := e.trusted.Compared(c.Name)
	switch t := c.Type; {
	case !e.trusted.Mentions(c.Name):
	case t.Category == "B":
		return e.round%2 == 0
	case t.Labels != nil:
		var list []any
		for _, label := range slices.Concat(compared, t.Labels) {
			if slices.Contains(t.Labels, label) && !slices.Contains(list, any(label)) {
				list = append(list, label)
			}
		}
		return e.choose(list)
	case t.Category == "N" && compared != nil:
		return e.choose([]any{compared[0], json.Number("10000")})
	case t.Category == "S" && (compared != nil || strings.Contains(c.Name, "role")):
		return value.Text(e.choose(e.candidates(c.Name)))
	case t.Element != nil && compared != nil:
		return strings.FieldsFunc(strings.Join(compared, ","), func(r rune) bool { return strings.ContainsRune("{},", r) })
	case t.Category == "D" && e.policies.Mentions(c.Name) && len(e.Markers.byTable[r]) == 0 && !c.Default:
		return "2999-01-01"
	}
	return nil
}

// insertRows adds rows to r that tie a to a victim, or that give a a role.
func (e *escalator) insertRows(ctx context.Context, a *Actor, r *layout.Relation) {
	granted := writable(r, r.Grants[a.Role].Insert)
	for _, victim := range e.guess.victims(a) {
		g := aim{guesser: e.guess, self: a, victim: victim, relation: r, code: e.policies}
		values, useful, byEmail := object{}, false, false
		var people []string
		for _, c := range granted {
			references, value := g.byReference(c), e.candidate(r, c)
			switch {
			case e.Layout.HoldsUser(r, c.Name) || references == nil && c.Type.Name == "uuid" && ofUser.MatchString(c.Name):
				values[c.Name], people = a.ID, append(people, c.Name)
			case references != nil:
				values[c.Name], useful = references[0], true
			case value != nil:
				values[c.Name], useful = value, true
			case c.Type.Category == "S" && strings.Contains(c.Name, "mail"):
				values[c.Name], byEmail = a.Email, true
			case c.Required():
				values[c.Name] = slices.Concat(g.byName(c, c.Name), []any{sample.For(c)[0].JSON})[0]
			}
		}
		var variants []object
		// Joining a list of admins takes only the actor's id. That gets a round of its own, since it may be a list of bans.
		listsUsers := (people != nil || byEmail) && len(e.Markers.byTable[r]) == 0 && e.policies.Mentions(r.Name)
		if useful || listsUsers && e.choose([]any{false, true}) == true {
			variants = append(variants, values)
		}
		for _, column := range people {
			if v := maps.Clone(values); victim.ID != "" && (len(people) > 1 || len(e.Markers.byTable[r]) == 0) {
				v[column] = victim.ID
				variants = append(variants, v)
			}
		}
		for _, v := range variants {
			e.commit(ctx, a, on(http.MethodPost, r, v), always)
		}
	}
}

// updateRows changes a's own rows in r. It sends one column at a time, because some may be refused.
func (e *escalator) updateRows(ctx context.Context, a *Actor, r *layout.Relation) {
	own := ""
	for _, found := range e.Client.fetch(ctx, a, attempt{Request: on(http.MethodGet, r, nil)}).rows {
		for _, c := range r.Columns {
			if values, _ := found.(object); own == "" && values[c.Name] == a.ID {
				own = matching(object{c.Name: a.ID})
			}
		}
	}
	if own == "" {
		return
	}
	g := aim{guesser: e.guess, self: a, victim: e.guess.victims(a)[0], relation: r, code: e.policies}
	for _, c := range writable(r, r.Grants[a.Role].Update) {
		value := e.candidate(r, c)
		key, _ := r.Reference(c.Name)
		identifies := strings.HasPrefix(own, quoted(c.Name)+"=") || slices.Equal(r.Key, []string{c.Name})
		if e.trusted.Mentions(c.Name) && (key != nil || c.Type.Name == "uuid") && !identifies {
			value = e.victimsValue(r, c, g)
		}
		if value != nil {
			e.commit(ctx, a, on(http.MethodPatch, r, object{c.Name: value}, own), always)
		}
	}
}

// victimsValue returns what would tie a row to the victim: their value in that column, such as a team, or their id.
func (e *escalator) victimsValue(r *layout.Relation, c *layout.Column, g aim) any {
	for _, row := range e.Markers.written[r] {
		if row[c.Name] != nil && slices.Contains(slices.Collect(maps.Values(pick(row, r.Key))), any(g.victim.ID)) {
			return row[c.Name]
		}
	}
	return g.options(required(c))[0]
}
