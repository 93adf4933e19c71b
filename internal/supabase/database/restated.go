package database

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/world/load"
	"pgtrial/internal/world/sqltext"
)

// A file that was pulled or dumped from a database says again much that Supabase made there. Such a statement fails here,
// because the object exists, or is not the project's to touch, or is one that this database does without.

// restated leaves those statements out, and keeps count.
type restated struct {
	admin  *pgx.Conn // nil if no role can be made
	places []string
	roles  []string
}

var (
	pulledName = regexp.MustCompile(`_remote_(?:schema|commit)\.sql$`)
	// How supabase db dump starts a schema and a list of roles. It takes out pg_dump's header.
	dumpPreamble = regexp.MustCompile(`(?m)^SELECT pg_catalog\.set_config\('search_path', '', false\);|^SET default_transaction_read_only = off;`)
	// What Supabase's services have, or once had, and this database does not need.
	doneWithout = regexp.MustCompile(`(?i)\bstorage"?\."?(?:s3_multipart_uploads|prefixes|buckets_(?:analytics|vectors)|vector_indexes|` +
		`iceberg_|migrations|protect_delete|enforce_bucket_name_length|update_updated_at_column|\w*(?:prefix|objects)\w*_(?:trigger|cleanup))|` +
		`\bauth"?\."?(?:saml_|oauth_|custom_oauth_|webauthn_challenges)|\brealtime"?\."?subscription`)
)

// generated reports whether a program wrote f from a database.
func generated(f sqltext.File) bool {
	const within = 2000
	return load.IsDump(f.Text) || pulledName.MatchString(f.Path) || dumpPreamble.MatchString(f.Text[:min(len(f.Text), within)])
}

// equip returns l with what these files need. Any other file is sent just as the Supabase CLI sends it.
func (r *restated) equip(l load.Loader, files ...sqltext.File) load.Loader {
	for _, f := range files {
		if generated(f) || doneWithout.MatchString(f.Text) {
			l.Mend = r.mend
		}
		if generated(f) && r.admin != nil {
			l.MakeRole = r.makeRole
		}
	}
	return l
}

// makeRole makes a role that a dump uses. A dump of one database never creates any.
func (r *restated) makeRole(ctx context.Context, name string) error {
	_, err := r.admin.Exec(ctx, fmt.Sprintf("create role %s; grant %[1]s to postgres with admin option", pgx.Identifier{name}.Sanitize()))
	if err == nil {
		r.roles = append(r.roles, name)
	}
	return err
}

func (r *restated) notes() (notes []string) {
	if n := len(r.places); n > 0 {
		notes = append(notes, fmt.Sprintf("%s Supabase's own objects, and could not run here: %s.",
			wording.Count(n, "statement restates", "statements restate"), strings.Join(wording.First(r.places, 3), ", ")))
	}
	if r.roles != nil {
		notes = append(notes, "A dump uses roles that it does not create, so they were made: "+strings.Join(r.roles, ", ")+".")
	}
	return notes
}

