package functions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/scratch"
	"pgtrial/internal/supabase/logs"
)

// These agree with runtime/loader.ts.
const (
	mark         = "\x1e"
	worldHost    = "world.invalid"
	settleHeader = "X-Pgtrial-Settle"
	watchHeader  = "X-Pgtrial-Watch"
	cannotLoad   = 78
)

// A function is told of a database at this host, and cannot reach it.
const databaseHost = "database.invalid"

// worker is the Deno process of one release. It is spoken to, and speaks to the world, through Unix sockets, so it needs no network.
type worker struct {
	release
	service *Service
	id      string
	limits  Limits

	stop      context.CancelCauseFunc
	stopping  func() bool   // reports whether stop has been called
	ready     chan struct{} // closed once it has a handler
	metered   chan struct{} // closed after that, once its limits apply
	done      chan struct{} // closed once it has ended, and its files are gone
	cause     error         // why it ended: a *refusal, or else a gap. Read it after done
	transport *http.Transport

	console console
	meter   meter

	mu      sync.Mutex
	calls   []*Call // that are under way
	granted bool    // it has been given the CPU time of a request
	retired bool    // it ends with its last call
	// Its last call had a World of its own. So a request that it makes between calls must not reach the real one.
	rehearsing bool
	audit      *audit // nil until it has started
}

// newWorker starts one, for its first call.
func newWorker(s *Service, r release, call *Call) *worker {
	w := &worker{
		release: r, service: s, id: uuid.NewString(), limits: s.runtime.Limits.orDefaults(),
		ready: make(chan struct{}), metered: make(chan struct{}), done: make(chan struct{}),
	}
	w.join(call)
	w.console = console{log: w.log, ready: sync.OnceFunc(func() { close(w.ready) })}
	var ctx context.Context
	ctx, w.stop = context.WithCancelCause(context.Background())
	w.stopping = func() bool { return ctx.Err() != nil }
	go func() {
		defer close(w.done)
		w.cause = w.run(ctx)
		w.stop(w.cause)
	}()
	return w
}

func (w *worker) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// run lasts as long as the process does, and returns why that ended.
func (w *worker) run(ctx context.Context) error {
	in, err := w.service.runtime.Find()
	if err != nil && w.Fault == "" {
		return fmt.Errorf("%w; pgtrial doctor says how to get Deno", err)
	}
	dir, release, err := scratch.Private()
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // a watchdog removes what is left
	if dir, err = resolve(dir); err != nil {
		return err
	}
	seen := dir
	if in.Bubblewrap != "" {
		seen = "/var/function"
	}
	staged, err := newStage(w.Function, in, dir, seen)
	if fault, ok := errors.AsType[faultError](err); ok {
		w.log("error", "BootFailure", "worker boot error: "+fault.Error())
		return errBoot
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "cache"), 0o700); err != nil {
		return err
	}
	closeSockets, err := w.openSockets(ctx, filepath.Join(dir, "run"))
	if err != nil {
		return err
	}
	defer closeSockets()

	w.console.folder = fileURL(seen) + "/source"
	exit, err := process.RunWithPID(ctx, w.command(in, staged, dir), func(pid int) { go w.watch(ctx, pid) })
	w.console.flush()
	w.noteRefusals()
	cause := cmp.Or(err, context.Cause(ctx), w.explain(exit, staged))
	if limit, ok := errors.AsType[limitError](cause); ok {
		w.log("error", "Shutdown", string(limit))
		cause = errLimit
	}
	w.stop(cause)
	return cause
}

func (w *worker) command(in Install, s *stage, dir string) *exec.Cmd {
	incoming, outgoing := filepath.Join(s.seen, "run/in"), filepath.Join(s.seen, "run/out")
	env := w.service.env
	given := settings{
		Entrypoint: fileURL(s.entrypoint), Sockets: map[string]string{"incoming": incoming, "outgoing": outgoing},
		Variables: variables(w.release, env.Keys, env.URL, "postgresql://postgres:postgres@"+databaseHost+":5432/postgres"),
	}
	given.Variables["SB_EXECUTION_ID"], given.Variables["DENO_DEPLOYMENT_ID"] = w.id, fmt.Sprint(w.ID, "_", w.Version)
	// Secrets go by way of the loader. In the environment, one named LD_PRELOAD would reach bubblewrap and Deno themselves.
	input, _ := json.Marshal(given) // only strings

	home := filepath.Dir(s.entrypoint)
	// Deno must be able to write to its cache, or it waits and tries again for each file of TypeScript. The function may not.
	args := in.confined(
		[]string{
			"--ro-bind", dir, s.seen, "--bind", filepath.Join(dir, "run"), filepath.Join(s.seen, "run"),
			"--bind", filepath.Join(dir, "cache"), filepath.Join(s.seen, "cache"), "--chdir", home,
		},
		s.command(in, w.limits, []string{incoming, outgoing}, "--allow-write="+pathList(incoming, outgoing), "--allow-net="+worldHost)...)
	return &exec.Cmd{
		Path: args[0], Args: args, Dir: filepath.Join(dir, strings.TrimPrefix(home, s.seen)),
		Stdin: bytes.NewReader(input), Stdout: &w.console, Stderr: &w.console,
		Env: []string{
			"DENO_DIR=" + filepath.Join(s.seen, "cache"), "DENO_AUDIT_PERMISSIONS=" + filepath.Join(s.seen, "run/audit"),
			"TMPDIR=" + filepath.Join(s.seen, "cache"), "DENO_NO_UPDATE_CHECK=1", "DENO_NO_PACKAGE_JSON=1", "NO_COLOR=1", "TZ=UTC",
		},
	}
}

