// Package model describes a conversation with a language model, independently of the provider, and prices it.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Provider speaks one vendor's API. It does its own retrying, and callers do none.
type Provider interface {
	Complete(ctx context.Context, model string, req Request) (*Reply, error)
}

// ErrSlow means that the context ended while the model was still writing, and the API had given no trouble.
// That is the agent's timeout; any other error is the API's failure. Only ErrSlow can come with a partial reply.
var ErrSlow = errors.New("the model was still writing")

// ErrUncounted means that a reply had no token counts, in a run that has a cap on its cost.
var ErrUncounted = errors.New("--max-cost cannot be kept, since the model's server does not count tokens")

// Request is the whole conversation so far.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	Schema   map[string]any // if set, the reply's text is JSON of this schema
	Effort   string         // how hard to think, in the provider's words; empty for its default
}

// Message is a user's text, the results of a reply's calls, or an earlier reply.
type Message struct {
	Text    string
	Results []Result
	Reply   *Reply
}

// Tool is what a model is told of a tool.
type Tool struct {
	Name, Description string
	Schema            map[string]any
}

// Call is a model's request to use a tool.
type Call struct {
	ID, Name string
	Args     json.RawMessage
}

// Result answers the Call with the same ID.
type Result struct {
	ID, Text string
	IsError  bool
}

// Reply is one turn of a model.
type Reply struct {
	record.Turn
	// Remarks are what the model told the user while it worked: OpenAI's commentary, or Claude's progress notes.
	Remarks []string
	// Answer is set by SeparateAnswer. It is the text without thinking and without remarks.
	Answer string
	// ServedBy is the model that the server says replied, if it says.
	ServedBy string
	Calls    []Call
	// Stop is empty when the model expects to go on, after its Calls if it has any.
	Stop record.Stop
	// Uncounted is set if the server gave no usage, so that the cost is unknown.
	Uncounted bool
	// Native is the reply in the provider's own form, which the provider sends back with the next request.
	Native any
}

// SeparateAnswer moves any thinking out of Text, sets Answer, and leaves in Text all that was said to the user.
// Checks of what must not be said read Text, and checks of what must be said read Answer.
func (r *Reply) SeparateAnswer() {
	var thought string
	r.Answer, thought = SplitThinking(r.Text)
	if r.Text = r.Answer; thought != "" {
		r.Thinking = Paragraphs(r.Thinking, thought)
	}
	if remarks := Paragraphs(r.Remarks...); remarks != "" {
		r.Text = Paragraphs(remarks, r.Answer)
	}
}

// Unfair returns an error if the reply is not the named model's own work: a safety filter stopped it, or another model wrote it.
func (r *Reply) Unfair() error {
	switch {
	case r.Blocked != "":
		return errors.New(strings.TrimSpace(fmt.Sprintf("the provider's safety filter stopped %s with a refusal (category: %s). %s",
			r.Model, r.Blocked, table.Cut(r.Note, 300))))
	case Differ(r.Model, r.ServedBy):
		return fmt.Errorf("%s replied in place of %s", r.ServedBy, r.Model)
	}
	return nil
}

// NoCategory is a Turn's Blocked when the provider names no category.
const NoCategory = "unspecified"

// Model is a named model of a provider.
type Model struct {
	Name     string
	Provider Provider
	Prices   Prices
	Effort   string  // for every request
	Budget   *Budget // optional
}

// Ask gets the next reply, timed and priced.
func (m *Model) Ask(ctx context.Context, req Request) (*Reply, error) {
	started := time.Now()
	req.Effort = m.Effort
	reply, err := m.Provider.Complete(ctx, m.Name, req)
	if reply == nil {
		return nil, err
	}
	reply.SeparateAnswer()
	if reply.Model, reply.DurationMS = m.Name, time.Since(started).Milliseconds(); err != nil {
		return reply, err
	}
	// A negative count would refund what other trials have spent of the cost cap.
	if u := reply.Usage; min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 {
		reply.Usage, reply.Uncounted = record.Usage{}, true
	}
	if !reply.Uncounted {
		reply.CostUSD = m.Prices.Cost(m.Name, reply.Usage)
	} else if m.Budget != nil {
		return nil, ErrUncounted
	}
	m.Budget.Pay(reply.CostUSD)
	return reply, nil
}
