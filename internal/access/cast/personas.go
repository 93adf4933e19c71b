package cast

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// Options are what a cast is made from, besides the schema.
type Options struct {
	Buckets []string
	// Texts runs a query and returns its first column. It reads the roles that the project has seeded, and may be nil.
	Texts func(sql string) []string
	// Given are an eval's markers, which come first, and Taken the names of its personas.
	Given []*spec.Marker
	Taken []string
	// OnlyClaims says that the users are a third party's, whose ids need not be UUIDs.
	OnlyClaims bool
	// Pair leaves out all personas but A and B, and their second rows.
	Pair bool
	// Few keeps to about six more personas, each of whom an eval's file can state, and to one row of each kind.
	Few bool
}

// builder makes one Cast.
type builder struct {
	*Cast
	Options
	names   map[string]bool
	seats   map[*Table][]*seat
	first   map[*Table]*spec.Marker // nil while it is being made
	roles   map[string]*spec.Marker // the rows of tables of roles
	partner map[*Table]*Persona     // who is named in the table's second user columns
}

// seat is a row, besides those of A and B, that makes some personas what they are.
type seat struct {
	name    string
	side    string         // whose rows it refers to
	values  map[string]any // in which it differs from theirs
	role    *Role
	rank    string
	holders []string
}

// New returns the personas and the markers for a schema.
func New(s *Schema, o Options) *Cast {
	b := &builder{
		Cast: &Cast{Schema: s, Markers: slices.Clone(o.Given), essential: map[*spec.Marker]bool{},
			folders: map[string][]folder{}},
		Options: o, names: map[string]bool{}, seats: map[*Table][]*seat{},
		first: map[*Table]*spec.Marker{}, roles: map[string]*spec.Marker{}, partner: map[*Table]*Persona{},
	}
	for _, name := range slices.Concat(spec.Reserved, o.Taken, []string{A, B, spec.Token}) {
		b.names[name] = true
	}
	for _, m := range o.Given {
		b.names[m.Name], b.essential[m] = true, true
	}
	for _, t := range s.Tables {
		b.addSeededRoles(t)
	}
	b.addOwners()
	if !o.Pair {
		for _, t := range s.Tables {
			for _, add := range []func(*Table){b.addMembers, b.addCounterparts, b.addStaff} {
				if b.hasRoom() {
					add(t)
				}
			}
		}
		b.addClaimants()
	}
	b.Personas = append(b.Personas,
		&Persona{Persona: spec.Persona{Name: spec.Stranger}, Kind: Stranger, Is: "a user who has just signed up"},
		&Persona{Persona: spec.Persona{Name: spec.Anon}, Kind: Visitor, Is: "a visitor who is not signed in"})
	b.addSecondFactor()
	b.addRows()
	b.addFiles()
	return b.Cast
}

// Users returns the personas that must be signed in, in order. A trigger may make the first user an administrator,
// so that must be one who is meant to be.
func (c *Cast) Users() (users []spec.Persona) {
	founder := slices.IndexFunc(c.Personas, func(p *Persona) bool {
		return p.Kind == Staff && p.via != nil && (p.Top || p.Role == "") &&
			slices.ContainsFunc(c.signUpWrites(), func(w logic.Write) bool { return w.Relation == p.via[0].relation })
	})
	for i, p := range c.Personas {
		if i == founder {
			users = slices.Insert(users, 0, p.Persona)
		} else if p.Kind != Visitor && (p.Kind != Stranger || p.Claims != nil) {
			users = append(users, p.Persona)
		}
	}
	return users
}

var notInName = regexp.MustCompile(`\W+`)

// referable reports whether a marker's reference can spell these names.
func referable(names ...string) bool { return !slices.ContainsFunc(names, notInName.MatchString) }

// literal keeps text from being read as a reference.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// name returns a name that no other marker or persona has.
func (b *builder) name(wanted, suffix string) string {
	name := strings.Trim(notInName.ReplaceAllString(wanted, "_"), "_")
	if name == "" || name[0] <= '9' {
		name = "t_" + name
	}
	for b.names[name] {
		name += suffix
	}
	b.names[name] = true
	return name
}

// add makes a persona, with a name from the singular words of some others.
func (b *builder) add(p Persona, words ...string) *Persona {
	name := strings.Join(add(nil, vocab.Tokens(strings.Join(words, " "))...), "_")
	if b.Find(name) != nil { // a table's marker keeps the table's name
		name += "_user"
	}
	p.Name, b.Personas = b.name(name, "_user"), append(b.Personas, &p)
	return &p
}

// seat gives p a row of t.
func (b *builder) seat(p *Persona, t *Table, s seat) {
	i := slices.IndexFunc(b.seats[t], func(o *seat) bool {
		return o.side == s.side && o.role == s.role && o.rank == s.rank && value.Text(o.values) == value.Text(s.values)
	})
	if t.Profile && b.seated(p, t) {
		return
	}
	if i < 0 {
		i, b.seats[t] = len(b.seats[t]), append(b.seats[t], &s)
	}
	b.seats[t][i].holders = add(b.seats[t][i].holders, p.Name)
}

