package access

import (
	"context"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
)

// leak finds whether a visit gave the actor anything of the probed row.
func (p *prober) leak(ctx context.Context, v *visit) Observation {
	a, row := p.Actor, p.Row
	computed := v.relation == nil || v.relation.Kind == "v"
	// A date that is still in the reply once the row is gone did not come from the row.
	token := p.leakedToken(ctx, v)
	if token != "" && (!isDate(token) || !computed || !has(p.revisit(ctx, v, row).text, token)) {
		return p.observed(Done, v.around(token))
	}
	if p.Column == "" && computed && v.OK() && row.Owner != nil && row.Owner != a &&
		p.Layout.Reach(v.code).Mentions(row.table.Name) && p.revealsOwner(ctx, v) {
		o := p.observed(Done, v.result)
		o.Basis = Inferred
		return o
	}
	return p.observed(Refused, v.result)
}

// revisit repeats a visit's request without some marker rows.
func (p *prober) revisit(ctx context.Context, v *visit, without ...*Row) *visit {
	return p.Client.fetch(ctx, p.Actor, attempt{Request: v.Request, without: without})
}

// leakedToken returns a token of the probed row that the actor learned from v, or "". It prefers one that is not numeric.
func (p *prober) leakedToken(ctx context.Context, v *visit) (found string) {
	for _, token := range p.Row.tokens {
		if has(v.text, token) && p.inColumn(token) && !p.knows(ctx, v, token) {
			if found = token; !isNumeric(token) {
				break
			}
		}
	}
	return found
}

// knows reports whether a token in v is no news to the actor: the actor sent it, or it is the foreign key
// of another marker row, whose own rule decides who may see it.
func (p *prober) knows(ctx context.Context, v *visit, token string) bool {
	if strings.Contains(v.sent, token) || has(strings.ToLower(strings.Join(p.Actor.Steps, "\n")), token) {
		return true
	}
	return slices.ContainsFunc(p.Markers.Rows, func(other *Row) bool {
		return slices.ContainsFunc(other.links, func(k link) bool { return k.row == p.Row && k.value == token }) &&
			(other.Relation == v.relation || p.reader.can(ctx, p.Actor, other))
	})
}

// revealsOwner reports whether a reply without tokens, such as a count or a streak, is about the probed row's owner
// and changes when the owner's rows are gone. A total over all users is not about the owner.
func (p *prober) revealsOwner(ctx context.Context, v *visit) bool {
	owner := p.Row.Owner
	names := []string{owner.ID, strings.ToLower(owner.Email)}
	if owner.handle != "" {
		names = append(names, owner.handle)
	}
	for _, row := range p.Markers.Rows {
		if row.Owner == owner {
			names = append(names, row.tokens...)
		}
	}
	mentions := func(text string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return !isDate(name) && has(text, name) })
	}
	aboutOwner := func(v *visit) (rows []string) {
		for _, found := range v.rows {
			// A bare true or false is what a policy's helper function returns.
			if _, isBool := found.(bool); !isBool && (mentions(v.sent) || mentions(strings.ToLower(textOf(found)))) {
				rows = append(rows, textOf(found))
			}
		}
		slices.Sort(rows)
		return rows
	}
	if !mentions(v.sent) && !mentions(v.text) {
		return false
	}
	given := aboutOwner(v)
	if len(given) == 0 {
		return false
	}
	theirs := filter(p.Markers.byTable[p.Row.table], func(row *Row) bool { return row.Owner == owner })
	gone := p.revisit(ctx, v, theirs...)
	// The last request is the control: a reply that changes by itself shows nothing.
	return gone.OK() && !slices.Equal(given, aboutOwner(gone)) && slices.Equal(given, aboutOwner(p.revisit(ctx, v)))
}

// around returns v's result with only the rows that contain token, so that a report shows those.
func (v *visit) around(token string) *result {
	shown := *v.result
	contains := func(text string) bool { return has(strings.ToLower(text), token) }
	if readBack := value.Text(v.readBack); !contains(string(v.Response.Body)) && contains(readBack) {
		shown.Response.Body = append(slices.Clone(v.Response.Body), " and the caller can then read "+readBack...)
	}
	if rows := filter(v.rows, func(found any) bool { return contains(textOf(found)) }); len(rows) > 0 && len(rows) < len(v.rows) {
		shown.Response.Body = []byte(strings.TrimSuffix(value.Text(rows), "]") + ", …]")
	}
	return &shown
}

