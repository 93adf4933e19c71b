// Package store writes and reads a run's folder. docs/reference.md describes the format.
package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Format is the version of a run's files. A change that an older reader would misread needs a new version, and a migration.
const Format = 1

const metaFile, trialsFile = "run.json", "trials.jsonl"

// Run is a folder that is being written, by this process alone. Only Add is safe
// for concurrent use.
type Run struct {
	Dir     string
	secrets *redact.Secrets
	lock    *flock.Flock
	trials  journal
}

// Create makes a new folder under out, named for the time. Every secret is
// removed from all that is written to it.
func Create(out string, meta *record.Meta, secrets *redact.Secrets) (*Run, error) {
	if err := makeDir(out); err != nil {
		return nil, err
	}
	var dir string
	// Runs that start together take the next free millisecond, so names still sort by time.
	for at := meta.Started.UTC(); ; at = at.Add(time.Millisecond) {
		dir = filepath.Join(out, fmt.Sprintf("eval-%s-%03dZ", at.Format("2006-01-02T15-04-05"), at.Nanosecond()/1e6))
		if err := os.Mkdir(dir, 0o755); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	syncDir(out)
	r, err := lockFolder(dir, secrets)
	if err != nil {
		return nil, err
	}
	if err := r.WriteMeta(meta); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Resume opens a run to add to it, and returns what it holds so far.
func Resume(name string, secrets *redact.Secrets) (*Run, *Stored, error) {
	dir, err := Find(name)
	if err != nil {
		return nil, nil, err
	}
	r, err := lockFolder(dir, secrets)
	if err != nil {
		return nil, nil, err
	}
	stored, err := Open(dir)
	if err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	r.trials.size = stored.size
	return r, stored, nil
}

// lockFolder opens a run for writing. The kernel releases the lock however the process ends.
func lockFolder(dir string, secrets *redact.Secrets) (*Run, error) {
	name := filepath.Join(dir, trialsFile)
	trials, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	r := &Run{
		Dir: dir, secrets: secrets, lock: flock.New(name, flock.SetFlag(os.O_RDWR)), trials: journal{
			file: trials, synced: map[string]bool{},
		},
	}
	if locked, err := r.lock.TryLock(); !locked {
		_ = trials.Close()
		return nil, cmp.Or(err, fmt.Errorf("another pgtrial is writing %s; wait for it to end, or stop it", dir))
	}
	return r, nil
}

// WriteMeta replaces run.json.
func (r *Run) WriteMeta(meta *record.Meta) error {
	meta.Format = Format
	content, err := r.indented(metaFile, meta)
	if err != nil {
		return err
	}
	return writeBytes(filepath.Join(r.Dir, metaFile), content)
}

// Add stores a finished trial, and returns once it is on the disk. The evidence is written first, so a line of
// trials.jsonl never points at a missing file. Add sets t.Evidence, and removes any secret from t.
func (r *Run) Add(t *record.Trial, ev *record.Evidence) error {
	stored, err := AsStored(r, t) // first, since an agent's name goes into a path
	if err != nil {
		return err
	}
	*t = *stored
	t.Evidence = path.Join("evidence", TrialFile(t)+".json")
	name := filepath.Join(r.Dir, t.Evidence)
	content, err := r.indented(t.Evidence, ev)
	if err == nil {
		err = writeNew(name, content)
	}
	if err != nil {
		return err
	}
	line, err := table.Marshal(t)
	if err != nil {
		return err
	}
	return r.trials.append(line, filepath.Dir(name))
}

// AsStored returns v as it would be read back from r, which is without its secrets.
func AsStored[T any](r *Run, v *T) (*T, error) { return Cleaned(r.secrets, v) }

// Cleaned returns v without the secrets and credentials that Clean removes. It returns v itself if there are none.
func Cleaned[T any](secrets *redact.Secrets, v *T) (*T, error) {
	raw, err := table.Marshal(v)
	if err != nil {
		return nil, err
	}
	clean := Clean(secrets, raw)
	if bytes.Equal(clean, raw) {
		return v, nil
	}
	stored := new(T)
	return stored, json.Unmarshal(clean, stored)
}

// WriteReport puts the Markdown report beside the folder, and returns its path.
func (r *Run) WriteReport(markdown []byte) (string, error) {
	return r.Dir + ".md", writeBytes(r.Dir+".md", Clean(r.secrets, markdown))
}

// Close ends the writing of trials, and lets another process take the run.
func (r *Run) Close() error { return errors.Join(r.trials.file.Close(), r.lock.Close()) }

// indented returns v as indented JSON without secrets. name is the file's, for errors.
func (r *Run) indented(name string, v any) ([]byte, error) {
	raw, err := table.Marshal(v)
	var indented bytes.Buffer
	if err == nil {
		err = json.Indent(&indented, raw, "", "  ")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return Clean(r.secrets, append(indented.Bytes(), '\n')), nil
}

// Clean removes from text the user's secrets, and anything that has the form of a credential.
func Clean(secrets *redact.Secrets, text []byte) []byte {
	return redact.Credentials(secrets.Remove(text))
}

func writeBytes(file string, content []byte) error {
	return WriteFile(file, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
