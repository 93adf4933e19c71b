// Package remotetest starts a PostgreSQL to be a queue, for tests and benchmarks. Unlike a
// world's, it can crash and start again with its data.
package remotetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/scratch"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world/postgres"
)

// Password is that of every server's URL.
const Password = "password-of-the-queue"

const nobody = 65534

// Server is on loopback, and stops when the test ends.
type Server struct {
	URL string

	t      testing.TB
	folder *scratch.Folder
	port   int
	stop   func()
}

// Start makes a server with an empty database.
func Start(t testing.TB) *Server {
	t.Helper()
	folder, err := scratch.New("/tmp")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, folder: folder, stop: func() {}}
	t.Cleanup(func() {
		s.stop()
		_ = folder.Remove()
	})
	passwords := filepath.Join(folder.Dir, "password")
	if err = os.WriteFile(passwords, []byte(Password), 0o644); os.Geteuid() == 0 {
		err = errors.Join(err, os.Chown(folder.Dir, nobody, nobody))
	}
	s.must(err)
	if out, err := s.command("initdb", "--username=queue", "--auth=scram-sha-256", "--pwfile="+passwords,
		"--no-sync", "--locale=C", "--encoding=UTF8").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.port, err = postgres.FreePort(t.Context(), 0)
	s.must(err)
	s.URL = fmt.Sprintf("postgres://queue:%s@127.0.0.1:%d/postgres?sslmode=disable", Password, s.port)
	s.Restart(0)
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), filepath.Join(worldtest.Install(s.t).Bin, program), append(args, "-D", "data")...)
	if cmd.Dir, cmd.Env = s.folder.Dir, []string{}; os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Restart stops the server as a crash would, and starts it again after a pause.
func (s *Server) Restart(pause time.Duration) {
	s.t.Helper()
	s.stop()
	time.Sleep(pause)
	server := s.command("postgres", "-p", strconv.Itoa(s.port), "-h", "127.0.0.1", "-k", "", "-c",
		"fsync=off", "-c", "shared_buffers=16MB")
	started, err := s.folder.Watchdog.Start(server, "QUIT")
	s.must(err)
	s.stop = func() { started.Stop(syscall.SIGQUIT) }
	Eventually(s.t, "the queue's start", func() bool { return s.query("select 1", new(int)) == nil })
}

func (s *Server) query(sql string, into any) error {
	conn, err := pgx.Connect(s.t.Context(), s.URL)
	if err != nil {
		return err
	}
	defer conn.Close(s.t.Context())
	if into == nil {
		_, err = conn.Exec(s.t.Context(), sql)
		return err
	}
	return conn.QueryRow(s.t.Context(), sql).Scan(into)
}

// Exec runs statements.
func (s *Server) Exec(sql string) {
	s.t.Helper()
	s.must(s.query(sql, nil))
}

// Count returns how many rows follow "select count(*) from".
func (s *Server) Count(from string) (n int) {
	s.t.Helper()
	s.must(s.query("select count(*) from "+from, &n))
	return n
}

// Rows is how many there are in all the tables that a run fills.
func (s *Server) Rows() (n int) {
	s.t.Helper()
	for _, table := range []string{"runs", "seats", "results", "river_job", "river_queue"} {
		n += s.Count("pgtrial_queue." + table)
	}
	return n
}

// Eventually waits for something that another process is to bring about.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
