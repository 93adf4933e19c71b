package program

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/agent/sandbox"
)

// play runs a script in a program's place. The real ones run in the end-to-end tests.
func play(t *testing.T, kind *Kind, script string) (seen []string, ending Ending) {
	t.Helper()
	box, err := new(sandbox.Host).New("")
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	s := &Session{
		Kind: kind, Box: box,
		Called: func(c Call) {
			seen = append(seen, fmt.Sprintf("%s %v %q failed=%v mcp=%v", c.Tool, c.Args, c.Result, c.Failed, c.MCP))
		},
		Unknown: func(event []byte) { seen = append(seen, string(event)) },
	}
	if s.Path, err = box.WriteOwn("program", []byte("#!/bin/sh\n"+script)); err == nil {
		ending, err = s.Say(t.Context(), "hello")
	}
	if err != nil {
		t.Fatal(err)
	}
	return seen, ending
}

func printing(lines ...string) string {
	return "cat <<'END'\n" + strings.Join(lines, "\n") + "\nEND\n"
}

func TestTheThreeStreamsBecomeOne(t *testing.T) {
	const novel = `{"type":"novel","x":1}`
	want := []string{
		`list_tables map[] "t" failed=false mcp=true`, novel, `bash map[command:ls] "no" failed=true mcp=false`,
		`write_file map[path:a] "" failed=false mcp=false`,
	}
	for kind, lines := range map[*Kind][]string{
		claudeCode: {
			`{"type":"system","subtype":"init","mcp_servers":[{"name":"pgtrial","status":"connected"}]}`,
			`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"mcp__pgtrial__list_tables","input":{}}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"t"}]}]}}`,
			novel,
			`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"2","name":"Bash",` +
				`"input":{"command":"ls"}},{"type":"tool_use","id":"3","name":"Write","input":{"file_path":"a"}}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"2","content":"no",` +
				`"is_error":true},{"type":"tool_result","tool_use_id":"3","content":""}]}}`,
			`{"type":"result","result":"done"}`,
		},
		codex: {
			`{"type":"item.started","item":{"id":"1","type":"mcp_tool_call","server":"pgtrial","tool":"list_tables",` +
				`"arguments":{},"result":null,"error":null}}`,
			`{"type":"item.completed","item":{"id":"1","type":"mcp_tool_call","server":"pgtrial",` +
				`"tool":"list_tables","arguments":{},"result":{"content":[{"text":"t"}]},"status":"completed"}}`,
			novel,
			`{"type":"item.completed","item":{"id":"2","type":"command_execution","command":"ls",` +
				`"aggregated_output":"no","status":"failed"}}`,
			`{"type":"item.completed","item":{"id":"3","type":"file_change","changes":[{"path":"a","kind":"add"}],"status":"completed"}}`,
			`{"type":"item.completed","item":{"id":"4","type":"agent_message","text":"done"}}`,
			`{"type":"turn.completed"}`,
		},
		openCode: {
			`{"type":"text","part":{"text":"Let me look."}}`,
			`{"type":"tool_use","part":{"tool":"pgtrial_list_tables","state":{"status":"completed","input":{},"output":"t"}}}`,
			novel,
			`{"type":"tool_use","part":{"tool":"bash","state":{"status":"completed","input":{"command":"ls"},` +
				`"output":"no","metadata":{"exit":3}}}}`,
			`{"type":"tool_use","part":{"tool":"write","state":{"status":"completed","input":{"filePath":"a"}}}}`,
			`{"type":"text","part":{"text":"done"}}`,
			`{"type":"step_finish","part":{"reason":"stop"}}`,
		},
	} {
		seen, ending := play(t, kind, "echo 'a warning'\n"+printing(lines...))
		if diff := cmp.Diff(want, seen); diff != "" || ending.Answer != "done" || ending.Failure != nil {
			t.Errorf("%s: ended with %+v\n%s", kind.Name, ending, diff)
		}
	}
}

func TestAProgramThatDoesNotFinish(t *testing.T) {
	for _, tc := range []struct {
		kind         *Kind
		script, want string
	}{
		{codex, "echo 'out of memory' >&2; exit 9", "codex ended with exit code 9; its stderr ends: out of memory"},
		{codex, "echo Hello", "no event to say that it had finished; it wrote: Hello"},
		{codex, printing(`{"type":"item.comp`, `{"type":"turn.completed"}`), "cannot be read"},
		{codex, printing(`{"type":"item.completed","item":{"type":"command_execution","command":["ls"]}}`,
			`{"type":"turn.completed"}`), "cannot be read"},
		{codex, printing(`{"type":"turn.failed","error":{"message":"a 400"}}`), "codex failed: a 400"},
		{claudeCode, printing(`{"type":"result","subtype":"success","is_error":true,"result":"API Error"}`), "failed: API Error"},
		{claudeCode, printing(`{"type":"system","subtype":"init","mcp_servers":[{"name":"pgtrial","status":"failed"}]}`) +
			"sleep 600", "could not connect"},
		{openCode, printing(`{"type":"step_finish","part":{"reason":"tool-calls"}}`), "no event to say"},
		{openCode, printing(`{"type":"error","error":{"name":"APIError","data":{"message":"a 400"}}}`), "failed: a 400"},
	} {
		if _, ending := play(t, tc.kind, tc.script); ending.Failure == nil || !strings.Contains(ending.Failure.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.script, ending.Failure, tc.want)
		}
	}
}

func TestACallUnderWayIsKept(t *testing.T) {
	seen, _ := play(t, codex, printing(`{"type":"item.started","item":{"id":"1","type":"command_execution","command":"sleep 9"}}`))
	if len(seen) != 1 || !strings.Contains(seen[0], "sleep 9") {
		t.Errorf("got %q", seen)
	}
}

func TestClaudeCodeSaysThatItChangedModel(t *testing.T) {
	const event = `{"type":"system","subtype":"model_refusal_fallback"}`
	seen, ending := play(t, claudeCode, printing(event, `{"type":"result","result":"done"}`))
	if ending.Fallback == nil || len(seen) != 1 || seen[0] != event {
		t.Errorf("got %+v, after %q", ending, seen)
	}
}
