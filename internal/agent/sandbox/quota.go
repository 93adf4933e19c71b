package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Quota bounds what a confined box may use. The zero value bounds nothing.
//
// It is enforced by polling from outside. A cgroup needs a delegation that few machines give, root is exempt
// from RLIMIT_NPROC, and Node and Bun reserve far more memory than they use, which RLIMIT_AS would refuse.
type Quota struct {
	MemoryBytes int // of all of a command's processes together
	Processes   int // and threads
	DiskBytes   int // in the workspace, the home, /tmp and /dev/shm together
}

func (q Quota) memoryName() string    { return fmt.Sprintf("memory_bytes (%d)", q.MemoryBytes) }
func (q Quota) processesName() string { return fmt.Sprintf("processes (%d)", q.Processes) }
func (q Quota) diskName() string      { return fmt.Sprintf("disk_bytes (%d)", q.DiskBytes) }

// Exceeded is the error of a command that was stopped at a limit of the Quota.
type Exceeded struct{ Limit string }

func (e Exceeded) Error() string { return "stopped at the sandbox's limit " + e.Limit }

// guard keeps one command within its box's Quota.
type guard struct {
	box        *Box
	isProgram  bool
	stop       context.CancelCauseFunc
	bubblewrap atomic.Int64 // its process id

	diskAllowed int // over the limit, a box may still run commands that add nothing, such as rm
	stops       atomic.Int32
}

// diskSlack is room for the logs of an agent program whose command has filled the disk.
const diskSlack = 4 << 20

func (b *Box) newGuard(isProgram bool, stop context.CancelCauseFunc) *guard {
	g := &guard{box: b, isProgram: isProgram, stop: stop, diskAllowed: max(b.host.Quota.DiskBytes, int(b.diskUsed.Load()))}
	if isProgram && g.diskAllowed > b.host.Quota.DiskBytes {
		g.diskAllowed += diskSlack
	}
	return g
}

// fileBytes is for RLIMIT_FSIZE, which stops what is too quick to be measured, such as fallocate.
func (g *guard) fileBytes() int {
	switch limit := g.box.host.Quota.DiskBytes; {
	case limit == 0:
		return -1
	case g.diskAllowed > limit && !g.isProgram:
		return 0
	default:
		return 2 * limit // so that the limit is passed, and can be named
	}
}

// watch measures until ctx ends. The disk takes longer to measure, and must not hold up the rest.
func (g *guard) watch(ctx context.Context, inside processes) {
	q := g.box.host.Quota
	if q == (Quota{}) {
		return
	}
	var disk sync.WaitGroup
	defer disk.Wait()
	disk.Go(func() {
		repeat(ctx, func() {
			used := g.box.diskUsage() + inside.unlinked()
			if used <= q.DiskBytes {
				g.diskAllowed = q.DiskBytes
			} else if used > g.diskAllowed {
				g.passed(q.diskName())
				g.diskAllowed = g.box.diskUsage() + diskSlack
			}
		})
	})
	repeat(ctx, func() {
		if limit := inside.exceeded(q); limit != "" {
			g.passed(limit)
		}
	})
}

// repeat calls check until ctx ends. It pauses for longer after a slow check, so that a large
// node_modules does not cost a whole core.
func repeat(ctx context.Context, check func()) {
	const interval = 50 * time.Millisecond
	for rest := interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		started := time.Now()
		check()
		rest = min(max(interval, 4*time.Since(started)), time.Second)
	}
}

// passed handles an exceeded limit by stopping the command. For an agent program, the first few times,
// it stops only the commands that the program has started.
func (g *guard) passed(limit string) {
	const mostStops = 5
	if exceeded := (Exceeded{limit}); !g.isProgram || g.stops.Add(1) > mostStops {
		g.stop(exceeded)
	} else {
		stopCommands(int(g.bubblewrap.Load()), "\n["+exceeded.Error()+"]\n")
	}
}

// end returns the limit that the command passed, or nil. cause is why it was stopped.
func (g *guard) end(cause error) error {
	q := g.box.host.Quota
	if q == (Quota{}) {
		return nil
	}
	used := g.box.diskUsage()
	g.box.diskUsed.Store(int64(used))
	if exceeded, ok := errors.AsType[Exceeded](cause); ok {
		return exceeded
	} else if used > q.DiskBytes && !g.isProgram { // it ended between two measurements, or removed too little
		return Exceeded{q.diskName()}
	}
	return nil
}
