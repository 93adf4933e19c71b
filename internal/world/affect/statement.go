package affect

import (
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

// statement is what a statement is about, as far as its words tell. It may not be valid SQL.
type statement struct {
	words   []string // its tokens, in lower case but for strings
	names   Names    // all that it mentions
	verb    string
	kind    string // table, view, function, policy, trigger, privilege, rows, and so on
	subject name   // the table of a policy or a trigger. It is zero if the statement may be about any of its names
	part    string // the name of that policy or trigger
	calls   name   // the function of that trigger
	actions Actions

	allows     bool // all that it does is allow something
	everything bool // it is about objects that it does not name
}

// entry is a statement in its place.
type entry struct {
	statement
	path   string
	line   int
	failed bool
}

// cursor is the rest of a statement.
type cursor []string

// take passes the next word if it is one of these.
func (c *cursor) take(words ...string) bool {
	ok := len(*c) > 0 && slices.Contains(words, (*c)[0])
	if ok {
		*c = (*c)[1:]
	}
	return ok
}

func (c *cursor) skip(words ...string) {
	for c.take(words...) {
	}
}

// upTo passes and returns the words before the first of these, and passes that too.
func (c *cursor) upTo(words ...string) (passed []string) {
	for len(*c) > 0 && !c.take(words...) {
		passed, *c = append(passed, (*c)[0]), (*c)[1:]
	}
	return passed
}

func (c *cursor) word() (word string) {
	if len(*c) > 0 {
		word, *c = strings.Trim((*c)[0], `"`), (*c)[1:]
	}
	return word
}

func (c *cursor) name() (n name) {
	c.skip("if", "not", "exists", "only", "concurrently")
	if n.name = c.word(); c.take(".") {
		n.schema, n.name = n.name, c.word()
	}
	return n
}

func actionsIn(words []string) (actions Actions) {
	for _, word := range words {
		if actions |= Action(word); word == "all" {
			return All
		} else if word == "select" {
			actions |= commands["r"]
		}
	}
	return actions
}

func read(sql string) (s statement) {
	for token := range sqltext.Tokens(sql) {
		if !strings.ContainsAny(token[:1], `'$`) {
			token = strings.ToLower(token)
		}
		s.words = append(s.words, token)
	}
	c := cursor(s.words)
	switch s.verb, s.actions = c.word(), All; s.verb {
	case "insert", "update", "delete", "copy", "truncate", "merge":
		c.skip("into", "from", "table")
		s.kind, s.subject = "rows", c.name()
		return s
	case "create", "alter", "drop":
		s.readDefinition(c)
	case "grant", "revoke":
		s.readPrivilege(c)
	case `\`: // it may have read another file
		s.everything = true
	}
	s.names = NamesIn(sqltext.WithoutComments(sql))
	has := func(word string) bool { return s.names[name{"", word}] }
	// A bracket or a quote that is never closed makes one statement of the rest of a file.
	unclosed := slices.Contains(s.words, ";") && !has("atomic") || strings.Count(s.words[len(s.words)-1], "\n") > 0 &&
		s.kind != "function" && s.verb != "do"
	if unclosed {
		s.verb, s.kind, s.subject, s.allows = "", "", name{}, false
	}
	if s.subject.name == "" && (has("policy") || has("security") || has("grant") || has("revoke")) {
		s.everything = s.everything || has("loop") && has("execute") || has("schema") && has("all") && s.kind != "privilege"
	}
	return s
}

func (s *statement) readDefinition(c cursor) {
	c.skip("or", "replace", "unlogged", "foreign", "materialized", "recursive", "constraint", "temp", "temporary")
	unique := c.take("unique")
	switch s.kind = c.word(); s.kind {
	case "policy":
		s.part = c.name().name
		c.upTo("on")
		s.subject = c.name()
		if head := cursor(c.upTo("using", "with")); s.verb == "create" {
			s.allows = !slices.Contains(head, "restrictive")
			if head.upTo("for"); len(head) > 0 && actionsIn(head[:1]) != 0 {
				s.actions = actionsIn(head[:1])
			}
		}
	case "trigger":
		s.part = c.name().name
		if s.actions = actionsIn(c.upTo("on")); s.actions == 0 {
			s.actions = All &^ Select
		}
		s.subject = c.name()
		c.upTo("function", "procedure")
		s.calls = c.name()
	case "index":
		if unique {
			c.upTo("on")
			s.subject = c.name()
			s.guardsWrites()
		}
	case "default": // privileges
		s.kind, s.everything, s.allows = "privilege", true, !slices.Contains(c, "revoke")
	case "role", "user", "group":
		s.kind, s.everything = "role", s.verb == "alter" && !slices.Contains(c, "set") && !slices.Contains(c, "password")
		s.part = c.word()
	case "procedure", "routine":
		s.kind = "function"
		fallthrough
	case "table", "view", "function", "type", "domain", "sequence":
		if s.subject = c.name(); s.verb == "drop" && c.take(",") {
			s.subject = name{}
		} else if s.verb == "alter" && addsOnlyACheck(c) {
			s.guardsWrites()
		}
	}
}

// guardsWrites makes s what a trigger that refuses some rows would be.
func (s *statement) guardsWrites() {
	s.kind, s.part, s.actions = "trigger", strings.Join(s.words, " "), Insert|Update
}

// addsOnlyACheck reports whether the actions of an ALTER TABLE are one constraint that looks at no other table.
func addsOnlyACheck(c cursor) bool {
	if !c.take("add") {
		return false
	} else if c.take("constraint") {
		c.name()
	}
	return c.take("unique", "check", "exclude") && !lists(c)
}

// lists reports whether words have a comma outside brackets.
func lists(words []string) bool {
	depth := 0
	return slices.ContainsFunc(words, func(word string) bool {
		depth += map[string]int{"(": 1, ")": -1}[word]
		return word == "," && depth == 0
	})
}

func (s *statement) readPrivilege(c cursor) {
	s.kind, s.allows = "privilege", s.verb == "grant"
	if actions := actionsIn(c.upTo("on")); actions != 0 {
		s.actions = actions
	}
	if s.everything = len(c) == 0 || c.take("all", "schema"); s.everything { // a membership, or a whole schema
		return
	}
	c.skip("table", "function", "procedure", "routine", "sequence", "type")
	if s.subject = c.name(); lists(c.upTo("to", "from")) {
		s.subject = name{}
	}
}

// The SQLSTATEs that say that an object is there already, or is not there.
const duplicateObject, duplicateColumn, undefinedTable = "42710", "42701", "42P01"

var (
	present = []string{duplicateObject, "42P07", "42P06", duplicateColumn, "42723", "23505"}
	absent  = []string{"42704", undefinedTable, "42883", "42703", "3F000"}
)

// inert are the verbs and the kinds of object that have no bearing on who reaches which rows.
var inert = strings.Fields(`comment notify analyze vacuum reindex cluster index publication statistics database system extension`)

// needless reports whether the database is, for its users, as it would be had the statement run.
func (p *Project) needless(s statement, skipped Skipped) bool {
	at := slices.IndexFunc(p.history, func(e entry) bool {
		return e.path == skipped.Path && e.line == skipped.Start && slices.Equal(e.words, s.words)
	})
	text, once := strings.Join(s.words, " "), !lists(s.words)
	subjects := p.find(s.subject)
	switch {
	case slices.Contains(inert, s.verb) || slices.Contains(inert, s.kind):
		return true
	case slices.Contains(absent, skipped.Code) && once && (s.verb == "drop" || s.verb == "alter" && strings.Contains(text, " drop ") &&
		subjects != nil):
		return true
	case slices.Contains(present, skipped.Code) && s.kind != "" && s.verb != "do":
		same := func(e entry) bool { return !e.failed && slices.Equal(e.words, s.words) }
		if slices.Contains([]string{"type", "schema", "sequence", "role"}, s.kind) || slices.ContainsFunc(p.history, same) ||
			s.verb == "alter" && once && skipped.Code == duplicateColumn {
			return true
		}
	case strings.HasSuffix(text, " enable row level security") && once && subjects != nil:
		return subjects[0].RLS
	case s.kind == "role":
		return !s.everything || !slices.Contains(p.Roles, s.part)
	}
	if s.kind == "privilege" {
		c := cursor(s.words)
		c.upTo("to", "from")
		return len(c) > 0 && !slices.ContainsFunc(c, func(word string) bool { return slices.Contains(p.Roles, strings.Trim(word, `"`)) })
	}
	return at >= 0 && s.subject.name != "" && s.kind != "rows" && slices.ContainsFunc(p.history[at+1:], s.replacedBy)
}

// replacedBy reports whether a later statement makes or drops the whole of what s is about.
func (s statement) replacedBy(later entry) bool {
	whole := later.verb == "drop" || later.verb == "create" && !strings.Contains(strings.Join(later.words, " "), " if not exists ")
	sameSubject := later.subject.orPublic() == s.subject.orPublic()
	samePart := later.kind == s.kind && later.part == s.part || later.verb == "drop" && later.kind == "table"
	// A policy that is dropped in vain stays, and a later one of its name could not have been made.
	return !later.failed && whole && sameSubject && samePart && (s.verb == "create" || later.verb == "drop")
}
