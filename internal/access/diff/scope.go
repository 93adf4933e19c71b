package diff

import (
	"cmp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/supabase/project"
)

// scope says what the change can affect. It follows names through the text of all code, so it errs on the wide side.
type scope struct {
	base, head *side
	nodes      []*node
	byID       map[*side]map[string]*node
	mentioners map[string][]*node // by a name in lower case
	varied     map[*node]bool     // the tables that affected routes read
	feeders    map[*node]bool     // the routes that can write to those, or that show them
}

// node is an object on both sides, or on one.
type node struct {
	base, head *object
	gone, come []part // that only BASE has, and only HEAD
	depth      depth
	roots      []*node // the changed objects by which it is affected
}

// depth is how far the effect on an object spreads.
type depth int

const (
	unaffected depth = iota
	alone            // to nothing else
	guarded          // to code that is bound by its policies and grants
	deep             // to all code that uses it
)

func (n *node) object() *object { return cmp.Or(n.head, n.base) }

func (n *node) changed(kinds ...partKind) bool {
	return slices.ContainsFunc(slices.Concat(n.gone, n.come), func(p part) bool {
		return kinds == nil || slices.Contains(kinds, p.Kind)
	})
}

func newScope(base, head *side, was, now project.Config) *scope {
	s := &scope{
		base: base, head: head, byID: map[*side]map[string]*node{base: {}, head: {}}, mentioners: map[string][]*node{},
		varied: map[*node]bool{}, feeders: map[*node]bool{},
	}
	a, b := base.store.catalog, head.store.catalog
	for _, o := range a.Objects {
		s.addNode(&node{base: o, head: b.byID[base.names.objects[o.ID]]})
	}
	for _, o := range b.Objects {
		if s.byID[head][o.ID] == nil {
			s.addNode(&node{head: o})
		}
	}
	everything := a.Everywhere != b.Everywhere || !slices.Equal(was.API.SearchPath, now.API.SearchPath)
	for _, n := range s.nodes {
		renamed := n.base != nil && n.head != nil && n.base.ID != n.head.ID
		if renamed || slices.ContainsFunc(slices.Concat(n.gone, n.come), func(p part) bool { return !p.guards() }) {
			s.spread(n, deep, n)
		} else if n.changed() {
			s.spread(n, guarded, n)
		}
		if n.base != nil && n.head != nil && n.changed(triggerPart, foreignPart) {
			s.spreadToParents(n, n)
		}
	}
	for _, n := range filter(s.nodes, func(n *node) bool { return n.depth > unaffected }) {
		o := n.object()
		everything = everything || o.Unnamed && n.base != nil || o.Kind == "function" && o.Name == b.PreRequest
		if o.ID == "auth.users" && n.changed(rowsPart) || slices.Equal(now.Auth.TokenHook, []string{o.Schema, o.Name}) {
			s.spreadByName("jwt", deep, n)
		}
		if o.ID == "storage.buckets" {
			s.spread(s.byID[head]["storage.objects"], alone, n)
		}
	}
	if !slices.Equal(was.Auth.TokenHook, now.Auth.TokenHook) {
		everything = true
	}
	// SQL that is built can name anything.
	if slices.ContainsFunc(s.nodes, func(n *node) bool { return n.depth > unaffected }) {
		for _, n := range s.mentioners["execute"] {
			if n.object().Kind == "function" {
				n.depth = max(n.depth, alone)
			}
		}
	}
	for _, n := range s.nodes {
		if everything {
			n.depth = deep
		}
	}
	return s
}

func (s *scope) addNode(n *node) {
	s.nodes = append(s.nodes, n)
	var was, now []part
	if n.base != nil {
		s.byID[s.base][n.base.ID], was = n, n.base.Parts
	}
	if n.head != nil {
		s.byID[s.head][n.head.ID], now = n, n.head.Parts
	}
	without := func(parts, others []part) []part {
		return filter(parts, func(p part) bool {
			return !slices.ContainsFunc(others, func(q part) bool { return p.Kind == q.Kind && p.Text == q.Text })
		})
	}
	n.gone, n.come = without(was, now), without(now, was)
	// Triggers fire in the order of their names.
	if order := func(parts []part) (texts []string) {
		for _, p := range filter(parts, func(p part) bool { return p.Kind == triggerPart }) {
			texts = append(texts, p.Text)
		}
		return texts
	}; !n.changed(triggerPart) && !slices.Equal(order(was), order(now)) {
		n.come = append(n.come, first(now, func(p part) bool { return p.Kind == triggerPart }))
	}
	var code layout.Code
	for _, p := range slices.Concat(was, n.come) {
		if !slices.Contains([]partKind{schemaPart, grantsPart, rolePart, columnPart, foreignPart, rowsPart}, p.Kind) {
			code.Source += p.Text + "\n"
		}
	}
	for name := range code.Words() {
		s.mentioners[name] = append(s.mentioners[name], n)
	}
}

