package toolserver

import (
	"errors"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK's own errors for a connection that broke. They have codes from -32005 to -32001, which JSON-RPC
// leaves to servers, so only their words tell them from a server's. The SDK does not export them.
var brokenConnection = regexp.MustCompile(`rejected by transport|client is closing|server is closing`)

// Refusal returns the words of an error with which the server answered a call. It is false of a broken connection.
func Refusal(err error) (words string, ok bool) {
	answer, coded := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return "", false
	// Over HTTP, an error for the request as a whole, such as an expired session, has a code of this range.
	case brokenConnection.MatchString(err.Error()) && (!coded || -32099 <= answer.Code && answer.Code <= -32000):
		return "", false
	case coded:
		return strings.TrimSpace(answer.Message + "\n" + string(answer.Data)), true
	case errors.Is(err, mcp.ErrConnectionClosed): // what the SDK makes of any answer with the code -32003 or -32004
		_, words, ok = strings.Cut(err.Error(), `calling "tools/call": `)
	}
	return words, ok
}
