package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio serves one client, with one message on each line, until in ends. Unlike the SDK's stdio transport,
// it answers every request before it returns, so requests can be piped in. It also survives a malformed or overlong line.
func ServeStdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer, maxBytes int) error {
	serverEnd, readerEnd := newPipe()
	c := &lineConn{pipeEnd: serverEnd, out: out, owed: map[jsonrpc.ID]bool{}}
	c.settled = sync.NewCond(&c.mu)
	go c.readLines(context.WithoutCancel(ctx), bufio.NewReader(in), maxBytes, readerEnd)
	return server.Run(ctx, c)
}

// lineConn is an MCP transport that reads what readLines puts into its pipe, and writes lines to out.
type lineConn struct {
	*pipeEnd

	mu      sync.Mutex
	out     io.Writer
	owed    map[jsonrpc.ID]bool // the requests that have no response yet
	settled *sync.Cond
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err = c.out.Write(append(line, '\n'))
	if response, ok := message.(*jsonrpc.Response); ok {
		delete(c.owed, response.ID)
		c.settled.Broadcast()
	}
	return err
}

func (c *lineConn) readLines(ctx context.Context, in *bufio.Reader, maxBytes int, to *pipeEnd) {
	defer c.Close()
	for more := true; more; {
		line, err := readLine(in, maxBytes)
		if more = err == nil; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		message, err := jsonrpc.DecodeMessage(bytes.TrimPrefix(line, []byte("\ufeff")))
		c.mu.Lock()
		// A subscription is answered only when it ends, so nothing waits for one.
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
			c.owed[request.ID] = true
		} else if err != nil {
			fmt.Fprintf(c.out,
				`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"a line must be one JSON-RPC message of at most %d bytes"}}`+
					"\n", jsonrpc.CodeParseError, maxBytes)
		}
		c.mu.Unlock()
		if err == nil && to.Write(ctx, message) != nil {
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.owed) > 0 {
		c.settled.Wait()
	}
}

// readLine consumes a whole line, and returns at most maxBytes of it.
func readLine(in *bufio.Reader, maxBytes int) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = in.ReadSlice('\n')
		line = append(line, part[:min(len(part), maxBytes-len(line))]...)
	}
	return line, err
}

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
