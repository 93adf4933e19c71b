package cli_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/run/runtest"
)

func fetch(t *testing.T, method, address, body string, headers ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for header := range slices.Chunk(headers, 2) {
		req.Header.Set(header[0], header[1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func TestUp(t *testing.T) {
	t.Parallel()
	cmd := command(t, runtest.Env(t, nil), "up", "--json", "--port", "0", "--db-port", "0", "--log")
	v, stop := runtest.Up(t, cmd)
	const want = "ANON_KEY API_URL DB_URL JWT_SECRET MANAGEMENT_TOKEN MANAGEMENT_URL PROJECT_REF PUBLISHABLE_KEY SECRET_KEY SERVICE_ROLE_KEY"
	if got := strings.Join(slices.Sorted(maps.Keys(v)), " "); got != want {
		t.Errorf("printed %s", got)
	}

	_, text := fetch(t, "POST", v["API_URL"]+"/auth/v1/token?grant_type=password",
		`{"email": "bob@acme.test", "password": "password123"}`, "apikey", v["PUBLISHABLE_KEY"])
	var session struct {
		Token string `json:"access_token"`
	}
	if json.Unmarshal([]byte(text), &session) != nil || session.Token == "" {
		t.Fatalf("Bob's sign-in gave %s", text)
	}
	for want, headers := range map[int][]string{
		0: {"apikey", v["ANON_KEY"], "Authorization", "Bearer " + v["ANON_KEY"]},
		5: {"apikey", v["PUBLISHABLE_KEY"], "Authorization", "Bearer " + session.Token},
		7: {"apikey", v["SECRET_KEY"], "Authorization", "Bearer " + v["SECRET_KEY"]},
	} {
		if status, got := fetch(t, "GET", v["API_URL"]+"/rest/v1/tickets?select=title", "", headers...); status != 200 ||
			strings.Count(got, `"title"`) != want {
			t.Errorf("%d %s, want %d tickets", status, got, want)
		}
	}

	conn, err := pgx.Connect(t.Context(), v["DB_URL"])
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(),
		"create view who as select session_user, current_setting('app.settings.jwt_secret') as secret"); err != nil {
		t.Fatal(err)
	}
	if _, got := fetch(t, "GET", v["API_URL"]+"/rest/v1/who", ""); !strings.Contains(got, "authenticator") ||
		strings.Contains(got, v["JWT_SECRET"]) {
		t.Errorf("a view that was just made gives %s", got)
	}

	// A second one moves aside, unless it is told not to.
	api, _ := url.Parse(v["API_URL"])
	db, _ := url.Parse(v["DB_URL"])
	for _, flags := range [][]string{{"--port", api.Port(), "--db-port", "0"}, {"--port", "0", "--db-port", db.Port()}} {
		second := command(t, runtest.Env(t, nil), append([]string{"up"}, flags...)...)
		if out, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte("the port is in use")) {
			t.Errorf("%v: exit code %d\n%s", flags, second.ProcessState.ExitCode(), out)
		}
	}
	second := command(t, runtest.Env(t, nil), "up", "--json", "--project", ".")
	if err := os.WriteFile(filepath.Join(second.Dir, "config.toml"),
		fmt.Appendf(nil, "[api]\nport = %s\n[db]\nport = %s", api.Port(), db.Port()), 0o644); err != nil {
		t.Fatal(err)
	}
	other, stopSecond := runtest.Up(t, second)
	if status, got := fetch(t, "GET", other["API_URL"]+"/auth/v1/user", "", "Authorization",
		"Bearer "+session.Token); other["API_URL"] == v["API_URL"] || status != 403 {
		t.Errorf("the second is at %s, and answers the first's token with %d %s", other["API_URL"], status, got)
	}

	stopSecond()
	if notes := second.Stderr.(*bytes.Buffer).String(); !strings.Contains(notes, "the API has another") ||
		!strings.Contains(notes, "the database has another") {
		t.Errorf("the second said:\n%s", notes)
	}

	stop()
	logs := cmd.Stderr.(*bytes.Buffer).String()
	if cmd.ProcessState.ExitCode() != 130 || !strings.Contains(logs, "200 GET /rest/v1/tickets?select=title as service_role") ||
		strings.Contains(logs, "password123") {
		t.Errorf("exit code %d, and the log:\n%s", cmd.ProcessState.ExitCode(), logs)
	}
	if left, _ := filepath.Glob(filepath.Join(cmd.Dir, "*")); left != nil {
		t.Errorf("it left %v", left)
	}
}

func TestUpSaysWhyAuthFailed(t *testing.T) {
	t.Parallel()
	cmd := command(t, runtest.Env(t, nil), "up", "--json", "--port", "0", "--db-port", "0", "--project", ".")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "config.toml"), []byte("[auth]\nenable_anonymous_sign_ins = true"), 0o644); err != nil {
		t.Fatal(err)
	}
	v, stop := runtest.Up(t, cmd)
	conn, err := pgx.Connect(t.Context(), v["DB_URL"])
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), `
		create function welcome() returns trigger language plpgsql as $$ begin insert into greetings values (new.id); return new; end $$;
		create trigger welcome after insert on auth.users for each row execute function welcome()`); err != nil {
		t.Fatal(err)
	}
	fetch(t, "GET", v["API_URL"]+"/auth/v1/user", "")
	status, reply := fetch(t, "POST", v["API_URL"]+"/auth/v1/signup", `{"email": "new@acme.test", "password": "password123"}`)
	if status, reply := fetch(t, "POST", v["API_URL"]+"/auth/v1/signup", `{}`); status != 500 || strings.Contains(reply, "greetings") {
		t.Errorf("anonymously: %d %s", status, reply)
	}
	stop()
	logs := cmd.Stderr.(*bytes.Buffer).String()
	if status != 500 || strings.Contains(reply, "greetings") || strings.Count(logs, `relation "greetings" does not exist`) != 2 ||
		strings.Contains(logs, "/user") {
		t.Errorf("%d %s, and the log:\n%s", status, reply, logs)
	}
}

