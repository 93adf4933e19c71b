package scaffold

import (
	"strings"
	"testing"
)

func TestARefreshKeepsTheUsersEdits(t *testing.T) {
	const before = "# Ours.\nchecks:\n  - id: a\n    read: owner\n  - {id: b, read: owner}\nmarkers:\n  a: 1\n"
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(before) }
	const a, newA, b, newB, c = "    read: owner", "    read: anyone", "  - {id: b, read: owner}\n", "  - {id: b}\n", "  - {id: c}\n"
	for name, x := range map[string]struct{ users, today, want, conflicts string }{
		"no edit":             {before, edit(a, newA, b, c), edit(a, newA, b, c), ""},
		"no news":             {edit(a, newA), before, edit(a, newA), ""},
		"on the next line":    {edit(a, newA), edit(b, newB), edit(a, newA, b, newB), ""},
		"both add":            {edit(b, c+b), edit(b, b+"  - id: d\n"), edit(b, c+b+"  - id: d\n"), ""},
		"the user deleted it": {edit(b, ""), edit(b, newB+c), edit(b, c), ""},
		"comments": {
			edit("Ours", "Mine", b, "  # Why.\n"+b) + "# End.\n", edit("Ours", "New", b, newB),
			edit("Ours", "Mine", b, "  # Why.\n"+newB) + "# End.\n", "",
		},
		"a comment on what is gone": {edit(b, "  # Why.\n"+b), edit(b, ""), edit(b, "  # Why.\n"), ""},
		"a key within an item":      {edit(a, a+"\n    about: x"), edit(a, newA), edit(a, newA+"\n    about: x"), ""},
		"both changed it": {edit(a, "    read: me"), edit(a, newA, b, newB),
			edit(a, "    read: me", b, newB), "/checks/a/read"},
		"edited, and gone": {edit(b, newB), edit(b, ""), edit(b, newB), "/checks/b"},
		"indented anew": {
			edit("  - ", "- ", a, "  read: owner"), edit(b, b+c, "a: 1", "a: 2"),
			edit("  - ", "- ", a, "  read: owner", "a: 1", "a: 2"), "/checks",
		},
	} {
		l := ledger{}
		l.record(File{"checks.yaml", before})
		got, conflicts := l.refresh(File{"checks.yaml", x.today}, x.users)
		if got != x.want || strings.Join(conflicts, " ") != x.conflicts {
			t.Errorf("%s: the conflicts are %q, and the file is\n%s", name, conflicts, got)
		}
	}
}
