// Package agent holds the systems under test.
package agent

import (
	"context"
	"encoding/json"
	"errors"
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

// Job is all that an agent is given. It has no way to the checks.
type Job struct {
	Prompt     string
	Followups  []string // the later messages of a chat
	Email      string   // of the acting user; empty when signed out
	Work       Work
	Briefing   string // who the tools act as, and the skills that there are
	Tools      *tools.Session
	Transcript *record.Transcript       // for its turns; the tool server adds the calls
	Env        *environment.Environment // for an agent outside this process

	// For the scripted agents alone.
	Solution *eval.Solution
	Truth    *record.Truth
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
}

// Chat gives answer each of the job's messages in turn, for as long as it answers them.
func (job Job) Chat(answer func(prompt string) (Result, error)) (Result, error) {
	result, err := answer(job.Prompt)
	for _, prompt := range job.Followups {
		if err != nil || result.Stop != record.Answered {
			break
		}
		job.Transcript.Add(record.Step{Exchange: &record.Exchange{Answer: result.Answer, Prompt: prompt}})
		result, err = answer(prompt)
	}
	return result, err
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
		return "", false, err
	}
	var parts []string
	for _, content := range result.Content {
		if t, ok := content.(*mcp.TextContent); ok {
			parts = append(parts, t.Text)
		}
	}
	return strings.Join(parts, "\n"), result.IsError, nil
}
