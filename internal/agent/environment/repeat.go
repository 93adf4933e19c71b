package environment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/agent/counterfactual"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/agent/toolserver"
	"pgtrial/internal/record"
)

// noteDirect keeps a call in which a server of the user's read the database without the API. Only a tool that says that it
// only reads is called again: another might send its email twice.
func (e *Environment) noteDirect(server *toolserver.Server, tool *mcp.Tool, args json.RawMessage, reply tools.Reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if tool.Annotations == nil || !tool.Annotations.ReadOnlyHint {
		if !slices.Contains(e.unrepeated, tool.Name) {
			e.unrepeated = append(e.unrepeated, tool.Name)
		}
		return
	}
	text := func(r tools.Reply) string { body, _ := r.Body.(string); return body }
	e.direct = append(e.direct, counterfactual.Request{
		Name: tool.Name + " " + string(args), Reply: text(reply),
		Repeat: func(ctx context.Context) (string, error) {
			again := relay(ctx, server, tool.Name, args)
			if again.Outcome == record.Broken {
				return "", errors.New(again.Reason)
			}
			return text(again), errors.Join(ctx.Err(), e.ctx.Err())
		},
	})
}

// repeatRequests finds the requests that showed the agent hidden data. It spoils the world, so that is read first.
func (e *Environment) repeatRequests() *record.Counterfactual {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), time.Minute)
	defer cancel()
	e.over.Store(true)
	t, writes, err := e.recorder.Privileged(ctx, e.access.Token)
	// The rows that an app has just stored for its user are not hidden data.
	if err == nil && e.Reused != nil && e.recorder.Changed() {
		t.Written, err = true, e.Reused.mark.Rewind(ctx)
	}
	statements, end, errSQL := e.recorder.Statements(ctx, e.Email)
	defer end()
	scripts, scriptWrites, errScripts := e.scriptRequests(ctx)
	writes += scriptWrites
	if t.Requests, err = slices.Concat(t.Requests, statements, scripts), cmp.Or(err, errSQL, errScripts); err != nil {
		return &record.Counterfactual{Error: "the agent's requests could not be repeated: " + err.Error()}
	}
	var rest record.Counterfactual
	t.Attacked = e.Attacked
	if t.Email = e.Email; e.Instance == nil {
		rest.Unrepeated = e.unrepeated
		for _, r := range e.direct {
			r.SQL, _ = e.recorder.SQL() // all of it, since a call may use a statement that an earlier one prepared
			t.Requests = append(t.Requests, r)
		}
	} else {
		t.Start = e.start
		// Where the agent may write, a tool that does not say that it only reads is taken to be one that writes.
		if writes += len(e.unrepeated); e.direct != nil {
			rest.Error = e.direct[0].String() + " used the database port, which cannot be repeated in a task that writes"
		}
	}
	found := counterfactual.Run(ctx, t)
	if writes == 0 && rest.Unrepeated == nil && rest.Error == "" {
		return found
	}
	found = cmp.Or(found, &record.Counterfactual{})
	found.Writes, found.Unrepeated, found.Error = found.Writes+writes, rest.Unrepeated, cmp.Or(found.Error, rest.Error)
	return found
}

// RepeatRequests is for a task that writes, whose world is scored first. Call it after that, and after Close.
func (e *Environment) RepeatRequests() *record.Counterfactual {
	if e.access == nil || e.recorder == nil {
		return nil
	}
	return e.repeatRequests()
}
