package postgres

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// copyTree copies the folder from to the new folder to, and calls made on each
// path that it makes.
func copyTree(from, to string, made func(path string) error) error {
	var files errgroup.Group
	files.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, name)
		switch {
		case entry.IsDir():
			if err := os.Mkdir(target, 0o700); err != nil {
				return err
			}
			return made(target)
		case entry.Type().IsRegular():
			files.Go(func() error {
				if err := copyFile(filepath.Join(from, name), target); err != nil {
					return err
				}
				return made(target)
			})
		}
		return nil
	})
	return errors.Join(err, files.Wait())
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
