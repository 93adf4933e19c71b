package toolserver

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// JSON-RPC leaves the codes from -32099 to -32000 to servers, and the SDK uses some of them for itself.
func TestAServersOwnCodeIsARefusalAndItsDeathIsNot(t *testing.T) {
	theirs := mcp.NewServer(&mcp.Implementation{Name: "theirs", Version: "1"}, nil)
	theirs.AddTool(&mcp.Tool{Name: "order", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			refusal := &jsonrpc.Error{Message: "no such order"}
			if err := json.Unmarshal(req.Params.Arguments, refusal); err != nil {
				t.Error(err)
			}
			return nil, refusal
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return theirs }, nil))
	defer web.Close()
	server, err := Connect(t.Context(), Config{URL: web.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	call := func(code int) error {
		_, err := server.CallTool(t.Context(), &mcp.CallToolParams{Name: "order", Arguments: map[string]int{"code": code}})
		return err
	}
	for _, code := range []int{-32000, -32001, -32002, -32003, -32004, -32005, -32099, -32602, 7} {
		err := call(code)
		if words, ok := Refusal(err); !ok || !strings.Contains(words, "no such order") {
			t.Errorf("%d: got %q, %v from %v", code, words, ok, err)
		}
	}
	web.Close()
	if words, ok := Refusal(call(7)); ok {
		t.Errorf("a server that is gone answered %q", words)
	}
}
