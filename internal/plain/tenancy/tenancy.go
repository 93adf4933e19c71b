// Package tenancy says, as plain data, how an application on plain PostgreSQL tells the database who a request acts as:
// by a role, and by settings such as app.tenant_id.
//
// The rest of pgtrial knows a user by claims, as in a token. Each setting stands for one claim.
package tenancy

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/value"
)

// Application is what was stated and inferred of a loaded project.
type Application struct {
	Role        string
	VisitorRole string   // of a request by nobody; often Role
	Invented    bool     // the project names no role, so Role is one of ours
	MayOwn      bool     // it is invented, and some table's policies would not bind a role that owned it
	Empty       bool     // the project has no table yet, so nothing is decided
	Owner       string   // the role that is taken to run the migrations, if it is not postgres
	Untried     []string // other roles that an application may run as
	Schemas     []string
	SearchPath  string

	ByRole   bool // each user is a role, which is a member of Role
	Settings []Setting
	Fixed    map[string]string // settings that are the same in every request
	Defaults map[string]string // those that ALTER ROLE or ALTER DATABASE gives the application's connections

	UserID IDKind
	Users  *Column // the key of the table of users; nil if there is none, or if the database is not told of users
	Email  string  // a column of that table, or ""
	// Directory is a query of the users or tenants that can be acted as, with the columns id, email and claims. It may be "".
	Directory string
	// SignIn is a statement whose columns are named after settings, and give their values. $1 is the user's id.
	SignIn string
	// Callers are the functions that look up the user's id by a session, each as schema.name.
	Callers []string

	Says []string // all this in sentences
}

// Holds says what a setting is for.
type Holds string

// What a setting can hold.
const (
	User    Holds = "user"
	Email   Holds = "email"
	Tenant  Holds = "tenant"
	Session Holds = "session" // SignIn gives it
	Other   Holds = "other"   // such as a role, or a switch that turns policies off
)

// Setting is one value that policies read.
type Setting struct {
	Name  string
	Path  []string // keys within it, if it holds JSON
	Holds Holds
	Claim string
	// Columns are the names of those that policies compare it with, other than keys.
	Columns []string

	ID    IDKind  // of a Tenant
	Key   *Column // of the table of tenants, if there is one
	Usual string  // the value of an Other for an ordinary user
	List  ListForm
}

func (s Setting) String() string { return strings.Join(append([]string{s.Name}, s.Path...), "->") }

// ListForm is how a setting holds several values. The zero value is for a setting that holds one, or JSON.
type ListForm string

// The forms.
const (
	Commas ListForm = "commas" // a,b
	Array  ListForm = "array"  // {a,b}
)

// Column names a column.
type Column struct{ Schema, Table, Name string }

// Relation is the table's name with its schema, unquoted.
func (c Column) Relation() string { return c.Schema + "." + c.Table }

// The claims that mean the same in every project.
const (
	SubjectClaim = "sub"
	EmailClaim   = "email"
	RoleClaim    = "role"
	SessionClaim = "session_id"
	// GivenClaim holds settings by their names, which overrule all others.
	GivenClaim = "settings"
)

// Has reports whether some setting holds that.
func (a *Application) Has(holds Holds) bool {
	return slices.ContainsFunc(a.Settings, func(s Setting) bool { return s.Holds == holds })
}

// KnowsUsers reports whether the database is told which user acts, and not only which tenant.
func (a *Application) KnowsUsers() bool {
	return a.ByRole || a.Has(User) || a.Has(Email) || a.Has(Session)
}

// TenantsOnly reports whether the database keeps tenants apart, and leaves all within one to the application.
func (a *Application) TenantsOnly() bool { return a.Has(Tenant) && !a.KnowsUsers() }

// Domain is that of the users whom pgtrial makes up. Their ids follow from their emails, so that another world, or a
// later run, knows them without a table.
const Domain = "@pgtrial.test"

// MadeUp returns the claims of a user at Domain, who has a tenant of their own.
func (a *Application) MadeUp(email string) map[string]any {
	claims := a.Ordinary(value.Text(a.UserID.Make("user "+email)), email)
	for _, s := range a.Settings {
		if s.Holds == Tenant {
			claims[s.Claim] = s.ID.Make(s.Claim + " " + email)
		}
	}
	return claims
}

