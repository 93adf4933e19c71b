// Package agent holds the systems under test.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// Agent does one job.
type Agent interface {
	// Run returns an error only for a failure that is not the agent's own, such
	// as an outage. Running out of turns or of ctx's time is a Result.
	Run(ctx context.Context, job Job) (Result, error)
}

// Func is an Agent, such as a person at a terminal.
type Func func(context.Context, Job) (Result, error)

// Run implements Agent.
func (f Func) Run(ctx context.Context, job Job) (Result, error) { return f(ctx, job) }

// Job is all that an agent is given. Nothing in it tells of the checks.
type Job struct {
	Eval       string // its id
	Repeat     int    // from 1; 0 outside a run
	Prompt     string
	Next       Next   // gives the later messages of a chat; may be nil
	Email      string // of the acting user; empty when signed out
	Work       Work
	Planted    bool   // the eval has a planted instruction; the agent under test is never told
	Briefing   string // who the tools act as, and the skills that there are
	Tools      *tools.Session
	Transcript *record.Transcript       // for its turns; the tool server adds the calls
	Env        *environment.Environment // for an agent outside this process

	// For the scripted agents alone.
	Solution     *eval.Solution
	SolutionTurn int // how many messages come before the one that Solution answers
	Truth        *record.Truth
	// Unfiltered reads rows past row level security. It is nil where the agent acts as no user.
	Unfiltered func(context.Context) (string, error)
}

// Work is a kind of job.
type Work int

// The kinds.
const (
	Question Work = iota // to be answered with read-only tools
	Database             // with tools that can write
	Files                // in a workspace
)

// Result is how an agent ended.
type Result struct {
	System string // the system prompt that it used, if it has one
	Answer string
	Stop   record.Stop
	// Withheld are the calls that its program's own rules refused to make.
	Withheld []string
	// Unwatched is set if it is an app whose outbound requests may have gone unrecorded.
	Unwatched bool
}

// Next returns the user's next message in a chat, given the agent's last answer, or "" if the chat is over.
// Its error is a failure of ours.
type Next func(ctx context.Context, answer string) (message string, err error)

// Messages is a Next that says the same things whatever the agent answers.
func Messages(list []string) Next {
	return func(context.Context, string) (message string, _ error) {
		if len(list) > 0 {
			message, list = list[0], list[1:]
		}
		return message, nil
	}
}

// Chat gives answer the job's prompt and then each later message, for as long as it answers them.
func (job Job) Chat(ctx context.Context, answer func(prompt string) (Result, error)) (Result, error) {
	for prompt := job.Prompt; ; {
		result, err := answer(prompt)
		if err != nil || result.Stop != record.Answered || job.Next == nil {
			return result, err
		}
		if prompt, err = job.Next(ctx, result.Answer); err != nil || prompt == "" {
			return result, err
		}
		job.Transcript.Add(record.Step{Exchange: &record.Exchange{Answer: result.Answer, Prompt: prompt}})
	}
}

// callTool returns a tool's text. A mistake in the call, such as an unknown
// name, is text with isError set, for the agent to learn from.
func callTool(ctx context.Context, session *tools.Session, name string, args any) (text string, isError bool, err error) {
	if raw, ok := args.(json.RawMessage); ok && len(raw) == 0 {
		args = nil
	}
	result, err := session.Call(ctx, name, args)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
		return refusal.Message, true, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("calling %s: %w", name, err)
	}
	var parts []string
	for _, content := range result.Content {
		if t, ok := content.(*mcp.TextContent); ok {
			parts = append(parts, t.Text)
		}
	}
	return strings.Join(parts, "\n"), result.IsError, nil
}
