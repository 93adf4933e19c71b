package logic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
)

// Program is a project's code. It parses each part when that is first asked for, and is not safe for concurrent use.
// Callers share what it returns, and must not change it.
type Program struct {
	relations map[string][]*layout.Relation // by name, without the schema
	functions map[string][]*layout.Function
	byOID     map[uint32]*layout.Function
	layout    *layout.Layout

	trees    map[string][]node // nil for SQL that does not parse
	inlined  map[string]inlined
	facts    map[question]*Facts
	branches map[*layout.Policy][]*Branch
}

type question struct {
	what string
	of   any
}

// New returns the Program of l.
func New(l *layout.Layout) *Program {
	p := &Program{
		layout: l, relations: map[string][]*layout.Relation{}, functions: map[string][]*layout.Function{},
		byOID: map[uint32]*layout.Function{}, trees: map[string][]node{}, inlined: map[string]inlined{},
		facts: map[question]*Facts{}, branches: map[*layout.Policy][]*Branch{},
	}
	for _, r := range l.Relations {
		p.relations[r.Name] = append(p.relations[r.Name], r)
	}
	for _, f := range l.Functions {
		if f.Edge == nil { // no SQL can call it
			p.functions[f.Name], p.byOID[f.OID] = append(p.functions[f.Name], f), f
		}
	}
	return p
}

func (p *Program) ask(what string, of any, run func(*reader)) *Facts {
	q := question{what, of}
	if p.facts[q] == nil {
		r := &reader{Program: p, steps: new(mostSteps), vars: map[string]value{}}
		run(r)
		p.facts[q] = Merge(&r.found)
	}
	return p.facts[q]
}

// Policy returns the facts of one of r's policies.
func (p *Program) Policy(r *layout.Relation, policy *layout.Policy) *Facts {
	return p.ask("policy", policy, func(in *reader) {
		in.found.add(p.Condition(r, policy.Using))
		in.found.add(p.Condition(r, policy.Check))
	})
}

// Condition returns the facts of a boolean expression on r's columns.
func (p *Program) Condition(r *layout.Relation, sql string) *Facts {
	return p.ask("condition "+sql, r, func(in *reader) {
		in.scope = &scope{sources: []source{{name: r.Name, row: rowOf(r)}}}
		in.holds(in.expression(sql))
	})
}

// View returns the facts of a view's query. For a table they are empty.
func (p *Program) View(r *layout.Relation) *Facts {
	return p.ask("view", r, func(in *reader) { in.view(r) })
}

// Function returns the facts of a function.
func (p *Program) Function(f *layout.Function) *Facts {
	return p.ask("function", f, func(in *reader) {
		args := make([]value, len(f.Params))
		for i, param := range f.Params {
			args[i] = of(Term{Kind: Param, Name: param.Name})
			if param.Type != nil && p.layout.ByOID(param.Type.Relation) != nil {
				args[i] = rowOf(p.layout.ByOID(param.Type.Relation))
			}
		}
		if result := in.run(f, args, nil); f.Result == "boolean" {
			in.holds(result)
		}
	})
}

// Triggers returns the facts of r's triggers, with their WHEN conditions.
func (p *Program) Triggers(r *layout.Relation) *Facts {
	return p.ask("triggers", r, func(in *reader) {
		for i := range r.Triggers {
			in.found.add(p.Trigger(r, &r.Triggers[i]))
		}
	})
}

// Trigger returns the facts of one of r's triggers.
func (p *Program) Trigger(r *layout.Relation, t *layout.Trigger) *Facts {
	return p.ask("trigger "+t.Name, r, func(in *reader) {
		in.vars["new"], in.vars["old"] = rowOf(r), rowOf(r)
		in.holds(in.expression(t.When))
		if f := p.byOID[t.Function]; f != nil {
			in.found.Calls = append(in.found.Calls, f)
			in.run(f, nil, &firing{r, t})
		}
	})
}

