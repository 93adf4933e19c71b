package logic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access/layout"
)

// mostDepth is how many functions and views are inlined in one another, below the code that was asked about.
const mostDepth = 5

// inlined is what a function did with some arguments, or a view.
type inlined struct {
	facts  *Facts
	result value
}

// firing is the trigger that a function runs for.
type firing struct {
	table   *layout.Relation
	trigger *layout.Trigger
}

// inline reads the body of a function or a view once for each key. A call of what is already being read gives nothing.
func (r *reader) inline(callee any, key string, body func(*reader) value) value {
	if slices.Contains(r.callers, callee) {
		return value{}
	}
	if len(r.callers) > mostDepth {
		r.found.Dynamic = true
		return value{}
	}
	key = strconv.Itoa(len(r.callers)) + " " + key
	done, ok := r.inlined[key]
	if !ok {
		inner := &reader{Program: r.Program, vars: map[string]value{}, callers: append(slices.Clone(r.callers), callee), steps: r.steps}
		done.result = body(inner)
		if done.facts = Merge(&inner.found); *r.steps >= 0 {
			r.inlined[key] = done
		}
	}
	*r.steps -= len(done.facts.Tests) + len(done.facts.Reads)
	r.found.add(done.facts)
	return done.result
}

// view returns the row of a relation, and for a view notes what its query does.
func (r *reader) view(relation *layout.Relation) value {
	if relation.Source == "" {
		return rowOf(relation)
	}
	row := r.inline(relation, relation.String(), func(in *reader) value { return in.statements(relation.Source) })
	if row.empty() {
		return rowOf(relation)
	}
	return row.renamed(columnNames(relation))
}

func columnNames(r *layout.Relation) (names []string) {
	for _, c := range r.Columns {
		names = append(names, c.Name)
	}
	return names
}

// run reads the body of f, with args for its parameters, and returns its result.
func (r *reader) run(f *layout.Function, args []value, fired *firing) value {
	var key strings.Builder
	fmt.Fprint(&key, f.OID, f.Signature)
	if fired != nil {
		fmt.Fprint(&key, fired.table, fired.trigger.Insert, fired.trigger.Update)
	}
	for _, arg := range args {
		arg.describe(&key)
	}
	return r.inline(f, key.String(), func(in *reader) value {
		in.function = f
		for i, arg := range args {
			in.vars["$"+strconv.Itoa(i+1)], in.vars[f.Params[i].Name] = arg, arg
		}
		if fired != nil {
			in.vars["new"], in.vars["old"] = rowOf(fired.table), rowOf(fired.table)
		}
		if f.Language != "sql" && f.Language != "plpgsql" {
			in.skim(f.Source)
			return computed(args...)
		}
		b := &body{reader: in, fired: fired, outputs: f.Outputs}
		if table := r.layout.ByOID(f.Returns); table != nil {
			b.outputs = columnNames(table)
		}
		return b.read(tokenize(f.Source))
	})
}

func (r *reader) call(n node) value {
	schema, name := n.qualified("funcname")
	var args []field
	for i, arg := range n.list("args") {
		read := r.eval
		if name == "current_setting" || strings.Contains(name, "_extract_path") && i > 0 ||
			strings.HasSuffix(name, "_build_object") && i%2 == 0 {
			read = r.key
		}
		args = append(args, field{arg.at("NamedArgExpr").text("name"), read(arg)})
	}
	r.holds(r.eval(n.at("agg_filter")))
	if v, ok := r.platform(schema+"."+name, args); ok {
		return r.read(v)
	}
	var results []value
	for _, f := range resolve(r, schema, r.functions[name], func(f *layout.Function) string { return f.Schema }) {
		if bound, ok := r.bind(f, args); ok {
			r.found.Calls = append(r.found.Calls, f)
			results = append(results, r.run(f, bound, nil))
		}
	}
	if results != nil {
		return union(results...)
	}
	return r.builtin(name, args)
}

// bind gives each parameter of f its argument or its default. It reports whether f can be called so.
func (r *reader) bind(f *layout.Function, args []field) ([]value, bool) {
	bound, given := make([]value, len(f.Params)), make([]bool, len(f.Params))
	for i, arg := range args {
		if arg.name != "" {
			i = slices.IndexFunc(f.Params, func(p *layout.Column) bool { return p.Name == arg.name })
		}
		if last := len(f.Params) - 1; i >= last && last >= 0 && strings.HasSuffix(f.Params[last].SQL, "[]") && len(args) > len(f.Params) {
			bound[last], given[last] = union(bound[last], arg.array()), true // VARIADIC
			continue
		}
		if i < 0 || i >= len(f.Params) {
			return nil, false
		}
		bound[i], given[i] = arg.value, true
	}
	for i, p := range f.Params {
		if !given[i] && !p.Default {
			return nil, false
		}
		if !given[i] {
			bound[i] = r.expression(p.DefaultSQL)
		}
	}
	return bound, true
}

// counted is the relation whose rows an aggregate of the present query is over.
func (r *reader) counted() (relation *layout.Relation) {
	if r.scope != nil {
		for _, from := range r.scope.sources {
			if relation != nil && from.relation != relation {
				return nil // more rows on any side of a join raise the count
			}
			relation = from.relation
		}
	}
	return relation
}
