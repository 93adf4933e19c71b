package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/plain/tenancy"
)

// column is a column of a relation.
type column struct {
	table *layout.Relation
	*layout.Column
}

// use is all that the project's code does with one setting, or with one key of a setting that holds JSON.
type use struct {
	tenancy.Setting
	inPolicy  bool
	columns   []column // that it is compared with, each as the key that it refers to
	constants []string // that it is compared with
	opening   []string // those that let a request in, whoever sends it
	listed    bool
}

// reading is one inference.
type reading struct {
	*layout.Layout
	program *logic.Program
	stated  tenancy.Stated
	app     *tenancy.Application
	uses    []*use
	byRole  use // of current_user
}

// Identity fills in who a request of app acts as. l must have been read while app had no settings. earlier is nil when
// the project is first loaded, and afterwards what was known before the latest migrations.
func Identity(l *layout.Layout, stated tenancy.Stated, app, earlier *tenancy.Application) error {
	r := &reading{Layout: l, program: logic.New(l), stated: stated, app: app}
	r.readCode()
	app.ByRole = stated.User == tenancy.CurrentUser || stated.User == "" && len(r.byRole.columns) > 0
	if slices.ContainsFunc(l.Relations, func(t *layout.Relation) bool { return l.Reach(t.Guards()).Mentions("session_user") }) {
		app.Says = append(app.Says, "A policy reads session_user, which pgtrial cannot vary. It matches nobody here, whatever it does in production.")
	}
	for _, given := range []struct {
		name  string
		holds tenancy.Holds
	}{{stated.User, tenancy.User}, {stated.Tenant, tenancy.Tenant}} {
		if given.name != "" && given.name != tenancy.CurrentUser {
			r.use(tenancy.Split(given.name)).Holds = given.holds
		}
	}
	for _, u := range r.uses {
		if u.Holds == "" {
			u.Holds = r.holds(u)
		}
	}
	if err := r.holdToStated(earlier); err != nil {
		return err
	}
	r.uses = slices.DeleteFunc(r.uses, func(u *use) bool { return u.Holds == "" })
	users, err := r.findUsers()
	for _, u := range r.uses {
		app.Settings = append(app.Settings, r.describe(u))
	}
	r.describeUsers(users)
	return err
}

// holdToStated deals with policies that read another user or tenant than the stated one. In the project as it was given,
// that is a mistake in the settings if the stated one is not read at all. In a later migration it is the migration's
// mistake: the application does not send that setting, so the policy must not seem to work.
func (r *reading) holdToStated(earlier *tenancy.Application) error {
	for _, holds := range []tenancy.Holds{tenancy.User, tenancy.Tenant} {
		name := map[tenancy.Holds]string{tenancy.User: r.stated.User, tenancy.Tenant: r.stated.Tenant}[holds]
		if name == "" || name == tenancy.CurrentUser {
			continue
		}
		stated := r.use(tenancy.Split(name))
		for _, u := range r.uses {
			switch {
			case u == stated || u.Holds != holds || !u.inPolicy:
			case earlier == nil && !stated.inPolicy:
				return fmt.Errorf("plain.%s is %s, which no policy reads; they read %s", holds, name, u.Setting)
			case earlier != nil && !slices.ContainsFunc(earlier.Settings, func(s tenancy.Setting) bool { return s.String() == u.String() }):
				u.Holds = ""
				r.app.Says = append(r.app.Says, fmt.Sprintf("A policy reads %s, which no request sets, since plain.%s is %s.", u.Setting, holds, name))
			}
		}
	}
	return nil
}

func (r *reading) use(name string, path []string) *use {
	i := slices.IndexFunc(r.uses, func(u *use) bool { return u.Name == name && slices.Equal(u.Path, path) })
	if i < 0 {
		i, r.uses = len(r.uses), append(r.uses, &use{Setting: tenancy.Setting{Name: name, Path: path}})
	}
	return r.uses[i]
}

// useOf returns nil for a term that is no setting of the application's.
func (r *reading) useOf(t logic.Term) *use {
	name := strings.ToLower(t.Name)
	if _, fixed := r.app.Fixed[name]; t.Kind != logic.Setting || fixed || !tenancy.IsCustom(name) || slices.Contains(t.Path, "*") {
		return nil
	}
	return r.use(name, t.Path)
}

