// Package workspace is the files that an agent works on: a folder that no path or link
// can escape, and the trees that it is made from and compared with.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"pgtrial/internal/base/scratch"
)

// Dir is a temporary copy of an eval's files.
type Dir struct {
	Path   string
	root   *os.Root
	remove func() error
}

// New makes a temporary folder that holds files.
func New(files Files) (*Dir, error) { return At("", files) }

// At puts files in the empty folder at path, which Close then leaves. With "" it is New.
func At(path string, files Files) (_ *Dir, err error) {
	d := &Dir{Path: path, remove: func() error { return nil }}
	if path == "" {
		dir, release, err := scratch.Private()
		if err != nil {
			return nil, err
		}
		d.Path, d.remove = filepath.Join(dir, "workspace"), release
	}
	if err = os.CopyFS(d.Path, files); err == nil {
		d.root, err = os.OpenRoot(d.Path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making the workspace: %w", err), d.remove())
	}
	return d, nil
}

// FS reads the folder. It follows no link that leads out.
func (d *Dir) FS() fs.FS { return d.root.FS() }

// Close removes a temporary folder.
func (d *Dir) Close() error { return errors.Join(d.root.Close(), d.remove()) }

// ErrOutside is a path or a link that leads out of a workspace.
var ErrOutside = errors.New("it leads out of the workspace")

// Clean turns a path that an agent wrote into one within the workspace.
func Clean(name string) (string, error) {
	clean := path.Clean(strings.TrimSpace(name))
	if !fs.ValidPath(clean) {
		return "", fmt.Errorf("%s: %w; give a path from its top, such as supabase/config.toml", name, ErrOutside)
	}
	return clean, nil
}

// Write creates or replaces a file, and the folders above it. name must be clean.
func (d *Dir) Write(name, text string) error {
	if err := d.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return Explain(err)
	}
	if info, err := d.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: %w", name, ErrNotAFile)
	}
	return Explain(d.root.WriteFile(name, []byte(text), 0o644))
}

// Remove deletes a file or an empty folder. name must be clean.
func (d *Dir) Remove(name string) error { return Explain(d.root.Remove(name)) }

// ErrNotAFile is a folder, or something such as a pipe, where a file should be.
var ErrNotAFile = errors.New("it is not a file")

// Explain rewords an error of the file system to give only the path and the cause. An escape becomes ErrOutside.
func Explain(err error) error {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok:
		return err
	case strings.Contains(pathErr.Err.Error(), "escapes"): // os does not export that error
		return fmt.Errorf("%s: %w", pathErr.Path, ErrOutside)
	}
	return fmt.Errorf("%s: %w", pathErr.Path, pathErr.Err)
}

// IsMachines reports whether err is a failure of the machine, and not of the path that was given.
func IsMachines(err error) bool {
	return slices.ContainsFunc([]error{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EMFILE, syscall.ENFILE},
		func(kind error) bool { return errors.Is(err, kind) })
}
