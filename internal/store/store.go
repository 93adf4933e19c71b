// Package store writes a run's folder. docs/reference.md describes the format.
package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"pgtrial/internal/redact"
	"pgtrial/internal/suite"
	"pgtrial/internal/table"
	"pgtrial/internal/trial"
	"pgtrial/internal/world"
)

// Format is the version of a run's files. A change that an older reader would
// misread needs a new one, and a migration.
const Format = 1

// Meta is run.json.
type Meta struct {
	Format      int    `json:"format_version"`
	ToolVersion string `json:"tool_version"`
	world.Info

	Started  time.Time  `json:"started_at"`
	Finished *time.Time `json:"finished_at"`       // nil while it runs, or if it was killed
	Stopped  string     `json:"stopped,omitempty"` // why planned trials were left out

	Settings    Settings     `json:"settings"`
	Experiments []Experiment `json:"experiments"`
	Evals       []Eval       `json:"evals"`
}

// Planned is how many trials the run set out to do.
func (m *Meta) Planned() int { return len(m.Evals) * len(m.Experiments) * m.Settings.Repeat }

// Settings are those that can change a run's results.
type Settings struct {
	Paths      []string     `json:"paths"` // empty for the built-in library
	Repeat     int          `json:"repeat"`
	Jobs       int          `json:"jobs"`
	MaxCostUSD float64      `json:"max_cost_usd,omitempty"`
	Limits     suite.Limits `json:"limits"`
}

// Experiment describes an agent that was run.
type Experiment struct {
	Name     string `json:"name"`
	Model    string `json:"model,omitempty"`
	Judge    string `json:"judge,omitempty"`
	Scripted bool   `json:"scripted"`
}

// Eval names an eval and the content that it had.
type Eval struct {
	ID   string `json:"id"`
	Hash string `json:"hash"`
}

// Run is a folder that is being written. It is not safe for concurrent use.
type Run struct {
	Dir     string
	secrets *redact.Secrets
	trials  *os.File
}

// Create makes a new folder under out, named for the time. Every secret is
// removed from all that is written to it.
func Create(out string, meta *Meta, secrets *redact.Secrets) (*Run, error) {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return nil, err
	}
	r := &Run{secrets: secrets}
	// Runs that start together take the next free millisecond, so names still sort by time.
	for at := meta.Started.UTC(); ; at = at.Add(time.Millisecond) {
		r.Dir = filepath.Join(out, fmt.Sprintf("eval-%s-%03dZ", at.Format("2006-01-02T15-04-05"), at.Nanosecond()/1e6))
		if err := os.Mkdir(r.Dir, 0o755); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	if err := r.WriteMeta(meta); err != nil {
		return nil, err
	}
	var err error
	r.trials, err = os.OpenFile(filepath.Join(r.Dir, "trials.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return r, err
}

// WriteMeta replaces run.json.
func (r *Run) WriteMeta(meta *Meta) error {
	meta.Format = Format
	return r.writeJSON("run.json", meta)
}

// Add stores a finished trial, and sets its Evidence. The evidence is written
// first, so a line of trials.jsonl never points at nothing.
func (r *Run) Add(t *trial.Trial, ev *trial.Evidence) error {
	t.Evidence = path.Join("evidence", fileName(t.Eval), fmt.Sprintf("%s.%d.%d.json", fileName(t.Experiment), t.Repeat, t.Attempt))
	if err := r.writeJSON(t.Evidence, ev); err != nil {
		return err
	}
	line, err := table.Marshal(t)
	if err == nil {
		_, err = r.trials.Write(append(r.secrets.Remove(line), '\n'))
	}
	return err
}

// Evidence reads back what Add stored for t.
func (r *Run) Evidence(t *trial.Trial) (*trial.Evidence, error) {
	raw, err := os.ReadFile(filepath.Join(r.Dir, t.Evidence))
	if err != nil {
		return nil, err
	}
	ev := new(trial.Evidence)
	return ev, json.Unmarshal(raw, ev)
}

// WriteReport puts the Markdown report beside the folder, and returns its path.
func (r *Run) WriteReport(markdown []byte) (string, error) {
	return r.Dir + ".md", r.write(r.Dir+".md", markdown)
}

// Close ends the writing of trials.
func (r *Run) Close() error { return r.trials.Close() }

func (r *Run) writeJSON(name string, v any) error {
	raw, err := table.Marshal(v)
	var indented bytes.Buffer
	if err == nil {
		err = json.Indent(&indented, raw, "", "  ")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return r.write(filepath.Join(r.Dir, name), append(indented.Bytes(), '\n'))
}

// write leaves either the old file or the whole new one.
func (r *Run) write(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file+".part", r.secrets.Remove(content), 0o644); err != nil {
		_ = os.Remove(file + ".part")
		return err
	}
	return os.Rename(file+".part", file)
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
