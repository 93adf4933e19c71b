package store_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/record"
	"pgtrial/internal/run/store"
	"pgtrial/internal/run/store/storetest"
)

func create(t *testing.T, repeats int) *store.Run {
	t.Helper()
	meta := &record.Meta{
		Started: time.Now(), Evals: []record.Eval{{ID: "e"}}, Experiments: []record.Experiment{{Name: "x"}},
		Settings: record.Settings{Repeat: repeats, Limits: json.RawMessage(`{"rows": 200, "processes": 1024}`)},
	}
	run, err := store.Create(t.TempDir(), meta, new(redact.Secrets))
	must(t, err)
	t.Cleanup(func() { _ = run.Close() })
	return run
}

// The trials are nearly alike, since reading shares what is the same.
func TestTrialsThatEndTogetherAreEachReadBackAsTheyWere(t *testing.T) {
	const n = 48
	run, given := create(t, n), make([]*record.Trial, n)
	var wg sync.WaitGroup
	for i := range given {
		check := record.Check{ID: "c", Status: record.Pass, Detail: fmt.Sprint(i % 3), Guard: i%2 == 0, Advisory: i%5 == 0}
		given[i] = &record.Trial{Eval: "e", Experiment: "x", Repeat: i + 1, Attempt: 1, Status: record.Pass, Checks: []record.Check{check}}
		if i%4 > 0 {
			given[i].CostUSD, given[i].User = new(float64(i%4)), new(fmt.Sprint(i%4))
		}
		wg.Go(func() {
			if err := run.Add(given[i], &record.Evidence{Answer: fmt.Sprint(i + 1)}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	stored, err := store.Open(run.Dir)
	must(t, err)
	if len(stored.Trials) != n || len(stored.Earlier) != 0 {
		t.Fatalf("%d trials, and %d earlier", len(stored.Trials), len(stored.Earlier))
	}
	for _, got := range stored.Trials {
		ev, err := stored.Evidence(got)
		must(t, err)
		if diff := cmp.Diff(given[got.Repeat-1], got); diff != "" || ev.Answer != fmt.Sprint(got.Repeat) {
			t.Errorf("with the evidence of %s: %s", ev.Answer, diff)
		}
	}
}

func TestEvidenceReplacesWhatIsInItsWayAndFollowsNoLink(t *testing.T) {
	run, other := create(t, 1), filepath.Join(t.TempDir(), "other")
	made := &record.Trial{Eval: "e", Experiment: "x", Repeat: 1, Attempt: 1, Status: record.Pass}
	name := filepath.Join(run.Dir, "evidence", store.TrialFile(made)+".json")
	must(t, os.WriteFile(other, []byte("kept"), 0o644))
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.Symlink(other, name))
	must(t, run.Add(made, &record.Evidence{Answer: "new"}))
	ev, err := (&store.Stored{Dir: run.Dir}).Evidence(made)
	must(t, err)
	if kept, _ := os.ReadFile(other); ev.Answer != "new" || string(kept) != "kept" {
		t.Errorf("the answer is %q, and the other file has %q", ev.Answer, kept)
	}
}

func TestAHoleAmongTheLinesCostsOnlyItsOwn(t *testing.T) {
	dir := storetest.Write(t, storetest.Outcomes{"x/e": "PFP"}, storetest.Edit{}).Dir
	rewrite(t, filepath.Join(dir, "trials.jsonl"), func(text string) string {
		return strings.Replace(text, `"repeat":2`, strings.Repeat("\x00", 4096), 1)
	})
	stored, err := store.Open(dir)
	must(t, err)
	if len(stored.Trials) != 2 || len(stored.Notices) != 1 ||
		!strings.Contains(stored.Notices[0], "trials.jsonl:2: the line never reached") {
		t.Errorf("%d trials, and the notices %q", len(stored.Trials), stored.Notices)
	}
}