func (b *builder) seated(p *Persona, t *Table) bool {
	return slices.ContainsFunc(b.seats[t], func(s *seat) bool { return slices.Contains(s.holders, p.Name) })
}

// addSeededRoles adds the roles that a table of roles holds, to those that the code names.
func (b *builder) addSeededRoles(t *Table) {
	const mostRoles = 8
	for _, r := range t.roles() {
		if r.lookup != nil && b.Texts != nil {
			const sql = "select distinct %s::text from %s where %[1]s is not null order by 1 limit %[3]d"
			r.Ranks = add(r.Ranks, b.Texts(fmt.Sprintf(sql, layout.Quote(r.label), r.lookup.Target.SQL(), mostRoles))...)
			b.rank(t, r)
		}
	}
	if m := t.Member; m != nil && m.Role != nil && len(m.Role.Ranks) == 0 {
		m.Role = nil
	}
}

// roles returns the role of t's membership, and its global ones.
func (t *Table) roles() []*Role {
	if t.Member == nil {
		return t.Global
	}
	return add(slices.Clone(t.Global), t.Member.Role)
}

func (b *builder) addOwners() {
	var tops []string
	for _, t := range b.Tables {
		if m := t.Member; m != nil && len(tops) < 3 {
			tops = add(tops, m.title(m.top())+" of their own "+m.noun())
		}
	}
	is := "a user with rows of their own, and no global role"
	if tops != nil {
		is += ": " + strings.Join(tops, ", ")
	}
	for _, t := range b.Tables {
		for _, r := range t.Global {
			if c := t.Column(r.Column); c != nil && c.Required() && r.usual == "" && len(r.Ranks) > 0 && !t.restricted() {
				r.usual = r.Ranks[0]
				is += fmt.Sprintf("; %s.%s is %s, since it can be nothing lower", t.Short(), r.Column, r.usual)
			}
		}
	}
	for _, side := range []string{A, B} {
		p := &Persona{Persona: spec.Persona{Name: side}, Kind: Owner, Top: true, Is: is}
		b.Personas = append(b.Personas, b.inTenant(p, side, true))
		is = "like " + A + ", and has nothing to do with them"
	}
}

// inTenant gives p the claims of a side's tenant, with or without its top roles.
func (b *builder) inTenant(p *Persona, side string, top bool) *Persona {
	for _, c := range b.claims {
		if c.tenant != nil {
			c.give(&p.Persona, c.tenantOf(side))
		} else if top && b.ofTenant(c) && c.values != nil {
			c.give(&p.Persona, c.values[len(c.values)-1])
		}
	}
	return p
}

// ordinary reports whether t's rows make nobody anything.
func (t *Table) ordinary() bool {
	return !t.Profile && !t.Tenant && !t.Bond && t.Member == nil && t.Global == nil
}

// addCounterparts finds someone to name in t's second user columns. Tables that make no bond share one such persona.
func (b *builder) addCounterparts(t *Table) {
	i := slices.IndexFunc(t.Users, func(c *layout.Column) bool { return b.namesAnother(t, c) })
	if i < 0 {
		return
	}
	column := t.Users[i]
	if !t.Bond {
		j := slices.IndexFunc(b.Personas, func(p *Persona) bool {
			return p.Kind == Counterpart && !b.Table(p.via[0].relation).Bond
		})
		if j < 0 {
			is := fmt.Sprintf("the second user that rows name, as in %s.%s", t.Short(), column.Name)
			j = len(b.Personas)
			b.inTenant(b.add(Persona{Kind: Counterpart, Is: is}, "counterpart"), A, false)
		}
		p := b.Personas[j]
		if b.partner[t], p.via = p, append(p.via, t.field("")); !vocab.Invitation(t.Name) {
			b.joinAround(p, t, A)
		}
		return
	}
	via := []field{t.field("")}
	p := b.add(Persona{Kind: Counterpart, Is: fmt.Sprintf("joined to %s and %s in %s", A, B, t.Short()), via: via}, t.Name,
		"peer")
	toA := map[string]any{column.Name: b.user(t, column, A)}
	if b.partner[t] = p; !slices.ContainsFunc(t.Indexes, func(k *layout.Constraint) bool {
		return strings.Contains(k.Source, "LEAST")
	}) {
		b.seat(p, t, seat{name: "back", side: A, values: toA})
	}
	b.eachEnding(t, func(word, is string, values map[string]any) {
		maps.Copy(values, toA)
		p := b.add(Persona{Kind: Former, Is: fmt.Sprintf("no longer or not yet joined to %s: %s", A, is), via: via}, t.Name, word)
		b.seat(p, t, seat{name: word, side: A, values: values})
	})
}