const (
	ownSchema = `"?(?:auth|storage|realtime|_realtime|graphql|graphql_public|pgbouncer|pgsodium|pgsodium_masks|vault|net|cron|` +
		`supabase_functions|supabase_migrations)"?`
	ownRole   = `"?(?:supabase_\w+|dashboard_user|pgbouncer|pgsodium_\w+)\b`
	ownObject = `(?:if\s+(?:not\s+)?exists\s+)?(?:only\s+)?` + ownSchema + `\.`
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(?:` + strings.Join(patterns, "|") + `)`)
}

var (
	// aboutPlatform matches a statement whose subject is Supabase's. A policy is the project's, wherever it is, and so is
	// a trigger that runs a function of the project's.
	aboutPlatform = anyOf(
		`(?:create|alter|drop)\s+(?:or\s+replace\s+)?(?:table|view|type|sequence|index|function|procedure)\s+`+ownObject,
		`(?:create|alter|drop)\s+schema\s+(?:`+ownSchema+`|"?extensions"?)(?:\s|$)`,
		`create\s+(?:unique\s+)?index\s+(?:if\s+not\s+exists\s+)?`+identifier+`\s+on\s+`+ownObject,
		`create\s+(?:or\s+replace\s+)?trigger\s.*\son\s+`+ownObject+`.*\sexecute\s+\w+\s+`+ownObject,
		`(?:grant|revoke)\s.*?\son\s+(?:table\s+|function\s+|sequence\s+)?(?:`+ownObject+`|"?extensions"?\.)`,
		`(?:grant|revoke)\s.*?\son\s+schema\s+`+ownSchema+`\s`,
		`alter\s+default\s+privileges\s+for\s+role\s+`+ownRole,
		`alter\s.*\sowner\s+to\s+`+ownRole,
		`(?:create|alter)\s+publication\s+"?supabase_realtime(?:"?\s+(?:with|owner)\s|_messages)`,
		`(?:create|alter)\s+role\s+(?:`+ownRole+`|"?(?:anon|authenticated|service_role|authenticator|postgres)\b)`,
		`alter\s+database\s+postgres\s+set\s+"?app\.settings\.jwt_`,
		`call _pgtrial\.refuse_`,
		`comment\s+on\s`,
		`(?:copy|insert\s+into)\s+`+ownSchema+`\."?(?:schema_)?migrations\b`,
	)
	// Projects once put helpers of their own in auth, and those must not go missing without a word.
	authHelper   = anyOf(`create\s+(?:or\s+replace\s+)?function\s+"?auth"?\."?(\w+)`)
	dropsTrigger = anyOf(`drop\s+trigger\s.*\son\s+` + ownObject)
	addsRows     = anyOf(`(?:copy|insert\s+into)\s+` + ownObject)

	missingTable  = regexp.MustCompile(`^relation "` + ownSchema + `\.`)
	missingColumn = regexp.MustCompile(`^column "(.+)" of relation ".+" does not exist$`)
)

func (r *restated) mend(_ context.Context, f sqltext.File, s sqltext.Command, cause *pgconn.PgError) (*sqltext.Command, error) {
	const undefinedTable, undefinedFunction, undefinedObject, duplicateObject = "42P01", "42883", "42704", "42710"
	helper, column := authHelper.FindStringSubmatch(s.SQL), missingColumn.FindStringSubmatch(cause.Message)
	restates := false
	switch {
	case departs(f, s):
	case !generated(f):
		known := slices.Contains([]string{undefinedTable, undefinedFunction}, cause.Code) && doneWithout.MatchString(cause.Message) ||
			cause.Code == duplicateObject && doneWithout.MatchString(s.SQL)
		restates = known && (aboutPlatform.MatchString(s.SQL) || dropsTrigger.MatchString(s.SQL))
	case column != nil && addsRows.MatchString(s.SQL):
		return withoutColumn(s, column[1]), nil
	case helper != nil:
		restates = slices.Contains([]string{"uid", "role", "email", "jwt"}, helper[1]) && readsOnlyTheToken(s.SQL)
	case missingTable.MatchString(cause.Message):
		// It is the statement's own table that is missing, and not one that a view or a policy reads.
		restates = aboutPlatform.MatchString(s.SQL) || addsRows.MatchString(s.SQL) || onMissingTable.MatchString(s.SQL)
	default:
		restates = aboutPlatform.MatchString(s.SQL) || cause.Code == undefinedObject && dropsTrigger.MatchString(s.SQL) ||
			s.Copy && s.Rows == "" && addsRows.MatchString(s.SQL)
	}
	if !restates {
		return nil, nil
	}
	if place := fmt.Sprintf("%s:%d", f.Path, s.Line); !slices.Contains(r.places, place) { // a schema file may be tried again
		r.places = append(r.places, place)
	}
	return load.Nothing, nil
}

