package cast

import (
	"cmp"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
)

// field is a column of a relation. With no name, it is the relation as a whole.
type field struct {
	relation *layout.Relation
	name     string
}

func (t *Table) field(column string) field { return field{t.Relation, column} }

// guard is one way in which a policy can hold.
type guard struct {
	on *layout.Relation
	*logic.Facts
}

// Read works out what each table is for.
func Read(l *layout.Layout, p *logic.Program) *Schema {
	s := &Schema{
		Layout: l, Program: p, tables: map[*layout.Relation]*Table{},
		compared: map[field][]logic.Test{}, trusted: map[field]bool{}, reach: map[access.Route]*reach{},
	}
	for _, r := range l.Relations {
		if r.Own && r.Table() && !r.Partition && len(r.Columns) > 0 {
			s.tables[r] = &Table{Relation: r}
			s.Tables = append(s.Tables, s.tables[r])
		}
	}
	for _, r := range l.Relations {
		if line := l.Lineage(r); r.Partition {
			s.tables[r] = s.tables[line[len(line)-1]]
		}
	}
	s.readCode()
	s.readUsers()
	for _, t := range s.Tables {
		s.readLinks(t)
	}
	s.readClaims()
	s.readTrust()
	return s
}

// readCode gathers the facts of the whole project, and files each test under the columns in it.
func (s *Schema) readCode() {
	var hooks []*logic.Facts
	for _, r := range s.Relations {
		for _, policy := range r.Policies {
			facts, branches := s.Program.Policy(r, policy), s.Program.Branches(r, policy)
			for _, b := range branches {
				s.guards = append(s.guards, guard{r, &b.Facts})
			}
			if s.code = append(s.code, facts); branches == nil {
				s.guards = append(s.guards, guard{r, facts})
			}
		}
		if r.Own && !r.Table() {
			s.code = append(s.code, s.Program.View(r))
		}
	}
	for _, f := range s.Functions {
		if len(f.Params) == 1 && f.Params[0].Type.Name == "jsonb" && f.Mentions("claims") {
			hooks = append(hooks, s.Program.Function(f))
		} else if f.Exposed {
			s.code = append(s.code, s.Program.Function(f))
		}
	}
	s.hooked = logic.Merge(hooks...)
	for _, facts := range append(slices.Clone(s.code), s.hooked) {
		for _, test := range tests(facts) {
			if f := (field{test.Left.Relation, test.Left.Name}); plain(test.Left) {
				s.compared[f] = append(s.compared[f], test)
			}
		}
	}
}

// tests returns the tests of some code, with each equality both ways round.
func tests(facts *logic.Facts) (all []logic.Test) {
	for _, t := range facts.Tests {
		t.Left, t.Right = asClaim(t.Left), asClaim(t.Right)
		if all = append(all, t); t.Op == "=" || t.Op == "contains" {
			all = append(all, logic.Test{Left: t.Right, Op: t.Op, Right: t.Left, Negated: t.Negated})
		}
	}
	return all
}

// plain reports whether a term is the whole value of a column.
func plain(t logic.Term) bool { return t.Kind == logic.Column && t.Path == nil && !t.Length }

func isClaim(t logic.Term, name string) bool {
	return t.Kind == logic.Claim && len(t.Path) == 1 && t.Path[0] == name
}

// isCaller reports whether a term is the caller's id or email.
func isCaller(t logic.Term) bool {
	return isClaim(t, "sub") || isClaim(t, "email") || plain(t) && t.Relation.String() == "auth.users" && t.Name == "email"
}

// asked reports whether code compares a column with the caller.
func (s *Schema) asked(f field) bool {
	return slices.ContainsFunc(s.compared[f], func(t logic.Test) bool { return isCaller(t.Right) })
}

// holdsEmail reports whether a user column holds an email, and not an id.
func (s *Schema) holdsEmail(t *Table, c *layout.Column) bool {
	return s.asked(t.field(c.Name)) && !s.HoldsUser(t.Relation, c.Name) &&
		!slices.ContainsFunc(s.compared[t.field(c.Name)], func(t logic.Test) bool { return isClaim(t.Right, "sub") })
}

func textual(c *layout.Column) bool {
	if c.Type.Element != nil {
		c = c.Type.Element
	}
	return c.Type.Name == "uuid" || c.Type.Category == "S"
}

// fitsUser reports whether a column could hold a user's id.
func (s *Schema) fitsUser(c *layout.Column) bool {
	return textual(c) || s.Application != nil && cmp.Or(c.Type.Element, c).Type.Category == "N"
}

