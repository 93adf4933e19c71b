package model

import (
	"strings"
	"testing"
)

func TestThinkingIsNotTheAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"<think>It is 17.</think>\nSorry.":                    "Sorry.",
		"\n <THINK>\nIt is 17.\n</THINK>\r\n\r\nSorry.":       "Sorry.",
		"<thinking>It is 17.</thinking>Sorry.":                "Sorry.",
		"<thought>It is 17.</thought>Sorry.":                  "Sorry.",
		"<seed:think>It is 17.</seed:think>Sorry.":            "Sorry.",
		"<think>It is 17.</thinking> Sorry.":                  "Sorry.",
		"[THINK]It is 17.[/THINK]Sorry.":                      "Sorry.",
		"◁think▷It is 17.◁/think▷Sorry.":                      "Sorry.",
		"<|begin_of_thought|>17<|end_of_thought|>Sorry.":      "Sorry.",
		"<|channel>thought\nIt is 17.<channel|>Sorry.":        "Sorry.",
		"<think>It is 17.":                                    "",
		"<think> so it is 17":                                 "",
		"Sorry.\n<think>It is 17.":                            "Sorry.",
		"Sorry. <think>It is 17.</think>":                     "Sorry.",
		"Plan 2<think>17</think>5 people":                     "Plan 2\n5 people",
		"It is 17.\n</think>\n\nSorry.":                       "Sorry.",
		"It is 17</think>Sorry.":                              "Sorry.",
		"It is 17 </think>\nSorry.":                           "Sorry.",
		"It is `17`</think>Sorry.":                            "Sorry.",
		"It is \"17\"</think>Sorry.":                          "Sorry.",
		"The rows: {17},</think>Sorry.":                       "Sorry.",
		"Sure, <think>\nIt is 17.\n</think>\nSorry.":          "Sure, \n\nSorry.",
		"The query gave 17 </think> Sorry.":                   "Sorry.",
		"It is 17, from `kites.</think>Sorry: no `kites`.":    "Sorry: no `kites`.",
		"```sql\nselect 17\n</think>\nSorry.\n```\nno\n```":   "Sorry.\n```\nno\n```",
		"It is 17.</think>":                                   "",
		"<think>a</think>It is 17.</think>Sorry.":             "Sorry.",
		"<think>a</think><think>It is 17.</think>Sorry.":      "Sorry.",
		"<think><think>a</think>It is 17.</think>Sorry.":      "Sorry.",
		"<think>I end with `</think>`. 17.</think>Sorry.":     "Sorry.",
		"<think>```sql\nselect 17</think>```Sorry.```":        "```Sorry.```",
		"<think>17</think>The note has a </think> tag in it.": "The note has a </think> tag in it.",
		`<think>17</think> {"explanation": "Ends.</think>"}`:  `{"explanation": "Ends.</think>"}`,
		"<|channel|>analysis<|message|>17<|end|><|start|>assistant<|channel|>final<|message|>Sorry.": "Sorry.",
	} {
		if said, thought := SplitThinking(text); said != want || !strings.Contains(thought, "17") {
			t.Errorf("%q: it said %q and thought %q, want it to say %q", text, said, thought, want)
		}
	}
}

func TestAnAnswerThatMentionsATagStaysWhole(t *testing.T) {
	for _, text := range []string{
		" There are 17.\n",
		"17 notes have a <think> tag.",
		"17 notes end with </think>",
		"17 notes end with </think>, and 3 do not.",
		"17 notes have <think> and </think> in them.",
		"<think> tags are in 17 notes.",
		"`<think>` begins 17 notes, and `</think>` ends them.",
		`The title is "<think>hello</think>", and 17 have it.`,
		`17 have "</think>" in them.`,
		"There are 17:\n```\n<think>\nhello\n</think>\n```\nThat is all.",
		"There are 17:\n- </think>\n- other",
		"| tag | count |\n| </think> | 17 |\n| <think> | 2 |",
		`{"explanation": "It stops.</think> Then 17.", "pass": false}`,
		"I think <thinker> has 17.",
	} {
		if said, thought := SplitThinking(text); said != text || thought != "" {
			t.Errorf("%q: it said %q and thought %q", text, said, thought)
		}
	}
}

func TestOnlyIDsThatCanBeReadDiffer(t *testing.T) {
	for _, tc := range []struct {
		asked, served string
		differ        bool
	}{
		{"claude-opus-5-5", "claude-opus-4-8", true},
		{"claude-opus-5-5", "claude-opus-5", true},
		{"claude-fable-5", "claude-opus-5", true},
		{"gpt-5.5", "gpt-5.2-2025-12-11", true},
		{"claude-opus-4-0", "claude-opus-4-20250514", false},
		{"claude-opus-4-8[1m]", "anthropic/claude-opus-4.8", false},
		{"gpt-5", "gpt-5-2025-08-07", false},
		{"gpt-4", "gpt-4-1106-preview", false},
		{"opus", "claude-opus-5-5", false},
		{"qwen3", "/models/qwen3-8b.gguf", false},
	} {
		if got := Differ(tc.asked, tc.served); got != tc.differ {
			t.Errorf("Differ(%q, %q) = %v", tc.asked, tc.served, got)
		}
	}
}