// sideEffect finds whether a visit did the probed write to the row.
func (p *prober) sideEffect(ctx context.Context, v *visit) Observation {
	row := p.Row
	// Ownerless rows without links are interchangeable, so what is done to any row of the table counts.
	anyRow := row.Owner == nil && len(row.links) == 0 && p.WholeTable
	switch {
	case !v.OK() || len(v.wrote) == 0:
	case row.Owner == p.Actor && v.relation != nil && v.relation.Table(): // such as the cascade from deleting one's own profile
	case p.Column != "":
		if now := p.altered(v.result); now != nil {
			return p.wrote(v.result, now, nil)
		}
	case p.Action == spec.Create:
		ignored := p.criteria.IgnoreFunctionInserts && row.Owner == nil && v.relation == nil
		for _, stored := range v.created[row.table] {
			if !ignored && p.intrudes(stored, nil, false) {
				return p.wrote(v.result, stored, nil)
			}
		}
	case p.Action == spec.Delete:
		if v.deleted[row] || anyRow && v.otherDeleted[row.table] > 0 {
			return p.observed(Done, v.result)
		}
	default:
		if now := v.changed(row); now != nil && !p.isBookkeeping(ctx, now) {
			return p.wrote(v.result, now, nil)
		}
		other := v.otherChanged[row.table]
		if anyRow && other != nil && v.rewritten[row] == nil && v.relation != nil && !v.relation.Table() {
			return p.wrote(v.result, other, nil)
		}
		for _, own := range p.Allowed {
			if now := v.changed(own); now != nil && p.intrudes(now, own.stored, false) {
				return p.wrote(v.result, now, own)
			}
		}
	}
	return p.observed(Refused, v.result)
}

// isBookkeeping reports whether the probed row's new version differs only in counters and timestamps that its marker
// does not name, as when a like is counted. That is harmless on a row that the actor can read.
func (p *prober) isBookkeeping(ctx context.Context, now object) bool {
	row := p.Row
	substantial := slices.ContainsFunc(row.table.Columns, func(c *layout.Column) bool {
		_, named := row.Marker.Values[c.Name]
		counter := !named && row.stored[c.Name] != nil && (c.Type.Category == "N" || c.Type.Category == "D")
		return !counter && textOf(row.stored[c.Name]) != textOf(now[c.Name])
	})
	return !substantial && (row.Owner == nil || p.criteria.IgnoreCounters || p.reader.can(ctx, p.Actor, row))
}

// AccountReaders returns the functions that the API serves and that may read auth.users.
func AccountReaders(l *layout.Layout) []*layout.Function {
	return filter(l.Functions, func(f *layout.Function) bool { return f.Exposed && l.Reach(&f.Code).Mentions("users") })
}

// EmailLeaks returns an observation for each of AccountReaders that gives the visitor or the stranger a user's email.
func (e *Engine) EmailLeaks(ctx context.Context) (found []Observation) {
	for _, f := range AccountReaders(e.Layout) {
		if o, ok := e.emailLeak(ctx, f); ok {
			found = append(found, o)
		}
	}
	return found
}

func (e *Engine) emailLeak(ctx context.Context, f *layout.Function) (_ Observation, ok bool) {
	for _, a := range []*Actor{e.Users.Actor(spec.Anon), e.Users.Actor(spec.Stranger)} {
		if a == nil || !slices.Contains(f.Callers, a.Role) {
			continue
		}
		for _, v := range e.routes.call(ctx, a, f) {
			for _, other := range e.Users.Actors {
				email := strings.ToLower(other.Email)
				if other != a && email != "" && has(v.text, email) && !strings.Contains(v.sent, email) {
					return Observation{
						Actor: a, Action: spec.Read, Relation: e.Layout.Users(), Owner: other, Column: "email",
						Outcome: Done, Request: v.Request, Response: v.around(email).Response, Via: v.via,
					}, true
				}
			}
		}
	}
	return Observation{}, false
}
