package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
)

// BenchmarkFreshWorld times a writable copy of the built-in project, as a trial gets one, until
// its API has answered. It is in process, so it does not measure a binary that is given.
func BenchmarkFreshWorld(b *testing.B) {
	o := worldtest.Options(b, worldtest.Acme(b))
	o.Writable = true
	_, err := world.Prepare(b.Context(), o)
	must(b, err)
	for b.Loop() {
		w, err := world.Start(b.Context(), o)
		must(b, err)
		api, err := supabase.Serve(b.Context(), w, supabase.APIOptions{})
		must(b, err)
		call(b, "GET", api.URL+"/rest/v1/tickets", api.Keys.ServiceRole, "", "Migration downtime")
		b.StopTimer()
		must(b, w.Close())
		b.StartTimer()
	}
}

// BenchmarkBareCluster gives a lower bound for BenchmarkFreshWorld: it copies, starts and queries an empty database.
func BenchmarkBareCluster(b *testing.B) {
	ctx, install, saved := b.Context(), worldtest.Install(b), filepath.Join(b.TempDir(), "data")
	empty, err := postgres.Create(ctx, install, "admin")
	must(b, err)
	for _, sql := range []string{"update pg_database set datistemplate = false", "drop database template0", "drop database template1"} {
		_, err := empty.Admin().Exec(ctx, sql)
		must(b, err)
	}
	must(b, empty.Save(ctx, saved), empty.Close())
	for b.Loop() {
		c, err := postgres.Start(ctx, install, "admin", saved, postgres.Listen{}, 0)
		must(b, err)
		_, err = c.Admin().Exec(ctx, "select 1")
		b.StopTimer()
		must(b, err, c.Close())
		b.StartTimer()
	}
}

// BenchmarkBetweenTrials times how long a model waits between two trials of an eval folder, one
// at a time. In that time the first is scored, stopped and stored, and the second gets its world.
func BenchmarkBetweenTrials(b *testing.B) {
	const trials = 6
	var (
		mu       sync.Mutex
		answered time.Time
		waited   time.Duration
	)
	model := modeltest.New(func(modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		if !answered.IsZero() {
			waited += time.Since(answered)
		}
		time.Sleep(400 * time.Millisecond)
		answered = time.Now()
		return modeltest.Reply{Text: "Done."}
	})
	defer model.Close()
	dir := b.TempDir()
	must(b, os.CopyFS(dir, runtest.Files(`-- eval/PROMPT.md --
Leave it as it is.
-- eval/remote/project.sql --
create table notes as select 1 as id;
-- eval/checks.yaml --
checks: [{id: kept, sql: {query: select id from notes, expect: {equals: [1]}}}]
`)))
	program, env := runtest.Build(b), runtest.Env(b, model)
	for b.Loop() {
		cmd := exec.CommandContext(b.Context(), program, "run", "eval", "--agent", "claude", "--judge",
			"none", "--jobs", "1", "--repeat", fmt.Sprint(trials))
		cmd.Dir, cmd.Env = dir, env
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		mu.Lock()
		answered = time.Time{}
		mu.Unlock()
	}
	b.ReportMetric(waited.Seconds()*1000/float64(b.N*(trials-1)), "ms-between")
}
