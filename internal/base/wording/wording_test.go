package wording

import (
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	items := []string{"a", "b", "c"}
	for _, tc := range [][2]string{
		{Count(0, "row", "rows"), "0 rows"},
		{Count(1, "row", "rows"), "1 row"},
		{strings.Join(First(items, 1), ", "), "a, and 2 more"},
		{strings.Join(First(items, 3), ", "), "a, b, c"}, // and so the call before left items alone
		{OneLine(" select\n\t1 "), "select 1"},
	} {
		if tc[0] != tc[1] {
			t.Errorf("got %q, want %q", tc[0], tc[1])
		}
	}
}
