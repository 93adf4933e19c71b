package pull

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/base/quote"
	"pgtrial/internal/base/wording"
)

// A dump grants what an object has, and revokes nothing that a default privilege would add. So Supabase's defaults are
// taken away first, or each REVOKE of the project's would be undone. The dump ends by restating those that there are.
var blankSlate = []string{
	"REVOKE ALL ON SCHEMA public FROM postgres, anon, authenticated, service_role",
	"ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA public REVOKE ALL ON TABLES FROM postgres, anon, authenticated, service_role",
	"ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA public REVOKE ALL ON SEQUENCES FROM postgres, anon, authenticated, service_role",
	"ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA public REVOKE ALL ON FUNCTIONS FROM postgres, anon, authenticated, service_role",
}

func (w *writer) supabase(entries []entry, apiSchemas []string) {
	entries = w.withoutPlatform(entries)
	roles := w.usedRoles("")
	moved, schemas := w.moved()
	w.file(supabaseRoles, "Roles, without their passwords.", w.roleSQL(roles, entries))
	w.file(supabaseSchema, dumpHeader, slices.Concat(entries[0].sql, blankSlate, schemas, statements(entries[1:])))
	w.file(supabasePlatform, "What the project has added to Supabase's own schemas, and its settings.",
		slices.Concat(w.platformSQL(), w.settingSQL(roles, entries), w.refreshSQL(entries)))
	for i, f := range w.project.Files {
		for _, o := range moved {
			name := regexp.MustCompile(`(?i)(^|[^\w."])"?` + o.Schema + `"?\.("` + regexp.QuoteMeta(o.Name) + `"|` + regexp.QuoteMeta(o.Name) + `\b)`)
			f.Text = name.ReplaceAllString(f.Text, "${1}"+o.Schema+movedSuffix+".${2}")
		}
		w.project.Files[i] = f
	}
	w.project.Files = append(w.project.Files, File{Path: supabaseConfig, Text: w.config(apiSchemas), Settings: true})
	w.count(entries, len(roles))
	if w.Extensions["pg_cron"] != "" {
		w.note("Cron jobs were not copied, as their commands often hold keys.")
	}
}

var (
	ownerTo   = regexp.MustCompile(`(?s)^ALTER .* OWNER TO (\S+)$`)
	asGrantor = regexp.MustCompile(`^SET SESSION AUTHORIZATION (\S+)$`)
	// preinstalled extensions are in the schema extensions before a project's SQL runs.
	preinstalled = []string{"uuid-ossp", "pgcrypto", "pg_stat_statements"}
)

// withoutPlatform takes out of a dump what a fresh Supabase database has already, and what postgres may not do there.
func (w *writer) withoutPlatform(entries []entry) (kept []entry) {
	platform := map[object]bool{}
	for _, o := range w.Platform {
		platform[o] = true
	}
	var adopted []string
	for _, e := range entries {
		switch kind, name := e.subject(); kind {
		case "SCHEMA":
			if slices.Contains(platformSchemas, name) {
				continue
			}
		case "DEFAULT ACL":
			if isServiceRole(e.owner) || slices.Contains(platformSchemas, e.schema) {
				continue
			}
		case "EXTENSION":
			if home := w.Extensions[name]; slices.Contains(preinstalled, name) && home != "extensions" {
				e.sql = append(e.sql, "ALTER EXTENSION "+quoted(name)+" SET SCHEMA "+quoted(home))
			}
		case "PUBLICATION": // the project's tables in one are entries of their own
			if strings.HasPrefix(name, "supabase_realtime") || strings.Contains(e.sql[0], " FOR ALL TABLES") {
				continue
			}
		case "PUBLICATION TABLES IN SCHEMA":
			continue
		case "TABLE", "VIEW", "SEQUENCE", "COLUMN", "FUNCTION", "PROCEDURE", "AGGREGATE", "TYPE", "DOMAIN":
			if platform[object{e.schema, name}] {
				continue
			}
		}
		e.sql = slices.DeleteFunc(e.sql, func(sql string) bool {
			if m := ownerTo.FindStringSubmatch(sql); m != nil && isServiceRole(m[1]) {
				if e.kind != "EVENT TRIGGER" { // its owner changes nothing
					adopted = append(adopted, strings.TrimPrefix(e.schema+"."+e.name, "-."))
				}
				return true
			}
			m := asGrantor.FindStringSubmatch(sql)
			return m != nil && isServiceRole(m[1])
		})
		kept = append(kept, e)
	}
	w.noteOf("These belong to one of Supabase's own roles, and in the copy to postgres", adopted)
	return kept
}

const movedSuffix = "_pulled"

