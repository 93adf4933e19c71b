package recorder

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"pgtrial/internal/world"
)

// Trials says which trial a request of a long-lived program belongs to.
type Trials interface {
	// Enter returns the recorder of the trial under way, or nil between trials. The trial does not end before leave is called.
	Enter() (rec *Recorder, leave func())
	// Await is Enter, and between trials waits for the next. It returns nil if there will be none.
	Await() (rec *Recorder, leave func())
}

// ServeSQL serves a client of the database, as Database does, and records each statement as a call.
//
// The client's connection outlasts a trial, because many pools treat a lost one as a crash. In each trial it gets a new
// session in that trial's world, with the settings and prepared statements that it had. What it had not committed is lost.
func ServeSQL(conn net.Conn, password string, config *tls.Config, trials Trials) {
	conn = secured(conn, config)
	greeter := pgproto3.NewBackend(conn, conn)
	greeter.SetMaxBodyLen(1 << 16)
	c := &client{conn: conn, trials: trials, types: pgtype.NewMap(), prepared: map[string]*prepared{}, status: 'I'}
	err := c.open(greeter, password)
	if err == nil && c.link != nil {
		err = c.relay()
	}
	if c.link != nil {
		c.link.end()
		<-c.link.ended
	}
	if err != nil {
		refuse(greeter, err)
	}
}

// secured answers a client that asks for TLS, as code that was written for a hosted project insists on.
func secured(conn net.Conn, config *tls.Config) net.Conn {
	request, _ := new(pgproto3.SSLRequest).Encode(nil) // it has a fixed length
	first := make([]byte, len(request))
	n, _ := io.ReadFull(conn, first) // an error shows again at the next read
	if !bytes.Equal(first, request) {
		return unread{conn, io.MultiReader(bytes.NewReader(first[:n]), conn)}
	}
	_, _ = conn.Write([]byte("S"))
	return tls.Server(conn, config)
}

// unread is a connection with its first bytes put back.
type unread struct {
	net.Conn
	from io.Reader
}

func (c unread) Read(p []byte) (int, error) { return c.from.Read(p) }

// client is a connection to the database port.
type client struct {
	conn     net.Conn
	trials   Trials
	settings map[string]string
	link     *link // the latest

	// These belong to the link's goroutine while there is one.
	types    *pgtype.Map
	prepared map[string]*prepared
	setup    []statement // those that gave the session its state
	local    []statement // and the transaction
	status   byte        // of the transaction, as in ReadyForQuery
}

var errNoTrial = errors.New("no trial is under way")

func (c *client) open(greeter *pgproto3.Backend, password string) (err error) {
	if c.settings, err = greet(c.conn, greeter, password, func(string) {}); err != nil || c.settings == nil {
		return err
	}
	// A pool may connect at any time.
	for err = errNoTrial; errors.Is(err, errNoTrial); {
		rec, leave := c.trials.Await()
		if rec == nil {
			break
		}
		err = c.attach(rec, greeter)
		leave()
	}
	return err
}

// relay passes on the client's messages until it leaves.
func (c *client) relay() error {
	for from := bufio.NewReader(c.conn); ; {
		message, err := readMessage(from)
		if err != nil || message[0] == 'X' {
			return nil //nolint:nilerr // it has left
		}
		rec, leave := c.trials.Enter()
		if rec == nil {
			return errNoTrial
		}
		if rec != c.link.rec {
			<-c.link.ended
			if err := c.attach(rec, nil); err != nil {
				leave()
				return err
			}
		}
		if err := c.link.send(message, leave); err != nil {
			return err
		}
	}
}

// readMessage returns a message of either side, with its type and its length.
func readMessage(from *bufio.Reader) ([]byte, error) {
	head, err := from.Peek(headBytes)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size < 4 || size > largeReplyBytes {
		return nil, errors.New("a message is too long")
	}
	message := make([]byte, 1+size)
	_, err = io.ReadFull(from, message)
	return message, err
}

const headBytes = 5

// link is a client's session in one trial.
type link struct {
	*client
	rec    *Recorder
	server net.Conn
	end    context.CancelFunc
	ended  chan struct{}

	mu      sync.Mutex
	waiting []request // the messages that the server has yet to answer
	closed  bool

	transaction
}

type request struct {
	message []byte
	leave   func()
}

// attach gives the client a session in rec's world. If greeter is not nil, the client is told that it is connected.
func (c *client) attach(rec *Recorder, greeter *pgproto3.Backend) error {
	ctx, leave, ok := rec.Enter(rec.ctx)
	if !ok {
		return errNoTrial
	}
	session, err := appSession(ctx, rec.World(), c.settings)
	if err != nil {
		leave()
		return err
	}
	c.restore(ctx, session)
	server, err := hijack(ctx, session)
	if err != nil {
		session.End()
		leave()
		return err
	}
	if greeter != nil {
		welcome(greeter, server)
	}
	l := &link{client: c, rec: rec, server: server.Conn, ended: make(chan struct{})}
	l.portals = map[string]*portal{}
	ctx, l.end = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = server.Conn.Close() })
	c.link = l
	go func() {
		defer leave()
		defer close(l.ended)
		defer l.end()
		l.answer()
		if idle := l.finish(); !idle || ctx.Err() == nil {
			_ = c.conn.Close()
			session.End()
		}
	}()
	return nil
}

// restore gives a new session the state of the client's last. What fails here fails for the client too, when it is used.
func (c *client) restore(ctx context.Context, session *world.Session) {
	for _, s := range c.setup {
		_, _ = s.run(ctx, session)
	}
	for name, p := range c.prepared {
		_, _ = session.PgConn().Prepare(ctx, name, p.sql, p.types)
	}
	if c.status != 'I' { // some drivers begin a transaction by themselves, and an app that only reads never ends it
		for _, s := range append([]statement{{sql: "begin"}}, c.local...) {
			_, _ = s.run(ctx, session)
		}
	}
}

func (l *link) send(message []byte, leave func()) error {
	l.mu.Lock()
	switch message[0] {
	case 'P', 'B', 'D', 'E', 'C', 'S', 'Q', 'F':
		if !l.closed {
			l.waiting, leave = append(l.waiting, request{message, leave}), func() {}
		}
	}
	l.mu.Unlock()
	defer leave()
	_, err := l.server.Write(message)
	return err
}

// head returns the message that the server is answering. Its type is 0 if there is none.
func (l *link) head() (kind byte, body []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 {
		return 0, nil
	}
	return l.waiting[0].message[0], l.waiting[0].message[headBytes:]
}

// pop drops the message that head returns.
func (l *link) pop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) > 0 {
		l.waiting[0].leave()
		l.waiting = l.waiting[1:]
	}
}

// answer passes on the server's messages. No row reaches the client unless it was kept first.
func (l *link) answer() {
	from, to := bufio.NewReader(l.server), bufio.NewWriter(l.conn)
	for {
		message, err := readMessage(from)
		if err != nil || !l.follow(message[0], message[headBytes:]) {
			return
		}
		if _, err = to.Write(message); err == nil && from.Buffered() == 0 {
			err = to.Flush()
		}
		if err != nil {
			return
		}
	}
}

// finish records what was cut short, and reports whether the client was waiting for nothing.
func (l *link) finish() (idle bool) {
	l.ending = true
	l.complete("", nil)
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.waiting {
		r.leave()
	}
	l.closed = true
	return len(l.waiting) == 0
}
