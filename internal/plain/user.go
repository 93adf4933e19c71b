package plain

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/value"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
)

type claims = map[string]any

func userOf(app *tenancy.Application, c claims) world.User {
	id, _ := c[tenancy.SubjectClaim].(string)
	email, _ := c[tenancy.EmailClaim].(string)
	return world.User{
		ID: id, Email: cmp.Or(email, id), Role: app.RoleOf(c), Settings: app.Values(c), SearchPath: app.SearchPath,
		Claims: json.RawMessage(value.Text(c)),
	}
}

// NewUser implements world.Platform. The user has no row, and so no session and no role of their own.
func (Platform) NewUser(ctx context.Context, w *world.World) (world.User, error) {
	app, err := tenancy.Read(ctx, w)
	if err != nil {
		return world.User{}, err
	}
	user := userOf(app, app.MadeUp(strings.ToLower(rand.Text())+tenancy.Domain))
	user.Role = app.Role
	return user, nil
}

// SignIn implements world.Platform. who is a user's email or id, or a tenant's id where the database knows no users.
// Settings may follow it, or stand alone, as in "ann@example.com app.tenant_id=2".
func (Platform) SignIn(ctx context.Context, w *world.World, who string) (world.User, error) {
	app, err := tenancy.Read(ctx, w)
	if err != nil {
		return world.User{}, err
	}
	if strings.TrimSpace(who) == "" {
		return userOf(app, claims{tenancy.RoleClaim: app.VisitorRole}), nil
	}
	name, given, err := parseUser(app, who)
	if err != nil {
		return world.User{}, world.UserError{Err: err}
	}
	c := app.Ordinary("", "")
	if name != "" {
		if c, err = findUser(ctx, w, app, name); err != nil {
			return world.User{}, err
		}
	}
	apply(app, c, given)
	if id := c[tenancy.SubjectClaim].(string); id != "" {
		err = startSession(ctx, w, app, c, id)
	}
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		err = world.UserError{Err: fmt.Errorf("%s cannot sign in: %w; plain.sign_in gives the SQL that signs a user in", who, err)}
	}
	user := userOf(app, c)
	user.ID, user.Email = cmp.Or(user.ID, who), cmp.Or(user.Email, who)
	return user, err
}

// parseUser divides what a user is called into a name and settings.
func parseUser(app *tenancy.Application, who string) (name string, given map[string]string, err error) {
	var words, known []string
	for _, s := range app.Settings {
		known = append(known, s.String())
	}
	known, given = slices.AppendSeq(known, maps.Keys(app.Fixed)), map[string]string{}
	for _, word := range strings.Fields(who) {
		setting, held, isSetting := strings.Cut(word, "=")
		if top, _ := tenancy.Split(setting); !isSetting || !tenancy.IsCustom(top) {
			words = append(words, word)
		} else if given[setting] = held; !slices.Contains(known, setting) {
			return "", nil, errors.New(suggest.Unknown("setting", setting, known))
		}
	}
	if strings.ContainsRune(who, 0) {
		return "", nil, fmt.Errorf("unknown user %q", who)
	}
	return strings.Join(words, " "), given, nil
}

// apply gives c the values of some settings.
func apply(app *tenancy.Application, c claims, values map[string]string) {
	for name, held := range values {
		if i := slices.IndexFunc(app.Settings, func(s tenancy.Setting) bool { return s.String() == name }); i >= 0 {
			c[app.Settings[i].Claim] = held
			continue
		}
		given, _ := c[tenancy.GivenClaim].(claims)
		if given == nil {
			given = claims{}
		}
		given[name], c[tenancy.GivenClaim] = held, given
	}
}

// startSession runs what must be run before a user's requests, and adds what that gives to c.
func startSession(ctx context.Context, w *world.World, app *tenancy.Application, c claims, id string) error {
	if app.ByRole {
		if _, err := w.SetUp(ctx, "call _pgtrial.serve_role($1, $2)", id, app.Role); err != nil {
			return err
		}
	}
	if app.SignIn == "" {
		return nil
	}
	var args []string
	if strings.Contains(sqltext.WithoutComments(app.SignIn), "$1") {
		args = []string{id}
	}
	values, err := w.SetUp(ctx, app.SignIn, args...)
	if err != nil {
		return err
	}
	maps.DeleteFunc(values, func(name, _ string) bool { top, _ := tenancy.Split(name); return !tenancy.IsCustom(top) })
	if len(values) == 0 {
		const message = `plain.sign_in gave no setting for the user %s; it must return a row, as in returning id as "app.session"`
		return world.UserError{Err: fmt.Errorf(message, id)}
	}
	apply(app, c, values)
	return nil
}