func (r *reading) readCode() {
	for _, table := range r.Relations {
		for _, p := range table.Policies {
			r.take(r.program.Policy(table, p), true)
			for _, b := range r.program.Branches(table, p) {
				r.noteOpening(&b.Facts)
			}
		}
		r.take(r.program.View(table), true)
	}
	for _, table := range r.Relations {
		r.take(r.program.Defaults(table), false)
		r.take(r.program.Triggers(table), false)
	}
	for _, f := range r.Functions {
		r.take(r.program.Function(f), false)
	}
	// A function that returns a whole document is read on the way to its keys.
	all := slices.Clone(r.uses)
	r.uses = slices.DeleteFunc(r.uses, func(u *use) bool {
		return slices.ContainsFunc(all, func(o *use) bool {
			return o.Name == u.Name && len(o.Path) > len(u.Path) && slices.Equal(o.Path[:len(u.Path)], u.Path)
		})
	})
}

func (r *reading) take(facts *logic.Facts, guards bool) {
	for _, t := range facts.Reads {
		if u := r.useOf(t); u != nil {
			u.inPolicy = u.inPolicy || guards
		}
	}
	for _, test := range facts.Tests {
		for _, sides := range [][2]logic.Term{{test.Left, test.Right}, {test.Right, test.Left}} {
			u, other := r.useOf(sides[0]), sides[1]
			if sides[0].Kind == logic.Role && guards {
				u = &r.byRole
			}
			switch {
			case u == nil:
			case other.Kind == logic.Constant && other.Text != "" && !slices.Contains(u.constants, other.Text):
				u.constants = append(u.constants, other.Text)
			case other.Kind == logic.Column && other.Path == nil && other.Relation.Column(other.Name) != nil:
				u.columns = append(u.columns, keyOf(other.Relation, other.Name))
				if !slices.Equal(other.Relation.Key, []string{other.Name}) && !slices.Contains(u.Columns, other.Name) {
					u.Columns = append(u.Columns, other.Name)
				}
			}
			if u != nil && test.Op == "contains" && test.Left.Kind == logic.Setting {
				u.listed = true
			}
		}
	}
}

// noteOpening notes the values with which a branch of a policy holds for any row.
func (r *reading) noteOpening(branch *logic.Facts) {
	if slices.ContainsFunc(branch.Reads, func(t logic.Term) bool { return t.Kind == logic.Column }) {
		return
	}
	for _, test := range branch.Tests {
		if u := r.useOf(test.Left); u != nil && test.Right.Kind == logic.Constant && !test.Negated {
			u.opening = append(u.opening, test.Right.Text)
		}
	}
}

// keyOf follows a column's foreign keys to their end.
func keyOf(table *layout.Relation, name string) column {
	for range 5 {
		key, to := table.Reference(name)
		if key == nil {
			break
		}
		table, name = key.Target, to
	}
	return column{table, table.Column(name)}
}

func (c column) unique() bool {
	return slices.ContainsFunc(slices.Concat(c.table.Constraints, c.table.Indexes), func(k *layout.Constraint) bool {
		return (k.Kind == "p" || k.Kind == "u") && slices.Equal(k.Columns, []string{c.Name})
	})
}

func (c column) named() *tenancy.Column {
	return &tenancy.Column{Schema: c.table.Schema, Table: c.table.Name, Name: c.Name}
}

// key returns the unique column that a setting is most often compared with. Its table is nil if there is none.
func (u *use) key() (best column) {
	count := map[*layout.Column]int{}
	for _, c := range u.columns {
		if c.table.Table() && c.unique() {
			if count[c.Column]++; count[c.Column] > count[best.Column] {
				best = c
			}
		}
	}
	return best
}

// label is the part of a setting's name that says what it holds.
func (u *use) label() string {
	if len(u.Path) > 0 {
		return u.Path[len(u.Path)-1]
	}
	_, rest, _ := strings.Cut(u.Name, ".")
	rest = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(rest, "jwt."), "claims."), "claim.")
	return strings.TrimPrefix(strings.ReplaceAll(rest, ".", "_"), "current_")
}

