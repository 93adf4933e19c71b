package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// ErrDamaged is a saved data folder that is not as it was written.
var ErrDamaged = errors.New("its files have changed since they were saved")

// sumFile, in a saved folder, holds the checksum of everything else there.
const sumFile = "pgtrial.sum"

// save copies a data folder to the new folder dir, with its checksum.
func save(data, dir string) error {
	sum, err := copyTree(data, dir, func(string) error { return nil })
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, sumFile), []byte(sum), 0o600)
}

// restore is the reverse of save. It checks the sum, because a server would start despite most damage, and give wrong rows.
func restore(dir, data string) error {
	saved, err := os.ReadFile(filepath.Join(dir, sumFile))
	if err == nil {
		var sum string
		if sum, err = copyTree(dir, data, handOver); err != nil || sum == string(saved) {
			return err
		}
	}
	return fmt.Errorf("%s: %w", dir, ErrDamaged)
}

// copyTree copies the folder from to the new folder to, and calls made on each
// path that it makes. sum covers the names and the bytes that were written. It
// is for accidents: whoever can write the folder can write a sum too.
func copyTree(from, to string, made func(path string) error) (sum string, err error) {
	var total atomic.Uint64 // a sum, since files finish in any order
	count := func(name string, size int64, content uint32) error {
		h := fnv.New64a()
		fmt.Fprintf(h, "%d %d %s", content, size, name)
		total.Add(h.Sum64())
		return made(filepath.Join(to, name))
	}
	var files errgroup.Group
	files.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			if err := os.Mkdir(filepath.Join(to, name), 0o700); err != nil {
				return err
			}
			return count(name, -1, 0)
		case entry.Type().IsRegular() && name != sumFile:
			files.Go(func() error {
				size, content, err := copyFile(filepath.Join(from, name), filepath.Join(to, name))
				if err != nil {
					return err
				}
				return count(name, size, content)
			})
		}
		return nil
	})
	err = cmp.Or(files.Wait(), err)
	return strconv.FormatUint(total.Load(), 16), err
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	buffers    = sync.Pool{New: func() any { return new([128 << 10]byte) }}
)

func copyFile(from, to string) (size int64, sum uint32, err error) {
	source, err := os.Open(from)
	if err != nil {
		return 0, 0, err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, 0, err
	}
	buffer, h := buffers.Get().(*[128 << 10]byte), crc32.New(castagnoli)
	defer buffers.Put(buffer)
	// Each file is wrapped, or it would copy by itself, with a buffer of its own.
	size, err = io.CopyBuffer(struct{ io.Writer }{target}, io.TeeReader(source, h), buffer[:])
	return size, h.Sum32(), cmp.Or(err, target.Close())
}
