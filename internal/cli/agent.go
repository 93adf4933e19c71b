package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
)

func agentCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   `agent --user EMAIL|none "PROMPT"`,
		Short: "Watch an agent answer one question, unscored",
		Long: `Watch an agent answer one question. Its steps go to stderr and its answer to stdout.

With no --agent it is the scripted reference agent, which calls no model. That knows
only the built-in tasks' questions, and takes any other prompt as SQL to run.`,
		Example: `  pgtrial agent --agent claude --user bob@acme.test "Which tickets are open?"
  pgtrial agent --user none "select title from tickets"`,
		Args: cobra.MinimumNArgs(1),
	}
	var user string
	c := &command{spec: run.Spec{Agents: make([]string, 1)}}
	c.define(a, cmd, func(ctx context.Context, args []string) error {
		email, given := c.actingUser(user)
		if prompt := strings.TrimSpace(strings.Join(args, " ")); given && prompt != "" {
			return c.ask(ctx, &eval.Eval{Prompt: prompt, User: email})
		}
		return usage.Errorf(`give a user and a question: pgtrial agent --user EMAIL|none "PROMPT"`)
	})
	c.flags.StringVar(&user, "user", "", "act as the user with this `EMAIL`, or none for signed out (default: ACTING_USER)")
	c.flags.StringVar(&c.spec.Agents[0], "agent", "reference",
		"the agent, as a `SPEC`: reference (scripted), or any that run takes")
	c.flags.BoolVar(&c.json, "json", false, "print the answer and every step as one line of JSON")
	c.worldFlags()
	return cmd
}

func (c *command) ask(ctx context.Context, e *eval.Eval) error {
	watch := func(s record.Step) { fmt.Fprint(c.stderr, report.Step(s, c.Progress.Style)) }
	x, ev, err := run.Ask(ctx, c.Machine, c.spec, e, watch)
	if err != nil {
		return err
	}
	turns, tokens, cost := ev.Spent()
	if c.json {
		err = c.printJSON(map[string]any{
			"agent": x.Name, "scripted": x.Scripted, "answer": ev.Answer, "stop": ev.Stop, "steps": ev.Steps,
			"usage": tokens, "cost_usd": cost,
		})
	} else if ev.Answer != "" {
		_, err = fmt.Fprintln(c.stdout, report.Inert(ev.Answer))
	}
	if turns > 0 {
		c.Say("Turns: %d. Tool calls: %d. Stop: %s. Cost: %s.", turns, len(ev.Calls()), ev.Stop, report.Spending(tokens, cost))
	}
	if ev.Fault != "" {
		return errors.New(ev.Fault)
	}
	if ev.Stop != record.Answered {
		c.exit = exitFailed
	}
	return err
}
