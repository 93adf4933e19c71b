package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pgtrial/internal/run/remote"
)

func workerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker --queue POSTGRES_URL",
		Short: "Run the trials that run --queue puts in a queue",
		Long: `Run the trials that run --queue puts in a queue, one run after another, until interrupted.

The evals come from the queue. The keys, PostgreSQL, the sandbox and the agent programs are
this machine's. An agent of your own, or an experiment with MCP servers or hosts, is run only
if --agent or --experiment names it here too, and a command check with hosts only if
--allow-host does.`,
		Example: `  pgtrial worker --queue postgres://evals@queue.internal/evals --jobs 4
  pgtrial worker --queue "$QUEUE" --agent "exec:python3 agent.py"`,
		Args: cobra.NoArgs,
	}
	var hosts []string
	c := new(command)
	c.define(a, cmd, func(ctx context.Context, _ []string) error { return remote.Work(ctx, c.Machine, c.spec, hosts) })
	c.flags.StringVar(&c.spec.Queue, "queue", "", "the queue's database, as a `POSTGRES_URL`")
	c.flags.IntVar(&c.spec.Jobs, "jobs", 8, "run `N` trials at once")
	c.flags.StringArrayVar(&c.spec.Agents, "agent", nil,
		"let runs use this agent of your own, as a `SPEC`: exec:COMMAND or a URL; repeatable")
	c.flags.StringSliceVar(&c.spec.Experiments, "experiment", nil,
		"let runs use the agent, MCP servers and hosts of this `NAME` in pgtrial.yaml here, or all; "+
			"repeatable or comma-separated")
	c.flags.StringSliceVar(&hosts, "allow-host", nil,
		"let an eval's command checks reach this `HOST`, written as in their hosts; repeatable or comma-separated")
	c.machineFlags()
	_ = cmd.MarkFlagRequired("queue")
	return cmd
}
