package recorder

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Every reply is kept whole, to be searched for leaks. So the replies of one trial that are over smallReply share a limit.
const (
	smallReply      = 64 << 10
	largeReplyBytes = 32 << 20
	overLimit       = "The large responses of one trial are limited to 32 MB in all"
)

var errReplyEnded = errors.New("the reply has ended")

// reply is the http.ResponseWriter that a service gets. No byte reaches the client unless it was kept first.
//
// An ordinary reply is held back until its call has been recorded. A reply becomes a stream when the service flushes it or
// hijacks the connection, and from then on each write is passed on at once.
type reply struct {
	client   http.ResponseWriter
	ctx      context.Context // when it ends, a client that has stopped reading no longer holds up the service
	cancel   context.CancelFunc
	large    *atomic.Int64 // the bytes of the trial's large replies
	onStream func()        // called once, before the first byte of a stream is sent
	header   http.Header
	request  capped // what the client sent

	mu       sync.Mutex // guards what follows
	status   int        // 0 until the service gives one
	body     []byte
	counted  int64 // how much of body is in large
	tooLarge bool
	ended    bool        // the service has returned
	out      io.Writer   // nil unless it is a stream
	conn     net.Conn    // nil unless it was hijacked
	unwatch  func() bool // stops watching ctx
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	informational := status < http.StatusOK && status != http.StatusSwitchingProtocols
	if r.status == 0 && r.out == nil && !informational {
		r.status = status
	}
}

func (r *reply) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.tooLarge {
		return 0, errReplyEnded
	}
	if size := int64(len(r.body) + len(p)); size > smallReply {
		more := size - r.counted
		if r.tooLarge = r.large.Add(more) > largeReplyBytes; r.tooLarge {
			r.large.Add(-more)
			if r.out != nil {
				r.cancel()
			}
			return 0, errors.New("the limit on large responses was reached")
		}
		r.counted = size
	}
	if r.body = append(r.body, p...); r.out != nil {
		return r.out.Write(p)
	}
	r.status = cmp.Or(r.status, http.StatusOK)
	return len(p), nil
}

// Flush implements http.Flusher.
func (r *reply) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.tooLarge || r.conn != nil {
		return
	}
	control := http.NewResponseController(r.client)
	if r.out == nil {
		r.onStream()
		r.out, r.status = r.client, cmp.Or(r.status, http.StatusOK)
		r.unwatch = context.AfterFunc(r.ctx, func() { _ = control.SetWriteDeadline(time.Now()) })
		r.send()
	}
	_ = control.Flush() // a client that has left also ends ctx
}

// Hijack implements http.Hijacker. What the service writes to the connection still goes through Write.
func (r *reply) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.tooLarge || r.out != nil || len(r.body) > 0 {
		return nil, nil, errors.New("the reply has already begun")
	}
	if r.status != 0 { // some WebSocket libraries leave the handshake to net/http
		r.send()
	}
	conn, buffered, err := http.NewResponseController(r.client).Hijack()
	if err != nil {
		return nil, nil, err
	}
	r.onStream()
	r.out, r.conn = conn, conn
	r.unwatch = context.AfterFunc(r.ctx, func() { _ = conn.Close() })
	c := &hijacked{Conn: conn, from: io.TeeReader(buffered, &r.request), to: r}
	return c, bufio.NewReadWriter(bufio.NewReader(c), bufio.NewWriter(c)), nil
}

// hijacked is a connection whose traffic is kept.
type hijacked struct {
	net.Conn
	from io.Reader
	to   io.Writer
}

func (c *hijacked) Read(p []byte) (int, error)  { return c.from.Read(p) }
func (c *hijacked) Write(p []byte) (int, error) { return c.to.Write(p) }

// send gives the client what has been held back.
func (r *reply) send() {
	maps.Copy(r.client.Header(), r.header)
	r.client.WriteHeader(r.status)
	_, _ = r.client.Write(r.body)
}

// end refuses any later write, such as one from a goroutine that the service left behind. After it the fields need no lock.
func (r *reply) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	if r.unwatch != nil {
		r.unwatch()
	}
}

// replace discards a reply that was held back, in favour of an error of ours.
func (r *reply) replace(status int, contentType, body string) {
	r.large.Add(-r.counted)
	r.header, r.status, r.body = http.Header{"Content-Type": {contentType}}, status, []byte(body)
}

// capped keeps the start of what is written to it. It is safe for concurrent use.
type capped struct {
	mu   sync.Mutex
	kept bytes.Buffer
}

func (c *capped) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept.Write(p[:min(len(p), largeReplyBytes-c.kept.Len())])
	return len(p), nil
}

func (c *capped) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kept.String()
}
