package world

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// DefaultCacheBytes holds about a hundred small projects.
const DefaultCacheBytes = 2 << 30

func cacheRoot(cache string) string { return filepath.Join(cache, "worlds") }

// CacheUse counts the databases in a cache, and their bytes.
func CacheUse(cache string) (entries int, bytes int64) {
	for _, e := range listEntries(cache) {
		if bytes += e.bytes; e.bytes > 0 {
			entries++
		}
	}
	return entries, bytes
}

// listed is a folder of the cache: an entry, or the remains of one that was never finished.
type listed struct {
	dir   string
	bytes int64
	used  time.Time // zero if it was never finished
}

// listEntries lists the cache, least recently used first.
func listEntries(cache string) (entries []listed) {
	files, _ := os.ReadDir(cacheRoot(cache))
	seen := map[string]bool{}
	for _, file := range files {
		e := listed{dir: filepath.Join(cacheRoot(cache), strings.TrimSuffix(file.Name(), lockSuffix))}
		if seen[e.dir] || !isKey(filepath.Base(e.dir)) {
			continue
		}
		seen[e.dir] = true
		m, err := readManifest(e.dir)
		if e.bytes = m.Bytes; err != nil {
			e.bytes = folderBytes(e.dir)
		}
		// One with a manifest that we cannot read may be another release's.
		if info, statErr := os.Stat(e.dir); statErr == nil && !errors.Is(err, fs.ErrNotExist) {
			e.used = info.ModTime()
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b listed) int { return a.used.Compare(b.used) })
	return entries
}

// isKey keeps eviction off the user's own files, whatever folder they named as the cache.
func isKey(name string) bool { return len(name) == 32 && strings.Trim(name, "0123456789abcdef") == "" }

// evict removes the entries that were used longest ago, until the rest fit in limit,
// and any that was left half made. It skips those that any process is using.
func evict(cache string, limit int64) {
	entries, total := listEntries(cache), int64(0)
	for _, e := range entries {
		total += e.bytes
	}
	for _, e := range entries {
		if (total > limit || e.used.IsZero()) && e.evict() {
			total -= e.bytes
		}
	}
}

func (e listed) evict() bool {
	lock, err := tryLock(e.dir, syscall.LOCK_EX)
	if err != nil {
		return false
	}
	defer lock.Close()
	if _, err := readManifest(e.dir); err == nil && e.used.IsZero() {
		return false // it was being made when it was listed
	}
	held, err := pin(e.dir, syscall.LOCK_EX)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false
	}
	defer held.Close()
	return removeEntry(e.dir) == nil && os.Remove(lock.Name()) == nil
}

// removeEntry takes the manifest first, so that a half-removed folder is not taken for an entry.
func removeEntry(dir string) error {
	_ = os.Remove(filepath.Join(dir, manifestFile))
	return os.RemoveAll(dir)
}

func folderBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

const lockSuffix = ".lock"

// tryLock takes the lock of the entry at dir, which is held while that is written or copied.
// If another has it, the error is EWOULDBLOCK. Closing the file lets it go.
func tryLock(dir string, how int) (*os.File, error) {
	f, err := openLocked(dir+lockSuffix, os.O_RDWR|os.O_CREATE, how)
	if err != nil {
		return nil, err
	}
	// An eviction may have removed the file between our opening it and locking it.
	ours, _ := f.Stat()
	if current, _ := os.Stat(f.Name()); !os.SameFile(ours, current) {
		return nil, errors.Join(syscall.EWOULDBLOCK, f.Close())
	}
	return f, nil
}

func awaitLock(ctx context.Context, dir string, how int) (*os.File, error) {
	for {
		f, err := tryLock(dir, how)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// pin locks an entry's manifest. Each running copy shares that lock, which prevents
// eviction. It does not prevent replacing an entry that is damaged, or that Fresh asks to load again.
func pin(dir string, how int) (*os.File, error) {
	return openLocked(filepath.Join(dir, manifestFile), os.O_RDWR, how)
}

func openLocked(name string, flag, how int) (*os.File, error) {
	f, err := os.OpenFile(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: name, Err: err}, f.Close())
	}
	return f, nil
}
