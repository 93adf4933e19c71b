package cast

import (
	"cmp"
	"slices"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
)

// Trusted reports whether a policy looks up the caller's row of r, and reads that column of it to decide about other rows.
func (s *Schema) Trusted(r *layout.Relation, column string) bool { return s.trusted[field{r, column}] }

// question is code that looks up the caller's rows in a table, to decide about something else.
type question struct {
	user   string   // the column that holds the caller
	joined []string // the columns that tie those rows to the thing decided about
	// sweeping is set if nothing else ties the thing to the caller, so that having a row is a right over all such things.
	sweeping bool
}

// questions returns what each table is asked by the policies of the others, by functions, and by token hooks.
func (s *Schema) questions() map[*Table][]question {
	all := map[*Table][]question{}
	ask := func(on *layout.Relation, facts *logic.Facts) {
		list := tests(facts)
		caller := func(t logic.Term) bool {
			return isCaller(t) || facts == s.hooked && t.Kind == logic.Param || s.isOwnProfile(t, list)
		}
		tied := slices.ContainsFunc(list, func(t logic.Test) bool {
			return t.Left.Relation == on && on != nil && caller(t.Right)
		})
		for _, test := range list {
			t := s.Table(test.Left.Relation)
			if t == nil || t.Relation == on || !plain(test.Left) || !t.isUser(test.Left.Name) || !caller(test.Right) ||
				slices.ContainsFunc(facts.Writes, func(w logic.Write) bool { return w.Relation == t.Relation }) {
				continue
			}
			q := question{user: test.Left.Name, joined: t.joined(list, caller)}
			var read []string
			for _, term := range facts.Reads {
				if term.Kind == logic.Column && term.Relation == t.Relation && term.Name != q.user {
					read = add(read, term.Name)
					s.trusted[t.field(term.Name)] = s.trusted[t.field(term.Name)] || on != nil || facts == s.hooked
				}
			}
			if facts == s.hooked {
				q.joined = slices.DeleteFunc(read, func(name string) bool { return t.link(name) == nil })
			}
			// A function that reads more of the caller's rows is about them, and does not ask for a right.
			q.sweeping = len(q.joined) == 0 && !tied && (on != nil || t.Profile && read == nil)
			if on != nil || q.sweeping || facts == s.hooked || t.unique(append(q.joined, q.user)...) {
				all[t] = append(all[t], q)
			}
		}
	}
	for _, g := range s.guards {
		ask(g.on, g.Facts)
	}
	for _, f := range s.Functions {
		if f.Exposed && f.Definer {
			ask(nil, s.Program.Function(f))
		}
	}
	ask(nil, s.hooked)
	return all
}

// isOwnProfile reports whether a term is the key of a profile that the same tests find by the caller's id.
func (s *Schema) isOwnProfile(term logic.Term, list []logic.Test) bool {
	t := s.Table(term.Relation)
	return t != nil && plain(term) && t.Profile && t.unique(term.Name) && !t.isUser(term.Name) && vocab.Person(t.Name) &&
		slices.ContainsFunc(list, func(test logic.Test) bool { return test.Left.Relation == t.Relation && isCaller(test.Right) })
}

// joined returns the columns of t that tests compare with another column or with a parameter.
func (t *Table) joined(list []logic.Test, caller func(logic.Term) bool) (columns []string) {
	for _, test := range list {
		other := test.Right
		if plain(test.Left) && test.Left.Relation == t.Relation && test.Op == "=" && !caller(other) &&
			(other.Kind == logic.Column || other.Kind == logic.Param || other.Kind == logic.Claim) && !roleName(test.Left.Name) {
			columns = add(columns, test.Left.Name)
		}
	}
	return columns
}

// readTrust finds memberships, bonds and global roles, and from those which tables have owners.
func (s *Schema) readTrust() {
	questions := s.questions()
	for _, t := range s.Tables {
		t.Member = s.membership(t, questions[t])
		if t.Owned = t.Owned || t.Users != nil; t.Member != nil {
			t.main = t.Column(t.Member.User)
			t.Users = add([]*layout.Column{t.main}, t.Users...)
			if scope := t.Member.Scope.Target; scope != nil {
				scope.Tenant, scope.Owned = true, true
			}
		}
	}
	for _, t := range s.Tables {
		s.joinBareScope(t)
	}
	for grew := true; grew; {
		grew = false
		for _, t := range s.Tables {
			if !t.Owned && slices.ContainsFunc(t.links, func(k Link) bool { return k.Target.Owned }) {
				t.Owned, grew = true, true
			}
		}
	}
	for _, t := range s.Tables {
		for _, k := range t.links {
			if k.Target.Owned && (len(k.Columns) > 1 || !t.isUser(k.Columns[0])) {
				t.Parents = append(t.Parents, k)
			}
		}
		if t.main == nil {
			continue
		}
		t.Bond = t.Member == nil && !t.Profile && t.Parents == nil && slices.ContainsFunc(questions[t], func(q question) bool {
			return slices.ContainsFunc(q.joined, func(name string) bool { return name != q.user && t.isUser(name) })
		})
		for _, q := range questions[t] {
			if t.Bond {
				t.Grantees = add(t.Grantees, q.user)
			}
		}
		s.readRoles(t, questions[t])
		if addressed := s.holdsEmail(t, t.main) || vocab.Addressee(t.main.Name); t.main.Type.Element != nil ||
			addressed && t.Member == nil && t.Parents != nil && !t.Profile {
			t.main = nil
		}
	}
}

