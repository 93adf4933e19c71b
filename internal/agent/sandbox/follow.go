package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Followed tracks files whose folders may be renamed during a run. A View hides by path, so without this
// a command that renamed evals/ would expose the checks to the next command. A hidden file itself is a
// mount point, which the command cannot rename.
type Followed map[string]followed

type followed struct {
	folder *os.File // closed by the garbage collector
	name   string
}

// Follow starts to keep track of those of paths that exist.
func Follow(paths []string) Followed {
	all, folders := Followed{}, map[string]*os.File{}
	for _, path := range paths {
		place, err := Resolve(path)
		if err != nil || path == "" {
			continue
		}
		dir := filepath.Dir(place)
		if folders[dir] == nil {
			if folders[dir], err = os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0); err != nil {
				continue
			}
		}
		all[path] = followed{folders[dir], filepath.Base(place)}
	}
	return all
}

// places returns each path and, if it is followed, its current location.
func (f Followed) places(paths ...string) (places []string) {
	for _, path := range paths {
		places = append(places, path)
		if file, ok := f[path]; ok {
			if dir, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.folder.Fd()))); err == nil {
				places = append(places, filepath.Join(dir, file.name))
			}
		}
	}
	return places
}