// spread marks n as affected by root, and then all that uses n.
func (s *scope) spread(n *node, d depth, root *node) {
	const mostRoots = 8
	if n == nil || d == guarded && n != root && n.object().Shielded ||
		n.depth >= d && (slices.Contains(n.roots, root) || len(n.roots) >= mostRoots) {
		return
	}
	if n.depth, n.roots = max(n.depth, d), add(n.roots, root); d == alone {
		return
	}
	for _, o := range add(nil, n.base, n.head) {
		if o != nil {
			s.spreadByName(o.Name, d, root)
		}
	}
}

func (s *scope) spreadByName(name string, d depth, root *node) {
	for _, user := range s.mentioners[strings.ToLower(name)] {
		s.spread(user, d, root)
	}
}

// spreadToParents marks the tables from which a delete or an update can cascade to n.
func (s *scope) spreadToParents(n, root *node) {
	cascades := func(p part) bool { return p.Kind == foreignPart && strings.Contains(p.Text, " ON ") }
	if n.head == nil || !slices.ContainsFunc(slices.Concat(n.head.Parts, n.gone), cascades) {
		return
	}
	for _, parent := range s.nodes {
		if parent.head != nil && slices.Contains(n.head.Parents, parent.head.OID) && !parent.head.Platform &&
			parent.depth == unaffected {
			s.spread(parent, alone, root)
			s.spreadToParents(parent, root)
		}
	}
}

// node returns the node of a route, which for Auth is that of auth.users.
func (s *scope) node(of *side, r route) *node {
	id := "auth.users"
	if r.Function != nil {
		id = r.Function.Signature
	} else if r.Relation != nil {
		id = r.Relation.String()
	}
	return cmp.Or(s.byID[of][id], &node{})
}

func (s *scope) affects(of *side, r route) bool { return s.node(of, r).depth > unaffected }

// bears reports whether the change affects any request of a trace.
func (s *scope) bears(of *side, t *access.Trace) bool {
	affected := func(t *access.Trace) bool { return s.affects(of, t.Route) }
	used := t.State != nil && t.State.Use != nil && s.affects(of, t.State.Use.Route)
	return used || affected(t) || slices.ContainsFunc(t.Before, affected)
}

// searches reports whether a route is affected, or can lead to one that is.
func (s *scope) searches(of *side, r route) bool { return s.affects(of, r) || s.feeders[s.node(of, r)] }

// widen adds what takes both sides' parsed code: the tables that changed code writes to, and those that affected routes read.
func (s *scope) widen() {
	// What a new user is made can bear on every table that asks.
	if users := s.node(s.head, route{}); users.changed(triggerPart) || slices.ContainsFunc(users.roots, func(n *node) bool {
		return n.changed(functionPart)
	}) {
		for _, of := range []*side{s.base, s.head} {
			for _, w := range of.runs(route{}).Writes {
				s.spread(s.node(of, route{Relation: w.Relation}), deep, users.roots[0])
			}
		}
	}
	for _, r := range s.head.routes() {
		if n := s.node(s.head, r); n.changed(functionPart, triggerPart) {
			for _, w := range s.head.runs(r).Writes {
				written := s.node(s.head, route{Relation: w.Relation})
				s.spread(written, alone, n)
				for _, user := range s.mentioners[strings.ToLower(w.Relation.Name)] {
					if o := user.object(); o.Kind != "r" && o.Kind != "p" {
						s.spread(user, alone, n)
					}
				}
			}
		}
	}
	shown := map[*node]bool{} // by a new function
	for _, of := range []*side{s.base, s.head} {
		for _, r := range filter(of.routes(), func(r route) bool { return s.affects(of, r) && served(r) }) {
			for _, table := range of.Layout.Relations {
				if n := s.node(of, route{Relation: table}); of.Cast.Reaches(r, table) {
					s.varied[n], shown[n] = true, shown[n] || r.Function != nil && s.node(of, r).base == nil
				}
			}
		}
	}
	for _, of := range []*side{s.base, s.head} {
		for _, r := range of.routes() {
			facts, n := of.runs(r), s.node(of, r)
			reads := func(among map[*node]bool) bool {
				return slices.ContainsFunc(facts.Relations, func(t *layout.Relation) bool { return among[s.node(of, route{Relation: t})] })
			}
			writes := slices.ContainsFunc(facts.Writes, func(w logic.Write) bool {
				return s.varied[s.node(of, route{Relation: w.Relation})]
			})
			updatable := r.Relation != nil && r.Relation.Kind == "v" && r.Relation.Events != 0
			if s.varied[n] || writes || updatable && reads(s.varied) || r.Function != nil && reads(shown) {
				s.feeders[n] = true
			}
		}
	}
}

// served reports whether a client can send a request to a route.
func served(r route) bool {
	return r.Function != nil && r.Function.Exposed || r.Relation != nil && (r.Relation.Exposed || r.Relation.String() == files)
}
