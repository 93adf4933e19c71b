package remote_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/run/remote"
	"pgtrial/internal/run/remote/remotetest"
)

func TestWhatIsWrongWithAURLIsSaidWithoutItsPassword(t *testing.T) {
	const start = "postgres://u:hunter2@127.0.0.1:9/d"
	for url, want := range map[string]string{
		start + "?sslmode=verify-full&sslrootcert=/absent.crt": "/absent.crt: no such file",
		start + "?sslmode=verify":                              "sslmode is invalid",
		start + "?connect_timeout=soon":                        "settings after the ?",
		"postgres://u:hunter2%zz@127.0.0.1:9/d":                "percent-encode",
		"postgres://u:hunter2/@127.0.0.1:9/d":                  "percent-encode",
		"password='hunter2":                                    "it is not a URL",
	} {
		if _, err := remote.New(url, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

// open connects to server. heard reports whether some news has had that text.
func open(t *testing.T, server *remotetest.Server) (q *remote.Queue, heard func(text string) bool) {
	t.Helper()
	var mu sync.Mutex
	news := ""
	q, err := remote.New(server.URL, func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		news += fmt.Sprintf(format+"\n", args...)
	})
	if err == nil {
		err = q.Open(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(q.Close)
	return q, func(text string) bool {
		mu.Lock()
		defer mu.Unlock()
		return strings.Contains(news, text)
	}
}

func newRun(order string, patience time.Duration) remote.Run {
	return remote.Run{ID: remote.NewID(), Order: []byte(order), Terms: []byte{}, Patience: patience}
}

var (
	one     = []remote.Key{{Eval: "one"}}
	discard = remote.Collector{
		Started: func(remote.Key) {}, Finished: func(remote.Key, []byte) error { return nil },
		Lost: func(_ remote.Key, why error) error { return why },
	}
)

func TestRunsTakeTurnsAndOldOnesAreDeleted(t *testing.T) {
	t.Parallel()
	server := remotetest.Start(t)
	q, heard := open(t, server)
	ctx, stop := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	for days := 6; days <= 8; days += 2 {
		server.Exec(fmt.Sprintf("insert into pgtrial_queue.runs values ('%d', 'gone', '', 0, '', "+
			"null, now(), now() - interval '%[1]d days')", days))
	}
	lead := func(order string, patience time.Duration) {
		run := newRun(order, patience)
		group.Go(func() {
			c := q.Lead(run)
			defer c.Leave(ctx, false)
			if err := c.Collect(ctx, one, discard); err != nil {
				t.Errorf("%s: %v", order, err)
			}
		})
		remotetest.Eventually(t, order, func() bool {
			return t.Failed() || server.Count("pgtrial_queue.runs where id = '"+run.ID+"'") == 1
		})
	}
	lead("first", time.Hour)
	lead("second", time.Hour)

	served, free := make(chan string, 2), make(chan struct{})
	group.Go(func() {
		q.Serve(ctx, remote.Worker{Name: "w", Slots: 1, Prepare: func(_ context.Context, offer remote.Offer) (*remote.Ready, error) {
			return &remote.Ready{Close: func() {}, Try: func(ctx context.Context, _ remote.Key) ([]byte, error) {
				served <- string(offer.Order)
				select {
				case <-free:
				case <-ctx.Done():
				}
				return []byte{}, nil
			}}, nil
		}})
	})
	order := []string{<-served}
	remotetest.Eventually(t, "the second's news", func() bool { return heard("waits its turn") })

	// Its patience is over at once, but none of that is spent while it waits its turn.
	impatient := q.Lead(newRun("third", time.Nanosecond))
	if err := impatient.Collect(ctx, nil, discard); err != nil {
		t.Errorf("behind another run: %v", err)
	}
	impatient.Leave(ctx, false)

	close(free)
	if order = append(order, <-served); !slices.Equal(order, []string{"first", "second"}) {
		t.Errorf("they were served as %q", order)
	}
	remotetest.Eventually(t, "their ends", func() bool { return server.Count("pgtrial_queue.runs where sitting <> 'gone'") == 0 })
	if server.Count("pgtrial_queue.runs") != 1 || server.Count("pgtrial_queue.runs where id = '6'") != 1 {
		t.Error("only the run of six days ago should be left")
	}
}

func TestACoordinatorsPatience(t *testing.T) {
	t.Parallel()
	server := remotetest.Start(t)
	q, _ := open(t, server)

	// As after Ctrl-Z. Its workers have left, and are about to come back.
	c := q.Lead(newRun("", time.Hour))
	for _, stopped := range []time.Duration{0, 2 * time.Hour} {
		c.HoldUp(stopped)
		if err := c.Collect(t.Context(), nil, discard); err != nil {
			t.Errorf("after being stopped for %s: %v", stopped, err)
		}
	}

	conn, err := pgx.Connect(t.Context(), server.URL)
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "begin; lock table pgtrial_queue.runs")
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	if err := q.Lead(newRun("", time.Second)).Collect(ctx, one, discard); err == nil ||
		!strings.Contains(err.Error(), "has failed for 1s") {
		t.Errorf("with a queue that hangs: %v", err)
	}
}

// A full disk stops a table from growing, and lets the beats through.
func TestAQueueThatRefusesRowsEndsTheRunAndLosesNothing(t *testing.T) {
	t.Parallel()
	server := remotetest.Start(t)
	q, heard := open(t, server)
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	var tries atomic.Int32
	group.Go(func() {
		q.Serve(ctx, remote.Worker{Name: "w", Slots: 1, Prepare: func(context.Context, remote.Offer) (*remote.Ready, error) {
			return &remote.Ready{Close: func() {}, Try: func(context.Context, remote.Key) ([]byte, error) {
				tries.Add(1)
				return []byte{}, nil
			}}, nil
		}})
	})
	server.Exec(`alter table pgtrial_queue.river_job add constraint no_room check (false);
		alter table pgtrial_queue.results add constraint no_room check (false)`)

	c := q.Lead(newRun("", time.Second))
	remotetest.Eventually(t, "the worker", func() bool { return c.Collect(ctx, nil, discard) == nil && heard("has joined") })
	if err := c.Collect(ctx, one, discard); err == nil || !strings.Contains(err.Error(), "has failed for 1s") {
		t.Fatalf("with no room for a job: %v", err)
	}
	server.Exec("alter table pgtrial_queue.river_job drop constraint no_room")
	if err := c.Collect(ctx, one, discard); err == nil || ctx.Err() != nil || !heard("w has a result that the queue refuses") {
		t.Fatalf("with no room for a result: %v", err)
	}
	server.Exec("alter table pgtrial_queue.results drop constraint no_room")
	remotetest.Eventually(t, "the result", func() bool { return c.Collect(ctx, one, discard) == nil })
	if n := tries.Load(); n != 1 {
		t.Errorf("the trial ran %d times", n)
	}
}
