package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestNoTextBecomesAWorkflowCommand(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"::error::x":                       `:\u003aerror::x`,
		"ok\n \t::stop-commands::t":        "ok\n \t" + `:\u003astop-commands::t`,
		"ok\r::add-mask::x":                "ok\r" + `:\u003aadd-mask::x`,
		"\u00a0:\u200b:error::x":           "\u00a0:\u200b" + `\u003aerror::x`,
		"the answer has ##[group]x ###[a]": `the answer has ##\u005bgroup]x ###\u005ba]`,
		"#\u200b#[error]":                  "#\u200b#" + `\u005berror]`,
		"select '1'::int, a[1] -- # [x]":   "select '1'::int, a[1] -- # [x]",
		"## [a link](x)\n: :\n#[a]":        "## [a link](x)\n: :\n#[a]",
		"##\x1b[0m":                        "##\x1b[0m",
	} {
		for cut := range len(text) {
			var out strings.Builder
			w := noCommands(&out, jsonEscape)
			_, _ = w.Write([]byte(text[:cut]))
			if _, _ = w.Write([]byte(text[cut:])); out.String() != want {
				t.Errorf("%q, written in two at %d, gives %q", text, cut, out.String())
			}
		}
	}
}

func TestEscapedJSONMeansTheSame(t *testing.T) {
	t.Parallel()
	const text = "::a::b\n##[error]\\##[x]"
	var out strings.Builder
	var got string
	if err := json.NewEncoder(noCommands(&out, jsonEscape)).Encode(text); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got != text || strings.Contains(out.String(), "##[") {
		t.Errorf("%s reads as %q: %v", out.String(), got, err)
	}
}
