package functions

import (
	"context"
	"net/http"
	"slices"
	"sync"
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

	mu      sync.Mutex
	gaps    []Gap
	missing bool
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
