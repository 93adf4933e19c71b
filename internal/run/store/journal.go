package store

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// journal appends to trials.jsonl. Lines that arrive while the disk is busy are written and synced
// together (a group commit), so that trials do not each wait for an fsync of their own.
type journal struct {
	mu      sync.Mutex
	waiting *batch

	committing sync.Mutex // guards what follows, and each batch's outcome
	file       *os.File
	size       int64           // of the whole lines in file
	synced     map[string]bool // the folders whose entries in their parents are on the disk
	clean      bool            // file is exactly that long, and ends in a newline
}

type batch struct {
	lines   []byte
	folders []string // with new files that the lines name

	done bool
	err  error
}

// append returns once line is on the disk. It first syncs folder, which has the file that line refers to.
func (j *journal) append(line []byte, folder string) error {
	j.mu.Lock()
	b := cmp.Or(j.waiting, new(batch))
	j.waiting, b.lines = b, append(append(b.lines, line...), '\n')
	if !slices.Contains(b.folders, folder) {
		b.folders = append(b.folders, folder)
	}
	j.mu.Unlock()

	j.committing.Lock()
	defer j.committing.Unlock()
	if !b.done {
		j.mu.Lock()
		j.waiting = nil
		j.mu.Unlock()
		b.done, b.err = true, j.commit(b)
	}
	return b.err
}

// commit writes after the last whole line, over whatever a kill or a full disk left there.
func (j *journal) commit(b *batch) error {
	for _, folder := range b.folders {
		// Another trial may have just made the folder, and not yet put its name on the disk.
		if syncDir(folder); !j.synced[folder] {
			j.synced[folder] = true
			syncDir(filepath.Dir(folder))
			syncDir(filepath.Dir(j.file.Name()))
		}
	}
	lines := b.lines
	if !j.clean {
		last := []byte{'\n'}
		if j.size > 0 {
			if _, err := j.file.ReadAt(last, j.size-1); err != nil {
				return err
			}
		}
		if last[0] != '\n' {
			lines = append([]byte{'\n'}, lines...)
		}
		if err := j.file.Truncate(j.size); err != nil {
			return err
		}
	}
	n, err := j.file.WriteAt(lines, j.size)
	err = cmp.Or(err, j.file.Sync())
	if j.clean = err == nil; j.clean {
		j.size += int64(n)
	}
	return err
}