func isPerson(table *layout.Relation) bool {
	return table != nil && (vocab.Person(table.Name) && !isTenant(table.Name) ||
		slices.ContainsFunc(table.Columns, func(c *layout.Column) bool { return named(c.Name, "password") }))
}

func isTenant(name string) bool {
	return named(name, "tenant", "org", "organization", "organisation", "workspace", "company", "team")
}

// holds decides what a setting is for. It is "" for one that requests need not send.
func (r *reading) holds(u *use) tenancy.Holds {
	label, key := u.label(), u.key()
	labelled := slices.ContainsFunc(u.columns, func(c column) bool { return c.Type.Labels != nil || c.Type.Category == "B" })
	holds := tenancy.Other
	switch {
	case named(label, "session", "token", "sid") && key.table != nil && !isPerson(key.table) && r.sessionUser(key.table).table != nil:
		return tenancy.Session
	case labelled || named(label, "role", "permission", "scope", "is", "bypass", "level", "admin", "superadmin", "type"):
	case strings.HasSuffix(label, "email"):
		holds = tenancy.Email
	case isTenant(label):
		holds = tenancy.Tenant
	case named(label, "user", "uid", "sub", "username", "actor") || isPerson(key.table):
		holds = tenancy.User
	case len(u.columns) > 0 && u.inPolicy:
		holds = tenancy.Tenant
	}
	optional := regexp.MustCompile(regexp.QuoteMeta(u.Name) + `'(::text)?\s*,\s*('t|true)`).MatchString(r.sources(u.Name))
	if holds == tenancy.Other && (!u.inPolicy || optional && u.constants == nil && u.columns == nil) {
		return ""
	}
	return holds
}

// sessionUser returns the column of a table of sessions that refers to the user. Its table is nil if there is none.
func (r *reading) sessionUser(sessions *layout.Relation) column {
	for _, k := range sessions.Foreign {
		if len(k.Columns) == 1 && (isPerson(k.Target) || k.Target == r.Find(r.stated.Users)) {
			return column{sessions, sessions.Column(k.Columns[0])}
		}
	}
	return column{}
}

func (r *reading) describe(u *use) tenancy.Setting {
	s := u.Setting
	switch s.Claim = strings.ToLower(notInClaim.ReplaceAllString(u.label(), "_")); u.Holds {
	case tenancy.User:
		s.Claim = tenancy.SubjectClaim
	case tenancy.Email:
		s.Claim = tenancy.EmailClaim
	case tenancy.Session:
		s.Claim = tenancy.SessionClaim
	default:
		if slices.Contains(reservedClaims, s.Claim) {
			s.Claim = "app_" + s.Claim
		}
	}
	switch u.Holds {
	case tenancy.Tenant:
		if s.ID = r.idKind(u); u.key().table != nil {
			s.Key = u.key().named()
		}
	case tenancy.Other:
		s.Usual = cmp.Or(r.app.Defaults[u.Name], u.usual())
	}
	if u.listed && len(u.Path) == 0 {
		s.List = r.listForm(u.Name)
	}
	return s
}

var notInClaim = regexp.MustCompile(`\W+`)

// reservedClaims have a meaning of their own in a token.
var reservedClaims = []string{
	tenancy.SubjectClaim, tenancy.EmailClaim, tenancy.RoleClaim, tenancy.SessionClaim, tenancy.GivenClaim,
	"aud", "iss", "exp", "iat", "amr", "aal",
}