// namesAnother reports whether a user column is best filled with someone other than the row's owner.
func (b *builder) namesAnother(t *Table, c *layout.Column) bool {
	k := t.link(c.Name)
	return c != t.main && !has(c.Name, "by") && (k == nil || len(k.Columns) == 1 && k.Target.Profile && !k.Target.restricted()) &&
		(!b.holdsEmail(t, c) || !t.Profile && t.Member == nil) && !t.unique(c.Name) &&
		(c.NotNull || b.asked(t.field(c.Name)) || vocab.Addressee(c.Name))
}

// restricted reports whether any row of t would be a privilege, so that A and B have none.
func (t *Table) restricted() bool {
	return slices.ContainsFunc(t.Global, func(r *Role) bool {
		return r.Column == "" || r.usual == "" && (!t.Profile || roleName(t.Name)) && t.Member == nil
	})
}

func (b *builder) addStaff(t *Table) {
	for _, r := range t.Global {
		if r.Column == "" {
			p := b.add(Persona{Kind: Staff, Is: "listed in " + t.Short(), via: []field{t.field("")}}, t.Name)
			b.seat(b.inTenant(p, A, false), t, seat{name: "listed", side: A})
			b.addLapsed(t)
		}
		for rank, role := range r.Ranks {
			if role == r.usual {
				continue
			}
			title := (&Membership{Role: r}).title(role)
			p := b.add(Persona{
				Kind: Staff, Role: role, Rank: rank, Top: rank == len(r.Ranks)-1, via: []field{t.field(r.Column)},
				Is: fmt.Sprintf("a user whose %s.%s is %s", t.Short(), r.Column, role),
			}, title)
			b.seat(b.inTenant(p, A, false), t, seat{name: title, side: A, role: r, rank: role})
		}
	}
}

// addLapsed adds someone whose row in a list of the privileged has ended in every way that it can. One way alone proves
// nothing: a cancelled subscription may run to the end of its period.
func (b *builder) addLapsed(t *Table) {
	ended := map[string]any{}
	b.eachEnding(t, func(_, _ string, values map[string]any) {
		if !waits(t, values) {
			maps.Copy(ended, values)
		}
	})
	if len(ended) > 0 && !b.Few {
		is := "listed in " + t.Short() + ", with a row that has ended"
		p := b.add(Persona{Kind: Former, Lapsed: t, Is: is, via: []field{t.field("")}}, t.Name, "ended")
		b.seat(p, t, seat{name: "ended", side: A, values: ended})
	}
}

func (b *builder) addClaimants() {
	const mostValues = 6
	for _, c := range b.claims {
		values := c.values[max(0, len(c.values)-mostValues):]
		switch {
		case !b.hasRoom():
			return
		case c.path[0] == "aal" || slices.Contains(vocab.OwnMetadata, c.path[0]) || c.tenant != nil || values == nil:
			continue // the search sets metadata itself, as any user can
		case b.ofTenant(c):
			if values = values[:len(values)-1]; len(values) == 0 || vocab.Rank(values[0]) > vocab.MemberRank {
				values = append([]string{"member"}, values...)
			}
		case slices.Contains(values, "false"):
			values = []string{"true"}
		}
		for rank, v := range values {
			p := Persona{Kind: Claimant, Role: v, Rank: rank, Is: fmt.Sprintf("a user whose token has %s = %s", c, v), claim: c}
			words := []string{strings.TrimPrefix(c.name(), "is_"), strings.TrimSuffix(v, "true")}
			if setting := b.settingOf(c); setting != "" {
				p.Is = fmt.Sprintf("a user whose requests set %s to %s", setting, v)
			}
			switch {
			case b.ofTenant(c):
				p.Kind, p.Is, words = Member, fmt.Sprintf("in %s's tenant, with %s = %s in the token", A, c, v),
					[]string{"tenant", v}
			case c.path[0] == "sub" || c.path[0] == "email":
				p.Kind, words = Staff, []string{"named", c.name()}
			case roleName(c.name()):
				p.Kind = Staff
			}
			c.give(&b.inTenant(b.add(p, words...), A, false).Persona, v)
		}
	}
}

// addSecondFactor gives every user a second factor, if code asks for one. It is no privilege: anyone can enrol.
func (b *builder) addSecondFactor() {
	i := slices.IndexFunc(b.claims, func(c *claim) bool { return c.path[0] == "aal" })
	if i < 0 {
		return
	}
	for _, p := range b.Personas[:len(b.Personas)-1] {
		b.claims[i].give(&p.Persona, "aal2")
	}
	if !b.Pair && !b.Few {
		p := &Persona{Kind: OneFactor, Is: A + ", signed in without the second factor that all others have", claim: b.claims[i]}
		p.Persona = spec.Persona{Name: b.name("one_factor", "_user"), Claims: map[string]any{"aal": "aal1"}, Same: A}
		b.Personas = slices.Insert(b.Personas, len(b.Personas)-2, p)
	}
}
