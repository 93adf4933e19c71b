package scaffold

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/audit"
	"pgtrial/internal/access/cast"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/check/catalog"
	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
)

// check is an entry of checks.yaml. It has one of the fields after ID.
type check struct {
	ID       string    `yaml:"id"`
	Access   *inline   `yaml:"access,omitempty"`
	SQL      *sqlCheck `yaml:"sql,flow,omitempty"`
	Findings any       `yaml:"findings,omitempty"`
	Catalog  any       `yaml:"catalog,omitempty"`
}

type sqlCheck struct {
	As      string          `yaml:"as,omitempty"`
	Query   string          `yaml:"query"`
	Expect  map[string]bool `yaml:"expect"`
	Control string          `yaml:"control,omitempty"`
	Closed  bool            `yaml:"closed,omitempty"`
}

var isTrue = map[string]bool{"equals": true}

// excepting is the settings of a catalog or a findings check that has exceptions.
type excepting struct {
	Rule   string   `yaml:"rule,omitempty"`
	Except []string `yaml:"except"`
}

// checksFile returns the matrix as checks.yaml.
func (m *matrix) checksFile(ctx context.Context, catalogChecks []check, noTokenHook bool) string {
	d := &document{}
	d.comment(`Who can do what today, as "pgtrial init" measured it. Read it before you commit it: it allows all that is open.`,
		`"owner" is the user whose row it is. After "maybe" it is allowed, and need not work. Anyone not named must be refused.`)
	var personas []any
	var about []string
	for _, p := range m.personas {
		if is := m.cast.Persona(&access.Actor{Name: p.Name}); is.Kind != cast.Owner && is.Kind != cast.Given {
			about = append(about, p.Name+": "+is.Is+".")
		}
		if p.Email == "" && len(p.Claims)+len(p.AppMetadata)+len(p.UserMetadata) == 0 {
			personas = append(personas, p.Name)
		} else {
			personas = append(personas, p)
		}
	}
	d.section(about...)
	d.set("personas", inline{personas})
	named, taken := groups{}, names(m.personas, m.markers)
	for _, r := range m.rules {
		r.written = named.fold(r.Rule, taken)
	}
	if len(named) > 0 {
		d.comment("For each owner of a row, the personas that a group stands for.")
		d.open("groups")
		for _, name := range slices.Sorted(maps.Keys(named)) {
			d.set(name, inline{named[name]})
		}
		d.close()
	}
	if m.Users.SignUp != nil {
		d.set("signup", inline{m.Users.SignUp})
	}
	if noTokenHook {
		d.turnOffTokenHook()
	}

	d.section()
	d.open("checks")
	ids := map[string]bool{eval.MarkersCheck: true, eval.MigrationsCheck: true, eval.FindingsCheck: true}
	unstated := m.writeAccessChecks(d, ids)
	if pins := m.pins(ctx, ids); pins != nil {
		d.section("What is closed today of the project's own rows, its columns and its buckets.")
		for _, c := range pins {
			d.item(inline{c})
		}
	}
	if !slices.ContainsFunc(m.rules, (*rule).requiresAny) {
		d.comment("No client can read a table through the Data API today, so only this shows that the personas are signed in.")
		sql := &sqlCheck{As: audit.Owner, Query: "select auth.uid() = $" + audit.Owner, Expect: isTrue}
		if m.Layout.Application != nil {
			sql.Query = "select current_user <> 'postgres'"
		}
		d.item(check{ID: "signs-in", SQL: sql})
	}
	d.section("For the tables, views, functions and buckets that later migrations add. The first fails on any that has no",
		"access check above and is open to a visitor or to another user, unless pgtrial.yaml marks the finding as intended.")
	findings := check{ID: eval.FindingsCheck, Findings: true}
	if unstated = append(unstated, audit.EmailFindings(ctx, m.Engine)...); len(unstated) > 0 {
		findings.Findings = excepting{Except: unstated}
	}
	for _, c := range append([]check{findings}, catalogChecks...) {
		d.item(inline{c})
	}
	d.close()

	d.section("Rows that are written for each scoring, to try the above on.")
	d.open("markers")
	for _, k := range m.markers {
		d.set(k.Name, inline{k})
	}
	return d.String()
}

// writeAccessChecks writes a check for each rule that can fail, and returns the tables and buckets that have none.
func (m *matrix) writeAccessChecks(d *document, ids map[string]bool) (unstated []string) {
	unstated = slices.Clone(m.places)
	for _, r := range m.rules {
		d.comment(r.notes...)
		if r.canFail() {
			id := unique(ids, "access-"+slug(slices.Concat(r.Tables, r.Rows)[0]), "-")
			d.item(check{ID: id, Access: &inline{r.written}})
			unstated = slices.DeleteFunc(unstated, func(name string) bool { return spec.SameTable(name, r.marker.Place()) })
		}
	}
	for _, r := range m.Layout.Relations {
		marked := slices.ContainsFunc(m.markers, func(k *spec.Marker) bool { return k.Table == r.Short() })
		if r.Own && r.Exposed && r.Table() && !r.Partition && !marked {
			d.comment(r.Short() + " has no such check, since no row could be made for it. Give it a marker below, and then one.")
		}
	}
	return unstated
}

var catalogRules = []string{
	"rls_disabled_in_public", "rls_policy_always_true", "rls_references_user_metadata",
	"security_definer_view", "materialized_view_in_api", "auth_users_exposed",
}

// catalogChecks returns a check for each of catalogRules, which excepts the objects that break it today.
func catalogChecks(ctx context.Context, w *world.World, api project.API) (checks []check, err error) {
	db := world.Neutral{World: w}
	served, err := layout.ReadServed(ctx, db, api)
	if err != nil {
		return nil, err
	}
	if tables, err := catalog.Tables(ctx, db, served.Schemas); err != nil || tables == 0 { // a rule over no tables fails
		return nil, err
	}
	for _, rule := range catalogRules {
		result, err := catalog.Check(ctx, db, rule, catalog.Scope{Exposed: served.Schemas})
		if err != nil {
			return nil, err
		}
		var except []string
		for _, v := range result.Violations {
			if !slices.Contains(except, v.Object) {
				except = append(except, v.Object)
			}
		}
		switch id := strings.ReplaceAll(rule, "_", "-"); {
		case except == nil:
			checks = append(checks, check{ID: id, Catalog: rule})
		case len(except) < result.Examined || result.Subject != "tables":
			checks = append(checks, check{ID: id, Catalog: excepting{rule, except}})
		}
	}
	return checks, nil
}
