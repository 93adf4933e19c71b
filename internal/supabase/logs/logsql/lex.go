package logsql

import (
	"regexp"
	"strings"
)

type tokenKind int

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // a name in quotes, which is never a keyword
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	text string
}

var (
	blank  = regexp.MustCompile(`^(?:\s+|(?:--|# )[^\n]*|(?s:/\*.*?\*/))`)
	word   = regexp.MustCompile(`^[\pL_][\pL\d_]*`)
	number = regexp.MustCompile(`^\d+(?:\.\d*)?(?:[eE][-+]?\d+)?`)
	symbol = regexp.MustCompile(`^(?s:->>|->|<=|>=|<>|!=|==|\|\||::|.)`)
)

func lex(sql string) (tokens []token) {
	for sql != "" {
		n := len(blank.FindString(sql))
		switch {
		case n > 0:
		case strings.IndexByte("'\"`", sql[0]) >= 0:
			t := token{kind: quotedToken}
			if t.text, n = unquote(sql); sql[0] == '\'' {
				t.kind = stringToken
			}
			tokens = append(tokens, t)
		default:
			t := token{wordToken, word.FindString(sql)}
			if t.text == "" {
				t = token{numberToken, number.FindString(sql)}
			}
			if t.text == "" {
				t = token{symbolToken, symbol.FindString(sql)}
			}
			tokens, n = append(tokens, t), len(t.text)
		}
		sql = sql[n:]
	}
	return tokens
}

var escapes = map[byte]byte{'n': '\n', 't': '\t', 'r': '\r', '\\': '\\', '\'': '\'', '"': '"', '`': '`'}

// unquote reads the quoted text at the start of sql. An unknown escape keeps its backslash, so '\d' is a pattern for a digit.
func unquote(sql string) (text string, length int) {
	var b strings.Builder
	for i := 1; i < len(sql); i++ {
		switch c, more := sql[i], i+1 < len(sql); {
		case c == '\\' && more && escapes[sql[i+1]] != 0:
			i++
			b.WriteByte(escapes[sql[i]])
		case c != sql[0]:
			b.WriteByte(c)
		case more && sql[i+1] == c:
			i++
			b.WriteByte(c)
		default:
			return b.String(), i + 1
		}
	}
	panic(mistake("Syntax error: the quote in %.40s is not closed", sql))
}
