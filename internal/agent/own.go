package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/own"
	"pgtrial/internal/record"
)

// Own is an agent that the user wrote.
type Own struct {
	Endpoint              own.Endpoint
	System, Model, Effort string // passed to the agent, which may ignore them
	ServiceKey            bool   // whether the agent gets the service key
	Prices                model.Prices
	Budget                *model.Budget
}

// Run implements Agent.
func (o Own) Run(ctx context.Context, job Job) (Result, error) {
	req, err := o.request(job)
	if err != nil {
		return Result{}, err
	}
	result, err := job.Chat(ctx, func(prompt string) (Result, error) {
		req.Prompt, req.Messages = prompt, append(req.Messages, own.Message{Role: "user", Content: prompt})
		started := time.Now()
		reply, err := o.Endpoint.Send(ctx, job.Env, req)
		if err != nil {
			reply = &own.Reply{} // the agent reported no cost, so the cost is unknown
		}
		o.record(job.Transcript, reply, time.Since(started))
		if err != nil && ctx.Err() != nil {
			return Result{Stop: record.OutOfTime}, nil //nolint:nilerr // running out of time is a result
		}
		req.Messages = append(req.Messages, own.Message{Role: "assistant", Content: reply.Answer})
		return Result{Answer: reply.Answer, Stop: record.Answered}, err
	})
	result.System = o.System
	return result, err
}

func (o Own) request(job Job) (own.Request, error) {
	access, err := job.Env.Open()
	if err != nil {
		return own.Request{}, err
	}
	req := own.Request{
		Version: own.Version, Session: rand.Text(), System: o.System, Model: o.Model, Effort: o.Effort, Briefing: job.Briefing,
		APIURL: access.APIURL, APIKey: access.Keys.Anon, Workspace: access.Workspace, Eval: job.Eval, Repeat: job.Repeat,
	}
	if job.Email != "" {
		req.User = &own.User{ID: access.UserID, Email: job.Email}
	}
	if access.Token != "" {
		req.AccessToken = &access.Token
	}
	if o.ServiceKey {
		req.ServiceKey = access.Keys.ServiceRole
	}
	req.MCPURL, err = job.Env.ServeTools(&job.Env.Ports, job.Env.Kit)
	return req, err
}

// record keeps the steps that the agent tells of as events, and not as calls: no
// check takes its word for what it did.
func (o Own) record(transcript *record.Transcript, reply *own.Reply, took time.Duration) {
	for _, step := range reply.Steps {
		transcript.Add(record.Report(step))
	}
	turn := &record.Turn{
		Model: cmp.Or(reply.Model, o.Model), Text: reply.Answer, CostUSD: reply.CostUSD, Requests: 1, DurationMS: took.Milliseconds(),
	}
	if reply.Usage != nil {
		turn.Usage, turn.CostUSD = *reply.Usage, cmp.Or(reply.CostUSD, o.Prices.Cost(turn.Model, *reply.Usage))
	}
	o.Budget.Pay(turn.CostUSD)
	transcript.Add(record.Step{Turn: turn})
}

// SetThinkingApart moves what is in think tags out of ev's answers. A user's own agent may pass on its model's text as it came.
func SetThinkingApart(ev *record.Evidence) {
	said := func(answer string) string {
		answer, thought := model.SplitThinking(answer)
		ev.Thinking = model.Paragraphs(ev.Thinking, thought)
		return answer
	}
	ev.Steps = slices.Clone(ev.Steps)
	for i, step := range ev.Steps {
		if step.Exchange != nil {
			ev.Steps[i].Exchange = &record.Exchange{Answer: said(step.Exchange.Answer), Prompt: step.Exchange.Prompt}
		}
	}
	ev.Answer = said(ev.Answer)
}
