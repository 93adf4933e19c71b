package run

import (
	"context"
	"errors"
	"io/fs"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world/workspace"
)

// command runs a check's command on a copy of the workspace, with a world of its own.
// It may run code that the agent wrote, which must not change what the other checks see.
func (r *Runner) command(ctx context.Context, s *site, of fs.FS, c eval.Command) (out sandbox.Outcome, gaps []string, err error) {
	if r.Sandbox == nil {
		return out, nil, errors.New("there is no sandbox")
	}
	files, err := workspace.Load(of, int64(r.limits.SuiteBytes))
	if err != nil {
		return out, nil, err
	}
	setting := r.setting(&record.Transcript{})
	if setting.Workspace, err = workspace.New(files); err != nil {
		return out, nil, err
	}
	defer setting.Workspace.Close()
	o := s.options
	o.Guarded = false
	if setting.Instance, err = localdev.Start(ctx, r.stackOptions(o)); err != nil {
		return out, nil, err
	}
	defer setting.Instance.Close()

	setting.Hosts = c.Hosts
	on := environment.New(ctx, setting)
	if _, err = on.Sync(ctx); err == nil { // a migration that fails has been reported
		out, err = on.Run(ctx, c.Run)
	}
	ended := on.Close()
	s.sandbox = r.Sandbox.Host.Name()
	return out, ended.Gaps, errors.Join(err, ended.Fault, context.Cause(ctx))
}
