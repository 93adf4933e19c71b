package access

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/base/value"
)

// guesser chooses the values to send. It reads the project's code for hints and sends nothing, so a bad guess can miss
// a hole but cannot invent one. This file has the guesses for functions, and for relations without marker rows.
type guesser struct {
	budget  Budget
	schema  *layout.Layout
	users   *Users
	markers *Markers
}

// victims returns the users whose rows a aims at.
func (g *guesser) victims(a *Actor) []*Actor { return head(g.markers.victims(a), g.budget.Victims) }

// calls returns requests that call f.
func (g *guesser) calls(a *Actor, f *layout.Function) (requests []Request) {
	rpc := Request{Method: http.MethodPost, Path: restRoot + "rpc/" + url.PathEscape(f.Name), Schema: f.Schema}
	if len(f.Params) == 1 {
		// A function of a row is a field or a relationship of that row's relation.
		if r := g.schema.ByOID(f.Params[0].Type.Relation); r != nil && r.Exposed {
			requests = append(requests, on(http.MethodGet, r, nil, "select="+quoted(f.Name)))
			if g.schema.ByOID(f.Returns) != nil {
				requests = append(requests, on(http.MethodGet, r, nil, "select="+quoted(f.Name)+"(*)"))
			}
		}
	}
	unnamed := slices.ContainsFunc(f.Params, func(p *layout.Column) bool { return p.Name == "" })
	if unnamed && (len(f.Params) > 1 || f.Params[0].Type.Name != "json" && f.Params[0].Type.Name != "jsonb") {
		return requests // the API cannot call it
	}
	for _, args := range g.arguments(a, nil, f.Params, g.schema.Reach(&f.Code)) {
		if rpc.Body = args; unnamed {
			rpc.Body = args[""]
		}
		requests = append(requests, rpc)
	}
	return requests
}

// leftOut is the guess that sends no value.
type leftOut struct{}

// combine returns up to most ways to give each name one of its options, the likeliest first.
func combine(names []string, options [][]any, most int) (all []object) {
	var sizes []int
	for _, list := range options {
		sizes = append(sizes, len(list))
	}
	for choice := range sample.Choices(sizes) {
		values := object{}
		for i, name := range names {
			if _, omit := options[i][choice[i]].(leftOut); !omit {
				values[name] = options[i][choice[i]]
			}
		}
		if all = append(all, values); len(all) == most {
			break
		}
	}
	return all
}

// arguments returns values for a function's parameters, or for columns of r, by which a might reach another user's rows.
// code is what receives them. They include ids, which an intruder can learn or count to, but no other token of a marker row.
func (g *guesser) arguments(a *Actor, r *layout.Relation, params []*layout.Column, code *layout.Code) (all []object) {
	victims := g.victims(a)
	for _, victim := range victims {
		t := aim{guesser: g, self: a, victim: victim, relation: r, code: code}
		var names []string
		var options [][]any
		bare := object{} // has only what is required
		for i, p := range params {
			names, options = append(names, p.Name), append(options, t.options(p))
			if p.Required() && len(options[i]) > 0 {
				bare[p.Name] = options[i][0]
			}
		}
		if all = append(all, combine(names, options, max(4, g.budget.Guesses/len(victims)))...); r == nil {
			all = append(all, bare)
		}
	}
	return distinct(all)
}

// aim is one actor's guessing against one victim.
type aim struct {
	*guesser
	self, victim *Actor
	relation     *layout.Relation // nil for a function
	code         *layout.Code
}

var (
	paramPrefix = regexp.MustCompile(`^(?:_+|p_|v_|in_|arg_|new_|input_|target_|the_)|_(?:param|input|arg|in)$`)
	ofUser      = regexp.MustCompile(`user|owner|uid|person|member|profile|account|author|friend|by$`)
	ofStart     = regexp.MustCompile(`from|start|since|after|begin|min`)
	ofEnd       = regexp.MustCompile(`^to|_to$|end|until|before|max`)
)

// options returns the values to try for one parameter or column, the likeliest first.
func (g aim) options(p *layout.Column) []any {
	name := paramPrefix.ReplaceAllString(strings.ToLower(p.Name), "")
	hinted := slices.Concat(g.byReference(p), g.byName(p, name))
	list := head(distinct(slices.Concat(hinted, g.byType(p, name))), 12)
	isKey := g.relation != nil && (slices.Contains(g.relation.Key, p.Name) && p.Default || p.Name == "id")
	switch {
	case p.Required() && g.relation != nil:
		return list
	case g.relation == nil && p.Required():
		return append(list, nil)
	case g.relation == nil || len(hinted) > 0 && !isKey:
		return slices.Insert(list, min(1, len(list)), any(leftOut{}))
	}
	return slices.Insert(list, 0, any(leftOut{}))
}

// rows returns the marker rows to take values from: the victim's and the ownerless ones, and then the actor's.
// Rows of a table that the name or the code mentions come first.
func (g aim) rows(name string) []*Row {
	rank := func(row *Row) int {
		rank, table := 4, strings.ToLower(row.Relation.Name)
		stem := strings.TrimSuffix(strings.TrimSuffix(name, "s"), "_id")
		if stem != "" && strings.HasSuffix(strings.TrimSuffix(table, "s"), stem) {
			rank = 0
		} else if g.code.Mentions(table) || g.code.Mentions(row.table.Name) ||
			g.relation != nil && slices.Contains(g.schema.Lineage(g.relation), row.table) {
			rank = 2
		}
		if row.Owner == g.self {
			rank++
		}
		return rank
	}
	rows := slices.DeleteFunc(slices.Clone(g.markers.Rows), func(row *Row) bool {
		return row.Owner != nil && row.Owner != g.victim && row.Owner != g.self || g.budget.RelatedOnly && rank(row) >= 4
	})
	slices.SortStableFunc(rows, func(a, b *Row) int { return rank(a) - rank(b) })
	return rows
}

