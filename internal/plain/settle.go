package plain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/plain/infer"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/postgres"
)

// invented is the role of a project whose SQL names none.
const invented = "application"

const isEmptySQL = `select to_json(not exists (
	select from pg_class where oid >= 16384 and relkind in ('r', 'p') and relnamespace::regnamespace::text !~ '^_?pgtrial'))`

const hasUnforcedSQL = "select to_json(exists (select from pg_class where relrowsecurity and not relforcerowsecurity))"

// Inspect implements layout.Inspector.
func (l *loader) Inspect(ctx context.Context, into any, sql string, args ...string) error {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	result := l.Owner.PgConn().ExecParams(ctx, sql, values, nil, nil, nil).Read()
	if result.Err != nil || result.Rows[0][0] == nil {
		return result.Err
	}
	return json.Unmarshal(result.Rows[0][0], into)
}

// PlatformSchemas implements layout.Inspector.
func (*loader) PlatformSchemas() []string { return []string{"_pgtrial"} }

// settle works out what the application is, makes its roles ready, and stores the result. It returns that in sentences.
func (l *loader) settle(ctx context.Context) (says []string, err error) {
	// As a replica, the owner fires none of the project's event triggers.
	const neutral = "set search_path = pg_catalog, pg_temp; set statement_timeout = 0; set session_replication_role = replica"
	if _, err := l.Owner.Exec(ctx, neutral); err != nil {
		return nil, err
	}
	defer l.Owner.Exec(ctx, "reset all") //nolint:errcheck // if it fails, so does whatever uses the connection next
	app := &tenancy.Application{SignIn: l.stated.SignIn, Fixed: map[string]string{}}
	for name, value := range l.stated.Fixed {
		app.Fixed[strings.ToLower(name)] = value
	}
	earlier, err := tenancy.Read(ctx, l)
	if err != nil {
		return nil, err
	}
	if says, err = l.settleRoles(ctx, app, earlier); err == nil {
		err = l.super(ctx, app.StoreSQL())
	}
	if _, inSettings := errors.AsType[*world.LoadError](err); inSettings {
		return nil, err
	} else if err != nil {
		return nil, load.Blame(err, l.name, 0)
	}
	schema, err := layout.Read(ctx, l, project.API{}, nil)
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	if err := infer.Identity(schema, l.stated, app, earlier); err != nil {
		return nil, &world.LoadError{File: l.name, Message: err.Error()}
	}
	if !app.Empty {
		app.Says = slices.Concat(says, infer.Says(app), app.Says)
	}
	return app.Says, l.super(ctx, app.StoreSQL())
}

