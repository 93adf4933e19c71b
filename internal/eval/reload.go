package eval

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
)

// Place is where on the disk an eval was read, for another machine to read it again.
type Place struct {
	ID, Suite string // these can come from the folders above it
	Path      string // of its tasks file or its folder, from the root, with no slash before it
	Shown     string // what messages call that
	Folder    bool
}

// PlaceOf is for an eval that came from Load.
func PlaceOf(e *Eval) (Place, error) {
	p := Place{ID: e.ID, Suite: e.Suite, Shown: e.File, Folder: e.Folder}
	if p.Folder {
		p.Shown = filepath.Dir(e.File)
	}
	abs, err := filepath.Abs(p.Shown)
	p.Path = path.Join(".", abs)
	return p, err
}

// Reload reads the evals at places from root, which stands for the whole disk. It reads nothing else.
func Reload(root fs.FS, places []Place, limits Limits) (evals []*Eval, err error) {
	if _, err := limits.validate(); err != nil {
		return nil, err
	}
	l, read := loader{limits: limits}, map[string][]*Eval{}
	for _, p := range places {
		if read[p.Path] == nil {
			if read[p.Path], err = l.parse(root, finding{p.Path, p.Folder}, p.Shown); err != nil {
				return nil, err
			}
		}
		i := slices.IndexFunc(read[p.Path], func(e *Eval) bool { return p.Folder || e.ID == p.ID })
		if i < 0 {
			return nil, fmt.Errorf("%s has no task %q", p.Shown, p.ID)
		}
		e := read[p.Path][i]
		e.ID, e.Suite, evals = p.ID, p.Suite, append(evals, e)
	}
	return evals, nil
}
