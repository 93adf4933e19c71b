package auth_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/supabase/worldtest"
)

const hookConfig = "[auth.hook.custom_access_token]\nenabled = true\nuri = 'pg-functions://postgres/public/hook'"

func TestTheHookShapesTokensAndPersonasAlike(t *testing.T) {
	s := start(t, hookConfig, `create function hook(event json) returns jsonb language sql return
		jsonb_set(event::jsonb, '{claims,seen}', jsonb_build_array(current_user, event -> 'authentication_method'))`)
	session := s.signUp("ann").ok("claims.seen", `["supabase_auth_admin","password"]`)
	s.refresh(session).ok("claims.seen.1", "token_refresh")

	var rows []struct{ JWT map[string]any }
	s.must(json.Unmarshal([]byte(worldtest.Rows(t, s.world, "ann@x.test", "select auth.jwt()")), &rows))
	persona, token := rows[0].JWT, session.json["claims"].(map[string]any)
	for _, varying := range []string{"iat", "exp", "amr", "session_id"} {
		persona[varying] = token[varying]
	}
	if diff := cmp.Diff(token, persona); diff != "" {
		t.Error(diff)
	}
}

func TestHookFailures(t *testing.T) {
	s := start(t, hookConfig, "")
	const schema = "output claims do not conform to the expected schema: \n"
	const broken = "Error running hook URI: pg-functions://postgres/public/hook"
	s.signUp("ann").is(500, "message", broken)
	for _, c := range []struct {
		returns       string
		status        int
		code, message string
	}{
		{`'{"error": {"http_code": 403, "message": "not today"}}'`, 403, "unknown", "not today"},
		{`'{"error": {"message": "not today"}}'`, 500, "unexpected_failure", "not today"},
		{`'{"error": {"http_code": 7, "message": "not today"}}'`, 500, "unexpected_failure", "not today"},
		{`event -> 'claims'`, 500, "unexpected_failure", "output claims field is missing"},
		{`'{"claims": 1}'`, 500, "unexpected_failure", "Error unmarshaling JSON output."},
		{`null`, 500, "unexpected_failure", schema + "- (root): Invalid type. Expected: object, given: null\n"},
		{`event #- '{claims,aal}'`, 500, "unexpected_failure", schema + "- (root): aal is required\n"},
		{`jsonb_set(event, '{claims,role}', '1')`, 500, "unexpected_failure",
			schema + "- role: Invalid type. Expected: string, given: integer\n"},
		{`(select event from pg_sleep(60))`, 500, "unexpected_failure", broken},
	} {
		s.exec(fmt.Sprintf("create or replace function hook(event jsonb) returns jsonb language sql return (%s)::jsonb", c.returns))
		s.signIn("ann").is(c.status, "code", c.code, "message", c.message)
	}
	s.selects("select count(*) from auth.sessions", "0")
}
