package logic

import (
	"slices"
	"strings"

	"pgtrial/internal/plain/tenancy"
)

// This file reads who a request acts as on plain PostgreSQL, as the claims that its settings stand for.

func claim(name string) value { return of(Term{Kind: Claim, Path: []string{name}}) }

// setting is the value of current_setting(name).
func (r *reader) setting(name string) value {
	app := r.layout.Application
	if app == nil || name == "role" {
		return setting(name)
	}
	var whole value
	for _, s := range app.Settings {
		if strings.EqualFold(s.Name, name) {
			whole = placed(whole, s.Path, claim(s.Claim))
		}
	}
	if fixed, ok := app.Fixed[strings.ToLower(name)]; ok {
		return constant(fixed)
	} else if whole.empty() {
		return of(Term{Kind: Setting, Name: name})
	}
	return whole
}

// placed returns a JSON document with v below some keys.
func placed(document value, path []string, v value) value {
	if len(path) == 0 {
		return v
	}
	i := slices.IndexFunc(document.fields, func(f field) bool { return f.name == path[0] })
	if i < 0 {
		i, document.fields = len(document.fields), append(document.fields, field{name: path[0]})
	}
	document.fields[i].value = placed(document.fields[i].value, path[1:], v)
	return document
}

// currentUser is the value of current_user.
func (r *reader) currentUser() value {
	if app := r.layout.Application; app != nil && app.ByRole {
		return r.read(claim(tenancy.SubjectClaim))
	}
	return of(Term{Kind: Role})
}

// isCaller reports whether a call of a function gives the user's id, which it looks up by a session.
func (r *reader) isCaller(schema, name string) bool {
	return slices.ContainsFunc(r.layout.Application.Callers, func(caller string) bool {
		return caller == schema+"."+name || schema == "" && strings.HasSuffix(caller, "."+name)
	})
}
