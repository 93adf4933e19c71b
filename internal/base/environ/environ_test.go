package environ

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

var theTrial = Trial{APIURL: "http://trial", AnonKey: "trial-anon"}

func signed(claims string) string {
	return "eyJhbGciOiJIUzI1NiJ9." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2lnbmF0dXJlc2lnbmF0dXJl"
}

func variables(pairs ...string) (all []Variable) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		all = append(all, Variable{name, value})
	}
	return all
}

func TestEachVariableIsReplacedEmptiedOrKept(t *testing.T) {
	for want, pairs := range map[string][]string{
		"http://trial": {
			"BACKEND=https://abcdefghijklmnopqrst.supabase.co", "X=http://localhost:54321/", "X=http://host.docker.internal:54321",
			"NEXT_PUBLIC_SUPABASE_URL=https://api.shop.test", "VITE_SUPABASE_URL=", "supabaseUrl=https://api.shop.test", "SUPABASE__URL=x",
		},
		"http://trial/rest/v1/notes": {"X=https://data.shop.test/rest/v1/notes?apikey=abc"},
		"ws://trial/realtime/v1":     {"X=wss://abc.supabase.co/realtime/v1"},
		"trial-anon": {"X=" + signed(`{"role":"anon"}`), "X=sb_publishable_abc",
			"EXPO_PUBLIC_SUPABASE_KEY=abc", "ANON_KEY=abc"},
		"trial-service": {"X=" + signed(`{"role":"service_role"}`), "X=sb_secret_abc",
			"SUPABASE_SERVICE_KEY=abc", "SERVICE_ROLE_KEY=abc"},
		"": {
			"X=postgres://u:p@h/d", "X=postgresql+asyncpg://u@h/d", "X=jdbc:postgresql://h/d", "X=host=h user=u password=p", "X=dbname=shop",
			"X=Server=h;Port=5432;User Id=u;Password=p", "X=Host=h;Database=d;Username=u", "X=pgsql:host=h",
			"X=prisma+postgres://h/?api_key=k",
			"X=aws-0-eu-west-1.pooler.supabase.com", "X=db.abc.supabase.co", "X=127.0.0.1:54322", "X=sbp_0123abc",
			"X=https://mcp.supabase.com/mcp",
			"X=" + signed(`{"role":"authenticated"}`), "X=Bearer " + signed(`{"role":"service_role"}`), `X={"url":"https://abc.supabase.co"}`,
			"X=--db postgres://h/d --fast", "PGHOST=h", "PGPASSWORD=p", "PGPASSFILE=/a/b", "PGSERVICE=prod",
			"DB_HOST=h", "DB_PASSWORD=p", "DB_NAME=d",
			"APP_DATABASE_USER=u", "POSTGRES_DB=d", "POSTGRES_PASSWORD=p", "SUPABASE_DB_PASSWORD=p",
			"SUPABASE_JWT_SECRET=s", "SUPABASE_PROJECT_REF=r",
			"POSTGRES_URL_NON_POOLING=encrypted:abc", "DATABASE_URL=mysql://h/d", "RDS_HOSTNAME=h", "RDS_PASSWORD=p", "DB_CONN=u:p@h/d",
		},
		"kept": {
			"OPENAI_API_KEY=sk-abc", "OPENAI_BASE_URL=http://127.0.0.1:11434/v1",
			"MODEL_KEY=" + signed(`{"sub":"me"}`), "HOME=/home/postgres",
			"PATH=/bin:/srv/abc.supabase.co/bin", "USER=postgres", "PGTRIAL_POSTGRES=17",
			"PGTRIAL_POSTGRES_MIRROR=http://127.0.0.1:9", "PGTZ=UTC",
			"REDIS_URL=redis://h:6379", "MYSQL_DB_HOST=h", "VECTOR_DB_URL=https://vectors.test", "DB_POOL_SIZE=5", "SUPABASE_BUCKET=files",
			"SUPABASE_AUTH_REDIRECT_URL=http://localhost:3000", "DOCS=https://supabase.com/docs",
			"X=https://storage.googleapis.com/storage/v1",
			"STRIPE_SECRET_KEY=sk_test_abc", "PORT=3000", "NO_PROXY=localhost,.supabase.co",
		},
	} {
		for _, v := range variables(pairs...) {
			r, allowed, want := NewRedirect(User{Shell: []Variable{v}}), theTrial, want
			if allowed.ServiceKey = "trial-service"; want == "kept" {
				want = v.Value
			}
			if got, _ := r.Value(v, allowed); got != want {
				t.Errorf("%v became %q, want %q", v, got, want)
			}
			if got, _ := r.Value(v, theTrial); want == allowed.ServiceKey && got != "" {
				t.Errorf("with no service key, %v became %q", v, got)
			}
		}
	}
}

