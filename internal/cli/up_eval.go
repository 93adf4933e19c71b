package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/program"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/world/postgres"
)

// hostEval runs a trial whose agent is whoever sits at the terminal.
func (c *hosting) hostEval(ctx context.Context, name string) error {
	bound := map[int]net.Listener{}
	for flag, usual := range map[string]int{"port": environment.APIPort, "db-port": environment.DBPort} {
		want := c.listenAt(flag, usual)
		listener, err := postgres.Bind(ctx, want.Port)
		if bound[usual] = listener; err == nil {
			defer listener.Close()
		} else if want.Exact {
			return err
		}
	}
	t, err := run.Attend(ctx, c.Machine, c.spec, name, agent.Func(func(ctx context.Context, job agent.Job) (agent.Result, error) {
		job.Env.Ports.Bound = bound
		return c.attend(ctx, job)
	}))
	if err != nil {
		return err
	}
	return c.printScore(c.prose(), t)
}

// prose is where text for a person goes. With --env, stdout has only the variables.
func (c *hosting) prose() io.Writer {
	if c.envLines {
		return c.stderr
	}
	return c.stdout
}

// attend shows the job, and waits for Enter. What is typed before that is the answer.
func (c *hosting) attend(ctx context.Context, job agent.Job) (agent.Result, error) {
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
		c.Say("note: A read of the docs page counts only through the tool fetch_page.")
	}
	c.Say("Ready. Press Enter to score the work, or Ctrl-C to stop.")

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

func (c *hosting) printJob(job agent.Job, access *environment.Access, tools string) error {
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
	indented, _ := json.MarshalIndent(config, "", "  ")
	_, err := fmt.Fprintf(c.prose(), "\nThe MCP configuration:\n\n%s\n\nThe prompt:\n\n%s\n\n",
		indented, report.Inert(job.Prompt))
	return err
}