// moved returns the project's objects that are where Supabase no longer lets a project put any, and the SQL that makes
// a schema for them.
func (w *writer) moved() (objects []object, sql []string) {
	var names []string
	for _, o := range w.Added {
		if o.Schema == "extensions" {
			continue
		}
		schema := o.Schema + movedSuffix
		if create := "CREATE SCHEMA " + schema; !slices.Contains(sql, create) {
			sql = append(sql, create, "GRANT USAGE ON SCHEMA "+schema+" TO anon, authenticated, service_role")
		}
		objects, names = append(objects, o), append(names, o.String()+" is "+schema+"."+o.Name)
	}
	w.noteOf("Supabase no longer lets a project add to its schemas, so in the copy", names)
	return objects, sql
}

// guardedTables have row level security in a copy, and postgres cannot turn it off.
var guardedTables = []object{{"auth", "users"}, {"storage", "buckets"}, {"storage", "objects"}, {"realtime", "messages"}}

// platformSQL restates the buckets and queues, and the project's policies, triggers and grants on Supabase's tables.
func (w *writer) platformSQL() (sql []string) {
	if len(w.Buckets) > 0 {
		sql = append(sql, "insert into storage.buckets (id, name, public, file_size_limit, allowed_mime_types) values\n  "+strings.Join(w.Buckets, ",\n  "))
	}
	for _, t := range w.Tables {
		if queue, ok := strings.CutPrefix(t.Name, "q_"); ok && t.Schema == "pgmq" {
			sql = append(sql, "select pgmq.create("+quote.SQL(queue)+")")
		}
	}
	for _, t := range w.Tables {
		if t.RLS && t.Schema == "pgmq" {
			sql = append(sql, "alter table "+t.quoted()+" enable row level security")
		} else if !t.RLS && slices.Contains(guardedTables, t.object) {
			t.Policies = []string{`create policy "row level security is off" on ` + t.quoted() + " using (true) with check (true)"}
			w.note("Row level security is off on %s. In the copy, a policy that allows everything stands for that.", t)
		}
		sql = slices.Concat(sql, t.Policies, t.Triggers)
	}
	for _, g := range w.Grants {
		exists := "to_regclass(" + quote.SQL(g.quoted()) + ")"
		if g.Name == "" {
			exists = "to_regnamespace(" + quote.SQL(quoted(g.Schema)) + ")"
		}
		// Which tables Supabase has depends on its version.
		sql = append(sql, "do "+quote.SQL("begin if "+exists+" is not null then "+g.SQL+"; end if; end"))
	}
	return sql
}

// config writes the settings that the database gives away. The rest are kept by Supabase, outside the database.
func (w *writer) config(apiSchemas []string) string {
	for _, s := range w.Settings {
		if s.Role == "authenticator" && s.Name == "pgrst.db_schemas" { // it overrules the dashboard
			if apiSchemas != nil {
				w.note("The role authenticator has the setting pgrst.db_schemas, which overrules --api-schemas.")
			}
			apiSchemas = strings.FieldsFunc(s.Value, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	if apiSchemas == nil {
		apiSchemas = []string{"public", "graphql_public"}
		apiSchemas = append(apiSchemas, slices.DeleteFunc(slices.Clone(w.Served), func(s string) bool { return s == "public" })...)
		w.note("The database does not say which schemas the Data API exposes. Going by the grants, they are %s. "+
			"If the dashboard says otherwise, correct api.schemas in %s.", strings.Join(apiSchemas, ", "), supabaseConfig)
	}
	w.project.apiSchemas = apiSchemas
	list := make([]string, len(apiSchemas))
	for i, schema := range apiSchemas {
		list[i] = strconv.Quote(schema)
	}
	text := fmt.Sprintf("# Written by pgtrial pull.\n\n[db]\nmajor_version = %d\n\n[api]\nschemas = [%s]\n", w.Major, strings.Join(list, ", "))
	w.note("Auth's settings, such as anonymous sign-ins and third-party providers, are not in the database. Add yours to %s.", supabaseConfig)
	if len(w.TokenHooks) == 1 {
		hook := w.TokenHooks[0]
		text += "\n[auth.hook.custom_access_token]\nenabled = true\nuri = " + strconv.Quote("pg-functions://postgres/"+hook.Schema+"/"+hook.Name) + "\n"
		w.note("%s is taken for the custom access token hook, as Auth may call it and it sets claims.", hook)
	} else if len(w.TokenHooks) > 1 {
		w.note("%s could be the custom access token hook, so none is turned on. Name yours in %s.",
			wording.Count(len(w.TokenHooks), "function", "functions"), supabaseConfig)
	}
	return text
}
