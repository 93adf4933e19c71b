// Package plan is the Data API's second stage: it matches a request to the
// schema, and decides what is to be done. It touches no database.
package plan

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

// Plan is a read, which may be of the result of a Write or a Call.
type Plan struct {
	Request *request.Request
	Table   *schema.Table // nil for a call
	Read    *Node
	Write   *Write
	Call    *Call
	Media   request.Media
	MaxRows int64
}

// ReadOnly reports whether the request's transaction is read-only.
func (p *Plan) ReadOnly() bool { return p.Request.Reads() || p.Call != nil && !p.Call.Volatile }

// HasBody reports whether the response gives the rows.
func (p *Plan) HasBody() bool {
	if p.Write != nil {
		return p.Request.Prefer.Return == "representation"
	}
	return p.Request.Method != http.MethodHead
}

// Write is an insert, update or delete, as the request's method says.
type Write struct {
	Columns    []Input
	Where      []Condition
	Unfiltered bool     // it is an UPDATE or DELETE with no WHERE clause
	Resolution string   // merge-duplicates, ignore-duplicates, or empty
	Counted    bool     // an upsert can tell its inserts from its updates; if not, it answers 200 for both
	Conflict   []string // the columns that make a duplicate
	// Returning is what the read needs. Empty means that no column is read back,
	// and so that no SELECT grant or policy comes into it.
	Returning []string
}

// Input is a value that is taken from the body.
type Input struct {
	Name, Type string
	Default    string // SQL, if a missing key takes the column's default
	Convert    string // a function to pass it through, as SQL
}

// Call is a call of a function.
type Call struct {
	*schema.Function
	Given     []schema.Param // the parameters that have arguments
	WholeBody bool           // the one unnamed parameter takes the body
	Returning []string
}

// New plans r. An error is an *apierr.Error.
func New(r *request.Request, s *schema.Schema) (*Plan, error) {
	p := &Plan{Request: r, MaxRows: s.Config.MaxRows}
	name := schema.Name{Schema: r.Schema, Name: r.Name}
	var err error
	switch {
	case r.RPC:
		if p.Call, err = findCall(r, s); err != nil {
			return nil, err
		}
		// Rows of a table's type can embed what that table can.
		if p.Call.Row {
			name.Name = p.Call.Returns.Name
		}
	case r.Name == "":
		return nil, apierr.New(http.StatusNotFound, 126, "Root endpoint metadata is disabled")
	default:
		if p.Table = s.Tables[name]; p.Table == nil {
			return nil, noTable(name, s)
		}
	}

	pl := planner{Schema: s, request: r, writes: !r.RPC && !r.Reads()}
	if p.Read, err = pl.read(name); err != nil {
		return nil, err
	}
	if pl.writes {
		if p.Write, err = pl.write(p.Table, p.Read); err != nil {
			return nil, err
		}
	} else if p.Call != nil {
		p.Call.Returning = p.Read.needs(p.Read.filtered(nil))
	}
	if p.Media, err = negotiate(r.Accept, s.Config.Plans); err != nil {
		return nil, err
	}
	return p, p.checkPreferences()
}

func (p *Plan) checkPreferences() error {
	prefer := p.Request.Prefer
	switch {
	case !prefer.Strict():
	case len(prefer.Invalid) > 0:
		return apierr.New(http.StatusBadRequest, 122, "Invalid preferences given with handling=strict").
			Detailed("Invalid preferences: %s", strings.Join(prefer.Invalid, ", "))
	case prefer.MaxAffected != nil && p.Call != nil && !p.Call.Set:
		return apierr.New(http.StatusBadRequest, 128,
			"Function must return SETOF or TABLE when max-affected preference is used with handling=strict")
	}
	return nil
}

func negotiate(accepted []request.Media, plans bool) (request.Media, error) {
	var names []string
	for _, m := range accepted {
		names = append(names, m.String())
		if m.Type == request.Any {
			m.Type = request.JSON
		}
		if (m.Plan == "" || plans) && slices.Contains([]string{
			request.JSON, request.Object, request.Array, request.CSV, request.GeoJSON,
		}, m.Type) {
			return m, nil
		}
	}
	return request.Media{}, apierr.New(http.StatusNotAcceptable, 107, "None of these media types are available: %s",
		strings.Join(names, ", "))
}

func (pl planner) write(table *schema.Table, read *Node) (*Write, error) {
	r, w := pl.request, &Write{}
	for _, name := range r.Keys {
		column := table.Column(name)
		if column == nil {
			return nil, apierr.New(http.StatusBadRequest, 204, "Could not find the '%s' column of '%s' in the schema cache",
				name, table.Name.Name)
		}
		in := Input{Name: name, Type: column.Type, Convert: pl.Converters[[2]string{"json", column.Type}]}
		if in.Convert != "" {
			in.Type = "json"
		}
		if r.Prefer.Missing == "default" && r.Method != http.MethodPut {
			in.Default = column.Default
		}
		w.Columns = append(w.Columns, in)
	}
	if r.Prefer.Return == "representation" || r.Prefer.Return == "headers-only" {
		w.Returning = read.needs(table.PrimaryKey)
	}

	w.Counted = !pl.Sealed
	byKey := map[string]bool{} // whether each filter is a plain eq
	for _, f := range r.Filters {
		if len(f.Path) == 0 && r.Method != http.MethodPost {
			c := f.Value
			w.Where = append(w.Where, pl.condition(&Node{Table: table.Name}, c))
			plain, seen := byKey[c.Name]
			byKey[c.Name] = (plain || !seen) && c.Op == "eq" && !c.Not && c.Quantifier == "" && c.Path == nil
		}
	}
	switch r.Method {
	case http.MethodPost:
		if w.Conflict = r.OnConflict; w.Conflict == nil {
			w.Conflict = table.PrimaryKey
		}
		if w.Conflict != nil {
			w.Resolution = r.Prefer.Resolution
		}
	case http.MethodPut:
		if len(byKey) == 0 || len(byKey) != len(table.PrimaryKey) ||
			slices.ContainsFunc(table.PrimaryKey, func(name string) bool { return !byKey[name] }) {
			return nil, apierr.New(http.StatusMethodNotAllowed, 105,
				"Filters must include all and only primary key columns with 'eq' operators")
		}
		w.Resolution, w.Conflict = "merge-duplicates", table.PrimaryKey
	case http.MethodPatch:
		// With nothing to set, no UPDATE is issued.
		w.Unfiltered = w.Where == nil && w.Columns != nil
	case http.MethodDelete:
		w.Unfiltered = w.Where == nil
	}
	return w, nil
}

// needs lists, in order of name, the columns that n reads from its source rows, together with those in also.
func (n *Node) needs(also []string) []string {
	names := slices.Clone(also)
	for _, c := range n.Columns {
		names = append(names, c.Name)
	}
	for _, child := range n.Children {
		if child.Via.Function != nil {
			return []string{"*"} // it could read any column
		}
		names = append(names, cmp.Or(child.Via.Into, child.Via).FromColumns...)
	}
	if len(names) == 0 || slices.Contains(names, "*") {
		return []string{"*"}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// filtered appends the names that any filter reads, at n or below. PostgREST takes
// them all from a function's result, and so fails if one is only an embed's.
func (n *Node) filtered(names []string) []string {
	for _, c := range n.filters() {
		if c.Embed != nil {
			names = append(names, c.Embed.JoinAlias)
		} else {
			names = append(names, c.Field.Name)
		}
	}
	for _, child := range n.Children {
		names = child.filtered(names)
	}
	return names
}
