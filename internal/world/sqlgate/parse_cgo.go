//go:build cgo

package sqlgate

import "github.com/pganalyze/pg_query_go/v6/parser"

// NativeParser reports whether the parser is compiled C.
const NativeParser = true

func parse(sql string) (string, error) { return parser.ParseToJSON(sql) }
