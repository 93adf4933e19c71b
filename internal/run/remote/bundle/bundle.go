// Package bundle carries files to another machine: just those that a reader asked for, and
// never as files on its disk. So no name or link in a bundle can lead anywhere.
package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"testing/fstest"
)

// Files are by path. They encode as JSON.
type Files map[string]File

// File is a file or a folder. One that was listed and never opened is empty.
type File struct {
	Data       []byte `json:"data,omitempty"`
	Folder     bool   `json:"folder,omitempty"`
	Executable bool   `json:"executable,omitempty"`
}

// FS reads the files from memory.
func (files Files) FS() (fs.FS, error) {
	fsys := fstest.MapFS{}
	for name, f := range files {
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("%q is not a path within the files that were sent", name)
		}
		fsys[name] = f.entry()
	}
	return fsys, nil
}

func (f File) entry() *fstest.MapFile {
	switch {
	case f.Folder:
		return &fstest.MapFile{Mode: fs.ModeDir | 0o755}
	case f.Executable:
		return &fstest.MapFile{Data: f.Data, Mode: 0o755}
	}
	return &fstest.MapFile{Data: f.Data, Mode: 0o644}
}

// Recorder reads From, and keeps in Files all that it takes to give the same answers again.
// A link is kept as what it leads to. It is not safe for concurrent use.
type Recorder struct {
	From  fs.FS
	Files Files
}

// Stat implements fs.StatFS.
func (r *Recorder) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(r.From, name)
	if _, known := r.Files[name]; err == nil && !known && name != "." {
		r.Files[name] = File{Folder: info.IsDir(), Executable: info.Mode()&0o111 != 0}
	}
	return info, err
}

// ReadDir implements fs.ReadDirFS.
func (r *Recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(r.From, name)
	_, _ = r.Stat(name)
	for _, entry := range entries {
		_, _ = r.Stat(path.Join(name, entry.Name())) // a link to nothing is left out
	}
	return entries, err
}

// Open implements fs.FS. A folder's entries are kept only by ReadDir.
func (r *Recorder) Open(name string) (fs.File, error) {
	info, err := r.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return r.From.Open(name)
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("only a file can be sent, and this is not one")}
	}
	f := r.Files[name]
	if f.Data == nil {
		if f.Data, err = fs.ReadFile(r.From, name); err != nil {
			return nil, err
		}
		r.Files[name] = f
	}
	return fstest.MapFS{name: f.entry()}.Open(name)
}
