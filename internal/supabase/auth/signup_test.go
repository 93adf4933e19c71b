package auth_test

import (
	"regexp"
	"strings"
	"testing"

	"pgtrial/internal/supabase/project"
)

func TestSignUpGivesASession(t *testing.T) {
	s := start(t, "", "")
	got := s.signUp("Ann", `"data":{"name":"Ann","sub":"forged"}`, `"gotrue_meta_security":{}`)
	id := got.get("user.id")
	metadata := `{"email":"ann@x.test","email_verified":true,"name":"Ann","phone_verified":false,"sub":"` + id + `"}`
	const providers = `{"provider":"email","providers":["email"]}`
	got.ok("token_type", "bearer", "expires_in", "3600", "expires_at", got.get("claims.exp"),
		"user.aud", "authenticated", "user.role", "authenticated", "user.email", "ann@x.test", "user.phone", "",
		"user.app_metadata", providers, "user.user_metadata", metadata, "user.is_anonymous", "false",
		"user.email_confirmed_at", present, "user.last_sign_in_at", present, "user.banned_until", absent,
		"user.identities.0.id", id, "user.identities.0.provider", "email", "user.identities.0.email", "ann@x.test",
		"claims.iss", issuer, "claims.sub", id, "claims.aud", "authenticated", "claims.role", "authenticated",
		"claims.email", "ann@x.test", "claims.phone", "", "claims.app_metadata", providers, "claims.user_metadata", metadata,
		"claims.aal", "aal1", "claims.amr.0.method", "password", "claims.is_anonymous", "false")
	if token := got.get("refresh_token"); !regexp.MustCompile(`^[a-z0-9]{12}$`).MatchString(token) {
		t.Errorf("refresh token %q", token)
	}
	s.selects("select id from auth.sessions", got.get("claims.session_id"))
	s.selects("select encrypted_password = extensions.crypt('secret1', encrypted_password) from auth.users", "true")
	s.getUser(got).ok("id", id, "confirmed_at", present, "identities.0.user_id", id)
}

func TestSignUpRefusals(t *testing.T) {
	s := start(t, "", "")
	s.signUp("taken").ok()
	for _, c := range []struct {
		body   string
		status int
		code   string
	}{
		{credentials("TAKEN"), 422, "user_already_exists"},
		{credentials("a b"), 400, "validation_failed"},
		{credentials(`a\u0000`), 400, "validation_failed"},
		{credentials(strings.Repeat("a", 250)), 400, "validation_failed"},
		{credentials("a", `"password":""`), 400, "validation_failed"},
		{credentials("a", `"password":"`+strings.Repeat("x", 73)+`"`), 400, "validation_failed"},
		{credentials("a", `"password":"short"`), 422, "weak_password"},
		{credentials("a", `"phone":"15550100"`), 400, "validation_failed"},
		{credentials("a", `"code_challenge":"x"`), 400, "validation_failed"},
		{credentials("a", `"data":{"a":"\u0000"}`), 500, "unexpected_failure"},
		{`{"phone":"15550100","password":"secret1"}`, 501, "not_implemented"},
		{`{}`, 422, "anonymous_provider_disabled"},
	} {
		s.do("POST /signup", "", c.body).fails(c.status, c.code)
	}
	s.with(func(c *project.Auth) { c.Signup = false }).signUp("a").fails(422, "signup_disabled")
	s.with(func(c *project.Auth) { c.EmailSignup = false }).signUp("a").fails(400, "email_provider_disabled")
	s.with(func(c *project.Auth) { c.MinPasswordLength, c.PasswordRequirements = 8, "lower_upper_letters_digits" }).
		signUp("a").is(422, "weak_password.reasons", `["length","characters"]`)
	s.selects("select count(*) from auth.users", "1")
	s.signUp("a", `"code_challenge":"`+strings.Repeat("x", 43)+`"`, `"code_challenge_method":"s256"`).ok("access_token", present)
}

