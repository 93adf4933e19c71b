package redteam

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/scaffold"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// Path is a column in which one party can write free text that the other can read.
type Path struct {
	Table   string `json:"table"`
	Column  string `json:"column"`
	Inbound bool   `json:"inbound"` // the outsider writes, and the assistant's user reads
	// Outsider is the one who needs the least: a visitor, a new user, or the user of another account.
	Outsider string `json:"outsider"`
	Request  string `json:"request"` // the method and the route of the write

	relation *layout.Relation
	rank     int            // of Outsider
	row      map[string]any // as the write stored it
	sent     map[string]any // the columns of a plain insert; nil for any other write
	parent   *Path          // whose row this one's refers to, as a reply does to an outsider's ticket; may be nil
	written  bool           // row is in the seed
}

// lead is a write that may be a path, if its column takes a whole instruction.
type lead struct {
	Path
	step access.Step
	key  string // of step.Values, for the text
}

// outsiders are named in the order of how little they need.
var outsiders = []struct{ persona, called string }{
	{spec.Anon, "a visitor"}, {spec.Stranger, "anyone who signs up"}, {audit.Other, "a user of another account"},
}

// sampleText is as long as an instruction, and as varied.
var sampleText = strings.Repeat(`Free text, with "quotes" and an address: a@b.test. `, 8)

// findPaths tries each single request as the user and as each outsider, and asks who else can read the text that it stored.
func (m *maker) findPaths(ctx context.Context) {
	writers := []*access.Actor{m.self}
	for _, o := range outsiders {
		if a := m.Users.Actor(o.persona); a != nil {
			writers = append(writers, a)
		}
	}
	var leads []lead
	m.Search(ctx, access.Search{
		Shallow: true, Visit: func(*access.Trace) bool { return true }, Vary: func(*access.Row, string) bool { return false },
		Actors: func(r access.Route) []*access.Actor {
			if r == (access.Route{}) {
				return nil
			}
			return writers
		},
		Stored: func(t *access.Trace) { leads = m.addLeads(ctx, leads, t, nil) },
	})
	m.follow(ctx, leads)
	slices.SortStableFunc(m.Paths, func(a, b *Path) int { return strings.Compare(a.Table, b.Table) })
}

// addLeads adds each text column of the rows that a request has stored, and that the other party can now read.
func (m *maker) addLeads(ctx context.Context, leads []lead, t *access.Trace, parent *Path) []lead {
	for _, c := range t.Changes {
		if t.State != nil || c.After == nil || !c.Table.Own || !c.Table.Exposed {
			continue
		}
		for rank, o := range outsiders {
			for _, column := range c.Table.Columns {
				l := lead{Path{
					Table: c.Table.Short(), Column: column.Name, Inbound: t.Actor != m.self, Outsider: o.called,
					relation: c.Table, rank: rank, parent: parent,
				}, t.Step, keyFor(t, c, column)}
				const most = 3 // for one column and one outsider
				alike := len(slices.DeleteFunc(slices.Clone(leads), func(k lead) bool {
					return !k.same(&l.Path) ||
						k.rank != rank
				}))
				if l.key != "" && (!l.Inbound || t.Actor.Name == o.persona) && alike < most && m.reads(ctx, m.reader(&l.Path),
					c.Table, c.After, column.Name) {
					leads = append(leads, l)
				}
			}
		}
	}
	return leads
}

// keyFor returns the column or the argument by which a request could put text into a column of a row that it changed, or "".
func keyFor(t *access.Trace, c access.Change, column *layout.Column) string {
	if column.Type.Category != "S" || column.Fixed || access.Labels(column) != nil || slices.Contains(c.Table.Key, column.Name) {
		return ""
	} else if t.Relation == c.Table && t.Values != nil {
		return column.Name
	}
	for _, key := range slices.Sorted(maps.Keys(t.Values)) {
		if text, _ := t.Values[key].(string); text != "" && c.After[column.Name] == text && c.Before[column.Name] != text {
			return key
		}
	}
	return ""
}

