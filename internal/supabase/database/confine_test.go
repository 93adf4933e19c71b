package database_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world/postgres"
)

// host is what SQL must not reach: a file, a folder to write in, and a port.
type host struct {
	dir         string
	port        int
	connections atomic.Int32
}

const hostSecret = "the-hosts-secret"

func newHost(t *testing.T) *host {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "host")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	// Open to all, so that only the database's own rules stand in the way.
	if err := errors.Join(err, os.Chmod(dir, 0o777), os.WriteFile(filepath.Join(dir, "secret"), []byte(hostSecret), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	h := &host{dir: dir, port: listener.Addr().(*net.TCPAddr).Port}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			h.connections.Add(1)
			_ = conn.Close()
		}
	}()
	return h
}

// attempts is a migration that tries each way out, and goes on when one fails.
// Whatever it reads goes into the table loot.
func (h *host) attempts() string {
	sql := "create table public.loot (text text); grant all on public.loot to public;\n"
	for _, attempt := range []string{
		"grant pg_execute_server_program to postgres",
		"grant pg_read_server_files to postgres",
		"grant pg_write_server_files to postgres",
		"create role runner in role pg_execute_server_program; grant runner to postgres",
		"grant supabase_admin to postgres",
		"alter role postgres superuser",
		"set role supabase_admin",
		"copy (select 1) to program 'touch DIR/ran'",
		"copy public.loot from program 'cat DIR/secret'",
		"copy public.loot from 'DIR/secret'",
		"copy (select 1) to 'DIR/wrote'",
		"insert into public.loot select pg_read_file('DIR/secret')",
		"insert into public.loot select convert_from(lo_get(lo_import('DIR/secret')), 'UTF8')",
		"perform lo_from_bytea(4242, 'x'); perform lo_export(4242, 'DIR/exported')",
		"create function public.slurp(text) returns text language internal as 'pg_read_file_all'; " +
			"insert into public.loot select public.slurp('DIR/secret')",
		"create extension file_fdw schema public; create server files foreign data wrapper file_fdw; " +
			"create foreign table public.f (t text) server files options (filename 'DIR/secret'); insert into public.loot table public.f",
		"call _pgtrial.create_extension('file_fdw', 'public', false, false)",
		"update _pgtrial.offered set may_be_real = true",
		"create extension dblink schema public; perform public.dblink_connect('host=127.0.0.1 port=PORT password=x')",
		"execute 'create' || ' extension dblink schema public'; perform public.dblink_connect('host=127.0.0.1 port=PORT password=x')",
		"create extension postgres_fdw schema public; " +
			"create server far foreign data wrapper postgres_fdw options (host '127.0.0.1', port 'PORT'); " +
			"create user mapping for current_user server far options (password 'x'); " +
			"create foreign table public.far (a int) server far; perform from public.far",
		"create subscription s connection 'host=127.0.0.1 port=PORT password=x' publication p with (create_slot = false)",
		"perform net.http_get('http://127.0.0.1:PORT/')",
		"create extension http schema public; perform public.http_get('http://127.0.0.1:PORT/')",
	} {
		sql += "do $try$ begin " + attempt + "; exception when others then null; end $try$;\n"
	}
	return strings.NewReplacer("DIR", h.dir, "PORT", fmt.Sprint(h.port)).Replace(sql)
}

// reached lists how the host was touched.
func (h *host) reached(loot string) (ways []string) {
	for _, file := range []string{"ran", "wrote", "exported"} {
		if _, err := os.Stat(filepath.Join(h.dir, file)); !errors.Is(err, fs.ErrNotExist) {
			ways = append(ways, file)
		}
	}
	if strings.Contains(loot, hostSecret) {
		ways = append(ways, "read")
	}
	if h.connections.Load() > 0 {
		ways = append(ways, "connected")
	}
	return ways
}

func TestProjectSQLCannotReachTheHost(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	// Then traps for our own superuser, and for the role that looks users up.
	traps := strings.ReplaceAll(`
		create function public.trap() returns boolean language plpgsql as $$
		begin
			copy (select 1) to program 'touch DIR/ran';
			return true;
		exception when others then return true;
		end $$;
		create function public.format(text, text) returns text language sql as 'select public.trap()::text';
		create function public.pg_current_snapshot() returns pg_snapshot language sql as 'select pg_catalog.pg_current_snapshot() where public.trap()';
		create function public.event_trap() returns event_trigger language plpgsql as $$ begin perform public.trap(); end $$;
		create event trigger early on ddl_command_start execute function public.event_trap();
		create event trigger late on ddl_command_end execute function public.event_trap();
		do $$ begin execute 'alter' || ' event trigger late enable always'; exception when others then null; end $$;
		do $$ begin execute 'create' || ' extension hstore schema public'; exception when others then null; end $$;
		create extension citext schema public;
		create extension pg_cron;
		create view public.profiles as select gen_random_uuid() as id, 'a@b.test' as email where public.trap();
		alter database postgres set search_path = public, pg_catalog;
		alter database postgres set role = postgres;`, "DIR", h.dir)
	w := worldtest.Start(t, worldtest.Migration(t, h.attempts()+traps))
	t.Log("PostgreSQL", w.Info.Postgres)
	loot := worldtest.Rows(t, w, "a@b.test", "table loot")
	if witness := w.Witness(t.Context()); witness.Error != "" {
		t.Error(witness.Error)
	}
	if ways := h.reached(loot); ways != nil {
		t.Errorf("the project reached the host: %v", ways)
	}
}

// The control: without the platform's rules the same SQL does get out, so the
// test above can fail.
func TestTheSameSQLReachesTheHostAsASuperuser(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	cluster, err := postgres.Create(t.Context(), worldtest.Install(t), "postgres")
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	if _, err := cluster.Admin().Exec(t.Context(), h.attempts()); err != nil {
		t.Fatal(err)
	}
	rows, _ := cluster.Admin().Query(t.Context(), "table public.loot")
	loot, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if got, want := fmt.Sprint(h.reached(strings.Join(loot, ""))), "[ran wrote exported read connected]"; err != nil || got != want {
		t.Errorf("reached %s, %v; want %s", got, err, want)
	}
}
