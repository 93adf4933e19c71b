package layout

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/plain/tenancy"
)

// UserRole is the role of a signed-in user's requests.
func (s Served) UserRole() string {
	if s.Application != nil {
		return s.Application.Role
	}
	return "authenticated"
}

// VisitorRole is the role of a request by nobody.
func (s Served) VisitorRole() string {
	if s.Application != nil {
		return s.Application.VisitorRole
	}
	return "anon"
}

// ClientRoles returns both of those, once each.
func (s Served) ClientRoles() []string {
	return slices.Compact([]string{s.VisitorRole(), s.UserRole()})
}

// SearchPath is what the names in a project's code resolve against.
func (s Served) SearchPath() string {
	if s.Application != nil {
		return s.Application.SearchPath
	}
	return "public, extensions"
}

// IsUserID reports whether a column is the key of a plain project's table of users.
func (s Served) IsUserID(r *Relation, column string) bool {
	app := s.Application
	return app != nil && app.Users != nil && *app.Users == tenancy.Column{Schema: r.Schema, Table: r.Name, Name: column}
}

// markDirect adapts the layout to an application that sends SQL, which can call a function whose parameters have no names.
func (l *Layout) markDirect() {
	for _, r := range l.Relations {
		r.BySQL = true
		for _, c := range r.Columns {
			c.FromUID = l.callerPattern().MatchString(c.DefaultSQL)
		}
	}
	for _, f := range l.Functions {
		f.BySQL = true
		for i, p := range f.Params {
			if p.Name == "" {
				p.Name = fmt.Sprint("$", i+1)
			}
		}
	}
}

// callerPattern matches SQL that asks for the user's id, on plain PostgreSQL.
func (l *Layout) callerPattern() *regexp.Regexp {
	if l.caller == nil {
		ways := []string{`[^\s\S]`}
		if l.Application.ByRole {
			ways = append(ways, `\bcurrent_user\b`)
		}
		for _, name := range l.Application.Callers {
			ways = append(ways, regexp.QuoteMeta(name+"()"))
		}
		for _, s := range l.Application.Settings {
			if s.Holds == tenancy.User && len(s.Path) == 0 {
				ways = append(ways, regexp.QuoteMeta("'"+s.Name+"'"))
			}
		}
		l.caller = regexp.MustCompile("(?i)" + strings.Join(ways, "|"))
	}
	return l.caller
}
