// Package toolserver connects a trial to one of the user's MCP servers. pgtrial is the server's client, and
// offers its tools to the agent, so that every call passes through pgtrial and is recorded.
package toolserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/version"
)

// Config is a server in pgtrial.yaml, with the keys that editors use for one.
type Config struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`

	Lines strict.Lines `json:"-"`
}

// Placeholders are what a trial fills in, each written as ${NAME}. ${env:NAME} is a variable of the user's.
var Placeholders = strings.Fields("API_URL DB_URL ANON_KEY PUBLISHABLE_KEY SERVICE_ROLE_KEY " +
	"SECRET_KEY ACCESS_TOKEN USER_ID USER_EMAIL WORKSPACE")

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

// Uses lists the placeholders in c, without their braces.
func (c Config) Uses() (names []string) {
	c.Fill(func(name string) string {
		names = append(names, name)
		return ""
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Fill returns c with its placeholders replaced.
func (c Config) Fill(value func(name string) string) Config {
	fill := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string { return value(found[2 : len(found)-1]) })
	}
	c.URL, c.Args, c.Env, c.Headers = fill(c.URL), slices.Clone(c.Args), maps.Clone(c.Env), maps.Clone(c.Headers)
	for i, arg := range c.Args {
		c.Args[i] = fill(arg)
	}
	for _, pairs := range []map[string]string{c.Env, c.Headers} {
		for key, text := range pairs {
			pairs[key] = fill(text)
		}
	}
	return c
}

// Check reports a mistake in c.
func (c Config) Check() error {
	switch {
	case (c.Command == "") == (c.URL == ""):
		return errors.New("a server needs either a command or a url")
	case c.URL != "" && len(c.Args)+len(c.Env) > 0 || c.Command != "" && len(c.Headers) > 0:
		return errors.New("args and env go with a command, and headers with a url")
	case c.URL != "" && !regexp.MustCompile(`^(https?://.|\$\{)`).MatchString(c.URL):
		return errors.New("the url must begin with http:// or https://")
	}
	for _, name := range c.Uses() {
		if !slices.Contains(Placeholders, name) && !strings.HasPrefix(name, "env:") {
			return fmt.Errorf("%s A variable of your own is written ${env:NAME}", suggest.Unknown("placeholder", name, Placeholders))
		}
	}
	return nil
}

// Server is a running connection.
type Server struct {
	*mcp.ClientSession
	Offered []*mcp.Tool

	stop func() (lastWords string)
}

// Run is process.Run, or stands in for it. The command's Env has only the server's own variables.
type Run func(context.Context, *exec.Cmd) (exit int, err error)

// Connect reaches a server or starts it with run, and lists its tools.
func Connect(ctx context.Context, c Config, run Run) (*Server, error) {
	s := &Server{stop: func() string { return "" }}
	var transport mcp.Transport = &mcp.StreamableClientTransport{
		Endpoint: c.URL, HTTPClient: &http.Client{Transport: headers(c.Headers)}, MaxRetries: -1, DisableStandaloneSSE: true,
	}
	var err error
	if c.Command != "" {
		if transport, s.stop, err = start(ctx, c, run); err != nil {
			return nil, err
		}
	}
	starting, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if s.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "pgtrial", Version: version.String()}, nil).Connect(starting,
		transport, nil); err != nil {
		return nil, s.Explain(err)
	}
	for tool, err := range s.Tools(starting, nil) {
		if err != nil {
			defer s.Close()
			return nil, s.Explain(err)
		}
		s.Offered = append(s.Offered, tool)
	}
	return s, nil
}

// Explain ends the connection, and returns err with the end of the server's stderr and without its URL.
func (s *Server) Explain(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok { // whose URL may hold a key
		err = urlErr.Err
	}
	return fmt.Errorf("%w%s", err, s.stop())
}

// Close ends the connection, and the command with all its children.
func (s *Server) Close() {
	s.stop()
	_ = s.ClientSession.Close()
}

func start(ctx context.Context, c Config, run Run) (_ mcp.Transport, stop func() string, err error) {
	cmd := exec.Command(c.Command, c.Args...) //nolint:noctx // run takes the context
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	replies, stdout := io.Pipe()
	stderr, ended := &process.Output{Tail: 2000}, make(chan struct{})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer close(ended)
		exit, err := run(ctx, cmd)
		_, _ = stdin.Close(), stdout.CloseWithError(cmp.Or(err, fmt.Errorf("it ended with exit code %d", exit)))
	}()
	return &mcp.IOTransport{Reader: replies, Writer: requests}, func() string {
		cancel()
		_, _ = replies.Close(), requests.Close()
		<-ended
		return stderr.LastWords()
	}, nil
}

type headers map[string]string

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range h {
		req.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// The SDK's own errors for a connection that broke. They have codes from -32005 to -32001, which JSON-RPC
// leaves to servers, so only their words tell them from a server's. The SDK does not export them.
var brokenConnection = regexp.MustCompile(`rejected by transport|client is closing|server is closing`)

// Refusal returns the message of an error with which the server answered a call. ok is false if the connection broke.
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
