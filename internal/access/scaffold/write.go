package scaffold

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// File is one that init writes.
type File struct{ Path, Text string }

// Write makes all of the files, whole, or else none of them. It replaces nothing.
//
// Each is first written under a temporary name, where a full disk or an interrupt does no harm. Only then are folders made
// and the files renamed. If that fails, what was made is removed again.
func Write(ctx context.Context, files []File) (err error) {
	var made []string
	defer func() {
		if err != nil {
			for _, path := range slices.Backward(made) {
				_ = os.Remove(path) // a temporary file that was renamed is gone already
			}
			err = fmt.Errorf("%w; nothing was written", err)
		}
	}()
	for _, f := range files {
		// The nearest folder that exists is on the same file system, as a rename needs.
		parent, _ := missingFolders(f.Path)
		temporary, err := os.OpenFile(filepath.Join(parent, ".pgtrial-init-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			made = append(made, temporary.Name())
			_, err = temporary.WriteString(f.Text)
			err = cmp.Or(err, temporary.Sync(), temporary.Close())
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return fmt.Errorf("writing %s: %w", f.Path, pathErr.Err)
		} else if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for i, f := range files {
		_, folders := missingFolders(f.Path)
		for _, folder := range folders {
			if err := os.Mkdir(folder, 0o755); err != nil {
				return err
			}
			made = append(made, folder)
		}
		// A rename would replace a file that has appeared meanwhile, so the name is taken first.
		taken, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		made = append(made, f.Path)
		if err := cmp.Or(taken.Close(), os.Rename(made[i], f.Path)); err != nil {
			return err
		}
	}
	return nil
}

// missingFolders returns the nearest folder above path that exists, and those below it that do not, outermost first.
func missingFolders(path string) (existing string, missing []string) {
	for existing = filepath.Dir(path); existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if _, err := os.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = slices.Insert(missing, 0, existing)
	}
	return existing, missing
}
