package audit

import (
	"fmt"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/plain/tenancy"
)

// localize puts a candidate, which is written with Supabase's roles and functions, in a plain application's own terms.
func (x *fixer) localize(sql string) string {
	app := x.Layout.Application
	if app == nil {
		return sql
	}
	user := layout.Quote(app.Role)
	clients := strings.Join(present(layout.Quote(app.VisitorRole), user), ", ")
	pairs := []string{
		"anon, authenticated", clients, "authenticated, service_role", user, " to authenticated", " to " + user,
		"current_user = 'authenticated'", "current_user = " + quote.SQL(app.Role),
	}
	if app.VisitorRole != app.Role {
		pairs = append(pairs, " anon;", " "+layout.Quote(app.VisitorRole)+";")
	}
	id := ""
	for _, s := range app.Settings {
		if s.List == "" {
			pairs = append(pairs, "auth.jwt() #>> "+quote.SQL("{"+s.Claim+"}"), settingSQL(s))
		}
		if s.Holds == tenancy.User {
			id = settingSQL(s) + "::" + map[tenancy.IDKind]string{"": "uuid", tenancy.Word: "text"}[app.UserID]
		}
	}
	switch {
	case app.ByRole:
		id = "current_user"
	case app.Callers != nil:
		id = layout.Quote(strings.SplitN(app.Callers[0], ".", 2)...) + "()"
	case strings.HasSuffix(id, "::"):
		id += "bigint"
	}
	if id != "" {
		pairs = append(pairs, "auth.uid()", id)
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}

// settingSQL is a setting's text, or null if it is missing or empty.
func settingSQL(s tenancy.Setting) string {
	sql := fmt.Sprintf("nullif(current_setting(%s, true), '')", quote.SQL(s.Name))
	if len(s.Path) > 0 {
		return fmt.Sprintf("(%s::jsonb #>> %s)", sql, quote.SQL("{"+strings.Join(s.Path, ",")+"}"))
	}
	return sql
}

// forceRLS binds a role to the policies of the tables that it owns.
func (x *fixer) forceRLS() string {
	var lines []string
	for _, r := range x.Layout.Relations {
		if r.Unbound {
			lines = append(lines, "alter table "+r.Quoted()+" force row level security;")
		}
	}
	return strings.Join(lines, "\n")
}
