package migrations

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/world/sqltext"
)

// UnappliedError names files with policies that are not among the migrations. Someone may apply them by hand, so neither
// a database with them nor one without is known to be the project's.
type UnappliedError struct{ Files []string }

func (e *UnappliedError) Error() string {
	return fmt.Sprintf("policies are written outside the migrations, in %s; in pgtrial.yaml, name each file under plain.after if your "+
		"database has it, or under plain.ignore if not", strings.Join(wording.First(e.Files, 5), ", "))
}

var (
	setsAccess    = regexp.MustCompile(`(?im)^\s*(?:(?:create|alter|drop)\s+(?:policy|role|user)|grant|revoke)\s|\brow\s+level\s+security\s*;`)
	changesPolicy = regexp.MustCompile(`(?i)\b(?:create|alter)\s+policy\b|\bdisable\s+row\s+level\s+security\b`)
	policyName    = regexp.MustCompile(`(?i)\bcreate\s+policy\s+(?:"([^"]+)"|(\w+))`)
	tableName     = regexp.MustCompile(`(?i)\bcreate\s+table\s+(?:if\s+not\s+exists\s+)?(?:[\w"]+\.)?(?:"([^"]+)"|(\w+))`)
)

// checkUnread looks at the SQL that was passed over. A file that restates the migrations, as a dump does, is of no concern.
func (r *reader) checkUnread() {
	if len(r.programs) > 0 && r.source.Tool != Rails { // structure.sql is the result of Rails' migrations
		r.note("Migrations that are programs were not run: %s. If they change the schema, use pgtrial pull.", strings.Join(wording.First(r.programs, 5), ", "))
	}
	var loaded strings.Builder
	for _, f := range r.source.Files {
		loaded.WriteString(strings.ToLower(f.Text) + historyTables[r.source.Tool].name)
	}
	var unread, unapplied []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(r.seen, r.skipped...)))) {
		skipped := slices.Contains(r.skipped, name)
		if r.handled[name] && !skipped || aside.MatchString(r.relative(name)) || r.isBesides(name) || r.isReverse(name) {
			continue
		}
		sql := sqltext.WithoutComments(string(r.head(name)))
		adds := func(names *regexp.Regexp) bool {
			return slices.ContainsFunc(names.FindAllStringSubmatch(sql, -1), func(m []string) bool {
				return !strings.Contains(loaded.String(), strings.ToLower(m[1]+m[2]))
			})
		}
		restates := createsTable.MatchString(sql)
		switch {
		case adds(policyName), !restates && changesPolicy.MatchString(sql):
			unapplied = append(unapplied, r.shown(name))
		case !skipped && (adds(tableName) || !restates && setsAccess.MatchString(sql)):
			unread = append(unread, r.shown(name))
		}
	}
	if len(unread) > 0 {
		r.note("SQL about tables, roles or grants was not loaded, as it is not among the migrations: %s. "+
			"plain.before or plain.after in pgtrial.yaml adds a file.", strings.Join(wording.First(unread, 5), ", "))
	}
	if len(unapplied) > 0 {
		r.source.Unapplied = &UnappliedError{Files: unapplied}
	}
}

func (r *reader) isBesides(name string) bool {
	return slices.ContainsFunc(r.options.Besides, func(pattern string) bool {
		pattern = path.Clean(pattern)
		return pattern == r.relative(name) || doublestar.MatchUnvalidated(pattern, r.relative(name))
	})
}

func (r *reader) isReverse(name string) bool {
	return downName.MatchString(stem(name)) || slices.ContainsFunc(strings.Split(path.Dir(r.relative(name)), "/"), downName.MatchString)
}
