//go:build e2e

package functions_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"pgtrial/internal/base/process"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
)

func testProject(t *testing.T) *project.Project {
	archive, err := txtar.ParseFile("testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	return worldtest.Project(t, files)
}

func runtime(change func(*functions.Runtime)) *functions.Runtime {
	r := &functions.Runtime{Deno: worldtest.Runtime.Deno, NodeModules: worldtest.Runtime.NodeModules}
	change(r)
	return r
}

func TestFunctionsAnswerAsOnThePlatform(t *testing.T) {
	t.Parallel()
	s := serve(t, testProject(t), worldtest.Runtime)
	user, err := s.Keys.Sign(fmt.Appendf(nil, `{"sub":"a","role":"authenticated","email":"ann@example.com","exp":%d}`, time.Now().Unix()+600))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ request, body, want, gap string }{
		{"PUT /echo/a%2Fb?c=d", "sent", "201 http: PUT /echo/a%2Fb?c=d sent", ""},
		{"GET /open", "", "200 exported hello\nthere", ""},
		{"GET /elsewhere", "", `200 {"Access-Control-Allow-Origin":"https://app.test"}`, ""},
		{"GET /old", "", "200 [0,1,1]", ""},
		{"GET /server", "", `200 ["ann@example.com",[{"body":"first"}]]`, ""},
		{"GET /files", "", "200 a static file", ""},
		{"POST /relay", "/functions/v1/files", "200 relayed 200 a static file", ""},
		{"GET /off", "", `404 {"code":"NOT_FOUND"`, ""},

		// The function's own faults.
		{"GET /throws", "", "500 Internal Server Error", ""},
		{"GET /throws-early", "", `500 {"code":"WORKER_ERROR"`, ""},
		{"GET /syntax", "", `503 {"code":"BOOT_ERROR"`, ""},
		{"GET /no-handler", "", `503 {"code":"BOOT_ERROR"`, ""},
		{"GET /no-file", "", `503 {"code":"BOOT_ERROR"`, ""},
		{"GET /no-export", "", `503 {"code":"BOOT_ERROR"`, ""},
		{"POST /eval", `setTimeout(() => { throw "late" }); await new Promise(() => {})`, `500 {"code":"WORKER_ERROR"`, ""},
		{"POST /eval", `globalThis.kept = 1; setTimeout(() => Promise.reject("after the response"), 1)`, "200 gave undefined", ""},

		// What we lack.
		{"GET /no-package", "", "501", "a-package-that-is-not-installed@3, which is not installed"},
		{"GET /other-version", "", "501", "what stands in for npm:@supabase/supabase-js@2.0.0"},
		{"POST /relay", "/functions/v1/no-package", "200 relayed 501", "no-package: it imports"},
		{"POST /relay", "/graphql/v1", "200 relayed 501", "GET /graphql/v1"},
		{"POST /eval", `await new Supabase.ai.Session("gte-small").run("a")`, "200 threw", "Supabase.ai"},
		{"POST /eval", `await Deno.connect({hostname: new URL(Deno.env.get("SUPABASE_DB_URL")).hostname, port: 5432})`, "200 threw",
			"the database directly"},
		{"POST /eval", `return kept`, "200 gave 1", ""},
	} {
		got, gaps := s.call(t, c.request, user, c.body)
		if !strings.HasPrefix(got, c.want) || !strings.Contains(gaps, c.gap) || c.gap == "" && gaps != "" {
			t.Errorf("%s %s\ngave %s with gaps %q\nwant %s with gap %q", c.request, c.body, got, gaps, c.want, c.gap)
		}
	}

	t.Run("CORS is the function's own", func(t *testing.T) {
		for path, want := range map[string]string{"/echo": "[https://app.test]", "/files": "[]"} {
			r := s.request(t, "OPTIONS "+path, "", "")
			r.Header.Set("Access-Control-Request-Method", "POST")
			resp := do(t, r)
			if resp.Body.Close(); resp.StatusCode >= 300 || fmt.Sprint(resp.Header["Access-Control-Allow-Origin"]) != want {
				t.Errorf("%s: %d %v", path, resp.StatusCode, resp.Header)
			}
		}
	})

	t.Run("a stream is passed on as it comes", func(t *testing.T) {
		resp := do(t, s.request(t, "POST /eval", user, `return new Response(new ReadableStream({ start(c) {
			c.enqueue("one\n"); globalThis.finish = () => { c.enqueue("two\n"); c.close() } } }).pipeThrough(new TextEncoderStream()))`))
		defer resp.Body.Close()
		lines := bufio.NewReader(resp.Body)
		first, _ := lines.ReadString('\n')
		s.call(t, "POST /eval", user, "finish()")
		if second, _ := lines.ReadString('\n'); first+second != "one\ntwo\n" {
			t.Errorf("got %q and %q", first, second)
		}
	})

	t.Run("a deploy and a secret count from the next call", func(t *testing.T) {
		for i, source := range []string{"first", "second"} {
			_, err := s.Functions.Deploy(project.Function{Slug: "fresh", Entrypoint: "./index.ts", Files: map[string]string{
				"index.ts":        `import { word } from "../_shared/a.ts"; Deno.serve(() => new Response(word + Deno.env.get("N")))`,
				"../_shared/a.ts": "export const word = '" + source + "'",
			}})
			for _, n := range []string{"1", "2"} {
				if err != nil || s.Functions.SetSecrets(map[string]string{"N": n}) != nil {
					t.Fatal(err)
				}
				if got, _ := s.call(t, "GET /fresh", "", ""); got != "200 "+source+n {
					t.Errorf("deploy %d with N=%s gave %s", i, n, got)
				}
			}
		}
	})

	t.Run("background work ends before the workers do", func(t *testing.T) {
		s.call(t, "POST /eval", user, `EdgeRuntime.waitUntil(new Promise((resolve) => setTimeout(resolve, 100)).then(() =>
			fetch(Deno.env.get("SUPABASE_URL") + "/rest/v1/notes", { method: "POST", body: '{"body": "later"}',
				headers: { authorization: "Bearer " + Deno.env.get("SERVICE_KEY"), "content-type": "application/json" } })))`)
		s.Workers.Drain(t.Context())
		var stored bool
		if err := s.world.Inspect(t.Context(), &stored, "select to_json(count(*) = 1) from notes where body = 'later'"); err != nil || !stored {
			t.Errorf("stored: %t, %v", stored, err)
		}
	})

	for _, want := range []string{
		"function_logs warning two\nlines of PUT", "function_edge_logs info PUT | 201 | " + s.URL + "/functions/v1/echo/a/b",
		"function_logs error Error: in the handler\n    at file:///supabase/functions/throws/index.ts:1", "function_edge_logs error GET | 503",
		`function_logs error worker boot error: supabase/functions/no-file/index.ts imports "./absent.ts"`, "function_logs error after the response",
	} {
		if !slices.ContainsFunc(s.logs.Entries(), func(e logs.Entry) bool {
			return strings.HasPrefix(fmt.Sprint(e.Source, " ", e.Severity, " ", e.Message), want)
		}) {
			t.Errorf("nothing was logged that starts with %q", want)
		}
	}
	if t.Failed() {
		for _, e := range s.logs.Entries() {
			t.Log(e.Source, e.Severity, e.Message)
		}
	}
}

