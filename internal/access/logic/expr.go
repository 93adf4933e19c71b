package logic

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access/layout"
)

// reader runs one piece of code on values that say where data comes from, and notes what the code does.
type reader struct {
	*Program
	found    Facts
	scope    *scope
	vars     map[string]value // with "$1" for a parameter by its place
	function *layout.Function // whose body this is, or nil
	callers  []any            // the functions and views that are being inlined
	steps    *int             // how many more nodes the question may visit
}

const mostSteps = 200_000

// expression reads SQL that can follow SELECT.
func (r *reader) expression(sql string) value {
	if sql == "" {
		return value{}
	}
	return r.statements("select " + sql).single()
}

func (r *reader) evalAll(nodes []node) []value {
	values := make([]value, len(nodes))
	for i, n := range nodes {
		values[i] = r.eval(n)
	}
	return values
}

func (r *reader) eval(wrapped node) value {
	if len(wrapped) == 0 {
		return value{}
	}
	if *r.steps--; *r.steps < 0 {
		r.found.Dynamic = true
		return value{}
	}
	kind, n := wrapped.open()
	switch kind {
	case "A_Const":
		if n.flag("isnull") {
			return of(Term{Kind: Null})
		}
		return r.literal(n.literal())
	case "ColumnRef":
		return r.read(r.lookup(n.names("fields")))
	case "ParamRef":
		return r.read(r.vars["$"+strconv.Itoa(n.number("number"))])
	case "SQLValueFunction":
		if strings.Contains(n.text("op"), "USER") || strings.Contains(n.text("op"), "ROLE") {
			return r.currentUser()
		}
		return of(Term{Kind: Now})
	case "TypeCast":
		return r.cast(n)
	case "A_Indirection":
		return r.indirection(n)
	case "A_ArrayExpr":
		return union(r.evalAll(n.list("elements"))...).array()
	case "List":
		return union(r.evalAll(n.list("items"))...)
	case "CoalesceExpr", "MinMaxExpr":
		return union(r.evalAll(n.list("args"))...)
	case "RowExpr":
		var row value
		for _, v := range r.evalAll(n.list("args")) {
			row.fields = append(row.fields, field{value: v})
		}
		return row.shallow(mostNesting)
	case "NamedArgExpr", "CollateClause":
		return r.eval(n.at("arg"))
	case "FuncCall":
		return r.call(n)
	case "A_Expr":
		return r.operation(n)
	case "CaseExpr":
		return r.choice(n)
	case "SubLink":
		return r.subquery(n)
	case "BoolExpr", "NullTest", "BooleanTest":
		r.logical(kind, n)
		return value{}
	case "SelectStmt", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt":
		return r.query(kind, n)
	}
	return r.children(n)
}

// children reads a node of a type that is not modelled.
func (r *reader) children(n node) value {
	var all []value
	for _, key := range slices.Sorted(maps.Keys(n)) {
		all = append(append(all, r.eval(n.at(key))), r.evalAll(n.list(key))...)
	}
	return computed(all...)
}

func (r *reader) literal(text string) value {
	if text != "" && text != "true" && text != "false" {
		r.found.Constants = append(r.found.Constants, text)
	}
	return constant(text)
}

// key reads an expression whose constants name something, and so are not data.
func (r *reader) key(n node) value {
	known := len(r.found.Constants)
	v := r.eval(n)
	if _, ok := v.text(); ok || len(v.origins) > 0 && computed(v).empty() {
		r.found.Constants = r.found.Constants[:known]
	}
	return v
}

func (r *reader) read(v value) value {
	for _, o := range v.origins {
		if o.input() && (o.Kind != Param || o.Path != nil) && (o.Kind != Header || o.Name != "") {
			r.found.Reads = append(r.found.Reads, Term{Kind: o.Kind, Relation: o.Relation, Name: o.Name, Path: o.Path})
		}
	}
	return v
}

func (r *reader) cast(n node) value {
	_, to := n.at("typeName").qualified("names")
	if to == "regclass" {
		r.key(n.at("arg"))
		return value{}
	}
	if arg := n.at("arg").at("A_Const"); n.at("typeName")["arrayBounds"] != nil && strings.HasPrefix(arg.literal(), "{") {
		var all []value
		for _, item := range items(arg.literal()) {
			all = append(all, r.literal(item))
		}
		return union(all...).array()
	}
	v := r.eval(n.at("arg"))
	if to == "interval" {
		return v.each(func(o *origin) { o.interval = o.Kind == Constant })
	}
	return v
}