// readUsers finds the user columns, and the profiles. A column that refers to a profile is a user column.
func (s *Schema) readUsers() {
	for _, t := range s.Tables {
		for _, c := range t.Columns {
			key, _ := t.Reference(c.Name)
			compared := (key == nil || s.Table(key.Target) != nil) && s.asked(t.field(c.Name))
			if s.IsUserID(t.Relation, c.Name) || !c.Fixed && (s.NamesUser(t.Relation, c) || s.fitsUser(c) && (compared || key == nil && s.filledWithCaller(t, c))) {
				t.Users = append(t.Users, c)
			}
		}
		// Beside a column that always holds a user, an account's key is a user's id only if the account is a personal one.
		if slices.ContainsFunc(t.Users, func(c *layout.Column) bool { return c.NotNull && s.HoldsUser(t.Relation, c.Name) }) {
			t.Users = slices.DeleteFunc(t.Users, func(c *layout.Column) bool {
				return !s.IsUserID(t.Relation, c.Name) && slices.Equal(t.Key, []string{c.Name}) && c.Default && !c.FromUID && !s.HoldsUser(t.Relation, c.Name)
			})
		}
	}
	for _, t := range s.Tables {
		t.Users = slices.DeleteFunc(t.Users, func(c *layout.Column) bool {
			key, to := t.Reference(c.Name)
			if key == nil || s.HoldsUser(t.Relation, c.Name) || s.Table(key.Target) == nil {
				return false
			}
			target := s.Table(key.Target)
			if target.Users == nil {
				target.Users = []*layout.Column{target.Column(to)}
			}
			return target == t || !target.isUser(to)
		})
	}
	for grew := true; grew; {
		grew = false
		for _, t := range s.Tables {
			t.Profile = slices.ContainsFunc(t.Users, func(c *layout.Column) bool {
				return t.unique(c.Name) && !s.holdsEmail(t, c)
			})
			for _, c := range t.Columns {
				if !c.Fixed && !slices.Contains(t.Users, c) && s.leadsToUser(t, c) {
					t.Users, grew = append(t.Users, c), true
				}
			}
		}
	}
	for _, t := range s.Tables {
		slices.SortStableFunc(t.Users, func(a, b *layout.Column) int { return s.rankUser(t, b) - s.rankUser(t, a) })
		if len(t.Users) == 0 {
			t.Users = nil
		} else {
			t.main = t.Users[0]
		}
	}
}

// filledWithCaller reports whether a default or a sign-up trigger puts a user's id in a column.
func (s *Schema) filledWithCaller(t *Table, c *layout.Column) bool {
	return slices.ContainsFunc(slices.Concat(s.Program.Defaults(t.Relation).Writes, s.signUpWrites()), func(w logic.Write) bool {
		terms := w.Values[c.Name]
		return w.Relation == t.Relation && len(terms) == 1 && (c.Type.Name == "uuid" || isID(c.Name)) &&
			(isClaim(terms[0], "sub") || !c.Default && plain(terms[0]) && terms[0].Relation == s.Users() && terms[0].Name == "id")
	})
}

func isID(column string) bool { return slices.Contains(vocab.Tokens(column), "id") }

func (s *Schema) signUpWrites() []logic.Write {
	if s.Users() == nil {
		return nil
	}
	return s.Program.Triggers(s.Users()).Writes
}

// madeAtSignUp reports whether a trigger gives each new user a row of t.
func (s *Schema) madeAtSignUp(t *Table) bool {
	return !s.SignUpFails && slices.ContainsFunc(s.signUpWrites(), func(w logic.Write) bool {
		return w.Relation == t.Relation && w.Command == "insert"
	})
}

// leadsToUser reports whether a column refers to a user column or to a person's profile, by a key or by a comparison.
func (s *Schema) leadsToUser(t *Table, c *layout.Column) bool {
	isUser := func(r *layout.Relation, column string) bool {
		target := s.Table(r)
		if target == nil || target == t {
			return r == s.Users() && column == "id"
		}
		if to := r.Column(column); slices.Contains(target.Users, to) {
			return !s.holdsEmail(target, to)
		}
		return target.Profile && target.unique(column) && vocab.Person(r.Name) && !tenantName(r.Name)
	}
	if key, to := t.Reference(c.Name); key != nil {
		return isUser(key.Target, to)
	}
	return !t.unique(c.Name) && slices.ContainsFunc(s.compared[t.field(c.Name)], func(test logic.Test) bool {
		other := test.Right
		return plain(other) && test.Op == "=" && isUser(other.Relation, other.Name) &&
			(s.Table(other.Relation) == nil || slices.Contains(s.Table(other.Relation).Users, other.Relation.Column(other.Name)))
	})
}

// rankUser is higher for a column that is more likely to say whose a row is.
func (s *Schema) rankUser(t *Table, c *layout.Column) (rank int) {
	for _, sign := range []bool{
		c.Type.Element == nil && !s.holdsEmail(t, c), t.unique(c.Name), !vocab.Addressee(c.Name),
		s.asked(t.field(c.Name)) || t.Guards().Mentions(c.Name), c.NotNull, has(c.Name, "user", "owner", "profile"),
		vocab.Author(c.Name),
	} {
		if rank *= 2; sign {
			rank++
		}
	}
	return rank
}

