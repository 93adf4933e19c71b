package sqlgate

import (
	"encoding/json"
	"slices"
)

// Tables returns the relations in the FROM clauses of sql, each as its name and any
// schema before that. They are sorted, and nil if it does not parse.
func Tables(sql string) [][]string {
	if len(sql) > MaxLimit {
		return nil
	}
	text, err := parse(sql)
	var tree any
	if err != nil || json.Unmarshal([]byte(text), &tree) != nil {
		return nil
	}
	var tables [][]string
	walk(tree, func(key string, value any) bool {
		if key == "RangeVar" {
			schema, _ := at(value, "schemaname").(string)
			name, _ := at(value, "relname").(string)
			tables = append(tables, slices.DeleteFunc([]string{schema, name}, func(part string) bool { return part == "" }))
		}
		return true
	})
	slices.SortFunc(tables, slices.Compare)
	return slices.CompactFunc(tables, slices.Equal)
}
