package diff

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqltext"
)

type file = sqltext.File

// statement is one of a file's, without its comments.
type statement struct {
	file       string
	line, last int
	sql        string
	code       *layout.Code
}

func statementsOf(files []file) (all []statement) {
	for _, f := range files {
		for _, s := range sqltext.Script(f.Text) {
			sql := strings.TrimSpace(sqltext.WithoutComments(s.SQL))
			all = append(all, statement{f.Shown, s.Line, s.Line + strings.Count(s.SQL, "\n"), sql, &layout.Code{Source: sql}})
		}
	}
	return all
}

// editsOf returns the statements of HEAD's new files, and those of its other files that BASE's versions lack.
func editsOf(base, head *project.Project) (edits []statement) {
	for _, f := range slices.Concat(head.Roles, head.Migrations) {
		was := first(base.Files(), func(g file) bool { return g.Path == f.Path })
		if was.Text == f.Text {
			continue
		}
		had := map[string]bool{}
		for _, s := range statementsOf([]file{was}) {
			had[wording.OneLine(s.sql)] = true
		}
		edits = append(edits, filter(statementsOf([]file{f}), func(s statement) bool { return !had[wording.OneLine(s.sql)] })...)
	}
	return edits
}

func (s statement) String() string {
	if s.sql == "" {
		return ""
	}
	return "the statement " + table.Cut(wording.OneLine(s.sql), 80)
}

var filling = regexp.MustCompile(`(?is)^(?:with|insert|update|merge|create\s+(?:unlogged\s+)?table\s+[^(]*\sas)\s`)

// fills reports whether the statement stores values.
func (s statement) fills() bool { return filling.MatchString(s.sql) }

// statementAt returns the edit that has a line, or an empty statement.
func (c *comparison) statementAt(file string, line int) statement {
	return cmp.Or(first(c.edits, func(s statement) bool { return s.file == file && s.line <= line && line <= s.last }),
		statement{code: &layout.Code{}})
}

func (c *comparison) configFile() string {
	if c.Head.ConfigFile == "" {
		return ""
	}
	return filepath.Join(c.Head.Name, c.Head.ConfigFile)
}

// locate gives a change the place of the edit that has most of some words, and of several the last. The first word counts least.
func (c *comparison) locate(change *Change, words ...string) (at statement) {
	best := 0
	for _, s := range c.edits {
		score := 0
		for i, w := range words {
			if w != "" && s.code.Mentions(w) {
				score += 2 + min(i, 1)
			}
		}
		if score >= max(best, 1) {
			best, at = score, s
		}
	}
	if change.File, change.Line = at.file, at.line; best == 0 && len(c.edits) > 0 {
		change.File, change.Line = c.edits[0].file, c.edits[0].line
	} else if best == 0 {
		change.File = c.configFile()
	}
	return at
}

var commands = map[spec.Action]string{spec.Read: "r", spec.Create: "a", spec.Change: "w", spec.Delete: "d"}

// blame gives a change the likeliest cause of a difference in what a route of HEAD does. It is only a pointer for the reader.
func (c *comparison) blame(change *Change, r route, action spec.Action) {
	c.blameNode(change, c.scope.node(c.head, r), action)
}

func (c *comparison) blameNode(change *Change, of *node, action spec.Action) {
	order := []partKind{rlsPart, policyPart, viewPart, functionPart, grantsPart, triggerPart, schemaPart, rowsPart}
	best := -1
	for _, n := range add([]*node{of}, of.roots...) {
		if n.base == nil && n.head == nil {
			continue
		}
		o := n.object()
		for i, p := range slices.Concat(n.come, n.gone) {
			gone, score := i >= len(n.come), 0
			if at := slices.Index(order, p.Kind); at >= 0 {
				score = 4 * (len(order) - at)
			}
			switch unrelated := p.Kind == policyPart && n == of && action != "" && p.Command != "*" && p.Command != commands[action]; {
			case unrelated, p.Kind == rlsPart && (n.base == nil || n.head == nil) && strings.HasPrefix(p.Text, "t"),
				p.Kind == rlsPart && o.Kind != "r" && o.Kind != "p", p.Kind == rowsPart && n.changed(columnPart):
				score = 0
			case n == of && score > 0:
				score += 20
			}
			if !gone {
				score++
			}
			if score > best {
				best, change.Cause = score, describe(n, p, gone)
				keyword := map[partKind]string{rlsPart: "security", grantsPart: "grant", schemaPart: "schema"}[p.Kind]
				if p.Kind == grantsPart && change.Kind != Gained {
					keyword = "revoke"
				}
				if c.locate(change, cmp.Or(keyword, string(p.Kind)), o.Name, p.Name); o.isEdge() {
					c.locateFunction(change, o.ID)
				}
			}
		}
	}
	if best < 0 {
		c.locate(change)
	}
}

func describe(n *node, p part, gone bool) string {
	name := short(n.object().qualified())
	switch {
	case n.head == nil:
		return "the removal of " + name
	case p.Kind == rlsPart:
		return "row level security on " + name
	case p.Kind == viewPart || p.Kind == functionPart:
		return fmt.Sprintf("the %s %s", p.Kind, name)
	case p.Kind == schemaPart:
		return "the schema " + p.Name
	case p.Name == "":
		return fmt.Sprintf("the %s of %s", p.Kind, name)
	case gone:
		return fmt.Sprintf("the removal of the %s %q from %s", p.Kind, p.Name, name)
	}
	return fmt.Sprintf("the %s %q on %s", p.Kind, p.Name, name)
}

// placeBucket puts a change in the settings if they have its bucket, since they are applied after every migration.
func (c *comparison) placeBucket(change *Change, id string) {
	if slices.ContainsFunc(c.Head.Config.Buckets, func(b project.Bucket) bool { return b.Name == id }) {
		change.File, change.Line = c.configFile(), 0
	}
}
