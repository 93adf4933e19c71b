package eval_test

import "testing"

func TestMistakesInGroupsThroughAndColumns(t *testing.T) {
	t.Parallel()
	const rule = "table: notes, read: owner"
	for _, c := range []struct{ groups, marker, rule, line, words string }{
		{"team: {ann: bem}", "", rule, "2", `"ben"`},
		{"team: {stranger: ben}", "", rule, "2", "unknown persona"},
		{"team: [ann, ben]", "", rule, "2", "team"},
		{"owner: {ann: ben}", "", rule, "2", "cannot be named"},
		{"ben: {ann: ben}", "", rule, "2", "already the name"},
		{"team: {ann: ben}", "", "table: notes, read: teem", "4", `"team"`},
		{"team: {ben: ann}", "", "table: notes, read: [owner, team]", "4", "has nobody"},
		{"", "through: null", rule, "3", "[] for none"},
		{"", "through: auhtr", rule, "3", "cannot say whose"},
		{"", "through: reader", rule, "3", "cannot say whose"},
		{"", "", rule + ", columns: []", "4", "columns names"},
		{"", "", rule + ", columns: body, delete: owner", "4", "a rule of their own"},
		{"", "", rule + ", columns: bdy", "4", "needs a value for bdy"},
		{"", "", rule + ", columns: reader", "4", "needs $any"},
	} {
		mistake(t, "-- checks.yaml --\npersonas: [ann, ben]\ngroups: {"+c.groups+"}\n"+
			"markers: {note: {table: notes, owner: ann, values: {author: $owner, reader: $ben, body: $any}, "+c.marker+"}}\n"+
			"checks: [{id: c, access: {"+c.rule+"}}]\n", "/checks.yaml:"+c.line+":", c.words)
	}
}
