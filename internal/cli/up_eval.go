package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/world/postgres"
)

// runEval is a trial whose agent is whoever sits at the terminal.
func (c *upCommand) runEval(ctx context.Context, name string, ports map[int]postgres.Listen) error {
	e, err := c.evalFolder(name)
	if err != nil {
		return err
	}
	x := &run.Experiment{Name: "up", Page: c.page}
	plan := []run.Planned{{Eval: e, Experiment: x, Repeat: 1}}
	if _, err := plan[0].Page(); err != nil {
		return mistake{err}
	}
	if x.Judge, err = c.loneJudge(c.judge); err != nil {
		return err
	}
	bound := map[int]net.Listener{}
	for usual, want := range ports {
		if bound[usual], err = postgres.Bind(ctx, want.Port); err == nil {
			defer bound[usual].Close()
		} else if want.Exact {
			return err
		}
	}
	s := evalSet{evals: []*eval.Eval{e}, asked: true}
	b, err := c.blueprintFor(s)
	if err != nil {
		return err
	}
	c.config.Limits.TrialTimeout = eval.Duration(7 * 24 * time.Hour)
	r, _, stop, err := c.runner(ctx, s, b, 0)
	if err != nil {
		return err
	}
	defer stop()
	if err := r.FetchPages(ctx, plan); err != nil {
		return err
	}
	if e.Folder.Local != nil {
		// It is kept, since a person's work is in it.
		if x.Workspace, err = os.MkdirTemp("", "pgtrial.workspace."); err != nil {
			return err
		}
		defer c.progress.Say("The workspace is kept. To score it again: pgtrial score %s %s", name, x.Workspace)
	}
	x.Agent = agent.Func(func(ctx context.Context, job agent.Job) (agent.Result, error) {
		job.Env.Ports.Bound = bound
		return c.attend(ctx, job)
	})

	t, _ := r.Trial(ctx, plan[0])
	if t.CostUSD = nil; ctx.Err() != nil { // whatever the work cost, we did not see it
		return ctx.Err()
	}
	if c.exit = exitCode([]*record.Trial{t}, true); c.json {
		return c.printJSON(t)
	}
	out := c.stdout
	if c.envLines {
		out = c.stderr
	}
	_, err = fmt.Fprint(out, report.Scorecard(t, c.style))
	return err
}

// attend shows the job, and waits for Enter. What is typed before that is the answer.
func (c *upCommand) attend(ctx context.Context, job agent.Job) (agent.Result, error) {
	access, err := job.Env.Open()
	if err != nil {
		return agent.Result{}, err
	}
	tools, err := job.Env.ServeTools(&job.Env.Ports, job.Env.Kit)
	if err != nil {
		return agent.Result{}, err
	}
	job.Transcript.Add(record.Step{Turn: &record.Turn{Note: "The agent was not watched, so its turns and its cost are unknown."}})
	if err := c.printJob(job, access, tools); err != nil {
		return agent.Result{}, err
	}
	if job.Env.Page != nil {
		c.progress.Say("note: A read of the docs page counts only through the tool fetch_page.")
	}
	c.progress.Say("Ready. Press Enter to score the work, or Ctrl-C to stop.")

	typed := make(chan string, 1)
	go func() {
		// With no input at all, as in the background, it stays up until it is interrupted.
		if line, err := bufio.NewReader(os.Stdin).ReadString('\n'); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case answer := <-typed:
		return agent.Result{Answer: answer, Stop: record.Answered}, nil
	case <-ctx.Done():
		return agent.Result{Stop: record.OutOfTime}, nil
	}
}

func (c *upCommand) printJob(job agent.Job, access *environment.Access, tools string) error {
	values := append(keyValues(access.APIURL, access.DBURL, access.Keys), [2]string{"MCP_URL", tools})
	for _, optional := range [][2]string{{"ACCESS_TOKEN", access.Token}, {"WORKSPACE", access.Workspace}} {
		if optional[1] != "" {
			values = append(values, optional)
		}
	}
	config := map[string]any{"mcpServers": map[string]any{program.Server: map[string]string{"type": "http", "url": tools}}}
	if err := c.print(values, map[string]any{"PROMPT": job.Prompt, "MCP_CONFIG": config}); err != nil || c.json {
		return err
	}
	out := c.stdout
	if c.envLines {
		out = c.stderr
	}
	indented, _ := json.MarshalIndent(config, "", "  ")
	_, err := fmt.Fprintf(out, "\nThe MCP configuration:\n\n%s\n\nThe prompt:\n\n%s\n\n", indented, report.Inert(job.Prompt))
	return err
}
