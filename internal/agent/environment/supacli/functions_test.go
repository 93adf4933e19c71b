package supacli

import "testing"

// No request here gets as far as Deno. The tests in e2e run the functions.
func TestFunctionsAndSecrets(t *testing.T) {
	t.Parallel()
	rec, expect := shell(t, "")
	const status = `eval $(supabase status -o env); curl -s -o /dev/null -w '%{http_code}' $API_URL/functions/v1/hello`
	expect(`supabase functions deploy`, 1, `no Functions`)
	expect(`supabase functions new ../x`, 1, `cannot be a function's name`)
	expect(`supabase functions new hello && supabase functions new hello`, 1, `Created.*already exists`)
	expect(`supabase functions list -o json`, 0, `^\[\]`)
	expect(`supabase functions deploy other`, 1, `no supabase/functions/other/index.ts`)
	expect(`supabase functions deploy hello --no-verify-jwt; supabase functions list -o json`, 0, `"verify_jwt":false,"version":1`)
	expect(`supabase functions deploy; supabase functions list; `+status, 0, `hello +\| ACTIVE \| 2 .*401$`)
	expect(`echo 'import "./absent.ts"' >> supabase/functions/hello/index.ts; supabase functions deploy`, 1, `imports "./absent.ts"`)
	expect(`supabase functions serve --no-verify-jwt 2>log & until grep -q hello log; do sleep 0.02; done; `+status+
		`; until grep absent log; do sleep 0.02; done`, 0, `^503\[error\] hello: worker boot error`)
	expect(`supabase functions delete hello && `+status+`; supabase functions delete hello`, 1, `Deleted.*404.*not deployed`)

	expect(`printf 'A=1\r\nSUPABASE_URL=x\r\n' > e; supabase secrets set --env-file e B='a=b'`, 0, `skipping: SUPABASE_URL.*set: A, B`)
	expect(`supabase secrets set hunter2`, 1, `^argument 1 is not NAME=VALUE`)
	expect(`supabase secrets unset B; supabase secrets list`, 0, `DIGEST\nA +\| 6b86b273ff34\w+\n$`)
	expect(`supabase secrets unset B`, 1, `no secret named B`)
	if gaps := rec.Gaps(); gaps != nil {
		t.Errorf("the agent's mistakes were taken for gaps: %q", gaps)
	}
}
