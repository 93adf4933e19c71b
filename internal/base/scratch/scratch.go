// Package scratch makes temporary folders that do not outlive this process,
// however it ends. A watchdog removes each, and if that is killed too, the next
// process to make one does.
package scratch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"pgtrial/internal/base/process"
)

// removeScript is for the watchdog. An agent may have made folders unreadable, and a dying server may still be writing.
const removeScript = `rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; } || { sleep 2; rm -rf "$1"; }`

// Folder is a temporary folder that only its user can read.
type Folder struct {
	Dir string
	// Watchdog removes Dir if this process dies. Start any program that uses Dir through it, so that it stops those first.
	Watchdog *process.Watchdog

	claim *os.File
}

// New makes a folder in parent, or with "" in the system's temporary folder.
func New(parent string) (*Folder, error) {
	parent, err := filepath.Abs(cmp.Or(parent, os.TempDir())) // TMPDIR may be relative, and the watchdog runs elsewhere
	if err != nil {
		return nil, err
	}
	sweep(parent)
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	f := &Folder{Dir: dir}
	if f.claim, err = claim(dir); err == nil {
		f.Watchdog, err = process.NewWatchdog(removeScript, dir)
	}
	if err != nil {
		_ = f.claim.Close()
		_ = os.RemoveAll(dir)
		return nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	return f, nil
}

// Removed reports whether Remove has been called.
func (f *Folder) Removed() bool { return f.Watchdog.Ended() }

// Remove deletes the folder now.
func (f *Folder) Remove() error {
	defer f.claim.Close()
	if remove(f.Dir) != nil { // something may still be writing there, and the watchdog waits for that
		return f.Watchdog.Trigger()
	}
	f.Watchdog.Dismiss()
	return nil
}
