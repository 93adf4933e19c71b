package strict

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type item struct {
	Name  string         `json:"name"`
	Tags  []string       `json:"tags"`
	Count *int           `json:"count"`
	On    bool           `json:"on"`
	Args  map[string]any `json:"args"`
	Lines Lines          `json:"-"`
}

func TestDecode(t *testing.T) {
	want := []item{{
		Name: "a/😀", Tags: []string{"1.50", "x"}, Count: new(0), On: true,
		Args:  map[string]any{"n": json.Number("9007199254740993"), "l": []any{"s", nil}},
		Lines: Lines{"": 2, "name": 2, "tags": 3, "count": 4, "on": 5, "args": 6},
	}}
	for file, source := range map[string]string{
		"f.json": "[\n\t{\"name\": \"a\\/\\ud83d\\ude00\",\n\"tags\": [1.50, \"x\"],\n\"count\": 0,\n" +
			"\"on\": true,\n\"args\": {\"n\": 9007199254740993, \"l\": [\"s\", null]}}]",
		"f.yaml": "# comment\n- name: a/😀\n  tags: [1.50, x]\n  count: 0\n  on: true\n  args: {n: 9007199254740993, l: [s, null]}\n",
	} {
		var got []item
		if err := Decode(file, source, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	var got []item
	if err := Decode("f.yaml", "- &base\n  name: a\n  tags: one\n- <<: *base\n  name: b\n", &got); err != nil {
		t.Fatal(err)
	}
	if got[1].Name != "b" || !cmp.Equal(got[1].Tags, []string{"one"}) {
		t.Errorf("got %+v", got[1])
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	bomb := "- args:\n    a: &a [x, x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'm'; c++ {
		bomb += "    " + string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "x]\n"
	}
	for _, tc := range []struct{ file, source, want string }{
		{"f.yaml", "- name: a\n  tagz: []", `f.yaml:2: unknown key "tagz"; did you mean "tags"?`},
		{"f.json", "[{\n\"name\": \"a\",\n\"name\": \"b\"}]", `f.json:3: key "name" is given twice; the first is on line 2`},
		{"f.yaml", "- name: a\n  name: b", `f.yaml:2: key "name" is given twice`},
		{"f.json", "[\n{\"name\": \"a\",\n}]", "f.json:3: not valid JSON"},
		{"f.json", "[]\n[]", "f.json:2: not valid JSON"},
		{"f.yaml", "- name: a\n  tags: [a\n", "f.yaml:2: not valid YAML"},
		{"f.yaml", "- name: a\n  count:\u00a01\n  on: true", "line 2 has a no-break space"},
		{"f.yaml", "- count: 1.5", `f.yaml:1: count must be a whole number, not "1.5"`},
		{"f.yaml", "- on: yes", `f.yaml:1: on must be true or false, not "yes"`},
		{"f.yaml", "name: a", "f.yaml:1: the file must be a list, not a set of keys"},
		{"f.yaml", "- tags: [a, null]", "f.yaml:1: tags has an empty item"},
		{"f.yaml", "- name: a\n---\n- name: b", "f.yaml:3: a second YAML document"},
		{"f.yaml", "- name: *bold", `f.yaml:1: no anchor is named "bold"`},
		{"f.json", strings.Repeat("[", 200) + strings.Repeat("]", 200), "f.json:1: nested more than 100 deep"},
		{"f.yaml", bomb, "aliases expand to too many values"},
	} {
		if err := Decode(tc.file, tc.source, new([]item)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.40q: error = %v, want %q", tc.source, err, tc.want)
		}
	}
}

func TestALargeDeepFileIsRefusedFromItsBeginning(t *testing.T) {
	brackets := strings.Repeat("[", 4<<20)
	var err error
	if made := testing.AllocsPerRun(1, func() { _, err = tokenize("f.yaml", brackets) }); err == nil || int(made) > len(brackets) {
		t.Errorf("%v, after %.0f allocations", err, made)
	}
	for _, quote := range []string{`"`, "'"} {
		if _, err := tokenize("f.yaml", "a: "+quote+brackets[:1<<20]+quote); err != nil {
			t.Errorf("brackets in a long string: %v", err)
		}
	}
}

func TestNestingIsRefusedBeforeItIsParsed(t *testing.T) {
	const n = 20_000
	var stairs strings.Builder
	for i := range 400 {
		stairs.WriteString(strings.Repeat(" ", i) + "a:\n")
	}
	for name, c := range map[string]struct{ source, want string }{
		"lists":      {strings.Repeat("- ", n) + "x", "f.yaml:1: nested more than 100 deep"},
		"brackets":   {"\n" + strings.Repeat("[", n), "f.yaml:2: nested more"},
		"braces":     {strings.Repeat("{a: ", n), "f.yaml:1: nested more"},
		"lines":      {strings.Repeat("[\n", n), "f.yaml:300: nested more"},
		"keys":       {strings.Repeat("? ", n) + "x", "f.yaml:1: nested more"},
		"tags":       {strings.Repeat("!a ", n) + "x", "f.yaml:1: nested more"},
		"indents":    {stairs.String(), "f.yaml:300: nested more"},
		"a long key": {strings.Repeat("k", n) + ": [" + strings.Repeat("1,", n) + "1]", "f.yaml:1: the keys that lead here are too long"},
	} {
		if _, err := tokenize("f.yaml", c.source); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error = %v, want %q", name, err, c.want)
		}
	}
	var wide []item
	if err := Decode("f.yaml", strings.Repeat("- name: &n a\n  args: {l: [a, {b: c}], m: d}\n  tags:\n  - x\n  - y\n", 500),
		&wide); err != nil || len(wide) != 500 {
		t.Errorf("a long file that is not deep gives %d items, and %v", len(wide), err)
	}
}
