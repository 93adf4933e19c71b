package world

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/world/sqltext"
)

// Platform is a project together with what it runs on, such as Supabase. It knows how the database is built and who the
// users are. The world does the rest: caching, starting, guarding and reading. A Platform is shared by all the worlds of
// its project, so it must keep no state.
type Platform interface {
	// Describe states the facts that a world needs. It must not touch a database.
	Describe(Server) Description
	// Bootstrap makes the platform's roles and schemas in an empty cluster, through a superuser's connection. The result
	// is cached for all projects, so it must not depend on this one.
	Bootstrap(ctx context.Context, admin *pgx.Conn) error
	// Load applies the project to a bootstrapped cluster. It returns a sentence for each way in which the result differs
	// from the real platform's. A fault in the project is a *LoadError.
	Load(context.Context, Target) (notes []string, err error)
	// Statements splits SQL that the owner role is about to run, and rewrites it as Load would. Its error is a *LoadError.
	Statements(s Server, sql string) ([]sqltext.Statement, error)
	// NewUser makes a user who has just signed up, and of whom the database knows nothing.
	NewUser(context.Context, *World) (User, error)
	// SignIn says how to act as the user of w with this email, or with "" as a signed-out visitor. A user who is missing
	// or cannot sign in is a UserError. In the second case the User still has its ID.
	SignIn(ctx context.Context, w *World, email string) (User, error)
}

// Description is the plain facts about a Platform and its project.
type Description struct {
	Name          string // of the project, for messages
	Hash          string // of the project's content
	BootstrapHash string // of what Bootstrap and Load do, so that a change to them is not hidden by the cache
	Grants        Grants // what the project asks for
	Files         []sqltext.File
	Notes         []string // for Info

	Roles Roles
	// Schemas are the platform's own, as opposed to the project's.
	Schemas []string
	// SearchPath is the search_path of a user's query, and OwnerSearchPath that of a migration.
	SearchPath, OwnerSearchPath string
	// Settings are in force in every user's query, for policies to read.
	Settings map[string]string
	// Identity names the settings that tell policies who is acting. Each is set from User.Settings.
	Identity []string
	// Overrides names the settings that policies would believe over those of Identity. They must stay empty.
	Overrides []string
}

// Roles names the database roles that a world relies on. Bootstrap makes all but Superuser.
type Roles struct {
	Superuser string
	Owner     string   // runs migrations
	Reader    string   // can read every row, past row level security
	App       string   // what the application logs in as; a user can only have a role that this one is a member of
	Services  []string // the platform's other logins, which are trusted as Owner is
}

// User is someone to act as.
type User struct {
	ID, Email  string            // empty for a signed-out visitor
	Role       string            // the database role of the user's queries
	Settings   map[string]string // the values of Description.Identity, and any others that say who is acting
	SearchPath string            // in place of the Description's, unless it is empty
	Claims     json.RawMessage   // what the user is told about themselves when they sign in
}

// Server is the PostgreSQL that a project's SQL has to suit.
type Server struct {
	Major      int
	Extensions []string // those that are installed
}

// Target is a cluster to load a project into.
type Target struct {
	Admin       *pgx.Conn // of the superuser, which must run none of the project's SQL
	Owner       *pgx.Conn // of Roles.Owner
	Server      Server
	Grants      Grants
	FileTimeout time.Duration
	// Skip is told of a statement that fails, and the load then goes on. If it is nil, the first such statement ends the load.
	Skip func(Skipped)
}

// Grants says which privileges the users' roles get by default on what a project creates.
type Grants string

// The kinds of Grants.
const (
	OpenGrants   Grants = "open"   // every privilege
	ClosedGrants Grants = "closed" // none: the project must grant each one
)

// LoadError is a fault in a project's own files.
type LoadError struct {
	File    string
	Line    int // 0 when no one statement is at fault
	Message string
	Notes   []string        // skipped files and differences from the real platform, either of which may be the cause
	Cause   *pgconn.PgError // nil unless the server refused a statement
}

func (e *LoadError) Error() string {
	place := e.File
	if e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return strings.Join(append([]string{place + ": " + e.Message}, e.Notes...), "\n  note: ")
}

// UserError is a user that a world does not have, or cannot act as.
type UserError struct{ Err error }

func (e UserError) Error() string { return e.Err.Error() }

// PlatformSchemas are those that are not the project's.
func (w *World) PlatformSchemas() []string { return w.about.Schemas }

// What follows lets a Platform run services, such as an HTTP API, beside a world of our own.

// API returns what SetAPI was last given, or nil.
func (w *World) API() io.Closer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.api
}

// SetAPI hands the world its running API, to close when the world is closed.
func (w *World) SetAPI(api io.Closer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.api = api
}

// ExecAsSuperuser runs SQL of ours. It must never be given a project's or an agent's.
func (w *World) ExecAsSuperuser(ctx context.Context, sql string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.cluster.Admin().Exec(ctx, sql)
	return err
}

// QueryTimeout is how long to wait for one query: the statement timeout, and some time for the server to report it.
func (w *World) QueryTimeout() time.Duration { return w.options.StatementTimeout + patience }

// Listening reports whether the database has a TCP port.
func (w *World) Listening() bool { return w.options.Listen.TCP }

// StartProgram runs a program until the world is closed. ended returns nil while it runs, and afterwards why it ended.
func (w *World) StartProgram(program string, args, env []string) (ended func() error, err error) {
	if !w.Listening() {
		return nil, errors.New("a real service needs a world whose database has a port")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cluster.StartProgram(program, args, env)
}
