package infer

import (
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/plain/tenancy"
)

// findUsers returns the column whose values are the users' ids. Its table is nil if the project has none.
func (r *reading) findUsers() (users column, err error) {
	if r.app.ByRole {
		users, r.app.UserID = r.byRole.key(), tenancy.Word
	}
	seen := r.app.ByRole
	for _, u := range r.uses {
		switch {
		case u.Holds == tenancy.Session:
			user := r.sessionUser(u.key().table)
			users = keyOf(user.table, user.Name)
			r.app.UserID = r.idKind(&use{columns: []column{users}})
			r.describeSession(u, user)
		case u.Holds != tenancy.User:
		case !seen:
			users, r.app.UserID, seen = u.key(), r.idKind(u), true
		case len(u.columns) > 0 && (r.idKind(u) != r.app.UserID || u.key().Column != users.Column):
			u.Holds = tenancy.Tenant // a second name of the user's, which is also theirs alone
		}
	}
	if r.stated.Users != "" {
		table := r.Find(r.stated.Users)
		switch {
		case table == nil:
			var known []string
			for _, other := range r.Relations {
				known = append(known, other.Short())
			}
			return users, fmt.Errorf("plain.users: %s", suggest.Unknown("table", r.stated.Users, known))
		case users.table != table && len(table.Key) != 1:
			return users, fmt.Errorf("plain.users: %s needs a primary key of one column", table.Short())
		case users.table != table:
			users = r.primary(table)
		}
	}
	if users.table == nil && !r.app.ByRole {
		i := slices.IndexFunc(r.Relations, func(t *layout.Relation) bool {
			return t.Table() && len(t.Key) == 1 && slices.Contains([]string{"user", "users", "app_user", "app_users"}, strings.ToLower(t.Name)) &&
				(!seen || r.idKind(&use{columns: []column{{t, t.Column(t.Key[0])}}}) == r.app.UserID)
		})
		if i >= 0 {
			users = r.primary(r.Relations[i])
		}
	}
	return users, nil
}

func (r *reading) primary(users *layout.Relation) column {
	key := column{users, users.Column(users.Key[0])}
	r.app.UserID = r.idKind(&use{columns: []column{key}})
	return key
}

// describeSession finds the functions that turn a session into its user, and how to make a session.
func (r *reading) describeSession(u *use, user column) {
	for _, f := range r.Functions {
		facts := r.program.Function(f)
		readsUser := func(t logic.Term) bool { return t.Relation == user.table && t.Name == user.Name }
		readsSession := func(t logic.Term) bool { return t.Kind == logic.Setting && strings.EqualFold(t.Name, u.Name) }
		elsewhere := func(t *layout.Relation) bool { return t != user.table && t != keyOf(user.table, user.Name).table }
		if len(f.Params) == 0 && !f.Set && f.Result == user.SQL && len(facts.Writes) == 0 && !slices.ContainsFunc(facts.Relations, elsewhere) &&
			slices.ContainsFunc(facts.Reads, readsUser) && slices.ContainsFunc(facts.Reads, readsSession) {
			r.app.Callers = append(r.app.Callers, f.Schema+"."+f.Name)
		}
	}
	if r.app.SignIn == "" {
		r.app.SignIn = fmt.Sprintf("insert into %s (%s) values ($1) returning %s as %s",
			user.table.Quoted(), layout.Quote(user.Name), layout.Quote(u.key().Name), layout.Quote(u.String()))
	}
}

// describeUsers says where the project's own users are, or else its tenants.
func (r *reading) describeUsers(users column) {
	var claims []string
	for i, u := range r.uses {
		if sql := r.claimOf(u, users); sql != "" {
			claims = append(claims, quote.SQL(r.app.Settings[i].Claim), sql)
		}
	}
	const directory = "select u.%s::text as id, %s::text as email, jsonb_strip_nulls(jsonb_build_object(%s)) as claims from %s u"
	if users.table != nil {
		email := "null"
		if i := slices.IndexFunc(users.table.Columns, func(c *layout.Column) bool {
			return c.Type.Category == "S" && slices.Contains([]string{"email", "email_address"}, strings.ToLower(c.Name))
		}); i >= 0 {
			r.app.Email = users.table.Columns[i].Name
			email = "u." + layout.Quote(r.app.Email)
		}
		if !r.app.TenantsOnly() {
			r.app.Users = users.named()
		}
		if r.app.Users != nil || r.app.Email != "" && len(claims) > 0 {
			r.app.Directory = fmt.Sprintf(directory, layout.Quote(users.Name), email, strings.Join(claims, ", "), users.table.SQL())
			return
		}
	}
	for i, u := range r.uses {
		if key := u.key(); r.app.TenantsOnly() && u.Holds == tenancy.Tenant && key.table != nil && r.app.Directory == "" {
			claim := quote.SQL(r.app.Settings[i].Claim) + ", u." + layout.Quote(key.Name)
			r.app.Directory = fmt.Sprintf(directory, layout.Quote(key.Name), "null", claim, key.table.SQL())
		}
	}
}

// claimOf returns SQL for the value that a setting has for the user u, or "" if no table says so.
func (r *reading) claimOf(setting *use, users column) string {
	if users.table == nil || setting.Holds != tenancy.Tenant && setting.Holds != tenancy.Other {
		return ""
	}
	holder := func(table *layout.Relation) string {
		i := slices.IndexFunc(table.Columns, func(c *layout.Column) bool {
			return strings.EqualFold(c.Name, setting.label()) || setting.Holds == tenancy.Other && strings.EqualFold("user_"+c.Name, setting.label()) ||
				slices.Contains(setting.columns, keyOf(table, c.Name))
		})
		if i < 0 {
			return ""
		}
		return layout.Quote(table.Columns[i].Name)
	}
	if name := holder(users.table); name != "" {
		return "u." + name
	}
	for _, k := range users.table.Children {
		if name := holder(k.Table); name != "" && len(k.Columns) == 1 && vocab.Membership(k.Table.Name) {
			return fmt.Sprintf("(select m.%s from %s m where m.%s = u.%s order by m::text limit 1)",
				name, k.Table.SQL(), layout.Quote(k.Columns[0]), layout.Quote(k.To[0]))
		}
	}
	return ""
}
