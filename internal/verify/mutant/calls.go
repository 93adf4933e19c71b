package mutant

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

const (
	maxChoices = 16 // of values for one parameter
	maxCalls   = 64 // of one function by one user
)

// tryCalls calls a function as u, with arguments from the rows of the tables that it uses.
func (o *oracle) tryCalls(ctx context.Context, u *User, f *function) {
	r := o.Functions[f.OID]
	// The Data API passes arguments only by name.
	if !slices.Contains(r.Roles, u.Role) || slices.ContainsFunc(r.Parameters, func(p parameter) bool { return p.Name == "" }) {
		return
	}
	used := slices.DeleteFunc(slices.Clone(o.tables), func(t *table) bool { return !o.reaches(f.Name, t.Name) })
	// The tables that the body names come before those that only their policies lead to.
	inBody := identifiers(o.Code[strings.ToLower(f.Name)])
	indirect := func(t *table) bool { return !slices.Contains(inBody, strings.ToLower(t.Name)) }
	used = distinct(len(used), slices.DeleteFunc(slices.Clone(used), indirect), used)
	// For each table that the call has changed, the witness gives how many rows it wrote and how many there are.
	witness := "select concat_ws(' ', null"
	for _, t := range used {
		if r.Volatile && t.stored() && t.count <= largeTable {
			counts := fmt.Sprintf("concat_ws('/', %d, count(*) filter (where age(xmin) <= 0), count(*))", t.OID)
			witness += fmt.Sprintf(", (select nullif(%s, '%d/0/%d') from %s)", counts, t.OID, t.count, t.SQL)
		}
	}
	var choices [][]string
	for _, p := range r.Parameters {
		choices = append(choices, o.arguments(u, f, p, used))
	}
	for _, arguments := range combine(choices) {
		sql := fmt.Sprintf("select %s.%s(%s)::text", ident(f.Schema), ident(f.Name), arguments)
		o.try(ctx, &attempt{user: u, action: call, target: f.object, sql: func([]*row) string { return sql }, witness: witness + ")"})
	}
}

// arguments returns ways to pass p, such as "id => '7'::bigint". An empty one leaves p to its default. The values come
// from columns that p is named after, constants in the function's body, examples of the type, users, and rows' keys.
func (o *oracle) arguments(u *User, f *function, p parameter, used []*table) (arguments []string) {
	var named, keys, users []string
	for _, t := range used {
		rows := slices.Clone(t.rows[:min(3, len(t.rows))])
		if own := slices.IndexFunc(t.rows, func(r *row) bool { return r.belongsTo(u) }); own >= 0 {
			rows = slices.Insert(rows, 0, t.rows[own])
		}
		for _, c := range t.Columns {
			switch sameType := c.Type.Name == p.Type.Name || c.Type.Category == p.Type.Category && c.Type.Category != "U"; {
			case c.Type.Array:
			case sameType && strings.Contains(strings.ToLower(p.Name), strings.ToLower(c.Name)):
				named = append(named, values(rows, c)...)
			case c.Key && p.Type.Category == "S" || sameType && (c.Key || c.Foreign):
				keys = append(keys, values(rows, c)...)
			}
		}
		if len(rows) > 0 && (strings.HasPrefix(p.Type.Name, "json") || p.Type.Category == "C") {
			// The function may take a row that exists, a new one, or a list of new ones.
			fresh := maps.Clone(rows[0].values)
			for _, c := range t.Columns {
				if c.Automatic {
					delete(fresh, c.Name)
				}
			}
			named = append(named, value.Text(rows[0].values), value.Text(fresh), value.Text([]any{fresh}))
		}
	}
	for _, each := range o.Users {
		switch {
		case each.ID == "" || each != u && !slices.ContainsFunc(o.Markers, func(m *Marker) bool { return m.Owner == each.Name }):
		case p.Type.Name == "uuid":
			users = append(users, each.ID)
		case p.Type.Category == "S":
			users = append(users, each.Email, each.ID)
		}
	}
	body := o.Code[strings.ToLower(f.Name)]
	stated := distinct(4, constants(body, p.Name))
	if p.Type.Category == "S" {
		stated = append(distinct(4, stated, constants(body, "")), "%") // in case it is a pattern
	}
	likeliest := slices.Concat(distinct(6, named), stated, distinct(3, keys))
	for _, text := range distinct(maxChoices, likeliest, p.Type.examples(), distinct(4, users), keys, named) {
		literal := quote.SQL(text)
		if p.Type.Array {
			literal = "array[" + literal + "]"
		} else if p.Type.Category == "C" {
			literal = fmt.Sprintf("jsonb_populate_record(null::%s, %s)", p.Type.SQL, literal)
		}
		arguments = append(arguments, fmt.Sprintf("%s => %s::%s", ident(p.Name), literal, p.Type.SQL))
	}
	if p.Optional {
		arguments = slices.Insert(arguments, 0, "")
	}
	return append(arguments, fmt.Sprintf("%s => null::%s", ident(p.Name), p.Type.SQL))
}

// combine returns up to maxCalls argument lists, each with one choice for every parameter. It takes all the
// first choices, then all the second, and so on, and then mixes them at random, the same way on every run.
func combine(choices [][]string) []string {
	longest := 0
	for _, list := range choices {
		longest = max(longest, len(list))
	}
	random := rand.New(rand.NewPCG(1, 1))
	var lists []string
	for n := range 8 * maxCalls {
		var list []string
		for _, options := range choices {
			place := n % len(options)
			if n >= longest {
				place = random.IntN(len(options))
			}
			if options[place] != "" {
				list = append(list, options[place])
			}
		}
		lists = append(lists, strings.Join(list, ", "))
	}
	return distinct(maxCalls, lists)
}
