package logsql

import (
	"slices"
	"strconv"
	"strings"
)

type exprKind int

const (
	constantExpr exprKind = iota
	nameExpr
	callExpr // an operator is a call of the function that ClickHouse has for it
	queryExpr
	starExpr
	columnExpr // a name that has been bound
)

type expr struct {
	kind   exprKind
	name   string // with dots between its parts
	value  any
	args   []*expr
	params []*expr // the 0.95 of quantile(0.95)(x)
	query  *query
	alias  string
	column int
}

func constant(v any) *expr { return &expr{kind: constantExpr, value: v} }

func call(name string, args ...*expr) *expr { return &expr{kind: callExpr, name: name, args: args} }

// String is the name of a result's column that has no alias.
func (e *expr) String() string {
	join := func(items []*expr) string {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = item.String()
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	switch {
	case e.kind == constantExpr:
		return literal(e.value)
	case e.kind == queryExpr:
		return "_subquery"
	case e.kind != callExpr:
		return e.name
	case e.params != nil:
		return e.name + join(e.params) + join(e.args)
	}
	return e.name + join(e.args)
}

// same reports whether two bound expressions are the same one.
func (e *expr) same(other *expr) bool {
	if e.kind == columnExpr {
		return other.kind == columnExpr && e.column == other.column
	}
	return e.kind == other.kind && e.name == other.name && e.query == other.query && literal(e.value) == literal(other.value) &&
		slices.EqualFunc(e.args, other.args, (*expr).same) && slices.EqualFunc(e.params, other.params, (*expr).same)
}

func (p *parser) aliased() *expr {
	e := p.expr()
	if p.takes("as") {
		e.alias = p.name()
		p.current.aliases[e.alias] = e
	}
	return e
}

func (p *parser) expr() *expr {
	defer p.descend()()
	e := p.operation(0)
	if p.takes("?") {
		then := p.expr()
		p.needs(":")
		return call("if", e, then, p.expr())
	}
	return e
}

// operators has the function of each infix operator. Those that come later bind more tightly.
var operators = []map[string]string{
	{"or": "or"},
	{"and": "and"},
	comparisonLevel: {
		"=": "equals", "==": "equals", "!=": "notEquals", "<>": "notEquals", "<": "less", "<=": "lessOrEquals", ">": "greater",
		">=": "greaterOrEquals", "like": "like", "ilike": "ilike", "in": "in", "regexp": "match",
	},
	{"||": "concat"},
	{"+": "plus", "-": "minus"},
	{"*": "multiply", "/": "divide", "%": "modulo"},
}

const comparisonLevel = 2

func (p *parser) operation(level int) *expr {
	defer p.descend()()
	if level == len(operators) {
		return p.postfix()
	} else if level == comparisonLevel && p.takes("not") {
		return call("not", p.operation(level))
	}
	e := p.operation(level + 1)
	for {
		compares := level == comparisonLevel
		negated := compares && p.takes("not")
		switch name := operators[level][strings.ToLower(p.peek(0).text)]; {
		case compares && p.takes("is null"):
			e = call("isNull", e)
		case compares && p.takes("is not null"):
			e = call("isNotNull", e)
		case compares && p.takes("between"):
			low := p.operation(level + 1)
			p.needs("and")
			e = call("and", call("greaterOrEquals", e, low), call("lessOrEquals", e, p.operation(level+1)))
		case name != "" && p.sees(p.peek(0).text):
			p.next()
			e = call(name, e, p.operation(level+1))
		case negated:
			panic(p.lost())
		default:
			return e
		}
		if negated {
			e = call("not", e)
		}
	}
}

func (p *parser) postfix() *expr {
	if p.takes("-") {
		return call("negate", p.operation(len(operators)))
	}
	for e := p.primary(); ; {
		switch {
		case p.takes("["):
			e = call("arrayElement", e, p.expr())
			p.needs("]")
		case p.takes("::"):
			e = p.cast(e)
		default:
			return e
		}
	}
}

func (p *parser) primary() *expr {
	switch t := p.peek(0); {
	case t.kind == stringToken:
		return constant(p.next().text)
	case t.kind == numberToken:
		if n, err := strconv.ParseInt(p.next().text, 10, 64); err == nil {
			return constant(n)
		}
		f, _ := strconv.ParseFloat(t.text, 64) // one that is too large is infinite
		return constant(f)
	case p.takes("null"):
		return constant(nil)
	case p.sees("true", "false"):
		return constant(truth(p.next().is("true")))
	case p.takes("["):
		return call("array", p.arguments("]")...)
	case t.is("(") && (p.peek(1).is("select") || p.peek(1).is("with")):
		p.next()
		e := &expr{kind: queryExpr, query: p.query()}
		p.needs(")")
		return e
	case p.takes("("):
		items := p.arguments(")")
		if len(items) == 1 {
			return items[0]
		}
		return call("tuple", items...)
	case p.takes("case"):
		return p.cases()
	case p.takes("interval"):
		return p.interval()
	case p.takes("cast ("):
		e := p.expr()
		p.needs("as")
		e = p.cast(e)
		p.needs(")")
		return e
	case t.kind == wordToken && p.peek(1).is("("):
		return p.call()
	case p.sees(reserved...):
		panic(p.lost())
	}
	name := p.name()
	for p.takes(".") {
		name += "." + p.name()
	}
	return &expr{kind: nameExpr, name: name}
}

func (p *parser) arguments(closing string) (args []*expr) {
	if !p.sees(closing) {
		args = list(p, p.aliased)
	}
	p.needs(closing)
	return args
}

func (p *parser) call() *expr {
	e := call(p.next().text)
	p.needs("(")
	if p.takes("distinct") {
		e.name += "Distinct"
	}
	if p.takes("* )") {
		return e
	}
	if e.args = p.arguments(")"); p.takes("(") {
		e.params, e.args = e.args, p.arguments(")")
	}
	if p.takes("filter ( where") {
		e.name, e.args = e.name+"If", append(e.args, p.expr())
		p.needs(")")
	}
	if p.sees("over") {
		panic(unsupported("it has no window functions"))
	}
	return e
}

func (p *parser) cases() *expr {
	var subject *expr
	if !p.sees("when") {
		subject = p.expr()
	}
	e := call("multiIf")
	for p.takes("when") {
		condition := p.expr()
		if subject != nil {
			condition = call("equals", subject, condition)
		}
		p.needs("then")
		e.args = append(e.args, condition, p.expr())
	}
	otherwise := constant(nil)
	if p.takes("else") {
		otherwise = p.expr()
	}
	p.needs("end")
	e.args = append(e.args, otherwise)
	return e
}

// interval reads what follows INTERVAL: 1 HOUR, '1' HOUR or '1 hour'.
func (p *parser) interval() *expr {
	if t := p.peek(0); t.kind == stringToken {
		p.tokens = append(lex(t.text), p.tokens[1:]...)
	}
	count := p.operation(len(operators))
	return call("toInterval"+strings.TrimSuffix(strings.ToLower(p.name()), "s"), count)
}

var typeNames = map[string]string{
	"int": "Int32", "integer": "Int32", "bigint": "Int64", "float": "Float64", "double": "Float64", "text": "String", "varchar": "String",
	"timestamp": "DateTime",
}

func (p *parser) cast(e *expr) *expr {
	name := p.name()
	if usual, ok := typeNames[strings.ToLower(name)]; ok {
		name = usual
	}
	return call("to"+name, e)
}
