package world

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world/affect"
	"pgtrial/internal/world/postgres"
)

// cacheFormat is in every key, so that two releases can share a cache.
const cacheFormat = "2"

// sessionBytes is the memory that one session of a world may take. Without a limit, one query of an agent's can have the
// kernel kill the server that every trial shares. Loading a project has none.
const sessionBytes = 512 << 20

// entry is the project's entry in the cache. It is built from a second entry, the bootstrapped cluster that all projects
// share, so that editing a migration does not cost another initdb.
func (w *World) entry(ctx context.Context) entry {
	o, superuser := w.options, w.about.Roles.Superuser
	base := entry{Options: o, superuser: superuser}
	base.key = key(cacheFormat, o.Install.Bin, o.Install.Version, w.server.Extensions, w.about.BootstrapHash)
	base.build = func() (*postgres.Cluster, remarks, error) {
		o.Progress("Preparing PostgreSQL " + o.Install.Version + " (once)")
		c, err := postgres.Create(ctx, o.Install, superuser)
		if err != nil {
			return nil, remarks{}, err
		}
		return c, remarks{}, o.Platform.Bootstrap(ctx, c.Admin())
	}
	loaded := base
	loaded.key, loaded.rebuild = key(base.key, w.about.Hash, o.Grants), o.Fresh
	if o.KeepGoing != nil {
		loaded.key = key(loaded.key, affect.Hash())
	}
	loaded.listen, loaded.sessionBytes = o.Listen, sessionBytes
	loaded.build = func() (*postgres.Cluster, remarks, error) {
		c, from, err := base.start(ctx)
		if err != nil {
			return nil, remarks{}, err
		}
		from.release()
		o.Progress("Loading " + w.about.Name)
		r, err := w.load(ctx, c)
		return c, r, err
	}
	return loaded
}

func (w *World) load(ctx context.Context, c *postgres.Cluster) (r remarks, err error) {
	config, err := c.Login(ctx, w.about.Roles.Owner)
	if err != nil {
		return r, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return r, err
	}
	defer conn.Close(ctx)
	o := w.options
	t := Target{Admin: c.Admin(), Owner: conn, Server: w.server, Grants: o.Grants, FileTimeout: o.LoadTimeout}
	if o.KeepGoing != nil {
		t.Skip = func(s Skipped) { r.Skipped = append(r.Skipped, s) }
	}
	if r.Notes, err = o.Platform.Load(ctx, t); err == nil && r.Skipped != nil {
		err = w.findEffects(ctx, conn, r.Skipped)
	}
	return r, err
}