func TestUpLeavesOffWhatTheProjectTurnsOff(t *testing.T) {
	t.Parallel()
	for off, want := range map[string][2]int{"api": {503, 200}, "auth": {404, 503}} {
		cmd := command(t, runtest.Env(t, nil), "up", "--json", "--port", "0", "--db-port", "0", "--project", ".")
		if err := os.WriteFile(filepath.Join(cmd.Dir, "config.toml"), fmt.Appendf(nil, "[%s]\nenabled = false", off), 0o644); err != nil {
			t.Fatal(err)
		}
		v, _ := runtest.Up(t, cmd)
		for i, path := range []string{"/rest/v1/things", "/auth/v1/health"} {
			if status, got := fetch(t, "GET", v["API_URL"]+path, ""); status != want[i] ||
				status == 503 && !strings.Contains(got, "["+off+"]") {
				t.Errorf("with [%s] off, %s gives %d %s", off, path, status, got)
			}
		}
	}
}

// echoService stands where the real postgrest or auth would. It logs in to the
// database as it is told to, and then answers each request with what it knows.
func echoService() {
	conn, err := pgx.Connect(context.Background(),
		cmp.Or(os.Getenv("PGRST_DB_URI"), os.Getenv("GOTRUE_DB_DATABASE_URL"), os.Getenv("DATABASE_URL")))
	if err == nil {
		port := cmp.Or(os.Getenv("PGRST_SERVER_PORT"), os.Getenv("GOTRUE_API_PORT"), os.Getenv("PORT"))
		err = http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "%s\n%s %s %s %s", port, conn.Config().User, r.URL, r.Header.Get("Authorization"), os.Environ())
		}))
	}
	fmt.Println(err)
	os.Exit(1)
}

func TestRealServicesSitBehindTheGateway(t *testing.T) {
	t.Parallel()
	env := append(runtest.Env(t, nil), "PATH="+os.Getenv("PATH"), "ANTHROPIC_API_KEY=not-for-services")
	cmd := command(t, env, "up", "--json", "--port", "0", "--db-port", "0", "--services", "real")
	v, _ := runtest.Up(t, cmd)
	var ports []string
	for path, want := range map[string]string{
		"/rest/v1/tickets?a=like.50%&b=1;2": "authenticator /tickets?a=like.50%&b=1;2", "/auth/v1/user": "supabase_auth_admin /user",
	} {
		_, got := fetch(t, "GET", v["API_URL"]+path, "", "apikey", v["SECRET_KEY"])
		port, got, _ := strings.Cut(got, "\n")
		if ports = append(ports, port); !strings.HasPrefix(got, want+" Bearer "+v["SERVICE_ROLE_KEY"]) ||
			strings.Contains(got, "not-for-services") {
			t.Errorf("%s: got %s", path, got)
		}
	}

	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, port := range ports {
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+port)
			if errors.Is(err, syscall.ECONNREFUSED) {
				break
			} else if err == nil {
				_ = conn.Close()
			}
			if time.Now().After(deadline) {
				t.Fatalf("the service on port %s outlived pgtrial", port)
			}
		}
	}

	ls, err := exec.LookPath("ls")
	if err != nil {
		t.Fatal(err)
	}
	broken := command(t, append(env, "PGTRIAL_AUTH="+ls), "up", "--port", "0", "--db-port", "0", "--services", "real-auth")
	if out, _ := broken.CombinedOutput(); broken.ProcessState.ExitCode() != 3 || !bytes.Contains(out, []byte(ls+" ended: ")) ||
		!bytes.Contains(out, []byte("serve")) {
		t.Errorf("with a program that ends at once: exit code %d\n%s", broken.ProcessState.ExitCode(), out)
	}
}