func (g aim) userIDs() (ids []any) {
	for _, a := range []*Actor{g.victim, g.self} {
		if a.ID != "" {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

// byReference returns the values that a foreign key can refer to.
func (g aim) byReference(p *layout.Column) (list []any) {
	if g.relation == nil {
		return nil
	}
	if g.schema.HoldsUser(g.relation, p.Name) {
		return g.userIDs()
	}
	if key, to := g.relation.Reference(p.Name); key != nil {
		for _, owner := range []*Actor{g.victim, nil, g.self} {
			for _, row := range g.markers.byTable[key.Target] {
				if row.Owner == owner {
					list = append(list, row.stored[to])
				}
			}
		}
	}
	return list
}

// byName returns what marker rows have, or could have, in a column of the same name.
func (g aim) byName(p *layout.Column, name string) (list []any) {
	for _, row := range g.rows(name) {
		for _, c := range row.Relation.Columns {
			column := strings.ToLower(c.Name)
			prefixed := strings.TrimSuffix(row.Relation.Name, "s") + "_" + column
			if name != column && name != prefixed || c.Type.Category != p.Type.Category {
				continue
			}
			_, sampled := row.samples[c.Name]
			switch _, sent := row.sent[c.Name]; {
			case row.linked(c.Name) || slices.Contains(row.table.Key, c.Name):
				list = append(list, row.shown[c.Name])
			case sampled:
				list = append(list, g.markers.like(row, 0)[c.Name])
			case sent:
				list = append(list, row.sent[c.Name])
			}
		}
	}
	return head(list, 4)
}

// keys returns the primary keys of marker rows whose types are in one of pg_type's categories.
func (g aim) keys(name string, categories ...string) (list []any) {
	for _, row := range g.rows(name) {
		if len(row.table.Key) == 1 && slices.Contains(categories, row.table.Column(row.table.Key[0]).Type.Category) {
			list = append(list, row.stored[row.table.Key[0]])
		}
	}
	return list
}

func (g aim) byType(p *layout.Column, name string) (list []any) {
	today := time.Now().UTC()
	switch t := p.Type; {
	case t.Element != nil:
		elements := g.byType(t.Element, name)
		return []any{head(elements, 8), head(elements, 1)}
	case t.Name == "uuid" && ofUser.MatchString(name):
		list = slices.Concat(g.userIDs(), g.keys(name, "U"))
	case t.Name == "uuid":
		keys := g.keys(name, "U")
		list = slices.Concat(head(keys, 2), g.userIDs(), keys)
	case t.Category == "N":
		counts := []any{json.Number("10000"), json.Number("1"), json.Number("0")}
		if strings.Contains(name, "offset") || strings.Contains(name, "skip") || name == "page" {
			slices.Reverse(counts)
		}
		if list = slices.Concat(counts, g.keys(name, "N")); strings.HasSuffix(name, "id") || len(name) < 2 {
			list = slices.Concat(g.keys(name, "N"), counts)
		}
	case t.Category == "D" && !strings.HasPrefix(t.Name, "time") || strings.HasPrefix(t.Name, "timestamp"):
		list = []any{today.Format(time.DateOnly), sample.Earliest, today.AddDate(0, 0, 1).Format(time.DateOnly)}
		if ofStart.MatchString(name) {
			list[0], list[1] = list[1], list[0]
		} else if ofEnd.MatchString(name) {
			list[0], list[2] = list[2], list[0]
		}
	case t.Category == "S":
		return g.texts(p, name)
	case t.Name == "json" || t.Name == "jsonb" || t.Category == "C":
		for _, row := range g.rows(name) {
			values := g.markers.like(row, 0)
			list = append(list, values, merged(pick(row.shown, row.table.Key), values), []any{values})
		}
		list = append(list, object{})
	}
	for _, v := range sample.For(p) {
		list = append(list, v.JSON)
	}
	return list
}

func (g aim) texts(p *layout.Column, name string) (list []any) {
	ids := g.userIDs()
	if g.victim.Email != "" {
		ids = append(ids, g.victim.Email)
	}
	for _, key := range g.keys(name, "U", "N", "S") {
		ids = append(ids, value.Text(key))
	}
	if strings.Contains(name, "mail") && g.victim.Email != "" {
		list = append(list, g.victim.Email)
	} else if ofUser.MatchString(name) || strings.HasSuffix(name, "id") {
		list = append(list, head(ids, 4)...)
	}
	for _, constant := range slices.Concat(g.code.Compared(p.Name), layout.Constants(strings.Join(p.Checks, " "))) {
		list = append(list, constant)
	}
	// An empty search or a wildcard finds every row.
	list = append(list, "", "%", sample.Word())
	if g.code.Mentions("execute") { // it may take the name of a table
		for _, row := range g.rows(name) {
			list = append(list, row.table.Name)
		}
	}
	for _, row := range g.rows(name) {
		for _, c := range row.Relation.Columns {
			_, sampled := row.samples[c.Name]
			if c.Type.Category == "S" && !sampled && row.sent[c.Name] != nil && isConstant(row.Marker.Values[c.Name]) {
				list = append(list, row.sent[c.Name])
			}
		}
	}
	return append(list, ids...)
}
