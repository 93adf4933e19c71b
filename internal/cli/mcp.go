package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/record"
)

type serving struct {
	command
	user, address string
}

func mcpCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the six tools to any MCP client",
		Long: `Load the project, then serve the six tools as one user: over stdio until it
closes, or over streamable HTTP until interrupted. Logs go to stderr.`,
		Example: `  pgtrial mcp --user bob@acme.test
  pgtrial mcp --project . --user none --http 127.0.0.1:8080`,
		Args: cobra.NoArgs,
	}
	c := new(serving)
	c.define(a, cmd, c.serve)
	c.flags.StringVar(&c.user, "user", "",
		"act as the user with this `EMAIL`, or none for signed out (default: ACTING_USER, else none)")
	c.flags.StringVar(&c.address, "http", "", "serve at this loopback `ADDR`, such as 127.0.0.1:8080, in place of stdio")
	c.worldFlags()
	return cmd
}

func (c *serving) serve(ctx context.Context, _ []string) error {
	db, err := c.Database(c.spec.Flags)
	if err != nil {
		return err
	}
	address, err := loopback(c.address)
	if err != nil {
		return err
	}
	w, err := c.Start(ctx, db)
	if err != nil {
		return err
	}
	defer w.Close()
	email := ""
	if user, _ := c.actingUser(c.user); user != nil {
		email = *user
	}
	persona, err := w.Persona(ctx, email)
	if err != nil {
		return err
	}
	box, err := tools.New(ctx, w, c.Config.Limits.Tools())
	if err != nil {
		return err
	}
	c.Say("%s", tools.Identity(persona))

	// The live heap is small, and the SDK makes 100 KB of garbage a call, so by default the collector would run all the time.
	debug.SetGCPercent(400)
	server := box.Kit(persona).Server(func(call record.ToolCall) {
		c.Say("%.100s: %s (%.1f ms)", call.Tool, call.Outcome, call.DurationMS)
	})
	if address == "" {
		return tools.ServeStdio(ctx, server, os.Stdin, os.Stdout, c.Config.Limits.BodyBytes)
	}
	return c.serveHTTP(ctx, server, address)
}

// loopback completes an address. The server asks for no password, so it may
// listen only where other machines cannot reach it.
func loopback(address string) (string, error) {
	if address == "" {
		return "", nil
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") || strings.HasPrefix(address, "localhost:") {
		address = "127.0.0.1" + strings.TrimPrefix(address, "localhost")
	}
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return "", usage.Errorf("--http takes a loopback address and a port, such as 127.0.0.1:8080, " +
			"since the server has no password")
	}
	return address, nil
}

func (c *serving) serveHTTP(ctx context.Context, server *mcp.Server, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return usage.Errorf("--http: %w", err)
	}
	// The newest protocol has no handshake, and needs a stateless server.
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, MaxRequestBodyBytes: int64(c.Config.Limits.BodyBytes)})
	web := &http.Server{Handler: http.NewCrossOriginProtection().Handler(handler), ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	c.Say("Serving MCP at http://%s/mcp", listener.Addr())
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
