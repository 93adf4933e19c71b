package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Program is an agent program, run in the trial's sandbox. Its turns are recorded by
// the meter, its calls to our tools by their server, and the rest from its events.
type Program struct {
	Kind                 *program.Kind
	Path                 string
	Provider, Model      string
	Upstream             proxy.Upstream
	System, Effort       string
	MaxTurns, BuildTurns int
}

// Run implements Agent.
func (p Program) Run(ctx context.Context, job Job) (Result, error) {
	if job.Work != Question {
		p.MaxTurns = p.BuildTurns
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	p.Upstream.Model = p.Model
	meter := proxy.NewMeter(ctx, p.Upstream, p.MaxTurns, job.Transcript.Add, end)
	defer meter.Close()
	session, err := p.prepare(ctx, job, meter)
	if err != nil {
		return Result{}, fmt.Errorf("%s could not be set up: %w", p.Kind.Name, err)
	}
	var withheld []string
	result, err := job.Chat(ctx, func(prompt string) (Result, error) {
		meter.NextMessage()
		ending, err := session.Say(ctx, prompt)
		withheld = append(withheld, ending.Withheld...)
		answer, unfair := meter.Answer(ending.Answer)
		result := Result{Answer: answer}
		if err == nil {
			result.Stop, err = stopOf(ctx, ending, meter)
		}
		if err == nil && result.Stop == record.Answered {
			err = unfair
		}
		// A program that never listed our tools either hung as it started or ran without them. Neither is the agent's failure.
		if err == nil && !job.Env.Listed() {
			err = fmt.Errorf("%s never asked for the trial's tools, so the agent did not have them", p.Kind.Name)
		}
		return result, err
	})
	result.System, result.Withheld = session.Instructions, withheld
	return result, err
}

// stopOf tells the agent's own results from the failures of the program and the API.
func stopOf(ctx context.Context, ending program.Ending, meter *proxy.Meter) (record.Stop, error) {
	if ending.Fallback != nil {
		return "", ending.Fallback
	}
	cause := context.Cause(ctx)
	if cause != nil {
		meter.Close()
	}
	stop, trouble := meter.Last()
	if reached, ok := errors.AsType[proxy.LimitReached](cause); ok {
		return reached.Stop, nil
	}
	switch timedOut := errors.Is(cause, context.DeadlineExceeded); {
	case cause != nil && !timedOut:
		return "", cause
	case trouble != nil && ending.Failure != nil:
		return "", fmt.Errorf("%w; %w", trouble, ending.Failure)
	case trouble != nil:
		return "", trouble
	case ending.Failure != nil && timedOut:
		return record.OutOfTime, nil
	case ending.Failure != nil && stop == "":
		return "", ending.Failure
	}
	return cmp.Or(stop, record.Answered), nil
}

func (p Program) prepare(ctx context.Context, job Job, meter *proxy.Meter) (*program.Session, error) {
	on := job.Env
	box, err := on.Box()
	if err != nil {
		return nil, err
	}
	s := &program.Session{
		Kind: p.Kind, Box: box, Provider: p.Provider, Model: p.Model, Effort: p.Effort, Key: meter.Key, Instructions: p.System,
		Called: func(call program.Call) { addEvents(job, call) },
		Unknown: func(event []byte) {
			if len(event) > mostEventBytes {
				event, _ = table.Marshal(map[string]string{"cut": table.Cut(string(event), mostEventBytes)})
			}
			job.Transcript.Add(record.Step{Event: bytes.Clone(event)})
		},
	}
	// In a workspace the program keeps its own instructions, because they are part of what is tested.
	if job.Work != Files {
		s.Instructions = cmp.Or(p.System, instructions[job.Work]) + "\n\n" + on.Kit.Instructions
	}
	kit := on.Kit.Without(tools.LoadSkill) // it loads skills in its own way
	meter.OnCall = func(w proxy.ModelCall) {
		name, ours := p.Kind.Ours(w.Name)
		// A program replaces what an API does not allow in a name, such as a dot.
		exists := slices.ContainsFunc(kit.Tools, func(t tools.Tool) bool {
			return t.Name == name || !w.Unknown && punctuation.ReplaceAllString(t.Name, "_") == punctuation.ReplaceAllString(name, "_")
		})
		if ours && !exists || !ours && w.Unknown {
			on.Record(kit.UnknownCall(ctx, name, w.Args))
		}
	}

	var errs [4]error
	s.Path, errs[0] = box.Expose(p.Path)
	s.ModelURL, errs[1] = box.Serve(ctx, environment.ModelPort, meter)
	s.MCPURL, errs[2] = on.ServeTools(&box.Ports, kit)
	errs[3] = box.AddToPath(p.Kind.Needs)
	err = errors.Join(errs[:]...)
	for _, skill := range on.Skills.All {
		for name, file := range skill.Files {
			err = errors.Join(err, box.WriteHome(path.Join(p.Kind.Skills, skill.Name, name), file.Data, file.Mode.Perm()))
		}
	}
	return s, err
}

var punctuation = regexp.MustCompile(`\W`)

const mostEventBytes = 64 << 10

// addEvents adds a call to one of the program's own tools.
func addEvents(job Job, c program.Call) {
	if c.MCP {
		return
	}
	call := record.ToolCall{
		Tool: c.Tool, Result: c.Result, Outcome: record.OK, Via: record.ViaProgram,
		DurationMS: float64(c.Duration) / float64(time.Millisecond),
	}
	if call.Args, _ = table.Marshal(c.Args); c.Failed {
		call.Outcome = record.Denied
	}
	job.Env.Record(call)
	// Codex has no tool for skills, and reads their files.
	for _, skill := range job.Env.Skills.All {
		named, read := c.Tool == tools.LoadSkill && c.Args["name"] == skill.Name,
			strings.Contains(string(call.Args), "/"+skill.Name+"/SKILL.md")
		if !c.Failed && (named || read) {
			job.Env.Skills.Note(skill.Name)
		}
	}
}