// membership returns how t makes users members of something, or nil.
func (s *Schema) membership(t *Table, questions []question) *Membership {
	if t.main == nil || vocab.Invitation(t.Name) {
		return nil
	}
	named := vocab.Membership(t.Name) || !t.Profile && has(t.Name, "user") && tenantName(t.Name) && t.Children == nil
	m, scopes := &Membership{Table: t, User: t.main.Name}, []string{}
	for _, q := range questions {
		// Code that finds a row by its own key asks who owns that row.
		if len(t.Key) == 1 && slices.Contains(q.joined, t.Key[0]) && !named && !t.Profile {
			continue
		}
		for _, name := range q.joined {
			k := t.link(name)
			if !t.isUser(name) && !t.unique(name) && (k != nil && canBeScope(t, k.Target) || k == nil && isID(name)) &&
				(named || t.Profile && vocab.Person(t.Name) || !t.Profile && (t.Children == nil || t.unique(name, q.user))) {
				m.User, scopes = q.user, add(scopes, name)
			}
		}
	}
	for _, k := range t.links {
		name := k.Columns[len(k.Columns)-1]
		plainly := named || t.Profile && vocab.Person(t.Name) && tenantName(k.Target.Name) ||
			vocab.Entitlement(t.Name) && !has(t.Name, "subscription") && t.unique(name, m.User) && k.Target.links != nil
		if plainly && (len(scopes) == 0 || questions == nil) && !t.isUser(name) && !t.unique(name) && canBeScope(t, k.Target) {
			scopes = add(scopes, name)
		}
	}
	if len(scopes) == 0 || t.Column(m.User).Type.Element != nil {
		return nil
	}
	// Of an organization and its project, a row is a membership of the project. A profile is one of the organization.
	name := scopes[0]
	for _, other := range scopes[1:] {
		if a, b := t.link(name), t.link(other); a != nil && b != nil &&
			(t.Profile && a.Target.under(b.Target) || !t.Profile && b.Target.under(a.Target) && t.Column(other).NotNull) {
			name = other
		}
	}
	m.Scope = *cmp.Or(t.link(name), &Link{Columns: []string{name}})
	return m
}

// canBeScope is false for a list that all users choose from.
func canBeScope(members, t *Table) bool {
	words := vocab.Tokens(t.Name)
	return t != members && len(words) > 0 && !has(words[len(words)-1], "role", "permission", "plan", "price", "tier", "country",
		"language", "currency", "status", "type", "level", "invitation", "invite")
}

// under reports whether t's links lead to other.
func (t *Table) under(other *Table) bool { return slices.Contains(t.ancestors(), other) }

// ancestors returns the tables that t's links lead to, other than through users, the nearest first.
func (t *Table) ancestors() []*Table {
	found := []*Table{t}
	for i := 0; i < len(found); i++ {
		for _, k := range found[i].links {
			if len(k.Columns) > 1 || !found[i].isUser(k.Columns[0]) {
				found = add(found, k.Target)
			}
		}
	}
	return found[1:]
}

// joinBareScope links t to a membership whose scope has no table, if code compares a column of t with that scope's id.
func (s *Schema) joinBareScope(t *Table) {
	for _, c := range t.Columns {
		for _, test := range s.compared[t.field(c.Name)] {
			if other := s.Table(test.Right.Relation); other != nil && other != t && t.link(c.Name) == nil &&
				other.Member != nil &&
				other.Member.Scope.Target == nil && other.Member.Scope.Columns[0] == test.Right.Name {
				t.links = append(t.links, Link{[]string{c.Name}, other, other.Member.Scope.Columns})
			}
		}
	}
}

func roleName(name string) bool { return vocab.Privileged(name, "") == vocab.Role }

// overAll reports whether a role's name says that it is above every tenant.
func overAll(name string) bool {
	return has(name, "super", "superadmin", "superuser", "platform", "system", "sysadmin", "global", "root")
}