func TestOneVariableGivesAnotherAway(t *testing.T) {
	got := NewRedirect(User{Shell: variables(
		"SUPABASE_URL=https://api.shop.test", "HOOK=https://api.shop.test/x", "DOMAIN=api.shop.test",
		"NEIGHBOUR=https://api.shop.test.example",
		"BACKEND_URL=http://localhost:55321", "BACKEND_KEY=sb_publishable_abc", "SEARCH_URL=http://localhost:9200",
		"host=db.abcdefghijklmnopqrst.supabase.co", "password=short", "user=postgres.abcdefghijklmnopqrst", "MAIL_PASSWORD=kept",
		"DIRECT=postgres://u:a-long-password@h/d", "COPY=a-long-password",
		"STORE_HOST=h", "STORE_PORT=5432", "STORE_PASSWORD=p", "BI_USER=postgres", "BI_PWD=p", "MAIL_HOST=kept", "MAIL_PORT=587",
	)}).Environment(theTrial)
	for _, want := range []string{
		"HOOK=http://trial", "DOMAIN=", "NEIGHBOUR=https://api.shop.test.example", "BACKEND_URL=http://trial",
		"SEARCH_URL=http://localhost:9200",
		"password=", "user=", "MAIL_PASSWORD=kept", "COPY=", "SUPABASE_ANON_KEY=trial-anon",
		"STORE_HOST=", "STORE_PASSWORD=", "BI_PWD=", "MAIL_HOST=kept",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is not among %q", want, got)
		}
	}
}

func TestAFileIsRewrittenHoweverItIsSaved(t *testing.T) {
	const text = `export API = "https://abc.supabase.co" # ours
MODEL_KEY='kept # too'
CONFIG="{
  db: postgres://h/d
}"
# OLD_DB_PASSWORD=parked
# staging is at https://def.supabase.co
MODE=fast # not postgres://h/d
not a line of any dialect
PGPASSWORD: last`
	const want = "export API = http://trial\nMODEL_KEY='kept # too'\nCONFIG=\n# OLD_DB_PASSWORD=\n" +
		"\nMODE='fast'\nnot a line of any dialect\nPGPASSWORD: \n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for how, saved := range map[string]string{
		"plain": text, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": string(wide),
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{".env.local": saved, ".env": "HARMLESS=1\n", "other": "A=postgres://h"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		r := NewRedirect(User{Files: Read(FilesIn(dir))})
		copies := r.Copies(theTrial)
		if got := strings.ReplaceAll(copies[filepath.Join(dir, ".env.local")], "\r", ""); got != want || len(copies) != 1 {
			t.Errorf("%s: got %q", how, copies)
		}
		got := slices.DeleteFunc(r.Environment(theTrial), func(pair string) bool { return strings.HasPrefix(pair, "SUPABASE_") })
		if want := []string{"API=http://trial", "CONFIG=", "DATABASE_URL=", "PGPASSWORD="}; !slices.Equal(got, want) {
			t.Errorf("%s: the environment is %q", how, got)
		}
	}
}

