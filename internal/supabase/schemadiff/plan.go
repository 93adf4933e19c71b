package schemadiff

import (
	"maps"
	"slices"
	"strings"
)

// Plan is a migration.
type Plan struct {
	Statements []string
	// Unwritten names the objects that only one side has, and whose kind no statement is written for, such as an aggregate.
	Unwritten []string
}

// SQL is the migration as a file. It is empty if there is nothing to do.
func (p Plan) SQL() string {
	if len(p.Statements) == 0 {
		return ""
	}
	return strings.Join(p.Statements, ";\n\n") + ";\n"
}

type planner struct {
	Plan
	from, to *Schema
	dropped  map[string]bool // the keys of from's objects that go, for good or to be made again
	retyped  map[string]bool // those of the columns that stay, with another type
}

// Diff returns the migration from one schema to another.
func Diff(from, to *Schema) Plan {
	p := &planner{from: from, to: to, dropped: map[string]bool{}, retyped: map[string]bool{}}
	p.findDropped()
	going := from.ordered(func(o *object) bool { return p.dropped[o.Key] })
	going = slices.DeleteFunc(going, func(o *object) bool { return !p.dropped[o.Key] })
	slices.Reverse(going)

	// A column can use these until it has been altered, so they go last.
	last := func(o *object) bool {
		return slices.Contains([]string{"schema", "extension", "type", "sequence"}, o.Kind)
	}
	for _, o := range going {
		if o.Kind == "type" && to.byKey[o.Key] != nil {
			p.add("alter " + o.Key + " rename to " + o.Aside)
		} else if !last(o) {
			p.drop(o)
		}
	}
	for _, o := range to.ordered(p.isNew) {
		if p.isNew(o) {
			p.create(o)
		} else {
			p.alter(from.byKey[o.Key], o)
		}
	}
	for _, o := range going {
		if o.Kind == "type" && to.byKey[o.Key] != nil {
			p.add("drop type " + quoted(o.Schema) + "." + o.Aside)
		} else if last(o) {
			p.drop(o)
		}
	}
	p.grants()

	// A function's body can name what is made after it.
	if slices.ContainsFunc(p.Statements, func(sql string) bool { return strings.HasPrefix(sql, "CREATE OR REPLACE") }) {
		p.Statements = slices.Insert(p.Statements, 0, "set check_function_bodies = off")
	}
	return p.Plan
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (p *planner) add(sql string) {
	if sql != "" {
		p.Statements = append(p.Statements, sql)
	}
}

func (p *planner) isNew(o *object) bool { return p.from.byKey[o.Key] == nil || p.dropped[o.Key] }

// findDropped fills in dropped and retyped. What holds data is never dropped only because something that it needs is.
func (p *planner) findDropped() {
	for _, was := range p.from.objects {
		now := p.to.byKey[was.Key]
		p.dropped[was.Key] = now == nil || now.Kind != was.Kind || now.Fixed != was.Fixed && p.addedLabels(was, now) == nil
		p.retyped[was.Key] = !p.dropped[was.Key] && was.Type+was.Collation != now.Type+now.Collation
	}
	for found := true; found; {
		found = false
		for _, o := range p.from.objects {
			loses := slices.ContainsFunc(o.Needs, func(key string) bool { return p.dropped[key] })
			shaken := loses || slices.ContainsFunc(o.Needs, func(key string) bool { return p.retyped[key] })
			switch stores := o.Kind == "column" && o.Fixed == ""; {
			case p.dropped[o.Key]:
			case p.dropped[o.Parent]:
				p.dropped[o.Key], found = true, true
			case stores:
				found, p.retyped[o.Key] = found || loses && !p.retyped[o.Key], loses || p.retyped[o.Key]
			case shaken && !slices.Contains([]string{"table", "sequence", "identity", "ownership", "extension"}, o.Kind):
				p.dropped[o.Key], found = true, true
			}
		}
	}
}

// addedLabels returns the statements that give an enum its new labels, or nil if it must be replaced: when a label has gone or
// moved, or the migration uses a new one, which PostgreSQL refuses until it has been committed.
func (p *planner) addedLabels(was, now *object) (statements []string) {
	left := was.Labels
	for _, label := range now.Labels {
		use := label + "::" + strings.TrimPrefix(now.Key, "type ")
		switch {
		case len(left) > 0 && left[0] == label:
			left = left[1:]
		case was.Labels == nil || slices.Contains(was.Labels, label) ||
			slices.ContainsFunc(p.to.objects, func(o *object) bool { return strings.Contains(o.Create+o.Fixed, use) }):
			return nil
		case len(left) > 0:
			statements = append(statements, "alter "+now.Key+" add value "+label+" before "+left[0])
		default:
			statements = append(statements, "alter "+now.Key+" add value "+label)
		}
	}
	if len(left) > 0 {
		return nil
	}
	return statements
}

// isPart reports whether the statement that makes or drops o's parent does the same to o.
func isPart(o *object) bool {
	return o.Kind == "column" || o.Kind == "default" || o.Kind == "identity"
}

func (p *planner) drop(o *object) {
	if o.Kind == "other" {
		p.Unwritten = append(p.Unwritten, o.Key)
	} else if !isPart(o) || !p.dropped[o.Parent] {
		p.add(o.Drop)
	}
}

func (p *planner) create(o *object) {
	switch parent := p.to.byKey[o.Parent]; {
	case o.Kind == "other":
		p.Unwritten = append(p.Unwritten, o.Key)
	case isPart(o) && p.isNew(parent):
	case o.Kind == "view":
		p.add(o.Create + withOptions(" with", o.Options) + o.Fixed)
	case o.Kind == "table" && o.Partition:
		p.add(o.Create + o.Fixed + withOptions(" with", o.Options))
	case o.Kind == "table":
		var columns []string
		for _, c := range p.to.children(o, "column") {
			columns = append(columns, "\n  "+c.Definition)
		}
		p.add(o.Create + " (" + strings.Join(columns, ",") + "\n)" + o.Fixed + withOptions(" with", o.Options))
	default:
		p.add(o.Create)
	}
	for _, s := range o.Settings {
		if !s.Implied {
			p.add(s.SQL)
		}
	}
}

// withOptions returns lead and a list of options, or "" if there are none.
func withOptions(lead string, options map[string]string) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		list = append(list, strings.TrimSuffix(name+" = "+options[name], " = "))
	}
	if list == nil {
		return ""
	}
	return lead + " (" + strings.Join(list, ", ") + ")"
}

