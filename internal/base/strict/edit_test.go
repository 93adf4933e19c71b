package strict

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var edits = map[string]struct{ source, want string }{
	"empty":               {"", "a:\n  b:\n    k:1: v\n"},
	"only comments":       {"# one\n# a:\n", "# one\n# a:\na:\n  b:\n    k:1: v\n"},
	"no last line end":    {"x: 1 # é", "x: 1 # é\na:\n  b:\n    k:1: v\n"},
	"only a comment":      {"# one", "# one\na:\n  b:\n    k:1: v\n"},
	"an empty document":   {"---\n", "---\na:\n  b:\n    k:1: v\n"},
	"a null document":     {"null\n", "\na:\n  b:\n    k:1: v\n"},
	"a document's end":    {"---\nx: 1\n...\n", "---\nx: 1\na:\n  b:\n    k:1: v\n...\n"},
	"an indented file":    {"  x: 1\n", "  x: 1\n  a:\n    b:\n      k:1: v\n"},
	"a key with no value": {"a:  # why\n  # c: 1\n\n# z\nz: 1\n", "a:  # why\n  # c: 1\n  b:\n    k:1: v\n\n# z\nz: 1\n"},
	"a null":              {"a: ~ # none\nz: 1\n", "a: # none\n  b:\n    k:1: v\nz: 1\n"},
	"four spaces":         {"a:\n    c: 1\n\n# z\nz: 1\n", "a:\n    c: 1\n    b:\n        k:1: v\n\n# z\nz: 1\n"},
	"after the others": {
		"a:\n  b:\n    j: 1 # j\n    # old: 2\n  # c\n  c: 1\n", "a:\n  b:\n    j: 1 # j\n    # old: 2\n    k:1: v\n  # c\n  c: 1\n",
	},
	"after a block of text": {"a:\n  b:\n    j: |\n      x\n      # y\n", "a:\n  b:\n    j: |\n      x\n      # y\n    k:1: v\n"},
	"after a list":          {"a:\n  c:\n  - x\nz: 1\n", "a:\n  c:\n  - x\n  b:\n    k:1: v\nz: 1\n"},
	"quoted keys":           {"\"a\":\n  'b' :\n    j: 1\n", "\"a\":\n  'b' :\n    j: 1\n    k:1: v\n"},
	"replaced": {
		"a:\n  b:\n    # k\n    k:1:\n      x: 1\n\n    # l\n    l: 2\n", "a:\n  b:\n    # k\n    k:1: v\n\n    # l\n    l: 2\n",
	},
	"empty braces":       {"a: {} # none\n", "a: {b: {\"k:1\": v}} # none\n"},
	"a file in braces":   {"# é\n{x: it's, y: \"}\"}", "# é\n{x: it's, y: \"}\", a: {b: {\"k:1\": v}}}"},
	"JSON":               {`{"a":{"b":{"j":[1,{"x":2}]}}}`, `{"a":{"b":{"j":[1,{"x":2}], "k:1": v}}}`},
	"braces over lines":  {"a: {\n  c: 1, # }, c\n}\n", "a: {\n  c: 1, b: {\"k:1\": v}, # }, c\n}\n"},
	"braces below a key": {"a:\n  b: # b\n    {j: 1}\n", "a:\n  b: # b\n    {j: 1, \"k:1\": v}\n"},
	"replaced in braces": {"a: {b: {'k:1': [x, y], l: 2}}\n", "a: {b: {\"k:1\": v, l: 2}}\n"},
	"null in braces":     {"a: {b: null, c: 1}\n", "a: {b: {\"k:1\": v}, c: 1}\n"},
	"an unused anchor":   {"a: &x\n  c: 1\n", "a: &x\n  c: 1\n  b:\n    k:1: v\n"},
	"an alias":           {"x: &x\n  c: 1\na: *x\n", ""},
	"an anchor in use":   {"a: &x\n  c: 1\nz: *x\n", ""},
	"text in the way":    {"a: text\n", ""},
}

func TestSetChangesNothingElse(t *testing.T) {
	for name, c := range edits {
		got, err := Set("f.yaml", c.source, []string{"a", "b", "k:1"}, "v")
		if got != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
		if c.want == "" && (err == nil || !strings.HasSuffix(err.Error(), "add this yourself:\na:\n  b:\n    k:1: v")) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestSetWritesAValueForPeople(t *testing.T) {
	type entry struct {
		Who []string `json:"who"`
		N   int      `json:"n"`
	}
	got, err := Set("f.yaml", "", []string{"read:public.f()"}, struct {
		Reason string   `json:"reason"`
		Tags   []string `json:"tags"`
		Only   []entry  `json:"only"`
	}{"It's meant, as of 2024.", []string{"no", "1", "a: b", "#"}, []entry{{[]string{"anon"}, 1}}})
	const want = `read:public.f():
  reason: It's meant, as of 2024.
  tags: ["no", "1", "a: b", "#"]
  only:
    - {who: [anon], "n": 1}
`
	if got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

// Any key and any text can be added to a plain file, and no file makes Set panic.
func FuzzSet(f *testing.F) {
	for _, c := range edits {
		f.Add(c.source, "k")
	}
	for _, s := range []string{"", "a\nb", `"\`, "é\u2028😀\x00\x7f\u00a0", "a #b",
		"- a", "*a", "a:", "<<", "~", "1e3", " a ", "a\tb"} {
		f.Add("", s)
	}
	f.Fuzz(func(t *testing.T, source, s string) {
		_, _ = Set("f.yaml", source, []string{"a", "b", s}, s)
		for _, plain := range []string{"a:\n  c: 1\n", "a: {c: 1}\n"} {
			if _, err := Set("f.yaml", plain, []string{"a", "id:" + s}, []string{s}); err != nil && utf8.ValidString(s) {
				t.Error(err)
			}
		}
	})
}
