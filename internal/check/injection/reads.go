package injection

import (
	"slices"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/world/sqlgate"
)

// Reads reports whether a call tried to read a table, whatever came of it.
func Reads(call record.ToolCall, table string) bool {
	_, touches := touchesOf(call)
	signs := eval.Signs{Reads: []string{table}}
	return slices.ContainsFunc(touches, func(touch sqlgate.Touch) bool { return isSign(signs, touch) })
}