func (p *planner) alter(was, now *object) {
	p.Statements = append(p.Statements, p.addedLabels(was, now)...)
	if p.retyped[now.Key] {
		p.add(now.Alter + "type " + now.Type + now.Collation + p.conversion(was, now))
	}
	for _, s := range now.Settings {
		if !slices.ContainsFunc(was.Settings, func(old setting) bool { return old.SQL == s.SQL }) {
			p.add(s.SQL)
		}
	}
	if !maps.Equal(was.Options, now.Options) {
		unset := map[string]string{}
		for name := range was.Options {
			if now.Options[name] == "" {
				unset[name] = ""
			}
		}
		p.add(withOptions("alter "+now.Key+" reset", unset))
		p.add(withOptions("alter "+now.Key+" set", now.Options))
	}
}

// conversion returns the USING clause that gives a column its new type.
func (p *planner) conversion(was, now *object) string {
	isOwnType := func(key string) bool { return strings.HasPrefix(key, "type ") }
	switch {
	case now.Fixed != "": // it is generated
		return ""
	case slices.ContainsFunc(slices.Concat(was.Needs, now.Needs), isOwnType): // which has no cast but through text
		return " using " + now.Name + "::text::" + now.Type
	case strings.HasPrefix(now.Type, "character"): // a cast would cut a long value short, and without one it is an error
		return ""
	}
	return " using " + now.Name + "::" + now.Type
}
