package auth_test

import (
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"pgtrial/internal/supabase/token"
)

func TestBadBearers(t *testing.T) {
	s := start(t, "", "")
	sign := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
		text, err := jwt.NewWithClaims(method, claims).SignedString(key)
		s.must(err)
		return text
	}
	secret, hs256 := []byte(s.Keys.Secret), jwt.SigningMethodHS256
	ann := s.signUp("ann").get("user.id")
	admin := jwt.MapClaims{"sub": ann, "role": "service_role"}
	stranger, err := token.NewKeys()
	s.must(err)
	foreign, err := stranger.Sign([]byte(`{"role":"service_role"}`))
	s.must(err)

	for _, request := range []string{
		"GET /user", "PUT /user", "POST /logout", "GET /admin/users", "POST /admin/users", "DELETE /admin/users/" + ann,
	} {
		s.do(request, "", "{}").fails(401, "no_authorization")
		for _, bearer := range []string{
			"garbage", "a.b.c", foreign, stranger.ServiceRole,
			sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, admin),
			sign(jwt.SigningMethodHS512, secret, admin),
			sign(hs256, secret, jwt.MapClaims{"sub": ann, "role": "service_role", "exp": 1}),
			sign(hs256, secret, jwt.MapClaims{"sub": ann, "role": 1}),
		} {
			s.do(request, bearer, "{}").fails(403, "bad_jwt")
		}
	}
	s.do("GET /user", s.Keys.Anon, "").is(403, "code", "bad_jwt", "message", "invalid claim: missing sub claim")
	s.do("GET /user", sign(hs256, secret, jwt.MapClaims{"sub": "ann"}), "").fails(400, "bad_jwt")
	s.do("GET /user", sign(hs256, secret, jwt.MapClaims{"sub": ann}), "").fails(400, "validation_failed")
	s.do("GET /user", sign(hs256, secret, jwt.MapClaims{"sub": ann, "aud": "authenticated"}), "").ok("id", ann)

	session := s.signIn("ann")
	for _, bearer := range []string{s.Keys.Anon, session.token()} {
		s.do("GET /admin/users", bearer, "").fails(403, "not_admin")
	}
	for _, c := range []struct{ tamper, code string }{
		{"update auth.users set banned_until = now() + '1 day'", "user_banned"},
		{"delete from auth.sessions", "session_not_found"},
		{"delete from auth.users", "user_not_found"},
	} {
		s.exec(c.tamper)
		s.getUser(session).fails(403, c.code)
		s.do("POST /logout", session.token(), "").fails(403, c.code)
	}
}

func TestUpdateUser(t *testing.T) {
	s := start(t, "", "")
	s.signUp("bob").ok()
	other, session := s.signUp("ann", `"data":{"keep":1,"drop":2}`), s.signIn("ann")
	put := func(body string) reply { return s.do("PUT /user", session.token(), body) }
	for _, c := range []struct {
		body   string
		status int
		code   string
	}{
		{`{"app_metadata":{"admin":true}}`, 403, "not_admin"},
		{`{"password":"secret1"}`, 422, "same_password"},
		{`{"password":""}`, 422, "weak_password"},
		{`{"email":"BOB@x.test"}`, 422, "email_exists"},
		{`{"email":"bob"}`, 400, "validation_failed"},
		{`{"phone":"15550100"}`, 501, "not_implemented"},
	} {
		put(c.body).fails(c.status, c.code)
	}

	put(`{"data":{"drop":null,"add":3},"role":"service_role"}`).ok("user_metadata.keep", "1", "user_metadata.drop", absent)
	s.refresh(session).ok("claims.user_metadata.add", "3", "claims.role", "authenticated")
	put(`{"email":"new@x.test"}`).ok("email", "ann@x.test", "new_email", "new@x.test")

	put(`{"password":"secret2"}`).ok()
	s.getUser(session).ok()
	s.getUser(other).fails(403, "session_not_found")
	s.signIn("ann").fails(400, "invalid_credentials")
	s.do(passwordGrant, "", credentials("ann", `"password":"secret2"`)).ok()

	s.exec(`insert into auth.mfa_factors select id, id, 'app', 'totp', 'verified', now(), now() from auth.users`)
	put(`{"password":"secret3"}`).fails(401, "insufficient_aal")
}
