package diff

import (
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/locate"
	"pgtrial/internal/access/spec"
)

// compareFindings reports the audit's faults that only one side has.
func (c *comparison) compareFindings() {
	// The audit reads names, so a rename can show it a hole that was there all along. Its request then does the same on both sides.
	// But a write that was always allowed may have become a hole by what else is opened.
	opened := slices.ContainsFunc(c.report.Changes, func(c Change) bool { return c.Kind == Gained && (c.Fails || c.Accepted != "") })
	only := func(s *side, old bool) []audit.Finding {
		return s.Group(filter(s.Holes, func(h audit.Hole) bool {
			id := s.findingID(h)
			was := h.Trace != nil && (c.unchanged[h.Trace] || !c.scope.bears(s, h.Trace))
			if s.isHead {
				was = (was || c.holdsMovedData(h) && !opened) && (!opened || h.Trace.Action == spec.Read) && c.base.names.guessed == nil
			}
			return h.Grave() && was == old && !slices.ContainsFunc(s.other.Holes, func(other audit.Hole) bool {
				return (other.ID == id || other.ID == h.ID) && other.Grave() && (!s.isHead || !h.Worse(other))
			})
		}))
	}
	index := locate.New(c.Head.Files())
	for _, old := range []bool{false, true} {
		for _, f := range only(c.head, old) {
			change := findingChange(Found, f)
			if change.Fails, change.Accepted = !old, f.Intended; old {
				change.Says += " BASE allowed the same."
			}
			h := first(c.head.Holes, func(h audit.Hole) bool { return h.ID == f.ID && h.Trace != nil && slices.Equal(h.Steps, f.Steps) })
			if repeat := c.repeats[h.Trace]; repeat != nil {
				change.Before, change.After = reply(repeat), reply(h.Trace)
			}
			if c.placeFinding(&change, f, index); f.Blame.Part == audit.InBucket {
				c.placeBucket(&change, f.Blame.Name)
			}
			c.add(change, f.ID, slices.Concat([]string{f.Severity}, f.Covers, f.Sentences)...)
		}
	}
	if c.has(Broken) { // a hole that cannot be reached for an error is not mended
		return
	}
	for _, f := range only(c.base, false) {
		if c.head.untried(f.Blame.Object) {
			continue
		}
		change := findingChange(Mended, f)
		change.Says, change.Before, change.After = "This is no longer found: "+f.Sentences[0]+".", change.After, ""
		c.add(change, f.ID)
	}
}

// holdsMovedData reports whether a hole is the reading of a new column to which a migration moved the values of an old one.
func (c *comparison) holdsMovedData(h audit.Hole) bool {
	r := c.head.Layout.Find(h.Object)
	if h.Kind != audit.Exposed || h.Trace == nil || r == nil {
		return false
	}
	_, column, _ := strings.Cut(h.ID, h.Object+".")
	return slices.ContainsFunc(c.head.strays, func(s stray) bool {
		return c.base.column(s.row.Table(), s.column) == nil && slices.ContainsFunc(c.head.Known(r), func(known *access.Row) bool {
			return holds(known.Stored()[column], s.token)
		})
	})
}

func findingChange(kind Kind, f audit.Finding) Change {
	change := Change{
		Kind: kind, Says: sentence(f.Sentences[0]), Object: f.Object, Finding: f.ID, Severity: f.Severity,
		Persona: f.Persona, Steps: f.Steps, After: f.Response, Cause: f.Cause,
	}
	if f.Persona != "" {
		change.Personas = []string{f.Persona}
	}
	if f.Steps == nil && f.Request != "" {
		change.Steps = []string{f.Request}
	}
	return change
}

// placeFinding gives a finding the line of its cause, or if the change left that alone, the line of what it did change.
func (c *comparison) placeFinding(change *Change, f audit.Finding, index *locate.Index) {
	at := c.head.Place(f, index)
	if change.File, change.Line = at.File, at.Line; c.statementAt(at.File, at.Line).sql != "" {
		return
	}
	h := first(c.head.Holes, func(h audit.Hole) bool { return h.ID == f.ID && h.Trace != nil })
	if h.Trace == nil {
		return
	}
	var changed Change
	if c.blame(&changed, h.Trace.Route, h.Trace.Action); changed.File != "" {
		change.Cause, change.File, change.Line = changed.Cause, changed.File, changed.Line
	}
}

// findingID returns the id that a hole of s would have on the other side.
func (s *side) findingID(h audit.Hole) string {
	kind, name, _ := strings.Cut(h.ID, ":")
	for _, o := range s.store.catalog.Objects {
		to := s.other.store.catalog.byID[s.names.objects[o.ID]]
		if to == nil {
			continue
		}
		if column, ok := strings.CutPrefix(name, o.qualified()+"."); ok && s.names.columns[o.ID][column] != "" {
			return kind + ":" + to.qualified() + "." + s.names.columns[o.ID][column]
		} else if name == o.qualified() {
			return kind + ":" + to.qualified()
		}
	}
	return h.ID
}
