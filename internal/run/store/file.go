package store

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"pgtrial/internal/record"
)

// WriteFile replaces a file atomically: a crash leaves either the old file or the whole new one.
func WriteFile(name string, write func(io.Writer) error) error {
	dir := filepath.Dir(name)
	if err := makeDir(dir); err != nil {
		return err
	}
	// The temporary name is random, because two processes may write a run's report at once.
	f, err := os.OpenFile(filepath.Join(dir, "."+rand.Text()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return writeError(name, err)
	}
	buffered := bufio.NewWriterSize(f, 64<<10)
	err = write(buffered)
	if failed := buffered.Flush(); failed != nil || err == nil { // it remembers a write that failed
		err = writeError(name, cmp.Or(failed, f.Sync()))
	}
	if err = cmp.Or(err, writeError(name, f.Close())); err == nil {
		err = writeError(name, os.Rename(f.Name(), name))
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	syncDir(dir)
	return nil
}

// writeNew writes and syncs a file that nothing refers to yet, and so needs no atomic rename.
// The caller must sync the folder.
func writeNew(name string, content []byte) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL // which follows no link
	f, err := os.OpenFile(name, flags, 0o644)
	if err != nil {
		_ = os.Remove(name) // a killed run may have left it
		if err := makeDir(filepath.Dir(name)); err != nil {
			return err
		}
		if f, err = os.OpenFile(name, flags, 0o644); err != nil {
			return writeError(name, err)
		}
	}
	_, err = f.Write(content)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(name)
	}
	return writeError(name, err)
}

// writeError names the file that was being written, in place of the temporary file that err names.
func writeError(name string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return fmt.Errorf("writing %s: %w", name, cause)
	}
	return err
}

// makeDir is os.MkdirAll, with each new folder on the disk before it returns.
func makeDir(dir string) error {
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		if err = makeDir(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o755)
		}
	}
	if err == nil {
		syncDir(filepath.Dir(dir))
	} else if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() {
		return nil
	}
	return err
}

// syncDir puts a folder's entries on the disk, where the file system can.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// Capitals are replaced too: on some file systems they would not tell two names apart.
var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// fileName makes any name safe as part of a path, and keeps different names different.
func fileName(name string) string {
	safe := unsafeInName.ReplaceAllString(name, "-")
	if safe == name && len(name) <= 80 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.80s~%x", safe, sum[:4])
}

// TrialFile is a path, with no extension, that no other trial of a run has.
func TrialFile(t *record.Trial) string {
	return path.Join(fileName(t.Eval), fmt.Sprintf("%s.%d.%d", fileName(t.Experiment), t.Repeat, t.Attempt))
}
