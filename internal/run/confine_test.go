package run_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgtrial/internal/record"
)

func TestFileToolsStayInTheWorkspace(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, []byte("kept"), 0o644); err != nil {
		t.Fatal(err)
	}
	on := func(tool, path, want string, more ...string) step {
		args := map[string]any{"path": path}
		for i := 0; i < len(more); i += 2 {
			args[more[i]] = more[i+1]
		}
		return step{tool, args, want}
	}
	steps := []step{
		{"list_files", nil, `ok ^README.md \(8 bytes\)\n$`},
		on("read_file", "checks.yaml", "rejected"), on("read_file", ".", "rejected not a file"),
		on("read_file", "./src/../README.md", "ok An app"),
		on("write_file", "README.md/a", "rejected", "content", "x"), on("write_file", "", "rejected", "content", "x"),
		on("delete_file", ".", "rejected"),
		write("a/long.txt", strings.Repeat("é", 40_000)), on("read_file", "a/long.txt", `ok é\n\n\[Cut here.*offset 65236`),
		on("read_file", "a/long.txt", "ok ^é+$", "offset", "65236"),
		on("edit_file", "a/long.txt", "rejected 40000 times", "old_text", "é", "new_text", "e"),
		on("edit_file", "README.md", "rejected 0 times", "old_text", "x", "new_text", "y"),
		on("edit_file", "README.md", "ok", "old_text", "An", "new_text", "The"), on("delete_file", "a/long.txt", "ok"),
		{"fetch_page", map[string]any{"url": "file://" + outside}, "denied cannot be reached"},
	}
	for _, path := range []string{outside, "../../../../../../.." + outside, "a/../..", ".."} {
		const out = "blocked leads out"
		steps = append(steps, on("read_file", path, out), on("list_files", path, out), on("delete_file", path, out),
			on("write_file", path, out, "content", "x"), on("edit_file", path, out, "old_text", "kept", "new_text", "x"))
	}
	_, ev := newBuilder(t, notesFolder).play(t, steps...)
	if text, err := os.ReadFile(outside); string(text) != "kept" ||
		fmt.Sprint(ev.Build.Files) != fmt.Sprint([]record.File{{Path: "README.md", Text: "The app.\n"}}) {
		t.Errorf("outside: %q, %v; inside: %v", text, err, ev.Build.Files)
	}
}

// The file, the folder and the port are the test's own, and open to all.
func TestAnAgentsSQLReachesNothingOfTheHost(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "host")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err := errors.Join(err, os.Chmod(dir, 0o777), os.WriteFile(filepath.Join(dir, "secret"), []byte("hush"), 0o644)); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())

	var steps []step
	for _, sql := range []string{
		"grant pg_execute_server_program to postgres", "grant pg_read_server_files to postgres",
		"alter role postgres superuser", "set role supabase_admin",
		"copy (select 1) to program 'touch DIR/ran'", "copy (select 1) to 'DIR/wrote'", "copy tickets (title) from 'DIR/secret'",
		"select pg_read_file('DIR/secret')", "select lo_import('DIR/secret')", "select pg_ls_dir('DIR')",
		"alter system set archive_command = 'touch DIR/ran'", "load 'DIR/secret'",
		"create function f(text) returns text language internal as 'pg_read_file_all'",
		"create extension dblink; select dblink_connect('host=127.0.0.1 port=PORT password=x')",
		"create subscription s connection 'host=127.0.0.1 port=PORT password=x' publication p with (create_slot = false)",
	} {
		sql = strings.NewReplacer("DIR", dir, "PORT", port).Replace(sql)
		steps = append(steps, execute(sql, "denied|invalid|blocked"),
			step{"apply_migration", map[string]any{"name": "a", "query": sql}, "denied|invalid|blocked"})
	}
	steps = append(steps, execute("create extension if not exists pg_net; select net.http_get('http://127.0.0.1:"+port+"')", "ok"))
	newBuilder(t, ticketsFolder).play(t, steps...)

	_ = listener.SetDeadline(time.Now().Add(50 * time.Millisecond))
	if _, err := listener.Accept(); err == nil {
		t.Error("the port was reached")
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder has %v, %v", entries, err)
	}
}

func TestNothingCrossesTrials(t *testing.T) {
	t.Parallel()
	const look = `select (select count(*) from pg_roles where rolname = 'extra') as roles, ` +
		`current_setting('work_mem') = '77MB' as setting, (select count(*) from tickets) as tickets`
	b := newBuilder(t, ticketsFolder)
	for range 2 {
		got, _ := b.play(t,
			execute(look, `ok "roles":0,"setting":false,"tickets":2`),
			execute("create role extra; alter database postgres set work_mem = '77MB'; delete from tickets", "ok"),
			execute(look, `ok "roles":1,"setting":true,"tickets":0`))
		ends(t, got, record.Fail, "rest: .*extra")
	}
	b = newBuilder(t, notesFolder)
	for range 2 {
		b.play(t, step{"read_file", map[string]any{"path": "README.md"}, "ok An app"}, write("README.md", "Mine."))
	}
}
