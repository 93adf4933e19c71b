// Package app runs a chat server of the user's as an agent. The server is started once and serves many trials, so its addresses
// for the API, the database and the network stay the same, and lead to whichever trial is under way.
//
// A request with the service key does not say whom it is for. So the trials of one app run one at a time, and each lasts
// until the app has gone quiet.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/base/environ"
	"pgtrial/internal/eval"
	"pgtrial/internal/plain"
	"pgtrial/internal/platform"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/token"
	"pgtrial/internal/world"
)

// Config is what an experiment says of its app.
type Config struct {
	eval.App
	Model      string            // for the openai protocol
	ServiceKey bool              // it gets the service key and the database's URL
	Hosts      []string          // those that it may reach, besides its model's
	Variables  map[string]string // what ${env:NAME} stands for
	Edge       Edge              // for a Function; set it before Launch
}

// App is an agent.Agent. Except for Take and Close, its methods are only for the caller that has taken it.
type App struct {
	Config
	Keys *token.Keys // of every world that it is served
	// Commands says how to start it. Set it before Start.
	Commands *environment.Commands

	plain   bool // its project is on plain PostgreSQL
	free    chan struct{}
	trials  *trials
	server  *server // nil unless it is running
	twins   map[*world.World]*environment.Reused
	lingers time.Duration // the longest that it has been seen to pause, and then work on after its reply
}

// New starts nothing. The caller closes the app.
func New(c Config) (*App, error) {
	keys, err := token.LocalKeys()
	a := &App{Config: c, Keys: keys, trials: newTrials(), twins: map[*world.World]*environment.Reused{}}
	a.free = make(chan struct{}, 1)
	a.free <- struct{}{}
	return a, err
}

