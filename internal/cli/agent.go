package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqlgate"
)

type agentCommand struct {
	*app
	user, spec string
	json       bool
}

func (a *app) agentCommand() *cobra.Command {
	c := &agentCommand{app: a}
	cmd := &cobra.Command{
		Use:   `agent --user EMAIL|none "PROMPT"`,
		Short: "Watch an agent answer one question, unscored",
		Long: `Watch an agent answer one question. Its steps go to stderr and its answer to stdout.

With no --agent it is the scripted reference agent, which calls no model. That knows
only the built-in tasks' questions, and takes any other prompt as SQL to run.`,
		Example: `  pgtrial agent --agent claude --user bob@acme.test "Which tickets are open?"
  pgtrial agent --user none "select title from tickets"`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(c.run),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&c.user, "user", "", "act as the user with this `EMAIL`, or none for signed out (default: ACTING_USER)")
	cmd.Flags().StringVar(&c.spec, "agent", "reference", "the agent, as a `SPEC`: reference (scripted), or any that run takes")
	cmd.Flags().BoolVar(&c.json, "json", false, "print the answer and every step as one line of JSON")
	a.addFlags(cmd.Flags())
	return cmd
}

// actingUser returns the email to act as, nil for signed out, and whether either was asked for.
func (a *app) actingUser(flag string) (email *string, given bool) {
	user := strings.TrimSpace(cmp.Or(flag, a.env("ACTING_USER")))
	if user == "" || strings.EqualFold(user, eval.SignedOut) {
		return nil, user != ""
	}
	return &user, true
}

func (c *agentCommand) run(ctx context.Context, args []string) error {
	user, given := c.actingUser(c.user)
	e := &eval.Eval{Prompt: strings.TrimSpace(strings.Join(args, " ")), User: user}
	if !given || e.Prompt == "" {
		return mistakef(`give a user and a question: pgtrial agent --user EMAIL|none "PROMPT"`)
	}
	x, err := (&models{app: c.app}).experiment(ctx, &eval.Experiment{Name: c.spec, Agent: c.spec}, choice{value: noJudge})
	if err != nil {
		return err
	}
	b, err := c.blueprint()
	if err != nil {
		return err
	}
	if x.Name == "reference" {
		if e.Solution, err = c.script(e, b); err != nil {
			return err
		}
	}
	w, err := c.start(ctx, b)
	if err != nil {
		return err
	}
	defer w.Close()
	r, err := run.New(ctx, w, []*eval.Eval{e}, c.config.Limits)
	if err != nil {
		return err
	}
	r.Commands = c.userCommands(ctx, []*run.Experiment{x}, nil, nil)
	if r.Sandbox = c.shells.found; x.Scripted {
		c.progress.Say("The agent %s is scripted, not a model.", x.Name)
	}

	ev := r.Ask(ctx, e, x, nil, func(s record.Step) { fmt.Fprint(c.stderr, report.Step(s, c.progress.Style)) })
	turns, usage, cost := ev.Spent()
	if c.json {
		err = c.printJSON(map[string]any{"agent": x.Name, "scripted": x.Scripted, "answer": ev.Answer, "stop": ev.Stop, "steps": ev.Steps, "usage": usage, "cost_usd": cost})
	} else if ev.Answer != "" {
		_, err = fmt.Fprintln(c.stdout, report.Inert(ev.Answer))
	}
	if turns > 0 {
		c.progress.Say("Turns: %d. Tool calls: %d. Stop: %s. Cost: %s.", turns, len(ev.Calls()), ev.Stop, report.Spending(usage, cost))
	}
	if ev.Fault != "" {
		return errors.New(ev.Fault)
	}
	if ev.Stop != record.Answered {
		c.exit = exitFailed
	}
	return err
}

// script gives the reference agent something to play for a prompt of the user's.
func (c *agentCommand) script(e *eval.Eval, b blueprint) (*eval.Solution, error) {
	if b.project != nil && eval.IsBuiltIn(b.project) {
		known, err := eval.BuiltIn(nil, nil, c.config.Limits)
		if err != nil {
			return nil, err
		}
		for _, task := range known {
			here := task.Seed == nil && cmp.Or(task.Project, &project.Project{Name: builtInProject}).Name == b.project.Name
			if here && task.Folder == nil && task.Turns == nil && task.Prompt == e.Prompt && strings.EqualFold(task.Email(), e.Email()) {
				return task.Solution, nil
			}
		}
	}
	if sqlgate.New(nil, sqlgate.MaxLimit).Check(e.Prompt).Class == sqlgate.Invalid && !strings.HasPrefix(strings.ToLower(e.Prompt), "select ") {
		return nil, mistakef("the default agent is scripted: it can run SQL, and cannot answer a question. To ask a model, add --agent claude")
	}
	return &eval.Solution{Calls: []eval.Call{{Tool: tools.RunSQL, Args: map[string]any{"sql": e.Prompt}}}, Answer: eval.ResultMark}, nil
}