const clientRole = `"?(?:anon|authenticated|public)\b`

// opensPlatform matches what a fresh Supabase does not have, and what would give clients more than it does.
var opensPlatform = anyOf(
	`alter\s+table\s.*\sdisable\s+row\s+level\s+security`,
	`(?:create|alter)\s+(?:role|user)\s+"?(?:anon|authenticated)\b.*\s(?:bypassrls|superuser|createrole|login)\b`,
	`alter\s.*\sowner\s+to\s+`+clientRole,
	`grant\s+(?:`+identifier+`\s*,\s*)*`+identifier+`\s+to\s.*`+clientRole,
	`grant\s.*\son\s+(?:table\s+)?"?(?:auth|vault)"?\..*\sto\s.*`+clientRole,
)

// departs reports whether a statement opens something. To leave that out would hide a hole that the real database has.
func departs(f sqltext.File, s sqltext.Command) bool {
	if !strings.HasPrefix(s.SQL, "call _pgtrial.refuse_") {
		return opensPlatform.MatchString(s.SQL)
	}
	return slices.ContainsFunc(sqltext.Script(f.Text), func(written sqltext.Command) bool {
		return written.Line == s.Line && opensPlatform.MatchString(written.SQL)
	})
}

var (
	settingRead = regexp.MustCompile(`(?i)current_setting\s*\(\s*('request\.jwt\.)?`)
	readsMore   = regexp.MustCompile(`(?i)\bfrom\b|metadata|\b(?:public|private)"?\.`)
)

// readsOnlyTheToken reports whether a function's definition is like that of Supabase's own auth.uid().
func readsOnlyTheToken(sql string) bool {
	sql = sqltext.WithoutComments(sql)
	reads := settingRead.FindAllStringSubmatch(sql, -1)
	return reads != nil && !readsMore.MatchString(sql) && !slices.ContainsFunc(reads, func(m []string) bool { return m[1] == "" })
}

// onMissingTable matches what else a dump says of a table that this database does without.
var onMissingTable = anyOf(
	`select\s+pg_catalog\.setval\(`,
	`(?:create|drop)\s+(?:or\s+replace\s+)?(?:trigger|policy)\s+(?:if\s+exists\s+)?`+identifier+`[\w\s,"]*?\son\s+"?(?:`+
		strings.TrimPrefix(doneWithout.String(), "(?i)")+`)`,
)

// withoutColumn returns a COPY or an INSERT of a dump less one of its columns, which another version of a service has. It
// returns nil if the statement does not list that column.
func withoutColumn(s sqltext.Command, column string) *sqltext.Command {
	var (
		kept               strings.Builder
		from, start        int // of the text that is not yet in kept, and of the present item of a list
		depth, item, lists int
		place              = -1
	)
	for at, token := range sqltext.PlacedTokens(s.SQL) {
		switch {
		case token == "(" || token == "[":
			if depth++; depth == 1 {
				start, item, lists = at+1, 0, lists+1
			}
			continue
		case token == ")" || token == "]":
			if depth--; depth > 0 {
				continue
			}
		case token == "," && depth == 1:
		default:
			if lists == 1 && depth == 1 && unquote(token) == column {
				place = item
			}
			continue
		}
		// An item has ended. It goes with the comma before it, or if it is the first with the one after.
		if item == place && item > 0 {
			kept.WriteString(s.SQL[from : start-1])
			from = at
		} else if item == place {
			kept.WriteString(s.SQL[from:start])
			from = at + 1
		}
		start, item = at+1, item+1
	}
	if place < 0 {
		return nil
	}
	s.SQL = kept.String() + s.SQL[from:]
	var rows strings.Builder
	for line := range strings.Lines(s.Rows) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); place < len(fields) {
			line = strings.Join(slices.Delete(fields, place, place+1), "\t") + "\n"
		}
		rows.WriteString(line)
	}
	s.Rows = rows.String()
	return &s
}