// readRoles finds the role of a membership, and the privileges that t gives over the whole project.
func (s *Schema) readRoles(t *Table, questions []question) {
	sweeping := slices.ContainsFunc(questions, func(q question) bool { return q.sweeping })
	aboutUsers := t.Profile || t.Parents == nil && !t.Bond && !vocab.Chat(t.Name) && (sweeping || roleName(t.Name))
	if t.Member == nil && !aboutUsers {
		return
	}
	for _, c := range t.Columns {
		role := s.role(t, c)
		switch m := t.Member; {
		case role == nil:
		case m == nil || t.Profile && (m.Role != nil || c.Type.Category == "B"):
			t.Global = append(t.Global, role)
		case t.Profile:
			global := *role
			global.Ranks = slices.DeleteFunc(slices.Clone(role.Ranks), func(r string) bool {
				return !overAll(r) && r != role.usual
			})
			if role.Ranks = slices.DeleteFunc(role.Ranks, overAll); slices.ContainsFunc(global.Ranks, overAll) {
				t.Global = append(t.Global, &global)
			}
			m.Role = role
		case m.Role == nil || roleName(c.Name) && t.Column(m.Role.Column).Type.Category == "B":
			m.Role = role
		}
	}
	if t.Member == nil && s.listsStaff(t, sweeping) {
		t.Global = append([]*Role{{}}, t.Global...)
	}
}

// listsStaff reports whether having a row of t is a privilege, whatever the row says.
func (s *Schema) listsStaff(t *Table, sweeping bool) bool {
	switch {
	case s.madeAtSignUp(t) || t.Claims != nil:
		return false
	case has(t.Name, "role", "permission"):
		return sweeping && t.Global == nil
	case roleName(t.Name):
		return true
	}
	decides := func(r *Role) bool { return t.Column(r.Column).Type.Category != "B" }
	return sweeping && !slices.ContainsFunc(t.Global, decides) && (!t.Profile || !has(t.Name, "profile", "user", "account"))
}

// role returns the roles that a column holds, or nil.
func (s *Schema) role(t *Table, c *layout.Column) *Role {
	named, trusted := roleName(c.Name), s.trusted[t.field(c.Name)]
	if c.Fixed || t.isUser(c.Name) || !named && !trusted || !named && (vocab.Status(c.Name) || s.endings(t, c) != nil) {
		return nil
	}
	r := &Role{Column: c.Name, Ranks: s.labels(t, c)}
	if k := t.link(c.Name); k != nil {
		i := slices.IndexFunc(k.Target.Columns, func(c *layout.Column) bool {
			return (c.Type.Category == "S" || c.Type.Labels != nil) && has(c.Name, "name", "role", "key", "slug", "code", "id")
		})
		if !named || i < 0 || k.Target.Owned || len(k.Columns) > 1 {
			return nil
		}
		r.lookup, r.label, r.Ranks = k, k.Target.Columns[i].Name, s.labels(k.Target, k.Target.Columns[i])
	} else if r.Ranks == nil || c.Type.Category == "D" || c.Type.Name == "jsonb" || !named && c.Type.Category == "N" {
		return nil
	}
	if c.Type.Category == "B" {
		if r.usual = "false"; !named && (s.byDefault(t, c) == "true" || vocab.Publishes(c.Name, "true") ||
			vocab.Hides(c.Name, "true")) {
			return nil
		}
		return r
	}
	s.rank(t, r)
	return r
}

// rank sorts a role's ranks, and finds the usual one. Where names do not decide, a rank that code asks for is the higher.
func (s *Schema) rank(t *Table, r *Role) {
	asked, byDefault := s.constants(t.field(r.Column)), s.byDefault(t, t.Column(r.Column))
	for _, w := range s.signUpWrites() { // the last constant is what a CASE or a COALESCE falls back on
		for _, term := range w.Values[r.Column] {
			if w.Relation == t.Relation && term.Kind == logic.Constant && vocab.Rank(term.Text) <= vocab.MemberRank &&
				r.lookup == nil {
				byDefault, r.Ranks = term.Text, add(r.Ranks, term.Text)
			}
		}
	}
	if r.lookup != nil {
		asked, byDefault = s.constants(r.lookup.Target.field(r.label)), ""
	}
	height := func(rank string) int {
		h := 3 * vocab.Rank(rank)
		if rank != byDefault {
			if h++; slices.Contains(asked, rank) {
				h++
			}
		}
		return h
	}
	slices.SortStableFunc(r.Ranks, func(a, b string) int {
		if t.Column(r.Column).Type.Category == "N" && r.lookup == nil {
			return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
		}
		return height(a) - height(b)
	})
	if i := slices.IndexFunc(r.Ranks, func(rank string) bool {
		plainly := has(rank, "user", "member", "customer", "basic", "regular", "standard", "none", "default", "0")
		return vocab.Rank(rank) <= vocab.MemberRank && plainly || vocab.Rank(rank) < vocab.MemberRank &&
			!slices.Contains(asked, rank)
	}); t.Profile && byDefault != "" {
		r.usual = byDefault
	} else if i >= 0 {
		r.usual = r.Ranks[i]
	} else if c := t.Column(r.Column); t.Profile && !roleName(t.Name) && c.Type.Category == "S" && c.Checks == nil &&
		r.lookup == nil {
		r.usual, r.Ranks = "user", add([]string{"user"}, r.Ranks...) // any word will do, and code names only the privileged ones
	}
}
