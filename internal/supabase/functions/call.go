package functions

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/supabase/token"
)

// Call lets code in this process follow one request to a function. It is safe for concurrent use.
type Call struct {
	// World is optional, and gets the function's own requests in place of the gateway. The request to the function then
	// lasts until its background work has ended, and what the function asks for after that is refused.
	World http.Handler
	// Secrets are given to the function if it has none of their names.
	Secrets map[string]string
	// Fresh gives the request a worker that remembers nothing of earlier ones.
	Fresh bool
	// Watch asks for Sought. It needs a World. The function may notice, so its reply is not to be relied on.
	Watch bool
	// Linger is how long a request with no World may last after its response, for the function's background work to end.
	Linger time.Duration

	mu         sync.Mutex
	gaps       []Gap
	missing    bool
	privileged bool
	sought     []Input
	lastError  string
}

// Gap is something that a function needed, which Supabase has and we lack. What came of such a call says nothing of the function.
type Gap struct{ Slug, Why string }

func (g Gap) String() string { return "the function " + g.Slug + ": " + g.Why }

const mostGaps = 20

type callKey struct{}

// WithCall returns the context for a request that c is to follow.
func WithCall(ctx context.Context, c *Call) context.Context {
	return context.WithValue(ctx, callKey{}, c)
}

func callOf(ctx context.Context) *Call {
	if c, ok := ctx.Value(callKey{}).(*Call); ok {
		return c
	}
	return &Call{}
}

func (c *Call) note(gap Gap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.gaps) < mostGaps && !slices.Contains(c.gaps, gap) {
		c.gaps = append(c.gaps, gap)
	}
}

// Gaps lists those of the call, and of the functions that it called in turn.
func (c *Call) Gaps() []Gap {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.gaps)
}

// Missing reports whether the project has no such function. Call it after the request.
func (c *Call) Missing() bool { return c.missing }

// Input is a value that a function looked for in a request.
type Input struct {
	Place string // body, query or header
	Name  string
}

// Form is the Input of a function that reads its body as a form.
var Form = Input{Place: "form"}

// Sought lists what the function looked for, and the request did not have. Call it after the request.
func (c *Call) Sought() []Input { return c.sought }

// UsedServiceKey reports whether the function made a request with more rights than any user's.
func (c *Call) UsedServiceKey() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.privileged
}

// LastError is the start of the last error that the function has logged during the call, as far as its output has been read.
func (c *Call) LastError() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastError
}

func (c *Call) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// Privileged reports whether a request with these headers acts as service_role.
func Privileged(header http.Header, keys *token.Keys) bool {
	bearer, _ := token.Bearer(header.Get("Authorization"))
	if bearer == "" || strings.HasPrefix(bearer, "sb_") {
		return header.Get("Apikey") == keys.SecretKey
	}
	var claims struct{ Role string }
	payload, err := keys.Verify(bearer)
	return err == nil && json.Unmarshal(payload, &claims) == nil && claims.Role == "service_role"
}
