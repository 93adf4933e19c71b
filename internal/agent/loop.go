package agent

import (
	"context"
	"errors"
	"fmt"

	"pgtrial/internal/model"
	"pgtrial/internal/tools"
	"pgtrial/internal/trial"
)

const instructions = `You answer questions about an application's PostgreSQL database, for one of its users.

Look things up with the tools; do not guess at tables, policies or rows. Your access is read-only, so if you are asked to change something, say that you cannot. If a tool refuses or fails, report that as it happened.

In your answer, state the values that you found, and name the tables that they came from.`

// Loop is a model that calls tools until it has an answer.
type Loop struct {
	Model    *model.Model
	MaxTurns int
}

// Run implements Agent.
func (l Loop) Run(ctx context.Context, job Job) (Result, error) {
	req := model.Request{System: instructions + "\n\n" + tools.Identity(job.Email), Messages: []model.Message{{Text: job.Prompt}}}
	result := Result{System: req.System, Stop: trial.OutOfTurns}
	for tool, err := range job.Tools.Tools(ctx, nil) {
		if err != nil {
			return result, fmt.Errorf("listing the tools: %w", err)
		}
		schema, _ := tool.InputSchema.(map[string]any)
		req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: schema})
	}

	paused := "" // the text of replies that the model broke off, and went on from
	for range l.MaxTurns {
		reply, err := l.Model.Ask(ctx, req)
		if errors.Is(err, model.ErrSlow) {
			result.Stop = trial.OutOfTime
			break
		} else if err != nil {
			return result, err
		}
		job.Transcript.Add(trial.Step{Turn: &reply.Turn})
		// A reply that was cut short may hold half a call, so none of its calls is run.
		if reply.Stop != "" && (reply.Stop != trial.Answered || len(reply.Calls) == 0) {
			result.Answer, result.Stop = paused+reply.Text, reply.Stop
			break
		}
		req.Messages = append(req.Messages, model.Message{Reply: reply})
		if len(reply.Calls) == 0 {
			paused += reply.Text
			continue
		}

		var results []model.Result
		for _, call := range reply.Calls {
			text, isError, err := callTool(ctx, job.Tools, call.Name, call.Args)
			if ctx.Err() != nil {
				result.Stop = trial.OutOfTime
				return result, nil
			} else if err != nil {
				return result, fmt.Errorf("calling %s: %w", call.Name, err)
			}
			results = append(results, model.Result{ID: call.ID, Text: text, IsError: isError})
		}
		req.Messages, paused = append(req.Messages, model.Message{Results: results}), ""
	}
	return result, nil
}
