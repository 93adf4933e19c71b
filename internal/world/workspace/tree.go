package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing/fstest"
	"unicode/utf8"

	"pgtrial/internal/record"
)

// Files is a tree held in memory, by path.
type Files = fstest.MapFS

// NewFile is an entry for Files.
func NewFile(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text), Mode: 0o644} }

// Hash identifies a tree's paths and content.
func Hash(files Files) string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(h, "%s\x00%d\x00%s", name, len(files[name].Data), files[name].Data)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// generated are folders that tools fill. They are not the agent's work.
var generated = []string{".git", "node_modules", ".venv", "__pycache__", ".temp", ".branches"}

// Walk visits each file under dir, in order. A link is followed to a file. A link that
// leaves the tree or is broken, and anything that is not a regular file, is visited with an error.
func Walk(fsys fs.FS, dir string, visit func(name string, info fs.FileInfo, err error) error) error {
	return fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return visit(name, nil, Explain(err))
		case name != dir && slices.Contains(generated, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir(), name != dir && slices.Contains(generated, entry.Name()):
			return nil
		}
		info, err := fs.Stat(fsys, name)
		switch {
		case err == nil && info.IsDir(): // a link within the tree, whose files are visited at their real paths
			return nil
		case err == nil && !info.Mode().IsRegular():
			err = fmt.Errorf("%s: %w", name, ErrNotAFile)
		}
		return visit(name, info, Explain(err))
	})
}

// Vet returns the first error that Walk finds under dir. A missing dir is not an error.
func Vet(fsys fs.FS, dir string) error {
	return Walk(fsys, dir, func(name string, _ fs.FileInfo, err error) error {
		if name == dir && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// Load reads a whole tree of at most limit bytes.
func Load(fsys fs.FS, limit int64) (Files, error) {
	files, left := Files{}, limit
	return files, Walk(fsys, ".", func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if left -= info.Size(); left < 0 {
			return fmt.Errorf("%s: the folder is larger than the limit of %d bytes", name, limit)
		}
		data, err := fs.ReadFile(fsys, name)
		files[name] = &fstest.MapFile{Data: data, Mode: 0o644 | info.Mode()&0o111}
		return Explain(err)
	})
}

// Changes lists how now differs from start. It keeps the text of files up to a limit.
func Changes(start Files, now fs.FS) []record.File {
	const mostFiles, fileBytes = 1000, 1 << 20
	var changes []record.File
	room, left := int64(8<<20), maps.Clone(start)
	_ = Walk(now, ".", func(name string, info fs.FileInfo, err error) error {
		delete(left, name)
		before, file := start[name], record.File{Path: name}
		var data []byte
		if err == nil && (info.Size() <= fileBytes || before != nil && info.Size() == int64(len(before.Data))) {
			data, err = fs.ReadFile(now, name)
		}
		switch {
		case err != nil:
			file.Omitted = Explain(err).Error()
		case before != nil && info.Size() == int64(len(before.Data)) && bytes.Equal(data, before.Data):
			return nil
		case info.Size() > min(room, fileBytes):
			file.Omitted = fmt.Sprintf("it has %d bytes", info.Size())
		case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
			file.Omitted = "it is not UTF-8 text"
		default:
			file.Text, room = string(data), room-info.Size()
		}
		// The files that the database is built from are always listed.
		if len(changes) < mostFiles || strings.HasPrefix(name, "supabase/") {
			changes = append(changes, file)
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(left)) {
		changes = append(changes, record.File{Path: name, Deleted: true})
	}
	return changes
}

// Overlay shows Top's files, and Bottom's where Top has none of that path.
type Overlay struct{ Top, Bottom fs.FS }

// Open implements fs.FS. A folder's entries come merged only from ReadDir.
func (o Overlay) Open(name string) (fs.File, error) {
	f, err := o.Top.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return o.Bottom.Open(name)
	}
	return f, err
}

// Stat implements fs.StatFS, so that a pipe is not opened to be looked at.
func (o Overlay) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(o.Top, name)
	if errors.Is(err, fs.ErrNotExist) {
		return fs.Stat(o.Bottom, name)
	}
	return info, err
}

// ReadDir implements fs.ReadDirFS.
func (o Overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	top, err := fs.ReadDir(o.Top, name)
	bottom, bottomErr := fs.ReadDir(o.Bottom, name)
	if errors.Is(err, fs.ErrNotExist) {
		return bottom, bottomErr
	}
	entries := append(top, bottom...)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), err
}
