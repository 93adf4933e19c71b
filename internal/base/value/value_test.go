package value_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgtrial/internal/base/value"
)

func decode(t *testing.T, text string) (v any) {
	t.Helper()
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestEqual(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		got, want string
		equal     bool
	}{
		{`"5"`, `5`, true},
		{`5.0`, `5`, false},
		{`"t"`, `true`, true},
		{`"f"`, `true`, false},
		{`null`, `null`, true},
		{`"null"`, `null`, false},
		{`[{"count": 3}]`, `3`, true},
		{`3`, `[3]`, false},
		{`[[1, 2]]`, `[1, 2]`, true},
		{`[1, 2]`, `[2, 1]`, false},
		{`[]`, `null`, false},
		{`{"a": "1", "b": null}`, `{"a": 1, "b": null}`, true},
		{`{"a": 1, "b": 2}`, `{"a": 1}`, false},
		{`{"a": null}`, `{"b": null}`, false},
		{`{"a": 1, "b": 1}`, `1`, false},
	} {
		if value.Equal(decode(t, c.got), decode(t, c.want)) != c.equal {
			t.Errorf("Equal(%s, %s) is not %t", c.got, c.want, c.equal)
		}
	}
}

func TestLeaves(t *testing.T) {
	t.Parallel()
	names := map[value.Kind]string{value.String: "string", value.Number: "number", value.Key: "key"}
	for text, want := range map[string]string{
		`{"b" : [1.50, true, null, "x\u00e9"], "a": {"c": ":"}}`: "key b, number 1.50, string xé, key a, key c, string :",
		`12345678901234567890`: "number 12345678901234567890",
		`{"cut": `:             `string {"cut": `,
		`null`:                 "",
	} {
		var got []string
		for leaf, kind := range value.Leaves(text) {
			got = append(got, names[kind]+" "+leaf)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s gives %q, want %s", text, got, want)
		}
	}
}

func TestPairUsesEachRowOnce(t *testing.T) {
	t.Parallel()
	pairs, onlyA, onlyB := value.Pair([]string{"a", "a", "b"}, []string{"A", "C", "C"}, strings.ToLower)
	if got := fmt.Sprint(pairs, onlyA, onlyB); got != "[[a A]] [a b] [C C]" {
		t.Errorf("got %s", got)
	}
}
