package sqltext

import "strings"

// WithoutComments returns SQL with a space in place of each comment. Text in dollar quotes is taken for a function's body,
// and so for SQL too.
func WithoutComments(sql string) string { return withoutComments(sql, 2) }

// withoutComments looks depth levels into dollar quotes. The bound keeps the work linear.
func withoutComments(sql string, depth int) string {
	var code strings.Builder
	for sql != "" {
		n, significant := tokenLength(sql)
		switch token := sql[:n]; {
		case !significant && n > 1:
			code.WriteByte(' ')
		case token[0] == '$' && n > 1 && depth > 0:
			tag := dollarTag.FindString(token)
			code.WriteString(tag + withoutComments(strings.TrimSuffix(token[len(tag):], tag), depth-1) + tag)
		default:
			code.WriteString(token)
		}
		sql = sql[n:]
	}
	return code.String()
}
