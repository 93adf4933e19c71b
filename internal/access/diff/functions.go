package diff

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
)

// sameFunctions reports whether both sides have the same Edge Functions.
func (o Options) sameFunctions() bool {
	return reflect.DeepEqual(o.Base.Edge.Functions, o.Head.Edge.Functions)
}

// functionsOf returns what a side serves. Both have HEAD's secrets, because a .env file is seldom committed.
func (c *comparison) functionsOf(p *project.Project) *functions.Store {
	return functions.NewStore(project.Edge{Functions: p.Edge.Functions, Secrets: c.Head.Edge.Secrets})
}

// addFunctions makes each Edge Function an object of its side's catalog, so that the scope follows the names in its code.
func (c *comparison) addFunctions() {
	for s, p := range map[*side]*project.Project{c.base: c.Base, c.head: c.Head} {
		for _, f := range p.Edge.Functions {
			code := fmt.Sprintln(f.VerifyJWT, f.Entrypoint, f.Fault, f.Unread)
			for _, name := range slices.Sorted(maps.Keys(f.Files)) {
				code += name + "\n" + strings.ReplaceAll(f.Files[name], `"`, "'") + "\n" // SQL would take what is in " for one name
			}
			id := layout.EdgePrefix + f.Slug
			o := &object{ID: id, Name: id, Kind: "function", Parts: []part{{Kind: functionPart, Text: code}}}
			s.store.catalog.Objects, s.store.catalog.byID[id] = append(s.store.catalog.Objects, o), o
		}
	}
	for id, o := range c.base.store.catalog.byID {
		if o.isEdge() && c.head.store.catalog.byID[id] != nil {
			c.base.names.objects[id], c.head.names.objects[id] = id, id
		}
	}
}

func (o *object) isEdge() bool { return o.Kind == "function" && o.OID == 0 }

// locateFunction gives a change the first of a function's files that differs from BASE's, and there the first line that does.
func (c *comparison) locateFunction(change *Change, id string) {
	is := func(f project.Function) bool { return layout.EdgePrefix+f.Slug == id }
	was, now := first(c.Base.Edge.Functions, is), first(c.Head.Edge.Functions, is)
	change.File, change.Line = c.configFile(), 0
	for _, name := range append([]string{now.Entrypoint}, slices.Sorted(maps.Keys(now.Files))...) {
		if old, text := was.Files[name], now.Files[name]; old != text {
			same := 0
			for same < min(len(old), len(text)) && old[same] == text[same] {
				same++
			}
			rel, _ := filepath.Rel("supabase", name) // both are relative
			change.File, change.Line = filepath.Join(c.Head.Name, rel), 1+strings.Count(text[:same], "\n")
			return
		}
	}
}

// lacked reports whether a request met something that a function lacks here. What it then did not do is no difference.
func lacked(t *access.Trace) bool { return t != nil && t.Response.Gap != "" }

// untried reports whether the side has not measured the function with this name.
func (s *side) untried(name string) bool {
	return slices.ContainsFunc(s.UntriedFunctions(), func(u access.Untried) bool { return u.Name == name })
}

// findUntriedFunctions covers the Edge Functions that the change can affect, and that could not be measured on one side or both.
func (c *comparison) findUntriedFunctions() {
	for _, s := range []*side{c.head, c.base} {
		for _, u := range audit.Unaccepted(s.UntriedFunctions(), c.Audit.Intended) {
			r := route{Function: u.Function}
			n, change := c.scope.node(s, r), Change{Object: u.Name}
			// If BASE's only refused, HEAD's requests have shown all that is new.
			if !c.scope.affects(s, r) || n.head == nil || !s.isHead && (c.head.untried(u.Name) || !u.Lacked) {
				continue
			}
			c.blameNode(&change, n, "")
			c.unmeasured(change, fmt.Sprint(n.head.Parts, len(n.roots)), "The function %s was not measured on %s: %s.", u.Name,
				map[bool]string{true: "HEAD", false: "BASE"}[s.isHead], strings.TrimSuffix(u.Why, "."))
		}
	}
}
