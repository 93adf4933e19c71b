package logsql

import (
	"slices"
	"strings"
)

// binder gives the names of one query their meanings.
type binder struct {
	*execution
	columns   []column
	aliases   map[string]*expr
	records   map[string]string // BigQuery's unnested records, each with the prefix of its attributes
	expanding []string          // within "max(x) AS x", x is the column
	arrays    []*expr           // the argument of each arrayJoin, whose items are a further column
}

// bind returns a copy of e in which every name is a column, and every function has its usual spelling. e may be nil.
func (b *binder) bind(e *expr) *expr {
	if e == nil {
		return nil
	}
	if b.spend(100); e.alias != "" {
		b.expanding = append(b.expanding, e.alias)
		defer func() { b.expanding = b.expanding[:len(b.expanding)-1] }()
	}
	if e.kind == nameExpr {
		return b.name(e.name)
	}
	bound := *e
	if bound.args, bound.params = b.bindAll(e.args), b.bindAll(e.params); e.kind != callExpr {
		return &bound
	}
	bound.name = strings.ToLower(e.name)
	f, isFunction := functions[bound.name]
	_, isAggregate := aggregateOf(bound.name)
	switch {
	case bound.name == "arrayjoin" && len(bound.args) == 1:
		if !slices.ContainsFunc(b.arrays, bound.args[0].same) {
			b.arrays = append(b.arrays, bound.args[0])
		}
		return &expr{kind: columnExpr, name: e.String(), column: len(b.columns) + slices.IndexFunc(b.arrays, bound.args[0].same)}
	case isAggregate && slices.ContainsFunc(bound.args, (*expr).aggregates):
		panic(mistake("The aggregate function %s is found inside another; an alias may be hiding a column", e.name))
	case isAggregate:
	case !isFunction:
		panic(unsupported("it has no function %s", e.name))
	case len(e.args) < f.least || len(e.args) > f.most || e.params != nil:
		panic(unsupported("it has no function %s of %d arguments", e.name, len(e.args)))
	}
	return &bound
}

func (b *binder) bindAll(list []*expr) (bound []*expr) {
	for _, e := range list {
		bound = append(bound, b.bind(e))
	}
	return bound
}

// name prefers an alias to a column, as ClickHouse does.
func (b *binder) name(name string) *expr {
	if e := b.aliases[name]; e != nil && !slices.Contains(b.expanding, name) {
		named := *e
		named.alias = name
		return b.bind(&named)
	}
	var known []string
	for i, c := range b.columns {
		if known = append(known, c.name); name == c.name || name == c.table+"."+c.name {
			return &expr{kind: columnExpr, name: c.name, column: i}
		}
	}
	if b.bigQuery && slices.Contains(known, attributesColumn) {
		return call("numberortext", call("arrayelement", b.name(attributesColumn), constant(b.attribute(name))))
	}
	if _, isUnit := units[strings.ToLower(name)]; isUnit || name == attributesColumn+".keys" || name == attributesColumn+".values" {
		panic(unsupported("it does not understand %s there", name))
	}
	panic(mistake("Unknown identifier %s. The columns are %s", name, strings.Join(known, ", ")))
}

// attribute is the key that stands for a field of one of BigQuery's records.
func (b *binder) attribute(name string) string {
	record, field, _ := strings.Cut(name, ".")
	if prefix, ok := b.records[record]; ok {
		return strings.TrimPrefix(prefix+"."+field, ".")
	}
	return name
}

func (e *expr) isAggregate() bool {
	_, ok := aggregateOf(e.name)
	return ok && e.kind == callExpr
}

// aggregates reports whether a bound expression has an aggregate function. e may be nil.
func (e *expr) aggregates() bool {
	return e != nil && (e.isAggregate() || slices.ContainsFunc(e.args, (*expr).aggregates))
}

// checkGrouped refuses a column that has no one value in a group. e may be nil.
func (e *expr) checkGrouped(keys []*expr) {
	if e == nil || e.isAggregate() || slices.ContainsFunc(keys, e.same) {
		return
	}
	if e.kind == columnExpr {
		panic(mistake("Column %s is not under an aggregate function and not in GROUP BY", e.name))
	}
	for _, arg := range e.args {
		arg.checkGrouped(keys)
	}
}
