package sqlgate

import (
	"encoding/json"
	"slices"
	"strings"
)

// Tables returns the names in the FROM clauses of sql, sorted, or nil if it does
// not parse.
func Tables(sql string) []string {
	if len(sql) > MaxLimit {
		return nil
	}
	text, err := parse(sql)
	var tree any
	if err != nil || json.Unmarshal([]byte(text), &tree) != nil {
		return nil
	}
	var tables []string
	walk(tree, func(key string, value any) bool {
		if key == "RangeVar" {
			schema, _ := at(value, "schemaname").(string)
			name, _ := at(value, "relname").(string)
			tables = append(tables, strings.TrimPrefix(schema+"."+name, "."))
		}
		return true
	})
	slices.Sort(tables)
	return slices.Compact(tables)
}