func TestLimitsAnswerAsOnThePlatform(t *testing.T) {
	t.Parallel()
	s := serve(t, testProject(t), worldtest.Runtime)
	const limit = `546 {"code":"WORKER_LIMIT"`
	memory := functions.Limits{MemoryBytes: 32 << 20, CPU: time.Minute}
	for _, c := range []struct {
		limits             functions.Limits
		code, want, logged string
	}{
		{functions.Limits{CPU: 200 * time.Millisecond}, "for (;;);", limit, "CPU Time exceeded"},
		{functions.Limits{CPU: 200 * time.Millisecond}, "await new Promise((resolve) => setTimeout(resolve, 400))", "200 gave", ""},
		{memory, "for (const all = [];;) all.push(new Array(1e5).fill(0.5))", limit, "Memory limit exceeded"},
		{memory, "globalThis.kept = new Uint8Array(100 << 20).fill(1)", limit, "Memory limit exceeded"},
		{functions.Limits{Response: 500 * time.Millisecond}, "await new Promise(() => {})", "504", ""},
		{functions.Limits{Wall: 500 * time.Millisecond}, "await new Promise(() => {})", limit, "Wall clock time limit exceeded"},
	} {
		s := s.with(t, runtime(func(r *functions.Runtime) { r.Limits = c.limits }))
		got, gaps := s.call(t, "POST /eval", s.Keys.Anon, c.code)
		logged := c.logged == "" || slices.ContainsFunc(s.logs.Entries(), func(e logs.Entry) bool { return e.Message == c.logged })
		if !strings.HasPrefix(got, c.want) || gaps != "" || !logged {
			t.Errorf("%s gave %s with gaps %q, and logged %v", c.code, got, gaps, s.logs.Entries())
		}
		if got, _ := s.call(t, "POST /eval", s.Keys.Anon, "return 1"); got != "200 gave 1" && c.limits.Response+c.limits.Wall == 0 {
			t.Errorf("after %s the next call gave %s", c.code, got)
		}
	}
}

