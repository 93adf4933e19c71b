package audit

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/wording"
)

// ruleBook digests the code that decides which rows a request reaches. The search has only a few rows, so it would not
// notice that "the last day" has become "the last year". An acceptance therefore holds only while that code is the same.
type ruleBook struct {
	*layout.Layout
	digests map[[2]any]string // by way and bucket
}

// digest leaves out the names of policies, and those that bind other roles, other commands or other buckets.
func (b *ruleBook) digest(w way, bucket string) string {
	w.who, w.replied = "", ""
	key := [2]any{w, bucket}
	if b.digests[key] == "" {
		g := &gathering{Layout: b.Layout, role: w.role, bucket: bucket, rules: map[string]bool{}, seen: map[[2]any]bool{}}
		g.route(w)
		sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(g.rules)), "\n")))
		b.digests[key] = fmt.Sprintf("r%x", sum[:5])
	}
	return b.digests[key]
}

// hasColumn reports whether any relation has a column of that name. Other keys of a function's reply are either written in
// its code, or are data that differs in each run.
func (b *ruleBook) hasColumn(name string) bool {
	return slices.ContainsFunc(b.Relations, func(r *layout.Relation) bool { return r.Column(name) != nil })
}

// gathering collects the rules of one request.
type gathering struct {
	*layout.Layout
	role, bucket string
	rules        map[string]bool
	seen         map[[2]any]bool // by relation and command
}

func (g *gathering) add(parts ...any) { g.rules[wording.OneLine(fmt.Sprintln(parts...))] = true }

func (g *gathering) route(w way) {
	every := []string{selects, inserts, updates, deletes}
	for _, f := range g.Functions {
		if f.String() == w.route {
			g.add("definer", f.Definer)
			g.code(&f.Code, pick(f.Definer, nil, every))
		}
	}
	r := g.Find(w.route)
	if r == nil {
		return
	}
	commands := map[string][]string{
		"select": {selects}, "insert": {inserts}, "update": {selects, updates}, "delete": {selects, deletes}, "": every,
	}[w.verb]
	if grant := r.Grants[w.role]; w.verb == "" {
		g.add("granted", len(grant.Insert) > 0, len(grant.Update) > 0, grant.Delete)
	}
	for _, command := range commands {
		g.relation(r, command)
	}
}

// code adds a source with all that it calls, and the rules for some commands of the tables that it names.
func (g *gathering) code(c *layout.Code, commands []string) {
	reach := g.Reach(c)
	g.add(reach.Source)
	for _, r := range g.Relations {
		for _, command := range commands {
			if r.Own && reach.Mentions(r.Name) {
				g.relation(r, command)
			}
		}
	}
}

func (g *gathering) relation(r *layout.Relation, command string) {
	if g.seen[[2]any{r, command}] {
		return
	}
	g.seen[[2]any{r, command}] = true
	g.add(r, r.RLS, r.Invoker)
	g.code(&r.Code, pick(r.Invoker, []string{command}, nil))
	for _, p := range r.Policies {
		elsewhere := g.bucket != "" && p.Permissive && strings.Contains(p.Source, "(bucket_id = '") &&
			!strings.Contains(p.Source, quote.SQL(g.bucket)) && !p.Mentions("or") && !p.Mentions("not")
		if r.RLS && p.Binds(g.role) && (p.Command == "*" || p.Command == command) && !elsewhere {
			g.add(r, command, p.Permissive, p.Using, "check", pick(command == selects || command == deletes, "", p.Check))
			g.code(&p.Code, []string{selects})
		}
	}
	for _, t := range r.Triggers {
		for _, f := range g.Functions {
			if f.OID == t.Function && map[string]bool{inserts: t.Insert, updates: t.Update, deletes: t.Delete}[command] {
				g.add(r, command, t.Timing, t.Columns, t.When, g.Reach(&f.Code).Source)
			}
		}
	}
}
