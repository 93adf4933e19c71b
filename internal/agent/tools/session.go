package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/base/shutdown"
	"pgtrial/internal/base/version"
	"pgtrial/internal/record"
)

// Session is one trial's connection to its kit, through a real MCP client in this process.
type Session struct {
	kit    *Kit
	record func(record.ToolCall)
	calls  *shutdown.Group
	link   *link
	id     string
	alone  bool // the link is this session's own, because the kit has external tools
}

// Connect opens a session. record is told of every call before Call returns.
func (k *Kit) Connect(ctx context.Context, record func(record.ToolCall)) (_ *Session, err error) {
	ctx = context.WithoutCancel(ctx)
	s := &Session{kit: k, record: record, calls: shutdown.New(ctx), id: rand.Text()}
	if s.alone = slices.ContainsFunc(k.Tools, func(t Tool) bool { return t.external != nil }); s.alone {
		s.link, err = newLink(k)
	} else {
		s.link, err = sharedLink(k)
	}
	if err != nil {
		return nil, err
	}
	s.link.sessions.Store(s.id, s)
	return s, nil
}

// Listed returns the tools as the client was told of them. The caller must not change them.
func (s *Session) Listed() []*mcp.Tool { return s.link.listed }

// Call makes a call through the client.
func (s *Session) Call(ctx context.Context, name string, args any) (*mcp.CallToolResult, error) {
	return s.link.client.CallTool(ctx, &mcp.CallToolParams{Meta: mcp.Meta{sessionKey: s.id}, Name: name, Arguments: args})
}

// Close stops the calls under way, and waits until they are recorded.
func (s *Session) Close() {
	s.calls.Close()
	if s.link.sessions.Delete(s.id); s.alone {
		_ = s.link.client.Close()
	}
}

// sessionKey is the key of the session's id in a call's metadata. An agent cannot set it: it gives only a name and arguments.
const sessionKey = "pgtrial/session"

// link is a connected client and server. Making one takes longer than the rest of a short trial, so kits
// with the same built-in tools share one. Each call is still run by the kit of its own session.
type link struct {
	client   *mcp.ClientSession
	listed   []*mcp.Tool
	sessions sync.Map // by id
}

// links holds the shared links, by the names of their tools, until the process ends.
var links sync.Map

func sharedLink(k *Kit) (*link, error) {
	offer, names := new(Kit), make([]string, len(k.Tools))
	for i, t := range k.Tools {
		offer.Tools, names[i] = append(offer.Tools, Tool{Spec: t.Spec}), t.Name
	}
	once, _ := links.LoadOrStore(strings.Join(names, " "), sync.OnceValues(func() (*link, error) { return newLink(offer) }))
	return once.(func() (*link, error))()
}

type callerKey struct{}

func newLink(offer *Kit) (_ *link, err error) {
	l, ctx := new(link), context.Background()
	server := offer.server(func(ctx context.Context) (*Kit, func(record.ToolCall)) {
		s := ctx.Value(callerKey{}).(*Session)
		return s.kit, s.record
	})
	server.AddReceivingMiddleware(l.admit)
	serverEnd, clientEnd := newPipe()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		return nil, err
	}
	// Later versions of the protocol repeat the handshake in every request.
	client := mcp.NewClient(&mcp.Implementation{Name: "pgtrial", Version: version.String()}, nil)
	if l.client, err = client.Connect(ctx, clientEnd, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"}); err != nil {
		return nil, errors.Join(err, clientEnd.Close())
	}
	for tool, err := range l.client.Tools(ctx, nil) {
		if err != nil {
			return nil, errors.Join(fmt.Errorf("listing the tools: %w", err), l.client.Close())
		}
		l.listed = append(l.listed, tool)
	}
	return l, nil
}

// admit lets a call in only while its session is open.
func (l *link) admit(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		call, ok := req.(*mcp.CallToolRequest)
		if !ok {
			return next(ctx, method, req)
		}
		if s, ok := l.sessions.Load(call.Params.Meta[sessionKey]); ok {
			if ctx, leave, ok := s.(*Session).calls.Enter(ctx); ok {
				defer leave()
				return next(context.WithValue(ctx, callerKey{}, s), method, req)
			}
		}
		return nil, errors.New("the trial has ended")
	}
}
