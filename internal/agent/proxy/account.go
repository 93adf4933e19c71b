package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// locked runs f with m.mu held.
func (m *Meter) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// Close ends the requests under way, and waits until they are recorded.
func (m *Meter) Close() { m.calls.Close() }

// NextMessage begins the count of turns again, for the next message of a chat.
func (m *Meter) NextMessage() { m.locked(func() { m.turns = 0 }) }

// admit returns an error if a request must not be sent: a limit is reached, or the program has changed its model.
func (m *Meter) admit(req request) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if req.isTurn() {
		if err := m.models.admit(m.up.Model, req); err != nil {
			return err
		}
	}
	switch budget := m.up.Budget; {
	case req.isTurn() && m.turns >= m.maxTurns:
		return LimitReached{record.OutOfTurns}
	case budget == nil:
	case m.spentUSD >= budget.CapUSD:
		return LimitReached{record.OutOfMoney}
	case budget.Empty():
		return errors.New("the run reached its cost cap during this trial, and other trials had spent some of it")
	case m.up.Prices.Cost(req.Model, record.Usage{}) == nil:
		return fmt.Errorf("--max-cost cannot be kept, since the program asked for %s, which has no price; "+
			"give it one under prices in pgtrial.yaml", req.Model)
	}
	return nil
}

// ModelCall is a tool call as the model wrote it, whatever the program then made of it.
type ModelCall struct {
	Name string // with its namespace and a dot before it, if it has one
	Args string
	// Unknown is set if the request listed its tools, and this was not among them.
	Unknown bool
}

// settle records a reply, complete or not, and charges its cost to the budget.
func (m *Meter) settle(req request, t *observedReply) {
	reply := t.result(req.Model)
	if reported := m.up.Service.AsReply(t.failure); reported != nil {
		reply.StopReason, reply.Blocked, reply.Note = reported.StopReason, reported.Blocked, reported.Note
		t.done, t.counted, t.failure = true, true, nil
	}
	written := reply.Text
	if reply.SeparateAnswer(); t.counted {
		reply.CostUSD = m.up.Prices.Cost(req.Model, reply.Usage)
	} else if m.up.Budget != nil && t.done {
		m.end(model.ErrUncounted)
	}
	if !req.isTurn() {
		reply.Note = "A side request of the program's, with no tools."
	} else if model.Differ(reply.Model, reply.ServedBy) {
		m.end(changed(reply.Model, reply.ServedBy))
	}
	m.up.Budget.Pay(reply.CostUSD)
	m.locked(func() {
		if reply.CostUSD != nil {
			m.spentUSD += *reply.CostUSD
		}
		if reply.Requests = 1; !t.done {
			return
		}
		reply.Requests, m.failures, m.lastErr = m.failures+1, 0, nil
		if !req.isTurn() {
			return
		}
		m.turns, m.stop, m.answer = m.turns+1, stops[reply.StopReason], nil
		if m.models.add(reply); reply.Answer != written || reply.Answer != reply.Text {
			m.answer = &reply.Answer
		}
		if t.chat.Dropped(&req.prompt, m.prompt) {
			t.failure = openai.ErrDropped
		}
		m.prompt = req.prompt
	})
	if t.done || t.counted {
		m.record(record.Step{Turn: &reply.Turn})
	}
	for _, call := range reply.Calls {
		// A tool with a namespace may be one that the program lists only on demand.
		listed := slices.ContainsFunc(req.Tools, func(t tool) bool { return cmp.Or(t.Name, t.Function.Name) == call.Name })
		if t.done && m.OnCall != nil {
			m.OnCall(ModelCall{call.Name, string(call.Args), len(req.Tools) > 0 && !strings.Contains(call.Name, ".") && !listed})
		}
	}
}

var stops = map[string]record.Stop{
	"max_tokens": record.OutOfTokens, "max_output_tokens": record.OutOfTokens, "length": record.OutOfTokens,
	"model_context_window_exceeded": record.OutOfContext, "context_length_exceeded": record.OutOfContext,
}

// fail records a failure of the API. The program may retry, unless retrying cannot help.
func (m *Meter) fail(err error) {
	if errors.Is(err, retry.ErrEndless) || errors.Is(err, openai.ErrDropped) {
		m.end(m.failed(err))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.up.Service.Backoff(err, m.failures) // so that a rate limit holds back every trial
	m.failures, m.lastErr = m.failures+1, err
}

func (m *Meter) failed(err error) error {
	return fmt.Errorf("%s failed: %s", m.up.Service.Name, m.up.Service.Explain(err))
}

// Last says how the program's last request ended. The error is for a failure of the API, a safety filter or a change
// of model. The Stop is for a reply that was cut short. Both are zero if all went well.
func (m *Meter) Last() (record.Stop, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.lastErr != nil:
		return "", m.failed(m.lastErr)
	case m.stalled:
		return "", fmt.Errorf("%s was silent, or rate limited, when the time ran out", m.up.Service.Name)
	case m.models.blocked != nil:
		return "", m.models.blocked
	}
	return m.stop, nil
}

// Answer returns the answer of a program that has finished with lastWords. A program may include thinking or
// commentary in those, so if the last turn had either, Answer returns that turn's own answer instead.
func (m *Meter) Answer(lastWords string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answer != nil && lastWords != "" {
		lastWords = *m.answer
	}
	return lastWords, m.models.unfair()
}