// items cuts the text of an array.
func items(array string) (list []string) {
	for item := range strings.SplitSeq(strings.Trim(array, "{}"), ",") {
		if item = strings.Trim(item, `" `); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// texts returns the constants of an array, which may still be one text.
func (v value) texts() value {
	if text, ok := v.text(); ok && !v.origins[0].listed && strings.HasPrefix(text, "{") {
		var all []value
		for _, item := range items(text) {
			all = append(all, constant(item))
		}
		return union(all...).array()
	}
	return v
}

func (r *reader) indirection(n node) value {
	v := r.eval(n.at("arg"))
	for _, step := range n.list("indirection") {
		switch kind, step := step.open(); {
		case kind == "String":
			v = r.read(v.below(step.text("sval")))
		case kind == "A_Indices" && !step.flag("is_slice"):
			if key := r.key(step.at("uidx")); slices.ContainsFunc(v.origins, origin.array) {
				v = v.elements()
			} else {
				v = r.member(v, key)
			}
		}
	}
	return v
}

// array reports whether o is known to be an SQL array.
func (o origin) array() bool {
	if o.Kind != Column || o.Path != nil || o.listed {
		return o.listed
	}
	c := o.Relation.Column(o.Name)
	return c != nil && c.Type != nil && c.Type.Category == "A"
}

// member is v -> key.
func (r *reader) member(v, key value) value {
	if text, ok := key.text(); ok {
		return r.read(v.below(text))
	}
	var all []value
	for _, o := range key.origins {
		if o.Kind == Constant {
			all = append(all, v.below(o.Text))
		}
	}
	if all == nil {
		r.compare(v.elements(), "=", key)
		all = append(all, v.below("*"))
	}
	return r.read(union(all...))
}

// choice reads a CASE.
func (r *reader) choice(n node) value {
	subject := r.eval(n.at("arg"))
	var results []value
	for _, when := range n.list("args") {
		_, when := when.open()
		if v := r.eval(when.at("expr")); n["arg"] == nil {
			r.holds(v)
		} else {
			r.compare(subject, "=", v)
		}
		results = append(results, r.eval(when.at("result")))
	}
	return union(append(results, r.eval(n.at("defresult")))...)
}

func (r *reader) subquery(n node) value {
	left := r.eval(n.at("testexpr"))
	result := r.eval(n.at("subselect")).single()
	switch n.text("subLinkType") {
	case "EXPR_SUBLINK":
		return result
	case "ARRAY_SUBLINK":
		return result.array()
	case "ANY_SUBLINK", "ALL_SUBLINK":
		if _, op := n.qualified("operName"); op != "" {
			r.compare(left, op, result)
		} else {
			r.compare(left, "=", result)
		}
	}
	return value{}
}

func (r *reader) operation(n node) value {
	_, op := n.qualified("name")
	left := r.eval(n.at("lexpr"))
	switch kind := n.text("kind"); {
	case strings.Contains(kind, "BETWEEN"):
		bounds := append(r.evalAll(n.at("rexpr").at("List").list("items")), value{}, value{})
		r.negate(strings.Contains(kind, "NOT"), func() {
			r.compare(left, ">=", bounds[0])
			r.compare(left, "<=", bounds[1])
		})
		return value{}
	case op == "->" || op == "->>":
		return r.member(left, r.key(n.at("rexpr")))
	case op == "#>" || op == "#>>":
		for _, key := range r.key(n.at("rexpr")).texts().origins {
			left = r.member(left, value{origins: []origin{key}})
		}
		return left
	}
	right := r.eval(n.at("rexpr"))
	switch kind := n.text("kind"); {
	case kind == "AEXPR_NULLIF":
		return left
	case kind == "AEXPR_OP_ANY" || kind == "AEXPR_OP_ALL":
		r.compare(left, op, right.texts().elements())
	case kind == "AEXPR_DISTINCT" || kind == "AEXPR_NOT_DISTINCT":
		r.negate(kind == "AEXPR_DISTINCT", func() { r.compare(left, "is", right) })
	case op == "||" && (slices.ContainsFunc(left.origins, origin.array) || slices.ContainsFunc(right.origins, origin.array)):
		return union(left, right)
	case op == "||":
		return concat(left, right)
	case op == "+" || op == "-":
		return sum(left, op, right)
	case op == "*":
		return product(left, right)
	case !r.compare(left, op, right):
		return computed(left, right)
	}
	return value{}
}
