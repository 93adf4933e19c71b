package access

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// Markers holds the marker rows, and the other rows that the engine can recognize.
type Markers struct {
	Rows []*Row

	schema  *layout.Layout
	program *logic.Program
	db      *DB
	tx      *transaction
	users   *Users
	specs   []*spec.Marker
	epoch   string  // from before any user or row was made
	heirs   []*Heir // see Engine.Inherit

	byTable map[*layout.Relation][]*Row   // the marker rows
	known   map[*layout.Relation][]*Row   // see Engine.Known
	written map[*layout.Relation][]object // every row that planting wrote, the triggers' rows included
	count   int                           // of the rows that have been given an index
	large   map[*layout.Relation]bool     // the table has too many rows to read them all
	tests   map[place]bool                // see tested
}

// Row returns a marker's row for an owner, who may be "". It returns nil if the row could not be written.
func (m *Markers) Row(marker, owner string) *Row {
	return find(m.Rows, func(r *Row) bool { return r.Marker.Name == marker && (r.Owner == nil || r.Owner.Name == owner) })
}

// Cover reports whether a marker row was written to r.
func (m *Markers) Cover(r *layout.Relation) bool {
	return slices.ContainsFunc(m.Rows, func(row *Row) bool { return row.Relation == r })
}

// Lookup returns what is needed to expand references, such as $ann.note, in a check's requests and SQL. self may be nil.
func (m *Markers) Lookup(self *Actor) (spec.Scope, spec.Lookup) {
	return m.scope(self), func(ref spec.Ref) (any, error) {
		value, _, err := m.resolve(ref, nil, "")
		return value, err
	}
}

// LookupBuiltins is Markers.Lookup for SQL that runs before any user is made, where only $any and $today have values.
func LookupBuiltins() (spec.Scope, spec.Lookup) { return (&Markers{users: &Users{}}).Lookup(nil) }

func (m *Markers) scope(self *Actor) spec.Scope {
	s := spec.Scope{Markers: m.specs, Personas: []string{spec.Stranger}}
	for _, p := range m.users.options.Personas {
		s.Personas = append(s.Personas, p.Name)
	}
	if self != nil {
		s.Self = self.Name
	}
	return s
}

var errMissingParent = errors.New("which could not be made")

// resolve returns a reference's value. In a column of r, a marker stands for the value that the column's foreign key
// refers to, so an eval does not depend on the type of an id.
func (m *Markers) resolve(ref spec.Ref, r *layout.Relation, column string) (any, link, error) {
	user := m.users.Actor(ref.Persona)
	switch {
	case ref.Builtin == spec.Any:
		return sample.Word(), link{}, nil
	case ref.Builtin == spec.Today:
		return time.Now().UTC().Format(time.DateOnly), link{}, nil
	case ref.Persona != "" && user == nil:
		return nil, link{}, fmt.Errorf("it refers to %s, %w", ref.Persona, errMissingParent)
	case ref.Claim != "":
		claim := user.Claim(strings.Split(ref.Claim, "."))
		if claim == nil {
			return nil, link{}, fmt.Errorf("the token of %s has no claim %s", ref.Persona, ref.Claim)
		}
		return claim, link{value: value.Text(claim), user: user}, nil
	case ref.Marker == "" && ref.Field == "email":
		return user.Email, link{value: user.Email, user: user}, nil
	case ref.Marker == "":
		return user.ID, link{value: user.ID, user: user}, nil
	}
	row := m.Row(ref.Marker, ref.Persona)
	if row == nil {
		return nil, link{}, fmt.Errorf("it refers to %s, %w", ref.Marker, errMissingParent)
	}
	field := ref.Field
	if r != nil && field == "" {
		if key, to := r.Reference(column); key != nil && key.Target == row.Relation {
			field = to
		}
	}
	if field == "" {
		if field = "id"; len(row.table.Key) == 1 && row.shown[row.table.Key[0]] != nil {
			field = row.table.Key[0]
		}
	}
	val, ok := row.shown[field]
	if !ok {
		return nil, link{}, fmt.Errorf("%s has no column %s", row.Relation.Short(), field)
	}
	return val, link{value: value.Text(val), user: row.Owner, row: row}, nil
}

// expand returns the values that row's marker gives, without the columns that are just $any.
func (m *Markers) expand(row *Row) (values object, links []link, tokens []string, err error) {
	values = object{}
	for _, column := range slices.Sorted(maps.Keys(row.Marker.Values)) {
		whole, isWhole := spec.Whole(row.Marker.Values[column])
		if row.Relation.Column(column) == nil {
			return nil, nil, nil, fmt.Errorf("%s has no column %s", row.Relation.Short(), column)
		} else if whole == spec.Any {
			continue
		}
		values[column], err = m.scope(row.Owner).Expand(row.Marker.Values[column], func(ref spec.Ref) (any, error) {
			val, k, err := m.resolve(ref, row.Relation, column)
			if k.column, k.within = column, !isWhole; k.value != "" {
				links = append(links, k)
			} else if ref.Builtin == spec.Any {
				tokens = append(tokens, value.Text(val))
			}
			return val, err
		})
		if err != nil {
			return nil, nil, nil, err
		}
	}
	return values, links, tokens, nil
}

// like returns values for a new row like r. The higher plainness is, the more ordinary are the sampled values.
func (m *Markers) like(r *Row, plainness int) object {
	given, _, _, _ := m.expand(r) // this worked when r was written
	values := merged(r.sent, given)
	for column, place := range r.samples {
		list := sample.For(r.Relation.Column(column))
		values[column] = list[min(place+plainness, len(list)-1)].JSON
	}
	return values
}