// Defaults returns what r's defaults are made of, as one insert under Writes.
func (p *Program) Defaults(r *layout.Relation) *Facts {
	return p.ask("defaults", r, func(in *reader) {
		in.scope = &scope{sources: []source{{name: r.Name, row: rowOf(r)}}}
		var values []field
		for _, c := range r.Columns {
			if c.DefaultSQL != "" {
				values = append(values, field{c.Name, in.expression(c.DefaultSQL)})
			}
		}
		if values != nil {
			in.write(r, "insert", values)
		}
	})
}

// Merge returns the facts of several pieces of code together.
func Merge(parts ...*Facts) *Facts {
	all := &Facts{}
	for _, f := range parts {
		if f != nil {
			all.add(f)
		}
	}
	all.Tests = unique(all.Tests, func(t Test) any { return [...]any{t.Left.key(), t.Op, t.Right.key(), t.Negated} })
	all.Reads = deepest(unique(all.Reads, Term.key))
	all.Writes, all.Assigns = unique(all.Writes, Write.key), unique(all.Assigns, Write.key)
	all.Relations, all.Calls, all.Constants = unique(all.Relations, itself), unique(all.Calls, itself), unique(all.Constants, itself)
	return all
}

func (f *Facts) add(g *Facts) {
	f.Tests, f.Reads, f.Relations = append(f.Tests, g.Tests...), append(f.Reads, g.Reads...), append(f.Relations, g.Relations...)
	f.Writes, f.Assigns = append(f.Writes, g.Writes...), append(f.Assigns, g.Assigns...)
	f.Calls, f.Constants, f.Dynamic = append(f.Calls, g.Calls...), append(f.Constants, g.Constants...), f.Dynamic || g.Dynamic
}

// deepest leaves out what is only read on the way to a key below it. A column itself stays.
func deepest(reads []Term) []Term {
	passed := map[termKey]bool{}
	for _, t := range reads {
		for len(t.Path) > 0 {
			t.Path = t.Path[:len(t.Path)-1]
			passed[t.key()] = t.Kind != Column || len(t.Path) > 0
		}
	}
	return slices.DeleteFunc(reads, func(t Term) bool { return passed[t.key()] })
}

func itself[T any](item T) T { return item }

func unique[T any, K comparable](items []T, key func(T) K) []T {
	var kept []T
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k], kept = true, append(kept, item)
		}
	}
	return kept
}

type termKey struct {
	kind                    Kind
	relation                *layout.Relation
	text, name, path, shift string
	length                  bool
}

func (t Term) key() termKey {
	return termKey{t.Kind, t.Relation, t.Text, t.Name, strings.Join(t.Path, "\x00"), t.Shift, t.Length}
}

func (w Write) key() string { return w.String() }

// String is a short form for tests and for debugging, such as notes.meta->tag.
func (t Term) String() string {
	text := [...]string{
		Other: "?", Constant: "'" + t.Text + "'", Null: "null", Now: strings.TrimSpace("now " + t.Shift), Param: "$" + t.Name,
		Claim: "jwt", Header: "header " + t.Name, Setting: "setting " + t.Name, Count: "count", Role: "role",
	}[t.Kind]
	if t.Relation != nil {
		text = t.Relation.Short() + "." + t.Name + text
	}
	if text = strings.Join(append([]string{text}, t.Path...), "->"); t.Length {
		return "length(" + text + ")"
	}
	return text
}

func (t Test) String() string {
	if t.Negated {
		return fmt.Sprint("not ", t.Left, " ", t.Op, " ", t.Right)
	}
	return fmt.Sprint(t.Left, " ", t.Op, " ", t.Right)
}

func (w Write) String() string {
	text := w.Command + " " + w.Relation.Short()
	for _, name := range slices.Sorted(maps.Keys(w.Values)) {
		text += fmt.Sprint(" ", name, "=", w.Values[name])
	}
	return text
}
