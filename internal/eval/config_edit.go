package eval

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/textfile"
)

// Setting is a value of pgtrial.yaml, under a path of keys. It is encoded by its json tags.
type Setting struct {
	Path  []string
	Value any
}

// EditConfig writes settings to ConfigFile in dir, and makes the file if there is none. Each replaces the value at its
// path. Everything else stays as the user wrote it. After an error, as when the result would not load, nothing has changed.
func EditConfig(dir string, settings ...Setting) error {
	// The folder is locked, as the file is about to be replaced. Some file systems have no locks, and lose only this guard.
	if lock := flock.New(dir, flock.SetFlag(os.O_RDONLY)); lock.Lock() == nil {
		defer lock.Close()
	}
	if _, err := ReadConfig(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, ConfigFile)
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := textfile.Decode(ConfigFile, raw)
	if err != nil {
		return err
	}
	for _, s := range settings {
		if text, err = strict.Set(ConfigFile, text, s.Path, s.Value); err != nil {
			return err
		}
	}
	if _, err := ParseConfig(text); err != nil {
		return err
	}
	edited, err := textfile.Recode(raw, text)
	if err != nil || bytes.Equal(edited, raw) {
		return err
	}
	return textfile.Replace(path, edited)
}
