package run

import (
	"syscall"
	"testing"

	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func TestWorldsAreStartedAhead(t *testing.T) {
	t.Parallel()
	ctx, folder, task := t.Context(), &eval.Eval{Writes: true}, &eval.Eval{}
	r := &Runner{Worlds: map[*eval.Eval]world.Options{folder: worldtest.Options(t, worldtest.Acme(t))}}
	ahead := &spares{
		runner: r, plan: Trials([]*eval.Eval{task, folder, folder, folder}, []*Experiment{{}}, 1), jobs: 1, waiting: map[int]*spare{},
	}
	defer ahead.discard()
	waiting := func(i int) *world.World {
		t.Helper()
		if <-ahead.waiting[i].ready; len(ahead.waiting) != 1 || ahead.waiting[i].world == nil {
			t.Fatalf("trial %d has no world, or is not the only one that has: %v", i, ahead.waiting)
		}
		return ahead.waiting[i].world
	}

	if ahead.take(ctx, 0).claim(ctx) != nil {
		t.Fatal("a task was given a world")
	}
	first, own := waiting(1), ahead.take(ctx, 1)
	defer first.Close()
	claimed := own.claim(ctx)
	if own.discard(); claimed != first || own.claim(ctx) != nil || first.Check(ctx) != nil {
		t.Error("a world must be handed over once, and then be left running")
	}

	killed := waiting(2)
	if err := syscall.Kill(killed.PID(), syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	<-killed.Lost()
	own = ahead.take(ctx, 2)
	if own.claim(ctx) != nil {
		t.Error("a world that had stopped was handed over")
	}
	own.discard()

	unused := waiting(3)
	if ahead.discard(); unused.Check(ctx) == nil {
		t.Error("a world outlived the run")
	}
}
