package truth

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqlgate"
)

// Drift is something in a query that makes its result differ from one time to the next.
type Drift struct {
	What    string   // such as "now()"
	Chance  bool     // it is random; if false, it reads the clock
	Through []string // the views and functions that lead to it, outermost first

	viaView bool     // the first of those is a view
	calls   []string // those that are functions
}

var (
	clockWords     = strings.Fields("current_date current_time current_timestamp localtime localtimestamp")
	clockFunctions = strings.Fields("now clock_timestamp statement_timestamp transaction_timestamp timeofday")
	chances        = strings.Fields("random random_normal array_sample array_shuffle gen_random_uuid " +
		"gen_random_bytes gen_salt uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 uuidv4 uuidv7")
	timeTypes    = strings.Fields("date time timetz timestamp timestamptz zone")
	relativeDate = regexp.MustCompile(`^'\s*(?:now|today|tomorrow|yesterday)\b`)
)

// Drifts returns the first thing that makes the result depend on the clock or on chance, or nil. It ignores policies, since they
// affect the agent in the same way.
func (q Query) Drifts(ctx context.Context) (*Drift, error) {
	t := scan(q.SQL)
	for i, word := range t.words {
		if d := t.drift(i); d != nil && !relativeDate.MatchString(word) {
			return d, nil
		} else if !relativeDate.MatchString(word) {
			continue
		}
		// A string such as 'today' is a date if PostgreSQL rejects other text in its place.
		if r, err := q.run(ctx, q.Persona, t.with(i, i+1, "'no such day'")); err != nil {
			return nil, err
		} else if r.refusal != nil && r.refusal.Code == "22007" {
			return &Drift{What: word}, nil
		}
	}

	found, err := q.behind(ctx, q.SQL, Drift{}, map[string]bool{})
	if len(found) == 0 || err != nil {
		return nil, err
	}
	// A drift in a view matters only if the query uses that column, and then it is in the plan.
	var plan strings.Builder
	if err := q.World.Scan(ctx, q.Persona, "explain (verbose) "+q.SQL, nil, func(line [][]byte) {
		plan.WriteString(strings.ToLower(string(line[0])) + "\n")
	}); err != nil {
		return nil, err
	}
	for _, d := range found {
		if !d.viaView || d.What == "tablesample" || slices.ContainsFunc(append(d.calls, d.What), func(name string) bool {
			return strings.Contains(plan.String(), strings.TrimSuffix(name[strings.LastIndex(name, ".")+1:], ")"))
		}) {
			return d, nil
		}
	}
	return nil, nil
}

// behind looks for drifts in the views that sql reads and the functions that it calls, and in those that they use in turn.
// path says how sql was reached.
func (q Query) behind(ctx context.Context, sql string, path Drift, seen map[string]bool) (found []*Drift, err error) {
	for _, touch := range sqlgate.Touches(sql) {
		view, name, next := touch.Verb == sqlgate.Read, touch.Name+"()", path
		if view {
			name, next.viaView = "the view "+touch.Name, path.viaView || path.Through == nil
		} else {
			next.calls = append(slices.Clone(path.calls), name)
		}
		if seen[name] || touch.Verb.Writes() {
			continue
		}
		seen[name], next.Through = true, append(slices.Clone(path.Through), name)
		definitions, err := q.definitions(ctx, touch.Name, view)
		if err != nil {
			return nil, err
		}
		for _, definition := range definitions {
			t := scan(definition)
			for i := range t.words {
				if d := t.drift(i); d != nil {
					d.Through, d.viaView, d.calls = next.Through, next.viaView, next.calls
					found = append(found, d)
				}
			}
			deeper, err := q.behind(ctx, definition, next, seen)
			if err != nil {
				return nil, err
			}
			found = append(found, deeper...)
		}
	}
	return found, nil
}

// drift returns nil unless the token at i reads the clock or is random.
func (t *text) drift(i int) *Drift {
	word, called := t.word(i), t.word(i+1) == "("
	switch {
	case t.is(i, clockWords...):
		return &Drift{What: word}
	// With one argument, age counts up to today.
	case called && slices.Contains(clockFunctions, word), called && word == "age" && t.find(i+2, t.pairs[i+1], ",") == t.pairs[i+1]:
		return &Drift{What: word + "()"}
	case called && slices.Contains(chances, word):
		return &Drift{What: word + "()", Chance: true}
	case t.is(i, "tablesample") && t.word(t.pairs[i+2]+1) != "repeatable":
		return &Drift{What: word, Chance: true}
	case !relativeDate.MatchString(word):
		return nil
	}
	cast := i + 1
	for slices.Contains([]string{":", ")", "text", "cstring", "as"}, t.word(cast)) {
		cast++
	}
	compared := func(i int) bool {
		return t.word(i) == "<" || t.word(i) == ">" && t.word(i-1) != "<" && t.word(i-1) != ">" && t.word(i-1) != "-"
	}
	if slices.Contains(timeTypes, t.word(cast)) || slices.Contains(timeTypes, t.word(i-1)) || compared(i-1) ||
		t.word(i-1) == "=" && compared(i-2) {
		return &Drift{What: word}
	}
	return nil
}