// findUser returns the claims of a user who is made up, or in the project's directory.
func findUser(ctx context.Context, w *world.World, app *tenancy.Application, name string) (claims, error) {
	if strings.HasSuffix(name, tenancy.Domain) {
		return app.MadeUp(name), nil
	}
	unknown := func(format string, args ...any) (claims, error) {
		return nil, world.UserError{Err: fmt.Errorf(format, args...)}
	}
	if app.Directory == "" {
		return withoutDirectory(ctx, w, app, name)
	}
	var found []struct {
		ID, Email string
		Claims    map[string]json.RawMessage
	}
	const sql = "select json_agg(u) from (%s) u where u.id = $1 or lower(u.email) = lower($1)"
	if err := w.Inspect(ctx, &found, fmt.Sprintf(sql, app.Directory), name); err != nil {
		return nil, fmt.Errorf("looking for the user %s: %w", name, err)
	}
	if len(found) > 1 {
		return unknown("%d users are called %s; give the id of one", len(found), name)
	} else if len(found) == 0 {
		// The nearest name is a courtesy: a failure to list them changes only the message.
		known, _ := Users(ctx, w, 5000)
		if len(known) == 0 {
			return unknown("unknown user %q: the project has no rows of users or tenants; plain.after can name a seed", name)
		}
		return unknown("%s", suggest.Unknown("user", name, known))
	}
	c := app.Ordinary(found[0].ID, found[0].Email)
	for claim, held := range found[0].Claims {
		c[claim] = held
		if text := ""; json.Unmarshal(held, &text) == nil {
			c[claim] = text
		}
	}
	return c, nil
}

// withoutDirectory takes name for the value of the setting that says who acts.
func withoutDirectory(ctx context.Context, w *world.World, app *tenancy.Application, name string) (claims, error) {
	c, isEmail := app.Ordinary(name, ""), strings.Contains(name, "@")
	tenant := slices.IndexFunc(app.Settings, func(s tenancy.Setting) bool { return s.Holds == tenancy.Tenant })
	switch {
	case app.ByRole:
		var exists bool
		if err := w.Inspect(ctx, &exists, "select to_json(exists (select from pg_catalog.pg_roles where rolname = $1))", name); err != nil || exists {
			return c, err
		}
	case isEmail && app.Has(tenancy.Email):
		c[tenancy.EmailClaim] = name
		return c, nil
	case !isEmail && app.Has(tenancy.User):
		return c, nil
	case !isEmail && tenant >= 0:
		c[app.Settings[tenant].Claim] = name
		return c, nil
	}
	const message = "unknown user %q: no table of users is known; plain.users names one, or give settings, as in app.tenant_id=1"
	return nil, world.UserError{Err: fmt.Errorf(message, name)}
}

// Users returns what some of the project's own users are called, in order, or its tenants if it knows no users.
func Users(ctx context.Context, db tenancy.Inspector, most int) (names []string, err error) {
	app, err := tenancy.Read(ctx, db)
	if err != nil || app == nil || app.Directory == "" {
		return nil, err
	}
	const sql = `select json_agg(name order by name) from (
		select case when count(*) over (partition by lower(email)) = 1 and email <> '' then email else id end as name
		from (%s) u order by 1 limit %d) u`
	err = db.Inspect(ctx, &names, fmt.Sprintf(sql, app.Directory, most))
	return names, err
}

// LoginOf returns the role that the application's own connections log in as, and the settings that they start with.
// Where each user is a role, that must be one that can become any of them.
func LoginOf(app *tenancy.Application) (role string, settings map[string]string) {
	settings = map[string]string{"search_path": app.SearchPath}
	if app.ByRole || app.VisitorRole != app.Role {
		settings["role"] = app.VisitorRole
		return Login, settings
	}
	return app.Role, settings
}

// TenantOf returns the id of a user's tenant, or "".
func TenantOf(ctx context.Context, w *world.World, who string) (id string, err error) {
	app, errApp := tenancy.Read(ctx, w)
	user, errUser := w.SignIn(ctx, who)
	if err := errors.Join(errApp, errUser); err != nil {
		return "", err
	}
	var held map[string]json.RawMessage
	_ = json.Unmarshal(user.Claims, &held) // they were encoded from a map
	if i := slices.IndexFunc(app.Settings, func(s tenancy.Setting) bool { return s.Holds == tenancy.Tenant }); i >= 0 {
		id = string(held[app.Settings[i].Claim])
		_ = json.Unmarshal([]byte(id), &id) // a number stays as it is
	}
	return id, nil
}
