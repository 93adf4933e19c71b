package scaffold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/eval"
	"pgtrial/internal/world/workspace"
)

// ledgerFile has digests of what init wrote, by which a refresh tells the user's edits from its own text.
const ledgerFile = "evals/.pgtrial-init.json"

// ledger is the content of ledgerFile, by the path of each generated file.
type ledger map[string]digests

func readLedger() (ledger, error) {
	var l ledger
	_, text, err := readText(ledgerFile)
	if err == nil {
		err = json.Unmarshal([]byte(text), &l)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; restore it, or delete it and init keeps every file as it is", ledgerFile, err)
	} else if l == nil {
		l = ledger{}
	}
	return l, nil
}

func readText(path string) (raw []byte, text string, err error) {
	if raw, err = os.ReadFile(path); err == nil {
		text, err = textfile.Decode(path, raw)
	}
	return raw, text, err
}

// byEntries reports whether a file is merged entry by entry. Any other is replaced whole, or kept.
// The tasks have the random values of their seed, so an edited task would not work with a new one.
func byEntries(path string) bool {
	return filepath.Base(path) == eval.ChecksFile || filepath.Ext(path) == ".yml"
}

func (l ledger) record(f File) {
	if l[f.Path] = (digests{"": digest(f.Text)}); byEntries(f.Path) {
		l[f.Path].add("", parseEntries(f.Text))
	}
}

func (l ledger) file() File {
	text, _ := json.MarshalIndent(l, "", " ") // it has only strings
	return File{Path: ledgerFile, Text: string(text) + "\n"}
}

// unedited reports whether each of the files is as init wrote it, or missing.
func (l ledger) unedited(paths ...string) bool {
	for _, path := range paths {
		_, text, err := readText(path)
		if body, _, _ := strings.Cut(l[path][""], " "); !errors.Is(err, fs.ErrNotExist) && body != digest(text) {
			return false
		}
	}
	return true
}

// refresh returns the new text of a file that exists, and the entries in which the user's edit stands in the way.
func (l ledger) refresh(today File, users string) (text string, conflicts []string) {
	if !byEntries(today.Path) {
		if l[today.Path][""] == digest(users) {
			return today.Text, nil
		}
		return users, nil
	}
	m := &merger{before: l[today.Path]}
	return m.merge("", parseEntries(users), parseEntries(today.Text)).body(), m.conflicts
}

// save writes the files that are missing, and merges the others with the user's.
func (c *initializer) save(ctx context.Context, files []File, s *Setup) error {
	var missing, merged []File
	access := workspace.Files{}
	for _, f := range files {
		text := f.Text
		if !textfile.Exists(f.Path) {
			missing = append(missing, f)
		} else {
			raw, users, err := readText(f.Path)
			if err != nil {
				return err
			}
			var conflicts []string
			text, conflicts = c.written.refresh(f, users)
			for _, path := range conflicts {
				c.Say("note: %s: your edit of %s is kept, though init would write that differently today.", f.Path, cmp.Or(path, "/")[1:])
			}
			if raw, err = textfile.Recode(raw, text); err != nil {
				return err
			} else if text != users {
				merged = append(merged, File{f.Path, string(raw)})
			}
		}
		if filepath.Dir(f.Path) == matrixDir {
			access["access/"+filepath.Base(f.Path)] = workspace.NewFile(text)
		}
		if f.Path != eval.ConfigFile {
			c.written.record(f)
		}
	}
	if slices.ContainsFunc(merged, func(f File) bool { return filepath.Dir(f.Path) == matrixDir }) {
		if err := c.checkMerged(access); err != nil {
			return err
		}
	}
	if len(missing)+len(merged) == 0 {
		return nil
	}
	hasLedger, all := textfile.Exists(ledgerFile), missing
	if !hasLedger {
		all = append(slices.Clip(missing), c.written.file())
	}
	if err := Write(ctx, all); err != nil {
		return err
	}
	for _, f := range missing {
		s.Wrote = append(s.Wrote, f.Path)
	}
	for _, f := range merged {
		if err := textfile.Replace(f.Path, []byte(f.Text)); err != nil {
			return err
		}
		s.Updated = append(s.Updated, f.Path)
	}
	if hasLedger { // last, so that a failure above can only make our text count as the user's
		return textfile.Replace(ledgerFile, []byte(c.written.file().Text))
	}
	return nil
}

// checkMerged loads the access eval as it would be, with the user's other files of that folder.
func (c *initializer) checkMerged(files workspace.Files) error {
	parent := filepath.Dir(matrixDir)
	err := fs.WalkDir(os.DirFS(parent), filepath.Base(matrixDir), func(path string, entry fs.DirEntry, err error) error {
		if _, merged := files[path]; err == nil && !merged && entry.Type().IsRegular() {
			var raw []byte
			raw, err = os.ReadFile(filepath.Join(parent, path))
			files[path] = workspace.NewFile(string(raw))
		}
		return err
	})
	if err == nil {
		_, err = eval.LoadFS(files, parent, c.Config.Limits)
	}
	if err != nil {
		return fmt.Errorf("with your edits, the new %s would not load, so nothing was written: %w", matrixDir, err)
	}
	return nil
}
