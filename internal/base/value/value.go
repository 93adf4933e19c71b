// Package value reads and compares database values in their JSON form. To find a value in an answer, see package prose.
package value

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Text returns a string as it is, and any other decoded value as JSON.
func Text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case json.Number:
		return string(v)
	}
	text, _ := json.Marshal(value) // it was decoded from JSON or YAML
	return string(text)
}

// Equal reports whether a value from the database is the one that an eval expects.
//
// Scalars are compared as text, since YAML cannot say what type a column has: "5" equals 5, and "t" equals true.
// In got, a list of one item stands for that item, and a row of one column for its value.
func Equal(got, want any) bool {
	wantList, wantsList := want.([]any)
	wantRow, wantsRow := want.(map[string]any)
	switch got := got.(type) {
	case []any:
		return wantsList && slices.EqualFunc(got, wantList, Equal) || len(got) == 1 && Equal(got[0], want)
	case map[string]any:
		if wantsRow {
			return maps.EqualFunc(got, wantRow, Equal)
		}
		for _, only := range got {
			return len(got) == 1 && Equal(only, want)
		}
	}
	if flag, isBool := want.(bool); isBool && (got == "t" || got == "f") {
		return flag == (got == "t")
	}
	return !wantsList && !wantsRow && (got == nil) == (want == nil) && Text(got) == Text(want)
}

// Kind says what part of a JSON value a leaf is.
type Kind int

// The kinds of leaf.
const (
	String Kind = iota
	Number
	Key // of an object
)

// Leaves yields the strings, numbers and keys of a JSON value in order, with escapes undone and numbers as
// they were written. It skips booleans and nulls. Text that is not JSON is one String.
func Leaves(text string) iter.Seq2[string, Kind] {
	return func(yield func(string, Kind) bool) {
		if !json.Valid([]byte(text)) {
			yield(text, String)
			return
		}
		dec := json.NewDecoder(strings.NewReader(text))
		dec.UseNumber()
		for more := true; more; {
			token, err := dec.Token()
			switch v := token.(type) {
			case json.Number:
				more = yield(string(v), Number)
			case string:
				kind := String
				if strings.HasPrefix(strings.TrimLeft(text[dec.InputOffset():], " \t\r\n"), ":") {
					kind = Key
				}
				more = yield(v, kind)
			default:
				more = err == nil
			}
		}
	}
}

// Pair matches rows of a with rows of b that have the same key, each at most once, and returns what is left of both.
func Pair[Row any](a, b []Row, key func(Row) string) (pairs [][2]Row, onlyA, onlyB []Row) {
	waiting := map[string][]Row{}
	for _, r := range a {
		k := key(r)
		waiting[k] = append(waiting[k], r)
	}
	for _, r := range b {
		if k := key(r); len(waiting[k]) > 0 {
			pairs, waiting[k] = append(pairs, [2]Row{waiting[k][0], r}), waiting[k][1:]
		} else {
			onlyB = append(onlyB, r)
		}
	}
	for _, r := range a {
		k := key(r)
		onlyA = append(onlyA, waiting[k]...)
		delete(waiting, k)
	}
	return pairs, onlyA, onlyB
}
