package sqltext

import (
	"iter"
	"regexp"
	"strings"
)

// Statement is one statement of a file, without leading comments and the semicolon.
type Statement struct {
	SQL  string
	Line int // where SQL starts in the file
}

var dollarTag = regexp.MustCompile(`^\$([A-Za-z_\x{80}-\x{10FFFF}][0-9A-Za-z_\x{80}-\x{10FFFF}]*)?\$`)

var routine = regexp.MustCompile(`(?i)^create (?:or replace )?(?:function|procedure)\b`)

// Split cuts text at each semicolon outside quotes, comments, parentheses and
// BEGIN ATOMIC bodies. It does not parse, so that the server
// judges the syntax, whatever its version, and no file is too large or too deep.
func Split(text string) (statements []Statement) {
	for _, c := range split(text, false) {
		statements = append(statements, c.Statement)
	}
	return statements
}

func split(text string, psql bool) []Command {
	var (
		commands      []Command
		start         = -1 // of the current statement's first token
		line, counted = 1, 0
		parens, ends  int // open parentheses and atomic bodies
		previous      string
		head          []string // the first words of the innermost statement
	)
	finish := func(end int) {
		if start >= 0 {
			line += strings.Count(text[counted:start], "\n")
			counted = start
			commands = append(commands, Command{Statement: Statement{strings.TrimRight(text[start:end], space), line}})
		}
		start = -1
	}
	for i := 0; i < len(text); {
		n, significant := tokenLength(text[i:])
		token := text[i : i+n]
		switch {
		case !significant:
		case psql && token == `\`:
			if start < 0 {
				start = i
			}
			meta, _, _ := strings.Cut(text[i:], "\n")
			n = len(meta)
			finish(i + n)
			commands[len(commands)-1].Meta = strings.TrimRight(meta, space)
			parens, ends, head = 0, 0, nil
		case token == ";" && parens <= 0 && ends == 0:
			copies := psql && start >= 0 && copiesInline(text[start:i])
			if finish(i); copies {
				last := &commands[len(commands)-1]
				last.Copy = true
				last.Rows, n = inlineRows(text[i:])
			}
			parens, head = 0, nil
		default:
			if start < 0 {
				start = i
			}
			// Elsewhere each of these words can be a column's name or label.
			switch {
			case token == ";" && parens <= 0:
				head = nil
			case token == "(":
				parens++
			case token == ")":
				parens--
			case strings.EqualFold(token, "atomic") && strings.EqualFold(previous, "begin") && parens <= 0 &&
				routine.MatchString(strings.Join(head, " ")):
				ends, head = ends+1, nil
			case strings.EqualFold(token, "end") && head == nil && ends > 0:
				ends--
			case len(head) < 4:
				head = append(head, token)
			}
			previous = token
		}
		i += n
	}
	finish(len(text))
	return commands
}

const space = " \t\n\r\f\v"

// tokenLength measures the token that s starts with. Space and comments are not
// significant; one that is never closed is, so that the server reports it.
func tokenLength(s string) (n int, significant bool) {
	switch c := s[0]; {
	case strings.IndexByte(space, c) >= 0:
		return 1, false
	case strings.HasPrefix(s, "--"):
		if end := strings.IndexAny(s, "\n\r"); end >= 0 {
			return end, false
		}
		return len(s), false
	case strings.HasPrefix(s, "/*"):
		return blockComment(s)
	case c == '\'' || c == '"':
		return quoted(s, false), true
	case (c == 'e' || c == 'E') && strings.HasPrefix(s[1:], "'"):
		return escaped(s), true
	case c == '$':
		tag := dollarTag.FindString(s[:min(len(s), 256)])
		if tag == "" {
			return 1, true
		}
		if end := strings.Index(s[len(tag):], tag); end >= 0 {
			return end + 2*len(tag), true
		}
		return len(s), true
	case isLetter(c):
		for n < len(s) && (isLetter(s[n]) || s[n] == '$' || '0' <= s[n] && s[n] <= '9') {
			n++
		}
		return n, true
	default:
		return 1, true
	}
}

func isLetter(c byte) bool { return c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' }

func blockComment(s string) (n int, significant bool) {
	for depth := 0; n+1 < len(s); n++ {
		switch s[n : n+2] {
		case "/*":
			depth++
			n++
		case "*/":
			n++
			if depth--; depth == 0 {
				return n + 1, false
			}
		}
	}
	return len(s), true
}

// continuation joins two quoted parts into one constant.
var continuation = regexp.MustCompile(`^[ \t\f\v]*(?:--[^\n\r]*)?[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*[\n\r])*'`)

// escaped measures E'...', whose backslashes still count in each part that continues it.
func escaped(s string) int {
	for n := 1; ; {
		n += quoted(s[n:], true)
		gap := continuation.FindString(s[n:])
		if gap == "" {
			return n
		}
		n += len(gap) - 1
	}
}

func quoted(s string, backslashes bool) int {
	for i := 1; i < len(s); i++ {
		switch {
		case backslashes && s[i] == '\\', s[i] == s[0] && i+1 < len(s) && s[i+1] == s[0]:
			i++
		case s[i] == s[0]:
			return i + 1
		}
	}
	return len(s)
}

// Tokens yields the words, quoted texts and punctuation of SQL. It leaves out space and comments.
func Tokens(sql string) iter.Seq[string] {
	return func(yield func(string) bool) {
		PlacedTokens(sql)(func(_ int, token string) bool { return yield(token) })
	}
}

// PlacedTokens is Tokens, with the offset of each.
func PlacedTokens(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(sql); {
			n, significant := tokenLength(sql[at:])
			if significant && !yield(at, sql[at:at+n]) {
				return
			}
			at += n
		}
	}
}
