// Package script reads the TypeScript and JavaScript of Edge Functions: their tokens, and the modules that they import.
// It parses nothing and refuses nothing, because Deno is the judge of what is valid.
package script

import (
	"slices"
	"strings"
)

// Kind is a kind of Token.
type Kind int

// The kinds.
const (
	Mark   Kind = iota // one character of punctuation
	Name               // an identifier, a keyword or a number
	String             // without its quotes; a template gives one for each of its literal parts
	Regexp
)

// Token is a piece of source.
type Token struct {
	Kind Kind
	Text string
}

// Is reports whether t is one of these names or marks.
func (t Token) Is(texts ...string) bool { return t.Kind <= Name && slices.Contains(texts, t.Text) }

// Tokens are those of a file, without its comments.
type Tokens []Token

// At returns the zero Token for a place outside ts.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// Closing returns the place of the bracket that closes the one at i, or len(ts).
func (ts Tokens) Closing(i int) int {
	for depth := 0; i < len(ts); i++ {
		if ts[i].Is("(", "[", "{") {
			depth++
		} else if ts[i].Is(")", "]", "}") {
			depth--
		}
		if depth <= 0 {
			break
		}
	}
	return i
}

// Split cuts source into tokens. The code within a template stands between the marks { and }.
func Split(source string) (ts Tokens) {
	var braces []bool // those that are open, and whether each is a template's
	template := func(rest string) string {
		for i := 0; i < len(rest); i++ {
			switch {
			case rest[i] == '\\':
				i++
			case rest[i] == '`':
				ts = append(ts, Token{String, rest[:i]})
				return rest[i+1:]
			case strings.HasPrefix(rest[i:], "${"):
				ts, braces = append(ts, Token{String, rest[:i]}, Token{Mark, "{"}), append(braces, true)
				return rest[i+2:]
			}
		}
		return ""
	}
	for rest := source; rest != ""; {
		c, n := rest[0], 1
		switch {
		case c <= ' ':
		case strings.HasPrefix(rest, "//"):
			n = strings.IndexByte(rest, '\n')
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
			continue
		case c == '`':
			rest = template(rest[1:])
			continue
		case (c == '"' || c == '\'') && literal(rest) > 0:
			n = literal(rest)
			ts = append(ts, Token{String, rest[1 : n-1]})
		case c == '/' && startsValue(ts.At(len(ts)-1)) && literal(rest) > 0:
			n = literal(rest)
			ts = append(ts, Token{Regexp, rest[:n]})
		case inName(rune(c)):
			if n = strings.IndexFunc(rest, func(r rune) bool { return !inName(r) }); n < 0 {
				n = len(rest)
			}
			ts = append(ts, Token{Name, rest[:n]})
		default:
			if ts = append(ts, Token{Mark, rest[:1]}); c == '{' {
				braces = append(braces, false)
			} else if last := len(braces) - 1; c == '}' && last >= 0 {
				resumes := braces[last]
				if braces = braces[:last]; resumes {
					rest = template(rest[1:])
					continue
				}
			}
		}
		if n < 0 {
			break
		}
		rest = rest[n:]
	}
	return ts
}

func inName(r rune) bool {
	return r == '_' || r == '$' || r >= 0x80 || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

// startsValue reports whether a slash after t begins a regular expression, and is not a division or the end of a JSX tag.
func startsValue(t Token) bool {
	return t.Kind == Mark && !t.Is(")", "]", "}", "<") || t.Is("return", "case", "typeof", "in", "of")
}

// literal returns the length of the string or regular expression that text starts with. It is 0 if the line ends first,
// as it does after an apostrophe in JSX.
func literal(text string) int {
	inClass := false
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case text[0] == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		case c == text[0] && !inClass:
			return i + 1
		}
	}
	return 0
}
