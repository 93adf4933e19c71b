package environment

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"

	"pgtrial/internal/agent/environment/supacli"
	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
)

// localStack is the workspace's own database, in a trial whose Instance is a hosted project. It starts when it is first used.
type localStack struct {
	mu       sync.Mutex
	db       *localdev.Instance
	recorder *recorder.Recorder
}

// stack returns the database that the workspace's migrations are applied to.
func (e *Environment) stack() (*recorder.Recorder, error) {
	if e.Local == nil {
		return e.recorder, nil
	}
	e.local.mu.Lock()
	defer e.local.mu.Unlock()
	if e.local.recorder != nil {
		return e.local.recorder, nil
	}
	db, err := localdev.Start(e.ctx, *e.Local)
	if err == nil {
		e.local.db, e.local.recorder = db, recorder.New(e.ctx, db, e.Record)
		_, err = e.local.recorder.Sync(e.ctx, e.Workspace.FS(), false) // the agent hears of a file that fails when it applies them
	}
	if err != nil {
		return nil, fmt.Errorf("the local stack could not be started: %w", err)
	}
	return e.local.recorder, nil
}

// closeStack stops the local stack, if it was started, and returns its gaps.
func (e *Environment) closeStack() []string {
	e.local.mu.Lock()
	defer e.local.mu.Unlock()
	if e.local.recorder == nil {
		return nil
	}
	e.local.recorder.Close()
	e.fail(e.local.db.Lost(e.ctx))
	_ = e.local.db.Close() // the watchdog removes what is left
	return e.local.recorder.Gaps()
}

// projectHosts are the names under which a sandbox reaches the project's API. Supabase's MCP server gives the second.
func (e *Environment) projectHosts() map[string]http.Handler {
	if e.Workspace == nil {
		return nil
	}
	return map[string]http.Handler{project.Ref + ".supabase.co": e.recorder, project.Ref + ".supabase.red": e.recorder}
}

// newCLI serves the local stack at ports, and returns the supabase command for it.
func (e *Environment) newCLI(ports *sandbox.Ports, password string) (cli *supacli.CLI, err error) {
	cli = &supacli.CLI{Workspace: e.Workspace, Timeout: e.SQLTimeout, Fault: e.fail}
	if cli.Recorder, err = e.stack(); err != nil {
		return nil, err
	}
	if e.Local != nil {
		cli.Hosted = e.recorder
	}
	cli.APIURL, cli.DBURL, err = e.serveWorld(cli.Recorder, ports, password)
	return cli, err
}

// AddCLI adds the tool supabase to the kit, so that a hosted project can be reached without a shell.
func (e *Environment) AddCLI(kit *tools.Kit) {
	var ports sandbox.Ports
	e.closers = append(e.closers, ports.Close)
	start := sync.OnceValues(func() (*supacli.CLI, error) { return e.newCLI(&ports, rand.Text()) })
	kit.Add(tools.Supabase, func(ctx context.Context, args tools.Args) tools.Reply {
		cli, err := start()
		if err != nil {
			return tools.Failure(record.Broken, err.Error())
		}
		output, exit := cli.Run(ctx, args["arguments"])
		if exit != 0 {
			reason := fmt.Sprintf("exit code %d", exit)
			return tools.Reply{Body: output + "\n[" + reason + "]", Outcome: record.Denied, Reason: reason}
		}
		return tools.Reply{Body: output, Outcome: record.OK}
	})
}
