package scratch

import (
	"errors"
	"os"
	"sync"
)

// shared is the parent of every Private folder. It lasts for as long as one of them does.
var shared struct {
	sync.Mutex
	folder *Folder
	users  int
}

// Private makes a folder for one trial's files. All such folders of this process have the same
// parent, so hiding that from a command hides every other trial's, even one that starts later.
func Private() (dir string, release func() error, err error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		if shared.folder, err = New(""); err != nil {
			return "", nil, err
		}
	}
	if dir, err = os.MkdirTemp(shared.folder.Dir, ""); err != nil {
		if shared.users == 0 {
			err = errors.Join(err, shared.folder.Remove())
		}
		return "", nil, err
	}
	shared.users++
	return dir, sync.OnceValue(func() error {
		_ = remove(dir) // what is left goes with the parent
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users > 0 {
			return nil
		}
		return shared.folder.Remove()
	}), nil
}