// Ordinary returns the claims of a user who has no privilege, and no tenant yet.
func (a *Application) Ordinary(id, email string) map[string]any {
	claims := map[string]any{RoleClaim: a.Role, SubjectClaim: id, EmailClaim: email}
	for _, s := range a.Settings {
		if s.Holds == Other && s.Usual != "" {
			claims[s.Claim] = s.Usual
		}
	}
	return claims
}

// Values returns every setting of a request with these claims. One whose claim is missing is empty, as it is on a pooled
// connection that has served another request, unless it has a default.
func (a *Application) Values(claims map[string]any) map[string]string {
	values, documents := map[string]string{}, map[string]map[string]any{}
	maps.Copy(values, a.Defaults)
	for _, s := range a.Settings {
		held := claims[s.Claim]
		if len(s.Path) == 0 {
			if held != nil || values[s.Name] == "" {
				values[s.Name] = s.text(held)
			}
			continue
		}
		if documents[s.Name] == nil {
			documents[s.Name] = map[string]any{}
		}
		if held != nil {
			put(documents[s.Name], s.Path, held)
		}
	}
	for name, document := range documents {
		values[name] = value.Text(document)
	}
	maps.Copy(values, a.Fixed)
	given, _ := claims[GivenClaim].(map[string]any)
	for name, held := range given {
		values[name] = value.Text(held)
	}
	return values
}

func (s Setting) text(held any) string {
	list, isList := held.([]any)
	switch {
	case held == nil:
		return ""
	case s.List == "":
		return value.Text(held)
	case !isList:
		list = []any{held}
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = value.Text(item)
	}
	if s.List == Array {
		return "{" + strings.Join(items, ",") + "}"
	}
	return strings.Join(items, ",")
}

func put(document map[string]any, path []string, held any) {
	for _, key := range path[:len(path)-1] {
		inner, ok := document[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
			document[key] = inner
		}
		document = inner
	}
	document[path[len(path)-1]] = held
}

// RoleOf returns the role that a request with these claims runs as.
func (a *Application) RoleOf(claims map[string]any) string {
	role, _ := claims[RoleClaim].(string)
	if id, _ := claims[SubjectClaim].(string); a.ByRole && id != "" && role == a.Role {
		return id
	}
	return role
}

// SetSQL returns one statement that gives the rest of a transaction these settings.
func SetSQL(values map[string]string) string {
	calls := []string{"null"}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		calls = append(calls, fmt.Sprintf("pg_catalog.set_config(%s, %s, true)", escaped(name), escaped(values[name])))
	}
	return "select " + strings.Join(calls, ", ")
}

// escaped quotes text so that standard_conforming_strings does not matter.
func escaped(text string) string {
	return "E" + quote.SQL(strings.NewReplacer(`\`, `\\`, "\x00", "").Replace(text))
}

// IDKind is the form of an id. The zero value is a UUID, which suits text too.
type IDKind string

// The other forms.
const (
	Number      IDKind = "number"
	SmallNumber IDKind = "smallint"
	Word        IDKind = "word" // short text, or the name of a role
)

// Make returns the id that a seed stands for. Numbers are above those of seeds and sequences, so that they can be recognized.
func (k IDKind) Make(seed string) any {
	sum := sha256.Sum256([]byte(seed))
	n := binary.BigEndian.Uint32(sum[:])
	switch k {
	case Number:
		return json.Number(fmt.Sprint(1_100_000_000 + n%900_000_000))
	case SmallNumber:
		return json.Number(fmt.Sprint(30_000 + n%2700))
	case Word:
		return fmt.Sprintf("u%x", sum[:4])
	}
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(seed)).String()
}

// Inspector runs a query that returns one JSON value, and decodes it.
type Inspector interface {
	Inspect(ctx context.Context, into any, sql string, args ...string) error
}

// schema is pgtrial's own. The Application is its comment, which any role can read and only the superuser can change.
const schema = "_pgtrial"

// Read returns the Application that is stored in a database. It is nil for one that is not plain PostgreSQL.
func Read(ctx context.Context, db Inspector) (a *Application, err error) {
	const sql = "select pg_catalog.obj_description(pg_catalog.to_regnamespace('" + schema + "'), 'pg_namespace')::pg_catalog.json"
	err = db.Inspect(ctx, &a, sql)
	return a, err
}

// StoreSQL returns the statement, for the superuser, after which Read returns a.
func (a *Application) StoreSQL() string {
	return "comment on schema " + pgx.Identifier{schema}.Sanitize() + " is " + escaped(value.Text(a))
}
