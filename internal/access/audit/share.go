package audit

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/world"
)

// share is one of several parts of a project's routes. Each part is searched in a world of its own.
type share struct {
	index, of int
	within    func(access.Route) bool // nil for all routes
}

// mine reports whether a route is in f's share.
func (f *Fixture) mine(route access.Route) bool {
	place := 0
	if route.Relation != nil {
		place = slices.Index(f.Layout.Relations, route.Relation)
	} else if route.Function != nil {
		place = slices.IndexFunc(f.Layout.Functions, func(other *layout.Function) bool {
			return other.String() == route.Function.String()
		})
	}
	return max(place, 0)%f.share.of == f.share.index && (f.share.within == nil || f.share.within(route))
}

// mostAlone is the number of tables and views up to which a second world takes longer to fill than it saves.
const mostAlone = 12

// runShares tries every route, in one world or in two at once. The caller calls closeAll, even after an error.
func runShares(ctx context.Context, w *world.World, o Options) (shares []*auditor, closeAll func(), err error) {
	n := 1
	if o.Again != nil && runtime.GOMAXPROCS(0) > 1 {
		l, err := layout.Read(ctx, world.Neutral{World: w}, o.Config.API, nil)
		if err != nil {
			return nil, func() {}, err
		} else if len(matrixRelations(l)) > mostAlone+1 { // storage.objects is one of them
			n = 2
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var (
		mu          sync.Mutex
		closers     = []func(){cancel}
		done, total = make([]int, n), make([]int, n)
		wg          sync.WaitGroup
	)
	locked := func(do func()) {
		mu.Lock()
		defer mu.Unlock()
		do()
	}
	one := func(i int, w *world.World) (err error) {
		if i > 0 {
			if w, err = o.Again(ctx); err != nil {
				return err
			}
			locked(func() { closers = append(closers, func() { _ = w.Close() }) })
		}
		f, err := open(ctx, w, o, nil, share{index: i, of: n})
		if err != nil {
			return err
		}
		locked(func() { closers = append(closers, f.Close) })
		own := o
		if o.Progress != nil {
			own.Progress = func(d, t int) {
				locked(func() {
					done[i], total[i] = d, t
					o.Progress(done[0]+done[n-1], max(total[0]+total[n-1], 2*t))
				})
			}
		}
		shares[i] = try(ctx, f, own)
		return shares[i].failure()
	}
	shares = make([]*auditor, n)
	for i := range n {
		wg.Go(func() {
			if failure := one(i, w); failure != nil {
				locked(func() { err = cmp.Or(err, failure) })
				cancel()
			}
		})
	}
	wg.Wait()
	return shares, func() {
		for _, close := range slices.Backward(closers) {
			close()
		}
	}, err
}
