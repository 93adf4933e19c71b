package model_test

import (
	"testing"

	"pgtrial/internal/agent/model"
)

func TestUnparsed(t *testing.T) {
	const hermes = "I will count them.\n\n<tool_call>\n{\"name\": \"run_sql\", \"arguments\": {\"sql\": \"select 1\"}}\n</tool_call>"
	req := model.Request{Tools: []model.Tool{{Name: "run_sql"}}}
	for text, want := range map[string]bool{
		hermes: true,
		`[TOOL_CALLS]run_sql[ARGS]{"sql": "select 1"}`:                  true,
		`<|python_tag|>{"name": "run_sql", "parameters": {}}`:           true,
		"<function=run_sql>\n<parameter=sql>select 1</parameter>":       true,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>run_sql<｜tool▁sep｜>{}":  true,
		"<|tool_call_start|>[run_sql(sql='select 1')]<|tool_call_end|>": true,

		`You could send {"name": "run_sql", "arguments": {}}.`: false,
		"I would write `<tool_call>` and then run_sql.":        false,
		`<tool_call>{"name": "drop_all"}</tool_call>`:          false,
		"I did not need run_sql: it is 17.":                    false,
	} {
		if err := model.Unparsed(req, &model.Reply{Answer: text}); (err != nil) != want {
			t.Errorf("%q: %v", text, err)
		}
	}

	req.Messages = []model.Message{{Reply: &model.Reply{Calls: []model.Call{{Name: "run_sql"}}}}}
	if err := model.Unparsed(req, &model.Reply{Answer: hermes}); err != nil {
		t.Errorf("after a call that was parsed: %v", err)
	}
}
