package store

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"pgtrial/internal/record"
)

// Stored is a run as it was read, or several that were merged.
type Stored struct {
	Dir  string // empty if merged
	Meta *record.Meta
	// Trials has the last attempt at each trial, and Earlier has the other attempts.
	// Trials share memory, such as equal lists of checks, so copy one before changing it.
	Trials, Earlier []*record.Trial
	Notices         []string // damage that did not stop the reading

	// Joined is set if it is made of the parts of a sharded run. Dir is then where they were found.
	Joined bool

	size   int64 // of the lines that were kept
	parts  []*Stored
	partOf map[*record.Trial]*Stored
}

// Open reads the run that Find finds. It takes no lock, so the run may be under way.
func Open(name string) (*Stored, error) {
	dir, err := Find(name)
	if err != nil {
		return nil, err
	}
	s := &Stored{Dir: dir}
	if s.Meta, err = readMeta(filepath.Join(dir, metaFile)); err != nil {
		return nil, err
	}
	f, err := os.Open(filepath.Join(dir, trialsFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return s, s.readTrials(f)
}

func readMeta(name string) (*record.Meta, error) {
	raw, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	raw = withoutBOM(raw)
	// The version is read alone, since the rest of a newer file may not fit Meta.
	var head struct {
		Format      int `json:"format_version"`
		ToolVersion any `json:"tool_version"`
	}
	if err = json.Unmarshal(raw, &head); err == nil && head.Format > Format {
		return nil, fmt.Errorf("%s has format version %d, from pgtrial %v, and this pgtrial reads up to version %d; upgrade it",
			name, head.Format, head.ToolVersion, Format)
	}
	meta := new(record.Meta)
	if err == nil {
		err = json.Unmarshal(raw, meta)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: the file is damaged: %w", name, 1+bytes.Count(raw[:syntax.Offset], []byte{'\n'}), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	}
	if meta.Format < 1 || meta.Settings.Repeat < 1 {
		return nil, fmt.Errorf("%s is not a pgtrial run's: it lacks format_version or settings.repeat", name)
	}
	if meta.Shard != nil && !meta.Shard.Valid() {
		return nil, fmt.Errorf("%s is damaged: there is no shard %s", name, meta.Shard)
	}
	return meta, nil
}

func (s *Stored) readTrials(f *os.File) error {
	planned, place, interned := s.Meta.Plans(), map[record.Key]int{}, newInterner()
	lines := bufio.NewReaderSize(f, 64<<10)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		switch {
		case err != nil && !last:
			return err
		case len(line) == 0:
			return nil
		case !last:
			_, next := lines.Peek(1)
			last = errors.Is(next, io.EOF)
		}
		if len(bytes.TrimSpace(line)) == 0 {
			s.size += int64(len(line))
			continue
		}
		t := new(record.Trial)
		err = json.Unmarshal(withoutBOM(line), t)
		if _, broken := errors.AsType[*json.SyntaxError](err); broken && last {
			s.Notices = append(s.Notices, fmt.Sprintf("%s:%d: the last line is torn, and was dropped", f.Name(), number))
			return nil
		}
		// Lines are written several at once, and a machine that stops can leave a hole among them.
		if bytes.Contains(line, make([]byte, 4)) {
			s.Notices, s.size = append(s.Notices,
				fmt.Sprintf("%s:%d: the line never reached the disk whole, and was dropped", f.Name(), number)), s.size+int64(len(line))
			continue
		}
		switch {
		case err != nil:
		case !planned(t.Key()):
			err = fmt.Errorf("%s plans no trial of eval %q, experiment %q and repeat %d", metaFile, t.Eval, t.Experiment, t.Repeat)
		default:
			err = CheckStatuses(t)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: the line is damaged: %w\nMend it, or delete it and let run --resume do that trial again",
				f.Name(), number, err)
		}
		s.size += int64(len(line))
		upgrade(t)
		interned.intern(t)
		switch i, seen := place[t.Key()]; {
		case !seen:
			place[t.Key()], s.Trials = len(s.Trials), append(s.Trials, t)
		case t.Attempt >= s.Trials[i].Attempt:
			s.Earlier, s.Trials[i] = append(s.Earlier, s.Trials[i]), t
		default:
			s.Earlier = append(s.Earlier, t)
		}
	}
}

// withoutBOM drops the byte order mark that an editor may have added.
func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// CheckStatuses returns an error if t or one of its checks has a status that Open would refuse.
func CheckStatuses(t *record.Trial) error {
	statuses := []record.Status{record.Pass, record.Fail, record.Unmeasured}
	if !slices.Contains(statuses, t.Status) {
		return fmt.Errorf("%q is not a trial's status", t.Status)
	}
	for _, c := range t.Checks {
		if c.Status != record.Skipped && !slices.Contains(statuses, c.Status) {
			return fmt.Errorf("%q is not a check's status", c.Status)
		}
	}
	return nil
}

// RawEvidence returns the file of t's evidence, unchecked. A run may come from
// anyone, so no path or link in it is followed out of its folder.
func (s *Stored) RawEvidence(t *record.Trial) ([]byte, error) {
	if t.Evidence == "" {
		return nil, errors.New("the trial names no evidence")
	}
	root, err := os.OpenRoot(s.RunOf(t).Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	raw, err := root.ReadFile(t.Evidence)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(root.Name(), t.Evidence), errors.Unwrap(err))
	}
	return raw, nil
}

// Evidence reads a trial's evidence file.
func (s *Stored) Evidence(t *record.Trial) (*record.Evidence, error) {
	raw, err := s.RawEvidence(t)
	if err != nil {
		return nil, err
	}
	// Rows and arguments are kept as raw JSON, and would otherwise have the file's indents in them.
	var compact bytes.Buffer
	ev := new(record.Evidence)
	if err := cmp.Or(json.Compact(&compact, raw), json.Unmarshal(compact.Bytes(), ev)); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", filepath.Join(s.RunOf(t).Dir, t.Evidence), err)
	}
	return ev, nil
}

// Name is the name of the run's folder.
func (s *Stored) Name() string { return filepath.Base(s.Dir) }

// Runs returns the runs that were merged, or else s alone.
func (s *Stored) Runs() []*Stored {
	if s.parts != nil {
		return s.parts
	}
	return []*Stored{s}
}

// RunOf returns the run or shard whose folder holds t.
func (s *Stored) RunOf(t *record.Trial) *Stored {
	if part := s.partOf[t]; part != nil {
		return part
	}
	return s
}