func key(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

// entry is a saved database in the cache: a data folder, and the notes from making it.
type entry struct {
	Options
	superuser string
	key       string
	rebuild   bool
	listen    postgres.Listen
	// build returns a running cluster to save. It may return one with an error.
	build func() (*postgres.Cluster, remarks, error)

	sessionBytes int // 0 for no limit
}

// manifest is written last, so an entry that has one is complete.
type manifest struct {
	Load  string `json:"load"`  // a random id, which tells two loads of the same files apart
	Bytes int64  `json:"bytes"` // of the data folder
	remarks
	Sum string `json:"sum"` // of the other fields and the entry's key; the data folder has its own checksum
}

// remarks are what a load has to say, and are kept with its result.
type remarks struct {
	Notes   []string  `json:"notes"`
	Skipped []Skipped `json:"skipped,omitempty"`
}

const manifestFile = "manifest.json"

func (m manifest) sum(dir string) string {
	parts := []any{filepath.Base(dir), m.Load, fmt.Sprint(m.Bytes), m.Notes}
	for _, s := range m.Skipped {
		parts = append(parts, fmt.Sprint(s))
	}
	return key(parts...)
}

func readManifest(dir string) (m manifest, err error) {
	raw, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil && (json.Unmarshal(raw, &m) != nil || m.Sum != m.sum(dir)) {
		err = fmt.Errorf("%s: %w", dir, postgres.ErrDamaged)
	}
	return m, err
}

// origin is the entry that a cluster is a copy of. It is not evicted until it is released.
type origin struct {
	manifest
	pin *os.File
}

func (o origin) release() { _ = o.pin.Close() }

func (p entry) dir() string  { return filepath.Join(cacheRoot(p.Cache), p.key) }
func (p entry) data() string { return filepath.Join(p.dir(), "data") }

// touch marks the entry as used.
func (p entry) touch() { _ = os.Chtimes(p.dir(), time.Time{}, time.Now()) }

// start runs a copy of the entry, which it makes first if it is missing or
// damaged. Readers share the entry's lock, and a maker holds it alone.
func (p entry) start(ctx context.Context) (c *postgres.Cluster, from origin, err error) {
	if err := os.MkdirAll(cacheRoot(p.Cache), 0o755); err != nil {
		return nil, from, p.unwritable(err)
	}
	var openErr error
	for _, how := range []int{syscall.LOCK_SH, syscall.LOCK_EX} {
		lock, err := awaitLock(ctx, p.dir(), how)
		if err != nil {
			return nil, from, p.unwritable(err)
		}
		defer lock.Close()
		if !p.rebuild {
			c, from, openErr = p.open(ctx)
			// Any other failure may be the entry's fault, so it is made again. For example, another build of PostgreSQL wrote it.
			if openErr == nil || ctx.Err() != nil || errors.Is(openErr, postgres.ErrPortTaken) || isFull(openErr) {
				return c, from, openErr
			}
		}
		if how == syscall.LOCK_SH {
			_ = lock.Close() // two readers that both wanted to make the entry would deadlock
		}
	}
	if errors.Is(openErr, postgres.ErrDamaged) {
		p.Progress("Replacing a damaged entry of the cache, " + p.dir())
	}
	if err := p.make(ctx); err != nil {
		return nil, from, err
	}
	evict(p.Cache, cmp.Or(p.CacheBytes, DefaultCacheBytes))
	return p.open(ctx)
}

func (p entry) open(ctx context.Context) (c *postgres.Cluster, from origin, err error) {
	if from.manifest, err = readManifest(p.dir()); err != nil {
		return nil, from, err
	}
	p.touch()
	if c, err = postgres.Start(ctx, p.Install, p.superuser, p.data(), p.listen, p.sessionBytes); err == nil {
		from.pin, _ = pin(p.dir(), syscall.LOCK_SH) // if this fails the entry may be evicted, which only costs a load
	}
	return c, from, err
}

func (p entry) make(ctx context.Context) error {
	c, r, err := p.build()
	if c != nil {
		defer c.Close()
	}
	if err != nil {
		return err
	}
	if err = p.save(ctx, c, r); isFull(err) {
		evict(p.Cache, 0)
		err = p.save(ctx, c, r)
	}
	if _, inFiles := errors.AsType[*fs.PathError](err); inFiles {
		return p.unwritable(err)
	}
	return err
}

// save leaves the whole entry, or none.
func (p entry) save(ctx context.Context, c *postgres.Cluster, r remarks) (err error) {
	defer func() {
		if err != nil {
			_ = removeEntry(p.dir())
		}
	}()
	if err := cmp.Or(removeEntry(p.dir()), os.Mkdir(p.dir(), 0o700)); err != nil {
		return err
	}
	if err := c.Save(ctx, p.data()); err != nil {
		return err
	}
	m := manifest{Load: rand.Text(), Bytes: folderBytes(p.data())}
	// The sum is of the text as it will be read back, and JSON replaces bytes that are not UTF-8.
	raw, _ := json.Marshal(r) // only strings and numbers
	_ = json.Unmarshal(raw, &m.remarks)
	m.Sum = m.sum(p.dir())
	raw, _ = json.Marshal(m)
	return os.WriteFile(filepath.Join(p.dir(), manifestFile), raw, 0o600)
}

func (p entry) unwritable(err error) error {
	return fmt.Errorf("the cache cannot be written; PGTRIAL_CACHE names another folder: %w", err)
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
