package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/scratch"
)

// settings make a cluster that starts fast, does nothing unasked, and can be
// reached only as we arrange. They are given on the command line,
// where ALTER SYSTEM cannot override them.
var settings = []string{
	"fsync=off",
	"full_page_writes=off",
	"synchronous_commit=off",
	"autovacuum=off",
	// Recovery could lose what was committed, and so show less than an agent did.
	"restart_after_crash=off",
	// So a query that never ends does not outlive a server that is killed.
	"client_connection_check_interval=2s",
	"jit=off",
	"compute_query_id=on", // as on Supabase, whose plans show it
	"shared_buffers=16MB",
	"max_connections=60",
	"max_locks_per_transaction=256",
	"max_parallel_workers_per_gather=0",
	"dynamic_shared_memory_type=mmap",
	"temp_file_limit=1GB",
	"min_wal_size=2MB",
	"max_wal_size=64MB",
	// With no replication, the REPLICATION attribute cannot load a library as
	// an output plugin or copy the data folder.
	"wal_level=minimal",
	"max_wal_senders=0",
	"max_replication_slots=0",
	"max_logical_replication_workers=0",
	// Trials share a cluster, and must not read each other's SQL.
	"track_activities=off",
	"log_min_messages=fatal", // also keeps out the parse trees that the Data API asks for
	"log_min_error_statement=panic",
	"log_checkpoints=off",
	"timezone=UTC",
	"lc_messages=C",
}

// locales are tried in order. The first sorts and folds case as Supabase does.
var locales = [][]string{
	{"--locale-provider=icu", "--icu-locale=en-US", "--locale=C.UTF-8"},
	{"--locale-provider=icu", "--icu-locale=en-US", "--locale=en_US.UTF-8"},
	{"--locale=en_US.UTF-8"},
	{"--locale=C.UTF-8"},
	{"--locale=C"},
}

// Cluster is a running server with one database, "postgres", in a folder of its
// own. Neither outlives this process.
type Cluster struct {
	install   Install
	superuser string
	listen    Listen
	scratch   *scratch.Folder
	server    *program
	admin     *pgx.Conn
	programs  []*program

	sessionBytes int
}

// Listen asks for a port on loopback, besides the private socket. The zero value asks for none.
type Listen struct {
	TCP   bool
	Port  int  // 0 for any
	Exact bool // if Port is taken, fail rather than take another
}

// ErrPortTaken is a Listen.Port that was insisted on, and is in use.
var ErrPortTaken = errors.New("the port is in use")

// Create starts an empty cluster.
func Create(ctx context.Context, in Install, superuser string) (*Cluster, error) {
	return launch(ctx, in, superuser, Listen{}, func(c *Cluster) error { return c.initdb(ctx) })
}

// Start starts a cluster on a copy of the data folder that Save wrote to dir. If that
// has changed in any way since, the error is an ErrDamaged. On Linux a session that
// asks for more than sessionBytes of memory gets an error, unless that is 0.
func Start(ctx context.Context, in Install, superuser, dir string, listen Listen, sessionBytes int) (*Cluster, error) {
	return launch(ctx, in, superuser, listen, func(c *Cluster) error {
		c.sessionBytes = sessionBytes
		return restore(dir, c.data())
	})
}

func launch(ctx context.Context, in Install, superuser string, listen Listen, fill func(*Cluster) error) (*Cluster, error) {
	// A socket's whole path is limited to about 100 bytes.
	const longestParent = 60
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || len(parent) > longestParent || unreachable(parent) != "" {
		parent = "/tmp"
	}
	s, err := scratch.New(parent)
	if err != nil {
		return nil, err
	}
	c := &Cluster{install: in, superuser: superuser, listen: listen, scratch: s}
	if err = handOver(s.Dir); err == nil {
		err = fill(c)
	}
	if err == nil {
		err = c.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting PostgreSQL %s: %w", in.Version, withSegmentHint(err)), c.Close())
	}
	return c, nil
}

// withSegmentHint explains a start that failed for want of a System V segment, which PostgreSQL reports as a full device.
func withSegmentHint(err error) error {
	if !strings.Contains(err.Error(), "could not create shared memory segment") {
		return err
	}
	return fmt.Errorf("%w\nThis is not about the disk. Each server holds one System V shared memory segment, and a job can run two "+
		"servers. macOS has 32 segments for the whole machine (kern.sysv.shmmni). Lower --jobs; ipcs -m lists the segments in use", err)
}

func (c *Cluster) data() string { return filepath.Join(c.scratch.Dir, "data") }

// Admin is the one superuser connection; no other can be made. It is not safe
// for concurrent use. Never read a view or table of a project through it: that
// can run the project's functions with its rights.
func (c *Cluster) Admin() *pgx.Conn { return c.admin }

// Stopped is closed when the server has ended.
func (c *Cluster) Stopped() <-chan struct{} { return c.server.Done }

// Check returns an error if the server has stopped, or is about to. It uses Admin.
func (c *Cluster) Check(ctx context.Context) error {
	// Cancelling a query would close the one superuser connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	err := c.admin.Ping(ctx)
	select {
	case <-c.server.Done:
		err = cmp.Or(c.server.Err, errors.New("it was shut down"))
	default:
	}
	if err != nil {
		return fmt.Errorf("PostgreSQL stopped: %w", err)
	}
	return nil
}