// Each layer must hold alone, so this runs with and without the sandbox.
func TestAFunctionIsConfined(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret.json")
	if err := os.WriteFile(secret, []byte(`"hidden"`), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HIDDEN", "hidden")
	var reached atomic.Int32
	listen := func(network, address string) string {
		l, err := new(net.ListenConfig).Listen(t.Context(), network, address)
		if err != nil {
			t.Fatal(err)
		}
		server := &http.Server{Handler: http.NotFoundHandler(), ConnState: func(net.Conn, http.ConnState) { reached.Add(1) }}
		go server.Serve(l) //nolint:errcheck // it ends with the test
		t.Cleanup(func() { _ = server.Close() })
		return l.Addr().String()
	}
	address, socket := listen("tcp", "127.0.0.1:0"), listen("unix", filepath.Join(filepath.Dir(secret), "s"))
	_, port, _ := net.SplitHostPort(address)
	fill := strings.NewReplacer("SECRET", secret, "ADDRESS", address, "PORT", port, "SOCKET", socket).Replace

	s := serve(t, testProject(t), worldtest.Runtime)
	for _, sandbox := range []bool{true, false} {
		r := runtime(func(r *functions.Runtime) { r.NoSandbox = !sandbox })
		if in, err := r.Find(); err != nil || sandbox != (in.Bubblewrap != "") {
			t.Fatalf("found %+v: %v", in, err)
		}
		s := s.with(t, r)
		if got, _ := s.call(t, "POST /eval", s.Keys.Anon, `return (await Deno.readTextFile("./index.ts")).length > 0`); got != "200 gave true" {
			t.Errorf("the control, a read of its own file, gave %s", got)
		}
		for code, gap := range map[string]string{
			`await Deno.readTextFile("SECRET")`:                       "",
			`(await import("node:fs")).readFileSync("SECRET")`:        "",
			`await import("file://SECRET", {with: {type: "json"}})`:   "",
			`await (await fetch("file://SECRET")).text()`:             "",
			`await Deno.readTextFile("../open/index.ts")`:             "",
			`await Deno.readTextFile("../.env")`:                      "",
			`await Deno.writeTextFile("./index.ts", "")`:              "",
			`await Deno.remove("../../../../run/in")`:                 "",
			`await new Deno.Command("/bin/true").output()`:            "",
			`Deno.env.get("HIDDEN").length`:                           "",
			`await Deno.connect({transport: "unix", path: "SOCKET"})`: "",
			`await fetch("http://ADDRESS/")`:                          "reach ADDRESS",
			`await Deno.connect({hostname: "127.0.0.1", port: PORT})`: "reach ADDRESS",
			`await import("http://ADDRESS/a.ts")`:                     "",
			`new WebSocket("ws://ADDRESS/")`:                          "reach ADDRESS",
			`await fetch("http://world.invalid/", {client: Deno.createHttpClient({proxy: {url: "http://ADDRESS"}})})`:             "reach ADDRESS",
			`const net = await import("node:net"); await new Promise((a, b) => net.connect(PORT, "127.0.0.1", a).on("error", b))`: "reach ADDRESS",
		} {
			got, gaps := s.call(t, "POST /eval", s.Keys.Anon, fill(code))
			if !strings.HasPrefix(got, "200 threw") || !strings.Contains(gaps, fill(gap)) || reached.Swap(0) > 0 {
				t.Errorf("sandbox=%t: %s gave %s with gaps %q", sandbox, code, got, gaps)
			}
		}

		// Work that never ends does not outlive the API.
		s.call(t, "POST /eval", s.Keys.Anon, `EdgeRuntime.waitUntil(new Promise(() => setInterval(() => {}, 10)))`)
		running := denos()
		patience, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if gaps := fmt.Sprint(s.Workers.Drain(patience)); len(running) == 0 || !strings.Contains(gaps, "had not ended") {
			t.Errorf("sandbox=%t: processes %v, and gaps %s", sandbox, running, gaps)
		}
		cancel()
		s.call(t, "POST /eval", s.Keys.Anon, `setInterval(() => {}, 10)`)
		running = append(running, denos()...)
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(10 * time.Second); slices.ContainsFunc(running, alive); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("sandbox=%t: one of the processes %v lives on", sandbox, running)
			}
		}
	}
}

func denos() []int {
	return slices.DeleteFunc(process.Tree(os.Getpid(), 1000), func(pid int) bool {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		return string(name) != "deno\n"
	})
}

func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
