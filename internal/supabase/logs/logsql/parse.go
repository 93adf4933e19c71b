package logsql

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// query is one SELECT.
type query struct {
	aliases  map[string]*expr // every "x AS name" in it, which ClickHouse lets any clause use
	distinct bool
	items    []*expr
	from     []source

	where, having *expr
	groupBy       []*expr
	groupByAll    bool
	orderBy       []order
	limit, offset int // limit is -1 for none
	union         *query
}

// source is an item of FROM.
type source struct {
	table  string
	query  *query // in place of table
	unnest *expr  // in place of table: BigQuery's way into a record
	alias  string
	on     *expr
	left   bool
}

type order struct {
	by         *expr
	descending bool
}

type parser struct {
	tokens   []token
	depth    int
	bigQuery bool
	named    map[string]*query // what WITH has named so far
	current  *query
}

func parse(sql string, bigQuery bool) *query {
	p := &parser{tokens: lex(sql), bigQuery: bigQuery}
	if p.sees("insert", "update", "delete", "drop", "alter", "create", "truncate") || p.peek(0).kind == endToken {
		panic(mistake("The logs take only a SELECT"))
	}
	q := p.query()
	if p.takes(";"); p.peek(0).kind != endToken {
		panic(p.lost())
	}
	return q
}

func (p *parser) peek(ahead int) token {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return token{}
}

func (p *parser) next() token {
	t := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

// sees reports whether the next token is one of these keywords or symbols.
func (p *parser) sees(texts ...string) bool { return slices.ContainsFunc(texts, p.peek(0).is) }

// takes consumes a phrase, such as "group by", if that comes next.
func (p *parser) takes(phrase string) bool {
	words := strings.Fields(phrase)
	for i, text := range words {
		if !p.peek(i).is(text) {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

func (p *parser) needs(phrase string) {
	if !p.takes(phrase) {
		panic(p.lost())
	}
}

// lost does not call the query wrong, unless it is cut short: ClickHouse has much syntax that this parser lacks.
func (p *parser) lost() failure {
	if p.peek(0).kind == endToken {
		return mistake("Syntax error: the query ends too soon")
	}
	return unsupported("it does not understand the syntax at %.40q", p.peek(0).text)
}

// descend bounds the nesting. Defer what it returns.
func (p *parser) descend() func() {
	if p.depth++; p.depth > 500 {
		panic(unsupported("it is nested too deeply"))
	}
	return func() { p.depth-- }
}

func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.takes(",") {
		items = append(items, item())
	}
	return items
}

func (p *parser) query() *query {
	defer p.descend()()
	outer, named := p.current, p.named
	defer func() { p.current, p.named = outer, named }()
	q := &query{aliases: map[string]*expr{}, limit: -1}
	p.current, p.named = q, map[string]*query{}
	if maps.Copy(p.named, named); p.takes("with") {
		list(p, p.with)
	}
	p.needs("select")
	q.distinct, q.items = p.takes("distinct"), list(p, p.item)
	if p.takes("from") {
		p.from(q)
	}
	if p.takes("where") {
		q.where = p.aliased()
	}
	if q.groupByAll = p.takes("group by all"); p.takes("group by") {
		q.groupBy = list(p, p.aliased)
	}
	if p.takes("having") {
		q.having = p.aliased()
	}
	if p.takes("order by") {
		q.orderBy = list(p, func() order { return order{p.aliased(), !p.takes("asc") && p.takes("desc")} })
	}
	if p.takes("limit") {
		if q.limit = p.count(); p.takes(",") {
			q.offset, q.limit = q.limit, p.count()
		}
	}
	if p.takes("offset") {
		q.offset = p.count()
	}
	if p.takes("union all") {
		q.union = p.query()
	}
	return q
}

// with reads "name AS (query)", or "expression AS name".
func (p *parser) with() *expr {
	if !p.peek(1).is("as") || !p.peek(2).is("(") {
		return p.aliased()
	}
	name := p.name()
	p.needs("as (")
	p.named[name] = p.query()
	p.needs(")")
	return nil
}

func (p *parser) item() *expr {
	if p.takes("*") {
		return &expr{kind: starExpr}
	}
	e := p.aliased()
	if name := p.alias(); name != "" {
		e.alias, p.current.aliases[name] = name, e
	}
	return e
}

var reserved = strings.Fields(`all and anti any array as asof between by case cross else end except final format from full global group
	having ilike in inner intersect is join left like limit not offset on or order prewhere qualify right sample select semi settings
	then union using when where window with`)

// alias reads "AS name" or a bare name, or returns "".
func (p *parser) alias() string {
	if t := p.peek(0); p.takes("as") || t.kind == quotedToken || t.kind == wordToken && !p.sees(reserved...) {
		return p.name()
	}
	return ""
}

func (p *parser) name() string {
	if kind := p.peek(0).kind; kind != wordToken && kind != quotedToken {
		panic(p.lost())
	}
	return p.next().text
}

func (p *parser) count() int {
	n, err := strconv.Atoi(p.peek(0).text)
	if err != nil || p.peek(0).kind != numberToken {
		panic(p.lost())
	}
	p.next()
	return n
}

func (p *parser) from(q *query) {
	for q.from = append(q.from, p.source()); ; {
		switch left := p.takes("left join") || p.takes("left outer join"); {
		case left || p.takes("join") || p.takes("inner join"):
			s := p.source()
			p.needs("on")
			s.left, s.on = left, p.expr()
			q.from = append(q.from, s)
		case p.takes("cross join") || p.takes(","):
			q.from = append(q.from, p.source())
		case p.takes("array join"):
			array, name := p.expr(), p.alias()
			if name == "" || p.sees(",") {
				panic(unsupported("ARRAY JOIN takes one array here, with an alias"))
			}
			q.aliases[name] = call("arrayJoin", array)
		default:
			return
		}
	}
}

func (p *parser) source() (s source) {
	switch {
	case p.takes("("):
		s.query = p.query()
		p.needs(")")
	case p.bigQuery && p.takes("unnest ("):
		s.unnest = p.expr()
		p.needs(")")
	default:
		if s.table = p.name(); p.sees("(", ".") {
			panic(p.lost())
		}
		if s.query = p.named[s.table]; s.query == nil && s.table != "logs" && !p.bigQuery {
			panic(mistake("Unknown table %s. The logs are in the table logs, where the column source names their service", s.table))
		}
	}
	s.alias = p.alias()
	return s
}
