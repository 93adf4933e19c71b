package mutant

import (
	"slices"
	"strings"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/plain/tenancy"
)

// This file has what differs for a project on plain PostgreSQL.

// clientRoles are those that requests run as.
func (s *Schema) clientRoles() []string {
	if s.app == nil {
		return []string{"anon", "authenticated"}
	}
	return slices.Compact([]string{s.app.VisitorRole, s.app.Role})
}

// localize puts the application's roles in place of Supabase's, in SQL of ours.
func (s *Schema) localize(sql string) string {
	if s.app == nil {
		return sql
	}
	user := ident(s.app.Role)
	return strings.NewReplacer(" to anon, authenticated", " to "+ident(s.app.VisitorRole)+", "+user, " to authenticated", " to "+user).Replace(sql)
}

// unidentified is a condition that holds if a request does not say who it is for. It is "" if no setting says that.
func (s *Schema) unidentified() string {
	i := slices.IndexFunc(s.app.Settings, func(setting tenancy.Setting) bool { return setting.Holds != tenancy.Other })
	if i < 0 {
		return ""
	}
	return "coalesce(current_setting(" + quote.SQL(s.app.Settings[i].Name) + ", true), '') in ('', '{}')"
}

// settingMutants returns, by kind, ways to get a policy's test of a setting wrong.
func (s *Schema) settingMutants() map[string]func(test string) string {
	nobody := s.unidentified()
	if nobody == "" {
		return nil
	}
	unlessOpen := func(change func(string) string) func(string) string {
		return func(test string) string {
			if test == "" || test == "true" {
				return test
			}
			return change(test)
		}
	}
	return map[string]func(string) string{
		"signed-in":       unlessOpen(func(string) string { return "not " + nobody }),
		"open-when-unset": unlessOpen(func(test string) string { return "case when " + nobody + " then true else " + test + " end" }),
	}
}
