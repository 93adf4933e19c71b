package request

import (
	"cmp"
	"slices"
	"strings"
)

// items reads a select list, which may be empty.
func (s *scanner) items() ([]Item, bool) {
	if s.at == len(s.text) || s.sees(")") {
		return nil, true
	}
	return list(s, s.item)
}

func (s *scanner) item() (Item, bool) {
	s.space()
	start := s.at
	if item, ok := s.embedHead(); ok {
		if s.embeds++; s.embeds > MaxEmbeds {
			return item, s.fail("fewer embeds")
		}
		ok, ascend := s.descend()
		defer ascend()
		if ok {
			item.Embed.Items, ok = s.items()
		}
		return item, ok && s.need(")")
	}
	s.at = start
	if s.take("*") {
		return Item{Field: Field{Name: "*"}}, s.atEnd(")", ",")
	}
	return s.column()
}

func (s *scanner) alias() string {
	start := s.at
	if name, ok := s.name(); ok && !s.sees("::") && s.take(":") {
		return name
	}
	s.at = start
	return ""
}

// embedHead reads up to an embed's opening parenthesis.
func (s *scanner) embedHead() (item Item, ok bool) {
	item.Embed = &Embed{Spread: s.take("...")}
	if !item.Embed.Spread {
		item.Alias = s.alias()
	}
	if item.Name, ok = s.name(); !ok || item.Name == "count" && !item.Embed.Spread {
		return item, false
	}
	joined := false
	for i := 0; i < 2 && s.take("!"); i++ {
		// As in PostgREST, a hint that starts with one of these words cannot be given.
		if inner := s.take("inner"); inner || s.take("left") {
			item.Embed.Inner, joined = item.Embed.Inner || !joined && inner, true
			continue
		}
		hint, ok := s.name()
		if !ok {
			return item, false
		}
		item.Embed.Hint = cmp.Or(item.Embed.Hint, hint)
	}
	return item, s.take("(")
}

// column reads alias:field::cast.aggregate()::cast.
func (s *scanner) column() (item Item, ok bool) {
	cast := func(into *string) bool {
		ok := true
		if s.take("::") {
			*into, ok = s.identifier()
		}
		return ok
	}
	if item.Alias = s.alias(); s.take("count()") {
		item.Name, item.Aggregate = "*", "count"
	} else {
		if item.Field, ok = s.field(); !ok || !cast(&item.Cast) {
			return item, false
		}
		for _, aggregate := range []string{"sum", "avg", "count", "max", "min"} {
			if item.Aggregate == "" && s.take("."+aggregate+"()") {
				item.Aggregate = aggregate
			}
		}
	}
	return item, cast(&item.AggregateCast) && s.atEnd(")", ",")
}

func (s *scanner) orders() ([]Order, bool) { return list(s, s.order) }

func (s *scanner) order() (o Order, ok bool) {
	if o.Field, ok = s.field(); ok && o.Path == nil && s.take("(") {
		o.Embed = o.Name
		o.Field, ok = s.field()
		ok = ok && s.need(")")
	}
	word := func(prefix string, choices ...string) string {
		start := s.at
		for _, choice := range choices {
			if s.at = start; s.take(".") && s.need(prefix+choice) {
				return choice
			}
		}
		s.at = start
		return ""
	}
	o.Direction, o.Nulls = word("", "asc", "desc"), word("nulls", "first", "last")
	return o, ok && s.atEnd(",")
}

// Operator is a filter's operator.
type Operator struct {
	SQL        string
	Quantified bool   // it takes (any) and (all)
	Search     string // for a text search, the function that makes the query
}

