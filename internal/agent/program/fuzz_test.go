package program

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

func FuzzEvents(f *testing.F) {
	for kind, stream := range []string{
		`{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"pgtrial","status":"connected"}]}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"text":"t"}]}]}}
{"type":"result","result":"done"}`,
		`{"type":"item.started","item":{"id":"1","type":"mcp_tool_call","server":"pgtrial","tool":"t","arguments":{},"result":null,"error":null}}
{"type":"item.completed","item":{"id":"3","type":"file_change","changes":[{"path":"a","kind":"add"}],"status":"completed"}}
{"type":"turn.failed","error":{"message":"a"}}
{"type":"turn.completed"}`,
		`a warning
{"type":"tool_use","part":{"tool":"bash","state":{"status":"completed","input":{"command":"ls"},"output":"no","metadata":{"exit":3}}}}
{"type":"novel"}
{"type":"step_finish","part":{"reason":"stop"}}`,
	} {
		f.Add(uint8(kind), []byte(stream), uint8(7))
	}
	f.Fuzz(func(t *testing.T, kind uint8, stream []byte, piece uint8) {
		// A pipe cuts the stream anywhere, which must change nothing.
		read := func(size int) (seen []string) {
			keep := func(v any) {
				raw, err := json.Marshal(v)
				if seen = append(seen, string(raw)); err != nil {
					t.Fatalf("it cannot be stored: %v", err)
				}
			}
			r := &eventReader{abandon: func() {}, Session: &Session{
				Kind:    Kinds[int(kind)%len(Kinds)],
				Called:  func(c Call) { keep([]any{c.Tool, len(c.Args), c.Result, c.Failed, c.MCP}) },
				Unknown: func(event []byte) { keep(json.RawMessage(event)) },
			}}
			for part := range slices.Chunk(stream, size) {
				_, _ = r.Write(part)
			}
			r.finish()
			return append(seen, fmt.Sprint(r.answer, r.finished, r.failure, r.unreadable, r.withheld))
		}
		if whole, cut := read(len(stream)+1), read(int(piece)+1); !slices.Equal(whole, cut) {
			t.Fatalf("whole it gives %q, and in pieces %q", whole, cut)
		}
	})
}
