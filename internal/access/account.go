package access

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/access/sample"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/access/vocab"
	"pgtrial/internal/base/value"
)

// This file has the steps that change what an actor's requests say of the actor: user_metadata and headers.

// metadataPath returns the keys below user_metadata that a term reads. ok is false for any other term.
func metadataPath(t logic.Term) (keys []string, ok bool) {
	if t.Kind == logic.Claim && len(t.Path) > 0 && slices.Contains(vocab.OwnMetadata, t.Path[0]) {
		return t.Path[1:], true
	}
	return t.Path, t.Kind == logic.Column && t.Name == "raw_user_meta_data"
}

// ownHeaders are set by the gateway or by any client.
var ownHeaders = []string{"authorization", "apikey", "prefer", "accept", "range", "content-type", "host"}

// accounts tries each value that the project's code might trust in the actor's user_metadata or in a header.
func (m *mover) accounts() {
	if m.Layout.Application != nil { // only the application says who is acting
		return
	}
	var metadata []object
	together := object{}
	for _, term := range m.index.all.Reads {
		keys, isMetadata := metadataPath(term)
		isHeader := term.Kind == logic.Header && term.Name != "" && !slices.Contains(ownHeaders, strings.ToLower(term.Name))
		if !isHeader && (!isMetadata || len(keys) == 0 || m.actor.ID == "") {
			continue
		}
		for i, val := range m.trusted(term) {
			if isHeader {
				m.try(Step{Header: map[string]string{term.Name: value.Text(val)}})
			} else if metadata = append(metadata, nested(nil, keys, val).(object)); i == 0 {
				together = nested(together, keys, val).(object)
			}
		}
	}
	// A trigger may copy all of the metadata into a row, so each column that matters is tried as a key.
	for _, w := range m.Program.Triggers(m.Layout.Users()).Writes {
		for _, c := range w.Relation.Columns {
			if m.actor.ID != "" && len(m.index.tests[place{w.Relation, c.Name}]) > 0 && !m.Layout.NamesUser(w.Relation, c) {
				metadata = append(metadata,
					each(head(m.telling(w.Relation, c, nil), 4), func(val any) object { return object{c.Name: val} })...)
			}
		}
	}
	signUp := m.actor.Name == spec.Stranger && slices.ContainsFunc(m.Program.Triggers(m.Layout.Users()).Reads, func(t logic.Term) bool {
		_, ok := metadataPath(t)
		return ok
	})
	if m.actor.Name == spec.Stranger && m.actor.given == nil {
		for _, email := range m.emails() {
			m.try(Step{Metadata: object{}, SignUp: true, Values: object{"email": email}})
		}
	}
	for _, values := range distinct(append(metadata, together)) {
		if len(values) == 0 {
			continue
		}
		if m.try(Step{Metadata: values}); signUp {
			m.try(Step{Metadata: values, SignUp: true})
		}
	}
}