// usual returns the value of a role or a switch for a user with no privilege.
func (u *use) usual() string {
	labels := slices.Clone(u.constants)
	for _, c := range u.columns {
		labels = append(labels, c.Type.Labels...)
	}
	for _, pair := range [][2]string{{"false", "true"}, {"f", "t"}, {"off", "on"}, {"no", "yes"}, {"0", "1"}} {
		among := func(list []string, word string) bool {
			return slices.ContainsFunc(list, func(label string) bool { return strings.EqualFold(label, word) })
		}
		switch {
		case among(u.opening, pair[0]): // as in app.rls = 'off'
			return pair[1]
		case among(labels, pair[0]) || among(labels, pair[1]) || pair[0] == "0" && labels != nil && strings.Trim(labels[0], "0123456789") == "":
			return pair[0]
		}
	}
	if labels == nil {
		return ""
	} else if !named(u.label(), "role", "type") {
		return "none"
	}
	labels = slices.DeleteFunc(labels, func(label string) bool {
		return slices.Contains(u.opening, label) || vocab.Rank(label) >= vocab.ManagerRank || (Role{Name: label}).operates()
	})
	if len(labels) == 0 {
		return "user"
	}
	return slices.MinFunc(labels, func(a, b string) int {
		return cmp.Or(prefer(!vocab.ReadOnly(a), !vocab.ReadOnly(b)), vocab.Rank(a)-vocab.Rank(b))
	})
}

// idKind goes by the columns that a setting is compared with, or else by those of its name.
func (r *reading) idKind(u *use) (kind tenancy.IDKind) {
	columns := u.columns
	for _, table := range r.Relations {
		for _, c := range table.Columns {
			if words := strings.Join(vocab.Tokens(c.Name), " "); u.columns == nil &&
				strings.TrimSuffix(words, " id") == strings.TrimSuffix(strings.Join(vocab.Tokens(u.label()), " "), " id") {
				columns = append(columns, column{table, c})
			}
		}
	}
	for _, c := range columns {
		element := cmp.Or(c.Type.Element, c.Column)
		const uuidModifier = 36 + 4
		switch {
		case element.Type.Name == "uuid":
			return ""
		case element.Type.Name == "int2":
			return tenancy.SmallNumber
		case element.Type.Category == "N":
			kind = tenancy.Number
		case kind == "" && element.Modifier > 0 && element.Modifier < uuidModifier:
			kind = tenancy.Word
		}
	}
	return kind
}

// sources returns the policies and functions that mention a setting.
func (r *reading) sources(name string) (text string) {
	take := func(c *layout.Code) {
		if source := strings.ToLower(c.Source); strings.Contains(source, name) {
			text += source + "\n"
		}
	}
	for _, table := range r.Relations {
		take(table.Guards())
	}
	for _, f := range r.Functions {
		take(&f.Code)
	}
	return text
}

func (r *reading) listForm(name string) tenancy.ListForm {
	switch source := r.sources(name); {
	case strings.Contains(source, "string_to_") || strings.Contains(source, "regexp_split"):
		return tenancy.Commas
	case strings.Contains(source, "json"):
		return ""
	}
	return tenancy.Array
}

// Says returns a sentence for each thing that is known of who a request acts as.
func Says(a *tenancy.Application) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	of := func(c *tenancy.Column) string {
		if c == nil {
			return ""
		}
		return fmt.Sprintf(" (%s.%s)", strings.TrimPrefix(c.Relation(), "public."), c.Name)
	}
	if a.ByRole {
		say("The user is current_user%s, so each is a role that is a member of %s.", of(a.Users), a.Role)
	}
	for _, s := range a.Settings {
		switch s.Holds {
		case tenancy.User:
			say("The user is in the setting %s%s.", s, of(a.Users))
		case tenancy.Email:
			say("The user's email is in the setting %s.", s)
		case tenancy.Tenant:
			say("The tenant is in the setting %s%s.", s, of(s.Key))
		case tenancy.Session:
			say("The setting %s names a session of the user%s.", s, of(a.Users))
		case tenancy.Other:
			say("The setting %s is taken for a privilege that the application gives. For ordinary users it is %q.", s, s.Usual)
		}
	}
	for _, s := range a.Settings {
		if usual := a.Defaults[s.Name]; usual != "" && s.Holds != tenancy.Other {
			say("A request that does not set %s has its default, %q, and so acts as that %s.", s.Name, usual, s.Holds)
		}
	}
	if a.SignIn != "" {
		say("A user is signed in by: %s", strings.Join(strings.Fields(a.SignIn), " "))
	}
	if !a.KnowsUsers() && !a.Has(tenancy.Tenant) {
		say("No policy reads a user or a tenant, so the database takes all requests to be alike. plain.user or plain.tenant names the setting.")
	}
	return sentences
}
