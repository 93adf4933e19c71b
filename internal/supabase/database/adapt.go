package database

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world"
)

const identifier = `(?:"(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var (
	// What needs more rights than postgres has, and a DO block, which may hold it.
	mayNeedRights = regexp.MustCompile(`(?i)^(?:do\b|(?:create|alter|drop)\s+(?:extension|event\s+trigger)\b)`)
	// What comes before a statement in a DO block, as opposed to words in a string.
	statementStart = regexp.MustCompile(`(?i)(?:^|;|\b(?:begin|then|else|loop)|\bexecute\s*(?:'|\$\w*\$))(?:\s|--[^\n]*\n|/\*.*?\*/)*$`)
	createTrigger  = regexp.MustCompile(`(?i)\bcreate\s+event\s+trigger\s+(` + identifier + `)\s+on\s+(` + identifier + `)\s+` +
		`(?:when\s+tag\s+in\s*\(([^)]*)\)\s*)?execute\s+(?:function|procedure)\s+((?:` + identifier + `\.)?` + identifier + `)\s*\(\s*\)`)
	changeTrigger = regexp.MustCompile(`(?i)\b(drop|alter)\s+event\s+trigger\s+(?:if\s+exists\s+)?(` + identifier + `)` +
		`(?:\s+(enable|disable|cascade|restrict|owner\s+to\s+` + identifier + `)(?:\s+always\b)?)?`)
	createExtension = regexp.MustCompile(`(?i)\bcreate\s+extension\s+(if\s+not\s+exists\s+)?(` + identifier + `)` +
		`(?:\s+with\b|\s+schema\s+(` + identifier + `)|\s+version\s+(?:''[^']+''|'[^']+'|` + identifier + `)|\s+(cascade)\b)*`)
	alterExtension = regexp.MustCompile(`(?i)\balter\s+extension\s+(` + identifier + `)\s+` +
		`(?:set\s+schema\s+(` + identifier + `)|update\b(?:\s+to\s+(?:''[^']+''|'[^']+'))?)`)
	vectorIndex = regexp.MustCompile(`(?is)^(create\s+index\s.*?\s)using\s+"?(?:hnsw|ivfflat)"?\s*\(`)
	// A dump grants each function of an extension in public by its signature.
	vectorGrant = regexp.MustCompile(`(?is)^(?:grant|revoke)\s[^(]*\son\s+function\s.*(?:vector|` +
		`halfvec|sparsevec|hnsw|ivfflat|hamming_distance|jaccard_distance|binary_quantize)`)
	// The provider is a library that Supabase loads.
	sodiumLabel = regexp.MustCompile(`(?i)^security\s+label\s+for\s+"?pgsodium\b`)
)

// nothing is a statement in SQL and in PL/pgSQL alike.
var nothing = "do " + literal("begin end")

// adapt rewrites the few statements that depend on what Supabase's servers have
// and ours lack. The result still runs as postgres, so a statement that escapes
// these patterns fails; it gains nothing.
func adapt(s world.Server, sql string) string {
	if refusal := roleRefusal(sql); refusal != "" {
		return refusal
	}
	noVector := !slices.Contains(s.Extensions, "vector")
	switch {
	case s.Major < 16 && bypassingRole.MatchString(sql):
		return delegateBypass(sql)
	case mayNeedRights.MatchString(sql):
		return eventTriggers(extensions(guardRoles(sql)))
	case noVector && vectorIndex.MatchString(sql):
		// An empty index keeps the name, for later statements that use it.
		return vectorIndex.FindStringSubmatch(sql)[1] + "((1)) where false"
	case noVector && vectorGrant.MatchString(sql):
		return "do " + literal("begin "+sql+"\n; exception when undefined_function or undefined_object then null; end")
	case sodiumLabel.MatchString(sql):
		return nothing
	}
	return sql
}

func extensions(sql string) string {
	sql = replaceStatements(createExtension, sql, func(m []string) string {
		schema := "current_schema()::text"
		if m[3] != "" {
			schema = literal(unquote(m[3]))
		}
		if !offered(unquote(m[2])) {
			return m[0]
		}
		return fmt.Sprintf("call _pgtrial.create_extension(%s, %s, %t, %t)", literal(unquote(m[2])), schema, m[1] != "", m[4] != "")
	})
	return replaceStatements(alterExtension, sql, func(m []string) string {
		switch name := unquote(m[1]); {
		case !offered(name):
			return m[0]
		case m[2] == "":
			return nothing // it was created at its newest version
		default:
			return fmt.Sprintf("call _pgtrial.move_extension(%s, %s)", literal(name), literal(unquote(m[2])))
		}
	})
}

func eventTriggers(sql string) string {
	sql = replaceStatements(createTrigger, sql, func(m []string) string {
		return fmt.Sprintf("call _pgtrial.event_trigger(%s, %s, %s, array[%s]::text[], %s)",
			literal("create"), literal(unquote(m[1])), literal(unquote(m[2])), m[3], literal(m[4]))
	})
	return replaceStatements(changeTrigger, sql, func(m []string) string {
		action := strings.ToLower(m[3])
		if strings.EqualFold(m[1], "drop") {
			action = "drop"
		} else if strings.HasPrefix(action, "owner") {
			return nothing
		}
		return fmt.Sprintf("call _pgtrial.event_trigger(%s, %s)", literal(action), literal(unquote(m[2])))
	})
}

// replaceStatements replaces each match that starts a statement, and keeps the
// lines after it where they were.
func replaceStatements(pattern *regexp.Regexp, sql string, with func(match []string) string) string {
	for _, span := range slices.Backward(pattern.FindAllStringIndex(sql, -1)) {
		before, found := sql[:span[0]], sql[span[0]:span[1]]
		if statementStart.MatchString(before) {
			replacement := with(pattern.FindStringSubmatch(found))
			lines := max(0, strings.Count(found, "\n")-strings.Count(replacement, "\n"))
			sql = before + replacement + strings.Repeat("\n", lines) + sql[span[1]:]
		}
	}
	return sql
}

func unquote(name string) string {
	if name[0] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return strings.ToLower(name)
}

// literal uses no quote mark, so it can stand inside EXECUTE '...' as well.
func literal(text string) string { return "$pgtrial$" + text + "$pgtrial$" }