// Operators are all but in and is, which have forms of their own.
var Operators = map[string]Operator{
	"eq": {SQL: "=", Quantified: true}, "neq": {SQL: "<>"}, "isdistinct": {SQL: "is distinct from"},
	"gt": {SQL: ">", Quantified: true}, "gte": {SQL: ">=", Quantified: true},
	"lt": {SQL: "<", Quantified: true}, "lte": {SQL: "<=", Quantified: true},
	"like": {SQL: "like", Quantified: true}, "ilike": {SQL: "ilike", Quantified: true},
	"match": {SQL: "~", Quantified: true}, "imatch": {SQL: "~*", Quantified: true},
	"cs": {SQL: "@>"}, "cd": {SQL: "<@"}, "ov": {SQL: "&&"},
	"sl": {SQL: "<<"}, "sr": {SQL: ">>"}, "nxr": {SQL: "&<"}, "nxl": {SQL: "&>"}, "adj": {SQL: "-|-"},
	"fts": {SQL: "@@", Search: "to_tsquery"}, "plfts": {SQL: "@@", Search: "plainto_tsquery"},
	"phfts": {SQL: "@@", Search: "phraseto_tsquery"}, "wfts": {SQL: "@@", Search: "websearch_to_tsquery"},
}

// operation reads not.op(modifier).value. value says where a single value ends.
func (s *scanner) operation(value func() string) (c Condition, ok bool) {
	if c.Not = s.take("not."); !c.Not {
		s.fail(`"not"`)
	}
	start := s.at
	c.Op = s.until(".(")
	op, known := Operators[c.Op]
	switch {
	case !known && c.Op != "in" && c.Op != "is":
		s.at = start
		return c, s.fail("operator (eq, gt, ...)")
	case op.Search != "" && s.take("("):
		if c.Language, ok = s.identifier(); !ok || !s.need(")") {
			return c, false
		}
	case op.Quantified && s.take("(any)"):
		c.Quantifier = "any"
	case op.Quantified && s.take("(all)"):
		c.Quantifier = "all"
	}
	if !s.take(".") {
		return c, s.fail("delimiter (.)")
	}

	switch c.Op {
	case "in":
		if !s.spaced("(") {
			return c, false
		}
		for more := true; more; more = s.take(",") {
			c.List = append(c.List, s.element())
		}
		if slices.Equal(c.List, []string{""}) {
			c.List = nil
		}
		return c, s.spaced(")")
	case "is":
		for _, word := range []string{"null", "not_null", "true", "false", "unknown"} {
			if next := s.text[s.at:min(s.at+len(word), len(s.text))]; strings.EqualFold(next, word) {
				c.Value, s.at = word, s.at+len(word)
				return c, true
			}
		}
		return c, s.fail("isVal: (null, not_null, true, false, unknown)")
	}
	c.Value = value()
	return c, true
}

// element reads a value that ends at a comma or a parenthesis, unless it is quoted.
func (s *scanner) element() string {
	start := s.at
	if text, ok := s.quoted(); ok && (s.at == len(s.text) || s.sees(",") || s.sees(")")) {
		return text
	}
	s.at = start
	return s.until(",)")
}

// logicValue is element, and also takes an array's {a,b} whole.
func (s *scanner) logicValue() string {
	start := s.at
	if s.take("{") {
		if s.until("{}"); s.take("}") {
			return s.text[start:s.at]
		}
	}
	s.at = start
	return s.element()
}

// logic reads a filter, or not.and(logic, ...).
func (s *scanner) logic() (c Condition, ok bool) {
	start := s.at
	if field, ok := s.field(); ok && s.take(".") {
		if c, ok = s.operation(s.logicValue); ok {
			c.Field = field
			return c, true
		}
	}
	s.at = start
	c = Condition{Not: s.take("not."), Op: "and"}
	if !s.take("and") {
		if c.Op = "or"; !s.take("or") {
			s.fail("negation operator (not)")
			return c, s.fail("logic operator (and, or)")
		}
	}
	ok, ascend := s.descend()
	defer ascend()
	if ok = ok && s.spaced("("); ok {
		c.Group, ok = list(s, s.logic)
	}
	return c, ok && s.spaced(")")
}