// openSockets serves the function's requests to the world, and gets ready to send it requests.
func (w *worker) openSockets(ctx context.Context, dir string) (closeAll func(), err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "audit"))
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir, "out"))
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	server := &http.Server{Handler: http.HandlerFunc(w.forward), ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 60 << 10}
	go server.Serve(listener) //nolint:errcheck // it ends only when it is closed
	w.transport = &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, "in"))
		},
		DisableCompression: true, MaxIdleConnsPerHost: 16,
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.audit = &audit{file: log}
	return func() {
		w.transport.CloseIdleConnections()
		// A statement that the function has sent must have ended before anyone looks at the database.
		waiting, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		_, _, _ = server.Shutdown(waiting), server.Close(), log.Close()
	}, nil
}

// explain says why a process ended by itself.
func (w *worker) explain(exit int, s *stage) error {
	words := w.console.lastWords()
	switch replaced := slices.IndexFunc(s.replaced, func(name string) bool { return strings.Contains(words, "'"+name+"'") }); {
	case !w.console.started:
		return fmt.Errorf("Deno did not start, and ended with exit code %d: %s", exit, words) //nolint:staticcheck // it is a name
	case strings.Contains(words, "JavaScript out of memory") || strings.Contains(words, "JavaScript heap out of memory"):
		return errMemory
	case exit == cannotLoad && replaced >= 0:
		return fmt.Errorf("what stands in for %s here did not suit it: %s", s.replaced[replaced], words)
	case exit == cannotLoad && (strings.Contains(words, "node_modules") || strings.Contains(words, "Requires ")):
		return fmt.Errorf("one of its imports could not be loaded here: %s", words)
	case exit < 0 || exit > 128:
		return fmt.Errorf("its process was ended by a signal: %s", words)
	case exit == cannotLoad:
		return errBoot
	case exit == 0 && !w.console.serving:
		w.log("error", "BootFailure", "worker boot error: the function neither calls Deno.serve nor exports a default with fetch")
		return errBoot
	}
	return errCrash
}

// forward takes a request of the function's to the world.
func (w *worker) forward(to http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	calls, rehearsing := slices.Clone(w.calls), w.rehearsing
	w.mu.Unlock()
	call, world := &Call{}, w.service.World
	if len(calls) > 0 && calls[len(calls)-1].World != nil {
		call.World = calls[len(calls)-1].World
		world = call.World
	} else if rehearsing {
		http.Error(to, "The call has ended.", http.StatusGone)
		return
	}
	r = r.Clone(WithCall(r.Context(), call)) // for a function that calls another
	r.URL.Scheme, r.URL.Host, r.RequestURI = "", "", r.URL.RequestURI()
	r.Host, r.RemoteAddr = strings.TrimPrefix(w.service.env.URL, "http://"), "127.0.0.1:0"
	r.Header.Del("Accept-Encoding")
	privileged := Privileged(r.Header, w.service.env.Keys)
	for _, outer := range calls {
		outer.update(func() { outer.privileged = outer.privileged || privileged })
	}
	// The gap is noted first, because the function may answer as soon as it has the status.
	world.ServeHTTP(&watched{ResponseWriter: to, status: func(status int) {
		if status == http.StatusNotImplemented && len(call.Gaps()) == 0 {
			w.gap(fmt.Sprintf("it asked for %s %s, which pgtrial does not serve", r.Method, r.URL.Path))
		}
	}}, r)
	privileged = call.UsedServiceKey()
	for _, outer := range calls {
		outer.update(func() { outer.privileged = outer.privileged || privileged })
		for _, gap := range call.Gaps() {
			outer.note(gap)
		}
	}
}

// watched tells of a response's status before that is sent.
type watched struct {
	http.ResponseWriter
	status func(int)
}

func (w *watched) WriteHeader(status int) {
	w.status(status)
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (w *watched) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// gap tells the calls under way of something that the function lacks here. Nothing shows which of them needed it.
func (w *worker) gap(why string) {
	w.log("warning", "Log", "pgtrial: "+why)
	gap := Gap{w.Slug, why}
	w.service.noteGap(gap)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, call := range w.calls {
		call.note(gap)
	}
}

// noteRefusals makes a gap of each thing that Deno has refused since the last time, and that Supabase allows.
func (w *worker) noteRefusals() {
	w.mu.Lock()
	log := w.audit
	w.mu.Unlock()
	if log == nil {
		return
	}
	// Another call may be reading too. Each must have its gaps before it returns.
	log.Lock()
	defer log.Unlock()
	for _, why := range log.refusals() {
		w.gap(why)
	}
}

// settle waits for the work that the function has left in the background, and returns what a watched request lacked.
func (w *worker) settle(ctx context.Context) ([]Input, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://function/", nil)
	if err != nil {
		return nil, err
	}
	r.Header.Set(settleHeader, "1")
	resp, err := w.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var left struct {
		Timers int
		Sought []Input
	}
	if err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&left); left.Timers > 0 {
		w.gap("it left a timer of more than two seconds running, and what that does was not waited for")
	}
	return left.Sought, err
}

func (w *worker) log(level, event, message string) {
	if first, _, _ := strings.Cut(message, "\n"); level == "error" && !strings.HasPrefix(first, " ") {
		w.mu.Lock()
		for _, call := range w.calls {
			call.update(func() { call.lastError = first })
		}
		w.mu.Unlock()
	}
	w.service.env.Logs.Add(logs.Entry{
		Source: logs.FunctionConsole, Severity: level, Message: message,
		Attributes: map[string]string{
			"function_id": w.ID, "execution_id": w.id, "version": fmt.Sprint(w.Version), "deployment_id": fmt.Sprint(w.ID, "_", w.Version),
			"event_type": event, "level": level,
		},
	})
	w.service.store.print(Message{w.Slug, level, message})
}
