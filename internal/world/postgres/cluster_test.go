package postgres_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world/postgres"
)

func TestClusterLife(t *testing.T) {
	// None of these may steer the server or our connections, and a socket cannot live in so long a folder.
	for name, value := range map[string]string{
		"PGPORT": "1", "PGHOST": "nowhere.invalid", "PGSSLMODE": "require", "PGTZ": "Asia/Tokyo",
		"PGOPTIONS": "-c nonsense", "PGDATA": "/nowhere",
	} {
		t.Setenv(name, value)
	}
	saved := filepath.Join(t.TempDir(), "data")
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	ctx, in := t.Context(), worldtest.Install(t)
	first, err := postgres.Create(ctx, in, "boss")
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := first.Admin().Exec(ctx,
		"create table public.kept as select 42 as n; create role reader; grant select on public.kept to reader"); err != nil {
		t.Fatal(err)
	}
	if err := first.Save(ctx, saved); err != nil {
		t.Fatal(err)
	}

	second, err := postgres.Start(ctx, in, "boss", saved, postgres.Listen{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	config, err := second.Login(ctx, "reader")
	if err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	if err := conn.QueryRow(ctx,
		"select n || ' ' || current_setting('timezone') || ' [' || current_setting('listen_addresses') || ']' from kept").
		Scan(&got); err != nil || got != "42 UTC []" {
		t.Errorf("got %q, %v", got, err)
	}

	for _, user := range []string{"reader", "boss"} {
		guess := config.Copy()
		guess.User, guess.Password = user, "none"
		// The server rereads its rules a moment after it is told to.
		for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
			conn, err := pgx.ConnectConfig(ctx, guess)
			if err != nil && strings.Contains(err.Error(), "password authentication failed") {
				break
			} else if err != nil || time.Now().After(deadline) {
				t.Fatalf("%s with a wrong password: error = %v", user, err)
			}
			_ = conn.Close(ctx)
		}
	}

	if err := second.Close(); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(second.PID(), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the server is still there: %v", err)
	}
	if _, err := os.Stat(config.Host); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("its folder is still there: %v", err)
	}
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	_, err := postgres.Create(t.Context(), worldtest.Install(t), "pg_boss")
	if err == nil || !strings.Contains(err.Error(), `cannot begin with "pg_"`) {
		t.Errorf("error = %v, want the server's own words", err)
	}
}
