package schema

import (
	"iter"
	"strconv"
	"strings"
)

// NodeTokens yields the words and brackets of a query tree as PostgreSQL prints
// it: nested {NODE :field value ...}.
func NodeTokens(tree string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(tree); {
			start := i
			for i < len(tree) && !strings.ContainsRune(" \n(){}", rune(tree[i])) {
				if tree[i] == '\\' {
					i++
				}
				i++
			}
			i = min(max(i, start+1), len(tree))
			if token := tree[start:i]; token != " " && token != "\n" && !yield(token) {
				return
			}
		}
	}
}

// viewOrigins reads, from a view's stored query tree, the column that each of its
// own columns is a plain copy of. The catalog keeps that nowhere else. The view's
// columns are the TARGETENTRY nodes in the outermost node's :targetList.
func viewOrigins(tree string) map[int]place {
	origins := map[int]place{}
	depth, field, previous := 0, "", ""
	entry := map[string]int{}
	for token := range NodeTokens(tree) {
		switch {
		case token == "{":
			depth++
		case token == "}":
			if depth--; depth == 1 && field == ":targetList" && entry[":resorigtbl"] != 0 {
				origins[entry[":resno"]] = place{uint32(entry[":resorigtbl"]), entry[":resorigcol"]}
			}
		case depth == 1 && token[0] == ':':
			field = token
		case depth == 2:
			entry[previous], _ = strconv.Atoi(token)
			previous = token
		}
	}
	return origins
}