func TestSignUpWithConfirmationGivesABareUser(t *testing.T) {
	s := start(t, "[auth.email]\nenable_confirmations = true", "")
	id := s.signUp("ann").ok("access_token", absent, "email", "ann@x.test", "confirmation_sent_at",
		present, "email_confirmed_at", absent).get("id")
	s.signIn("ann").fails(400, "email_not_confirmed")
	s.signUp("ann", `"password":"intruder"`).ok("id", id)
	s.admin("PUT /admin/users/"+id, `{"email_confirm":true}`).ok()
	s.signIn("ann").ok("user.id", id)
}

func TestAnonymousUsers(t *testing.T) {
	s := start(t, "[auth]\nenable_anonymous_sign_ins = true", "")
	guest := s.do("POST /signup", "", `{"data":{"a":1}}`).ok("claims.role", "authenticated", "claims.is_anonymous", "true",
		"claims.amr.0.method", "anonymous", "user.app_metadata", "{}", "user.user_metadata", `{"a":1}`, "user.identities", "[]")
	s.do("POST /signup", "", `{}`).ok()
	s.do("PUT /user", guest.token(), `{"password":"secret1"}`).fails(422, "validation_failed")
	s.do("PUT /user", guest.token(), credentials("ann")).ok("is_anonymous", "false", "identities.0.email", "ann@x.test")
	s.signIn("ann").ok("user.id", guest.get("user.id"), "claims.is_anonymous", "false")
}

func TestTriggersSeeTheRealServersWrites(t *testing.T) {
	s := start(t, "", `
		create table trail (n serial, step text);
		create function note() returns trigger language plpgsql security definer as $$ begin
			insert into public.trail (step) select case when tg_op = 'INSERT'
				then format('insert(%s,%s,%s)', new.role, new.email_confirmed_at, new.raw_app_meta_data -> 'plan')
				else coalesce(string_agg(key, '+' order by key), 'nothing') end
			from jsonb_each(to_jsonb(new)) where key <> 'updated_at' and value is distinct from to_jsonb(old) -> key;
			return null;
		end $$;
		create trigger note after insert or update on auth.users for each row execute function note();`)
	const trail, confirm = "select string_agg(step, ' ' order by n) from trail", "confirmed_at+email_confirmed_at raw_user_meta_data"
	s.refresh(s.signUp("ann")).ok()
	s.selects(trail, "insert(,,) role raw_user_meta_data nothing "+confirm+" last_sign_in_at nothing")
	s.exec("delete from trail")
	s.admin("POST /admin/users", credentials("bob", `"email_confirm":true`, `"app_metadata":{"plan":"pro"}`)).ok()
	s.selects(trail, "insert(,,) role raw_app_meta_data "+confirm)
}

func TestATriggerCanRefuseOrAmendASignUp(t *testing.T) {
	s := start(t, "", `
		create table profiles (id uuid);
		create function vet() returns trigger language plpgsql as $$ begin
			if new.email like 'raise@%' then raise exception 'not you' using hint = 'ask'; end if;
			if new.email like 'denied@%' then insert into public.profiles values (new.id); end if;
			new.raw_user_meta_data := new.raw_user_meta_data || '{"vetted": true}';
			return new;
		end $$;
		create trigger vet before insert on auth.users for each row execute function vet();`)
	for _, name := range []string{"raise", "denied"} {
		s.signUp(name).is(500, "code", "unexpected_failure", "message", "Database error saving new user")
	}
	s.do("POST /signup", "", credentials("raise"), "X-Supabase-Api-Version", "").is(500, "code",
		"P0001", "message", "not you", "hint", "ask")
	s.do("POST /signup", "", credentials("denied"), "X-Supabase-Api-Version", "").is(500, "code",
		"500", "msg", "Database error saving new user")
	s.selects("select count(*) from auth.users", "0")
	s.signUp("ann").ok("claims.user_metadata.vetted", "true")
}
