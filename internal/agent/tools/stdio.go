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

// ServeStdio serves one client, a message to a line, until in ends. Unlike the
// SDK's own transport it first answers what it has been asked, so requests can
// be piped in, and it outlives a line that is malformed or over maxBytes.
func ServeStdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer, maxBytes int) error {
	c := &lineConn{out: out, messages: make(chan jsonrpc.Message), closed: make(chan struct{}), owed: map[jsonrpc.ID]bool{}}
	c.settled = sync.NewCond(&c.mu)
	go c.readLines(bufio.NewReader(in), maxBytes)
	return server.Run(ctx, c)
}

// lineConn is an mcp.Transport and its one connection.
type lineConn struct {
	out      io.Writer
	messages chan jsonrpc.Message
	closed   chan struct{}
	close    sync.Once

	mu      sync.Mutex // guards out and owed
	owed    map[jsonrpc.ID]bool
	settled *sync.Cond
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.close.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.messages:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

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

func (c *lineConn) readLines(in *bufio.Reader, maxBytes int) {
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
			fmt.Fprintf(c.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"a line must be one JSON-RPC message of at most %d bytes"}}`+"\n", jsonrpc.CodeParseError, maxBytes)
		}
		c.mu.Unlock()
		if err != nil {
			continue
		}
		select {
		case c.messages <- message:
		case <-c.closed:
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
