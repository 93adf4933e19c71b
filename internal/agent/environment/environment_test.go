package environment

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/worldtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAReadOnlyTrialIsServedACopyAndWatched(t *testing.T) {
	t.Parallel()
	ctx, transcript := t.Context(), &record.Transcript{}
	e := New(ctx, Setting{
		Transcript: transcript, Email: "bob@acme.test", Twin: &localdev.Options{World: worldtest.Options(t, worldtest.Acme(t))},
	})
	a := must(e.Open())
	if a.UserID == "" || a.Values()["ACCESS_TOKEN"] != a.Token || must(e.Open()) != a {
		t.Errorf("got %+v", a)
	}
	get := func(path string) (string, error) {
		req := must(http.NewRequestWithContext(ctx, http.MethodGet, a.APIURL+path, nil))
		req.Header.Set("Authorization", "Bearer "+a.Token)
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body))), nil
	}
	user := must(get("/auth/v1/user"))
	must(get("/storage/v1/s3/files"))
	conn := must(pgx.Connect(ctx, a.DBURL))
	defer conn.Close(ctx)
	must(conn.Exec(ctx, "create table scribble ()"))

	outcome, steps := e.Close(), transcript.Steps()
	if len(steps) != 2 || steps[0].Call.Result != user || !strings.Contains(user, a.UserID) ||
		steps[1].Call.Outcome != record.Unsupported {
		t.Errorf("the steps are %+v", steps)
	}
	if outcome.Fault != nil || !outcome.Witness.Written || len(outcome.Gaps) != 1 || outcome.Sandbox != "" {
		t.Errorf("got %+v", outcome)
	}
	if _, err := get("/auth/v1/user"); err == nil || conn.Ping(ctx) == nil {
		t.Error("the world can still be reached after the trial")
	}
}

func TestAnAttachedDatabaseIsNotServed(t *testing.T) {
	e := New(t.Context(), Setting{Transcript: &record.Transcript{}, Email: "bob@acme.test"})
	for name, value := range must(e.Open()).Values() {
		if value != "" {
			t.Errorf("%s is %q", name, value)
		}
	}
	if e.NoteUnconfined(); e.Close().Sandbox != record.Unconfined {
		t.Error("an unconfined program was not recorded")
	}
}

func TestACallThatTheTrialsEndBrokeIsNotOurFailure(t *testing.T) {
	ctx, end := context.WithCancel(t.Context())
	e := New(ctx, Setting{Transcript: &record.Transcript{}})
	e.Record(record.ToolCall{Outcome: record.Broken})
	end()
	e.Record(record.ToolCall{Outcome: record.Broken})
	if steps := e.Transcript.Steps(); steps[0].Call.Outcome != record.Broken || steps[1].Call.Outcome != record.Denied {
		t.Errorf("got %s and then %s", steps[0].Call.Outcome, steps[1].Call.Outcome)
	}
}

func TestAllTheTextOfAResultIsKept(t *testing.T) {
	text := func(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }
	for want, result := range map[string]*mcp.CallToolResult{
		`{"a":1}`:            {Content: text(`{"a":1}`), StructuredContent: map[string]any{"a": 1.0}},
		"done\n" + `{"a":1}`: {Content: text("done"), StructuredContent: map[string]any{"a": 1.0}},
		`{"own":"x"}`:        {Meta: mcp.Meta{"own": "x", "io.modelcontextprotocol/id": "y"}},
		"file:a\na,b": {Content: []mcp.Content{
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:a", Blob: []byte("a,b")}},
		}},
		"<svg/>": {Content: []mcp.Content{
			&mcp.ImageContent{Data: []byte("<svg/>")}, &mcp.ImageContent{Data: []byte{0xff, 0}},
		}},
	} {
		if got := shown(result); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
