package auth_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"pgtrial/internal/supabase/project"
)

func TestSeededUsersSignInAsOnSupabase(t *testing.T) {
	s := start(t, "", `
		insert into auth.users (instance_id, id, aud, role, email, encrypted_password, email_confirmed_at, created_at, updated_at,
			confirmation_token, recovery_token, email_change, email_change_token_new)
		select '00000000-0000-0000-0000-000000000000', gen_random_uuid(), 'authenticated', 'authenticated', name || '@x.test',
			extensions.crypt('secret1', extensions.gen_salt('bf')), now(), now(), now(), '', '', '', ''
		from unnest('{Ann,banned,unconfirmed,no-password,no-instance,null-token,plain-text}'::text[]) name;
		update auth.users set banned_until = now() + '1 day' where email like 'banned@%';
		update auth.users set email_confirmed_at = null where email like 'unconfirmed@%';
		update auth.users set encrypted_password = null where email like 'no-password@%';
		update auth.users set instance_id = null where email like 'no-instance@%';
		update auth.users set confirmation_token = null where email like 'null-token@%';
		update auth.users set encrypted_password = 'secret1' where email like 'plain-text@%';`)
	s.signIn("aNN").ok("claims.email", "Ann@x.test", "claims.app_metadata", "{}", "user.identities", "[]", "weak_password", "null")
	s.with(func(c *project.Auth) { c.MinPasswordLength = 9 }).signIn("ann").ok("weak_password.reasons", `["length"]`)
	for _, c := range []struct {
		body   string
		status int
		code   string
	}{
		{credentials("ann", `"password":"wrong"`), 400, "invalid_credentials"},
		{credentials("nobody"), 400, "invalid_credentials"},
		{credentials("' or true --"), 400, "invalid_credentials"},
		{credentials("no-password", `"password":""`), 400, "invalid_credentials"},
		{credentials("no-instance"), 400, "invalid_credentials"},
		{credentials("banned"), 400, "user_banned"},
		{credentials("unconfirmed"), 400, "email_not_confirmed"},
		{credentials("null-token"), 500, "unexpected_failure"},
		{credentials("plain-text"), 500, "unexpected_failure"},
		{credentials(`\u0000`), 500, "unexpected_failure"},
		{`{}`, 400, "validation_failed"},
	} {
		s.do(passwordGrant, "", c.body).fails(c.status, c.code)
	}
	s.do("POST /token?grant_type=magic", "", credentials("ann")).fails(400, "invalid_credentials")
	s.with(func(c *project.Auth) { c.EmailSignup = false }).signIn("ann").fails(422, "email_provider_disabled")
}

func TestRefreshRotatesAndCatchesReuse(t *testing.T) {
	s := start(t, "[auth]\nrefresh_token_reuse_interval = 3600", "")
	const age = "update auth.refresh_tokens set updated_at = now() - interval '1 day'"
	first := s.signUp("ann")
	second := s.refresh(first).ok("claims.session_id", first.get("claims.session_id"), "claims.amr", first.get("claims.amr"))
	s.selects("select parent from auth.refresh_tokens where not revoked", first.get("refresh_token"))

	s.exec(age)
	s.refresh(first).ok("refresh_token", second.get("refresh_token")) // the active token's parent, at any age
	third := s.refresh(second).ok()
	s.refresh(third).ok()
	latest := s.refresh(second).ok() // an older one, within the interval

	s.with(func(c *project.Auth) { c.RotateRefreshTokens = false }).refresh(first).fails(400, "refresh_token_already_used")
	s.selects("select count(*) from auth.refresh_tokens where not revoked", "2")
	s.refresh(first).fails(400, "refresh_token_already_used")
	s.selects("select count(*) from auth.refresh_tokens where not revoked", "0")
	s.exec(age)
	s.refresh(latest).fails(400, "refresh_token_already_used")
}

func TestRefreshRefusals(t *testing.T) {
	s := start(t, "", "")
	for token, code := range map[string]string{
		"": "validation_failed", "ABCDEFGHIJKL": "validation_failed", `abcdefghijk\u0000`: "validation_failed",
		"abcdefghijkl": "refresh_token_not_found",
	} {
		s.do(refreshGrant, "", `{"refresh_token":"`+token+`"}`).fails(400, code)
	}
	for i, c := range []struct{ tamper, code string }{
		{"delete from auth.sessions", "refresh_token_not_found"},
		{"delete from auth.users", "refresh_token_not_found"},
		{"update auth.sessions set not_after = now() - interval '1 day'", "session_expired"},
		{"update auth.refresh_tokens set session_id = null", "session_not_found"},
		{"update auth.users set banned_until = now() + '1 day'", "user_banned"},
	} {
		session := s.signUp(fmt.Sprint("user", i)).ok()
		s.exec(c.tamper)
		s.refresh(session).fails(400, c.code)
	}
}

func TestConcurrentRefreshesShareOneChild(t *testing.T) {
	s := start(t, "", "").with(func(c *project.Auth) { c.RefreshReuseInterval = -time.Hour })
	var wg sync.WaitGroup
	for _, name := range []string{"ann", "bob"} {
		session := s.signUp(name).ok()
		for range 12 {
			wg.Go(func() { s.refresh(session).ok("claims.email", name+"@x.test") })
		}
	}
	wg.Wait()
	s.selects("select array[count(*), count(*) filter (where not revoked)] from auth.refresh_tokens", "{4,2}")
}

func TestLogoutScopes(t *testing.T) {
	s := start(t, "", "")
	s.signUp("ann").ok()
	bystander := s.signUp("bob")
	for _, c := range []struct {
		query      string
		own, other bool // which sessions go on
	}{
		{"", false, false},
		{"?scope=global", false, false},
		{"?scope=local", false, true},
		{"?scope=others", true, false},
	} {
		own, other := s.signIn("ann"), s.signIn("ann")
		s.do("POST /logout"+c.query, own.token(), "").is(204)
		check := func(session reply, alive bool) {
			if alive {
				s.getUser(session).ok()
				s.refresh(session).ok()
			} else {
				s.getUser(session).fails(403, "session_not_found")
				s.refresh(session).fails(400, "refresh_token_not_found")
			}
		}
		check(own, c.own)
		check(other, c.other)
	}
	s.do("POST /logout?scope=all", bystander.token(), "").fails(400, "validation_failed")
	s.getUser(bystander).ok()
}
