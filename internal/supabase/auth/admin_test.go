package auth_test

import (
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

const someID = "11111111-1111-4111-8111-111111111111"

func TestAdminCreatesUsers(t *testing.T) {
	s := start(t, "", "")
	create := func(body string) reply { return s.admin("POST /admin/users", body) }
	create(credentials("Ann", `"password":"x"`)).ok("email", "ann@x.test", "role", "authenticated", "email_confirmed_at", absent)
	s.do(passwordGrant, "", credentials("ann", `"password":"x"`)).fails(400, "email_not_confirmed")

	hash, err := bcrypt.GenerateFromPassword([]byte("secret1"), bcrypt.MinCost)
	s.must(err)
	create(`{"email":"bob@x.test","email_confirm":true,"role":"editor","id":"` + someID + `","password_hash":"` + string(hash) +
		`","app_metadata":{"plan":"pro"},"user_metadata":{"a":1}}`).ok()
	s.signIn("bob").ok("claims.sub", someID, "claims.role", "editor", "claims.user_metadata", `{"a":1,"email_verified":true}`,
		"claims.app_metadata", `{"plan":"pro","provider":"email","providers":["email"]}`)

	create(`{"email":"random@x.test","email_confirm":true}`).ok()
	s.do(passwordGrant, "", `{"email":"random@x.test"}`).fails(400, "invalid_credentials")
	create(credentials("banned", `"ban_duration":"24h"`)).ok("banned_until", present)

	create(credentials("ANN")).fails(422, "email_exists")
	create(credentials("new", `"id":"`+someID+`"`)).is(500, "message", "Database error creating new user")
	create(`{"email":"new@x.test","password_hash":"x"}`).is(500, "message", "Error creating user")
	for _, member := range []string{
		`"email":""`, `"email":"new"`, `"id":"1"`, `"id":"00000000-0000-0000-0000-000000000000"`,
		`"ban_duration":"1 day"`, `"password_hash":"x"`, `"password":"` + strings.Repeat("x", 73) + `"`,
	} {
		create(credentials("new", member)).fails(400, "validation_failed")
	}
}

func TestAdminListsUsers(t *testing.T) {
	s := start(t, "", "")
	s.admin("GET /admin/users", "").ok("users", "[]", "aud", "authenticated").header("X-Total-Count", "0")
	for _, name := range []string{"ann", "bob", "cat"} {
		s.admin("POST /admin/users", credentials(name)).ok()
	}
	for _, c := range []struct{ query, first, total, link string }{
		{"page=&per_page=", "cat@x.test", "3", `</admin/users?page=1&per_page=>; rel="last"`},
		{"per_page=2", "cat@x.test", "3", `</admin/users?page=2&per_page=2>; rel="next", </admin/users?page=2&per_page=2>; rel="last"`},
		{"per_page=2&page=2", "ann@x.test", "3", `</admin/users?page=2&per_page=2>; rel="last"`},
		{"page=18446744073709551615", absent, "3", `</admin/users?page=1>; rel="last"`},
		{"sort=created_at+asc", "ann@x.test", "3", `</admin/users?page=1&sort=created_at+asc>; rel="last"`},
		{"filter=bob", "bob@x.test", "1", `</admin/users?page=1&filter=bob>; rel="last"`},
	} {
		s.admin("GET /admin/users?"+c.query, "").ok("users.0.email", c.first).header("X-Total-Count", c.total).header("Link", c.link)
	}
	for _, query := range []string{"page=x", "per_page=-1", "per_page=0", "sort=email", "sort=created_at+desc,1"} {
		s.admin("GET /admin/users?"+query, "").fails(400, "validation_failed")
	}
}

func TestAdminUpdatesUsers(t *testing.T) {
	s := start(t, "", "")
	session := s.signUp("ann")
	path := " /admin/users/" + session.get("user.id")
	s.admin("PUT"+path, `{"email":"Anna@x.test","role":"editor","app_metadata":{"plan":"pro"},"user_metadata":{"a":1}}`).ok()
	s.admin("GET"+path, "").ok("email", "anna@x.test", "identities.0.email", "anna@x.test", "user_metadata.a", "1")
	s.refresh(session).ok("claims.role", "editor", "claims.app_metadata.plan", "pro")

	s.admin("PUT"+path, `{"ban_duration":"1h"}`).ok()
	s.signIn("anna").fails(400, "user_banned")
	s.admin("PUT"+path, `{"ban_duration":"none"}`).ok("banned_until", absent)

	s.admin("PUT"+path, `{"password":"x"}`).fails(422, "weak_password")
	s.admin("PUT"+path, `{"password":"secret2"}`).ok()
	s.getUser(session).fails(403, "session_not_found")
}

func TestAdminDeletesUsers(t *testing.T) {
	s := start(t, "", "create table notes (author uuid references auth.users)")
	session := s.signUp("ann")
	path := " /admin/users/" + session.get("user.id")
	s.exec("insert into notes select id from auth.users")
	s.admin("DELETE"+path, "").is(500, "code", "unexpected_failure", "message", "Database error deleting user")
	s.getUser(session).ok()

	s.admin("DELETE"+path, `{"should_soft_delete":true}`).ok()
	if got := s.admin("GET"+path, "").ok("deleted_at", present, "user_metadata", "{}"); strings.Contains(got.Body.String(), "ann@") {
		t.Errorf("the address is still there: %s", got.Body)
	}
	s.signIn("ann").fails(400, "invalid_credentials")
	s.refresh(session).fails(400, "refresh_token_not_found")

	s.exec("delete from notes")
	if got := s.admin("DELETE"+path, "").ok(); got.Body.String() != "{}" {
		t.Errorf("got %s", got.Body)
	}
	s.admin("DELETE"+path, "").fails(404, "user_not_found")
	s.admin("DELETE /admin/users/ann", "").fails(404, "validation_failed")
}