func (l *loader) settleRoles(ctx context.Context, app, earlier *tenancy.Application) (says []string, err error) {
	say := func(format string, args ...any) { says = append(says, fmt.Sprintf(format, args...)) }
	var made []string
	const madeSQL = "select json_agg(name order by name) from _pgtrial.assumed_roles where name <> $1"
	if err = cmp.Or(l.adoptRoles(ctx), l.Inspect(ctx, &made, madeSQL, invented)); err != nil {
		return nil, err
	}
	if made != nil {
		say("These roles are used and never created, so they were made with no attributes: %s.", strings.Join(made, ", "))
	}
	if app.Owner = l.stated.Owner; app.Owner == "" && earlier != nil {
		app.Owner = earlier.Owner
	}
	if name := app.Owner; name != "" && name != owner {
		if err := l.withRole(ctx, name, "sql/own.sql"); err != nil {
			return nil, err
		}
	}
	roles, err := infer.ReadRoles(ctx, l)
	if err != nil {
		return nil, err
	}
	if name, usual := l.stated.Role, roles.Application(); earlier == nil && name != "" && name != owner && roles.Find(name).Name == "" &&
		roles.Find(usual).Privileges > 0 && usual != app.Owner {
		return nil, &world.LoadError{File: l.name, Message: fmt.Sprintf("plain.role is %s, which the SQL never names; it grants to %s", name, usual)}
	}
	if earlier != nil && earlier.Invented {
		roles = slices.DeleteFunc(roles, func(r infer.Role) bool { return r.Name == invented && earlier.Empty })
	}
	if earlier != nil && earlier.Empty {
		earlier = nil
	}
	if err := l.Inspect(ctx, &app.Empty, isEmptySQL); err != nil {
		return nil, err
	}
	why := l.chooseRole(app, roles, earlier)
	if l.stated.Role == owner {
		err = errors.Join(l.makeRole(ctx, app.Role), l.super(ctx, "call _pgtrial.adopt_role("+quote.SQL(app.Role)+", true, true)"))
	}
	say("Plain PostgreSQL. Requests run as the role %s, %s.", app.Role, why)
	if slices.Contains(made, app.Role) {
		say("Whether %s is a superuser or has BYPASSRLS in production could not be checked. "+
			"plain.before can name the SQL that creates it, and pgtrial pull copies it.", app.Role)
	}
	// A role that had privileges and has lost them is not given any.
	switch chosen := roles.Find(app.Role); {
	case err != nil || app.Empty || chosen.Privileges > 0 || earlier != nil && earlier.Role == app.Role:
	case app.Owner == "" && (chosen.Creates || slices.Contains(l.databaseOwners, app.Role)):
		say("It is granted no table, and owns the database or may create tables, so it is taken to run the migrations and own what they make.")
		app.Owner, err = app.Role, l.withRole(ctx, app.Role, "sql/own.sql")
	default:
		say("The SQL grants it nothing, so it may select, insert, update and delete in every table. It is taken not to own them: " +
			"if your application connects as the role that runs the migrations, set plain.role and plain.owner to that.")
		err = l.withRole(ctx, app.Role, "sql/grant.sql")
	}
	if app.Invented && app.Owner == "" {
		err = cmp.Or(err, l.Inspect(ctx, &app.MayOwn, hasUnforcedSQL))
	}
	app.VisitorRole = cmp.Or(l.stated.VisitorRole, roles.Visitor(app.Role))
	for _, name := range []string{app.Role, app.VisitorRole} {
		err = cmp.Or(err, l.makeRole(ctx, name), l.super(ctx, "call _pgtrial.serve_role("+quote.SQL(name)+")"))
	}
	if err == nil {
		roles, err = infer.ReadRoles(ctx, l)
	}
	if app.VisitorRole != app.Role {
		say("A visitor's requests run as %s.", app.VisitorRole)
	}
	if others := roles.Untried(app.Role, app.VisitorRole, app.Owner, invented); others != nil {
		if l.stated.Role == "" {
			app.Untried = infer.Serving(others)
		}
		say("These roles have privileges too, and are not tried; plain.role names one: %s.", strings.Join(others, ", "))
	}
	role := roles.Find(app.Role)
	app.Schemas, app.Defaults = role.Schemas, role.Defaults
	for _, name := range roles.Find(app.VisitorRole).Schemas {
		if !slices.Contains(app.Schemas, name) {
			app.Schemas = append(app.Schemas, name)
		}
	}
	app.SearchPath = cmp.Or(role.SearchPath, postgres.SearchPath("public", slices.DeleteFunc(slices.Clone(app.Schemas),
		func(name string) bool { return name == "public" })...))
	return says, err
}

// chooseRole sets the application's role, and says why it is that. A migration cannot change it, unless it was ours.
func (l *loader) chooseRole(app *tenancy.Application, roles infer.Roles, earlier *tenancy.Application) (why string) {
	if earlier != nil && earlier.Invented {
		roles = slices.DeleteFunc(slices.Clone(roles), func(r infer.Role) bool { return r.Name == invented })
	}
	switch inferred := roles.Application(); {
	case l.stated.Role == owner:
		app.Role = invented
		return "which stands in for the superuser postgres"
	case l.stated.Role != "":
		app.Role = l.stated.Role
		return "as the settings say"
	case earlier != nil && !earlier.Invented:
		app.Role = earlier.Role
		return "as before"
	case inferred != "":
		app.Role = inferred
		return "going by the grants and policies"
	}
	app.Role, app.Invented = invented, true
	return "which was made because the SQL names none for the application"
}

// withRole makes a role if it is missing, and runs a script that reads its name from the setting pgtrial.role.
func (l *loader) withRole(ctx context.Context, name, script string) error {
	if err := l.makeRole(ctx, name); err != nil {
		return err
	}
	_, err := l.Owner.Exec(ctx, tenancy.SetSQL(map[string]string{"pgtrial.role": name})+";\n"+embedded(script))
	return err
}
