package tools

import (
	"context"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pipeEnd is one end of an in-process MCP transport. It passes whole messages, whose parameters and results
// are JSON. The SDK's in-memory transport would also frame each message, and parse it three more times.
type pipeEnd struct {
	in, out chan jsonrpc.Message
	closed  chan struct{}
	close   func()
}

func newPipe() (a, b *pipeEnd) {
	there, back, closed := make(chan jsonrpc.Message), make(chan jsonrpc.Message), make(chan struct{})
	end := sync.OnceFunc(func() { close(closed) })
	return &pipeEnd{there, back, closed, end}, &pipeEnd{back, there, closed, end}
}

func (p *pipeEnd) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipeEnd) SessionID() string { return "" }

func (p *pipeEnd) Close() error {
	p.close()
	return nil
}

func (p *pipeEnd) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-p.in:
		return message, nil
	case <-p.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *pipeEnd) Write(ctx context.Context, message jsonrpc.Message) error {
	select {
	case p.out <- message:
		return nil
	case <-p.closed:
		return io.ErrClosedPipe
	case <-ctx.Done():
		return ctx.Err()
	}
}
