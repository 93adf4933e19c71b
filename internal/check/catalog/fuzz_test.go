package catalog

import (
	"strings"
	"testing"
)

func FuzzConditions(f *testing.F) {
	for _, seed := range []string{
		"true", "((a = a) OR (b AND NOT false))", "( SELECT (auth.uid() IS NOT NULL) AS \"a)\")", "('a OR true' = b)", "(()", "') AND '",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, condition string) {
		alwaysTrue(condition)
		for _, separator := range []string{" OR ", " = ", ")"} {
			if parts := split(condition, separator); strings.Join(parts, separator) != condition {
				t.Errorf("at %q it is split into %q", separator, parts)
			}
		}
		if quoted := "(a = '" + strings.ReplaceAll(condition, "'", "''") + "'::text)"; alwaysTrue(quoted) {
			t.Errorf("%s is taken to admit every row", quoted)
		}
	})
}