// PID is the server's process id.
func (c *Cluster) PID() int { return c.server.Pid }

func (c *Cluster) initdb(ctx context.Context) (err error) {
	for _, locale := range locales {
		args := append([]string{
			"--pgdata", c.data(), "--username", c.superuser, "--encoding=UTF8", "--auth=reject", "--no-sync", "--wal-segsize=1",
		}, locale...)
		var p *program
		if p, err = c.spawn(c.install.command(context.WithoutCancel(ctx), "initdb", args...), "QUIT"); err != nil {
			return err
		}
		select {
		case <-p.Done:
		case <-ctx.Done():
			p.Stop(syscall.SIGQUIT)
			return ctx.Err()
		}
		if p.Err == nil {
			return nil
		}
		err = fmt.Errorf("initdb: %s", p.failure())
	}
	return err
}

func (c *Cluster) start(ctx context.Context) error {
	if err := c.writeAccessRules(trustSuperuser(c.superuser) + requirePasswords); err != nil {
		return err
	}
	// Another process can take a port between our look and the server's bind.
	for tries := 1; ; tries++ {
		err := c.startServer(ctx)
		if err == nil {
			break
		}
		if !c.listen.TCP || tries == 5 || !errors.Is(err, ErrPortTaken) &&
			!strings.Contains(err.Error(), "could not create any TCP/IP sockets") {
			return err
		}
		if c.listen.Exact {
			return fmt.Errorf("port %d: %w", c.listen.Port, ErrPortTaken)
		}
		c.listen.Port = 0
	}
	if err := c.writeAccessRules(requirePasswords); err != nil {
		return err
	}
	return c.server.Signal(syscall.SIGHUP)
}

func (c *Cluster) startServer(ctx context.Context) (err error) {
	address := ""
	if c.listen.TCP {
		address = "127.0.0.1"
		if c.listen.Port, err = FreePort(ctx, c.listen.Port); err != nil {
			return err
		}
	}
	args := []string{
		"-D", c.data(), "-p", strconv.Itoa(c.port()), "-c", "listen_addresses=" + address, "-c",
		`unix_socket_directories="` + c.scratch.Dir + `"`,
	}
	for _, s := range settings {
		args = append(args, "-c", s)
	}
	cmd := c.install.command(context.WithoutCancel(ctx), "postgres", args...)
	if c.sessionBytes > 0 {
		limitMemory(cmd, c.sessionBytes)
	}
	if c.server, err = c.spawn(cmd, "QUIT"); err != nil {
		return err
	}
	return c.connectAdmin(ctx)
}

// port also names the socket.
func (c *Cluster) port() int { return cmp.Or(c.listen.Port, 5432) }

// Bind listens at a port on loopback, or with 0 at any. Its error is an ErrPortTaken.
func Bind(ctx context.Context, port int) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrPortTaken, err)
	}
	return listener, nil
}

// FreePort returns port if nothing on loopback has it, or with 0 any such port.
func FreePort(ctx context.Context, port int) (int, error) {
	listener, err := Bind(ctx, port)
	if err != nil {
		return port, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// connectAdmin waits for the server to accept the superuser.
func (c *Cluster) connectAdmin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	config, err := c.config(c.superuser, "none")
	if err != nil {
		return err
	}
	// The database's owner can set defaults for every session in it. These
	// overrule the ones that would run its code or change what ours means.
	config.RuntimeParams = map[string]string{
		"search_path":                   "pg_catalog, pg_temp",
		"role":                          "none",
		"session_replication_role":      "replica",
		"client_encoding":               "UTF8",
		"standard_conforming_strings":   "on",
		"default_transaction_read_only": "off",
		"statement_timeout":             "0",
		"idle_session_timeout":          "0",
	}
	for {
		if c.admin, err = pgx.ConnectConfig(ctx, config); err == nil {
			return nil
		}
		if !notUpYet(err) {
			return err
		}
		select {
		case <-c.server.Done:
			return errors.New(c.server.failure())
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Save stops the server and copies its data to the new folder dir, for Start.
// The cluster must still be closed.
func (c *Cluster) Save(ctx context.Context, dir string) error {
	_ = c.admin.Close(ctx)
	if c.server.Stop(syscall.SIGINT); c.server.Err != nil {
		return fmt.Errorf("stopping PostgreSQL: %s", c.server.failure())
	}
	// Finished WAL segments are kept for reuse, and would be most of each copy.
	if out, err := c.install.command(ctx, "pg_resetwal", c.data()).CombinedOutput(); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("pg_resetwal: %s", failure(err, out))
	}
	return save(c.data(), dir)
}

// Close stops the server at once and removes its files. A second call does nothing.
func (c *Cluster) Close() error {
	if c.scratch.Removed() {
		return nil
	}
	if c.admin != nil {
		_ = c.admin.Close(context.Background())
	}
	for _, p := range c.programs {
		p.Stop(syscall.SIGKILL)
	}
	if c.server != nil {
		c.server.Stop(syscall.SIGQUIT)
	}
	return c.scratch.Remove()
}
