package textfile

import (
	"errors"
	"io/fs"
	"os"
	"slices"
)

// Exists reports whether there is anything at one of the paths, even a broken link or a file that cannot be read.
func Exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}
