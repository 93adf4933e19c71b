package remote_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/run/remote"
	"pgtrial/internal/run/remote/remotetest"
)

func TestEachTrialEndsOnceWhateverItsWorkerDoes(t *testing.T) {
	t.Parallel()
	server := remotetest.Start(t)
	var said sync.Map
	// They start together on an empty database, so they also race to make the tables.
	queues := make([]*remote.Queue, 3)
	var group sync.WaitGroup
	for i := range queues {
		group.Go(func() {
			q, err := remote.New(server.URL, func(format string, args ...any) { said.Store(fmt.Sprintf(format, args...), true) })
			if queues[i] = q; err == nil {
				err = q.Open(t.Context())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); t.Failed() {
		return
	}
	var mu sync.Mutex
	tries := map[string]int{}
	try := func(_ context.Context, k remote.Key) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		switch tries[k.Eval]++; {
		case k.Eval == "panics":
			panic("a bug")
		case k.Eval == "fails once" && tries[k.Eval] == 1:
			return nil, errors.New("not now")
		}
		return []byte("done"), nil
	}
	ctx, stop := context.WithCancel(t.Context())
	for i, version := range []string{"1", "2"} {
		group.Go(func() {
			defer queues[i].Close()
			queues[i].Serve(ctx, remote.Worker{Name: "v" + version, Version: version, Slots: 2,
				Prepare: func(context.Context, remote.Offer) (*remote.Ready, error) {
					if version != "1" {
						t.Error("a worker of another version read the order")
					}
					return &remote.Ready{Try: try, Close: func() {}}, nil
				}})
		})
	}
	defer group.Wait()
	defer stop()
	defer queues[2].Close()

	run := remote.Run{ID: remote.NewID(), Version: "1", Order: []byte{}, Terms: []byte{}, Patience: time.Minute}
	keys, ends := []remote.Key{{Eval: "works"}, {Eval: "fails once"}, {Eval: "panics"}}, map[string]string{}
	collector := remote.Collector{
		Started:  func(k remote.Key) { ends[k.Eval] += "started, " },
		Finished: func(remote.Key, []byte) error { return errors.New("the disk is full") },
		Lost: func(k remote.Key, why error) error {
			ends[k.Eval] += why.Error()
			return nil
		},
	}
	// A result that could not be stored stays in the queue, for the next command.
	first := queues[2].Lead(run)
	if err := first.Collect(ctx, keys[:1], collector); err == nil || err.Error() != "the disk is full" {
		t.Fatalf("got %v", err)
	}
	first.Leave(ctx, true)
	clear(ends)
	collector.Finished = func(k remote.Key, result []byte) error {
		ends[k.Eval] += string(result)
		return nil
	}
	second := queues[2].Lead(run)
	if err := second.Collect(ctx, keys, collector); err != nil {
		t.Fatal(err)
	}
	if err := first.Collect(ctx, keys, collector); err == nil || !strings.Contains(err.Error(), "has taken over") {
		t.Errorf("the first coordinator went on: %v", err)
	}
	second.Leave(ctx, false)

	mu.Lock()
	defer mu.Unlock()
	want := map[string]string{
		"works": "started, done", "fails once": "started, done",
		"panics": "started, the trial was given to a worker 3 times, and no result came back; the last time, a bug",
	}
	if diff := cmp.Diff(want, ends) + cmp.Diff(map[string]int{"works": 1, "fails once": 2, "panics": 3}, tries); diff != "" {
		t.Error(diff)
	}
	if _, told := said.Load("The worker v2 cannot serve this run: the run is of pgtrial 1, and this worker is 2"); !told {
		t.Error("nothing was said of the other version")
	}
	if n := server.Rows(); n > 0 {
		t.Errorf("%d rows are left", n)
	}
}
