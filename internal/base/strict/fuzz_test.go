package strict

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

// placed fails unless err is nil, or names a line that text could have.
func placed(t *testing.T, text string, err error) {
	t.Helper()
	lines := 2 + strings.Count(text, "\n") + strings.Count(text, "\r")
	if e, ok := errors.AsType[*Error](err); err != nil && (!ok || e.Line < 1 || e.Line > lines) {
		t.Fatalf("an error with no place in the file: %v", err)
	}
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		"name: a\nlist: [x, 'y']\nn: 3\nrate: 1.5\non: true\nany: {a: [1, null]}\n", "inner: &a {name: b}\nmap:\n  k:\n    <<: *a\n",
		"name: |\n  two\n  lines\n",
		"%YAML 1.2\n---\nname: !!str a\n---\nb", "? [a]\n: b", "a: &a [*a]", "list:\n-\n- >-\n  x",
	} {
		f.Add(seed)
	}
	type shape struct {
		Name  string            `json:"name"`
		List  []string          `json:"list"`
		N     int               `json:"n"`
		Rate  float64           `json:"rate"`
		On    *bool             `json:"on"`
		Any   any               `json:"any"`
		Inner *shape            `json:"inner"`
		Map   map[string]*shape `json:"map"`
		Lines Lines             `json:"-"`
	}
	f.Fuzz(func(t *testing.T, text string) {
		placed(t, text, Decode("f.yaml", text, new(shape)))
		var value any
		err := Decode("f.yaml", text, &value)
		placed(t, text, err)
		if _, unfit := json.Marshal(value); err == nil && unfit != nil {
			t.Fatalf("it cannot be stored: %v", unfit)
		}
	})
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1.50, -0, 1e999, true, null], "b": {"é": "\ud83d"}}`, "[\n1,\n]", `{"a": 1, "a": 2}`, "1 2", " ", `"true"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want any
		err := Decode("f.json", text, &got)
		placed(t, text, err)
		dec := json.NewDecoder(strings.NewReader(text))
		dec.UseNumber()
		switch valid := json.Valid([]byte(text)) && dec.Decode(&want) == nil; {
		case err == nil && (!valid && strings.TrimSpace(text) != "" || !reflect.DeepEqual(got, want)):
			t.Fatalf("got %#v, want %#v", got, want)
		case err != nil && valid && !strings.Contains(err.Error(), "given twice") && !strings.Contains(err.Error(), "nested more"):
			t.Fatalf("valid JSON was refused: %v", err)
		}
	})
}

func FuzzFrontMatter(f *testing.F) {
	for _, seed := range []string{"---\na: 1\n---\nbody\n---\n", "\n --- \n---", "body", "---\na"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		front, body, err := FrontMatter("f", text)
		placed(t, text, err)
		head, isEnd := strings.CutSuffix(text, body)
		if err != nil || head == "" {
			return
		}
		lines := strings.Split(text, "\n")
		for i, line := range strings.Split(front, "\n") {
			if line != "" && line != lines[i] {
				t.Fatalf("line %d has moved: %q", i+1, front)
			}
		}
		if want := "---" + strings.Join(strings.Fields(front), "") + "---"; !isEnd || strings.Join(strings.Fields(head), "") != want {
			t.Fatalf("something is lost between %q and %q", front, body)
		}
	})
}