func TestSecretsAreToldFromSettings(t *testing.T) {
	for pair, want := range map[string]string{
		"STRIPE_SECRET_KEY=dummy-stripe":                  "dummy-stripe",
		"PGPASSWORD=hunter2":                              "hunter2",
		"ENCRYPTION_KEY=0123456789abcdef":                 "0123456789abcdef",
		"AWS_SECRET=/aB3dE5fG7hJ9kL1mN2p/Q":               "/aB3dE5fG7hJ9kL1mN2p/Q",
		"X=ghp_0123456789abcdefghij":                      "ghp_0123456789abcdefghij",
		"X=aB3dE5fG7hJ9kL1mN2pQ4rS6":                      "aB3dE5fG7hJ9kL1mN2pQ4rS6",
		"CACHE=redis://:p%40ss-word@h:6379":               "p@ss-word",
		"HOOK=https://h.test/in?a=1&token=t0ken-1":        "t0ken-1",
		"HOOK=https://h.test/T0/aB3dE5fG7hJ9kL1mN2pQ4r":   "aB3dE5fG7hJ9kL1mN2pQ4r",
		"APP_KEY=correct-horse":                           "correct-horse",
		"ADMIN_PASSWORD2=madeup7":                         "madeup7",
		"MY_PASSWORD=/madeup11":                           "/madeup11",
		"DB_CONN=ann:madeup7@h/d":                         "madeup7",
		"X=https://hooks.test/a/0123456789abcdef01234567": "0123456789abcdef01234567",
		"X=host=h password='two words'":                   "two words",
		`SIGNING_KEY=line one\nline two`:                  "line one\nline two",

		"USE_TOKEN=true": "", "TOKEN_TTL=3600s": "", "MAX_TOKENS=128000000": "", "SORT_KEY=created_at": "",
		"SECRET_NAME=shop-production":               "",
		"SSH_AUTH_SOCK=/tmp/ssh-aB3dE5fG7h/agent.1": "", "PWD=/home/me": "", "KEY_FILE=keys/first.pem": "",
		"TOKEN_URL=https://h.test/oauth/token":    "",
		"MODEL=Qwen2.5-Coder-32B-Instruct-Q4_K_M": "", "TOKENIZER=cl100k_base": "",
		"GITHUB_SHA=0b98e4a1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e6f7":                  "",
		"TEST_USER=11111111-1111-1111-1111-111111111111":                       "",
		"DATABASE_URL=postgresql://postgres:postgres@127.0.0.1:54322/postgres": "",
		"GIT_AUTHOR_NAME=Ann Example 2":                                        "", "API_KEY=${OTHER}": "",
		"AUTH_MODEL=claude-opus-4-8": "",
	} {
		got := secretsOf(variables(pair)[0])
		if want == "" && got != nil || want != "" && !slices.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", pair, got, want)
		}
	}
}

func TestASecretIsKnownAsEachLibraryReadsIt(t *testing.T) {
	got := User{Files: []File{{parts: parse("BASE=made-up\nA_TOKEN=${BASE}12\nB_PASSWORD=made-up-too#why\n")}}}.Secrets()
	for _, want := range variables("A_TOKEN=made-up12", "B_PASSWORD=made-up-too", "B_PASSWORD=made-up-too#why") {
		if !slices.Contains(got, want) {
			t.Errorf("%v is not among %v", want, got)
		}
	}
}

func FuzzAFileIsSplitWithoutLoss(f *testing.F) {
	f.Add("A=\"b\nc\" # d\n# E='f\nG=postgres://u:\xff23456789abcdef@h")
	f.Fuzz(func(t *testing.T, text string) {
		file, joined := File{parts: parse(text)}, ""
		for _, p := range file.parts {
			joined += p.text
		}
		if NewRedirect(User{Files: []File{file}}).Copies(theTrial); joined != text {
			t.Errorf("%q became %q", text, joined)
		}
	})
}