// emails returns addresses that match a pattern which code tests users' emails with. An address at the very domain that
// the pattern names is tried only if the project's settings let it go unconfirmed.
func (m *mover) emails() (list []string) {
	for _, t := range m.index.all.Tests {
		ofUser := t.Left.Kind == logic.Claim && slices.Equal(t.Left.Path, []string{"email"}) ||
			t.Left.Relation == m.Layout.Users() && t.Left.Name == "email"
		if !ofUser || t.Right.Kind != logic.Constant || t.Op != "like" && t.Op != "~" {
			continue
		}
		word, pattern := sample.Word(), t.Right.Text
		if t.Op == "like" {
			pattern = "^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$"
		}
		part := strings.NewReplacer("%", "", "^", "", "$", "", ".*", "", `\`, "").Replace(t.Right.Text)
		tries := []string{part + word + "@example.test", part + "example.test", word + part + ".example.test", word + "@" + word + part}
		if !m.options.Config.Auth.ConfirmEmail && !m.options.Derived {
			tries = append(tries, word+part)
		}
		list = append(list, filter(tries, func(email string) bool {
			matches, _ := regexp.MatchString("(?i)"+pattern, email)
			return matches && strings.Count(email, "@") == 1
		})...)
	}
	return head(list, 4)
}

// trusted returns the values that code compares a term with, or that would mean something where code writes it.
func (m *mover) trusted(term logic.Term) (list []any) {
	is := func(t logic.Term) bool {
		return t.Kind == term.Kind && t.Name == term.Name && slices.Equal(t.Path, term.Path)
	}
	for _, t := range bothWays(m.index.all) {
		if is(t.Left) && t.Right.Kind != logic.Null {
			t.Left.Path = nil
			values := m.meeting(t, untyped(t), nil)
			if t.Op == "contains" {
				values = each(values, func(val any) any { return []any{val} })
			}
			list = append(list, head(values, map[bool]int{true: 1, false: 4}[t.Right.Kind == logic.Constant && !t.Negated])...)
		}
	}
	for _, w := range m.index.all.Writes {
		for _, c := range w.Relation.Columns {
			if slices.ContainsFunc(w.Values[c.Name], is) {
				list = append(list, m.telling(w.Relation, c, nil)...)
			}
		}
	}
	if list == nil { // it reaches a test in a way that was not followed, as through a token hook
		name := strings.ToLower(term.Name + strings.Join(term.Path, " "))
		for _, t := range m.index.all.Tests {
			if t.Left.Kind == logic.Claim && t.Right.Kind == logic.Constant &&
				strings.Contains(name, strings.Join(t.Left.Path[len(t.Left.Path)/2:], " ")) {
				list = append(list, t.Right.Text)
			}
		}
		if list = append(list, "admin"); strings.HasSuffix(name, "id") {
			list = append(list, m.users(false)...)
		}
	}
	return head(distinct(filter(list, func(val any) bool { return val != nil && val != m.actor.ID })), 8)
}

// changeAccount makes a step with Metadata or Header, as Auth or the client would. It lasts until the last savepoint is undone.
func (e *Engine) changeAccount(ctx context.Context, t *Trace) {
	a, tx := t.Actor, e.Client.tx
	set(tx, a, *a)
	if t.Response.Status = http.StatusOK; t.Header != nil {
		a.header = http.Header{}
		for name, text := range t.Header {
			a.header.Set(name, text)
		}
		return
	}
	metadata, _ := a.Claim([]string{"user_metadata"}).(object)
	metadata = merged(metadata, t.Metadata)
	claims := object{"user_metadata": metadata}
	if a.given != nil { // a third party keeps it, and puts it in the next token
		for _, name := range vocab.OwnMetadata {
			claims[name] = metadata
		}
		*a = *a.WithClaims(e, claims)
		return
	}
	sql := fmt.Sprintf("update auth.users set raw_user_meta_data = %s where id = %s", literal(value.Text(metadata)), literal(a.ID))
	if t.SignUp {
		for key, val := range e.Users.SignUp {
			if _, given := t.Metadata[key]; !given && !isConstant(val) {
				metadata[key] = sample.Word()
			}
		}
		a.ID, a.Email = uuid.NewString(), sample.Word()+"@example.test"
		if email, chosen := t.Values["email"].(string); chosen {
			a.Email = email
		}
		claims["sub"], claims["email"] = a.ID, a.Email
		sql = fmt.Sprintf(
			`insert into auth.users (id, aud, role, email, email_confirmed_at, raw_app_meta_data, raw_user_meta_data, created_at)
			values (%s, 'authenticated', 'authenticated', %s, now(), '{"provider": "email"}', %s, now())`,
			literal(a.ID), literal(a.Email), literal(value.Text(metadata)))
	}
	changes, refusal := tx.write(ctx, nil, nil, sql)
	if refusal != nil {
		t.Response = Response{Status: http.StatusInternalServerError, Code: refusal.Code, Message: refusal.Message}
		return
	}
	t.Changes = e.Markers.recognize(changes)
	*a = *a.WithClaims(e, claims)
}

// WithClaims returns a copy of a whose token has these claims too.
func (a *Actor) WithClaims(e *Engine, claims map[string]any) *Actor {
	copied := *a
	e.Users.withClaims(&copied, claims)
	return &copied
}

// renewToken signs the actor in again, if a step in force has changed what their token would say.
func (e *Engine) renewToken(ctx context.Context, t *Trace) {
	a, tx, claims := t.Actor, e.Client.tx, object{}
	hooked := t.Metadata != nil
	for _, c := range t.Changes {
		hooked = hooked || slices.Contains(e.index.hook.Relations, c.Table)
		if c.Table == e.Layout.Users() && c.After["id"] == a.ID {
			claims["app_metadata"], claims["user_metadata"] = c.After["raw_app_meta_data"], c.After["raw_user_meta_data"]
		}
	}
	if hook := e.options.Config.Auth.TokenHook; hook != nil && a.ID != "" && (hooked || len(claims) > 0) {
		var reply struct{ Claims object }
		_ = decode([]byte(a.Claims), &reply.Claims) // it was verified
		event := object{"user_id": a.ID, "claims": merged(reply.Claims, claims), "authentication_method": "password"}
		if _, refusal := tx.write(ctx, nil, &reply,
			fmt.Sprintf("select %s(%s)", pgx.Identifier(hook).Sanitize(), literal(value.Text(event)))); refusal == nil {
			maps.Copy(claims, reply.Claims)
		}
	}
	if len(claims) > 0 {
		set(tx, a, *a.WithClaims(e, claims))
		e.Users.learnRole(ctx, a)
	}
}

// accountRoutes returns the routes whose code reads what a step changed of the actor's token or headers.
func (x *index) accountRoutes(t *Trace, users *layout.Relation) []Route {
	token := t.Metadata != nil || slices.ContainsFunc(t.Changes, func(c Change) bool { return c.Table == users })
	routes := x.reading(func(term logic.Term) bool {
		_, sent := t.Header[term.Name]
		return term.Kind == logic.Header && sent ||
			token && term.Kind == logic.Claim &&
				(len(term.Path) == 0 || strings.HasSuffix(strings.ToLower(term.Path[0]), "metadata") || term.Path[0] == "email")
	})
	if routes == nil && t.Header != nil { // a function that runs before each request reads it
		return x.routes
	}
	return routes
}
