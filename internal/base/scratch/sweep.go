package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const prefix = "pgtrial-"

// claimFile is in each folder, and is locked for as long as the process that made the folder lives.
// It is empty until it is locked.
const claimFile = ".pgtrial-claim"

// claim marks dir as in use, until the file is closed or this process ends.
func claim(dir string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(dir, claimFile), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// Where files cannot be locked it stays empty, and so is never swept.
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		if _, err := f.WriteString("This folder is removed once the pgtrial that made it has ended.\n"); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

var swept sync.Map // by parent

// sweep removes, once, the folders in parent whose maker and watchdog were both killed.
func sweep(parent string) {
	if _, done := swept.LoadOrStore(parent, true); done {
		return
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) && abandoned(dir) {
			_ = remove(dir) // the next run tries again
		}
	}
}

// abandoned reports whether this user claimed dir, in a process that has ended.
func abandoned(dir string) bool {
	f, err := os.OpenFile(filepath.Join(dir, claimFile), os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	var stat syscall.Stat_t
	return syscall.Fstat(int(f.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Size > 0 &&
		syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// remove deletes dir, and its claimFile last, so that a sweep can finish the job if we are killed.
func remove(dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.Name() != claimFile && os.RemoveAll(path) != nil {
			restoreRights(dir, entry.Name())
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(dir)
}

// restoreRights makes the folders under name readable and writable again, after an agent's chmod.
func restoreRights(dir, name string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
}
