package world

import (
	"context"
	"errors"
	"io"
	"time"
)

// This file is what a Platform needs in order to run services, such as an HTTP API, beside a world of our own.

// API returns what SetAPI was last given, or nil.
func (w *World) API() io.Closer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.api
}

// SetAPI hands the world its running API, to close when the world is closed.
func (w *World) SetAPI(api io.Closer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.api = api
}

// ExecAsSuperuser runs SQL of ours. It must never be given a project's or an agent's.
func (w *World) ExecAsSuperuser(ctx context.Context, sql string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.cluster.Admin().Exec(ctx, sql)
	return err
}

// QueryTimeout is how long to wait for one query: the statement timeout, and some time for the server to report it.
func (w *World) QueryTimeout() time.Duration { return w.options.StatementTimeout + patience }

// Listening reports whether the database has a TCP port.
func (w *World) Listening() bool { return w.options.Listen.TCP }

// StartProgram runs a program until the world is closed. ended returns nil while it runs, and afterwards why it ended.
func (w *World) StartProgram(program string, args, env []string) (ended func() error, err error) {
	if !w.Listening() {
		return nil, errors.New("a real service needs a world whose database has a port")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cluster.StartProgram(program, args, env)
}
