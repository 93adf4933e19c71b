package platform

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Server is what a project's SQL has to be adapted to.
type Server struct {
	Major      int
	Extensions []string // those that are installed
}

const identifier = `(?:"(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var (
	mayNameExtension = regexp.MustCompile(`(?i)^(?:do\b|(?:create|alter)\s+extension\b)`)
	createExtension  = regexp.MustCompile(`(?i)\bcreate\s+extension\s+(if\s+not\s+exists\s+)?(` + identifier + `)` +
		`(?:\s+with\b|\s+schema\s+(` + identifier + `)|\s+version\s+(?:''[^']+''|'[^']+'|` + identifier + `)|\s+(cascade)\b)*`)
	alterExtension = regexp.MustCompile(`(?i)\balter\s+extension\s+(` + identifier + `)\s+` +
		`(?:set\s+schema\s+(` + identifier + `)|update\b(?:\s+to\s+(?:''[^']+''|'[^']+'))?)`)
	vectorIndex = regexp.MustCompile(`(?is)^(create\s+index\s.*?\s)using\s+"?(?:hnsw|ivfflat)"?\s*\(`)
	// A dump grants each function of an extension in public by its signature.
	vectorGrant = regexp.MustCompile(`(?is)^(?:grant|revoke)\s[^(]*\son\s+function\s.*(?:vector|halfvec|sparsevec|hnsw|ivfflat|hamming_distance|jaccard_distance|binary_quantize)`)
	// The provider is a library that Supabase loads.
	sodiumLabel = regexp.MustCompile(`(?i)^security\s+label\s+for\s+"?pgsodium\b`)
	// Every dump from version 17 starts with it.
	noTransactionTimeout = regexp.MustCompile(`(?i)^set\s+transaction_timeout\s*=\s*0$`)
)

const nothing = "select"

// adapt rewrites the few statements that depend on what Supabase's servers have
// and ours lack. The result still runs as postgres, so a statement that escapes
// these patterns fails; it gains nothing.
func (s Server) adapt(sql string) string {
	noVector := !slices.Contains(s.Extensions, "vector")
	switch {
	case mayNameExtension.MatchString(sql):
		sql = replaceOffered(createExtension, 2, sql, func(name string, m []string) string {
			schema := "current_schema()::text"
			if m[3] != "" {
				schema = literal(unquote(m[3]))
			}
			return fmt.Sprintf("call _pgtrial.create_extension(%s, %s, %t, %t)", literal(name), schema, m[1] != "", m[4] != "")
		})
		return replaceOffered(alterExtension, 1, sql, func(name string, m []string) string {
			if m[2] == "" {
				return "do " + literal("begin end") // it was created at its newest version
			}
			return fmt.Sprintf("call _pgtrial.move_extension(%s, %s)", literal(name), literal(unquote(m[2])))
		})
	case noVector && vectorIndex.MatchString(sql):
		// An empty index keeps the name, for later statements that use it.
		return vectorIndex.FindStringSubmatch(sql)[1] + "((1)) where false"
	case noVector && vectorGrant.MatchString(sql):
		return "do " + literal("begin "+sql+"\n; exception when undefined_function or undefined_object then null; end")
	case sodiumLabel.MatchString(sql), s.Major < 17 && noTransactionTimeout.MatchString(sql):
		return nothing
	}
	return sql
}

// replaceOffered replaces each match whose group names an offered extension,
// and keeps the lines after it where they were.
func replaceOffered(pattern *regexp.Regexp, group int, sql string, with func(name string, match []string) string) string {
	return pattern.ReplaceAllStringFunc(sql, func(found string) string {
		match := pattern.FindStringSubmatch(found)
		name := unquote(match[group])
		if !offered(name) {
			return found
		}
		return with(name, match) + strings.Repeat("\n", strings.Count(found, "\n"))
	})
}

func unquote(name string) string {
	if name[0] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return strings.ToLower(name)
}

// literal uses no quote mark, so it can stand inside EXECUTE '...' as well.
func literal(text string) string { return "$pgtrial$" + text + "$pgtrial$" }
