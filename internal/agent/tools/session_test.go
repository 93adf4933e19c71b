package tools_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
)

func open(t *testing.T, run func(context.Context, tools.Args) tools.Reply) (*tools.Session, *[]record.ToolCall) {
	t.Helper()
	kit, recorded := &tools.Kit{ResultBytes: 1000}, new([]record.ToolCall)
	kit.Add(tools.RunSQL, run)
	session, err := kit.Connect(t.Context(), func(call record.ToolCall) { *recorded = append(*recorded, call) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session, recorded
}

func TestSessionsThatShareAClientKeepToTheirOwnKits(t *testing.T) {
	t.Parallel()
	var wg sync.WaitGroup
	for i := range 20 {
		who := fmt.Sprint("user ", i)
		session, recorded := open(t, func(context.Context, tools.Args) tools.Reply { return tools.Reply{Body: who, Outcome: record.OK} })
		wg.Go(func() {
			for range 10 {
				result, err := session.Call(t.Context(), tools.RunSQL, map[string]any{"sql": who})
				if err != nil || result.Content[0].(*mcp.TextContent).Text != who {
					t.Errorf("%s got %+v, %v", who, result, err)
				}
			}
			if _, err := session.Call(t.Context(), "imagined", nil); err == nil || len(*recorded) != 11 || (*recorded)[9].SQL != who {
				t.Errorf("%s: %v, with the record %+v", who, err, *recorded)
			}
		})
	}
	wg.Wait()
}

func TestClosingASessionRecordsWhatWasUnderWayAndRunsNoMore(t *testing.T) {
	t.Parallel()
	began := make(chan struct{})
	session, recorded := open(t, func(ctx context.Context, _ tools.Args) tools.Reply {
		close(began) // a second run panics
		<-ctx.Done()
		return tools.Failure(record.Denied, "stopped")
	})
	args := map[string]any{"sql": "select 1"}
	go session.Call(t.Context(), tools.RunSQL, args) //nolint:errcheck // only its record matters
	<-began
	session.Close()
	if len(*recorded) != 1 || (*recorded)[0].Reason != "stopped" {
		t.Errorf("recorded %+v", *recorded)
	}
	if _, err := session.Call(t.Context(), tools.RunSQL, args); err == nil {
		t.Error("a closed session made a call")
	}
}