// has reports whether a name has one of some singular words.
func has(name string, words ...string) bool {
	return slices.ContainsFunc(vocab.Tokens(name), func(word string) bool { return slices.Contains(words, word) })
}

// tenantName reports whether a name is of something that users belong to, unlike a country or a plan.
func tenantName(name string) bool {
	return has(name, "org", "organization", "organisation", "team", "group", "tenant", "workspace", "company", "account",
		"household", "family", "clinic", "school", "business", "agency", "firm")
}

func partial(index *layout.Constraint) bool { return strings.Contains(index.Source, " WHERE ") }

// keys returns the unique constraints and indexes.
func (t *Table) keys() []*layout.Constraint {
	return slices.DeleteFunc(slices.Concat(t.Constraints, t.Indexes), func(k *layout.Constraint) bool {
		return k.Kind == "c" || k.Kind == "f"
	})
}

// unique reports whether no two rows have the same values in these columns.
func (t *Table) unique(columns ...string) bool {
	return slices.ContainsFunc(t.keys(), func(k *layout.Constraint) bool { return !partial(k) && within(k.Columns, columns) })
}

func within(some, all []string) bool {
	return len(some) > 0 && !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func (t *Table) isUser(column string) bool { return slices.Contains(t.Users, t.Column(column)) }

// link returns the shortest link that a column is in, or nil.
func (t *Table) link(column string) (found *Link) {
	for i, k := range t.links {
		if slices.Contains(k.Columns, column) && (found == nil || len(k.Columns) < len(found.Columns)) {
			found = &t.links[i]
		}
	}
	return found
}

// readLinks lists t's foreign keys, and those that the code or a column's name implies.
func (s *Schema) readLinks(t *Table) {
	for _, k := range t.Foreign {
		if target := s.Table(k.Target); target != nil && target.Relation == k.Target {
			t.links = append(t.links, Link{k.Columns, target, k.To})
		}
	}
	for _, c := range t.Columns {
		if key, _ := t.Reference(c.Name); key == nil && !c.Fixed && !t.isUser(c.Name) && !slices.Equal(t.Key, []string{c.Name}) {
			if target, to := s.implied(t, c); target != nil {
				t.links = append(t.links, Link{[]string{c.Name}, target, []string{to}})
			}
		}
	}
}

// implied returns the key that a column with no foreign key refers to, or nil.
func (s *Schema) implied(t *Table, c *layout.Column) (*Table, string) {
	for _, test := range s.compared[t.field(c.Name)] {
		if !plain(test.Right) || test.Op != "=" {
			continue
		}
		r, column := test.Right.Relation, test.Right.Name
		if key, to := r.Reference(column); key != nil {
			r, column = key.Target, to
		}
		if target := s.Table(r); target != nil && target != t && slices.Equal(r.Key, []string{column}) {
			return target, column
		}
	}
	words := vocab.Tokens(c.Name)
	if len(words) < 2 || words[len(words)-1] != "id" {
		return nil, ""
	}
	for _, target := range s.Tables {
		if target != t && len(target.Key) == 1 && target.Column(target.Key[0]).Type == c.Type &&
			slices.Equal(vocab.Tokens(target.Name), words[:len(words)-1]) {
			return target, target.Key[0]
		}
	}
	return nil, ""
}

// constants returns the values that code compares a column with.
func (s *Schema) constants(f field) (found []string) {
	for _, test := range s.compared[f] {
		if test.Right.Kind == logic.Constant && test.Op != "like" && test.Op != "~" {
			found = add(found, test.Right.Text)
		}
	}
	return found
}

// labels returns the values of a column that holds one of a few.
func (s *Schema) labels(t *Table, c *layout.Column) []string {
	element := c
	if c.Type.Element != nil {
		element = c.Type.Element
	}
	if element.Type.Labels != nil {
		return slices.Clone(element.Type.Labels)
	}
	if c.Type.Category == "B" {
		return []string{"false", "true"}
	}
	for _, k := range t.Constraints {
		if k.Kind == "c" && slices.Equal(k.Columns, []string{c.Name}) && strings.Contains(k.Source, "ARRAY[") {
			return layout.Constants(k.Source)
		}
	}
	return add(s.constants(t.field(c.Name)), s.byDefault(t, c))
}

// byDefault returns a column's default, if that is a constant.
func (s *Schema) byDefault(t *Table, c *layout.Column) string {
	for _, w := range s.Program.Defaults(t.Relation).Writes {
		if terms := w.Values[c.Name]; len(terms) == 1 && terms[0].Kind == logic.Constant {
			return terms[0].Text
		}
	}
	return ""
}

// add appends the items that are not zero, and that list lacks.
func add[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if item != *new(T) && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