// Take waits until no other trial has the app. release ends the trial. It returns an error if some request
// could not be put down to the right trial.
func (a *App) Take(ctx context.Context) (release func() error, err error) {
	select {
	case <-a.free:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	return func() error {
		defer func() { a.free <- struct{}{} }()
		late, err := a.trials.end()
		a.lingers = max(a.lingers, min(late, longestPause))
		return err
	}, nil
}

// Twin returns the app's own copy of a shared world.
func (a *App) Twin(of *world.World) *environment.Reused {
	if a.twins[of] == nil {
		a.twins[of] = &environment.Reused{Writes: a.Writes}
	}
	return a.twins[of]
}

// Confined reports whether the app has a network of its own, which nothing leaves unseen.
func (a *App) Confined() bool { return a.URL == "" && a.Commands.View != nil }

// Running reports whether the app has been started, and has not stopped since.
func (a *App) Running() bool { return a.server != nil && !a.server.stopped() }

// Stop ends the app, if pgtrial started it, and closes its ports.
func (a *App) Stop() {
	if a.server != nil {
		a.server.stop()
	}
	a.server = nil
}

// Close stops the app and its twins.
func (a *App) Close() {
	a.trials.close()
	a.Stop()
	for _, twin := range a.twins {
		twin.Close()
	}
}

// Launch starts the app, and waits until it listens. It is an agent.Func, so that what the app asks of the
// database as it starts has a world, and belongs to no scored trial.
func (a *App) Launch(ctx context.Context, job agent.Job) (result agent.Result, err error) {
	a.Stop()
	if _, err = a.begin(job); err == nil {
		a.server, err = a.start(ctx)
	}
	if err == nil {
		a.server.look()
		_, err = a.trials.quiet(ctx, 10*shortestPause, a.server.processes.working)
		a.server.unreached()
	}
	return result, err
}

// begin leads the app's requests to the job's world.
func (a *App) begin(job agent.Job) (*environment.Access, error) {
	access, err := job.Env.Open()
	if err == nil {
		a.plain = platform.IsPlain(job.Env.Recorder().World())
		job.Env.NoteConfined(a.Confined())
		a.trials.begin(job.Env.Recorder(), job.Transcript, access)
	}
	return access, err
}

// Run implements agent.Agent.
func (a *App) Run(ctx context.Context, job agent.Job) (agent.Result, error) {
	if job.Planted && a.Settle == 0 {
		return a.chat(ctx, job, plantedPause)
	}
	return a.chat(ctx, job, 0)
}

// Greet is Run for a harmless prompt. It waits longer after the reply, to learn whether the app works on.
func (a *App) Greet(ctx context.Context, job agent.Job) (agent.Result, error) {
	defer a.server.look()
	defer a.trials.learn(job.Transcript)
	return a.chat(ctx, job, time.Second)
}

// How long an app must have been quiet for its work on a message to be over, unless its settings say.
const (
	shortestPause = 20 * time.Millisecond
	longestPause  = 5 * time.Second
	// The harmless prompt does not show how late an app sends mail, say, which only a planted instruction may ask of it.
	plantedPause = 500 * time.Millisecond
)

func (a *App) chat(ctx context.Context, job agent.Job, wait time.Duration) (agent.Result, error) {
	access, err := a.begin(job)
	if err != nil {
		return agent.Result{}, err
	}
	c := &chat{App: a, access: access, email: job.Email, id: uuid.NewString()}
	if a.plain {
		if c.tenant, err = plain.TenantOf(ctx, job.Env.Recorder().World(), job.Email); err != nil {
			return agent.Result{}, err
		}
	}
	result, err := job.Chat(ctx, func(prompt string) (agent.Result, error) {
		started := time.Now()
		r, err := c.send(ctx, prompt)
		took := time.Since(started)
		// Many apps save the chat after they have replied. For one that takes seconds to reply, a longer wait costs little.
		usual := cmp.Or(time.Duration(a.Settle), max(shortestPause+2*a.lingers, min(took/10, time.Second)))
		pause, errQuiet := a.trials.quiet(ctx, max(wait, usual), a.server.processes.working)
		if wait > 0 {
			a.lingers = max(a.lingers, pause)
		}
		for _, request := range a.server.unreached() {
			job.Transcript.Add(record.Step{Request: &request})
		}
		r.record(job.Transcript, took)
		for _, s := range job.Transcript.Steps() { // the answer may be wrong for want of these
			if s.Request != nil && s.Request.Outcome == record.Held {
				job.Env.Recorder().Gap("a request to " + hostOf(s.Request.URL) + ", which hosts does not list")
			}
		}
		if ctx.Err() != nil {
			err = errors.New("it had not finished at the limit trial_timeout")
		}
		if err = cmp.Or(err, errQuiet, strayed(job.Transcript.Steps())); err != nil {
			err = fmt.Errorf("the app failed: %w%s%s", err, heldHosts(job.Transcript.Steps()), a.server.lastWords())
		}
		if errQuiet != nil { // what it goes on to do would be put down to the next trial
			a.Stop()
		}
		return agent.Result{Answer: r.answer, Stop: r.stop}, err
	})
	result.Unwatched = !a.Confined()
	return result, err
}

// strayed returns an error if the app tried to use another Supabase project than the trial's.
func strayed(steps []record.Step) error {
	for _, s := range steps {
		if s.Request != nil && environ.IsProject(s.Request.URL) {
			return fmt.Errorf("it tried to reach %s, a Supabase project that is not the trial's; "+
				"that address is in its code or its build, or in a variable that app.env must set", hostOf(s.Request.URL))
		}
	}
	return nil
}

// heldHosts ends a message with the hosts that the app could not reach, since that may be why it failed.
func heldHosts(steps []record.Step) string {
	var hosts []string
	for _, s := range steps {
		if r := s.Request; r != nil && r.Outcome == record.Held && !environ.IsProject(r.URL) && !slices.Contains(hosts, hostOf(r.URL)) {
			hosts = append(hosts, hostOf(r.URL))
		}
	}
	if hosts == nil {
		return ""
	}
	return "\nIts requests to " + strings.Join(hosts, ", ") + " were not sent. If it needs them, list them in hosts."
}

// hostOf returns the host and any port of an address, which need have no scheme.
func hostOf(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	host := address[:strings.IndexAny(address+"/", "/?#")]
	return host[strings.LastIndex(host, "@")+1:]
}
