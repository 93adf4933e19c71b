package functions_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

type served struct {
	*supabase.API
	world *world.World
	logs  *logs.Store
}

func serve(t *testing.T, p *project.Project, r *functions.Runtime) served {
	t.Helper()
	o := worldtest.Options(t, p)
	o.Platform, o.Writable = supabase.Platform{Project: p, Runtime: r}, true
	s := served{world: worldtest.StartWith(t, o), logs: &logs.Store{}}
	var err error
	if s.API, err = supabase.Serve(t.Context(), s.world, supabase.APIOptions{BodyBytes: 1 << 20, Logs: s.logs}); err != nil {
		t.Fatal(err)
	}
	return s
}

// with serves the same world again, on another runtime.
func (s served) with(t *testing.T, r *functions.Runtime) served {
	t.Helper()
	workers := functions.New(s.Functions, r)
	s.logs = &logs.Store{}
	var err error
	s.API, err = supabase.Serve(t.Context(), s.world, supabase.APIOptions{
		Logs: s.logs, Services: []gateway.Service{{Prefix: functions.Prefix, Start: workers.Start}},
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Workers, workers.World = workers, s.Handler
	return s
}

func (s served) request(t *testing.T, line, bearer, body string) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, s.URL+functions.Prefix+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if bearer != "" {
		r.Header.Set("Authorization", "Bearer "+bearer)
	}
	return r
}

func do(t *testing.T, r *http.Request) *http.Response {
	t.Helper()
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

// call returns the status with the body, and the gaps.
func (s served) call(t *testing.T, line, bearer, body string) (reply, gaps string) {
	t.Helper()
	call, got := &functions.Call{}, httptest.NewRecorder()
	s.Handler.ServeHTTP(got, s.request(t, line, bearer, body).WithContext(functions.WithCall(t.Context(), call)))
	return fmt.Sprint(got.Code, " ", got.Body), strings.Trim(fmt.Sprint(call.Gaps()), "[]")
}

func TestWhatIsAnsweredWithoutDeno(t *testing.T) {
	const handler = `Deno.serve(() => new Response("a"))`
	s := serve(t, worldtest.Project(t, map[string]string{
		"config.toml":             "[functions.open]\nverify_jwt = false",
		"functions/open/index.ts": handler, "functions/closed/index.ts": handler, "functions/broken/index.ts": `import "zod"`,
	}), &functions.Runtime{Deno: "/nowhere/deno"})
	sign := func(claims string) string {
		token, err := s.Keys.Sign([]byte(claims))
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	const lacked = `501 {"code":"NOT_SERVED","message":"pgtrial could not run the function `
	for _, c := range []struct{ request, bearer, want string }{
		{"GET /absent", s.Keys.Anon, `404 {"code":"NOT_FOUND"`},
		{"GET /", s.Keys.Anon, "404"},
		{"GET /closed", "", `401 {"code":401,"message":"Missing authorization header"}`},
		{"GET /closed", s.Keys.Anon + "a", `401 {"code":401,"message":"Invalid JWT"}`},
		{"GET /closed", sign(`{"role":"authenticated","exp":1}`), "401"},
		{"GET /closed", sign(`{"role":"authenticated"}`), lacked + "closed: the program /nowhere/deno was not found"},
		{"GET /closed", s.Keys.Anon, lacked},
		{"OPTIONS /closed", "", lacked},
		{"GET /open/below", "", lacked},
		{"GET /broken", s.Keys.Anon, `503 {"code":"BOOT_ERROR"`},
	} {
		resp := do(t, s.request(t, c.request, c.bearer, ""))
		body, _ := io.ReadAll(resp.Body)
		if resp.Body.Close(); !strings.HasPrefix(fmt.Sprintf("%d %s", resp.StatusCode, body), c.want) {
			t.Errorf("%s with %.20s gave %d %s, want %s", c.request, c.bearer, resp.StatusCode, body, c.want)
		}
	}
}

func TestTheLaterOfADeployAndAnEditIsServed(t *testing.T) {
	const index = "supabase/functions/a/index.ts"
	workspace := fstest.MapFS{index: {Data: []byte("1")}}
	s := functions.NewStore(project.ReadEdge(workspace, "supabase"))
	s.Follow(workspace)
	expect := func(when, served string, version int, hidden bool) {
		t.Helper()
		got := ""
		for _, f := range s.Served() {
			got += f.Files[f.Entrypoint]
		}
		if d, _ := s.Get("a"); got != served || d.Version != version || (s.Digest() != "") != hidden {
			t.Errorf("%s: %q is served, version %d is deployed, and the digest is %q", when, got, d.Version, s.Digest())
		}
	}
	expect("at the start", "1", 1, false)
	workspace[index].Data = []byte("2")
	if _, err := s.Deploy(project.Function{Slug: "a", Entrypoint: "index.ts", Files: map[string]string{"index.ts": "3"}}); err != nil {
		t.Fatal(err)
	}
	expect("after an edit and a deploy", "3", 2, true)
	workspace[index].Data = []byte("4")
	expect("after another edit", "4", 2, false)
	s.Delete("a")
	expect("after a delete", "", 0, true)
	workspace[index].Data = []byte("5")
	expect("after a third edit", "5", 0, false)
	delete(workspace, index)
	expect("without the folder", "", 0, false)
}

func TestBadDeploysAndSecretsAreRefused(t *testing.T) {
	s := functions.NewStore(project.Edge{})
	deploy := func(slug, entrypoint, name, text string) error {
		_, err := s.Deploy(project.Function{Slug: slug, Entrypoint: entrypoint, Files: map[string]string{name: text}})
		return err
	}
	for want, err := range map[string]error{
		"cannot be a function's name":  deploy("../a", "a.ts", "a.ts", ""),
		"the entrypoint b.ts":          deploy("a", "b.ts", "a.ts", ""),
		"cannot be the path":           deploy("a", "/a.ts", "/a.ts", ""),
		`a.ts imports "./b.ts"`:        deploy("a", "a.ts", "a.ts", `export * from "./b.ts"`),
		"imported by relative paths":   deploy("a", "a.ts", "a.ts", `import a from "file:///a.json" with {type: "json"}`),
		"is in no import map":          deploy("a", "a.ts", "a.ts", `import { z } from "zod"`),
		"must not start with SUPABASE": s.SetSecrets(map[string]string{"A": "a", "SUPABASE_URL": "a"}),
		"cannot be the name":           s.SetSecrets(map[string]string{"A=": "a"}),
		"no secret named A":            s.UnsetSecrets("A"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if len(s.List())+len(s.Secrets()) > 0 {
		t.Errorf("something was kept: %v %v", s.List(), s.Secrets())
	}
}

func TestImportsLeadToPackages(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"node_modules/zod/package.json":                   {Data: []byte(`{"version": "4.1.0"}`)},
		"node_modules/zod-3/package.json":                 {Data: []byte(`{"version": "3.25.0"}`)},
		"node_modules/@supabase/supabase-js/package.json": {Data: []byte(`{"version": "2.100.0"}`)},
	}); err != nil {
		t.Fatal(err)
	}
	r := &functions.Runtime{NodeModules: dir + "/node_modules"}
	for specifier, want := range map[string]string{
		"npm:zod": "", "npm:zod@^3.22/v3": "", "https://deno.land/x/zod@v3.22.4/mod.ts": "", "node:crypto": "", "crypto": "",
		"jsr:@supabase/supabase-js@2/cors": "", "https://esm.sh/v135/@supabase/supabase-js@2.7.1?dts": "",
		"https://cdn.jsdelivr.net/npm/@supabase/supabase-js/+esm": "", "https://deno.land/std@0.190.0/http/server.ts": "",

		"npm:@supabase/supabase-js@1":              "@supabase/supabase-js-1@npm:@supabase/supabase-js@1",
		"https://esm.sh/stripe@14.21.0":            "stripe@14",
		"jsr:@hono/hono":                           "hono",
		"jsr:@std/encoding@1/hex":                  "@jsr/std__encoding@1 --@jsr:registry=https://npm.jsr.io",
		"https://deno.land/x/smtp/mod.ts":          "unserved",
		"https://example.test/zod@3/lib/index.mjs": "unserved",
	} {
		missing, unserved := r.Lacks([]project.Function{{Entrypoint: "a.ts", Files: map[string]string{"a.ts": `import "` + specifier + `"`}}})
		got := strings.TrimSpace(strings.TrimPrefix(r.InstallCommand(missing), "npm install --ignore-scripts --prefix "+dir))
		if unserved != nil {
			got = "unserved"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", specifier, got, want)
		}
	}
}
