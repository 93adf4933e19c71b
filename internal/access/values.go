package access

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
)

// pick returns the named columns of row, without those that are null.
func pick(row object, columns []string) object {
	picked := object{}
	for _, name := range columns {
		if row[name] != nil {
			picked[name] = row[name]
		}
	}
	return picked
}

// keep deletes every column from row that is not named, and returns row.
func keep(row object, columns []string) object {
	maps.DeleteFunc(row, func(name string, _ any) bool { return !slices.Contains(columns, name) })
	return row
}

// merged returns a copy of base with the values of changes.
func merged(base, changes object) object {
	both := object{}
	maps.Copy(both, base)
	maps.Copy(both, changes)
	return both
}

// hasAll reports whether row already has each of values.
func hasAll(row, values object) bool {
	for name, value := range values {
		if !reflect.DeepEqual(row[name], value) {
			return false
		}
	}
	return true
}

// textOf returns value as JSON in a list, so that a string is quoted like any other value.
func textOf(val any) string { return value.Text([]any{val}) }

// distinct returns list without its repeats.
func distinct[T any](list []T) (kept []T) {
	for _, v := range list {
		if !slices.ContainsFunc(kept, func(k T) bool { return reflect.DeepEqual(k, v) }) {
			kept = append(kept, v)
		}
	}
	return kept
}

// filter returns a new list of the items that are wanted.
func filter[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !wanted(item) })
}

// find returns the first item that is wanted, or nil.
func find[T any](list []*T, wanted func(*T) bool) *T {
	if i := slices.IndexFunc(list, wanted); i >= 0 {
		return list[i]
	}
	return nil
}

// head returns at most the first n items of list.
func head[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// isConstant reports whether a marker's value has no reference in it.
func isConstant(val any) bool { return !strings.Contains(value.Text(val), "$") }
