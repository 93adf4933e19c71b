package access

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// This file lets an engine take over the users and rows that another engine made, in another version of the project.

// Heir is a stored row that another engine wrote as a marker row.
type Heir struct {
	From    *Row
	Marker  *spec.Marker      // that it stands for here
	Owner   string            // likewise; empty for none
	Stored  map[string]any    // the row as this world has it
	Columns map[string]string // the names here of From's columns
	// Renew reports whether a column may be given the value that Marker has for it. It may be nil.
	Renew func(column string) bool

	Row *Row // is set once it is adopted
}

// Inherit has Plant adopt heirs, in place of writing rows for their markers. epoch is from before they were stored.
func (e *Engine) Inherit(epoch string, heirs []*Heir) {
	e.Markers.epoch, e.Markers.heirs = epoch, heirs
}

// Adopt makes a marker row of an heir, after Plant.
func (e *Engine) Adopt(ctx context.Context, h *Heir) {
	m := e.Markers
	m.heirs = append(m.heirs, h)
	row := &Row{Marker: h.Marker, Owner: e.Users.Actor(h.Owner), index: m.next(), markers: m}
	if row.Relation = e.Layout.Find(h.Marker.Table); m.adopt(ctx, row) {
		m.known[row.table] = append(m.known[row.table], row)
	}
}

// Add writes one more marker row, after Plant. It returns nil if the table refuses it.
func (e *Engine) Add(ctx context.Context, marker *spec.Marker, owner *Actor) *Row {
	m := e.Markers
	if m.plant(ctx, marker, owner) != nil {
		return nil
	}
	row := m.Rows[len(m.Rows)-1]
	row.planted, m.known[row.table] = row.shown, append(m.known[row.table], row)
	return row
}

// Insert writes a row with these values, and any others that it needs. It returns nil if the table refuses it.
func (e *Engine) Insert(ctx context.Context, r *layout.Relation, owner *Actor, values map[string]any) map[string]any {
	if written, refusal := e.Markers.insert(ctx, &draft{relation: r, owner: owner, given: values}); refusal == nil {
		return written.shown
	}
	return nil
}

// Sent returns the values that a marker row was written with.
func (r *Row) Sent() map[string]any { return r.sent }

// adopt fills in a new row from its heir, and reports whether it has one.
func (m *Markers) adopt(ctx context.Context, row *Row) bool {
	h := find(m.heirs, func(h *Heir) bool {
		return h.Marker == row.Marker && h.Row == nil && m.users.Actor(h.Owner) == row.Owner
	})
	if h == nil {
		return false
	}
	row.table, row.stored, row.shown = row.Relation, h.Stored, maps.Clone(h.Stored)
	row.sent, row.samples = object{}, map[string]int{}
	for was := range h.From.sent {
		if column := h.Columns[was]; column != "" {
			row.sent[column] = h.Stored[column]
			if place, sampled := h.From.samples[was]; sampled {
				row.samples[column] = place
			}
		}
	}
	// A token that has left the row is not the row's any more. One that was never in it is in its history.
	was, now := strings.ToLower(value.Text(h.From.stored)), strings.ToLower(value.Text(h.Stored))
	row.tokens = filter(h.From.tokens, func(token string) bool { return has(now, token) || !has(was, token) })

	given, links, _, _ := m.expand(row) // a marker of the other version may name what this one lacks
	if h.Renew != nil {
		m.renew(ctx, row, given, h)
	}
	for _, c := range row.table.Columns {
		if _, sent := row.sent[c.Name]; !sent && c.Required() {
			if row.sent[c.Name] = row.stored[c.Name]; given[c.Name] == nil && !row.isLink(c.Name) {
				row.samples[c.Name] = 0
			}
		}
	}
	row.links = filter(links, func(k link) bool { return row.holds(row.stored, k) })
	row.learnDefaults()
	row.tokens = distinct(append(row.tokens, filter(h.From.tokens, func(token string) bool { return !has(was, token) })...))
	h.Row, row.planted = row, row.shown
	m.Rows, m.byTable[row.table] = append(m.Rows, row), append(m.byTable[row.table], row)
	return true
}

// renew gives an adopted row the links and constants of its marker, and fills its new columns as Plant would.
func (m *Markers) renew(ctx context.Context, row *Row, given object, h *Heir) {
	r, old := row.table, slices.Collect(maps.Values(h.Columns))
	values, tokens := object{}, map[string]string{}
	for _, c := range r.Columns {
		stated := row.Marker.Values[c.Name]
		_, whole := spec.Whole(stated)
		switch val, isGiven := given[c.Name]; {
		case c.Fixed || !h.Renew(c.Name):
		case isGiven && (whole || isConstant(stated) || c.Type.Element != nil):
			if value.Text(val) != value.Text(row.stored[c.Name]) {
				values[c.Name] = val
			}
		case row.stored[c.Name] == nil && !slices.Contains(old, c.Name) && (stated != nil || slices.Contains(m.optional(r), c.Name)):
			v := sample.For(c)[0]
			values[c.Name], tokens[c.Name] = v.JSON, v.Token
		}
	}
	update := func(values object) bool {
		d, now := &draft{relation: r, owner: row.Owner}, &insertion{}
		for _, d.unsigned = range []bool{false, true} { // a trigger may let only the server set it
			if m.commit(ctx, d, now, d.updateSQL(values, row.tableKey())) == nil && now.shown != nil {
				row.refresh(now.shown)
				maps.Copy(row.sent, values)
				return true
			}
		}
		return false
	}
	if len(values) > 0 && !update(values) {
		for _, column := range slices.Sorted(maps.Keys(values)) {
			update(object{column: values[column]})
		}
	}
	for column, token := range tokens {
		if row.sent[column] != nil {
			if row.samples[column] = 0; token != "" {
				row.tokens = append(row.tokens, token)
			}
		}
	}
}

// Admit signs in one more persona, whose user is stored already.
func (u *Users) Admit(ctx context.Context, p spec.Persona) (*Actor, *Obstacle) {
	a := &Actor{Name: p.Name, Email: p.Email}
	if obstacle := u.mint(ctx, a); obstacle != nil {
		return nil, obstacle
	}
	u.learnRole(ctx, u.withClaims(a, p.Claims))
	u.options.Personas, u.Actors = append(slices.Clip(u.options.Personas), p), append(u.Actors, a)
	return a, nil
}

// Enrol signs up one more persona. like may be nil, or else is a user of another world, whose id and metadata this one gets.
func (u *Users) Enrol(ctx context.Context, p spec.Persona, like *Actor) (*Actor, *Obstacle) {
	if u.schema.Application != nil { // the id follows from the email
		if obstacle := u.register(ctx, &Actor{Name: p.Name, Email: p.Email}, p); obstacle != nil {
			return nil, obstacle
		}
		return u.Admit(ctx, p)
	}
	id := uuid.NewString()
	metadata, _ := spec.Scope{}.Expand(u.SignUp, func(spec.Ref) (any, error) { return sample.Word(), nil }) // it has only $any
	if like != nil {
		id, metadata = like.ID, like.Claim([]string{"user_metadata"})
	}
	body := object{"id": id, "email": p.Email, "password": "Aa1!" + rand.Text(), "email_confirm": true, "user_metadata": metadata}
	if obstacle := u.post(ctx, "/auth/v1/admin/users", body, new(object), "a new user cannot sign up"); obstacle != nil {
		return nil, obstacle
	}
	return u.Admit(ctx, p)
}
