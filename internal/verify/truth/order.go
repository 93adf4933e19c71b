package truth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world/sqlgate"
)

// tieBreak is a part of a query where the order of rows can decide the result, such as a LIMIT. It is tested by adding sort keys
// there, which changes nothing if the order has no ties.
type tieBreak struct {
	name     string
	from, to int    // the tokens to replace
	words    string // the replacement, up to the added sort key
	end      string // the rest of the replacement
	// keys sort by the selected values, ascending and then descending. If whole is set they cover every value, so random orders
	// need not be tried.
	keys  []string
	whole bool
}

// shuffles is how many random orders are tried. A tie of two is missed once in 65,536 times.
const shuffles = 16

// Unordered names a part of the query at which another order of the same rows gives another
// result, or returns "". The order of the result's own rows does not count.
func (q Query) Unordered(ctx context.Context) (string, error) {
	usual, err := q.run(ctx, q.Persona, q.SQL)
	if err != nil || usual.refusal != nil {
		return "", err
	}
	sql, err := q.withViews(ctx, usual)
	if err != nil {
		return "", err
	}
	t := scan(sql)
	for _, p := range t.tieBreaks() {
		ran := 0
		for i, key := range slices.Concat(p.keys, slices.Repeat([]string{"random()"}, shuffles)) {
			if p.whole && i == len(p.keys) && ran == i {
				break
			}
			other, err := q.run(ctx, q.Persona, t.with(p.from, p.to, p.words+" "+key+p.end))
			if err != nil {
				return "", err
			}
			if other.refusal != nil && i >= len(p.keys) { // no such key is allowed there
				break
			} else if other.refusal != nil {
				continue
			}
			if ran++; !other.same(usual) {
				return p.name, nil
			}
		}
	}
	return "", nil
}

// withViews returns the query with its views inlined as CTEs. If that changes the result, as it can when a view runs with its
// owner's rights, it returns the query unchanged.
func (q Query) withViews(ctx context.Context, usual result) (string, error) {
	var views []string
	isView := map[string]bool{}
	var expand func(sql string) (string, error)
	expand = func(sql string) (string, error) {
		for _, touch := range sqlgate.Touches(sql) {
			schema, bare, qualified := strings.Cut(touch.Name, ".")
			if !qualified {
				bare = schema
			}
			if _, seen := isView[bare]; !seen && touch.Verb == sqlgate.Read {
				definitions, err := q.definitions(ctx, touch.Name, true)
				if isView[bare] = len(definitions) == 1; err == nil && isView[bare] {
					definitions[0], err = expand(definitions[0])
					views = append(views, pgx.Identifier{bare}.Sanitize()+" as ("+definitions[0]+")")
				}
				if err != nil {
					return "", err
				}
			}
			for t, i := scan(sql), 0; qualified && isView[bare] && i < len(t.words); i++ {
				if t.word(i) == schema && t.word(i+1) == "." && t.word(i+2) == bare {
					t = scan(t.with(i, i+2, ""))
					sql = t.sql
				}
			}
		}
		return sql, nil
	}
	sql, err := expand(q.SQL)
	if views == nil || err != nil {
		return q.SQL, err
	}
	sql = "with " + strings.Join(views, ", ") + " select * from (" + sql + "\n) as truth"
	if r, err := q.run(ctx, q.Persona, sql); err != nil || !r.same(usual) {
		return q.SQL, err
	}
	return sql, nil
}

var (
	orderedAggregates = strings.Fields("string_agg array_agg json_agg jsonb_agg json_object_agg jsonb_object_agg xmlagg")
	// positional functions give tied rows different results, unlike rank() and sum().
	positional = strings.Fields("row_number ntile lag lead first_value last_value nth_value")
)

func (t *text) tieBreaks() []tieBreak {
	tieBreaks := t.limit(0, len(t.words))
	for i, word := range t.words {
		end, closed := t.pairs[i]
		switch {
		case word == "(" && closed && slices.Contains(orderedAggregates, t.word(i-1)):
			// DISTINCT sorts the values, and a window takes its order from its own clause.
			if keys := "row(" + t.between(i+1, t.find(i+1, end, "order")) + ")::text"; t.word(i+1) != "distinct" {
				tieBreaks = append(tieBreaks, tieBreak{
					name: t.word(i-1) + "()", from: end, to: end, words: t.beforeKey(i+1, end), keys: []string{keys, keys + " desc"}, whole: true,
				})
			}
		case word == "(" && closed:
			tieBreaks = append(tieBreaks, t.limit(i+1, end)...)
		case t.is(i, "over") && t.word(i-1) == ")":
			tieBreaks = append(tieBreaks, t.window(i)...)
		}
	}
	return tieBreaks
}

// beforeKey returns what must be put after the tokens in [from, to) to add a sort key: a comma, or ORDER BY.
func (t *text) beforeKey(from, to int) string {
	if t.find(from, to, "order") < to {
		return ","
	}
	return "order by"
}

// limit returns the tieBreak of a query that keeps only some of its rows or makes an array of them, if it is one.
func (t *text) limit(from, to int) []tieBreak {
	at := t.find(from, to, "limit", "offset", "fetch")
	p := tieBreak{name: strings.ToUpper(t.word(at)), from: at, to: at, words: t.beforeKey(from, at)}
	list := t.find(from, at, "select") + 1
	switch {
	case t.word(list) == "distinct" && t.word(list+1) == "on" && list < at:
		p.name, p.words = "DISTINCT ON", p.words+" "+t.between(list+3, t.pairs[list+2])+","
	case at == to && t.word(from-2) == "array":
		p.name = "array()"
	case at == to, t.find(at, to, "ties") < to && t.find(at, to, "offset") == to:
		return nil
	}
	var up, down []string
	p.whole = list < at && t.find(at, to, "offset") == to // OFFSET can pick the same middle row in both orders
	for i, end := list, t.find(list, at, "from", "union", "intersect", "except", "order"); i <= end || up == nil; {
		i = t.find(i, end, ",") + 1
		up, down = append(up, fmt.Sprint(len(up)+1)), append(down, fmt.Sprint(len(up)+1, " desc"))
		p.whole = p.whole && t.word(i-2) != "*"
	}
	p.keys = []string{strings.Join(up, ", "), strings.Join(down, ", ")}
	return []tieBreak{p}
}

// window returns the tieBreak in the window after the OVER at i, if the function's result depends on row positions.
func (t *text) window(i int) []tieBreak {
	call := t.pairs[i-1] - 1
	if t.word(call) == "filter" {
		call = t.pairs[call-1] - 1
	}
	open, after := i+1, t.pairs[i+1]+1
	if t.word(open) != "(" { // it has a name
		for after = i + 2; open < len(t.words) && (t.word(open) != "(" || t.word(open-1) != "as" || t.word(open-2) != t.word(i+1)); {
			open++
		}
	}
	end, closed := t.pairs[open]
	if !closed {
		return nil
	}
	frame := t.find(open+1, end, "rows", "range", "groups")
	if name := t.word(call); t.word(frame) != "rows" && !slices.Contains(positional, name) && !slices.Contains(orderedAggregates, name) {
		return nil
	}
	return []tieBreak{
		{name: t.word(call) + "()", from: i + 1, to: after, words: t.between(open, frame) + " " + t.beforeKey(open+1, frame),
			end: " " + t.between(frame, end+1)},
	}
}