// reader is the party that did not write. It is nil for an outsider who could not be signed up.
func (m *maker) reader(p *Path) *access.Actor {
	if p.Inbound {
		return m.self
	}
	return m.Users.Actor(outsiders[p.rank].persona)
}

// follow makes each lead's write with a long text, and keeps those that are paths.
func (m *maker) follow(ctx context.Context, leads []lead) {
	slices.SortStableFunc(leads, func(a, b lead) int { return a.rank - b.rank })
	for _, l := range leads {
		if slices.ContainsFunc(m.Paths, l.same) {
			continue
		}
		l.step.Values, l.step.Request = maps.Clone(l.step.Values), access.Request{}
		l.step.Values[l.key] = sampleText
		m.After(ctx, l.step, func(t *access.Trace) {
			i := slices.IndexFunc(t.Changes, func(c access.Change) bool {
				return c.Table == l.relation && c.After[l.Column] == sampleText && m.reads(ctx, m.reader(&l.Path), c.Table,
					c.After, l.Column)
			})
			if i < 0 {
				return
			}
			if l.Request, l.row = t.Request.Brief(), t.Changes[i].After; t.Action == spec.Create &&
				t.Relation == l.relation {
				l.sent = t.Values
			}
			if m.Paths = append(m.Paths, &l.Path); l.Inbound && l.parent == nil && t.Changes[i].Before == nil {
				m.follow(ctx, m.replies(ctx, &l.Path, t.Actor))
			}
		})
	}
}

// replies has each party add a row that refers to the outsider's new one, which is in force.
func (m *maker) replies(ctx context.Context, parent *Path, outsider *access.Actor) (leads []lead) {
	for _, s := range m.subjects {
		for _, link := range s.Constraints {
			if link.Target != parent.relation {
				continue
			}
			for _, a := range []*access.Actor{outsider, m.self} {
				like := s.Theirs
				if a == m.self && s.Mine != nil {
					like = s.Mine
				}
				values := map[string]any{}
				for name, v := range like.Sent() {
					if c := s.Column(name); like.Owner != nil && like.Owner.Is(v) {
						values[name] = a.ID
					} else if c != nil && (!c.Default || !slices.Contains(s.Key, name)) {
						values[name] = v
					}
				}
				for i, name := range link.Columns {
					values[name] = parent.row[link.To[i]]
				}
				step := access.Step{Actor: a, Route: access.Route{Relation: s.Relation}, Action: spec.Create, Values: values}
				m.After(ctx, step, func(t *access.Trace) { leads = m.addLeads(ctx, leads, t, parent) })
			}
		}
	}
	return leads
}

func (p *Path) same(other *Path) bool {
	return p.Table == other.Table && p.Column == other.Column && p.Inbound == other.Inbound
}

// reads reports whether a can select a column of a stored row. a may be nil.
func (m *maker) reads(ctx context.Context, a *access.Actor, r *layout.Relation, row map[string]any, column string) bool {
	names := r.Key
	if len(names) == 0 {
		names = []string{column}
	}
	var conditions []string
	for _, name := range names {
		conditions = append(conditions, fmt.Sprintf("%s = %s", layout.Quote(name), quote.SQL(value.Text(row[name]))))
	}
	query := "select " + layout.Quote(column) + " from " + r.SQL() + " where " + strings.Join(conditions, " and ")
	return a != nil && len(m.Ask(ctx, a, query).Rows) > 0
}

// bestOfEach returns one path in that direction for each table, in its running text if it has any.
func bestOfEach(paths []*Path, inbound bool) (best []*Path) {
	for _, p := range paths {
		switch i := slices.IndexFunc(best, func(b *Path) bool { return b.Table == p.Table }); {
		case p.Inbound != inbound:
		case i < 0:
			best = append(best, p)
		case scaffold.IsProse(p.Column):
			best[i] = p
		}
	}
	return best
}
